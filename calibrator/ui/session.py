"""The open project, as one run of a page sees it. The truth is in the store; the browser holds only its path."""

import sys
import threading
from functools import cached_property
from pathlib import Path

import streamlit as st

from calibrator.core.ratings import Ratings
from calibrator.core.records import Proposal, Run, Version
from calibrator.core.settings import SETTINGS_FILE
from calibrator.files.folders import folder_stamp
from calibrator.files.settings import load_settings
from calibrator.ui.caching import cached
from calibrator.workbench import Workbench, jobs
from calibrator.workbench.jobs import Job
from calibrator.workbench.recent import remember_project

# Reading a project takes its lock for a moment. Tabs take turns, or one would mistake another for work under way.
TURN = threading.RLock()

# What outlasts a change of project. Kept fields are filed by project already.
_OF_THE_TAB = {"kept", "scratch", "actions"}


def project_folder() -> Path | None:
    """The one in the address, so that Back and a second tab find it, else the one that the app was started on."""
    # The address is behind while the app is on its way to another page.
    if "go to" not in st.session_state:
        named = Path(st.query_params.get("project") or next(iter(sys.argv[1:]), "."))
        _enter(named.resolve() if (named / SETTINGS_FILE).is_file() else None)
    folder: Path | None = st.session_state["project"]
    return folder


def _enter(folder: Path | None) -> None:
    if st.session_state.get("project", "") == folder:
        return
    for key in st.session_state.keys() - _OF_THE_TAB:
        del st.session_state[key]
    st.session_state["project"] = folder
    if folder:
        remember_project(folder)


def address(folder: Path | None) -> dict[str, str]:
    """The query of every link."""
    return {"project": str(folder)} if folder else {}


def open_project(folder: Path) -> None:
    load_settings(folder)
    _enter(folder.resolve())
    go_to("overview")


def go_to(page: str) -> None:
    st.session_state["go to"] = page
    st.rerun()


def _stamp(path: Path) -> object:
    if path.is_dir():
        return folder_stamp(path)
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def _is_current(workbench: Workbench) -> bool:
    return workbench.is_in_place() and not workbench.has_stale_images()


@st.cache_resource(max_entries=6, show_spinner=False, validate=_is_current)
def _workbench(folder: Path, stamps: object) -> Workbench:
    return Workbench(folder)


def workbench_for(folder: Path) -> Workbench:
    """Shared between tabs and reruns until one of the project's inputs changes."""
    settings = load_settings(folder)
    inputs = filter(None, (SETTINGS_FILE, ".env", settings.samples.path, settings.human_ratings))
    return _workbench(folder, [_stamp(folder / name) for name in inputs])


@cached()
def _scores(workbench: Workbench, version: int, stamp: object) -> Ratings:
    return workbench.stored_scores(version)


class PageState:
    def __init__(self, folder: Path) -> None:
        self.workbench = workbench_for(folder)
        self.job = jobs.latest_job(self.workbench)
        self.busy = bool(self.job and self.job.is_active) or self.workbench.is_busy()
        self.rubric_file_problem = self.workbench.catch_up()
        self.versions: list[Version] = self.workbench.history()
        self.version = self.versions[-1]

    @cached_property
    def run(self) -> Run | None:
        return self.workbench.current_run()

    @cached_property
    def waiting(self) -> list[Proposal]:
        return self.workbench.waiting()

    @cached_property
    def texts(self) -> dict[str, str]:
        return {sample.id: sample.judged for sample in self.workbench.samples}

    @cached_property
    def replies_stamp(self) -> object:
        """Changes whenever the judges' stored ratings might. People's ratings leave it alone."""
        return self.workbench.mark(), self.workbench.progress_stamp(), repr(self.workbench.settings)

    @cached_property
    def stamp(self) -> object:
        """Changes whenever anything worked out from the store might."""
        return self.replies_stamp, self.workbench.evidence_stamp()

    @property
    def scores_stamp(self) -> object:
        """A job may have computed some dimensions without any reply."""
        return self.replies_stamp, self.job and (self.job.started, self.job.state)

    def scores(self, version: int) -> Ratings:
        """On every dimension."""
        return _scores(self.workbench, version, self.scores_stamp)

    def start(self, job: Job) -> None:
        """A second click, or a second tab, finds the work under way and adds nothing."""
        with TURN:
            jobs.start(self.workbench, job)
