"""Carries a request straight to an OpenAI-compatible server."""

import asyncio
import atexit
import json
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi

from calibrator.core.settings import Judge
from calibrator.providers.event_loop import event_loop
from calibrator.providers.hosted.exchange import Exchange
from calibrator.providers.hosted.faults import Fault, document_in, network_fault
from calibrator.providers.hosted.wire import Limits, Outgoing, fetch
from calibrator.providers.identity import is_this_machine
from calibrator.providers.keys import Keys


class Direct:
    def __init__(self, judge: Judge, keys: Keys) -> None:
        self._judge = judge
        self._name = judge.model.split("/", 1)[1]
        self._headers = {
            "authorization": f"Bearer {keys.key_for(judge)}",
            "accept": "application/json",
            "content-type": "application/json",
        }
        # Reading the environment takes longer than a call.
        self._way_to = cache(_way_to)

    async def chat(self, parameters: dict[str, Any], has_images: bool) -> Exchange:
        return await self._post("chat/completions", parameters)

    async def embed(self, texts: list[str]) -> Exchange:
        return await self._post("embeddings", {"input": texts})

    async def _post(self, path: str, parameters: dict[str, Any]) -> Exchange:
        body = {"model": self._name} | parameters
        data = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        request = Outgoing("POST", f"{self._judge.api_base}/{path}", self._headers, data)
        try:
            response = await fetch(self._hop, request, Limits.of(self._judge, body))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Fault(f"Connection error: {error}", network=network_fault(error)) from None
        answer = document_in(response.body)
        if response.status >= 300 or not isinstance(answer, dict) or _tells_of_an_error(answer):
            raise Fault.in_response(*response)
        return Exchange(body, answer, answer)

    @asynccontextmanager
    async def _hop(self, request: Outgoing) -> AsyncIterator[tuple[int, Mapping[str, str], AsyncIterator[bytes]]]:
        method, url, headers, body = request
        way = self._way_to(url)
        async with _session().request(method, url, headers=headers, data=body, allow_redirects=False, **way) as reply:
            yield reply.status, reply.headers, reply.content.iter_any()


def _tells_of_an_error(answer: dict[str, Any]) -> bool:
    """Gateways that have begun a reply can only do so in its body. Some send a blank error with every reply."""
    error = answer.get("error")
    return any(error.values()) if isinstance(error, dict) else bool(error)


@cache
def _session() -> aiohttp.ClientSession:
    """It has no limits, which are the judges' own. It does not trust the environment, or it would read ~/.netrc."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(), cookie_jar=aiohttp.DummyCookieJar()
    )
    atexit.register(_close, session)
    return session


def _close(session: aiohttp.ClientSession) -> None:
    with suppress(TimeoutError):
        asyncio.run_coroutine_threadsafe(session.close(), event_loop()).result(timeout=1)


def _way_to(url: str) -> dict[str, Any]:
    """The proxy and the certificates, chosen as litellm chooses them."""
    parts, proxies = urlsplit(url), getproxies()
    host, proxy = parts.hostname or "", proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_this_machine(host) or proxy_bypass(host) or proxy_bypass(parts.netloc):
        proxy = None
    elif "://" not in proxy:
        proxy = f"http://{proxy}"
    if parts.scheme == "http":
        return {"proxy": proxy}
    own = os.environ.get("SSL_CERT_FILE", "")
    return {"proxy": proxy, "ssl": _trusting(own if Path(own).is_file() else certifi.where())}


@cache
def _trusting(certificates: str) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=certificates)
