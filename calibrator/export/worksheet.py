"""The cases and questions as a table for an expert to fill in, and reading it back."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Dimension
from calibrator.core.rulings import Agenda, Answer, Case
from calibrator.core.sample import Sample, fold
from calibrator.core.words import column_key, excerpt
from calibrator.export.ratings import as_xlsx
from calibrator.files.columns import read_columns
from calibrator.files.tables import read_table
from calibrator.present import guide, wording

COLUMNS = ("dimension", "sample_id", "text", "question", "level", "reason", "scores", "rubric")
LONGEST_CELL = 16_000
"""Characters. Excel holds about twice as many, and counts some twice."""


def _rubric(instructions: str, dimension: Dimension, rated: Sequence[Sample]) -> str:
    """All that the judges are told."""
    anchors = (
        f"This example {anchor.claim}{f' ({anchor.why})' * bool(anchor.why)}:\n{anchor.text}"
        for anchor in guide.anchors_beside(dimension, rated)
    )
    levels = "\n".join([dimension.meaning, *wording.level_lines(dimension)])
    return "\n\n".join(filter(None, [instructions, levels, *anchors]))


def scores_given(case: Case) -> list[str]:
    said = {rater: wording.answer(case.dimension, given, digits=2) for rater, given in case.outcomes.items()}
    lines = [f"{rater}: {said[rater]}. {given.reason}".strip() for rater, given in case.outcomes.items()]
    return lines + [f"The proposer doubts the last score: {case.doubt}"] * bool(case.doubt)


def rows(agenda: Agenda) -> list[list[str]]:
    """Under COLUMNS."""
    table = [
        (case.dimension, [case.sample], case.sample.id, case.sample.shortened(LONGEST_CELL), "", scores_given(case))
        for case in agenda.cases
    ]
    table += [(question.dimension, [], "", "", question.text, []) for question in agenda.questions]
    return [
        [dimension.name, id_, text, question, "", "", _cell("\n".join(scores)), _cell(rubric)]
        for dimension, rated, id_, text, question, scores in table
        for rubric in [_rubric(agenda.instructions, dimension, rated)]
    ]


def as_workbook(agenda: Agenda) -> bytes:
    return as_xlsx(COLUMNS, rows(agenda))


def _cell(text: str) -> str:
    return excerpt(text, LONGEST_CELL)


def _rows_in(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by the names in COLUMNS."""
    table = read_columns(read_table(path, COLUMNS))
    names = {column_key(name): name for name in COLUMNS}
    table.named("dimension")
    for column in table.all:
        if column_key(column.name) not in names and column.filled.any():
            problem = f"column {column.name!r} is not read. Move what it says to 'level' or 'reason', or remove it."
            raise table.error(column.filled, problem)
    known = {names[key]: column for column in table.all if (key := column_key(column.name)) in names}
    for row, number in enumerate(table.rows):
        yield f"{table.source}, row {number}", {n: known[n].cell(row) if n in known else "" for n in COLUMNS}


def is_filled_in(path: Path) -> bool:
    try:
        table = read_columns(read_table(path, COLUMNS))
    except CalibratorError:
        return False
    return any(column and column.filled.any() for column in (table.find([name]) for name in ("level", "reason")))


def read_answers(path: Path, work: Mapping[str, Sample]) -> tuple[list[tuple[str, Answer]], int]:
    """The answers, each with its place, and the number of rows that were left blank."""
    answers, blank = [], 0
    for place, cells in _rows_in(path):
        if not (cells["level"] or cells["reason"]):
            blank += 1
            continue
        sample_id = _sample_meant(place, cells["sample_id"], cells["text"], work)
        level = cells["level"] or None
        answers.append((place, Answer(cells["dimension"], sample_id, cells["question"], level, cells["reason"])))
    if not answers:
        raise CalibratorError(f"{path} holds no ruling. Fill in 'level' for a case, or 'reason' for a question.")
    return answers, blank


def _sample_meant(place: str, sample_id: str, text: str, work: Mapping[str, Sample]) -> str:
    """The text that the expert read decides, since Excel saves the id 007 in a CSV file as 7."""
    read = [id_ for id_, s in work.items() if fold(s.shortened(LONGEST_CELL)) == fold(text)] if text else [sample_id]
    if not read:
        raise CalibratorError(
            f"{place}: no work sample has this text, so the cell or the samples have changed. To rule on sample "
            f"{sample_id[:60]!r} as it is now, clear the cell. No ruling was stored."
        )
    return sample_id if sample_id in read else read[0]
