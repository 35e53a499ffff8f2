"""A loopback server that answers in each provider's own form, and a way to ask a judge through it."""

import json
import threading
from http.server import ThreadingHTTPServer

from calibrator.core.listener import Listener
from calibrator.core.request import Frame, Request
from calibrator.core.settings import Judge, Settings
from calibrator.core.spending import SCORING
from calibrator.providers.caller import Caller
from calibrator.providers.keys import Keys
from calibrator.store import Store
from tests.loopback import Failure, Handler

VERDICT = '{"score": 4}'


def openai(model="served", **usage):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, **usage}
    usage = {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"], **usage}
    choice = {"index": 0, "message": {"role": "assistant", "content": VERDICT}, "finish_reason": "stop"}
    named = {"model": model} if model else {}
    return {"id": "1", "object": "chat.completion", "created": 1, **named, "choices": [choice], "usage": usage}


def anthropic(**usage):
    message = {"id": "1", "type": "message", "role": "assistant", "model": "served", "stop_reason": "end_turn"}
    usage = {"input_tokens": 100, "output_tokens": 20, **usage}
    return {**message, "content": [{"type": "text", "text": VERDICT}], "usage": usage}


def gemini():
    candidate = {"content": {"role": "model", "parts": [{"text": VERDICT}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "served"}


def bedrock():
    usage = {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}
    message = {"role": "assistant", "content": [{"text": VERDICT}]}
    return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage, "metrics": {"latencyMs": 1}}


def ollama(**fields):
    """Serves for both /api/generate and /api/chat."""
    text = {"response": VERDICT, "message": {"role": "assistant", "content": VERDICT}}
    counts = {"prompt_eval_count": 100, "eval_count": 20}
    return {"model": "served", **text, "done": True, "done_reason": "stop", **counts, **fields}


class _Handler(Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/api/show"):
            return self.send(200, {})
        self.server.bodies.append(body)
        answer = self.server.answer(body) if callable(self.server.answer) else self.server.answer
        if isinstance(answer, Failure):
            error = answer.message if isinstance(answer.message, dict) else {"message": answer.message}
            return self.send(answer.status, {"error": error})
        return self.send(200, answer)


class Provider(ThreadingHTTPServer):
    """`answer` is a response's body or a Failure, or a function from the request's body to either."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.answer, self.bodies = folder, openai(), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def ask_all(self, model, messages, schema=None, budget=None, **settings):
        judge = Judge(**{"model": model, "api_base": self.url, **settings})
        project = Settings(rubric="rubric.yaml", samples="samples.csv", judges=[judge], budget=budget or {})
        self.caller = Caller(project, Store(self.folder), Keys(self.folder), Listener(), {})
        requests = [Request(Frame(judge, "Rate it.", schema), message) for message in messages]
        self.caller.fetch(requests, SCORING, "Scoring")
        stored = self.caller.replies.find(requests)
        return [stored[request] for request in requests]

    def ask(self, model, message="A poem.", **settings):
        return self.ask_all(model, [message], **settings)[0]
