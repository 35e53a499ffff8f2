"""Comparisons and rankings as files."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from calibrator.errors import CalibratorError
from calibrator.export.ratings import SUFFIXES, spreadsheet_text
from calibrator.files.text import write_atomically


def check_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise CalibratorError(f"{path}: tables are written as {', '.join(SUFFIXES)}. End the name in one of them.")


def save_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    check_name(path)
    suffix = path.suffix.lower()
    encoding = "utf-8" if suffix == ".jsonl" else "utf-8-sig"
    with write_atomically(path) as temporary, temporary.open("w", encoding=encoding, newline="") as file:
        if suffix == ".jsonl":
            file.writelines(json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)
        else:
            guarded = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
            csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",").writerows([header, *guarded])
