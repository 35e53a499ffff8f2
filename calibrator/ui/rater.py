"""Who is at the keyboard. It is chosen once, for every page on which a person rates, compares or rules."""

import streamlit as st

from calibrator.ui import actions
from calibrator.workbench import Workbench

_NEW = ""


def current(workbench: Workbench) -> str:
    """This tab's choice, else the one in its address, else the project's latest. Two tabs can be two people."""
    names = workbench.raters()
    given = (st.session_state.get(f"rater in {workbench.folder}"), st.query_params.get("rater"))
    return _hold(workbench, next((name for name in given if name in names), names[0]))


def _hold(workbench: Workbench, name: str) -> str:
    st.session_state[f"rater in {workbench.folder}"] = name
    if st.query_params.get("rater") != name:
        st.query_params["rater"] = name
    return name


def choose(workbench: Workbench, place: str = "") -> str | None:
    """None while a new name is being given, so that nothing can be recorded under the old one meanwhile.

    Nothing can be typed into the list, where it would be dropped. `place` tells apart two choosers on a page.
    """
    rater = current(workbench)

    def take(name: str) -> None:
        _hold(workbench, workbench.choose_rater(name))
        st.session_state["rater choices"] = st.session_state.get("rater choices", 0) + 1

    # Each choice makes the list anew, so that it leaves “Someone else…” even for a name that it had.
    key = f"rater {place} {rater} {st.session_state.get('rater choices', 0)}"
    names = [*sorted(workbench.raters(), key=str.casefold), _NEW]

    def pick() -> None:
        if (name := st.session_state[key]) != _NEW:
            actions.attempt(key, lambda: take(name))

    def title(name: str) -> str:
        return name or "Someone else…"

    chosen = st.selectbox("You are", names, names.index(rater), title, key, on_change=pick, filter_mode=None, width=240)
    if chosen != _NEW:
        return rater
    with st.form(f"new {key}", border=False, width=360), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Your name", key=f"name of {key}", autocomplete="off")
        is_given = st.form_submit_button("Use this name", type="primary")
    if is_given and actions.attempt(key, lambda: take(name)):
        st.rerun()
    actions.outcome(key)
    return None
