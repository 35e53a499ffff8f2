"""Starts, resumes and answers runs of the graph. Whatever writes here needs the project's lock."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from calibrator.errors import BudgetSpent, CalibratorError
from calibrator.loop import fitness, steps
from calibrator.loop.estimates import estimate_run
from calibrator.loop.study import Study
from calibrator.records import Decision, Proposal, Run

if TYPE_CHECKING:
    from calibrator.loop.graph import Loop


def run(study: Study, reviewer: Callable[[Proposal], Decision | None] | None) -> Run:
    current = study.current_run()
    if current and current.sealed and not (current.unanswered or study.asker.retry_failed):
        return current
    # Mended ratings change what was measured, so they take a new run.
    if current and (current.sealed or study.asker.retry_failed):
        current = None
    from calibrator.loop.graph import Loop

    fitness.check_fit(study, study.history.version().rubric)
    for warning in fitness.warnings(study):
        study.listener.warning(warning)
    estimate = estimate_run(study)
    study.caller.forecast.announce(estimate, f"run {current.id if current else len(study.history.runs()) + 1}")
    number = (current or _start(study)).id
    try:
        if estimate.first:
            _probe_proposer(study)
        return _drive(study, Loop(study, number), number, reviewer)
    except BudgetSpent as spent:
        study.listener.warning(str(spent))
        return study.history.save_run(study.history.run(number), status="budget")


def _drive(study: Study, loop: "Loop", number: int, reviewer: Callable[[Proposal], Decision | None] | None) -> Run:
    steps.set_aside_outdated(study, study.history.run(number))
    while True:
        study.history.save_run(study.history.run(number), status=None)
        loop.advance()
        current = study.history.run(number)
        if current.sealed:
            return current
        current = study.history.save_run(current, status="awaiting_review")
        waiting = steps.with_status(study, current, "waiting")
        decision = next(filter(None, map(reviewer, waiting)), None) if reviewer else None
        if decision is None:
            return current
        _check(study, current, decision)
        loop.decide(decision)


def _probe_proposer(study: Study) -> None:
    """The judges' first requests are their probes, but the proposer's comes only after much has been paid."""
    proposer = study.proposer
    if proposer is None or proposer.name in study.panel.names or study.settings.stop.max_rounds == 0:
        return
    for judge in study.panel.judges:
        study.caller.lane(judge)
    if error := study.test_proposer(proposer):
        study.listener.warning(f"The proposer, {proposer.model}, failed its test: {error}.")


def _start(study: Study) -> Run:
    history = study.history
    with study.database.transaction():
        left = [proposal for proposal in history.proposals() if proposal.status in ("drafted", "waiting")]
        for proposal in left:
            history.save_proposal(proposal, status="superseded")
        hashes = {"evidence_hash": study.evidence_hash, "rules_hash": study.rules_hash}
        judges = {judge.name: judge.public_model for judge in study.panel.judges}
        started = history.save_run(
            Run(
                version=history.latest_number(),
                judges=judges,
                calls=study.settings.calls,
                target=study.settings.target,
                **hashes,
            )
        )
    if left:
        study.listener.warning(
            "The rubric, judges, ratings or thresholds have changed, so the waiting proposals were set aside and a new "
            "run begins. Stored replies are used again wherever they still apply."
        )
    return started


def decide(study: Study, decision: Decision) -> Proposal:
    from calibrator.loop.graph import Loop

    current = _check(study, study.current_run(), decision)
    Loop(study, current.id).decide(decision)
    if not steps.with_status(study, current, "waiting"):
        study.history.save_run(study.history.run(current.id), status=None)
    decided = next(proposal for proposal in study.history.proposals(current.id) if proposal.id == decision.proposal)
    if decided.status == "superseded":
        raise CalibratorError(
            f"Proposal {decided.id} was not applied, because it would undo a later edit to {decided.dimension}. "
            "Go on with `calibrator run`."
        )
    return decided


def waiting_proposal(study: Study, current: Run | None, number: int) -> Proposal:
    waiting = {p.id: p for p in steps.with_status(study, current, "waiting")} if current else {}
    if number not in waiting:
        others = f"Waiting: {', '.join(map(str, waiting))}." if waiting else "None is waiting."
        raise CalibratorError(
            f"Proposal {number} is not waiting for review: it may have been decided already, "
            f"or the project has changed since its trial. {others}"
        )
    return waiting[number]


def _check(study: Study, current: Run | None, decision: Decision) -> Run:
    proposal = waiting_proposal(study, current, decision.proposal)
    if decision.action == "revise":
        proposal.check_revision(decision.revision)
    return study.history.run(proposal.run)
