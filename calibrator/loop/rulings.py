"""Turns the owner's rulings into an edit. It enters no race, so that the owner always sees its trial."""

from collections.abc import Sequence
from itertools import chain, groupby, zip_longest

from calibrator.core.ratings import PEOPLE
from calibrator.core.records import Proposal, Round, Run
from calibrator.core.rubric import Anchor, Dimension
from calibrator.core.rulings import OWNER, Answer, Ruling
from calibrator.core.sample import anchor_from, fold
from calibrator.core.words import plural
from calibrator.loop.proposals import size_test
from calibrator.project.open_project import OpenProject
from calibrator.project.rulings import standing, work_samples


def invite(project: OpenProject, run: Run, stalled: bool) -> bool:
    """Lets a person who is watching the run give rulings. True if they did."""
    before = project.evidence.rules_hash
    project.listener.rulings_wanted(stalled)
    if project.evidence.rules_hash == before:
        return False
    project.history.save_run(project.history.run(run.id), rules_hash=project.evidence.rules_hash)
    return True


def rulings_to_propose(project: OpenProject, measured: Round, warn: bool = False) -> list[Proposal]:
    """An edit for each dimension with a ruling that this run has not tried, whether or not the judges agree."""
    earlier, proposals = project.history.proposals(), []
    decided = [p for p in earlier if p.decision and (p.decision.by_person or p.status == "approved")]
    settled = {number for proposal in decided for number in proposal.rulings}
    tried = {number for p in earlier if p.run == measured.run and p.status != "superseded" for number in p.rulings}
    for dimension in project.history.version(measured.version).rubric.dimensions:
        rulings = [ruling for ruling in standing(project, dimension) if ruling.id not in settled]
        if {ruling.id for ruling in rulings} <= tried:
            continue
        edited = _edited(project, dimension, rulings)
        anchored = {anchor.sample for anchor in edited.anchors if anchor.level_from == OWNER}
        left_out = [id_ for ruling in rulings if (id_ := ruling.answer.sample_id) and id_ not in anchored]
        why = "The owner's levels become anchors, and their answers and reasons become rules."
        no_room = f" The limits on a dimension's size leave no room for anchors from {', '.join(left_out)}."
        if edited == dimension:
            if left_out and warn:
                project.listener.warning(f"The rulings on {dimension.name} make no edit.{no_room}")
            continue
        proposals.append(
            Proposal(
                run=measured.run,
                round=measured.number + 1,
                kind="rulings",
                title=f"Write in {plural(len(rulings), 'ruling')}",
                why=why + no_room * bool(left_out),
                before=dimension,
                after=edited,
                rulings=[ruling.id for ruling in rulings],
            )
        )
    return proposals


def withdraw(project: OpenProject, number: int) -> list[Proposal]:
    """With the earlier rulings on its case or question. Returns the edits that held one, as they now stand."""
    history, rulings = project.history, project.store.rulings.all()
    subjects = {ruling.answer.subject for ruling in rulings if ruling.id == number}
    ids = {ruling.id for ruling in rulings if ruling.answer.subject in subjects}
    with project.store.transaction():
        project.store.rulings.withdraw(ids)
        holding = [proposal for proposal in history.proposals() if ids.intersection(proposal.rulings)]
        for place, proposal in enumerate(holding):
            if proposal.status in ("drafted", "waiting"):
                holding[place] = history.save_proposal(proposal, status="superseded")
                if not any(other.status == "waiting" for other in history.proposals(proposal.run)):
                    history.save_run(history.run(proposal.run), status=None)
    return holding


def _edited(project: OpenProject, dimension: Dimension, rulings: Sequence[Ruling]) -> Dimension:
    """Whatever the rulings overturn is taken out: an earlier answer's rule, and any anchor on the same text."""
    answers, work = [ruling.answer for ruling in rulings], work_samples(project)
    subjects = {answer.subject for answer in answers}
    overturned = {r.answer.rule for r in project.store.rulings.ever_given() if r.answer.subject in subjects}
    overturned -= {ruling.answer.rule for ruling in standing(project, dimension)}
    rules = [rule for rule in dimension.rules if rule not in overturned] + [a.rule for a in answers if a.reason]

    def anchor_of(answer: Answer) -> Anchor:
        sample = work[answer.sample_id].showing(dimension.sees)
        return anchor_from(sample, answer.score or 0, why=answer.reason, level_from=OWNER)

    added = _level_by_level([anchor_of(answer) for answer in answers if answer.sample_id])
    texts = {fold(anchor.text) for anchor in added}
    kept = tuple(anchor for anchor in dimension.anchors if fold(anchor.text) not in texts)
    edited = dimension.edited(rules=tuple(dict.fromkeys(rules)), anchors=kept)
    fits = size_test(project, dimension, list(work.values()))
    for anchor in added:
        # An anchor whose level only a model chose gives way to the owner's.
        guessed = [old for old in edited.anchors if old.level_from not in (None, PEOPLE, OWNER)]
        for count in range(len(guessed) + 1):
            grown = edited.edited(anchors=(*(old for old in edited.anchors if old not in guessed[:count]), anchor))
            if len(grown.anchors) <= max(project.settings.edits.max_anchors, len(dimension.anchors)) and fits(grown):
                edited = grown
                break
    return edited


def _level_by_level(anchors: Sequence[Anchor]) -> list[Anchor]:
    """One from each level in turn, the shortest first, so that the first few span the scale."""
    ordered = sorted(anchors, key=lambda anchor: (isinstance(anchor.score, str), anchor.score, len(anchor.text)))
    levels = [list(own) for _, own in groupby(ordered, key=lambda anchor: anchor.score)]
    return [anchor for anchor in chain(*zip_longest(*levels)) if anchor]
