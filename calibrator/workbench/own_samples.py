"""Replacing a project's samples, adding to them, and reading other columns. No file is ever overwritten."""

import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from itertools import count
from pathlib import Path
from typing import TypeVar

from calibrator.core.errors import CalibratorError
from calibrator.core.sample import SampleSource, Split, text_key
from calibrator.core.sample_change import SamplesChange
from calibrator.core.spending import Estimate
from calibrator.files.added_samples import join_samples
from calibrator.files.samples import named_images
from calibrator.files.settings import load_settings
from calibrator.files.text import write_atomically
from calibrator.workbench.calibrating import Calibrating
from calibrator.workbench.rating import RatingSamples
from calibrator.workbench.starters import place

T = TypeVar("T")


class _Rehearsed(Exception):
    """Rolls the store back."""


class OwnSamples(Calibrating, RatingSamples):
    def samples_source(self) -> SampleSource:
        """As the project reads them, with a whole path."""
        source = self._project.source
        return source.model_copy(update={"path": str((self.folder / source.path).resolve())})

    def with_samples_added(self, path: Path, scratch: Path) -> tuple[SampleSource, int]:
        """The project's samples and those in `path`, written under `scratch`, and how many were there already."""
        return join_samples(self.samples_source(), path, scratch)

    def preview_samples(self, source: SampleSource) -> SamplesChange:
        """Raises if the project could not use them."""
        return self._rehearsed(source, self._compared_with)

    def estimate_scoring_of(self, source: SampleSource) -> Estimate | None:
        """If they were the project's samples. None without judges. It is slow, since it looks up every rating."""
        return self._rehearsed(source, OwnSamples.estimate_scoring) if self.settings.judges else None

    def _rehearsed(self, source: SampleSource, work: Callable[["OwnSamples"], T]) -> T:
        """Deals and estimates as the project would with those samples, and then takes it all back."""
        self.version()
        # Today's split is made first, and the rated texts noted, so that they outlast the rehearsal.
        self._project.splits.sealed_texts()
        self._rated()
        other = copy(self)
        other.settings = self.settings.model_copy(update={"samples": source})
        del other._project
        with self._store.lock.held_for_reading(), suppress(_Rehearsed), self._store.transaction():
            result = work(other)
            raise _Rehearsed
        return result

    def _compared_with(self, other: "OwnSamples") -> SamplesChange:
        old, new = ({sample.id: text_key(sample.text) for sample in own.samples} for own in (self, other))
        same = {id_ for id_ in new if old.get(id_) == new[id_]}
        is_fixed = self._history.has_used_the_split()
        if is_fixed and self._would_lose_track(other, old, new):
            raise CalibratorError(
                "With both the ids and the text changed, samples that edits were drawn from could be sealed. "
                "Change the id column first, and then the others."
            )
        # Asked before the other samples are dealt, which may move these.
        had_result, splits_before = self.current_run() is not None, self._split_sizes()
        before, after = self._rated(), other._rated()
        try:
            calibrating: Estimate | str = other.estimate_run()
        except CalibratorError as error:
            calibrating = str(error)
        for dimension in self._history.version().rubric.dimensions:
            other.samples[0].showing(dimension.sees)
        choices = self._store.people.choices
        return SamplesChange(
            same=len(same),
            reworded=len(old.keys() & new.keys() - same),
            new=len(new.keys() - old.keys()),
            removed=len(old.keys() - new.keys()),
            splits_before=splits_before,
            splits=other._split_sizes(),
            is_split_fixed=is_fixed,
            ratings=len(before),
            ratings_lapsed=len(before - after),
            comparisons_lapsed=len({*choices(self.samples)} - {*choices(other.samples)}),
            result_lapses=had_result and other.current_run() is None,
            calibrating=calibrating,
        )

    def _would_lose_track(self, other: "OwnSamples", old: dict[str, str], new: dict[str, str]) -> bool:
        """A split knows a sample by its text or else by its id, so the same rows must keep one of the two."""
        texts = set(old.values())
        is_same_file = self.samples_source().path == other.samples_source().path
        return is_same_file and any(a != b and new[b] not in texts for a, b in zip(old, new, strict=False))

    def _split_sizes(self) -> Counter[Split | None]:
        return Counter(placement.split for placement in self._project.splits.placements.values())

    def _rated(self) -> set[tuple[str, str, str]]:
        """By sample, rater and dimension: people's ratings that count, and their labels under Results."""
        if self.settings.reference:
            return set()
        texts, people = {sample.id: sample.text for sample in self.samples}, self._project.people
        dimensions = self._history.version().rubric.dimensions
        rated = {(r.sample_id, r.rater, d.name) for d in dimensions for r in people.of(d) if r.sample_id in texts}
        labels = (own for own in self._store.labels.all() if own.text_key == text_key(texts.get(own.sample_id, "")))
        return rated | {(own.sample_id, own.rater, own.dimension) for own in labels}

    def use_samples(self, source: SampleSource) -> None:
        """Copies them into a new folder of the project, unless they are in it or are its present ones. Open the
        project again to use them."""
        with self._store.lock.held():
            self._store.batches.refuse_if_pending()
            if load_settings(self.folder).samples != self.settings.samples:
                raise CalibratorError("The samples were changed meanwhile. Look at what this would do now.")
            self.preview_samples(source)
            self.estimate_scoring_of(source)  # Refuses what cannot be scored, such as images for a blind judge.
            name = self.settings.samples.path if source.path == self.samples_source().path else self._taken_in(source)
            self.change_settings(samples=source.model_copy(update={"path": name}))

    def _taken_in(self, source: SampleSource) -> str:
        original, project = Path(source.path), self.folder.resolve()
        homes = (project / f"samples-{number}" for number in count(2))
        home = project if original.resolve().is_relative_to(project) else next(h for h in homes if not h.exists())
        name, copies = place(original, home, "samples", named_images(source, Path()))
        for target, file in copies.items():
            with write_atomically(target) as temporary:
                shutil.copyfile(file, temporary)
        path = home / name
        return path.relative_to(project).as_posix() if path.is_relative_to(project) else name
