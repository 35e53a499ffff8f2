"""A row that says it failed has no score."""

import pytest

from calibrator.core.lineage import Lineage
from calibrator.core.rubric import Rubric
from calibrator.files.ratings import read_ratings_file
from calibrator.project.people_file import ratings_of, read_people_file
from tests import scenarios


def scores(tmp_path, text):
    (tmp_path / "r.csv").write_text(text, encoding="utf-8")
    return read_ratings_file(tmp_path / "r.csv").table["score"].fillna(-7).tolist()


@pytest.mark.parametrize("written", ["0", "ERROR", ""])
@pytest.mark.parametrize(
    ("column", "fine", "failed"),
    [
        ("error", "", "timeout"),
        ("Error Message", "none", "Rate limited"),
        ("error", "False", "True"),
        ("error_code", "0", "429"),
        ("status", "ok", "failed"),
        ("status", "pass", "parse_error"),
        ("failed", "no", "yes"),
    ],
)
def test_a_failed_row_has_no_score(tmp_path, column, fine, failed, written):
    text = f"id,rater,dimension,score,{column}\n1,a,d,4,{fine}\n1,b,d,{written},{failed}\n"
    assert scores(tmp_path, text) == [4, -7]
    assert read_ratings_file(tmp_path / "r.csv").records_failures


@pytest.mark.parametrize(("column", "first", "second"), [("error", "0.5", "2"), ("status", "passed", "failed")])
def test_a_measure_or_a_verdict_is_no_failure(tmp_path, column, first, second):
    assert scores(tmp_path, f"id,rater,dimension,score,{column}\n1,a,d,4,{first}\n1,b,d,0,{second}\n") == [4, 0]


def test_in_a_wide_file_an_error_takes_only_its_own_raters_score(tmp_path):
    assert scores(tmp_path, "id,a,b,b_error\n1,4,0,timeout\n2,3,3,\n") == [4, 3, -7, 3]
    assert scores(tmp_path, "id,a,b,error\n1,4,,timeout\n2,3,3,\n3,0,0,timeout\n") == [4, 3, -7, -7, 3, -7]


def test_a_retry_takes_the_place_of_a_failed_row(tmp_path):
    assert scores(tmp_path, "id,rater,score,error\n1,a,0,timeout\n1,a,4,\n") == [4]


def test_peoples_failed_rows_are_no_ratings(tmp_path):
    (tmp_path / "r.csv").write_text("id,rater,dimension,score,error\n1,ann,clarity,4,\n2,ann,clarity,1,not shown\n")
    lineage = Lineage([Rubric.model_validate(scenarios.rubric())])
    ratings = ratings_of(read_people_file(tmp_path / "r.csv", lineage), lineage)
    assert [(rating.sample_id, rating.score) for rating in ratings] == [("1", 4)]
