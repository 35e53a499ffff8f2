"""Weighted totals and grades, by judge and for the panel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import PANEL, Ratings
from calibrator.core.rubric import Dimension, Rubric, Total
from calibrator.core.words import half_up
from calibrator.stats.aggregation import deductions, power_means
from calibrator.stats.agreement import Agreement, measure_agreement
from calibrator.stats.arrays import Floats, defined
from calibrator.stats.summary import weighted_kappa

# A total of exactly 4.5 must reach the band that starts there, whatever the floating-point sum gives.
_SLACK = 1e-9


def as_share(dimension: Dimension, scores: Floats) -> Floats:
    """From 0 at the lowest level to 1 at the highest, by the levels' values where they have them."""
    values = np.array(dimension.values)
    shares: Floats = np.interp(scores, dimension.scores, (values - values[0]) / (values[-1] - values[0]))
    return shares


def from_share(dimension: Dimension, share: float) -> float:
    return float(np.interp(share, as_share(dimension, np.array(dimension.scores, dtype=float)), dimension.scores))


def grade(rule: Total, total: float | None) -> str | None:
    """None for a missing total, and for one below every band."""
    reached = (name for name, lowest in rule.grades.items() if total is not None and total >= lowest - _SLACK)
    return next(reached, None)


def passes(rule: Total, total: float | None) -> bool | None:
    return None if total is None or rule.pass_mark is None else total >= rule.pass_mark - _SLACK


def rounded(rule: Total, total: float | None, digits: int) -> float | None:
    """With more digits where fewer would carry the total across a band or the pass mark."""
    if total is None:
        return None
    outcome = grade(rule, total), passes(rule, total)
    shorter = (half_up(total, kept) for kept in range(digits, 11))
    return next((value for value in shorter if (grade(rule, value), passes(rule, value)) == outcome), total)


class GradeAgreement(NamedTuple):
    a: str
    b: str
    n: int
    same: float | None
    kappa: float | None


@dataclass(frozen=True)
class Totals:
    rule: Total
    sample_ids: Sequence[str]
    judges: Sequence[str]
    names: Sequence[str]
    scores: Floats
    """The breakdown: samples by judges by `names`, each on its own scale."""
    totals: Floats
    """Samples by judges; NaN where a weighted dimension is missing, or none that earns points applies."""

    @staticmethod
    def joined(parts: "Sequence[Totals]") -> "Totals":
        """Of parts of one file."""
        ids = [sample for part in parts for sample in part.sample_ids]
        scores, totals = (np.vstack([getattr(part, name) for part in parts]) for name in ("scores", "totals"))
        return replace(parts[0], sample_ids=ids, scores=scores, totals=totals)

    @property
    def panel(self) -> Floats:
        """Missing if any judge's total is, since a mean over the others would be another panel's."""
        mean: Floats = self.totals.mean(axis=1)
        return mean

    @property
    def spread(self) -> Floats:
        """From the lowest judge's total to the highest."""
        spread: Floats = np.ptp(self.totals, axis=1)
        return spread

    def rows(self) -> Iterator[tuple[str | float | bool | None, ...]]:
        """Under `total_columns`: each judge's row, then the panel's."""
        panel, spread, breakdown = self.panel, self.spread, self.scores.mean(axis=1)
        for row, sample in enumerate(self.sample_ids):
            for column, judge in enumerate(self.judges):
                yield (
                    sample,
                    judge,
                    *self._outcome(self.totals[row, column]),
                    None,
                    *map(defined, self.scores[row, column]),
                )
            if len(self.judges) > 1:
                yield sample, PANEL, *self._outcome(panel[row]), _short(spread[row]), *map(_short, breakdown[row])

    def _outcome(self, value: float) -> tuple[float | None, str | None, bool | None]:
        total = defined(value)
        return rounded(self.rule, total, 4), grade(self.rule, total), passes(self.rule, total)


def total_columns(rubric: Rubric) -> tuple[str, ...]:
    breakdown = (f"score:{part.name}" for part in rubric.summed)
    return ("sample_id", "rater", "total", "grade", "passed", "spread", *breakdown)


