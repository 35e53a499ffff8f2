"""The judges together: rubrics and samples in, ratings out."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from calibrator.judges.caller import Caller
from calibrator.judges.questions import Question, asked_again, questions
from calibrator.project import Judge
from calibrator.ratings import Ratings, Verdict
from calibrator.rubric import Rubric
from calibrator.samples import Sample
from calibrator.store.replies import Reply, Request

Fetch = Callable[[Iterable[Request]], dict[Request, Reply]]


class Job(NamedTuple):
    rubric: Rubric
    names: Sequence[str]
    samples: Sequence[Sample]
    replicate: int = 0


class Exchange(NamedTuple):
    judge: str
    request: Request
    reply: Reply


class Panel:
    def __init__(self, judges: Sequence[Judge], joint: bool, caller: Caller) -> None:
        self.judges = judges
        self.names = [judge.name for judge in judges]
        self.joint = joint
        self._caller = caller

    def rate(self, jobs: Sequence[Job], task: str) -> list[Ratings]:
        """Sends whatever the store lacks, all jobs in one batch."""
        return self._rate(jobs, lambda requests: self._caller.fetch(requests, task))

    def recall(self, job: Job) -> Ratings:
        """From the store alone. A rating that was never asked for has neither a score nor an error."""
        return self._rate([job], self._caller.replies.find)[0]

    def exchanges(self, rubric: Rubric, name: str, sample: Sample) -> list[Exchange]:
        """The exact prompts and raw replies behind one sample's ratings."""
        found: dict[Request, Reply] = {}

        def remember(requests: Iterable[Request]) -> dict[Request, Reply]:
            found.update(replies := self._caller.replies.find(requests))
            return replies

        self._rate([Job(rubric, [name], [sample])], remember)
        return [Exchange(request.frame.judge.name, request, reply) for request, reply in found.items()]

    def _rate(self, jobs: Sequence[Job], fetch: Fetch) -> list[Ratings]:
        plans = [self._plan(job) for job in jobs]
        verdicts = _answer({r: question for plan in plans for question, requests in plan for r in requests}, fetch)
        results = []
        for job, plan in zip(jobs, plans, strict=True):
            table: dict[str, dict[str, list[Verdict]]] = {name: {} for name in job.names}
            for question, requests in plan:
                answers = [verdicts[request] for request in requests]
                for name in table.keys() & question.names:
                    table[name][question.frame.judge.name] = [answer[name] for answer in answers]
            results.append(Ratings(job.samples, table))
        return results

    def _plan(self, job: Job) -> list[tuple[Question, list[Request]]]:
        return [
            (
                question,
                [Request(question.frame, question.message(s.text), job.replicate) for s in job.samples],
            )
            for judge in self.judges
            for question in questions(judge, job.rubric, job.names, self.joint)
        ]


def _answer(asked: dict[Request, Question], fetch: Fetch) -> dict[Request, dict[str, Verdict]]:
    """A reply with no single valid score is asked for once more, and is then a failure."""
    replies = fetch(asked)
    verdicts, again = {}, {}
    for request, question in asked.items():
        reply = replies.get(request)
        verdicts[request] = _read(question, reply)
        if reply and not reply.error and any(verdict.error for verdict in verdicts[request].values()):
            again[asked_again(request, reply)] = request
    for second, reply in fetch(again).items():
        request = again[second]
        for name, verdict in _read(asked[request], reply).items():
            if verdicts[request][name].error and not reply.error:
                verdicts[request][name] = verdict
    return verdicts


def _read(question: Question, reply: Reply | None) -> dict[str, Verdict]:
    if reply is None or reply.error:
        return dict.fromkeys(question.names, Verdict(None, "", reply.error if reply else None))
    return question.read(reply)
