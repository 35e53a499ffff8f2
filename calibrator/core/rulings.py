"""The owner's word on what a dimension means, and the cases and questions that call for it."""

from typing import NamedTuple

from pydantic import BaseModel, Field

from calibrator.core.ratings import Outcome
from calibrator.core.records import now
from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample

OWNER = "the owner"
"""Where the level of an anchor comes from, if a ruling made it."""


class Answer(NamedTuple):
    """To a case, with a `sample_id` and a `score`, or to a `question`, with a `reason` alone."""

    dimension: str
    sample_id: str = ""
    question: str = ""
    score: int | str | None = None
    reason: str = ""

    @property
    def subject(self) -> tuple[str, str, str]:
        return self.dimension, self.sample_id, self.question

    @property
    def rule(self) -> str:
        """An answer such as "No." means nothing without its question."""
        return f"{self.question} {self.reason}".strip()


class Ruling(BaseModel):
    """Its case was chosen, not drawn at random, so it is no rating and enters no figure."""

    id: int = 0
    answer: Answer
    text_key: str = ""
    scale: str = ""
    """A ruling on a case lapses if the sample's text or the scale changes."""
    by: str
    withdrawn: bool = False
    created: str = Field(default_factory=now)


class Advice(BaseModel):
    """What the proposer would ask the owner about one dimension. It changes nothing by itself."""

    questions: list[str] = []
    doubts: dict[str, str] = {}
    """Why a rating by people may be wrong, by sample id."""
    split: str = ""


class Case(NamedTuple):
    dimension: Dimension
    sample: Sample
    outcomes: dict[str, Outcome]
    """Each judge's own score and reason, and then people's, if they rated it."""
    doubt: str = ""

    @property
    def subject(self) -> tuple[str, str, str]:
        return self.dimension.name, self.sample.id, ""


class Question(NamedTuple):
    dimension: Dimension
    text: str

    @property
    def subject(self) -> tuple[str, str, str]:
        return self.dimension.name, "", self.text


class Agenda(NamedTuple):
    """What most needs a ruling."""

    cases: list[Case]
    questions: list[Question]
    splits: dict[str, str]
    """The proposer's suggestion, for each dimension that it would split."""
    instructions: str
