"""One sample at a time, with a button for each answer, and nothing of what the judges said."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from calibrator.core.ratings import NOT_APPLICABLE
from calibrator.core.rubric import Dimension, Label, Rubric
from calibrator.core.sample import Sample
from calibrator.present import guide
from calibrator.present.markup import card
from calibrator.present.samples import sample_view
from calibrator.ui import actions, rater
from calibrator.ui.desk import Answer, Desk, Step
from calibrator.ui.kept import Form
from calibrator.ui.markup import literal, note, show
from calibrator.workbench import Workbench

MOST_BUTTONS = 21

Record = Callable[[Sample, str, Label], Callable[[], object]]
"""Takes the sample, the dimension's name and the answer. Returns what undoes it."""


def withdrawable(record: Callable[[Sample, str, Label | None], object]) -> Record:
    """For a first answer, where None withdraws it."""

    def give(sample: Sample, name: str, answer: Label) -> Callable[[], object]:
        record(sample, name, answer)
        return partial(record, sample, name, None)

    return give


def choices(workbench: Workbench, rubric: Rubric) -> tuple[str | None, list[Dimension]]:
    """Who rates, as from `rater.choose`, and on what."""
    with st.container(horizontal=True):
        who = rater.choose(workbench)
        name = who and Form("rating").field(
            st.selectbox,
            "Dimension",
            "dimension",
            None,
            options=rubric.names,
            optional=True,
            placeholder="All, one after another",
            filter_mode=None,
            width=300,
        )
    return who, [rubric.dimension(name)] if name else list(rubric.dimensions)


def draw(
    desk: Desk, due: Iterable[tuple[Sample, Dimension]], record: Record, instructions: str, may_skip: bool = True
) -> None:
    """The first of those `due` that was not skipped."""
    item = desk.first(((sample.id, dimension.name), (sample, dimension)) for sample, dimension in due)
    if item is None:
        desk.buttons(None, [])
        return desk.end("Nothing is left to rate")
    sample, dimension = item

    def give(answer: Label) -> Step:
        undo = record(sample, dimension.name, answer)
        return Step(f"sample {sample.id}, {dimension.name}: {dimension.offered[answer]}", undo)

    is_typed = len(dimension.scores) > MOST_BUTTONS and not dimension.is_worded
    answers = [
        Answer(label, keys, partial(give, answer))
        for answer, label, keys in _answers(dimension)
        if not is_typed or answer == NOT_APPLICABLE
    ]
    skip, box = f"sample {sample.id}" * may_skip, partial(_score_box, desk, dimension, give) if is_typed else None
    # Above the text, so that they are in sight and in one place however long it is.
    desk.buttons((sample.id, dimension.name), answers, skip, box)
    reading, scale = st.columns([3, 2])
    with reading:
        show(card(sample_view(sample.showing(dimension.sees))))
        note(_keys(dimension, may_skip))
    with scale:
        return show(guide.instructions_card(instructions), guide.dimension_card(dimension, [sample]))


def _answers(dimension: Dimension) -> Iterable[tuple[Label, str, str]]:
    """Each with its button's label and its keys."""
    # A category's key is its place, which would mislead beside names that are numbers. Fail and pass are 0 and 1.
    has_keys = not any(name.isdigit() for name in dimension.categories)
    for place, (answer, word) in enumerate(dimension.offered.items(), 1):
        keys = str(place if dimension.categories else answer) * has_keys
        if answer == NOT_APPLICABLE:
            yield answer, "Not applicable", "n"
        elif dimension.is_worded:
            yield answer, literal(word) + f" :gray[({keys})]" * has_keys, keys
        else:
            yield answer, f"Give {answer}", keys


def _keys(dimension: Dimension, may_skip: bool) -> str:
    keys = ["the number in brackets" if dimension.is_worded else "the score"]
    keys += ["N if it does not apply"] * bool(dimension.not_applicable) + ["S to skip"] * may_skip
    waits = " After a 1, Enter saves the wait for a second digit." * (10 in dimension.scores[:MOST_BUTTONS])
    return f"You can type {', '.join(keys)}, or U to undo.{waits * (len(dimension.scores) <= MOST_BUTTONS)}"


def _score_box(desk: Desk, dimension: Dimension, give: Callable[[Label], Step]) -> None:
    # The same box for every sample, so that it keeps the cursor.
    key = f"typed score {desk.key}"

    def give_typed() -> None:
        typed, st.session_state[key] = st.session_state[key].strip(), ""
        if typed:
            actions.attempt(desk.key, lambda: desk.take(lambda: give(dimension.checked_answer(typed))))

    st.text_input(
        "Score",
        key=key,
        on_change=give_typed,
        placeholder="Type, then Enter",
        label_visibility="collapsed",
        autocomplete="off",
        width=140,
    )
