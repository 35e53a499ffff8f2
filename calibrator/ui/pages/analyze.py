"""Agreement, diagnoses and divergent samples from a file of ratings. It needs no project."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from calibrator.agreement.recorded.analysis import Analysis, analyze
from calibrator.agreement.scores import DimensionScores
from calibrator.core.errors import CalibratorError
from calibrator.core.layout import Layout
from calibrator.core.measurement import Measurement
from calibrator.core.rubric import Rubric
from calibrator.core.settings import Rules, Stop
from calibrator.export.summary import summary_as_csv
from calibrator.files.ratings import RatingsFile, rated_dimensions, read_ratings_file
from calibrator.files.rubrics import RUBRIC_SUFFIXES, load_rubric
from calibrator.present import analysis_wording, figures
from calibrator.present.markup import card, cards, div, tag, text
from calibrator.present.report.analysis import render_analysis, verdict_banner
from calibrator.present.samples import attributes_line, sample_view
from calibrator.present.tables import Table
from calibrator.ui import uploads
from calibrator.ui.caching import cached
from calibrator.ui.downloads import offer_file, offer_tables
from calibrator.ui.explorer import Explorer
from calibrator.ui.kept import Form
from calibrator.ui.markup import callout, note, show
from calibrator.ui.paging import one_page
from calibrator.ui.ratings_file import columns_of, layout_form, show_read, show_refusal

PAIRS_LISTED = 50

_FORM, _ENDS = "analyze", ("Lowest", "Highest")
_Scales = dict[str, tuple[float, float]]


def page() -> None:
    st.title("Analyze", anchor=False)
    note("Agreement, diagnoses and divergent samples from ratings that you already have. No model is called.")
    form, (first, second, third) = Form(_FORM), st.columns(3)
    with first:
        upload = form.upload("Ratings", "ratings", type=uploads.TABLES)
    with second:
        samples = form.upload("Samples' attributes and text (optional)", "samples", type=uploads.TABLES)
    with third:
        rubric_file = form.upload("Rubric, for its scales (optional)", "rubric", type=RUBRIC_SUFFIXES)
    if not upload:
        return note(
            "Use the columns sample_id, rater, dimension and score, or one column for each rater:dimension. "
            "Exports from Label Studio, Argilla, Qualtrics, Google Forms and MTurk can be used as they are."
        )
    try:
        analysis = _ask(upload, samples, rubric_file)
    except CalibratorError as error:
        return show_refusal(error, upload.file_id)
    return _results(analysis, upload.name)


@cached(max_entries=6, show_spinner="Reading the ratings")
def _dimensions(path: Path, stamp: str, described: list[str], layout: Layout) -> list[str]:
    return rated_dimensions(path, described, layout)


@cached(max_entries=2, show_spinner="Reading the ratings")
def _read(
    path: Path,
    stamp: str,
    rubric_stamp: str | None,
    _rubric: Rubric | None,
    layout: Layout,
    categories: list[str],
) -> RatingsFile:
    return read_ratings_file(path, _rubric, layout, categories=categories)


def _ask(upload: UploadedFile, samples: UploadedFile | None, rubric_file: UploadedFile | None) -> Analysis:
    rubric = load_rubric(uploads.saved(rubric_file)) if rubric_file else None
    path, read = uploads.saved(upload), st.container()
    layout = layout_form(path, upload.file_id)
    # Offered before the answers are read, since naming a dimension here is the way out of some refusals.
    names = _dimensions(path, upload.file_id, rubric.names if rubric else [], layout)
    form, (who, kinds) = Form(_FORM), st.columns(2)
    categories = form.field(
        kinds.multiselect,
        "Dimensions whose answers are categories",
        "categories",
        [],
        options=names,
        placeholder="Those in words",
    )
    ratings = _read(path, upload.file_id, rubric_file.file_id if rubric_file else None, rubric, layout, categories)
    with read:
        show_read(ratings)
    raters = sorted(ratings.names("rater"))
    people = form.field(who.multiselect, "Raters who are people", "people", [], options=raters, placeholder="None")
    samples_path = uploads.saved(samples) if samples else None
    attributes = [*ratings.details, *(columns_of(samples_path, samples.file_id) if samples and samples_path else ())]
    group, stop, scales, drop = _options(form, attributes, has_rubric=bool(rubric))

    files = [file and file.file_id for file in (upload, samples, rubric_file)]
    inputs = (files, layout, categories, people, group, stop, scales, drop)
    if st.session_state.get("analysed") != inputs:
        with st.spinner("Measuring"):
            st.session_state["analysis"] = analyze(
                ratings,
                samples=samples_path,
                group=group,
                rubric=rubric,
                scales=scales,
                drop_off_scale=drop,
                people=people,
                rules=Rules(stop=stop),
            )
        st.session_state["analysed"] = inputs
    analysis: Analysis = st.session_state["analysis"]
    return analysis


def _options(form: Form, attributes: list[str], has_rubric: bool) -> tuple[str | None, Stop, _Scales, bool]:
    left, middle, right = st.expander("Options").columns(3)

    def limit(column: DeltaGenerator, label: str, default: str, **bounds: Any) -> float | None:
        value: float | None = form.field(column.number_input, label, label, None, placeholder=default, **bounds)
        return value

    group = form.field(
        left.selectbox,
        "Group column",
        "group",
        None,
        options=attributes,
        placeholder="Work it out",
        help="Marks related samples.",
    )
    signed, usual = {"min_value": -1.0, "max_value": 1.0, "step": 0.05}, Stop().min_correlation
    correlation = limit(middle, "Correlation at least", f"{usual:g}", **signed)
    stop = Stop(
        min_correlation=usual if correlation is None else correlation,
        max_mad=limit(middle, "Mean gap at most", "An eighth of the scale", min_value=0.0, step=0.05),
        min_kappa=limit(left, "Kappa at least", "0.7 for categories", **signed),
        min_agreed=limit(middle, "Share agreed at least", "0.8 for categories", **signed | {"min_value": 0.0}),
    )
    low, high = (limit(right, f"{end} score of every dimension", "From the rubric or scores") for end in _ENDS)
    scales = {} if low is None or high is None else {"*": (low, high)}
    if (low is None) != (high is None):
        with right:
            callout("warn", "Give both ends", "One alone is not used.")
    may_drop = has_rubric or bool(scales)
    drop = form.field(right.checkbox, "Drop scores off the scale", "drop", False, disabled=not may_drop)
    return group, stop, scales, drop and may_drop


def _results(analysis: Analysis, source: str) -> None:
    form, versions = Form(_FORM), analysis.versions
    version = versions[-1]
    if versions[1:]:
        version = form.field(st.selectbox, "Version in detail", "version", version, options=versions, width=260)
    measurement = analysis_wording.compared(analysis.measurements[version])
    show(verdict_banner(analysis, version))
    with st.container(horizontal=True):
        offer_file("Download the report", partial(render_analysis, analysis, version, source), "agreement-report.html")
        offer_file("Download each sample's summary", partial(summary_as_csv, analysis.observed), "summary.csv")
    if not measurement.dimensions:
        return
    show(figures.measurement_cards(measurement))
    show(figures.grid_card(overview := analysis_wording.overview(analysis, version)))
    grids = [overview, analysis_wording.raters_grid(measurement), *analysis_wording.version_grids(analysis)]
    offer_tables([Table(str(number), *grid) for number, grid in enumerate(grids, 1) if grid.rows], "agreement")
    with st.expander("Each rater with the others"):
        show(figures.grid_card(grids[1]))
    st.header("One dimension", anchor=False)
    names = sorted(measurement.dimensions, key=lambda name: measurement.dimensions[name].passed)
    name = form.field(st.selectbox, "Dimension", "dimension", names[0], options=names, width=360)
    _dimension(name, measurement, analysis.observed[version][name], analysis.rules)


def _dimension(name: str, measurement: Measurement, observed: DimensionScores, rules: Rules) -> None:
    report = measurement.dimensions[name]
    if report.people:
        show(figures.people_section(name, report.people, {sample.id: sample.text for sample in observed.samples}))
    with st.expander("Every pair"):
        pairs = one_page([pair for pair in report.agreement.pairs if pair.n], PAIRS_LISTED, "Pairs listed")
        show(figures.some_pairs(name, report, pairs))
    explorer = Explorer(observed, rules.diagnosis.divergent_gap(observed.span), lambda row, rater: "")
    explorer.patterns(report.findings)
    if (row := explorer.pick_sample()) is None:
        return
    sample = observed.samples[row]
    scores = [
        card(
            div(
                text(rater, "strong"),
                tag("span", answer if isinstance(answer, str) else f"{answer:.3g}", css="figure"),
                css="row",
            )
        )
        for rater, answer in zip(observed.raters, observed.written(row), strict=True)
        if answer is not None
    ]
    about = card(text(f"Sample {sample.id}", "title"), sample_view(sample), text(attributes_line(sample), "soft"))
    show(about, cards(scores, 200))
