"""A queue of samples or pairs for one person: a button and a key for each answer, with Skip and Undo."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import streamlit as st

from calibrator.core.strict import digest
from calibrator.ui import actions
from calibrator.ui.markup import callout, note

_KEYS = f"<script>{Path(__file__).with_name('desk.js').read_text(encoding='utf-8')}</script>"

Item = TypeVar("Item")


class Step(NamedTuple):
    said: str
    """Such as "sample 7, clarity: 4"."""
    undo: Callable[[], object]


class Answer(NamedTuple):
    label: str
    keys: str
    """What is typed for it, if anything."""
    give: Callable[[], Step]


@dataclass
class _Progress:
    steps: list[Step] = field(default_factory=list)
    skipped: set[object] = field(default_factory=set)


class Desk:
    """Cheap to make: all desks of one project, name and rater are the same desk."""

    def __init__(self, name: str, rater: str) -> None:
        self.key = digest([str(st.session_state.get("project")), name, rater])
        self._progress: _Progress = st.session_state.setdefault(f"desk {self.key}", _Progress())
        self._passed_over = 0

    def first(self, due: Iterable[tuple[object, Item]]) -> Item | None:
        """The first that was not skipped. Each comes with what `buttons` will be told that it is `about`."""
        self._passed_over = 0
        for about, item in due:
            if about not in self._progress.skipped:
                return item
            self._passed_over += 1
        return None

    def take(self, step: Callable[[], Step]) -> None:
        self._progress.steps.append(step())

    def buttons(
        self, about: object, answers: Sequence[Answer], skip: str = "", before: Callable[[], None] | None = None
    ) -> None:
        """`skip` names the item, if it may be skipped. `before` draws a field at the head of the row."""
        if skip:
            answers = [*answers, Answer("Skip", "s", partial(self._skip, about, skip))]
        st.html(_KEYS, unsafe_allow_javascript=True)
        row, below = st.container(horizontal=True, vertical_alignment="center"), st.container()
        steps = self._progress.steps
        with row:
            if before:
                before()
            for place, (label, keys, give) in enumerate(answers):
                # Each button belongs to one item and one rater, so a late click cannot land on the next.
                key = f"press_{keys}_{place}_{digest([self.key, repr(about)])}"
                kind = "tertiary" if keys == "s" else "secondary"
                actions.answer(self.key, label, partial(self.take, give), key=key, type=kind)
            key = f"undo press_u_{self.key}"
            actions.button("Undo", self._undo, key=key, outcome_in=below, type="tertiary", disabled=not steps)
        with below:
            actions.outcome(self.key)
            note(f"Last step: {steps[-1].said if steps else 'none yet'}.")

    def end(self, title: str) -> None:
        """In place of an item, when `first` found none."""
        if not self._passed_over:
            return callout("good", title)
        callout("plain", f"Only what you skipped is left: {self._passed_over:,}")
        return actions.button("Go through them again", partial(self.take, self._unskip), key=f"again {self.key}")

    def _skip(self, about: object, name: str) -> Step:
        self._progress.skipped.add(about)
        return Step(f"skipped {name}", partial(self._progress.skipped.discard, about))

    def _unskip(self) -> Step:
        skipped = self._progress.skipped
        step = Step("went back to what was skipped", partial(skipped.update, set(skipped)))
        skipped.clear()
        return step

    def _undo(self) -> None:
        """A step that cannot be undone just now stays the last one."""
        if steps := self._progress.steps:
            steps[-1].undo()
            steps.pop()
