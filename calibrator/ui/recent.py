"""The projects opened before, for the Start page."""

from functools import partial

import streamlit as st

from calibrator.ui import actions
from calibrator.ui.markup import literal, note
from calibrator.ui.session import open_project
from calibrator.workbench.recent import recent_projects


def show_recent() -> None:
    """A button for each, the latest first. Draws nothing if there are none."""
    if folders := recent_projects():
        note("Opened before")
        with st.container(horizontal=True):
            for folder in folders:
                is_ambiguous = sum(other.name == folder.name for other in folders) > 1
                label = literal(str(folder) if is_ambiguous else folder.name)
                actions.button(label, partial(open_project, folder), key=f"open {folder}", help=literal(str(folder)))
