"""Buttons that act once, and say beside themselves how it went.

    actions.button("Save", lambda: workbench.change_settings(**changes), done="The settings are saved.")
    actions.button("Calibrate", lambda: project.start(Job(kind="run")), type="primary")

An outcome stays until the user next does anything, so it is never about an earlier state. If its button is no longer
drawn, it shows at the top of the page.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from calibrator.core.errors import CalibratorError
from calibrator.present.markup import Tone
from calibrator.ui.markup import callout, explained
from calibrator.ui.session import TURN, go_to

# Only the browser knows a double click from two clicks: by the second, another control may stand in the same place.
# Lists open on pointer events, which carry no count of clicks, so for those it goes by time and place.
IGNORE_DOUBLE_CLICKS = """<script>
window.calibratorClicks ??= event => {
    const first = window.calibratorClick || {};
    const isRightAfter = 1000 > event.timeStamp - first.timeStamp
        && 4 > Math.hypot(event.x - first.x, event.y - first.y);
    if (event.target.closest('[data-testid="stButton"]')) {
        if (event.type !== "click") return;
        if (event.detail > 1) event.stopPropagation();
        window.calibratorClick = event.detail && event;
    } else if (isRightAfter) {
        event.stopPropagation();
        event.preventDefault();
    }
};
for (const type of ["pointerdown", "mousedown", "click"])
    document.addEventListener(type, window.calibratorClicks, true);
</script>"""


@dataclass
class _Log:
    """Changed in place, since any use of the session state may end the run between an action and its record."""

    outcomes: dict[str, tuple[Tone, str, str]] = field(default_factory=dict)
    shown: set[str] = field(default_factory=set)
    presses: Counter[str] = field(default_factory=Counter)


def _log() -> _Log:
    log: _Log = st.session_state.setdefault("actions", _Log())
    return log


def button(
    label: str,
    action: Callable[[], object],
    *,
    done: str | Callable[[Any], str] = "",
    then: str | None = None,
    key: str | None = None,
    outcome_in: DeltaGenerator | None = None,
    **options: Any,
) -> None:
    """Runs `action` when clicked, and draws the page afresh. Other arguments go to `st.button`.

    The action runs here rather than in a callback, so it sees what was typed just before the click.
    `done` is said on success; a function gets the action's result. `then` names the page to go to on success.
    `key` is the label unless given. Put in it what the button acts on, and a late click cannot land on something else.
    `outcome_in` is a container for the outcome, such as one under a row of buttons.
    """
    key, log = key or label, _log()
    # A click made while the action ran belongs to a button that no longer exists.
    if st.button(label, key=f"{key}/{log.presses[key]}", **options):
        log.presses[key] += 1
        if _attempt(log, key, action, done) and then:
            go_to(then)
        st.rerun()
    if key in log.outcomes:
        with outcome_in or st.container():
            outcome(key)


def answer(row: str, label: str, action: Callable[[], object], *, key: str, **options: Any) -> None:
    """One of a row of buttons, of which the first click counts. `outcome(row)` shows how it went.

    It acts on what the user saw, even if another tab has since moved the page on and it would not be drawn again.
    """
    log = _log()
    presses = log.presses[row]

    def act() -> None:
        if log.presses[row] == presses:
            log.presses[row] += 1
            _attempt(log, row, action, "")

    st.button(label, key=f"{key}/{presses}", on_click=act, **options)


def attempt(key: str, action: Callable[[], object], done: str | Callable[[Any], str] = "") -> bool:
    """For a callback, such as a field that is saved at once. True on success. `outcome(key)` shows how it went."""
    return _attempt(_log(), key, action, done)


def _attempt(log: _Log, key: str, action: Callable[[], object], done: str | Callable[[Any], str]) -> bool:
    log.outcomes.pop(key, None)
    try:
        with TURN:
            result = action()
    except CalibratorError as error:
        log.outcomes[key] = ("bad", "That did not work", explained(error))
        return False
    if said := done(result) if callable(done) else done:
        log.outcomes[key] = ("good", said, "")
    return True


def say(key: str, tone: Tone, title: str, body: str = "") -> None:
    """An outcome in the caller's own words. An action may give its own button's key."""
    _log().outcomes[key] = (tone, title, body)


def outcome(key: str) -> None:
    """Shows here what `attempt` or `say` left under that key, if anything."""
    log = _log()
    if key in log.outcomes and key not in log.shown:
        log.shown.add(key)
        callout(*log.outcomes[key])


@contextmanager
def reporting() -> Iterator[None]:
    """Around a page. A run that is cut short keeps its outcomes for the next."""
    log, top = _log(), st.empty()
    log.shown.clear()
    yield
    if homeless := [key for key in log.outcomes if key not in log.shown]:
        with top.container(key="in-sight-outcomes"):
            for key in homeless:
                outcome(key)
    log.outcomes.clear()
