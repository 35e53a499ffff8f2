"""What holds on both routes: one try, bounded replies, redirects, proxies and certificates."""

import gzip
import io
import json
import os
import select
import shutil
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import pytest

from calibrator.api.isolation import leaving_no_trace
from calibrator.core.errors import CalibratorError
from calibrator.core.settings import Judge
from calibrator.judging.pair_question import read_choice
from calibrator.judging.reading import read_outcome
from calibrator.providers import event_loop as loops
from calibrator.providers.backend import Unavailable
from calibrator.providers.batch.service import BatchService
from calibrator.providers.hosted.routes import goes_direct
from calibrator.providers.hosted.through_litellm import load_litellm
from calibrator.providers.hosted.wire import may_pass_key
from calibrator.providers.keys import Keys
from tests.stage import ANSWER, CLIENTS, KEY, MODELS, error, replay

BUSY = replay(503, error("Busy"))


@pytest.mark.parametrize(
    ("model", "address", "is_direct"),
    [
        ("openai/Qwen/Qwen3-8B", "http://cluster:8000/v1", True),
        ("openai/gpt-oss:20b", "http://localhost:11434/v1", True),
        ("openai/olmo2", "http://localhost:11434/v1", True),
        ("openai/gpt-4o-mini", "https://gateway.example/v1", True),
        ("openai/gpt-4o-mini", "https://api.openai.com/v1", False),
        ("openai/gpt-4o-mini", None, False),
        ("hosted_vllm/judge", "http://cluster:8000/v1", False),
        *[(f"openai/{name}", "https://gateway.example/v1", False) for name in ("gpt-5-mini", "o3", "gpt-mini-latest")],
    ],
)
def test_only_a_server_of_ones_own_is_called_directly(model, address, is_direct):
    assert goes_direct(Judge(model=model, api_base=address)) == is_direct


@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 0.5, "logprobs": True, "reasoning_effort": "low", "schema": {"type": "object"}},
        {"model": "openai/org/gpt-4o-mini"},
        {"embeddings": True},
    ],
)
def test_both_routes_send_the_same_bytes_and_make_the_same_reply(stage, ask, settings):
    server = stage(replay(200, ANSWER | {"usage": {"prompt_tokens": 9, "completion_tokens": 0, "total_tokens": 9}}))
    direct, other = (ask(name, f"{server.url}/v1", **settings) for name in ("direct", "compatible"))
    assert direct == other and direct.prompt_tokens == 9
    first, second = zip(server.paths, server.bodies, (h["Authorization"] for h in server.headers), strict=True)
    assert first == second


def chance(token, **others):
    alternatives = [{"token": text, "logprob": logprob, "bytes": None} for text, logprob in others.items()]
    return {"token": token, "logprob": 0, "bytes": None, "top_logprobs": alternatives}


@pytest.mark.parametrize("provider", ["direct", "compatible"])
@pytest.mark.parametrize(
    ("choice", "field", "value"),
    [
        ({"message": {"content": "<think>4?</think>Fine."}}, "content", "Fine."),
        ({"message": {"content": None}}, "content", None),
        ({"message": {"content": [{"type": "thinking"}, {"type": "text", "text": "Fine."}]}}, "content", "Fine."),
        ({"finish_reason": "model_length"}, "finish_reason", "length"),
        ({"finish_reason": "sensitive"}, "finish_reason", "content_filter"),
        ({"finish_reason": None}, "finish_reason", "stop"),
        (
            {"logprobs": {"content": [chance("A"), chance(":"), chance("4", x=0)]}},
            "pieces",
            [("A:", None), ("4", {"x": 1})],
        ),
    ],
)
def test_a_reply_is_read_alike(stage, ask, provider, choice, field, value):
    server = stage(replay(200, ANSWER | {"choices": [ANSWER["choices"][0] | choice]}))
    assert getattr(ask(provider, server.url), field) == value


@pytest.mark.parametrize("provider", ["direct", "compatible"])
@pytest.mark.parametrize("word", ["error", "abort", "network_error", "insufficient_system_resource"])
def test_a_draft_that_the_server_broke_off_is_no_verdict(stage, ask, provider, word):
    content = 'At first sight {"reason": "Clear.", "score": 4, "winner": "A"}\nWait, the'
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": word}
    reply = ask(provider, stage(replay(200, ANSWER | {"choices": [choice]})).url)
    assert reply.content == content
    assert "cut off" in read_outcome(reply.content, reply.finish_reason, range(1, 6)).error
    assert "cut off" in read_choice(reply).error


@pytest.mark.parametrize("provider", ["direct", "compatible"])
@pytest.mark.parametrize("extra", [{"error": {"message": "", "code": None}}, {"error": None}, {"usage": None}])
def test_blank_fields_cost_no_reply(stage, ask, provider, extra):
    assert ask(provider, stage(replay(200, ANSWER | extra)).url).content == "Fine."


