"""Waiting proposals, one decision at a time."""

from typing import Any

import streamlit as st

from calibrator.core.diff import dimension_changes, proposal_changes
from calibrator.core.errors import CalibratorError
from calibrator.core.records import Decision, Proposal
from calibrator.present import figures
from calibrator.present.markup import card, div, pill, table, text, verdict_pill
from calibrator.ui import actions, blind_rating
from calibrator.ui.editor import DimensionEditor
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, note, show, show_lapses
from calibrator.ui.session import PageState, go_to
from calibrator.workbench import jobs, person
from calibrator.workbench.drafts import RubricDraft, to_dimension
from calibrator.workbench.jobs import Job

DECISIONS_SHOWN = 30
_ASKED = "decision asked for"


def page(project: PageState) -> None:
    if asked := st.session_state.pop(_ASKED, None):
        proposal, action = asked
        actions.attempt(f"decision {proposal.id}", lambda: _decide(project, proposal, action))
        st.rerun()
    job = project.job
    deciding = job.decision.proposal if job and job.is_active and job.decision else None
    waiting = [proposal for proposal in project.waiting if proposal.id != deciding]
    untried = project.workbench.untried_revisions()
    with st.container():
        for revision in untried:
            _untried(project, revision)
        if not (waiting or untried):
            _nothing_waits(project)
    for proposal in waiting:
        with st.container(border=True, key=f"proposal-{proposal.id}"):
            _proposal(project, proposal)
    _decided(project)


def _nothing_waits(project: PageState) -> None:
    if project.busy:
        return note("Edits appear here once they have been measured.")
    finished = project.run and project.run.sealed
    callout("good" if finished else "plain", "The run has finished" if finished else "Nothing is waiting for review")
    if st.button("See the result" if finished else "Go to the overview to run", type="primary"):
        go_to("overview")
    return None


def _untried(project: PageState, revision: Proposal) -> None:
    with st.container(border=True):
        show(text(f"{revision.dimension}: {revision.title}", "title"))
        show(figures.changes_table(dimension_changes(revision.before, revision.after), with_dimension=False))
        if project.busy:
            return note("Your revision is being tried.")
        note("Your revision is stored, but its trial stopped early. Nothing is paid for twice when it resumes.")
        key = f"resume {revision.id}"
        return actions.button("Resume its trial", lambda: project.start(Job(kind="run")), key=key, type="primary")


def _decision_button(label: str, proposal: Proposal, action: str, **options: Any) -> None:
    """The click is noted and then acted on by the page. So it is answered even if the proposal has gone meanwhile,
    and it comes after whatever was typed with it."""
    asked = {_ASKED: (proposal, action)}
    st.button(label, key=f"{action}-{proposal.id}", on_click=st.session_state.update, args=(asked,), **options)


def _decide(project: PageState, proposal: Proposal, action: str) -> None:
    """Every decision names the proposal that was on the page, so it can never land on another."""
    workbench = project.workbench
    seen = proposal.trial and proposal.trial.verdict
    fields: dict[str, object] = {"proposal": proposal.id, "action": action, "by": person(), "seen": seen}
    workbench.proposal(proposal.id)
    if action == "reject":
        fields["reason"] = Form("rejections").changes.get(str(proposal.id), "")
    elif action == "revise":
        revision = to_dimension(workbench.draft(revising=proposal).dimensions[0])
        proposal.check_revision(revision)
        fields["revision"] = revision
    if not jobs.start(workbench, Job(kind="decide", decision=Decision.model_validate(fields))):
        raise CalibratorError(
            f"Your decision on “{proposal.title}” was not recorded, because work that began elsewhere, as in another "
            "tab, is under way. Decide again when it has ended."
        )


def _proposal(project: PageState, proposal: Proposal) -> None:
    trial = proposal.trial
    if trial is None:
        return
    show(text(f"{proposal.dimension}: {proposal.title}", "title"), text(proposal.why) if proposal.why else "")
    edit, effect = st.columns([3, 2])
    with edit:
        changes = proposal_changes(proposal)
        show(card(text("The edit", "title"), figures.changes_table(changes, with_dimension=False)))
    with effect:
        show(figures.trial_card("Its trial", trial))
    if trial.hides_moves:
        blind_rating.draw(project, proposal)
    else:
        with st.expander("Samples that moved most", expanded=trial.blind is not None):
            show(figures.moves_table(trial, project.texts))

    show_lapses("If you approve it", project.workbench.lapses(proposal))
    better, key = trial.is_worth_keeping, str(proposal.id)
    draft, switches = project.workbench.draft(revising=proposal), Form("revising")
    is_begun = draft.differs_from(RubricDraft.revising(proposal))
    revising = switches.changes.get(key, is_begun)
    with st.container(horizontal=True, vertical_alignment="center"):
        label, kind = ("Approve", "primary") if better else ("Approve anyway", "secondary")
        _decision_button(label, proposal, "approve", type=kind, disabled=project.busy or revising)
        with st.popover("Reject", type="secondary" if better else "primary", disabled=project.busy):
            Form("rejections").field(st.text_area, "Why? The proposer is told, and will not offer it again.", key, "")
            _decision_button("Reject this edit", proposal, "reject")
        switches.field(st.toggle, "Revise it", key, is_begun)
    if revising:
        editor = DimensionEditor(project.workbench, draft, draft.dimensions[0])
        editor.clashes()
        editor.draw()
        _decision_button("Try my revision", proposal, "revise", type="primary", disabled=project.busy)
        # Or undoing the last change by hand would close the editor.
        switches.set(key, True)
    actions.outcome(f"decision {key}")


def _decided(project: PageState) -> None:
    rows = [
        (
            proposal.dimension,
            proposal.title,
            verdict_pill(proposal.trial.verdict),
            div(
                pill(proposal.status.capitalize(), "info" if proposal.version else "plain"),
                f" by {proposal.decision.by}",
                f", as version {proposal.version}" if proposal.version else "",
                text(proposal.decision.reason, "soft"),
            ),
        )
        for proposal in reversed(project.workbench.proposals())
        if proposal.decision and proposal.trial
    ]
    if rows:
        st.header("Decided", anchor=False)
        show(table(("Dimension", "Edit", "Trial", "Decision"), rows[:DECISIONS_SHOWN]))
