"""Tables that show where raters part on one dimension."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from calibrator.agreement.scores import DimensionScores
from calibrator.core.ratings import NOT_APPLICABLE
from calibrator.files.sample_columns import is_named_like_an_id
from calibrator.stats.arrays import Ints
from calibrator.stats.subgroups import bin_attribute


def distribution(observed: DimensionScores) -> pd.DataFrame:
    rows, levels = [], observed.scale.labels
    for column, rater in enumerate(observed.raters):
        positions = observed.scale.positions(observed.column(rater))
        counts = np.bincount(positions[positions >= 0], minlength=len(levels))
        rows += [(rater, level, int(count)) for level, count in zip(levels, counts, strict=True)]
        if observed.inapplicable is not None:
            rows.append((rater, NOT_APPLICABLE, int(observed.inapplicable[:, column].sum())))
    return pd.DataFrame(rows, columns=["rater", "level", "samples"])


def confusion(observed: DimensionScores, a: str, b: str) -> tuple[Ints, list[str]]:
    return observed.confusion(*(observed.answers[:, list(observed.raters).index(rater)] for rater in (a, b)))


def pairs_that_meet(observed: DimensionScores) -> list[tuple[str, str]]:
    """Those that answered some sample in common. In a crowd, most pairs never do."""
    answered = (~np.isnan(observed.answers)).astype(np.float32)
    return [(observed.raters[a], observed.raters[b]) for a, b in np.argwhere(np.triu(answered.T @ answered, 1))]


def by_attribute(
    observed: DimensionScores, labels: Sequence[str], gap: float, named: Collection[str] = ()
) -> pd.DataFrame:
    """The share of divergent samples at each of an attribute's `labels`: those `named`, then the commonest."""
    table = pd.DataFrame({"value": labels, "split": observed.splits(gap)})
    table = table[~np.isnan(observed.gaps) & (table["value"] != "")]
    counts = table.groupby("value").agg(samples=("split", "size"), divergent=("split", "sum"), share=("split", "mean"))
    counts = counts.sort_values("samples", ascending=False, kind="stable").reset_index()
    return counts.sort_values("value", key=lambda values: ~values.isin(named), kind="stable")


def attribute_labels(observed: DimensionScores) -> dict[str, list[str]]:
    """Each attribute's value for every sample, with numbers binned."""
    return {name: bin_attribute(values) for name, values in observed.attributes().items()}


def telling_attributes(labels: Mapping[str, Sequence[str]], blamed: Sequence[str] = ()) -> list[str]:
    """Those `blamed`, then those whose values many samples share, which leaves out free text. Ids come last."""
    shared = (name for name, own in labels.items() if 1 < len(set(own)) <= max(2, len(own) // 2))
    names = dict.fromkeys([*(name for name in blamed if name in labels), *shared])
    return sorted(names, key=lambda name: (name not in blamed, is_named_like_an_id(name)))


def ranked_rows(observed: DimensionScores) -> Ints:
    """Every row, the widest gap first and rows with no gap to measure last."""
    return np.argsort(-np.nan_to_num(observed.gaps, nan=-1), kind="stable")
