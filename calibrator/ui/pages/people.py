"""Rate samples yourself, and see the judges against people."""

from collections.abc import Iterator

import streamlit as st

from calibrator import story
from calibrator.export.ratings import people_as_csv
from calibrator.html import figures
from calibrator.html.markup import card, text
from calibrator.loop.accuracy import against_people
from calibrator.model import digest
from calibrator.rubric import Dimension
from calibrator.samples import Sample
from calibrator.ui import uploads
from calibrator.ui.markup import callout, note, show
from calibrator.ui.session import Project, attempt, tell
from calibrator.workbench import person

MOST_BUTTONS = 21
ADVISED_RATINGS = 40


def page(project: Project) -> None:
    views = {"Rate samples": _rate, "Judges against people": _compare, "Import and download": _files}
    # Not tabs, so that the judges' scores never reach the browser while someone is rating.
    view = st.segmented_control(
        "View", list(views), default="Rate samples", required=True, label_visibility="collapsed"
    )
    views[view](project)


def _unrated(project: Project, rater: str, dimensions: list[Dimension]) -> Iterator[tuple[Sample, Dimension]]:
    """In one random order for everyone, so that people overlap. The subset is first, since judges score it."""
    study = project.study
    done = {(r.sample_id, d.name) for d in dimensions for r in study.people.of(d) if r.rater == rater}
    done |= st.session_state.get("skipped", set())
    for samples in (study.subset, study.samples):
        for sample in sorted(samples, key=lambda sample: digest(f"rating/{study.settings.seed}/{sample.id}")):
            yield from ((sample, dimension) for dimension in dimensions if (sample.id, dimension.name) not in done)


def _rate(project: Project) -> None:
    rubric = project.version.rubric
    who, which, _ = st.columns([2, 2, 3])
    rater = who.text_input("Your name", st.session_state.get("rater", person())).strip() or person()
    st.session_state["rater"] = rater
    name = which.selectbox("Dimension", rubric.names, index=None, placeholder="All, one after another")
    dimensions = [rubric.dimension(name)] if name else list(rubric.dimensions)
    count = len({r.sample_id for d in dimensions for r in project.study.people.of(d) if r.rater == rater})
    if project.busy:
        return callout("plain", "Rating waits until the judges have finished", "Or pause them, above.")
    if project.waiting:
        note("Review the waiting edits first: a new rating sets them aside until the next run tries them again.")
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
            show(card(text(dimension.name, "title"), text(dimension.definition), figures.levels_table(dimension)))
    return note(
        f"You have rated {story.plural(count, 'sample')}; about {ADVISED_RATINGS} give a first picture. "
        "Samples come at random, and the judges' scores are hidden. You can type a score instead of clicking."
    )


def _score_buttons(project: Project, rater: str, sample: Sample, dimension: Dimension) -> None:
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


def _undo(project: Project) -> None:
    if given := st.session_state["given"]:
        sample, dimension, rater = given.pop()
        attempt(lambda: project.workbench.rate(sample, dimension, None, rater))


def _compare(project: Project) -> None:
    study = project.study
    version = project.versions[(study.history.last_measured_version() or project.version.number) - 1]
    rated = [dimension.name for dimension in version.rubric.dimensions if study.people.of(dimension)]
    if not rated:
        return callout(
            "plain", "No person has rated a sample yet", "Judges can agree and both be wrong. Rate some to check."
        )
    name = st.columns(3)[0].selectbox("Dimension", rated)
    ratings = project.workbench.stored_ratings(name, version.number)
    anchors = {anchor.sample for anchor in version.rubric.dimension(name).anchors}
    fair = ratings.only([row for row, sample in enumerate(ratings.samples) if sample.id not in anchors])
    report = against_people(study.as_judged(fair, version.rubric.dimension(name)), study.settings.seed)
    if report is None:
        return callout("plain", "The judges have not scored these samples yet", "Start a run from the overview.")
    if report.n < ADVISED_RATINGS / 2:
        few = f"These figures rest on {story.plural(report.n, 'sample')}"
        callout("warn", few, f"That is too few to trust them. About {ADVISED_RATINGS} give a first picture.")
    note(f"Version {version.number}, on every rated sample that is neither sealed at present nor an anchor.")
    return show(figures.people_section(name, report, project.texts))


def _files(project: Project) -> None:
    workbench = project.workbench
    upload = st.file_uploader("A table with the columns sample_id, rater, dimension and score", type=uploads.TABLES)
    if workbench.settings.human_ratings:
        note(f"The project reads {workbench.settings.human_ratings}. An upload is read in its place.")
    if upload and st.button("Use these ratings", type="primary", disabled=project.busy):
        attempt(lambda: workbench.import_ratings(uploads.saved(upload)), "The ratings are in the project.")
        st.rerun()
    if ratings := project.study.people.ratings:
        st.header(f"{story.plural(len(ratings), 'rating')} by people", anchor=False)
        with st.container(horizontal=True):
            st.download_button("Download them", lambda: people_as_csv(ratings), "people.csv", on_click="ignore")
            st.download_button(
                "Download a summary by sample", workbench.people_summary, "people-summary.csv", on_click="ignore"
            )
        note("The summary gives each sample's mean, median, deviation and range over its raters.")
