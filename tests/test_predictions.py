"""A proposer that reads more like people than the judges do may settle a trial that their few ratings cannot."""

import re

import pytest

from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import CLEAR, calibrator, essay_number, make_project, truth, verdict

RATED = 40


def is_prediction(call):
    return "You predict" in call.system


def models(predict=truth, mends=True, reply=lambda scores: {"scores": scores}):
    """The judges err alike on half the samples. The edit mends only samples that people did not rate."""

    def answer(call):
        if is_prediction(call):
            numbers = re.findall(r"Essay (\d+)", call.user.split("# Samples to score")[1])
            return reply([{"sample": place, "score": predict(int(n))} for place, n in enumerate(numbers, 1)])
        if "in JSON: {" in call.system or "Essay" not in call.user:
            return scenarios.rewordings(CLEAR)
        number = essay_number(call)
        is_mended = mends and CLEAR in call.system and number >= RATED
        return verdict(truth(number + 2 * (number // 5 % 2 and not is_mended)))

    return answer


def rate(project, count):
    rows = [f"{n:03},ann,clarity,{truth(n)}" for n in range(count)]
    (project / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))


def project_in(folder, server, **settings):
    settings = {"edits": {"candidates": 1, "align": False}, "human_ratings": "people.csv", **settings}
    rate(make_project(folder, server.url, count=160, **settings), RATED)
    return folder


def first_trial(project):
    workbench = Workbench(project)
    workbench.run()
    return workbench.waiting()[0].trial


@pytest.mark.parametrize("target", ["judges", "humans"])
def test_predictions_make_an_edit_promising_and_enter_no_figure_against_people(tmp_path, server, target):
    server.answer = models()
    trial = first_trial(project_in(tmp_path, server, target=target))
    rated = trial.with_people.n

    assert (trial.verdict, trial.with_people.gain) == ("promising", 0)
    assert (trial.predicted.gain.n, trial.predicted.lead.n, trial.predicted.lead.after) == (rated + 48, rated, 1)
    assert "the proposer's predictions" in trial.sentence
    assert rated < RATED / 2 + 2


def test_the_proposer_predicts_check_samples_from_the_ratings_of_work_samples_alone(tmp_path, server):
    server.answer = models()
    first_trial(project_in(tmp_path, server))
    workbench = Workbench(tmp_path)
    [asked] = filter(is_prediction, server.calls)
    splits = [
        {workbench.split_of(workbench.samples[int(n)]) for n in re.findall(r"Essay (\d+)", part)}
        for part in asked.user.split("# Samples to score")
    ]
    assert splits == [{"work"}, {"check"}]
    assert "People gave" not in asked.user.split("# Samples to score")[1]


def test_an_idle_edit_is_not_lifted(tmp_path, server):
    server.answer = models(mends=False)
    trial = first_trial(project_in(tmp_path, server))
    assert (trial.verdict, trial.predicted.gain.gain) == ("inconclusive", 0)


def test_predictions_that_are_no_nearer_to_people_than_the_judges_count_for_nothing_and_cost_no_rating(
    tmp_path, server
):
    server.answer = models(predict=lambda n: truth(n + 2 * (n // 5 % 2 and n < RATED)))
    trial = first_trial(project_in(tmp_path, server, target="humans"))
    assert (trial.verdict, trial.predicted) == ("inconclusive", None)
    assert max(essay_number(call) for call in server.calls if call.model != "writer") < RATED


@pytest.mark.parametrize(
    "spoil",
    [
        lambda scores: scores[1:],
        lambda scores: [*scores, scores[0]],
        lambda scores: [{"sample": 1, "score": 9}, *scores[1:]],
        lambda scores: [{"sample": 1, "score": True}, *scores[1:]],
        lambda scores: "None today.",
    ],
    ids=["one skipped", "one repeated", "off the scale", "no number", "no list"],
)
def test_a_faulty_reply_gives_a_warning_and_no_prediction(tmp_path, server, spoil):
    server.answer = models(reply=lambda scores: {"scores": spoil(scores)})
    result = calibrator("run", project_in(tmp_path, server))
    [proposal] = Workbench(tmp_path).waiting()
    assert (proposal.trial.verdict, proposal.trial.predicted) == ("inconclusive", None)
    assert "did not predict people's scores on clarity" in result.stderr


def test_a_judge_does_not_predict_its_own_yardstick(tmp_path, server):
    server.answer = models()
    first_trial(project_in(tmp_path, server, proposer={"model": "openai/judge-a", "api_base": server.url}))
    assert not any(map(is_prediction, server.calls))


def test_a_new_rating_keeps_what_the_predictions_showed_at_no_cost(tmp_path, server):
    server.answer = models()
    first_trial(project := project_in(tmp_path, server))
    sent = len(server.calls)
    with (project / "people.csv").open("a") as file:
        file.write(f"\n001,bo,clarity,{truth(1)}")
    assert (first_trial(project).verdict, len(server.calls)) == ("promising", sent)


def test_later_rounds_pay_for_no_more_predictions(tmp_path, server):
    plain, wordings = models(mends=False), (f"Okay, take {n}." for n in range(9))
    server.answer = lambda call: scenarios.rewordings(next(wordings)) if '"rewordings"' in call.system else plain(call)
    workbench = Workbench(project_in(tmp_path, server, target="humans"))
    workbench.run("auto")
    assert len([p for p in workbench.proposals() if p.trial and p.trial.predicted]) > 1
    assert len(list(filter(is_prediction, server.calls))) == 1
