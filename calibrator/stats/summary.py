"""Several raters of one sample, and a confusion matrix, in a figure or two."""

from typing import NamedTuple

import numpy as np

from calibrator.stats.arrays import Floats, Ints, defined
from calibrator.stats.divergence import gaps


class Summary(NamedTuple):
    """One value for each sample. The deviation and the range need two scores, and the others one."""

    raters: Ints
    mean: Floats
    median: Floats
    deviation: Floats
    range: Floats


def row_means(scores: Floats) -> Floats:
    counts = (~np.isnan(scores)).sum(axis=1)
    means: Floats = np.nansum(scores, axis=1) / np.where(counts, counts, np.nan)
    return means


def summarise(scores: Floats) -> Summary:
    counts = (~np.isnan(scores)).sum(axis=1)
    median, deviation = np.full((2, len(scores)), np.nan)
    some, several = counts > 0, counts > 1
    if some.any():
        median[some] = np.nanmedian(scores[some], axis=1)
    if several.any():
        deviation[several] = np.nanstd(scores[several], axis=1, ddof=1)
    return Summary(counts, row_means(scores), median, deviation, gaps(scores))


def weighted_kappa(confusion: Ints, values: Floats) -> float | None:
    """Cohen's kappa with quadratic weights (Cohen 1968), where `values` gives each level's score."""
    if confusion.sum() < 3:
        return None
    weights = np.subtract.outer(values, values) ** 2
    by_chance = float((weights * np.outer(confusion.sum(axis=1), confusion.sum(axis=0))).sum() / confusion.sum())
    return defined(1 - float((weights * confusion).sum()) / by_chance) if by_chance else None
