"""A rubric's total as one more result: its mean, and the share that reaches the pass mark."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from calibrator.agreement.results import Given, Rated, looks_random
from calibrator.core.ratings import NOT_APPLICABLE, PEOPLE, Outcome, Ratings
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.core.totals import passes, total_up
from calibrator.stats.arrays import Floats, defined
from calibrator.stats.summary import row_means

TOTAL, PASSED = "(total)", "(total passes)"
_NO_TOTAL = "with no total, because a rating failed or nothing that earns points applies"


def rated_totals(rubric: Rubric, panel: Floats, parts: Sequence[Rated]) -> Iterator[Rated]:
    """`panel` holds each sample's total by the judges, and `parts` every dimension."""
    people = _by_people(rubric, parts)
    rated = partial(Rated, units=parts[0].units, standard=parts[0].standard, unanswered=_NO_TOTAL)
    low, high = rubric.total_scale
    weights = np.array([part.weight for part in rubric.summed])
    low += (high - low) * weights[weights < 0].sum() / weights[weights > 0].sum()
    # Lower still where a criterion that earns points does not apply.
    scale = Scale.between(np.nanmin([low, *panel, *people]), high, whole=False)
    yield rated(TOTAL, scale, _given(panel), _given(people))
    if (rule := rubric.total) and rule.pass_mark is not None:
        judged, labelled = (np.array([passes(rule, defined(t)) for t in own], dtype=float) for own in (panel, people))
        yield rated(PASSED, Scale.pass_fail(), _given(judged), _given(labelled))


def _given(totals: Floats) -> Given:
    return Given(totals[:, None], np.where(np.isnan(totals), np.nan, 1)[:, None])


def _by_people(rubric: Rubric, parts: Sequence[Rated]) -> Floats:
    """Of their mean scores. NaN unless they rated every dimension that counts, on samples picked at random."""
    totals = np.full(len(parts[0].units), np.nan)
    rows = np.flatnonzero(np.any([part.people.answered for part in parts], axis=0))
    outcomes = {}
    for spec, part in zip(rubric.parts, parts, strict=True):
        given = (part.people if isinstance(spec, Dimension) else part.judges).only(rows)
        scores, applying = row_means(given.scores), row_means(given.applies)
        answers = [
            Outcome(None, label=NOT_APPLICABLE) if share < 0.5 else Outcome(defined(score))
            for score, share in zip(scores, applying, strict=True)
        ]
        outcomes[part.name] = {PEOPLE: answers if looks_random(part) else [Outcome(None)] * len(rows)}
    if len(rows):
        totals[rows] = total_up(rubric, Ratings([Sample(str(row), "", {}) for row in rows], outcomes)).panel
    return totals
