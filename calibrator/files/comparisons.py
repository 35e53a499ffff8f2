"""Reads a table of comparisons: `a, b, winner`, with optional `rater`, `confidence` and `same_pair`."""

from pathlib import Path
from typing import Literal, NamedTuple

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.strict import digest
from calibrator.core.words import column_key
from calibrator.files.columns import Column, Columns, is_missing, read_columns
from calibrator.files.tables import parse_number, read_table

Winner = Literal["a", "b", "tie"]
OUTCOMES: dict[Winner, float] = {"a": 1.0, "tie": 0.5, "b": 0.0}
TIES = ("tie", "draw", "equal", "平局", "ничья")

_RATER_NAMES = ("rater", "judge", "annotator")


class Comparison(NamedTuple):
    """`a` was shown first. A failed comparison has no winner."""

    a: str
    b: str
    winner: Winner | None
    rater: str = ""
    confidence: float | None = None
    same_pair: str = ""
    """Comparisons of two items that share this label are one piece of evidence between them."""
    reason: str = ""
    error: str | None = None


def read_comparisons(
    path: Path,
    a: str | None = None,
    b: str | None = None,
    rater: str | None = None,
    weighted: bool = False,
    encoding: str | None = None,
) -> list[Comparison]:
    """`a` and `b` name the items' columns. Confidences are read only if `weighted`."""
    table = read_columns(read_table(path, [a or "a", b or "b", "winner", "rater", "confidence"], encoding))
    first, second = (table.named(a or "a"), table.named(b or "b")) if a or b else _item_columns(table)
    if first is second:
        raise CalibratorError(f"{table.source}: both items are to come from {first.name!r}. Name two columns.")
    raters = table.find(_RATER_NAMES) or (None if rater is None else table.named("rater"))
    if raters and rater is not None and rater not in raters.values:
        shown = ", ".join(repr(name[:60]) for name in raters.values[:20])
        raise CalibratorError(f"{table.source} has no rater {rater!r}. Name one of: {shown}.")
    blank = [""] * len(table.rows)
    columns = (
        _cells(first),
        _cells(second),
        _winners(table, first, second),
        _cells(raters) if raters else blank,
        _confidences(table) if weighted else [None] * len(blank),
        _cells(labels) if (labels := table.find(["same_pair"])) else blank,
    )
    return [row for row in map(Comparison, *columns) if rater in (None, row.rater)]


def _cells(column: Column) -> list[str]:
    return [column.values[code] for code in column.codes.tolist()]


def _item_columns(table: Columns) -> tuple[Column, Column]:
    """`a` and `b`, or else the only two that are named like model_a and model_b."""
    by_key = {column_key(column.name): column for column in table.all}
    found = {
        key: (by_key[key], by_key[key[:-1] + "b"]) for key in by_key if key[-1:] == "a" and key[:-1] + "b" in by_key
    }
    if "a" in found or not found:
        return table.named("a"), table.named("b")
    if len(found) > 1:
        cause = f"{table.source}: several columns could name the items."
        one, other, *_ = ([column.name for column in pair] for pair in found.values())
        raise CalibratorError(cause, Remedy.NAME_ITEM_COLUMNS, *one, *other)
    return next(iter(found.values()))


def _winners(table: Columns, first: Column, second: Column) -> list[Winner | None]:
    winner = table.named("winner")
    words: dict[str, Winner] = {column_key(first.name): "a", column_key(second.name): "b", "a": "a", "b": "b"}
    words |= dict.fromkeys(TIES, "tie")
    as_word = {cell: words.get(column_key(cell)) for cell in winner.values}
    readings: list[tuple[Winner | None, Winner | None]] = []
    for row, a, b, cell in zip(table.rows.tolist(), _cells(first), _cells(second), _cells(winner), strict=True):
        by_word = as_word[cell]
        by_id: Winner | None = None if not cell else "a" if cell == a else "b" if cell == b else None
        if not (by_word or by_id or is_missing(cell)):
            raise CalibratorError(
                f"{table.source}, row {row}: the winner {cell[:60]!r} is neither {a[:60]!r} nor {b[:60]!r}. "
                "Write a, b, tie or the winner's id, or leave it empty."
            )
        if (by_word or by_id) and not (a and b):
            raise CalibratorError(f"{table.source}, row {row}: an item's id is empty. Add it, or remove the row.")
        readings.append((by_word, by_id))
    return _settled(table, readings)


def _settled(table: Columns, readings: list[tuple[Winner | None, Winner | None]]) -> list[Winner | None]:
    """Where an item is itself called "a" or "b", the other rows show whether the file names columns or items."""
    kinds = set(readings)
    names_columns = any(by_word in ("a", "b") and not by_id for by_word, by_id in kinds)
    names_items = any(by_id and not by_word for by_word, by_id in kinds)
    if names_columns == names_items:
        for row, (by_word, by_id) in zip(table.rows.tolist(), readings, strict=True):
            if by_word and by_id and by_word != by_id:
                raise CalibratorError(
                    f"{table.source}, row {row}: the winner could mean either item, since one is called "
                    f"{by_word!r}. Give that item another id."
                )
    return [(by_id or by_word) if names_items else (by_word or by_id) for by_word, by_id in readings]


def _confidences(table: Columns) -> list[float | None]:
    column = table.named("confidence")
    numbers: list[float | None] = []
    for code, cell in enumerate(column.values):
        number = parse_number(cell.removesuffix("%"))
        if not is_missing(cell) and (number is None or number < 0):
            raise table.error(
                column.codes == code, f"the confidence {cell[:60]!r} is not a number from 0 up. Mend it, or clear it."
            )
        numbers.append(number / 100 if number and cell.endswith("%") else number)
    return [numbers[code] for code in column.codes.tolist()]


def pair_label(a: str, b: str) -> str:
    return f"p{digest(sorted([a, b]))[:8]}"
