"""What the user brings to a project: its settings, its samples and people's ratings."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.layout import Layout
from calibrator.core.ratings import HumanRating
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample, SampleSource
from calibrator.core.settings import SETTINGS_FILE, Settings
from calibrator.core.strict import digest
from calibrator.files.samples import (
    has_column,
    is_numbered_by_row,
    iter_samples,
    load_samples,
    source_table,
    with_another_file,
)
from calibrator.project.encodings import as_scored_before, check_read_as_before
from calibrator.project.people import People
from calibrator.project.people_file import laid_out_in_settings, ratings_in_file, standing_file
from calibrator.store import Store


def hash_of_samples(samples: Iterable[Sample]) -> str:
    return digest(sorted(digest([s.id, s.text, dict(s.attributes), s.group]) for s in samples))


class Inputs:
    def __init__(self, folder: Path, settings: Settings, store: Store) -> None:
        self.folder = folder
        self.settings = settings
        self.store = store
        self._people: tuple[object, People] | None = None
        self._people_file: tuple[int, tuple[Rubric, list[HumanRating]]] | None = None

    @cached_property
    def source(self) -> SampleSource:
        return as_scored_before(self.store.replies, self.settings.samples)

    def source_of(self, path: Path | None) -> SampleSource:
        """Of another file with the project's columns, which need not have its groups. None is the project's own."""
        if path is None:
            return self.source
        other = with_another_file(self.source, path).model_copy(update={"group": None})
        grouped = self.source.group and has_column(source_table(other, self.folder), self.source.group)
        return other.model_copy(update={"group": self.source.group}) if grouped else other

    @cached_property
    def samples(self) -> list[Sample]:
        check_read_as_before(self.store.replies, self.source, self.folder)
        return load_samples(self.source, self.folder)

    @cached_property
    def samples_hash(self) -> str:
        return hash_of_samples(self.samples)

    @cached_property
    def texts_hash(self) -> int:
        """Streamed unless the samples are loaded, so that scoring a large file needs no room for all of it."""
        samples = vars(self).get("samples") or iter_samples(self.source, self.folder)
        return sum(int(digest(sample.text), 16) for sample in samples)

    def people_file(self, name: str) -> tuple[Rubric, list[HumanRating]]:
        """The ratings in the file that `human_ratings` names, and the rubric that it is read with."""
        number = self.store.history.latest_number()
        if self._people_file is None or self._people_file[0] != number:
            self._need_ids(path := self.folder / name)
            with laid_out_in_settings():
                self._people_file = number, standing_file(self.store, path, self.settings.human_ratings_layout)
        return self._people_file[1]

    def ratings_in(self, path: Path, layout: Layout) -> list[HumanRating]:
        self._need_ids(path)
        return ratings_in_file(path, self.store.history.lineage(), layout)

    def _need_ids(self, path: Path) -> None:
        source = self.source
        if is_numbered_by_row(source, self.folder):
            raise CalibratorError(
                f"{self.folder / source.path} has no column 'id', so the ratings in {path.name} could be matched to "
                f"the wrong samples. Add one, or name the column of ids in {SETTINGS_FILE}, as `id` under `samples`."
            )

    @property
    def people(self) -> People:
        """Read again whenever someone has rated a sample or imported ratings, or the rubric has changed."""
        stamp = self.store.people.last_step(), self.store.history.latest_number()
        if self._people is None or self._people[0] != stamp:
            name, lineage = self.settings.human_ratings, self.store.history.lineage()
            ratings = [*(self.people_file(name)[1] if name else ()), *self.store.people.ratings(self.samples)]
            self._people = stamp, People(ratings, self.folder / (name or ""), lineage=lineage)
        return self._people[1]
