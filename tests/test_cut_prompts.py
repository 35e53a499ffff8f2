"""Noticing from its count of tokens that a server read only part of a prompt."""

import pytest

from calibrator.providers.hosted.through_litellm import load_litellm
from tests import providers
from tests.providers import Provider

# Each is above 4,096 tokens with any tokenizer in use, but not by much.
LONG = {
    "english": "The parcel came early, and nothing in it was broken. " * 360,
    "chinese": "包裹提前送到了，里面的东西都完好无损。" * 380,
    "russian": "Посылка пришла раньше срока, и внутри ничего не разбилось. " * 280,
    "code": "def total(rows):\n    return sum(row.price * 2 for row in rows)\n\n" * 260,
    "repetitive": "ha " * 4200,
}


@pytest.fixture
def provider(tmp_path):
    with Provider(tmp_path) as provider:
        yield provider


@pytest.mark.parametrize("text", LONG)
@pytest.mark.parametrize("read", [2048, 2050])
def test_a_reply_to_a_cut_prompt_is_marked_and_kept(provider, text, read):
    provider.answer = providers.openai(prompt_tokens=read)
    reply = provider.ask("openai/judge", LONG[text])
    assert (reply.finish_reason, reply.content, reply.prompt_tokens) == ("prompt_cut", providers.VERDICT, read)


@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("ollama/judge", providers.ollama(prompt_eval_count=2050)),
        ("ollama_chat/judge", providers.ollama(prompt_eval_count=2050, prompt_eval_cached_count=2045)),
        ("openai/judge", providers.openai(prompt_tokens=2050, prompt_tokens_details={"cached_tokens": 2045})),
        ("openai/judge", providers.openai(prompt_tokens=5002)),
        ("openai/judge", providers.openai(prompt_tokens=3333)),
    ],
)
def test_a_cut_shows_on_every_route_and_with_any_window(provider, model, body):
    provider.answer = body
    assert provider.ask(model, LONG["english"] * 3).finish_reason == "prompt_cut"


@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("openai/judge", providers.openai(prompt_tokens=4400, prompt_tokens_details={"cached_tokens": 2048})),
        ("openai/judge", providers.openai(prompt_tokens=2050, prompt_tokens_details={"cached_tokens": 2350})),
        ("openai/judge", providers.openai(prompt_tokens=2050, cache_read_input_tokens=2350)),
        ("anthropic/claude-haiku-4-5", providers.anthropic(input_tokens=2050, cache_read_input_tokens=2350)),
        ("anthropic/claude-haiku-4-5", providers.anthropic(input_tokens=2050, cache_creation_input_tokens=2350)),
        *[("ollama_chat/judge", providers.ollama(prompt_eval_count=count)) for count in (0, 1, 700, 2700)],
        *[("openai/judge", providers.openai(prompt_tokens=count)) for count in (0, -1, 100, 1000)],
    ],
)
def test_cached_tokens_and_odd_counts_are_no_cut(provider, model, body):
    provider.answer = body
    reply = provider.ask(model, LONG["english"])
    assert (reply.finish_reason, reply.completion_tokens) == ("stop", 20)


def test_a_server_that_reports_a_quarter_of_the_characters_has_cut_nothing(provider):
    provider.answer = providers.openai(prompt_tokens=2050)
    assert provider.ask("openai/judge", (LONG["chinese"] * 2)[: 8200 - len("Rate it.")]).finish_reason == "stop"


@pytest.mark.parametrize(
    "unit",
    [
        *(text[:130] for text in LONG.values()),
        "=" * 80 + "\n",
        " " * 200 + "x",
        "哈" * 9,
        "ab" * 9,
        "1234567 ",
        "पार्सल जल्दी आया ",
    ],
)
def test_a_whole_prompt_that_happens_to_fill_a_window_is_no_cut(provider, unit):
    tokenizer = load_litellm().encoding
    text = tokenizer.decode(tokenizer.encode(unit * 2100)[:2040])
    provider.answer = providers.openai(prompt_tokens=2050)
    assert provider.ask("openai/judge", text).finish_reason == "stop"
