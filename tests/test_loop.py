"""The whole loop, through the command line, against simulated judges on loopback."""

import json
import random
import re
from collections import Counter

import numpy as np
import pytest

from calibrator.core.request import Reply
from calibrator.files.yaml import dump_yaml
from calibrator.loop.overlap import duplicate_made
from calibrator.loop.steps import ASKED_AGAIN
from calibrator.loop.trials import try_edit
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Failure
from tests.scenarios import CLEAR, FLAT, calibrator, calibrator_json, make_project, rewordings, spawn, verdict


def clarity(result, side):
    return result["sealed"][side]["dimensions"]["clarity"]


def test_an_ambiguous_level_is_reworded_by_the_proposer(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url)
    written = (project / "rubric.yaml").read_bytes()

    status, result = calibrator_json("run", project, "--approve", "auto")

    assert (status, result["status"], result["version"], result["rounds"]) == (0, "converged", 2, 1)
    assert "ambiguous" in clarity(result, "before")["diagnoses"]
    assert clarity(result, "before")["pairs"][0]["ccc"] < 0.7
    assert clarity(result, "after")["pairs"][0]["ccc"] == pytest.approx(1)
    version = Workbench(project).version()
    assert version.rubric.dimensions[0].levels["3"].description == CLEAR
    assert (version.approver, version.parent, version.evidence["clarity"].verdict) == ("auto", 1, "better")
    assert (project / "rubric.yaml").read_bytes() == written


def test_the_proposer_sees_bias_and_reasons_but_only_work_samples_and_sealed_ones_come_last(tmp_path, server):
    server.answer = scenarios.ambiguous
    workbench = Workbench(make_project(tmp_path, server.url))
    workbench.run("auto")
    split_of = {int(sample): place.split for sample, place in workbench._project.splits.placements.items()}

    briefs = [call.user for call in server.calls if "You improve" in call.system]
    assert {split_of[int(n)] for brief in briefs for n in re.findall(r"Essay (\d+)", brief)} == {"work"}
    assert "It reads as a" in briefs[0]
    assert re.search(r"a scores [\d.]+ (above|below) b", briefs[0])
    sealed = [split_of[scenarios.essay_number(call)] == "sealed" for call in server.calls if call.model != "writer"]
    assert sealed == sorted(sealed)
    assert sum(sealed) == 30 * 2 * 2


def test_a_subgroup_is_mended_by_an_anchor(tmp_path, server):
    server.answer = scenarios.subgroup
    workbench = Workbench(make_project(tmp_path, server.url, count=150, proposer="none"))

    result = workbench.run("auto")

    [blamed] = [
        finding
        for finding in workbench._project.history.rounds(1)[0].measurement.dimensions["clarity"].findings
        if finding.kind == "subgroup"
    ]
    assert (blamed.attribute, blamed.value) == ("topic", "poetry")
    assert result.status == "converged"
    anchors = workbench.version().rubric.dimensions[0].anchors
    assert {(a.level_from, workbench._project.splits.placements[a.sample].split) for a in anchors} == {("a", "work")}
    assert all("poetry" in anchor.text for anchor in anchors)


@pytest.mark.parametrize("rule", ["both", "either"])
def test_collapsed_judges_never_converge(tmp_path, server, rule):
    # They agree perfectly, on scores that say almost nothing.
    server.answer = lambda call: verdict(5 if scenarios.essay_number(call) % 25 == 0 else 4)
    project = make_project(tmp_path, server.url, proposer="none", stop={"rule": rule})

    status, result = calibrator_json("run", project, "--approve", "auto")

    assert (status, result["status"], result["version"]) == (4, "plateau", 1)
    assert clarity(result, "after")["pairs"][0]["mad"] == 0
    assert "collapsed" in clarity(result, "after")["diagnoses"]


def flattened(call):
    if call.model == "writer":
        return rewordings(FLAT)
    if FLAT in call.system:
        return verdict(4 if scenarios.truth(scenarios.essay_number(call)) == 5 else 3)
    return scenarios.ambiguous(call)


