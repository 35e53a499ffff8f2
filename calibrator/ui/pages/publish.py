"""Which judge to ship, and what a paper needs: tables, methods and a replication folder."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from calibrator.core.choice import JudgeChoice
from calibrator.core.errors import CalibratorError
from calibrator.core.listener import Listener
from calibrator.core.ratings import PANEL
from calibrator.core.results import Scored
from calibrator.present.choice import judges_table
from calibrator.present.markup import text
from calibrator.present.tables import Table, table_card
from calibrator.ui.app_words import in_app_words
from calibrator.ui.caching import cached
from calibrator.ui.downloads import offer_tables
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, explained, note, show
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench


@cached(show_spinner="Comparing the judges…")
def _choice(workbench: Workbench, stamp: object) -> JudgeChoice:
    return workbench.choose_judge()


@cached(show_spinner="Making the tables…")
def _paper(workbench: Workbench, scored: Scored, stamp: object) -> tuple[list[Table], str]:
    return workbench.paper(scored, _choice(workbench, stamp))


def _which_result(workbench: Workbench) -> Scored:
    form = Form("publish")

    def choose(column: DeltaGenerator, label: str, options: Sequence[Any], unset: str, **more: Any) -> Any:
        return form.field(column.selectbox, label, label, None, options=options, placeholder=unset, **more)

    which, who, compared = st.columns(3)
    files = workbench.kept_files()
    samples = choose(which, "Results of", files, "The project's own samples", format_func=lambda path: path.name)
    judge = choose(who, "Judges", workbench.judge_names, "All that scored them")
    by = choose(compared, "Compare by", workbench.attribute_names(samples), "Nothing")
    return Scored(samples, judge, by)


def page(project: PageState) -> None:
    if project.busy or not project.workbench.mark():
        callout("info", "There is nothing to publish yet", "Figures appear here once the judges have finished scoring.")
        return
    workbench = project.workbench
    choice = _choice(workbench, (project.stamp, workbench.labels_stamp()))
    st.header("Which judge to ship", anchor=False)
    title = "No judge can be recommended yet" if choice.recommended is None else f"Recommended: {choice.recommended}"
    callout("good" if choice.recommended else "info", title, choice.sentence)
    show(table_card(judges_table(choice)), *(text(in_app_words(line), "soft") for line in choice.notes))
    if choice.recommended not in (None, PANEL):
        note("To use it alone, choose it under Results.")

    st.header("Tables", anchor=False)
    scored = _which_result(workbench)
    tables, methods = _paper(workbench, scored, (project.stamp, workbench.labels_stamp()))
    if tables:
        offer_tables(tables, "tables")
        with st.expander("See the tables"):
            show(*map(table_card, tables))
    st.header("Methods", anchor=False)
    st.code(methods, language=None, wrap_lines=True)
    st.header("Replication folder", anchor=False)
    _replication(project, scored)


class _Notes(Listener):
    def __init__(self) -> None:
        self.texts: list[str] = []

    def warning(self, text: str) -> None:
        self.texts.append(text)


def _replication(project: PageState, scored: Scored) -> None:
    note(
        "Anyone can reproduce every figure from it, offline. It holds no key, server's address or column that the "
        "figures do not need. It does hold the samples' ids and texts, their prompts and replies, and the names of "
        "raters and approvers."
    )
    if not st.button("Make the replication folder"):
        return
    notes = _Notes()
    try:
        with (
            st.spinner("Copying, and checking every figure…"),
            TemporaryDirectory() as scratch,
            closing(Workbench(project.workbench.folder, notes)) as workbench,
        ):
            reproduction = workbench.replicate(out := Path(scratch, "replication.zip"), scored)
            data = out.read_bytes()
    except CalibratorError as error:
        callout("bad", "The folder was not made", explained(error))
        return
    callout("warn" if notes.texts else "good", reproduction.sentence, " ".join(notes.texts))
    st.download_button("Download replication.zip", data, out.name, type="primary", on_click="ignore")
