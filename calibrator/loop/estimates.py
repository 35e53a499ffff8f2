"""What work will cost, before it is paid for."""

import math
from collections.abc import Iterable, Sequence

from calibrator.core.images import MOST_A_REQUEST, Image, images_in, without_images
from calibrator.core.rubric import Anchor, Rubric
from calibrator.core.sample import Sample
from calibrator.core.spending import OWN_EDITS, SCORING, Estimate, Purpose, Spend, sum_by
from calibrator.judging.panel import Assignment
from calibrator.judging.prompts import describe, describe_anchor
from calibrator.loop import predictions
from calibrator.loop.briefing import AGREED_EXAMPLES, EXAMPLES
from calibrator.loop.steps import ASKED_AGAIN
from calibrator.loop.trials import base_for, changed_dimensions, samples_scored, trial_samples
from calibrator.project.open_project import OpenProject
from calibrator.providers.image_tokens import likely_image_tokens
from calibrator.providers.prices import price_of
from calibrator.providers.sight import can_see

_EDITS = Purpose("edits")
SAMPLES_TO_SIZE_BY = 200
TOKENS_A_BRIEF, TOKENS_A_DRAFT = 3000, 500
REWORDED_GROWTH = 3
"""A guess at how many times its own length a proposer adds to a dimension."""


def _times(spends: Iterable[Spend], factor: float) -> list[Spend]:
    return [spend.times(factor) for spend in spends if factor > 0]


def _images_of(work: Sequence[Sample], count: int) -> list[Image]:
    """Of the `count` samples that have the most pixels."""
    images = sorted((images_in(s.text) for s in work), key=lambda own: -sum(i.width * i.height for i in own))
    return [image for own in images[:count] for image in own]


def _fully_grown(project: OpenProject, rubric: Rubric, work: Sequence[Sample]) -> Rubric:
    """As long as edits can make it. Anchors go with every request, and can outweigh the sample several times."""
    edits = project.settings.edits
    longest = sorted((sample.shortened() for sample in work), key=len, reverse=True)
    image_room = MOST_A_REQUEST - max((len(images_in(sample.text)) for sample in project.samples), default=0)
    image_room -= len(rubric.images)
    for dimension in rubric.dimensions if project.settings.stop.max_rounds else ():
        room = max(0, edits.max_anchors - len(dimension.anchors))
        lowest = dimension.label(dimension.scores[0])
        added = [describe_anchor(Anchor(score=lowest, text=text), dimension) for text in longest[:room]]
        added += [describe(dimension)] * REWORDED_GROWTH if project.proposer else []
        images = _images_of(work, room)[: max(0, image_room)]
        definition = dimension.definition + without_images("\n".join(added))[: edits.max_growth]
        definition += "".join(image.mark for image in images)
        rubric = rubric.with_dimension(dimension.model_copy(update={"definition": definition}))
    return rubric


def estimate_run(project: OpenProject) -> Estimate:
    """Scoring the current version, and then the dearest course: every dimension failing in every round."""
    run, settings = project.evidence.current_run(), project.settings
    reference = project.owed_to_reference()
    if run and run.sealed and not (reference or run.unanswered or project.asker.retry_failed):
        return Estimate(first=[], at_most=[])
    rubric = project.history.version().rubric
    work, check, sealed = (project.splits.of(split) for split in ("work", "check", "sealed"))
    first = reference + project.panel.estimate([Assignment(rubric, rubric.names, work + check)], SCORING)
    first += project.computer.estimate(rubric.computed, [project.splits.subset])

    some = (check + work)[:SAMPLES_TO_SIZE_BY]
    grown = _fully_grown(project, rubric, work)
    one_pass = project.panel.estimate([Assignment(grown, rubric.names, some)], _EDITS, stored_is_free=False)
    # In joint mode each dimension's edit sends the whole rubric, and approving one tries the others again.
    edits = len(rubric.names) if project.panel.joint else 1
    a_round = edits * samples_scored(settings.edits.candidates, len(check)) + math.comb(edits, 2) * len(check)
    # A second look scores both versions.
    a_round += edits * 2 * len(project.splits.spare())
    # So does a trial against predictions, on samples that are otherwise not worth a call.
    predicted = {s.id for d in rubric.dimensions for s in predictions.samples_to_predict(project, d)}
    a_round += (edits + math.comb(edits, 2)) * 2 * len(predicted - {sample.id for sample in check})
    # A run that is under way may still owe the trials of its latest round.
    rounds = max(0, settings.stop.max_rounds - (max(0, run.rounds - 1) if run else 0))
    samples = rounds * (a_round + len(work) + ASKED_AGAIN) + ASKED_AGAIN + 2 * len(sealed)
    later = _times(one_pass, samples / max(len(some), 1))
    if proposer := project.proposer:
        shown = _images_of(work, EXAMPLES + AGREED_EXAMPLES + settings.edits.max_anchors)[:MOST_A_REQUEST]
        brief = TOKENS_A_BRIEF + sum(likely_image_tokens(proposer, i) for i in shown if can_see(proposer) is not False)
        draft = Spend.priced(proposer.name, _EDITS.label, 1, brief, TOKENS_A_DRAFT, price_of(proposer))
        later += _times([draft], 2 * rounds * len(rubric.names))
        later += predictions.estimate(project, rubric, _EDITS) if rounds else []
    return Estimate(first=first, at_most=sum_by(first + later, "judge"))


def estimate_trial(project: OpenProject, edited: Rubric) -> Estimate:
    base, names = base_for(project, edited), changed_dimensions(project, edited)
    samples = trial_samples(project, base, edited, names)
    assignments = [
        Assignment(base, [name for name in names if name in base.names], samples),
        Assignment(edited, names, samples),
    ]
    spends = project.panel.estimate([assignment for assignment in assignments if assignment.names], OWN_EDITS)
    return Estimate.exactly(project.owed_to_reference() + spends)
