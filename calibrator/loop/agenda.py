"""Chooses what most needs the owner's ruling, from the stored ratings of work samples. No call is made."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from calibrator.agreement.scores import DimensionScores
from calibrator.core.ratings import Ratings
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.rulings import Agenda, Case, Question
from calibrator.judging.panel import Assignment
from calibrator.judging.reasons import reasons
from calibrator.project.open_project import OpenProject
from calibrator.project.rulings import standing

CASES = 12


class Scored(NamedTuple):
    """One dimension's work samples, as the judges last scored them."""

    rubric: Rubric
    dimension: Dimension
    ratings: Ratings
    work: DimensionScores


@dataclass(frozen=True, eq=False)
class _Candidate:
    scored: Scored
    row: int
    gap: float
    """As a share of the scale."""
    levels: Hashable
    """Who gave which level. Cases that share it are likely to teach the same thing."""


def last_scored(project: OpenProject) -> list[Scored]:
    """A version that was only just approved has few ratings, so the last that was measured speaks for it."""
    current = project.history.version().rubric
    version = project.history.version(project.history.last_measured_version())
    then = {dimension.name: dimension for dimension in version.rubric.dimensions}
    dimensions = [d for d in current.dimensions if d.name in then and d.has_scale_of(then[d.name])]
    ratings = project.panel.recall(Assignment(version.rubric, version.rubric.names, project.splits.of("work")))
    alignment = project.alignment(version.rubric, version)
    return [Scored(version.rubric, d, ratings, project.observe(ratings, d, alignment.get(d.name))) for d in dimensions]


def agenda(project: OpenProject) -> Agenda:
    """The widest and most varied splits, and besides them every rating by people that the proposer doubts."""
    candidates, questions, splits, doubts = [], [], dict[str, str](), {}
    for scored in last_scored(project):
        dimension = scored.dimension
        answers = [ruling.answer for ruling in standing(project, dimension)]
        advice = project.store.rulings.advice(dimension.name)
        questions += [Question(dimension, q) for q in advice.questions if q not in {a.question for a in answers}]
        splits |= {dimension.name: advice.split} if advice.split else {}
        doubts[dimension.name] = advice.doubts
        candidates += _candidates(scored, {answer.sample_id for answer in answers})

    def doubt(candidate: _Candidate) -> str:
        return doubts[candidate.scored.dimension.name].get(candidate.scored.work.samples[candidate.row].id, "")

    chosen = _widest_and_most_varied(candidates)
    chosen += [candidate for candidate in candidates if doubt(candidate) and candidate not in chosen]
    cases = [_case(project, candidate, doubt(candidate)) for candidate in chosen]
    return Agenda(cases, questions, splits, project.history.version().rubric.instructions)


def _candidates(scored: Scored, ruled: set[str]) -> list[_Candidate]:
    work, name = scored.work, scored.dimension.name
    answers = np.column_stack([work.answers[:, : len(work.judges)], work.reference_answers])
    gaps = work.scale.gaps(answers) / work.span
    levels = np.where(np.isinf(answers), len(work.scale.labels), work.scale.positions(answers))
    return [
        _Candidate(scored, row, float(gaps[row]), (name, *levels[row].tolist()))
        for row, sample in enumerate(work.samples)
        if sample.id not in ruled and not np.isnan(gaps[row] + answers[row, :-1].sum())
    ]


def _widest_and_most_varied(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """A gap counts for less with each case like it that is chosen. Agreed cases only fill places that are left."""
    left, chosen = list(candidates), list[_Candidate]()
    taken: Counter[Hashable] = Counter()

    def likenesses(candidate: _Candidate) -> tuple[Hashable, Hashable, Hashable]:
        name = candidate.scored.dimension.name
        return candidate.levels, (name, "copies", int(candidate.scored.work.units[candidate.row])), name

    def need(candidate: _Candidate) -> tuple[float, int]:
        alike, copies, of_dimension = (taken[likeness] for likeness in likenesses(candidate))
        return candidate.gap / (1 + alike + 2 * copies + of_dimension / CASES), -alike

    while left and len(chosen) < CASES:
        chosen.append(left.pop(max(range(len(left)), key=lambda place: need(left[place]))))
        taken.update(likenesses(chosen[-1]))
    return chosen


def _case(project: OpenProject, candidate: _Candidate, doubt: str) -> Case:
    rubric, dimension, ratings, work = candidate.scored
    sample = work.samples[candidate.row]
    position = ratings.samples.index(sample)
    later = reasons(project.panel, rubric, dimension.name, sample, project.asker.recall)
    outcomes = {
        judge: column[position]._replace(reason=later.get(judge, column[position].reason))
        for judge, column in ratings.outcomes[dimension.name].items()
    }
    if not np.isnan(reference := work.reference_answers[candidate.row]):
        comment = project.people.comments(dimension).get(sample.id, "")
        outcomes[work.standard] = dimension.outcome(None if np.isinf(reference) else reference, comment)
    return Case(dimension, sample, outcomes, doubt)
