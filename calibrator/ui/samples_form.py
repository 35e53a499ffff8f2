"""Choosing samples: a table or documents, what was read from them, and the columns that change it."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from calibrator.core.sample import ALL_REPLIES, AS_WRITTEN, LAST_REPLY, WHOLE, SampleSource
from calibrator.core.words import column_key
from calibrator.files.folders import SAMPLE_SUFFIXES, folder_stamp
from calibrator.files.images import SUFFIXES
from calibrator.files.sample_columns import SamplesFile, UnclearColumns
from calibrator.files.sample_preview import Preview, preview
from calibrator.files.samples import PLAIN_ID_NAMES
from calibrator.present.markup import card
from calibrator.present.samples import facts_table, sample_card
from calibrator.ui import uploads
from calibrator.ui.caching import cached
from calibrator.ui.forms import CheckedForm, Place, typed_path
from calibrator.ui.markup import callout, literal, show

_JUDGED = {
    LAST_REPLY: "The last reply",
    ALL_REPLIES: "Every reply",
    WHOLE: "The whole conversation",
    AS_WRITTEN: "All of it, as written",
}


class Given(NamedTuple):
    path: Path
    stamp: str
    """Changes with the content."""

    @classmethod
    def at(cls, path: Path) -> "Given":
        """A bad path is left for the reader to name."""
        if os.path.isdir(path):  # noqa: PTH112 - never raises.
            return cls(path, folder_stamp(path))
        return cls(path, f"{path} {os.path.exists(path) and path.stat().st_mtime_ns}")  # noqa: PTH110


def choose_file(form: CheckedForm) -> Given | None:
    """None if there is none, or if it has a problem."""
    left, right = st.columns(2)
    with left:
        table = form.upload("A table with one sample a row", "table", type=uploads.TABLES)
    with right:
        label, kinds = "Or Word, PDF, text or image files, each a sample", [*SAMPLE_SUFFIXES, *SUFFIXES]
        documents = form.uploads(label, "documents", type=kinds, disabled=bool(table))
    label, is_uploaded = "Or a folder of such files, or a table, on this computer", bool(table or documents)
    typed = typed_path(form.field(st.text_input, label, "path", "", placeholder="Its path", disabled=is_uploaded))
    with form.catching(Place("The samples", st.container())):
        if table:
            return Given(uploads.saved(table), table.file_id)
        if documents:
            return Given(path := uploads.saved_together(documents, "documents"), path.parent.name)
        return Given.at(typed.absolute()) if typed else None
    return None


def choose_columns(form: CheckedForm, given: Given, usual: SampleSource | None = None) -> SampleSource | None:
    """How to read the file, with a preview. `usual` are a project's own settings, which hold where the file fits."""
    fields, place = st.container(), Place("The samples", st.container())
    source = file = None
    with form.catching(place):
        file = _file(given, usual.encoding, usual.text) if usual else _file(given, None, ())
        source = file.source() if given.path.is_dir() else None
    if file and not given.path.is_dir():
        with fields:
            source = _columns(form, file, f"columns {given.stamp}", usual)
    if source and usual:
        source = source.model_copy(update={"limit": usual.limit, "encoding": usual.encoding})
    with place.box, form.catching(place):
        return source and previewed(source, given.stamp)
    return None


def previewed(source: SampleSource, stamp: str) -> SampleSource:
    show_preview(_preview(source.model_dump_json(), stamp))
    return source


def show_preview(read: Preview) -> None:
    facts, first = st.columns([2, 3])
    with facts:
        show(card(facts_table(read)))
    with first:
        for tab, sample in zip(st.tabs(["First", "Second", "Third"][: len(read.first)]), read.first, strict=True):
            with tab:
                show(sample_card(sample))


@cached()
def _file(given: Given, encoding: str | None, named: tuple[str, ...]) -> SamplesFile:
    file = SamplesFile(given.path, encoding, named)
    _ = file.id_and_group  # This reads every row, so a bad one is found before any field is drawn.
    return file


