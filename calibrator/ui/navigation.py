"""The header: the project's name, its pages in the order of work, and the next step.

Streamlit's own menu would drop the project from its links, and so from Back and from a new tab.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.words import plural
from calibrator.present.markup import div, text
from calibrator.ui import session
from calibrator.workbench import Workbench, jobs

STAGES = {
    "1. Prepare": ("rubric", "settings"),
    "2. Calibrate": ("overview", "disagreements", "review", "rulings", "people"),
    "3. Use": ("results", "totals", "ranking", "publish"),
}
WITHOUT_A_PROJECT = ("start", "analyze")


class Step(NamedTuple):
    what: str
    page: str


def next_step(workbench: Workbench) -> Step:
    if not workbench.has_rubric():
        return Step("draft a rubric", "rubric")
    if not workbench.judge_names:
        return Step("choose judges", "settings")
    if ((job := jobs.latest_job(workbench)) and job.is_active) or workbench.is_busy():
        return Step("wait for the work to end", "overview")
    run = workbench.standing_run()
    if run is None:
        return Step("calibrate again" if workbench.latest_run() else "calibrate the rubric", "overview")
    if waiting := sum(proposal.status == "waiting" for proposal in workbench.proposals(run)):
        return Step(f"review {plural(waiting, 'edit')}", "review")
    if run.status == "budget":
        return Step("raise the budget", "settings")
    if run.sealed is None or run.unanswered:
        return Step("resume calibrating", "overview")
    if run.status == "max_rounds":
        return Step("allow more rounds", "settings")
    if run.status == "converged":
        return Step("score your samples", "results")
    return Step("see where the judges still split", "disagreements")


def header(pages: Mapping[str, st.Page], current: str, folder: Path | None) -> None:
    def link(name: str) -> None:
        with st.container(key="here", width="content") if name == current else nullcontext():
            st.page_link(pages[name], query_params=session.address(folder))

    with st.container(key="header", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(str(text(folder.name if folder else "Calibrator", "title")), width="content")
            if folder and (step := _step(folder)):
                with st.container(key="next", width="content"):
                    st.page_link(pages[step.page], label=f"Next: {step.what}", query_params=session.address(folder))
            st.space("stretch")
            for name in WITHOUT_A_PROJECT:
                link(name)
        if folder:
            with st.container(horizontal=True, key="stages"):
                for title, names in STAGES.items():
                    with st.container(gap=None, width="content"):
                        st.html(str(div(title, css="stage")))
                        with st.container(horizontal=True, gap=None, width="content"):
                            for name in names:
                                link(name)


def _step(folder: Path) -> Step | None:
    """The page itself says what is wrong with a project that cannot be read."""
    try:
        with session.TURN:
            workbench = session.workbench_for(folder)
            if workbench.has_rubric():
                workbench.catch_up()
            return next_step(workbench)
    except CalibratorError:
        return None
