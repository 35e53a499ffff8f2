"""`calibrator check`: asks the judges afresh about the check split, and compares with their stored scores."""

import json
import time
from itertools import count

import numpy as np

from calibrator.core.drift import Alarm, DimensionDrift, Drift, JudgeDrift
from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.ratings import Ratings
from calibrator.core.records import Version
from calibrator.core.spending import CHECKS, Estimate, sum_by
from calibrator.core.words import number as figure_of
from calibrator.judging.panel import Assignment
from calibrator.project.open_project import OpenProject
from calibrator.stats.bootstrap import MIN_UNITS
from calibrator.stats.drift import Askings, Figure, Kind, find_drift

FIRST_ASKING = 50
"""Above the loop's two askings, even with the most replicates."""
RESUMABLE_SECONDS = 24 * 3600
"""Older replies would not say how the judges answer today."""
ADVISED_SAMPLES = 40

_NOTE = "drift check"

_SENTENCES: dict[Kind, str] = {
    "shift": "{judge}'s mean score went from {before} to {after}.",
    "spread": "The standard deviation of {judge}'s scores went from {before} to {after}.",
    "scatter": "{judge} is {after} points from its stored scores, but {before} from itself (root mean square).",
    "noise": "{judge} has become erratic: it is {before} points from itself on being asked twice (root mean square).",
    "agreement": "Agreement (CCC) fell from {before} to {after}.",
}
_POOLED: dict[Kind, str] = {
    "scatter": "{judge} is further from its stored scores than from itself.",
    "noise": "{judge} has become erratic: it is further from itself than from its stored scores.",
}


