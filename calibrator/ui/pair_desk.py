"""One pair at a time, with nothing of what the judges chose."""

from functools import partial

import streamlit as st

from calibrator.core.words import plural
from calibrator.files.winners import Winner
from calibrator.judging.pair_question import compared_on, fields_seen
from calibrator.judging.pairs import Pair
from calibrator.present import guide
from calibrator.present.markup import card, cards, text
from calibrator.present.samples import sample_view
from calibrator.ui import rater
from calibrator.ui.caching import cached
from calibrator.ui.desk import Answer, Desk, Step
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, note, show
from calibrator.ui.session import PageState
from calibrator.workbench import Workbench
from calibrator.workbench.comparing import Comparing

_CHOICES: dict[Winner, str] = {"a": "A is better", "tie": "Tie", "b": "B is better"}


@cached()
def comparing(workbench: Workbench, version: int) -> Comparing:
    return workbench.pairwise(version)


def draw(project: PageState) -> None:
    workbench, form, head = project.workbench, Form("pairs"), st.container(horizontal=True)
    with head:
        who = rater.choose(workbench)
    if who is None:
        return None
    if project.busy:
        return callout("plain", "Comparing waits until the judges have finished", "Or pause them, above.")
    judging, desk = comparing(workbench, project.version.number), Desk("pairs", who)
    pairs = judging.pairs_for_people()
    done = _chosen(workbench, who)
    earlier = form.field(
        head.selectbox,
        "Correct an earlier choice",
        f"earlier {who}",
        None,
        options=reversed(done),
        format_func=lambda ids: _said(ids[0], ids[1], done[ids]),
        optional=True,
        placeholder="The latest first",
        filter_mode=None,
        width=400,
    )

    def choose(a: str, b: str, winner: Winner) -> Step:
        before = _chosen(workbench, who).get((a, b))
        workbench.prefer(a, b, winner, who)
        form.forget()
        return Step(_said(a, b, winner), partial(workbench.prefer, a, b, before, who))

    if earlier:
        samples = {sample.id: sample for sample in workbench.samples}
        pair: Pair | None = samples[earlier[0]], samples[earlier[1]]
    else:
        pair = desk.first(((a.id, b.id), (a, b)) for a, b in pairs if not done.keys() & {(a.id, b.id), (b.id, a.id)})
    if pair:
        a, b = (sample.id for sample in pair)
        answers = [Answer(label, winner[0], partial(choose, a, b, winner)) for winner, label in _CHOICES.items()]
        desk.buttons((a, b), answers, skip="" if earlier else f"{a} against {b}")
    else:
        desk.buttons(None, [])
        desk.end("No pair is left to compare")
    rubric, sealed = judging.rubric, len(judging.pairs) - len(pairs)
    sides = zip("AB", pair or (), strict=False)
    show(cards((card(text(side, "title"), sample_view(own.showing(fields_seen(rubric)))) for side, own in sides), 300))
    note(
        f"You have compared {len(done):,} of {plural(max(len(pairs), len(done)), 'pair')}. The judges' choices are "
        "hidden. You can type A, T or B, S to skip, or U to undo."
        + f" Another {sealed:,} hold a sealed sample, and wait until the run has ended."
        * bool(sealed)
    )
    return show(
        guide.instructions_card(rubric.instructions, rubric.pairwise.instructions),
        cards(guide.dimension_card(dimension, pair or ()) for dimension in compared_on(rubric)),
    )


def _chosen(workbench: Workbench, who: str) -> dict[tuple[str, str], Winner]:
    return {(own.a, own.b): own.winner for own in workbench.choices() if own.rater == who and own.winner}


def _said(a: str, b: str, winner: Winner) -> str:
    outcomes = {"a": f"{a} is better", "tie": "a tie", "b": f"{b} is better"}
    return f"{a} against {b}: {outcomes[winner]}"
