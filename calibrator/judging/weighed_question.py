"""The chat prompt, for a model that is asked how likely each score is. It writes a reason only on request."""

from collections.abc import Sequence
from dataclasses import replace

from calibrator.core.ratings import Outcome
from calibrator.core.request import Frame, Reply, Request
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.settings import Judge
from calibrator.judging import prompts
from calibrator.judging.statements import combined, statements_of

_ONE_STATEMENT = "A second fence holds one statement from the text. Rate that statement alone."


class WeighedQuestion:
    """One dimension, and one statement, at a time: a second score would lean on the first."""

    def __init__(self, judge: Judge, rubric: Rubric, dimension: Dimension) -> None:
        self.judge = judge
        self.names: Sequence[str] = [dimension.name]
        self._dimension = dimension
        system = prompts.system_prompt(rubric, [dimension], False)
        self.frame = Frame(
            judge,
            f"{system}\n{_ONE_STATEMENT}" if dimension.statements else system,
            prompts.reply_schema([dimension], False),
            tuple(map(str, dimension.scores)),
        )

    def requests(self, sample: Sample, replicate: int) -> list[Request]:
        text = prompts.fence(sample.text)
        if not self._dimension.statements:
            return [Request(self.frame, text, replicate)]
        statements = statements_of(sample, self._dimension)
        return [Request(self.frame, f"{text}\nStatement:\n{prompts.fence(one)}", replicate) for one in statements]

    def read(self, request: Request, reply: Reply) -> dict[str, Outcome]:
        chances = reply.probabilities or {}
        return {self.names[0]: Outcome(round(sum(chances[str(s)] * s for s in self._dimension.scores), 4))}

    def combine(self, sample: Sample, answers: Sequence[dict[str, Outcome]]) -> dict[str, Outcome]:
        return combined(sample, self._dimension, answers)

    def reason_request(self, request: Request, score: float) -> Request:
        """The same prompt, with the score already written, so the reason cannot change it."""
        given = {"type": "integer", "enum": [self._dimension.nearest_score(score)]}
        schema = prompts.strict_object({"score": given, "reason": {"type": "string"}})
        return request._replace(frame=replace(self.frame, schema=schema, labels=()))
