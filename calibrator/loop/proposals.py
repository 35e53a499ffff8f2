"""Chooses the dimensions to work on, and gathers candidate edits for each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from calibrator.judges.panel import Job
from calibrator.judges.prompts import describe
from calibrator.loop import proposer
from calibrator.loop.anchors import AnchorPicker, Draft
from calibrator.loop.study import Study
from calibrator.records import DimensionReport, Proposal, Round
from calibrator.rubric import Dimension


def dimensions_to_mend(study: Study, measured: Round) -> list[str]:
    """The failing ones, less those where recent rounds brought nothing or no wording can help."""
    approved = [p for p in study.history.proposals(measured.run) if p.status == "approved"]
    names = []
    for name, report in measured.measurement.dimensions.items():
        last_edit = max((p.round for p in approved if p.dimension == name), default=0)
        has_patience = measured.number - last_edit < study.settings.stop.patience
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
    written = _written_drafts(study, briefs)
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


def _written_drafts(study: Study, briefs: Sequence[proposer.Brief]) -> dict[str, list[Draft]]:
    if study.proposer is None:
        return {}
    limit = study.settings.edits.candidates
    requests = []
    for brief in briefs:
        wording_is_blamed = {"ambiguous", "collapsed", "narrow"} & set(brief.report.diagnoses)
        needs_readings = "subgroup" in brief.report.diagnoses
        count = max(1, limit // 2 if wording_is_blamed and not needs_readings else limit // 4)
        requests.append(
            (
                proposer.rewording_request(study.proposer, brief, count),
                proposer.anchors_request(study.proposer, brief),
                count,
            )
        )
    replies = study.caller.fetch((request for *both, _ in requests for request in both), "Drafting edits")

    drafts = {}
    for brief, (rewording, anchors, count) in zip(briefs, requests, strict=True):
        dimension = brief.dimension
        drafts[dimension.name] = [
            *proposer.read_rewordings(replies[rewording], dimension)[:count],
            *proposer.read_anchors(replies[anchors], dimension, _room_for_anchors(study, dimension)),
        ]
        if not drafts[dimension.name]:
            cause = replies[rewording].error or "its replies held no usable edit"
            study.listener.warning(
                f"The proposer gave nothing for {dimension.name} ({cause}), so only anchors from samples are tried."
            )
    return drafts


def _choose(study: Study, brief: proposer.Brief, written: Iterable[Draft]) -> list[Draft]:
    """The first few drafts that are new and within the cap on growth."""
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
    chosen: list[Draft] = []
    for draft in chain(written, picked):
        text = describe(draft.dimension)
        added = {(a.kind, a.score, a.text) for a in draft.dimension.anchors[len(dimension.anchors) :]}
        if text not in seen and len(text) <= longest and not (added and added <= refused):
            seen.add(text)
            chosen.append(draft)
    return chosen[: edits.candidates]


def _as_its_owner_wrote_it(study: Study, dimension: Dimension) -> Dimension:
    for version in reversed(study.history.versions()):
        if version.origin in ("file", "person") and dimension.name in version.rubric.names:
            return version.rubric.dimension(dimension.name)
    return dimension
