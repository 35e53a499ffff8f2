"""Differences in the use of the scale are taken out by a fitted map, which is proposed and versioned like any edit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from calibrator.agreement.alignment import cross_fitted
from calibrator.agreement.scores import DimensionScores
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.stats.alignment import fit_lines
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import CLEAR, calibrator, calibrator_json, essay_number, make_project, read_ratings, verdict


def level(number):
    return number % 3 + 2


def offset(call):
    """Judge a is a point too strict, and judge b a point too generous."""
    return verdict(level(essay_number(call)) + (1 if call.model == "judge-b" else -1))


def with_people(project, score, numbers):
    rows = [f"{n:03},ann,clarity,{score(n)}" for n in numbers]
    (project / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))


def scored(project, *options):
    result = calibrator("score", project, "--out", project / "out.csv", *options)
    return read_ratings(project / "out.csv"), result.stderr


@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(10, 60))
def test_lines_give_every_rater_one_spread_and_their_mean_the_targets(seed, raters, count):
    random = np.random.default_rng(seed)
    shared = random.normal(size=count)
    scores = (shared[:, None] + random.normal(0, 0.3, (count, raters))) * random.uniform(0.2, 3, raters) + 3
    target = random.normal(2, 1.5, count)

    slopes, intercepts = fit_lines(scores, target)

    aligned, z = scores * slopes + intercepts, stats.zscore(scores)
    assert aligned.mean(axis=1) == pytest.approx(stats.zscore(z.mean(axis=1)) * target.std() + target.mean())
    assert stats.zscore(aligned) == pytest.approx(z)
    assert np.ptp(aligned.std(axis=0)) == pytest.approx(0, abs=1e-9)


def test_no_line_is_fitted_to_a_rater_who_never_varies():
    scores = np.column_stack([np.arange(20.0), np.full(20, 3.0)])
    assert fit_lines(scores, scores.mean(axis=1)) is None


def test_a_samples_own_rating_has_no_say_in_its_aligned_score():
    random = np.random.default_rng(0)
    scores, people = random.uniform(2, 4, (30, 2)), random.uniform(2, 4, (30, 1))
    samples = [Sample(str(n), "", {}) for n in range(30)]

    def aligned():
        table = DimensionScores(scores, "ab", samples, np.arange(30), Scale.between(1, 5, True), people=people.copy())
        return cross_fitted(table, "people").scores

    before = aligned()
    people[0] = 5
    after = aligned()
    assert (before[0] == after[0]).all() and (before[1] != after[1]).all()


@pytest.fixture
def calibrated(tmp_path, server):
    server.answer = offset
    project = make_project(tmp_path, server.url)
    return project, calibrator_json("run", project, "--approve", "auto")


def test_an_offset_is_mended_with_no_edit_to_pay_for_and_both_figures_are_given(calibrated, server):
    project, (status, result) = calibrated
    sealed = result["sealed"]["after"]["dimensions"]["clarity"]

    assert (status, result["version"]) == (0, 2)
    assert sealed["mad"] == pytest.approx(0, abs=1e-3) and sealed["own"]["mad"] == 2
    assert result["sealed"]["own_gains"]["clarity"]["gain"] == 0
    assert len({call.system for call in server.calls if call.model != "writer"}) == 1
    assert "alignment of b: {+1.00 × score -1.00+}" in calibrator("diff", project).stdout
    for text in (calibrator("run", project).stdout, Workbench(project).report(), calibrator("export", project).stdout):
        assert "own give correlation 1.00, mean gap 2.00" in text


def test_scores_are_aligned_beside_the_judges_own(calibrated):
    project, _ = calibrated
    rows, _ = scored(project)
    assert list(rows[0]) == ["sample_id", "rater", "dimension", "score", "reason", "error", "version", "raw_score"]
    assert [(row["score"], row["raw_score"]) for row in rows[:2]] == [("2", "1"), ("2", "3")]
    assert [row["score"] for row in scored(project, "--version", 1)[0][:2]] == ["1", "3"]
    wide = scored(project, "--wide")[0][0]
    assert (wide["a:clarity"], wide["raw_score of a on clarity"]) == ("2", "1")
    assert calibrator_json("analyze", project / "out.csv")[1]["dimensions"].keys() == {"clarity"}


@pytest.mark.parametrize("change", ["judge", "wording"])
def test_an_alignment_never_serves_other_judges_or_another_wording(calibrated, server, change):
    project, _ = calibrated
    if change == "judge":
        make_project(project, server.url, judge={"revision": "new"})
    else:
        (project / "rubric.yaml").write_text(scenarios.dump_yaml(scenarios.rubric(level3=CLEAR)))

    rows, said = scored(project)

    assert all(row["score"] == row["raw_score"] for row in rows) and "the judges' own" in said
    assert calibrator("run", project, "--approve", "auto").exit_code == 0
    assert scored(project)[0][0]["score"] == "2"


def test_going_back_takes_the_alignment_away(calibrated):
    project, _ = calibrated
    calibrator("revert", project, 1)
    assert [row["score"] for row in scored(project)[0][:2]] == ["1", "3"]


def test_an_edit_to_an_aligned_dimension_is_judged_net_of_alignment_and_fitted_again(calibrated, server):
    project, _ = calibrated
    server.answer = lambda call: verdict(level(essay_number(call))) if CLEAR in call.system else offset(call)
    workbench, edited = Workbench(project), Rubric.model_validate(scenarios.rubric(level3=CLEAR))

    trials = workbench.try_rubric(edited)
    workbench.keep(edited, trials)

    assert (trials["clarity"].verdict, trials["clarity"].own_gain.gain > 0.5) == ("inconclusive", True)
    assert workbench.version().alignment["clarity"].lines["b"].intercept == pytest.approx(0, abs=1e-6)


def test_an_edit_that_buys_scale_by_upsetting_order_is_worse(tmp_path, server):
    def answer(call):
        number = essay_number(call)
        if CLEAR not in call.system:
            return offset(call)
        return verdict(level(number + (call.model == "judge-b" and number % 7 == 0)))

    server.answer = answer
    workbench = Workbench(make_project(tmp_path, server.url, count=200))
    [trial] = workbench.try_rubric(Rubric.model_validate(scenarios.rubric(level3=CLEAR))).values()
    assert (trial.gain.low > 0, trial.verdict) == (True, "worse")


def test_judges_who_agree_are_brought_to_peoples_scale(tmp_path, server):
    server.answer = lambda call: verdict(level(essay_number(call)) + 1)
    project = make_project(tmp_path, server.url, human_ratings="people.csv")
    with_people(project, lambda n: level(n) - 1, range(40))

    status, result = calibrator_json("run", project, "--approve", "auto")

    sealed = result["sealed"]["after"]["dimensions"]["clarity"]
    assert (status, sealed["people"]["panel"]["ccc"] > 0.99, sealed["own"]["with_people"] < 0.4) == (0, True, True)
    sealed_ids = {sample.id for sample in Workbench(project).split("sealed")}
    assert Workbench(project).version().alignment["clarity"].n == sum(f"{n:03}" not in sealed_ids for n in range(40))


def test_a_refused_alignment_is_not_offered_again_and_none_is_offered_if_turned_off(tmp_path, server):
    server.answer = offset
    workbench = Workbench(make_project(tmp_path / "on", server.url, proposer="none"))
    workbench.run()
    [first] = workbench.waiting()
    workbench.reject(first.id)
    workbench.run()
    assert (first.kind, [proposal.kind for proposal in workbench.waiting()]) == ("alignment", ["anchors"])

    workbench = Workbench(make_project(tmp_path / "off", server.url, proposer="none", edits={"align": False}))
    workbench.run()
    assert [proposal.kind for proposal in workbench.waiting()] == ["anchors"]


def test_a_handful_of_marked_samples_all_go_where_they_can_teach(tmp_path, server):
    project = make_project(tmp_path, server.url, human_ratings="people.csv")
    with_people(project, level, range(6))
    workbench = Workbench(project)
    workbench.read_rubric_file()
    assert {f"{n:03}" for n in range(6)} <= {sample.id for sample in workbench.split("work")}
