"""Shows what was read from an uploaded file of ratings, and lets the user say how else to read it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.layout import ROW_NUMBERS, Layout, Readings
from calibrator.files.rating_table import column_choices
from calibrator.files.ratings import RatingsFile
from calibrator.present.markup import card, cards, table, text
from calibrator.ui.caching import cached
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, explained, note, show

PREVIEWED = 6


@cached(max_entries=6)
def columns_of(path: Path, stamp: str) -> list[str]:
    return column_choices(path)


def layout_form(path: Path, stamp: str) -> Layout:
    """`stamp` stands for the upload, so that another file starts afresh."""
    # A reading that was picked fills the form in. Its number makes the form new, so that it takes it.
    number, picked = st.session_state.get(f"reading {stamp}", (0, Layout()))
    form, columns = Form(f"layout {stamp} {number}"), columns_of(path, stamp)
    field = partial(form.field, placeholder="By the headers", accept_new_options=True)

    def several(label: str, given: Sequence[str], more: Sequence[str] = ()) -> tuple[str, ...]:
        options = dict.fromkeys([*columns, *more, *given, *form.changes.get(label, ())])
        return tuple(field(st.multiselect, label, label, list(given), options=options))

    def one(label: str, given: str | None) -> str | None:
        options = dict.fromkeys(filter(None, [*columns, given, form.changes.get(label)]))
        chosen: str | None = field(st.selectbox, label, label, given, optional=True, options=options)
        return chosen

    with st.expander("Change how the file is read"):
        places = st.columns(4)
        with places[0]:
            samples = several("Sample column", picked.sample_column, [ROW_NUMBERS])
        with places[1]:
            rater = one("Rater column", picked.rater_column)
        with places[2]:
            dimension = one("Dimension column", picked.dimension_column)
        with places[3]:
            scores = several("Score columns", picked.score_columns)
        in_rows = form.field(st.checkbox, "Each row is a rater", "in rows", picked.raters_in_rows)
        note("You can also type a path such as data.id, or score columns as a pattern such as {rater}_{dimension}.")
    return Layout(
        sample_column=samples,
        rater_column=rater,
        dimension_column=dimension,
        score_columns=scores,
        raters_in_rows=in_rows,
    )


def show_refusal(error: CalibratorError, stamp: str) -> None:
    """Offers the readings, if the file allows several."""
    readings = error.example[0] if error.remedy is Remedy.CHOOSE_READING else None
    callout("warn", "Say how to read this file" if readings else "Mend this to go on", explained(error))
    if not isinstance(readings, Readings):
        return
    number = st.session_state.get(f"reading {stamp}", (0,))[0]
    options = dict(readings.all)
    if meaning := st.selectbox("Which is it?", list(options), None, key=f"which {stamp} {number}", width=720):
        st.session_state[f"reading {stamp}"] = number + 1, Layout(**options[meaning])
        st.rerun()


def show_read(ratings: RatingsFile) -> None:
    first = ratings.table.nsmallest(PREVIEWED, "row")
    answers = (
        label or ("" if score != score else f"{score:g}")
        for label, score in zip(first["label"], first["score"], strict=True)
    )
    rows = zip(first["sample_id"], first["rater"], first["dimension"], answers, strict=True)
    preview = table(["Sample", "Rater", "Dimension", "Answer"], [[cell[:60] for cell in row] for row in rows])
    read = card(text("What was read", "strong"), *map(text, ratings.read))
    show(cards([read, card(text("The first ratings", "strong"), preview)], 420))
