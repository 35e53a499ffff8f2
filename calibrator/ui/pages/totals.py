"""Totals and grades, and how they move with strictness."""

from collections import Counter

import numpy as np
import pandas as pd
import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import Ratings
from calibrator.core.rubric import Rubric, Total
from calibrator.core.spending import Estimate
from calibrator.core.totals import Totals, agreement_on_totals, grade, passes, rounded, total_columns, total_up
from calibrator.core.words import number, plural
from calibrator.export.ratings import COLUMNS, as_csv, rating_row
from calibrator.files.yaml import validate
from calibrator.present import figures, wording
from calibrator.present.markup import card, div, table, text
from calibrator.stats.arrays import defined
from calibrator.ui import forms
from calibrator.ui.markup import callout, explained, note, show
from calibrator.ui.session import PageState, attempt
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

ROWS_LISTED = 500


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Workbench: id})
def _estimate(workbench: Workbench, stamp: object) -> Estimate:
    return workbench.estimate_scoring()


def page(project: PageState) -> None:
    ratings, rubric = project.scores(project.version.number), project.version.rubric
    uncomputed = not project.workbench.is_computed(rubric)
    columns = (column for name in rubric.names for column in ratings.outcomes[name].values())
    scored = sum(all(v.was_asked for v in row) for row in zip(*columns, strict=True))
    with st.container():
        if not project.busy and (uncomputed or scored < len(project.workbench.samples)):
            _offer_scoring(project, scored)
    if not ratings.samples:
        return
    if not any(part.weight > 0 for part in rubric.summed):
        note("There are no totals, since categories cannot be added up and nothing else has a weight.")
        _download_ratings(ratings, project.version.number)
        return
    try:
        edited = _rule_form(rubric)
    except CalibratorError as error:
        callout("warn", "Not finished yet", explained(error))
        return
    totals, saved = total_up(edited, ratings), total_up(rubric, ratings)
    if edited.total != (rubric.total or Total()) and st.button("Keep these as a new version", disabled=project.busy):
        attempt(lambda: project.workbench.keep(edited), "The totals' rule is kept.")
        st.rerun()
    units = project.workbench.units(ratings.samples)
    show(_outcomes(edited, totals, saved), _agreement(totals, units))
    if ratings.is_aligned and len(totals.judges) > 1:
        own = total_up(edited, ratings.as_given())
        note(wording.own_totals(agreement_on_totals(own.rule, own.totals, own.judges, units)[0]))
    _by_sample(totals, saved, project)
    with st.container(horizontal=True):
        st.download_button(
            "Download the totals", lambda: as_csv(total_columns(rubric), totals.rows()), "totals.csv", on_click="ignore"
        )
        _download_ratings(ratings, project.version.number)


def _download_ratings(ratings: Ratings, version: int) -> None:
    st.download_button(
        "Download the ratings",
        lambda: as_csv(COLUMNS, (rating_row(rating, version) for rating in ratings)),
        "ratings.csv",
        on_click="ignore",
    )


def _offer_scoring(project: PageState, scored: int) -> None:
    if forms.ask_for_missing_keys(project.workbench):
        return
    samples = plural(len(project.workbench.samples), "sample")
    callout(
        "info",
        f"{scored:,} of {samples} are scored in full"
        if scored
        else "Totals appear once the judges have scored this version",
        "Scoring them all opens those that are sealed for a calibration's final result, so finish calibrating first.",
    )
    # Only on request, since working out the estimate looks up every rating.
    if st.toggle("See what scoring them all would cost"):
        note(wording.estimate_summary(_estimate(project.workbench, project.replies_stamp)))
        if st.button("Score every sample", type="primary"):
            project.start(Job(kind="score"))
            st.rerun()


