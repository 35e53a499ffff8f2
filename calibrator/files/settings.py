"""Reads and writes `calibrator.yaml`."""

import io
from pathlib import Path
from typing import Any

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.settings import SETTINGS_FILE, Settings
from calibrator.core.strict import Strict
from calibrator.files.text import read_text, write_atomically
from calibrator.files.yaml import load_model, parse_model


def load_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    if not path.is_file():
        raise CalibratorError(f"{folder} is not a project: it has no {SETTINGS_FILE}.", Remedy.START_PROJECT)
    return load_model(path, Settings)


def save_settings(folder: Path, **changes: object) -> None:
    """Changes only those settings in the file. Its comments, order and spelling stay as their owner left them."""
    from ruamel.yaml import YAML

    load_settings(folder)
    yaml, written = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 120
    document = yaml.load(read_text(folder / SETTINGS_FILE))
    for key, value in changes.items():
        document[key] = _updated(document.get(key), as_written(value))
    yaml.dump(document, written)
    parse_model(written.getvalue(), Settings, "The new settings")
    with write_atomically(folder / SETTINGS_FILE) as temporary:
        temporary.write_text(written.getvalue(), encoding="utf-8")


def _updated(old: Any, new: Any) -> Any:
    """In place where it can be, since comments hang on the old mappings and lists."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            del old[key]
        old.update({key: _updated(old.get(key), value) for key, value in new.items()})
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, value in enumerate(new):
            old[position] = _updated(old[position], value)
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
    # To some models, a temperature that is stated differs from the same one by default.
    stated = value.model_dump(include={"temperature"}, exclude_unset=True)
    return value.model_dump(mode="json", exclude_defaults=True) | stated
