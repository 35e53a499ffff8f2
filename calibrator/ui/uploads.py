"""Uploaded files, put on disk for the readers."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from calibrator.core.errors import CalibratorError
from calibrator.core.strict import digest
from calibrator.files.text import write_file

TABLES = ["csv", "tsv", "txt", "xlsx", "json", "jsonl", "parquet"]


def scratch_folder() -> Path:
    """A folder for uploads, which is deleted when the tab's session ends."""
    if "scratch" not in st.session_state:
        st.session_state["scratch"] = tempfile.TemporaryDirectory(prefix="calibrator-", ignore_cleanup_errors=True)
    return Path(st.session_state["scratch"].name)


def saved(upload: UploadedFile) -> Path:
    """In a folder of its own, since two uploads may share a name."""
    path = scratch_folder() / f"upload-{digest(upload.file_id)[:12]}" / re.sub(r"[^\w.-]", "_", upload.name)[-60:]
    if not path.exists():
        write_file(path, upload.getvalue())
    return path


def without_folders(message: str) -> str:
    """People know an upload by its name alone."""
    return re.sub(re.escape(str(scratch_folder())) + r"[/\\](upload-\w+[/\\])?", "", message)


def saved_together(documents: Sequence[UploadedFile], role: str) -> Path:
    """Under their own names, which become the ids. They replace any earlier ones of that `role`."""
    names = [Path(document.name.replace("\\", "/")).name for document in documents]
    if twice := [name for name in names if names.count(name) > 1]:
        raise CalibratorError(f"Two of the files are named {twice[0]}. Remove or rename one.")
    home = scratch_folder() / role
    folder = home / digest([document.file_id for document in documents])[:8] / "uploaded"
    if not folder.exists():
        shutil.rmtree(home, ignore_errors=True)
        try:
            folder.mkdir(parents=True)
            for name, document in zip(names, documents, strict=True):
                (folder / name).write_bytes(document.getvalue())
        except OSError as error:
            shutil.rmtree(home, ignore_errors=True)
            raise CalibratorError(f"{error.filename} cannot be saved: {error.strerror}. Rename it.") from None
    return folder
