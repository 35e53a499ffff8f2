"""Which version of the rubric a page's figures come from."""

from collections.abc import Collection

import streamlit as st

from calibrator.core.records import Version
from calibrator.present import wording
from calibrator.ui.markup import note
from calibrator.ui.session import PageState


def choose_version(project: PageState, rated: Collection[int], what: str, also: Collection[int] = ()) -> Version:
    """By default, the newest of the versions that have the `rated` figures, or the current one if none has.

    The current one can be chosen even so, like any in `also`. The page then offers to rate it, and shows no figure.
    `what` names the figures, as in "ranking".
    """
    current = project.version.number
    numbers = sorted({*rated, *also, current}, reverse=True)
    if numbers == [current]:
        return project.version

    def title(number: int) -> str:
        marks = ["current"] * (number == current) + [f"no {what} yet"] * (number not in rated)
        edit = wording.snippet(project.versions[number - 1].edit, 50)
        return ", ".join([f"Version {number}", *marks]) + f" · {edit}"

    # A new version, or ratings for another one, make a new widget, which starts at the newest again.
    key = f"version of the {what} {current} {sorted(rated)}"
    number = st.selectbox("Version", numbers, numbers.index(max(rated, default=current)), title, key=key, width=520)
    if number != current and number in rated:
        state = "" if current in rated else f", and has no {what} yet. Choose it above to see what that would cost"
        note(f"This page shows the {what} under version {number}. Version {current} is the current one{state}.")
    return project.versions[number - 1]
