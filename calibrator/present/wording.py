"""Results in plain sentences, for the terminal and the app alike."""

from collections.abc import Iterable, Sequence

from calibrator.core.images import images_in, unseen, without_images
from calibrator.core.measurement import DimensionReport, Measurement, PeopleReport, Written
from calibrator.core.ratings import NOT_APPLICABLE, Outcome
from calibrator.core.records import AUTO, Run, Sealed, Trial, Version
from calibrator.core.rubric import Dimension
from calibrator.core.scale import Scale
from calibrator.core.totals import GradeAgreement
from calibrator.core.words import half_up, number, plural
from calibrator.present import goals
from calibrator.stats.agreement import Agreement
from calibrator.stats.gain import Gain

_OF_SCORES = (
    "Correlation: do the judges order samples alike? Mean gap: how many points apart are they? "
    "CCC joins the two, and is 1 for identical scores."
)
_OF_VERDICTS = (
    "On pass/fail, correlation asks whether they fail the same samples, and the gap is how often they differ."
)
_OF_LABELS = "Kappa is 1 for identical answers, and 0 for no more agreement than chance gives."


def glossary(measurement: Measurement | None) -> str:
    reports = list(measurement.dimensions.values()) if measurement else []
    sentences = {
        _OF_SCORES: not reports or any(report.kind == "ordered" for report in reports),
        _OF_VERDICTS: any(r.kind == "pass_fail" and r.goals[0].statistic == "correlation" for r in reports),
        _OF_LABELS: any(report.kind != "ordered" or report.applies for report in reports),
    }
    return " ".join(sentence for sentence, needed in sentences.items() if needed)


def thresholds(measurement: Measurement) -> str:
    reports, parts = measurement.dimensions.values(), []
    by_kappa = [report.goals for report in reports if report.goals[0].statistic == "kappa"]
    if others := [report for report in reports if report.goals[0].statistic != "kappa"]:
        gaps = " or ".join(dict.fromkeys(f"{report.max_mad:g}" for report in others))
        parts.append(f"correlation at least {others[0].min_correlation:g}, mean gap at most {gaps}")
        parts[0] += ", by scale" * (" or " in gaps)
    for kappa, agreed in by_kappa[:1]:
        parts.append(f"kappa at least {goals.limit(kappa)}, same answer on at least {goals.limit(agreed)}")
    kinds = {report.kind for report in reports if report.goals[0].statistic == "kappa"}
    subject = "categories" if kinds == {"categories"} else "pass/fail" + " and categories" * (len(kinds) > 1)
    return f"Thresholds: {f'; for {subject}, '.join(parts)}."


def sample_count(measurement: Measurement, split: str) -> str:
    """Of the samples that the figures rest on, and of all where ratings failed on some."""
    reports = measurement.dimensions.values()
    asked = max(report.agreement.n for report in reports)
    counts = sorted({min((pair.n for pair in report.answered.pairs), default=0) for report in reports})
    scored = " to ".join(f"{count:,}" for count in dict.fromkeys((counts[0], counts[-1])))
    return f"{scored} of " * (counts != [asked]) + plural(asked, f"{split} sample")


def failures(report: DimensionReport) -> str:
    """Empty if none failed."""
    agreement = report.agreement
    failed = {rater: round((1 - share) * agreement.n) for rater, share in agreement.coverage.items()}
    counts = ", ".join(f"{count:,} by {rater}" for rater, count in failed.items() if count)
    if not (counts and report.failures):
        return ""
    return (
        f"Ratings failed ({counts}), so the figures rest on {report.scored:,} of {plural(agreement.n, 'sample')}, and "
        f"flatter the judges if the failed ones are harder. Commonest cause: {next(iter(report.failures)).rstrip('.')}."
    )


def own_figures(report: DimensionReport) -> str:
    """Empty unless the report is on aligned scores."""
    if not (own := report.own):
        return ""
    people = "" if own.with_people is None else f", and with {report.standard} {number(own.with_people)}"
    return (
        f"The figures are of aligned scores. The judges' own give correlation {number(own.correlation)}, "
        f"mean gap {number(own.mad)} and CCC {number(own.ccc)}{people}."
    )


