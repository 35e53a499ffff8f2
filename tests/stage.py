"""Fixtures for both routes: a loopback server that a test scripts byte by byte, and a way to send it one request."""

import asyncio
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from calibrator.core.errors import CalibratorError, Unrateable
from calibrator.core.request import Frame, Request
from calibrator.core.settings import Judge
from calibrator.providers.backend import Refused, Unavailable
from calibrator.providers.event_loop import event_loop
from calibrator.providers.hosted.chat import HostedBackend
from calibrator.providers.hosted.embeddings import HostedEmbeddings
from calibrator.providers.keys import Keys

KEY = "sk-stage-0123456789"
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
    "direct": "openai/judge",
}
# All but the first go through litellm, which reaches them by three different HTTP clients.
CLIENTS = ["direct", "compatible", "azure", "anthropic"]


class Stage(ThreadingHTTPServer):
    """Answers any request, in any provider's form, by `act(handler)`."""

    daemon_threads = True

    def __init__(self, act, tls=None):
        super().__init__(("127.0.0.1", 0), StageHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.act, self.closing = act, threading.Event()
        self.paths, self.headers, self.bodies = [], [], []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class StageHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.endswith("/api/show"):  # litellm asks Ollama about the model
            return self.send_error(404)
        self.server.paths.append(self.path)
        self.server.headers.append(self.headers)
        self.server.bodies.append(body)
        with suppress(OSError):
            return self.server.act(self)

    do_CONNECT = do_GET = do_POST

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
    monkeypatch.setenv("STAGE_KEY", KEY)
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def ask(provider, url, embeddings=False, direct=False, schema=None, **settings):
        monkeypatch.setattr("calibrator.providers.hosted.routes.goes_direct", lambda _: direct or provider == "direct")
        version = "2024-10-21" if provider == "azure" else None
        place = {"api_base": url, "api_key_env": "STAGE_KEY", "api_version": version}
        judge = Judge(**{"model": MODELS[provider], "temperature": None, **place, **settings})
        keys = Keys(tmp_path)
        model = HostedEmbeddings(judge, keys, print) if embeddings else HostedBackend(judge, keys)
        asking = model.complete(Request(Frame(judge, "Rate it.", schema), '["An essay, 短文"]'))
        try:
            return asyncio.run_coroutine_threadsafe(asking, event_loop()).result()
        except (CalibratorError, Unrateable, Refused, Unavailable) as fault:
            return fault

    return ask


def error(message, **fields):
    return {"error": {"message": message, **fields}}


ANSWER = {
    "id": "1",
    "object": "chat.completion",
    "created": 1,
    "model": "judge",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Fine."}, "finish_reason": "stop"}],
}


@pytest.fixture(params=["direct", "litellm"])
def route(request, monkeypatch):
    """Runs a test as it is, and again with its servers reached through litellm."""
    if request.param == "litellm":
        monkeypatch.setattr("calibrator.providers.hosted.routes.goes_direct", lambda judge: False)
    return request.param
