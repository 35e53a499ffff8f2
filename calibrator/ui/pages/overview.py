"""What is wrong with the rubric, and what to do next."""

import streamlit as st

from calibrator import story
from calibrator.errors import CalibratorError
from calibrator.html import figures
from calibrator.html.charts import round_points
from calibrator.html.markup import Tone, card, table, text
from calibrator.jobs import Job
from calibrator.loop import fitness
from calibrator.records import Run, Sealed
from calibrator.spending import Estimate, sum_by
from calibrator.ui import charts, forms
from calibrator.ui.markup import callout, note, show
from calibrator.ui.session import Project, go_to
from calibrator.workbench import Workbench

_ENDING_TITLES: dict[str | None, tuple[Tone, str]] = {
    "converged": ("good", "Your rubric is calibrated"),
    "unconfirmed": ("warn", "Close, but not confirmed"),
}
_GLOSSARY = (
    "Pearson and Spearman are 1 when two judges put the samples in the same order. CCC and alpha are 1 only when the "
    "scores are identical. Bias is how much higher the first judge scores than the second, on average."
)


def page(project: Project) -> None:
    with st.container():
        if not project.busy:
            _next_action(project)
        for warning in dict.fromkeys(
            [*fitness.warnings(project.study), *(project.job.warnings if project.job else [])]
        ):
            note(f"Note: {warning.replace('run the command again', 'resume')}")
    run = project.run
    rounds = project.study.history.rounds(run.id) if run else []
    if run and run.sealed:
        _sealed(run.sealed, run.version)
    elif rounds:
        latest = rounds[-1]
        st.header(f"Version {latest.version} on {story.sample_count(latest.measurement, 'check')}", anchor=False)
        note("Edits are tried on these. The final word goes to other samples, which stay sealed until the end.")
        show(figures.measurement_cards(latest.measurement))
    elif (last := project.study.history.latest_run()) and last.sealed:
        st.header("The last result, from before the change", anchor=False)
        note(f"{story.sealed_title(last.sealed, last.version)}.")
        show(figures.sealed_card(last.sealed))
    else:
        _how_it_works(project)
    _history(project)
    if rounds:
        with st.expander("Every figure, for each pair of judges"):
            sealed = run and run.sealed
            note(f"On the {'sealed' if sealed else 'check'} samples, with 95% intervals. {_GLOSSARY}")
            show(figures.pairs_table(sealed.after if sealed else rounds[-1].measurement))


def _next_action(project: Project) -> None:
    run, last = project.run, project.study.history.latest_run()
    if run and run.sealed and not run.unanswered:
        return _finished(project, run)
    if project.waiting:
        count = len(project.waiting)
        subject = f"{story.plural(count, 'edit')} {'is' if count == 1 else 'are'}"
        callout("info", f"{subject} waiting for your review", "Nothing changes until you decide.")
        if st.button("Review the edits", type="primary"):
            go_to("review")
        return None
    if forms.ask_for_missing_keys(project.workbench):
        return None
    if run and run.status == "budget":
        callout("warn", "The budget was reached", "Raise it in Settings, then resume. Nothing is paid for twice.")
        if st.button("Raise the budget"):
            go_to("settings")
    elif run:
        callout(
            "info",
            "The run is paused",
            story.ending(run) if run.sealed else "Nothing is paid for twice when it resumes.",
        )
    elif last:
        changed = (
            "The settings, the samples or people's ratings have"
            if last.version == project.version.number
            else "The rubric has"
        )
        callout(
            "info",
            "Run again to bring the figures up to date",
            f"{changed} changed since the last run. Every stored reply that still applies is reused.",
        )
    else:
        callout(
            "info",
            f"Version {project.version.number} has not been measured yet",
            "The judges will score your samples, and you will see where they split and what might mend it.",
        )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        clicked = st.button("Resume" if run else "Run again" if last else "Start calibrating", type="primary")
        resumed_auto = bool(run and project.job and project.job.approve == "auto")
        automatic = st.checkbox("Approve edits for me when they measure better", value=resumed_auto)
    try:
        note(story.estimate_summary(_estimate(project.workbench, project.stamp)))
    except CalibratorError as error:
        callout("warn", "It cannot run yet", str(error))
    if clicked:
        project.start(Job(kind="run", approve="auto" if automatic else "later"))
        st.rerun()
    return None


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs={Workbench: id})
def _estimate(workbench: Workbench, stamp: object) -> Estimate:
    return workbench.estimate_run()