def test_a_flattening_edit_is_blocked_though_agreement_rises(tmp_path, server):
    server.answer = flattened
    workbench = Workbench(make_project(tmp_path, server.url, edits={"candidates": 1}, stop={"max_rounds": 1}))

    result = workbench.run("auto")

    [proposal] = workbench._project.history.proposals()
    assert proposal.trial.gain.low > 0
    assert (proposal.trial.verdict, proposal.status) == ("blocked", "rejected")
    assert (result.status, result.version) == ("max_rounds", 1)


def test_a_person_may_overrule_a_verdict_and_the_version_says_so(tmp_path, server):
    server.answer = flattened
    workbench = Workbench(make_project(tmp_path, server.url, edits={"candidates": 1}))
    workbench.run("later")

    workbench.approve(workbench.waiting()[0].id)

    version = workbench.version()
    assert version.overruled
    assert version.approver != "auto"


def test_a_paused_run_is_resumed_by_a_new_process_and_a_finished_one_makes_no_calls(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url)

    def run(*options):
        process = spawn("run", project, "--json", *options)
        return json.loads(process.communicate()[0]), process.returncode

    paused, status = run()
    assert (status, paused["status"], paused["version"], paused["sealed"]) == (3, "awaiting_review", 1, None)
    finished, status = run("--approve", "auto")
    assert (status, finished["version"]) == (0, 2)
    sent = [json.dumps(call.body) for call in server.calls]
    assert len(sent) - len(set(sent)) == 2 * ASKED_AGAIN

    assert run("--approve", "auto") == (finished, 0)
    assert len(server.calls) == len(sent)
    assert finished["sealed"]["openings"] == 1


def test_passing_on_check_samples_alone_is_unconfirmed(tmp_path, server):
    workbench = Workbench(make_project(tmp_path, server.url))
    workbench.read_rubric_file()
    sealed = {int(sample.id) for sample in workbench._project.splits.of("sealed")}
    server.answer = lambda c: (scenarios.ambiguous if scenarios.essay_number(c) in sealed else scenarios.agreeing)(c)

    assert calibrator_json("run", tmp_path)[1]["status"] == "unconfirmed"


def scored_with(text, server, workbench):
    """How many samples of each split a judge saw under a rubric that holds `text`."""
    calls = [call for call in server.calls if call.model == "judge-a" and text in call.system]
    return Counter(workbench._project.splits.placements[f"{scenarios.essay_number(call):03}"].split for call in calls)


def test_candidates_race_on_work_samples_and_only_the_survivor_sees_the_check_split(tmp_path, server):
    server.answer = scenarios.ambiguous
    workbench = Workbench(make_project(tmp_path, server.url, count=200))
    workbench.run("later")

    assert set(scored_with("Fairly okay.", server, workbench)) == {"work"}
    assert scored_with("This example", server, workbench)["check"] == 0
    assert scored_with(CLEAR, server, workbench)["check"] == 90
    assert workbench.waiting()[0].trial.confidence == pytest.approx(0.95)


def test_with_few_work_samples_the_race_is_on_check_samples_and_the_trial_allows_for_it(tmp_path, server):
    server.answer = scenarios.ambiguous
    workbench = Workbench(make_project(tmp_path, server.url, count=40, edits={"candidates": 4}))
    workbench.run("later")

    assert set(scored_with("Fairly okay.", server, workbench)) == {"check"}
    assert workbench.waiting()[0].trial.confidence == pytest.approx(1 - 2 * 0.05 / 4)


def test_of_two_equal_edits_the_shorter_wins(tmp_path, server):
    edits = rewordings(f"{CLEAR} And so on." * 20, CLEAR)
    server.answer = lambda call: edits if call.model == "writer" else scenarios.ambiguous(call)
    workbench = Workbench(make_project(tmp_path, server.url))
    workbench.run("later")

    assert workbench.waiting()[0].after.levels["3"].description == CLEAR


BORROWED = "Go by the style."


def style(number):
    return number // 10 % 5 + 1


def borrowing(call):
    """Style is unrelated to clarity. One edit has the judges agree on clarity by rating style instead."""
    if call.model == "writer":
        return rewordings(BORROWED, CLEAR)
    if "its style?" in call.system or BORROWED in call.system:
        return verdict(style(scenarios.essay_number(call)))
    return scenarios.ambiguous(call)


