"""Tables that show where raters part on one dimension."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from calibrator.agreement.scores import DimensionScores
from calibrator.stats.arrays import Ints
from calibrator.stats.divergence import gaps, is_divergent
from calibrator.stats.subgroups import bin_attribute


def distribution(observed: DimensionScores) -> pd.DataFrame:
    rows, levels = [], observed.scale.labels
    for rater in observed.raters:
        positions = observed.scale.positions(observed.column(rater))
        counts = np.bincount(positions[positions >= 0], minlength=len(levels))
        rows += [(rater, level, int(count)) for level, count in zip(levels, counts, strict=True)]
    return pd.DataFrame(rows, columns=["rater", "level", "samples"])


def by_attribute(observed: DimensionScores, labels: Sequence[str], gap: float) -> pd.DataFrame:
    """The share of divergent samples at each of an attribute's `labels`, the commonest label first."""
    table = pd.DataFrame({"value": labels, "split": is_divergent(observed.scores, gap)})
    table = table[~np.isnan(gaps(observed.scores)) & (table["value"] != "")]
    counts = table.groupby("value").agg(samples=("split", "size"), divergent=("split", "sum"), share=("split", "mean"))
    return counts.sort_values("samples", ascending=False, kind="stable").reset_index()


def attribute_labels(observed: DimensionScores) -> dict[str, list[str]]:
    """Each attribute's value for every sample, with numbers binned. Ids and free text are left out."""
    binned = {name: bin_attribute(values) for name, values in observed.attributes().items()}
    return {name: labels for name, labels in binned.items() if 1 < len(set(labels)) <= max(2, len(labels) // 2)}


def ranked_rows(observed: DimensionScores) -> Ints:
    """Every row, the widest gap first and rows with no gap to measure last."""
    return np.argsort(-np.nan_to_num(gaps(observed.scores), nan=-1), kind="stable")
