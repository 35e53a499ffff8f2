"""Providers' error bodies, as their docs and their users give them, replayed on loopback through litellm."""

import asyncio
import gzip
import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from calibrator.api.isolation import leaving_no_trace
from calibrator.core.errors import CalibratorError, Unrateable
from calibrator.core.request import Frame, Request
from calibrator.core.settings import Judge
from calibrator.providers.backend import Refused, Unavailable
from calibrator.providers.hosted.chat import HostedBackend
from calibrator.providers.hosted.embeddings import HostedEmbeddings
from calibrator.providers.hosted.transport import load_litellm
from calibrator.providers.keys import Keys
from tests import scenarios
from tests.batch_service import BatchServer
from tests.loopback import Raw
from tests.scenarios import calibrator, essay_number, make_project, read_ratings

MODELS = {
    "openai": "openai/gpt-5-mini",
    "azure": "azure/judge",
    "anthropic": "anthropic/claude-haiku-4-5",
    "gemini": "gemini/gemini-2.5-flash",
    "xai": "xai/grok-3",
    "dashscope": "dashscope/qwen-plus",
    "deepseek": "deepseek/deepseek-chat",
    "moonshot": "moonshot/kimi-k2-0905-preview",
    "zai": "zai/glm-4.6",
    "openrouter": "openrouter/qwen/qwen3-32b",
    "mistral": "mistral/mistral-small-latest",
    "groq": "groq/openai/gpt-oss-20b",
    "together_ai": "together_ai/openai/gpt-oss-20b",
    "fireworks_ai": "fireworks_ai/gpt-oss-20b",
    "cerebras": "cerebras/gpt-oss-120b",
    "volcengine": "volcengine/doubao",
    "minimax": "minimax/MiniMax-M2",
    "hosted_vllm": "hosted_vllm/judge",
    "litellm_proxy": "litellm_proxy/judge",
    "ollama": "ollama/judge",
    "ollama_chat": "ollama_chat/judge",
    "bedrock": "bedrock/converse/amazon.nova-lite-v1:0",
    "compatible": "openai/judge",
}
# litellm reaches these by three different HTTP clients.
CLIENTS = ["compatible", "azure", "anthropic"]


class Stage(ThreadingHTTPServer):
    """Answers any request, in any provider's form, by `act(handler)`."""

    daemon_threads = True

    def __init__(self, act, tls=None):
        super().__init__(("127.0.0.1", 0), StageHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.act, self.paths, self.closing = act, [], threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class StageHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/api/show"):  # litellm asks Ollama about the model
            return self.send_error(404)
        self.server.paths.append(self.path)
        with suppress(OSError):
            return self.server.act(self)

    do_CONNECT = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def stage():
    stages = []

    def start(act, tls=None):
        stages.append(Stage(act, tls))
        return stages[-1]

    yield start
    for server in stages:
        server.closing.set()
        server.shutdown()
        server.server_close()


def response(status, body, headers=""):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nConnection: close\r\n{headers}"
    return f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data


def replay(*parts):
    return lambda handler: handler.wfile.write(response(*parts))


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """One request to a provider's model at `url`. Returns the reply, or what was raised."""
    monkeypatch.setenv("STAGE_KEY", "sk-stage-0123456789")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def ask(provider, url, embeddings=False, **settings):
        version = "2024-10-21" if provider == "azure" else None
        place = {"api_base": url, "api_key_env": "STAGE_KEY", "api_version": version}
        judge = Judge(model=MODELS[provider], temperature=None, **place, **settings)
        keys = Keys(tmp_path)
        model = HostedEmbeddings(judge, keys, print) if embeddings else HostedBackend(judge, keys)
        try:
            return asyncio.run(model.complete(Request(Frame(judge, "Rate it.", None), '["An essay"]', 0, 0)))
        except (CalibratorError, Unrateable, Refused, Unavailable) as fault:
            return fault

    return ask


def error(message, **fields):
    return {"error": {"message": message, **fields}}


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
ANSWER = {
    "id": "1",
    "object": "chat.completion",
    "created": 1,
    "model": "judge",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Fine."}, "finish_reason": "stop"}],
}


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
        ("zai", error("Prompt exceeds max length", code="1261")),
        ("xai", {"error": "This model's maximum prompt length is 131072 but the request contains 537812 tokens."}),
        ("anthropic", anthropic(INVALID, "prompt is too long: 213462 tokens > 200000 maximum")),
    ],
)
def test_a_sample_that_is_too_long_fails_one_rating(stage, ask, provider, body):
    fault = ask(provider, stage(replay(400, body)).url)
    assert isinstance(fault, Unrateable) and "too long for the model" in str(fault)


