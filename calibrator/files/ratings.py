"""Reads a table of ratings, long or wide."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from calibrator.core.errors import CalibratorError
from calibrator.core.words import column_key
from calibrator.files.columns import Column, Columns, is_missing, read_columns, recoded
from calibrator.files.failures import failed_ratings
from calibrator.files.rating_layout import HEADER_NAMES, Layout, ScoreColumn, find_layout
from calibrator.files.tables import read_table
from calibrator.stats.arrays import Floats, Mask

MAX_SCORE = 1e9

_CELL = ["sample_id", "rater", "dimension", "version"]
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average", "avg", "合计", "总计", "平均", "平均分")
_SUMMARY = re.compile(
    r"(?:panel|consensus|majority|ensemble|mean|average|avg|median|total|sum)(?:[\W_].*|score)?"
    r"|(?:平均|均分|均值|总分|合计|共识|多数|средн|итог|консенсус).*"
    r"|(?P<of>.+?)[\W_]?(?:mean|average|avg|median|平均分?)",
    re.IGNORECASE,
)
_ABOUT_A_RATING = ("reason", "error", "rawscore")
_COMMENTS = (
    *("reason", "reasons", "comment", "comments", "rationale", "explanation", "justification", "feedback", "why"),
    *("note", "notes", "remark", "remarks", "评语", "理由", "点评", "备注", "комментарий", "обоснование"),
)


@dataclass(frozen=True)
class RatingsFile:
    source: str
    table: pd.DataFrame
    """As from `read_ratings`. The four columns of names are categorical, in order of first appearance."""
    details: dict[str, list[str]]
    """The other columns that have one value a sample, in the order of the ids' categories."""
    notes: list[str]
    records_failures: bool
    """Whether it says of some empty scores that they were asked for and failed."""

    def names(self, column: str) -> list[str]:
        return list(self.table[column].cat.categories)

    def versions(self) -> list[str]:
        """By number if they differ only in one, as v2 and v10 do; otherwise as the file has them."""
        names = [name for name in self.names("version") if name]
        if len({re.sub(r"\d+(\.\d+)*", "0", name) for name in names}) > 1:
            return names
        return sorted(names, key=lambda name: [(len(digits), digits) for digits in re.findall(r"0*(\d+)", name)])


def summary_raters(raters: Sequence[str]) -> list[str]:
    """Those named as the mean or vote of two or more others. They agree with each, and would flatter every figure."""
    matches = {name: match for name in raters if (match := _SUMMARY.fullmatch(name))}
    others = [name for name in raters if name not in matches]
    return [name for name, match in matches.items() if sum(own.startswith(match["of"] or "") for own in others) > 1]


def read_ratings(path: Path, dimensions: Collection[str] = (), reasons: bool = False) -> pd.DataFrame:
    """The columns sample_id, rater, dimension, score (NaN if empty), version ("" if none), row and any reason."""
    return read_ratings_file(path, dimensions, reasons=reasons).table


def read_ratings_file(
    path: Path,
    dimensions: Collection[str] = (),
    score_columns: Sequence[str] = (),
    encoding: str | None = None,
    reasons: bool = False,
) -> RatingsFile:
    """`dimensions` are the rubric's, if there is one. `score_columns` settles which columns hold scores."""
    table = read_columns(read_table(path, [*HEADER_NAMES, *dimensions, *score_columns], encoding))
    layout = find_layout(table, dimensions, score_columns)
    notes = [layout.note] if layout.note else []
    version = layout.version and recoded(
        "version", ["" if is_missing(value) else value for value in layout.version.values], layout.version.codes
    )
    ids = _filled(table, layout.ids)
    if len(layout.scores) > 1 and column_key(last := ids.cell(-1)).rstrip(":") in _TOTALS:
        raise CalibratorError(
            f"{table.source}, row {table.rows[-1]}: {last!r} looks like a summary of the rows above. "
            "Remove the row, or give the sample another id."
        )
    raters = [_filled(table, own.rater) for own in layout.scores]
    named = [_filled(table, own.dimension) for own in layout.scores]
    width = len(layout.scores)
    failed = failed_ratings(table, layout, notes)
    scores = [_scores(table, own.scores, mask) for own, mask in zip(layout.scores, failed, strict=True)]
    ratings = pd.DataFrame(
        {
            "sample_id": pd.Categorical.from_codes(np.tile(ids.codes, width), pd.Index(ids.values)),
            "rater": _names(raters, (), notes),
            "dimension": _names(named, dimensions, notes),
            "score": np.concatenate(scores),
            "version": _names([version or _constant(table, "")] * width, (), notes),
            "row": np.tile(table.rows, width),
        }
    )
    if reasons:
        ratings["reason"] = [reason for own in layout.scores for reason in _reasons(table, layout, own)]
    others = [column for column in layout.others if column_key(column.name) not in _ABOUT_A_RATING]
    details = {column.name: values for column in others if (values := column.per(ids))}
    raw = [column for column in layout.others if column_key(column.name).startswith("rawscore")]
    if any(not any(np.array_equal(column.numbers, own, equal_nan=True) for own in scores) for column in raw):
        notes.append("These scores are aligned, and so are the figures. The judges' own scores are under raw_score.")
    failures = any(mask.any() for mask in failed)
    return RatingsFile(table.source, _one_a_cell(ratings, table.source), details, notes, failures)


