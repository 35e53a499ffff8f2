"""What the forms for settings share: problems that stand beside their fields, numbers that can be cleared, and keys."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import streamlit as st
from pydantic import BaseModel, ValidationError
from streamlit.delta_generator import DeltaGenerator

from calibrator.core.errors import CalibratorError
from calibrator.core.settings import Judge
from calibrator.files.problems import by_field
from calibrator.providers.families import without_a_key
from calibrator.providers.keys import Keys, variable_of
from calibrator.ui import actions
from calibrator.ui.app_words import in_app_words
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, explained, note
from calibrator.workbench import Workbench

M = TypeVar("M", bound=BaseModel)


class Place(NamedTuple):
    """Where a field's problem is shown, and what the field is called at the button that it holds back."""

    label: str
    box: DeltaGenerator


class CheckedForm(Form):
    """A problem never ends the drawing. It is shown beside its field, and holds back the form's buttons."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.problems: list[str] = []

    def problem(self, place: Place, cause: str | CalibratorError) -> None:
        error = CalibratorError(cause[:1].upper() + cause[1:]) if isinstance(cause, str) else cause
        self.problems.append(place.label)
        with place.box:
            callout("warn", "Mend this to go on", explained(error))

    @contextmanager
    def catching(self, place: Place) -> Iterator[None]:
        """Around reading what was entered, never around a widget."""
        try:
            yield
        except CalibratorError as error:
            self.problem(place, error)

    def checked(self, model: type[M], fields: Mapping[str, Any], places: Mapping[str, Place]) -> M | None:
        """`places` are by field, as in "price.input". The first also takes the problems of any other field."""
        try:
            return model.model_validate(fields)
        except ValidationError as failure:
            for location, message in by_field(failure, model).items():
                self.problem(places.get(".".join(map(str, location)), next(iter(places.values()))), message)
            return None

    def number(
        self, box: DeltaGenerator, label: str, name: str, stored: float | None, step: float, empty: str, **options: Any
    ) -> Any:
        """None once it is cleared, which `empty` words. It has no bounds, since the browser would hold back a number
        beyond them, and the old one would be saved."""
        shown = "%d" if isinstance(step, int) else "%g"
        return self.field(
            box.number_input, label, name, stored, optional=True, step=step, format=shown, placeholder=empty, **options
        )

    def button(self, label: str, action: Callable[[], object], disabled: bool = False, **options: Any) -> None:
        """Draw it after every field that it depends on."""
        problems = list(self.problems)

        def unless_amiss() -> object:
            # The click may have come along with the mistake.
            if problems:
                raise CalibratorError(_to_mend(problems))
            return action()

        actions.button(label, unless_amiss, disabled=disabled or bool(problems), **options)

    def say_what_to_mend(self) -> None:
        with st.container():
            if self.problems:
                note(_to_mend(self.problems))


def _to_mend(labels: list[str]) -> str:
    return f"First mend, above: {'; '.join(dict.fromkeys(labels))}."


def changed(stated: Mapping[str, Any], shown: Mapping[str, Any], entered: Mapping[str, Any]) -> dict[str, Any]:
    """The `stated` fields, with each value that was `entered` over another that was `shown`. None clears a field."""
    news = {name: value for name, value in entered.items() if value != shown[name]}
    return {name: value for name, value in {**stated, **news}.items() if name not in news or value is not None}


def typed_path(text: str) -> Path | None:
    """As file managers copy it, which may be in quotes."""
    name = text.strip().strip('"').strip()
    return Path(os.path.expanduser(name)) if name else None  # noqa: PTH111 - never raises, whatever follows a tilde.


def take_key(name: str, keys: Keys, judge: Judge | None) -> None:
    """Before `key_box`. Not in a callback, which would file the key under the address of the run before.

    The box is emptied, so that the key is never sent back to a page."""

    def hold() -> None:
        if judge is None:
            raise CalibratorError("The key was not taken. Mend the model and its address, then paste it again.")
        keys.hold(judge, typed)

    if typed := st.session_state.get(name, "").strip():
        actions.attempt(name, hold)
        st.session_state[name] = ""


def key_box(name: str, keys: Keys, judge: Judge | None) -> None:
    label, state, about = "API key", "", "Only this project uses it, at this address, until the app stops."
    if judge:
        variable = variable_of(keys.resolve(judge))
        label += " (if any)" if judge.api_base and not judge.api_key_env else ""
        is_sent = variable in keys and (judge.api_key_env or not judge.api_base)
        state = "A key is set" if keys.is_typed(judge) else f"From {variable}" if is_sent else ""
        about += f" It is never written down. To keep it, add `{variable}=...` to the project's .env."
    st.text_input(label, type="password", key=name, help=about, placeholder=state, autocomplete="off")
    actions.outcome(name)


def ask_for_missing_keys(workbench: Workbench) -> bool:
    """True while a judge or the proposer is known to lack its key."""
    keys, settings = Keys(workbench.folder), workbench.settings
    by_box = {f"key {keys.slot(model)}": model for model in (*settings.raters, settings.writer) if model}
    for name, model in by_box.items():
        take_key(name, keys, model)
    missing = {name: model for name, model in by_box.items() if keys.lacks(model)}
    for name, model in missing.items():
        way_out = f"Paste it below, or add {variable_of(keys.resolve(model))}=... to {keys.env_file}."
        other = "If its server needs none, remove the key in Settings." if model.api_base else without_a_key(model)
        callout("warn", f"{model.name} needs its key", f"{way_out} {in_app_words(other)}")
        key_box(name, keys, model)
    return bool(missing)
