"""What a model is asked, and what it replies. A request's hash is the key of its stored reply."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from calibrator.core.images import Image, images_in
from calibrator.core.settings import Judge
from calibrator.core.strict import digest


@dataclass(frozen=True)
class Frame:
    """The part of a request that is the same for every sample."""

    judge: Judge
    system: str
    schema: dict[str, Any] | None = None
    labels: tuple[str, ...] = ()
    """For a model that is asked only how likely each level's label is."""

    @cached_property
    def schema_text(self) -> str:
        return json.dumps(self.schema, ensure_ascii=False) if self.schema else ""

    @cached_property
    def images(self) -> list[Image]:
        """Those of its anchors, each once."""
        return list(dict.fromkeys(images_in(self.system)))

    @cached_property
    def record(self) -> str:
        fields = {**self.judge.identity, "system": self.system, "schema": self.schema, "labels": self.labels}
        return json.dumps(fields, ensure_ascii=False, sort_keys=True)

    @cached_property
    def hash(self) -> str:
        return digest(self.record)

    def __hash__(self) -> int:
        return hash(self.hash)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self.hash == other.hash


class Request(NamedTuple):
    frame: Frame
    message: str
    replicate: int = 0
    attempt: int = 0
    """1 when the first reply could not be read."""
    files: tuple[Path, ...] = ()
    """Only while it is being sent: where each of `images` is kept."""

    @property
    def images(self) -> list[Image]:
        return [*self.frame.images, *images_in(self.message)]

    def with_judge(self, **changes: object) -> "Request":
        return self._replace(frame=replace(self.frame, judge=self.frame.judge.model_copy(update=changes)))


CUT_SHORT = ("length", "max_tokens", "content_filter", "error")
"""The `finish_reason` of a reply that the model did not end itself, so that what it says may be only a draft."""

Piece = tuple[str, dict[str, float] | None]
"""A stretch of a reply and, if it is a number, the chance of each token that could have stood there."""


class Reply(NamedTuple):
    content: str | None = None
    finish_reason: str | None = None
    probabilities: dict[str, float] | None = None
    pieces: list[Piece] | None = None
    error: str | None = None
    """Why no reply came."""
    dropped: str = ""
    """Parameters that the model refused, and that were therefore not sent."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None
    """In US dollars; None when the price is unknown."""
    model: str | None = None
    """The model that answered, as its server named it."""
    sent: str | None = None
    """As JSON, the sampling parameters that really left for the server, which may not be the judge's own."""
    room: int | None = None
    """The limit on its length, if that was raised above the request's because the model needs more."""
