"""The report's methods paragraph."""

import json
from collections.abc import Sequence
from importlib.metadata import version as installed_version

from calibrator.core.records import AUTO
from calibrator.core.settings import Judge, public_name
from calibrator.core.words import plural
from calibrator.loop.verdicts import FALSE_GAIN_RATE, PROMISING_CHANCE
from calibrator.present import wording
from calibrator.present.report.facts import Facts
from calibrator.project.dealing import SEED_NOTE, SHARES
from calibrator.store.replies import Usage

_STOPS = {
    "converged": "when the check samples met the thresholds",
    "unconfirmed": "when the check samples met the thresholds",
    "plateau": "when no further edit was kept, short of the thresholds on the check samples",
    "max_rounds": "at the round limit, short of the thresholds on the check samples",
}


def _judge(judge: Judge, usages: Sequence[Usage]) -> str:
    if judge.can.backend == "function":
        return f"{judge.name} (a Python function)"
    if judge.can.backend == "embedded":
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
    project, settings, stop = facts.project, facts.project.settings, facts.project.settings.stop
    judges = "; ".join(_judge(judge, project.store.replies.usages(judge)) for judge in project.panel.judges)
    joint = project.panel.joint and any(judge.can.write and not judge.can.weigh for judge in project.panel.judges)
    work, check, sealed = (len(project.splits.of(split)) for split in SHARES)
    kind = "rated sample" if settings.target == "humans" else "sample"
    seed = project.store.note(SEED_NOTE)
    target = "each judge and people's mean rating" if settings.target == "humans" else "each pair of judges"
    gaps = " or ".join(dict.fromkeys(f"{stop.mad_limit(d.span):g}" for d in facts.rubric.dimensions))
    correlation = f"{stop.correlation.capitalize()} correlation of at least {stop.min_correlation:g}"
    gap = f"mean absolute difference of at most {gaps} points"
    rule = (
        f"a {correlation} and a {gap}, for the worst pair on every dimension"
        if stop.rule == "both"
        else f"either a mean {correlation}, or a {gap} for every pair and dimension"
    )
    drawn = f" drawn from {len(project.samples):,}" if len(project.splits.subset) < len(project.samples) else ""
    source = f"drafted by {project.proposer.public_model} or built" if project.proposer else "anchor examples built"
    sentences = [
        f"The rubric “{facts.rubric.name}” (version {facts.version.number}, content hash {facts.rubric.content_hash}) "
        f"has {plural(len(facts.rubric.dimensions), 'judged dimension')}, scored independently by {judges}, "
        f"with {'all dimensions in one request' if joint else 'each dimension asked separately'}.",
        f"Of {plural(len(project.splits.usable), kind)}{drawn}, a random split (seed {seed}; near copies and "
        f"groups kept together) gives {work:,} for drafting edits, {check:,} for testing them, and {sealed:,} sealed.",
        f"Agreement is Lin's concordance (CCC) between {target}, averaged over pairs. The thresholds are {rule}.",
        f"Candidate edits, up to {settings.edits.candidates} a dimension in each of at most "
        f"{plural(stop.max_rounds, 'round')}, are {source} from the drafting samples. One counts as better when "
        f"a paired bootstrap and a permutation test put its gain above zero, one-sided at {FALSE_GAIN_RATE / 2:.1%}. "
        "The candidate to test is picked on the drafting samples; where those are too few, it is picked on the "
        f"testing samples, and the level is {FALSE_GAIN_RATE:.0%} divided by the number of candidates. "
        f"An edit that falls short of that, but gains in {PROMISING_CHANCE:.0%} of resamples, is promising.",
        *_further_evidence(facts),
        *_alignment(facts),
        *_course(facts),
        "Unless marked otherwise, intervals are 95% bootstrap intervals over samples or their groups, with no "
        "correction for the number of dimensions. Failed ratings are left out, and nothing is imputed.",
        f"Software: Calibrator {installed_version('rubric-calibrator')}.",
    ]
    return " ".join(sentences)


def _further_evidence(facts: Facts) -> list[str]:
    trials = [proposal.trial for proposal in facts.project.history.proposals() if proposal.trial]
    looks = (
        "Where samples were unused, an inconclusive gain was tested once more with them, both tests at half the level."
    )
    blind = (
        "A reviewer rated, blind, samples that edits had changed. By a sign test, those ratings could make an edit "
        "promising or block it, and they enter no other figure."
    )
    return [looks] * any(t.looks > 1 for t in trials) + [blind] * any(t.blind and t.blind.rated for t in trials)


def _alignment(facts: Facts) -> list[str]:
    aims = {"people": "people's ratings", "panel": "the panel's mean"}
    return [
        f"On {name}, each judge's scores are mapped by a straight line, fitted on "
        f"{plural(alignment.n, 'unsealed sample')}, "
        f"to the mean and standard deviation of {aims[alignment.aim]}, and clipped to the scale."
        for name, alignment in facts.project.alignment(facts.rubric).items()
    ]


def _course(facts: Facts) -> list[str]:
    if not (facts.run and facts.sealed):
        return ["These are the project's present settings, under which no run has finished."]
    edits, sealed = facts.versions[facts.sealed.first_version :], facts.sealed
    automatic, overruled = sum(v.approver == AUTO for v in edits), sum(v.overruled for v in edits)
    kept = (
        f"The history holds {plural(len(edits), 'edit')}: {automatic} approved automatically, and "
        f"{len(edits) - automatic} made or approved by a person"
        + (f" ({overruled} overruling the trial)." if overruled else ".")
    )
    compared = f"Versions {sealed.first_version} and {facts.version.number} were" if edits else "The rubric was"
    return [
        *[kept] * bool(edits),
        f"The last run stopped after {plural(facts.run.rounds, 'round')} of edits, {_STOPS[facts.run.status or '']}.",
        f"{compared} then scored on {wording.sample_count(sealed.after, 'sealed')}.",
        f"By then the sealed samples had been opened {plural(sealed.openings, 'time')}.",
    ]
