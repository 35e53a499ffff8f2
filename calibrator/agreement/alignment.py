"""Takes differences in the use of the scale out of judges' scores. No figure rests on a map that was fitted on it."""

from dataclasses import replace
from typing import Literal

import numpy as np

from calibrator.agreement.case import COLLAPSED_SHARE, usual_score
from calibrator.agreement.scores import DimensionScores
from calibrator.core.ratings import Scores
from calibrator.core.records import Alignment, Line
from calibrator.core.scale import Scale
from calibrator.stats.alignment import fit_lines
from calibrator.stats.arrays import Floats

ENOUGH_RATED = 12
"""From this many samples, people's scale is aimed at."""
FOLDS = 10
SURE, LEAST_SHARE_UNSURE = 0.02, 0.2
"""A chance this near 0 or 1 is a bare verdict. A line needs a share of each judge's scores to be less sure."""

Aim = Literal["people", "panel"]


def aim_for(observed: DimensionScores) -> Aim:
    rated = observed.reference[~np.isnan(observed.reference + observed.judge_scores.sum(axis=1))]
    return "people" if len(rated) >= ENOUGH_RATED and np.ptp(rated) > 0 else "panel"


def _target(observed: DimensionScores, aim: Aim) -> Floats:
    return observed.reference if aim == "people" else observed.judge_scores.mean(axis=1)


def _can_be_aligned(observed: DimensionScores) -> bool:
    """Categories and bare verdicts have no scale to share, though the chances of a pass do. Stretching collapsed scores
    would pass their tremor off as judgment."""
    if observed.scale.kind == "categories":
        return False
    columns, scale = [column[~np.isnan(column)] for column in observed.judge_scores.T], observed.scale
    varied = all(len(column) and usual_score(column, observed.span)[1] < COLLAPSED_SHARE for column in columns)
    if varied and _has_two_scores(scale):
        shares = [(column - scale.low) / scale.span for column in columns]
        return all(np.mean((share > SURE) & (share < 1 - SURE)) >= LEAST_SHARE_UNSURE for share in shares)
    return varied


def _has_two_scores(scale: Scale) -> bool:
    return scale.bands == ((scale.low,) * 2, (scale.high,) * 2)


def lines_for(scores: Floats, target: Floats, scale: Scale) -> Floats | None:
    """Stretched to the spread of passes and fails, many chances run off the scale, and cutting them moves the rate."""
    return fit_lines(scores, target, (scale.low, scale.high) if _has_two_scores(scale) else None)


def fit(observed: DimensionScores, aim: Aim) -> Alignment | None:
    target = _target(observed, aim)
    if not _can_be_aligned(observed) or (lines := lines_for(observed.judge_scores, target, observed.scale)) is None:
        return None
    by_judge = {name: Line(slope=a, intercept=b) for name, (a, b) in zip(observed.judges, lines.T, strict=True)}
    return Alignment(aim=aim, n=int(np.sum(~np.isnan(target + observed.judge_scores.sum(axis=1)))), lines=by_judge)


def mapped(scores: Scores, slopes: Floats, intercepts: Floats, scale: Scale) -> Scores:
    aligned: Scores = np.clip(scores * slopes + intercepts, scale.low, scale.high).round(4)
    return aligned


def _with_lines(observed: DimensionScores, slopes: Floats, intercepts: Floats) -> DimensionScores:
    own, scale, repeated = observed.judge_scores, observed.scale, observed.repeated
    scores = np.column_stack([mapped(own, slopes, intercepts, scale), observed.scores[:, own.shape[1] :]])
    again = None if repeated is None else mapped(repeated, slopes, intercepts, scale)
    return replace(observed, scores=scores, own=own, repeated=again)


def mapped_by(observed: DimensionScores, alignment: Alignment) -> DimensionScores:
    lines = np.array([(alignment.lines[name].slope, alignment.lines[name].intercept) for name in observed.judges])
    return _with_lines(observed, *lines.T)


def cross_fitted(observed: DimensionScores, aim: Aim) -> DimensionScores:
    """Each tenth of the samples is aligned by lines fitted on the others. Where none can be, it stays as given."""
    scores, target = observed.judge_scores, _target(observed, aim)
    slopes, intercepts = np.ones(scores.shape), np.zeros(scores.shape)
    folds = np.unique(observed.units, return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS) if _can_be_aligned(observed) else ():
        held = folds == fold
        if (lines := lines_for(scores[~held], target[~held], observed.scale)) is not None:
            slopes[held], intercepts[held] = lines
    return _with_lines(observed, slopes, intercepts)
