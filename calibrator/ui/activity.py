"""Live progress. The browser only watches: the work goes on without it."""

import streamlit as st

from calibrator.present import spending
from calibrator.present.figures import progress_bar
from calibrator.present.markup import cards, div, text
from calibrator.ui.markup import show
from calibrator.ui.session import TURN
from calibrator.workbench import Workbench, jobs

_STARTING = {
    "decide": "Recording your decision",
    "try": "Getting ready to try your edit",
    "explain": "Getting ready",
    "test": "Testing the judges",
}


@st.fragment(run_every=0.7)
def watch(workbench: Workbench, seen: object) -> None:
    """Redraws the whole page when the work ends, or when the store no longer looks as `seen`."""
    if not workbench.is_in_place():
        st.rerun()
    with TURN:
        job = jobs.latest_job(workbench)
        own = job if job and job.is_active else None
        busy = own or workbench.is_busy()
    if not busy or workbench.progress_stamp() != seen:
        st.rerun()
    with st.container(border=True):
        summary, action = st.columns([6, 1], vertical_alignment="center")
        spent = f"So far in this project: {spending.spend_summary(workbench.spend())}"
        if own is None:
            with summary:
                show(text("A command in a terminal is working on this project", "title"), text(spent, "soft"))
            return
        pausing = jobs.is_pausing(workbench, own)
        task = next((step.task for step in own.steps.values()), _STARTING.get(own.kind, "Getting ready"))
        bars = [
            div(
                div(text(name, "soft"), div(f"{step.done:,} of {step.total:,}", css="soft whole"), css="row"),
                progress_bar(step.done, step.total),
            )
            for name, step in own.steps.items()
        ]
        with summary:
            show(
                text("Pausing once the replies in flight are stored…" if pausing else f"{task}…", "title"),
                cards(bars, 280),
                text(f"{spent} You can close this tab; the work goes on.", "soft"),
            )
        action.button("Pause", on_click=jobs.pause, args=(workbench,), disabled=pausing, width="stretch")
