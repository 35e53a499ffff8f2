"""Which of a version's alignments are in force. Each holds only for the judges and the wording it was fitted on."""

import numpy as np

from calibrator.agreement.alignment import mapped
from calibrator.core.ratings import Outcome, Ratings
from calibrator.core.records import Alignment, Version
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.scale import Scale
from calibrator.core.strict import digest
from calibrator.judging.panel import Panel
from calibrator.judging.prompts import describe


def as_asked(dimension: Dimension) -> tuple[object, ...]:
    """All of a dimension that its ratings depend on. Stored hashes are made from it, so it never changes."""
    return describe(dimension), dimension.statements, dimension.temperature, *dimension.sees


def basis(panel: Panel, rubric: Rubric, name: str) -> str:
    dimensions = rubric.dimensions if panel.joint else [rubric.dimension(name)]
    judges = sorted(digest([judge.name, judge.identity, judge.replicates]) for judge in panel.judges)
    asked = list(map(as_asked, dimensions))
    return digest([judges, panel.joint, rubric.name, rubric.instructions, asked])


def in_force(panel: Panel, version: Version, rubric: Rubric) -> dict[str, Alignment]:
    """By dimension, for the version's own rubric or for another."""
    fitted = ((name, version.alignment[name]) for name in rubric.names if name in version.alignment)
    return {name: alignment for name, alignment in fitted if alignment.basis == basis(panel, rubric, name)}


def as_aligned(ratings: Ratings, rubric: Rubric, alignments: dict[str, Alignment]) -> Ratings:
    """Each outcome keeps its judge's own score beside the aligned one."""
    outcomes = dict(ratings.outcomes)
    for name, alignment in alignments.items():
        scale, outcomes[name] = Scale.of(rubric.dimension(name)), {}
        for judge, column in ratings.outcomes[name].items():
            own, line = np.array([outcome.score for outcome in column], dtype=float), alignment.lines[judge]
            scores = mapped(own, np.array(line.slope), np.array(line.intercept), scale).tolist()
            outcomes[name][judge] = [
                given if given.score is None else Outcome(score, given.reason, None, given.score)
                for given, score in zip(column, scores, strict=True)
            ]
    return Ratings(ratings.samples, outcomes)
