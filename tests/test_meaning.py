"""The proposer may settle what a dimension means, but not swap it for something easier."""

import re
from itertools import count

import pytest

from calibrator.core.records import Decision
from calibrator.core.rubric import Rubric
from calibrator.loop.proposer import _read_rewordings
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import CLEAR, calibrator, essay_number, make_project, truth, verdict

DEFINITION = "How good is its clarity?"


def proposing(edit, judge):
    return lambda call: {"rewordings": [{"why": "", **edit}], "anchors": []} if call.model == "writer" else judge(call)


def test_a_clarification_and_a_rule_reach_the_judges_and_the_exports(tmp_path, server):
    server.answer = proposing({"clarification": "Count the steps.", "rules": [CLEAR, CLEAR]}, scenarios.ambiguous)
    workbench = Workbench(make_project(tmp_path, server.url, names=("clarity",)))

    assert workbench.run("auto").status == "converged"

    [dimension] = workbench.version().rubric.dimensions
    assert (dimension.definition, dimension.rules) == (f"{DEFINITION} Count the steps.", (CLEAR,))
    assert f"{DEFINITION} Count the steps.\n- {CLEAR}\n1: Bad." in server.calls[-1].system
    for form in ("yaml", "markdown", "grid-csv", "promptfoo", "autorubric", "prometheus"):
        assert CLEAR in calibrator("export", tmp_path, "--format", form).stdout


def test_a_rule_under_which_the_judges_agree_on_something_else_is_blocked(tmp_path, server):
    def judge(call):
        number = essay_number(call)
        if "words" in call.system:
            return verdict(number // 5 % 5 + 1)
        return verdict(6 - truth(number) if call.model == "judge-b" and number % 7 < 1 else truth(number))

    server.answer = proposing({"rules": ["Go by the number of words."]}, judge)
    workbench = Workbench(
        make_project(tmp_path, server.url, count=200, stop={"min_correlation": 0.95}, edits={"candidates": 1})
    )
    workbench.run()
    [proposal] = workbench.waiting()
    assert (proposal.trial.gain.low > 0, proposal.trial.verdict) == (True, "blocked")
    assert "changes what the judges rate" in proposal.trial.sentence


def test_the_proposer_sees_who_gave_what_agreed_cases_siblings_and_other_samples_each_round(tmp_path, server):
    server.answer = proposing({"rules": ["Read it twice."]}, scenarios.ambiguous)
    brief = {"stop": {"max_rounds": 2}, "edits": {"candidates": 1, "align": False}}
    Workbench(make_project(tmp_path, server.url, count=120, names=("clarity", "depth"), **brief)).run("auto")

    asked = [
        c.user
        for c in server.calls
        if '"rewordings"' in c.system
        and c.user.count("clarity: ")
        and "\nclarity: How good is its clarity?\n1" in c.user
    ]
    first, second = asked[0], asked[-1]
    for part in ("depth: How good is its depth?", "Level from a/from b", "# Samples that they agree on"):
        assert part in first
    assert first.split("split on\n")[1][:60] != second.split("split on\n")[1][:60]


def rated_project(folder, url, rated, **settings):
    project = make_project(folder, url, human_ratings="people.csv", **settings)
    rows = [f"{n:03},ann,clarity,{truth(n)}" for n in range(rated)]
    (project / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))
    return Workbench(project)


def briefs(server):
    return [call for call in server.calls if '"rewordings"' in call.system]


def test_with_people_as_the_target_the_proposer_is_given_that_goal(tmp_path, server):
    server.answer = proposing({"rules": [CLEAR]}, scenarios.ambiguous)
    rated_project(tmp_path, server.url, 100, target="humans").run()
    assert "stricter or more lenient" in briefs(server)[0].system