def test_threads_that_call_at_once_share_one_event_loop(monkeypatch):
    """A connection that was opened on one loop fails on any other."""
    monkeypatch.setattr(loops, "_started", cache(lambda: time.sleep(0.02) or object()))
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: loops.event_loop(), range(4)))) == 1


@pytest.mark.parametrize("provider", MODELS)
def test_no_provider_retries_by_itself(stage, ask, provider):
    server = stage(replay(429, error("Slow down"), "Retry-After: 1\r\n"))
    fault = ask(provider, server.url)
    assert (len(server.paths), fault.cause, fault.retry_after) == (1, "rate", 1)


@pytest.mark.parametrize("provider", ["direct", "zai"])
def test_a_dropped_connection_is_not_retried_behind_our_back(stage, ask, provider):
    server = stage(lambda handler: None)
    assert isinstance(ask(provider, server.url), Unavailable) and len(server.paths) == 1


def drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
    for _ in range(400):
        handler.wfile.write(b" ")
        handler.server.closing.wait(0.02)


def flood(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
    for _ in range(100):
        handler.wfile.write(b" " * 10**6)


@pytest.mark.parametrize(
    ("provider", "embeddings"), [*((name, False) for name in CLIENTS), ("direct", True), ("compatible", True)]
)
def test_a_reply_is_bounded_in_its_whole_time_and_its_size(stage, ask, provider, embeddings):
    assert ask(provider, stage(drip).url, embeddings, timeout=0.3).cause == "timeout"
    assert "grew past 16 MB" in str(ask(provider, stage(flood).url, embeddings))


@pytest.mark.parametrize("provider", ["direct", "compatible"])
def test_a_packed_reply_is_read_and_counts_at_its_unpacked_size(stage, ask, provider):
    def packed(padding):
        data = gzip.compress(json.dumps(ANSWER).encode() + b" " * padding)
        return stage(replay(200, data, "Content-Encoding: gzip\r\n")).url

    assert ask(provider, packed(0)).content == "Fine."
    assert "grew past 16 MB" in str(ask(provider, packed(17 * 10**6)))


def forget_clients():
    """A client that litellm made earlier has read the environment already."""
    load_litellm().in_memory_llm_clients_cache.flush_cache()


@pytest.fixture
def proxy(stage, monkeypatch):
    """A proxy that wants a login, and passes nothing on."""
    proxy = stage(replay(407, b""))
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy.url.replace("//", "//me:hunter2@"))
    monkeypatch.setenv("no_proxy", "intranet.invalid")
    forget_clients()
    yield proxy
    forget_clients()


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("provider", CLIENTS)
def test_a_proxy_that_wants_a_login_is_named(proxy, ask, provider, scheme):
    fault = ask(provider, f"{scheme}://judge.invalid")
    assert isinstance(fault, CalibratorError) and "wants a login" in str(fault) and "hunter2" not in str(fault)


@pytest.mark.parametrize("provider", [*CLIENTS, "ollama"])
def test_requests_to_this_machine_go_through_no_proxy(proxy, stage, ask, provider):
    server = stage(BUSY)
    ask(provider, server.url)
    ask(provider, server.url.replace("127.0.0.1", "localhost"))
    assert (len(server.paths), proxy.paths) == (2, [])


def test_the_python_api_leaves_the_list_of_proxy_exceptions_as_it_was(proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "intranet.invalid")
    with leaving_no_trace():
        load_litellm()
        assert os.environ["no_proxy"].startswith("intranet.invalid,localhost,")
    assert os.environ["no_proxy"] == "intranet.invalid"


