"""The end of a run: the first and the final version, on samples that no edit saw."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from calibrator.agreement.accuracy import against_people, gain_with_people
from calibrator.agreement.case import is_covered
from calibrator.agreement.measure import measure
from calibrator.agreement.scores import DimensionScores
from calibrator.core.errors import CalibratorError
from calibrator.core.measurement import DimensionReport, PeopleReport
from calibrator.core.ratings import Ratings
from calibrator.core.records import Run, RunStatus, Sealed
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample, text_key
from calibrator.core.spending import SEALED
from calibrator.judging.panel import Assignment
from calibrator.project.dealing import SHARES
from calibrator.project.open_project import OpenProject
from calibrator.stats.agreement import TAIL
from calibrator.stats.gain import Gain


def confirm(project: OpenProject, run: Run, status: RunStatus) -> None:
    """Opens the sealed split for the first and the final version, and ends the run."""
    sealed = measure_sealed(project, run, lambda jobs: project.panel.rate(jobs, SEALED, "Scoring the sealed samples"))
    sealed.openings = project.evidence.open_sealed(project.history.version(run.version), f"run {run.id}")
    if status == "converged" and not sealed.after.passed:
        status = "unconfirmed"
    reports = [
        report
        for measurement in (project.history.rounds(run.id)[-1].measurement, sealed.after)
        for report in measurement.dimensions.values()
    ]
    short = not all(is_covered(report.answered, project.settings.stop.min_coverage) for report in reports)
    project.history.save_run(run, status=status, sealed=sealed, unanswered=short and bool(project.caller.given_up))


def measure_sealed(project: OpenProject, run: Run, rate: Callable[[list[Assignment]], list[Ratings]]) -> Sealed:
    versions = project.history.versions()[: run.measured_version]
    final = versions[-1].rubric
    # The work began from a draft as its owner edited it, and not as the proposer wrote it.
    replaced = {old.number for old, new in pairwise(versions) if old.is_drafted and new.origin != "proposal"}
    # A version with none of today's dimensions, such as a starter since replaced, is another rubric.
    related = (own for own in versions if own.number not in replaced and set(own.rubric.names) & set(final.names))
    first_version = next(version for version in related if _can_be_asked(version.rubric, project.samples[0]))
    first = first_version.rubric
    samples = project.splits.of("sealed", first, final)
    shared = [name for name in first.names if name in final.names]
    assignments = [Assignment(first, shared, samples), Assignment(final, final.names, samples)]
    old, new = rate(assignments)
    alignment = project.alignment(final)
    before = {name: project.observe(old, first.dimension(name)) for name in shared}
    after = {d.name: project.observe(new, d, alignment.get(d.name)) for d in final.dimensions}
    seed = project.settings.seed
    # Ratings that people gave on one scale say nothing of a version with another.
    comparable = [n for n in shared if before[n].is_comparable_with(after[n])]
    at_first = measure(before, project.settings)
    gains = {n: _gain(before[n], after[n], at_first.dimensions[n], seed) for n in comparable}
    with_people = {n: gain for n in comparable if (gain := gain_with_people(before[n], after[n], TAIL, seed))}
    return Sealed(
        first_version=first_version.number,
        before=at_first,
        after=measure(after, project.settings),
        gains=gains,
        gains_with_people=with_people,
        own_gains={n: after[n].as_given().gain_from(before[n], seed) for n in comparable if n in alignment},
        samples=len(samples),
        openings=run.sealed.openings if run.sealed else 0,
        removed=len(project.splits.sealed_texts() - {text_key(sample.text) for sample in project.samples}),
        all_rated=_against_all_rated(project, final),
    )


def _can_be_asked(rubric: Rubric, sample: Sample) -> bool:
    """Whether the samples have every column that it names."""
    try:
        for column in filter(None, (dimension.statements for dimension in rubric.dimensions)):
            sample.column(column)
        for dimension in rubric.dimensions:
            sample.showing(dimension.sees)
    except CalibratorError:
        return False
    return True


def _against_all_rated(project: OpenProject, rubric: Rubric) -> dict[str, PeopleReport]:
    """Few of people's ratings fall on sealed samples, and the rest can show as well that the judges are far off."""
    rated = {rating.sample_id for rating in project.people.ratings}
    samples = [sample for split in SHARES for sample in project.splits.of(split, rubric) if sample.id in rated]
    ratings, aligned = project.panel.recall(Assignment(rubric, rubric.names, samples)), project.held_out(rubric)
    observed = {d.name: project.observe(ratings, d, aligned.get(d.name)) for d in rubric.dimensions if samples}
    return {name: report for name, own in observed.items() if (report := against_people(own, project.settings.seed))}


def _gain(before: DimensionScores, after: DimensionScores, first: DimensionReport, seed: int) -> Gain:
    """A bootstrap understates how uncertain the CCC of collapsed scores is. The first version's own interval
    allows for that, so a gain from such scores is given at least its reach."""
    gain = after.gain_from(before, seed)
    statistic = "kappa" if first.kind == "categories" else "ccc"
    intervals = [pair.intervals[statistic] for pair in first.agreement.pairs if statistic in pair.intervals]
    collapsed = "collapsed" in first.diagnoses and first.applies is None
    if not (collapsed and intervals and gain.gain) or gain.after is None or gain.low is None or gain.high is None:
        return gain
    low, high = np.mean(intervals, axis=0).tolist()
    return gain.model_copy(update={"low": min(gain.low, gain.after - high), "high": max(gain.high, gain.after - low)})
