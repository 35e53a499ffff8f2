"""Chooses the dimensions to work on, and gathers candidate edits for each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from calibrator.judges.asking import asked_again
from calibrator.judges.embedded.catalog import MODELS
from calibrator.judges.embedded.prompt import render
from calibrator.judges.panel import Job
from calibrator.judges.prices import likely_tokens
from calibrator.judges.prompts import describe
from calibrator.loop import proposer
from calibrator.loop.anchors import AnchorPicker, Draft
from calibrator.loop.study import Study
from calibrator.records import DimensionReport, Proposal, Round
from calibrator.rubric import Dimension
from calibrator.samples import Sample


def dimensions_to_mend(study: Study, measured: Round) -> list[str]:
    """The failing ones, less those where recent rounds brought nothing or no wording can help."""
    approved = [p for p in study.history.proposals(measured.run) if p.status == "approved"]
    names = []
    for name, report in measured.measurement.dimensions.items():
        last_edit = max((p.round for p in approved if p.dimension == name), default=0)
        # A vague level can make a judge erratic too, so even noise gets one round.
        only_noise = "noisy" in report.diagnoses and not {"subgroup", "offset", "spread"} & set(report.diagnoses)
        has_patience = measured.number - last_edit < (1 if only_noise else study.settings.stop.patience)
        if not report.passed and has_patience and _edits_may_help(report, study.settings.stop.min_coverage):
            names.append(name)
    return names


def _edits_may_help(report: DimensionReport, min_coverage: float) -> bool:
    return min(report.agreement.coverage.values()) >= min_coverage / 2 and report.diagnoses != ["too_few"]


def propose(study: Study, measured: Round) -> list[Proposal]:
    rubric = study.history.version(measured.version).rubric
    names = dimensions_to_mend(study, measured)
    [ratings] = study.panel.rate([Job(rubric, names, study.split("work"))], "Scoring")
    past = _past_proposals(study, measured.run)
    briefs = [
        proposer.Brief(
            rubric.instructions,
            dimension,
            measured.measurement.dimensions[dimension.name],
            study.observe(ratings, dimension),
            ratings,
            [p for p in past if p.dimension == dimension.name and p.status != "approved"],
        )
        for dimension in map(rubric.dimension, names)
    ]
    written = _written_drafts(study, briefs, measured.run)
    return [
        Proposal(
            run=measured.run,
            round=measured.number + 1,
            kind=draft.kind,
            title=draft.title,
            why=draft.why,
            before=brief.dimension,
            after=draft.dimension,
        )
        for brief in briefs
        for draft in _choose(study, brief, written.get(brief.dimension.name, []))
    ]


def _past_proposals(study: Study, run: int) -> list[Proposal]:
    """A trial speaks only for its own run's judges and samples, but a person's rejection lasts."""
    return [
        p
        for p in study.history.proposals()
        if p.run == run or (p.status == "rejected" and p.decision and p.decision.by_person)
    ]


def _room_for_anchors(study: Study, dimension: Dimension) -> int:
    return max(0, study.settings.edits.max_anchors - len(dimension.anchors))


def _written_drafts(study: Study, briefs: Sequence[proposer.Brief], run: int) -> dict[str, list[Draft]]:
    if study.proposer is None:
        return {}
    limit = study.settings.edits.candidates
    tasks: list[proposer.Task] = []
    for brief in briefs:
        found = set(brief.report.diagnoses)
        wording_is_blamed = found & {"ambiguous", "collapsed", "narrow"} and "subgroup" not in found
        # Places are kept for the summarised anchors, and for anchors from samples at each of two judges' readings.
        rewordings = min(limit * 2 // 3, limit - (2 if wording_is_blamed else 3))
        tasks.append(proposer.reword(study.proposer, brief, max(1, rewordings)))
        if room := _room_for_anchors(study, brief.dimension):
            tasks.append(proposer.summarise(study.proposer, brief, room))

    replies = study.caller.fetch((task.request for task in tasks), "Drafting edits")
    written: dict[str, list[Draft]] = {brief.dimension.name: [] for brief in briefs}
    for task in tasks:
        written[task.dimension] += task.read(replies[task.request])
    # Asked afresh in each run, so that one useless reply is not served for ever.
    again = {
        asked_again(task.request, replies[task.request])._replace(replicate=run): task
        for task in tasks
        if not written[task.dimension] and not replies[task.request].error
    }
    second_replies = study.caller.fetch(again, "Drafting edits")
    for request, task in again.items():
        written[task.dimension] += task.read(second_replies[request])
    for name in (name for name in written if not written[name]):
        errors = (replies[task.request].error for task in tasks if task.dimension == name)
        cause = next(filter(None, errors), "its replies held no usable edit")
        study.listener.warning(
            f"The proposer gave nothing for {name} ({cause}), so only anchors from samples are tried."
        )
    return written


def _choose(study: Study, brief: proposer.Brief, written: Iterable[Draft]) -> list[Draft]:
    """The first few drafts that are new, within the cap on growth, and short enough for the judges to read."""
    dimension, edits = brief.dimension, study.settings.edits
    picked = AnchorPicker(dimension, brief.work, _room_for_anchors(study, dimension)).drafts(brief.report.findings)
    longest = len(describe(_as_its_owner_wrote_it(study, dimension))) + edits.max_growth
    # A short heat can drop a good edit, so only a full trial or a second drop rules one out.
    strikes = Counter(describe(p.after) for p in brief.past)
    seen = {describe(p.after) for p in brief.past if p.status != "dropped" or strikes[describe(p.after)] > 1}
    seen.add(describe(dimension))
    refused = {
        (anchor.kind, anchor.score, anchor.text)
        for p in brief.past
        if p.status == "rejected" and p.decision and p.decision.by_person
        for anchor in p.after.anchors[len(p.before.anchors) :]
    }
    unreadable = _too_long_to_read(study, dimension, brief.work.samples)
    chosen: list[Draft] = []
    for draft in chain(written, picked):
        text = describe(draft.dimension)
        added = {(a.kind, a.score, a.text) for a in draft.dimension.anchors[len(dimension.anchors) :]}
        fits = len(text) <= longest and _too_long_to_read(study, draft.dimension, brief.work.samples) <= unreadable
        if text not in seen and fits and not (added and added <= refused):
            seen.add(text)
            chosen.append(draft)
    return chosen[: edits.candidates]


def _too_long_to_read(study: Study, dimension: Dimension, samples: Sequence[Sample]) -> int:
    """About how many of the samples the smallest embedded judge would refuse. Only its tokenizer could say exactly."""
    limits = [MODELS[judge.model].context_tokens for judge in study.panel.judges if judge.model in MODELS]
    if not limits:
        return 0
    prompt = render(study.history.version().rubric, dimension)
    return sum(likely_tokens(prompt.prefix + prompt.tail(sample.text)) > min(limits) for sample in samples)


def _as_its_owner_wrote_it(study: Study, dimension: Dimension) -> Dimension:
    for version in reversed(study.history.versions()):
        if version.origin in ("file", "person") and dimension.name in version.rubric.names:
            return version.rubric.dimension(dimension.name)
    return dimension
