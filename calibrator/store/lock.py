"""One writer to a project at a time. The system frees the lock when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from calibrator.errors import ProjectBusy


class ProjectLock:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder.parent
        self._lock = FileLock(state_folder / "lock")

    @contextmanager
    def held(self, wait: float = 1.0) -> Iterator[None]:
        """Re-entrant. The short wait outlasts another process that is only glancing at the project."""
        try:
            self._lock.acquire(timeout=wait, poll_interval=0.01)
        except Timeout:
            raise ProjectBusy(
                f"Another process is working on {self._folder}. Wait for it to finish, or stop it."
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    def is_taken(self) -> bool:
        """By someone else, and for longer than a glance."""
        try:
            with self.held(wait=0.1):
                return False
        except ProjectBusy:
            return True
