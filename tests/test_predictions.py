"""A proposer that reads more like people than the judges do may settle a trial that their few ratings cannot."""

import re

import PIL.Image
import pytest

from calibrator.files.yaml import dump_yaml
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
    assert "its predictions agree with people at 1.00" in trial.sentence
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


@pytest.mark.parametrize("target", ["judges", "humans"])
def test_predictions_that_corrected_ratings_belie_count_no_longer(tmp_path, server, target):
    server.answer = models()
    first_trial(project := project_in(tmp_path, server, target=target))
    sent = len(server.calls)
    rows = [f"{n:03},ann,clarity,{truth(n + 2 * (n // 5 % 2))}" for n in range(RATED)]
    (project / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))
    trial = first_trial(project)
    assert (trial.verdict, trial.predicted, len(server.calls)) == ("inconclusive", None, sent)


def test_an_edit_that_is_tried_again_in_a_joint_request_keeps_the_help_of_predictions(tmp_path, server):
    truths = {"clarity": truth, "depth": lambda n: truth(n + n // 7)}

    def answer(call):
        if call.model == "writer":
            return models(truths["depth" if "depth:" in call.user else "clarity"])(call)
        n, texts = essay_number(call), dict(zip(truths, call.system.split("depth: "), strict=True))
        slips = {name: n // 5 % 2 and not (CLEAR in text and n >= RATED) for name, text in texts.items()}
        return {name: verdict(truth(own(n) - 1 + 2 * slips[name])) for name, own in truths.items()}

    server.answer = answer
    project_in(tmp_path, server, names=tuple(truths), calls="joint", target="humans", stop={"max_rounds": 1})
    with (tmp_path / "people.csv").open("a") as file:
        file.writelines(f"\n{n:03},ann,depth,{truths['depth'](n)}" for n in range(RATED))
    workbench = Workbench(tmp_path)
    workbench.run("auto")
    assert [p.dimension for p in workbench.proposals() if p.status == "approved"] == list(truths)
    assert len(list(filter(is_prediction, server.calls))) == 2


def test_predictions_are_not_made_under_wording_that_the_owner_went_back_on(tmp_path, server):
    server.answer = models()
    workbench = Workbench(project_in(tmp_path, server))
    rubric = workbench.version().rubric
    workbench.keep(rubric.with_dimension(rubric.dimensions[0].edited(definition="Is it long?")))
    workbench.revert(1)
    first_trial(tmp_path)
    [asked] = filter(is_prediction, server.calls)
    assert rubric.dimensions[0].definition in asked.user


def test_a_proposer_that_cannot_see_predicts_without_an_anchors_image(tmp_path, server):
    server.answer = models()
    blind = {"model": "openai/writer", "api_base": server.url, "vision": False}
    project_in(tmp_path, server, judge={"vision": True}, proposer=blind)
    PIL.Image.new("RGB", (32, 32)).save(tmp_path / "blank.png")
    rubric = scenarios.rubric()
    rubric["dimensions"][0]["anchors"] = [{"score": 1, "images": "blank.png"}]
    (tmp_path / "rubric.yaml").write_text(dump_yaml(rubric))
    assert first_trial(tmp_path).verdict == "promising"


def test_the_estimate_allows_for_predictions_before_the_reference_has_rated(tmp_path, server):
    plain = models(mends=False)
    server.answer = lambda call: scenarios.agreeing(call) if call.model == "ref" else plain(call)
    reference = {"reference": {"model": "openai/ref", "api_base": server.url}, "reference_samples": RATED}
    settings = {"target": "humans", "edits": {"candidates": 1, "align": False}, "stop": {"max_rounds": 1}}
    workbench = Workbench(make_project(tmp_path, server.url, count=160, **reference, **settings))
    most = {spend.judge: spend.calls for spend in workbench.estimate_run().at_most}
    workbench.run("auto")
    assert any(map(is_prediction, server.calls))
    assert most["a"] >= sum(call.model == "judge-a" for call in server.calls)


def test_the_methods_tell_of_predictions_only_where_they_counted(tmp_path, server):
    server.answer = models()
    for folder, proposer in (("with", "writer"), ("without", "judge-a")):
        first_trial(
            project_in(tmp_path / folder, server, proposer={"model": f"openai/{proposer}", "api_base": server.url})
        )
        methods = Workbench(tmp_path / folder).methods()
        assert ("predicted the scores from people" in methods) == (folder == "with")
        assert "Youden" not in methods


def test_on_pass_and_fail_in_words_predictions_are_chances_and_the_methods_name_the_statistic(tmp_path, server):
    predicting = models(predict=lambda n: 0.1 + 0.8 * (truth(n) > 2))

    def answer(call):
        if call.model != "writer":
            return verdict(int(predicting(call)["score"] > 2))
        return (
            predicting(call)
            if is_prediction(call)
            else {"rewordings": [{"levels": [{"level": "1", "description": CLEAR}]}]}
        )

    server.answer = answer
    project_in(tmp_path, server, target="humans")
    rubric = scenarios.rubric()
    rubric["dimensions"][0]["levels"] = {"fail": "Bad.", "pass": "Good."}
    (tmp_path / "rubric.yaml").write_text(dump_yaml(rubric))
    rows = [f"{n:03},ann,clarity,{'pass' if truth(n) > 2 else 'fail'}" for n in range(RATED)]
    (tmp_path / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))
    assert first_trial(tmp_path).verdict == "promising"
    assert "Youden's J" in Workbench(tmp_path).methods()


@pytest.mark.parametrize(("share", "trusted"), [(0.2, False), (0.6, True)])
def test_predictions_must_be_near_people_and_not_only_nearer_than_judges_who_are_far_off(
    tmp_path, server, share, trusted
):
    plain = models(predict=lambda n: 3 + (truth(n) - 3) * share)

    def answer(call):
        return verdict(6 - truth(essay_number(call))) if call.model.startswith("judge") else plain(call)

    server.answer = answer
    assert bool(first_trial(project_in(tmp_path, server)).predicted) == trusted
