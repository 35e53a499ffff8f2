"""Tables that show where raters part on one dimension."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from calibrator.loop.observed import Observed
from calibrator.rubric import level_scores
from calibrator.stats.arrays import Floats, Ints
from calibrator.stats.divergence import gaps, is_divergent
from calibrator.stats.subgroups import bin_attribute


def nearest_levels(scores: Floats, levels: Sequence[str]) -> Ints:
    """Each score's position among the level labels; -1 for a failed rating."""
    bands = [level_scores(label) for label in levels]
    edges = [(lower[-1] + upper[0]) / 2 for lower, upper in pairwise(bands)]
    return np.where(np.isnan(scores), -1, np.digitize(scores, edges))


def confusion(observed: Observed, a: str, b: str, levels: Sequence[str]) -> Ints:
    """How many samples `a` put at each level (rows) while `b` put them at each level (columns)."""
    rows, columns = (nearest_levels(observed.column(rater), levels) for rater in (a, b))
    both = (rows >= 0) & (columns >= 0)
    size = len(levels)
    return np.bincount(rows[both] * size + columns[both], minlength=size * size).reshape(size, size)


def distribution(observed: Observed, levels: Sequence[str]) -> pd.DataFrame:
    rows = []
    for rater in observed.raters:
        positions = nearest_levels(observed.column(rater), levels)
        counts = np.bincount(positions[positions >= 0], minlength=len(levels))
        rows += [(rater, level, int(count)) for level, count in zip(levels, counts, strict=True)]
    return pd.DataFrame(rows, columns=["rater", "level", "samples"])


def by_attribute(observed: Observed, labels: Sequence[str], gap: float) -> pd.DataFrame:
    """The share of divergent samples at each of an attribute's `labels`, the commonest label first."""
    table = pd.DataFrame({"value": labels, "split": is_divergent(observed.scores, gap)})
    table = table[~np.isnan(gaps(observed.scores)) & (table["value"] != "")]
    counts = table.groupby("value").agg(samples=("split", "size"), divergent=("split", "sum"), share=("split", "mean"))
    return counts.sort_values("samples", ascending=False, kind="stable").reset_index()


def attribute_labels(observed: Observed) -> dict[str, list[str]]:
    """Each attribute's value for every sample, with numbers binned. Ids and free text are left out."""
    binned = {name: bin_attribute(values) for name, values in observed.attributes().items()}
    return {name: labels for name, labels in binned.items() if 1 < len(set(labels)) <= max(2, len(labels) // 2)}


def ranked_rows(observed: Observed) -> Ints:
    """Every row, the widest gap first and rows with no gap to measure last."""
    return np.argsort(-np.nan_to_num(gaps(observed.scores), nan=-1), kind="stable")
