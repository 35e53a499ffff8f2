"""Reads a table of ratings."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from calibrator.files.tables import parse_number, read_table

COLUMNS = ("sample_id", "rater", "dimension", "score")


def read_ratings(path: Path, dimensions: Collection[str] = ()) -> pd.DataFrame:
    """The columns sample_id, rater, dimension, score (NaN if empty), version ("" if none) and row."""
    table = read_table(path, COLUMNS)
    sample, rater, dimension, score = map(table.index, COLUMNS)
    rows = [(c[sample], c[rater], c[dimension], parse_number(c[score]), "", row) for row, c in table.rows]
    return pd.DataFrame(rows, columns=[*COLUMNS, "version", "row"])
