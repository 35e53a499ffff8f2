"""What leaves for each provider, and what is recorded of it."""

import json

import pytest

from tests import providers
from tests.providers import Provider

BEDROCK_CLAUDE = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


@pytest.fixture
def provider(tmp_path):
    with Provider(tmp_path) as provider:
        yield provider


@pytest.mark.parametrize(
    ("model", "body", "served"),
    [
        ("openai/asked", providers.openai("org/Served-0613"), "org/Served-0613"),
        ("openai/asked", providers.openai(None), None),
        ("azure/asked", providers.openai(), "served"),
        ("dashscope/asked", providers.openai(), "served"),
        ("openrouter/org/asked", providers.openai(), "served"),
        ("anthropic/claude-haiku-4-5", providers.anthropic(), "served"),
        ("gemini/gemini-2.5-flash", providers.gemini(), "served"),
        ("ollama_chat/asked", providers.ollama(), "served"),
        (BEDROCK_CLAUDE, providers.bedrock(), None),
    ],
)
def test_a_reply_keeps_the_servers_name_for_its_model_and_the_parameters_sent(provider, model, body, served):
    provider.answer = body
    reply = provider.ask(model, temperature=0.25, max_tokens=300)
    assert reply.model == served
    assert json.loads(reply.sent) == {"temperature": 0.25, "max_tokens": 300}


@pytest.mark.parametrize(("model", "sent"), [("moonshot/kimi-k2.6", None), ("moonshot/moonshot-v1-8k", 1)])
def test_a_temperature_that_litellm_removes_or_lowers_is_recorded_as_it_left(provider, model, sent):
    reply = provider.ask(model, temperature=1.5)
    assert json.loads(reply.sent).get("temperature") == provider.bodies[0].get("temperature") == sent