def try_clarity(workbench, text):
    rubric = workbench.version().rubric
    dimension = rubric.dimension("clarity")
    return workbench.try_rubric(rubric.with_dimension(dimension.edited(levels=dimension.levels | {"3": text})))[
        "clarity"
    ]


def two_dimensions(folder, server, **settings):
    workbench = Workbench(make_project(folder, server.url, names=("clarity", "style"), **settings))
    workbench.run("later")
    return workbench


def test_an_edit_that_turns_one_dimension_into_another_loses_the_race_and_is_blocked_at_no_cost(tmp_path, server):
    server.answer = borrowing
    workbench = two_dimensions(tmp_path, server)
    [survivor] = workbench.waiting()
    assert (survivor.after.levels["3"].description, survivor.trial.verdict) == (CLEAR, "better")
    server.calls.clear()

    trial = try_clarity(workbench, BORROWED)

    assert trial.gain.low > 0
    assert trial.verdict == "blocked"
    assert "score clarity as they score style: the two now correlate at 1.00" in trial.sentence
    assert all(BORROWED in call.system for call in server.calls)


@pytest.mark.parametrize(("clarity_is", "expected"), [(style, "better"), (scenarios.truth, "blocked")])
def test_dimensions_may_go_together_where_they_do_for_people(tmp_path, server, clarity_is, expected):
    server.answer = borrowing
    rows = [
        f"{n:03},{name},x,{rate(n)}" for n in range(100) for name, rate in (("clarity", clarity_is), ("style", style))
    ]
    (tmp_path / "people.csv").write_text("\n".join(["sample_id,dimension,rater,score", *rows]))
    study = two_dimensions(tmp_path, server, human_ratings="people.csv")._project
    base = study.history.version().rubric
    dimension = base.dimension("clarity")
    edited = base.with_dimension(dimension.edited(levels=dimension.levels | {"3": BORROWED}))

    assert try_edit(study, base, edited, ["clarity"])["clarity"].verdict == expected
    assert bool(duplicate_made(study, base, edited, "clarity", study.splits.of("check"))) == (expected == "blocked")


def test_an_edit_is_not_blamed_for_dimensions_that_were_already_duplicates(tmp_path, server):
    def answer(call):
        lower = call.model == "judge-b" and "its clarity?" in call.system and CLEAR not in call.system
        return rewordings(CLEAR) if call.model == "writer" else verdict(scenarios.essay_number(call) % 4 + 2 - lower)

    server.answer = answer
    assert try_clarity(two_dimensions(tmp_path, server), CLEAR).verdict == "better"


def test_taking_the_noise_out_of_one_of_two_related_dimensions_is_no_duplication(tmp_path, server):
    server.answer = lambda call: (scenarios.agreeing if "its style?" in call.system else scenarios.ambiguous)(call)
    [survivor] = two_dimensions(tmp_path, server).waiting()
    assert (survivor.after.levels["3"].description, survivor.trial.verdict) == (CLEAR, "better")


@pytest.mark.parametrize(("words", "most_anchors"), [(5, 6), (70, 2)])
def test_no_anchors_are_offered_that_an_embedded_judge_could_not_read(tmp_path, words, most_anchors):
    class Unrelated:
        concurrency = 1

        async def complete(self, request):
            label = random.Random(request.frame.judge.model + request.message).choice(request.frame.labels)
            return Reply(None, "stop", probabilities={other: float(other == label) for other in request.frame.labels})

    models = ["embedded/flan-t5-base", "embedded/smollm2-360m"]
    make_project(tmp_path, "", judges=models, proposer="none", edits={"candidates": 12})
    rows = [f"{n},Essay {n}{' rambles' * words}" for n in range(100)]
    (tmp_path / "samples.csv").write_text("\n".join(["id,text", *rows]))
    workbench = Workbench(tmp_path, backends=dict.fromkeys(models, Unrelated()))
    workbench.run("later")

    assert max(len(p.after.anchors) for p in workbench._project.history.proposals()) == most_anchors


