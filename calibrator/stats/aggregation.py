"""Joins scores between 0 and 1 into one, strictly or leniently."""

import numpy as np

from calibrator.stats.arrays import Floats


def exponent(temperature: float) -> float:
    """-8 at 0.1, which is near the minimum; 1 at 0.5, the plain mean; 12.25 at 1, near the maximum."""
    return round(-8 + 22.5 * (temperature - 0.1), 12)


def power_means(values: Floats, weights: Floats, temperature: float, penalty: bool = False) -> Floats:
    """Over the last axis. A missing value makes the mean missing, unless its weight is 0."""
    values, weights = values[..., weights > 0], weights[weights > 0] / weights.sum()
    power = exponent(temperature)
    # Dividing by the value that dominates keeps every term at most 1; expm1 and log1p stay exact near power 0.
    pivot = values.max(axis=-1) if power > 0 else values.min(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(values / pivot[..., np.newaxis])
        mean_log = logs @ weights if power == 0 else np.log1p(np.expm1(power * logs) @ weights) / power
        means: Floats = np.where(pivot == 0, 0.0, pivot * np.exp(mean_log))
    return means * (1 - (values == 0).mean(axis=-1)) if penalty else means
