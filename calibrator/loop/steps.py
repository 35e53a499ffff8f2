"""What each node of the graph does. After a crash a node runs again, so each is safe to repeat."""

from itertools import groupby

import numpy as np

from calibrator.judges.panel import Job
from calibrator.loop.accuracy import gain_with_people
from calibrator.loop.diagnosis import is_covered
from calibrator.loop.measure import measure, report_on
from calibrator.loop.proposals import dimensions_to_mend, propose
from calibrator.loop.study import Study
from calibrator.loop.trials import race
from calibrator.ratings import Ratings
from calibrator.records import Decision, Proposal, Round, Run, RunStatus, Sealed
from calibrator.stats.agreement import TAIL
from calibrator.stats.gain import paired_gain
from calibrator.store.splits import sealed_texts, text_key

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
    if run.rounds > measured.number:
        return True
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


def apply(study: Study, run: Run, decision: Decision) -> None:
    history = study.history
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
            history.save_run(run, version=version.number)
            proposal = history.save_proposal(proposal, status="approved", decision=decision, version=version.number)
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


def confirm(study: Study, run: Run, status: RunStatus) -> None:
    """Opens the sealed split for the first and the final version, and ends the run."""
    final = study.history.version(run.version).rubric
    # A version with none of today's dimensions, such as a starter since replaced, is another rubric.
    related = (version for version in study.history.versions() if set(version.rubric.names) & set(final.names))
    first_version = next(version for version in related if study.can_ask(version.rubric))
    first = first_version.rubric
    study.caller.purpose = "sealed"
    samples = study.split("sealed", first, final)
    shared = [name for name in first.names if name in final.names]
    jobs = [Job(first, shared, samples), Job(final, final.names, samples)]
    before, after = (
        study.observe_all(ratings, job.rubric)
        for job, ratings in zip(jobs, study.panel.rate(jobs, "Scoring the sealed samples"), strict=True)
    )
    seed = study.settings.seed
    # Ratings that people gave on one scale say nothing of a version with another.
    comparable = [n for n in shared if before[n].samples == after[n].samples]
    gains = {
        n: paired_gain(before[n].scores, after[n].scores, pairs=after[n].pairs, groups=after[n].units, seed=seed)
        for n in comparable
    }
    with_people = {n: gain for n in comparable if (gain := gain_with_people(before[n], after[n], TAIL, seed))}
    sealed = Sealed(
        first_version=first_version.number,
        before=measure(before, study.settings),
        after=measure(after, study.settings),
        gains=gains,
        gains_with_people=with_people,
        samples=len(samples),
        openings=study.open_sealed(final, f"run {run.id}"),
        removed=len(sealed_texts(study.database) - {text_key(sample.text) for sample in study.samples}),
    )
    if status == "converged" and not sealed.after.passed:
        status = "unconfirmed"
    reports = [
        report
        for measurement in (study.history.rounds(run.id)[-1].measurement, sealed.after)
        for report in measurement.dimensions.values()
    ]
    short = not all(is_covered(report.agreement, study.settings.stop.min_coverage) for report in reports)
    study.history.save_run(run, status=status, sealed=sealed, unanswered=short and bool(study.caller.given_up))
