"""How measurements, trials and rubrics look, wherever they appear."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from calibrator.core.diff import Change
from calibrator.core.measurement import AgainstPeople, DimensionReport, Finding, Goal, Measurement, PeopleReport
from calibrator.core.records import Sealed, Trial
from calibrator.core.rubric import Dimension, Kind
from calibrator.core.words import number
from calibrator.present import goals, wording
from calibrator.present.conclusion import Conclusion
from calibrator.present.grid import Grid
from calibrator.present.markup import Tone, card, cards, div, pill, table, tag, text, verdict_pill
from calibrator.stats.agreement import Agreement, Pair
from calibrator.stats.arrays import Ints

_WORST_PAIR = "Each goal's figure is the worst of any pair of judges."
_AGAINST_PEOPLE = {"pearson": "Same order?", "mad": "Points apart", "bias": "Higher by", "ccc": "Agreement (CCC)"}
CHECKS_SHOWN = 5
# A heat map's hues, and how deep each may go on a light and a dark card for the text to keep a contrast of 4.5.
_AGREED, _SPLIT = ("#2f5bd3", 0.68, 1.0), ("#d66e10", 0.88, 0.62)


def stretch(css: str, start: float, end: float, scale: tuple[float, float]) -> Markup:
    left, right = (100 * min(1, max(0, (x - scale[0]) / (scale[1] - scale[0]))) for x in (start, end))
    return tag("span", css=css, style=f"left:{left:.1f}%;" + ("" if css == "dot" else f"width:{right - left:.1f}%"))


def progress_bar(done: int, total: int) -> Markup:
    return div(stretch("fill", 0, done, (0, max(total, 1))), css="gauge")


def _gauge(goal: Goal, report: DimensionReport) -> Markup:
    """The green stretch is the goal, the dot the figure, and the line its 95% interval."""
    value, at_most = goal.value, goal.statistic == "mad"
    scale = (0, max(report.span / 2, goal.limit, value or 0, 1e-9)) if at_most else (min(0, value or 0), 1)
    tone: Tone = "good" if goal.is_met else "warn"
    shown, likely = goals.of_goal(goal)
    # 0.748 must not read as the 0.75 that it falls short of.
    if value is not None and goal.allows(round(value, 2)) != goal.is_met:
        shown = f"{value:.2%}" if goal.statistic == "agreed" else f"{value:.4f}"
    marks = [stretch("zone", 0, goal.limit, scale) if at_most else stretch("zone", goal.limit, 1, scale)]
    if goal.interval:
        marks.append(stretch("range", *goal.interval, scale))
    if value is not None:
        marks.append(stretch("dot", value, value, scale))
    return div(
        div(_asking(goal.statistic, report.kind), css="soft"),
        div(tag("span", shown, css="figure"), tag("span", likely and f"likely {likely}", css="soft"), css="row"),
        div(*marks, css=f"gauge {tone}"),
        div(f"Goal: {goals.limit(goal)} or {'less' if at_most else 'more'}", css="soft"),
    )


def _asking(statistic: str, kind: Kind) -> str:
    return goals.question(statistic, kind) + f" ({goals.NAMES[statistic]})" * (statistic != "agreed")


def finding_line(finding: Finding) -> Markup:
    # The proposer reads the sentence too, so rewording it at its source would have stored replies paid for again.
    sentence = finding.sentence.replace("give it `replicates`", "average several of its replies for each rating")
    return text(tag("span", f"{finding.title}. ", css="strong") + sentence)


def dimension_card(name: str, report: DimensionReport) -> Markup:
    words = "Meets the goals" if report.passed else "Too little data" if report.set_aside else "Needs work"
    status = pill(words, "good" if report.passed else "warn")
    findings = map(finding_line, report.findings)
    people = text(wording.against_people(report.people), "soft") if report.people else ""
    caveats = (text(caveat, "soft") for caveat in wording.caveats(report))
    gauges = div(*(_gauge(goal, report) for goal in report.goals), css="gauges")
    labels = (text(sentence, "soft") for sentence in goals.on_labels(report))
    return card(div(text(name, "title"), status, css="row"), gauges, *findings, *labels, *caveats, people)


def measurement_cards(measurement: Measurement) -> Markup:
    """What needs work comes first."""
    reports = sorted(measurement.dimensions.items(), key=lambda item: item[1].passed)
    several = any(len(report.agreement.pairs) > 1 for _, report in reports)
    key = "Green is the goal, the dot is the figure, and the line is its 95% interval."
    return div(
        text(f"{key} {_WORST_PAIR}" if several else key, "soft"),
        cards(dimension_card(name, report) for name, report in reports),
        _worth_a_look([text(check.sentence) for check in measurement.checks]) if measurement.checks else "",
        css="stack",
    )


def _worth_a_look(lines: list[Markup]) -> Markup:
    """Ten dimensions that the judges cannot tell apart make 45 lines."""
    rest = lines[CHECKS_SHOWN:]
    more = tag("details", tag("summary", f"{len(rest)} more", css="soft"), *rest, css="stack") if rest else ""
    return card(text("Worth a look", "title"), *lines[:CHECKS_SHOWN], more)


def _above_interval(figure: goals.Figure) -> Markup:
    interval = figure.interval and f"({figure.interval})"
    return div(div(figure.value), div(interval, css="soft"), css="whole" if interval else "")


def grid_card(grid: Grid, title_css: str = "strong") -> Markup:
    key = text(grid.key, "soft") if grid.key else ""
    return card(text(grid.title, title_css), table(grid.header, grid.rows), key)


def pairs_table(measurement: Measurement) -> Markup:
    return div(
        *(some_pairs(name, own, own.agreement.pairs) for name, own in measurement.dimensions.items()), css="stack"
    )


def some_pairs(name: str, report: DimensionReport, pairs: Sequence[Pair]) -> Markup:
    parts = [_pairs(name, report.agreement, pairs, report.kind)]
    if report.applies:
        wanted, applying = {(pair.a, pair.b) for pair in pairs}, report.applies.agreement
        same = [pair for pair in applying.pairs if (pair.a, pair.b) in wanted]
        parts.append(_pairs(f"{name}: whether it applies", applying, same, "categories"))
    return div(*parts, css="stack")


def _pairs(name: str, agreement: Agreement, pairs: Sequence[Pair], kind: Kind) -> Markup:
    columns = goals.OF_PAIRS[kind]
    rows = [
        [text(f"{pair.a} with {pair.b}"), f"{pair.n:,}", *(_above_interval(goals.of_pair(pair, s)) for s in columns)]
        for pair in pairs
    ]
    alpha = wording.with_interval(agreement.alpha, agreement.alpha_interval)
    label = "Nominal alpha" if kind == "categories" else "Alpha"
    title = div(text(name, "strong"), tag("span", f"{label}, all judges: {alpha}", css="soft whole"), css="row")
    return card(title, table(("Pair", "Samples", *map(goals.title, columns)), rows, "pairs"))


def changes_table(changes: Sequence[Change], with_dimension: bool = True) -> Markup:
    names = {"same": "span", "removed": "del", "added": "ins"}
    rows = [
        [
            text(f"{change.dimension} {change.place}".strip() if with_dimension else change.place, "soft"),
            div(*(tag(names[kind], words) for kind, words in change.segments())),
        ]
        for change in changes
    ]
    return table((), rows, "labelled") if rows else text("No difference.", "soft")


def _worst(agreement: Agreement | None, statistic: str) -> str:
    values = [getattr(pair, statistic) for pair in agreement.pairs] if agreement else []
    worst = None if None in values or not values else (max if statistic == "mad" else min)(values)
    return goals.figure(statistic, worst).value


def _agreement_title(statistic: str) -> str:
    return f"Agreement ({statistic}; 1 is identical {'scores' if statistic == 'CCC' else 'answers'})"


def trial_card(title: str, trial: Trial) -> Markup:
    gain = trial.gain
    order = f"Same order? ({trial.correlation.capitalize()} correlation)"
    shown = {trial.correlation: order, "mad": _asking("mad", trial.kind)}
    if trial.kind != "ordered":
        shown = {"agreed": "Same answer" + ", where it applies" * any(trial.applies)}
    rows = [(_agreement_title(trial.statistic), number(gain.before), number(gain.after))]
    rows += [(title, _worst(trial.before, own), _worst(trial.after, own)) for own, title in shown.items()]
    if any(trial.applies):
        rows.append(
            ("Same on whether it applies", _worst(trial.applies[0], "agreed"), _worst(trial.applies[1], "agreed"))
        )
    rivals = f" It was the best of {trial.candidates} candidates." if trial.candidates > 1 else ""
    pair = f" {_WORST_PAIR}" if len(trial.raters) > 2 else ""
    return card(
        div(text(title, "title"), verdict_pill(trial.verdict), css="row"),
        text(f"{trial.sentence} {wording.blind_tally(trial)}".strip()),
        table(("", "Before", "After"), rows),
        text(wording.trial_figures(trial) + rivals + pair, "soft"),
    )


def moves_table(trial: Trial, texts: Mapping[str, str]) -> Markup:
    rows = [
        (
            move.sample_id,
            wording.glimpse(texts.get(move.sample_id, ""), 220),
            *(div(wording.scores(side), style="white-space:nowrap") for side in (move.before, move.after)),
        )
        for move in trial.moved
    ]
    if not rows:
        return text("No sample's scores moved.", "soft")
    return div(
        text(f"Scores are by {' / '.join(trial.raters)}.", "soft"), table(("Id", "Text", "Before", "After"), rows)
    )


def levels_table(dimension: Dimension) -> Markup:
    return table((), wording.level_rows(dimension), "labelled")


def heat_map(a: str, b: str, counts: Ints, levels: Sequence[str]) -> Markup:
    most = max(int(counts.max()), 1)

    def cell(row: int, column: int) -> Markup:
        count = int(counts[row, column])
        if not count:
            return tag("td", style="background:rgba(93,102,121,.08)")
        hue, *deepest = _AGREED if row == column else _SPLIT
        light, dark = (f"{hue}{round(255 * (0.15 + (own - 0.15) * count / most)):02x}" for own in deepest)
        return tag("td", count, style=f"background:light-dark({light},{dark})")

    positions = range(len(levels))
    head = tag("tr", tag("th"), *(tag("th", level) for level in levels))
    body = [tag("tr", tag("th", levels[row]), *(cell(row, column) for column in positions)) for row in positions]
    same = f"Same answer on {counts.trace() / counts.sum():.0%} of {counts.sum():,}" if counts.any() else "No ratings"
    axes = (text(tag("span", f"{axis}: ", css="soft") + rater) for axis, rater in (("Rows", a), ("Columns", b)))
    return card(div(*axes, css="axes"), tag("table", head, *body, css="heat"), text(same, "soft"))


def people_section(name: str, report: PeopleReport, texts: Mapping[str, str] | None = None) -> Markup:
    rows = [row for row in (*report.judges, report.panel) if row]

    def figures(pair: Pair) -> dict[str, goals.Figure]:
        if report.kind != "ordered":
            return goals.against_people(report, pair)
        kappa = goals.Figure(number(pair.kappa) if isinstance(pair, AgainstPeople) else "")
        return {title: goals.of_pair(pair, own) for own, title in _AGAINST_PEOPLE.items()} | {"Weighted kappa": kappa}

    among = report.among_people
    named: list[tuple[Markup, Pair]] = [(text(row.a, "strong"), row) for row in rows]
    named += [(text(f"{pair.a} with {pair.b}", "soft"), pair) for pair in (among.pairs if among else [])[:10]]
    lines = [[title, f"{pair.n:,}", *map(_above_interval, figures(pair).values())] for title, pair in named]
    ceiling = (
        wording.among_people(report)
        if among or report.reference
        else "Only one person rated these, so it is not known how far people agree with each other."
    )
    worst = report.panel or report.judges[0]
    misses = [
        (
            m.sample_id,
            wording.glimpse((texts or {}).get(m.sample_id, ""), 200),
            *map(wording.scores, ([m.score], [m.people])),
        )
        for m in worst.misses
    ]
    return div(
        card(
            text(f"{name}: against {report.standard}", "title"),
            table(("", "Samples", *figures(worst)), lines, "pairs"),
            text(f"{goals.how_compared(report)} {ceiling} {goals.applies_for_people(report)}".strip(), "soft"),
        ),
        cards((heat_map(row.a, row.b, np.array(row.confusion), report.levels) for row in rows), 300),
        card(text("Worst misses", "title"), table(("Id", "Text", worst.a, report.standard), misses)) if misses else "",
        css="stack",
    )


def sealed_card(sealed: Sealed) -> Markup:
    return card(*(_sealed_table(sealed, reports) for reports in goals.alike(sealed.after.dimensions)))


def _sealed_table(sealed: Sealed, reports: Mapping[str, DimensionReport]) -> Markup:
    rows = []
    for name, report in reports.items():
        gain = sealed.gains.get(name)
        moved = gain and gain.gain != 0
        rows.append(
            (
                text(name, "strong"),
                verdict_pill(wording.sealed_change(sealed, name)),
                wording.gain_figures(gain) if gain and moved else number(report.objective),
                *(wording.before_and_after(sealed, name, goal.statistic) for goal in report.goals),
                pill(goals.standing(report).capitalize(), "good" if report.passed else "warn"),
            )
        )
    questions = (goals.question(goal.statistic, report.kind) for goal in report.goals)
    return table(("Dimension", "Change", _agreement_title(report.statistic), *questions, "Goals"), rows, "sealed")


def conclusion_banner(conclusion: Conclusion, way_out: str = "") -> Markup:
    lines = (text(line, "soft") for line in conclusion.details)
    summary = text(f"{conclusion.sentence} {way_out}".strip())
    return div(text(conclusion.title, "strong"), summary, *lines, css=f"callout stack {conclusion.tone}")
