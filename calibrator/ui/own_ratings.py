"""A person's own ratings, to correct or withdraw."""

from functools import partial

import streamlit as st

from calibrator.core.ratings import HumanRating
from calibrator.core.rubric import Dimension, Label
from calibrator.core.sample import Sample
from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.present import guide, wording
from calibrator.present.import_wording import answer_of
from calibrator.present.markup import card, tag, text
from calibrator.present.samples import sample_view
from calibrator.ui import actions, rating_desk
from calibrator.ui.desk import Desk, Step
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, literal, note, show
from calibrator.ui.session import PageState

RATINGS_A_PAGE = 15


def draw(project: PageState) -> None:
    workbench, form = project.workbench, Form("own ratings")
    rater, dimensions = rating_desk.choices(workbench, project.version.rubric)
    if rater is None:
        return None
    samples = {sample.id: sample for sample in workbench.samples}
    own = [(r, d) for d in dimensions for r in workbench.people_ratings(d) if r.rater == rater and r[0] in samples]
    # The rating desk's own, so that Undo there and here is one and the same.
    desk = Desk("people", rater)
    desk.buttons(None, [])
    if not own:
        return callout("plain", f"{rater} has no rating here yet")
    narrowing = st.container(horizontal=True)
    wanted = form.field(narrowing.text_input, "Find an id or a word", "find", "", width=240).strip().casefold()
    found = [(r, d) for r, d in own if wanted in r.sample_id.casefold() or wanted in samples[r[0]].text.casefold()]
    found.sort(key=lambda pair: (len(pair[0].sample_id), pair[0].sample_id))
    note(f"{len(found):,} of {plural(len(own), 'rating')} by {rater}, in order of id. A change is saved at once.")
    starts, start = range(0, len(found), RATINGS_A_PAGE), 0
    if len(starts) > 1:
        places = {first: f"{first + 1} to {min(first + RATINGS_A_PAGE, len(found))}" for first in starts}
        start = form.field(narrowing.selectbox, "Ratings", "page", 0, options=starts, format_func=places.get, width=240)
    for rating, dimension in found[start : start + RATINGS_A_PAGE]:
        _row(project, form, desk, rating, dimension, samples[rating.sample_id])
    return None


def _row(project: PageState, form: Form, desk: Desk, rating: HumanRating, dimension: Dimension, sample: Sample) -> None:
    workbench, said = project.workbench, answer_of(rating._replace(dimension=dimension.name), project.version.rubric)
    place = digest([desk.key, sample.id, dimension.name])

    def change(answer: Label | None) -> Step:
        step = workbench.rate(sample.id, dimension.name, answer, rating.rater)
        now = "withdrawn" if answer is None else f"changed to {dimension.offered[answer]}"
        return Step(f"sample {sample.id}, {dimension.name}: {said} {now}", partial(workbench.undo_rating, step))

    def correct(answer: Label) -> None:
        actions.attempt(place, lambda: desk.take(partial(change, answer)))
        form.forget(place)

    reading, answering, withdrawing = st.columns([5, 2, 1.2])
    heading = tag("summary", f"{sample.id} · {dimension.name} · {wording.snippet(sample.judged, 60)}")
    in_full = card(sample_view(sample.showing(dimension.sees))), text(rating.reason, "soft")
    with reading:
        show(tag("details", heading, *in_full, guide.dimension_card(dimension, [sample]), css="stack"))
    # An imported score may lie between the levels.
    offered: dict[float | str, str] = dict([*dimension.offered.items(), (rating.score, said)])
    form.field(
        answering.selectbox,
        f"Answer for {literal(sample.id)}",
        f"{place} {said}",
        rating.score,
        options=offered,
        format_func=offered.__getitem__,
        on_change=correct,
        label_visibility="collapsed",
        disabled=project.busy,
    )
    below = st.container()
    with withdrawing:
        withdraw, key_of_button = partial(desk.take, partial(change, None)), f"withdraw {place}"
        actions.button("Withdraw", withdraw, key=key_of_button, outcome_in=below, disabled=project.busy)
    with below:
        actions.outcome(place)
