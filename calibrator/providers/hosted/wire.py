"""One try at an HTTP request, on either route: its limits of time and size, and where its key may go."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from calibrator.core.settings import Judge
from calibrator.providers.hosted.faults import Fault

MOST_REPLY_BYTES = 16_000_000
BYTES_A_TOKEN_WITH_LOGPROBS = 5000
MOST_REDIRECTS = 20

_REDIRECTS, _REDIRECTS_WITH_THE_BODY = (301, 302, 303, 307, 308), (307, 308)
_HEADERS_FOR_ANY_HOST = ("accept", "accept-encoding", "content-type", "user-agent")
"""Providers put their keys in headers of many names."""


class Outgoing(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes


class Incoming(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """Their names match in any case."""
    body: bytes


Hop = Callable[[Outgoing], AbstractAsyncContextManager[tuple[int, Mapping[str, str], AsyncIterator[bytes]]]]
"""Sends a request and follows no redirect. It gives the status, the headers, and the unpacked body as it arrives."""


class Limits(NamedTuple):
    seconds: float
    most_bytes: int

    @classmethod
    def of(cls, judge: Judge, parameters: Mapping[str, Any]) -> "Limits":
        tokens = parameters.get("max_tokens", judge.max_tokens) if parameters.get("logprobs") else 0
        return cls(judge.timeout, MOST_REPLY_BYTES + tokens * BYTES_A_TOKEN_WITH_LOGPROBS)


async def fetch(hop: Hop, request: Outgoing, limits: Limits) -> Incoming:
    """Raises a Fault if a limit is passed, and the HTTP client's own error if the connection fails."""
    try:
        async with asyncio.timeout(limits.seconds):
            for _ in range(1 + MOST_REDIRECTS):
                async with hop(request) as (status, headers, chunks):
                    if status not in _REDIRECTS or "location" not in headers:
                        return Incoming(status, headers, await _read(chunks, limits.most_bytes))
                request = _redirected(request, status, headers["location"])
    except TimeoutError:
        raise Fault(f"timed out: no whole reply within its timeout of {limits.seconds:g} s", 408) from None
    raise Fault(f"it redirected the request more than {MOST_REDIRECTS} times")


async def _read(chunks: AsyncIterator[bytes], most_bytes: int) -> bytes:
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > most_bytes:
            raise Fault(f"its reply grew past {most_bytes // 10**6} MB")
    return bytes(content)


def _redirected(request: Outgoing, status: int, location: str) -> Outgoing:
    url, headers = urljoin(request.url, location), request.headers
    if not may_pass_key(request.url, url):
        headers = {name: value for name, value in headers.items() if name in _HEADERS_FOR_ANY_HOST}
    if status in _REDIRECTS_WITH_THE_BODY:
        return Outgoing(request.method, url, headers, request.body)
    return Outgoing("GET", url, headers, b"")


def may_pass_key(source: str, target: str) -> bool:
    """Only within one server, or from its plain port to its secure one."""
    old, new = urlsplit(source), urlsplit(target)
    doors = [(url.scheme, url.port or (443 if url.scheme == "https" else 80)) for url in (old, new)]
    return old.hostname == new.hostname and (doors[0] == doors[1] or doors == [("http", 80), ("https", 443)])
