"""People's mean, estimated from their ratings of a few samples and judges' ratings of all.

This is prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023, "PPI++"). It departs from
the paper where few labels would mislead it:

- The judges' weight is the least-squares slope on the labelled samples. The paper divides by the variance of all
  predictions, which has the same limit but biases a rate by about 1/n.
- Variances are summed by unit, and allow for the slope being fitted.
- A mean gets Student's interval, moved for skew (Johnson 1978). A rate gets Agresti and Coull's (1998), at its
  effective sample size (Korn and Graubard 1998).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy  # It loads `special` on first use.

from calibrator.stats.arrays import NOISE, Floats, Ints, Mask
from calibrator.stats.bootstrap import Z_95

FEW_EXCEPTIONS = 8
"""Where fewer labels than this differ from the usual one, or from the judges, their spread says little."""
_CLEARLY = 3
"""Standard errors above 0. To divide by a slope that is less sure would give no honest interval."""
_SURPRISE = 5.4
"""Half the square of the normal deviate that chance passes once in a thousand times."""


class Answers(NamedTuple):
    """What some raters say of each sample."""

    values: Floats
    """Their mean; NaN where there is none."""
    weights: Floats
    """The share of them to whom the dimension applies; NaN where none answered."""

    @classmethod
    def of(cls, values: Floats) -> "Answers":
        """For a dimension that always applies."""
        return cls(values, np.where(np.isnan(values), np.nan, 1.0))

    def only(self, rows: Ints) -> "Answers":
        return Answers(self.values[rows], self.weights[rows])

    @property
    def size(self) -> int:
        """How many samples have a value."""
        return int(np.count_nonzero(self.weights > 0))

    @property
    def mean(self) -> float:
        return float(np.nansum(self.values * self.weights) / np.nansum(self.weights))

    def centred(self) -> Floats:
        """Zero where there is no value, so that a failed rating predicts nothing and its sample still counts."""
        return np.nan_to_num((self.values - self.mean) * self.weights) if self.size else np.zeros(len(self.values))


class Range(NamedTuple):
    low: float
    high: float
    is_rate: bool = False


RATE = Range(0.0, 1.0, True)


@dataclass(frozen=True)
class Mean:
    estimate: float
    within: Range
    labels: int
    rated: int
    """With those to which the dimension does not apply, since they too had to be read."""
    weight: float
    """Of the judges: 0 where they do not help."""
    errors: Floats
    """Each unit's part in the estimate's error. Their squares add up to its variance."""
    variance: float
    reducible: float
    """The share of the variance that more labels would shrink."""
    freedom: int
    trials: float | None
    """How many tosses of a coin it is as precise as, where the interval is that of a rate."""

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self._ends(np.ones(1))
        return float(low[0]), float(high[0])

    @property
    def width(self) -> float:
        low, high = self.interval
        return high - low

    def _ends(self, times: Floats) -> tuple[Floats, Floats]:
        """With so many `times` the labels."""
        bottom, top, _ = self.within
        if self.freedom < 1:
            return np.full(len(times), bottom), np.full(len(times), top)
        shrunk, t = 1 - self.reducible * (1 - 1 / times), scipy.special.stdtrit(self.freedom * times, 0.975)
        if self.trials is None:
            skew = float(np.sum(self.errors**3)) / self.variance if self.variance else 0.0
            centre, half = self.estimate + skew * (2 * t**2 + 1) / 6 / times, t * np.sqrt(self.variance * shrunk)
        else:
            trials = self.trials / shrunk * (scipy.special.stdtrit(self.labels * times - 1, 0.975) / t) ** 2
            rate = ((self.estimate - bottom) / (top - bottom) * trials + Z_95**2 / 2) / (trials + Z_95**2)
            # Few labels pull a rate towards a half. The judges' part of the precision is as likely to err either way.
            pull = np.minimum(self.labels * times / trials, 1) if self.weight else 1
            centre = self.estimate + pull * (bottom + rate * (top - bottom) - self.estimate)
            half = Z_95 * np.sqrt(rate * (1 - rate) / (trials + Z_95**2)) * (top - bottom)
        return np.clip(centre - half, bottom, self.estimate), np.clip(centre + half, self.estimate, top)

    def labels_to_halve(self, most: int) -> int | None:
        """How many more would halve the interval; None if `most` in all would not."""
        totals = np.unique(np.geomspace(self.rated, max(most, self.rated), 400).round())
        low, high = self._ends(totals / self.rated)
        enough = totals[high - low <= self.width / 2]
        return int(enough[0]) - self.rated if len(enough) and self.width else None


def plain_mean(answers: Answers, units: Ints, within: Range) -> Mean:
    """From at least one answer. `units` count from 0, and are equal for samples that are not independent."""
    return _fitted(answers, np.zeros(len(units)), 0.0, units, within, _are_alike(answers.values))


def corrected_mean(people: Answers, judges: Answers, units: Ints, within: Range) -> Mean:
    """People's own mean, if the judges would not make it more precise."""
    own, rated, predicted = plain_mean(people, units, within), ~np.isnan(people.weights), judges.centred()
    spread = predicted[rated] - predicted[rated].mean()
    if rated.all() or own.freedom < 3 or np.ptp(spread) <= NOISE * (within.high - within.low):
        return own
    slope = float(spread @ people.centred()[rated] / (spread @ spread))
    if slope <= 0:
        return own
    # No steeper than would stretch the judges' scores over the whole scale.
    slope = min(slope, (within.high - within.low) / float(np.ptp(predicted)))
    differing = int(np.sum(~np.isclose(people.values[rated], judges.values[rated], equal_nan=True)))
    sparse = own.trials is not None or differing < max(FEW_EXCEPTIONS, people.size / 3)
    helped = _fitted(people, predicted, slope, units, within, sparse)
    is_better = helped.variance < own.variance if own.trials else helped.width < own.width
    return helped if is_better else own


