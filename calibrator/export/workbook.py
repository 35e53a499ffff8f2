"""Streams rows into an XLSX workbook, where text is never a formula, a number or a date."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import IO, Any

from calibrator.core.errors import CalibratorError

Cell = str | float | bool | None
WriteRow = Callable[[Sequence[Cell]], object]

MAX_ROWS = 1_048_576
MAX_CELL_LENGTH = 32_767

# XML cannot hold these, so the format spells them _x0007_. Text that looks so has its underscore spelt likewise.
_ESCAPED = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_WAY_OUT = "Write it as CSV instead"


def check_row_count(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise CalibratorError(f"{name} needs {rows:,} rows, and Excel holds {MAX_ROWS:,}. {_WAY_OUT}.")


@contextmanager
def workbook_writer(file: IO[bytes], name: str, wrapped_columns: int = 0) -> Iterator[WriteRow]:
    """`name` is for messages. The first `wrapped_columns` are laid out for prose."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet()
    for column in range(wrapped_columns):
        sheet.column_dimensions[get_column_letter(column + 1)].width = 30
    numbers = count(1)

    def as_cell(value: Cell, row: int) -> object:
        if not isinstance(value, str):
            return value
        text = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
            raise CalibratorError(
                f"{name}, row {row}: a cell is longer than the {MAX_CELL_LENGTH:,} characters that Excel holds. "
                f"{_WAY_OUT}, which repeats no call."
            )
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        if wrapped_columns:
            cell.alignment, cell.number_format = Alignment(wrap_text=True, vertical="top"), "@"
        return cell if text else None

    def write(cells: Sequence[Cell]) -> None:
        check_row_count(name, row := next(numbers))
        sheet.append([as_cell(value, row) for value in cells])

    try:
        yield write
    finally:
        book.save(file)  # Even after a failure, since only this removes openpyxl's scratch file.
