"""Progress bars, one for each judge. In a log, a line now and then takes their place."""

import threading
import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from calibrator.cli.base import printable

SECONDS_BETWEEN_LOG_LINES = 30


class Bars:
    def __init__(self, console: Console, quiet: bool) -> None:
        self._console = console
        self._quiet = quiet
        self._is_terminal = console.is_terminal  # Each asking is a system call.
        self._lock = threading.Lock()
        self._progress: Progress | None = None
        self._bars: dict[str, TaskID] = {}
        self._logged = time.monotonic()

    def update(self, task: str, worker: str, done: int, total: int) -> None:
        label = printable(f"{task}: {worker}")
        if not self._is_terminal:
            if not self._quiet and time.monotonic() - self._logged > SECONDS_BETWEEN_LOG_LINES:
                self._logged = time.monotonic()
                self._console.out(f"{label} {done:,}/{total:,}")
            return
        with self._lock:
            if self._progress is None:
                columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
                self._progress = Progress(
                    *columns, TimeRemainingColumn(), console=self._console, transient=True, redirect_stdout=False
                )
                self._progress.start()
            if worker not in self._bars:
                self._bars[worker] = self._progress.add_task(label)
            if done == 0:
                self._progress.reset(self._bars[worker], total=total)
            self._progress.update(self._bars[worker], description=label, completed=done, total=total)

    def clear(self) -> None:
        with self._lock:
            if self._progress:
                self._progress.stop()
            self._progress, self._bars = None, {}
