"""Each sample's raters in a few figures, as a table on disk."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from calibrator.agreement.disagreements import ranked_rows
from calibrator.agreement.scores import DimensionScores
from calibrator.export.ratings import as_csv, table_writer
from calibrator.stats.summary import summarise

COLUMNS = ("sample_id", "dimension", "version", "n", "mean", "median", "deviation", "range")

ByVersion = Mapping[str, Mapping[str, DimensionScores]]


def save_summary(observed: ByVersion, path: Path) -> None:
    with table_writer(path, COLUMNS, {**dict.fromkeys(COLUMNS[4:], float), "n": int}) as write:
        for row in _rows(observed):
            write(row)


def summary_as_csv(observed: ByVersion) -> bytes:
    return as_csv(COLUMNS, _rows(observed))


def _rows(observed: ByVersion) -> Iterator[list[str | float]]:
    for version, dimensions in observed.items():
        for name, own in dimensions.items():
            rows = ranked_rows(own)
            table = np.column_stack(summarise(own.scores))[rows].round(10)
            for row, figures in zip(rows.tolist(), table.tolist(), strict=True):
                yield [own.samples[row].id, name, version, *(float(f"{x:.10g}") for x in figures)]
