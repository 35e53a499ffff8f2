"""An open project: its settings, its store and its lock."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.errors import CalibratorError, ProjectBusy
from calibrator.files.rubrics import load_rubric
from calibrator.listener import Listener
from calibrator.project import SETTINGS_FILE, STATE_FOLDER, Settings, load_settings, save_settings
from calibrator.records import AUTO, Version
from calibrator.rubric import Rubric
from calibrator.spending import Spend
from calibrator.store.batches import Batches
from calibrator.store.database import Database
from calibrator.store.history import History
from calibrator.store.lock import ProjectLock
from calibrator.store.replies import Replies
from calibrator.store.rubric_file import Choice, read_rubric_file

if TYPE_CHECKING:
    from calibrator.judges.backend import Backend
    from calibrator.loop.study import Study


def person() -> str:
    """The name under which a person's decisions are recorded."""
    name = os.environ.get("USER") or os.environ.get("USERNAME")
    return name if name and name != AUTO else "person"


class Base:
    def __init__(
        self,
        folder: str | Path = ".",
        listener: Listener | None = None,
        backends: "Mapping[str, Backend] | None" = None,
        settings: Settings | None = None,
    ) -> None:
        """`backends` answer for the models that they are keyed by. `settings` stand in for the folder's own."""
        self.folder = Path(folder)
        self.settings = settings or load_settings(self.folder)
        self.listener = listener or Listener()
        self._backends = backends or {}
        self.database = Database(self.folder / STATE_FOLDER / "store.db")
        self._history = History(self.database)
        self.lock = ProjectLock(self.database)

    def close(self) -> None:
        """Leaves all that is stored in the one file, even while others have the project open."""
        if not self.database.close():
            self.listener.warning(
                f"Some of the work is still in {self.database.path}-wal, because another program is reading the "
                "store or the disk is full. Keep the two files together until a later command ends without this."
            )

    @cached_property
    def study(self) -> "Study":
        from calibrator.loop.study import Study

        return Study(self.folder, self.settings, self.database, self.listener, self._backends)

    def read_rubric_file(self, choice: Choice | None = None) -> None:
        """Takes in hand edits. Raises EditsWouldBeLost if that needs a `choice`: to use the file or ignore it."""
        with self.lock.held_for_reading():
            read_rubric_file(self.database, self.folder / self.settings.rubric, person(), choice)

    @contextmanager
    def _writing(self, own_edit: Rubric | None = None) -> Iterator[None]:
        """An `own_edit` that was made in the rubric file itself is not taken in ahead of its trial."""
        with self.lock.held():
            if not (own_edit and self._history.latest_number() and own_edit == self._rubric_in_file()):
                self.read_rubric_file()
            yield

    @contextmanager
    def _paying(self, own_edit: Rubric | None = None) -> Iterator[None]:
        """Live calls know nothing of pending batches: neither their requests nor their share of the budget."""
        self._need_judges()
        with self._writing(own_edit):
            self.study.check_judges_differ()
            Batches(self.database).refuse_if_pending()
            yield

    def _need_judges(self) -> None:
        if not self.settings.judges:
            raise CalibratorError(
                f"{self.folder / SETTINGS_FILE} lists no judges. Add two, such as "
                "`- {name: gpt, model: openai/gpt-5.4-mini}`, there or in the app's Settings."
            )

    def _rubric_in_file(self) -> Rubric:
        return load_rubric(self.folder / self.settings.rubric)

    def catch_up(self) -> CalibratorError | None:
        """For reading: takes in hand edits when that is safe, and otherwise returns what stands in the way."""
        if not self._history.latest_number():
            self.read_rubric_file()
            return None
        try:
            with suppress(ProjectBusy), self.lock.held_for_reading(wait=0):
                self.read_rubric_file()
        except CalibratorError as error:
            return error
        return None

    def _catch_up_or_warn(self) -> None:
        if problem := self.catch_up():
            self.listener.warning(f"The rubric file is left out for now. {problem}")

    def version(self, number: int | None = None) -> Version:
        self._catch_up_or_warn()
        return self._history.version(number)

    def _protect_inputs(self, out: Path, *others: Path | None) -> None:
        settings = self.settings
        own = (
            self.folder / name
            for name in (SETTINGS_FILE, settings.rubric, settings.samples.path, settings.human_ratings)
            if name
        )
        if any(path and path.exists() and out.exists() and out.samefile(path) for path in (*own, *others)):
            raise CalibratorError(
                f"{out} is one of your input files, which are never overwritten. Choose another name."
            )

    def change_settings(self, **changes: object) -> None:
        """Rewrites the settings file. Open the project again to use the new settings."""
        with self.lock.held():
            save_settings(self.folder, load_settings(self.folder), **changes)

    def spend(self, after: int = 0) -> list[Spend]:
        """By judge and purpose, for the replies stored since `mark()` returned `after`."""
        return self.study.caller.spend(after)

    def mark(self) -> int:
        return Replies(self.database).last_id()
