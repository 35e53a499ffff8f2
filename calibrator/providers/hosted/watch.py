"""Puts the HTTP requests that litellm makes for one call through `wire`.

litellm has no setting that bounds a reply's whole time or size, its `max_retries` does not reach every provider, and
its errors drop the server's status and codes. Each provider wants another kind of client, but all of them end in
httpx's `send`, so that is wrapped. Outside `watching` it behaves as before.
"""

import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import httpx

from calibrator.providers.hosted.faults import Fault, document_in, network_fault
from calibrator.providers.hosted.wire import Limits, Outgoing, fetch

_plain_send = httpx.AsyncClient.send


@dataclass
class Watch:
    limits: Limits
    has_images: bool
    failure: httpx.Response | Exception | None = None
    """How the latest request failed, if it did."""
    answer: httpx.Response | None = None
    """What it got, if it did not."""
    _latest: object = None

    async def send(self, client: httpx.AsyncClient, request: httpx.Request, **options: Any) -> httpx.Response:
        # A retry gets the same failure again, and the server never sees it. One with a renewed token may pass.
        target = (request.url, request.headers.get("authorization"))
        if self.failure is None or target != self._latest:
            self._latest, self.failure, self.answer = target, None, None
            try:
                response = await self._fetch(client, request, options)
            except Exception as error:
                self.failure = error
            else:
                if not response.is_error:
                    self.answer = response
                    return response
                # Spares OpenAI's client its wait before a retry.
                response.headers["x-should-retry"] = "false"
                self.failure = response
        if isinstance(self.failure, Exception):
            raise self.failure
        return self.failure

    async def _fetch(self, client: httpx.AsyncClient, request: httpx.Request, options: Any) -> httpx.Response:
        @asynccontextmanager
        async def hop(step: Outgoing) -> AsyncIterator[tuple[int, Mapping[str, str], AsyncIterator[bytes]]]:
            method, url, headers, body = step
            built = httpx.Request(method, url, headers=headers, content=body, extensions=request.extensions)
            sending = _plain_send(client, built, **options | {"stream": True, "follow_redirects": False})
            async with aclosing(await sending) as reply:
                yield reply.status_code, reply.headers, reply.aiter_bytes()

        body, began = await request.aread(), time.monotonic()
        if self.has_images and _is_text_alone(body):
            raise Fault("litellm does not support images for this provider, and would leave them out")
        headers = _without(request.headers, "host", "content-length", "transfer-encoding")
        reply = await fetch(hop, Outgoing(request.method, str(request.url), headers, body), self.limits)
        # The content is unpacked by now.
        kept = httpx.Headers(_without(reply.headers, "content-encoding", "content-length"), encoding="utf-8")
        whole = httpx.Response(reply.status, headers=kept, content=reply.body, request=request)
        whole.elapsed = timedelta(seconds=time.monotonic() - began)
        return whole

    def completion_in_blocks(self) -> dict[str, Any] | None:
        """Some servers give a message as a list of blocks. litellm refuses that, but it has been paid for."""
        body: Any = document_in(self.answer.content) if self.answer else None
        match body:
            case {"choices": [{"message": {"content": list()}}, *_]} if not body.get("error"):
                return dict(body)
        return None

    def explain(self, error: Exception) -> Fault:
        """litellm's error, with what it dropped."""
        if isinstance(self.failure, Fault):
            return self.failure
        fault = Fault.of(error)
        if isinstance(self.failure, httpx.Response):
            fault.status, fault.headers = self.failure.status_code, self.failure.headers
            fault.body = document_in(self.failure.content)
        elif self.failure:
            fault.network = network_fault(self.failure)
        return fault


def _without(headers: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in names}


def _is_text_alone(body: bytes) -> bool:
    """For some providers litellm drops a chat's images, and says nothing. PNG and JPEG begin so in base64."""
    return b'"role"' in body and b"iVBORw0KGgo" not in body and b"/9j/" not in body


_current: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(limits: Limits, has_images: bool) -> Iterator[Watch]:
    watch = Watch(limits, has_images)
    token = _current.set(watch)
    try:
        yield watch
    finally:
        _current.reset(token)


async def _send(self: httpx.AsyncClient, request: httpx.Request, **options: Any) -> httpx.Response:
    watch = _current.get()
    return await (watch.send if watch else _plain_send)(self, request, **options)


httpx.AsyncClient.send = _send  # type: ignore[method-assign]