def test_the_proposer_sees_rated_samples_in_peoples_order_and_further_ones_of_the_work_split_alone(tmp_path, server):
    server.answer = proposing({"rules": [CLEAR]}, scenarios.ambiguous)
    workbench = rated_project(tmp_path, server.url, 40, count=200, target="humans", edits={"align": False})
    workbench.run()

    scored, further = briefs(server)[0].user.split("# Further samples")
    given = re.findall(r"People gave (\d)\.\n", scored.split("# Samples that they agree on")[0])
    shown = {int(number) for number in re.findall(r"Essay (\d+)", further)}
    assert given == sorted(given)
    assert len(set(given)) > 1
    assert len(shown) == 16
    assert shown <= {int(sample.id) for sample in workbench.samples[40:] if workbench.split_of(sample) == "work"}


@pytest.mark.parametrize("rated", [0, 100])
def test_steps_toward_people_replace_the_proposers_earlier_ones_and_never_the_owners(tmp_path, server, rated):
    def answer(call):
        if call.model == "writer":
            step = "second" if "first" in call.user else "first"
            return {
                "rewordings": [{"clarification": f"Ask the {step}.", "rules": [f"Go by the {step}."]}],
                "anchors": [],
            }
        mended = 10 if "second" in call.system else 4 if "first" in call.system else 0
        return scenarios.agreeing(call) if essay_number(call) // 5 % 10 < mended else scenarios.ambiguous(call)

    server.answer = answer
    settings = {"edits": {"candidates": 1, "align": False}, "stop": {"min_correlation": 0.95}}
    workbench = rated_project(tmp_path, server.url, 100, **settings) if rated else None
    workbench = workbench or Workbench(make_project(tmp_path, server.url, **settings))
    rubric = workbench.version().rubric
    workbench.keep(rubric.with_dimension(rubric.dimensions[0].edited(rules=["The owner's."])))

    workbench.run("auto")

    [dimension], steps = workbench.version().rubric.dimensions, ["second"] if rated else ["first", "second"]
    assert dimension.definition == " ".join([DEFINITION, *(f"Ask the {step}." for step in steps)])
    assert dimension.rules == ("The owner's.", *(f"Go by the {step}." for step in steps))
    assert workbench.proposals()[-1].title.endswith("in place of earlier edits'") == bool(rated)


def test_steps_that_the_owner_put_back_by_hand_are_not_taken_back_again(tmp_path, server):
    def write(step):
        server.answer = proposing({"clarification": f"Ask {step}.", "rules": [f"Go by {step}."]}, scenarios.ambiguous)
        workbench.run()
        return workbench.waiting()[0]

    settings = {"edits": {"candidates": 1, "align": False}, "stop": {"max_rounds": 1}}
    workbench = rated_project(tmp_path, server.url, 100, **settings)
    write("this")
    workbench.run(lambda proposal: Decision(proposal=proposal.id, action="approve", by="ann"))
    with_steps = workbench.version().rubric
    workbench.revert(1)
    workbench.keep(with_steps.with_dimension(with_steps.dimensions[0].edited(rules=["Go by this.", "Be fair."])))

    after = write("that").after
    assert after.definition == f"{DEFINITION} Ask this. Ask that."
    assert after.rules == ("Go by this.", "Be fair.", "Go by that.")


def test_given_peoples_ratings_anchors_wait_until_a_rewording_has_failed(tmp_path, server):
    server.answer = proposing({"rules": ["Read it twice."]}, scenarios.ambiguous)
    workbench = rated_project(tmp_path, server.url, 100)
    workbench.run("auto")
    edits = [proposal for proposal in workbench.proposals() if proposal.kind != "alignment"]
    assert {proposal.kind for proposal in edits if proposal.round == edits[0].round} == {"levels"}
    assert "anchors" in {proposal.kind for proposal in edits}


def rewording_idly(judges):
    wordings = count()

    def answer(call):
        if call.model != "writer":
            return judges(call)
        return {"rewordings": [{"why": "", "rules": [f"Read it {next(wordings)} times."]} for _ in "ab"], "anchors": []}

    return answer


