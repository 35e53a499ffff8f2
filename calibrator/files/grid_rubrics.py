"""Reads a rubric as teachers keep it: a grid with dimensions down and levels across."""

import re
from itertools import islice
from pathlib import Path

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import MAX_DIMENSIONS, Dimension, Rubric
from calibrator.core.words import column_key
from calibrator.files.benchmark_rubrics import CHECKLIST, Criterion, checklist
from calibrator.files.level_headers import read_level
from calibrator.files.rubric_reading import RubricFile, left_out
from calibrator.files.tables import parse_number, read_table
from calibrator.files.yaml import validate

GRID_NAME = "Rubric grid"
"""Not the file's name, so that renaming or copying a grid makes no new version."""
GUARDED = re.compile(r"'+\s*[=+\-@]")

_MAX_ROWS = 10 * MAX_DIMENSIONS
_POINTS = ("points", "pts", "maxpoints", "maximumpoints", "pointspossible", "possiblepoints", "分值", "满分", "баллы")
_FOR_THE_MARKER = {
    column_key(name)
    for name in (
        *(
            "remark",
            "remarks",
            "comment",
            "comments",
            "teacher comments",
            "note",
            "notes",
            "feedback",
            "score",
            "scores",
        ),
        *("mark", "marks", "grade", "total", "points earned", "points awarded", "your score", "no.", "#", "№"),
        *(
            "备注",
            "评语",
            "点评",
            "得分",
            "评分",
            "自评",
            "互评",
            "师评",
            "小计",
            "序号",
            "комментарий",
            "примечание",
            "оценка",
        ),
    )
}
_AFTER_A_TITLE = r"(?:\s*[(（][^()]{0,30}[)）])?[\W\d_]{0,40}"
_TOTAL_ROW = re.compile(
    r"(?:(?:grand |sub)?totals?(?: points| score| marks| possible)*|sum|(?:final |overall )?(?:score|grade)"
    rf"|合\s*计|总\s*[计分评]|итого|всего){_AFTER_A_TITLE}",
    re.IGNORECASE,
)
_REMARKS_ROW = re.compile(
    rf"(?:(?:teacher |overall )?(?:comments?|remarks?|notes?|feedback)|评语|备注){_AFTER_A_TITLE}", re.IGNORECASE
)
_UNIT = r"(?:points?|pts?\.?|marks?|分|балл(?:а|ов)?)"
_BLANK_OR_SUM = re.compile(rf"[\W\d_]{{0,40}}(?:out of \d+ ?)?{_UNIT}?", re.IGNORECASE)
_OUT_OF = re.compile(rf"(?:[_ ]{{0,40}}(?:[/／]|out of) ?)?([+-]?[\d.,]+) ?{_UNIT}?", re.IGNORECASE)
_SHARE_IN_A_NAME = re.compile(rf"[(（]\s*\d+\s*(?:[%％]|{_UNIT})\s*[)）]", re.IGNORECASE)
_ROLES = {
    "name": ("dimension", "dimensions", "criterion", "criteria", "trait", "维度", "评分维度", "指标", "критерий"),
    "definition": ("definition", "description", "定义", "说明", "描述", "определение", "описание"),
    "weight": ("weight", "weights", "weight (%)", "weight %", "权重", "权重(%)", "вес", *_POINTS),
    "not_applicable": ("not applicable", "n/a", "不适用", "неприменимо"),
}
_ROLE_OF = {column_key(name): role for role, names in _ROLES.items() for name in names}
_OTHER_COLUMNS = (
    " A grid has dimensions down, and may also have Definition, Weight, Not applicable, Points and Remarks."
)
_PERCENT = ("%", "％")


