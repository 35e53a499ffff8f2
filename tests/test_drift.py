"""`calibrator check`, and the test behind it."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.drift import alarm_rate, dimension
from calibrator.core.errors import CalibratorError
from calibrator.core.request import Reply
from calibrator.stats.drift import FALSE_ALARM_RATE, Askings, find_drift
from calibrator.workbench import Workbench
from tests.scenarios import agreeing, calibrator, calibrator_json, essay_number, make_project, truth, verdict


@pytest.fixture
def project(tmp_path, server):
    server.answer = agreeing
    Workbench(make_project(tmp_path, server.url, count=30)).run("auto")
    server.calls.clear()
    return tmp_path


def test_every_check_asks_afresh_as_estimated_and_only_about_check_samples(project, server):
    expected = sorted(int(sample.id) for sample in Workbench(project)._project.splits.of("check") * 4)
    assert calibrator_json("check", project, "--dry-run")[1]["estimate"]["first"]["calls"] == len(expected)
    assert not server.calls
    for _ in range(2):
        status, result = calibrator_json("check", project)
        assert (status, result["status"]) == (0, "steady")
        assert sorted(map(essay_number, server.calls)) == expected
        server.calls.clear()


def test_a_changed_judge_is_named_and_fails_every_later_check_too(project, server):
    server.answer = lambda call: verdict(truth(essay_number(call) + 2)) if call.model == "judge-b" else agreeing(call)
    status, result = calibrator_json("check", project)
    assert status == 4
    assert {alarm["judge"] for alarm in result["alarms"]} == {"b", None}
    again = calibrator("check", project)
    assert again.exit_code == 4
    assert "Agreement (CCC) fell from 1.00" in again.stdout


def test_failed_ratings_are_neither_a_pass_nor_drift(project, server):
    server.answer = lambda call: "No idea." if call.model == "judge-b" and essay_number(call) % 2 else agreeing(call)
    status, result = calibrator_json("check", project)
    assert (status, result["status"], result["alarms"]) == (1, "unknown", [])
    assert "by b failed" in result["unknown"][0]


def test_with_no_stored_scores_nothing_is_paid_for(tmp_path, server):
    result = calibrator("check", make_project(tmp_path, server.url))
    assert (result.exit_code, server.calls) == (1, [])
    assert "nothing to compare with" in result.stderr
    assert "at least 10" in calibrator("check", tmp_path, "--samples", 3).stderr


def test_a_check_stopped_by_the_budget_resumes_without_paying_twice(project, server):
    workbench = Workbench(project)
    workbench.change_settings(budget={"tokens": sum(spend.tokens for spend in workbench.spend()) + 5000})
    with pytest.raises(CalibratorError, match="budget"):
        Workbench(project).check(samples=12)
    assert 0 < len(server.calls) < 48
    workbench.change_settings(budget={})
    assert Workbench(project).check(samples=12).status == "steady"
    assert len(server.calls) == 48


def test_embedded_judges_are_really_asked_again_but_only_once(tmp_path):
    class Model:
        concurrency, calls, offset = 1, 0, 0

        async def complete(self, request):
            self.calls += 1
            labels = request.frame.labels
            chosen = labels[(int(request.message.split("Essay ")[1].split()[0]) + self.offset) % 5]
            return Reply(json.dumps(chosen), probabilities={label: float(label == chosen) for label in labels})

    model = Model()
    make_project(tmp_path, None, count=40, judges=["embedded/one"], proposer="none")
    workbench = Workbench(tmp_path, backends={"embedded/one": model})
    list(workbench.ratings())
    model.calls, [estimate] = 0, workbench.estimate_check().first
    steady = workbench.check()
    assert (steady.status, model.calls, estimate.calls) == ("steady", steady.samples, steady.samples)
    model.offset = 2
    assert workbench.check().status == "drifted"


def test_noise_and_flattery_pass_while_real_changes_fail():
    assert alarm_rate("none, best of 12", 54, 2, 2, 0.6, trials=40) <= 0.05
    for change in ("shift", "compressed", "swapped"):
        assert alarm_rate(change, 90, 3, 2, 0.1, trials=4) == 1


@pytest.mark.parametrize("changed", [2, 3, 4, 6])
def test_a_noiseless_judge_alarms_when_exact_enumeration_says_so(changed):
    scores = np.tile(np.arange(12.0) % 3 + 1, (3, 1))
    scores[1:, 1 : 1 + changed] += 2
    # Only the labelling that was observed calls the odd score stored on every changed sample.
    chance = np.mean([not any(labels) for labels in product(range(3), repeat=changed)])
    figures = find_drift([Askings(scores[:, :, None], np.arange(12), 1, [], 4)])
    assert any(figure.alarm for figure in figures) == (chance < FALSE_ALARM_RATE)


def test_a_change_too_small_to_matter_passes_however_certain():
    scores = np.tile(np.linspace(1, 5, 50)[:, None], (3, 1, 2))
    scores[1:, :, 0] += 0.01
    assert not any(figure.alarm for figure in find_drift([Askings(scores, np.arange(50), 2, [(0, 1)], 4)]))


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_the_agreement_figures_are_lins_on_the_samples_scored_all_three_times(seed):
    askings = dimension(np.random.default_rng(seed), 30, 2, 0.5, "shift")
    askings.scores[1, :4, 0] = np.nan

    def lin(a, b):
        return 2 * np.cov(a, b, bias=True)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)

    figure, kept = find_drift([askings])[-1], askings.scores[:, 4:]
    assert (figure.before, figure.after) == pytest.approx((lin(*kept[0].T), lin(*np.vstack(kept[1:]).T)))
