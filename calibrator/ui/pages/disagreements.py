"""Where the judges split, down to the exact prompt and reply."""

from typing import Any

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.measurement import Finding
from calibrator.core.ratings import Outcome, Ratings
from calibrator.core.records import Version
from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample, anchor_from
from calibrator.core.words import plural
from calibrator.judging.panel import Exchange
from calibrator.present import figures, spending, wording
from calibrator.present.markup import card, cards, div, pill, tag, text
from calibrator.present.samples import attributes_line, sample_view
from calibrator.ui import actions
from calibrator.ui.caching import cached
from calibrator.ui.explorer import Explorer
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, literal, note, show
from calibrator.ui.pages.rubric import CHOSEN
from calibrator.ui.session import PageState, go_to
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

_SPLITS = {
    "work": "Used to draft edits",
    "check": "Used to try edits",
    "sealed": "Sealed for the final result",
    None: "Not used to calibrate",
}
_WHY_HELP = "It takes about a minute. The reason is written after the score, and does not change it."


@cached(max_entries=12)
def _explored(workbench: Workbench, number: int, name: str, stamp: object) -> tuple[Ratings, Explorer]:
    dimension = workbench.version(number).rubric.dimension(name)
    ratings = workbench.stored_ratings(name, number)

    def missing(row: int, rater: str) -> str:
        return "failed" if ratings.outcomes[name][rater][row].error else "not asked"

    gap = workbench.settings.diagnosis.divergent_gap(dimension.span)
    return ratings, Explorer(workbench.as_judged(ratings, dimension), gap, missing)


def page(project: PageState) -> None:
    form, (first, second, _) = Form("disagreements"), st.columns([3, 1, 3])
    numbers = [version.number for version in reversed(project.versions)]
    measured = project.workbench.last_measured_version()
    version = project.versions[form.field(second.selectbox, "Version", "version", measured, options=numbers) - 1]
    findings, names = _findings(project, version), version.rubric.names
    worst = next(filter(findings.get, names), names[0])
    name = form.field(first.selectbox, "Dimension", "dimension", worst, options=names)

    workbench = project.workbench
    ratings, explorer = _explored(workbench, version.number, name, project.stamp)
    if not ratings.samples:
        callout("plain", f"Version {version.number} has no ratings yet", "They appear here as the judges score.")
        if not project.busy and st.button("Go to the overview to run", type="primary"):
            go_to("overview")
        return
    opened = any(workbench.split_of(sample) == "sealed" for sample in ratings.samples)
    hidden = "" if opened or (project.run and project.run.sealed) else " Sealed samples stay hidden until a run ends."
    failures = len(explorer.observed.errors)
    failed = f" {plural(failures, 'rating')} failed, and no figure counts a failure." if failures else ""
    note(f"{plural(len(ratings.samples), 'scored sample')}.{failed}{hidden}")
    if name in workbench.aligned(version):
        note("These are the judges' own scores, before this version's alignment.")
    if failures:
        retry = Job(kind="retry", version=version.number, dimension=name)
        label = f"Ask again for {plural(failures, 'failed rating')}"
        actions.button(label, lambda: project.start(retry), disabled=project.busy, help="Nothing else is asked.")
    if own := findings.get(name):
        scope = text("The run's diagnosis, from the check samples alone. Below are all the scored samples.", "soft")
        show(div(*map(figures.finding_line, own), scope, css="callout warn stack"))
    explorer.patterns(own or [])
    row = explorer.pick_sample()
    if row is not None:
        outcomes = {rater: column[row] for rater, column in ratings.outcomes[name].items()}
        _sample(project, version, version.rubric.dimension(name), ratings.samples[row], outcomes)


def _findings(project: PageState, version: Version) -> dict[str, list[Finding]]:
    rounds = project.workbench.rounds(project.run)
    reports = next((r.measurement.dimensions for r in reversed(rounds) if r.version == version.number), {})
    return {name: report.findings for name, report in reports.items()}


def _outcome_card(dimension: Dimension, rater: str, outcome: Outcome) -> object:
    if not outcome.is_answer:
        shown, detail = pill("Failed", "bad") if outcome.error else pill("Not asked", "plain"), outcome.error or ""
    else:
        shown, detail = tag("span", wording.answer(dimension, outcome), css="figure"), outcome.reason
    body = text(detail, "reading") if detail else text("It gave no reason.", "soft")
    return card(div(text(rater, "strong"), shown, css="row"), body)


