"""Each sample's raters in a few figures, as a table on disk."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

import numpy as np

from calibrator.disagreements import ranked_rows
from calibrator.errors import CalibratorError
from calibrator.export.ratings import spreadsheet_text
from calibrator.files.text import write_atomically
from calibrator.loop.observed import Observed
from calibrator.stats.summary import summarise

COLUMNS = ("sample_id", "dimension", "version", "n", "mean", "median", "deviation", "range")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}

ByVersion = Mapping[str, Mapping[str, Observed]]


def check_summary_path(path: Path) -> None:
    if path.suffix.lower() not in _SEPARATORS:
        raise CalibratorError(f"{path}: the summary is written as .csv or .tsv. End the name in one of them.")


def save_summary(observed: ByVersion, path: Path) -> None:
    check_summary_path(path)
    with write_atomically(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        write_summary(observed, file, _SEPARATORS[path.suffix.lower()])


def write_summary(observed: ByVersion, file: TextIO, separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(COLUMNS)
    for version, dimensions in observed.items():
        for name, own in dimensions.items():
            writer.writerows(_rows(own, spreadsheet_text(name), spreadsheet_text(version)))


def _rows(observed: Observed, name: str, version: str) -> Iterator[list[str]]:
    rows = ranked_rows(observed)
    figures = np.column_stack(summarise(observed.scores))[rows].round(10)
    for row, own in zip(rows.tolist(), figures.tolist(), strict=True):
        cells = ("" if value != value else f"{value:.10g}" for value in own)
        yield [spreadsheet_text(observed.samples[row].id), name, version, *cells]