def test_a_rejection_and_its_reason_reach_the_proposer_and_the_edit_is_not_offered_again(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url)
    calibrator("run", project)
    [first] = calibrator_json("review", project)[1]["waiting"]

    calibrator("review", project, "--reject", first["id"], "--reason", "Steps are not the point.")
    calibrator("run", project)

    assert "Steps are not the point." in [call for call in server.calls if call.model == "writer"][-1].user
    [second] = calibrator_json("review", project)[1]["waiting"]
    assert second["after"] != first["after"]


def test_a_revision_is_tried_before_it_can_be_approved(tmp_path, server, monkeypatch):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url)
    monkeypatch.setattr("click.edit", lambda text, **options: text.replace(CLEAR, f"{CLEAR} No more."))

    result = calibrator("run", project, "--approve", "ask", input="e\na\n")

    assert result.exit_code == 0
    assert "(revised): better" in result.stdout
    assert sum("No more." in call.system for call in server.calls) == 100 * 2
    assert "No more." in calibrator("export", project).stdout


def test_approving_twice_does_not_approve_the_next_proposal(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, names=("clarity", "style"))
    calibrator("run", project)
    first, second = calibrator_json("review", project)[1]["waiting"]

    assert calibrator("review", project, "--approve", first["id"]).exit_code == 0
    again = calibrator("review", project, "--approve", first["id"])

    assert again.exit_code == 1
    assert "not waiting" in again.stderr
    assert [proposal["id"] for proposal in calibrator_json("review", project)[1]["waiting"]] == [second["id"]]
    assert Workbench(project).version().number == 2


def test_a_proposer_cannot_change_the_scale_or_grow_the_rubric_without_end(tmp_path, server):
    def answer(call):
        if call.model != "writer":
            return scenarios.ambiguous(call)
        levels = [[{"level": "6", "description": CLEAR}], [{"level": "3", "description": CLEAR * 500}]]
        anchors = [{"kind": "positive", "score": 9, "text": CLEAR, "why": ""}]
        return {"rewordings": [{"why": "", "levels": edit} for edit in levels], "anchors": anchors}

    server.answer = answer
    Workbench(make_project(tmp_path, server.url)).run("auto")

    assert not any(CLEAR in call.system for call in server.calls)


def test_the_proposer_summarises_positive_and_negative_anchors(tmp_path, server):
    def answer(call):
        if call.model != "writer":
            return scenarios.ambiguous(call)
        anchors = [{"kind": "positive", "score": 3, "text": CLEAR}, {"kind": "negative", "score": 5, "text": "A gap."}]
        return {"why": "They split on gaps.", "anchors": anchors}

    server.answer = answer
    workbench = Workbench(make_project(tmp_path, server.url))

    assert workbench.run("auto").status == "converged"
    anchors = workbench.version().rubric.dimensions[0].anchors
    assert [(a.kind, a.score, a.level_from) for a in anchors] == [
        ("positive", 3, "the proposer"),
        ("negative", 5, "the proposer"),
    ]


def test_try_gives_each_verdict_and_keeps_nothing_unless_asked(tmp_path, server):
    server.answer = flattened
    project, edit = make_project(tmp_path, server.url), tmp_path / "edit.yaml"
    for text, expected in [(FLAT, "blocked"), ("So-so.", "inconclusive"), (CLEAR, "better")]:
        edit.write_text(dump_yaml(scenarios.rubric(level3=text)))
        assert calibrator_json("try", project, edit)[1]["dimensions"]["clarity"]["verdict"] == expected
    assert Workbench(project).version().number == 1

    sent = len(server.calls)
    calibrator("try", project, edit, "--keep")
    assert (Workbench(project).version().evidence["clarity"].verdict, len(server.calls)) == ("better", sent)
    edit.write_text(dump_yaml(scenarios.rubric()))
    assert calibrator_json("try", project, edit)[1]["dimensions"]["clarity"]["verdict"] == "worse"


def test_a_joint_edit_that_harms_another_dimension_is_blocked(tmp_path, server):
    def answer(call):
        if call.model == "writer":
            return rewordings(CLEAR)
        upset = CLEAR in call.system and call.model == "judge-b"
        style = verdict(6 - scenarios.truth(scenarios.essay_number(call))) if upset else scenarios.agreeing(call)
        return {"clarity": scenarios.ambiguous(call), "style": style}

    server.answer = answer
    project = make_project(tmp_path, server.url, names=("clarity", "style"), calls="joint", edits={"candidates": 1})
    workbench = Workbench(project)
    workbench.run("later")

    [proposal] = workbench.waiting()
    assert proposal.trial.verdict == "blocked"
    assert "style" in proposal.trial.sentence


