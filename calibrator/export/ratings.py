"""Ratings as a long table on disk."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from calibrator.errors import CalibratorError
from calibrator.files.tables import parse_number
from calibrator.files.text import write_atomically
from calibrator.ratings import Rating
from calibrator.store.people import HumanRating

COLUMNS = (*Rating._fields, "version")
SUFFIXES = (".csv", ".tsv", ".jsonl")


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and parse_number(text) is None else text


def write_ratings(ratings: Iterable[Rating], version: int, path: Path) -> None:
    """`ratings` is read only once the file is open, so a bad path costs no call."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise CalibratorError(f"{path}: ratings are written as {', '.join(SUFFIXES)}. End the name in one of them.")
    # The byte order mark is what makes Excel read UTF-8.
    encoding = "utf-8" if suffix == ".jsonl" else "utf-8-sig"
    with write_atomically(path) as temporary, temporary.open("w", encoding=encoding, newline="") as file:
        if suffix == ".jsonl":
            for rating in ratings:
                file.write(json.dumps({**rating._asdict(), "version": version}, ensure_ascii=False) + "\n")
            return
        writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerow(COLUMNS)
        for rating in ratings:
            writer.writerow([*map(_cell, rating), version])


def _cell(value: str | float | None) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return spreadsheet_text(value) if isinstance(value, str) else f"{value:.10g}"


def as_csv(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([header, *(map(_cell, row) for row in rows)])
    return file.getvalue().encode("utf-8-sig")


def people_as_csv(ratings: Iterable[HumanRating]) -> bytes:
    return as_csv(COLUMNS[:4], (rating[:4] for rating in ratings))
