"""What the cells of a table of comparisons say of who won."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.labels import pass_or_fail
from calibrator.core.layout import Reading, Readings
from calibrator.core.sample import fold
from calibrator.core.words import column_key
from calibrator.files.columns import Column, Columns, is_missing, listed
from calibrator.files.tables import parse_number

Winner = Literal["a", "b", "tie"]
OUTCOMES: dict[Winner, float] = {"a": 1.0, "tie": 0.5, "b": 0.0}
TIES = ("tie", "draw", "equal", "平局", "ничья")

_IN_ORDER: tuple[Winner, ...] = ("a", "b", "tie")
_ARENA_TIE = re.compile(r"tie ?\(.*\)|both[ _]?(?:bad|good)", re.IGNORECASE)


def winners_in(
    table: Columns,
    columns: Sequence[Column],
    items: tuple[Column, Column],
    sides: Sequence[tuple[str, str]],
    values: Sequence[str],
    given: Mapping[str, Any],
    notes: list[str],
) -> list[Winner | None]:
    """`sides` are further words for a and b. `values` are the user's for a, b and a tie, among the options `given`."""
    if values and (not 2 <= len(values) <= 3 or len(set(map(_key, values))) < len(values)):
        raise CalibratorError("Give two or three different winner values: for the first item, the second and a tie.")
    if len(columns) > 1 and not values and all(_is_flag(column) for column in columns):
        return _flagged(table, columns)
    words: dict[str, Winner] = dict.fromkeys(TIES, "tie")
    for pair in [values] if values else [*sides, ("a", "b"), *(("1", "2") for a, _ in sides if a.endswith("1"))]:
        words |= dict(zip(map(_key, pair), _IN_ORDER, strict=False))
    each = [_verdicts(table, column, items, words, bool(values), given, notes) for column in columns]
    if len(each) == 1:
        return each[0]
    notes.append(f"A row is a tie unless {listed(columns)} agree, and has no winner if one of them has none.")
    return [None if None in own else own[0] if len(set(own)) == 1 else "tie" for own in zip(*each, strict=True)]


def _key(cell: str) -> str:
    return column_key(cell) if (number := parse_number(cell)) is None else f"{number:.15g}"


def _flag(cell: str) -> float | None:
    return 0 if is_missing(cell) else {"0": 0, "1": 1}.get(_key(cell), pass_or_fail(cell))


def _is_flag(column: Column) -> bool:
    cells = [cell for cell in column.cells() if not is_missing(cell)]
    return sum(_flag(cell) is not None for cell in cells) >= len(cells) / 2 and "2" not in map(_key, column.values)


def _flagged(table: Columns, columns: Sequence[Column]) -> list[Winner | None]:
    """A column each for the first item, the second and perhaps a tie."""
    if len(columns) > len(_IN_ORDER):
        raise CalibratorError(f"{table.source}: name at most three columns of flags: first item, second item, tie.")
    winners: list[Winner | None] = []
    flags = [{cell: _flag(cell) for cell in column.values} for column in columns]
    for row, *cells in zip(table.rows.tolist(), *(column.cells() for column in columns), strict=True):
        if odd := [cell for own, cell in zip(flags, cells, strict=True) if own[cell] is None]:
            raise CalibratorError(f"{table.source}, row {row}: {odd[0][:60]!r} is no flag. Write 0 or 1.")
        marked = [side for side, own, cell in zip(_IN_ORDER, flags, cells, strict=False) if own[cell]]
        if len(marked) > 1:
            raise CalibratorError(f"{table.source}, row {row}: more than one of {listed(columns)} is set. Keep one.")
        winners.append(marked[0] if marked else None)
    return winners


def _verdicts(
    table: Columns,
    winner: Column,
    items: tuple[Column, Column],
    words: Mapping[str, Winner],
    are_named: bool,
    given: Mapping[str, Any],
    notes: list[str],
) -> list[Winner | None]:
    as_word = {cell: "tie" if _ARENA_TIE.fullmatch(cell) else words.get(_key(cell)) for cell in winner.values}
    between = {cell: side for cell, word in as_word.items() if not word and (side := _nearer(cell, words))}
    if any(side != "tie" for side in between.values()):
        notes.append(
            f"A number in {winner.name!r} that lies between the two sides' counts as a whole win for the nearer."
        )
    as_word |= between
    keys = {cell: fold(cell) for column in (winner, *items) for cell in column.values}
    readings: list[tuple[Winner | None, Winner | None]] = []
    for row, a, b, cell in zip(table.rows.tolist(), items[0].cells(), items[1].cells(), winner.cells(), strict=True):
        by_word: Winner | None = as_word[cell]
        by_id: Winner | None = None
        if cell and not are_named:
            by_id = "a" if cell == a else "b" if cell == b or keys[cell] == keys[b] else None
            by_id = by_id or ("a" if keys[cell] == keys[a] else None)
        if not (by_word or by_id or is_missing(cell) or keys[cell] == "error"):
            cause = f"{table.source}, row {row}: the winner {cell[:60]!r} is neither {a[:60]!r} nor {b[:60]!r}."
            raise _unknown(cause, winner, are_named, given)
        if (by_word or by_id) and not (a and b):
            raise CalibratorError(f"{table.source}, row {row}: an item's id is empty. Add it, or remove the row.")
        readings.append((by_word, by_id))
    return _settled(table, readings)


def _nearer(cell: str, words: Mapping[str, Winner]) -> Winner | None:
    """Such as 1.93, where 1 and 2 stand for the items."""
    ends = {side: number for word, side in words.items() if (number := parse_number(word)) is not None}
    if (number := parse_number(cell)) is None or not {"a", "b"} <= set(ends):
        return None
    share = (number - ends["a"]) / (ends["b"] - ends["a"])
    return None if not 0 < share < 1 else "a" if share < 0.5 else "b" if share > 0.5 else "tie"


def _unknown(cause: str, winner: Column, are_named: bool, given: Mapping[str, Any]) -> CalibratorError:
    if are_named:
        return CalibratorError(f"{cause} Nor is it among the winner values. Mend it, or leave it empty.")
    cause += " Write a, b, tie or the winner's id, or leave it empty."
    cells = sorted({_key(cell) for cell in winner.values if not is_missing(cell)} - set(TIES))
    readings = [Reading("The cells for the first item, the second and a tie are", {"winner_values": ["A", "B", "TIE"]})]
    if len(cells) == 2:
        pairs = cells, cells[::-1]
        readings = [Reading(f"{a!r} means that the first item won", {"winner_values": [a, b]}) for a, b in pairs]
    return CalibratorError(cause, Remedy.CHOOSE_READING, Readings.keeping(given, readings))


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
