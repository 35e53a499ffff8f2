"""Rate samples yourself, and see the judges against people."""

from collections.abc import Iterator

import streamlit as st

from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample
from calibrator.core.strict import digest
from calibrator.core.words import plural
from calibrator.export.ratings import people_as_csv
from calibrator.present import figures
from calibrator.present.markup import card, text
from calibrator.ui import uploads
from calibrator.ui.markup import callout, note, show
from calibrator.ui.session import PageState, attempt, tell
from calibrator.workbench import person

MOST_BUTTONS = 21
ADVISED_RATINGS = 40


def page(project: PageState) -> None:
    views = {"Rate samples": _rate, "Judges against people": _compare, "Import and download": _files}
    # Not tabs, so that the judges' scores never reach the browser while someone is rating.
    view = st.segmented_control(
        "View", list(views), default="Rate samples", required=True, label_visibility="collapsed"
    )
    views[view](project)


def _unrated(project: PageState, rater: str, dimensions: list[Dimension]) -> Iterator[tuple[Sample, Dimension]]:
    workbench = project.workbench
    done = {(r.sample_id, d.name) for d in dimensions for r in workbench.people_ratings(d) if r.rater == rater}
    done |= st.session_state.get("skipped", set())
    return ((s, d) for s in workbench.rating_order() for d in dimensions if (s.id, d.name) not in done)


def _rate(project: PageState) -> None:
    rubric = project.version.rubric
    who, which, _ = st.columns([2, 2, 3])
    rater = who.text_input("Your name", st.session_state.get("rater", person())).strip() or person()
    st.session_state["rater"] = rater
    name = which.selectbox("Dimension", rubric.names, index=None, placeholder="All, one after another")
    dimensions = [rubric.dimension(name)] if name else list(rubric.dimensions)
    count = len({r.sample_id for d in dimensions for r in project.workbench.people_ratings(d) if r.rater == rater})
    if project.busy:
        return callout("plain", "Rating waits until the judges have finished", "Or pause them, above.")
    sample, dimension = next(_unrated(project, rater, dimensions), (None, None))
    # Above the text, so that they are in sight and in one place however long it is.
    with st.container(horizontal=True, vertical_alignment="center"):
        if sample and dimension:
            _score_buttons(project, rater, sample, dimension)
        given = st.session_state.setdefault("given", [])
        st.button("Undo", shortcut="U", type="tertiary", disabled=not given, on_click=_undo, args=(project,))
    if sample is None or dimension is None:
        callout("good", "Nothing is left to rate", "See how the judges compare, above.")
    else:
        reading, scale = st.columns([3, 2])
        with reading:
            show(card(text(sample.text, "reading")))
        with scale:
            show(card(text(dimension.name, "title"), text(dimension.meaning), figures.levels_table(dimension)))
    return note(
        f"You have rated {plural(count, 'sample')}; about {ADVISED_RATINGS} give a first picture. "
        "Samples come at random, and the judges' scores are hidden. You can type a score instead of clicking."
    )


def _score_buttons(project: PageState, rater: str, sample: Sample, dimension: Dimension) -> None:
    # Each button belongs to one sample, so a late click cannot land on the next.
    key, scores = digest([sample.id, dimension.name, rater]), dimension.scores

    def give(score: int) -> None:
        if attempt(lambda: project.workbench.rate(sample.id, dimension.name, score, rater)):
            st.session_state["given"].append((sample.id, dimension.name, rater))

    def give_typed() -> None:
        typed, st.session_state["typed score"] = st.session_state["typed score"].strip(), ""
        if typed in map(str, scores):
            give(int(typed))
        elif typed:
            tell("warn", f"{typed} is not a score", f"Give a whole number from {scores[0]} to {scores[-1]}.")

    # With a key for each digit, typing 10 would give this sample 1 and the next 0.
    digits = all(0 <= score <= 9 for score in scores)
    if not digits:
        # The same box for every sample, so that it keeps the cursor.
        st.text_input(
            "Score",
            key="typed score",
            on_change=give_typed,
            placeholder="Type, then Enter",
            label_visibility="collapsed",
            autocomplete="off",
            width=140,
        )
    for score in scores if len(scores) <= MOST_BUTTONS else ():
        label, shortcut = (f"Give {score}", str(score)) if digits else (str(score), None)
        st.button(label, key=f"give-{key}-{score}", shortcut=shortcut, on_click=give, args=(score,))
    skipped = st.session_state.setdefault("skipped", set())
    st.button(
        "Skip",
        key=f"{key}-skip",
        shortcut="S",
        type="tertiary",
        on_click=skipped.add,
        args=((sample.id, dimension.name),),
    )


def _undo(project: PageState) -> None:
    if given := st.session_state["given"]:
        sample, dimension, rater = given.pop()
        attempt(lambda: project.workbench.rate(sample, dimension, None, rater))


def _compare(project: PageState) -> None:
    workbench = project.workbench
    version = project.versions[workbench.last_measured_version() - 1]
    rated = [dimension.name for dimension in version.rubric.dimensions if workbench.people_ratings(dimension)]
    if not rated:
        return callout(
            "plain", "No person has rated a sample yet", "Judges can agree and both be wrong. Rate some to check."
        )
    name = st.columns(3)[0].selectbox("Dimension", rated)
    report = workbench.against_people(name, version)
    if report is None:
        return callout("plain", "The judges have not scored these samples yet", "Start a run from the overview.")
    if report.n < ADVISED_RATINGS / 2:
        few = f"These figures rest on {plural(report.n, 'sample')}"
        callout("warn", few, f"That is too few to trust them. About {ADVISED_RATINGS} give a first picture.")
    note(f"Version {version.number}, on every rated sample that is neither sealed at present nor an anchor.")
    if name in project.workbench.aligned(version):
        note("The judges' scores are aligned.")
    return show(figures.people_section(name, report, project.texts))


def _files(project: PageState) -> None:
    workbench = project.workbench
    upload = st.file_uploader("A table with the columns sample_id, rater, dimension and score", type=uploads.TABLES)
    if workbench.settings.human_ratings:
        note(f"The project reads {workbench.settings.human_ratings}. An upload is read in its place.")
    if upload and st.button("Use these ratings", type="primary", disabled=project.busy):
        attempt(lambda: workbench.import_ratings(uploads.saved(upload)), "The ratings are in the project.")
        st.rerun()
    if ratings := project.workbench.people_ratings():
        st.header(f"{plural(len(ratings), 'rating')} by people", anchor=False)
        with st.container(horizontal=True):
            st.download_button("Download them", lambda: people_as_csv(ratings), "people.csv", on_click="ignore")
            st.download_button(
                "Download a summary by sample", workbench.people_summary, "people-summary.csv", on_click="ignore"
            )
        note("The summary gives each sample's mean, median, deviation and range over its raters.")
