"""Validation errors in the words of the person who wrote the file."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Location = tuple[int | str, ...]

MAX_PROBLEMS_SHOWN = 5

_WANTED = {
    "int": "a whole number",
    "float": "a number, such as 0.5",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text. Put it in quotes if it holds ': ' or starts with a bracket or a dash",
    "list": "a list, with '- ' before each item",
    "tuple": "a list, with '- ' before each item",
    "dict": "lines of 'key: value', with a space after the colon",
    "model": "lines of 'key: value', with a space after the colon",
}


def describe(
    failure: ValidationError, data: object, model: type[BaseModel], source: str, lines: Mapping[Location, int]
) -> str:
    errors = failure.errors(include_url=False)
    # A misspelt key also counts as missing, and a list of bad items as too short: show only the causes.
    unknown = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
    echoes = {(*loc[:-1], _likely_key(model, loc)) for loc in unknown[:MAX_PROBLEMS_SHOWN]}
    parents = {error["loc"][:end] for error in errors for end in range(len(error["loc"]))}
    causes = [
        error
        for error in errors
        if error["loc"] not in parents and not (error["type"] == "missing" and error["loc"] in echoes)
    ]
    causes.sort(key=lambda error: error["type"] == "missing")
    messages = []
    for error in causes[:MAX_PROBLEMS_SHOWN]:
        loc = error["loc"]
        line = next((lines[loc[:end]] for end in range(len(loc), 0, -1) if loc[:end] in lines), None)
        field = _field(data, loc[:-1] if error["type"] in ("missing", "extra_forbidden") else loc)
        parts = (f"{source}, line {line}" if line else source, field, _problem(error, model))
        messages.append(": ".join(filter(None, parts)))
    if len(causes) > MAX_PROBLEMS_SHOWN:
        messages.append(f"... and {len(causes) - MAX_PROBLEMS_SHOWN} more.")
    return "\n".join(messages)


def by_field(failure: ValidationError, model: type[BaseModel]) -> dict[Location, str]:
    """For a form, which shows each problem beside its field."""
    return {error["loc"]: _problem(error, model) for error in failure.errors(include_url=False)}


def show_key(key: object) -> str:
    """A key without whatever follows a mistyped colon, since that could be a secret."""
    return repr(re.split("[:：=]", str(key))[0][:40])


def _field(data: object, loc: Location) -> str:
    """("dimensions", 0, "levels", "3") reads "dimension 'clarity', level 3"."""
    words: list[str] = []
    for part in loc:
        if isinstance(data, list | tuple) and isinstance(part, int) and part < len(data):
            data = data[part]
            name = data.get("name") if isinstance(data, dict) else None
            label = repr(name[:100]) if name and isinstance(name, str) else part + 1
            words.append(f"{words.pop().removesuffix('s') if words else 'item'} {label}")
        elif words[-1:] == ["levels"]:
            data = data.get(part) if isinstance(data, dict) else None
            words[-1] = f"level {part}"
        elif isinstance(data, dict) and part in data:  # Other parts are pydantic's own, such as union tags.
            data = data[part]
            words.append(str(part))
    return ", ".join(words)


def _problem(error: ErrorDetails, model: type[BaseModel]) -> str:
    kind, value = error["type"], error["input"]
    if kind == "extra_forbidden":
        return _unknown_key(model, error["loc"])
    if kind == "missing":
        return f"{error['loc'][-1]!r} is missing. Add it."
    if kind == "value_error":
        text = error["msg"].removeprefix("Value error, ")
    elif value is None or kind == "string_too_short":
        text = "is empty. Give it a value"
    elif kind == "too_short":
        text = f"has too few items. Give at least {error['ctx']['min_length']}"
    elif kind == "too_long":
        text = f"has too many items. Give at most {error['ctx']['max_length']}"
    elif kind.endswith(("_type", "_parsing", "_number")) and kind.split("_")[0] in _WANTED:
        text = f"should be {_WANTED[kind.split('_')[0]]}"
    else:
        text = re.sub("^(Input|String) ", "", error["msg"])
    if kind in ("model_type", "dict_type", "value_error") and isinstance(value, str) and "：" in value:
        text = text.removesuffix(".") + ". Replace the full-width colon '：' with ': '"
    return text if text.endswith((".", "?")) else f"{text}."


def _unknown_key(model: type[BaseModel], loc: Location) -> str:
    key = str(loc[-1])
    if re.match(r"api[\W_]?key\b", key, re.IGNORECASE):
        advice = "Keys come from the environment or .env. Remove it, and name the variable in `api_key_env`."
    elif re.search("[:：]", key):
        advice = "Follow it with ': ', a plain colon and a space."
    elif likely := _likely_key(model, loc):
        advice = f"Did you mean {likely!r}?"
    else:
        advice = f"The keys here are: {', '.join(_keys_beside(model, loc))}."
    return f"unknown key {show_key(key)}. {advice}"


def _likely_key(model: type[BaseModel], loc: Location) -> str:
    return "".join(get_close_matches(str(loc[-1])[:100].lower(), _keys_beside(model, loc), n=1))


def _keys_beside(model: type[BaseModel], loc: Location) -> list[str]:
    for part in loc[:-1]:
        if field := model.model_fields.get(str(part)):
            model = _model_in(field.annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
