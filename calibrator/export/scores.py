"""Writes what `score` produces: the ratings, and the totals beside them."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibrator.export.ratings import COLUMNS, table_writer
from calibrator.ratings import Ratings
from calibrator.records import Version
from calibrator.stats.agreement import Agreement
from calibrator.totals import GradeAgreement, agreement_on_totals, total_columns, total_up


@dataclass
class Written:
    version: int
    ratings: int = 0
    failed: int = 0
    totals: Path | None = None
    on_totals: Agreement | None = None
    on_grades: list[GradeAgreement] = field(default_factory=list)
    pending: int | None = None
    """Requests still in batches. Nothing is written until there are none."""

    def as_json(self) -> dict[str, object]:
        if self.pending is not None:
            return {"pending": self.pending}
        agreement = self.on_totals and self.on_totals.model_dump(mode="json")
        totals = {"out": str(self.totals), "agreement": agreement, "grades": [g._asdict() for g in self.on_grades]}
        return {
            "version": self.version,
            "ratings": self.ratings,
            "failed": self.failed,
            "totals": self.totals and totals,
        }


def totals_path(out: Path) -> Path:
    return out.with_stem(f"{out.stem}-totals")


def write_scores(parts: Iterable[Ratings], version: Version, out: Path) -> Written:
    """`parts` is read only once the files are open, so a bad path costs no call."""
    rubric = version.rubric
    written = Written(version.number, totals=totals_path(out) if rubric.total else None)
    collected = []
    with ExitStack() as files:
        write_rating = files.enter_context(table_writer(out, COLUMNS))
        if written.totals:
            write_total = files.enter_context(table_writer(written.totals, (*total_columns(rubric), "version")))
        for ratings in parts:
            for rating in ratings:
                written.ratings += 1
                written.failed += rating.score is None
                write_rating((*rating, version.number))
            if written.totals:
                totals = total_up(rubric, ratings)
                collected.append(totals.totals)
                for row in totals.rows():
                    write_total((*row, version.number))
    if rubric.total and collected and len(totals.judges) > 1:
        written.on_totals, written.on_grades = agreement_on_totals(rubric.total, np.vstack(collected), totals.judges)
    return written
