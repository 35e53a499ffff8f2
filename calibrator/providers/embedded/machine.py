"""How much of the machine the embedded models take. Each pass runs on one core, so no score depends on it."""

import ctypes
import os
import platform
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_BYTES_TO_RUN = 6e9
"""What two chat models need to run at all."""
_SPARE_BYTES_A_CORE = 500e6
"""Each model has a thread for each core, and a thread holds on to some tens of MB."""
_SHARE_FOR_PASSES = 0.25
_ALWAYS_AT_ONCE = 2
"""Passes that start whatever memory they take. Two let the slower model take over a freed core."""


def spare_bytes() -> float:
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # The file is a container's, and says "max" if it has no limit.
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total - _BYTES_TO_RUN


def _cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, max(_ALWAYS_AT_ONCE, int(spare_bytes() / _SPARE_BYTES_A_CORE)))


def return_freed_memory() -> None:
    """glibc keeps freed memory for the thread that took it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Cores:
    """Gives each pass a core, for as long as the passes that run together fit in `room` bytes."""

    def __init__(self, count: int, room: float) -> None:
        self._count, self._room = count, room
        self._running: list[int] = []
        self._turn = threading.Condition()

    @contextmanager
    def one(self, needs: Callable[[], int]) -> Iterator[None]:
        """`needs` gives the pass's bytes, which grow if others join it while it waits."""
        with self._turn:
            self._turn.wait_for(lambda: self._admits(needs()))
            self._running.append(taken := needs())
        try:
            yield
        finally:
            if self._count > _ALWAYS_AT_ONCE:  # Otherwise every thread would keep what its largest pass took.
                return_freed_memory()
            with self._turn:
                self._running.remove(taken)
                self._turn.notify_all()

    def _admits(self, size: int) -> bool:
        running = len(self._running)
        return running < self._count and (running < _ALWAYS_AT_ONCE or sum(self._running) + size <= self._room)


CORES = _cores()
SHARED = Cores(CORES, spare_bytes() * _SHARE_FOR_PASSES)
"""By all models, so that they keep the cores busy without fighting over them."""
