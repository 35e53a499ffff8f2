"""What an edit did to agreement: the change in mean concordance (CCC) on the same samples."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from calibrator.stats import moments
from calibrator.stats.arrays import NOISE, Floats, Ints, Mask, defined
from calibrator.stats.bootstrap import MIN_UNITS, Blocks, effective_count, interval

RESAMPLES = 5000  # 25 fall in a tail of 0.005

ColumnPairs = Sequence[tuple[int, int]]
Concordance = Callable[[Floats], Floats]  # of one pair's sums, whose first term counts samples


class Gain(BaseModel):
    n: int  # samples that at least one pair scored both times
    before: float | None = None
    after: float | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    chance: float | None = None  # the share of resamples in which it is a gain, ties counting half


def mean_ccc(scores: Floats, pairs: ColumnPairs | None = None) -> float | None:
    """The mean over the column pairs, by default all. None if a pair shares too few samples."""
    sums = []
    for a, b in _all_pairs(scores) if pairs is None else pairs:
        both = ~np.isnan(scores[:, a]) & ~np.isnan(scores[:, b])
        if both.sum() < moments.MIN_CORRELATED:
            return None
        sums.append(moments.pair_terms(scores[both, a], scores[both, b]).sum(axis=1))
    return defined(_mean(moments.ccc, sums)) if sums else None


def paired_gain(
    before: Floats,
    after: Floats,
    *,
    pairs: ColumnPairs | None = None,
    groups: Ints | None = None,
    tail: float = 0.025,
    seed: int = 0,
    intervals: bool = True,
    statistic: Concordance = moments.ccc,
) -> Gain:
    """The gain, with a paired bootstrap interval that leaves `tail` on each side.

    Each pair uses only the samples it scored both times, so failing on hard samples gains nothing.
    """
    return gain_in(statistic, _sums, before, after, pairs, groups, tail, seed, intervals)


def gain_in(
    concordance: Concordance,
    sums_of: Callable[[Floats, Floats, Mask, Blocks], tuple[Floats, Floats]],
    before: Floats,
    after: Floats,
    pairs: ColumnPairs | None,
    groups: Ints | None,
    tail: float,
    seed: int,
    intervals: bool,
) -> Gain:
    """The paired gain in any concordance. `sums_of` gives one pair's terms x blocks, before and after."""
    pairs = _all_pairs(before) if pairs is None else pairs
    rated = ~np.isnan(before) & ~np.isnan(after)
    shared = [rated[:, a] & rated[:, b] for a, b in pairs]
    used = np.any(shared, axis=0)
    n = int(used.sum())
    if not pairs or min(rows.sum() for rows in shared) < moments.MIN_CORRELATED:
        return Gain(n=n)

    blocks = Blocks(np.flatnonzero(used) if groups is None else groups[used], seed)
    old, new = [], []
    for pair, rows in zip(pairs, shared, strict=True):
        was, now = sums_of(before[used][:, pair], after[used][:, pair], rows[used], blocks)
        old.append(was)
        new.append(now)
    start, end = (_mean(concordance, [sums.sum(axis=1) for sums in side]) for side in (old, new))
    bounds = _bounds(concordance, blocks, old, new, float(end - start), tail) if intervals else None
    low, high, chance = bounds or (None, None, None)
    # Counting an undefined concordance as 0 serves the comparison, but it is not a figure to show.
    first, last = (defined(float(np.mean([concordance(sums.sum(axis=1)) for sums in side]))) for side in (old, new))
    return Gain(n=n, before=first, after=last, gain=defined(end - start), low=low, high=high, chance=chance)


def _bounds(
    concordance: Concordance, blocks: Blocks, old: Sequence[Floats], new: Sequence[Floats], gain: float, tail: float
) -> tuple[float, float, float] | None:
    """`old` and `new` hold each pair's terms, summed by block."""
    if min(np.count_nonzero(sums[0]) for sums in old) < MIN_UNITS:
        return None
    start, end = (_mean(concordance, list(blocks.resample(np.array(side), RESAMPLES))) for side in (old, new))
    bounds = interval(end - start, min(effective_count(sums[0]) for sums in old), tail)
    # When an edit moves only a few scores, the bootstrap alone excludes zero twice as often as it should.
    if bounds and (bounds[0] > 0 or bounds[1] < 0) and _chance_of(gain, concordance, blocks, old, new) > tail:
        bounds = min(bounds[0], 0.0), max(bounds[1], 0.0)
    return bounds and (*bounds, float(np.mean(end - start > NOISE) + np.mean(abs(end - start) <= NOISE) / 2))


def _chance_of(
    gain: float, concordance: Concordance, blocks: Blocks, old: Sequence[Floats], new: Sequence[Floats]
) -> float:
    """A permutation test: how often swapping before and after at random goes as far, in this direction."""
    starts, ends = [], []
    for first, second, swapped in zip(old, new, blocks.toss(np.subtract(new, old), RESAMPLES), strict=True):
        starts.append(first.sum(axis=1, keepdims=True) + swapped)
        ends.append(second.sum(axis=1, keepdims=True) - swapped)
    by_chance = _mean(concordance, ends) - _mean(concordance, starts)
    return float(np.mean(np.sign(gain) * by_chance >= abs(gain) - NOISE))


def _all_pairs(scores: Floats) -> ColumnPairs:
    return list(combinations(range(scores.shape[1]), 2))


def _sums(before: Floats, after: Floats, shared: Mask, blocks: Blocks) -> tuple[Floats, Floats]:
    # Made together so that both are centred alike, and their sums can be swapped.
    present = moments.pair_terms(*np.vstack([before[shared], after[shared]]).T)
    terms = np.zeros((len(present), 2, len(shared)))
    terms[:, :, shared] = present.reshape(len(present), 2, -1)
    return blocks.sums(terms[:, 0]), blocks.sums(terms[:, 1])


def _mean(concordance: Concordance, sums_by_pair: Sequence[Floats]) -> Floats:
    # Two raters who give everything one and the same score show no agreement, so collapsing never wins.
    mean: Floats = np.mean([np.nan_to_num(concordance(sums)) for sums in sums_by_pair], axis=0)
    return mean
