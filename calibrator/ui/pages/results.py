"""Score a file of samples, see what it comes to, and correct that by rating a few."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from calibrator.core.errors import CalibratorError
from calibrator.core.results import COLUMNS, FEWEST_LABELS, Results, Scored
from calibrator.core.sample import Sample
from calibrator.core.words import plural
from calibrator.export.ratings import people_as_file
from calibrator.export.scores import can_be_wide
from calibrator.files.sample_preview import Preview
from calibrator.present.results import results_section
from calibrator.ui import actions, rating_desk, uploads
from calibrator.ui.caching import cached
from calibrator.ui.desk import Desk
from calibrator.ui.downloads import SampleTables, offer_report
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, explained, note, show
from calibrator.ui.samples_form import show_preview
from calibrator.ui.scoring import offer_scoring
from calibrator.ui.session import PageState
from calibrator.ui.version_choice import choose_version
from calibrator.workbench import Workbench
from calibrator.workbench.jobs import Job

if TYPE_CHECKING:
    from calibrator.workbench.results import Tally

_OWN = "own"


@cached()
def _versions(workbench: Workbench, samples: Path | None, judge: str | None, stamp: object) -> list[int]:
    return workbench.versions_with_results(samples, judge)


@cached()
def _tally(workbench: Workbench, version: int, samples: Path | None, judge: str | None, stamp: object) -> "Tally":
    return workbench.stored_tally(version, samples, judge)


@cached()
def _order(workbench: Workbench, samples: Path | None) -> list[Sample]:
    return workbench.labelling_order(samples)


@cached()
def _preview(workbench: Workbench, samples: Path) -> Preview:
    return workbench.preview(samples)


def page(project: PageState) -> None:
    workbench, form = project.workbench, Form("results")
    scored = samples, judge, by = _choose(project, form)
    _take_new_file(workbench, form)
    if project.busy:
        return callout("plain", "Results appear once the judges have finished")
    with st.container():
        rated = _versions(workbench, samples, judge, project.replies_stamp)
        calibrated = [run.version for run in [project.run or workbench.latest_run()] if run and run.sealed]
        version = choose_version(project, rated, "results", also=calibrated).number
    tally = _tally(workbench, version, samples, judge, project.scores_stamp)
    if samples:
        with st.expander("What was read from the file", expanded=bool(tally.unscored)):
            show_preview(_preview(workbench, samples))
    with st.container():
        _say_what_is_missing(project, tally, scored)
    if tally.unscored:
        return None
    # Above the results, whose notes come and go, so that the buttons stay in one place.
    with st.container():
        if not workbench.settings.reference and form.field(
            st.toggle, "Rate random samples, to correct and narrow the result", "rating", False
        ):
            _rate(workbench, tally, samples)
    results = tally.results(tally.grouping(by))
    _downloads(workbench, tally, results, scored)
    return show(results_section(results))


def _choose(project: PageState, form: Form) -> Scored:
    """The file is in the address. Without that, the page opens on what was last scored."""
    workbench, job = project.workbench, project.job if project.job and project.job.kind in ("score", "retry") else None
    files: dict[str, Path | None] = {_OWN: None, **{path.parent.name: path for path in workbench.kept_files()}}
    last = job.samples.parent.name if job and job.samples else _OWN
    wanted = next(key for key in (st.query_params.get("samples"), last, _OWN) if key in files)

    def title(key: str) -> str:
        if not (path := files[key]):
            return "The project's own"
        return f"{path.name}, added {datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M}"

    which, who, compared = st.columns([3, 2, 2])
    key = form.field(
        which.selectbox, "Samples", "samples", wanted, options=files, format_func=title, on_change=_address
    )
    alone = job.judge if job and key == last and job.judge in workbench.judge_names else None
    choice = partial(form.field, optional=True)
    judge = choice(who.selectbox, "Judges", "judge", alone, options=workbench.judge_names, placeholder="All")
    columns = workbench.attribute_names(files[key])
    return Scored(
        files[key], judge, choice(compared.selectbox, "Compare by", "by", None, options=columns, placeholder="Nothing")
    )


def _address(key: str) -> None:
    st.query_params["samples"] = key


def _take_new_file(workbench: Workbench, form: Form) -> None:
    with st.expander("Score a new file"):
        upload = form.upload("With the same columns as the project's samples", "file", type=uploads.TABLES)
        if not upload:
            has_documents = (workbench.folder / workbench.settings.samples.path).is_dir()
            documents = " To score more Word, PDF or text files, add them to the samples in Settings." * has_documents
            note(f"You see what it would cost before anything is sent.{documents}")
            return
        try:
            key = workbench.keep_file(uploads.saved(upload)).parent.name
        except CalibratorError as error:
            callout("bad", "That did not work", explained(error))
            return
    form.forget("file")
    form.set("samples", key)
    _address(key)
    st.rerun()


def _say_what_is_missing(project: PageState, tally: "Tally", scored: Scored) -> None:
    version, (samples, judge, _) = tally.version.number, scored
    if tally.unscored:
        is_sealed = not (samples or (project.run and project.run.sealed))
        callout(
            "info",
            f"{tally.unscored:,} of {plural(len(tally), 'sample')} are yet to be scored",
            f"Results appear once version {version} has scored them all."
            + " That opens the sealed samples, so finish calibrating first." * is_sealed,
        )
        offer_scoring(project, "Score them", version, samples, judge)
    elif not tally.is_computed:
        callout("info", "The computed dimensions are yet to be worked out", "So is any total, which needs them.")
        offer_scoring(project, "Work them out", version, samples, judge)
    elif tally.failed:
        callout("warn", f"{plural(tally.failed, 'rating')} failed", "No figure counts a failure.")
        retry = Job(kind="retry", version=version, samples=samples and samples.absolute(), judge=judge)
        actions.button("Ask again for those that failed", partial(project.start, retry), help="Nothing else is asked.")


def _downloads(workbench: Workbench, tally: "Tally", results: Results, scored: Scored) -> None:
    version, rubric = tally.version.number, tally.version.rubric
    start = f"{scored.samples.stem}-" if scored.samples else ""

    def name(table: str) -> str:
        return f"{start}{table}-v{version}"

    table = partial(workbench.stored_table, version=version, samples=scored.samples, judge=scored.judge)
    buttons, tables = st.container(horizontal=True), SampleTables(tally.sample_ids)
    with buttons:
        rows = [(*row, version) for row in results.rows()]
        tables.offer("Download the results", lambda as_file: as_file((*COLUMNS, "version"), rows), name("results"))
        if can_be_wide(rubric):
            tables.offer("Download a row for each sample", partial(table, "wide"), name("scores"))
        tables.offer("Download the ratings", partial(table, "ratings"), name("ratings"))
        if rubric.has_totals and tally.is_computed and (rubric.total or rubric.summed[1:]):
            tables.offer("Download the totals", partial(table, "totals"), name("totals"))
        if labels := [label for own in rubric.dimensions for label in tally.labels(own)]:
            tables.offer("Download the labels", partial(people_as_file, labels), name("labels"))
        offer_report(workbench, version, scored)


def _rate(workbench: Workbench, tally: "Tally", samples: Path | None) -> None:
    rater, dimensions = rating_desk.choices(workbench, tally.version.rubric)
    if rater is None:
        return
    done = {(label.sample_id, own.name) for own in dimensions for label in tally.labels(own)}
    due = ((s, own) for s in _order(workbench, samples) for own in dimensions if (s.id, own.name) not in done)
    rating_desk.draw(
        Desk(f"labels {samples}", rater),
        due,
        rating_desk.withdrawable(
            lambda sample, name, answer: workbench.label(sample, name, answer, rater, tally.version.number)
        ),
        tally.version.rubric.instructions,
        may_skip=False,
    )
    note(
        f"Samples come at random, and the judges' answers are hidden. The correction starts at {FEWEST_LABELS}. "
        "Skipping the hard ones would bias it, so there is no skipping. These ratings never shape the rubric."
    )
