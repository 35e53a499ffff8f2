"""The report's methods paragraph."""

from importlib.metadata import version as installed_version

from calibrator.core.ratings import standard_name
from calibrator.core.records import AUTO
from calibrator.core.words import plural
from calibrator.loop.predictions import TRUSTED_CHANCE
from calibrator.loop.verdicts import FALSE_GAIN_RATE, PROMISING_CHANCE
from calibrator.present import wording
from calibrator.present.report.facts import Facts
from calibrator.present.report.models import described
from calibrator.project.dealing import SEED_NOTE, SHARES

_STATISTICS = {
    "ordered": "Lin's concordance (CCC) on ordered levels",
    "pass_fail": "Cohen's kappa on pass and fail (CCC where judges give probabilities)",
    "categories": "Cohen's kappa on unordered categories",
}
_STOPS = {
    "converged": "when the check samples met the thresholds",
    "unconfirmed": "when the check samples met the thresholds",
    "plateau": "when no further edit was kept, short of the thresholds on the check samples",
    "max_rounds": "at the round limit, short of the thresholds on the check samples",
}


def methods(facts: Facts) -> str:
    project = facts.project
    judges = "; ".join(described(judge, project.store.replies.usages(judge)) for judge in project.panel.judges)
    joint = project.panel.joint and any(judge.can.write and not judge.can.weigh for judge in project.panel.judges)
    was_calibrated = bool(project.history.latest_run()) or any(version.evidence for version in facts.versions)
    sentences = [
        f"The rubric “{facts.rubric.name}” (version {facts.version.number}, content hash {facts.rubric.content_hash}) "
        f"has {plural(len(facts.rubric.dimensions), 'judged dimension')}, scored independently by {judges}, "
        f"with {'all dimensions in one request' if joint else 'each dimension asked separately'}.",
        _split(facts) if was_calibrated else "It was used as written, without calibration.",
        *_reference(facts),
        *_agreement(facts),
        *([_edits(facts), *_further_evidence(facts), *_alignment(facts), *_course(facts)] if was_calibrated else []),
        *_result(facts),
        "Unless marked otherwise, intervals are 95% bootstrap intervals over samples or their groups, with no "
        "correction for the number of dimensions. Failed ratings are left out, and nothing is imputed.",
        f"Software: Calibrator {installed_version('rubric-calibrator')}.",
    ]
    return " ".join(sentences)


def _split(facts: Facts) -> str:
    project = facts.project
    work, check, sealed = (len(project.splits.of(split)) for split in SHARES)
    kind = "rated sample" if project.settings.target == "humans" else "sample"
    seed = project.store.note(SEED_NOTE)
    drawn = f" drawn from {len(project.samples):,}" if len(project.splits.subset) < len(project.samples) else ""
    return (
        f"Of {plural(len(project.splits.usable), kind)}{drawn}, a random split (seed {seed}; near copies and "
        f"groups kept together) gives {work:,} for drafting edits, {check:,} for testing them, and {sealed:,} sealed."
    )


def _edits(facts: Facts) -> str:
    project, settings = facts.project, facts.project.settings
    drafting = project.store.replies.usages(project.proposer) if project.proposer else []
    proposer = described(project.proposer, drafting, as_rater=False) if project.proposer and drafting else ""
    source = f"drafted by {proposer} or built" if proposer else "anchor examples built"
    return (
        f"Candidate edits, up to {settings.edits.candidates} a dimension in each of at most "
        f"{plural(settings.stop.max_rounds, 'round')}, are {source} from the drafting samples. One counts as better "
        "when a paired bootstrap and a permutation test put its gain above zero, one-sided at "
        f"{FALSE_GAIN_RATE / 2:.1%}. "
        "The candidate to test is picked on the drafting samples; where those are too few, it is picked on the "
        f"testing samples, and the level is {FALSE_GAIN_RATE:.0%} divided by the number of candidates. "
        f"An edit that falls short of that, but gains in {PROMISING_CHANCE:.0%} of resamples, is promising."
    )


def _reference(facts: Facts) -> list[str]:
    if not (reference := facts.project.reference):
        return []
    rated = len({rating.sample_id for rating in facts.project.people.ratings})
    return [
        f"In place of people, a model served as the reference: "
        f"{described(reference.judge, facts.project.store.replies.usages(reference.judge))}. It was not a judge, and "
        f"rated {plural(rated, 'sample')}, picked at random, under version {reference.version.number}."
    ]


