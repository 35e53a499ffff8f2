"""The offer to score samples, with its cost."""

from functools import partial
from pathlib import Path

import streamlit as st

from calibrator.core.spending import Estimate
from calibrator.ui import actions, forms, work
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job


@st.cache_resource(max_entries=4, show_spinner="Working out the cost", hash_funcs={Workbench: id})
def _estimate(workbench: Workbench, version: int, samples: Path | None, judge: str | None, stamp: object) -> Estimate:
    return workbench.estimate_scoring(version, samples, judge=judge)


def offer_scoring(
    project: PageState, label: str, version: int, samples: Path | None = None, judge: str | None = None
) -> None:
    """The job does just what was estimated, even if a new version has been kept meanwhile."""
    if forms.ask_for_missing_keys(project.workbench):
        return
    work.show_estimate(project.workbench, _estimate(project.workbench, version, samples, judge, project.replies_stamp))
    job = Job(kind="score", version=version, samples=samples and samples.absolute(), judge=judge)
    actions.button(label, partial(project.start, job), key=f"score {version} {samples} {judge}", type="primary")
