"""Ratings as a long table on disk."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from calibrator.errors import CalibratorError
from calibrator.files.tables import parse_number
from calibrator.files.text import write_atomically
from calibrator.ratings import Rating
from calibrator.store.people import HumanRating

Cell = str | float | bool | None

COLUMNS = (*Rating._fields, "version")
SUFFIXES = (".csv", ".tsv", ".jsonl")


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and parse_number(text) is None else text


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Sequence[Cell]], object]]:
    """Yields a function that writes a row. The file appears only if the block succeeds."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise CalibratorError(f"{path}: tables are written as {', '.join(SUFFIXES)}. End the name in one of them.")
    # The byte order mark is what makes Excel read UTF-8.
    encoding = "utf-8" if suffix == ".jsonl" else "utf-8-sig"
    with write_atomically(path) as temporary, temporary.open("w", encoding=encoding, newline="") as file:
        if suffix == ".jsonl":
            yield lambda row: file.write(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False) + "\n")
        else:
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerow(map(_cell, columns))
            yield lambda row: writer.writerow(map(_cell, row))


def _cell(value: Cell) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return spreadsheet_text(value) if isinstance(value, str) else f"{value:.12g}"


def as_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([header, *(map(_cell, row) for row in rows)])
    return file.getvalue().encode("utf-8-sig")


def people_as_csv(ratings: Iterable[HumanRating]) -> bytes:
    return as_csv(COLUMNS[:4], (rating[:4] for rating in ratings))
