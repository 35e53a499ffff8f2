"""Candidates race on the work split, and only the survivor is measured on the check split.

The trial's samples thus had no say in the choice, and its test need not allow for the other candidates.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice
from statistics import fmean

from calibrator.agreement.alignment import Aim, aim_for, fit
from calibrator.agreement.scores import DimensionScores
from calibrator.core.ratings import Ratings
from calibrator.core.records import Alignment, Predicted, Proposal, Trial
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample
from calibrator.core.spending import OWN_EDITS, Purpose, in_round
from calibrator.judging.panel import Assignment
from calibrator.judging.prompts import describe
from calibrator.judging.questions import questions
from calibrator.loop import verdicts
from calibrator.loop.overlap import duplicate_made
from calibrator.loop.predictions import predicted_gain
from calibrator.loop.readiness import check_fit
from calibrator.project.aligning import basis
from calibrator.project.open_project import OpenProject
from calibrator.stats.alignment import FEWEST_SAMPLES

HEATS = (0.2, 0.5)
"""Their lengths, as shares of the check split's. The first picks the finalists, and the last the survivor."""
SHORTEST_HEAT = 16
MIN_WORK_SAMPLES = 10
"""With fewer left once anchors are set aside, the heats use check samples, and the test allows for that.

A few less will do if people rated them, since an edit's spread is then held against theirs."""
COST_OF_DOUBLING = 0.03
"""The CCC by which an edit must lead in a heat, if it doubles the length of every request from now on."""

_LOSES_ALIGNMENT = (
    "The alignment would be lost: with this edit the scores hardly vary, or too few rated samples are left."
)


def race(project: OpenProject, base: Rubric, candidates: Sequence[Proposal]) -> list[Proposal]:
    """One dimension's candidates: the survivor comes back waiting, with its trial, and the rest dropped."""
    name, purpose = candidates[0].dimension, in_round(candidates[0].round)
    rubrics = [candidate.applied_to(base) for candidate in candidates]
    check = project.splits.of("check", base, *rubrics)
    work, rated = project.splits.of("work", base, *rubrics), _rated(project, base, [name])
    on_work = len(work) >= MIN_WORK_SAMPLES or sum(sample.id in rated for sample in work) >= FEWEST_SAMPLES
    field = rubrics
    for share in HEATS:
        places = 1 if share == HEATS[-1] else _finalists(len(field))
        if len(field) > places:
            samples = project.splits.of("work", base, *field) if on_work else check
            samples = sorted(samples, key=lambda sample: sample.id not in rated)
            field = _heat(project, base, field, name, samples[: _length(share, len(check))], places, purpose)
    survivor = rubrics.index(field[0])
    earlier = candidates[survivor].trial
    compared = earlier.candidates if earlier else 1 if on_work else len(candidates)
    edited = rubrics[survivor]
    # A revision's estimate is for one look.
    spare = [] if earlier else project.splits.spare(base, edited)
    tried = partial(try_edit, project, base, edited, [name], compared, purpose, looks=1 + bool(spare))
    trial, drawn = tried()[name], []
    if spare and trial.verdict == "inconclusive" and (trial.gain.gain or 0) > 0 >= (trial.gain.low or 0):
        project.splits.keep_unsealed(spare)
        trial, drawn = tried(drawn=spare)[name], spare
    is_open = trial.verdict == "inconclusive" and not verdicts.is_unlikely(trial.with_people, verdicts.DOUBTFUL_CHANCE)
    if is_open and candidates[survivor].kind != "revision":
        predicted = predicted_gain(project, base, edited, name, _aim(project, base, edited, name), purpose)
        trial = tried(drawn=drawn, predicted=predicted)[name] if predicted else trial
    tried_on = [sample.id for sample in project.splits.of("check", base, edited) + drawn]
    outcome = {"status": "waiting", "trial": trial, "tried_on": tried_on}
    return [
        candidate.model_copy(update=outcome if i == survivor else {"status": "dropped"})
        for i, candidate in enumerate(candidates)
    ]


def samples_scored(candidates: int, check: int) -> float:
    """About how many scorings of a sample one race takes, for estimates."""
    first, second = (min(check, _length(share, check)) for share in HEATS)
    finalists = _finalists(candidates)
    return check + (candidates > 1) * candidates * first + (finalists > 1) * finalists * (second - first)


