"""What is wrong with the rubric, and what to do next."""

import streamlit as st

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.records import Run, Sealed
from calibrator.core.spending import Estimate, sum_by
from calibrator.core.words import plural
from calibrator.present import figures, spending, wording
from calibrator.present.charts import agreement_over_rounds
from calibrator.present.markup import card, table, text
from calibrator.ui import actions, forms, work
from calibrator.ui.app_words import in_app_words
from calibrator.ui.caching import cached
from calibrator.ui.kept import Form
from calibrator.ui.markup import WAYS_OUT, callout, explained, note, show
from calibrator.ui.session import PageState, go_to
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

_GLOSSARY = (
    "Pearson and Spearman are 1 when two judges put the samples in the same order. CCC and alpha are 1 only when the "
    "scores are identical. Bias is how much higher the first judge scores than the second, on average."
)
_OF_LABELS = " Kappa and AC1 are 0 at chance and 1 for identical answers. AC1 stays fair when one answer dominates."


def page(project: PageState) -> None:
    with st.container():
        if not project.busy:
            _next_action(project)
        for warning in dict.fromkeys([*project.workbench.warnings(), *(project.job.warnings if project.job else [])]):
            note(f"Note: {in_app_words(warning)}")
    run = project.run
    rounds = project.workbench.rounds(run)
    if run and run.sealed:
        _sealed(run.sealed, run.version)
    elif rounds:
        latest = rounds[-1]
        st.header(f"Version {latest.version} on {wording.sample_count(latest.measurement, 'check')}", anchor=False)
        note("Edits are tried on these. The final word goes to other samples, which stay sealed until the end.")
        show(figures.measurement_cards(latest.measurement))
    elif (last := project.workbench.latest_run()) and last.sealed:
        st.header("The last result, from before the change", anchor=False)
        note(f"{wording.sealed_title(last.sealed, last.version)}.")
        show(figures.sealed_card(last.sealed))
    else:
        _how_it_works(project)
    _history(project)
    if rounds:
        with st.expander("Every figure, for each pair of judges"):
            sealed = run and run.sealed
            measurement = sealed.after if sealed else rounds[-1].measurement
            kinds = {report.kind for report in measurement.dimensions.values()}
            glossary = _GLOSSARY * (kinds != {"categories"}) + _OF_LABELS * (kinds != {"ordered"})
            note(f"On the {'sealed' if sealed else 'check'} samples, with 95% intervals. {glossary}")
            show(figures.pairs_table(measurement))


def _next_action(project: PageState) -> None:
    run, last = project.run, project.workbench.latest_run()
    conclusion = project.workbench.conclusion()
    banner = figures.conclusion_banner(conclusion, WAYS_OUT[conclusion.remedy] if conclusion.remedy else "")
    if run and conclusion.details:
        show(banner)
        return _finished(project, run)
    if project.waiting:
        count = len(project.waiting)
        subject = f"{plural(count, 'edit')} {'is' if count == 1 else 'are'}"
        callout("info", f"{subject} waiting for your review", "Nothing changes until you decide.")
        with st.container(horizontal=True):
            if st.button("Review the edits", type="primary"):
                go_to("review")
            _offer_rulings()
        return None
    if forms.ask_for_missing_keys(project.workbench):
        return None
    show(banner)
    asks_already = bool(project.job and project.job.remedy in (Remedy.RAISE_BUDGET, Remedy.CONSENT))
    if conclusion.remedy is Remedy.RAISE_BUDGET and not asks_already and st.button("Raise the budget"):
        go_to("settings")
    row, outcome = st.container(horizontal=True, vertical_alignment="center", gap="medium"), st.container()
    with row:
        place = st.container(width="content")
        resumed_auto = bool(run and project.job and project.job.approve == "auto")
        about = "Approve edits for me when they measure better or promising"
        automatic = Form("overview").field(st.checkbox, about, "automatic", resumed_auto)
        job = Job(kind="run", approve="auto" if automatic else "later")
        with place:
            label = "Resume" if run else "Run again" if last else "Start calibrating"
            actions.button(label, lambda: project.start(job), outcome_in=outcome, type="primary")
    try:
        if not asks_already:
            work.show_estimate(project.workbench, _estimate(project.workbench, project.stamp))
    except CalibratorError as error:
        callout("warn", "It cannot run yet", explained(error))
    return None


