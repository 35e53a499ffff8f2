"""Totals and grades, and how they move with strictness."""

from functools import partial

import streamlit as st
from markupsafe import Markup

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import Ratings
from calibrator.core.records import Version
from calibrator.core.rubric import Rubric, Total
from calibrator.core.totals import Totals, agreement_on_totals, total_up
from calibrator.core.words import plural
from calibrator.export.scores import ratings_as_file, totals_as_file
from calibrator.files.grades import read_grades, written_grades
from calibrator.files.yaml import validate
from calibrator.present import totals as shown
from calibrator.present import wording
from calibrator.present.markup import div, text
from calibrator.stats.arrays import defined
from calibrator.ui import actions
from calibrator.ui.caching import cached
from calibrator.ui.downloads import SampleTables, offer_report
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, explained, note, show, show_lapses
from calibrator.ui.paging import one_page
from calibrator.ui.scoring import offer_scoring
from calibrator.ui.session import PageState
from calibrator.ui.version_choice import choose_version
from calibrator.workbench import Workbench

ROWS_A_PAGE = 25

_ORDERS = ("Highest total first", "Lowest total first", "Judges furthest apart first")


@cached()
def _scored_versions(workbench: Workbench, stamp: object) -> list[int]:
    return workbench.scored_versions()


@cached()
def _in_full(workbench: Workbench, version: int, stamp: object, _project: PageState) -> Ratings:
    return _project.scores(version).scored_in_full(_project.versions[version - 1].rubric.names)


@cached()
def _totals(workbench: Workbench, version: int, stamp: object, rule: Total, _rubric: Rubric, _of: Ratings) -> Totals:
    return total_up(_rubric, _of, rule)


@cached()
def _agreement(workbench: Workbench, version: int, stamp: object, rule: Total, _rubric: Rubric, _of: Ratings) -> Markup:
    totals, units = _totals(workbench, version, stamp, rule, _rubric, _of), workbench.units(_of.samples)
    if not (_of.is_aligned and totals.judges[1:]):
        return shown.agreement_card(totals, units)
    own = agreement_on_totals(rule, total_up(_rubric, _of.as_given(), rule).totals, totals.judges, units)[0]
    return div(shown.agreement_card(totals, units), text(wording.own_totals(own), "soft"), css="stack")


def page(project: PageState) -> None:
    workbench, scored = project.workbench, _scored_versions(project.workbench, project.replies_stamp)
    with st.container():
        version = choose_version(project, scored, "totals")
    rubric, source = version.rubric, (workbench, version.number, project.scores_stamp)
    ratings = _in_full(*source, project)
    with st.container():
        _say_what_is_unscored(project, version, len(ratings.samples))
    if not scored:
        return
    if not rubric.has_totals:
        note("There are no totals, since categories cannot be added up and nothing else has a weight.")
        if ratings.samples:
            _downloads(project, version, ratings, None)
        return
    rule = _rule_form(project, version)
    if not ratings.samples:
        return
    totals, saved = (_totals(*source, own, rubric, ratings) for own in (rule, rubric.total or Total()))
    show(shown.outcomes_card(rubric, totals, saved), _agreement(*source, rule, rubric, ratings))
    _by_sample(totals, saved, project)
    _downloads(project, version, ratings, totals)


def _say_what_is_unscored(project: PageState, version: Version, scored: int) -> None:
    count = len(project.workbench.samples)
    if project.busy:
        if not scored:
            note("Totals appear once the judges have finished.")
        return
    if scored == count and project.workbench.is_computed(version.rubric):
        return
    title = f"Totals appear once the judges have scored version {version.number}"
    if scored == count:
        title = "The computed dimensions are yet to be worked out"
    elif scored:
        title = f"{scored:,} of {plural(count, 'sample')} are scored in full under version {version.number}"
    sealed = (
        "Scoring them all opens those that are sealed for a calibration's final result, so finish calibrating first."
    )
    callout("info", title, "" if project.run and project.run.sealed else sealed)
    # Only on request, since working out the estimate looks up every rating.
    if st.toggle("See what scoring them all would cost"):
        offer_scoring(project, "Score every sample", version.number)