def _finished(project: Project, run: Run) -> None:
    outcomes = {story.sealed_outcome(run.sealed, name) for name in run.sealed.gains} if run.sealed else set()
    better = "improved" in outcomes and "worse" not in outcomes
    unmet = "The judges agree more, but the goals are not met yet" if better else "The goals are not met"
    tone, title = _ENDING_TITLES.get(run.status, ("warn", unmet))
    if run.converged_in_part:
        tone, title = "warn", "Only some of the goals are met"
    if run.sealed and run.sealed.after.passed and run.sealed.far_from_people:
        tone, title = "warn", "The judges agree, but not with people"
    callout(tone, title, story.ending(run).replace("stop.max_rounds", "it in Settings"))
    with st.container(horizontal=True):
        if run.status == "max_rounds" and st.button("Allow more rounds", type="primary"):
            go_to("settings")
        if run.status != "converged" and st.button(
            "See where they still split", type="secondary" if run.status == "max_rounds" else "primary"
        ):
            go_to("disagreements")
        st.download_button(
            "Download the rubric",
            project.workbench.export(run.version),
            f"rubric-v{run.version}.yaml",
            type="primary" if run.status == "converged" else "secondary",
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
    st.header(story.sealed_title(sealed, version), anchor=False)
    show(figures.sealed_card(sealed))
    if worse := [name for name in sealed.after.dimensions if story.sealed_outcome(sealed, name) == "worse"]:
        callout("warn", f"The edits made {', '.join(worse)} worse", "To undo them, go back in the Rubric's history.")
    for name, gain in sealed.gains_with_people.items():
        note(f"{name}: agreement with people went {story.gain_figures(gain)}.")
    show(figures.measurement_cards(sealed.after))


def _how_it_works(project: Project) -> None:
    sizes = {split: len(project.study.split(split)) for split in ("work", "check", "sealed")}
    rows = [
        ("1. Measure", f"The judges score {sizes['work'] + sizes['check']:,} samples, each on its own."),
        ("2. Propose", f"Edits are drafted from {sizes['work']:,} of them, and tried on the other {sizes['check']:,}."),
        ("3. Review", "You see each edit with its measured effect, and approve, revise or reject it."),
        ("4. Confirm", f"{sizes['sealed']:,} samples stay sealed until the end, to show what the edits really did."),
    ]
    show(card(text("How it works", "title"), table((), rows)))


def _history(project: Project) -> None:
    history, spends = project.study.history, project.workbench.spend()
    # Runs on other judges or samples are not comparable.
    runs = [run for run in history.runs() if run.evidence_hash == project.study.evidence_hash]
    rounds = [measured for run in runs for measured in history.rounds(run.id)]
    if not (rounds or spends):
        return
    chart, bill = st.columns([3, 2], gap="large")
    with chart:
        st.header("Agreement over rounds", anchor=False)
        if rounds:
            note("On the check samples. 1 means identical scores, and 0 no more alike than chance.")
            charts.agreement_over_rounds(round_points(rounds))
        else:
            note("The first point appears once a run has measured the rubric.")
    with bill:
        st.header("Spend", anchor=False)
        show(table(story.SPEND_COLUMNS[1:], sorted(row[1:] for row in story.spend_rows(sum_by(spends, "judge")))))
        note(story.spend_summary(spends) + _budget_line(project))
        with st.expander("By round"):
            show(table(story.SPEND_COLUMNS, story.spend_rows(spends)))


def _budget_line(project: Project) -> str:
    budget = project.workbench.settings.budget
    limits = [story.money(budget.dollars)] * (budget.dollars is not None)
    limits += [story.plural(budget.tokens or 0, "token")] * (budget.tokens is not None)
    return f" Budget: {' and '.join(limits)}." if limits else ""
