"""Reads a table of comparisons: `a, b, winner`, with optional `rater`, `confidence` and `same_pair`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.layout import Readings
from calibrator.core.sample import fold
from calibrator.core.strict import digest
from calibrator.core.words import column_key, plural
from calibrator.files.columns import Column, Columns, is_missing, listed, read_columns
from calibrator.files.paths import nested, with_paths
from calibrator.files.tables import parse_number, read_table
from calibrator.files.winners import Winner, winners_in

_RATER_NAMES = ("rater", "judge", "annotator")
_WINNER_NAMES = ("winner", "胜者", "获胜者", "победитель")
_MOST_VERDICTS = 5
_MOST_NOTES = 5
_SIDES = (("a", "b"), ("1", "2"), ("left", "right"))


class _Export(NamedTuple):
    name: str
    a: str
    b: str
    winner: tuple[str, ...]
    values: tuple[str, ...] = ()


_EXPORTS = (
    _Export("Arena", "model_a", "model_b", ("winner",)),
    _Export("Arena", "model_a", "model_b", ("winner_model_a", "winner_model_b", "winner_tie")),
    _Export("MT-Bench", "model_1", "model_2", ("g1_winner", "g2_winner")),
    _Export("AlpacaEval", "generator_1", "generator_2", ("preference",), ("1", "2", "0")),
)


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


class ComparisonsFile(NamedTuple):
    comparisons: list[Comparison]
    read: list[str]
    """What was read. It is said before the ranking."""
    notes: list[str]


def read_comparisons(
    path: Path,
    *,
    a: str | None = None,
    b: str | None = None,
    winner: Sequence[str] = (),
    winner_values: Sequence[str] = (),
    rater_column: str | None = None,
    rater: str | None = None,
    weighted: bool = False,
    encoding: str | None = None,
) -> ComparisonsFile:
    """`a`, `b`, `winner` and `rater_column` name columns or paths. Confidences are read only if `weighted`."""
    options = {"a": a, "b": b, "winner": list(winner), "rater_column": rater_column}
    named = [name for name in (a, b, *winner, rater_column) if name]
    likely = ["a", "b", "model_a", "model_b", "winner", "rater", "confidence", *named]
    table = read_columns(with_paths(read_table(path, likely, encoding), named))
    asker = _Asker(table, {name: value for name, value in options.items() if value})
    export = None if table.find(["a"]) else next((own for own in _EXPORTS if _is_from(own, table)), None)
    if export and not winner:
        winner, winner_values = export.winner, winner_values or export.values
    if export and not (a or b):
        a, b = export.a, export.b
    first, second = (table.named(a or "a"), table.named(b or "b")) if a or b else asker.item_columns()
    if first is second:
        raise CalibratorError(f"{table.source}: both items are to come from {first.name!r}. Name two columns.")
    verdicts = [table.named(name) for name in winner] or [table.find(_WINNER_NAMES) or asker.no_winner(first, second)]
    raters = table.named(rater_column) if rater_column else table.find(_RATER_NAMES)
    names = _rater_names(raters or table.named("rater"), rater, table.source) if raters or rater is not None else None

    notes: list[str] = []
    sides = [(first.name, second.name), *([(export.a, export.b)] if export else [])]
    winners = winners_in(table, verdicts, (first, second), sides, winner_values, asker.given, notes)
    labels, blank = table.find(["same_pair"]), [""] * len(table.rows)
    # Our own comparisons carry `same_pair`, and their items are ids, which may differ in case alone.
    items = (first.cells(), second.cells()) if labels else _one_spelling(first.cells(), second.cells(), notes)
    confidences = _confidences(table) if weighted else [None] * len(blank)
    rows = map(Comparison, *items, winners, names or blank, confidences, labels.cells() if labels else blank)
    kept = [row for row in rows if rater in (None, row.rater)]

    kind = f" as an export from {export.name}" if export else ""
    ids = list(dict.fromkeys(item for row in kept for item in row[:2] if item))
    read = [
        f"Read {path.name}{kind}: {plural(len(kept), 'comparison')}, with the winner in {listed(verdicts)}.",
        f"{plural(len(ids), 'item')}, from {first.name!r} and {second.name!r}: {listed(ids)}.",
    ]
    if raters and (judges := list(dict.fromkeys(row.rater for row in kept if row.rater))):
        read.append(f"{plural(len(judges), 'rater')}, from {raters.name!r}: {listed(judges)}.")
    if len(kept) < len(blank):
        read.append(f"Left out: {plural(len(blank) - len(kept), 'row')} of other raters.")
    return ComparisonsFile(kept, read, notes)


def _is_from(export: _Export, table: Columns) -> bool:
    return all(table.find([name]) for name in (export.a, export.b, *export.winner))


def _rater_names(column: Column, wanted: str | None, source: str) -> list[str]:
    # MT-Bench names a judge by its model and its prompt, which differs from turn to turn.
    names = [str(parts[0]) if isinstance(parts := nested(cell), list) and parts else cell for cell in column.values]
    if wanted is not None and wanted not in names:
        shown = ", ".join(repr(name[:60]) for name in list(dict.fromkeys(names))[:20])
        raise CalibratorError(f"{source} has no rater {wanted!r}. Name one of: {shown}.")
    return [names[code] for code in column.codes.tolist()]


class _Asker(NamedTuple):
    table: Columns
    given: dict[str, Any]

    def error(self, cause: str, readings: Sequence[tuple[str, dict[str, Any]]]) -> CalibratorError:
        whole = Readings.keeping(self.given, readings[:6])
        return CalibratorError(f"{self.table.source}: {cause}", Remedy.CHOOSE_READING, whole)

    def item_columns(self) -> tuple[Column, Column]:
        """`a` and `b`, or else the only two that are named like model_a and model_b."""
        by_key = {column_key(column.name): column for column in self.table.all if "winner" not in column.name}
        if {"a", "b"} <= set(by_key):
            return by_key["a"], by_key["b"]
        if "loser" in by_key:
            return self.table.named("winner"), by_key["loser"]
        for one, other in _SIDES:
            twins = {key: key.removesuffix(one) + other for key in by_key if key.endswith(one)}
            found = [(by_key[key], by_key[twin]) for key, twin in twins.items() if twin in by_key]
            if len(found) > 1:
                readings = [(f"{a.name!r} and {b.name!r} do", {"a": a.name, "b": b.name}) for a, b in found]
                raise self.error("several columns could name the items.", readings)
            if found:
                return found[0]
        cause = f"no two columns are headed as the items, such as a and b. Its columns are: {listed(self.table.all)}."
        raise self.error(cause, [("Name the two", {"a": "COLUMN", "b": "COLUMN"})])

    def no_winner(self, first: Column, second: Column) -> Column:
        items = {*first.values, *second.values}
        others = self.table.without([first, second]).all
        likely = [own for own in others if len(set(own.values) - items) <= _MOST_VERDICTS and len(own.values) > 1]
        readings = [(f"{own.name!r} holds it", {"winner": [own.name]}) for own in likely]
        cause = f"no column is headed 'winner'. Its columns are: {listed(self.table.all)}."
        raise self.error(cause, readings or [("Name its column", {"winner": ["COLUMN"]})])


def _one_spelling(first: list[str], second: list[str], notes: list[str]) -> tuple[list[str], list[str]]:
    """Names that differ only in case are one item, unless some such pair is compared, which shows that case counts."""
    forms: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for pair in zip(first, second, strict=True) for name in pair):
        forms.setdefault(fold(name), []).append(name)
    if not (alike := [" and ".join(repr(name[:60]) for name in own) for own in forms.values() if len(own) > 1]):
        return first, second
    if any(a != b and fold(a) == fold(b) for a, b in set(zip(first, second, strict=True))):
        notes.append(
            f"Names that differ only in case, such as {alike[0]}, are kept apart, since two such are compared."
        )
        return first, second
    notes += [f"{names} are read as one item." for names in alike[:_MOST_NOTES]]
    notes += [f"So are {len(alike) - _MOST_NOTES:,} more that differ only in case."] * (len(alike) > _MOST_NOTES)
    spelling = {name: own[0] for own in forms.values() for name in own}
    return [spelling[name] for name in first], [spelling[name] for name in second]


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
