"""The projects that this user has opened in the app."""

import json
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from calibrator.core.errors import CalibratorError
from calibrator.core.settings import SETTINGS_FILE
from calibrator.files.text import write_file

MOST_LISTED = 8


def _file() -> Path:
    return user_state_path("calibrator") / "projects.json"


def recent_projects() -> list[Path]:
    """The latest first, without those that are gone. A damaged list is as good as an empty one."""
    try:
        return [folder for folder in map(Path, json.loads(_file().read_bytes())) if (folder / SETTINGS_FILE).is_file()]
    except (OSError, ValueError, TypeError):
        return []


def remember_project(folder: Path) -> None:
    """A home folder that cannot be written to must not keep a project from opening."""
    folders = list(dict.fromkeys([folder.resolve(), *recent_projects()]))[:MOST_LISTED]
    with suppress(CalibratorError):
        write_file(_file(), json.dumps(list(map(str, folders))))
