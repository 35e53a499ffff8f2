"""Widgets that edit a draft of the rubric. Each change is stored as it is made, text while it is being typed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from calibrator.core.images import images_in
from calibrator.core.levels import level_scores
from calibrator.core.ratings import NOT_APPLICABLE
from calibrator.core.strict import digest
from calibrator.present.markup import text
from calibrator.ui import actions
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, note, show
from calibrator.workbench import Workbench
from calibrator.workbench.draft_merging import Clash, Fields
from calibrator.workbench.drafts import RubricDraft, kind_of, new_anchor, new_level, remove, set_kind

_KINDS = {"ordered": "Numbered levels", "pass_fail": "Pass or fail", "categories": "Categories"}
_LABELS = {"ordered": "Score", "pass_fail": "Word", "categories": "Name"}
_FIELDS = {"sees": "choice of what judges see", "not_applicable": "“Not applicable when”", "unordered": "kind of scale"}


class Editor:
    """Its callbacks change the draft as this tab last drew it, so that saving can tell this tab's work from others'."""

    def __init__(self, workbench: Workbench, draft: RubricDraft, dimension: Fields | None = None) -> None:
        self._workbench, self._draft, self._dimension = workbench, draft, dimension
        self._key = f"draft {draft.proposal or ''}"
        self._form = Form(self._key)

    def _save(self) -> bool:
        if self._dimension:
            self._draft.last_edited = self._dimension["id"]
        return actions.attempt(self._key, lambda: self._workbench.save_draft(self._draft))

    def control(
        self, widget: Callable[..., Any], label: str, name: str, now: Any, put: Callable[[Any], object], **options: Any
    ) -> None:
        # A browser knows a choice by its wording, so other wording makes another widget.
        wording = list(map(options.get("format_func", str), options.get("options", ())))
        name = f"{name}/{digest([widget.__name__, wording])[:6]}"

        def store(value: Any) -> None:
            put(value)
            if self._save():
                self._form.forget(name)

        live = {"live": True} if widget == st.text_input else {}
        self._form.field(widget, label, name, now, on_change=store, **live, **options)

    def field(self, widget: Callable[..., Any], label: str, holder: Fields, name: str, **options: Any) -> None:
        def put(value: Any) -> None:
            holder[name] = value
            if name == "score":
                holder["level_from"] = None  # It is now the person's, and no longer a judge's reading.

        now = holder[name]
        if widget in (st.text_input, st.text_area, st.selectbox):
            now = "" if now is None else str(now)
        self.control(widget, label, f"{holder.get('id', '')}/{name}", now, put, **options)

    def button(self, label: str, action: Callable[[], object], about: str = "", **options: Any) -> None:
        """`about` is the id of what it acts on, so that a late click cannot land on something else."""

        def act() -> None:
            action()
            self._save()

        st.button(label, key=f"{self._key}/{about}/{label}", on_click=act, **options)

    def clashes(self) -> None:
        """What was changed both here and elsewhere. Always drawn, so that nothing moves among the fields below."""
        with st.container():
            actions.outcome(self._key)
            for clash in self._draft.clashes:
                if place := self._draft.place_of(clash):
                    self._clash(clash, *place)

    def _clash(self, clash: Clash, item: Fields, place: str) -> None:
        about, settle = digest(list(clash)), partial(self._draft.settle, clash)
        if not clash.field:
            why = f"It was removed on one side and changed on the other: here, and in {clash.source}."
            callout("warn", f"Your edit still has {place}", f"{why} Remove it if you do not want it.")
            return self.button("Understood", lambda: settle(False), about)
        what = f"The {_FIELDS.get(clash.field, clash.field)} of {place}"
        both = f"Your edit has “{_shown(item[clash.field])}”. In {clash.source} it became “{_shown(clash.other)}”."
        callout("warn", f"{what} was changed in two places", both)
        with st.container(horizontal=True):
            self.button("Keep the first", lambda: settle(False), about)
            self.button("Use the second", lambda: settle(True), about)
        return None


class DimensionEditor(Editor):
    def __init__(self, workbench: Workbench, draft: RubricDraft, dimension: Fields) -> None:
        super().__init__(workbench, draft, dimension)
        self._fields, self._id = dimension, dimension["id"]

    def draw(self) -> None:
        fields = self._fields
        self.field(st.text_area, "Definition", fields, "definition", height="content")
        about = "Each settles one kind of case, such as: A greeting is not a claim."
        self.field(st.text_area, "Rules, one a line", fields, "rules", height="content", placeholder=about)
        kind, sees = st.columns(2)
        with kind:
            shown = {"options": list(_KINDS), "format_func": _KINDS.get, "horizontal": True}
            about, switch = "Categories have no order, and no total counts them.", partial(set_kind, fields)
            self.control(st.radio, "Kind of scale", f"{self._id}/kind", kind_of(fields), switch, help=about, **shown)
        with sees:
            self._sees()
        self._levels()
        self._anchors()

    def _sees(self) -> None:
        offered = list(dict.fromkeys([*self._workbench.samples[0].fields, *self._fields["sees"]]))
        self.field(
            st.multiselect,
            "What its judges see",
            self._fields,
            "sees",
            options=offered,
            placeholder="The whole sample",
            help="Columns of the samples, roles in a conversation, or “judged” for the part that is rated.",
            disabled=len(offered) < 2 and not self._fields["sees"],
        )

    def _remove_button(self, kind: str, item: Fields) -> None:
        self.button("Remove", lambda: remove(self._fields[kind], item["id"]), item["id"], type="tertiary")

    def _levels(self) -> None:
        kind, levels = kind_of(self._fields), self._fields["levels"]
        has_values = any(level["value"] is not None for level in levels)
        st.subheader("Categories" if kind == "categories" else "Levels", anchor=False)
        for position, level in enumerate(levels):
            shown = {"label_visibility": "collapsed" if position else "visible"}
            with st.container(horizontal=True, key=f"{self._key}/{level['id']}"):
                width = 64 if kind == "ordered" else 170
                self.field(st.text_input, _LABELS[kind], level, "label", width=width, **shown)
                if kind == "ordered":
                    self.field(
                        st.text_input, "Name (optional)", level, "name", placeholder="No name", width=130, **shown
                    )
                if has_values:
                    self.field(
                        st.number_input,
                        "Value",
                        level,
                        "value",
                        optional=True,
                        step=0.1,
                        format="%g",
                        width=80,
                        **shown,
                    )
                self.field(st.text_area, "Description", level, "description", height="content", **shown)
                if kind != "pass_fail":
                    with st.container(width=64):
                        if not position:
                            st.space(12)  # Level with the fields, which have a label above them.
                        self._remove_button("levels", level)
        if kind != "pass_fail":
            label, score = ("Add a level", _next_score(levels)) if kind == "ordered" else ("Add a category", "")
            self.button(label, lambda: self._fields["levels"].append(new_level(score)), self._id)
        about = "Leave it empty if the dimension applies to every sample."
        self.field(st.text_input, "Not applicable when (optional)", self._fields, "not_applicable", placeholder=about)

    def _anchors(self) -> None:
        st.subheader("Anchors", anchor=False)
        anchors, is_worded = self._fields["anchors"], kind_of(self._fields) != "ordered"
        words = [level["label"].strip() for level in self._fields["levels"]] if is_worded else []
        article = "" if is_worded else " a"
        claims = {"positive": f"is{article}", "negative": f"is not{article}"}
        if not anchors:
            note("An anchor is an example with its score. Write one here, or pick a sample under Disagreements.")
        for anchor in anchors:
            with st.container(horizontal=True, key=f"{self._key}/{anchor['id']}"):
                with st.container():
                    self.field(st.text_area, "Example", anchor, "text", height="content")
                    if images := images_in(anchor["text"]):
                        show(text("".join(image.mark for image in images)))
                self.field(
                    st.selectbox, "This", anchor, "kind", options=list(claims), format_func=claims.get, width=110
                )
                self._anchor_score(anchor, words)
                with st.container():
                    self.field(st.text_input, "Why (optional)", anchor, "why")
                    if anchor.get("level_from"):
                        note(f"Score from {anchor['level_from']}. Change it if you disagree.")
                with st.container(width=64):
                    st.space(12)
                    self._remove_button("anchors", anchor)
        highest = words[-1] if words else _next_score(self._fields["levels"]) - 1
        self.button("Add an anchor", lambda: anchors.append(new_anchor(score=highest)), self._id)

    def _anchor_score(self, anchor: Fields, words: list[str]) -> None:
        """`words` are the dimension's labels, unless those are numbers."""
        now, may_not_apply = anchor["score"], bool(self._fields["not_applicable"])
        if words:
            options = dict.fromkeys([*words, *[NOT_APPLICABLE] * may_not_apply, str(now)])
            self.field(st.selectbox, "Answer", anchor, "score", options=options, width=140)
        elif may_not_apply or isinstance(now, str):
            self.field(st.text_input, "Score or N/A", anchor, "score", width=110)
        else:
            self.field(st.number_input, "Score", anchor, "score", step=1, width=110)


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)


def _next_score(levels: list[Fields]) -> int:
    try:
        return level_scores(levels[-1]["label"]).stop
    except (IndexError, ValueError):
        return len(levels) + 1