def test_a_sample_that_the_rubric_gives_away_is_not_measured(tmp_path, server):
    server.answer = scenarios.agreeing
    workbench = Workbench(make_project(tmp_path, server.url))
    rubric = workbench.version().rubric
    given_away = workbench._project.splits.of("sealed")[0]
    anchors = [{"score": 3, "text": given_away.text.upper()}]
    workbench.keep(rubric.with_dimension(rubric.dimensions[0].edited(anchors=anchors)))

    assert workbench.run().sealed.samples == 29


def test_a_run_that_ended_for_lack_of_ratings_asks_for_them_again(tmp_path, server):
    server.answer = lambda call: Failure(400) if scenarios.essay_number(call) % 3 == 0 else scenarios.agreeing(call)
    project = make_project(tmp_path, server.url, proposer="none")
    assert "too many ratings failed" in calibrator("run", project).stdout

    server.answer = scenarios.agreeing
    assert calibrator_json("run", project)[1]["status"] == "converged"


def test_new_thresholds_are_measured_against_at_once(tmp_path, server):
    server.answer = scenarios.ambiguous
    assert calibrator("run", make_project(tmp_path, server.url)).exit_code == 3
    assert (
        calibrator("run", make_project(tmp_path, server.url, stop={"min_correlation": 0, "max_mad": 2})).exit_code == 0
    )


def test_groups_named_after_the_split_cannot_leak_into_it(tmp_path, server):
    server.answer = scenarios.agreeing
    calibrator("run", make_project(tmp_path, server.url))
    result = calibrator("run", make_project(tmp_path, server.url, samples={"path": "samples.csv", "group": "topic"}))
    assert "the split is fixed once it has been used" in result.stderr


def test_every_new_look_at_the_sealed_samples_is_counted(tmp_path, server):
    server.answer = scenarios.agreeing
    looks = [Workbench(make_project(tmp_path, server.url, count=count)).run().sealed.openings for count in (40, 40, 60)]
    assert looks == [1, 1, 2]


def test_an_edit_made_in_the_rubric_file_itself_is_tried_against_the_version_before_it(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url)
    calibrator("history", project)
    (project / "rubric.yaml").write_text(dump_yaml(scenarios.rubric(level3=CLEAR)))

    calibrator("try", project, project / "rubric.yaml", "--keep")

    assert [list(version.evidence) for version in Workbench(project).history()] == [[], ["clarity"]]


def test_in_joint_mode_an_approval_sends_the_other_proposals_back_to_trial(tmp_path, server):
    names = ("clarity", "style")
    server.answer = lambda c: rewordings(CLEAR) if c.model == "writer" else dict.fromkeys(names, scenarios.ambiguous(c))
    workbench = Workbench(make_project(tmp_path, server.url, names=names, calls="joint", edits={"candidates": 1}))
    workbench.run()
    first, second = workbench.waiting()

    workbench.approve(first.id)

    assert [proposal.trial.verdict for proposal in (second, *workbench.waiting())] == ["better", "inconclusive"]


def test_a_gain_from_collapsed_scores_is_no_surer_than_their_own_agreement(tmp_path, server):
    def answer(call):
        if call.model == "writer":
            return rewordings(CLEAR)
        number = scenarios.essay_number(call)
        flat = 3 + (number % 12 == (0 if call.model == "judge-a" else 1))
        return verdict(scenarios.truth(number) if CLEAR in call.system else flat)

    server.answer = answer
    sealed = Workbench(make_project(tmp_path, server.url, count=200)).run("auto").sealed

    [pair], gain = sealed.before.dimensions["clarity"].agreement.pairs, sealed.gains["clarity"]
    assert gain.after == 1
    assert gain.low <= 1 - np.tanh(np.arctanh(pair.ccc) + 1.959964 / np.sqrt(60 - 3)) + 1e-6
