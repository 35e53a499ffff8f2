"""What every page says of the project's latest job: its progress, a question before it spends, or why it stopped."""

from functools import partial

import streamlit as st

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.spending import Estimate
from calibrator.core.words import plural
from calibrator.present import spending
from calibrator.ui import actions, activity
from calibrator.ui.markup import callout, explained, note
from calibrator.ui.session import PageState, go_to
from calibrator.workbench import Workbench, jobs
from calibrator.workbench.jobs import Job


def show_estimate(workbench: Workbench, estimate: Estimate) -> None:
    """Beside a button that spends."""
    note(spending.estimate_summary(estimate))
    if short := workbench.shortfall(estimate.first):
        callout("warn", "The budget is too small", f"{short} Raise it in Settings, or the work will stop part way.")
    elif workbench.shortfall(estimate.at_most):
        note("What is left of the budget covers the scoring, but not the longest run. It may stop part way.")


def status(page: str, project: PageState) -> None:
    job = project.job
    # It stays in sight as the page scrolls, since the button that began the work may be far down.
    with st.container(key="in-sight-work"):
        if project.busy:
            activity.watch(project.workbench, project.workbench.progress_stamp())
        # A test's error stands under the judges that it is about.
        elif job and job.error and job.kind != "test" and _is_told_here(page, job) and not _has_moved_on(project, job):
            _stopped(project, job)
    if job and job.retried and not project.busy and not st.session_state.get(told := f"told {job.started}"):
        failed, mended = job.retried
        left = f"{failed - mended:,} failed again." if mended < failed else ""
        actions.say(told, "warn" if left else "good", f"{mended:,} of {plural(failed, 'failed call')} mended", left)
        st.session_state[told] = True


def _is_told_here(page: str, job: Job) -> bool:
    """On the page where this tab first meets it, and after that only where the work is resumed."""
    return page in (st.session_state.setdefault(f"ending {job.started}", page), "overview")


def _has_moved_on(project: PageState, job: Job) -> bool:
    """A run whose worker died may since have been finished from a terminal."""
    return job.kind == "run" and not job.left and bool(project.run and (project.run.sealed or project.waiting))


def _stopped(project: PageState, job: Job) -> None:
    if job.is_short_of_budget:
        callout("warn", "The budget is too small", f"{job.error} This work has not begun.")
    elif job.remedy is Remedy.CONSENT:
        callout("warn", "Go ahead at this cost?", explained(CalibratorError(job.error, job.remedy)))
    else:
        callout("bad", "The work stopped", explained(CalibratorError(job.error, job.remedy)))
    with st.container(horizontal=True):
        if job.remedy is Remedy.RAISE_BUDGET and st.button("Raise the budget", key="raise it", type="primary"):
            go_to("settings")
        if job.is_short_of_budget:
            actions.button("Start anyway, and stop at the budget", partial(project.start, job.again(yes=True)))
        elif job.remedy is Remedy.CONSENT:
            actions.button("Go ahead", partial(project.start, job.again(yes=True)))
        elif job.remedy in (None, Remedy.RESUME):
            actions.button("Try again", partial(project.start, job.again(yes=job.yes)))
        actions.button("Dismiss", partial(jobs.dismiss, project.workbench, job), type="tertiary")
