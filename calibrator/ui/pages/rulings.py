"""Settle what a dimension means, on the cases and questions that most need it."""

from functools import partial
from typing import Any

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Rubric
from calibrator.core.rulings import Agenda, Answer, Case, Question, Ruling
from calibrator.core.spending import Estimate
from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.export.worksheet import as_workbook
from calibrator.present import guide, wording
from calibrator.present.markup import table, text
from calibrator.present.samples import sample_view
from calibrator.ui import actions, rater, uploads
from calibrator.ui.caching import cached
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, literal, note, show
from calibrator.ui.session import PageState
from calibrator.ui.work import show_estimate
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

MOST_BUTTONS = 11

Item = Case | Question


def page(project: PageState) -> None:
    workbench, rulings, form = project.workbench, project.workbench.rulings(), Form("rulings")
    agenda, estimate = _agenda(workbench, (project.stamp, [r.id for r in rulings], project.job and project.job.state))
    note(
        "Answer as many as you like. At the next drafting, your levels become anchors and your sentences become rules, "
        "in an edit that is tried and reviewed like any other. Rulings never count as ratings."
    )
    who, items = rater.choose(workbench), _items(agenda, form)
    with st.container():
        _offers(project, agenda, estimate)
    _worksheet(project, agenda, who)
    if not items:
        callout("plain", "Nothing needs a ruling", "Cases appear here once a run has scored the work samples.")
    answers = []
    for item in items:
        with st.container(border=True, key=digest(item.subject)):
            answer = _case(item, form, project.version.rubric) if isinstance(item, Case) else _question(item, form)
        answers += [answer] * (answer.score is not None or bool(answer.reason.strip()))

    def save() -> str:
        if not answers:
            raise CalibratorError("There is nothing to save. Give a level or an answer first.")
        workbench.rule(answers, who)
        form.forget()
        return f"{plural(len(answers), 'ruling')} saved. The run tries them when it goes on."

    if items:
        is_held_up = project.busy or who is None
        actions.button("Save the rulings", save, done=str, then="overview", type="primary", disabled=is_held_up)
    if rulings:
        st.header(f"{plural(len(rulings), 'ruling')} so far", anchor=False)
    for ruling in rulings:
        _given(project, ruling)


def _items(agenda: Agenda, form: Form) -> list[Item]:
    """One with an unsaved answer stays, even if it has left the agenda."""
    items: list[Item] = [*agenda.questions, *agenda.cases]
    begun = {name.partition("/")[0] for name in form.changes}
    earlier: list[Item] = st.session_state.get(form.key("items"), [])
    items += [own for own in earlier if _name(own) in begun - set(map(_name, items))]
    st.session_state[form.key("items")] = items
    return items


def _name(item: Item) -> str:
    return digest(item.subject)


@cached()
def _agenda(workbench: Workbench, stamp: object) -> tuple[Agenda, Estimate]:
    return workbench.agenda(), workbench.estimate_questions()


def _offers(project: PageState, agenda: Agenda, estimate: Estimate) -> None:
    if agenda.cases and project.workbench.settings.writer:
        ask = partial(project.start, Job(kind="questions"))
        actions.button("Ask the proposer for its questions", ask, disabled=project.busy)
        show_estimate(project.workbench, estimate)
    if (job := project.job) and job.kind == "questions" and job.state == "done":
        for line in job.warnings or ([] if agenda.questions else ["There is no open question from the proposer."]):
            note(line)
    for name, suggestion in agenda.splits.items():
        callout("info", "A suggestion", wording.split_suggestion(name, suggestion))


def _worksheet(project: PageState, agenda: Agenda, who: str | None) -> None:
    form = Form("worksheet")
    with st.expander("Have an expert answer in a spreadsheet"):
        note("It holds the cases and questions below. Fill in “level” and “reason”, or leave a row blank.")
        st.download_button(
            "Download the worksheet",
            partial(as_workbook, agenda),
            "worksheet.xlsx",
            on_click="ignore",
            disabled=not (agenda.cases or agenda.questions),
        )
        upload = form.upload("The worksheet, filled in", "file", type=uploads.TABLES)

        def take() -> str:
            assert upload
            imported = project.workbench.import_worksheet(uploads.saved(upload), who)
            form.forget()
            return imported.sentence

        actions.button("Import its rulings", take, done=str, disabled=project.busy or not (upload and who))
        note(f"They are recorded under the name {who}." if who else "Give your name first, above.")


def _given(project: PageState, ruling: Ruling) -> None:
    answer = ruling.answer
    level = "" if answer.score is None else project.version.rubric.dimension(answer.dimension).offered[answer.score]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        subject = answer.question or f"sample {answer.sample_id} is {level}"
        show(text(f"{answer.dimension}: {subject}", "strong"), text(answer.reason), text(f"By {ruling.by}", "soft"))
        withdraw = partial(project.workbench.withdraw_ruling, ruling.id)
        actions.button("Withdraw", withdraw, done=str, key=f"withdraw {ruling.id}", disabled=project.busy)


def _question(question: Question, form: Form) -> Answer:
    show(text(f"{question.dimension.name}: the proposer asks", "title"), text(question.text, "reading"))
    return Answer(*question.subject, None, form.field(st.text_input, "Your answer", f"{_name(question)}/reason", ""))


def _case(case: Case, form: Form, rubric: Rubric) -> Answer:
    dimension = case.dimension
    scores = [(name, wording.answer(dimension, given), given.reason) for name, given in case.outcomes.items()]
    reading, ruling = st.columns([3, 2], gap="large")
    with reading:
        show(text(f"{dimension.name}: sample {case.sample.id}", "title"), sample_view(case.sample))
        show(table((), scores))
        if case.doubt:
            callout("warn", "The proposer doubts a rating", case.doubt)
    with ruling:
        offered, has_buttons = dimension.offered, len(dimension.offered) <= MOST_BUTTONS
        widget: Any = st.segmented_control if has_buttons else st.selectbox
        score = form.field(
            widget,
            "Category" if dimension.categories else "Level",
            f"{_name(case)}/score",
            None,
            options=offered,
            format_func=lambda own: literal(offered[own]) if has_buttons else offered[own],
            optional=True,
        )
        reason = form.field(st.text_input, "Why, as a rule for such cases (optional)", f"{_name(case)}/reason", "")
        with st.expander("What the judges are told"):
            show(guide.instructions_card(rubric.instructions), guide.dimension_card(dimension, [case.sample]))
    return Answer(*case.subject, score, reason)
