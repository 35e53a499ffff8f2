from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Rubric
from calibrator.export.grid import grid_bytes, grid_omits
from calibrator.files.grid_rubrics import GRID_NAME
from calibrator.files.rubrics import load_rubric
from tests.scenarios import calibrator, rubric
from tests.test_file_forms import delimited, workbook


def read(tmp_path, rows, suffix=".csv"):
    path = tmp_path / f"grid{suffix}"
    path.write_bytes((delimited if suffix == ".csv" else workbook)(rows))
    return load_rubric(path)


@pytest.mark.parametrize(
    ("header", "label", "name"),
    [
        *((header, "4", None) for header in ("4", "Level 4", "4 points", "4分")),
        *(
            (header, "4", "Good")
            for header in ("4 - Good", "Good (4)", "4 (Good)", "Good - 4", "Good-4", "Good\n4 pts", "4. Good")
        ),
        ("4 - Marked skill", "4", "Marked skill"),
        ("9-10", "9-10", None),
        ("Good 10–9", "9-10", "Good"),
        ("优秀（4分）", "4", "优秀"),
        ("Poor (-1)", "-1", "Poor"),
    ],
)
def test_a_header_gives_the_score_and_the_name(tmp_path, header, label, name):
    [dimension] = read(tmp_path, [["", header, 0], ["tone", "Warm.", "Cold."]]).dimensions
    assert dimension.levels[label].model_dump() == {"name": name, "description": "Warm.", "value": None}


def test_empty_cells_give_dimensions_different_scales(tmp_path):
    rows = [["维度", "定义", 3, 2, 1, "权重"], ["a", "Is it?", "x", "y", "z", "30%"], ["b", "", "", "y", "z", "70%"]]
    found = [(d.definition, d.weight, d.scores) for d in read(tmp_path, rows).dimensions]
    assert found == [("Is it?", 0.3, (1, 2, 3)), ("b", 0.7, (1, 2))]


@pytest.mark.parametrize(
    ("header", "suffix", "cause"),
    [
        (datetime(2026, 9, 10), ".xlsx", "is a date"),
        *((header, ".csv", "is a date") for header in ("10-Sep", "Sep-10", "9月10日", "9/10/2026")),
        *((header, ".csv", "names no level") for header in ("Good", "3.5", "Good 3.5", "Poor -1", "Good (40%)")),
        ("Poor (0)", ".csv", "two columns describe the level 0"),
    ],
)
def test_a_header_that_is_no_level_is_refused(tmp_path, header, suffix, cause):
    with pytest.raises(CalibratorError, match=f"row 2: .*{cause}"):
        read(tmp_path, [["Criteria", header, 0], ["tone", "Warm.", "Cold."]], suffix)


def test_a_weight_that_lost_its_percent_sign_is_refused(tmp_path):
    with pytest.raises(CalibratorError, match="row 3: the weight 40 lacks the %"):
        read(tmp_path, [["Criteria", "Weight", 1, 0], ["a", "60%", "x", "y"], ["b", "40", "x", "y"]])


def test_init_takes_a_grid(tmp_path):
    read(tmp_path, [["Criteria", 1, 0], ["tone", "Warm.", "Cold."]], ".xlsx")
    assert calibrator("init", tmp_path / "p", "--rubric", tmp_path / "grid.xlsx", "--judge", "openai/a").exit_code == 0
    assert "Warm." in calibrator("export", tmp_path / "p").stdout


def test_what_a_grid_cannot_hold_is_named():
    fields = {**rubric(), "instructions": "Be fair.", "total": {"pass": 3}}
    lost = grid_omits(Rubric.model_validate(fields))
    assert lost == ["the rubric's name", "the instructions", "the total and its grades"]


pieces = st.sampled_from([*"ab优я,;\t\n\"'=+-@ 1()|\a", "_x000D_", "#N/A", "007"])
texts = st.lists(pieces, min_size=1, max_size=6).map("".join).filter(str.strip)
levels = st.fixed_dictionaries(
    {"description": texts, "name": st.sampled_from([None, "Good", "=1", "优秀（上）", "Top 10", "a (b)", "4"])}
)
labels = st.sampled_from(["-3--2", "-1", "0", "1-2", "4", "9-10", "12"])
dimensions = st.fixed_dictionaries(
    {
        "name": texts,
        "definition": texts,
        "weight": st.floats(1e-6, 1e6),
        "levels": st.dictionaries(labels, levels, min_size=2, max_size=4),
    }
)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@settings(max_examples=40)
@given(st.lists(dimensions, min_size=1, max_size=3, unique_by=lambda d: d["name"].strip()), st.lists(texts, max_size=8))
def test_a_grid_reads_back_as_written(tmp_path_factory, suffix, dimensions, notes):
    written = Rubric.model_validate({"name": GRID_NAME, "dimensions": dimensions})
    path = tmp_path_factory.getbasetemp() / f"grid{suffix}"
    path.write_bytes(grid_bytes(written, suffix, notes))
    assert grid_omits(written) == []
    assert load_rubric(path) == written
