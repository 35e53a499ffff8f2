"""People's ratings in the loop, and the checks on judges."""

import csv
import json
import math
import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from calibrator.agreement.checks import run_checks
from calibrator.agreement.scores import DimensionScores
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.present.figures import finding_line
from calibrator.stats.summary import summarise, weighted_kappa
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Completion
from tests.scenarios import CLEAR, calibrator, essay_number, make_project, truth, verdict

ONE_TO_FIVE = Scale.between(1, 5, whole=True)


def with_people(folder, url, rated=range(100), raters=("first",), score=truth, **settings):
    project = make_project(folder, url, human_ratings="people.csv", **settings)
    with (project / "people.csv").open("w", newline="") as file:
        rows = [(f"{n:03}", rater, "Clarity", score(n)) for n in rated for rater in raters]
        csv.writer(file).writerows([("sample_id", "rater", "dimension", "score"), *rows])
    return project


def test_judges_that_agree_and_are_both_wrong_are_shown_against_people(tmp_path, server):
    server.answer = lambda call: verdict(min(5, truth(essay_number(call)) + 1))
    project = with_people(
        tmp_path, server.url, rated=range(0, 100, 2), raters=("first", "second"), edits={"align": False}
    )

    output = calibrator("run", project).stdout
    workbench = Workbench(project)
    people = workbench.run().sealed.after.dimensions["clarity"].people

    truths = np.array([truth(int(s.id)) for s in workbench._project.splits.of("sealed") if int(s.id) % 2 == 0])
    assert (people.n, people.among_people.alpha) == (len(truths), 1)
    assert people.panel.bias == pytest.approx(np.mean(truths < 5))
    assert people.judges[0].kappa == pytest.approx(
        cohen_kappa_score(truths, np.minimum(truths + 1, 5), labels=range(1, 6), weights="quadratic")
    )
    assert np.sum(people.judges[0].confusion) == len(truths)
    assert people.panel.misses[0].score == people.panel.misses[0].people + 1
    assert "against people" in output
    assert "not checked" not in output


def test_an_edit_that_makes_judges_agree_on_the_wrong_scores_is_blocked(tmp_path, server):
    def answer(call):
        if call.model != "writer" and CLEAR in call.system:
            return verdict(6 - truth(essay_number(call)))
        return scenarios.ambiguous(call)

    server.answer = answer
    workbench = Workbench(with_people(tmp_path, server.url))
    rubric = workbench.version().rubric
    dimension = rubric.dimensions[0]

    [trial] = workbench.try_rubric(
        rubric.with_dimension(dimension.edited(levels=dimension.levels | {"3": CLEAR}))
    ).values()

    assert trial.gain.low > 0
    assert trial.verdict == "blocked"
    assert "away from people" in trial.sentence


def test_people_set_anchors_levels_and_tell_the_proposer_who_is_off(tmp_path, server):
    server.answer = scenarios.ambiguous
    workbench = Workbench(with_people(tmp_path, server.url, edits={"candidates": 8, "align": False}))
    workbench.run()

    anchors = [a for p in workbench._project.history.proposals() for a in p.after.anchors if a.kind == "positive"]
    assert anchors
    assert all((anchor.score, anchor.level_from) == (truth(int(anchor.sample)), "people") for anchor in anchors)
    brief = next(call.user for call in server.calls if "You improve" in call.system)
    means = dict(re.findall(r"^(\w+) gave \d to \d, with mean (\S+)\.$", brief, re.MULTILINE))
    assert means["People"] == means["a"] != means["b"]
    assert "People gave" in brief


def test_one_judge_is_calibrated_to_people_on_the_samples_they_rated(tmp_path, server):
    server.answer = scenarios.ambiguous
    judges = [{"model": "openai/judge-b", "api_base": server.url}]
    project = with_people(tmp_path, server.url, rated=range(100), count=150, judges=judges, target="humans")

    result = Workbench(project).run("auto")

    assert result.status == "converged"
    [pair] = result.sealed.after.dimensions["clarity"].agreement.pairs
    assert (pair.a, pair.b, pair.ccc) == ("judge-b", "people", 1)
    assert max(essay_number(call) for call in server.calls if call.model != "writer") < 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": lambda n: 7 if n == 3 else 2}, "row 5: 7 is off the scale"),
        ({"rated": range(500, 510)}, "no rating names one of the project's samples"),
        ({"rated": range(10), "target": "humans"}, "needs people's ratings of clarity"),
    ],
)
def test_unusable_ratings_are_named_before_any_call(tmp_path, server, options, message):
    assert message in calibrator("run", with_people(tmp_path, server.url, **options)).stderr
    assert server.calls == []


def test_a_rating_given_in_person_can_be_changed_and_lapses_with_the_text(tmp_path):
    workbench = Workbench(make_project(tmp_path, "http://127.0.0.1:9/v1", count=3))
    for sample, score in [("000", 2), ("000", 4), ("001", 1), ("001", None), ("002", 5)]:
        workbench.rate(sample, "clarity", score, "first")
    samples = tmp_path / "samples.csv"
    samples.write_text(samples.read_text().replace("Essay 2", "Poem 2"))

    assert [rating[:4] for rating in Workbench(tmp_path)._project.people.ratings] == [("000", "first", "clarity", 4)]