@pytest.mark.parametrize(
    ("target", "rated", "has_room"),
    [("humans", 28, False), ("humans", 32, False), ("humans", 44, True), ("judges", 32, False), ("judges", 44, True)],
)
def test_anchors_race_beside_rewordings_only_if_enough_rated_samples_are_left(
    tmp_path, server, target, rated, has_room
):
    server.answer = rewording_idly(scenarios.ambiguous)
    workbench = rated_project(tmp_path, server.url, rated, target=target, names=("clarity",))
    workbench.run("auto")
    edits = [proposal for proposal in workbench.proposals() if proposal.kind != "alignment"]
    assert len({proposal.round for proposal in edits}) >= 2
    shown = {anchor.sample for proposal in edits for anchor in proposal.after.anchors}
    assert bool(shown & {f"{n:03}" for n in range(rated)}) == has_room
    # Under 8 work samples, the race is on the check split whatever is offered.
    assert {proposal.trial.candidates for proposal in edits if proposal.trial} == {1 if rated > 28 else 2}


def test_anchors_do_not_crowd_a_race_either_when_alignment_is_off(tmp_path, server):
    server.answer = rewording_idly(scenarios.ambiguous)
    workbench = rated_project(tmp_path, server.url, 40, target="humans", edits={"align": False}, stop={"max_rounds": 1})
    workbench.run("auto")
    assert [proposal.trial.candidates for proposal in workbench.proposals() if proposal.trial] == [1]


@pytest.mark.parametrize(("align", "anchors_race"), [(False, True), (True, False)])
def test_anchors_race_for_an_offset_that_may_not_be_aligned(tmp_path, server, align, anchors_race):
    server.answer = rewording_idly(
        lambda call: verdict(min(5, truth(essay_number(call)) + 2 * (call.model == "judge-b")))
    )
    workbench = rated_project(tmp_path, server.url, 32, target="humans", edits={"align": align})
    workbench.run("auto")
    assert any(anchor.sample for p in workbench.proposals() for anchor in p.after.anchors) == anchors_race


def test_a_rewording_is_not_judged_on_the_few_middling_samples_that_anchors_leave(tmp_path, server):
    server.answer = proposing({"levels": [{"level": "3", "description": CLEAR}]}, scenarios.ambiguous)
    workbench = Workbench(make_project(tmp_path, server.url, count=80))
    workbench.run()
    [waiting] = workbench.waiting()
    assert (waiting.kind, waiting.trial.verdict) == ("levels", "better")


@pytest.mark.parametrize("rated", [32, 42])
def test_idle_rewordings_do_not_shut_out_the_anchors_that_mend_a_subgroup(tmp_path, server, rated):
    server.answer = rewording_idly(scenarios.subgroup)
    workbench = rated_project(tmp_path, server.url, rated, target="humans", names=("clarity",))
    assert workbench.run("auto").status == "converged"


@pytest.mark.parametrize(
    ("edit", "definition", "rules", "title"),
    [
        ({"rules": ["New."]}, "Ask why.", ("New.",), "Add 1 rule in place of earlier edits'"),
        ({"clarification": "Ask how."}, "Ask how.", ("Old.",), "Clarify the definition anew"),
        (
            {"clarification": "Ask why.", "rules": ["Old."], "levels": [{"level": "3", "description": CLEAR}]},
            "Ask why.",
            ("Old.",),
            "Reword level 3",
        ),
    ],
)
def test_a_part_of_the_steps_that_is_left_empty_or_repeated_stays(edit, definition, rules, title):
    [footing] = Rubric.model_validate(scenarios.rubric()).dimensions
    stepped = footing.edited(definition=f"{DEFINITION} Ask why.", rules=["Old."])
    [draft] = _read_rewordings({"rewordings": [edit]}, stepped, footing)
    assert (draft.dimension.definition, draft.dimension.rules) == (f"{DEFINITION} {definition}", rules)
    assert draft.title == title
