"""The scales of recorded ratings, given or inferred, and the scores that do not belong on them."""

import math

import pandas as pd

from calibrator.errors import CalibratorError
from calibrator.scale import Scale
from calibrator.story import plural

LOW_CODES = (-1, -9, -99, -999, -9999)
HIGH_CODES = (99, 999, 9999)
RARE = 0.03


def is_whole(scores: "pd.Series[float]") -> bool:
    return not (scores % 1 > 0).any()


def inferred_scale(scores: "pd.Series[float]") -> Scale:
    """Without the strays, which would loosen every threshold on gaps."""
    usual = scores[~_is_stray(scores)]
    low, high = (math.floor(usual.min()), math.ceil(usual.max())) if len(usual) else (0, 0)
    return Scale.between(low, high, is_whole(scores))


def _is_stray(scores: "pd.Series[float]") -> "pd.Series[bool]":
    """Rare, and below zero or far above the rest."""
    low, high = scores.quantile([RARE, 1 - RARE])
    stray: pd.Series[bool] = ((scores < 0) & (low >= 0)) | ((scores > 3 * high - 2 * low) & (high > low))
    return stray


def refuse_failure_codes(table: pd.DataFrame, source: str) -> None:
    """Files often record a failed rating as -1 or 99. Only their owner knows whether this one does."""
    for name, own in table.groupby("dimension", observed=True):
        values = sorted(own["score"].dropna().unique())
        if codes := _failure_codes(values):
            coded, rest = own[own["score"].isin(codes)], [value for value in values if value not in codes]
            first = coded.nsmallest(1, "row").iloc[0]
            raise CalibratorError(
                f"{source}, row {first['row']}: {first['score']:g} looks like the code of a failed rating, since the "
                f"other scores of {name} run from {rest[0]:g} to {rest[-1]:g} "
                f"({plural(len(coded), 'such score')} there). Give the scale with --scale, such as "
                f"{math.floor(rest[0])}:{math.ceil(rest[-1])}, and leave them out with --drop-off-scale. "
                "If they are true scores, give a scale that holds them."
            )


def _failure_codes(values: list[float]) -> list[float]:
    """Those of the sorted, distinct `values` that are usual codes and that no usual scale would hold."""
    rest = [value for value in values if value not in LOW_CODES + HIGH_CODES]
    if len(rest) < 2:
        return []
    # A scale of verdicts, or one from -2 to 2 whose lowest score was never given.
    balanced = set(rest) <= {0, 1, 2} and 0 in rest
    low = [code for code in LOW_CODES if rest[0] >= 0 and not (code == -1 and balanced)]
    high = [code for code in HIGH_CODES if code > 3 * rest[-1]]
    return [value for value in values if value in low + high]


def doubt_about_strays(table: pd.DataFrame) -> str | None:
    """Failure codes that were averaged with true scores cannot be told from a scale's far end."""
    strays = table[table["score"].groupby(table["dimension"], observed=True).transform(_is_stray).astype(bool)]
    if strays.empty:
        return None
    first = strays.nsmallest(1, "row").iloc[0]
    return (
        f"These figures count {plural(len(strays), 'score')} far from the rest, such as {first['score']:g} on row "
        f"{first['row']}. If those stand for failed ratings, give the scale with --scale, and leave them out "
        "with --drop-off-scale."
    )
