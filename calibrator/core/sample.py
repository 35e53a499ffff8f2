"""Samples, the things that judges score, and where a project finds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Anchor, Label
from calibrator.core.strict import Strict, Text, digest
from calibrator.core.turns import ROLES, Turn, shortened, transcript
from calibrator.core.words import column_key, excerpt

Split = Literal["work", "check", "sealed"]

LAST_REPLY, ALL_REPLIES, WHOLE, AS_WRITTEN = JUDGED = ("last_reply", "all_replies", "whole", "as_written")
"""What `judged` may say besides a column's name. With the last, a conversation stays the JSON that it was."""
MAX_ANCHOR_CHARACTERS = 1200
"""Anchors are sent with every request."""


class Part(NamedTuple):
    """One piece of a sample's content, such as a column."""

    name: str
    text: str


def as_text(parts: Sequence[Part]) -> str:
    """What judges read. Stored replies are keyed by it, so it never changes for a kind of part."""
    if len(parts) == 1:
        return parts[0].text
    return "\n".join(f"{part.name}: {text}" for part in parts if (text := part.text.strip()))


def below_images(images: Sequence[Part], text: str) -> str:
    """Models do best with the images first."""
    return "\n".join(filter(None, (as_text(images), text))) if images else text


@dataclass(frozen=True, slots=True)
class Sample:
    id: str
    text: str
    attributes: Mapping[str, str]
    group: str | None = None
    parts: tuple[Part, ...] = ()
    """What `text` is made of."""
    turns: tuple[Turn, ...] = ()
    """The same content, if only some of it is judged."""
    images: tuple[Part, ...] = ()
    """The marks of each column's images, with which `text` begins."""

    @property
    def words(self) -> str:
        """The text without its images."""
        return self.text.removeprefix(as_text(self.images)).removeprefix("\n") if self.images else self.text

    @property
    def judged(self) -> str:
        """The text without its context."""
        return "\n".join(turn.text for turn in self.turns if turn.judged) if self.turns else self.words

    @property
    def fields(self) -> list[str]:
        """What a dimension can choose to see."""
        return [*dict(self.images), *dict(self.parts), *((*ROLES, "judged") if self.turns else ())]

    def shortened(self, limit: int = MAX_ANCHOR_CHARACTERS) -> str:
        return below_images(self.images, shortened(self.turns, limit) if self.turns else excerpt(self.words, limit))

    def showing(self, fields: Sequence[str]) -> "Sample":
        """As a dimension sees it that names these columns, roles or `judged`. Naming none shows everything."""
        if not fields or not (self.parts or self.images) or ("judged" in fields and not self.turns):
            return self
        known = [*dict.fromkeys([*self.fields, "judged"])]
        if unknown := [name for name in fields if column_key(name) not in map(column_key, known)]:
            raise CalibratorError(
                f"The rubric has a dimension that sees {unknown[0]!r}, but sample {self.id[:60]!r} offers only: "
                f"{', '.join(known)}. Name one of them, or add the column to `text` under `samples`."
            )
        keys = set(map(column_key, fields))
        parts = tuple(part for part in self.parts if column_key(part.name) in keys)
        images = tuple(part for part in self.images if column_key(part.name) in keys)
        if not self.turns:
            return replace(self, text=below_images(images, as_text(parts)), images=images)
        turns = tuple(t for t in self.turns if keys & {column_key(t.column), t.role, "judged" if t.judged else ""})
        return replace(self, text=below_images(images, transcript(turns)), turns=turns, images=images)

    def column(self, name: str) -> str:
        """Of a conversation, the part that is judged."""
        if said := [turn for turn in self.turns if turn.role and column_key(turn.column) == column_key(name)]:
            return "\n".join(turn.text for turn in [turn for turn in said if turn.judged] or said)
        cells = {**self.attributes, **dict(self.parts)}
        for column, cell in cells.items():
            if column_key(column) == column_key(name):
                return cell
        if name == "text":
            return self.judged
        raise CalibratorError(
            f"The rubric reads the column {name!r}, which the samples lack. They have: {', '.join(cells) or 'text'}. "
            "Rename it in the rubric or in the samples file."
        )


class SampleSource(Strict):
    path: Text
    id: Text | None = None
    """None means the column "id" or "sample_id" or, without one, the numbers 1, 2, 3..."""
    text: tuple[Text, ...] = ("text",)
    images: tuple[Text, ...] = ()
    """Columns that name image files, by their paths from the samples' folder. With them, there need be no text."""
    judged: Text | None = None
    """One of `JUDGED`, or of `text`. The rest is context. None means a conversation's last reply, or else all."""
    attributes: tuple[Text, ...] | None = None
    """None means every column other than the id and the text."""
    group: Text | None = None
    limit: int = Field(default=400, ge=30)
    """How many samples calibrating uses. Scoring takes them all."""
    encoding: Text | None = None
    """Such as cp1250. None means that it is detected."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, data: object) -> object:
        return {"path": data} if isinstance(data, str) else data

    @field_validator("text", "images", "attributes", mode="before")
    @classmethod
    def _from_one_column(cls, columns: object) -> object:
        return (columns,) if isinstance(columns, str) else columns

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        return name and text_encoding(name)

    @model_validator(mode="after")
    def _judges_what_is_read(self) -> Self:
        if not (self.text or self.images):
            raise ValueError("`text` is empty. Name a column that judges read, or one of `images`")
        if self.judged and self.judged not in JUDGED and column_key(self.judged) not in map(column_key, self.text):
            raise ValueError(f"`judged` is {self.judged[:60]!r}. Use one of: {', '.join([*JUDGED, *self.text])}")
        return self


def text_encoding(name: str) -> str:
    """`name`, if it is a text encoding. Otherwise a ValueError."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name[:60]!r} is not an encoding. Name one such as utf-8, cp1250 or gb18030") from None
    return name


def fold(text: str) -> str:
    """Texts that differ only in case or spacing are duplicates."""
    return " ".join(text.casefold().split())


def text_key(text: str) -> str:
    return f"text:{digest(fold(text))}"


def label_rank(sample_id: str, seed: int) -> str:
    """Sorts samples into the random order in which they are labelled for a result."""
    return digest(f"label/{seed}/{sample_id}")


def contradict(one: Anchor, other: Anchor) -> bool:
    """Whether they have one example and cannot both hold."""
    same_score = one.score == other.score
    at_odds = same_score if one.kind != other.kind else one.kind == "positive" and not same_score
    return at_odds and (fold(one.text), one.images) == (fold(other.text), other.images)


def contradiction(anchors: Sequence[Anchor]) -> str:
    """A sentence on the first two that contradict each other, if any do."""
    for (first, one), (second, other) in combinations(enumerate(anchors, 1), 2):
        if contradict(one, other):
            return (
                f"anchors {first} and {second} have the same example, and say that it {one.claim} and that it "
                f"{other.claim}. Remove one, or change its example."
            )
    return ""


def anchor_from(sample: Sample, score: Label, **details: object) -> Anchor:
    return Anchor.model_validate({"score": score, "text": sample.shortened(), "sample": sample.id, **details})
