"""Adding to a project's samples, replacing them or reading other columns, after seeing what that would do."""

from pathlib import Path

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.sample import SampleSource
from calibrator.core.sample_change import SamplesChange
from calibrator.core.spending import Estimate
from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.files.samples import with_another_file
from calibrator.present.markup import card, table
from calibrator.present.samples_change import consequences
from calibrator.ui import actions, uploads
from calibrator.ui.caching import cached
from calibrator.ui.forms import CheckedForm, Place
from calibrator.ui.markup import note, show
from calibrator.ui.samples_form import Given, choose_columns, choose_file, previewed
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench

MOST_TO_PRICE_UNASKED = 1000

_KEEP, _ADD, _REPLACE, _COLUMNS = "Keep them", "Add more", "Replace them", "Change their columns"
_CHANGED, _SEEN = "samples changed", "change of samples seen"
_BUTTONS = {_ADD: "Add these samples", _REPLACE: "Replace the samples", _COLUMNS: "Use these columns"}


@cached(max_entries=2, show_spinner="Joining the samples")
def _joined(workbench: Workbench, given: Given, scratch: Path) -> tuple[SampleSource, int]:
    return workbench.with_samples_added(given.path, scratch)


@cached(show_spinner="Working out what would change")
def _change(workbench: Workbench, source: str, stamp: object) -> SamplesChange:
    return workbench.preview_samples(SampleSource.model_validate_json(source))


@cached(show_spinner="Working out the cost")
def _scoring(workbench: Workbench, source: str, stamp: object) -> Estimate | None:
    return workbench.estimate_scoring_of(SampleSource.model_validate_json(source))


def section(project: PageState) -> None:
    form, workbench = CheckedForm("samples"), project.workbench
    own = workbench.samples_source()
    note(f"{plural(len(workbench.samples), 'sample')}, from {own.path}")
    with st.container():
        actions.outcome(_CHANGED)
    ways = [_KEEP, _ADD, _REPLACE, *[_COLUMNS] * (not Path(own.path).is_dir())]
    way = form.field(st.radio, "Samples", "way", _KEEP, options=ways, horizontal=True, label_visibility="collapsed")
    if way == _KEEP:
        return
    with st.container():
        given = Given.at(Path(own.path)) if way == _COLUMNS else choose_file(form)
        source = given and _source(form, workbench, way, given)
    change = None
    with form.catching(place := Place("The samples", st.container())), place.box:
        if source == own:
            note("These are the project's samples as it reads them now.")
        elif source and project.busy:
            note("The samples can be changed once the work under way has ended.")
        elif source:
            written = source.model_dump_json()
            change = _change(workbench, written, (given, project.stamp))
            is_quick = change.same + change.new + change.reworded <= MOST_TO_PRICE_UNASKED
            is_priced = is_quick or form.field(st.toggle, "See what scoring them all would cost", "priced", False)
            scoring = _scoring(workbench, written, (given, project.replies_stamp)) if is_priced else None
            _show_consequences(change, scoring, own, is_another_file=source.path != own.path)
    was_seen, st.session_state[_SEEN] = st.session_state.get(_SEEN) == (source, change), (source, change)

    def use() -> None:
        if not (source and was_seen):
            raise CalibratorError("What this would change is not what you were shown. Read it again, then click again.")
        workbench.use_samples(source)
        form.forget()
        kept = f"The old ones stay in {own.path}" if source.path != own.path else ""
        actions.say(_CHANGED, "good", "The samples are changed.", kept)

    form.button(_BUTTONS[way], use, disabled=change is None, type="primary")


def _source(form: CheckedForm, workbench: Workbench, way: str, given: Given) -> SampleSource | None:
    own, usual = workbench.samples_source(), None
    with form.catching(place := Place("The samples", st.container())), place.box:
        if way == _ADD:
            stamp = digest(repr([own, Given.at(Path(own.path)), given]))
            joined, known = _joined(workbench, given, uploads.scratch_folder() / f"joined-{stamp[:8]}")
            previewed(with_another_file(own, given.path), given.stamp)
            if known:
                note(f"Left out, since the project has them already: {plural(known, 'sample')}.")
            return joined
        usual = own if way == _COLUMNS else with_another_file(own, given.path)
    source = usual and choose_columns(form, given, usual)
    return source and usual and source.model_copy(update={"attributes": usual.attributes})


def _show_consequences(
    change: SamplesChange, scoring: Estimate | None, own: SampleSource, is_another_file: bool
) -> None:
    file = f"{own.path} stays where it is, unchanged." if is_another_file else "It is not changed."
    show(
        card(
            table(("What would change", ""), [*consequences(change, scoring).items(), ("Your file", file)], "labelled")
        )
    )