def _rule_form(project: PageState, version: Version) -> Total:
    """The rule as entered, or the version's own while that cannot be read."""
    form, saved = Form("totals"), version.rubric.total or Total()
    strictness, bands, mark = st.columns([3.8, 2.9, 1.3], gap="medium")
    temperature = form.field(
        strictness.slider, "Temperature: 0.1 strict, 0.5 mean, 1 lenient", "temperature", saved.temperature,
        min_value=0.1, max_value=1.0, step=0.05,
        help="A strict total leans to a sample's weakest dimension, and a lenient one to its best. No model is called.",
    )  # fmt: skip
    penalty = form.field(strictness.checkbox, "Lower a total by its share of bottom scores", "penalty", saved.penalty)
    written, example = written_grades(saved.grades), "None. For example: A 4, B 3, C 1"
    typed = form.field(bands.text_input, "Grades, each with its lowest total", "grades", written, placeholder=example)
    passing = form.field(
        mark.number_input,
        "Pass mark",
        "pass",
        saved.pass_mark,
        optional=True,
        step=0.5,
        format="%g",
        placeholder="None",
    )
    fields = {**saved.model_dump(), "temperature": round(temperature, 10), "penalty": penalty, "pass": passing}
    with st.container():
        try:
            fields["grades"] = saved.grades if typed == written else read_grades(typed)
            edited = validate({**dict(version.rubric), "total": fields}, Rubric, "")
        except CalibratorError as error:
            callout(
                "warn", f"This rule cannot be used, so the figures follow version {version.number}'s", explained(error)
            )
            return saved
        if edited.total and edited.total != saved:
            _offer_keeping(project, version, edited, form)
    return edited.total or saved


def _offer_keeping(project: PageState, version: Version, edited: Rubric, form: Form) -> None:
    def keep() -> Version:
        kept = project.workbench.keep(edited)
        form.forget()
        return kept

    row, is_current = (
        st.container(horizontal=True, vertical_alignment="center"),
        version.number == project.version.number,
    )
    below = st.container()
    with row:
        actions.button(
            "Keep these as a new version",
            keep,
            done=lambda kept: f"Kept as version {kept.number}. No rating changed.",
            outcome_in=below,
            disabled=project.busy or not is_current,
        )
        st.button("Undo these changes", type="tertiary", on_click=form.forget)
        note("Not kept yet." if is_current else "To keep them, choose the current version above.")
    if is_current:
        show_lapses("If you keep them", project.workbench.lapses(edited))


def _by_sample(totals: Totals, saved: Totals, project: PageState) -> None:
    st.header("Samples", anchor=False)
    order, which, search, where = st.columns([3, 3, 2, 2])
    keys = dict(zip(_ORDERS, (totals.panel, -totals.panel, totals.spread), strict=True))
    rows = shown.highest_first(keys[order.selectbox("Order", _ORDERS[: 2 + bool(totals.judges[1:])])])
    kinds = [*(f"Graded {name}" for name in totals.rule.grades), *[shown.NO_GRADE] * bool(totals.rule.grades)]
    kinds += ["Failing"] * (totals.rule.pass_mark is not None) + ["Changed by this rule"] * (totals.rule != saved.rule)
    if kind := which.selectbox("Show", [*kinds, "With no total"], None, placeholder="All"):
        now, before = totals.panel, saved.panel
        rows = [row for row in rows if kind in _kinds(totals.rule, defined(now[row]), saved.rule, defined(before[row]))]
    if words := search.text_input("Search text and ids").casefold():
        ids = totals.sample_ids
        rows = [row for row in rows if words in f"{ids[row]} {project.texts[ids[row]]}".casefold()]
    if not rows:
        return note("No sample fits these filters. Widen them to see more.")
    with where:
        rows = one_page(rows, ROWS_A_PAGE, "Rows")
    show(shown.samples_table(totals, rows, project.texts, saved))
    return note("Each dimension's column is the judges' mean.")


def _kinds(rule: Total, total: float | None, saved: Total, before: float | None) -> set[str]:
    if total is None:
        return {"With no total"}
    sides = [(say(rule, total), say(saved, before)) for say in (shown.grade_name, shown.verdict)]
    (name, _), (passes, _) = sides
    changed = any(now and was and now != was for now, was in sides)
    graded = name if name == shown.NO_GRADE else f"Graded {name}"
    return {graded, "Failing" * (passes == "no"), "Changed by this rule" * changed}


def _downloads(project: PageState, version: Version, ratings: Ratings, totals: Totals | None) -> None:
    number, is_kept = version.number, totals is None or totals.rule == (version.rubric.total or Total())
    row, tables = st.container(horizontal=True), SampleTables(sample.id for sample in ratings.samples)
    with row:
        if totals:
            name = f"totals-v{number}{'' if is_kept else '-rule-not-kept'}"
            tables.offer("Download the totals", partial(totals_as_file, totals, version), name)
        tables.offer("Download the ratings", partial(ratings_as_file, ratings, number), f"ratings-v{number}")
        offer_report(project.workbench, number)
    if not is_kept:
        note(f"The totals follow the rule above, and their file says so. The report follows version {number}'s rule.")
