"""Writes what `score` produces: the ratings, and the totals beside them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import COMPUTED, Rating, Ratings
from calibrator.core.records import Version
from calibrator.core.results import Results
from calibrator.core.rubric import Rubric, Total
from calibrator.core.totals import GradeAgreement, Totals, agreement_on_totals, total_columns, total_up
from calibrator.export.consensus import consensus
from calibrator.export.ratings import COLUMNS, AsFile, rating_row, table_writer
from calibrator.export.workbook import Cell, WriteRow, check_row_count
from calibrator.stats.agreement import Agreement

Asked = Sequence[tuple[str, str]]
"""Raters and dimensions."""


@dataclass
class Written:
    version: int
    ratings: int = 0
    failed: int = 0
    totals: Path | None = None
    on_totals: Agreement | None = None
    on_grades: list[GradeAgreement] = field(default_factory=list)
    on_own_totals: Agreement | None = None
    """Where the totals are of aligned scores."""
    results: Results = field(default_factory=Results)
    pending: int | None = None
    """Requests still in batches. Nothing is written until there are none."""
    unscored: dict[str, str | None] = field(default_factory=dict)
    """For each rater, its first failure, or None once it has given a score."""

    def check(self) -> None:
        """A file in which some judge scored nothing is no success."""
        for rater, error in self.unscored.items():
            if error and rater != COMPUTED:
                raise CalibratorError(f"Every rating by {rater!r} failed. The first: {error.rstrip('.')}.")

    def as_json(self) -> dict[str, object]:
        if self.pending is not None:
            return {"pending": self.pending}
        agreement, own = (side and side.model_dump(mode="json") for side in (self.on_totals, self.on_own_totals))
        grades = [grade._asdict() for grade in self.on_grades]
        totals = {"out": str(self.totals), "agreement": agreement, "grades": grades, "own": own}
        return {
            "version": self.version,
            "ratings": self.ratings,
            "failed": self.failed,
            "totals": self.totals and totals,
            **self.results.as_json(),
        }


def totals_path(out: Path) -> Path:
    return out.with_stem(f"{out.stem}-totals")


def ratings_as_file(ratings: Iterable[Rating], version: int, as_file: AsFile) -> bytes:
    return as_file(COLUMNS, (rating_row(rating, version) for rating in ratings))


def totals_as_file(totals: Totals, version: Version, as_file: AsFile) -> bytes:
    """As `score` writes them. Totals by another rule than the version's own must not pass for that version's."""
    is_kept = totals.rule == (version.rubric.total or Total())
    label = version.number if is_kept else f"{version.number}, with a rule that was not kept"
    return as_file((*total_columns(version.rubric), "version"), ((*row, label) for row in totals.rows()))


def wide_as_file(parts: Iterable[Ratings], version: Version, judges: Sequence[str], as_file: AsFile) -> bytes:
    asked, aligned = _asked(version, judges)
    rows = (row for ratings in parts for row in _wide_rows(ratings, asked, aligned, version))
    return as_file(list(_wide_columns(asked, aligned, version.rubric)), rows)


def can_be_wide(rubric: Rubric) -> bool:
    return not any(map(_has_colon, (part.name for part in rubric.parts)))


def _has_colon(name: str) -> bool:
    return ":" in name or "：" in name


def _asked(version: Version, judges: Sequence[str]) -> tuple[Asked, Asked]:
    """All, and those that are aligned."""
    rubric = version.rubric
    asked = [(judge, name) for name in rubric.names for judge in judges] + [(COMPUTED, c.name) for c in rubric.computed]
    return asked, [(judge, name) for judge, name in asked if name in version.alignment]


def write_scores(
    parts: Iterable[Ratings],
    version: Version,
    out: Path,
    judges: Sequence[str],
    count_samples: Callable[[], int],
    units: Callable[[], Sequence[int]],
    wide: bool = False,
) -> Written:
    """`parts` is read only once the files are open, so a bad path or too long a sheet costs no call."""
    rubric = version.rubric
    written = Written(version.number, totals=totals_path(out) if rubric.total else None)
    asked, aligned = _asked(version, judges)
    if out.suffix.lower() == ".xlsx":
        samples = count_samples()
        check_row_count(str(out), 1 + samples * (1 if wide else len(asked)))
        if written.totals:
            check_row_count(str(written.totals), 1 + samples * (len(judges) + (len(judges) > 1)))
    collected, own = [], []
    with ExitStack() as files:
        columns = _wide_columns(asked, aligned, rubric) if wide else _long_columns(rubric)
        write_rating = files.enter_context(table_writer(out, list(columns), columns))
        if written.totals:
            write_total = files.enter_context(_totals_writer(written.totals, (*total_columns(rubric), "version")))
        for ratings in parts:
            for rating in ratings:
                written.ratings += 1
                written.failed += rating.score is None
                written.unscored[rating.rater] = rating.error and written.unscored.get(rating.rater, rating.error)
            long_rows = (rating_row(rating, version.number) for rating in ratings)
            for cells in _wide_rows(ratings, asked, aligned, version) if wide else long_rows:
                write_rating(cells)
            if written.totals:
                totals = total_up(rubric, ratings)
                collected.append(totals.totals)
                own.append(total_up(rubric, ratings.as_given()).totals if ratings.is_aligned else totals.totals)
                for row in totals.rows():
                    write_total((*row, version.number))
    if rubric.total and collected and len(totals.judges) > 1:
        counted, given, groups = np.vstack(collected), np.vstack(own), units()
        written.on_totals, written.on_grades = agreement_on_totals(rubric.total, counted, totals.judges, groups)
        if not np.array_equal(counted, given, equal_nan=True):
            written.on_own_totals, _ = agreement_on_totals(rubric.total, given, totals.judges, groups)
    return written


def _totals_writer(path: Path, columns: Sequence[str]) -> AbstractContextManager[WriteRow]:
    numbers = {name: float for name in columns if ":" in name or name in ("total", "spread")}
    return table_writer(path, columns, {**numbers, "passed": bool, "version": int})


def _answer_types(rubric: Rubric) -> dict[str, type]:
    """By dimension. A column that may hold a category or "not applicable" is text."""
    judged = {d.name: str if d.categories or d.not_applicable else float for d in rubric.dimensions}
    return {**judged, **{spec.name: float for spec in rubric.computed}}


def _long_columns(rubric: Rubric) -> dict[str, type]:
    answer = str if str in _answer_types(rubric).values() else float
    return {**dict.fromkeys(COLUMNS, str), "score": answer, "raw_score": answer, "version": int}


def _wide_columns(asked: Asked, aligned: Asked, rubric: Rubric) -> dict[str, type]:
    for _, name in asked:
        if _has_colon(name):
            raise CalibratorError(
                f"Wide columns are headed rater:dimension, so the colon in {name!r} would be misread. "
                "Write one row a rating instead."
            )
    types = _answer_types(rubric)
    columns = {"sample_id": str, **{f"{rater}:{name}": types[name] for rater, name in asked}}
    columns |= {"error": str, "version": int}
    columns |= {f"raw_score of {rater} on {name}".replace(":", " "): float for rater, name in aligned}
    for name in rubric.names:
        columns |= {f"consensus on {name}": types[name], f"votes on {name}": str}
    return columns


def _wide_rows(ratings: Ratings, asked: Asked, aligned: Asked, version: Version) -> Iterator[Sequence[Cell]]:
    for row, sample in enumerate(ratings.samples):
        outcomes = {f"{rater}:{name}": ratings.outcomes[name][rater][row] for rater, name in asked}
        errors = "; ".join(f"{column}: {outcome.error}" for column, outcome in outcomes.items() if outcome.error)
        raw = (ratings.outcomes[name][rater][row].own_score for rater, name in aligned)
        joint = (
            cell
            for dimension in version.rubric.dimensions
            for cell in consensus(dimension, [own[row] for own in ratings.outcomes[dimension.name].values()])
        )
        yield sample.id, *(own.written for own in outcomes.values()), errors or None, version.number, *raw, *joint