def test_a_judge_that_disagrees_with_itself_is_noisy_and_replicates_steady_it(tmp_path, server):
    dice = {number: random.Random(number) for number in range(100)}

    def answer(call):
        number = essay_number(call)
        error = dice[number].choice((-2, 0, 2)) if call.model == "judge-b" else 0
        return verdict(min(5, max(1, truth(number) + error)))

    server.answer = answer

    def first_report(folder, **settings):
        workbench = Workbench(make_project(folder, server.url, proposer="none", stop={"max_rounds": 0}, **settings))
        workbench.run()
        return workbench._project.history.rounds(1)[0].measurement.dimensions["clarity"]

    single = first_report(tmp_path / "single")
    assert next(finding.sentence for finding in single.findings if finding.kind == "noisy").count("b differs") == 1
    assert "average several of its replies" in "".join(map(finding_line, single.findings))
    assert [pair.mad > 0 for pair in single.self_agreement] == [False, True]
    assert first_report(tmp_path / "five", replicates=5).mad < 0.8 * single.mad


def test_an_ambiguous_level_is_not_mistaken_for_noise(tmp_path, server):
    server.answer = scenarios.ambiguous
    workbench = Workbench(make_project(tmp_path, server.url, stop={"max_rounds": 0}))
    workbench.run()
    assert workbench._project.history.rounds(1)[0].measurement.dimensions["clarity"].diagnoses == ["ambiguous"]


@pytest.mark.parametrize("calls", ["per_dimension", "joint"])
def test_logprobs_weight_the_score_token_and_no_number_in_the_reason(tmp_path, server, calls):
    def token(text, **chances):
        others = [{"token": name[1:], "logprob": math.log(chance), "bytes": None} for name, chance in chances.items()]
        return {"token": text, "logprob": -0.1, "bytes": None, "top_logprobs": others}

    def one(low):
        score = token(f" {low}", **{f"_ {low}": 0.6, f"_{low + 1}": 0.2, "_9": 0.1})
        return [token('{"reason": "Has '), token("2", _2=0.5, _1=0.5), token(' parts.", "score":'), score, token("}")]

    def answer(call):
        assert call.body["logprobs"]
        tokens = one(3 if "clarity" in call.system else 1)
        if calls == "joint":
            tokens = [token('{"clarity": '), *one(3), token(', "style": '), *one(1), token("}")]
        return Completion("".join(piece["token"] for piece in tokens), logprobs=tokens)

    server.answer = answer
    project = make_project(tmp_path, server.url, 1, ("clarity", "style"), {"logprobs": True}, calls=calls)
    calibrator("score", project, "--out", tmp_path / "out.jsonl")

    scores = [json.loads(line)["score"] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert scores == [3.25, 3.25, 1.25, 1.25]


def observed(*columns, lengths=None):
    samples = [Sample(str(n), "x" * (1 if lengths is None else int(lengths[n])), {}) for n in range(len(columns[0]))]
    return DimensionScores(
        np.column_stack(columns), "abc"[: len(columns)], samples, np.arange(len(samples)), ONE_TO_FIVE
    )


def test_checks_name_length_duplicates_and_the_odd_one_out_and_nothing_else():
    rng = np.random.default_rng(0)
    first, second, third = rng.integers(1, 6, (3, 120)).astype(float)

    def near(scores):
        return scores + rng.normal(0, 0.3, 120)

    healthy = {"x": observed(near(first), near(first), near(first), lengths=third), "y": observed(second, near(second))}
    assert run_checks(healthy, seed=0) == []

    faulty = {
        "x": observed(near(first), near(first), near(third), lengths=third),
        "y": observed(second, near(second)),
        "z": observed(near(second), near(second)),
    }
    found = {check.kind: check for check in run_checks(faulty, seed=0)}
    assert found["length"].sentence.startswith("c gives longer texts higher")
    assert found["odd_one_out"].sentence.startswith("c is the odd one out on x")
    assert found["duplicate"].dimensions == ["y", "z"]


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=3).filter(lambda rows: len(set(rows)) > 1))
def test_weighted_kappa_matches_scikit_learn(rows):
    a, b = np.array(rows).T
    ours = weighted_kappa(ONE_TO_FIVE.confusion(a.astype(float), b.astype(float)), ONE_TO_FIVE.midpoints)
    assert ours == pytest.approx(cohen_kappa_score(a, b, labels=range(1, 6), weights="quadratic"), abs=1e-9)


def test_several_raters_are_summarised_without_imputing():
    summary = summarise(np.array([[1, 2, 6], [4, np.nan, np.nan], [np.nan] * 3]))
    expected = [[3, 1, 0], [3, 4, np.nan], [2, 4, np.nan], [math.sqrt(7), np.nan, np.nan], [5, np.nan, np.nan]]
    np.testing.assert_allclose(summary, expected)


@pytest.mark.parametrize("seed", range(3))
def test_each_split_gets_its_share_of_the_rated_samples(tmp_path, server, seed):
    workbench = Workbench(with_people(tmp_path, server.url, rated=range(40), seed=seed))
    workbench.read_rubric_file()
    splits = workbench._project.splits
    assert [sum(int(s.id) < 40 for s in splits.of(split)) for split in ("work", "check", "sealed")] == [10, 18, 12]
