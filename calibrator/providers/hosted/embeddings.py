"""A hosted embedding model as a backend, so that it has the judges' keys, retries, limits and budget."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.providers.hosted.chat import HostedBackend
from calibrator.providers.hosted.faults import Fault
from calibrator.providers.hosted.usage import usage_of
from calibrator.providers.keys import Keys
from calibrator.stats.arrays import Floats

# Both are low, to suit the strictest providers.
TEXTS_A_REQUEST = 10
CHUNK_BYTES = 1500
"""About 500 Chinese characters or 250 English words. Many models read 512 tokens, and drop the rest unasked."""


def chunks(text: str) -> list[str]:
    """Stretches of similar size that cover the text, cut at a space where there is one near."""
    count = math.ceil(len(text.encode()) / CHUNK_BYTES)
    if count <= 1:
        return [text]
    middle = len(text) * (count // 2) // count
    space = text.rfind(" ", middle - 20, middle)
    cut = space if space > 0 else middle
    return [chunk for half in (text[:cut], text[cut:]) if half.strip() for chunk in chunks(half)]


class HostedEmbeddings(HostedBackend):
    """A request's message is a JSON list of texts. Their vectors go to `keep`, and the reply holds only the cost."""

    def __init__(self, judge: Judge, keys: Keys, keep: Callable[[Sequence[str], Floats], None]) -> None:
        super().__init__(judge, keys)
        self._keep = keep

    async def complete(self, request: Request) -> Reply:
        texts = json.loads(request.message)
        try:
            exchange = await self._route.embed(texts)
        except Fault as error:
            raise self.classify(error) from None
        # An unusable answer was paid for all the same, so it is a reply too.
        if (vectors := _vectors(exchange.answer.get("data"), len(texts))) is not None:
            self._keep(texts, vectors)
        if (usage := usage_of(self._judge, exchange)) is None:
            return Reply()
        # Some servers give only a total.
        tokens = usage.prompt_tokens or usage.completion_tokens
        return Reply(prompt_tokens=tokens, completion_tokens=0, cost=usage.cost if usage.prompt_tokens else None)


def _vectors(data: Any, count: int) -> Floats | None:
    """In the order asked. None unless every text has a finite, non-zero vector."""
    with suppress(KeyError, TypeError, ValueError):
        by_position = {item["index"]: item["embedding"] for item in data}
        vectors = np.array([by_position[position] for position in range(count)], dtype=float)
        if vectors.ndim == 2 and np.isfinite(vectors).all() and vectors.any(axis=1).all():
            return vectors
    return None
