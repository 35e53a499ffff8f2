"""Change an existing project's goals, judges and samples."""

import streamlit as st

from calibrator.core.settings import SETTINGS_FILE, Settings
from calibrator.files.settings_edits import Fields, stated
from calibrator.providers.keys import Keys
from calibrator.ui import judge_tests, samples_change
from calibrator.ui.forms import CheckedForm, Place
from calibrator.ui.goals_form import budget_form, thresholds_form
from calibrator.ui.judges_form import as_choices, judges_form, proposer_form, reference_form
from calibrator.ui.markup import note, show_lapses
from calibrator.ui.session import PageState, workbench_for


def page(project: PageState) -> None:
    _settings(project)
    st.header("Samples", anchor=False)
    samples_change.section(project)


def _settings(project: PageState) -> None:
    form, workbench = CheckedForm("settings"), project.workbench
    old, keys = workbench.settings, Keys(workbench.folder)
    st.header("Goals", anchor=False)
    fields = stated(old) | {"stop": thresholds_form(form, old.stop), "budget": budget_form(form, old.budget)}
    fields |= _target_and_replicates(form, old)
    st.header("Judges", anchor=False)
    rows = judges_form(form, old.judges, keys)
    judges = [row.judge for row in rows if row.judge]
    fields |= {"judges": judges} | proposer_form(form, as_choices(rows), old, keys)
    fields |= reference_form(form, old, judges, keys)
    whole = {"": Place("The settings", st.container())}
    new = None if form.problems else form.checked(Settings, fields, whole)

    def save() -> str:
        if new:
            workbench.edit_settings(new, [row.old.name if row.old else None for row in rows])
        form.forget()
        return "Nothing was changed." if new == old else "The settings are saved."

    def save_and_test() -> str:
        said = save()
        judge_tests.start(workbench_for(workbench.folder))
        return said

    form.say_what_to_mend()
    buttons, outcome = st.container(horizontal=True), st.container()
    with buttons:
        # A project's first judges were all that kept it from starting.
        then = "overview" if judges and not old.judges else None
        form.button("Save", save, project.busy, done=str, then=then, outcome_in=outcome, type="primary")
        form.button("Save and test the judges", save_and_test, project.busy or not judges, done=str, outcome_in=outcome)
        st.button("Undo my changes", on_click=form.forget, disabled=not form.changes, type="tertiary")
    with st.container():
        if new and new != old:
            show_lapses("If you save", workbench.lapses(new))
        if new and not project.busy:
            judge_tests.results(workbench, new.raters, new.writer, keys)
    note(
        f"Saving writes what you changed to {workbench.folder / SETTINGS_FILE}; more settings are there. "
        "New judges, names or goals start a new run, which reuses every stored reply that still applies."
    )


def _target_and_replicates(form: CheckedForm, old: Settings) -> Fields:
    aim, repeats, _ = st.columns(3)
    targets = {"judges": "Each other", "humans": "The reference model" if old.reference else "People's ratings"}
    label = "Judges should agree with"
    target = form.field(aim.selectbox, label, "target", old.target, options=targets, format_func=targets.get)
    place = Place("Replies averaged for each rating", repeats)
    about = "Steadies an erratic judge, at that many times the cost."
    replicates = form.number(repeats, place.label, "replicates", old.replicates, 1, "1", help=about)
    entered = {"target": target, "replicates": 1 if replicates is None else replicates}
    form.checked(Settings, stated(old) | entered, {"replicates": place})
    return {name: value for name, value in entered.items() if value != getattr(old, name)}