def read_grid(path: Path) -> RubricFile:
    table = read_table(path, _ROLE_OF)
    is_csv = path.suffix.lower() in (".csv", ".tsv")

    def text(cell: str) -> str:
        return (cell[1:] if is_csv and GUARDED.match(cell) else cell).strip()

    headers = [text(name) for name in table.columns]
    rows = [(row, [text(cell) for cell in raw]) for row, raw in islice(table.rows, _MAX_ROWS)]
    unused = _unused_columns(headers, [cells for _, cells in rows if not _footer(cells)])
    notes = left_out("column", [headers[i] for i in unused])
    headers = [header for i, header in enumerate(headers) if i not in unused]
    rows = [(row, [cell for i, cell in enumerate(cells) if i not in unused]) for row, cells in rows]
    notes += left_out("row", [title for _, cells in rows if (title := _footer(cells))])
    rows = [(row, cells) for row, cells in rows if any(cells) and not _footer(cells)]
    roles = _roles(headers, table.source)
    dimensions: list[Dimension] = []
    criteria: list[Criterion] = []
    has_points = any(column_key(header) in _POINTS for header in headers)
    is_checklist = has_points and "not_applicable" not in roles and len(roles) == len(headers)
    row_of: dict[str, int] = {}
    in_percent = "weight" in roles and any(cells[roles["weight"]].endswith(_PERCENT) for _, cells in rows)
    for row, cells in rows:
        place = f"{table.source}, row {row}"
        given = {role: cells[i] for role, i in roles.items()}
        if not (name := given["name"]):
            raise CalibratorError(f"{place}: the dimension has no name. Give each dimension one row, with its name.")
        if (first := row_of.setdefault(name.casefold(), row)) != row:
            raise CalibratorError(f"{place}: the dimension {name[:60]!r} is also on row {first}. Rename one.")
        if len(row_of) > MAX_DIMENSIONS:
            raise CalibratorError(f"{place}: more than {MAX_DIMENSIONS} dimensions. Remove some.")
        weight = _weight(given.get("weight", "1"), place, in_percent)
        if is_checklist:
            defined = given.get("definition")
            item = {"criterion": defined or name, "points": weight, "name": name if defined else None}
            criteria.append(validate(item, Criterion, place))
            continue
        described = [(headers[i], cell) for i, cell in enumerate(cells) if cell and i not in roles.values()]
        fields = {
            "name": name,
            "definition": given.get("definition") or name,
            "weight": weight,
            "not_applicable": given.get("not_applicable") or None,
            "levels": _levels(described, place),
        }
        dimensions.append(validate(fields, Dimension, place))
    if "weight" not in roles and (shares := [own.name for own in dimensions if _SHARE_IN_A_NAME.search(own.name)]):
        notes.append(f"all weigh the same, despite names such as {shares[0]!r}: add a Weight column to change that")
    if criteria:
        return RubricFile(checklist(criteria, table.source), CHECKLIST, notes)
    if not dimensions:
        raise CalibratorError(f"{table.source} has a header but no dimensions. Add one row for each.")
    return RubricFile(validate({"name": GRID_NAME, "dimensions": dimensions}, Rubric, table.source), "a grid", notes)


def _footer(cells: list[str]) -> str | None:
    """The title of a row for the total or for the marker's remarks. A row that describes levels is a dimension."""
    title, *others = [cell for cell in cells if not _BLANK_OR_SUM.fullmatch(cell)] or [""]
    # With points, "Comments" is a criterion, as it is for code.
    is_footer = _TOTAL_ROW.fullmatch(title) or (_REMARKS_ROW.fullmatch(title) and not re.search(r"\d", "".join(cells)))
    return title if is_footer and not others else None


def _unused_columns(headers: list[str], rows: list[list[str]]) -> list[int]:
    """Those for the marker, and rows' numbers. Points are weights, unless they are blank or there are weights."""
    keys = [column_key(header).rstrip(":") for header in headers]
    has_weights = any(_ROLE_OF.get(key) == "weight" and key not in _POINTS for key in keys)
    is_named = any(_ROLE_OF.get(key) == "name" for key in keys)
    return [
        i
        for i, key in enumerate(keys)
        if (key in _FOR_THE_MARKER and (i or is_named))
        or (key in _POINTS and (has_weights or not any(re.search(r"\d", cells[i]) for cells in rows)))
    ]


def _roles(headers: list[str], source: str) -> dict[str, int]:
    """The columns that are no levels. Unless another is headed so, the first names the dimensions."""
    roles: dict[str, int] = {}
    for i, header in enumerate(headers):
        if (role := _ROLE_OF.get(column_key(header))) and (first := roles.setdefault(role, i)) != i:
            raise CalibratorError(f"{source}: {headers[first]!r} and {header!r} both give the {role}. Keep one.")
    return {"name": 0} | roles


def _weight(cell: str, place: str, others_in_percent: bool) -> float:
    out_of = _OUT_OF.fullmatch(cell)
    number = parse_number(out_of[1] if out_of else cell.rstrip("%％"))
    if number is None:
        raise CalibratorError(f"{place}: the weight {cell[:60]!r} is not a number. Write one such as 2, 0.3 or 30%.")
    if cell.endswith(_PERCENT):
        return number / 100
    if others_in_percent and abs(number) >= 1:
        raise CalibratorError(f"{place}: the weight {cell} lacks the % that others have. Write it on all, or on none.")
    return number


def _levels(described: list[tuple[str, str]], place: str) -> dict[str, object]:
    levels: dict[str, object] = {}
    for header, description in described:
        label, name = read_level(header, place, _OTHER_COLUMNS)
        if label in levels:
            raise CalibratorError(f"{place}: two columns describe the level {label}. Clear one, or mend its header.")
        levels[label] = {"name": name or None, "description": description}
    return levels
