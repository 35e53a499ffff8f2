"""Reads a first rubric from the proposer's reply. A faulty dimension is named and left out, and the rest are kept."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from calibrator.core.errors import CalibratorError
from calibrator.core.labels import label_key, means_not_applicable, pass_or_fail
from calibrator.core.request import CUT_SHORT, Reply, Request
from calibrator.core.rubric import MAX_DIMENSIONS, Dimension, Rubric
from calibrator.core.words import column_key
from calibrator.files.level_headers import read_level
from calibrator.files.yaml import validate
from calibrator.judging.loose_json import json_objects
from calibrator.loop.shapes import objects_in

_RANGE = re.compile(r"(-?\d{1,6})\s*(?:[-–~～到至]|to)\s*(-?\d{1,6})\D*")
_NOTHING = ("", "none", "never", "null", "无")


class Drafted(NamedTuple):
    rubric: Rubric | None
    faults: list[str]
    to_check: Sequence[str] = ()
    """The proposer's own doubts."""
    reply: str = ""
    error: str | None = None
    """Set if it is worth asking again."""


class DraftReader:
    names: Sequence[str] = ("rubric",)

    def read(self, request: Request, reply: Reply) -> dict[str, Drafted]:
        content = reply.content or ""
        drafted = Drafted(None, ["The reply was cut off."]) if reply.finish_reason in CUT_SHORT else draft_in(content)
        error = " ".join(drafted.faults) if drafted.rubric is None and request.frame.judge.can.vary else None
        return {self.names[0]: drafted._replace(reply=content, error=error)}


def draft_in(reply: str) -> Drafted:
    answer: dict[str, Any] = next((found for found in reversed(json_objects(reply)) if "dimensions" in found), {})
    dimensions: dict[str, Dimension] = {}
    faults = []
    for number, item in enumerate(objects_in(answer, "dimensions")[:MAX_DIMENSIONS], 1):
        # Colons and commas divide names in headers and options.
        name = " ".join(re.sub("[:：,，]", " ", _text(item.get("name"))).split())[:100]
        place = f"Left out {name!r}" if name else f"Left out dimension {number}"
        try:
            if column_key(name) in dimensions:
                raise CalibratorError(f"{place}: it was written twice.")
            dimensions[column_key(name)] = _dimension(name, item, place)
        except CalibratorError as error:
            faults.append(str(error))
    if not dimensions:
        return Drafted(None, faults or ["The reply held no dimensions."])
    if all(dimension.weight < 0 for dimension in dimensions.values()):
        return Drafted(None, [*faults, "Every dimension had a negative weight, so nothing could earn a point."])
    fields = {
        "name": _text(answer.get("name"))[:100] or "First draft",
        "instructions": _text(answer.get("instructions")),
        "dimensions": list(dimensions.values()),
    }
    return Drafted(validate(fields, Rubric, "The draft"), faults, _texts(answer.get("to_check")))


def _dimension(name: str, item: dict[str, Any], place: str) -> Dimension:
    levels = item.get("levels")
    listed = [(own.get("level"), own.get("description")) for own in objects_in(item, "levels")]
    pairs = [(_text(label), _text(text)) for label, text in (levels.items() if isinstance(levels, dict) else listed)]
    inapplicable = next(
        (text for label, text in pairs if means_not_applicable(label)), _text(item.get("not_applicable"))
    )
    pairs = [(label, text) for label, text in pairs if not means_not_applicable(label)]
    is_stated = label_key(inapplicable) not in _NOTHING and pass_or_fail(inapplicable) is None
    weight = 1.0
    with suppress(ValueError):
        weight = float(_text(item.get("weight")))
    fields: dict[str, Any] = {
        "name": name,
        "definition": _text(item.get("definition")) or name,
        "rules": _texts(item.get("rules")),
        "weight": weight if 0 < abs(weight) < 1e6 else 1.0,
        "not_applicable": inapplicable if is_stated and not means_not_applicable(inapplicable) else None,
    }
    if item.get("kind") == "categories":
        fields["categories"] = answers = dict[str, object](pairs)
    else:
        read = [(*read_level(label, place), text) for label, text in pairs]
        fields["levels"] = answers = {label: {"name": own or None, "description": text} for label, own, text in read}
    if len(answers) < len(pairs) or len({text for _, text in pairs}) < len(pairs):
        raise CalibratorError(f"{place}: two of its levels were the same.")
    dimension = validate(fields, Dimension, place)
    # A reply that runs out of room stops short of the top, and its middle level would pass for the best.
    if dimension.levels and not dimension.is_worded and (ends := _RANGE.fullmatch(_text(item.get("range")))):
        low, high = sorted(map(int, ends.groups()))
        if dimension.scores[0] > low or dimension.scores[-1] < high:
            raise CalibratorError(f"{place}: its levels, {', '.join(answers)}, did not span {low} to {high}.")
    return dimension


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _texts(value: object) -> list[str]:
    return list(filter(None, map(_text, value if isinstance(value, list) else [value])))
