"""The report's verdict and its methods paragraph."""

import json
from collections.abc import Sequence
from importlib.metadata import version as installed_version

from calibrator import story
from calibrator.export.report_facts import Facts
from calibrator.html.markup import Tone
from calibrator.loop.stop import at_least, at_most
from calibrator.loop.verdicts import FALSE_GAIN_RATE
from calibrator.project import Judge, Stop, public_name
from calibrator.records import AUTO, DimensionReport, Sealed
from calibrator.store.replies import Usage
from calibrator.store.splits import SEED_NOTE, SHARES

_OUTCOMES = {
    "improved": "Agreement improved on {}.",
    "worse": "Agreement got worse on {}.",
    "no clear change": "No change beyond chance was shown on {}.",
    "unchanged": "Agreement is unchanged on {}.",
    "new": "There is no earlier figure for {}.",
}
_STOPS = {
    "converged": "when the check samples met the thresholds",
    "unconfirmed": "when the check samples met the thresholds",
    "plateau": "when no further edit was kept, short of the thresholds on the check samples",
    "max_rounds": "at the round limit, short of the thresholds on the check samples",
}


def verdict(facts: Facts) -> tuple[Tone, str, list[str]]:
    """A tone, a headline, and the lines under it."""
    if facts.sealed is None:
        return "warn", *_no_verdict(facts)
    sealed, stop, number = facts.sealed, facts.study.settings.stop, facts.version.number
    reports = sealed.after.dimensions
    unsure = [name for name, report in reports.items() if report.passed and not _surely_passes(report, stop)]
    missed = [name for name, report in reports.items() if not report.passed]
    outcomes = {name: story.sealed_outcome(sealed, name) for name in reports}
    stopped_short = facts.run is not None and facts.run.status not in ("converged", "unconfirmed")
    short_on_check = sealed.after.passed and stopped_short
    if not sealed.after.passed:
        title = f"Version {number} does not meet the agreement thresholds on the sealed samples"
    elif sealed.far_from_people:
        title = f"Under version {number} the judges agree with each other, but plainly not with people"
    elif missed:
        title = f"Version {number} meets only the looser “either” rule on the sealed samples"
    elif unsure or short_on_check:
        title = f"Version {number} meets the agreement thresholds on the sealed samples, but not beyond doubt"
    else:
        title = f"Version {number} meets the agreement thresholds on the sealed samples"
    standing = [story.thresholds(sealed.after)]
    standing += [f"Not met on {', '.join(missed)}."] * bool(missed)
    standing += [f"On {', '.join(unsure)}, the 95% intervals do not rule out a miss."] * bool(unsure)
    standing += ["The check samples did not meet the thresholds."] * short_on_check
    standing += [f"{name}: {failed}" for name, report in reports.items() if (failed := story.failures(report))]
    changes = [
        sentence.format(", ".join(names))
        for outcome, sentence in _OUTCOMES.items()
        if (names := [name for name in outcomes if outcomes[name] == outcome])
    ]
    change = "The rubric was not edited." if sealed.first_version == number else " ".join(changes)
    firm = (
        not (missed or sealed.far_from_people or unsure or short_on_check or "worse" in outcomes.values())
        and sealed.after.passed
    )
    return "good" if firm else "warn", title, [change, " ".join(standing), _people(sealed), story.openings(sealed)]


def _surely_passes(report: DimensionReport, stop: Stop) -> bool:
    for pair in report.agreement.pairs:
        correlation, mad = pair.intervals.get(stop.correlation), pair.intervals.get("mad")
        if not (correlation and at_least(correlation[0], report.min_correlation)):
            return False
        if not (mad and at_most(mad[1], report.max_mad)):
            return False
    return True


def _people(sealed: Sealed) -> str:
    checked = [
        f"{name} {story.with_interval(row.ccc, row.intervals.get('ccc'))} on {story.plural(row.n, 'sample')}"
        for name, report in sealed.after.dimensions.items()
        if report.people and (row := report.people.panel or report.people.judges[0])
    ]
    figures = f"Agreement (CCC) of the judges' mean with people's: {'; '.join(checked)}. "
    fell = [name for name, gain in sealed.gains_with_people.items() if gain.high is not None and gain.high < 0]
    warning = f"Agreement with people fell on {', '.join(fell)}. "
    return (figures * bool(checked) + warning * bool(fell) + story.accuracy_caveat(sealed.after)).strip()


def _no_verdict(facts: Facts) -> tuple[str, list[str]]:
    if facts.run:
        title = "No verdict: the run is not finished"
        why = story.ending(facts.run) if facts.run.status else "It was interrupted, or is still under way."
    elif facts.study.history.latest_run():
        title = "No verdict: the last run is out of date"
        why = "The rubric, judges, samples, people's ratings or settings have changed since it was made."
    else:
        title, why = "No verdict: the rubric has not been measured", "No run has been started."
    openings = facts.study.history.openings()
    return title, [
        why,
        "No sealed sample or figure is shown. Figures below come from the check samples, on which edits are chosen, "
        "so they flatter the rubric.",
        f"So far the sealed samples have been opened {story.plural(openings, 'time')}.",
    ]


