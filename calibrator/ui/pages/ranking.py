"""Rank the samples from comparisons in pairs, by the judges and by people."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from calibrator.agreement.pairs import PairsReport
from calibrator.agreement.ranking import Ranked, Ranking, rank
from calibrator.core.errors import CalibratorError
from calibrator.core.spending import Estimate
from calibrator.core.words import plural
from calibrator.export.ratings import as_csv
from calibrator.files.comparisons import Comparison
from calibrator.files.winners import Winner
from calibrator.judging.pairs import Pair
from calibrator.present import figures, pair_wording, wording
from calibrator.present.markup import card, cards, div, table, text
from calibrator.present.samples import sample_view
from calibrator.ui.markup import callout, explained, note, show
from calibrator.ui.session import PageState, attempt
from calibrator.workbench import Workbench, person
from calibrator.workbench.comparing import Comparing
from calibrator.workbench.jobs import Job

ITEMS_A_PAGE = 25

_BUTTONS: list[tuple[Winner, str, str]] = [("a", "A is better", "A"), ("tie", "Tie", "T"), ("b", "B is better", "B")]


def page(project: PageState) -> None:
    views = {"See the ranking": _results, "Compare pairs": _compare}
    # Not tabs, so that the judges' choices never reach the browser while someone is comparing.
    view = st.segmented_control(
        "View", list(views), default="See the ranking", required=True, label_visibility="collapsed"
    )
    views[view](project)


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Workbench: id})
def _judging(workbench: Workbench, version: int) -> Comparing:
    return workbench.pairwise(version)


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Workbench: id})
def _estimate(workbench: Workbench, version: int, stamp: object) -> Estimate:
    return _judging(workbench, version).estimate()


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Workbench: id})
def _recalled(workbench: Workbench, version: int, stamp: object) -> list[Comparison]:
    return _judging(workbench, version).recall()


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Workbench: id})
def _report(workbench: Workbench, stamp: object, _project: PageState) -> PairsReport:
    """From parts that a person's choice leaves in the cache."""
    version = _project.version.number
    recalled = _recalled(workbench, version, _project.replies_stamp)
    return _judging(workbench, version).report(recalled, lambda: _project.scores(version))


def _offer(project: PageState) -> None:
    workbench, version = project.workbench, project.version.number
    try:
        estimate = _estimate(workbench, version, project.replies_stamp)
    except CalibratorError as error:
        return callout("warn", "The judges cannot compare yet", explained(error))
    if not estimate.first:
        return None
    pairs = plural(len(_judging(workbench, version).pairs), "pair")
    note(f"Each judge chooses the better sample in {pairs}, in both orders. {wording.estimate_summary(estimate)}")
    if not (project.run and project.run.sealed):
        note(
            "Comparing opens the samples that are sealed for a calibration's final result, so finish calibrating first."
        )
    if st.button("Have the judges compare", type="primary"):
        project.start(Job(kind="compare"))
        st.rerun()
    return None


def _results(project: PageState) -> None:
    if project.busy:
        return note("The ranking appears when the work has ended.")
    _offer(project)
    report = _report(project.workbench, (project.replies_stamp, project.workbench.choices()), project)
    if report.failures:
        callout("warn", "Some comparisons failed", pair_wording.failures(report))
        if st.button("Ask again for failed comparisons"):
            project.start(Job(kind="compare", retry_failed=True))
            st.rerun()
    if report.ranking is None:
        return callout("plain", "Nothing is ranked yet", "Have the judges compare, or compare pairs yourself.")
    ranking = _ranking(project, report.comparisons, report.ranking)
    with st.container(horizontal=True):
        st.download_button(
            "Download the ranking", lambda: as_csv(Ranked._fields, ranking.items), "ranking.csv", on_click="ignore"
        )
        st.download_button(
            "Download the comparisons",
            lambda: as_csv(Comparison._fields, report.comparisons),
            "comparisons.csv",
            on_click="ignore",
        )
    sections = pair_wording.sections(report)
    return show(*(card(text(s.title, "title"), table(s.columns, s.rows), text(s.note, "soft")) for s in sections))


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
    starts, start = range(0, len(items), ITEMS_A_PAGE), 0
    if len(starts) > 1:
        start = (where if ranking.groups > 1 else which).selectbox(
            "Places", starts, format_func=lambda s: f"{s + 1} to {min(s + ITEMS_A_PAGE, len(items))} of {len(items)}"
        )
    reach = max(abs(end or 0) for item in items for end in (item.low, item.strength, item.high)) or 1
    rows = [
        (*pair_wording.ranking_row(item), _bar(item, reach), wording.snippet(project.texts[item.id], 50))
        for item in items[start : start + ITEMS_A_PAGE]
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


def _compare(project: PageState) -> None:
    rater = st.columns(3)[0].text_input("Your name", st.session_state.get("rater", person())).strip() or person()
    st.session_state["rater"] = rater
    if project.busy:
        return callout("plain", "Comparing waits until the judges have finished", "Or pause them, above.")
    done = {frozenset(choice[:2]) for choice in project.workbench.choices() if choice.rater == rater}
    passed = done | st.session_state.setdefault("skipped pairs", set())
    pairs = _judging(project.workbench, project.version.number).pairs
    pair = next((pair for pair in pairs if frozenset(sample.id for sample in pair) not in passed), None)
    if pair is None:
        callout("good", "No pair is left to compare", "See the ranking, above.")
    else:
        sides = zip("AB", pair, strict=True)
        show(cards((card(text(side, "title"), sample_view(sample)) for side, sample in sides), 300))
    with st.container(horizontal=True):
        if pair:
            _choice_buttons(project, rater, pair)
        chosen = st.session_state.setdefault("chosen pairs", [])
        st.button("Undo", shortcut="U", type="tertiary", disabled=not chosen, on_click=_undo, args=(project,))
    note(f"You have compared {len(done):,} of {plural(len(pairs), 'pair')}. The judges' choices are hidden.")
    rubric = project.version.rubric
    if instructions := f"{rubric.instructions}\n{rubric.pairwise.instructions}".strip():
        show(text(instructions))
    return show(cards(card(text(d.name, "title"), text(d.meaning), figures.levels_table(d)) for d in rubric.dimensions))


def _choice_buttons(project: PageState, rater: str, pair: Pair) -> None:
    a, b = (sample.id for sample in pair)

    def choose(winner: Winner) -> None:
        if attempt(lambda: project.workbench.prefer(a, b, winner, rater)):
            st.session_state["chosen pairs"].append((a, b, rater))

    # Each button belongs to one pair, so a late click cannot land on the next.
    key = repr((a, b, rater))
    for winner, label, shortcut in _BUTTONS:
        st.button(label, key=f"{key}-{winner}", shortcut=shortcut, on_click=choose, args=(winner,))
    skip = st.session_state["skipped pairs"].add
    st.button("Skip", key=f"{key}-skip", shortcut="S", type="tertiary", on_click=skip, args=(frozenset((a, b)),))


def _undo(project: PageState) -> None:
    if chosen := st.session_state["chosen pairs"]:
        a, b, rater = chosen.pop()
        attempt(lambda: project.workbench.prefer(a, b, None, rater))
