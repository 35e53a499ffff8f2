"""Starts, resumes and answers runs of the graph. Whatever writes here needs the project's lock."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from calibrator.core.errors import BudgetSpent, CalibratorError, Remedy
from calibrator.core.records import Decision, Proposal, Run
from calibrator.loop import readiness, steps
from calibrator.loop.estimates import estimate_run
from calibrator.loop.rejudging import take_in_ratings
from calibrator.project.open_project import OpenProject
from calibrator.project.probes import test_proposer

if TYPE_CHECKING:
    from calibrator.loop.graph import Loop


def run(project: OpenProject, reviewer: Callable[[Proposal], Decision | None] | None) -> Run:
    if project.reference and project.reference.estimate():
        readiness.check_fit(project, project.history.version().rubric)
        project.caller.forecast.announce(estimate_run(project))
        project.reference.ask()
    take_in_ratings(project)
    current = project.evidence.current_run()
    if current and current.sealed and not (current.unanswered or project.asker.retry_failed):
        return current
    # Mended ratings change what was measured, so they take a new run.
    if current and (current.sealed or project.asker.retry_failed):
        current = None
    from calibrator.loop.graph import Loop

    readiness.check_fit(project, project.history.version().rubric)
    for warning in readiness.warnings(project):
        project.listener.warning(warning)
    estimate = estimate_run(project)
    project.caller.forecast.announce(estimate, f"run {current.id if current else len(project.history.runs()) + 1}")
    project.store.images.keep_those_of(project.splits.usable)
    number = (current or _start(project)).id
    try:
        if estimate.first:
            _probe_proposer(project)
        return _drive(project, Loop(project, number), number, reviewer)
    except BudgetSpent as spent:
        project.listener.warning(str(spent))
        project.evidence.note_budget_reached()
        return project.history.save_run(project.history.run(number), status="budget")


def _drive(
    project: OpenProject, loop: "Loop", number: int, reviewer: Callable[[Proposal], Decision | None] | None
) -> Run:
    steps.set_aside_outdated(project, project.history.run(number))
    while True:
        project.history.save_run(project.history.run(number), status=None)
        loop.advance()
        current = project.history.run(number)
        if current.sealed:
            return current
        current = project.history.save_run(current, status="awaiting_review")
        waiting = steps.with_status(project, current, "waiting")
        decision = next(filter(None, map(reviewer, waiting)), None) if reviewer else None
        if decision is None:
            return current
        _check(project, current, decision)
        loop.decide(decision)


def _probe_proposer(project: OpenProject) -> None:
    """The judges' first requests are their probes, but the proposer's comes only after much has been paid."""
    proposer = project.proposer
    if proposer is None or proposer.name in project.panel.names or project.settings.stop.max_rounds == 0:
        return
    for judge in project.panel.judges:
        project.caller.dispatcher(judge)
    if error := test_proposer(project, proposer):
        project.listener.warning(f"The proposer, {proposer.model}, failed its test: {error}.")


def _start(project: OpenProject) -> Run:
    history = project.history
    with project.store.transaction():
        left = [proposal for proposal in history.proposals() if proposal.status in ("drafted", "waiting")]
        for proposal in left:
            history.save_proposal(proposal, status="superseded")
        hashes = {"evidence_hash": project.evidence.hash, "rules_hash": project.evidence.rules_hash}
        judges = {judge.name: judge.public_model for judge in project.panel.judges}
        started = history.save_run(
            Run(
                version=history.latest_number(),
                judges=judges,
                calls=project.settings.calls,
                target=project.settings.target,
                reference=project.reference_model,
                setup_hash=project.evidence.setup_hash,
                **hashes,
            )
        )
    if left:
        project.listener.warning(
            "The rubric, judges, ratings or thresholds have changed, so the waiting proposals were set aside and a new "
            "run begins. Stored replies are used again wherever they still apply."
        )
    return started


def decide(project: OpenProject, decision: Decision) -> Proposal:
    from calibrator.loop.graph import Loop

    stored = next((p.trial for p in project.history.proposals() if p.id == decision.proposal), None)
    decision = decision.model_copy(update={"seen": decision.seen or (stored and stored.verdict)})
    take_in_ratings(project)
    current = _check(project, project.evidence.current_run(), decision)
    status = None
    try:
        Loop(project, current.id).decide(decision)
    except BudgetSpent:
        status = "budget"
        project.evidence.note_budget_reached()
        raise
    finally:
        # Also when a revision's trial is cut short, so that the run is there to resume.
        if not steps.with_status(project, current, "waiting"):
            project.history.save_run(project.history.run(current.id), status=status)
    decided = next(proposal for proposal in project.history.proposals(current.id) if proposal.id == decision.proposal)
    if decided.status == "superseded":
        raise CalibratorError(
            f"Proposal {decided.id} was not applied, because it would undo a later edit to {decided.dimension}.",
            Remedy.CALIBRATE,
        )
    return decided


def waiting_proposal(project: OpenProject, current: Run | None, number: int) -> Proposal:
    waiting = {p.id: p for p in steps.with_status(project, current, "waiting")} if current else {}
    if number not in waiting:
        others = f"Waiting: {', '.join(map(str, waiting))}." if waiting else "None is waiting."
        raise CalibratorError(
            f"Proposal {number} is not waiting for review: it may have been decided already, "
            f"or the project has changed since its trial. {others}"
        )
    return waiting[number]


def _check(project: OpenProject, current: Run | None, decision: Decision) -> Run:
    proposal = waiting_proposal(project, current, decision.proposal)
    trial = proposal.trial
    if (
        decision.action == "approve"
        and trial
        and not trial.is_worth_keeping
        and decision.seen not in (None, trial.verdict)
    ):
        raise CalibratorError(
            f"Proposal {proposal.id} was not approved: new ratings have changed its verdict from {decision.seen} to "
            f"{trial.verdict}. {trial.sentence} Review it again."
        )
    if decision.action == "revise":
        proposal.check_revision(decision.revision)
    return project.history.run(proposal.run)