def _sample(
    project: PageState, version: Version, dimension: Dimension, sample: Sample, outcomes: dict[str, Outcome]
) -> None:
    split = project.workbench.split_of(sample)
    about = (dimension.name, sample.id, version.number)
    reasons = project.workbench.stored_reasons(*about)
    outcomes = outcomes | {rater: outcomes[rater]._replace(reason=reason) for rater, reason in reasons.items()}
    show(
        card(
            div(text(f"Sample {sample.id}", "title"), pill(_SPLITS[split], "plain"), css="row"),
            sample_view(sample),
            text(attributes_line(sample), "soft"),
        ),
        cards((_outcome_card(dimension, rater, outcome) for rater, outcome in outcomes.items()), 230),
    )
    silent = [
        judge.name
        for judge in project.workbench.settings.judges
        if judge.can.explain_later and judge.name not in reasons and outcomes[judge.name].is_answer
    ]
    if silent:
        label, job = f"Ask {' and '.join(map(literal, silent))} why", Job(kind="explain", about=about)
        actions.button(label, lambda: project.start(job), key=f"why {about}", disabled=project.busy, help=_WHY_HELP)
    with st.expander("Make it an anchor"):
        note("An anchor is an example that the judges see in the rubric, with the score that you give it.")
        show(figures.levels_table(dimension))
        _anchor_form(project, version, dimension, sample, measured=split in ("check", "sealed"))
    with st.expander("Exact prompts and raw replies"):
        show(*map(_exchange, project.workbench.exchanges(version.rubric, dimension.name, sample)))


def _exchange(exchange: Exchange) -> object:
    request, reply = exchange.request, exchange.reply
    again = ", asked again" if request.attempt else ""
    tokens = f"{reply.prompt_tokens:,} + {reply.completion_tokens:,} tokens" if reply.prompt_tokens else "no tokens"
    frame = request.frame
    parts = [frame.system + request.message] if frame.labels and not frame.schema else [frame.system, request.message]
    chances = "".join(f"\n{label}: {chance:.1%}" for label, chance in (reply.probabilities or {}).items())
    answer = f"No reply: {reply.error}" if reply.error else (reply.content or "") + chances
    asked = div(text("Prompt", "soft"), *(text(part, "raw") for part in parts), css="stack")
    answered = div(text("Reply", "soft"), text(answer, "raw"), css="stack")
    cost = text(f"{tokens}, cost {spending.money(reply.cost)}", "soft")
    return card(div(text(exchange.judge + again, "strong"), cost, css="row"), cards([asked, answered], 300))


def _anchor_form(project: PageState, version: Version, dimension: Dimension, sample: Sample, measured: bool) -> None:
    offered, article = dimension.offered, "" if dimension.is_worded else " a"
    form = Form(key := f"anchor {dimension.name} {sample.id}")
    claim, level, why = st.columns([1, 1, 4])
    claims = {"positive": f"is{article}", "negative": f"is not{article}"}
    kind = form.field(claim.selectbox, "This sample", "kind", "positive", options=claims, format_func=claims.get)
    scores: dict[str, Any] = {"options": offered, "format_func": offered.get, "placeholder": "Choose"}
    score = form.field(level.selectbox, "Score", "score", None, optional=True, **scores)
    reason = form.field(why.text_input, "Why (optional)", "why", "")
    if measured:
        note("Once it is an anchor, this sample is left out of all figures, since the rubric gives its score away.")

    def add() -> str:
        if score is None:
            raise CalibratorError("Choose a score first.")
        label, draft = offered[score] if dimension.is_worded else score, project.workbench.draft()
        anchor = anchor_from(sample.showing(dimension.sees), label, kind=kind, why=reason)
        replaced = draft.add_anchor(version.key(dimension.name), anchor)
        project.workbench.save_draft(draft)
        form.forget()
        st.session_state[CHOSEN] = draft.last_edited
        instead = f", in place of saying that it {' and '.join(old.claim for old in replaced)}" if replaced else ""
        return f"The anchor is in your edit{instead}. Try the edit, at the foot of this page, to see whether it helps."

    actions.button("Add it to my edit of the rubric", add, done=str, then="rubric", key=key, type="primary")
