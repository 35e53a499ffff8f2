"""Providers' error bodies, as their docs and their users give them, replayed on loopback over both routes."""

from functools import partial

import pytest

from calibrator.core.errors import CalibratorError, Unrateable
from calibrator.providers.backend import Refused, Unavailable
from tests import scenarios
from tests.batch_service import BatchServer
from tests.loopback import Raw
from tests.scenarios import calibrator, essay_number, make_project, read_ratings
from tests.stage import error, replay, response


@pytest.fixture
def ask(ask, route):
    """Each of these providers can also be given as an OpenAI-compatible address."""
    return partial(ask, direct=route == "direct")


def anthropic(kind, message, **fields):
    return {"type": "error", **error(message, type=kind, **fields)}


def gemini_quota(quota):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"},
    ]
    return error(QUOTA, code=429, status="RESOURCE_EXHAUSTED", details=details)


QUOTA = "You exceeded your current quota, please check your plan and billing details."
OPENAI_EMPTY = error(QUOTA, type="insufficient_quota", param=None, code="insufficient_quota")
USAGE_LIMIT = "You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC."
ARREARS = error("Access denied, please make sure your account is in good standing.", code="Arrearage")
XAI_EMPTY = {"error": "Your team 1 has either used all available credits or reached its monthly spending limit."}
INSPECTED = error("Input data may contain inappropriate content.", code="data_inspection_failed")
INVALID = "invalid_request_error"


@pytest.mark.parametrize(
    ("provider", "status", "body"),
    [
        ("openai", 429, OPENAI_EMPTY),
        ("anthropic", 400, anthropic(INVALID, USAGE_LIMIT)),
        ("anthropic", 400, anthropic(INVALID, "Your credit balance is too low to access the Anthropic API.")),
        ("anthropic", 429, anthropic("rate_limit_error", "-", details={"error_code": "enforced_spend_limit_reached"})),
        ("dashscope", 400, ARREARS),
        ("compatible", 400, ARREARS),
        ("dashscope", 429, error("Free allocated quota exceeded.", code="insufficient_quota")),
        ("gemini", 429, error("Your prepayment credits are depleted.", code=429, status="RESOURCE_EXHAUSTED")),
        ("xai", 429, XAI_EMPTY),
        ("xai", 403, XAI_EMPTY),
        ("deepseek", 402, error("Insufficient Balance")),
        ("moonshot", 429, error("Your account is suspended", type="exceeded_current_quota_error")),
        ("zai", 429, error("您的账户已欠费，请充值后重试", code="1113")),
    ],
)
def test_an_empty_account_stops_the_work(stage, ask, provider, status, body):
    fault = ask(provider, stage(replay(status, body)).url)
    assert isinstance(fault, CalibratorError) and "has no credit left" in str(fault) and "{" not in str(fault)


@pytest.mark.parametrize(("provider", "wrap"), [("gemini", dict), ("compatible", lambda body: [body])])
def test_geminis_daily_quota_stops_the_work_and_its_delay_is_honoured_otherwise(stage, ask, provider, wrap):
    day, minute = (gemini_quota(f"GenerateRequestsPer{span}PerProjectPerModel-FreeTier") for span in ("Day", "Minute"))
    fault = ask(provider, stage(replay(429, wrap(day))).url)
    assert isinstance(fault, CalibratorError) and "quota for the day" in str(fault)
    fault = ask(provider, stage(replay(429, wrap(minute))).url)
    assert (fault.cause, fault.retry_after) == ("rate", 34)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("dashscope", OPENAI_EMPTY),
        ("compatible", error("Allocated quota exceeded, please increase your quota limit.", code="insufficient_quota")),
        ("bedrock", {"message": "Too many tokens, please wait before trying again."}),
    ],
)
def test_a_limit_on_tokens_a_minute_is_waited_out_whatever_it_resembles(stage, ask, provider, body):
    assert ask(provider, stage(replay(429, body)).url).cause == "rate"


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("dashscope", INSPECTED),
        ("deepseek", error("Content Exists Risk", type=INVALID, code=INVALID)),
        ("moonshot", error("The request was rejected because it was considered high risk", type="content_filter")),
        ("zai", error("系统检测到输入或生成内容可能包含不安全或敏感内容", code="1301")),
        ("azure", error("The response was filtered", code="content_filter")),
        ("openai", error("Your request was rejected as a result of our safety system.", type=INVALID)),
        ("compatible", error("Blocked: 'my credit balance is wrong'", code="content_filter")),
    ],
)
def test_a_content_refusal_fails_one_rating(stage, ask, provider, body):
    fault = ask(provider, stage(replay(400, body)).url)
    assert isinstance(fault, Unrateable) and "content policy" in str(fault)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("gemini", error("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).")),
        ("dashscope", error("Range of input length should be [1, 129024]", code="invalid_parameter_error")),
        ("moonshot", error("Invalid request: Your request exceeded model token limit: 262144", type=INVALID)),
        ("openai", error("Input tokens exceed the configured limit of 272000 tokens.", code="context_length_exceeded")),
        ("compatible", error("Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096")),
        ("zai", error("Prompt exceeds max length", code="1261")),
        ("xai", {"error": "This model's maximum prompt length is 131072 but the request contains 537812 tokens."}),
        ("anthropic", anthropic(INVALID, "prompt is too long: 213462 tokens > 200000 maximum")),
    ],
)
def test_a_sample_that_is_too_long_fails_one_rating(stage, ask, provider, body):
    fault = ask(provider, stage(replay(400, body)).url)
    assert isinstance(fault, Unrateable) and "too long for the model" in str(fault)


