"""The scales of recorded ratings, given or inferred, and the scores that do not belong on them."""

import math

import pandas as pd

from calibrator.errors import CalibratorError
from calibrator.scale import Scale
from calibrator.story import plural

LEAST_GAP = 4
RARE = 0.03

_WAY_OUT = "give the scale with --scale, and leave such scores out with --drop-off-scale."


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
    stray: pd.Series[bool] = ((scores < 0) & (low >= 0)) | (scores > high + 3 * max(high - low, LEAST_GAP))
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
    """Of the sorted, distinct `values`, the whole numbers at either end that no usual scale would hold."""
    negative, rest = [value for value in values if value < 0], [value for value in values if value >= 0]
    # A scale of verdicts, or one from -2 to 2 whose lowest score was never given.
    balanced = negative == [-1] and set(rest) <= {0, 1, 2}
    mirrored = any(-value in rest for value in negative) and len(negative) > 1
    low = negative if len(negative) <= 2 and len(rest) > 1 and not (balanced or mirrored) else []
    high = next((rest[-count:] for count in (2, 1) if _stand_apart(rest[:-count], rest[-count:])), [])
    return [*low, *high] if all(value % 1 == 0 for value in low + high) else []


def _stand_apart(usual: list[float], highest: list[float]) -> bool:
    """Two scores are too few to show a scale's steps, unless the next is far beyond them."""
    if len(usual) < 2:
        return False
    span = usual[-1] - usual[0]
    return highest[0] - usual[-1] >= max(span, LEAST_GAP) * (1 if len(usual) > 2 else 2)


def doubt_about_strays(table: pd.DataFrame) -> str | None:
    """Failure codes that were averaged with true scores cannot be told from a scale's far end."""
    strays = table[table["score"].groupby(table["dimension"], observed=True).transform(_is_stray).astype(bool)]
    if strays.empty:
        by_dimension = table["score"].dropna().groupby(table["dimension"], observed=True)
        if any(set(own.unique()) == {-1, 0, 1} for _, own in by_dimension):
            return f"These figures count -1 as a score beside 0 and 1. If it stands for a failed rating, {_WAY_OUT}"
        return None
    first = strays.nsmallest(1, "row").iloc[0]
    return (
        f"These figures count {plural(len(strays), 'score')} far from the rest, such as {first['score']:g} on row "
        f"{first['row']}. If those stand for failed ratings, {_WAY_OUT}"
    )
