"""No large bill unasked, and no paying again for what the first replies already showed."""

import json

import pytest

import calibrator as api
from calibrator.core.rubric import Rubric
from calibrator.core.spending import Estimate, Spend
from calibrator.workbench import Workbench
from tests import scenarios
from tests.batch_service import BatchServer
from tests.loopback import Completion
from tests.scenarios import calibrator, calibrator_json, essay_number, make_project, read_ratings, verdict

DEAR = {"price": {"input": 10_000, "output": 10_000}}


def score(project, *options, **more):
    return calibrator("score", project, "--out", project / "out.csv", *options, **more)


def alone(folder, server, count, **judge):
    judges = [{"name": "a", "model": "openai/a", "api_base": server.url, **judge}]
    return make_project(folder, server.url, count=count, judges=judges)


@pytest.mark.parametrize(
    "command", [("run",), ("score", "--out", "out.csv"), ("compare",), ("try", "edited.yaml")], ids=lambda c: c[0]
)
def test_a_large_estimate_is_refused_with_no_terminal_and_no_budget(tmp_path, server, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    server.answer = lambda call: scenarios.agreeing(call) | {"winner": "A", "confidence": 1}
    make_project(tmp_path, server.url, count=20, judge=DEAR)
    (tmp_path / "edited.yaml").write_text(json.dumps(scenarios.rubric(level3="Changed.")))

    refused = calibrator(*command)
    assert (refused.exit_code, server.calls) == (1, [])
    assert "about $" in refused.stderr and "--yes" in refused.stderr

    assert calibrator(*command, "--yes").exit_code in (0, 4)
    assert server.calls


@pytest.mark.parametrize(("typed", "calls"), [("n", 0), ("y", 20)])
def test_at_a_terminal_it_asks(tmp_path, server, monkeypatch, typed, calls):
    monkeypatch.setattr("calibrator.cli.terminal.at_a_terminal", lambda: True)
    server.answer = scenarios.agreeing
    assert "Go ahead?" in score(alone(tmp_path, server, 20, **DEAR), input=typed).stdout
    assert len(server.calls) == calls


def test_a_budget_is_consent_enough(tmp_path, server):
    server.answer = scenarios.agreeing
    assert score(make_project(tmp_path, server.url, count=20, judge=DEAR, budget={"dollars": 9000})).exit_code == 0


def test_consent_to_a_run_lasts_through_its_review(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, count=50, judge=DEAR)
    assert calibrator("run", project, "--yes").exit_code == 3
    [waiting] = calibrator_json("review", project)[1]["waiting"]
    calibrator("review", project, "--reject", waiting["id"])
    assert calibrator("run", project).exit_code in (3, 4)


def test_python_needs_yes(tmp_path, server):
    server.answer = scenarios.agreeing
    judge = {"model": "openai/a", "api_base": server.url, **DEAR}
    arguments = scenarios.rubric(), [f"Essay {n}" for n in range(20)], judge
    with pytest.raises(api.CalibratorError, match="yes=True"):
        api.score(*arguments, store=tmp_path)
    assert server.calls == []
    assert api.score(*arguments, store=tmp_path, yes=True)["score"].notna().all()


@pytest.mark.parametrize(("address", "asks"), [("https://llm.example/v1", True), ("http://localhost:1/v1", False)])
def test_many_tokens_at_an_unknown_price_need_consent_unless_they_stay_on_this_machine(tmp_path, address, asks):

    forecast = Workbench(make_project(tmp_path, address))._project.caller.forecast  # Nothing is sent.

    def is_refused(tokens):
        spends = [Spend.priced("a", "scoring", 1, tokens, 0, None)]
        try:
            forecast.announce(Estimate(spends, spends))
        except api.CalibratorError:
            return True
        return False

    assert (is_refused(5_000_000), is_refused(5_000_001)) == (False, asks)


@pytest.mark.parametrize(
    ("reply", "cause"), [("It reads well.", "reply in JSON"), (Completion("Let me think", "length"), "max_tokens")]
)
def test_a_judge_that_is_never_readable_is_given_up_early(tmp_path, server, reply, cause):
    server.answer = lambda call: reply
    result = score(alone(tmp_path, server, 40, concurrency=32))
    assert (result.exit_code, len(server.calls)) == (1, 10)
    assert cause in result.stderr


def test_scoring_fails_when_a_judge_scored_nothing_however_few_the_samples(tmp_path, server):
    server.answer = lambda call: "It reads well."
    assert [score(alone(tmp_path, server, 2)).exit_code for _ in range(2)] == [1, 1]


def test_a_judge_that_has_been_readable_is_not_given_up(tmp_path, server):
    server.answer = lambda call: verdict(3) if essay_number(call) < 2 else "No."
    score(alone(tmp_path, server, 2))
    assert score(alone(tmp_path, server, 12)).exit_code == 0


def thinking(call):
    if call.body["max_tokens"] < 3000:
        return Completion("", "length", tokens=call.body["max_tokens"])
    return Completion(json.dumps(scenarios.agreeing(call)), tokens=3000)


def test_the_room_that_a_thinking_model_needs_is_learnt_once_and_the_estimate_is_made_again(tmp_path, server):
    server.answer = thinking
    price = {"price": {"input": 0, "output": 10}}

    said = score(alone(tmp_path, server, 30, **price)).stdout

    assert len(server.calls) == 31
    assert "cost about $0.0210" in said and "cost about $0.90" in said
    assert all(row["score"] for row in read_ratings(tmp_path / "out.csv"))
    estimate = calibrator_json("score", alone(tmp_path, server, 40, **price), "--dry-run")[1]["estimate"]["first"]
    assert (estimate["calls"], estimate["completion_tokens"]) == (10, 30_000)
    score(tmp_path)
    assert len(server.calls) == 41


def test_an_estimate_that_the_first_replies_make_large_needs_consent(tmp_path, server):
    server.answer = thinking
    result = score(alone(tmp_path, server, 30, price={"input": 0, "output": 200}))
    assert (result.exit_code, len(server.calls)) == (1, 2)
    assert "about $18" in result.stderr


def test_unreadable_comparisons_can_be_retried(tmp_path, server):
    choice = {"reason": "", "winner": "A", "confidence": 1}
    server.answer = lambda call: "No." if "Essay 3 " in call.user else choice
    project = alone(tmp_path, server, 4)
    failed = calibrator_json("compare", project)[1]["failed"]
    server.answer, server.calls = lambda call: choice, []

    assert calibrator_json("compare", project, "--dry-run", "--retry-failed")[1]["estimate"]["first"]["calls"] == failed
    assert calibrator_json("compare", project, "--retry-failed")[1]["failed"] == 0
    assert len(server.calls) == failed > 0


def test_a_dry_run_of_comparing_heeds_the_choice_of_rubric_file(tmp_path, server):

    project = alone(tmp_path, server, 4)
    Workbench(project).keep(Rubric.model_validate(scenarios.rubric(level3="Kept.")))
    (project / "rubric.yaml").write_text(json.dumps(scenarios.rubric(level1="By hand. " * 100)))

    def tokens(*options):
        return calibrator_json("compare", project, "--dry-run", *options)[1]["estimate"]["first"]["prompt_tokens"]

    assert tokens() * 2 < tokens("--rubric-file", "use")


def test_a_cut_prompt_fails_its_rating_and_is_asked_again_only_on_request(tmp_path, server):
    server.answer = lambda call: Completion(json.dumps(verdict(3)), prompt_tokens=2050 if "long" in call.user else None)
    project = alone(tmp_path, server, 1)
    (project / "samples.csv").write_text(f"id,text\n1,Short.\n2,{'A long essay goes on and on. ' * 900}\n")

    score(project)
    short, long = read_ratings(project / "out.csv")
    assert (short["score"], long["score"], len(server.calls)) == ("3", "", 2)
    assert "OLLAMA_CONTEXT_LENGTH" in long["error"]

    server.answer = lambda call: verdict(3)
    score(project, "--retry-failed")
    assert [row["score"] for row in read_ratings(project / "out.csv")] == ["3", "3"]


def test_replies_that_grow_long_only_later_still_bring_a_new_estimate(tmp_path, server):
    server.answer = lambda call: Completion(json.dumps(verdict(3)), tokens=2000 if essay_number(call) else 100)
    result = score(alone(tmp_path, server, 200, price={"input": 0, "output": 100}))
    assert (result.exit_code, "--yes" in result.stderr) == (1, True)
    assert len(server.calls) < 30

    assert score(tmp_path, "--yes").exit_code == 0
    assert len(server.calls) == 200


def test_an_unreadable_judge_gets_no_batch(tmp_path):
    service = BatchServer(lambda call: "It reads well.")
    result = score(alone(tmp_path, service, 40), "--batch")
    service.stop()
    assert (result.exit_code, len(service.calls)) == (1, 10)
