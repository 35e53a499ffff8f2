"""One judge's share of a batch: its concurrency, its retries, and noticing that it is down."""

import asyncio
import random
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from calibrator.errors import CalibratorError, Unrateable
from calibrator.judges.backend import Backend, Refused, Unavailable
from calibrator.project import Judge
from calibrator.store.replies import Reply, Request

ATTEMPTS = 6
FIRST_BACKOFF_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
FAILURES_OF_A_DEAD_JUDGE = 3


class Lane:
    def __init__(self, judge: Judge, backend: Backend) -> None:
        self._judge = judge
        self._backend = backend
        self.suspects: set[Request] = set()
        """Requests that failed before. Their failing again says nothing about the judge."""
        self._answered = 0
        self._failures_in_a_row = 0

    async def probe(self, queue: deque[Request], keep: Callable[[Request, Reply], None], stop: asyncio.Event) -> None:
        """Sends requests one at a time until the judge has answered one, so a broken judge costs nothing."""
        for _ in range(FAILURES_OF_A_DEAD_JUDGE):
            if queue and not self._answered and not stop.is_set():
                await self._send(queue.popleft(), keep, stop)

    async def drain(self, queue: deque[Request], keep: Callable[[Request, Reply], None], stop: asyncio.Event) -> None:
        async def work() -> None:
            while queue and not stop.is_set():
                await self._send(queue.popleft(), keep, stop)

        await finish_all([work() for _ in range(min(self._backend.concurrency, len(queue)))], stop)

    async def _send(self, request: Request, keep: Callable[[Request, Reply], None], stop: asyncio.Event) -> None:
        answered_before = self._answered
        for attempt in range(1, ATTEMPTS + 1):
            try:
                reply = await self._backend.complete(request)
            except Unrateable as error:
                return keep(request, Reply(error=str(error)))
            except Refused as error:
                # Refusals come back faster than answers, so a working judge can show many in a row.
                self._count_failure(request, error, spare=self._backend.concurrency * 2 if self._answered else 0)
                return keep(request, Reply(error=f"the server refused the request: {error}"))
            except Unavailable as error:
                if error.unreachable and (not self._answered or attempt == ATTEMPTS):
                    raise self._down(error) from None
                if attempt == ATTEMPTS:
                    if self._answered == answered_before:
                        self._count_failure(request, error)
                    return keep(request, Reply(error=f"no reply after {ATTEMPTS} tries: {error}"))
                backoff = FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), min(error.retry_after or backoff, LONGEST_WAIT_SECONDS))
                if stop.is_set():
                    return None
            else:
                self._answered += 1
                self._failures_in_a_row = 0
                return keep(request, reply)
        return None

    def _count_failure(self, request: Request, error: Exception, spare: int = 0) -> None:
        self._failures_in_a_row += request not in self.suspects
        if self._failures_in_a_row >= FAILURES_OF_A_DEAD_JUDGE + spare:
            raise self._down(error)

    def _down(self, error: Exception) -> CalibratorError:
        place = f" at {self._judge.api_base}" if self._judge.api_base else ""
        return CalibratorError(
            f"Judge {self._judge.name!r} ({self._judge.model}{place}) is not answering: {error}. "
            "Every reply so far is stored. Check the server and the judge's settings, then run the command again."
        )


async def finish_all(jobs: list[Coroutine[Any, Any, None]], stop: asyncio.Event) -> None:
    """Runs jobs together. When one fails the others start nothing new, but requests in flight are paid for,
    so they are left to finish."""

    async def guarded(job: Coroutine[Any, Any, None]) -> None:
        try:
            await job
        except Exception:
            stop.set()
            raise

    for outcome in await asyncio.gather(*map(guarded, jobs), return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
