"""An edit can raise agreement by making the judges rate another dimension instead. Stored ratings show that."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from calibrator.agreement.checks import DUPLICATE_CORRELATION, is_duplicate
from calibrator.agreement.scores import DimensionScores
from calibrator.core.ratings import PANEL
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample
from calibrator.judging.panel import Assignment
from calibrator.project.open_project import OpenProject
from calibrator.stats.agreement import measure_agreement
from calibrator.stats.bootstrap import MIN_UNITS

MOST_SAMPLES = 300
"""Enough for a high correlation. Every edit reads every other dimension's ratings, so the work must be bounded."""
MIN_SHARED = 0.3
"""Judges who correlate less than this show too little of what they were rating."""


def duplicate_made(
    project: OpenProject, base: Rubric, edited: Rubric, name: str, samples: Sequence[Sample]
) -> str | None:
    """Why the edit to `name` must be blocked, if it must. No judge is asked."""

    def stored(rubric: Rubric, names: Sequence[str], some: Sequence[Sample] = samples) -> dict[str, DimensionScores]:
        ratings = project.panel.recall(Assignment(rubric, names, some[:MOST_SAMPLES]))
        return {own: project.as_judged(ratings, rubric.dimension(own)) for own in names}

    others = [other for other in edited.names if other != name and other in base.names]
    others = [other for other in others if edited.dimension(other).levels and base.dimension(other).levels]
    if not others or edited.dimension(name).categories:
        return None
    if project.panel.joint:
        scored = stored(edited, edited.names)
    else:
        # The edit is not in the others' requests. Without it, one reading of them serves every candidate.
        scored = stored(edited, [name]) | stored(edited.with_dimension(base.dimension(name)), others)
    own, seed = scored[name], project.settings.seed
    for other in others:
        theirs = scored[other]
        after = np.column_stack([own.scores.mean(axis=1), theirs.scores.mean(axis=1)])
        [pair] = measure_agreement(after, [name, other], groups=own.units, seed=seed).pairs
        if not is_duplicate(pair) or _go_together_for_people(own, theirs):
            continue
        # A heat has too few samples to show it, and the earlier version was scored on all of these.
        known = project.splits.of("check", base) + project.splits.of("work", base)
        if _was_about_something_else(*stored(base, [name, other], known).values()):
            return (
                f"It makes the judges score {name} as they score {other}: the two now correlate at "
                f"{pair.pearson:.2f}, and what the judges saw in {name} before was something else."
            )
    return None


def _was_about_something_else(before: DimensionScores, other: DimensionScores) -> bool:
    """Taking noise out of a dimension also brings it nearer to a related one. But then whatever the judges shared
    before went with the other dimension: their correlation was about the product of their correlations with it."""
    scores = np.column_stack([before.scores, other.scores.mean(axis=1)])
    names = [*before.raters, PANEL]
    r = {(pair.a, pair.b): pair.pearson or 0 for pair in measure_agreement(scores, names, intervals=False).pairs}
    return any(
        r[a, b] >= MIN_SHARED and r[a, PANEL] * r[b, PANEL] < r[a, b] / 2 for a, b in combinations(before.raters, 2)
    )


def _go_together_for_people(a: DimensionScores, b: DimensionScores) -> bool:
    [pair] = measure_agreement(np.column_stack([a.reference, b.reference]), ["a", "b"], intervals=False).pairs
    return pair.n >= MIN_UNITS and abs(pair.pearson or 0) > DUPLICATE_CORRELATION