@cached()
def _estimate(workbench: Workbench, stamp: object) -> Estimate:
    return workbench.estimate_run()


def _offer_rulings() -> None:
    if st.button("Rule on the hardest cases", help="Your answers become an edit, which is tried like any other."):
        go_to("rulings")


def _finished(project: PageState, run: Run) -> None:
    with st.container(horizontal=True):
        if run.status == "max_rounds" and st.button("Allow more rounds", type="primary"):
            go_to("settings")
        if run.status != "converged" and st.button(
            "See where they still split", type="secondary" if run.status == "max_rounds" else "primary"
        ):
            go_to("disagreements")
        if run.status != "converged":
            _offer_rulings()
        elif st.button("Score your samples", type="primary"):
            go_to("results")
        st.download_button(
            "Download the rubric",
            project.workbench.export(run.version),
            f"rubric-v{run.version}.yaml",
            on_click="ignore",
        )
        st.download_button(
            "Download the report",
            project.workbench.report,
            f"report-v{run.version}.html",
            "text/html",
            on_click="ignore",
        )


def _sealed(sealed: Sealed, version: int) -> None:
    st.header(wording.sealed_title(sealed, version), anchor=False)
    show(figures.sealed_card(sealed))
    if worse := [name for name in sealed.after.dimensions if wording.sealed_change(sealed, name) == "worse"]:
        callout("warn", f"The edits made {', '.join(worse)} worse", "To undo them, go back in the Rubric's history.")
    for name, gain in sealed.gains_with_people.items():
        note(f"{name}: agreement with {sealed.after.dimensions[name].standard} went {wording.gain_figures(gain)}.")
    show(figures.measurement_cards(sealed.after))


def _how_it_works(project: PageState) -> None:
    sizes = {split: len(project.workbench.split(split)) for split in ("work", "check", "sealed")}
    rows = [
        ("1. Measure", f"The judges score {sizes['work'] + sizes['check']:,} samples, each on its own."),
        ("2. Propose", f"Edits are drafted from {sizes['work']:,} of them, and tried on the other {sizes['check']:,}."),
        ("3. Review", "You see each edit with its measured effect, and approve, revise or reject it."),
        ("4. Confirm", f"{sizes['sealed']:,} samples stay sealed until the end, to show what the edits really did."),
    ]
    show(card(text("How it works", "title"), table((), rows)))


def _history(project: PageState) -> None:
    rounds, spends = project.workbench.comparable_rounds(), project.workbench.spend()
    if not (rounds or spends):
        return
    chart, bill = st.columns([3, 2], gap="large")
    with chart:
        st.header("Agreement over rounds", anchor=False)
        if rounds:
            note("On the check samples. 1 means identical scores, and 0 no more alike than chance.")
            lines, legend = agreement_over_rounds(rounds)
            st.image(str(lines), width="stretch")  # st.html would strip the SVG
            show(legend)
        else:
            note("The first point appears once a run has measured the rubric.")
    with bill:
        st.header("Spend", anchor=False)
        show(table(spending.SPEND_COLUMNS[1:], sorted(row[1:] for row in spending.spend_rows(sum_by(spends, "judge")))))
        note(spending.spend_summary(spends) + _budget_line(project))
        with st.expander("By round"):
            show(table(spending.SPEND_COLUMNS, spending.spend_rows(spends)))


def _budget_line(project: PageState) -> str:
    budget = project.workbench.settings.budget
    limits = [spending.money(budget.dollars)] * (budget.dollars is not None)
    limits += [plural(budget.tokens or 0, "token")] * (budget.tokens is not None)
    return f" Budget: {' and '.join(limits)}." if limits else ""