def score(project, *options):
    return calibrator("score", project, "--out", project / "out.csv", *options)


def test_score_ends_at_the_first_word_of_an_empty_account(tmp_path, server):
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


@pytest.mark.parametrize("provider", MODELS)
def test_no_provider_retries_by_itself(stage, ask, provider):
    server = stage(replay(429, error("Slow down"), "Retry-After: 1\r\n"))
    fault = ask(provider, server.url)
    assert (len(server.paths), fault.cause, fault.retry_after) == (1, "rate", 1)


def test_a_dropped_connection_is_not_retried_behind_our_back(stage, ask):
    server = stage(lambda handler: None)
    assert isinstance(ask("zai", server.url), Unavailable) and len(server.paths) == 1


def drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
    for _ in range(400):
        handler.wfile.write(b" ")
        handler.server.closing.wait(0.02)


def flood(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
    for _ in range(100):
        handler.wfile.write(b" " * 10**6)


@pytest.mark.parametrize(("provider", "embeddings"), [*((name, False) for name in CLIENTS), ("compatible", True)])
def test_a_reply_is_bounded_in_its_whole_time_and_its_size(stage, ask, provider, embeddings):
    assert ask(provider, stage(drip).url, embeddings, timeout=0.3).cause == "timeout"
    assert "grew past 16 MB" in str(ask(provider, stage(flood).url, embeddings))


def test_a_packed_reply_is_read_and_counts_at_its_unpacked_size(stage, ask):
    def packed(padding):
        data = gzip.compress(json.dumps(ANSWER).encode() + b" " * padding)
        return stage(replay(200, data, "Content-Encoding: gzip\r\n")).url

    assert ask("compatible", packed(0)).content == "Fine."
    assert "grew past 16 MB" in str(ask("compatible", packed(17 * 10**6)))


@pytest.fixture
def proxy(stage, monkeypatch):
    """A proxy that wants a login, and passes nothing on."""
    proxy = stage(replay(407, b""))
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy.url.replace("//", "//me:hunter2@"))
    monkeypatch.setenv("no_proxy", "intranet.invalid")
    # A client that was made earlier has read the environment already.
    load_litellm().in_memory_llm_clients_cache.flush_cache()
    yield proxy
    load_litellm().in_memory_llm_clients_cache.flush_cache()


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("provider", CLIENTS)
def test_a_proxy_that_wants_a_login_is_named(proxy, ask, provider, scheme):
    fault = ask(provider, f"{scheme}://judge.invalid")
    assert isinstance(fault, CalibratorError) and "wants a login" in str(fault) and "hunter2" not in str(fault)


@pytest.mark.parametrize("provider", [*CLIENTS, "ollama"])
def test_requests_to_this_machine_go_through_no_proxy(proxy, stage, ask, provider):
    server = stage(replay(503, error("Busy")))
    ask(provider, server.url)
    ask(provider, server.url.replace("127.0.0.1", "localhost"))
    assert (len(server.paths), proxy.paths) == (2, [])


def test_the_python_api_leaves_the_list_of_proxy_exceptions_as_it_was(proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "intranet.invalid")
    with leaving_no_trace():
        load_litellm()
        assert os.environ["no_proxy"].startswith("intranet.invalid,localhost,")
    assert os.environ["no_proxy"] == "intranet.invalid"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize("provider", CLIENTS)
def test_an_untrusted_certificate_is_named_and_the_way_out_works(stage, ask, tmp_path, monkeypatch, provider):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stage"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    fault = ask(provider, stage(replay(503, error("Busy")), tls).url)
    assert isinstance(fault, CalibratorError) and "SSL_CERT_FILE" in str(fault)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert "Busy" in str(ask(provider, stage(replay(503, error("Busy")), tls).url))
