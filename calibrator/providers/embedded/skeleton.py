"""Writes JSON to a schema. The keys and punctuation are forced and the model gives only values, so it always parses."""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any, Protocol

Schema = dict[str, Any]

MOST_TOKENS_A_STRING = 90
FEWEST_TOKENS_A_STRING = 24
"""For a string that the schema still requires once the room is used up."""
MOST_ITEMS = 6
MOST_INTEGERS = 1001


class Pen(Protocol):
    """Continues a reply of which `written` is the start."""

    def length(self, written: str) -> int: ...

    def chances(self, written: str, options: Sequence[str]) -> list[float]: ...

    def string(self, written: str, most_tokens: int) -> str: ...


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class Skeleton:
    def __init__(self, schema: Schema, pen: Pen, room: int) -> None:
        """Past `room` tokens, only what the schema requires is written."""
        self._root = schema
        self._pen = pen
        self._room = room

    def filled(self) -> str:
        return self._value(self._root, "")

    def _value(self, schema: Schema, written: str) -> str:
        kinds = self._kinds(schema)
        starts = {start: kind for kind in kinds for start in self._starts(kind)} if len(kinds) > 1 else {}
        kind = starts[self._choose(written, list(starts))] if starts else kinds[0]
        if literals := _literals(kind):
            return self._choose(written, literals)
        if kind.get("type") == "object":
            return self._object(kind, written)
        if kind.get("type") == "array":
            return self._array(kind, written)
        left = self._room - self._pen.length(written)
        longest = int(kind.get("maxLength", sys.maxsize))
        most = min(max(left, FEWEST_TOKENS_A_STRING), MOST_TOKENS_A_STRING, max(longest, 1))
        return as_json(self._pen.string(written, most)[:longest])

    def _object(self, schema: Schema, written: str) -> str:
        text = "{"
        for number, (key, field) in enumerate(schema.get("properties", {}).items()):
            text += f"{', ' if number else ''}{as_json(key)}: "
            text += self._value(field, written + text)
        return text + "}"

    def _array(self, schema: Schema, written: str) -> str:
        fewest = int(schema.get("minItems", 0))
        items: list[str] = []
        for _ in range(schema.get("maxItems", max(fewest, MOST_ITEMS))):
            text = "[" + ", ".join(items)
            is_optional = len(items) >= fewest
            if is_optional and not self._goes_on(written + text, "," if items else ""):
                break
            item = self._value(schema.get("items", {}), written + text + (", " if items else ""))
            if is_optional and item in items:  # A model that repeats itself once goes on doing so.
                break
            items.append(item)
        return f"[{', '.join(items)}]"

    def _goes_on(self, written: str, separator: str) -> bool:
        return self._pen.length(written) < self._room and self._choose(written, [separator, "]"]) == separator

    def _choose(self, written: str, options: list[str]) -> str:
        chances = self._pen.chances(written, options)
        return options[chances.index(max(chances))]

    def _kinds(self, schema: Schema) -> list[Schema]:
        """The plain schemas, without references or alternatives, that a value may follow."""
        if "$ref" in schema:
            target = self._root
            for step in schema["$ref"].split("/")[1:]:
                target = target[step]
            return self._kinds(target)
        if alternatives := schema.get("anyOf") or schema.get("oneOf"):
            return [kind for alternative in alternatives for kind in self._kinds(alternative)]
        if isinstance(schema.get("type"), list) and "enum" not in schema:
            return [{**schema, "type": name} for name in schema["type"]]
        return [schema]

    def _starts(self, kind: Schema) -> list[str]:
        """How a value of this kind can begin, far enough to tell it from another kind."""
        if kind.get("type") == "object" and kind.get("properties"):
            key, field = next(iter(kind["properties"].items()))
            return [f"{{{as_json(key)}: {start}" for inner in self._kinds(field) for start in self._starts(inner)]
        return _literals(kind) or [{"object": "{", "array": "["}.get(kind.get("type", ""), '"')]


def _literals(kind: Schema) -> list[str]:
    """Every value that may be chosen, or nothing for a kind that has to be written."""
    low = float(kind["minimum"] if "minimum" in kind else min(0, kind.get("maximum", 0)))
    values: Sequence[object] = []
    if "const" in kind or "enum" in kind:
        values = kind.get("enum") or [kind["const"]]
    elif kind.get("type") == "integer":
        values = range(math.ceil(low), math.floor(kind.get("maximum", low + 100)) + 1)[:MOST_INTEGERS]
    elif kind.get("type") == "number":
        values = [round(low + (kind.get("maximum", low + 1) - low) * tenth / 10, 6) for tenth in range(11)]
    elif kind.get("type") == "boolean":
        values = [True, False]
    elif kind.get("type") == "null":
        values = [None]
    return [as_json(value) for value in values]
