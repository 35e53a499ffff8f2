"""The report's sections on what the judges made of the samples. They need no calibration."""

from calibrator.agreement.measure import measure
from calibrator.agreement.pairs import PairsReport
from calibrator.core.words import plural
from calibrator.present import figures, pair_wording, wording
from calibrator.present import totals as shown
from calibrator.present.markup import banner, table, tag, text
from calibrator.present.report.document import Parts
from calibrator.present.report.facts import Facts
from calibrator.present.result_tables import result_tables
from calibrator.present.tables import table_card

ROWS_LISTED = 100


def results(facts: Facts) -> Parts:
    if facts.result:
        yield from map(table_card, result_tables(facts.result.results, facts.result.judges))


def totals(facts: Facts) -> Parts:
    """A single dimension's scores are its totals, so they are listed only where a total is declared."""
    if not (facts.rubric.total or facts.rubric.summed[1:]) or not facts.totals:
        return
    found, units = facts.totals
    count = len(found.sample_ids)
    of_all = f"all {plural(count, 'sample')}" if facts.result else f"the {plural(count, 'sample')} scored so far"
    yield text(f"Of {of_all}, under version {facts.version.number}, by {', '.join(found.judges)}.", "soft")
    yield shown.outcomes_card(facts.rubric, found)
    yield shown.agreement_card(found, units)
    yield tag("h3", "Samples, highest total first")
    yield shown.samples_table(found, shown.highest_first(found.panel)[:ROWS_LISTED])
    yield text(f"Each dimension's column is the judges' mean.{_the_first(count)}", "soft")


def ranking(compared: PairsReport | None, facts: Facts) -> Parts:
    if not (compared and compared.ranking):
        return
    found = compared.ranking
    if compared.failures:
        yield banner("warn", "Some comparisons failed", pair_wording.failures(compared))
    raters = ", ".join(sorted({comparison.rater for comparison in compared.comparisons if comparison.winner}))
    yield text(f"From {plural(compared.pairs, 'pair')} of the project's samples, compared by {raters}.", "soft")
    grouped = found.groups > 1
    rows = [
        (*[item.group] * grouped, *pair_wording.ranking_row(item), wording.snippet(facts.texts.get(item.id, ""), 80))
        for item in found.items[:ROWS_LISTED]
    ]
    yield table((*["Group"] * grouped, *pair_wording.RANKING_COLUMNS, "Text"), rows, "lines")
    yield text(" ".join([pair_wording.GLOSSARY, *found.notes]) + _the_first(len(found.items)), "soft")
    for section in pair_wording.sections(compared):
        yield figures.grid_card(section, "title")


def agreement(facts: Facts) -> Parts:
    """Where no run has measured it. Without the sealed samples, unless they have been opened."""
    project, rubric = facts.project, facts.rubric
    if len(project.panel.judges) < 2 or project.history.latest_run():
        return
    ratings = project.evidence.stored_ratings(facts.version, rubric.names).scored_in_full(rubric.names)
    if ratings.samples:
        measurement = measure(
            {own.name: project.as_judged(ratings, own) for own in rubric.dimensions}, project.settings
        )
        yield tag(
            "h3", f"Version {facts.version.number} on the project's {plural(len(ratings.samples), 'scored sample')}"
        )
        yield figures.measurement_cards(measurement)
        yield figures.pairs_table(measurement)


def _the_first(count: int) -> str:
    return f" The first {ROWS_LISTED} of {count:,} are listed." * (count > ROWS_LISTED)