def _judge(judge: Judge, usages: Sequence[Usage]) -> str:
    if judge.is_function:
        return f"{judge.name} (a Python function)"
    if judge.is_embedded:
        return f"{judge.name} ({judge.public_model}, run locally, scored as the expected level)"
    details = [judge.public_model]
    if served := dict.fromkeys(public_name(usage.model) for usage in usages if usage.model):
        details.append(f"served as {' and '.join(served)}")
    if usages:
        dates = dict.fromkeys((usages[0].first[:10], max(usage.last for usage in usages)[:10]))
        details.append(f"asked {'on' if len(dates) == 1 else 'from'} {' to '.join(dates)}")
    temperatures = dict.fromkeys(_temperature(judge, usage) for usage in usages)
    details += [" or ".join(temperatures)] * bool(temperatures)
    details += [f"reasoning effort {judge.reasoning_effort}"] * bool(judge.reasoning_effort)
    details += [f"the mean of {judge.replicates} replies"] * ((judge.replicates or 1) > 1)
    details += ["weighted by token probabilities where given, on scales within 0-9"] * (
        judge.logprobs and not any("logprobs" in usage.dropped for usage in usages)
    )
    return f"{judge.name} ({', '.join(details)})"


def _temperature(judge: Judge, usage: Usage) -> str:
    if usage.sent is None and judge.temperature is not None and "temperature" not in usage.dropped:
        return f"temperature {judge.temperature:g} requested"  # Format 1 did not record what was sent.
    sent = json.loads(usage.sent or "{}").get("temperature")
    return "the provider's default temperature" if sent is None else f"temperature {sent:g}"


def methods(facts: Facts) -> str:
    study, settings, stop = facts.study, facts.study.settings, facts.study.settings.stop
    judges = "; ".join(_judge(judge, study.caller.replies.usages(judge)) for judge in study.panel.judges)
    joint = study.panel.joint and not all(judge.is_embedded for judge in study.panel.judges)
    work, check, sealed = (len(study.split(split)) for split in SHARES)
    kind = "rated sample" if settings.target == "humans" else "sample"
    seed = study.database.note(SEED_NOTE)
    target = "each judge and people's mean rating" if settings.target == "humans" else "each pair of judges"
    gaps = " or ".join(dict.fromkeys(f"{stop.mad_limit(d.span):g}" for d in facts.rubric.dimensions))
    correlation = f"{stop.correlation.capitalize()} correlation of at least {stop.min_correlation:g}"
    gap = f"mean absolute difference of at most {gaps} points"
    rule = (
        f"a {correlation} and a {gap}, for the worst pair on every dimension"
        if stop.rule == "both"
        else f"either a mean {correlation}, or a {gap} for every pair and dimension"
    )
    drawn = f" drawn from {len(study.samples):,}" if len(study.subset) < len(study.samples) else ""
    source = f"drafted by {study.proposer.public_model} or built" if study.proposer else "anchor examples built"
    sentences = [
        f"The rubric “{facts.rubric.name}” (version {facts.version.number}, content hash {facts.rubric.content_hash}) "
        f"has {story.plural(len(facts.rubric.dimensions), 'judged dimension')}, scored independently by {judges}, "
        f"with {'all dimensions in one request' if joint else 'each dimension asked separately'}.",
        f"Of {story.plural(len(study.usable_samples), kind)}{drawn}, a random split (seed {seed}; near copies and "
        f"groups kept together) gives {work:,} for drafting edits, {check:,} for testing them, and {sealed:,} sealed.",
        f"Agreement is Lin's concordance (CCC) between {target}, averaged over pairs. The thresholds are {rule}.",
        f"Candidate edits, up to {settings.edits.candidates} a dimension in each of at most "
        f"{story.plural(stop.max_rounds, 'round')}, are {source} from the drafting samples. One counts as better when "
        f"a paired bootstrap and a permutation test put its gain above zero, one-sided at {FALSE_GAIN_RATE / 2:.1%}. "
        "The candidate to test is picked on the drafting samples; where those are too few, it is picked on the "
        f"testing samples, and the level is {FALSE_GAIN_RATE:.0%} divided by the number of candidates.",
        *_course(facts),
        "Unless marked otherwise, intervals are 95% bootstrap intervals over samples or their groups, with no "
        "correction for the number of dimensions. Failed ratings are left out, and nothing is imputed.",
        f"Software: Calibrator {installed_version('rubric-calibrator')}.",
    ]
    return " ".join(sentences)


def _course(facts: Facts) -> list[str]:
    if not (facts.run and facts.sealed):
        return ["These are the project's present settings, under which no run has finished."]
    edits, sealed = facts.versions[facts.sealed.first_version :], facts.sealed
    automatic, overruled = sum(v.approver == AUTO for v in edits), sum(v.overruled for v in edits)
    kept = (
        f"The history holds {story.plural(len(edits), 'edit')}: {automatic} approved automatically, and "
        f"{len(edits) - automatic} made or approved by a person"
        + (f" ({overruled} overruling the trial)." if overruled else ".")
    )
    compared = f"Versions {sealed.first_version} and {facts.version.number} were" if edits else "The rubric was"
    return [
        *[kept] * bool(edits),
        f"The last run stopped after {story.plural(facts.run.rounds, 'round')} of edits, "
        f"{_STOPS[facts.run.status or '']}.",
        f"{compared} then scored on {story.sample_count(sealed.after, 'sealed')}.",
        f"By then the sealed samples had been opened {story.plural(sealed.openings, 'time')}.",
    ]
