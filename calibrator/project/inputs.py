"""What the user brings to a project: its settings, its samples and people's ratings."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from calibrator.core.errors import CalibratorError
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
from calibrator.project.people_file import ids_with_other_texts, laid_out_in_settings, standing_file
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
            self.need_ids(path := self.folder / name)
            with laid_out_in_settings():
                self._people_file = number, standing_file(self.store, path, self.settings.human_ratings_layout)
        return self._people_file[1]

    @property
    def is_numbered(self) -> bool:
        """Whether the samples' ids are only their places in the file."""
        return is_numbered_by_row(self.source, self.folder)

    def need_ids(self, path: Path) -> None:
        if self.is_numbered:
            raise CalibratorError(
                f"{self.folder / self.source.path} has no column 'id', so the ratings in {path.name} could be "
                "matched to the wrong samples. Add one, or name the column of ids in "
                f"{SETTINGS_FILE}, as `id` under `samples`."
            )

    @property
    def people(self) -> People:
        """Read again whenever someone has rated a sample or imported ratings, or the rubric has changed."""
        stamp = self.store.people.last_step(), self.store.history.latest_number()
        if self._people is None or self._people[0] != stamp:
            name, lineage = self.settings.human_ratings or "", self.store.history.lineage()
            in_file = self.people_file(name)[1] if name else []
            moved = ids_with_other_texts(self.store, name, {rating.sample_id for rating in in_file}, self.samples)
            ratings = [*(r for r in in_file if r.sample_id not in moved), *self.store.people.ratings(self.samples)]
            outdated = [rating for rating in in_file if rating.sample_id in moved]
            self._people = stamp, People(ratings, self.folder / name, lineage=lineage, outdated=outdated)
        return self._people[1]
