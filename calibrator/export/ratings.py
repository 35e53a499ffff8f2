"""Ratings and other tables on disk."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from numbers import Integral, Real
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import HumanRating, Rating
from calibrator.export.workbook import Cell, WriteRow, workbook_writer
from calibrator.files.tables import parse_number
from calibrator.files.text import write_atomically

COLUMNS = (*Rating._fields[:-1], "version", "raw_score")
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")

AsFile = Callable[[Sequence[str], Iterable[Sequence[Cell]]], bytes]
"""Makes a download from a header and rows."""

_BATCH_CELLS = 100_000


def rating_row(rating: Rating, version: int) -> tuple[Cell, ...]:
    """Under COLUMNS."""
    return *rating[:-1], version, rating.raw_score


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and parse_number(text) is None else text


def check_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise CalibratorError(f"{path}: tables are written as {', '.join(SUFFIXES)}. End the name in one of them.")


@contextmanager
def table_writer(path: Path, columns: Sequence[str], types: Mapping[str, type] | None = None) -> Iterator[WriteRow]:
    """Yields a function that writes a row. The file appears only if the block succeeds.

    `types` names the columns that Parquet stores as float, int or bool. The others are text.
    """
    check_name(path)
    suffix = path.suffix.lower()
    with write_atomically(path) as temporary, ExitStack() as stack:
        write: WriteRow
        if suffix == ".parquet":
            write = stack.enter_context(_parquet_writer(temporary, columns, types or {}))
        elif suffix == ".xlsx":
            write = stack.enter_context(workbook_writer(stack.enter_context(temporary.open("wb")), str(path)))
            write(columns)
        else:
            write = stack.enter_context(_text_writer(temporary, columns, suffix))
        yield lambda row: write([None if value != value else value for value in row])


def save_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """For a table that is in memory anyway, so that its values can give the types."""
    held = list(rows)
    types: dict[str, type] = {}
    for i, name in enumerate(header):
        if values := [row[i] for row in held if row[i] is not None]:
            kinds: dict[type, type] = {bool: bool, Integral: int, Real: float}
            types[name] = next((kinds[k] for k in kinds if all(isinstance(value, k) for value in values)), str)
    with table_writer(path, header, types) as write:
        for row in held:
            write(row)


@contextmanager
def _text_writer(path: Path, columns: Sequence[str], suffix: str) -> Iterator[WriteRow]:
    # The byte order mark is what makes Excel read UTF-8.
    with path.open("w", encoding="utf-8" if suffix == ".jsonl" else "utf-8-sig", newline="") as file:
        if suffix == ".jsonl":
            yield lambda row: file.write(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False) + "\n")
        else:
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerow(map(_cell, columns))
            yield lambda row: writer.writerow(map(_cell, row))


@contextmanager
def _parquet_writer(path: Path, columns: Sequence[str], types: Mapping[str, type]) -> Iterator[WriteRow]:
    import pyarrow as pa  # type: ignore[import-untyped]
    import pyarrow.parquet as pq  # type: ignore[import-untyped]

    stored = {str: pa.string(), float: pa.float64(), int: pa.int64(), bool: pa.bool_()}
    kinds = [types.get(name, str) for name in columns]
    schema = pa.schema([(name, stored[kind]) for name, kind in zip(columns, kinds, strict=True)])
    batch: list[list[object]] = [[] for _ in columns]

    def flush() -> None:
        writer.write_table(pa.table(batch, schema=schema))
        for column in batch:
            column.clear()

    def write(row: Sequence[Cell]) -> None:
        for column, kind, value in zip(batch, kinds, row, strict=True):
            value = f"{value:.12g}" if kind is str and isinstance(value, float) else value
            column.append(None if value is None else kind(value))
        if len(batch[0]) * len(batch) >= _BATCH_CELLS:
            flush()

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        yield write
        flush()


def _cell(value: Cell) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return spreadsheet_text(value.replace("\0", "\ufffd")) if isinstance(value, str) else f"{value:.12g}"


def as_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([map(_cell, header), *(map(_cell, row) for row in rows)])
    return file.getvalue().encode("utf-8-sig")


def as_xlsx(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    file = io.BytesIO()
    with workbook_writer(file, "The table") as write:
        write(header)
        for row in rows:
            write([None if value != value else value for value in row])
    return file.getvalue()


def people_as_file(ratings: Sequence[HumanRating], as_file: AsFile = as_csv) -> bytes:
    if any(rating.reason for rating in ratings):
        return as_file(COLUMNS[:5], ((*rating[:4], rating.reason) for rating in ratings))
    return as_file(COLUMNS[:4], (rating[:4] for rating in ratings))
