"""A question turns a sample into a request, and the reply into verdicts."""

from collections.abc import Sequence
from typing import Protocol

from calibrator.judges import prompts
from calibrator.judges.embedded import prompt as embedded_prompt
from calibrator.judges.function import FunctionQuestion
from calibrator.judges.reading import read_joint, read_verdict
from calibrator.judges.statements import StatementsQuestion, combined, one_at_a_time
from calibrator.judges.weighting import weighted_score
from calibrator.project import Judge
from calibrator.ratings import Verdict
from calibrator.rubric import Dimension, Rubric
from calibrator.samples import Sample
from calibrator.store.replies import Frame, Reply, Request


class Question(Protocol):
    judge: Judge
    names: Sequence[str]

    def requests(self, sample: Sample, replicate: int) -> list[Request]: ...

    def read(self, request: Request, reply: Reply) -> dict[str, Verdict]:
        """A verdict for each part of the reply."""
        ...

    def combine(self, sample: Sample, answers: Sequence[dict[str, Verdict]]) -> dict[str, Verdict]:
        """From the answers to a sample's requests, a verdict for each of `names`."""
        ...


class ChatQuestion:
    def __init__(self, judge: Judge, rubric: Rubric, dimensions: Sequence[Dimension], joint: bool) -> None:
        self.judge = judge
        self._joint = joint
        self._scales = {dimension.name: dimension.scores for dimension in dimensions}
        self.names: Sequence[str] = list(self._scales)
        system = prompts.system_prompt(rubric, dimensions, joint)
        self.frame = Frame(judge, system, prompts.reply_schema(dimensions, joint))

    def requests(self, sample: Sample, replicate: int) -> list[Request]:
        return [Request(self.frame, prompts.fence(sample.text), replicate)]

    def combine(self, sample: Sample, answers: Sequence[dict[str, Verdict]]) -> dict[str, Verdict]:
        return answers[0]

    def read(self, request: Request, reply: Reply) -> dict[str, Verdict]:
        if self._joint:
            verdicts = read_joint(reply.content, reply.finish_reason, self._scales)
        else:
            verdicts = {name: read_verdict(reply.content, reply.finish_reason, s) for name, s in self._scales.items()}
        for name, verdict in verdicts.items():
            if reply.pieces and verdict.score is not None:
                score = weighted_score(reply.pieces, verdict.score, self._scales[name], name if self._joint else None)
                verdicts[name] = verdict._replace(score=score)
        return verdicts


class LabelQuestion:
    """For the embedded models, which cannot write: the score is the expected level."""

    def __init__(self, judge: Judge, rubric: Rubric, dimension: Dimension) -> None:
        self.judge = judge
        self._dimension = dimension
        self._prompt = embedded_prompt.render(rubric, dimension)
        self.names: Sequence[str] = [dimension.name]
        self.frame = Frame(judge, self._prompt.prefix, labels=self._prompt.labels)

    def requests(self, sample: Sample, replicate: int) -> list[Request]:
        texts = one_at_a_time(sample, self._dimension)
        return [Request(self.frame, self._prompt.tail(text), replicate) for text in texts]

    def combine(self, sample: Sample, answers: Sequence[dict[str, Verdict]]) -> dict[str, Verdict]:
        return combined(sample, self._dimension, answers)

    def read(self, request: Request, reply: Reply) -> dict[str, Verdict]:
        chances = reply.probabilities or {}
        levels = zip(self._prompt.labels, self._prompt.values, strict=True)
        return {self.names[0]: Verdict(round(sum(chances[label] * value for label, value in levels), 4))}


def questions(judge: Judge, rubric: Rubric, names: Sequence[str], joint: bool) -> list[Question]:
    """What to ask `judge` to get its verdicts on the dimensions `names`. A joint question covers them all."""
    dimensions = [rubric.dimension(name) for name in names]
    if judge.is_function:
        return [FunctionQuestion(judge, dimension) for dimension in dimensions]
    if judge.is_embedded:
        return [LabelQuestion(judge, rubric, dimension) for dimension in dimensions]
    whole = [dimension for dimension in dimensions if not dimension.statements]
    together = [dimension for dimension in rubric.dimensions if not dimension.statements]
    joint = joint and bool(whole) and len(together) > 1
    groups = [together] if joint else [[dimension] for dimension in whole]
    return [
        *(ChatQuestion(judge, rubric, group, joint) for group in groups),
        *(StatementsQuestion(judge, rubric, dimension) for dimension in dimensions if dimension.statements),
    ]
