"""Measures edits on the check split. Candidates race, and the weak are dropped before they cost much."""

import math
from collections.abc import Sequence

from calibrator.judges.panel import Job
from calibrator.judges.questions import questions
from calibrator.loop import verdicts
from calibrator.loop.fitness import check_fit
from calibrator.loop.study import Study
from calibrator.ratings import Ratings
from calibrator.records import Proposal, Trial
from calibrator.rubric import Rubric
from calibrator.samples import Sample

HEATS = (0.25, 0.5)
"""The shares of the check split after which the field is halved, and then cut to one."""
SHORTEST_HEAT = 16


def race(study: Study, base: Rubric, candidates: Sequence[Proposal]) -> list[Proposal]:
    """One dimension's candidates: the survivor comes back waiting, with its trial, and the rest dropped."""
    name = candidates[0].dimension
    rubrics = [base.with_dimension(candidate.after) for candidate in candidates]
    samples = study.split("check", base, *rubrics)
    field = list(range(len(candidates)))
    for share in HEATS:
        if len(field) > 1:
            heat = samples[: max(SHORTEST_HEAT, math.ceil(share * len(samples)))]
            standings = _standings(study, base, [rubrics[i] for i in field], name, heat)
            ranked = [i for _, i in sorted(zip(standings, field, strict=True), key=lambda pair: pair[0], reverse=True)]
            field = sorted(ranked[: 1 if share == HEATS[-1] else math.ceil(len(field) / 2)])
    [survivor] = field
    earlier = candidates[survivor].trial
    trial = try_edit(study, base, rubrics[survivor], [name], earlier.candidates if earlier else len(candidates))[name]
    return [
        candidate.model_copy(update={"status": "waiting", "trial": trial} if i == survivor else {"status": "dropped"})
        for i, candidate in enumerate(candidates)
    ]


def samples_scored(candidates: int, check: int) -> float:
    """About how many scorings of a sample one race takes, for estimates."""
    first, second = (min(check, max(SHORTEST_HEAT, share * check)) for share in HEATS)
    return check + (candidates - 1) * first + (math.ceil(candidates / 2) - 1) * (second - first)


def _standings(
    study: Study, base: Rubric, rubrics: Sequence[Rubric], name: str, heat: Sequence[Sample]
) -> list[tuple[bool, float]]:
    jobs = [Job(rubric, [name], heat) for rubric in (base, *rubrics)]
    before, *afters = (
        study.observe(ratings, job.rubric.dimension(name))
        for job, ratings in zip(jobs, study.panel.rate(jobs, f"Racing {len(rubrics)} edits to {name}"), strict=True)
    )
    return [verdicts.standing(before, after) for after in afters]


def try_edit(study: Study, base: Rubric, edited: Rubric, names: Sequence[str], candidates: int = 1) -> dict[str, Trial]:
    """The full trial of the dimensions `names`. `candidates` is how many edits this one was chosen from."""
    samples = study.split("check", base, edited)
    # In one joint request, an edit to one dimension can colour the others.
    watched = [n for n in edited.names if n in names or (study.panel.joint and n in base.names)]
    jobs = [Job(base, [n for n in watched if n in base.names], samples), Job(edited, watched, samples)]
    before, after = study.panel.rate(jobs, f"Trying an edit to {', '.join(names)}")
    trials = {name: _trial(study, name, (base, before), (edited, after), candidates) for name in watched}
    harmed = [name for name in watched if name not in names and trials[name].verdict in ("worse", "blocked")]
    if harmed:
        sentence = f"It harms {', '.join(harmed)}, which is scored in the same request."
        return {n: trials[n].model_copy(update={"verdict": "blocked", "sentence": sentence}) for n in names}
    return {name: trials[name] for name in names}


def _trial(study: Study, name: str, old: tuple[Rubric, Ratings], new: tuple[Rubric, Ratings], candidates: int) -> Trial:
    before = study.observe(old[1], old[0].dimension(name)) if name in old[0].names else None
    after = study.observe(new[1], new[0].dimension(name))
    comparable = before if before and before.samples == after.samples else None
    return verdicts.judge_edit(comparable, after, candidates, study.settings.seed)


def try_own_edit(study: Study, edited: Rubric) -> dict[str, Trial]:
    check_fit(study, edited)
    names = changed_dimensions(study, edited)
    study.caller.purpose = "own edits"
    return try_edit(study, study.history.version().rubric, edited, names) if names else {}


def changed_dimensions(study: Study, edited: Rubric) -> list[str]:
    """Those that the judges would see differently from the current version."""
    base = study.history.version().rubric

    def as_asked(rubric: Rubric, name: str) -> object:
        dimension = rubric.dimension(name)
        asked = (q for judge in study.panel.judges for q in questions(judge, rubric, [name], joint=False))
        return (
            [q.requests(study.samples[0], 0) for q in asked],
            dimension.temperature,
            dimension.statements and dimension.values,
        )

    names = [name for name in edited.names if name not in base.names or as_asked(base, name) != as_asked(edited, name)]
    return edited.names if study.panel.joint and not names and base.names != edited.names else names
