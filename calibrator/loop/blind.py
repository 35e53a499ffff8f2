"""At review, a person rates the samples that an edit changed most, and a sign test says which version is nearer.

The samples are chosen, so these ratings stay with the trial. They never enter an alignment or a figure against people.
"""

import numpy as np
import scipy

from calibrator.agreement.scores import DimensionScores
from calibrator.agreement.thresholds import at_least
from calibrator.core.errors import CalibratorError
from calibrator.core.measurement import Written
from calibrator.core.ratings import NOT_APPLICABLE
from calibrator.core.records import BlindCase, BlindTest, Proposal, Trial
from calibrator.core.rubric import Rubric
from calibrator.core.strict import digest
from calibrator.loop import verdicts
from calibrator.loop.trials import stored_trial_ratings
from calibrator.project.open_project import OpenProject

MOST_CASES = 12
CLEAR = 0.065
"""The one-sided p-value that 4 to 0, 6 to 1 and 8 to 2 reach. Someone who stops as soon as it is reached lifts an
idle edit in 11% of cases, and more than MOST_CASES would raise that."""
FEWEST_CASES = 4
"""Fewer could never be clear."""
LEAST_CHANGE = 0.05
"""As a share of the scale."""


def is_clear(wins: int, losses: int) -> bool:
    return wins > losses and bool(scipy.stats.binomtest(wins, wins + losses, alternative="greater").pvalue <= CLEAR)


def with_blind_test(project: OpenProject, base: Rubric, proposal: Proposal, earlier: Trial | None) -> Proposal:
    """For a proposal that has just been tried. A test that was begun on its `earlier` trial goes on."""
    trial, name, settings = proposal.trial, proposal.dimension, project.settings
    # With people as the target, the trial has counted their ratings of every sample in it.
    if trial is None or settings.target == "humans" or not proposal.before.has_scale_of(proposal.after):
        return proposal
    old, new, check = stored_trial_ratings(project, base, proposal.applied_to(base), [name], proposal.tried_on)
    aim = trial.alignment.aim if trial.alignment else None
    aligned_before = project.alignment(base).get(name) if proposal.kind == "alignment" else aim
    before = project.observe(old, proposal.before, aligned_before, check)
    after = project.observe(new, proposal.after, aim, check)
    scored = {
        sample.id: BlindCase(sample_id=sample.id, before=_said(before, row), after=_said(after, row), span=after.span)
        for row, sample in enumerate(check)
        if not np.isnan(before.answers[row] + after.answers[row]).any()
    }
    begun = earlier.blind if earlier and earlier.blind and earlier.blind.is_begun else None
    if begun:
        kept = (case for case in begun.cases if case.sample_id in scored)
        cases = [scored[case.sample_id].model_copy(update={"score": case.score, "by": case.by}) for case in kept]
    elif len(cases := _most_changed(scored, after, _known(project, proposal), settings.seed)) < FEWEST_CASES:
        return proposal

    # The trial skips these guards for an edit that it would not keep anyway.
    may_lift = trial.verdict == "inconclusive" and at_least(len(scored), settings.stop.min_coverage * len(check))
    may_lift &= not verdicts.is_unlikely(trial.with_people, verdicts.DOUBTFUL_CHANCE)
    if may_lift and settings.edits.align and not aim:
        aligned = (project.observe(r, d, "panel", check) for r, d in ((old, proposal.before), (new, proposal.after)))
        may_lift = verdicts.net_of_alignment(trial, next(aligned), next(aligned), settings.seed).verdict != "worse"
    test = BlindTest(
        cases=cases,
        revealed=bool(begun and begun.revealed),
        may_lift=may_lift,
        verdict_without=trial.verdict,
        sentence_without=trial.sentence,
    )
    return _weighed(proposal, trial, test)


def _said(observed: DimensionScores, row: int) -> float | list[Written]:
    answers = observed.answers[row]
    if observed.scale.kind == "categories":
        return observed.written(row)
    if np.isinf(answers).any():
        return [NOT_APPLICABLE if np.isinf(answer) else answer for answer in answers.tolist()]
    return float(answers.mean().round(4))


def _change(case: BlindCase) -> float:
    """The most that it could matter to a person's answer."""
    if isinstance(case.before, float) and isinstance(case.after, float):
        return abs(case.after - case.before)
    given = (answer for side in (case.before, case.after) for answer in (side if isinstance(side, list) else [side]))
    return max(abs(case.gain(answer)) for answer in given)


def _most_changed(scored: dict[str, BlindCase], among: DimensionScores, known: set[str], seed: int) -> list[BlindCase]:
    """Shuffled, and one from each set of copies or group, since the sign test counts them as independent."""
    units = {sample.id: unit for sample, unit in zip(among.samples, among.units.tolist(), strict=True)}
    by_unit: dict[int, BlindCase] = {}
    for case in sorted(scored.values(), key=lambda case: -_change(case)):
        if case.sample_id not in known and at_least(_change(case), LEAST_CHANGE * among.span):
            by_unit.setdefault(units[case.sample_id], case)
    return sorted(list(by_unit.values())[:MOST_CASES], key=lambda case: digest(f"blind/{seed}/{case.sample_id}"))


def _known(project: OpenProject, proposal: Proposal) -> set[str]:
    """Samples that people have rated, or that another trial against this wording showed with their scores."""
    known = project.people.rated_on(proposal.before)
    for trial in (p.trial for p in project.history.proposals() if p.trial and p.before == proposal.before):
        known |= {case.sample_id for case in trial.blind.rated} if trial.blind else set()
        known |= set() if trial.hides_moves else {move.sample_id for move in trial.moved}
    return known


def _weighed(proposal: Proposal, trial: Trial, test: BlindTest) -> Proposal:
    verdict, sentence, (nearer, further) = test.verdict_without, test.sentence_without, test.tally
    if test.may_lift and is_clear(nearer, further):
        verdict, sentence = "promising", "Blind ratings of the samples that it changed favour it, but it is not proven."
    elif verdict not in ("worse", "blocked") and is_clear(further, nearer):
        verdict, sentence = "blocked", "Blind ratings of the samples that it changed are clearly against it."
    weighed = trial.model_copy(update={"verdict": verdict, "sentence": sentence, "blind": test})
    return proposal.model_copy(update={"trial": weighed})


def rated(proposal: Proposal, sample_id: str, score: int | str | None, by: str) -> Proposal:
    """A score of None withdraws the rating."""
    trial, dimension = proposal.trial, proposal.before
    if not (trial and trial.blind and trial.blind.is_open):
        raise CalibratorError(
            f"Proposal {proposal.id} has no samples left to rate blind: it changed too few, all are rated, "
            "or their scores have been shown. Approve, revise or reject it."
        )
    if sample_id not in (ids := [case.sample_id for case in trial.blind.cases]):
        raise CalibratorError(f"{sample_id!r} is not a changed sample of proposal {proposal.id}: {', '.join(ids)}.")
    given = {"score": None, "by": ""} if score is None else {"score": dimension.checked_answer(score), "by": by}
    cases = [case.model_copy(update=given) if case.sample_id == sample_id else case for case in trial.blind.cases]
    return _weighed(proposal, trial, trial.blind.model_copy(update={"cases": cases}))


def revealed(proposal: Proposal) -> Proposal:
    if not (proposal.trial and proposal.trial.blind):
        return proposal
    return _weighed(proposal, proposal.trial, proposal.trial.blind.model_copy(update={"revealed": True}))
