"""The header: the project's name, its pages in the order of work, and the next step.

Streamlit's own menu would drop the project from its links, and so from Back and from a new tab.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from calibrator.core.words import plural
from calibrator.present.markup import div, text
from calibrator.ui import session
from calibrator.workbench import Workbench

STAGES = {
    "1. Prepare": ("rubric", "settings"),
    "2. Calibrate": ("overview", "disagreements", "review", "rulings", "people"),
    "3. Use": ("results", "totals", "ranking", "publish"),
}
WITHOUT_A_PROJECT = ("start", "analyze")


class Step(NamedTuple):
    what: str
    page: str


def next_step(workbench: Workbench, busy: bool = False) -> Step:
    if not workbench.judge_names:
        return Step("choose judges", "settings")
    if busy:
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
        return Step("get your results", "results")
    return Step("see where the judges still split", "disagreements")


class Header:
    def __init__(self, pages: Mapping[str, st.Page], current: str, folder: Path | None) -> None:
        self._pages, self._current, self._address = pages, current, session.address(folder)
        with st.container(key="header", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.html(str(text(folder.name if folder else "Calibrator", "title")), width="content")
                self._next = st.container(key="next", width="content")
                st.space("stretch")
                self._links(WITHOUT_A_PROJECT)
            if folder:
                with st.container(horizontal=True, key="stages"):
                    for title, names in STAGES.items():
                        with st.container(gap=None, width="content"):
                            st.html(str(div(title, css="stage")))
                            with st.container(horizontal=True, gap=None, width="content"):
                                self._links(names)

    def _links(self, names: Sequence[str]) -> None:
        for name in names:
            with st.container(key="here", width="content") if name == self._current else nullcontext():
                st.page_link(self._pages[name], query_params=self._address)

    def point_to(self, step: Step) -> None:
        """Left to the page, so that both go by one look at the project."""
        self._next.page_link(self._pages[step.page], label=f"Next: {step.what}", query_params=self._address)
