"""At review, a person rates the samples that an edit changed most, without seeing any score."""

from functools import partial

import streamlit as st

from calibrator.core.records import Proposal
from calibrator.ui import actions, rater, rating_desk
from calibrator.ui.desk import Desk
from calibrator.ui.markup import note
from calibrator.ui.session import PageState


def draw(project: PageState, proposal: Proposal) -> None:
    workbench, number = project.workbench, proposal.id
    with st.container(horizontal=True, vertical_alignment="center"):
        is_rating = st.toggle("Rate the samples that it changed most, blind", key=f"blind-{number}")
        actions.button(
            "Show their scores instead",
            partial(workbench.reveal_changed, number),
            key=f"reveal-{number}",
            type="tertiary",
            help="You can then rate no more of them.",
            disabled=project.busy,
        )
    left = workbench.changed_samples(number) if is_rating and not project.busy else []
    if left and (who := rater.choose(workbench, str(number))):
        rating_desk.draw(
            Desk(f"blind {number}", who),
            ((sample, proposal.before) for sample in left),
            rating_desk.withdrawable(lambda sample, _, score: workbench.rate_changed(number, sample.id, score, who)),
            project.version.rubric.instructions,
        )
        note(f"{len(left)} left, and you can stop at any time. These ratings count toward this verdict alone.")
