"""Scores a whole file of samples, a part at a time, so that memory does not grow with the file."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from calibrator.computed import Computed
from calibrator.judges.panel import Job
from calibrator.loop.computing import COMPUTED
from calibrator.loop.study import Study
from calibrator.ratings import Ratings, Verdict
from calibrator.rubric import Rubric
from calibrator.samples import iter_samples, load_samples, source_table, with_another_file
from calibrator.spending import Estimate
from calibrator.store.encodings import check_read_as_before
from calibrator.store.splits import text_key, units_of

REQUESTS_AT_ONCE = 8000


class Scoring:
    def __init__(self, study: Study, rubric: Rubric, samples: Path | None) -> None:
        """`samples` is a file with the project's columns; by default, the project's own."""
        self.study = study
        self.rubric = rubric
        self._source = study.settings.samples
        self._own_samples = samples is None
        if samples:
            own_group = self._source.group
            other = with_another_file(self._source, samples)
            # Only computed dimensions need another file's attributes, and only they insist on its groups.
            if not rubric.computed:
                grouped = own_group and source_table(other, study.folder).find(own_group) is not None
                other = other.model_copy(update={"attributes": (), "group": own_group if grouped else None})
            self._source = other
        check_read_as_before(study.database, self._source, study.folder)
        self._count = 0
        self._shows_sealed = self._own_samples

    def jobs(self) -> Iterator[Job]:
        panel, names = self.study.panel, self.rubric.names
        a_sample = sum(judge.replicates or 1 for judge in panel.judges) * len(names)
        remaining = iter_samples(self._source, self.study.folder)
        while part := list(islice(remaining, max(100, REQUESTS_AT_ONCE // a_sample))):
            yield Job(self.rubric, names, part)

    def count_samples(self) -> int:
        return sum(len(job.samples) for job in self.jobs())

    def units(self) -> list[int]:
        """Equal for samples that are resampled together. Copies can be anywhere, so this does read the whole file."""
        return units_of(load_samples(self._source, self.study.folder))

    @cached_property
    def estimate(self) -> Estimate:
        """Reads the whole file, so a bad row is found before anything is paid for."""
        sealed = set() if self._own_samples else self.study.sealed_texts()

        def surveyed() -> Iterator[Job]:
            for job in self.jobs():
                self._count += len(job.samples)
                self._shows_sealed = self._shows_sealed or (
                    bool(sealed) and any(text_key(s.text) in sealed for s in job.samples)
                )
                yield job

        spends = self.study.panel.estimate(surveyed(), "scoring")
        spends += self.study.computer.estimate(self.rubric.computed, (job.samples for job in self.jobs()))
        return Estimate(first=spends, at_most=spends)

    def judged(self) -> Iterator[Ratings]:
        study = self.study
        if self._shows_sealed:
            study.open_sealed(self.rubric, "score")
        study.caller.purpose = "scoring"
        done = 0
        for job in self.jobs():
            done += len(job.samples)
            whole = len(job.samples) == self._count
            yield from study.panel.rate([job], "Scoring" if whole else f"Scoring to sample {done:,} of {self._count:,}")

    def parts(self) -> Iterator[Ratings]:
        """With the computed dimensions. They go first, so that a wrong column or corpus costs no judge's call."""
        self.study.caller.forecast.announce(self.estimate)
        specs = self.rubric.computed
        whole = {spec.name: verdicts for spec in specs if (verdicts := self._computed_at_once(spec)) is not None}
        for ratings in self.judged():
            computed = {s.name: whole.get(s.name) or self.study.computer.compute(s, ratings.samples) for s in specs}
            yield ratings.adding(computed, COMPUTED)

    def _computed_at_once(self, spec: Computed) -> dict[str, Verdict] | None:
        """None for a dimension that can be computed part by part."""
        from calibrator.metrics.compute import needs_all_samples

        study = self.study
        if self._own_samples:
            return study.compute_all(spec)
        if needs_all_samples(spec):
            return study.computer.compute(spec, load_samples(self._source, study.folder))
        study.computer.compute(spec, next(self.jobs()).samples[:1])
        return None
