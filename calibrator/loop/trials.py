"""Candidates race on the work split, and only the survivor is measured on the check split.

The trial's samples thus had no say in the choice, and its test need not allow for the other candidates.
"""

import math
from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from calibrator.core.ratings import Ratings
from calibrator.core.records import Proposal, Trial
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample
from calibrator.core.spending import OWN_EDITS, Purpose, in_round
from calibrator.judging.panel import Assignment
from calibrator.judging.prompts import describe
from calibrator.judging.questions import questions
from calibrator.loop import verdicts
from calibrator.loop.overlap import duplicate_made
from calibrator.loop.readiness import check_fit
from calibrator.project.open_project import OpenProject

HEATS = (0.2, 0.5)
"""Their lengths, as shares of the check split's. The first picks the finalists, and the last the survivor."""
SHORTEST_HEAT = 16
MIN_WORK_SAMPLES = 10
"""With fewer left once anchors are set aside, the heats use check samples, and the test allows for that."""
COST_OF_DOUBLING = 0.03
"""The CCC by which an edit must lead in a heat, if it doubles the length of every request from now on."""


def race(project: OpenProject, base: Rubric, candidates: Sequence[Proposal]) -> list[Proposal]:
    """One dimension's candidates: the survivor comes back waiting, with its trial, and the rest dropped."""
    name, purpose = candidates[0].dimension, in_round(candidates[0].round)
    rubrics = [candidate.applied_to(base) for candidate in candidates]
    check = project.splits.of("check", base, *rubrics)
    on_work = len(project.splits.of("work", base, *rubrics)) >= MIN_WORK_SAMPLES
    field = rubrics
    for share in HEATS:
        places = 1 if share == HEATS[-1] else _finalists(len(field))
        if len(field) > places:
            samples = project.splits.of("work", base, *field) if on_work else check
            field = _heat(project, base, field, name, samples[: _length(share, len(check))], places, purpose)
    survivor = rubrics.index(field[0])
    earlier = candidates[survivor].trial
    compared = earlier.candidates if earlier else 1 if on_work else len(candidates)
    trial = try_edit(project, base, rubrics[survivor], [name], compared, purpose)[name]
    return [
        candidate.model_copy(update={"status": "waiting", "trial": trial} if i == survivor else {"status": "dropped"})
        for i, candidate in enumerate(candidates)
    ]


def samples_scored(candidates: int, check: int) -> float:
    """About how many scorings of a sample one race takes, for estimates."""
    first, second = (min(check, _length(share, check)) for share in HEATS)
    return check + (candidates > 1) * (candidates * first + _finalists(candidates) * (second - first))


def _length(share: float, check: int) -> int:
    return max(SHORTEST_HEAT, math.ceil(share * check))


def _finalists(candidates: int) -> int:
    return max(2, math.ceil(candidates / 3))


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
    before, *afters = (
        project.observe(ratings, assignment.rubric.dimension(name))
        for assignment, ratings in zip(
            assignments, project.panel.rate(assignments, purpose, f"Racing {len(field)} edits to {name}"), strict=True
        )
    )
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
) -> dict[str, Trial]:
    """The full trial of the dimensions `names`. `candidates` is how many edits were compared on check samples."""
    samples = project.splits.of("check", base, edited)
    # In one joint request, an edit to one dimension can colour the others.
    watched = [n for n in edited.names if n in names or (project.panel.joint and n in base.names)]
    assignments = [
        Assignment(base, [n for n in watched if n in base.names], samples),
        Assignment(edited, watched, samples),
    ]
    before, after = project.panel.rate(assignments, purpose, f"Trying an edit to {', '.join(names)}")
    trials = {name: _trial(project, name, (base, before), (edited, after), candidates) for name in watched}
    harmed = [name for name in watched if name not in names and trials[name].verdict in ("worse", "blocked")]
    if harmed:
        sentence = f"It harms {', '.join(harmed)}, which is scored in the same request."
        return {n: trials[n].model_copy(update={"verdict": "blocked", "sentence": sentence}) for n in names}
    return {name: trials[name] for name in names}


def _trial(
    project: OpenProject, name: str, old: tuple[Rubric, Ratings], new: tuple[Rubric, Ratings], candidates: int
) -> Trial:
    before = project.observe(old[1], old[0].dimension(name)) if name in old[0].names else None
    after = project.observe(new[1], new[0].dimension(name))
    comparable = before if before and before.samples == after.samples else None
    trial = verdicts.judge_edit(
        comparable, after, candidates, project.settings.seed, project.settings.stop.min_coverage
    )
    if (
        comparable
        and trial.verdict != "blocked"
        and (why := duplicate_made(project, old[0], new[0], name, after.samples))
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
            dimension.statements and dimension.values,
        )

    names = [name for name in edited.names if name not in base.names or as_asked(base, name) != as_asked(edited, name)]
    return edited.names if project.panel.joint and not names and base.names != edited.names else names
