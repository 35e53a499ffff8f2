"""An analysis of recorded ratings as one offline HTML file."""

from markupsafe import Markup

from calibrator.agreement import disagreements
from calibrator.agreement.recorded.analysis import Analysis
from calibrator.core.measurement import Measurement
from calibrator.core.words import plural
from calibrator.files.rating_account import unsaid
from calibrator.present import analysis_wording, charts, figures, wording
from calibrator.present.markup import banner, card, cards, div, table, tag, text
from calibrator.present.report.document import Parts, body_of, document

PAIRS_LISTED = 300
HEAT_MAPS_SHOWN = 6
SPLITS_SHOWN = 10


def verdict_banner(analysis: Analysis, version: str) -> Markup:
    whole = analysis.measurements[version]
    return div(
        banner("warn", "Check the scores first", analysis.doubt) if analysis.doubt else "",
        div(
            text(analysis_wording.headline(analysis, version), "title"),
            *map(text, analysis_wording.advice(whole)),
            css=f"callout {'good' if whole.passed else 'warn'} stack",
        ),
        *(text(line, "soft") for line in unsaid(analysis.notes, analysis.read)),
        cards(map(figures.grid_card, analysis_wording.version_grids(analysis)), 520),
        css="stack",
    )


def render_analysis(analysis: Analysis, version: str, source: str) -> str:
    """`source` is the name of the file of ratings."""
    measurement, title = analysis_wording.compared(analysis.measurements[version]), f"Agreement report: {source}"
    sections = [
        ("Conclusion", [verdict_banner(analysis, version)]),
        ("What was read", [text(line) for line in analysis.read]),
        ("Agreement", list(_agreement(analysis, version, measurement))),
        *((name, list(_dimension(analysis, version, name))) for name in measurement.dimensions),
    ]
    return document(
        title, body_of(title, f"Version {version} in detail." if version else "No model was called.", sections)
    )


def _agreement(analysis: Analysis, version: str, measurement: Measurement) -> Parts:
    if not measurement.dimensions:
        return
    yield text(wording.thresholds(measurement))
    yield figures.measurement_cards(measurement)
    grids = (analysis_wording.overview(analysis, version), analysis_wording.raters_grid(measurement))
    yield from (figures.grid_card(grid) for grid in grids if grid.rows)
    yield text(wording.glossary(measurement), "soft")
    if not any(report.people for report in measurement.dimensions.values()):
        yield text("No figure here is checked against people. Raters can agree with each other and still be wrong.")


def _dimension(analysis: Analysis, version: str, name: str) -> Parts:
    report, observed = analysis.measurements[version].dimensions[name], analysis.observed[version][name]
    gap, texts = analysis.rules.diagnosis.divergent_gap(observed.span), {s.id: s.text for s in observed.samples}
    pairs = [pair for pair in report.agreement.pairs if pair.n]
    yield figures.some_pairs(name, report, pairs[:PAIRS_LISTED])
    if pairs[PAIRS_LISTED:]:
        yield text(f"The first {PAIRS_LISTED} of {len(pairs):,} pairs.", "soft")
    if report.people:
        yield figures.people_section(name, report.people, texts)
    worst = sorted(pairs, key=lambda pair: pair.ccc or pair.kappa or 0)[:HEAT_MAPS_SHOWN]
    if len(worst) < len(pairs):
        yield text(f"The {len(worst)} pairs that agree least. Blue is agreement, and orange is a split.", "soft")
    yield cards((figures.heat_map(p.a, p.b, *disagreements.confusion(observed, p.a, p.b)) for p in worst), 280)
    yield card(charts.score_distribution(disagreements.distribution(observed)))
    split = wording.split_by(observed.scale, gap).capitalize()
    yield text(f"{split} on {report.divergent_count:,} of {plural(report.agreement.n, 'sample')}.")
    if report.divergent:
        yield tag("h3", "The widest gaps")
        rows = [
            (
                own.sample_id,
                analysis_wording.sides(own.scores, observed.raters),
                wording.snippet(texts[own.sample_id], 200),
            )
            for own in report.divergent[:SPLITS_SHOWN]
        ]
        yield card(table(("Id", "Answers", "Text" * any(row[2] for row in rows)), rows))