def caveats(report: DimensionReport) -> list[str]:
    """What goes with a dimension's figures wherever they are shown."""
    return list(filter(None, (own_figures(report), failures(report))))


def scores(values: Iterable[Written]) -> str:
    return " / ".join("failed" if v is None else v if isinstance(v, str) else f"{half_up(v, 1):g}" for v in values)


def answer(dimension: Dimension, outcome: Outcome, digits: int = 1) -> str:
    if outcome.score is None or outcome.label:
        return outcome.label or "failed"
    written = Scale.of(dimension).written(outcome.score)
    return written if isinstance(written, str) else f"{half_up(outcome.score, digits):g}"


def split_by(scale: Scale, gap: float) -> str:
    return "answers differ" if scale.kind == "categories" else f"scores are more than {gap:g} apart"


def level_rows(dimension: Dimension) -> list[tuple[str, str]]:
    """Every answer's label, with any name, and its description."""
    rows = [(f"{label} {own.name or ''}".strip(), own.description) for label, own in dimension.answers.items()]
    return rows + ([(NOT_APPLICABLE, dimension.not_applicable)] if dimension.not_applicable else [])


def level_lines(dimension: Dimension) -> list[str]:
    return [f"{label}: {description}" for label, description in level_rows(dimension)]


def snippet(text: str, length: int) -> str:
    line = " ".join(unseen(text)[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def glimpse(text: str, length: int) -> str:
    """A snippet that keeps its images, for a page."""
    return "".join(image.mark for image in images_in(text)) + snippet(without_images(text), length)


def before_and_after(sealed: Sealed, name: str, statistic: str) -> str:
    """`statistic` is a goal's, or "objective"."""
    sides = [side.dimensions[name] for side in (sealed.before, sealed.after) if name in side.dimensions]
    figures = [goals.figure(statistic, getattr(side, statistic.replace("agreed", "least_agreed"))) for side in sides]
    new_kind = sides[0].kind != sides[-1].kind and (statistic != "objective" or name not in sealed.gains)
    if new_kind or (statistic == "mad" and sides[0].span != sides[-1].span):
        return f"{figures[-1]} (new scale)"
    return " → ".join(map(str, figures))


def with_interval(value: float | None, interval: tuple[float, float] | None) -> str:
    return number(value) + (f" ({number(interval[0])} to {number(interval[1])})" if interval else "")


def gain_figures(gain: Gain, confidence: float = 0.95) -> str:
    figures = f"{number(gain.before)} → {number(gain.after)}"
    if gain.low is None or gain.before is None or gain.after is None:
        return figures
    interval = f"{number(gain.low, True)} to {number(gain.high, True)}"
    return f"{figures} ({number(gain.gain, True)}; {confidence * 100:.3g}% interval {interval})"


def trial_figures(trial: Trial) -> str:
    gain = trial.with_people
    is_target = trial.standard in trial.raters
    aligned = ", aligned" * bool(trial.own_gain)
    people = (
        f" With {trial.standard}{aligned}: {gain_figures(gain, 0.9)} on {gain.n}." if gain and not is_target else ""
    )
    count = f"{trial.gain.n:,} of " * (trial.gain.n < trial.after.n) + plural(trial.after.n, "check sample")
    moved = f" Splits: fixed {trial.fixed}, broke {trial.broke}." * bool(trial.fixed or trial.broke)
    own = f" In the judges' own scores: {gain_figures(trial.own_gain, trial.confidence)}." if trial.own_gain else ""
    figures = gain_figures(trial.gain, trial.confidence)
    target = f" with {trial.standard}" * is_target
    subject = f"Agreement ({trial.statistic}){target}" + (aligned and f"{aligned},")
    return f"{subject} {figures} on {count}.{moved}{own}{people}"


def blind_tally(trial: Trial) -> str:
    """Empty until a changed sample has been rated."""
    if not (trial.blind and (rated := len(trial.blind.rated))):
        return ""
    nearer, further = trial.blind.tally
    ties = f", with {plural(rated - nearer - further, 'tie')}" * (rated > nearer + further)
    return (
        f"Of {plural(rated, 'changed sample')} rated blind, the edit brings the judges nearer to the person "
        f"on {nearer} and takes them further on {further}{ties}."
    )


def approval(version: Version) -> str:
    overruled = ", overruling the trial" if version.overruled else ""
    who = "automatically" if version.approver == AUTO else f"by {version.approver}"
    return f"{version.created[:16].replace('T', ' ')} UTC, {who}{overruled}"


def sealed_title(sealed: Sealed, version: int) -> str:
    versions = " → ".join(map(str, dict.fromkeys((sealed.first_version, version))))
    return f"Version {versions} on {sample_count(sealed.after, 'sealed')}, which no edit saw"


def carried(run: Run) -> str:
    return bool(run.carried_from) * (
        f"This was measured on version {run.carried_from}. It holds for version {run.version}, under which every "
        "rating is the same."
    )


def sealed_change(sealed: Sealed, name: str) -> str:
    """Claims a change only when its interval leaves out zero."""
    gain = sealed.gains.get(name)
    if gain is None:
        return "new"
    if gain.gain == 0:
        return "unchanged"
    if gain.low is not None and gain.low > 0:
        return "improved"
    return "worse" if gain.high is not None and gain.high < 0 else "no clear change"


def against_people(report: PeopleReport) -> str:
    rows = {row.a: goals.with_people(report, row)[1] for row in (*report.judges, report.panel) if row}
    figures = ", ".join(f"{rater} {figure.value}" for rater, figure in rows.items())
    statistic, _ = goals.with_people(report, report.overall)
    count = plural(max(row.n for row in report.judges) if report.applies else report.n, "sample")
    sentences = [
        f"Agreement ({statistic}) with {report.standard}, on {count}: {figures}.",
        goals.failures_caught(report),
    ]
    return " ".join(filter(None, [*sentences, among_people(report)]))


def among_people(report: PeopleReport) -> str:
    if not (among := report.among_people):
        return ""
    return (
        f"People's own agreement (alpha) is {with_interval(among.alpha, among.alpha_interval)}, "
        f"on the {plural(report.rated_twice, 'sample')} that two or more of them rated."
    )


def agreement_on_totals(on_totals: Agreement, on_grades: Sequence[GradeAgreement]) -> list[str]:
    lines = [
        f"{pair.a} and {pair.b} on {plural(pair.n, 'total')}: correlation "
        f"{with_interval(pair.pearson, pair.intervals.get('pearson'))}, "
        f"mean gap {number(pair.mad)}, CCC {number(pair.ccc)}."
        for pair in on_totals.pairs
    ]
    for position, grades in enumerate(on_grades):
        if grades.same is not None:
            lines[position] += f" Same grade on {grades.same:.0%}; weighted kappa {number(grades.kappa)}."
    return lines


def own_totals(own: Agreement) -> str:
    return " ".join(["The totals are of aligned scores. By the judges' own:", *agreement_on_totals(own, ())])


def accuracy_caveat(measurement: Measurement) -> str:
    unchecked = [name for name, report in measurement.dimensions.items() if report.people is None]
    if reference := next((report.reference for report in measurement.dimensions.values()), None):
        unrated = f" It rated none of these samples on {', '.join(unchecked)}." * bool(unchecked)
        return f"The reference is a model, {reference}, so no figure is checked against people.{unrated} "
    if not unchecked:
        return ""
    which = "" if len(unchecked) == len(measurement.dimensions) else f" on {', '.join(unchecked)}"
    return f"These figures show how consistent the judges are; they are not checked against people{which}. "


def openings(sealed: Sealed) -> str:
    if sealed.openings == 1:
        return "With these figures, the sealed samples had been opened once."
    removed = f"{sealed.removed:,} of their texts had been removed or changed, which can flatter the rest. "
    return (
        f"With these figures, the sealed samples had been opened {sealed.openings} times. "
        f"{removed * bool(sealed.removed)}"
        "Each look makes a pass by luck more likely, so report this count with the figures."
    )


def split_suggestion(name: str, suggestion: str) -> str:
    return f"The proposer would split {name}: {suggestion} If you agree, edit the rubric."