def carried_mean(people: Answers, judges: Answers, here: int, units: Ints, within: Range) -> Mean | None:
    """Of the first `here` samples, from labels of the others. None unless the judges clearly follow those labels.

    The two sets may differ in quality, so only the way the judges err is carried over: the line of their scores on
    people's is inverted. For a rate, that is Rogan and Gladen's (1978) estimate.
    """
    is_here, rated = np.arange(len(units)) < here, ~np.isnan(people.weights)
    own = judges.only(np.flatnonzero(is_here))
    if not own.size:
        return None
    predicted = np.nan_to_num((judges.values - own.mean) * judges.weights)
    labels, spread = people.centred()[rated], predicted[rated] - predicted[rated].mean()
    together, freedom = float(labels @ spread), len(np.unique(units[rated])) - 2
    unexplained = float((labels @ labels) * (spread @ spread)) - together**2
    if freedom < 3 or together <= NOISE or together**2 * freedom < _CLEARLY**2 * unexplained:
        return None
    return _fitted(people, predicted, float(labels @ labels) / together, units, within, True, is_here)


def _are_alike(values: Floats) -> bool:
    given = values[~np.isnan(values)]
    return bool(np.count_nonzero(given != np.median(given)) < FEW_EXCEPTIONS)


def _fitted(
    people: Answers, predicted: Floats, slope: float, units: Ints, within: Range, sparse: bool, of: Mask | None = None
) -> Mean:
    """Of all samples or, as in `carried_mean`, of those in `of`. On them, `predicted` has the mean 0.

    Where a dimension may not apply, the mean is a ratio, and is linearised.
    """
    rated = ~np.isnan(people.weights)
    n, applying, span = int(rated.sum()), float(people.weights[rated].mean()), within.high - within.low
    offset = float(predicted[rated].mean())
    spread = predicted[rated] - offset
    estimate = float(np.clip(people.mean - slope * offset / applying, within.low, within.high))

    clusters = np.count_nonzero(np.bincount(units[rated]))
    freedom = int(clusters) - (2 if slope else 1)
    # Each label's share in the estimate (the g-weights of Särndal, Swensson and Wretman 1989).
    fitted_on = spread if of is None else people.centred()[rated]
    shares = 1 / n - (offset * fitted_on / (fitted_on @ spread) if slope else 0)
    # Residuals are too small: by the jackknife's factor for fitting the slope, and by one label more for choosing it.
    inflation = clusters / (freedom - 1) if slope else np.sqrt(clusters / max(freedom, 1))
    residuals = (people.centred()[rated] - slope * spread) * shares * inflation
    from_labels = np.bincount(units[rated], residuals, units.max() + 1) / applying
    of = np.ones(len(units), dtype=bool) if of is None else of
    from_judges = np.bincount(units, slope * predicted * of) / of.sum() / applying
    errors = from_labels + from_judges
    variance, trials = float(errors @ errors), None
    if sparse or within.is_rate:
        # Half a label at each end of the scale against each end of the judges' scores (Agresti and Min 2005),
        # since a few labels may hold none of the judges' mistakes.
        count, ends = people.size, np.array([within.low, within.high]) - estimate
        corners = np.subtract.outer(ends, slope * np.array([predicted.min(), predicted.max()]))
        variance += float(np.sum(corners**2)) / 2 / count**2
        of_a_coin = -ends.prod() / max(count - 1, 1) + float(ends @ ends) / count**2
        trials = count * of_a_coin / variance if span else None
    reducible = max(1 - float(from_judges @ from_judges) / variance, 0) if variance else 1.0
    return Mean(estimate, within, people.size, n, slope, errors, variance, reducible, freedom, trials)


def summing_to_one(shares: list[Mean]) -> list[Mean]:
    """Each share has its own weight, which leaves their sum a little off."""
    total = sum(share.estimate for share in shares)
    return [replace(share, estimate=share.estimate / total) for share in shares] if total else shares


def difference(a: Mean, b: Mean) -> tuple[float, float, float]:
    """`a` less `b`, and its interval, from theirs (Newcombe 1998). Units that they share pair them."""
    shared = min(len(a.errors), len(b.errors))
    scale = np.sqrt(a.variance * b.variance)
    r = float(a.errors[:shared] @ b.errors[:shared] / scale) if scale else 0.0

    def reach(x: float, y: float) -> float:
        return float(np.sqrt(max(x * x + y * y - 2 * r * x * y, 0)))

    (a_low, a_high), (b_low, b_high), gap = a.interval, b.interval, a.estimate - b.estimate
    below, above = reach(a.estimate - a_low, b_high - b.estimate), reach(a_high - a.estimate, b.estimate - b_low)
    return gap, gap - below, gap + above


def stand_apart(values: Floats, picked: Ints, units: Ints) -> bool:
    """Whether the mean of the `picked` rows is further from that of all than a random pick's would be.

    The bound is Bernstein's, so a few rare values among the picked do not pass it.
    """
    n, centred = len(picked), values - values.mean()
    if n in (0, len(values)):
        return False
    shares = np.bincount(picked, minlength=len(values)) / n - 1 / len(values)
    # Whole units may have been picked. Measured from the pick's own mean, so that its bias is not taken for noise.
    by_unit = np.bincount(units[picked], centred[picked] - centred[picked].mean()) / n
    variance = max(float(shares @ shares) * centred.var(), float(by_unit @ by_unit) * (1 - n / len(values)))
    bound = np.sqrt(2 * _SURPRISE * variance) + 2 / 3 * _SURPRISE * np.abs(centred).max() / n
    return bool(abs(centred[picked].mean()) > bound + NOISE)
