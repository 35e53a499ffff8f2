"""The judges together: rubrics and samples in, ratings out."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import Outcome, Ratings
from calibrator.core.request import Reply, Request
from calibrator.core.rubric import Rubric
from calibrator.core.sample import Sample
from calibrator.core.settings import Judge
from calibrator.core.spending import Purpose, Spend
from calibrator.judging.asking import Answers, Asker, Failure
from calibrator.judging.questions import Question, questions
from calibrator.judging.remembered import content_of

Plan = list[tuple[Question, list[list[list[Request]]]]]
"""Each question, and its requests by sample and then by replicate."""

_NOT_ASKED = Outcome(None)


class Assignment(NamedTuple):
    rubric: Rubric
    names: Sequence[str]
    samples: Sequence[Sample]
    asking: int = 0
    """Other than 0, the judges are asked afresh instead of being answered for by the store."""


class Exchange(NamedTuple):
    judge: str
    request: Request
    reply: Reply


class Panel:
    def __init__(self, judges: Sequence[Judge], joint: bool, asker: Asker) -> None:
        self.judges = judges
        self.names = [judge.name for judge in judges]
        self.joint = joint
        self.asker = asker

    def of(self, judges: Iterable[Judge]) -> "Panel":
        return Panel(list(judges), self.joint, self.asker)

    def only(self, name: str | None) -> "Panel":
        """The judge of that name alone. None keeps them all."""
        named = [judge for judge in self.judges if name is None or judge.name.casefold() == name.strip().casefold()]
        if not named:
            raise CalibratorError(f"The project has no judge named {name!r}. Use one of: {', '.join(self.names)}.")
        return self.of(named)

    def rate(self, assignments: Sequence[Assignment], purpose: Purpose, title: str) -> list[Ratings]:
        """Sends whatever the store lacks, all assignments in one batch."""
        plans = [self._plan(assignment) for assignment in assignments]
        answers = self.asker.ask(_asked(plans), purpose, title)
        return [_ratings(assignment, plan, answers) for assignment, plan in zip(assignments, plans, strict=True)]

    def requests(self, assignments: Sequence[Assignment]) -> dict[Request, Question]:
        return _asked([self._plan(assignment) for assignment in assignments])

    def estimate(self, assignments: Iterable[Assignment], purpose: Purpose, stored_is_free: bool = True) -> list[Spend]:
        return self.asker.estimate((self.requests([assignment]) for assignment in assignments), purpose, stored_is_free)

    def recall(self, assignment: Assignment) -> Ratings:
        """From the store alone. A rating that was never asked for has neither a score nor an error."""
        rubric, names, samples, asking = assignment
        remembered, contents = self.asker.remembered(), list(map(content_of, samples))
        asked = rubric.model_dump_json(), tuple(names), asking, self.joint, repr(list(self.judges))
        known, columns = remembered.rows.get(asked, {}), list(product(names, self.names))
        unread = {content: sample for content, sample in zip(contents, samples, strict=True) if content not in known}

        plan = self._plan(rest := assignment._replace(samples=list(unread.values())))
        read = _ratings(rest, plan, self.asker.recall(_asked([plan]))).outcomes
        new = {content: tuple(read[name][judge][n] for name, judge in columns) for n, content in enumerate(unread)}
        remembered.add(asked, new, sum(len(sample.text) for sample in rest.samples))

        rows = [new[content] if content in new else known[content] for content in contents]
        table: dict[str, dict[str, list[Outcome]]] = {name: {} for name in names}
        for place, (name, judge) in enumerate(columns):
            table[name][judge] = [row[place] for row in rows]
        return Ratings(samples, table)

    def exchanges(self, rubric: Rubric, name: str, sample: Sample) -> list[Exchange]:
        """The exact prompts and raw replies behind one sample's ratings."""
        found = self.replies(Assignment(rubric, [name], [sample]))
        return [Exchange(request.frame.judge.name, request, reply) for request, reply in found.items()]

    def replies(self, assignment: Assignment) -> dict[Request, Reply]:
        """Those in the store, second attempts included."""
        found: dict[Request, Reply] = {}

        def remember(requests: Iterable[Request]) -> dict[Request, Reply]:
            found.update(replies := self.asker.caller.replies.find(requests))
            return replies

        self.asker.recall(self.requests([assignment]), remember)
        return found

    def _plan(self, assignment: Assignment) -> Plan:
        plan = []
        for judge in self.judges:
            # A model that cannot differ from itself gets one request for askings 0 and 1, or for a drift check's two.
            count, asking = judge.replicates or 1, assignment.asking
            replicates = range(asking * count, (asking + 1) * count) if judge.can.vary else [asking // 2]
            for question in questions(judge, assignment.rubric, assignment.names, self.joint):
                plan.append(
                    (question, [[question.requests(sample, r) for r in replicates] for sample in assignment.samples])
                )
        return plan


def _ratings(assignment: Assignment, plan: Plan, answers: Answers[Outcome]) -> Ratings:
    table: dict[str, dict[str, list[Outcome]]] = {name: {} for name in assignment.names}
    for question, rows in plan:
        unasked = dict.fromkeys(question.names, _NOT_ASKED)
        combined = [
            [question.combine(sample, [_outcomes(answers.get(r, unasked)) for r in parts]) for parts in row]
            for sample, row in zip(assignment.samples, rows, strict=True)
        ]
        for name in table.keys() & question.names:
            table[name][question.judge.name] = [_pooled([own[name] for own in row]) for row in combined]
    return Ratings(assignment.samples, table)


def _outcomes(parts: Mapping[str, Outcome | Failure]) -> dict[str, Outcome]:
    return {name: Outcome(None, "", p.error) if isinstance(p, Failure) else p for name, p in parts.items()}


def _pooled(outcomes: list[Outcome]) -> Outcome:
    """If most replicates answered: their mean, with the reason of the one nearest to it, or their commonest label."""
    if len(outcomes) == 1:
        return outcomes[0]
    answers = [outcome for outcome in outcomes if outcome.is_answer]
    if len(answers) * 2 <= len(outcomes):
        return next(outcome for outcome in outcomes if not outcome.is_answer)
    # A tie goes to the earliest replicate, so the order of the categories has no say.
    [(label, _)] = Counter(outcome.label for outcome in answers).most_common(1)
    if label:
        return next(outcome for outcome in answers if outcome.label == label)
    scored = [(outcome.score, outcome.reason) for outcome in answers if outcome.score is not None]
    mean = fmean(score for score, _ in scored)
    return Outcome(round(mean, 4), min(scored, key=lambda pair: abs(pair[0] - mean))[1])


def _asked(plans: Sequence[Plan]) -> dict[Request, Question]:
    asked = ((question, row) for plan in plans for question, rows in plan for row in rows)
    return {request: question for question, row in asked for parts in row for request in parts}
