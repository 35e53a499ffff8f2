"""An edit can raise agreement by making the judges rate another dimension instead. Stored ratings show that."""

from collections.abc import Sequence

import numpy as np

from calibrator.judges.panel import Job
from calibrator.loop.checks import DUPLICATE_CORRELATION, is_duplicate
from calibrator.loop.observed import Observed
from calibrator.loop.study import Study
from calibrator.rubric import Rubric
from calibrator.samples import Sample
from calibrator.stats.agreement import measure_agreement
from calibrator.stats.arrays import Floats
from calibrator.stats.bootstrap import MIN_UNITS
from calibrator.stats.gain import paired_gain

MOST_SAMPLES = 300
"""Enough for a high correlation. Every edit reads every other dimension's ratings, so the work must be bounded."""


def duplicate_made(study: Study, base: Rubric, edited: Rubric, name: str, samples: Sequence[Sample]) -> str | None:
    """Why the edit to `name` must be blocked, if it must. No judge is asked."""

    def stored(rubric: Rubric, own: str) -> Observed:
        return study.as_judged(study.panel.recall(Job(rubric, [own], samples[:MOST_SAMPLES])), rubric.dimension(own))

    others = [other for other in edited.names if other != name and other in base.names]
    if not others:
        return None
    own, seed = stored(edited, name), study.settings.seed
    for other in others:
        theirs = stored(edited, other)
        after = _panel_means(own, theirs)
        [pair] = measure_agreement(after, [name, other], groups=own.units, seed=seed).pairs
        if not is_duplicate(pair) or _go_together_for_people(own, theirs):
            continue
        before = _panel_means(stored(base, name), stored(base, other))
        rise = paired_gain(_standardised(before), _standardised(after), groups=own.units, seed=seed)
        if (rise.low or 0) > 0:
            return (
                f"It makes the judges score {name} as they score {other}: the two now correlate at "
                f"{pair.pearson:.2f}, up by {rise.gain:.2f}. If they truly go together, people's ratings of both can "
                "show that."
            )
    return None


def _panel_means(*dimensions: Observed) -> Floats:
    return np.column_stack([observed.scores.mean(axis=1) for observed in dimensions])


def _standardised(columns: Floats) -> Floats:
    """The concordance of standardised columns is their correlation, whatever their scales."""
    scores = np.ma.masked_invalid(columns)
    spread = scores.std(axis=0).filled(0)
    standard: Floats = (columns - scores.mean(axis=0).filled(0)) / np.where(spread > 0, spread, 1)
    return standard


def _go_together_for_people(a: Observed, b: Observed) -> bool:
    [pair] = measure_agreement(np.column_stack([a.reference, b.reference]), ["a", "b"], intervals=False).pairs
    return pair.n >= MIN_UNITS and abs(pair.pearson or 0) > DUPLICATE_CORRELATION
