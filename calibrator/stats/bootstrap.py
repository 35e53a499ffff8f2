"""A seeded bootstrap for statistics that are functions of sums over samples.

Each sample contributes a column of terms. A resample is then one matrix product, whatever the statistic.
"""

from functools import lru_cache

import numpy as np
import scipy  # It loads `special` on first use, which many commands never reach.

from calibrator.stats.arrays import Floats, Ints

MIN_UNITS = 10
Z_95 = 1.959963984540054
"""Standard errors on each side of a 95% interval."""
# Beyond this, units are dealt at random into blocks. The blocks are still independent, so the interval
# keeps its meaning, its width varies by about 3%, and its cost stops growing.
MAX_BLOCKS = 500
# An interval that ignored more undefined resamples than this would describe only the lucky ones.
MAX_UNDEFINED = 0.025


class Blocks:
    """The units that are resampled: samples, or whole groups. `units` holds one code for each sample."""

    def __init__(self, units: Ints, seed: int) -> None:
        codes, self._block = np.unique(units, return_inverse=True)
        self._seed = seed
        self.units = len(codes)
        self.count = min(len(codes), MAX_BLOCKS)
        if len(codes) > MAX_BLOCKS:
            self._block = np.random.default_rng(seed).permutation(len(codes))[self._block] % MAX_BLOCKS

    def sums(self, terms: Floats) -> Floats:
        """Terms x samples in, terms x blocks out."""
        return np.array([np.bincount(self._block, row, self.count) for row in terms], dtype=float)

    def tally(self, samples: Ints, codes: Ints, categories: int, weights: Floats | None = None) -> Floats:
        """Categories x blocks: how often each code was given, where `codes[i]` went to `samples[i]`."""
        cells = np.bincount(codes * self.count + self._block[samples], weights, categories * self.count)
        return cells.reshape(categories, self.count).astype(float)

    def resample(self, sums: Floats, resamples: int) -> Floats:
        """Terms x blocks in, terms x resamples out. A stack of them is much faster than one at a time."""
        return _product(sums, _draw_counts(self.count, resamples, self._seed))

    def toss(self, sums: Floats, resamples: int) -> Floats:
        """Like `resample`, but a coin toss takes each block once or leaves it out."""
        return _product(sums, _toss_coins(self.count, resamples, self._seed))


def effective_count(sizes: Floats) -> float:
    """How many equal blocks these are worth (Kish): a few large groups carry less than their number says."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def interval(resampled: Floats, units: float, tail: float) -> tuple[float, float] | None:
    """The expanded percentile interval (Hesterberg 2015): plain percentiles are too narrow at small n."""
    values = np.sort(resampled[np.isfinite(resampled)])
    if units < 2 or len(values) < (1 - MAX_UNDEFINED) * len(resampled):
        return None
    expanded = scipy.special.ndtr(np.sqrt(units / (units - 1)) * scipy.special.stdtrit(units - 1, tail))
    outside = max(int(expanded * (len(values) + 1)) - 1, 0)
    return round(float(values[outside]), 12) + 0.0, round(float(values[-1 - outside]), 12) + 0.0


def _product(sums: Floats, counts: Floats) -> Floats:
    # For a small product, waking BLAS threads on a busy machine costs more than it saves.
    rows = sums.reshape(-1, len(counts))
    small = len(rows) * counts.size < 5_000_000
    totals: Floats = np.einsum("tb,br->tr", rows, counts) if small else rows @ counts
    return totals.reshape(*sums.shape[:-1], -1)


@lru_cache(maxsize=1)
def _toss_coins(blocks: int, resamples: int, seed: int) -> Floats:
    return np.random.default_rng([seed, 2]).integers(2, size=(blocks, resamples)).astype(float)


@lru_cache(maxsize=2)
def _draw_counts(blocks: int, resamples: int, seed: int) -> Floats:
    """How often each block (row) is drawn in each resample (column)."""
    drawn = np.random.default_rng([seed, 1]).integers(blocks, size=(blocks, resamples))
    cells = (drawn * resamples + np.arange(resamples)).ravel()
    return np.bincount(cells, minlength=blocks * resamples).reshape(blocks, resamples).astype(float)