def _agreement(facts: Facts) -> list[str]:
    settings, dimensions = facts.project.settings, facts.rubric.dimensions
    stop, kinds = settings.stop, {dimension.kind for dimension in dimensions}
    standard = standard_name(facts.project.reference_model)
    target = f"each judge and {standard}" if settings.target == "humans" else "each pair of judges"
    statistics = " and ".join(words for kind, words in _STATISTICS.items() if kind in kinds)
    scored = [dimension for dimension in dimensions if not stop.goes_by_labels(dimension.kind)]
    gaps = " or ".join(dict.fromkeys(f"{stop.mad_limit(dimension.span):g}" for dimension in scored))
    goals = [
        (
            f"{stop.correlation.capitalize()} correlation of at least {stop.min_correlation:g}",
            f"mean absolute difference of at most {gaps} points",
        )
    ] * bool(scored)
    goals += [(f"kappa of at least {stop.kappa_limit:g}", f"share agreed of at least {stop.agreed_limit:g}")] * (
        len(scored) < len(dimensions)
    )
    form = "a {} and a {}" if stop.rule == "both" else "either a mean {}, or a {}"
    rules = " or, for labels, ".join(form.format(*pair) for pair in goals)
    scope = ", for the worst pair on every dimension" if stop.rule == "both" else " for every pair and dimension"
    inapplicable = (
        "Where a dimension may be answered “not applicable”, agreement on whether it applies is measured too, and "
        "trials count that answer in a weighted kappa."
    )
    return [
        f"Agreement between {target}, averaged over pairs, is {statistics}. The thresholds are {rules}{scope}.",
        *[inapplicable] * any(dimension.not_applicable for dimension in dimensions),
    ]


def _result(facts: Facts) -> list[str]:
    if not facts.result:
        return []
    figures = [figure for figure in facts.result.results.figures if figure.group is None]
    scored = f"The results are from up to {plural(max(f.samples for f in figures), 'sample')}, scored by "
    scored += f"{', '.join(facts.result.judges)}."
    labels = {f.dimension: f.labels for f in figures if f.corrected and f.measure != "not applicable"}
    if not labels:
        return [scored, "They are the judges' own, with analytic intervals that do not allow for the judges' mistakes."]
    counts = ", ".join(f"{count:,} on {name}" for name, count in labels.items())
    borrowed = ", ".join(facts.result.results.borrowed)
    alone = ", ".join(dict.fromkeys(figure.dimension for figure in figures if figure.dimension not in labels))
    exceptions = [
        borrowed
        and f"On {borrowed}, those were another file's samples, so the line of the judges' scores on the labels is "
        "inverted instead (for a rate, as by Rogan and Gladen), which assumes that the judges err alike on both.",
        alone and f"The figures for {alone} are the judges' own, and are not corrected.",
    ]
    return [
        scored,
        "They are corrected by power-tuned prediction-powered inference (PPI++), with analytic intervals, from "
        f"samples rated by {standard_name(facts.project.reference_model)} that had no part in shaping the rubric "
        f"({counts}).",
        *filter(None, exceptions),
    ]


def _further_evidence(facts: Facts) -> list[str]:
    trials = [proposal.trial for proposal in facts.project.history.proposals() if proposal.trial]
    looks = (
        "Where samples were unused, an inconclusive gain was tested once more with them, both tests at half the level."
    )
    blind = (
        "A reviewer rated, blind, samples that edits had changed. By a sign test, those ratings could make an edit "
        "promising or block it, and they enter no other figure."
    )
    standard = standard_name(facts.project.reference_model)
    verdicts = f"On pass and fail, the resamples that make an edit promising with {standard} are of Youden's J."
    predicted = (
        f"Where a test was inconclusive, the drafting model predicted the scores from {standard} on testing samples, "
        f"in a separate request. If its predictions were nearer to the rated ones than the judges' mean was in "
        f"{TRUSTED_CHANCE:.0%} of resamples, a gain against them could make an edit promising. They enter no other "
        "figure."
    )
    used = {
        verdicts: any(t.kind == "pass_fail" and t.with_people and not any(t.applies) for t in trials),
        looks: any(t.looks > 1 for t in trials),
        predicted: any(t.predicted for t in trials),
        blind: any(t.blind and t.blind.rated for t in trials),
    }
    return [sentence for sentence, applies in used.items() if applies]


def _alignment(facts: Facts) -> list[str]:
    aims = {"people": f"the ratings by {standard_name(facts.project.reference_model)}", "panel": "the panel's mean"}
    return [
        f"On {name}, each judge's scores are mapped by a straight line, fitted on "
        f"{plural(alignment.n, 'unsealed sample')}, "
        f"to the mean and standard deviation of {aims[alignment.aim]}, and clipped to the scale."
        for name, alignment in facts.project.alignment(facts.rubric, facts.version).items()
    ]


def _course(facts: Facts) -> list[str]:
    if not (facts.run and facts.sealed):
        return ["These are the project's present settings, under which no run has finished."]
    edits, sealed = facts.versions[facts.sealed.first_version : facts.run.measured_version], facts.sealed
    automatic, overruled = sum(v.approver == AUTO for v in edits), sum(v.overruled for v in edits)
    kept = (
        f"The history holds {plural(len(edits), 'edit')}: {automatic} approved automatically, and "
        f"{len(edits) - automatic} made or approved by a person"
        + (f" ({overruled} overruling the trial)." if overruled else ".")
    )
    compared = f"Versions {sealed.first_version} and {facts.run.measured_version} were" if edits else "The rubric was"
    return [
        *[kept] * bool(edits),
        f"The last run stopped after {plural(facts.run.rounds, 'round')} of edits, {_STOPS[facts.run.status or '']}.",
        f"{compared} then scored on {wording.sample_count(sealed.after, 'sealed')}.",
        f"By then the sealed samples had been opened {plural(sealed.openings, 'time')}.",
        *filter(None, [wording.carried(facts.run)]),
    ]
