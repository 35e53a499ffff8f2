"""How fast one judge is asked: its limits a minute, and a concurrency that gives way to the server."""

import asyncio
import math
import time
from contextlib import suppress

from calibrator.core.settings import Judge

POLL_SECONDS = 0.02
STAGGER = 0.97
LONGEST_STAGGER_SECONDS = 0.01
SHORTEST_SLEEP_SECONDS = 0.02
"""Waking for each request alone would cost more than a call does, so they leave in small groups."""


async def rest(seconds: float, stop: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


class Throttle:
    def __init__(self, judge: Judge, concurrency: int) -> None:
        self._most = concurrency
        self._allowed = float(concurrency)
        self._in_flight = 0
        # Requests are spaced evenly, because providers enforce a minute's limit over shorter spans too.
        self._seconds_a_request = 60 / judge.requests_per_minute if judge.requests_per_minute else 0.0
        self._seconds_a_token = 60 / judge.tokens_per_minute if judge.tokens_per_minute else 0.0
        self._quickest_reply = math.inf
        self._next_start = 0.0
        self._requests_free_at = self._tokens_free_at = self._held_until = self._last_cut = 0.0

    async def enter(self, tokens: int, stop: asyncio.Event) -> float | None:
        """Waits for a request's turn, and returns when it began; None if the work was stopped first."""
        await self._stagger()
        while not stop.is_set():
            now = time.monotonic()
            wait = max(self._requests_free_at, self._tokens_free_at, self._held_until) - now
            if wait <= 0 and self._in_flight < int(self._allowed):
                self._in_flight += 1
                self._requests_free_at = now + self._seconds_a_request
                self._tokens_free_at = now + tokens * self._seconds_a_token
                return now
            await rest(min(wait, 1) if wait > 0 else POLL_SECONDS, stop)
        return None

    async def _stagger(self) -> None:
        """Requests that leave together return together, and the server idles while they are all handled. Spread
        over the time of the quickest reply, which costs no throughput, that work overlaps with the waiting."""
        gap = min(STAGGER * self._quickest_reply / self._most, LONGEST_STAGGER_SECONDS)
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + gap
        if start - now > SHORTEST_SLEEP_SECONDS:
            await asyncio.sleep(start - now)

    def leave(self) -> None:
        self._in_flight -= 1

    def answered(self, began: float, tokens_unforeseen: int) -> None:
        self._quickest_reply = min(self._quickest_reply, time.monotonic() - began)
        self._tokens_free_at += tokens_unforeseen * self._seconds_a_token
        self._allowed = min(self._most, self._allowed + 2 / self._allowed)

    def rate_limited(self, began: float, retry_after: float | None) -> None:
        """Halves the concurrency, once for all the requests that were in flight together."""
        now = time.monotonic()
        self._held_until = max(self._held_until, now + (retry_after or 0))
        if began > self._last_cut:
            self._allowed, self._last_cut = max(1.0, self._allowed / 2), now
