"""What each node of the graph does. After a crash a node runs again, so each is safe to repeat."""

from itertools import groupby

import numpy as np

from calibrator.agreement.measure import measure, report_on
from calibrator.core.ratings import Ratings
from calibrator.core.records import Decision, Proposal, Round, Run, RunStatus
from calibrator.core.spending import in_round
from calibrator.judging.panel import Assignment
from calibrator.loop.alignments import alignments_to_propose, tried
from calibrator.loop.blind import with_blind_test
from calibrator.loop.proposals import dimensions_to_mend, propose
from calibrator.loop.rulings import rulings_to_propose
from calibrator.loop.trials import race
from calibrator.project.open_project import OpenProject

ASKED_AGAIN = 20
"""Samples that are scored twice on a failing dimension, to see whether each judge agrees with itself."""


def score(project: OpenProject, run: Run) -> Ratings:
    """The current version on the work and check splits."""
    rubric = project.history.version(run.version).rubric
    for spec in rubric.computed:
        project.computer.ensure(spec)
    samples = project.splits.of("work") + project.splits.of("check", rubric)
    assignment = Assignment(rubric, rubric.names, samples)
    return project.panel.rate([assignment], in_round(run.rounds), f"Scoring version {run.version}")[0]


def measure_round(project: OpenProject, run: Run) -> Round:
    rubric = project.history.version(run.version).rubric
    ratings, check, aligned = score(project, run), project.splits.of("check", rubric), project.held_out(rubric)
    wider = {d.name: project.observe(ratings, d, aligned.get(d.name)) for d in rubric.dimensions}
    observed = {d.name: project.observe(ratings, d, aligned.get(d.name), check) for d in rubric.dimensions}
    measurement = measure(observed, project.settings, wider)
    failing = [name for name, report in measurement.dimensions.items() if report.usable and not report.passed]
    if failing and any(judge.can.vary for judge in project.panel.judges):
        some = Assignment(rubric, failing, check[:ASKED_AGAIN], asking=1)
        [again] = project.panel.rate([some], in_round(run.rounds), "Asking again")
        for name in failing:
            repeated = np.full((len(ratings.samples), len(project.panel.judges)), np.nan)
            repeated[-len(check) :][:ASKED_AGAIN] = again.scores(name)
            twice = project.observe(ratings, rubric.dimension(name), aligned.get(name), check, repeated)
            measurement.dimensions[name] = report_on(twice, wider[name], project.settings)
    measured = Round(run=run.id, number=run.rounds, version=run.version, measurement=measurement)
    project.history.save_round(measured)
    project.history.save_run(run, rules_hash=project.evidence.rules_hash)
    project.listener.measured(measured)
    return measured


def reason_to_stop(project: OpenProject, measured: Round) -> RunStatus | None:
    last = measured.number >= project.settings.stop.max_rounds
    ruled = rulings_to_propose(project, measured, warn=True)
    if not last and (ruled or dimensions_to_mend(project, measured) or any(alignments_to_propose(project, measured))):
        return None
    if ruled:
        project.listener.warning("No round is left in which to try the new rulings. Allow more rounds to try them.")
    return "max_rounds" if last and not measured.measurement.passed else with_nothing_to_try(measured)


def with_nothing_to_try(measured: Round) -> RunStatus:
    return "converged" if measured.measurement.passed else "plateau"


def draft(project: OpenProject, run: Run) -> bool:
    """Opens the next round with its candidates. False if there is nothing left to try."""
    measured = project.history.rounds(run.id)[-1]
    # An alignment is free, and wording is judged net of it, so on each dimension it comes first.
    rubric = project.history.version(measured.version).rubric
    aligned = {p.dimension: with_blind_test(project, rubric, p, None) for p in alignments_to_propose(project, measured)}
    proposals = [*aligned.values(), *(p for p in rulings_to_propose(project, measured) if p.dimension not in aligned)]
    taken = {proposal.dimension for proposal in proposals}
    if names := [name for name in dimensions_to_mend(project, measured) if name not in taken]:
        proposals += propose(project, measured, names)
    if proposals:
        with project.store.transaction():
            for proposal in proposals:
                project.history.save_proposal(proposal)
            project.history.save_run(run, rounds=run.rounds + 1)
    for proposal in aligned.values():
        project.listener.tried([proposal])
    return bool(proposals)


def with_status(project: OpenProject, run: Run, status: str) -> list[Proposal]:
    return [proposal for proposal in project.history.proposals(run.id) if proposal.status == status]


def try_drafts(project: OpenProject, run: Run) -> None:
    rubric = project.history.version(run.version).rubric
    for _, own in groupby(with_status(project, run, "drafted"), key=lambda proposal: proposal.dimension):
        first, *others = own
        raced = (
            [tried(project, rubric, first)] if first.kind == "alignment" else race(project, rubric, [first, *others])
        )
        raced = [with_blind_test(project, rubric, p, first.trial) if p.status == "waiting" else p for p in raced]
        with project.store.transaction():
            for proposal in raced:
                project.history.save_proposal(proposal)
        project.listener.tried(raced)


def set_aside_outdated(project: OpenProject, run: Run) -> None:
    """A proposal replaces its whole dimension, so one drafted before another edit to it would undo that edit."""
    rubric = project.history.version(run.version).rubric
    for proposal in project.history.proposals(run.id):
        if proposal.status in ("drafted", "waiting") and proposal.before != rubric.dimension(proposal.dimension):
            project.history.save_proposal(proposal, status="superseded")
            project.listener.warning(
                f"Proposal {proposal.id} was set aside: {proposal.dimension} has been edited since it was drafted."
            )


def apply(project: OpenProject, run: Run, decision: Decision) -> None:
    history = project.history
    if decision.action != "reject":
        set_aside_outdated(project, run)
    proposal = next((p for p in with_status(project, run, "waiting") if p.id == decision.proposal), None)
    if proposal is None or proposal.trial is None:
        return
    trial = proposal.trial
    with project.store.transaction():
        if decision.action == "approve":
            version = history.add_version(
                proposal.applied_to(history.version(run.version).rubric),
                origin="proposal",
                edit=f"{proposal.dimension}: {proposal.title}",
                approver=decision.by,
                evidence={proposal.dimension: trial},
                overruled=not trial.is_worth_keeping,
            )
            run = history.save_run(run, version=version.number)
            proposal = history.save_proposal(proposal, status="approved", decision=decision, version=version.number)
            set_aside_outdated(project, run)
            # In one joint request, the other proposals' trials were against a rubric that is now gone.
            for other in with_status(project, run, "waiting") if project.panel.joint else []:
                history.save_proposal(other, status="superseded")
                history.save_proposal(other, id=0, status="drafted", tried_on=[])
        elif decision.action == "revise":
            revised = {"kind": "revision", "title": f"{proposal.title.removesuffix(' (revised)')} (revised)"}
            # It is one more edit compared on the check samples, and its test must allow for the earlier ones.
            # It may have been written to suit the blind ratings, so those do not count for it.
            earlier = trial.model_copy(update={"candidates": trial.candidates + 1, "blind": None, "moved": []})
            history.save_proposal(proposal, id=0, after=decision.revision, status="drafted", trial=earlier, **revised)
            proposal = history.save_proposal(proposal, status="revised", decision=decision)
        else:
            proposal = history.save_proposal(proposal, status="rejected", decision=decision)
    project.listener.decided(proposal)
