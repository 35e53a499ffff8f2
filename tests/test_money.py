"""Estimates, budgets and rate limits, against a loopback server."""

import asyncio
import threading
import time
from email.utils import formatdate

import pytest

from calibrator.core.records import Decision
from calibrator.core.settings import Judge
from calibrator.core.spending import total
from calibrator.providers.hosted import faults
from calibrator.providers.throttle import Throttle
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Failure
from tests.scenarios import calibrator, calibrator_json, essay_number, make_project, read_ratings, verdict

PRICE = {"input": 10, "output": 30}


def score(project, *options):
    return calibrator("score", project, "--out", project / "out.csv", *options)


def test_a_dry_run_counts_the_calls_exactly_and_makes_none(tmp_path, server):
    server.answer = scenarios.agreeing
    project = make_project(tmp_path, server.url, count=20, names=("clarity", "style"), judge={"price": PRICE})

    estimate = calibrator_json("score", project, "--dry-run")[1]["estimate"]["first"]
    assert (estimate["calls"], server.calls) == (80, [])
    assert estimate["cost"] == pytest.approx(
        (estimate["prompt_tokens"] * 10 + estimate["completion_tokens"] * 30) / 1e6
    )

    score(project)
    spent = total(Workbench(project).spend())
    assert spent.cost == pytest.approx((spent.prompt_tokens * 10 + 80 * 20 * 30) / 1e6)
    assert calibrator_json("score", project, "--dry-run")[1]["estimate"]["first"]["calls"] == 0


def test_a_run_stays_within_its_dearest_estimate_and_reports_spend_by_round(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, stop={"max_rounds": 1})
    estimate = calibrator_json("run", project, "--dry-run")[1]["estimate"]
    assert (estimate["first"]["calls"], estimate["first"]["cost"], server.calls) == (140, None, [])

    spend = calibrator_json("run", project, "--approve", "auto")[1]["spend"]

    assert 0.7 * estimate["at_most"]["calls"] < len(server.calls) <= estimate["at_most"]["calls"]
    assert {row["purpose"] for row in spend if row["judge"] == "a"} == {"round 0", "round 1", "sealed"}
    assert sum(row["calls"] for row in spend) == len(server.calls)


def test_the_dearest_estimate_allows_for_anchors_in_every_later_request(tmp_path, server):
    server.answer = lambda call: verdict(1 + essay_number(call) * (1 if call.model == "judge-a" else 3) % 5)
    project = make_project(tmp_path, server.url, proposer="none", stop={"max_rounds": 1})
    rows = (f"{n},Essay {n} {'runs on and on ' * 60}" for n in range(60))
    (project / "samples.csv").write_text("\n".join(["id,text", *rows]))
    at_most = calibrator_json("run", project, "--dry-run")[1]["estimate"]["at_most"]["prompt_tokens"]

    workbench = Workbench(project)
    workbench.run(lambda proposal: Decision(proposal=proposal.id, action="approve", by="someone"))

    assert workbench.version().rubric.dimensions[0].anchors
    assert at_most / 4 < total(workbench.spend()).prompt_tokens < at_most


@pytest.mark.parametrize(("unit", "limit"), [("tokens", 9000), ("dollars", 0.12)])
def test_a_budget_holds_with_requests_in_flight_and_the_run_resumes_when_it_is_raised(
    tmp_path, route, server, unit, limit
):
    server.answer = scenarios.agreeing
    settings = {"proposer": "none", "judge": {"price": PRICE, "concurrency": 32, "max_tokens": 50}}

    status, result = calibrator_json("run", make_project(tmp_path, server.url, budget={unit: limit}, **settings))

    spent = total(Workbench(tmp_path).spend())
    assert (status, result["status"], spent.calls) == (4, "budget", len(server.calls))
    assert 0.9 * limit < (spent.tokens if unit == "tokens" else spent.cost) <= limit
    status, result = calibrator_json("run", make_project(tmp_path, server.url, budget={unit: limit * 9}, **settings))
    assert (status, len(server.calls)) == (0, 200)


def test_a_dollar_budget_without_a_price_is_refused_and_a_later_price_counts_earlier_calls(tmp_path, server):
    server.answer = scenarios.agreeing
    assert (
        "price of openai/judge-a is unknown" in score(make_project(tmp_path, server.url, budget={"dollars": 5})).stderr
    )
    assert server.calls == []

    assert "cost unknown" in score(make_project(tmp_path, server.url, count=5)).stdout
    priced = Workbench(make_project(tmp_path, server.url, count=5, judge={"price": PRICE}))
    assert total(priced.spend()).cost > 0


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Failure(401), "denied access"),
        (Failure(404), "was not found"),
        (Failure(400, "Invalid model: judge-b"), "was not found"),
        (Failure(429, "insufficient_quota"), "no credit left"),
    ],
)
def test_a_broken_judge_is_named_after_one_probe(tmp_path, route, server, failure, message):
    server.answer = lambda call: failure if call.model == "judge-b" else verdict(3)
    error = score(make_project(tmp_path, server.url)).stderr
    assert "Judge 'b'" in error
    assert message in error
    assert len(server.calls) <= 2


def test_a_broken_proposer_is_named_before_any_sample_is_scored(tmp_path, server):
    server.answer = lambda call: Failure(401)
    project = make_project(tmp_path, server.url, proposer={"model": "openai/locked", "api_base": server.url})
    assert "'locked'" in calibrator("run", project).stderr
    assert len(server.calls) == 1


