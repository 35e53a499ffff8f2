"""Reading a store that may not be written: it is copied, and what reading writes goes to the copy."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def is_writable(path: Path) -> bool:
    """Whether SQLite could write the file and its log, or make them."""
    folder = next(parent for parent in path.parents if parent.exists())
    files = (_beside(path, ending) for ending in ("", "-wal", "-shm"))
    return all(os.access(place, os.W_OK) for place in (folder, *files) if place.exists())


def copy_into(copy: sqlite3.Connection, path: Path) -> None:
    """Leaves no file beside the store. SQLite reads the log only through an index, which it cannot make there."""
    if not path.exists():
        return
    log = _beside(path, "-wal")
    with ExitStack() as stack:
        if not log.exists():
            address = f"{path.as_uri()}?immutable=1"
        elif _beside(path, "-shm").exists():
            address = f"{path.as_uri()}?mode=ro"
        else:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for file in (path, log):
                shutil.copyfile(file, scratch / file.name)
            address = (scratch / path.name).as_uri()
        stack.enter_context(closing(sqlite3.connect(address, uri=True))).backup(copy)
