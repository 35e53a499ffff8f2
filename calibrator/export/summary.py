"""Each sample's raters in a few figures, as a table on disk."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TextIO

import numpy as np

from calibrator.agreement.disagreements import ranked_rows
from calibrator.agreement.scores import DimensionScores
from calibrator.export.ratings import check_name, spreadsheet_text, table_writer
from calibrator.stats.summary import summarise

COLUMNS = ("sample_id", "dimension", "version", "n", "mean", "median", "deviation", "range")

ByVersion = Mapping[str, Mapping[str, DimensionScores]]


def check_summary_path(path: Path) -> None:
    check_name(path)


def save_summary(observed: ByVersion, path: Path) -> None:
    with table_writer(path, COLUMNS, {**dict.fromkeys(COLUMNS[4:], float), "n": int}) as write:
        for names, figures in _rows(observed):
            write([*names, *figures])


def write_summary(observed: ByVersion, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for names, figures in _rows(observed):
        writer.writerow([*map(spreadsheet_text, names), *("" if x != x else f"{x:.10g}" for x in figures)])


def _rows(observed: ByVersion) -> Iterator[tuple[list[str], list[float]]]:
    for version, dimensions in observed.items():
        for name, own in dimensions.items():
            rows = ranked_rows(own)
            table = np.column_stack(summarise(own.scores))[rows].round(10)
            for row, figures in zip(rows.tolist(), table.tolist(), strict=True):
                yield [own.samples[row].id, name, version], [float(f"{x:.10g}") for x in figures]
