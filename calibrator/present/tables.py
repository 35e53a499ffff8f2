"""A table of results, before it is shown or written in some format."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from calibrator.core.words import half_up, number
from calibrator.present import markup
from calibrator.present.spending import money


class Figure(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None = None
    digits: int = 2
    is_mean: bool = False
    """A mean of scores is rounded as totals are."""

    def __str__(self) -> str:
        if self.value is None:
            return number(None)
        middle = half_up(self.value, self.digits) if self.is_mean else self.value
        value, *ends = (f"{own:z.{self.digits}f}" for own in (middle, *(self.interval or ())))
        return f"{value} ({' to '.join(ends)})" if ends else value


class Dollars(NamedTuple):
    value: float | None


Entry = str | int | float | Figure | Dollars | None
"""None is a cell that does not apply. An undefined figure is a `Figure` of None."""


def shown(entry: Entry) -> str:
    if isinstance(entry, Figure):
        return str(entry)
    if isinstance(entry, Dollars):
        return money(entry.value)
    if isinstance(entry, float):
        return number(entry)
    return f"{entry:,}" if isinstance(entry, int) else entry or ""


class Table(NamedTuple):
    name: str
    """One word, for a file's name."""
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    note: str = ""

    def without_empty_columns(self) -> "Table":
        kept = [i for i in range(len(self.header)) if any(row[i] is not None for row in self.rows)]
        return self._replace(header=[self.header[i] for i in kept], rows=[[row[i] for i in kept] for row in self.rows])

    def as_text(self) -> list[list[str]]:
        """Rounded, for reading."""
        return [list(map(shown, row)) for row in self.rows]

    def as_data(self) -> tuple[list[str], list[list[str | float | None]]]:
        """The header and rows for a program: numbers are not rounded, and an interval's ends have columns."""
        header: list[str] = []
        rows: list[list[str | float | None]] = [[] for _ in self.rows]
        for i, name in enumerate(self.header):
            ranged = any(isinstance(row[i], Figure) for row in self.rows)
            header += [name, f"{name} low", f"{name} high"] if ranged else [name]
            for cells, row in zip(rows, self.rows, strict=True):
                entry = row[i]
                cells.append(entry.value if isinstance(entry, Figure | Dollars) else entry)
                if ranged:
                    cells += entry.interval if isinstance(entry, Figure) and entry.interval else (None, None)
        return header, rows

    def as_records(self) -> list[dict[str, str | float | None]]:
        header, rows = self.as_data()
        return [dict(zip(header, row, strict=True)) for row in rows]

    def is_text(self, column: int) -> bool:
        return all(isinstance(row[column], str | None) for row in self.rows)


def table_card(table: Table) -> Markup:
    grid = markup.table(table.header, table.as_text())
    return markup.card(markup.text(table.title, "title"), grid, markup.text(table.note, "soft"))
