"""A rubric: dimensions, their described levels, and anchor examples."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from calibrator.errors import CalibratorError
from calibrator.model import Name, Strict, Text, Whole, digest

MAX_DIMENSIONS = 50
MAX_SCALE_POINTS = 1001

_LEVEL_LABEL = re.compile(r"([+-]?\d{1,6})(?:\s*[-–~]\s*([+-]?\d{1,6}))?")


def level_scores(label: str) -> range:
    """The scores that a level covers: one for "3", two for the band "9-10"."""
    match = _LEVEL_LABEL.fullmatch(unicodedata.normalize("NFKC", label).strip())
    if not match:
        raise ValueError(f'level {label!r} is not a whole number or a band such as "9-10"')
    low, high = sorted((int(match[1]), int(match[2] or match[1])))
    return range(low, high + 1)


class Level(Strict):
    name: Name | None = None
    description: Text
    value: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_description(cls, data: object) -> object:
        return {"description": data} if data is None or isinstance(data, str) else data


class Anchor(Strict):
    kind: Literal["positive", "negative"] = "positive"
    score: Whole
    text: Text
    why: str = ""
    sample: str | None = None
    """The id of the sample that the text was taken from. Judges never see it."""
    level_from: str | None = None
    """Whose reading the score is, when no person chose it. Judges never see it."""


class Dimension(Strict):
    name: Name
    definition: Text
    weight: float = Field(default=1.0, ge=0)
    levels: dict[str, Level]
    """By label ("3", "9-10"), lowest first."""
    anchors: tuple[Anchor, ...] = ()

    @field_validator("levels", mode="before")
    @classmethod
    def _order_levels(cls, levels: object) -> object:
        if not isinstance(levels, dict):
            raise ValueError("write one level a line, as in '1: Stock ideas only.'")
        bands = sorted(((level_scores(str(k)), v) for k, v in levels.items()), key=lambda b: b[0].start)
        if len(bands) < 2:
            raise ValueError("describe at least two levels")
        for (lower, _), (upper, _) in pairwise(bands):
            if upper.start < lower.stop:
                raise ValueError(f"two levels cover the score {upper.start}. Give each score one level")
        if bands[-1][0].stop - bands[0][0].start > MAX_SCALE_POINTS:
            raise ValueError(f"a scale may span at most {MAX_SCALE_POINTS} points. Shorten it")
        return {f"{band[0]}-{band[-1]}" if len(band) > 1 else str(band[0]): level for band, level in bands}

    @field_validator("anchors", mode="before")
    @classmethod
    def _allow_empty_anchors(cls, anchors: object) -> object:
        return () if anchors is None else anchors

    @field_serializer("levels")
    def _write_levels(self, levels: dict[str, Level]) -> dict[Any, Any]:
        """The short form that people write: `3: description`."""
        written: dict[int | str, object] = {}
        for label, level in levels.items():
            fields = level.model_dump(exclude_none=True)
            key = int(label) if len(level_scores(label)) == 1 else label
            written[key] = fields if len(fields) > 1 else level.description
        return written

    @model_validator(mode="after")
    def _check_anchors(self) -> Self:
        for number, anchor in enumerate(self.anchors, 1):
            if anchor.score not in self.scores:
                raise ValueError(
                    f"anchor {number} has the score {anchor.score}, which is not on the scale. "
                    f"Use one of {', '.join(self.levels)}"
                )
        return self

    @property
    def scores(self) -> tuple[int, ...]:
        """Every score that a judge may give, lowest first."""
        return tuple(score for label in self.levels for score in level_scores(label))

    @property
    def span(self) -> int:
        scores = self.scores
        return scores[-1] - scores[0]

    def nearest_score(self, value: float) -> int:
        return min(self.scores, key=lambda score: abs(score - value))

    def edited(self, **changes: object) -> "Dimension":
        """A copy with some fields replaced, validated afresh."""
        return Dimension.model_validate({**dict(self), **changes})


class Rubric(Strict):
    name: Name
    instructions: str = ""
    dimensions: tuple[Dimension, ...] = Field(min_length=1, max_length=MAX_DIMENSIONS)

    @field_validator("instructions", mode="before")
    @classmethod
    def _trim_instructions(cls, text: object) -> object:
        return text.strip() if isinstance(text, str) else "" if text is None else text

    @field_validator("dimensions")
    @classmethod
    def _check_dimensions(cls, dimensions: tuple[Dimension, ...]) -> tuple[Dimension, ...]:
        [(name, count)] = Counter(d.name.casefold() for d in dimensions).most_common(1) or [("", 0)]
        if count > 1:
            raise ValueError(f"{count} dimensions are named {name!r}. Give each its own name")
        return dimensions

    @property
    def names(self) -> list[str]:
        return [dimension.name for dimension in self.dimensions]

    @property
    def content_hash(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))

    def dimension(self, name: str) -> Dimension:
        for dimension in self.dimensions:
            if dimension.name == name:
                return dimension
        raise CalibratorError(f"The rubric has no dimension {name!r}. It has: {', '.join(self.names)}.")

    def with_dimension(self, replacement: Dimension) -> "Rubric":
        dimensions = tuple(replacement if d.name == replacement.name else d for d in self.dimensions)
        return self.model_copy(update={"dimensions": dimensions})
