"""Providers' ways of counting and charging, and the budget under them."""

import re

import pytest

from calibrator.core.errors import BudgetSpent
from calibrator.core.settings import Judge
from calibrator.core.spending import total
from calibrator.providers.families import DEFAULT_MODELS
from calibrator.providers.prices import price_of
from tests import providers
from tests.providers import Provider


@pytest.fixture
def provider(tmp_path):
    with Provider(tmp_path) as provider:
        yield provider


def thought(tokens, counted):
    """Alibaba counts reasoning among the completion's tokens, and xAI beside them."""
    details = {"completion_tokens_details": {"reasoning_tokens": tokens}, "total_tokens": 120 + tokens}
    return providers.openai(completion_tokens=20 + tokens * counted, **details)


@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("xai/grok-4.3", thought(5000, counted=False)),
        ("openai/gpt-4o", thought(5000, counted=False)),
        ("openai/gpt-4o", providers.openai(total_tokens=5120)),
        ("dashscope/qwen3.7-max", thought(5000, counted=True)),
    ],
)
def test_reasoning_is_counted_and_paid_for_once(provider, model, body):
    provider.answer = body
    reply = provider.ask(model)
    assert reply.completion_tokens == 5020
    assert reply.cost == pytest.approx(price_of(Judge(model=model)).cost(100, 5020))


@pytest.mark.parametrize(
    ("model", "counted", "first"),
    [("xai/grok-4.3", False, 50), ("dashscope/qwen3.7-max", True, 50), ("openai/behind-a-gateway", False, 8000)],
)
def test_the_budget_holds_where_reasoning_is_outside_max_tokens(provider, model, counted, first):
    provider.answer = lambda body: thought(first if len(provider.bodies) == 1 else 8000, counted)
    samples = [f"Poem {n}." for n in range(30)]
    for _ in range(2):
        with pytest.raises(BudgetSpent):
            provider.ask_all(model, samples, budget={"dollars": 0.1}, price={"input": 1, "output": 2.5})
        assert 0.05 < total(provider.caller.spend()).cost <= 0.1


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.02),
        ({"cost": 0.001, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost": 0.02, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.02}}, 0.02),
        ({"cost": 0, "cost_details": {"upstream_inference_cost": None}}, 0),
        ({}, None),
    ],
)
def test_openrouter_costs_its_charge_and_what_the_users_own_key_is_billed(provider, usage, cost):
    provider.answer = providers.openai(**usage)
    assert provider.ask("openrouter/org/judge").cost == pytest.approx(cost)


def test_cached_tokens_cost_less(provider, route):
    provider.answer = providers.openai(prompt_tokens_details={"cached_tokens": 80})
    assert provider.ask("openai/gpt-4o").cost == pytest.approx((20 * 2.5 + 80 * 1.25 + 20 * 10) / 1e6)


@pytest.mark.parametrize("judge", DEFAULT_MODELS.values(), ids=lambda judge: judge.name)
def test_default_models_name_a_version_and_have_a_middling_price(judge):
    assert re.search(r"\d", judge.model) and "latest" not in judge.model
    assert 0.5 <= price_of(judge).output <= 10


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0", (1, 5)),
        ("bedrock/converse/global.anthropic.claude-haiku-4-5-20251001-v1:0", (1, 5)),
        ("vertex_ai/gemini-2.5-flash", (0.3, 2.5)),
        ("dashscope/qwen-flash", (0.05, 0.4)),
    ],
)
def test_listed_prices_are_found_however_the_list_files_them(model, dollars):
    price = price_of(Judge(model=model))
    assert (price.input, price.output) == pytest.approx(dollars)


def test_a_model_at_another_provider_does_not_borrow_a_price():
    assert price_of(Judge(model="openai/gemini-2.5-flash")) is None


@pytest.mark.parametrize(("model", "dollars"), [("dashscope/qwen-flash", 0.05), ("gemini/gemini-2.5-pro", 0.7)])
def test_a_long_prompt_holds_the_price_of_its_own_tier(provider, model, dollars):
    """Either would fit at the price of the first tier."""
    with pytest.raises(BudgetSpent):
        provider.ask(model, "A poem. " * 40_000, budget={"dollars": dollars})
    assert provider.bodies == []