@cached(show_spinner="Reading the samples")
def _preview(source: str, stamp: str) -> Preview:
    return preview(SampleSource.model_validate_json(source))


def _columns(form: CheckedForm, file: SamplesFile, name: str, usual: SampleSource | None) -> SampleSource | None:
    # Judges read a header as the settings spell it, so another spelling would be paid for afresh.
    named = [*usual.text, *usual.images, usual.id, usual.group] if usual else []
    spelt = {column_key(column): column for column in named if column}
    offered = {column_key(column): spelt.get(column_key(column), column) for column in file.names}
    offered |= {key: own for key, own in spelt.items() if "." in own and file.has(own.partition(".")[0])}
    names, (id_name, group), images = list(offered.values()), file.id_and_group, file.images
    if usual and any(column in names for column in (*usual.text, *usual.images)) and _fits(usual, names):
        read, images = [column for column in usual.text if column in names], list(usual.images)
        id_name = usual.id if usual.id in (None, *names) else id_name
        group, rated = usual.group if usual.group in names else None, usual.judged
    else:
        read, rated = list(_likely_text(form, file, name)), None
        read, images = ([offered[column_key(column)] for column in columns] for columns in (read, images))
        id_name, group = (column and offered[column_key(column)] for column in (id_name, group))
    first, second, third, fourth = st.columns([2, 1, 1, 1])
    text = form.field(first.multiselect, "Columns that judges read", f"{name}/text {read}", read, options=names)
    by_default = file.usually_judged(text)
    parts = [*[LAST_REPLY, ALL_REPLIES, WHOLE] * bool(by_default), *[AS_WRITTEN] * (rated == AS_WRITTEN)]
    parts += text if len(text) > 1 or rated in text else []
    judged = form.field(
        second.selectbox,
        "They rate",
        f"{name}/judged",
        rated if rated in parts else None if usual and text == read == list(usual.text) else by_default,
        optional=True,
        options=parts,
        format_func=lambda part: _JUDGED.get(part, part),
        placeholder=_JUDGED.get(by_default or "", "All of it"),
        help="The rest is context.",
    )
    unnamed = next((column for column in PLAIN_ID_NAMES if file.has(column)), "Number them")
    optional: dict[str, Any] = {"optional": True, "options": names}
    id_name = form.field(third.selectbox, "Id column", f"{name}/id", id_name, placeholder=unnamed, **optional)
    about = "Related samples, such as answers to one question."
    group = form.field(
        fourth.selectbox, "Group column", f"{name}/group", group, placeholder="None", help=about, **optional
    )
    if images or file.images:
        images = form.field(st.multiselect, "Columns that name images", f"{name}/images", images, options=names)
    place = Place("Columns that judges read", first)
    if not text and not images:
        form.problem(place, "Choose at least one column for the judges to read.")
        return None
    fields = {"path": str(file.path), "id": id_name, "text": text, "images": images, "judged": judged, "group": group}
    return form.checked(SampleSource, fields, {"text": place})


def _fits(usual: SampleSource, names: list[str]) -> bool:
    """With images, the column `text` is read only if it is there."""
    return {*usual.text, *usual.images} - ({"text"} if usual.images else set()) <= set(names)


def _likely_text(form: CheckedForm, file: SamplesFile, name: str) -> tuple[str, ...]:
    try:
        return file.certain_text(images=file.images)
    except UnclearColumns as unclear:
        callout("warn", "Choose what judges read", str(unclear).replace(f"{file.path.parent}/", ""))
        if not unclear.choices:
            return ()
        options: dict[str, Any] = {"optional": True, "options": unclear.choices, "format_func": _reading}
        return tuple(form.field(st.radio, "Judges read", f"{name}/reading", None, **options) or ())


def _reading(names: tuple[str, ...]) -> str:
    return " and ".join(map(literal, names))