def _length(share: float, check: int) -> int:
    return max(SHORTEST_HEAT, math.ceil(share * check))


def _finalists(candidates: int) -> int:
    return math.ceil(candidates / 3)


def _heat(
    project: OpenProject,
    base: Rubric,
    field: Sequence[Rubric],
    name: str,
    samples: Sequence[Sample],
    places: int,
    purpose: Purpose,
) -> list[Rubric]:
    """Those that go on, the best first."""
    assignments = [Assignment(rubric, [name], samples) for rubric in (base, *field)]
    ratings = project.panel.rate(assignments, purpose, f"Racing {len(field)} edits to {name}")
    # A heat may hold too few of people's ratings to fit a line to.
    aim = aim_for(project.as_judged(ratings[0], base.dimension(name))) if name in project.alignment(base) else None
    rubrics = zip((base, *field), ratings, strict=True)
    before, *afters = (project.observe(own, rubric.dimension(name), aim) for rubric, own in rubrics)
    rest_of_request = len(base.instructions) + fmean([len(sample.text) for sample in samples] or [0])

    def standing(i: int) -> tuple[bool, float]:
        sound, concordance = verdicts.standing(before, afters[i])
        length = rest_of_request + len(describe(field[i].dimension(name)))
        return sound, concordance - COST_OF_DOUBLING * math.log2(length)

    ranked = [field[i] for i in sorted(range(len(field)), key=standing, reverse=True)]
    distinct = (rubric for rubric in ranked if not duplicate_made(project, base, rubric, name, samples))
    return list(islice(distinct, places)) or ranked[:1]


def try_edit(
    project: OpenProject,
    base: Rubric,
    edited: Rubric,
    names: Sequence[str],
    candidates: int = 1,
    purpose: Purpose = OWN_EDITS,
    tried_on: Sequence[str] = (),
    looks: int = 1,
    drawn: Sequence[Sample] = (),
    predicted: Predicted | None = None,
) -> dict[str, Trial]:
    """The full trial of the dimensions `names`. `candidates` is how many edits were compared on check samples.

    Samples `drawn` from outside the subset count as check samples.
    Given the check samples that it was `tried_on`, it is judged again from stored replies alone.
    """
    check, samples = project.splits.of("check", base, edited), trial_samples(project, base, edited, names)
    check, samples = [*check, *drawn], [*samples, *drawn]
    # In one joint request, an edit to one dimension can colour the others.
    watched = [n for n in edited.names if n in names or (project.panel.joint and n in base.names)]
    assignments = [
        Assignment(base, [n for n in watched if n in base.names], samples),
        Assignment(edited, watched, samples),
    ]
    if tried_on:
        before, after, check = stored_trial_ratings(project, base, edited, watched, tried_on)
    else:
        before, after = project.panel.rate(assignments, purpose, f"Trying an edit to {', '.join(names)}")
    sides = (base, before), (edited, after)
    trials = {
        n: _trial(project, n, *sides, check, candidates, purpose, looks, predicted if n in names else None)
        for n in watched
    }
    refitted = {name: own.alignment for name, own in trials.items() if name not in names and own.alignment}
    trials = {name: trial.model_copy(update={"refitted": refitted}) for name, trial in trials.items()}
    harmed = [name for name in watched if name not in names and trials[name].verdict in ("worse", "blocked")]
    if harmed:
        sentence = f"It harms {', '.join(harmed)}, which is scored in the same request."
        return {n: trials[n].model_copy(update={"verdict": "blocked", "sentence": sentence}) for n in names}
    return {name: trials[name] for name in names}


def _rated(project: OpenProject, rubric: Rubric, names: Sequence[str]) -> set[str]:
    return {sample_id for name in names for sample_id in project.people.rated_on(rubric.dimension(name))}


def trial_samples(project: OpenProject, base: Rubric, edited: Rubric, names: Sequence[str]) -> list[Sample]:
    """The check samples, and the work samples that people rated, since an alignment needs all of those."""
    rated = _rated(project, edited, names)
    work = [sample for sample in project.splits.of("work", base, edited) if sample.id in rated]
    return project.splits.of("check", base, edited) + work


