"""Agreement statistics, each written once as a function of sums over samples.

A `*_terms` function gives terms x samples. The statistic takes those terms summed over the samples, or
one column of sums for each resample, and gives NaN where it is undefined. The first term counts samples.
"""

import numpy as np

from calibrator.stats.arrays import NOISE, Floats, Ints

MIN_CORRELATED = 3


def is_constant(scores: Floats) -> bool:
    return bool(np.ptp(scores) <= _noise(scores))


def pair_terms(a: Floats, b: Floats) -> Floats:
    x, y = _centred(a), _centred(b)
    difference = np.where(np.abs(a - b) > _noise(a), a - b, 0.0)
    return np.array([np.ones(len(a)), x, y, x * x, y * y, x * y, difference, np.abs(difference)])


def bias(sums: Floats) -> Floats:
    return ratio(sums[6], sums[0])


def mad(sums: Floats) -> Floats:
    return ratio(sums[7], sums[0])


def pearson(sums: Floats) -> Floats:
    variance_a, variance_b, covariance = _spread(sums)
    return np.clip(ratio(covariance, np.sqrt(variance_a * variance_b)), -1.0, 1.0)


def ccc(sums: Floats) -> Floats:
    """Lin's concordance correlation coefficient."""
    variance_a, variance_b, covariance = _spread(sums)
    return np.clip(ratio(2 * covariance, variance_a + variance_b + bias(sums) ** 2), -1.0, 1.0)


def separation(sums: Floats) -> Floats:
    """The slope of `a` on `b`. On verdicts it is Youden's J, the rate of failures caught less that of false alarms."""
    _, variance_b, covariance = _spread(sums)
    return ratio(covariance, variance_b)


def rank_terms(a: Floats, b: Floats) -> Floats:
    """The pair terms of the ranks, and one more that stands in for ranking each resample anew.

    Drawing a sample once more moves every higher score up a rank, and every tied one by half. The last
    term is the first-order effect of that on the correlation. It sums to zero over the samples as they are.
    """
    places = _places(a), _places(b)
    terms = pair_terms(*(_below(place, np.ones(len(a))) for place in places))
    correlation = pearson(terms.sum(axis=1))
    x, y = (ratio(ranks, np.sqrt((ranks**2).sum())) for ranks in terms[1:3])
    slope_a = ratio(y - correlation * x, np.sqrt(terms[3].sum()))
    slope_b = ratio(x - correlation * y, np.sqrt(terms[4].sum()))
    return np.vstack([terms, -_below(places[0], slope_a) - _below(places[1], slope_b)])


def spearman(sums: Floats) -> Floats:
    correlation: Floats = np.clip(pearson(sums) + sums[-1], -1.0, 1.0)
    return correlation


def alpha_terms(scores: Floats) -> Floats:
    """Every row must hold at least two scores."""
    rated = ~np.isnan(scores)
    values = np.zeros(scores.shape)
    values[rated] = _centred(scores[rated])
    count, total, squares = rated.sum(axis=1), values.sum(axis=1), (values**2).sum(axis=1)
    within = (count * squares - total**2) / (count - 1)
    return np.array([np.ones(len(scores)), count, total, squares, within])


def alpha(sums: Floats) -> Floats:
    """Krippendorff's interval alpha: one minus observed over expected squared disagreement."""
    _, count, total, squares, within = sums
    expected = count * count * _variance(count, total, squares)
    return np.minimum(1 - ratio((count - 1) * within, expected), 1.0)


def _spread(sums: Floats) -> tuple[Floats, Floats, Floats]:
    count, x, y, xx, yy, xy = sums[:6]
    variance_a, variance_b = _variance(count, x, xx), _variance(count, y, yy)
    covariance = ratio(xy, count) - ratio(x * y, count**2)
    return variance_a, variance_b, np.where(variance_a * variance_b > 0, covariance, 0.0)


def _variance(count: Floats, total: Floats, squares: Floats) -> Floats:
    mean_square = ratio(squares, count)
    variance = mean_square - ratio(total, count) ** 2
    return np.where(variance <= NOISE * (mean_square + NOISE), 0.0, variance)


def ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def _noise(scores: Floats) -> float:
    return NOISE * max(1.0, float(np.abs(scores).max()))


def _centred(scores: Floats) -> Floats:
    return np.zeros(len(scores)) if is_constant(scores) else scores - scores.mean()


def _places(scores: Floats) -> Ints:
    """Each score's position among the distinct scores. 0.1 + 0.2 ties with 0.3."""
    distinct, place = np.unique(scores, return_inverse=True)
    return np.cumsum(np.diff(distinct, prepend=distinct[0]) > _noise(distinct), dtype=np.int64)[place]


def _below(places: Ints, weights: Floats) -> Floats:
    """For each sample, the weight of all lower scores and half the weight of its ties."""
    tied = np.bincount(places, weights)
    return np.asarray(np.cumsum(tied) - tied / 2, dtype=float)[places]
