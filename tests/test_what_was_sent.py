"""What leaves for each provider, and what is recorded of it."""

import json

import pytest

from calibrator.core.settings import Judge
from calibrator.providers.keys import Keys
from calibrator.store.database import Database
from tests import providers, scenarios
from tests.batch_service import BatchServer
from tests.loopback import Failure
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


SCHEMA = {"type": "object", "properties": {"score": {"type": "integer"}}}
OPTIONS = {"schema": SCHEMA, "logprobs": True}


@pytest.mark.parametrize("every_time", [True, False])
@pytest.mark.parametrize(
    ("sample", "error"),
    [
        ("Keep it at room temperature.", 'Invalid input near "room temperature"'),
        ("A poem.", "Content about room temperature is not allowed"),
        ("The temperature is not supported by data.", "Blocked text: The temperature is not supported by data."),
        ("A poem.", "Advice on room-temperature storage is not allowed"),
        ("It has bad grammar.", "Invalid phrase 'bad grammar'"),
        ("Fix the schema first.\nThen print logprobs.", r"Invalid text: Fix the schema first.\nThen print logprobs."),
        ("请把temperature调低", "输入非法：请把temperature调低"),
        ("A poem.", 'Invalid body: {"temperature": 0.0, "logprobs": true, "response_format": {}}'),
    ],
)
def test_an_error_that_quotes_the_request_drops_no_parameter(provider, route, sample, error, every_time):
    def answer(body):
        fails = body["messages"][-1]["content"] == sample and (every_time or len(provider.bodies) == 1)
        return Failure(400, error) if fails else providers.openai()

    provider.answer = answer
    failed, later = provider.ask_all("openai/judge", [sample, "Another."], **OPTIONS)
    assert failed.error and (later.error, later.dropped) == (None, "")
    assert [(b["temperature"], b["logprobs"], b["response_format"]["type"]) for b in provider.bodies] == [
        (0, True, "json_schema")
    ] * 2


@pytest.mark.parametrize(
    ("parameter", "error"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.0 with this model."),
        ("temperature", "`temperature` is deprecated for this model."),
        ("temperature", "invalid temperature: only 1 is allowed for this model"),
        ("temperature", "This model doesn't support the temperature field."),
        ("temperature", "Temperature must be greater than 0"),
        ("temperature", "temperature参数非法"),
        ("logprobs", "Logprobs is not enabled for this model"),
        ("json_schema", "This response_format type is unavailable now"),
        ("json_schema", "Failed to compile grammar"),
        ("json_schema", "This model does not support structured outputs"),
    ],
)
def test_a_real_refusal_is_heeded_though_every_sample_has_the_same_words(provider, route, parameter, error):
    provider.answer = lambda body: Failure(400, error) if f'"{parameter}"' in json.dumps(body) else providers.openai()
    samples = [f"The temperature is {n}, and the grammar of this schema is odd." for n in range(3)]
    assert [reply.dropped for reply in provider.ask_all("openai/judge", samples, **OPTIONS)] == [parameter] * 3
    assert len(provider.bodies) == 4


@pytest.mark.parametrize("samples", [["Odd.", "Fine."], ["Good.", "Odd.", "Fine."]])
def test_later_calls_keep_a_parameter_if_dropping_it_did_not_help_or_it_was_taken_before(provider, route, samples):
    def answer(body):
        fails = body["messages"][-1]["content"] == "Odd." and (len(samples) == 2 or "temperature" in body)
        return Failure(400, "Invalid parameter: temperature") if fails else providers.openai()

    provider.answer = answer
    assert provider.ask_all("openai/judge", samples, concurrency=1)[-1].dropped == ""
    assert provider.bodies[-1]["temperature"] == 0


@pytest.mark.parametrize("effort", ["minimal", "low", "medium", "high", "xhigh", "max"])
@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4-5", BEDROCK_CLAUDE])
def test_claude_has_room_to_answer_after_thinking_and_gets_no_temperature(provider, model, effort):
    provider.answer = providers.bedrock() if model == BEDROCK_CLAUDE else providers.anthropic()
    provider.ask(model, reasoning_effort=effort)
    (body,) = provider.bodies
    sent = body | body.get("inferenceConfig", {}) | body.get("additionalModelRequestFields", {})
    budget = sent["thinking"]["budget_tokens"]
    assert sent.get("max_tokens", sent.get("maxTokens")) == (2048 if budget < 2048 else budget + 2048)
    assert "temperature" not in sent


