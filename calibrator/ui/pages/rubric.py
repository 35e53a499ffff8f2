"""Edit the rubric, try the edit, and look through its versions."""

from typing import Any

import streamlit as st

from calibrator.core.diff import rubric_changes
from calibrator.core.errors import CalibratorError
from calibrator.core.records import Trial, Version
from calibrator.core.rubric import Rubric
from calibrator.core.strict import digest
from calibrator.export.rubrics import FORMATS
from calibrator.present import figures, spending, wording
from calibrator.present.markup import card, cards, div, table, text, verdict_pill
from calibrator.ui import actions
from calibrator.ui.caching import cached
from calibrator.ui.editor import DimensionEditor, Editor
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, explained, literal, note, show, show_lapses
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench
from calibrator.workbench.draft_merging import Fields
from calibrator.workbench.drafts import RubricDraft, new_dimension, remove
from calibrator.workbench.jobs import Job

CHOSEN = "dimension being edited"
"""In the session state, its id."""
_DRAWN = "draft as drawn"


def page(project: PageState) -> None:
    editing, history = st.tabs(["Edit", "History and download"])
    with editing:
        draft = project.workbench.draft()
        _edit(project, draft)
        _try_or_keep(project, draft, seen=st.session_state.get(_DRAWN, draft))
        st.session_state[_DRAWN] = draft
    with history:
        _history(project)


def _edit(project: PageState, draft: RubricDraft) -> None:
    editor = Editor(project.workbench, draft)
    editor.clashes()
    name, instructions = st.columns([1, 3])
    with name:
        editor.field(st.text_input, "Rubric name", draft.fields, "name")
    with instructions:
        editor.field(st.text_area, "What the samples are", draft.fields, "instructions", height="content")

    def add() -> None:
        draft.dimensions.append(added := new_dimension(draft.dimensions))
        st.session_state[CHOSEN] = draft.last_edited = added["id"]

    with st.container(border=True):
        # Two tabs may each have removed one of the last two.
        if not draft.dimensions:
            return editor.button("New dimension", add)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            dimension = _choose_dimension(draft)
            id_, own = dimension["id"], DimensionEditor(project.workbench, draft, dimension)
            own.field(st.text_input, "Its name", dimension, "name")
            weight = {"step": 0.05, "format": "%g", "width": 130, "disabled": dimension["unordered"]}
            own.field(st.number_input, "Weight", dimension, "weight", **weight)
            editor.button("New dimension", add)
            with st.popover("Remove this one", disabled=len(draft.dimensions) < 2, key=f"remove {id_}"):
                label = f"Remove {literal(dimension['name'])} from my edit"
                editor.button(label, lambda: remove(draft.dimensions, id_), id_)
        return own.draw()


def _choose_dimension(draft: RubricDraft) -> Fields:
    """After a reload, it is the one that was last changed."""
    dimensions = {own["id"]: own for own in draft.dimensions}
    labels = {id_: f"{number}. {own['name']}" for number, (id_, own) in enumerate(dimensions.items(), 1)}
    chosen = next(id_ for id_ in (st.session_state.get(CHOSEN), draft.last_edited, *labels) if id_ in labels)
    st.session_state[CHOSEN], form = chosen, Form("dimension")

    def choose(id_: str) -> None:
        st.session_state[CHOSEN] = id_
        form.forget()

    # A browser knows a choice by its wording, so other wording makes another widget.
    name = digest(list(labels.items()))
    form.field(st.selectbox, "Dimension", name, chosen, options=labels, format_func=labels.get, on_change=choose)
    return dimensions[chosen]


