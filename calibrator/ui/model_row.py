"""One model in a form: which it is, where it runs, its key, and its limits and price."""

from collections.abc import Sequence

import streamlit as st

from calibrator.core.settings import Judge
from calibrator.files.settings_edits import Fields, stated
from calibrator.providers.embedded.install import download_notice
from calibrator.providers.families import CAPABLE_EMBEDDED_JUDGES, DEFAULT_MODELS, EMBEDDED_JUDGES, family
from calibrator.providers.identity import address_of
from calibrator.providers.keys import Keys, variable_of
from calibrator.ui import actions
from calibrator.ui.forms import CheckedForm, Place, changed, key_box, take_key
from calibrator.ui.markup import note

WRITERS = (*DEFAULT_MODELS.values(), *CAPABLE_EMBEDDED_JUDGES)
SUGGESTED = (*WRITERS, *EMBEDDED_JUDGES)

_OF_A_SERVER = ("api_base", "api_key_env", "price")
_LIMITS = {
    "concurrency": "Requests at once",
    "requests_per_minute": "Requests a minute",
    "tokens_per_minute": "Tokens a minute",
}


class ModelRow:
    """Draws its fields at once. Its key is drawn by `finish`, since a later row may bring a key for the same server."""

    def __init__(
        self, form: CheckedForm, name: str, label: str, old: Judge | None, keys: Keys, offered: Sequence[Judge]
    ) -> None:
        self._form, self._name, self.label, self.old, self._keys = form, name, label, old, keys
        model_box, name_box, self._address_box, self._key_box = st.columns([8, 4, 6, 5])
        self.places = {"model": Place(label, model_box), "name": Place(f"{label}, name", name_box)}
        self.places["api_base"] = Place(f"{label}, server address", self._address_box)
        self.model: str = (self._choose_model(offered) or "").strip()
        self._fields: Fields = stated(old) | {"model": self.model}
        self._endpoint: Judge | None = None
        self.judge: Judge | None = None
        """Set by `finish`, unless the row is empty or has a problem."""
        self._choose_name()
        self._is_hosted = bool(self.model) and self.outline.can.backend == "hosted"
        if self._is_hosted:
            self._choose_address()
            take_key(form.key(f"{name}/key"), keys, self._endpoint)
            with st.expander("Limits and price"):
                self._choose_limits_and_price()
        elif old and old.model != self.model:
            self._fields = {field: value for field, value in self._fields.items() if field not in _OF_A_SERVER}

    @property
    def outline(self) -> Judge:
        """Enough to tell what the model can do, whatever is wrong with the row."""
        return Judge.model_construct(model=self.model, name=self._fields["name"])

    def _choose_model(self, offered: Sequence[Judge]) -> str | None:
        box = self.places["model"].box
        model: str | None = self._form.field(
            box.selectbox,
            self.label,
            f"{self._name}/model",
            self.old and self.old.model,
            optional=True,
            options=dict.fromkeys(judge.model for judge in (self.old, *offered) if judge),
            accept_new_options=True,
            placeholder="Choose, or type provider/model",
        )
        if notice := download_notice(model or ""):
            with box:
                note(notice)
        return model

    def _choose_name(self) -> None:
        """A name that only said which model it was goes with that model."""
        usual, old = _usual_name(self.model), self.old
        stored = old.name if old and old.name != _usual_name(old.model) else ""
        if old and stored in (judge.name for judge in SUGGESTED):
            stored *= family(old) == family(Judge.model_construct(model=self.model, name=usual))
        box = self.places["name"].box
        typed = self._form.field(box.text_input, "Name", f"{self._name}/name", stored, placeholder=usual)
        self._fields["name"] = typed.strip() or usual

    def _choose_address(self) -> None:
        form, old, shown = self._form, self.old, self.old and self.old.api_base
        address = form.field(
            self._address_box.text_input,
            "Server address (optional)",
            f"{self._name}/address",
            shown or "",
            placeholder="http://127.0.0.1:11434/v1",
        )
        self._fields = changed(self._fields, {"api_base": shown}, {"api_base": address.strip() or None})
        where = {"model": self.model, "name": "any", "api_base": self._fields.get("api_base")}
        if not (endpoint := form.checked(Judge, where, self.places)):
            return
        if old and old.api_key_env:
            is_moved = address_of(old) != address_of(endpoint)
            if is_moved or form.changes.get(f"{self._name}/needs no key"):
                del self._fields["api_key_env"]
            if is_moved:
                with self._address_box:
                    note("Its key is not sent to the new address.")
        with form.catching(self.places["api_base"]):
            self._keys.resolve(endpoint)
            self._endpoint = endpoint.model_copy(update={"api_key_env": self._fields.get("api_key_env")})

    def _choose_limits_and_price(self) -> None:
        form, boxes, old = self._form, iter([*st.columns(3), *st.columns(3)]), self.old or self.outline
        limits, prices = {}, {}
        for field, label in _LIMITS.items():
            self.places[field] = Place(f"{self.label}, {label.lower()}", box := next(boxes))
            empty = str(Judge.model_fields[field].default or "No limit")
            limits[field] = form.number(box, label, f"{self._name}/{field}", getattr(old, field), 1, empty)
        # A price is that of one model.
        price = old.price if old.model == self.model else None
        for side in ("input", "output"):
            self.places[f"price.{side}"] = Place(f"{self.label}, limits and price", box := next(boxes))
            label, stored = f"$ a million {side} tokens", getattr(price, side, None)
            prices[side] = form.number(box, label, f"{self._name}/{side}", stored, 0.01, "As listed")
        empty_sides = [side for side, value in prices.items() if value is None]
        if len(empty_sides) == 1:
            form.problem(self.places[f"price.{empty_sides[0]}"], "Give both prices, or neither. A free side is 0.")
        shown = {**dict(old), "price": stated(old.price) or None}
        self._fields = changed(self._fields, shown, {**limits, "price": None if empty_sides else prices})

    def finish(self) -> None:
        if self._is_hosted:
            with self._key_box:
                self._show_key()
        if self.model and (self._endpoint or not self._is_hosted):
            self.judge = self._form.checked(Judge, self._fields, self.places)

    def _show_key(self) -> None:
        endpoint, keys, name = self._endpoint, self._keys, self._form.key(f"{self._name}/key")
        key_box(name, keys, endpoint)
        if endpoint is None:
            return
        if keys.is_typed(endpoint) and endpoint.api_base:
            # So that the key is asked for once the app has stopped, and can be kept in .env.
            self._fields["api_key_env"] = variable_of(endpoint)
        if keys.is_typed(endpoint) or endpoint.api_key_env:
            done = "The key is removed." + " Save, if this model needs none." * bool(endpoint.api_key_env)
            actions.button("Remove the key", self._remove_key, done=done, key=f"{name}/remove", type="tertiary")

    def _remove_key(self) -> None:
        if self._endpoint:
            self._keys.remove(self._endpoint)
            if self._endpoint.api_key_env:
                self._form.set(f"{self._name}/needs no key", True)


def _usual_name(model: str) -> str:
    return model.rsplit("/", 1)[-1][:100]
