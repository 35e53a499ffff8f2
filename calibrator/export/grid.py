"""A rubric as teachers keep it: dimensions down, levels across."""

import io
from collections.abc import Sequence

from calibrator.core.errors import CalibratorError
from calibrator.core.levels import Level, level_scores
from calibrator.core.ratings import NOT_APPLICABLE
from calibrator.core.rubric import Pairwise, Rubric
from calibrator.core.words import column_key
from calibrator.export.ratings import as_csv
from calibrator.export.workbook import workbook_writer
from calibrator.files.grid_rubrics import GRID_NAME, GUARDED
from calibrator.files.tables import MAX_TITLE_ROWS


def grid_rows(rubric: Rubric) -> list[list[str]]:
    """The header, then a row a dimension. The highest level comes first."""
    headers = _level_headers(rubric)
    if not headers:
        raise CalibratorError("A grid holds levels, and this rubric has only categories. Choose another format.")
    if any(dimension.not_applicable for dimension in rubric.dimensions):
        headers[NOT_APPLICABLE] = NOT_APPLICABLE.capitalize()
    rows = [["Dimension", "Definition", "Weight", *headers.values()]]
    for dimension in filter(lambda dimension: dimension.levels, rubric.dimensions):
        cells = {_key(label, level): level.description for label, level in dimension.levels.items()}
        cells[NOT_APPLICABLE] = dimension.not_applicable or ""
        weight = repr(dimension.weight).removesuffix(".0")
        rows.append([dimension.name, dimension.meaning, weight, *(cells.get(key, "") for key in headers)])
    return rows


def grid_bytes(rubric: Rubric, suffix: str, header_lines: Sequence[str] = ()) -> bytes:
    """`header_lines` go above the grid, where the reader skips them."""
    rows = grid_rows(rubric)
    last = MAX_TITLE_ROWS - 1  # The reader looks no further down for the header.
    notes = [*header_lines[:last], " ".join(header_lines[last:])]
    rows = [[note] + [""] * (len(rows[0]) - 1) for note in notes if note] + rows
    if suffix == ".csv":
        # The reader takes one apostrophe off such text, so the text's own needs another before it.
        first, *rest = ([f"'{cell}" if GUARDED.match(cell) else cell for cell in row] for row in rows)
        return as_csv(first, rest)
    if suffix != ".xlsx":
        raise CalibratorError(f"A grid is written as .csv or .xlsx, not {suffix}. Choose one of them.")
    file = io.BytesIO()
    with workbook_writer(file, "The grid", wrapped_columns=len(rows[0])) as write:
        for row in rows:
            write(row)
    return file.getvalue()


def grid_omits(rubric: Rubric) -> list[str]:
    """What this rubric has and a grid cannot hold."""
    dimensions, headers = rubric.dimensions, _level_headers(rubric)
    levels = [pair for dimension in dimensions for pair in dimension.levels.items()]
    lost = {
        "the rubric's name": rubric.name != GRID_NAME,
        "dimensions of categories": any(dimension.categories for dimension in dimensions),
        "the instructions": rubric.instructions,
        "the rules as a list of their own": any(dimension.rules for dimension in dimensions),
        "anchor examples": any(dimension.anchors for dimension in dimensions),
        "the levels' values": any(level.value is not None for _, level in levels),
        "the case and spacing of some levels' names": any(headers[_key(*pair)] != _header(*pair) for pair in levels),
        "judging statement by statement": any(dimension.statements for dimension in dimensions),
        "the fields that a dimension sees": any(dimension.sees for dimension in dimensions),
        "computed dimensions": rubric.computed,
        "the total and its grades": rubric.total,
        "the options for pairwise comparison": rubric.pairwise != Pairwise(),
    }
    return [what for what, present in lost.items() if present]


def _level_headers(rubric: Rubric) -> dict[str, str]:
    levels = [pair for dimension in rubric.dimensions for pair in dimension.levels.items()]
    levels.sort(key=lambda pair: -level_scores(pair[0]).start)
    return {_key(*pair): " ".join(_header(*pair).replace("\ufeff", "").split()) for pair in levels}


def _header(label: str, level: Level) -> str:
    scores = level_scores(label)
    # With a hyphen, Excel would open 9-10 as a date.
    band = f"{scores[0]}–{scores[-1]}" if len(scores) > 1 else label
    return f"{level.name} ({band})" if level.name else band


def _key(label: str, level: Level) -> str:
    return column_key(_header(label, level))
