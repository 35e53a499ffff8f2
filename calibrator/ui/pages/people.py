"""Rate samples yourself, and see the judges against people."""

from collections.abc import Iterator
from pathlib import Path

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample
from calibrator.core.words import plural
from calibrator.export.ratings import people_as_csv
from calibrator.present import figures
from calibrator.present.markup import text
from calibrator.ui import rating_desk, uploads
from calibrator.ui.markup import callout, note, show
from calibrator.ui.ratings_file import layout_form, show_read, show_refusal
from calibrator.ui.session import PageState, attempt

ADVISED_RATINGS = 40


def page(project: PageState) -> None:
    if reference := project.workbench.settings.reference:
        why = "Its ratings are used where people's would be. To rate samples yourself, turn it off in Settings."
        callout("info", f"The reference is a model, {reference.public_model}, in place of people", why)
        _compare(project)
        return
    views = {"Rate samples": _rate, "Judges against people": _compare, "Import and download": _files}
    # Not tabs, so that the judges' scores never reach the browser while someone is rating.
    view = st.segmented_control(
        "View", list(views), default="Rate samples", required=True, label_visibility="collapsed"
    )
    views[view](project)


def _unrated(project: PageState, rater: str, dimensions: list[Dimension]) -> Iterator[tuple[Sample, Dimension]]:
    workbench = project.workbench
    done = {(r.sample_id, d.name) for d in dimensions for r in workbench.people_ratings(d) if r.rater == rater}
    done |= rating_desk.skipped()
    return ((s, d) for s in workbench.rating_order() for d in dimensions if (s.id, d.name) not in done)


def _rate(project: PageState) -> None:
    workbench = project.workbench
    rater, dimensions = rating_desk.choices(project.version.rubric)
    count = len({r.sample_id for d in dimensions for r in workbench.people_ratings(d) if r.rater == rater})
    if project.busy:
        return callout("plain", "Rating waits until the judges have finished", "Or pause them, above.")
    due = next(_unrated(project, rater, dimensions), None)
    rating_desk.draw("people", due, lambda sample, name, answer: workbench.rate(sample.id, name, answer, rater))
    return note(
        f"You have rated {plural(count, 'sample')}; about {ADVISED_RATINGS} give a first picture. "
        "Samples come at random, and the judges' scores are hidden. You can type a score instead of clicking."
    )


def _compare(project: PageState) -> None:
    workbench = project.workbench
    version = project.versions[workbench.last_measured_version() - 1]
    rated = [dimension.name for dimension in version.rubric.dimensions if workbench.people_ratings(dimension)]
    if not rated:
        return callout(
            "plain", "No sample has been rated yet", "Judges can agree and both be wrong. Ratings are the check."
        )
    name = st.columns(3)[0].selectbox("Dimension", rated)
    report = workbench.against_people(name, version)
    if report is None:
        return callout("plain", "The judges have not scored these samples yet", "Start a run from the overview.")
    if report.n < ADVISED_RATINGS / 2:
        few = f"These figures rest on {plural(report.n, 'sample')}"
        callout("warn", few, f"That is too few to trust them. About {ADVISED_RATINGS} give a first picture.")
    note(f"Version {version.number}, on every rated sample that is neither sealed at present nor an anchor.")
    if name in project.workbench.aligned(version):
        note("The judges' scores are aligned.")
    return show(figures.people_section(name, report, project.texts))


def _import(project: PageState, path: Path, stamp: str) -> None:
    try:
        read = st.container()
        layout = layout_form(path, stamp)
        with read:
            show_read(project.workbench.read_ratings(path, layout))
    except CalibratorError as error:
        return show_refusal(error, stamp)
    if st.button("Use these ratings", type="primary", disabled=project.busy):
        attempt(lambda: project.workbench.import_ratings(path, layout), "The ratings are in the project.")
        st.rerun()
    return None


def _files(project: PageState) -> None:
    workbench = project.workbench
    upload = st.file_uploader(
        "A table with the columns sample_id, rater, dimension and score, or in another layout", type=uploads.TABLES
    )
    if workbench.settings.human_ratings:
        note(f"The project reads {workbench.settings.human_ratings}. An upload is merged with it.")
        if not upload:
            show(*(text(line, "soft") for line in workbench.people_read()))
    if upload:
        _import(project, uploads.saved(upload), upload.file_id)
    if ratings := project.workbench.people_ratings():
        st.header(f"{plural(len(ratings), 'rating')} by people", anchor=False)
        with st.container(horizontal=True):
            st.download_button("Download them", lambda: people_as_csv(ratings), "people.csv", on_click="ignore")
            st.download_button(
                "Download a summary by sample", workbench.people_summary, "people-summary.csv", on_click="ignore"
            )
        note("The summary gives each sample's mean, median, deviation and range over its raters.")
