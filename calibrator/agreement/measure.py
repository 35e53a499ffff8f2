"""Measures each dimension against its thresholds, and has the failing ones diagnosed."""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean

import numpy as np

from calibrator.agreement import diagnosis
from calibrator.agreement.accuracy import against_people
from calibrator.agreement.checks import run_checks
from calibrator.agreement.scores import DimensionScores
from calibrator.agreement.thresholds import all_defined, at_least, at_most, rule_is_met
from calibrator.core.ratings import Scores, cause_of
from calibrator.core.records import DimensionReport, Divergent, Measurement, OwnFigures
from calibrator.core.settings import Rules, Stop
from calibrator.stats.agreement import Agreement
from calibrator.stats.arrays import defined
from calibrator.stats.divergence import gaps, is_divergent
from calibrator.stats.gain import mean_ccc

DIVERGENT_KEPT = 20


def measure(
    observed: Mapping[str, DimensionScores], rules: Rules, wider: Mapping[str, DimensionScores] | None = None
) -> Measurement:
    """`wider` holds more samples of the same dimensions, for the search for subgroups and for the checks."""
    wider = wider or observed
    reports = {name: report_on(own, wider[name], rules) for name, own in observed.items()}
    return Measurement(
        dimensions=reports, passed=rule_is_met(reports, rules.stop), checks=run_checks(wider, rules.seed)
    )


def report_on(observed: DimensionScores, wider: DimensionScores, rules: Rules) -> DimensionReport:
    stop = rules.stop
    agreement = observed.agreement(rules.seed)
    correlation, mad, ccc = _figures(agreement, stop)
    max_mad = stop.mad_limit(observed.span)

    case = diagnosis.Case(observed, agreement, rules)
    obstacles = diagnosis.obstacles(case)
    passed = not obstacles and at_least(correlation, stop.min_correlation) and at_most(mad, max_mad)
    subgroups = diagnosis.subgroups(wider, rules)
    ranked = rank_divergent(observed.scores, rules.diagnosis.divergent_gap(observed.span))
    return DimensionReport(
        agreement=agreement,
        passed=passed,
        usable=not obstacles,
        correlation=correlation,
        mad=mad,
        ccc=ccc,
        span=observed.span,
        min_correlation=stop.min_correlation,
        max_mad=max_mad,
        correlation_interval=_interval_of(agreement, stop.correlation, correlation),
        mad_interval=_interval_of(agreement, "mad", mad),
        findings=subgroups if passed else diagnosis.explain(case, [*obstacles, *subgroups]),
        divergent_count=len(ranked),
        divergent=[_divergent(observed, row) for row in ranked[:DIVERGENT_KEPT]],
        people=against_people(observed, rules.seed),
        self_agreement=case.self_agreement,
        failures=dict(Counter(map(cause_of, observed.errors)).most_common()),
        own=None if observed.own is None else _own_figures(observed.as_given(), rules),
    )


def _figures(agreement: Agreement, stop: Stop) -> tuple[float | None, float | None, float | None]:
    """The worst pair's correlation and gap, and the mean CCC."""
    correlation = min(all_defined(getattr(pair, stop.correlation) for pair in agreement.pairs), default=None)
    mad = max(all_defined(pair.mad for pair in agreement.pairs), default=None)
    concordances = all_defined(pair.ccc for pair in agreement.pairs)
    return correlation, mad, fmean(concordances) if concordances else None


def _own_figures(given: DimensionScores, rules: Rules) -> OwnFigures:
    correlation, mad, ccc = _figures(given.agreement(rules.seed), rules.stop)
    with_people = mean_ccc(np.column_stack([given.judge_scores.mean(axis=1), given.reference]))
    return OwnFigures(correlation=correlation, mad=mad, ccc=ccc, with_people=with_people)


def _interval_of(agreement: Agreement, statistic: str, worst: float | None) -> tuple[float, float] | None:
    pairs = (pair for pair in agreement.pairs if worst is not None and getattr(pair, statistic) == worst)
    return next((pair.intervals.get(statistic) for pair in pairs), None)


def rank_divergent(scores: Scores, gap: float) -> list[int]:
    """The rows on which raters are more than `gap` apart, the widest first."""
    rows = np.flatnonzero(is_divergent(scores, gap))
    return [int(row) for row in rows[np.argsort(-gaps(scores[rows]), kind="stable")]]


def _divergent(observed: DimensionScores, row: int) -> Divergent:
    scores = observed.scores[row]
    gap = float(np.nanmax(scores) - np.nanmin(scores))
    return Divergent(sample_id=observed.samples[row].id, gap=gap, scores=[defined(score) for score in scores])