def _reasons(table: Columns, layout: Layout, own: ScoreColumn) -> list[str]:
    """From the columns named for these scores, such as clarity_comment, or else from those of the whole row."""
    others = Columns(table.source, layout.others, table.rows)
    owners = [name for name in (own.scores.name, own.rater, own.dimension) if isinstance(name, str)]
    named = [f"{owner}{joint}{name}" for owner in owners for joint in "_:." for name in _COMMENTS]
    columns = [column] if (column := others.find(named)) else [c for name in _COMMENTS if (c := others.find([name]))]
    return [" ".join(c.cell(row) for c in columns if c.filled[row]) for row in range(len(table.rows))]


def _constant(table: Columns, name: str) -> Column:
    return Column(name, [name], np.broadcast_to(np.int64(0), len(table.rows)))


def _filled(table: Columns, column: Column | str) -> Column:
    if isinstance(column, str):
        return _constant(table, column)
    if "" in column.values:
        raise table.error(column.codes == column.values.index(""), f"{column.name!r} is empty. Fill it in.")
    return column


def _names(columns: Sequence[Column], preferred: Collection[str], notes: list[str]) -> "pd.Categorical[str]":
    """The columns end to end, with one spelling of each name."""
    spellings = {column_key(name): name for name in preferred}
    places: dict[str, int] = {}
    written: dict[str, dict[str, None]] = {}
    parts = []
    for column in columns:
        names = [spellings.setdefault(column_key(value), value) for value in column.values]
        for name, value in zip(names, column.values, strict=True):
            written.setdefault(name, {})[value] = None
        parts.append(np.array([places.setdefault(name, len(places)) for name in names], dtype=np.int32)[column.codes])
    notes += [f"{' and '.join(map(repr, forms))} are read as one name." for forms in written.values() if len(forms) > 1]
    return pd.Categorical.from_codes(np.concatenate(parts), pd.Index(list(places)))


def _scores(table: Columns, column: Column, failed: Mask) -> Floats:
    bad = column.filled & ~failed & ~(np.abs(column.numbers) <= MAX_SCORE)
    if bad.any():
        cell = column.cell(int(bad.argmax()))[:60]
        raise table.error(
            bad,
            f"{cell!r} in column {column.name!r} is not a score. Write a plain number, such as 4 or 3.5, "
            "or leave it empty.",
        )
    return np.where(failed, np.nan, column.numbers)


def _one_a_cell(ratings: pd.DataFrame, source: str) -> pd.DataFrame:
    """A repeated rating counts once, and a score takes the place of an empty one."""
    repeated = ratings.duplicated(_CELL, keep=False)
    if not repeated.any():
        return ratings
    ordered = ratings[repeated].sort_values("row", kind="stable")
    scored = ordered.dropna(subset="score").drop_duplicates([*_CELL, "score"])
    if (clashes := scored.duplicated(_CELL)).any():
        second = scored[clashes].iloc[0]
        first = scored[(scored[_CELL] == second[_CELL]).all(axis=1)].iloc[0]
        raise CalibratorError(
            f"{source}, row {second['row']}: {second['rater']} gives sample {second['sample_id'][:60]!r} "
            f"{second['score']:g} on {second['dimension']}, but {first['score']:g} on row {first['row']}. "
            "Keep one, or tell them apart by rater, dimension or version."
        )
    kept = pd.concat([scored, ordered]).drop_duplicates(_CELL)
    return pd.concat([ratings[~repeated], kept]).sort_index().reset_index(drop=True)