def stored_trial_ratings(
    project: OpenProject, base: Rubric, edited: Rubric, names: Sequence[str], tried_on: Sequence[str]
) -> tuple[Ratings, Ratings, list[Sample]]:
    """Each version's, and the check samples. A work sample is left out if the edit was never tried on it."""
    ids = set(tried_on)
    drawn = [sample for sample in project.splits.of(None, base, edited) if sample.id in ids]
    samples = trial_samples(project, base, edited, names) + drawn
    before, after = (project.panel.recall(Assignment(rubric, names, samples)) for rubric in (base, edited))
    kept = {*tried_on, *(sample.id for sample in after.asked_only().samples)}
    rows = [row for row, sample in enumerate(samples) if sample.id in kept]
    check = [sample for sample in project.splits.of("check", base, edited) if sample.id in ids]
    return before.only(rows), after.only(rows), check + drawn


def fitted(project: OpenProject, rubric: Rubric, name: str, ratings: Ratings, aim: Aim) -> Alignment | None:
    alignment = fit(project.as_judged(ratings, rubric.dimension(name)), aim)
    origin = {"basis": basis(project.panel, rubric, name), "data": project.data_for(aim)}
    return alignment and alignment.model_copy(update=origin)


def _aim(project: OpenProject, base: Rubric, edited: Rubric, name: str) -> Aim | None:
    """An edit is fitted to the aim that is in force, unless it changes the scale."""
    alignment = project.alignment(base).get(name)
    return alignment.aim if alignment and base.dimension(name).has_scale_of(edited.dimension(name)) else None


def _trial(
    project: OpenProject,
    name: str,
    old: tuple[Rubric, Ratings],
    new: tuple[Rubric, Ratings],
    check: Sequence[Sample],
    candidates: int,
    purpose: Purpose,
    looks: int,
    predicted: Predicted | None,
) -> Trial:
    def both(aim: Aim | None, among: Sequence[Sample] | None) -> tuple[DimensionScores, DimensionScores]:
        before, after = (project.observe(ratings, rubric.dimension(name), aim, among) for rubric, ratings in (old, new))
        return before, after

    edited, settings = new[0].dimension(name), project.settings
    aim = _aim(project, old[0], new[0], name)
    if name not in old[0].names or not (sides := both(aim, check))[0].is_comparable_with(sides[1]):
        return verdicts.judge_edit(None, project.observe(new[1], edited, None, check), candidates, settings)
    # The winner of a race was picked on the work samples, but a person's own edit was not.
    wider = both(aim, None) if purpose is OWN_EDITS else None
    trial = verdicts.judge_edit(*sides, candidates, settings, wider, looks, predicted)
    trial.alignment = fitted(project, new[0], name, new[1], aim) if aim else None
    if trial.is_worth_keeping and settings.edits.align and not aim and not edited.categories:
        trial = verdicts.net_of_alignment(trial, *both("panel", check), settings.seed)
    if trial.verdict != "blocked" and (
        why := (aim and not trial.alignment and _LOSES_ALIGNMENT)
        or duplicate_made(project, old[0], new[0], name, sides[1].samples)
        or (purpose is not OWN_EDITS and old[0].dimension(name).meaning != edited.meaning and verdicts.swaps(*sides))
    ):
        return trial.model_copy(update={"verdict": "blocked", "sentence": why})
    return trial


def base_for(project: OpenProject, edited: Rubric) -> Rubric:
    """What a person's edit is tried against. Any command takes in a hand edit of the rubric file, so it may be
    the current version already."""
    current = project.history.version()
    taken_in = current.origin == "file" and current.parent and current.rubric == edited
    return project.history.version(current.parent).rubric if taken_in else current.rubric


def try_own_edit(project: OpenProject, edited: Rubric) -> dict[str, Trial]:
    check_fit(project, edited)
    if project.reference:
        project.reference.ask()
    names = changed_dimensions(project, edited)
    return try_edit(project, base_for(project, edited), edited, names) if names else {}


def changed_dimensions(project: OpenProject, edited: Rubric) -> list[str]:
    """Those that the judges would see differently from the current version."""
    base = base_for(project, edited)

    def as_asked(rubric: Rubric, name: str) -> object:
        dimension = rubric.dimension(name)
        asked = (q for judge in project.panel.judges for q in questions(judge, rubric, [name], joint=False))
        return (
            [q.requests(project.samples[0], 0) for q in asked],
            dimension.temperature,
            set(dimension.sees),
            dimension.statements and dimension.values,
        )

    names = [name for name in edited.names if name not in base.names or as_asked(base, name) != as_asked(edited, name)]
    return edited.names if project.panel.joint and not names and base.names != edited.names else names
