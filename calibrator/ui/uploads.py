"""Uploaded files, put on disk for the readers."""

import re
import tempfile
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

TABLES = ["csv", "tsv", "txt", "xlsx", "json", "jsonl", "parquet"]


def scratch_folder() -> Path:
    """A folder for uploads, which is deleted when the tab's session ends."""
    if "scratch" not in st.session_state:
        st.session_state["scratch"] = tempfile.TemporaryDirectory(prefix="calibrator-", ignore_cleanup_errors=True)
    return Path(st.session_state["scratch"].name)


def saved(upload: UploadedFile) -> Path:
    path = scratch_folder() / re.sub(r"[^\w.-]", "_", upload.name)[-60:]
    if st.session_state.get(f"saved {path}") != upload.file_id:
        path.write_bytes(upload.getvalue())
        st.session_state[f"saved {path}"] = upload.file_id
    return path
