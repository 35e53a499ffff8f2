"""Rank the samples from comparisons in pairs, by the judges and by people."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from calibrator.agreement.pairs import PairsReport
from calibrator.agreement.ranking import Ranked, Ranking, rank
from calibrator.core.errors import CalibratorError
from calibrator.core.spending import Estimate
from calibrator.core.words import plural
from calibrator.files.comparisons import Comparison
from calibrator.present import figures, pair_wording, wording
from calibrator.present.markup import div, table
from calibrator.ui import actions, pair_desk
from calibrator.ui.caching import cached
from calibrator.ui.downloads import SampleTables
from calibrator.ui.markup import callout, explained, note, show
from calibrator.ui.paging import one_page
from calibrator.ui.session import PageState
from calibrator.ui.version_choice import choose_version
from calibrator.ui.work import show_estimate
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

ITEMS_A_PAGE = 25


def page(project: PageState) -> None:
    views = {"See the ranking": _results, "Compare pairs": pair_desk.draw}
    # Not tabs, so that the judges' choices never reach the browser while someone is comparing.
    view = st.segmented_control(
        "View", list(views), default="See the ranking", required=True, label_visibility="collapsed"
    )
    views[view](project)


@cached()
def _compared(workbench: Workbench, latest: int, stamp: object) -> list[int]:
    """The versions under which the judges have compared."""
    return [number for number in range(1, latest + 1) if workbench.pairwise(number).is_begun()]


@cached()
def _estimate(workbench: Workbench, version: int, stamp: object) -> Estimate:
    return pair_desk.comparing(workbench, version).estimate()


@cached()
def _recalled(workbench: Workbench, version: int, stamp: object) -> list[Comparison]:
    return pair_desk.comparing(workbench, version).recall()


@cached()
def _report(workbench: Workbench, version: int, stamp: object, _project: PageState) -> PairsReport:
    """From parts that a person's choice leaves in the cache."""
    recalled = _recalled(workbench, version, _project.replies_stamp)
    return pair_desk.comparing(workbench, version).report(recalled, lambda: _project.scores(version))


def _offer(project: PageState) -> None:
    workbench, version = project.workbench, project.version.number
    try:
        estimate = _estimate(workbench, version, project.replies_stamp)
    except CalibratorError as error:
        return callout("warn", "The judges cannot compare yet", explained(error))
    if not estimate.first:
        return None
    pairs = plural(len(pair_desk.comparing(workbench, version).pairs), "pair")
    note(f"Each judge chooses the better sample in {pairs}, in both orders.")
    show_estimate(workbench, estimate)
    if not (project.run and project.run.sealed):
        note(
            "Comparing opens the samples that are sealed for a calibration's final result, so finish calibrating first."
        )
    return actions.button("Have the judges compare", lambda: project.start(Job(kind="compare")), type="primary")


def _results(project: PageState) -> None:
    if project.busy:
        return note("The ranking appears when the work has ended.")
    workbench, current = project.workbench, project.version.number
    version = choose_version(project, _compared(workbench, current, project.replies_stamp), "ranking").number
    report = _report(workbench, version, (project.replies_stamp, workbench.choices()), project)
    if report.ranking and report.unasked:
        callout("warn", report.ranking.notes[0], "Places may change a good deal once they have made the rest.")
    if version == current:
        _offer(project)
    if report.failures:
        callout("warn", "Some comparisons failed", pair_wording.failures(report))
        if version == current:
            actions.button(
                "Ask again for failed comparisons", lambda: project.start(Job(kind="compare", retry_failed=True))
            )
    if report.ranking is None:
        return callout("plain", "Nothing is ranked yet", "Have the judges compare, or compare pairs yourself.")
    ranking = _ranking(project, report.comparisons, report.ranking)
    ending = f"-version-{version}{'-partial' * bool(report.unasked)}"
    row, tables = st.container(horizontal=True), SampleTables(item.id for item in ranking.items)
    with row:
        tables.offer("Download the ranking", lambda as_file: as_file(Ranked._fields, ranking.items), f"ranking{ending}")
        tables.offer(
            "Download the comparisons",
            lambda as_file: as_file(Comparison._fields, report.comparisons),
            f"comparisons{ending}",
        )
    return show(*(figures.grid_card(section, "title") for section in pair_wording.sections(report)))


def _ranking(project: PageState, comparisons: Sequence[Comparison], ranking: Ranking) -> Ranking:
    who, which, where = st.columns(3)
    raters = sorted({comparison.rater for comparison in comparisons if comparison.winner})
    if rater := who.selectbox("Ranked by", raters, index=None, placeholder="Every rater"):
        ranking = rank([comparison for comparison in comparisons if comparison.rater == rater])
    group = 1
    if ranking.groups > 1:
        own = {sample.id: sample.group for sample in project.workbench.samples}
        names = {item.group: f"{item.group}: {own[item.id] or 'linked samples'}" for item in ranking.items}
        group = which.selectbox("Group", list(names), format_func=names.__getitem__)
    items = [item for item in ranking.items if item.group == group]
    with where if ranking.groups > 1 else which:
        listed = one_page(items, ITEMS_A_PAGE, "Places")
    reach = max(abs(end or 0) for item in items for end in (item.low, item.strength, item.high)) or 1
    rows = [
        (*pair_wording.ranking_row(item), _bar(item, reach), wording.snippet(project.texts[item.id], 50))
        for item in listed
    ]
    show(div(table((*pair_wording.RANKING_COLUMNS, "", "Text"), rows, "lines"), style="overflow-x: auto"))
    note(" ".join([pair_wording.GLOSSARY, *ranking.notes]))
    return ranking


def _bar(item: Ranked, reach: float) -> Markup:
    """An open side of the interval runs to the edge."""
    low, high, scale = item.low, item.high, (-reach, reach)
    interval = figures.stretch("range", -reach if low is None else low, reach if high is None else high, scale)
    dot = figures.stretch("dot", item.strength, item.strength, scale)
    return div(interval, dot, css="gauge info", style="min-width: 11rem")