def _short(value: float) -> float | None:
    return None if np.isnan(value) else half_up(value, 4)


def _counted(dimension: Dimension, ratings: Ratings) -> Floats:
    """An answer that was a level stays one once aligned. A 3 that became 2.97 would otherwise miss a pass mark of 3."""
    levels = set(dimension.scores)
    columns = [
        [dimension.nearest_score(o.score) if o.score is not None and o.raw_score in levels else o.score for o in own]
        for own in ratings.outcomes[dimension.name].values()
    ]
    return np.array(columns, dtype=float).T


def total_up(rubric: Rubric, ratings: Ratings, rule: Total | None = None) -> Totals:
    """`ratings` holds every dimension, the computed ones too. `rule` stands in for the rubric's own.

    Categories never count, and nor does a dimension where the judge said that it does not apply.
    """
    rule = rule or rubric.total or Total()
    judges = list(ratings.outcomes[rubric.names[0]])
    shape = (len(ratings.samples), len(judges))
    parts = rubric.summed
    scores, shares, weights = np.zeros((3, *shape, len(parts)))
    for i, part in enumerate(parts):
        if isinstance(part, Dimension):
            scores[..., i] = _counted(part, ratings).reshape(shape)
            shares[..., i] = as_share(part, scores[..., i])
            weights[..., i] = np.where(ratings.applies(part.name).reshape(shape) == 0, 0, part.weight)
        else:
            worst, best = part.worst_and_best if part.weight else (0, 1)
            scores[..., i], weights[..., i] = ratings.scores(part.name), part.weight
            shares[..., i] = np.clip((scores[..., i] - worst) / (best - worst), 0, 1)
    earned = power_means(shares, np.maximum(weights, 0), rule.temperature, rule.penalty) - deductions(shares, weights)
    low, high = rubric.total_scale
    ids = [sample.id for sample in ratings.samples]
    return Totals(rule, ids, judges, [part.name for part in parts], scores, low + earned * (high - low))


def panel_totals(rubric: Rubric, ratings: Ratings) -> dict[str, float]:
    """By sample id, for the samples that have one."""
    totals = total_up(rubric, ratings)
    return {
        id_: total for id_, total in zip(totals.sample_ids, totals.panel.tolist(), strict=True) if not np.isnan(total)
    }


def agreement_on_totals(
    rule: Total, totals: Floats, judges: Sequence[str], units: Sequence[int]
) -> tuple[Agreement, list[GradeAgreement]]:
    """Samples with equal `units` are resampled together."""
    floors = np.array(sorted(rule.grades.values()))
    size = len(floors) + 1
    bands = np.searchsorted(floors - _SLACK, totals, side="right")
    on_grades = []
    for a, b in combinations(range(len(judges)), 2) if rule.grades else ():
        both = ~np.isnan(totals[:, a] + totals[:, b])
        confusion = np.bincount(bands[both, a] * size + bands[both, b], minlength=size**2).reshape(size, size)
        count = int(both.sum())
        same = float(confusion.trace() / count) if count else None
        kappa = weighted_kappa(confusion, np.arange(size, dtype=float))
        on_grades.append(GradeAgreement(judges[a], judges[b], count, same, kappa))
    return measure_agreement(totals, judges, groups=np.unique(units, return_inverse=True)[1]), on_grades


def power_mean(
    values: Sequence[float], temperature: float = 0.5, weights: Sequence[float] | None = None, penalty: bool = False
) -> float:
    """The weighted power mean of scores from 0 to 1. `penalty` lowers it by the share of zeros."""
    scores = np.array(values, dtype=float)
    shares = np.ones(len(scores)) if weights is None else np.array(weights, dtype=float)
    if not 0.1 <= temperature <= 1 or ((scores < 0) | (scores > 1)).any():
        raise CalibratorError("A power mean takes scores from 0 to 1, and a temperature from 0.1 to 1.")
    if len(shares) != len(scores) or (shares < 0).any() or not shares.any():
        raise CalibratorError("A power mean takes one weight for each score, none negative and not all zero.")
    return float(power_means(scores, shares, temperature, penalty))
