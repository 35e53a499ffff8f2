"""What an edit did to agreement: the change in mean concordance (CCC) on the same samples."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from calibrator.stats import moments
from calibrator.stats.arrays import Floats, Ints, Mask, defined
from calibrator.stats.bootstrap import MIN_UNITS, Blocks, effective_count, interval

RESAMPLES = 5000  # 25 fall in a tail of 0.005

ColumnPairs = Sequence[tuple[int, int]]


class Gain(BaseModel):
    n: int  # samples that at least one pair scored both times
    before: float | None = None
    after: float | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None


def mean_ccc(scores: Floats, pairs: ColumnPairs | None = None) -> float | None:
    """The mean over the column pairs, by default all. None if a pair shares too few samples."""
    sums = []
    for a, b in _all_pairs(scores) if pairs is None else pairs:
        both = ~np.isnan(scores[:, a]) & ~np.isnan(scores[:, b])
        if both.sum() < moments.MIN_CORRELATED:
            return None
        sums.append(moments.pair_terms(scores[both, a], scores[both, b]).sum(axis=1))
    return defined(_mean_ccc(sums)) if sums else None


def paired_gain(
    before: Floats,
    after: Floats,
    *,
    pairs: ColumnPairs | None = None,
    groups: Ints | None = None,
    tail: float = 0.025,
    seed: int = 0,
) -> Gain:
    """The gain, with a paired bootstrap interval that leaves `tail` on each side.

    Each pair uses only the samples it scored both times, so failing on hard samples gains nothing.
    """
    pairs = _all_pairs(before) if pairs is None else pairs
    rated = ~np.isnan(before) & ~np.isnan(after)
    shared = [rated[:, a] & rated[:, b] for a, b in pairs]
    used = np.any(shared, axis=0)
    n = int(used.sum())
    if not pairs or min(rows.sum() for rows in shared) < moments.MIN_CORRELATED:
        return Gain(n=n)

    blocks = Blocks(np.flatnonzero(used) if groups is None else groups[used], seed)
    old, new = (
        [
            blocks.sums(_terms(scores[used, a], scores[used, b], rows[used]))
            for (a, b), rows in zip(pairs, shared, strict=True)
        ]
        for scores in (before, after)
    )
    start, end = (_mean_ccc([sums.sum(axis=1) for sums in side]) for side in (old, new))
    result = Gain(n=n, before=defined(start), after=defined(end), gain=defined(end - start))

    if min(np.count_nonzero(sums[0]) for sums in old) >= MIN_UNITS:
        start, end = (_mean_ccc([blocks.resample(sums, RESAMPLES) for sums in side]) for side in (old, new))
        units = min(effective_count(sums[0]) for sums in old)
        result.low, result.high = interval(end - start, units, tail) or (None, None)
    return result


def _all_pairs(scores: Floats) -> ColumnPairs:
    return list(combinations(range(scores.shape[1]), 2))


def _terms(a: Floats, b: Floats, shared: Mask) -> Floats:
    """The pair's terms, with zeros for the samples it lacks."""
    present = moments.pair_terms(a[shared], b[shared])
    terms = np.zeros((len(present), len(a)))
    terms[:, shared] = present
    return terms


def _mean_ccc(sums_by_pair: Sequence[Floats]) -> Floats:
    # Two raters who give everything one and the same score show no agreement, so collapsing never wins.
    mean: Floats = np.mean([np.nan_to_num(moments.ccc(sums)) for sums in sums_by_pair], axis=0)
    return mean
