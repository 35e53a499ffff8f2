"""The command for ratings that already exist."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibrator.cli.base import PATH, encoding_option, json_option, print_json
from calibrator.cli.rating_options import reading_options, take_layout
from calibrator.core.errors import CalibratorError
from calibrator.core.words import plural

if TYPE_CHECKING:
    from calibrator.agreement.recorded.analysis import Analysis
    from calibrator.cli.terminal import Terminal
    from calibrator.core.measurement import Measurement

PAIRS_LISTED = 24
RATERS_LISTED = 12
SPLITS_LISTED = 3


@click.command()
@click.argument("ratings", type=PATH)
@reading_options
@click.option("--correlation", type=click.Choice(["pearson", "spearman"]), help="Default: pearson.")
@click.option("--min-correlation", type=click.FloatRange(-1, 1), help="Default: 0.75.")
@click.option("--max-mad", type=click.FloatRange(0), help="The largest mean gap. Default: an eighth of the scale.")
@click.option("--min-kappa", type=click.FloatRange(-1, 1), help="For labels. Default: 0.7.")
@click.option("--min-agreed", type=click.FloatRange(0, 1), help="The share of labels agreed on. Default: 0.8.")
@click.option("--min-coverage", type=click.FloatRange(0, 1, min_open=True), help="For each pair. Default: 0.9.")
@click.option("--divergence", type=click.FloatRange(0), help="A wider gap is a split. Default: a quarter of the scale.")
@click.option("--version", help="The rubric version to show in detail. Default: the last.")
@click.option("--out", type=PATH, help="Write each sample's n, mean, median, deviation and range, widest gap first.")
@click.option("--report", type=PATH, help="Write the analysis as one offline HTML file.")
@encoding_option
@json_option
def analyze(
    ratings: Path,
    samples: Path | None,
    group: str | None,
    rubric: Path | None,
    scales: dict[str, tuple[float, float]],
    drop_off_scale: bool,
    people: list[str],
    categories: list[str],
    divergence: float | None,
    version: str | None,
    out: Path | None,
    report: Path | None,
    encoding: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure and diagnose existing ratings, with no project and no LLM.

    RATINGS is a table with the columns sample_id, rater, dimension and score, or a wide one. A score may be a
    number, a word such as PASS or yes, or a category.
    """
    from calibrator.agreement.recorded import analysis
    from calibrator.cli.terminal import Terminal
    from calibrator.core.settings import Rules
    from calibrator.export.ratings import check_name
    from calibrator.export.summary import save_summary
    from calibrator.files.rating_account import unsaid
    from calibrator.files.ratings import read_ratings_file
    from calibrator.files.rubrics import load_rubric
    from calibrator.files.text import protect_inputs
    from calibrator.files.yaml import validate
    from calibrator.present.report.document import check_report_name, save_report

    if out:
        check_name(out)
        protect_inputs(out, ratings, samples, rubric)
    if report:
        check_report_name(report)
    layout = take_layout(options)
    stop = {name: value for name, value in options.items() if value is not None}
    terminal = Terminal(quiet=as_json)
    described = load_rubric(rubric) if rubric else None
    with terminal.waiting(f"Reading {ratings.name}"):
        file = read_ratings_file(ratings, described, layout, encoding, categories=categories)
    terminal.what_was_read(file.read)
    with terminal.waiting(f"Analysing {ratings.name}"):
        result = analysis.analyze(
            file,
            samples=samples,
            group=group,
            rubric=described,
            scales=scales,
            drop_off_scale=drop_off_scale,
            people=people,
            encoding=encoding,
            rules=validate({"stop": stop, "diagnosis": {"divergence": divergence}}, Rules, "The thresholds"),
        )
    if version and version not in result.versions:
        raise CalibratorError(f"{ratings} has no version {version!r}. It has: {', '.join(result.versions) or 'none'}.")
    if out:
        save_summary(result.observed, out)
    if report:
        from calibrator.present.report.analysis import render_analysis

        save_report(render_analysis(result, version or result.versions[-1], ratings.name), report)
    if as_json:
        return print_json(result.as_json(version))
    _tell(terminal, result, version or result.versions[-1])
    for note in unsaid(result.notes, result.read):
        terminal.warning(note)
    written = " and ".join(str(path) for path in (out, report) if path)
    return terminal.say(f"Wrote {written}.") if written else None


def _tell(terminal: "Terminal", analysis: "Analysis", version: str) -> None:
    from calibrator.present import analysis_wording, wording

    if analysis.doubt:
        terminal.warning(analysis.doubt)
    terminal.heading(analysis_wording.headline(analysis, version))
    for line in analysis_wording.advice(analysis.measurements[version]):
        terminal.say(line, 2)
    for grid in analysis_wording.version_grids(analysis):
        terminal.grid(grid)
    measurement = analysis_wording.compared(analysis.measurements[version])
    if not measurement.dimensions:
        return
    if len(analysis.versions) > 1:
        terminal.say(f"\nThe rest is about version {version}. Choose another with --version.")
    terminal.grid(analysis_wording.overview(analysis, version))
    _pairs(terminal, measurement)
    terminal.heading("Against the thresholds, and why")
    # Splits are listed below, with the names of who gave what.
    reports = {name: report.model_copy(update={"divergent": []}) for name, report in measurement.dimensions.items()}
    terminal.measurement(measurement.model_copy(update={"dimensions": reports}))
    terminal.heading("Divergent samples (--out ranks them all)")
    for name, report in measurement.dimensions.items():
        gap = analysis.rules.diagnosis.divergent_gap(report.span)
        apart = f"more than {gap:g} apart" if report.kind == "ordered" else "with different answers"
        terminal.say(f"{name}: {plural(report.divergent_count, 'sample')} {apart}", 2)
        for split in report.divergent[:SPLITS_LISTED]:
            ends = analysis_wording.sides(split.scores, analysis.observed[version][name].raters)
            terminal.say(f"{wording.snippet(split.sample_id, 40)}: {ends}", 4)
    if not any(report.people for report in reports.values()):
        terminal.say("\nAgreement is not accuracy. If some raters are people, name them with --people.")


def _pairs(terminal: "Terminal", measurement: "Measurement") -> None:
    from calibrator.present import analysis_wording

    grids = analysis_wording.pair_grids(measurement)
    if sum(len(grid.rows) for grid in grids) > PAIRS_LISTED:
        grid = analysis_wording.raters_grid(measurement)
        grids = [grid._replace(rows=grid.rows[:RATERS_LISTED], key=f"{grid.key} --json has every pair.")]
    for grid in grids:
        terminal.grid(grid)


COMMANDS = (analyze,)
