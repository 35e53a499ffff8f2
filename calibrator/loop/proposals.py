"""Chooses the dimensions to work on, and gathers candidate edits for each."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, pairwise

from calibrator.agreement.alignment import ENOUGH_RATED
from calibrator.core.images import MOST_A_REQUEST, images_in
from calibrator.core.measurement import DimensionReport
from calibrator.core.records import Proposal, Round, Version
from calibrator.core.rubric import Dimension
from calibrator.core.sample import Sample
from calibrator.core.spending import Purpose, in_round
from calibrator.judging.asking import Failure
from calibrator.judging.label_prompt import render
from calibrator.judging.panel import Assignment
from calibrator.judging.prompts import describe
from calibrator.loop import proposer
from calibrator.loop.anchors import AnchorPicker, Draft
from calibrator.loop.briefing import Brief
from calibrator.project.open_project import OpenProject
from calibrator.project.rulings import standing
from calibrator.providers.embedded.catalog import MODELS
from calibrator.providers.prices import likely_tokens
from calibrator.stats.alignment import FEWEST_SAMPLES


def dimensions_to_mend(project: OpenProject, measured: Round) -> list[str]:
    """Those that fail or fall short of people, unless recent rounds brought nothing or no wording can help."""
    # Rulings give the proposer something new to work from, even if their own edit was not kept.
    proposals = project.history.proposals(measured.run)
    names = []
    for name, report in measured.measurement.dimensions.items():
        failing = not (report.passed or measured.measurement.passed)
        if not (failing or _falls_short_of_people(report)):
            continue
        # A refused alignment does not use up the one round that is owed to people.
        news = (p for p in proposals if p.status == "approved" or p.rulings or (p.kind == "alignment" and not failing))
        last_edit = max((p.round for p in news if p.dimension == name), default=0)
        # A vague level can make a judge erratic too, so even noise gets one round.
        only_noise = "noisy" in report.diagnoses and not {"subgroup", "offset", "spread"} & set(report.diagnoses)
        patience = project.settings.stop.patience if failing and not only_noise else 1
        if measured.number - last_edit < patience and _edits_may_help(report, project.settings.stop.min_coverage):
            names.append(name)
    return names


def _falls_short_of_people(report: DimensionReport) -> bool:
    """Judges may agree with each other and all miss what people see, which is worth a round of its own."""
    row = report.people.overall if report.people else None
    if row is None or row.n < ENOUGH_RATED:
        return False
    goal = report.goals[0]
    figure = row.kappa if goal.statistic == "kappa" else row.pearson
    return figure is not None and figure < goal.limit


def _edits_may_help(report: DimensionReport, min_coverage: float) -> bool:
    lacks_data = report.set_aside or report.diagnoses == ["too_few"]
    return min(report.agreement.coverage.values()) >= min_coverage / 2 and not lacks_data


def propose(project: OpenProject, measured: Round, names: Sequence[str]) -> list[Proposal]:
    rubric = project.history.version(measured.version).rubric
    purpose, alignment = in_round(measured.number + 1), project.alignment(rubric)
    [ratings] = project.panel.rate([Assignment(rubric, names, project.splits.of("work"))], purpose, "Scoring")
    past = _past_proposals(project, measured.run)
    approved = [p for p in project.history.proposals() if p.status == "approved"]
    briefs = [
        Brief(
            rubric,
            dimension,
            measured.measurement.dimensions[dimension.name],
            project.observe(ratings, dimension, alignment.get(dimension.name)),
            ratings,
            [p for p in past if p.dimension == dimension.name and p.status != "approved" and p.kind != "alignment"],
            turn=len({p.round for p in past if p.dimension == dimension.name and p.kind != "alignment"}),
            comments=project.people.comments(dimension),
            rulings=[ruling.answer for ruling in standing(project, dimension)],
            kept=[p for p in approved if p.dimension == dimension.name and p.kind == "levels"],
            owners=_put_in_by_hand(project, dimension.name),
            unrated=[sample for sample in project.splits.all_of("work") if sample.id not in project.people.rated_ids],
        )
        for dimension in map(rubric.dimension, names)
    ]
    written = _written_drafts(project, briefs, purpose)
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
        for draft in _choose(project, brief, written.get(brief.dimension.name, []))
    ]


def _past_proposals(project: OpenProject, run: int) -> list[Proposal]:
    """A trial speaks only for its own run's judges and samples, but a person's rejection lasts."""
    return [
        p
        for p in project.history.proposals()
        if p.run == run or (p.status == "rejected" and p.decision and p.decision.by_person)
    ]


def _put_in_by_hand(project: OpenProject, name: str) -> set[str]:
    """Definitions and rules that the owner's edits brought in. They may have put back what the proposer once wrote."""

    def texts(version: Version) -> set[str]:
        return {text for d in version.rubric.dimensions if d.name == name for text in (d.definition, *d.rules)}

    edits = ((old, new) for old, new in pairwise(project.history.versions()) if new.origin in ("file", "person"))
    return {text for old, new in edits for text in texts(new) - texts(old)}


