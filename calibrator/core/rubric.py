"""A rubric: dimensions, their described levels, and anchor examples."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_serializer, field_validator, model_validator

from calibrator.core.computed import Computed
from calibrator.core.errors import CalibratorError
from calibrator.core.strict import Name, Strict, Text, Whole, digest

MAX_DIMENSIONS = 50
MAX_SCALE_POINTS = 1001

# Scores are tenths, so that the gaps between scores are the gaps between values.
STATEMENT_LEVELS = {
    0: {"name": "none", "value": 0.0, "description": "It does not hold at all."},
    3: {"name": "minor", "value": 0.3, "description": "Only a small part of it holds."},
    7: {"name": "partial", "value": 0.7, "description": "Its main point holds, but a real part does not."},
    9: {"name": "mostly", "value": 0.9, "description": "It holds, but for a detail."},
    10: {"name": "fully", "value": 1.0, "description": "It holds in full."},
}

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
    rules: tuple[Text, ...] = ()
    """Each settles one kind of case."""
    weight: float = Field(default=1.0, ge=0)
    levels: dict[str, Level]
    """By label ("3", "9-10"), lowest first."""
    anchors: tuple[Anchor, ...] = ()
    statements: Name | None = None
    """The column that is judged statement by statement, if any."""
    temperature: float = Field(default=0.5, ge=0.1, le=1)
    """How strictly the statements' scores are joined."""

    @field_validator("levels", mode="before")
    @classmethod
    def _order_levels(cls, levels: object) -> object:
        levels = STATEMENT_LEVELS if levels == "verdicts" else levels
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

    @field_validator("anchors", "rules", mode="before")
    @classmethod
    def _allow_none_or_one(cls, items: object) -> object:
        return () if items is None else (items,) if isinstance(items, str) else items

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

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        values = [level.value for level in self.levels.values() if level.value is not None]
        if values and (len(values) < len(self.levels) or any(a >= b for a, b in pairwise(values))):
            raise ValueError("give every level a value, each above the one before, or give none")
        if self.statements is None and self.temperature != 0.5:
            raise ValueError("`temperature` here goes with `statements`. For the total, put it under `total`")
        return self

    @property
    def meaning(self) -> str:
        """The definition with its rules, as raters read them."""
        return "\n- ".join((self.definition, *self.rules))

    @property
    def values(self) -> tuple[float, ...]:
        """What each of `scores` counts for in a total."""
        levels = self.levels.items()
        return tuple(s if level.value is None else level.value for label, level in levels for s in level_scores(label))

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


class Total(Strict):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    temperature: float = Field(default=0.5, ge=0.1, le=1)
    penalty: bool = False
    grades: dict[Name, float] = Field(default={})
    """Each grade's lowest total, the best grade first."""
    pass_mark: float | None = Field(default=None, alias="pass")
    scale: tuple[float, float] | None = None

    @field_validator("grades")
    @classmethod
    def _order_grades(cls, grades: dict[str, float]) -> dict[str, float]:
        if len(set(grades.values())) < len(grades):
            raise ValueError("two grades begin at the same total. Give each its own")
        return dict(sorted(grades.items(), key=lambda item: -item[1]))


class Pairwise(Strict):
    pairs_per_sample: int = Field(default=6, ge=2, le=200)
    instructions: str = ""


class Rubric(Strict):
    name: Name
    instructions: str = ""
    dimensions: tuple[Dimension, ...] = Field(min_length=1, max_length=MAX_DIMENSIONS)
    """Those that judges score."""
    computed: tuple[Computed, ...] = Field(default=(), max_length=MAX_DIMENSIONS)
    total: Total | None = None
    pairwise: Pairwise = Pairwise()

    @model_validator(mode="before")
    @classmethod
    def _drop_notes_on_the_file(cls, data: object) -> object:
        """An export's figures speak of the version exported, so they must not reach the next one."""
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key not in ("exported", "$schema")}
        return data

    @field_validator("instructions", mode="before")
    @classmethod
    def _trim_instructions(cls, text: object) -> object:
        return text.strip() if isinstance(text, str) else "" if text is None else text

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        [(name, count)] = Counter(part.name.casefold() for part in self.parts).most_common(1)
        if count > 1:
            raise ValueError(f"{count} dimensions are named {name!r}. Give each its own name")
        if not any(part.weight for part in self.parts):
            raise ValueError("every weight is 0. Give at least one dimension a weight")
        if self.total:
            low, high = self.total_scale
            if low >= high:
                raise ValueError("total: write the scale as [lowest, highest]")
            # Only the lowest of several grades may begin below the scale, as F: 0 does on a scale of 1 to 5.
            floors = list(self.total.grades.values())
            for mark in (*(floors[:-1] or floors), self.total.pass_mark):
                if mark is not None and not low <= mark <= high:
                    raise ValueError(
                        f"total: {mark:g} is off the total's scale, {low:g} to {high:g}. Change it, or set total.scale"
                    )
        return self

    @property
    def parts(self) -> list[Dimension | Computed]:
        return [*self.dimensions, *self.computed]

    @property
    def total_scale(self) -> tuple[float, float]:
        """As declared; else the scale that the weighted dimensions share; else 0 to 1."""
        scales = {(d.values[0], d.values[-1]) for d in self.dimensions if d.weight}
        return (self.total and self.total.scale) or (scales.pop() if len(scales) == 1 else (0, 1))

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
