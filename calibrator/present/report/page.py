"""A project as one offline HTML file, for a reviewer. No call is made."""

import html
import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from markupsafe import Markup, escape

from calibrator.agreement import disagreements
from calibrator.agreement.pairs import PairsReport
from calibrator.core.diff import version_changes
from calibrator.core.measurement import Divergent
from calibrator.core.ratings import cause_of, standard_name
from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample
from calibrator.core.spending import sum_by
from calibrator.core.words import plural
from calibrator.loop import readiness
from calibrator.present import charts, figures, spending, wording
from calibrator.present.choice import judges_table
from calibrator.present.conclusion import Conclusion, conclude
from calibrator.present.images import IN_THE_REPORT, with_pictures
from calibrator.present.markup import card, cards, div, table, tag, text
from calibrator.present.report import scored
from calibrator.present.report.document import Parts, body_of, document
from calibrator.present.report.facts import Facts, Redactor
from calibrator.present.report.methods import methods
from calibrator.present.tables import table_card
from calibrator.present.totals import rule_card

DISAGREEMENTS_SHOWN = 3
HEAT_MAPS_SHOWN = 3
CAUSES_SHOWN = 20

_TEXT_NODE = re.compile(r"(?<=>)[^<]+")


def render(facts: Facts, compared: PairsReport | None = None) -> str:
    project, redact = facts.project, Redactor(facts.project)
    title = f"Calibration report: {facts.rubric.name}"
    sections: dict[str, Callable[[Facts], Parts]] = {
        "Conclusion": _conclusion,
        f"Results of {facts.scored.samples.name}" if facts.scored.samples else "Results": scored.results,
        "Totals": scored.totals,
        "Ranking": partial(scored.ranking, compared),
        "Agreement": _agreement,
        "Edits": _edits,
        "Remaining disagreements": _disagreements,
        f"Judges against {standard_name(project.reference_model)}": _people,
        "Which judge to ship": _judges,
        "Failures": _failures,
        "Cost": _cost,
        f"The rubric, version {facts.version.number}": _rubric,
        "Methods": _methods,
    }
    byline = f"Judges: {', '.join(project.panel.names)}."
    body = body_of(title, byline, ((heading, section(facts)) for heading, section in sections.items()))
    redacted = _TEXT_NODE.sub(lambda node: escape(redact(html.unescape(node[0]))), str(body))
    redacted = with_pictures(redacted, project.store.images.read, IN_THE_REPORT)
    return document(redact(title), Markup(redacted))


def _conclusion(facts: Facts) -> Parts:
    project = facts.project
    conclusion = conclude(facts.run, project.settings.stop, ran_before=bool(project.history.latest_run()))
    if facts.result and not project.history.latest_run():
        why = "The figures below are from scoring alone. No calibration has tested this rubric."
        conclusion = Conclusion("info", "The samples are scored, but the rubric is not calibrated", why)
    flattering = "Agreement is on the check samples, on which edits are chosen, so it flatters the rubric."
    unsealed = [
        "No sealed sample is quoted, and no figure below is a confirmation on sealed samples.",
        *[flattering] * bool(facts.measurement),
        f"So far the sealed samples have been opened {plural(project.history.openings(), 'time')}.",
    ]
    yield figures.conclusion_banner(conclusion._replace(details=conclusion.details or unsealed))
    if facts.sealed:
        yield tag("h3", wording.sealed_title(facts.sealed, facts.version.number))
        yield figures.sealed_card(facts.sealed)
    yield text(wording.glossary(facts.measurement), "soft")
    for warning in readiness.warnings(facts.project):
        yield text(f"Note: {warning}", "soft")


def _agreement(facts: Facts) -> Parts:
    if facts.measurement:
        yield tag("h3", f"Version {facts.version.number} on the {facts.split} samples")
        yield figures.measurement_cards(facts.measurement)
        yield figures.pairs_table(facts.measurement)
    else:
        yield from scored.agreement(facts)
    if len(rounds := facts.project.evidence.comparable_rounds()) > 1:
        yield tag("h3", "Agreement over rounds")
        caveat = "On the check samples. Edits were chosen there, so these figures flatter them."
        yield card(*charts.agreement_over_rounds(rounds), text(caveat, "soft"))


def _edits(facts: Facts) -> Parts:
    tried = Counter(proposal.status for proposal in facts.project.history.proposals())
    if tried:
        fates = ", ".join(f"{count:,} {status}" for status, count in tried.most_common())
        yield text(
            f"{plural(tried.total(), 'candidate edit')} in all: {fates}. "
            "Trials are on the check samples, so only the sealed figures are free of that choice.",
            "soft",
        )
    if len(facts.versions) == 1:
        yield text("No edit was made.")
    for before, version in zip(facts.versions, facts.versions[1:], strict=False):
        yield tag("h3", f"Version {version.number}. {version.edit}")
        yield text(f"{'Approved' if version.origin == 'proposal' else 'Made'} {wording.approval(version)}.", "soft")
        yield card(figures.changes_table(version_changes(before, version)))
        for name, trial in version.evidence.items():
            yield figures.trial_card(f"Trial on {name}", trial)
        if not version.evidence:
            yield text("This edit had no trial.", "soft")


