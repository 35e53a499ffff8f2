"""Asks what a first rubric should be drafted from, and has it drafted."""

from contextlib import suppress
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from calibrator.core.brief import DraftBrief, Marks, Material
from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.settings import Settings
from calibrator.files.briefs import MATERIAL_SUFFIXES, read_marks, read_material
from calibrator.files.folders import SAMPLE_SUFFIXES
from calibrator.files.settings_edits import stated
from calibrator.present.markup import card, table
from calibrator.providers.keys import Keys
from calibrator.ui import actions, activity, forms, session, uploads
from calibrator.ui.caching import cached
from calibrator.ui.forms import CheckedForm, Place
from calibrator.ui.goals_form import budget_form
from calibrator.ui.judges_form import proposer_form
from calibrator.ui.markup import callout, explained, literal, note, show, show_lapses
from calibrator.ui.work import show_estimate
from calibrator.workbench import Workbench, jobs
from calibrator.workbench.drafts import RubricDraft
from calibrator.workbench.jobs import Job

_OPEN = "drafting"


@cached(max_entries=8)
def _material(path: Path, stamp: str) -> Material:
    return read_material(path)


@cached(max_entries=2)
def _marks(path: Path, stamp: str) -> Marks:
    return read_marks(path)


def _uploaded_marks(files: list[UploadedFile]) -> Marks:
    if all(file.name.lower().endswith(SAMPLE_SUFFIXES) for file in files):
        folder = uploads.saved_together(files, "marked")
        return _marks(folder, folder.parent.name).model_copy(update={"name": "marked copies"})
    if len(files) > 1:
        raise CalibratorError("Give your marks as one table or as marked copies, not as several tables or as both.")
    return _marks(uploads.saved(files[0]), files[0].file_id)


def brief_form(form: CheckedForm, old: DraftBrief) -> DraftBrief:
    """The files in `old` stay until others are uploaded."""
    example = "Such as: Does the reply solve the customer's problem, without promising what we do not offer?"
    label = "What matters, in a sentence or two"
    about = form.field(st.text_area, label, "about", old.about, placeholder=example, height=80)
    left, right = st.columns(2)
    with left:
        files = form.uploads("An assignment, a judge prompt or a promptfoo config", "material", type=MATERIAL_SUFFIXES)
    with right:
        kinds = list(dict.fromkeys([*uploads.TABLES, *SAMPLE_SUFFIXES]))
        marked = form.uploads("Your marks and comments (optional): a table, or marked copies", "marks", type=kinds)
    earlier = ", ".join(literal(own.name) for own in (*old.materials, old.marks) if own)
    if earlier and not form.field(st.checkbox, f"Use the files given before: {earlier}", "earlier files", True):
        old = DraftBrief()
    materials, marks = old.materials, old.marks
    with form.catching(Place("The assignment or prompt", left)):
        materials = [_material(uploads.saved(file), file.file_id) for file in files] or materials
    with form.catching(Place("Your marks", right)):
        marks = _uploaded_marks(marked) if marked else marks
    return DraftBrief(about=about.strip(), materials=materials, marks=marks)


def is_open(workbench: Workbench) -> bool:
    """Whether this page stands in for the project's others."""
    return not workbench.has_rubric() or (_OPEN in st.session_state and workbench.is_fresh_draft())


def page(workbench: Workbench) -> None:
    st.title("A first rubric", anchor=False)
    note("The proposer drafts it from what you give here and a few samples. You edit it before anything is scored.")
    st.session_state.setdefault(_OPEN, None)
    job = jobs.latest_job(workbench)
    if job and job.is_active:
        st.session_state[_OPEN] = job.started
        return activity.watch(workbench, workbench.progress_stamp())
    if workbench.has_rubric() and (
        (job and job.state == "done" and st.session_state[_OPEN] == job.started) or st.button("Back to the draft")
    ):
        del st.session_state[_OPEN]
        session.go_to("rubric")
    asks_consent = bool(job and job.remedy is Remedy.CONSENT)
    if job and job.error:
        callout("bad", "There is no new draft", explained(CalibratorError(job.error, job.remedy)))
    form = CheckedForm("draft")
    brief = brief_form(form, workbench.brief())
    is_saved = _choose_proposer(workbench)
    if form.problems:
        return None
    try:
        read, estimate = workbench.preview_draft(brief)
    except CalibratorError as error:
        return callout("warn", "Mend this to go on", explained(error))
    show(card(table(("What was read", ""), list(read.items()))))
    if forms.ask_for_missing_keys(workbench):
        return None
    if is_saved:
        show_estimate(workbench, estimate)
    else:
        note("First save the proposer and the budget, above.")

    def draft() -> None:
        if not is_saved:
            raise CalibratorError("The proposer or the budget was changed. Save that first.")
        workbench.save_brief(brief)
        if jobs.start(workbench, job := Job(kind="draft", yes=asks_consent)):
            st.session_state[_OPEN] = job.started
        form.forget()

    label = "Go ahead at this cost" if asks_consent else "Draft the rubric"
    return actions.button(label, draft, type="primary", disabled=not is_saved)


def _choose_proposer(workbench: Workbench) -> bool:
    """Here, since Settings opens only once there is a rubric. True unless a change waits to be saved."""
    form, old, keys = CheckedForm("draft settings"), workbench.settings, Keys(workbench.folder)
    with st.expander("The proposer and the budget", expanded=old.writer is None):
        judges = [(f"Judge {number}", judge, judge) for number, judge in enumerate(old.judges, 1)]
        fields = stated(old) | proposer_form(form, judges, old, keys)
        fields["budget"] = budget_form(form, old.budget)
        new = None if form.problems else form.checked(Settings, fields, {"": Place("The settings", st.container())})

        def save() -> None:
            workbench.edit_settings(new or old, workbench.judge_names)
            form.forget()

        form.button("Save", save, done="The settings are saved.")
        if old.writer in old.judges and (writer := old.writer) and keys.is_typed(writer):
            actions.button("Remove the key", lambda: keys.remove(writer), done="The key is removed.", type="tertiary")
    return new is not None and (new.writer, new.budget) == (old.writer, old.budget)


def remind(page_name: str, workbench: Workbench, job: Job | None) -> None:
    """While the rubric is as the proposer left it."""
    if page_name not in ("overview", "rubric") or not workbench.is_fresh_draft():
        return
    advice = (
        "Read it, change what is not what you mean, and keep your changes. Then start calibrating from the overview."
    )
    edit = workbench.draft()
    is_edited = edit.differs_from(RubricDraft.of(workbench.version()))
    if is_edited and page_name == "overview":
        callout(
            "warn", "Your changes to the draft are not kept yet", "Keep them, or the judges get the draft as it was."
        )
        with suppress(CalibratorError):  # Keeping an unfinished edit says what it lacks.
            show_lapses("If you keep them", workbench.lapses(edit))
    else:
        callout("info", "This rubric is a model's draft", advice)
    for line in job.notes if job else ():
        note(f"To check: {line}")

    buttons, outcome = st.container(horizontal=True), st.container()
    with buttons:
        if page_name == "overview" and st.button("Edit the draft"):
            session.go_to("rubric")
        # Always drawn, so that a click that also leaves a text box still lands.
        if is_edited or page_name == "rubric":
            actions.button(
                "Keep my changes and go on", lambda: workbench.keep_draft(edit), then="overview", outcome_in=outcome
            )
        if not is_edited and st.button("Draft another"):
            st.session_state[_OPEN] = None
            st.rerun()
