"""What each node of the graph does. After a crash a node runs again, so each is safe to repeat."""

from itertools import groupby

import numpy as np

from calibrator.judges.panel import Job
from calibrator.loop.measure import measure, report_on
from calibrator.loop.proposals import dimensions_to_mend, propose
from calibrator.loop.study import Study
from calibrator.loop.trials import race
from calibrator.ratings import Ratings
from calibrator.records import Decision, Proposal, Round, Run, RunStatus

ASKED_AGAIN = 20
"""Samples that are scored twice on a failing dimension, to see whether each judge agrees with itself."""


def score(study: Study, run: Run) -> tuple[Ratings, Ratings]:
    """The current version on the check split, and on the work and check splits together."""
    rubric = study.history.version(run.version).rubric
    study.caller.purpose = f"round {run.rounds}"
    for spec in rubric.computed:
        study.compute(spec)
    check = study.split("check", rubric)
    jobs = [Job(rubric, rubric.names, samples) for samples in (check, study.split("work") + check)]
    on_check, on_both = study.panel.rate(jobs, f"Scoring version {run.version}")
    return on_check, on_both


def measure_round(study: Study, run: Run) -> Round:
    rubric = study.history.version(run.version).rubric
    on_check, on_both = score(study, run)
    observed, wider = study.observe_all(on_check, rubric), study.observe_all(on_both, rubric)
    measurement = measure(observed, study.settings, wider)
    failing = [name for name, report in measurement.dimensions.items() if report.usable and not report.passed]
    if failing and not all(judge.is_embedded for judge in study.panel.judges):
        [again] = study.panel.rate([Job(rubric, failing, on_check.samples[:ASKED_AGAIN], asking=1)], "Asking again")
        for name in failing:
            repeated = np.full((len(on_check.samples), len(study.panel.judges)), np.nan)
            repeated[:ASKED_AGAIN] = again.scores(name)
            twice = study.observe(on_check, rubric.dimension(name), repeated)
            measurement.dimensions[name] = report_on(twice, wider[name], study.settings)
    measured = Round(run=run.id, number=run.rounds, version=run.version, measurement=measurement)
    study.history.save_round(measured)
    study.history.save_run(run, rules_hash=study.rules_hash)
    study.listener.measured(measured)
    return measured


def reason_to_stop(study: Study, measured: Round) -> RunStatus | None:
    if measured.measurement.passed:
        return "converged"
    if measured.number >= study.settings.stop.max_rounds:
        return "max_rounds"
    return None if dimensions_to_mend(study, measured) else "plateau"


def draft(study: Study, run: Run) -> bool:
    """Opens the next round with its candidates. False if there is nothing left to try."""
    measured = study.history.rounds(run.id)[-1]
    study.caller.purpose = f"round {run.rounds + 1}"
    proposals = propose(study, measured)
    if proposals:
        with study.database.transaction():
            for proposal in proposals:
                study.history.save_proposal(proposal)
            study.history.save_run(run, rounds=run.rounds + 1)
    return bool(proposals)


def with_status(study: Study, run: Run, status: str) -> list[Proposal]:
    return [proposal for proposal in study.history.proposals(run.id) if proposal.status == status]


def try_drafts(study: Study, run: Run) -> None:
    rubric = study.history.version(run.version).rubric
    study.caller.purpose = f"round {run.rounds}"
    for _, candidates in groupby(with_status(study, run, "drafted"), key=lambda proposal: proposal.dimension):
        raced = race(study, rubric, list(candidates))
        with study.database.transaction():
            for proposal in raced:
                study.history.save_proposal(proposal)
        study.listener.tried(raced)


def set_aside_outdated(study: Study, run: Run) -> None:
    """A proposal replaces its whole dimension, so one drafted before another edit to it would undo that edit."""
    rubric = study.history.version(run.version).rubric
    for proposal in study.history.proposals(run.id):
        if proposal.status in ("drafted", "waiting") and proposal.before != rubric.dimension(proposal.dimension):
            study.history.save_proposal(proposal, status="superseded")
            study.listener.warning(
                f"Proposal {proposal.id} was set aside: {proposal.dimension} has been edited since it was drafted."
            )


def apply(study: Study, run: Run, decision: Decision) -> None:
    history = study.history
    if decision.action != "reject":
        set_aside_outdated(study, run)
    proposal = next((p for p in with_status(study, run, "waiting") if p.id == decision.proposal), None)
    if proposal is None or proposal.trial is None:
        return
    trial = proposal.trial
    with study.database.transaction():
        if decision.action == "approve":
            version = history.add_version(
                history.version(run.version).rubric.with_dimension(proposal.after),
                origin="proposal",
                edit=f"{proposal.dimension}: {proposal.title}",
                approver=decision.by,
                evidence={proposal.dimension: trial},
                overruled=trial.verdict != "better",
            )
            run = history.save_run(run, version=version.number)
            proposal = history.save_proposal(proposal, status="approved", decision=decision, version=version.number)
            set_aside_outdated(study, run)
            # In one joint request, the other proposals' trials were against a rubric that is now gone.
            for other in with_status(study, run, "waiting") if study.panel.joint else []:
                history.save_proposal(other, status="superseded")
                history.save_proposal(other, id=0, status="drafted")
        elif decision.action == "revise":
            revised = {"kind": "revision", "title": f"{proposal.title.removesuffix(' (revised)')} (revised)"}
            # It is one more edit compared on the check samples, and its test must allow for the earlier ones.
            earlier = trial.model_copy(update={"candidates": trial.candidates + 1})
            history.save_proposal(proposal, id=0, after=decision.revision, status="drafted", trial=earlier, **revised)
            proposal = history.save_proposal(proposal, status="revised", decision=decision)
        else:
            proposal = history.save_proposal(proposal, status="rejected", decision=decision)
    study.listener.decided(proposal)