def test_a_claude_that_has_no_thinking_budget_keeps_its_limit(provider):
    provider.answer = providers.anthropic()
    provider.ask("anthropic/claude-sonnet-4-6", reasoning_effort="high")
    assert (provider.bodies[0]["thinking"]["type"], provider.bodies[0]["max_tokens"]) == ("adaptive", 2048)


@pytest.mark.parametrize(
    ("model", "settings", "sent"),
    [("gemini-3.5-flash", {}, None), ("gemini-3.5-flash", {"temperature": 0}, 0), ("gemini-2.5-flash", {}, 0)],
)
def test_gemini_3_gets_a_temperature_only_if_the_user_set_one(provider, monkeypatch, model, settings, sent):
    provider.answer = providers.gemini()
    monkeypatch.setenv("GEMINI_API_BASE", provider.url)
    judge = Keys(provider.folder).resolve(Judge(model=f"gemini/{model}", **settings))
    provider.ask(**judge.model_dump(exclude_unset=True))
    assert provider.bodies[0]["generationConfig"].get("temperature") == sent
    assert judge.identity["temperature"] == 0


def as_gpt_5(body):
    if "max_tokens" in body:
        return Failure(
            400,
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
        )
    if "temperature" in body:
        return Failure(400, "Unsupported value: 'temperature' does not support 0.0 with this model.")
    return None


@pytest.mark.parametrize("effort", [None, "low"])
def test_an_azure_deployment_of_gpt_5_works_under_any_name(provider, effort):
    provider.answer = lambda body: as_gpt_5(body) or providers.openai()
    replies = provider.ask_all("azure/grader", ["One.", "Two."], reasoning_effort=effort)
    assert [reply.content for reply in replies] == [providers.VERDICT] * 2
    assert [(b["max_completion_tokens"], b.get("reasoning_effort")) for b in provider.bodies[2:]] == [
        (2048, effort)
    ] * 2


@pytest.mark.parametrize("route", ["ollama", "ollama_chat"])
@pytest.mark.parametrize(("written", "reason"), [(300, "length"), (299, "stop")])
def test_ollama_tells_of_a_reply_that_was_cut_off(provider, route, written, reason):
    provider.answer = providers.ollama(eval_count=written, done_reason=reason)
    assert provider.ask(f"{route}/judge", max_tokens=300).finish_reason == reason


@pytest.mark.parametrize(
    "model", ["openai/gpt-mini-latest", "azure/gpt-mini-latest", "azure/gpt5_series/grader", "azure/grader"]
)
def test_a_batch_line_is_the_live_request_and_its_result_is_recorded_alike(tmp_path, monkeypatch, model):
    monkeypatch.setattr("calibrator.providers.batch.service.SECONDS_BETWEEN_FILE_CHECKS", 0)
    service = BatchServer(lambda call: as_gpt_5(call.body) or scenarios.agreeing(call))
    try:
        azure = {"api_base": service.url.removesuffix("/v1"), "api_version": "2024-10-21", "reasoning_effort": "low"}
        judge = {"model": model, **(azure if model.startswith("azure") else {"api_base": service.url})}
        project = scenarios.make_project(tmp_path, service.url, count=3, judges=[judge])
        for _ in range(5):
            result = scenarios.calibrator("score", project, "--batch", "--out", project / "out.csv")
            service.finish()
    finally:
        service.stop()
    assert result.exit_code == 0
    assert service.billed[-1].model == ("grader" if "grader" in model else "gpt-5.4-mini")
    if model.startswith("openai"):
        assert {**service.billed[-1].body, "messages": 0} == {**service.calls[-1].body, "messages": 0}
    stored = Database(project / ".calibrator" / "store.db").query("SELECT sent, model FROM replies WHERE error IS NULL")
    sent = {"max_tokens": 2048} | ({"reasoning_effort": "low"} if model.startswith("azure") else {})
    assert [(json.loads(row[0]), row[1]) for row in stored] == [(sent, service.billed[-1].model)] * 3
