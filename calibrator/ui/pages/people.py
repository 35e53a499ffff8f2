"""Rate samples yourself, and see the judges against people."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from calibrator.core.rubric import Label
from calibrator.core.sample import Sample
from calibrator.core.words import plural
from calibrator.present import figures
from calibrator.ui import imports, own_ratings, rating_desk
from calibrator.ui.desk import Desk
from calibrator.ui.markup import callout, note, show
from calibrator.ui.session import PageState

ADVISED_RATINGS = 40


def page(project: PageState) -> None:
    if reference := project.workbench.settings.reference:
        why = "Its ratings are used where people's would be. To rate samples yourself, turn it off in Settings."
        callout("info", f"The reference is a model, {reference.public_model}, in place of people", why)
        _compare(project)
        return
    views = {
        "Rate samples": _rate,
        "Your ratings": own_ratings.draw,
        "Judges against people": _compare,
        "Import and download": imports.draw,
    }
    # Not tabs, so that the judges' scores never reach the browser while someone is rating.
    view = st.segmented_control(
        "View", list(views), default="Rate samples", required=True, label_visibility="collapsed"
    )
    views[view](project)


def _rate(project: PageState) -> None:
    workbench, rubric = project.workbench, project.version.rubric
    rater, dimensions = rating_desk.choices(workbench, rubric)
    if rater is None:
        return None
    if project.busy:
        return callout("plain", "Rating waits until the judges have finished", "Or pause them, above.")

    def record(sample: Sample, name: str, answer: Label) -> Callable[[], object]:
        return partial(workbench.undo_rating, workbench.rate(sample.id, name, answer, rater))

    done = {(r.sample_id, d.name) for d in dimensions for r in workbench.people_ratings(d) if r.rater == rater}
    due = ((s, d) for s in workbench.rating_order() for d in dimensions if (s.id, d.name) not in done)
    rating_desk.draw(Desk("people", rater), due, record, rubric.instructions)
    return note(
        f"You have rated {plural(len({id_ for id_, _ in done}), 'sample')}; about {ADVISED_RATINGS} give a first "
        "picture. Samples come at random, and the judges' scores are hidden."
    )


def _compare(project: PageState) -> None:
    workbench = project.workbench
    rated = [own for own in project.version.rubric.dimensions if workbench.people_ratings(own)]
    if not rated:
        return callout(
            "plain", "No sample has been rated yet", "Judges can agree and both be wrong. Ratings are the check."
        )
    name = st.columns(3)[0].selectbox("Dimension", [dimension.name for dimension in rated])
    version, report = workbench.latest_against_people(name)
    if report is None:
        count = len({rating.sample_id for rating in workbench.people_ratings(project.version.rubric.dimension(name))})
        why = f"{name} is rated on {plural(count, 'sample')}. Sealed samples count once a run has ended."
        return callout("plain", "There are no judges' scores to set beside them yet", f"{why} Start a run to get some.")
    if report.n < ADVISED_RATINGS / 2:
        few = f"These figures rest on {plural(report.n, 'sample')}"
        callout("warn", few, f"That is too few to trust them. About {ADVISED_RATINGS} give a first picture.")
    note(f"Version {version.number}, on every rated sample that is neither sealed at present nor an anchor.")
    if name in project.workbench.aligned(version):
        note("The judges' scores are aligned.")
    return show(figures.people_section(name, report, project.texts))
