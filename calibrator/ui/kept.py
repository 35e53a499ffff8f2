"""Fields and uploads that outlast not being drawn: an error above them, another page, Back.

    form = Form("settings")
    dollars = form.field(column.number_input, "Budget in dollars", "dollars", stored.dollars, optional=True, step=1.0)
    table = form.upload("Ratings", "ratings", type=["csv"])
    actions.button("Save", lambda: (save(form.changes), form.forget()), done="Saved.")

Only what the user changed is held, for this tab and this project. Every other field follows what is stored, which
Streamlit's own `persist_state` cannot do. A reload starts afresh: what must outlast one belongs in the store, or in the
address (`bind="query-params"`).
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.ui.markup import note

# Streamlit sends a text area when it loses the focus, and has no `live` for it. Back and a reload take no focus away.
SEND_TEXT_AS_TYPED = """<script>
if (!window.calibratorTyping) {
    const typing = window.calibratorTyping = {};
    const send = box => box.dispatchEvent(new FocusEvent("focusout", {bubbles: true}));
    const typed = event => {
        clearTimeout(typing.pause);
        // Half a Chinese word is no text yet.
        if (!event.isComposing && event.target.matches('[data-testid="stTextArea"] textarea'))
            typing.pause = setTimeout(send, 250, event.target);
    };
    for (const kind of ["input", "compositionend"]) document.addEventListener(kind, typed, true);
    window.addEventListener("beforeunload", () => send(document.activeElement));
}
</script>"""


@dataclass
class _Files:
    shown: list[UploadedFile] = field(default_factory=list)
    """Those in the uploader's own list."""
    earlier: list[UploadedFile] = field(default_factory=list)
    """Those that it forgot while it was not drawn."""


@dataclass
class _Held:
    changes: dict[str, Any] = field(default_factory=dict)
    files: dict[str, _Files] = field(default_factory=dict)
    times_emptied: int = 0
    renewals: Counter[str] = field(default_factory=Counter)
    shown: dict[str, Any] = field(default_factory=dict)
    """By key, the value that each widget had last."""


class Form:
    """Cheap to make: all forms of one name are the same form."""

    def __init__(self, name: str) -> None:
        self._key = f"{name}/{digest(str(st.session_state.get('project')))[:8]}"
        self._held: _Held = st.session_state.setdefault("kept", {}).setdefault(self._key, _Held())

    @property
    def changes(self) -> dict[str, Any]:
        """By name, the fields that the user set to something other than what is stored, whether drawn or not."""
        return dict(self._held.changes)

    def key(self, name: str) -> str:
        """For the session state."""
        return f"{self._key}/{name}"

    def set(self, name: str, value: object) -> None:
        """As if the user had entered it. It shows when the field is next drawn."""
        self._held.changes[name] = value

    def forget(self, prefix: str = "") -> None:
        """The fields whose names begin so follow the store again, and such uploads are emptied."""
        held = self._held
        held.changes = {name: value for name, value in held.changes.items() if not name.startswith(prefix)}
        if any(name.startswith(prefix) for name in held.files):
            held.files = {name: files for name, files in held.files.items() if not name.startswith(prefix)}
            held.times_emptied += 1

    def field(
        self,
        widget: Callable[..., Any],
        label: str,
        name: str,
        stored: Any,
        *,
        optional: bool = False,
        on_change: Callable[[Any], object] | None = None,
        **options: Any,
    ) -> Any:
        """Draws `widget`, such as `st.text_input` or `column.selectbox`, and gives its value.

        `stored` is the saved or default value itself, never an index. Other arguments go to the widget, by keyword.
        An `optional` number or choice can be cleared, to None; name that state with `placeholder`, not with an option.
        `on_change` gets the new value before the page is drawn, for a field that is saved at once.
        """
        held = self._held

        def remember() -> None:
            # Streamlit also calls this for a widget that is gone, when a late message still holds its last value.
            if (entered := st.session_state.get(key, held.shown[key])) != held.shown[key]:
                held.changes[name] = held.shown[key] = entered
                if on_change:
                    on_change(entered)

        if name in held.changes and held.changes[name] == stored:
            del held.changes[name]
        value, default = held.changes.get(name, stored), None if optional else stored
        if "options" in options:
            offered = options["options"] = list(options["options"])
            if not options.get("accept_new_options"):
                value = _among(offered, value, stored)
            if widget.__name__ in ("selectbox", "radio"):
                options["index"] = offered.index(default) if default in offered else None
        else:
            options["value"] = default
        key = self._widget_showing(name, value)
        return widget(label, key=key, on_change=remember, **options)

    def _widget_showing(self, name: str, value: object) -> str:
        """Its key. A value that the user did not enter gets a new widget: a click that is already on its way carries
        the old value, which in the same widget would count as entered, and be saved over another tab's."""
        held = self._held
        if st.session_state.get(self.key(f"{name}/{held.renewals[name]}"), value) != value:
            held.renewals[name] += 1
        if (key := self.key(f"{name}/{held.renewals[name]}")) not in st.session_state:
            st.session_state[key] = value
        held.shown[key] = value
        return key

    def upload(self, label: str, name: str, **options: Any) -> UploadedFile | None:
        """One file, which a later one replaces. Other arguments go to `st.file_uploader`; for a column, use `with`."""
        return next(iter(self._files(label, name, False, options)), None)

    def uploads(self, label: str, name: str, **options: Any) -> list[UploadedFile]:
        """Any number of files."""
        return self._files(label, name, True, options)

    def _files(self, label: str, name: str, many: bool, options: dict[str, Any]) -> list[UploadedFile]:
        files = self._held.files.setdefault(name, _Files())
        key = self.key(f"{name}/{self._held.times_emptied}")

        def remember() -> None:
            files.shown = _listed(st.session_state[key])

        now = _listed(st.file_uploader(label, key=key, on_change=remember, accept_multiple_files=many, **options))
        files.earlier += [file for file in files.shown if file not in now]
        files.earlier = [file for file in files.earlier if file not in now] if many or not now else []
        files.shown = now
        if files.earlier:
            with st.container(horizontal=True, vertical_alignment="center"):
                count = len(files.earlier)
                note(f"Using {files.earlier[0].name if count == 1 else plural(count, 'file')}, uploaded earlier.")
                st.button("Remove", key=f"{key}/remove", type="tertiary", on_click=files.earlier.clear)
        return files.earlier + now


def _among(offered: list[Any], value: Any, stored: Any) -> Any:
    """A choice that is not on offer just now gives way, and returns with its option."""
    if value is None or value in offered:
        return value
    return [one for one in value if one in offered] if isinstance(value, list) else stored


def _listed(given: Any) -> list[UploadedFile]:
    return [file for file in (given if isinstance(given, list) else [given]) if isinstance(file, UploadedFile)]