def test_a_dead_server_is_named(tmp_path, route, server):
    server.stop()
    assert f"at {server.url}) is not answering" in score(make_project(tmp_path, server.url)).stderr


def test_retry_after_holds_the_judge(tmp_path, server):
    arrivals = []

    def answer(call):
        arrivals.append(time.monotonic())
        return Failure(429, headers={"Retry-After": "1"}) if len(arrivals) == 1 else verdict(3)

    server.answer = answer
    score(make_project(tmp_path, server.url, count=2, judges=[{"model": "openai/a", "api_base": server.url}]))
    assert arrivals[1] - arrivals[0] >= 1


def test_retry_after_may_be_a_date():
    error = faults.Fault("", 429, headers={"retry-after": formatdate(time.time() + 300, usegmt=True)})
    assert faults.classify(error, "", Judge(model="openai/a"), True).retry_after == pytest.approx(300, abs=30)


def test_concurrency_gives_way_to_a_server_that_takes_few_at_once(tmp_path, server):
    seats, turned_away = threading.Semaphore(3), threading.Event()

    def answer(call):
        if not seats.acquire(blocking=False):
            turned_away.set()
            return Failure(429)
        if essay_number(call):  # After the first request, the seats stay taken until they are all needed.
            turned_away.wait(30)
        seats.release()
        return verdict(3)

    server.answer = answer
    project = make_project(
        tmp_path, server.url, judges=[{"model": "openai/a", "api_base": server.url, "concurrency": 32}]
    )
    score(project)
    assert {row["score"] for row in read_ratings(project / "out.csv")} == {"3"}
    assert 100 < len(server.calls) < 250


def test_concurrency_halves_once_for_a_burst_of_429s_and_recovers(monkeypatch):
    monkeypatch.setattr("calibrator.providers.throttle.LONGEST_STAGGER_SECONDS", 0)

    async def seats(throttle):
        """How many requests may enter before one has to wait."""
        taken, stop = 0, asyncio.Event()
        while True:
            entering = asyncio.ensure_future(throttle.enter(0, stop))
            await asyncio.sleep(0)
            if not entering.done():
                entering.cancel()
                break
            taken += 1
        for _ in range(taken):
            throttle.leave()
        return taken

    throttle, began = Throttle(Judge(model="openai/a"), 16), time.monotonic()
    throttle.answered(began, 0)
    for _ in range(5):
        throttle.rate_limited(began, None)
    assert asyncio.run(seats(throttle)) == 8
    for _ in range(60):
        throttle.answered(time.monotonic(), 0)
    assert asyncio.run(seats(throttle)) == 16


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 600 * 50}])
def test_limits_a_minute_space_the_requests(limit):
    async def starts():
        throttle, stop = Throttle(Judge(model="openai/a", **limit), 8), asyncio.Event()
        return await asyncio.gather(*(throttle.enter(50, stop) for _ in range(4)))

    times = sorted(asyncio.run(starts()))
    assert times[-1] - times[0] >= 3 * 0.1 - 1e-6


def test_a_slow_judge_does_not_hold_up_the_other(tmp_path, server):
    other_is_done, outcomes = threading.Event(), []

    def answer(call):
        if sum(earlier.model == "judge-a" for earlier in server.calls) == 30:
            other_is_done.set()
        if call.model == "judge-b" and essay_number(call) > 0:
            outcomes.append(other_is_done.wait(30))
        return verdict(3)

    server.answer = answer
    score(make_project(tmp_path, server.url, count=30))
    assert outcomes == [True] * 29


def test_a_hang_times_out_and_is_tried_again(tmp_path, route, server):
    over = threading.Event()
    server.answer = lambda call: (any(third is call for third in server.calls[2:3]) and over.wait(30)) or verdict(3)
    project = make_project(tmp_path, server.url, count=3, judge={"timeout": 1})
    score(project)
    over.set()
    assert {row["score"] for row in read_ratings(project / "out.csv")} == {"3"}
    assert len(server.calls) >= 7


def test_unreadable_replies_are_asked_for_again_only_on_request_and_stay_mended(tmp_path, server):
    server.answer = lambda call: "No." if essay_number(call) == 0 else verdict(3)
    project = make_project(tmp_path, server.url, count=3)

    def calls_and_failures(*options):
        server.calls.clear()
        foreseen = calibrator_json("score", project, "--dry-run", *options)[1]["estimate"]["first"]["calls"]
        score(project, *options)
        assert foreseen == len(server.calls) or not options
        return len(server.calls), sum(not row["score"] for row in read_ratings(project / "out.csv"))

    assert [calls_and_failures(), calls_and_failures(), calls_and_failures("--retry-failed")] == [
        (8, 2),
        (0, 2),
        (2, 2),
    ]
    server.answer = lambda call: verdict(3)
    assert [calls_and_failures("--retry-failed"), calls_and_failures()] == [(2, 0), (0, 0)]


def test_claude_is_asked_to_cache_the_rubric(tmp_path, server):
    server.answer = lambda call: Failure(401)
    score(make_project(tmp_path, server.url, judges=[{"model": "anthropic/claude-haiku-4-5", "api_base": server.url}]))
    [block] = server.calls[0].body["system"]
    assert block["cache_control"] == {"type": "ephemeral"}
    assert "How good is its clarity?" in block["text"]