@pytest.fixture
def company(tmp_path):
    """A certificate that no public issuer vouches for."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stage"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:judge.invalid", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *options.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    yield SimpleNamespace(certificate=str(certificate), tls=tls)
    forget_clients()


@pytest.mark.parametrize("provider", CLIENTS)
def test_an_untrusted_certificate_is_named_and_the_way_out_works(stage, ask, company, monkeypatch, provider):
    fault = ask(provider, stage(BUSY, company.tls).url)
    assert isinstance(fault, CalibratorError) and "SSL_CERT_FILE" in str(fault)
    monkeypatch.setenv("SSL_CERT_FILE", company.certificate)
    forget_clients()
    assert "Busy" in str(ask(provider, stage(BUSY, company.tls).url))


def tunnel_to(server):
    """A proxy that leads to this server, whatever host is asked for."""

    def act(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(server.server_address) as far:
            other_end = {far: handler.connection, handler.connection: far}
            while (ready := select.select(other_end, [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other_end[ready[0]].sendall(data)

    return act


@pytest.mark.parametrize("provider", CLIENTS)
def test_a_proxy_gets_its_login_and_carries_requests_without_seeing_the_key(
    proxy, stage, ask, company, monkeypatch, provider
):
    server = stage(BUSY, company.tls)
    proxy.act = tunnel_to(server)
    monkeypatch.setenv("SSL_CERT_FILE", company.certificate)
    assert "Busy" in str(ask(provider, "https://judge.invalid"))
    assert (proxy.paths, proxy.headers[0]["Proxy-Authorization"]) == (["judge.invalid:443"], "Basic bWU6aHVudGVyMg==")
    assert KEY not in str(proxy.headers[0]) and KEY in str(server.headers[0])
    assert "Proxy-Authorization" not in server.headers[0]


@pytest.mark.parametrize("provider", CLIENTS)
def test_a_proxy_that_fails_does_not_give_its_password_away(proxy, ask, provider):
    proxy.act = replay(502, b"")
    fault = ask(provider, "https://judge.invalid")
    assert isinstance(fault, Unavailable) and "hunter2" not in str(fault)


def test_a_proxy_address_that_cannot_be_read_does_not_give_its_password_away(proxy, ask, monkeypatch):
    monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//me:hunter2/x@"))
    fault = ask("direct", "https://judge.invalid")
    assert isinstance(fault, Unavailable) and "hunter2" not in str(fault)


def test_a_host_in_no_proxy_is_reached_without_it(proxy, stage, ask, route, monkeypatch):
    look_up, server = socket.getaddrinfo, stage(BUSY)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **named: look_up("127.0.0.1", *rest, **named))
    ask("compatible", server.url.replace("127.0.0.1", "gpu.intranet.invalid"), direct=route == "direct")
    assert (len(server.paths), proxy.paths) == (1, [])


def test_no_login_is_taken_from_netrc(stage, ask, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password hunter2\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    other = stage(BUSY)
    assert "Busy" in str(ask("direct", stage(replay(307, b"", f"Location: {other.url}\r\n")).url))
    assert "Authorization" not in other.headers[0]


@pytest.mark.parametrize("provider", CLIENTS)
@pytest.mark.parametrize("status", [303, 307])
def test_a_redirect_is_followed_and_takes_the_key_to_no_other_server(stage, ask, provider, status):
    other = stage(BUSY)

    def move(handler):
        place = other.url if handler.path == "/moved" else "/moved"
        replay(status, b"", f"Location: {place}\r\n")(handler)

    server = stage(move)
    assert "Busy" in str(ask(provider, server.url))
    assert [KEY in str(headers) for headers in (*server.headers, *other.headers)] == [True, True, False]
    assert other.bodies == [server.bodies[0] if status == 307 else b""]


def batch_service(provider, url, folder, monkeypatch, version=None):
    monkeypatch.setenv("STAGE_KEY", KEY)
    judge = Judge(model=MODELS[provider], api_base=url, api_key_env="STAGE_KEY", api_version=version)
    return BatchService(judge, Keys(folder))


@pytest.mark.parametrize(("provider", "version"), [("compatible", None), ("azure", "2024-10-21"), ("azure", "v1")])
def test_batch_files_follow_a_redirect_without_the_key(stage, tmp_path, monkeypatch, provider, version):
    line = {"custom_id": "first", "response": {"status_code": 200, "body": ANSWER}}
    file = {"id": "file-1", "object": "file", "bytes": 1, "created_at": 1, "filename": "a", "purpose": "batch"}
    other = stage(lambda h: replay(200, line if h.command == "GET" else file | {"status": "processed"})(h))
    server = stage(lambda h: replay(307, b"", f"Location: {other.url if h.path == '/moved' else '/moved'}\r\n")(h))
    service = batch_service(provider, server.url, tmp_path, monkeypatch, version)
    assert service.upload("a", io.BytesIO(b"a line\n")) == "file-1" and b"a line" in other.bodies[0]
    assert dict(service.results("file-1"))["first"].content == "Fine."
    assert [KEY in str(headers) for headers in (*server.headers, *other.headers)] == [True] * 4 + [False] * 2


def test_batch_calls_to_this_machine_go_through_no_proxy(proxy, stage, tmp_path, monkeypatch):
    look_up, server = socket.getaddrinfo, stage(replay(404, error("No batches here")))
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **named: look_up("127.0.0.1", *rest, **named))
    service = batch_service("compatible", server.url.replace("127.0.0.1", "gpu.localhost"), tmp_path, monkeypatch)
    assert (service.exists(), len(server.paths), proxy.paths) == (False, 1, [])


@pytest.mark.parametrize("provider", ["direct", "compatible"])
def test_endless_redirects_end(stage, ask, provider):
    assert "more than 20 times" in str(ask(provider, stage(replay(307, b"", "Location: /again\r\n")).url))


def test_a_key_may_follow_to_the_secure_port_but_never_away_from_it():
    assert may_pass_key("http://a.example/v1", "https://a.example:443/v2")
    assert not may_pass_key("https://a.example/v1", "http://a.example/v1")
    assert not may_pass_key("https://a.example/v1", "https://b.a.example/v1")
