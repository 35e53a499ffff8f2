"""The end of a run: the first and the final version, on samples that no edit saw."""

import numpy as np

from calibrator.judges.panel import Job
from calibrator.loop.accuracy import against_people, gain_with_people
from calibrator.loop.diagnosis import is_covered
from calibrator.loop.measure import measure
from calibrator.loop.observed import Observed
from calibrator.loop.study import Study
from calibrator.records import DimensionReport, PeopleReport, Run, RunStatus, Sealed
from calibrator.rubric import Rubric
from calibrator.stats.agreement import TAIL
from calibrator.stats.gain import Gain, paired_gain
from calibrator.store.splits import SHARES, text_key


def confirm(study: Study, run: Run, status: RunStatus) -> None:
    """Opens the sealed split for the first and the final version, and ends the run."""
    final = study.history.version(run.version).rubric
    # A version with none of today's dimensions, such as a starter since replaced, is another rubric.
    related = (version for version in study.history.versions() if set(version.rubric.names) & set(final.names))
    first_version = next(version for version in related if study.can_ask(version.rubric))
    first = first_version.rubric
    study.caller.purpose = "sealed"
    samples = study.split("sealed", first, final)
    shared = [name for name in first.names if name in final.names]
    jobs = [Job(first, shared, samples), Job(final, final.names, samples)]
    before, after = (
        study.observe_all(ratings, job.rubric)
        for job, ratings in zip(jobs, study.panel.rate(jobs, "Scoring the sealed samples"), strict=True)
    )
    seed = study.settings.seed
    # Ratings that people gave on one scale say nothing of a version with another.
    comparable = [n for n in shared if before[n].samples == after[n].samples]
    at_first = measure(before, study.settings)
    gains = {n: _gain(before[n], after[n], at_first.dimensions[n], seed) for n in comparable}
    with_people = {n: gain for n in comparable if (gain := gain_with_people(before[n], after[n], TAIL, seed))}
    sealed = Sealed(
        first_version=first_version.number,
        before=at_first,
        after=measure(after, study.settings),
        gains=gains,
        gains_with_people=with_people,
        samples=len(samples),
        openings=study.open_sealed(final, f"run {run.id}"),
        removed=len(study.sealed_texts() - {text_key(sample.text) for sample in study.samples}),
        all_rated=_against_all_rated(study, final),
    )
    if status == "converged" and not sealed.after.passed:
        status = "unconfirmed"
    reports = [
        report
        for measurement in (study.history.rounds(run.id)[-1].measurement, sealed.after)
        for report in measurement.dimensions.values()
    ]
    short = not all(is_covered(report.agreement, study.settings.stop.min_coverage) for report in reports)
    study.history.save_run(run, status=status, sealed=sealed, unanswered=short and bool(study.caller.given_up))


def _against_all_rated(study: Study, rubric: Rubric) -> dict[str, PeopleReport]:
    """Few of people's ratings fall on sealed samples, and the rest can show as well that the judges are far off."""
    rated = {rating.sample_id for rating in study.people.ratings}
    samples = [sample for split in SHARES for sample in study.split(split, rubric) if sample.id in rated]
    observed = study.observe_all(study.panel.recall(Job(rubric, rubric.names, samples)), rubric) if samples else {}
    return {name: report for name, own in observed.items() if (report := against_people(own, study.settings.seed))}


def _gain(before: Observed, after: Observed, first: DimensionReport, seed: int) -> Gain:
    """A bootstrap understates how uncertain the CCC of collapsed scores is. The first version's own interval
    allows for that, so a gain from such scores is given at least its reach."""
    gain = paired_gain(before.scores, after.scores, pairs=after.pairs, groups=after.units, seed=seed)
    intervals = [pair.intervals["ccc"] for pair in first.agreement.pairs if "ccc" in pair.intervals]
    collapsed = "collapsed" in first.diagnoses
    if not (collapsed and intervals and gain.gain) or gain.after is None or gain.low is None or gain.high is None:
        return gain
    low, high = np.mean(intervals, axis=0).tolist()
    return gain.model_copy(update={"low": min(gain.low, gain.after - high), "high": max(gain.high, gain.after - low)})
