"""Totals and grades, for the app and the report alike."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from calibrator.core.rubric import Rubric, Total
from calibrator.core.totals import Totals, agreement_on_totals, grade, passes, rounded
from calibrator.core.words import half_up, number, plural
from calibrator.files.grades import written_grades
from calibrator.present import figures, wording
from calibrator.present.markup import card, div, table, text
from calibrator.stats.arrays import Floats, defined

NO_GRADE = "Below every grade"


def grade_name(rule: Total, total: float | None) -> str:
    """Empty where there is no total, or there are no grades."""
    return "" if total is None or not rule.grades else grade(rule, total) or NO_GRADE


def verdict(rule: Total, total: float | None) -> str:
    return {None: "", True: "yes", False: "no"}[passes(rule, total)]


def rule_card(rubric: Rubric, rule: Total) -> Markup:
    lean = "the weighted mean" if rule.temperature == 0.5 else "strict" if rule.temperature < 0.5 else "lenient"
    rows = [
        ("Scale", "{:g} to {:g}".format(*rubric.total_scale)),
        ("Temperature", f"{rule.temperature:g}, which is {lean}"),
        ("Bottom scores", "Lower the total by their share" if rule.penalty else "Carry no further penalty"),
        ("Grades, with their lowest totals", written_grades(rule.grades) or "None"),
        ("Pass mark", "None" if rule.pass_mark is None else f"{rule.pass_mark:g}"),
    ]
    return card(text("Total", "title"), table((), rows, "labelled"))


def outcomes_card(rubric: Rubric, totals: Totals, before: Totals | None = None) -> Markup:
    """How many samples get each grade and pass, and how that differs from `before`."""
    rule, (low, high) = totals.rule, rubric.total_scale
    panel = [total for total in map(defined, totals.panel) if total is not None]
    missing = len(totals.sample_ids) - len(panel)
    gaps = f"No total for {plural(missing, 'sample')}, where a rating is missing or nothing applies." * bool(missing)
    if not panel:
        return card(text("Totals", "title"), text(gaps))
    counts = Counter(grade_name(rule, total) for total in panel)
    was = (
        Counter(grade_name(before.rule, defined(t)) for t in before.panel) if before and before.rule.grades else counts
    )
    rows = [
        (name, figures.progress_bar(counts[name], len(panel)), f"{counts[name]:,}", _change(counts[name] - was[name]))
        for name in (*rule.grades, *[NO_GRADE] * bool(rule.grades and counts[NO_GRADE]))
    ]
    passed = f"{sum(bool(passes(rule, t)) for t in panel):,} of {len(panel):,} pass." * (rule.pass_mark is not None)
    return card(
        text("Grades" if rows else "Totals", "title"),
        table((), rows, "bars") if rows else "",
        text(f"The mean total is {number(half_up(float(np.mean(panel)), 2))}, on {low:g} to {high:g}."),
        text(passed) if passed else "",
        text(gaps, "soft") if gaps else "",
    )


def _change(difference: int) -> Markup:
    return div(f"{difference:+,}" if difference else "", css="soft whole")


def agreement_card(totals: Totals, units: Sequence[int]) -> Markup:
    if len(totals.judges) < 2 or np.isnan(totals.totals).all():
        return Markup()
    on_totals, on_grades = agreement_on_totals(totals.rule, totals.totals, totals.judges, units)
    header = ["Judges", "Totals", "Same order? (correlation, 95%)", "Points apart", "Agreement (CCC)"]
    rows = [
        [
            f"{pair.a} and {pair.b}",
            f"{pair.n:,}",
            wording.with_interval(pair.pearson, pair.intervals.get("pearson")),
            *map(number, (pair.mad, pair.ccc)),
        ]
        for pair in on_totals.pairs
    ]
    header += ["Same grade", "Weighted kappa"] if on_grades else []
    for row, grades in zip(rows, on_grades, strict=False):
        row += ["undefined" if grades.same is None else f"{grades.same:.0%}", number(grades.kappa)]
    key = "CCC is 1 for identical totals" + ", and kappa for identical grades" * bool(on_grades)
    return card(text("Do the judges agree?", "title"), table(header, rows), text(f"{key}.", "soft"))


def highest_first(values: Floats) -> list[int]:
    """Rows, with those that have no value last."""
    rows: list[int] = np.argsort(-np.nan_to_num(values.round(9), nan=-np.inf), kind="stable").tolist()
    return rows


def samples_table(
    totals: Totals, rows: Sequence[int], texts: Mapping[str, str] | None = None, before: Totals | None = None
) -> Markup:
    """The panel's figures for these rows. A grade or a pass that differs from `before` shows both."""
    rule, panel, spread = totals.rule, totals.panel, totals.spread
    earlier = (before or totals).rule, (before or totals).panel
    outcomes = {"Grade": grade_name} if rule.grades else {}
    outcomes |= {} if rule.pass_mark is None else {"Passes": verdict}
    apart = len(totals.judges) > 1

    def cells(row: int) -> list[object]:
        total, sample = defined(panel[row]), totals.sample_ids[row]
        sides = ((say(earlier[0], defined(earlier[1][row])), say(rule, total)) for say in outcomes.values())
        shown = rounded(rule, total, 2)
        return [
            wording.snippet(sample, 40),
            "none" if shown is None else number(shown) if shown == half_up(shown, 2) else f"{shown:.12g}",
            *(f"{was} → {now}" if was and was != now else now for was, now in sides),
            *map(_short, (*[spread[row]] * apart, *totals.scores[row].mean(axis=0))),
            wording.snippet(texts[sample], 120) if texts else "",
        ]

    header = ["Id", "Total", *outcomes, *["Judges apart"] * apart, *totals.names, "Text" if texts else ""]
    return div(table(header, map(cells, rows), "lines"), style="overflow-x: auto")


def _short(value: float) -> str:
    return "none" if np.isnan(value) else number(half_up(value, 2))
