"""The judges together: rubrics and samples in, ratings out."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from calibrator.judges.caller import Caller
from calibrator.judges.questions import Question, asked_again, questions
from calibrator.project import Judge
from calibrator.ratings import Ratings, Verdict
from calibrator.rubric import Rubric
from calibrator.samples import Sample
from calibrator.store.replies import Reply, Request

Fetch = Callable[[Iterable[Request]], dict[Request, Reply]]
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
    def __init__(self, judges: Sequence[Judge], joint: bool, caller: Caller) -> None:
        self.judges = judges
        self.names = [judge.name for judge in judges]
        self.joint = joint
        self.retry_failed = False
        """Whether to ask once more where every stored reply was unreadable."""
        self._retried: set[Request] = set()
        self._caller = caller

    def rate(self, jobs: Sequence[Job], task: str) -> list[Ratings]:
        """Sends whatever the store lacks, all jobs in one batch."""
        return self._rate(jobs, lambda requests: self._caller.fetch(requests, task), self._caller.replies.find)

    def requests(self, jobs: Sequence[Job]) -> dict[Request, Question]:
        return _asked([self._plan(job) for job in jobs])

    def to_retry(self, asked: dict[Request, Question]) -> list[Request]:
        """Those that `retry_failed` would send again."""
        find = self._caller.replies.find
        verdicts = self._answer(asked, find, find) if self.retry_failed else {}
        return [request for request, own in verdicts.items() if any(verdict.error for verdict in own.values())]

    def recall(self, job: Job) -> Ratings:
        """From the store alone. A rating that was never asked for has neither a score nor an error."""
        return self._rate([job], self._caller.replies.find, self._caller.replies.find)[0]

    def exchanges(self, rubric: Rubric, name: str, sample: Sample) -> list[Exchange]:
        """The exact prompts and raw replies behind one sample's ratings."""
        found: dict[Request, Reply] = {}

        def remember(requests: Iterable[Request]) -> dict[Request, Reply]:
            found.update(replies := self._caller.replies.find(requests))
            return replies

        self._rate([Job(rubric, [name], [sample])], remember, remember)
        return [Exchange(request.frame.judge.name, request, reply) for request, reply in found.items()]

    def _rate(self, jobs: Sequence[Job], fetch: Fetch, find: Fetch) -> list[Ratings]:
        plans = [self._plan(job) for job in jobs]
        verdicts = self._answer(_asked(plans), fetch, find)
        results = []
        for job, plan in zip(jobs, plans, strict=True):
            table: dict[str, dict[str, list[Verdict]]] = {name: {} for name in job.names}
            for question, rows in plan:
                answers = [
                    [question.combine(sample, [verdicts[request] for request in parts]) for parts in row]
                    for sample, row in zip(job.samples, rows, strict=True)
                ]
                for name in table.keys() & question.names:
                    table[name][question.judge.name] = [_pooled([a[name] for a in row]) for row in answers]
            results.append(Ratings(job.samples, table))
        return results

    def _answer(self, asked: dict[Request, Question], fetch: Fetch, find: Fetch) -> dict[Request, dict[str, Verdict]]:
        """A reply with no single valid score is asked for once more, and is then a failure.

        Later attempts exist only where someone asked for failures to be retried.
        """
        verdicts = {request: dict.fromkeys(question.names, _NOT_ASKED) for request, question in asked.items()}
        pending = {request: request for request in asked}
        attempt = 0
        while pending:
            replies = fetch(pending) if attempt < 2 else find(pending)
            if attempt >= 2 and self.retry_failed and fetch != find:
                stale = [request for request in pending if request not in replies or replies[request].error]
                stale = [request for request in stale if pending[request] not in self._retried]
                self._retried.update(pending[request] for request in stale)
                replies |= fetch(stale)
            following = {}
            for request, reply in replies.items():
                first = pending[request]
                if reply.error:
                    verdicts[first] = (
                        verdicts[first] if attempt else dict.fromkeys(verdicts[first], Verdict(None, "", reply.error))
                    )
                    continue
                read = asked[first].read(request, reply)
                if attempt:
                    read |= {name: verdict for name, verdict in verdicts[first].items() if verdict.score is not None}
                verdicts[first] = read
                if any(verdict.error for verdict in read.values()):
                    following[asked_again(request, reply)] = first
            pending, attempt = following, attempt + 1
        return verdicts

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
