"""Import people's ratings after a preview, remove an import, and download them all."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.imports import Merge
from calibrator.core.layout import Layout
from calibrator.core.words import plural
from calibrator.present import import_wording
from calibrator.present.figures import grid_card
from calibrator.present.markup import card, text
from calibrator.ui import actions, uploads
from calibrator.ui.caching import cached
from calibrator.ui.downloads import SampleTables
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, note, show, show_lapses
from calibrator.ui.ratings_file import layout_form, show_read, show_refusal
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench

if TYPE_CHECKING:
    from calibrator.files.ratings import RatingsFile


@cached(max_entries=2)
def _read(workbench: Workbench, path: Path, layout: Layout, stamp: object) -> "RatingsFile":
    return workbench.read_ratings(path, layout)


@cached(max_entries=2)
def _preview(workbench: Workbench, path: Path, layout: Layout, rater: str | None, stamp: object) -> Merge:
    return workbench.preview_import(path, layout, rater)


def draw(project: PageState) -> None:
    workbench, form = project.workbench, Form("import of ratings")
    label = "A table with the columns sample_id, rater, dimension and score, or in another layout"
    if upload := form.upload(label, "file", type=uploads.TABLES):
        _import(project, form, uploads.saved(upload), upload.file_id)
    actions.outcome("Import these ratings")
    if ratings := workbench.people_ratings():
        st.header(f"{plural(len(ratings), 'rating')} by people", anchor=False)
        row, tables = st.container(horizontal=True), SampleTables(rating.sample_id for rating in ratings)
        with row:
            tables.offer("Download them", workbench.people_table, "people")
            tables.offer("Download a summary by sample", workbench.people_summary, "people-summary")
        note(
            "You can correct the first file and import it again, leaving its fingerprints as they are. "
            "The summary gives each sample's mean, median, deviation and range over its raters."
        )
    _sources(project)


def _import(project: PageState, form: Form, path: Path, stamp: str) -> None:
    from calibrator.files.rating_layout import ONLY_RATER

    workbench, rater = project.workbench, None
    try:
        read = st.container()
        layout = layout_form(path, stamp)
        with read:
            show_read(file := _read(workbench, path, layout, (stamp, project.version.number)))
        if len(names := file.names("rater")) == 1:
            # A lone column's header, such as "grade", is read as its rater.
            named = "" if names == [ONLY_RATER] else names[0]
            rater = form.field(st.text_input, "Whose ratings are these?", f"rater {stamp}", named, width=300)
        merge = _preview(workbench, path, layout, rater, (stamp, project.version.number, workbench.ratings_stamp()))
    except CalibratorError as error:
        return show_refusal(error, stamp)

    def take() -> Merge:
        merged = workbench.import_ratings(path, layout, rater)
        form.forget()
        return merged

    title = "What importing would do" if merge.taken else "Importing this would change nothing"
    callout("warn" if merge.unmatched or merge.changed else "info", title, merge.sentence)
    actions.button(
        "Import these ratings",
        take,
        done=lambda merged: f"Imported {path.name}: {merged.sentence}",
        type="primary",
        disabled=project.busy or not merge.taken,
    )
    show_lapses("If you import them", workbench.lapses(merge))
    return show(*map(grid_card, import_wording.sections(merge, project.version.rubric)))


def _sources(project: PageState) -> None:
    workbench = project.workbench
    imports, own_file = workbench.imports(), workbench.settings.human_ratings
    if imports or own_file:
        st.header("Files", anchor=False)
    for own in reversed(imports):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            show(text(own.file, "strong"), text(import_wording.account(own), "soft"))
            actions.button(
                "Remove this import",
                partial(workbench.remove_import, own.number),
                done=import_wording.removed,
                key=f"remove import {own.number}",
                disabled=project.busy,
            )
    if own_file:
        said = "The settings name this file, which is read as it stands. Imports and corrections count over it."
        lines = [said, *_own_file(workbench, project.version.number), *filter(None, [workbench.outdated_ratings()])]
        show(card(text(own_file, "strong"), *(text(line, "soft") for line in lines)))


@cached(max_entries=2)
def _own_file(workbench: Workbench, version: int) -> Sequence[str]:
    return workbench.people_read()
