"""Reads and writes `calibrator.yaml`."""

import io
from pathlib import Path
from typing import Any, cast

import yaml

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.settings import SETTINGS_FILE, Settings
from calibrator.core.strict import Strict
from calibrator.files.text import read_text, write_file
from calibrator.files.yaml import load_model, parse_model


def load_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    if folder.is_file():
        first = "Unpack it, and name" if folder.suffix.lower() == ".zip" else "Name"
        raise CalibratorError(f"{folder} is a file, not a project. {first} the folder that holds {SETTINGS_FILE}.")
    if not path.is_file():
        cause = f"{folder} is not a project: it has no {SETTINGS_FILE}."
        if inside := sorted(str(own.parent) for own in folder.glob(f"*/{SETTINGS_FILE}")):
            raise CalibratorError(f"{cause} Did you mean {' or '.join(inside[:3])}?")
        raise CalibratorError(cause, Remedy.START_PROJECT)
    return load_model(path, Settings)


def save_settings(folder: Path, **changes: object) -> None:
    """Changes only those settings in the file. Its comments, order and spelling stay as their owner left them."""
    load_settings(folder)
    text = read_text(folder / SETTINGS_FILE)
    for key, value in changes.items():
        text = _with_setting(text, key, as_written(value))
    parse_model(text, Settings, "The new settings")
    write_file(folder / SETTINGS_FILE, text)


def _with_setting(text: str, key: str, value: object) -> str:
    """Only the setting's own lines go through the round trip, which would drop a comment that follows a removed
    entry, and read other settings by its own rules."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    root = cast(yaml.MappingNode, next(yaml.compose_all(text, yaml.BaseLoader)))
    lines = f"{text.rstrip()}\n".splitlines(keepends=True)
    starts = {name.value: name.start_mark.line for name, _ in root.value}
    last = root.end_mark.line + bool(root.end_mark.column)
    start = 0 if root.flow_style else starts.get(key, last)
    end = last if root.flow_style else min((line for line in starts.values() if line > start), default=last)
    while end > start and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    round_trip, written = YAML(), io.StringIO()
    round_trip.preserve_quotes, round_trip.width = True, 120
    try:
        document = round_trip.load("".join(lines[start:end])) or {}
    except (YAMLError, ValueError):
        raise CalibratorError(f"{SETTINGS_FILE}: `{key}` cannot be rewritten. Put its texts in quotes.") from None
    document[key] = _updated(document.get(key), value)
    round_trip.dump(document, written)
    return "".join([*lines[:start], written.getvalue(), *lines[end:]])


def _updated(old: Any, new: Any) -> Any:
    """In place where it can be, since comments hang on the old mappings and lists."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            del old[key]
        old.update({key: _updated(old.get(key), value) for key, value in new.items()})
    elif isinstance(old, list) and isinstance(new, list):
        # A judge that is taken out of the middle takes its own comments along, and leaves the others theirs.
        names = [item.get("name") for item in new if isinstance(item, dict)]
        gone = [i for i, item in enumerate(old) if isinstance(item, dict) and item.get("name") not in names]
        for position in reversed(gone[: max(len(old) - len(new), 0)]):
            del old[position]
        del old[len(new) :]
        for position, value in enumerate(new[: len(old)]):
            old[position] = _updated(old[position], value)
        old.extend(new[len(old) :])
    elif old != new:
        return new
    return old


def as_written(value: object) -> object:
    """A setting in the form that its file holds."""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, list):
        return [as_written(item) for item in value]
    if not isinstance(value, Strict):
        return value
    # To some models, a temperature or a concurrency that is stated differs from the same one by default.
    stated = value.model_dump(include={"temperature", "concurrency"}, exclude_unset=True)
    return value.model_dump(mode="json", exclude_defaults=True) | stated
