"""Score a file of samples, see what it comes to, and correct that by rating a few."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from calibrator.core.results import COLUMNS, FEWEST_LABELS
from calibrator.core.sample import Sample
from calibrator.core.spending import Estimate
from calibrator.core.words import plural
from calibrator.export import ratings as tables
from calibrator.files.sample_preview import Preview
from calibrator.present import wording
from calibrator.present.results import results_section
from calibrator.ui import forms, rating_desk, uploads
from calibrator.ui.desk import Desk
from calibrator.ui.markup import callout, note, show
from calibrator.ui.samples_form import show_preview
from calibrator.ui.session import PageState, attempt
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

if TYPE_CHECKING:
    from calibrator.workbench.results import Tally

_cached = partial(st.cache_resource, max_entries=4, show_spinner=False, hash_funcs={Workbench: id})


@_cached()
def _tally(workbench: Workbench, samples: Path | None, judge: str | None, stamp: object) -> "Tally":
    return workbench.stored_tally(samples, judge)


@_cached()
def _estimate(workbench: Workbench, samples: Path | None, judge: str | None, stamp: object) -> Estimate:
    return workbench.estimate_scoring(None, samples, judge=judge)


@_cached()
def _order(workbench: Workbench, samples: Path | None) -> list[Sample]:
    return workbench.labelling_order(samples)


@_cached()
def _preview(workbench: Workbench, samples: Path) -> Preview:
    return workbench.preview(samples)


def page(project: PageState) -> None:
    workbench = project.workbench
    which, who, compared, added = st.columns([3, 2, 2, 2], vertical_alignment="bottom")
    with which:
        samples = _choose_file(workbench)
    judge = who.selectbox("Judges", workbench.judge_names, index=None, placeholder="All")
    by = compared.selectbox("Compare by", workbench.attribute_names(samples), index=None, placeholder="Nothing")
    with added.popover("Score a new file", width="stretch"):
        st.file_uploader(
            "With the same columns as the project's samples",
            uploads.TABLES,
            key="new samples",
            on_change=_keep,
            args=(workbench,),
        )
    if project.busy:
        return callout("plain", "Results appear once the judges have finished")
    stamp = project.replies_stamp, project.job and (project.job.started, project.job.state)
    tally = _tally(workbench, samples, judge, stamp)
    if samples:
        with st.expander("What was read from the file", expanded=bool(tally.unscored)):
            show_preview(_preview(workbench, samples))
    if tally.unscored:
        return _offer_scoring(project, tally, samples, judge)
    # Above the results, whose notes come and go, so that the buttons stay in one place.
    with st.container():
        if not workbench.settings.reference and st.toggle("Rate random samples, to correct and narrow the result"):
            _rate(workbench, tally, samples)
    results = tally.results(tally.grouping(by))
    show(results_section(results))
    rows = partial(workbench.stored_rows, samples, judge)
    with st.container(horizontal=True):
        download = partial(st.download_button, on_click="ignore")
        download("Download the results", lambda: tables.as_csv(COLUMNS, results.rows()), "results.csv")
        download(
            "Download the ratings",
            lambda: tables.as_csv(tables.COLUMNS, (tables.rating_row(own, tally.version.number) for own in rows())),
            "ratings.csv",
        )
        if labels := [label for own in tally.version.rubric.dimensions for label in tally.labels(own)]:
            download("Download the labels", lambda: tables.people_as_csv(labels), "labels.csv")
    return None


def _choose_file(workbench: Workbench) -> Path | None:
    """The choice is in the address, so that it outlasts a reload."""
    files: dict[str, Path | None] = {"": None, **{path.parent.name: path for path in workbench.kept_files()}}

    def title(key: str) -> str:
        path = files[key]
        return (
            f"{path.name}, added {datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}"
            if path
            else "The project's own"
        )

    def remember() -> None:
        st.query_params["samples"] = st.session_state["scored file"]

    wanted = st.query_params.get("samples", "")
    st.session_state["scored file"] = wanted if wanted in files else ""
    return files[st.selectbox("Samples", list(files), format_func=title, key="scored file", on_change=remember)]


def _keep(workbench: Workbench) -> None:
    if upload := st.session_state["new samples"]:
        attempt(lambda: st.query_params.update(samples=workbench.keep_file(uploads.saved(upload)).parent.name))


def _offer_scoring(project: PageState, tally: "Tally", samples: Path | None, judge: str | None) -> None:
    sealed = "" if samples else " That opens the sealed samples, so finish calibrating first."
    callout(
        "info",
        f"{tally.unscored:,} of {plural(len(tally), 'sample')} are yet to be scored",
        f"Results appear once version {tally.version.number} has scored them all.{sealed}",
    )
    if forms.ask_for_missing_keys(project.workbench):
        return
    note(wording.estimate_summary(_estimate(project.workbench, samples, judge, project.replies_stamp)))
    if st.button("Score them", type="primary"):
        project.start(Job(kind="score", samples=samples and samples.absolute(), judge=judge))
        st.rerun()


def _rate(workbench: Workbench, tally: "Tally", samples: Path | None) -> None:
    rater, dimensions = rating_desk.choices(workbench, tally.version.rubric)
    if rater is None:
        return
    done = {(label.sample_id, own.name) for own in dimensions for label in tally.labels(own)}
    due = ((s, own) for s in _order(workbench, samples) for own in dimensions if (s.id, own.name) not in done)
    rating_desk.draw(
        Desk(f"labels {samples}", rater),
        due,
        rating_desk.withdrawable(lambda sample, name, answer: workbench.label(sample, name, answer, rater)),
        tally.version.rubric.instructions,
        may_skip=False,
    )
    note(
        f"Samples come at random, and the judges' answers are hidden. The correction starts at {FEWEST_LABELS}. "
        "Skipping the hard ones would bias it, so there is no skipping. These ratings never shape the rubric."
    )
