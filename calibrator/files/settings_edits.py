"""Lays what one person changed in the settings over the file as it is now, which others may have changed too."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from calibrator.core.errors import CalibratorError
from calibrator.core.settings import Settings
from calibrator.files.settings import load_settings, save_settings

Fields = dict[str, Any]


def stated(model: BaseModel | None) -> Fields:
    """Only what its file says. A field that is left out here follows its default."""
    return model.model_dump(mode="json", exclude_unset=True) if model else {}


def save_edit(folder: Path, before: Settings, after: Settings, former_names: Sequence[str | None]) -> None:
    """`former_names` gives each of the judges `after` its name `before`, or None if it is new."""
    now, old, new = stated(load_settings(folder)), stated(before), stated(after)
    judges = _merged_judges(now["judges"], old["judges"], new["judges"], former_names)
    merged = _merged(now, old, new) | {"judges": judges}
    save_settings(folder, **{key: value for key, value in merged.items() if key not in now or now[key] != value})


def _merged(now: Any, old: Any, new: Any) -> Any:
    if not isinstance(new, dict) or not isinstance(now, dict):
        return new
    old = old or {}
    changed = {key: value for key, value in new.items() if old.get(key, {}) != value}
    kept = {key: value for key, value in now.items() if key in new or key not in old}
    return kept | {key: _merged(now.get(key), old.get(key), value) for key, value in changed.items()}


def _merged_judges(
    now: list[Fields], old: list[Fields], new: list[Fields], former_names: Sequence[str | None]
) -> list[Fields]:
    judges, before = {judge["name"]: judge for judge in now}, {judge["name"]: judge for judge in old}
    added = []
    for name, judge in zip(former_names, new, strict=True):
        if name is None:
            added.append(judge)
        elif name in judges:
            judges[name] = _merged(judges[name], before[name], judge)
        elif judge != before[name]:
            raise CalibratorError(f"The judge {name!r} was renamed or removed meanwhile, so nothing is saved.")
    return [*(judge for name, judge in judges.items() if name in former_names or name not in before), *added]