def _try_or_keep(project: PageState, draft: RubricDraft, seen: RubricDraft) -> None:
    """`seen` is the draft as this tab showed it before the click, with what was typed there."""
    workbench, start = project.workbench, RubricDraft.of(project.version)
    try:
        rubric, problem = draft.rubric(), ""
    except CalibratorError as error:
        rubric, problem = project.version.rubric, explained(error)
    origins = draft.origins(project.version)
    changes = rubric_changes(project.version.rubric, rubric, origins)
    trials = _trials_of(project, rubric) if changes else None

    def changed_rubric() -> Rubric:
        if draft.rubric() == project.version.rubric:
            raise CalibratorError("You have changed nothing yet. Change anything above first.")
        return rubric

    def keep() -> Version:
        changed_rubric()
        return workbench.keep_draft(seen, trials)

    st.header("Your changes", anchor=False)
    # The buttons come first and never move, so a click that also leaves a text box still lands.
    buttons, outcome = st.container(horizontal=True), st.container()
    with buttons:
        shared: dict[str, Any] = {"disabled": project.busy, "outcome_in": outcome}
        actions.button(
            "Try this edit",
            lambda: project.start(Job(kind="try", rubric=changed_rubric(), origins=origins)),
            type="primary",
            **shared,
        )
        actions.button(
            "Keep it as a new version",
            keep,
            done=lambda kept: f"Kept as version {kept.number}. Measure it from the overview.",
            **shared,
        )
        is_edited = draft.differs_from(start)
        with st.popover("Discard", type="tertiary", key=f"discard {is_edited}", disabled=not is_edited):
            note(f"Every change since version {project.version.number} will be gone, on every dimension.")
            Editor(workbench, draft).button("Discard my changes", lambda: draft.go_back_to(start))
    if problem:
        return callout("warn", "Not finished yet", problem)
    if not changes:
        return note("None yet. Change anything above, then try it: the judges score the check samples both ways.")
    show_lapses("If you keep it", workbench.lapses(draft, trials))
    show(card(figures.changes_table(changes)))
    if project.busy:
        note("The judges are at work. Progress is shown at the top of the page.")
    elif trials is None:
        note(f"Not tried yet. {_estimate(workbench, rubric.model_dump_json(), origins, project.stamp)}")
    elif not trials:
        note("Judges would see no difference, so there is nothing to measure.")
    for name, trial in (trials or {}).items():
        moves = card(div(figures.moves_table(trial, project.texts), css="reading"))
        show(cards([figures.trial_card(name, trial), moves]))
    return None


@cached()
def _estimate(workbench: Workbench, rubric: str, origins: dict[str, str], stamp: object) -> str:
    try:
        return spending.estimate_summary(workbench.estimate_trial(Rubric.model_validate_json(rubric), origins))
    except CalibratorError as error:
        return explained(error)


def _trials_of(project: PageState, rubric: Rubric) -> dict[str, Trial] | None:
    job = project.job
    fits = job and job.state == "done" and job.rubric == rubric and job.tried_against == project.version.number
    return job.trials if job and fits else None


def _evidence(version: Version) -> object:
    lines = [
        div(
            verdict_pill(trial.verdict),
            f" {name}: {wording.gain_figures(trial.gain, trial.confidence)}",
            text(f"{trial.sentence} {wording.blind_tally(trial)}".strip(), "soft"),
        )
        for name, trial in version.evidence.items()
    ]
    return div(*lines) if lines else text("Not tried", "soft")


def _history(project: PageState) -> None:
    rows = [(v.number, v.edit, _evidence(v), div(wording.approval(v), css="soft")) for v in reversed(project.versions)]
    show(table(("Version", "Edit", "Agreement in its trial (1 is identical scores)", "Approved"), rows))

    latest = project.version.number
    numbers = list(range(latest, 0, -1))
    st.header("Download or go back", anchor=False)
    row, outcome = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    with row:
        number = st.selectbox("Version", numbers, width=130, key=f"version of {latest}")
        format_ = st.selectbox("Format", list(FORMATS), width=160)
        try:
            file_name, data, remarks = project.workbench.exported(number, format_)
        except CalibratorError as error:
            file_name, data, remarks = "", b"", [explained(error)]
        st.download_button("Download", data, file_name, type="primary", on_click="ignore", disabled=not data)
        actions.button(
            f"Go back to version {number}",
            lambda: project.workbench.revert(number),
            done=f"The rubric is as in version {number} again.",
            key=f"go back to {number}",
            disabled=project.busy or number == latest,
            outcome_in=outcome,
        )
    if number != latest:
        show_lapses("If you go back", project.workbench.lapses(project.versions[number - 1]))
    for remark in remarks:
        note(remark)

    st.header("Compare two versions", anchor=False)
    with st.container(horizontal=True):
        old = st.selectbox("From", numbers, index=latest - 1, width=130, key=f"from of {latest}")
        new = st.selectbox("To", numbers, width=130, key=f"to of {latest}")
    show(card(figures.changes_table(project.workbench.diff(old, new))))
