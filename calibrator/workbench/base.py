"""An open project: its settings, its store and its lock."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.core.errors import CalibratorError, ProjectBusy
from calibrator.core.images import images_in
from calibrator.core.listener import Listener
from calibrator.core.records import AUTO, Version
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample
from calibrator.core.settings import SETTINGS_FILE, RubricChoice, Settings
from calibrator.core.spending import Spend
from calibrator.files.images import is_unchanged
from calibrator.files.rubrics import load_rubric
from calibrator.files.samples import encoding_note
from calibrator.files.settings import load_settings, save_settings
from calibrator.files.settings_edits import save_edit
from calibrator.files.text import protect_inputs
from calibrator.project.rubric_file import read_rubric_file
from calibrator.store import Store

if TYPE_CHECKING:
    from calibrator.project.open_project import OpenProject
    from calibrator.providers.backend import Backend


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
        self._store = Store(self.folder)
        self._history = self._store.history

    def close(self) -> None:
        """Leaves all that is stored in the one file, even while others have the project open."""
        if not self._store.close():
            self.listener.warning(
                f"Some of the work is still in {self._store.folder / 'store.db-wal'}, because another program is "
                "reading the store or the disk is full. Keep that file until a later command ends without this note."
            )

    @cached_property
    def _project(self) -> "OpenProject":
        from calibrator.project.open_project import OpenProject

        return OpenProject(self.folder, self.settings, self._store, self.listener, self._backends)

    @property
    def judge_names(self) -> list[str]:
        return [judge.name for judge in self.settings.judges]

    def alone(self) -> AbstractContextManager[None]:
        """Waits for any other process to finish with the project, and keeps others out."""
        return self._store.lock.held(wait=-1)

    def is_busy(self) -> bool:
        return self._store.lock.is_taken()

    def is_in_place(self) -> bool:
        return self._store.is_in_place()

    def has_stale_images(self) -> bool:
        """Whether a file has changed since the samples that name it were read, if they were."""
        read = vars(self._project).get("samples", ()) if "_project" in vars(self) else ()
        return not all(is_unchanged(image) for sample in read if sample.images for image in images_in(sample.text))

    def read_rubric_file(self, choice: RubricChoice | None = None) -> None:
        """Takes in hand edits. Raises if that needs a `choice`: to use the file or ignore it."""
        with self._store.lock.held_for_reading():
            read_rubric_file(self._store, self.folder / self.settings.rubric, person(), choice)

    @contextmanager
    def _writing(self, own_edit: Rubric | None = None) -> Iterator[None]:
        """An `own_edit` that was made in the rubric file itself is not taken in ahead of its trial."""
        with self._store.lock.held():
            if not (own_edit and self._history.latest_number() and own_edit == self.rubric_in_file()):
                self.read_rubric_file()
            yield

    @contextmanager
    def _paying(self, own_edit: Rubric | None = None) -> Iterator[None]:
        """Live calls know nothing of pending batches: neither their requests nor their share of the budget."""
        self._need_judges()
        with self._writing(own_edit):
            self._project.check_judges_differ()
            self._store.batches.refuse_if_pending()
            if guessed := encoding_note(self.settings.samples, self.folder):
                self.listener.warning(guessed)
            yield

    def _need_judges(self) -> None:
        if not self.settings.judges:
            from calibrator.providers.families import NO_KEY_OFFER

            raise CalibratorError(
                f"{self.folder / SETTINGS_FILE} lists no judges. Add two, such as "
                "`- {name: gpt, model: openai/gpt-5.4-mini}`, there or in the app's Settings. " + NO_KEY_OFFER
            )

    def rubric_in_file(self) -> Rubric:
        return load_rubric(self.folder / self.settings.rubric)

    def catch_up(self) -> CalibratorError | None:
        """For reading: takes in hand edits when that is safe, and otherwise returns what stands in the way."""
        if not self._history.latest_number():
            self.read_rubric_file()
            return None
        try:
            with suppress(ProjectBusy), self._store.lock.held_for_reading(wait=0):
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

    def _sample(self, sample_id: str) -> Sample:
        sample = next((sample for sample in self._project.samples if sample.id == sample_id), None)
        if sample is None:
            raise CalibratorError(f"The project has no sample {sample_id!r}. Ids are text, as in the samples file.")
        return sample

    def _protect_inputs(self, out: Path, *others: Path | None) -> None:
        settings = self.settings
        corpora = {spec.corpus for version in self._history.versions() for spec in version.rubric.computed}
        names = (SETTINGS_FILE, settings.rubric, settings.samples.path, settings.human_ratings, *corpora)
        protect_inputs(out, *(self.folder / name for name in names if name), *others)

    def change_settings(self, **changes: object) -> None:
        """Rewrites the settings file. Open the project again to use the new settings."""
        with self._store.lock.held():
            save_settings(self.folder, **changes)

    def edit_settings(self, edited: Settings, former_names: Sequence[str | None]) -> None:
        """Writes only the fields in which `edited` differs from these settings, whatever else has changed in the file.
        `former_names` gives each of its judges the name that it has here, or None if it is new."""
        with self._store.lock.held():
            save_edit(self.folder, self.settings, edited, former_names)

    def spend(self, after: int = 0) -> list[Spend]:
        """By judge and purpose, for the replies stored since `mark()` returned `after`."""
        return self._project.caller.spend(after)

    def mark(self) -> int:
        return self._store.replies.last_id()
