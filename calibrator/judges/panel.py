"""The judges together: rubrics and samples in, ratings out."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from calibrator.judges.asking import Answers, Asker, Failure
from calibrator.judges.questions import Question, questions
from calibrator.project import Judge
from calibrator.ratings import Ratings, Verdict
from calibrator.rubric import Rubric
from calibrator.samples import Sample
from calibrator.spending import Spend
from calibrator.store.replies import Reply, Request

Plan = list[tuple[Question, list[list[list[Request]]]]]
"""Each question, and its requests by sample and then by replicate."""

_NOT_ASKED = Verdict(None)


class Job(NamedTuple):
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
        self._asker = asker

    def rate(self, jobs: Sequence[Job], task: str) -> list[Ratings]:
        """Sends whatever the store lacks, all jobs in one batch."""
        plans = [self._plan(job) for job in jobs]
        answers = self._asker.ask(_asked(plans), task)
        return [_ratings(job, plan, answers) for job, plan in zip(jobs, plans, strict=True)]

    def requests(self, jobs: Sequence[Job]) -> dict[Request, Question]:
        return _asked([self._plan(job) for job in jobs])

    def estimate(self, jobs: Iterable[Job], purpose: str, stored_is_free: bool = True) -> list[Spend]:
        return self._asker.estimate((self.requests([job]) for job in jobs), purpose, stored_is_free)

    def recall(self, job: Job) -> Ratings:
        """From the store alone. A rating that was never asked for has neither a score nor an error."""
        plan = self._plan(job)
        return _ratings(job, plan, self._asker.recall(_asked([plan])))

    def exchanges(self, rubric: Rubric, name: str, sample: Sample) -> list[Exchange]:
        """The exact prompts and raw replies behind one sample's ratings."""
        found: dict[Request, Reply] = {}

        def remember(requests: Iterable[Request]) -> dict[Request, Reply]:
            found.update(replies := self._asker.caller.replies.find(requests))
            return replies

        self._asker.recall(self.requests([Job(rubric, [name], [sample])]), remember)
        return [Exchange(request.frame.judge.name, request, reply) for request, reply in found.items()]

    def _plan(self, job: Job) -> Plan:
        plan = []
        for judge in self.judges:
            # On one machine an embedded model cannot differ from itself, so askings 0 and 1, or the two of one drift
            # check, are one request.
            count = 1 if judge.is_embedded else judge.replicates or 1
            replicates = [job.asking // 2] if judge.is_embedded else range(job.asking * count, (job.asking + 1) * count)
            for question in questions(judge, job.rubric, job.names, self.joint):
                plan.append((question, [[question.requests(sample, r) for r in replicates] for sample in job.samples]))
        return plan


def _ratings(job: Job, plan: Plan, answers: Answers[Verdict]) -> Ratings:
    table: dict[str, dict[str, list[Verdict]]] = {name: {} for name in job.names}
    for question, rows in plan:
        unasked = dict.fromkeys(question.names, _NOT_ASKED)
        combined = [
            [question.combine(sample, [_verdicts(answers.get(r, unasked)) for r in parts]) for parts in row]
            for sample, row in zip(job.samples, rows, strict=True)
        ]
        for name in table.keys() & question.names:
            table[name][question.judge.name] = [_pooled([own[name] for own in row]) for row in combined]
    return Ratings(job.samples, table)


def _verdicts(parts: Mapping[str, Verdict | Failure]) -> dict[str, Verdict]:
    return {name: Verdict(None, "", p.error) if isinstance(p, Failure) else p for name, p in parts.items()}


def _pooled(verdicts: list[Verdict]) -> Verdict:
    """The mean of the replicates, if most of them have a score, with the reason of the one nearest to it."""
    if len(verdicts) == 1:
        return verdicts[0]
    scored = [(verdict.score, verdict.reason) for verdict in verdicts if verdict.score is not None]
    if len(scored) * 2 <= len(verdicts):
        return next(verdict for verdict in verdicts if verdict.score is None)
    mean = fmean(score for score, _ in scored)
    return Verdict(round(mean, 4), min(scored, key=lambda pair: abs(pair[0] - mean))[1])


def _asked(plans: Sequence[Plan]) -> dict[Request, Question]:
    asked = ((question, row) for plan in plans for question, rows in plan for row in rows)
    return {request: question for question, row in asked for parts in row for request in parts}