@pytest.mark.parametrize(
    ("status", "body", "kind", "said"),
    [
        (500, error("the request exceeds the available context size"), Unrateable, "too long"),
        (400, {"object": "error", "message": "Not today"}, Refused, "Not today"),
        (400, error("Rate limit reached"), Unavailable, "Rate limit"),
        (200, error("Upstream is busy", code=429), Unavailable, "Upstream is busy"),
        (200, error("Not today"), Refused, "Not today"),
        (502, b"<html>", Unavailable, "502"),
        *[(200, body, Unavailable, "") for body in (b"<html>", [], {}, {"choices": [{"message": None}]})],
    ],
)
def test_an_odd_failure_means_the_same_on_both_routes(stage, ask, status, body, kind, said):
    fault = ask("compatible", stage(replay(status, body)).url)
    assert isinstance(fault, kind) and said in str(fault)


def score(project, *options):
    return calibrator("score", project, "--out", project / "out.csv", *options)


def test_score_ends_at_the_first_word_of_an_empty_account(tmp_path, route, server):
    server.answer = lambda call: Raw(response(429, OPENAI_EMPTY))
    result = score(make_project(tmp_path, server.url, judges=[{"model": "openai/a", "api_base": server.url}]))
    assert (result.exit_code, len(server.calls)) == (1, 1) and "no credit left" in result.output


def test_many_content_refusals_in_a_row_are_no_dead_judge(tmp_path, server):
    server.answer = lambda c: Raw(response(400, INSPECTED)) if 5 <= essay_number(c) < 45 else scenarios.agreeing(c)
    project = make_project(tmp_path, server.url, count=50, judges=[{"model": "openai/a", "api_base": server.url}])
    score(project)
    assert [bool(row["error"]) for row in read_ratings(project / "out.csv")] == [5 <= n < 45 for n in range(50)]


def test_an_account_that_empties_inside_a_batch_stops_the_work_and_fails_no_rating(tmp_path, request):
    service = BatchServer(scenarios.agreeing)
    request.addfinalizer(service.stop)
    run = service._run

    def until_empty(line):
        if len(service.billed) < 4:
            return run(line)
        return {"custom_id": line["custom_id"], "response": {"status_code": 429, "body": OPENAI_EMPTY}, "error": None}

    service._run = until_empty
    project = make_project(tmp_path, service.url, count=10, judges=[{"model": "openai/a", "api_base": service.url}])
    for _ in range(4):  # more often than a line is tried
        assert score(project, "--batch").exit_code == 3
        service.finish()
        result = score(project, "--batch")
        assert (result.exit_code, service.running()) == (1, []) and "no credit left" in result.output

    service._run = run
    score(project, "--batch")
    service.finish()
    assert score(project, "--batch").exit_code == 0
    assert all(row["score"] for row in read_ratings(project / "out.csv"))
    assert len(service.calls) + len(service.billed) == 10
