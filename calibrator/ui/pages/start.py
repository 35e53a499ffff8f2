"""Open a project, run the demo, or make a project."""

from pathlib import Path

import streamlit as st

from calibrator.core.settings import SETTINGS_FILE
from calibrator.present.markup import text
from calibrator.ui import actions, new_project
from calibrator.ui.forms import typed_path
from calibrator.ui.kept import Form
from calibrator.ui.markup import note, show
from calibrator.ui.recent import show_recent
from calibrator.ui.session import open_project, workbench_for
from calibrator.workbench import jobs
from calibrator.workbench.demo import create_demo
from calibrator.workbench.jobs import Job


def page() -> None:
    st.title("Calibrator", anchor=False)
    note("Two LLMs read your rubric differently. Find out where, and mend it with edits that are measured first.")
    demo, existing = st.columns(2)
    with demo, st.container(border=True, height="stretch"):
        _demo()
    with existing, st.container(border=True, height="stretch"):
        _open()
    with st.container(border=True):
        show(text("Make a project", "title"))
        new_project.form()


def _demo() -> None:
    show(
        text("Run the demo", "title"),
        text(
            "Two small models score 120 model-written reviews under a vague rubric. It needs no key, and takes about a "
            "minute after a one-time download of 1.7 GB."
        ),
    )
    actions.button("Run the demo", _run_demo, type="primary")


def _run_demo() -> None:
    folder = Path("calibrator-demo").resolve()
    create_demo(folder)
    jobs.start(workbench_for(folder), Job(kind="run"))
    open_project(folder)


def _open() -> None:
    show(text("Open a project", "title"))
    nearby = [str(path.parent) for path in sorted([*Path().glob(SETTINGS_FILE), *Path().glob(f"*/{SETTINGS_FILE}")])]
    named = Form("open").field(
        st.selectbox,
        "Its folder",
        "folder",
        next(iter(nearby), None),
        options=nearby,
        accept_new_options=True,
        placeholder="Type a folder's path",
    )
    folder = typed_path(named or "")
    actions.button("Open", lambda: open_project(folder or Path()), disabled=not folder)
    show_recent()