class DriftCheck:
    """Raises at once, with no call made, if there is nothing to compare with."""

    def __init__(self, project: OpenProject, version: Version, samples: int | None = None) -> None:
        self._project = project
        self._version = version
        self._stored = self._baseline(samples)
        self._asking, self._began = self._next_asking()

    def _baseline(self, limit: int | None) -> Ratings:
        project, rubric = self._project, self._version.rubric
        if limit is not None and limit < MIN_UNITS:
            raise CalibratorError(f"A check on {limit} samples could tell nothing. Use at least {MIN_UNITS}.")
        stored = project.panel.recall(Assignment(rubric, rubric.names, project.splits.of("check", rubric))).asked_only()
        stored = stored.only(range(len(stored.samples))[:limit])
        for name in rubric.names:
            observed = project.observe(stored, rubric.dimension(name)) if stored.samples else None
            for judge in project.panel.names:
                units = len(set(observed.units[~np.isnan(observed.column(judge))])) if observed else 0
                if units < MIN_UNITS:
                    raise CalibratorError(
                        f"There is nothing to compare with: under version {self._version.number}, {judge!r} has "
                        f"stored scores of {name} on {units} independent check samples, and {MIN_UNITS} are needed. "
                        "Restore the project's .calibrator folder, if the rubric and the judges are as they were.",
                        Remedy.CALIBRATE,
                    )
        return stored

    def _assignments(self, asking: int) -> list[Assignment]:
        rubric = self._version.rubric
        return [Assignment(rubric, rubric.names, self._stored.samples, number) for number in (asking, asking + 1)]

    def _next_asking(self) -> tuple[int, float]:
        project = self._project
        asking, began = json.loads(project.store.note(_NOTE) or f"[{FIRST_ASKING}, 0]")
        if time.time() - began < RESUMABLE_SECONDS:
            return asking, began
        # A change of `replicates` renumbers the requests, so a number is new only if the store says so.
        unused = (
            n for n in count(asking, 2) if not project.store.replies.find(project.panel.requests(self._assignments(n)))
        )
        return next(unused), time.time()

    @property
    def estimate(self) -> Estimate:
        first, second = self._assignments(self._asking)
        project = self._project
        hosted = project.panel.of(judge for judge in project.panel.judges if judge.can.vary)
        spends = sum_by(project.panel.estimate([first], CHECKS) + hosted.estimate([second], CHECKS), "judge")
        return Estimate.exactly(spends)

    def run(self) -> Drift:
        project = self._project
        if len(self._stored.samples) < ADVISED_SAMPLES:
            project.listener.warning(f"With {len(self._stored.samples)} samples, only a large change can be seen.")
        project.caller.forecast.announce(self.estimate)
        project.store.set_note(_NOTE, json.dumps([self._asking, self._began]))
        fresh = project.panel.rate(self._assignments(self._asking), CHECKS, f"Checking version {self._version.number}")
        project.store.set_note(_NOTE, json.dumps([self._asking + 2, 0]))
        return self._compare(fresh)

    def _askings(self, name: str, fresh: list[Ratings]) -> Askings:
        project, dimension = self._project, self._version.rubric.dimension(name)
        observed = [project.observe(ratings, dimension) for ratings in (self._stored, *fresh)]
        rivals = project.history.latest_number() + sum(p.dimension == name for p in project.history.proposals())
        stored = observed[0]
        scores = np.array([asking.scores for asking in observed])
        return Askings(scores, stored.units, len(stored.judges), stored.pairs, stored.span, rivals)

    def _compare(self, fresh: list[Ratings]) -> Drift:
        project, names = self._project, self._version.rubric.names
        askings = [self._askings(name, fresh) for name in names]
        unknown = {}
        for number, name in enumerate(names):
            for column, judge in enumerate(project.panel.names):
                scores = askings[number].scores[:, :, column]
                failed = np.isnan(scores[1:, ~np.isnan(scores[0])])
                if 1 - failed.mean() < project.settings.stop.min_coverage - 1e-9:
                    errors = (v.error for ratings in fresh for v in ratings.outcomes[name][judge] if v.error)
                    share, cause = f"{failed.sum():,} of {failed.size:,}", next(errors, "no reply").rstrip(".")
                    unknown[name, judge] = f"{name}: {share} ratings by {judge} failed ({cause})."
                    scores[1:] = np.nan
        figures = find_drift(askings, project.settings.seed)
        dimensions = {name: self._summary([f for f in figures if f.dimension == n]) for n, name in enumerate(names)}
        for number, name in enumerate(names):
            measured = sum(f.kind in ("shift", "agreement") for f in figures if f.dimension == number)
            explained = any((name, judge) in unknown for judge in project.panel.names)
            if measured < len(project.panel.names) + bool(askings[number].pairs) and not explained:
                unknown[name, ""] = f"{name}: too few samples were scored all three times."
        alarms = [self._alarm(figure) for figure in figures if figure.alarm]
        return Drift(
            status="drifted" if alarms else "unknown" if unknown else "steady",
            version=self._version.number,
            samples=len(self._stored.samples),
            dimensions=dimensions,
            alarms=alarms,
            unknown=list(unknown.values()),
        )

    def _summary(self, figures: list[Figure]) -> DimensionDrift:
        found = {(figure.judge, figure.kind): figure for figure in figures}
        judges = {
            judge: JudgeDrift(
                n=means.n,
                mean_before=means.before,
                mean_after=means.after,
                gap_to_itself=found[column, "scatter"].before,
                gap_to_stored=found[column, "scatter"].after,
            )
            for column, judge in enumerate(self._project.panel.names)
            if (means := found.get((column, "shift")))
        }
        ccc = found.get((None, "agreement"))
        before, after = (ccc.before, ccc.after) if ccc else (None, None)
        return DimensionDrift(ccc_before=before, ccc_after=after, judges=judges)

    def _alarm(self, figure: Figure) -> Alarm:
        judge = None if figure.judge is None else self._project.panel.names[figure.judge]
        before, after = figure_of(figure.before), figure_of(figure.after)
        sentences = _POOLED if figure.dimension is None else _SENTENCES
        sentence = sentences[figure.kind].format(judge=judge, before=before, after=after)
        dimension = None if figure.dimension is None else self._version.rubric.names[figure.dimension]
        return Alarm(dimension=dimension, judge=judge, kind=figure.kind, sentence=sentence)