def _disagreements(facts: Facts) -> Parts:
    project = facts.project
    for name, report in facts.measurement.dimensions.items() if facts.measurement else ():
        observed = project.observe(
            facts.measured, facts.rubric.dimension(name), project.alignment(facts.rubric).get(name)
        )
        gap = project.settings.diagnosis.divergent_gap(observed.span)
        shown = report.divergent[:DISAGREEMENTS_SHOWN]
        yield tag("h3", name)
        yield text(
            f"{wording.split_by(observed.scale, gap).capitalize()} on {report.divergent_count:,} of "
            f"{plural(report.agreement.n, f'{facts.split} sample')}."
            + " The widest gaps are below the charts."
            * bool(shown)
        )
        worst = sorted(report.agreement.pairs, key=lambda pair: pair.ccc or pair.kappa or 0)
        maps = [
            figures.heat_map(p.a, p.b, *disagreements.confusion(observed, p.a, p.b)) for p in worst[:HEAT_MAPS_SHOWN]
        ]
        yield cards([card(charts.score_distribution(disagreements.distribution(observed))), *maps], 300)
        for divergent in shown:
            yield _divergent(facts, name, list(observed.raters), divergent)


def _divergent(facts: Facts, name: str, raters: list[str], divergent: Divergent) -> Markup:
    row = next(row for row, sample in enumerate(facts.samples) if sample.id == divergent.sample_id)
    reasons = {judge: outcomes[row].reason for judge, outcomes in facts.ratings.outcomes[name].items()}
    lines = [
        (text(rater), text(tag("span", wording.scores([score]), css="strong") + f"  {wording.snippet(reason, 400)}"))
        for rater, score in zip(raters, divergent.scores, strict=True)
        for reason in [reasons.get(rater, "")]
    ]
    sample = text(tag("span", f"{divergent.sample_id}  ", css="soft") + _opening(facts.samples[row]))
    return card(sample, table((), lines, "labelled"))


def _people(facts: Facts) -> Parts:
    reports = facts.measurement.dimensions if facts.measurement else {}
    rated = {name: report.people for name, report in reports.items() if report.people}
    if not rated:
        yield text("No figure here is checked against people. Judges can agree with each other and still be wrong.")
        return
    yield text(f"On the {facts.split} samples that {standard_name(facts.project.reference_model)} rated.", "soft")
    for name, people in rated.items():
        yield figures.people_section(name, people, facts.texts)
        gain = facts.sealed.gains_with_people.get(name) if facts.sealed else None
        if gain and gain.gain:
            went = wording.gain_figures(gain)
            agreement = f"agreement ({reports[name].statistic}) with {people.standard}"
            yield text(f"{name}: the judges' {agreement}, averaged, went {went}.")


def _judges(facts: Facts) -> Parts:
    if facts.choice.samples:
        yield text(facts.choice.sentence)
        yield table_card(judges_table(facts.choice))
        yield from (text(note, "soft") for note in facts.choice.notes)


def _opening(sample: Sample) -> str:
    return sample.shortened(900) if sample.turns else wording.glimpse(sample.text, 600)


def _failures(facts: Facts) -> Parts:
    asked, of = list(facts.judged()), f" of {facts.scored.samples.name}" if facts.scored.samples else ""
    causes = Counter((r.rater, r.dimension, wording.snippet(cause_of(r.error), 160)) for r in asked if r.error)
    yield text(
        f"Under version {facts.version.number}, {causes.total():,} of {plural(len(asked), 'rating')}{of} failed."
        + " A failed rating is left out of every figure." * bool(causes)
    )
    if causes:
        rows = [(*where, f"{count:,}") for where, count in causes.most_common(CAUSES_SHOWN)]
        yield card(table(("Judge", "Dimension", "Cause", "Ratings"), rows))


def _cost(facts: Facts) -> Parts:
    spends = facts.project.caller.spend()
    yield text(f"The whole project: {spending.spend_summary(spends)}" if spends else spending.spend_summary(spends))
    if spends:
        by_model = [row[1:] for row in spending.spend_rows(sum_by(spends, "judge"))]
        by_purpose = [(row[0], *row[2:]) for row in spending.spend_rows(sum_by(spends, "purpose"))]
        columns = spending.SPEND_COLUMNS
        yield cards([card(table(columns[1:], by_model)), card(table((columns[0], *columns[2:]), by_purpose))], 300)


def _rubric(facts: Facts) -> Parts:
    rubric = facts.rubric
    if rubric.instructions:
        yield text(rubric.instructions)
    yield from map(_dimension, rubric.dimensions)
    if rubric.computed:
        rows = [(spec.name, spec.metric, f"{spec.weight:g}") for spec in rubric.computed]
        yield card(table(("Computed with no judge", "Metric", "Weight"), rows))
    if rubric.total:
        yield rule_card(rubric, rubric.total)


def _dimension(dimension: Dimension) -> Markup:
    anchors = [
        (
            f"I{anchor.claim[1:]}",
            div(
                text(anchor.text),
                text(anchor.why, "soft"),
                text(f"Level from {anchor.level_from}.", "soft") if anchor.level_from else "",
            ),
        )
        for anchor in dimension.anchors
    ]
    weight = "Categories, in no total" if dimension.categories else f"Weight {dimension.weight:g}"
    return card(
        div(text(dimension.name, "title"), tag("span", weight, css="soft whole"), css="row"),
        text(dimension.meaning),
        text(f"Each statement of “{dimension.statements}” is judged alone.", "soft") if dimension.statements else "",
        figures.levels_table(dimension),
        div(text("Anchor examples", "strong"), table((), anchors, "labelled")) if anchors else "",
    )


def _methods(facts: Facts) -> Parts:
    yield text(methods(facts))