def _room_for_anchors(project: OpenProject, dimension: Dimension) -> int:
    return max(0, project.settings.edits.max_anchors - len(dimension.anchors))


def _calls_for_anchors(project: OpenProject, brief: Brief) -> bool:
    """They are the remedy when one kind of sample is to blame, and for a use of the scale that may not be aligned."""
    faults = {"subgroup"} if project.settings.edits.align else {"subgroup", "offset", "spread"}
    return bool(faults.intersection(brief.report.diagnoses))


def _wording_goes_first(project: OpenProject, brief: Brief) -> bool:
    """Given people's ratings, an alignment sees to the scale. Anchors then mostly make judges err alike, which wins
    races but is no nearer to people. So they wait until an edit has failed."""
    can_align = project.settings.edits.align and not brief.dimension.categories
    has_failed = any(proposal.trial for proposal in brief.past)
    return can_align and brief.aims_at_people and not has_failed and not _calls_for_anchors(project, brief)


def _written_drafts(project: OpenProject, briefs: Sequence[Brief], purpose: Purpose) -> dict[str, list[Draft]]:
    if project.proposer is None:
        return {}
    limit = project.settings.edits.candidates
    tasks: list[proposer.Task] = []
    for brief in briefs:
        found = set(brief.report.diagnoses)
        wording_is_blamed = found & {"ambiguous", "applies", "collapsed", "narrow"} and "subgroup" not in found
        wording_alone = _wording_goes_first(project, brief)
        # Places are kept for the summarised anchors, and for anchors from samples at each of two judges' readings.
        rewordings = min(limit * 2 // 3, limit - (2 if wording_is_blamed or wording_alone else 3))
        # Steps come likeliest first, and a few ratings could hardly pick out a better one further down.
        rewordings = min(rewordings, limit // 2) if brief.aims_at_people else rewordings
        tasks.append(proposer.reword(project.proposer, brief, max(1, rewordings)))
        if (room := _room_for_anchors(project, brief.dimension)) and not wording_alone:
            tasks.append(proposer.summarise(project.proposer, brief, room))

    answers = project.asker.ask({task.request: task for task in tasks}, purpose, "Drafting edits", dispensable=True)
    written: dict[str, list[Draft]] = {brief.dimension.name: [] for brief in briefs}
    causes: dict[str, str | None] = {}
    for name, part in (item for task in tasks for item in answers[task.request].items()):
        written[name] += [] if isinstance(part, Failure) else part.drafts
        causes[name] = causes.get(name) or part.error
    for name in (name for name in written if not written[name]):
        project.listener.warning(
            f"The proposer gave nothing for {name} ({causes[name]}), so only anchors from samples are tried."
        )
    return written


def _choose(project: OpenProject, brief: Brief, written: Sequence[Draft]) -> list[Draft]:
    """The first few drafts that are new, within the cap on growth, and short enough for the judges to read."""
    dimension, edits = brief.dimension, project.settings.edits
    # No other reading of a case that the owner has ruled on is worth trying.
    ruled = {answer.sample_id for answer in brief.rulings}
    work = brief.work.only([row for row, sample in enumerate(brief.work.samples) if sample.id not in ruled])
    picker = AnchorPicker(dimension, work, _room_for_anchors(project, dimension), brief.comments)
    picked, fits = picker.drafts(brief.report.findings), size_test(project, dimension, brief.work.samples)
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
        if chosen and draft.kind == "anchors" and chosen[0].kind == "levels" and _wording_goes_first(project, brief):
            break
        text = describe(draft.dimension)
        added = {(a.kind, a.score, a.text) for a in draft.dimension.anchors[len(dimension.anchors) :]}
        is_new = text not in seen and not (added and added <= refused)
        if is_new and fits(draft.dimension) and not _crowds_the_race(project, brief, chosen, draft):
            seen.add(text)
            chosen.append(draft)
    return chosen[: edits.candidates]


def _crowds_the_race(project: OpenProject, brief: Brief, chosen: Sequence[Draft], draft: Draft) -> bool:
    """An anchor's sample leaves the race. With too few rated ones left, the race cannot tell which rewording is
    nearest to people, or moves to the check split and makes every candidate's test stricter."""
    if not brief.aims_at_people or _calls_for_anchors(project, brief) or all(own.kind != "levels" for own in chosen):
        return False
    rated = project.people.rated_on(brief.dimension)

    def rated_left(*drafts: Draft) -> int:
        rubrics = (brief.rubric.with_dimension(own.dimension) for own in drafts)
        return sum(sample.id in rated for sample in project.splits.of("work", brief.rubric, *rubrics))

    return rated_left(*chosen, draft) < min(FEWEST_SAMPLES, rated_left(*chosen))


def size_test(project: OpenProject, dimension: Dimension, samples: Sequence[Sample]) -> Callable[[Dimension], bool]:
    """Whether an edit is within the cap on growth, and leaves the judges able to read as many samples."""
    longest = len(describe(as_its_owner_wrote_it(project, dimension))) + project.settings.edits.max_growth
    unreadable = _too_long_to_read(project, dimension, samples)
    rubric = project.history.version().rubric
    # A pair is compared under the whole rubric, so that is the request with the most images.
    beside = 2 * max((len(images_in(sample.text)) for sample in project.samples), default=0)
    most_images = max(MOST_A_REQUEST - beside, len(rubric.images))
    return lambda edited: (
        len(describe(edited)) <= longest
        and len(rubric.with_dimension(edited).images) <= most_images
        and _too_long_to_read(project, edited, samples) <= unreadable
    )


def _too_long_to_read(project: OpenProject, dimension: Dimension, samples: Sequence[Sample]) -> int:
    """About how many of the samples the smallest embedded judge would refuse. Only its tokenizer could say exactly."""
    limits = [MODELS[judge.model].context_tokens for judge in project.panel.judges if judge.model in MODELS]
    if not limits:
        return 0
    prompt = render(project.history.version().rubric, dimension)
    return sum(likely_tokens(prompt.prefix + prompt.tail(sample.text)) > min(limits) for sample in samples)


def as_its_owner_wrote_it(project: OpenProject, dimension: Dimension) -> Dimension:
    versions = project.history.versions()
    while versions:
        version = versions.pop()
        if version.origin == "revert":
            # What came after the version that it went back to was given up.
            del versions[[own.rubric for own in versions].index(version.rubric) + 1 :]
        elif version.origin in ("file", "person") and dimension.name in version.rubric.names:
            return version.rubric.dimension(dimension.name)
    return dimension
