"""Bradley-Terry strengths: i beats j with the chance 1 / (1 + exp(strength j - strength i))."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg
from scipy.special import expit

from calibrator.stats.arrays import Floats, Ints, Mask

PRIOR_DEVIATION = 3.0
"""Of the normal prior, which is used only in a group whose likelihood has no maximum."""
MOST_WITH_ERRORS = 5000
"""A group's standard errors need a dense matrix, which is 200 MB at this size."""

_MOST_STEPS = 200
_TOLERANCE = 1e-8
_LONGEST_STEP = 5.0


class Fit(NamedTuple):
    """One value an item."""

    strength: Floats
    """Centred on 0 within each group."""
    error: Floats
    """The standard error of the distance from the group's mean; NaN where the group is too large."""
    group: Ints
    """Items that a chain of comparisons links. The largest group is 0."""
    has_prior: Mask


class _Pairs(NamedTuple):
    low: Ints
    high: Ints
    low_wins: Floats
    high_wins: Floats


def bradley_terry(a: Ints, b: Ints, outcome: Floats, weight: Floats) -> Fit:
    """Items are numbered from 0, with no gap. `outcome` is 1 where a won, 0 where b won, and 0.5 for a tie."""
    count = int(max(a.max(), b.max())) + 1
    pairs = _summed(a, b, outcome, weight, count)
    group, has_prior = _groups(pairs, count)
    precision = has_prior / PRIOR_DEVIATION**2
    strength = _maximise(pairs, group, precision)
    return Fit(strength, _errors(pairs, strength, group, precision), group, has_prior)


def _summed(a: Ints, b: Ints, outcome: Floats, weight: Floats, count: int) -> _Pairs:
    keys = np.minimum(a, b) * count + np.maximum(a, b)
    outcome = np.where(a < b, outcome, 1 - outcome)
    # Added up in one order, so that not even the last digit depends on the order of the rows.
    order = np.lexsort((weight, outcome, keys))
    distinct, pair = np.unique(keys[order], return_inverse=True)
    low_wins, high_wins = (np.bincount(pair, (weight * share)[order]).astype(float) for share in (outcome, 1 - outcome))
    return _Pairs(distinct // count, distinct % count, low_wins, high_wins)


def _groups(pairs: _Pairs, count: int) -> tuple[Ints, Mask]:
    """A maximum exists just where a chain of wins leads from every item to every other (Ford 1957)."""
    won = np.concatenate([pairs.low_wins, pairs.high_wins]) > 0
    winners, losers = np.concatenate([pairs.low, pairs.high])[won], np.concatenate([pairs.high, pairs.low])[won]
    graph = sparse.csr_array((np.ones(len(winners)), (winners, losers)), shape=(count, count))
    linked, tier = (connected_components(graph, connection=kind)[1] for kind in ("weak", "strong"))
    group = np.argsort(np.argsort(-np.bincount(linked), kind="stable"))[linked]
    return group, np.isin(group, group[winners[tier[winners] != tier[losers]]])


def _information(pairs: _Pairs, strength: Floats, precision: Floats) -> "sparse.csr_array[np.float64]":
    low, high, count = pairs.low, pairs.high, len(strength)
    gap = strength[low] - strength[high]
    each = (pairs.low_wins + pairs.high_wins) * expit(gap) * expit(-gap)
    diagonal, items = np.bincount(low, each, count) + np.bincount(high, each, count) + precision, np.arange(count)
    places = np.concatenate([low, high, items]), np.concatenate([high, low, items])
    return sparse.csr_array((np.concatenate([-each, -each, diagonal]), places), shape=(count, count))


def _maximise(pairs: _Pairs, group: Ints, precision: Floats) -> Floats:
    """Newton's method. Conjugate gradients keep a step's cost in line with the number of pairs."""
    low, high, low_wins, high_wins = pairs
    count, sizes = len(group), np.bincount(group)

    def centred(values: Floats) -> Floats:
        return values - (np.bincount(group, values) / sizes)[group]

    def loss(strength: Floats) -> float:
        gap = strength[low] - strength[high]
        misfit = low_wins * np.logaddexp(0, -gap) + high_wins * np.logaddexp(0, gap)
        return float(misfit.sum() + (precision * strength**2).sum() / 2)

    strength = np.zeros(count)
    for _ in range(_MOST_STEPS):
        gap = strength[low] - strength[high]
        surprise = low_wins * expit(-gap) - high_wins * expit(gap)
        slope = np.bincount(low, surprise, count) - np.bincount(high, surprise, count) - precision * strength
        # Without a prior the matrix is singular, since only differences count.
        information = _information(pairs, strength, precision + 1e-10)
        scaling = sparse.diags_array(1 / information.diagonal())
        step = centred(cg(information, centred(slope), rtol=1e-6, atol=1e-13, M=scaling)[0])
        if np.abs(step).max() < _TOLERANCE:
            return centred(strength + step)
        step /= max(1, np.abs(step[low] - step[high]).max() / _LONGEST_STEP)
        ceiling = loss(strength) * (1 + 1e-12)
        while loss(strength + step) > ceiling:
            step /= 2
        strength = strength + step
    raise ArithmeticError("The strengths did not settle.")


def _errors(pairs: _Pairs, strength: Floats, group: Ints, precision: Floats) -> Floats:
    """From the inverse of the information matrix, a group at a time."""
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    information = _information(pairs, strength, precision)[order][:, order]
    errors = np.full(len(group), np.nan)
    for end, size in zip(np.cumsum(sizes).tolist(), sizes.tolist(), strict=True):
        if size > MOST_WITH_ERRORS:
            continue
        own = slice(end - size, end)
        block = information[own, own].toarray(order="F")
        # This pins the group's mean, whose known variance is taken off again below.
        block += 1 / size
        factor, failed = lapack.dpotrf(block, overwrite_a=True)
        if not failed:
            inverse, _ = lapack.dtrtri(factor, overwrite_c=True)
            of_mean = 1 / (size * (1 + precision[order[own.start]]))
            errors[order[own]] = np.sqrt(np.einsum("ij,ij->i", inverse, inverse) - of_mean)
    return errors
