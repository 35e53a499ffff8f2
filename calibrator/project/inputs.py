"""What the user brings to a project: its settings, its samples and people's ratings."""

from functools import cached_property
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.layout import Layout
from calibrator.core.ratings import HumanRating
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
from calibrator.project.people import People, laid_out_in_settings, ratings_in_file
from calibrator.store import Store


class Inputs:
    def __init__(self, folder: Path, settings: Settings, store: Store) -> None:
        self.folder = folder
        self.settings = settings
        self.store = store
        self._people: tuple[object, People] | None = None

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
        return digest(sorted(digest([s.id, s.text, dict(s.attributes), s.group]) for s in self.samples))

    @cached_property
    def texts_hash(self) -> int:
        """Streamed unless the samples are loaded, so that scoring a large file needs no room for all of it."""
        samples = vars(self).get("samples") or iter_samples(self.source, self.folder)
        return sum(int(digest(sample.text), 16) for sample in samples)

    @cached_property
    def _ratings_in_file(self) -> list[HumanRating]:
        name = self.settings.human_ratings
        with laid_out_in_settings():
            return self.ratings_in(self.folder / name, self.settings.human_ratings_layout) if name else []

    def ratings_in(self, path: Path, layout: Layout) -> list[HumanRating]:
        source = self.source
        if is_numbered_by_row(source, self.folder):
            raise CalibratorError(
                f"{self.folder / source.path} has no column 'id', so the ratings in {path.name} could be matched to "
                f"the wrong samples. Add one, or name the column of ids in {SETTINGS_FILE}, as `id` under `samples`."
            )
        return ratings_in_file(path, [version.rubric for version in self.store.history.versions()], layout)

    @property
    def people(self) -> People:
        """Read again whenever someone has rated a sample or imported ratings, or the rubric has changed."""
        stamp = self.store.people.last_step(), self.store.history.latest_number()
        if self._people is None or self._people[0] != stamp:
            ratings = [*self._ratings_in_file, *self.store.people.ratings(self.samples)]
            rubrics = [version.rubric for version in self.store.history.versions()] if ratings else []
            self._people = stamp, People(ratings, self.folder / (self.settings.human_ratings or ""), rubrics=rubrics)
        return self._people[1]
