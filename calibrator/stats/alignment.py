"""Straight lines that put raters on one scale: linear equating, by mean and standard deviation."""

import numpy as np

from calibrator.stats.arrays import NOISE, Floats

FEWEST_SAMPLES = 8
LEAST_SPREAD_OF_THE_MEAN = 0.7
"""That of two unrelated raters' mean. Raters who contradict each other are not stretched further to make up for it."""


def fit_lines(scores: Floats, target: Floats) -> Floats | None:
    """Slopes and intercepts, by rater, that give all raters one centre and spread, and their mean the target's.

    None with too few complete rows, or where a rater or the target never varies.
    """
    complete = ~np.isnan(scores.sum(axis=1) + target)
    scores, target = scores[complete], target[complete]
    if len(scores) < FEWEST_SAMPLES or min(*scores.std(axis=0), target.std()) <= NOISE:
        return None
    centres, spreads = scores.mean(axis=0), scores.std(axis=0)
    together = ((scores - centres) / spreads).mean(axis=1).std()
    slopes = target.std() / max(together, LEAST_SPREAD_OF_THE_MEAN) / spreads
    return np.array([slopes, target.mean() - slopes * centres])
