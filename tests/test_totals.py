"""Totals, strictness, verdicts by statement, computed dimensions and the starters, through `score`."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean, pmean

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Rubric, Total
from calibrator.core.settings import Judge
from calibrator.core.totals import grade, passes, power_mean, rounded
from calibrator.files.yaml import dump_yaml, parse_model
from calibrator.stats.aggregation import exponent
from calibrator.workbench import Workbench
from calibrator.workbench.starters import create_project, starters
from tests import scenarios
from tests.scenarios import CLEAR, calibrator, calibrator_json, essay_number, make_project, read_ratings, verdict

GRADES = Total.model_validate({"grades": {"B": 3.5, "S": 4.5, "F": 1}, "pass": 3})


@pytest.mark.parametrize(("temperature", "expected"), [(0.1, 0), (0.5, 0.65), (1.0, 0.912)])
def test_the_temperature_moves_the_mean_from_near_the_minimum_to_near_the_maximum(temperature, expected):
    assert power_mean([1, 0.9, 0.7, 0], temperature) == pytest.approx(expected, abs=5e-4)


def test_the_penalty_lowers_the_mean_by_the_share_of_zeros():
    assert power_mean([1, 0.9, 0.7, 0], penalty=True) == pytest.approx(0.65 * 3 / 4)


@pytest.mark.parametrize("nudge", [0, 1e-13, -1e-9])
def test_the_mean_is_geometric_where_the_power_is_zero(nudge):
    assert power_mean([0.2, 0.8], 0.1 + 8 / 22.5 + nudge, [1, 3]) == pytest.approx(gmean([0.2, 0.8], weights=[1, 3]))


@given(st.lists(st.tuples(st.floats(0.01, 1), st.floats(0.1, 5)), min_size=1, max_size=8), st.integers(10, 100))
def test_the_power_mean_matches_scipy(pairs, hundredths):
    values, weights = zip(*pairs, strict=True)
    expected = pmean(values, exponent(hundredths / 100), weights=weights)
    assert power_mean(values, hundredths / 100, weights) == pytest.approx(expected)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.1, 1))
def test_the_power_mean_stays_between_its_values_even_at_zeros_and_tiny_ones(values, temperature):
    assert min(values) * (1 - 1e-9) <= power_mean(values, temperature) <= max(values) * (1 + 1e-9)


@given(st.sampled_from([3, 3.5, 4.5]), st.floats(-0.02, 0.02))
def test_rounding_never_moves_a_total_across_a_band_or_the_pass_mark(edge, offset):
    total = edge + offset
    shown = rounded(GRADES, total, 2)
    assert (grade(GRADES, shown), passes(GRADES, shown)) == (grade(GRADES, total), passes(GRADES, total))
    assert abs(shown - total) <= 0.005 + 1e-9


def test_a_total_just_short_of_a_band_shows_it_and_one_exactly_on_it_is_in():
    assert (rounded(GRADES, 4.4996, 2), grade(GRADES, 4.4996)) == (4.4996, "B")
    assert grade(GRADES, 4.499999999999999) == "S"


def with_rubric(folder, url, rubric, **options):
    project = make_project(folder, url, **options)
    (project / "rubric.yaml").write_text(dump_yaml(rubric), encoding="utf-8")
    return project


def test_totals_on_mixed_scales_with_a_computed_dimension_and_a_missing_rating(tmp_path, server):
    def answer(call):
        if "style" in call.system:
            return "No." if (call.model, essay_number(call)) == ("judge-b", 1) else verdict(10)
        return verdict(2 if call.model == "judge-a" else 4)

    server.answer = answer
    rubric = scenarios.rubric(("clarity", "style"))
    rubric["dimensions"][0]["weight"] = 2
    rubric["dimensions"][1]["levels"] = {"0-5": "Poor.", "6-10": "Good."}
    rubric["computed"] = [{"name": "variety", "metric": "distinct_n", "n": 1}]
    rubric["total"] = {"scale": [0, 100], "grades": {"A": 80, "B": 0}, "pass": 70}
    project = with_rubric(tmp_path, server.url, rubric)
    (project / "samples.csv").write_text("id,text\nx,Essay 0 essay 0\ny,Essay 1\n")

    status, result = calibrator_json("score", project, "--out", tmp_path / "out.csv")

    # Judge a: (2 x 0.25 + 1 + 0.5) / 4; judge b: (2 x 0.75 + 1 + 0.5) / 4.
    rows = [list(row.values())[:6] for row in read_ratings(tmp_path / "out-totals.csv")]
    assert rows == [
        ["x", "a", "50", "B", "false", ""],
        ["x", "b", "75", "B", "true", ""],
        ["x", "panel", "62.5", "B", "false", "25"],
        ["y", "a", "62.5", "B", "false", ""],
        ["y", "b", "", "", "", ""],
        ["y", "panel", "", "", "", ""],
    ]
    assert (status, result["totals"]["grades"][0]["same"], result["totals"]["agreement"]["pairs"][0]["mad"]) == (
        0,
        1,
        25,
    )
    assert [r["score"] for r in read_ratings(tmp_path / "out.csv") if r["rater"] == "computed"] == ["0.5", "1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"total": {"grades": {"A": 90}}}, "off the total's scale"),
        ({"total": {"grades": {"A": 0.9, "B": 0.7, "F": 0}}}, "off the total's scale"),
        ({"total": {"pass": 0.6}}, "off the total's scale"),
        ({"total": {"temperature": 2}}, "temperature"),
        ({"computed": [{"name": "Clarity", "metric": "distinct_n"}]}, "2 dimensions are named"),
    ],
)
def test_a_total_that_cannot_work_is_refused(change, message):
    with pytest.raises(CalibratorError, match=message):
        parse_model(dump_yaml(scenarios.rubric() | change), Rubric, "rubric.yaml")


@pytest.mark.parametrize("another_file", [False, True])
def test_intervals_on_totals_resample_the_groups(tmp_path, server, another_file):
    server.answer = lambda call: verdict(1 + essay_number(call) // 4 * (3 if call.model == "judge-a" else 7) % 5)

    def width(**source):
        project = with_rubric(tmp_path, server.url, scenarios.rubric() | {"total": {}}, samples=source)
        (project / "s.csv").write_text("\n".join(["text,prompt", *(f"Essay {n},{n // 4}" for n in range(120))]))
        other = ["--samples", project / "s.csv"] * another_file
        [pair] = calibrator_json("score", project, "--out", tmp_path / "o.csv", *other)[1]["totals"]["agreement"][
            "pairs"
        ]
        low, high = pair["intervals"]["mad"]
        return high - low

    # Four copies of each of 30 scores pass for 120, which halves the interval.
    assert width(path="s.csv", group="prompt") / width(path="s.csv") == pytest.approx(2, abs=0.35)


def test_a_missing_column_is_found_before_any_call(tmp_path, server):
    rubric = scenarios.rubric() | {"computed": [{"name": "variety", "metric": "distinct_n", "column": "answer"}]}
    result = calibrator("score", with_rubric(tmp_path, server.url, rubric), "--out", tmp_path / "out.csv")
    assert "column 'answer'" in result.stderr
    assert server.calls == []


def by_statement(temperature):
    dimension = {"name": "true", "definition": "Is it so?", "levels": "verdicts", "statements": "text"}
    return {"name": "claims", "dimensions": [{**dimension, "temperature": temperature}], "total": {}}


def statements(call):
    return dict(re.findall(r"^(\d+)\. (.*)$", call.user.split("Statements:")[1], re.M))


@pytest.mark.parametrize(
    "text",
    [
        "It costs 3.50 dollars. It is red! It is invented. It ships today.",
        "它是红色的。它很便宜！它是invented的。今天发货。",
        "Он красный. Он дешёвый! Он invented. Отправим сегодня.",
    ],
)
@pytest.mark.parametrize(("temperature", "total"), [(0.1, "0"), (0.5, "0.75")])
def test_one_invented_claim_sinks_a_strict_score(tmp_path, server, text, temperature, total):
    server.answer = lambda call: {n: verdict(0 if "invented" in s else 10) for n, s in statements(call).items()}
    project = with_rubric(tmp_path, server.url, by_statement(temperature))
    (project / "samples.csv").write_text(f"id,text\n1,{text}\n", encoding="utf-8")

    calibrator("score", project, "--out", tmp_path / "out.csv")

    assert {row["total"] for row in read_ratings(tmp_path / "out-totals.csv")} == {total}
    assert read_ratings(tmp_path / "out.csv")[0]["reason"].splitlines()[2].startswith("[none]")
    first, second = server.calls
    assert first.user == second.user


def test_a_statement_without_a_verdict_fails_the_rating(tmp_path, server):
    server.answer = lambda call: {"1": verdict(10)}
    project = with_rubric(tmp_path, server.url, by_statement(0.5))
    (project / "samples.csv").write_text("id,text\n1,It is red. It is invented.\n")
    calibrator("score", project, "--out", tmp_path / "out.csv")
    assert {(row["score"], bool(row["error"])) for row in read_ratings(tmp_path / "out.csv")} == {("", True)}


def test_a_dimension_judged_by_statement_calibrates_like_any_other(tmp_path, server):
    def answer(call):
        if call.model == "writer":
            return scenarios.rewordings(CLEAR)
        return {"1": verdict((0, 3, 7, 9, 10)[scenarios.ambiguous(call)["score"] - 1])}

    server.answer = answer
    workbench = Workbench(with_rubric(tmp_path, server.url, by_statement(0.3)))
    assert workbench.run("auto").status == "converged"
    assert [p.kind for p in workbench.proposals() if p.status == "approved"] == ["alignment", "levels"]


def test_a_computed_dimension_is_not_calibrated_but_can_explain_a_split(tmp_path, server):
    def answer(call):
        number = essay_number(call)
        fooled = call.model == "judge-b" and "la la" in call.user
        return verdict((scenarios.truth(number) + 1) % 5 + 1 if fooled else scenarios.truth(number))

    server.answer = answer
    rubric = scenarios.rubric() | {"computed": [{"name": "variety", "metric": "distinct_n", "n": 1}]}
    project = with_rubric(tmp_path, server.url, rubric, proposer="none", stop={"max_rounds": 0})
    rows = [f"{n},Essay {n} {'la la la la' if n % 3 == 0 else 'do re mi fa'}" for n in range(100, 250)]
    (project / "samples.csv").write_text("\n".join(["id,text", *rows]))
    workbench = Workbench(project)
    workbench.run()

    reports = workbench._project.history.rounds(1)[0].measurement.dimensions
    assert list(reports) == ["clarity"]
    assert [f.attribute for f in reports["clarity"].findings if f.kind == "subgroup"] == ["variety"]


def any_valid_reply(call):
    schema = call.body["response_format"]["json_schema"]["schema"]

    def filled(part):
        part = schema["$defs"][part["$ref"].rsplit("/", 1)[1]] if "$ref" in part else part
        if "score" in part["properties"]:
            return verdict(part["properties"]["score"]["enum"][-1 - len(call.user) % 2])
        return {key: filled(inner) for key, inner in part["properties"].items()}

    return filled(schema)


def starter_project(folder, name, url):
    judges = [Judge(name=judge, model=f"openai/judge-{judge}", api_base=url) for judge in "ab"]
    create_project(folder, starters()[name].rubric, starters()[name].samples, judges)
    return folder


@pytest.mark.parametrize(
    "name", [name for name in starters() if name.endswith(("-en", "-zh")) and name != "writing-zh"]
)
def test_every_starter_scores_and_totals_and_round_trips(tmp_path, server, name):
    server.answer = any_valid_reply
    project = starter_project(tmp_path, name, server.url)

    assert calibrator("score", project, "--out", tmp_path / "out.jsonl").exit_code == 0

    ratings, totals = (
        [json.loads(line) for line in (tmp_path / f).read_text().splitlines()]
        for f in ("out.jsonl", "out-totals.jsonl")
    )
    assert [rating["error"] for rating in ratings if rating["error"]] == []
    assert np.isfinite([row["total"] for row in totals]).all()
    assert parse_model(calibrator("export", project).stdout, Rubric, "") == Workbench(project).version().rubric
