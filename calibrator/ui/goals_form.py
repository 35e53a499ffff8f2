"""The thresholds and the budget, for a new project and an existing one alike. Each form gives its stated fields."""

from typing import NamedTuple

import streamlit as st

from calibrator.core.settings import Budget, Stop
from calibrator.files.settings_edits import Fields, stated
from calibrator.ui.forms import CheckedForm, Place, changed

_ABOUT_LABELS = "For categories. Once you set either, pass/fail goes by these two as well."
_ABOUT_BUDGET = "For all that the project ever spends. Work stops before passing it."


class _Number(NamedTuple):
    label: str
    step: float
    empty: str
    about: str | None = None


_THRESHOLDS = {
    "min_correlation": _Number(
        "Same order: correlation at least",
        0.05,
        f"{Stop().min_correlation:g}",
        "1 means that the judges rank all samples alike. On subjective qualities, 0.5 is usual.",
    ),
    "max_mad": _Number(
        "Points apart: mean gap at most", 0.05, "⅛ of the scale", "Left empty, it is 0.5 on a scale of 1 to 5."
    ),
    "max_rounds": _Number("Rounds of edits at most", 1, str(Stop().max_rounds)),
    "min_kappa": _Number("Categories: kappa at least", 0.05, f"{Stop().kappa_limit:g}", _ABOUT_LABELS),
    "min_agreed": _Number("Categories: share agreed at least", 0.05, f"{Stop().agreed_limit:g}", _ABOUT_LABELS),
}
_BUDGET = {
    "dollars": _Number("Budget in dollars", 1.0, "None", _ABOUT_BUDGET),
    "tokens": _Number("Budget in tokens", 100_000, "None", _ABOUT_BUDGET),
}


def thresholds_form(form: CheckedForm, old: Stop) -> Fields:
    return _numbers(form, old, _THRESHOLDS)


def budget_form(form: CheckedForm, old: Budget) -> Fields:
    return _numbers(form, old, _BUDGET)


def _numbers(form: CheckedForm, old: Stop | Budget, numbers: dict[str, _Number]) -> Fields:
    boxes = [box for _ in range(0, len(numbers), 3) for box in st.columns(3)]
    places = {name: Place(number.label, box) for (name, number), box in zip(numbers.items(), boxes, strict=False)}
    entered = {
        name: form.number(places[name].box, own.label, name, getattr(old, name), own.step, own.empty, help=own.about)
        for name, own in numbers.items()
    }
    fields = changed(stated(old), dict(old), entered)
    form.checked(type(old), fields, places)
    return fields
