"""What work will cost, before it is paid for."""

import math
from collections.abc import Iterable, Sequence

from calibrator.judges.panel import Job
from calibrator.judges.prices import price_of
from calibrator.judges.prompts import describe, describe_anchor
from calibrator.loop.anchors import excerpt
from calibrator.loop.steps import ASKED_AGAIN
from calibrator.loop.study import Study
from calibrator.loop.trials import changed_dimensions, samples_scored
from calibrator.rubric import Anchor, Rubric
from calibrator.samples import Sample
from calibrator.spending import Estimate, Spend, sum_by

SAMPLES_TO_SIZE_BY = 200
TOKENS_A_BRIEF, TOKENS_A_DRAFT = 3000, 500
REWORDED_GROWTH = 3
"""A guess at how many times its own length a proposer adds to a dimension."""


def _times(spends: Iterable[Spend], factor: float) -> list[Spend]:
    return [spend.times(factor) for spend in spends if factor > 0]


def _fully_grown(study: Study, rubric: Rubric, work: Sequence[Sample]) -> Rubric:
    """As long as edits can make it. Anchors go with every request, and can outweigh the sample several times."""
    edits = study.settings.edits
    longest = sorted((excerpt(sample.text) for sample in work), key=len, reverse=True)
    for dimension in rubric.dimensions if study.settings.stop.max_rounds else ():
        room = max(0, edits.max_anchors - len(dimension.anchors))
        added = [describe_anchor(Anchor(score=dimension.scores[0], text=text)) for text in longest[:room]]
        added += [describe(dimension)] * REWORDED_GROWTH if study.proposer else []
        definition = dimension.definition + "\n".join(added)[: edits.max_growth]
        rubric = rubric.with_dimension(dimension.model_copy(update={"definition": definition}))
    return rubric


def estimate_run(study: Study) -> Estimate:
    """Scoring the current version, and then the dearest course: every dimension failing in every round."""
    run, settings = study.current_run(), study.settings
    if run and run.sealed and not (run.unanswered or study.asker.retry_failed):
        return Estimate(first=[], at_most=[])
    rubric = study.history.version().rubric
    work, check, sealed = (study.split(split) for split in ("work", "check", "sealed"))
    first = study.panel.estimate([Job(rubric, rubric.names, work + check)], "scoring")
    first += study.computer.estimate(rubric.computed, [study.subset])

    some = (check + work)[:SAMPLES_TO_SIZE_BY]
    grown = _fully_grown(study, rubric, work)
    one_pass = study.panel.estimate([Job(grown, rubric.names, some)], "edits", stored_is_free=False)
    # In joint mode each dimension's edit sends the whole rubric, and approving one tries the others again.
    edits = len(rubric.names) if study.panel.joint else 1
    a_round = edits * samples_scored(settings.edits.candidates, len(check)) + math.comb(edits, 2) * len(check)
    # A run that is under way may still owe the trials of its latest round.
    rounds = max(0, settings.stop.max_rounds - (max(0, run.rounds - 1) if run else 0))
    samples = rounds * (a_round + len(work) + ASKED_AGAIN) + ASKED_AGAIN + 2 * len(sealed)
    later = _times(one_pass, samples / max(len(some), 1))
    if proposer := study.proposer:
        draft = Spend.priced(proposer.name, "edits", 1, TOKENS_A_BRIEF, TOKENS_A_DRAFT, price_of(proposer))
        later += _times([draft], 2 * rounds * len(rubric.names))
    return Estimate(first=first, at_most=sum_by(first + later, "judge"))


def estimate_trial(study: Study, edited: Rubric) -> Estimate:
    base, names = study.base_for(edited), changed_dimensions(study, edited)
    samples = study.split("check", base, edited)
    jobs = [Job(base, [name for name in names if name in base.names], samples), Job(edited, names, samples)]
    spends = study.panel.estimate([job for job in jobs if job.names], "own edits")
    return Estimate(first=spends, at_most=spends)
