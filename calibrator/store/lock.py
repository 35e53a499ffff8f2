"""One writer to a project at a time. The system frees the lock when its process dies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from filelock import FileLock, Timeout

from calibrator.core.errors import ProjectBusy
from calibrator.store.database import Database, storage_errors


class ProjectLock:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._state_folder = database.path.parent
        self._lock = FileLock(self._state_folder / "lock")

    @contextmanager
    def held(self, wait: float = 1.0) -> Iterator[None]:
        """Re-entrant. The short wait outlasts another process that is only glancing at the project."""
        self._database.require_writable()
        with ExitStack() as stack:
            with storage_errors(self._state_folder):
                try:
                    stack.enter_context(self._lock.acquire(timeout=wait, poll_interval=0.01))
                except Timeout:
                    raise ProjectBusy(
                        f"Another process is working on {self._state_folder.parent}. Wait for it to finish, or stop it."
                    ) from None
            yield

    def held_for_reading(self, wait: float = 1.0) -> AbstractContextManager[None]:
        """For writes that any later command would make again. The copy of a read-only store needs no lock."""
        return nullcontext() if self._database.read_only else self.held(wait)

    def is_taken(self) -> bool:
        """By someone else, and for longer than a glance."""
        try:
            with self.held_for_reading(wait=0.1):
                return False
        except ProjectBusy:
            return True
