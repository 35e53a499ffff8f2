"""Scores a whole file of samples, a part at a time, so that memory does not grow with the file."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from calibrator.agreement.units import units_of
from calibrator.core.computed import Computed
from calibrator.core.ratings import COMPUTED, Outcome, Ratings
from calibrator.core.records import Version
from calibrator.core.sample import Sample, text_key
from calibrator.core.spending import SCORING, Estimate
from calibrator.core.totals import Totals, total_up
from calibrator.files.samples import iter_samples, load_samples
from calibrator.judging.panel import Assignment, Panel
from calibrator.project.aligning import as_aligned
from calibrator.project.encodings import check_read_as_before
from calibrator.project.inputs import hash_of_samples
from calibrator.project.open_project import OpenProject

REQUESTS_AT_ONCE = 8000


class Scoring:
    def __init__(self, project: OpenProject, version: Version, samples: Path | None, panel: Panel) -> None:
        """`samples` is a file with the project's columns, or None for its own. `panel` holds some of its judges."""
        self.project = project
        self.version = version
        self.rubric = rubric = version.rubric
        self.panel = panel
        self.source = project.source_of(samples)
        self.is_of_own_samples = samples is None
        if samples:
            # Only computed dimensions need another file's attributes, and only they insist on its groups.
            needs = {"group": project.source.group} if rubric.computed else {"attributes": ()}
            self.source = self.source.model_copy(update=needs)
        check_read_as_before(project.store.replies, self.source, project.folder)
        self._reference = project.reference if self.is_of_own_samples else None
        self._count = 0
        self._has_images = False
        self._shows_sealed = self.is_of_own_samples

    def assignments(self) -> Iterator[Assignment]:
        panel, names = self.panel, self.rubric.names
        a_sample = sum(judge.replicates or 1 for judge in panel.judges) * len(names)
        remaining = iter_samples(self.source, self.project.folder)
        while part := list(islice(remaining, max(100, REQUESTS_AT_ONCE // a_sample))):
            yield Assignment(self.rubric, names, part)

    def count_samples(self) -> int:
        return sum(len(assignment.samples) for assignment in self.assignments())

    @cached_property
    def samples_hash(self) -> str:
        return hash_of_samples(iter_samples(self.source, self.project.folder))

    def units(self) -> list[int]:
        """Equal for samples that are resampled together. Copies can be anywhere, so this does read the whole file."""
        return units_of(load_samples(self.source, self.project.folder))

    @cached_property
    def estimate(self) -> Estimate:
        """Reads the whole file, so a bad row is found before anything is paid for."""
        sealed = set() if self.is_of_own_samples else self.project.splits.sealed_texts()

        def surveyed() -> Iterator[Assignment]:
            for assignment in self.assignments():
                self._count += len(assignment.samples)
                self._has_images |= bool(assignment.samples[0].images)
                self._shows_sealed = self._shows_sealed or (
                    bool(sealed) and any(text_key(s.text) in sealed for s in assignment.samples)
                )
                yield assignment

        spends = self.panel.estimate(surveyed(), SCORING)
        spends += self.project.computer.estimate(
            self.rubric.computed, (assignment.samples for assignment in self.assignments())
        )
        return Estimate.exactly(spends + (self._reference.estimate() if self._reference else []))

    def judged(self) -> Iterator[Ratings]:
        project = self.project
        for assignment in self.assignments() if self._has_images else ():
            project.store.images.keep_those_of(assignment.samples)
        if self._shows_sealed:
            project.evidence.open_sealed(self.version, "score")
        done = 0
        for assignment in self.assignments():
            done += len(assignment.samples)
            whole = len(assignment.samples) == self._count
            yield from self.panel.rate(
                [assignment], SCORING, "Scoring" if whole else f"Scoring to sample {done:,} of {self._count:,}"
            )

    def parts(self) -> Iterator[Ratings]:
        """With the computed dimensions. They go first, so that a wrong column or corpus costs no judge's call."""
        self.panel.asker.caller.forecast.announce(self.estimate)
        alignments = self.project.alignment(self.rubric, self.version)
        if self.project.settings.edits.align and (lapsed := self.version.alignment.keys() - alignments.keys()):
            self.project.listener.warning(
                f"Scores on {', '.join(sorted(lapsed))} are the judges' own: the alignment was fitted for other judges "
                "or another wording. Calibrating fits it again."
            )
        specs = self.rubric.computed
        whole = {spec.name: outcomes for spec in specs if (outcomes := self._computed_at_once(spec)) is not None}
        if self._reference:
            self._reference.ask()
        computed = {spec.name: whole.get(spec.name, {}) for spec in specs}
        for ratings in self.judged():
            for spec in (spec for spec in specs if spec.name not in whole):
                computed[spec.name] |= self.project.computer.compute(spec, ratings.samples)
            yield as_aligned(ratings, self.rubric, alignments).adding(computed, COMPUTED)
        for spec in () if self.is_of_own_samples else specs:
            self.project.computer.keep(spec, self.samples_hash, computed[spec.name])

    def recall(self, samples: Sequence[Sample]) -> Ratings:
        """From the store alone, and aligned as in `parts`."""
        ratings = self.panel.recall(Assignment(self.rubric, self.rubric.names, samples))
        return as_aligned(ratings, self.rubric, self.project.alignment(self.rubric, self.version))

    def stored_parts(self) -> Iterator[Ratings]:
        """Without the computed dimensions that are yet to be worked out for the whole file."""
        stored = (
            (spec.name, self.project.computer.stored_for(spec, self.samples_hash)) for spec in self.rubric.computed
        )
        computed = {name: outcomes for name, outcomes in stored if outcomes}
        for assignment in self.assignments():
            yield self.recall(assignment.samples).adding(computed, COMPUTED)

    def stored_totals(self) -> Totals | None:
        """None if the rubric has nothing to add up, or a computed dimension is yet to be worked out."""
        totals = []
        for ratings in self.stored_parts():
            if not (self.rubric.has_totals and all(spec.name in ratings.outcomes for spec in self.rubric.computed)):
                return None
            totals.append(total_up(self.rubric, ratings))
        return Totals.joined(totals)

    def _computed_at_once(self, spec: Computed) -> dict[str, Outcome] | None:
        """None for a dimension that can be computed part by part."""
        from calibrator.metrics.compute import needs_all_samples

        project = self.project
        if self.is_of_own_samples:
            return project.computer.ensure(spec, whole=True)
        if needs_all_samples(spec):
            return project.computer.compute(spec, load_samples(self.source, project.folder))
        project.computer.compute(spec, next(self.assignments()).samples[:1])
        return None
