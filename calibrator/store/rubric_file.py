"""Keeps the versions in step with the user's rubric file, which is only ever read."""

from pathlib import Path
from typing import Literal

from calibrator.diff import Change, rubric_changes
from calibrator.errors import EditsWouldBeLost
from calibrator.files.rubrics import load_rubric
from calibrator.rubric import Rubric
from calibrator.store.database import Database
from calibrator.store.history import History

Choice = Literal["use", "ignore"]

_LAST_READ = "rubric file"


def read_rubric_file(database: Database, path: Path, person: str, choice: Choice | None = None) -> None:
    """Makes a changed file a new version. If that would drop approved edits, it takes a `choice`."""
    rubric, history = load_rubric(path), History(database)
    with database.transaction():
        stored = database.note(_LAST_READ)
        last_read = stored and Rubric.model_validate_json(stored)
        if rubric == last_read:
            return
        if not last_read:
            history.add_version(rubric, origin="file", edit=f"Read from {path.name}", approver=person)
        elif rubric != (current := history.version()).rubric and choice != "ignore":
            lost = _lost_edits(last_read, current.rubric, rubric)
            if lost and choice is None:
                places = ", ".join(dict.fromkeys(f"{change.dimension} {change.place}".strip() for change in lost))
                raise EditsWouldBeLost(
                    f"{path} has changed, but it lacks edits that version {current.number} has ({places})."
                )
            history.add_version(rubric, origin="file", edit=f"{path.name} was edited by hand", approver=person)
        database.set_note(_LAST_READ, rubric.model_dump_json())


def _lost_edits(last_read: Rubric, current: Rubric, edited: Rubric) -> list[Change]:
    kept = set(rubric_changes(last_read, edited))
    return [change for change in rubric_changes(last_read, current) if change not in kept]
