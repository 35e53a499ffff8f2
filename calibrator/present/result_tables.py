"""Results as tables for a paper. A corrected figure and the judges' own never share a column."""

from collections.abc import Sequence

from calibrator.core import results as found
from calibrator.core.ratings import PEOPLE, standard_name
from calibrator.present.results import subject
from calibrator.present.tables import Entry, Figure, Table

DIGITS = 3
"""A rate needs its tenth of a point."""


def _estimates(row: found.Figure | found.Difference) -> list[Entry]:
    interval = None if row.low is None or row.high is None else (row.low, row.high)
    estimate = Figure(row.estimate, interval, DIGITS, is_mean=True)
    return [estimate, Figure(row.judges_alone, None, DIGITS, is_mean=True)] if row.corrected else [None, estimate]


def _subject(row: found.Figure | found.Difference) -> list[Entry]:
    return [row.dimension, subject(row)]


def result_tables(results: found.Results, judges: Sequence[str]) -> list[Table]:
    standard = standard_name(None if results.reference == PEOPLE else results.reference)
    corrected = f" A corrected figure estimates the ratings by {standard}."
    note = (
        f"Scored by {', '.join(judges)}, with 95% intervals. The judges' own figures do not allow for their mistakes."
        + corrected * any(figure.corrected for figure in results.figures)
        + "".join(f" {own}" for own in results.notes)
    )
    columns = ["Corrected", "Judges alone"]
    rows = [
        [*_subject(f), f.group or ("all" if results.by else None), *_estimates(f), f.samples, f.labels or None]
        for f in results.figures
    ]
    gaps = [
        [*_subject(d), f"{d.group} minus {d.minus}", *_estimates(d), "yes" if d.paired else "no"]
        for d in results.differences
    ]
    tables = [
        Table("results", "Results", ["Dimension", "Figure", "Group", *columns, "Samples", "Labels"], rows, note),
        Table(
            "differences",
            f"Differences by {results.by}",
            ["Dimension", "Figure", "Groups", *columns, "Paired"],
            gaps,
            note,
        ),
    ]
    return [table.without_empty_columns() for table in tables if table.rows]
