"""The form that makes a project. Every part is drawn, whatever is wrong with another."""

import os
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from calibrator.core.brief import DraftBrief
from calibrator.core.sample import SampleSource
from calibrator.core.settings import SETTINGS_FILE, Budget, Judge, Stop, default_writer
from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.files.rubrics import RUBRIC_SUFFIXES, read_rubric
from calibrator.files.settings_edits import Fields
from calibrator.present import figures
from calibrator.present.markup import card, cards, text
from calibrator.providers.families import CAPABLE_EMBEDDED_JUDGES, judges_for
from calibrator.providers.keys import Keys
from calibrator.ui import drafting, judge_tests, uploads
from calibrator.ui.forms import CheckedForm, Place, typed_path
from calibrator.ui.goals_form import budget_form, thresholds_form
from calibrator.ui.judges_form import as_choices, judges_form, proposer_form
from calibrator.ui.markup import note, show
from calibrator.ui.samples_form import choose_columns, choose_file
from calibrator.ui.session import open_project, workbench_for
from calibrator.workbench.starters import DEMO, Starter, create_project, starters

NEW_DRAFT = "A new draft"

_TESTED = "judges tested"


class _Panel(NamedTuple):
    judges: list[Judge]
    proposer: Fields
    """The setting, unless it is left to its default."""
    keys: Keys

    @property
    def writer(self) -> Judge | None:
        if not self.proposer:
            return default_writer(self.judges)
        return self.proposer["proposer"] and Judge.model_validate(self.proposer["proposer"])

    def hand_keys_to(self, folder: Path) -> None:
        self.keys.hand_to(folder, filter(None, (*self.judges, self.writer)))


def form() -> None:
    form = CheckedForm("new project")
    st.subheader("1. Samples", anchor=False)
    with st.container():
        given = choose_file(form)
        own_samples, has_samples = given and choose_columns(form, given), bool(given or form.problems)
        if not has_samples:
            note("About 200 samples or more work best. With no file, the starter's model-written examples are used.")

    st.subheader("2. Rubric", anchor=False)
    with st.container():
        starter, rubric = _choose_rubric(form, has_samples)
        brief = None if rubric else drafting.brief_form(form, DraftBrief())
    source = own_samples or starter.samples

    st.subheader("3. Judges", anchor=False)
    panel = _choose_panel(form)
    with st.container():
        if rubric:
            _test_judges(form, rubric, source, panel, given.stamp if given else "")

    st.subheader("4. Goals", anchor=False)
    goals = {"stop": thresholds_form(form, Stop()), "budget": budget_form(form, Budget())}
    folder = _choose_folder(form)

    def make() -> None:
        settings = {"stop": Stop.model_validate(goals["stop"]), "budget": Budget.model_validate(goals["budget"])}
        create_project(folder, rubric, source, panel.judges, **settings, **panel.proposer)
        panel.hand_keys_to(folder)
        if brief:
            workbench_for(folder).save_brief(brief)
        panel.keys.typed.clear()
        form.forget()
        open_project(folder)

    form.say_what_to_mend()
    form.button("Make the project", make, type="primary")


def _choose_rubric(form: CheckedForm, has_samples: bool) -> tuple[Starter, Path | None]:
    """There is no path for a rubric that is yet to be drafted."""
    examples = starters()
    chooser, uploader = st.columns(2)
    with uploader:
        own = form.upload("Or upload your own", "rubric", type=RUBRIC_SUFFIXES)
    options, usual = [NEW_DRAFT] * has_samples + list(examples), NEW_DRAFT if has_samples else DEMO
    chosen = form.field(chooser.selectbox, "Start from", "starter", usual, options=options, disabled=bool(own))
    starter = examples.get(chosen, examples[DEMO])
    if chosen == NEW_DRAFT and not own:
        with chooser:
            note("The proposer writes it from any of the things below. You see the cost first, and then edit it.")
        return starter, None
    path = uploads.saved(own) if own else starter.rubric
    with form.catching(Place("The rubric", uploader)):
        found = read_rubric(path)
        if own:
            note(found.summary)
        dimensions = found.rubric.dimensions
        with st.expander(f"See its {plural(len(dimensions), 'dimension')}. You can edit them before running."):
            show(cards(card(text(d.name, "title"), text(d.meaning), figures.levels_table(d)) for d in dimensions))
    return starter, path


def _choose_panel(form: CheckedForm) -> _Panel:
    # Until there is a project, typed keys belong to this tab. Like the project, it sees no other folder's .env.
    keys = Keys(uploads.scratch_folder())
    rows = judges_form(form, [*judges_for(keys), *CAPABLE_EMBEDDED_JUDGES][:2], keys)
    if not rows:
        form.problem(Place("The judges", st.container()), "Choose at least one judge. Calibrating takes two.")
    return _Panel([row.judge for row in rows if row.judge], proposer_form(form, as_choices(rows), None, keys), keys)


def _test_judges(form: CheckedForm, rubric: Path, source: SampleSource, panel: _Panel, stamp: str) -> None:
    """In a project of its own, named after its inputs."""
    inputs = digest([stamp, str(rubric), repr(source)])

    def test() -> None:
        folder = uploads.scratch_folder() / digest([inputs, repr([panel.judges, panel.proposer])])
        if not (folder / SETTINGS_FILE).exists():
            create_project(folder, rubric, source, panel.judges, **panel.proposer)
        panel.hand_keys_to(folder)
        try:
            judge_tests.start(workbench_for(folder))
        finally:
            Keys(folder).typed.clear()
        st.session_state[_TESTED] = {inputs: folder}

    form.button("Test the judges", test, help="Each scores one sample.")
    if not form.problems and (folder := st.session_state.get(_TESTED, {}).get(inputs)):
        judge_tests.results(workbench_for(folder), panel.judges, panel.writer, panel.keys)


def _choose_folder(form: CheckedForm) -> Path:
    place = Place("Folder for the project", st.container())
    folder = typed_path(form.field(place.box.text_input, place.label, "folder", "my-project"))
    if folder is None:
        form.problem(place, "Name a folder for the project, such as my-project.")
    elif os.path.exists(folder / SETTINGS_FILE):  # noqa: PTH110 - never raises, whatever was typed.
        form.problem(place, f"{folder.absolute()} is a project already. Open it, or name another folder.")
    else:
        with place.box:
            note(f"It is made in {folder.absolute()}")
    return folder or Path()