def _rule_form(rubric: Rubric) -> Rubric:
    rule, key = rubric.total or Total(), rubric.content_hash
    strictness, bands, mark = st.columns([3, 3, 1.3], gap="medium")
    temperature = strictness.slider(
        "Temperature: 0.1 is strict, 0.5 the mean, 1 lenient",
        0.1, 1.0, rule.temperature, 0.05, key=f"temperature {key}",
        help="A strict total leans to a sample's weakest dimension, and a lenient one to its best. No model is called.",
    )  # fmt: skip
    penalty = strictness.checkbox("Lower a total by its share of bottom scores", rule.penalty, key=f"penalty {key}")
    written = ", ".join(f"{name} {lowest:g}" for name, lowest in rule.grades.items())
    typed = bands.text_input(
        "Grades, each with its lowest total",
        written,
        key=f"grades {key}",
        placeholder="None. For example: A 4, B 3, C 1",
    )
    entries = [entry.strip().rpartition(" ") for entry in typed.replace("，", ",").split(",") if entry.strip()]
    if typed != written and len({name for name, _, _ in entries} - {""}) < len(entries):
        raise CalibratorError("Write each grade once, then a space and its lowest total, as in: A 4, B 3, C 1")
    fields = {
        "temperature": temperature,
        "penalty": penalty,
        "grades": rule.grades if typed == written else {name: lowest for name, _, lowest in entries},
        "pass": mark.number_input("Pass mark", value=rule.pass_mark, key=f"pass {key}", placeholder="None"),
    }
    return validate({**dict(rubric), "total": {**rule.model_dump(), **fields}}, Rubric, "The totals")


def _outcomes(rubric: Rubric, totals: Totals, saved: Totals) -> object:
    rule, (low, high) = totals.rule, rubric.total_scale
    panel = [total for total in map(defined, totals.panel) if total is not None]
    counts = Counter(grade(rule, total) for total in panel)
    before = Counter(grade(rule, total) for total in map(defined, saved.panel) if total is not None)
    rows = [
        (
            name or "Below all",
            figures.progress_bar(counts[name], len(panel)),
            f"{counts[name]:,}",
            _change(counts[name] - before[name]),
        )
        for name in (*rule.grades, *[None] * bool(rule.grades and counts[None]))
    ]
    mean = f"The mean total is {number(float(np.mean(panel)) if panel else None)}, on {low:g} to {high:g}."
    passed = f"{sum(bool(passes(rule, t)) for t in panel):,} of {len(panel):,} pass." * (rule.pass_mark is not None)
    missing = len(totals.sample_ids) - len(panel)
    gaps = (
        text(f"No total for {plural(missing, 'sample')}, where a rating is missing or nothing applies.", "soft")
        if missing
        else ""
    )
    return card(
        text("Grades" if rows else "Totals", "title"),
        table((), rows, "bars") if rows else "",
        text(mean),
        text(passed) if passed else "",
        gaps,
    )


def _change(difference: int) -> object:
    return div(f"{difference:+,}" if difference else "", css="soft whole")


def _agreement(totals: Totals, units: list[int]) -> object:
    if len(totals.judges) < 2:
        return ""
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


def _by_sample(totals: Totals, saved: Totals, project: PageState) -> None:
    st.header("Samples, highest total first", anchor=False)
    rows = np.argsort(-np.nan_to_num(totals.panel, nan=-np.inf), kind="stable")[:ROWS_LISTED]
    rule, breakdown = totals.rule, totals.scores.mean(axis=1)[rows]
    now, before = ([defined(total) for total in side.panel[rows]] for side in (totals, saved))

    def graded(total: float | None, earlier: float | None) -> str:
        return " → ".join(dict.fromkeys(filter(None, (grade(saved.rule, earlier), grade(rule, total)))))

    columns: dict[str, object] = {
        "id": [totals.sample_ids[row] for row in rows],
        "total": [rounded(rule, total, 2) for total in now],
    }
    if rule.grades:
        columns["grade"] = list(map(graded, now, before))
    columns["judges apart"] = totals.spread[rows].round(2)
    columns |= {f"part {n}": column.round(2) for n, column in enumerate(breakdown.T)}
    columns["text"] = [wording.snippet(project.texts[totals.sample_ids[row]], 120) for row in rows]
    labels = {f"part {n}": st.column_config.NumberColumn(name) for n, name in enumerate(totals.names)}
    labels["total"] = st.column_config.NumberColumn(format="plain")
    st.dataframe(pd.DataFrame(columns), hide_index=True, column_config=labels, placeholder="none")
    shown = f" The first {ROWS_LISTED:,} are listed; the download has all." * (len(totals.sample_ids) > ROWS_LISTED)
    note(f"Each dimension's column is the judges' mean.{shown}")
