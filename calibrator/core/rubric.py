"""A rubric: its dimensions, and how they are totalled and compared. Its parts are imported from here."""

from collections import Counter
from typing import Self

from pydantic import (
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from calibrator.core.computed import Computed
from calibrator.core.dimension import Anchor, Dimension, Kind, Label
from calibrator.core.errors import CalibratorError
from calibrator.core.images import Image, images_in
from calibrator.core.strict import Name, Strict, digest

__all__ = ["MAX_DIMENSIONS", "Anchor", "Dimension", "Kind", "Label", "Pairwise", "Rubric", "Total"]

MAX_DIMENSIONS = 50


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
        if not any(part.weight > 0 for part in self.parts):
            raise ValueError("every weight is 0 or less. Give at least one dimension a weight above 0")
        if self.total:
            if not self.has_totals:
                raise ValueError("total: categories have no order, so there is nothing to add up. Remove `total`")
            low, high = self.total_scale
            if low >= high:
                raise ValueError("total: write the scale as [lowest, highest]")
            # Only the lowest of several grades may begin below the scale, as F: 0 does on a scale of 1 to 5.
            floors = list(self.total.grades.values())
            for mark in (*(floors[:-1] or floors), self.total.pass_mark):
                if mark is not None and (mark > high or (mark < low and not self.deducts)):
                    raise ValueError(
                        f"total: {mark:g} is off the total's scale, {low:g} to {high:g}. Change it, or set total.scale"
                    )
        return self

    @property
    def parts(self) -> list[Dimension | Computed]:
        return [*self.dimensions, *self.computed]

    @property
    def summed(self) -> list[Dimension | Computed]:
        """The parts that a total can be made of."""
        return [*(dimension for dimension in self.dimensions if dimension.levels), *self.computed]

    @property
    def has_totals(self) -> bool:
        return any(part.weight > 0 for part in self.summed)

    @property
    def deducts(self) -> bool:
        """Whether a total can fall below its scale."""
        return any(part.weight < 0 for part in self.summed)

    @property
    def total_scale(self) -> tuple[float, float]:
        """As declared; else the scale that the weighted dimensions share; else 0 to 1."""
        scales = {(d.values[0], d.values[-1]) for d in self.dimensions if d.weight > 0 and d.levels}
        return (self.total and self.total.scale) or (scales.pop() if len(scales) == 1 else (0, 1))

    @property
    def names(self) -> list[str]:
        return [dimension.name for dimension in self.dimensions]

    @property
    def images(self) -> list[Image]:
        """Those of its anchors, each once."""
        texts = (anchor.text for dimension in self.dimensions for anchor in dimension.anchors)
        return list(dict.fromkeys(image for text in texts for image in images_in(text)))

    @property
    def content_hash(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))

    def without_totals(self) -> str:
        """What the ratings of single samples depend on."""
        parts = {"dimensions": {"__all__": {"weight"}}, "computed": {"__all__": {"weight", "scale"}}}
        return self.model_dump_json(exclude={"total": True, "pairwise": True, **parts})

    def dimension(self, name: str) -> Dimension:
        for dimension in self.dimensions:
            if dimension.name == name:
                return dimension
        raise CalibratorError(f"The rubric has no dimension {name!r}. It has: {', '.join(self.names)}.")

    def with_dimension(self, replacement: Dimension) -> "Rubric":
        dimensions = tuple(replacement if d.name == replacement.name else d for d in self.dimensions)
        return self.model_copy(update={"dimensions": dimensions})
