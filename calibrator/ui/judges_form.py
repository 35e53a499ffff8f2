"""Choosing the judges, the proposer and the reference, for a new project and an existing one alike."""

from collections.abc import Sequence
from itertools import combinations

import streamlit as st

from calibrator.core.ratings import PANEL, PEOPLE
from calibrator.core.settings import Judge, Settings, default_writer
from calibrator.files.settings_edits import Fields, stated
from calibrator.providers.families import DEFAULT_MODELS, NO_KEY_OFFER
from calibrator.providers.identity import is_also_a_judge, one_model_twice
from calibrator.providers.keys import Keys
from calibrator.ui import actions
from calibrator.ui.forms import CheckedForm, Place
from calibrator.ui.markup import note
from calibrator.ui.model_row import SUGGESTED, WRITERS, ModelRow

_ANOTHER, _NO_PROPOSER = "Another model", "None: anchor examples only"
_OWN, _ADDED = "judge/", "added"


def judges_form(form: CheckedForm, old: Sequence[Judge], keys: Keys) -> list[ModelRow]:
    """The rows that name a model. They go by the judges' names, so an entry stays with its judge whatever another
    tab does to the list."""
    added = form.changes.get(_ADDED, 0 if old else 2)
    entries = {f"{_OWN}{judge.name}": judge for judge in old} | dict.fromkeys(f"{_ADDED}/{n}" for n in range(added))
    drawn = [_judge_row(form, name, f"Judge {n}", judge, keys) for n, (name, judge) in enumerate(entries.items(), 1)]
    rows = [row for row in drawn if row and row.model]
    for row in rows:
        row.finish()
    _check_together(form, rows, keys)
    _check_still_there(form, old)
    actions.button("Add a judge", lambda: form.set(_ADDED, added + 1))
    note(
        "Pick models of different families, or type any provider/model. For Ollama, vLLM or llama.cpp, type "
        "openai/ and the model's name, and give the server's address. "
        f"{NO_KEY_OFFER} The other two embedded models are tiny, and read only short English."
    )
    return rows


def _judge_row(form: CheckedForm, name: str, label: str, old: Judge | None, keys: Keys) -> ModelRow | None:
    """A removed judge keeps its place until the form is saved, so nothing moves under the pointer."""
    with st.container(border=True, gap="xsmall"):
        with st.container():
            is_removed = form.changes.get(f"{name}/removed")
            row = None if is_removed else ModelRow(form, name, label, old, keys, SUGGESTED)
        form.field(st.checkbox, f"Remove {label.lower()}", f"{name}/removed", False)
    if row and not row.model and (old or any(field.startswith(f"{name}/") for field in form.changes)):
        form.problem(row.places["model"], "Choose a model, or remove this judge.")
    return row


def _check_together(form: CheckedForm, rows: Sequence[ModelRow], keys: Keys) -> None:
    valid = [(row, row.judge) for row in rows if row.judge]
    for (first, a), (second, b) in combinations(valid, 2):
        if one_model_twice([keys.resolve(a), keys.resolve(b)]):
            why = "so their agreement would mean nothing. Choose another model for one of them."
            form.problem(second.places["model"], f"{first.label} is the same model at the same address, {why}")
        elif a.name.casefold() == b.name.casefold():
            form.problem(second.places["name"], f"{first.label} has this name too. Give each its own.")
    for row, judge in valid:
        if judge.name in (PEOPLE, PANEL):
            form.problem(row.places["name"], "Results have another use for this name. Choose another.")


def _check_still_there(form: CheckedForm, old: Sequence[Judge]) -> None:
    place = Place("The judges", st.container())
    edited = {field.removeprefix(_OWN).rpartition("/")[0] for field in form.changes if field.startswith(_OWN)}
    for name in sorted(edited - {judge.name for judge in old}):
        form.problem(place, f"The judge {name!r} was renamed or removed elsewhere, so your changes to it fit no judge.")
        with place.box:
            st.button("Drop those changes", key=f"drop {name}", on_click=form.forget, args=(f"{_OWN}{name}/",))


def proposer_form(
    form: CheckedForm, judges: Sequence[tuple[str, Judge | None, Judge]], old: Settings | None, keys: Keys
) -> Fields:
    """`judges` gives each one's label, its stored settings and its present ones. The result states no proposer while
    the default has never been left."""
    writers = {f"Same as {label.lower()}": (was, judge) for label, was, judge in judges if judge.can.write}
    usual = default_writer(judge for _, judge in writers.values())
    stored = default = next((label for label, (_, judge) in writers.items() if judge is usual), _NO_PROPOSER)
    is_named, own = old is not None and "proposer" in old.model_fields_set, old.proposer if old else None
    if is_named:
        same = (label for label, (was, _) in writers.items() if was and own and dict(was) == dict(own))
        stored = next(same, _ANOTHER if own else _NO_PROPOSER)
    choice = form.field(
        st.columns(3)[0].selectbox,
        "Proposer, which writes the edits",
        "proposer",
        stored,
        options=[*writers, _ANOTHER, _NO_PROPOSER],
        help="It reads where the judges split, and rewords levels. It is called far less often than a judge.",
    )
    with st.container():
        if choice == _ANOTHER:
            row = _needed_row(form, "proposer", "The proposer's model", own, keys, WRITERS)
            if row.judge and not row.judge.can.write:
                form.problem(row.places["model"], "This model cannot write edits. Choose a chat model.")
            return {"proposer": stated(row.judge) or None}
    if choice == (stored if is_named else default) and (not is_named or choice not in writers):
        return {}
    was, judge = writers.get(choice, (None, None))
    return {} if choice == stored and was == judge else {"proposer": stated(judge) or None}


def as_choices(rows: Sequence[ModelRow]) -> list[tuple[str, Judge | None, Judge]]:
    """For `proposer_form`. A judge that has a problem stays on offer."""
    return [(row.label, row.old, row.judge or row.outline) for row in rows]


def reference_form(form: CheckedForm, old: Settings, judges: Sequence[Judge], keys: Keys) -> Fields:
    """Nothing, for a project that never had a reference."""
    label = "Use a strong model as the reference, in place of people"
    about = "It rates a random part of the samples, and is paid for like a judge. Every result then says so."
    is_used = form.field(st.toggle, label, "has reference", bool(old.reference), help=about)
    with st.container():
        if not is_used:
            return {"reference": None} if old.reference else {}
        row = _needed_row(form, "reference", "The reference's model", old.reference, keys, [*DEFAULT_MODELS.values()])
        if row.judge and is_also_a_judge(row.judge, judges):
            form.problem(row.places["model"], "A judge is this model too, and would be measured against itself.")
        place = Place("Samples for it to rate", st.columns(3)[0])
        usual = Settings.model_fields["reference_samples"].default
        count = form.number(place.box, place.label, "reference samples", old.reference_samples, 1, str(usual))
    if count is not None and count < 1:
        form.problem(place, "Give at least 1.")
    count = count or usual
    return {"reference": stated(row.judge)} | ({"reference_samples": count} if count != old.reference_samples else {})


def _needed_row(
    form: CheckedForm, name: str, label: str, old: Judge | None, keys: Keys, offered: Sequence[Judge]
) -> ModelRow:
    row = ModelRow(form, name, label, old, keys, offered)
    row.finish()
    if not row.model:
        form.problem(row.places["model"], "Choose a model, or type provider/model.")
    return row
