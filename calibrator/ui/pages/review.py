"""Waiting proposals, one decision at a time."""

import streamlit as st

from calibrator.core.diff import proposal_changes
from calibrator.core.errors import CalibratorError
from calibrator.core.records import Decision, Proposal
from calibrator.present import figures
from calibrator.present.markup import card, div, pill, table, text, verdict_pill
from calibrator.ui import blind_rating
from calibrator.ui.editor import DimensionEditor
from calibrator.ui.markup import callout, explained, note, show
from calibrator.ui.session import PageState, attempt, go_to
from calibrator.workbench import person
from calibrator.workbench.drafts import dimension_fields, to_dimension
from calibrator.workbench.jobs import Job

DECISIONS_SHOWN = 30


def page(project: PageState) -> None:
    job = project.job
    deciding = job.decision.proposal if job and job.is_active and job.decision else None
    waiting = [proposal for proposal in project.waiting if proposal.id != deciding]
    with st.container():
        if not waiting and project.busy:
            note("Edits appear here once they have been measured.")
        elif not waiting:
            finished = project.run and project.run.sealed
            callout(
                "good" if finished else "plain", "The run has finished" if finished else "Nothing is waiting for review"
            )
            if st.button("See the result" if finished else "Go to the overview to run", type="primary"):
                go_to("overview")
    for proposal in waiting:
        with st.container(border=True, key=f"proposal-{proposal.id}"):
            _proposal(project, proposal)
    _decided(project)


def _decide(project: PageState, proposal: Proposal, **fields: object) -> None:
    """Every decision names the proposal that was on the page, so it can never land on another."""
    seen = proposal.trial and proposal.trial.verdict
    decision = Decision.model_validate({"proposal": proposal.id, "by": person(), "seen": seen, **fields})
    if attempt(lambda: project.workbench.proposal(proposal.id)):
        project.start(Job(kind="decide", decision=decision))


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

    better, key = trial.is_worth_keeping, f"{proposal.id}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Approve" if better else "Approve anyway",
            key=f"approve-{key}",
            type="primary" if better else "secondary",
            disabled=project.busy or st.session_state.get(f"revise-{key}", False),
            on_click=_decide,
            args=(project, proposal),
            kwargs={"action": "approve"},
        )
        asking = st.popover("Reject", type="secondary" if better else "primary", disabled=project.busy)
        with asking.form(f"reject-{key}", border=False):
            st.text_area("Why? The proposer is told, and will not offer it again.", key=f"reason-{key}")
            st.form_submit_button("Reject this edit", on_click=_reject, args=(project, proposal))
        revising = st.toggle("Revise it", key=f"revise-{key}")
    if revising:
        _revise(project, proposal)


def _reject(project: PageState, proposal: Proposal) -> None:
    _decide(project, proposal, action="reject", reason=st.session_state[f"reason-{proposal.id}"])


def _revise(project: PageState, proposal: Proposal) -> None:
    fields = st.session_state.setdefault(f"revision-{proposal.id}", dimension_fields(proposal.after))
    DimensionEditor(f"revision-{proposal.id}", fields, changed=lambda: None).draw()
    if st.button("Try my revision", key=f"try-{proposal.id}", type="primary", disabled=project.busy):
        try:
            revision = to_dimension(fields)
            proposal.check_revision(revision)
        except CalibratorError as error:
            callout("bad", "The revision cannot be tried yet", explained(error))
            return
        _decide(project, proposal, action="revise", revision=revision)
        st.rerun()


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
