"""Judges against people. Agreement between judges is not accuracy."""

import numpy as np

from calibrator.agreement.scores import DimensionScores
from calibrator.core.measurement import AgainstPeople, PeopleReport
from calibrator.core.ratings import PANEL
from calibrator.stats.arrays import Floats
from calibrator.stats.gain import Gain, paired_gain
from calibrator.stats.moments import separation
from calibrator.stats.nominal import detection
from calibrator.stats.summary import weighted_kappa

MISSES_KEPT = 5
NO_CONSENSUS = -1


def against_people(observed: DimensionScores, seed: int) -> PeopleReport | None:
    """None when people rated none of these samples."""
    rated = observed.aim_at_people()
    if rated.people is None or not rated.samples:
        return None
    judges = [_compare(name, rated.column(name), rated, seed) for name in rated.judges]
    panel = _compare(PANEL, _panel(rated), rated, seed) if len(judges) > 1 else None
    answered = ~np.isnan(rated.people) | (False if rated.people_inapplicable is None else rated.people_inapplicable)
    active = answered.sum(axis=0) > 0
    names = [name for name, has_ratings in zip(rated.people_names, active, strict=True) if has_ratings]
    among = rated.scale.agreement(rated.people[:, active], names, rated.units, seed) if names[1:] else None
    if among:
        among.pairs = [pair for pair in among.pairs if pair.n]
    return PeopleReport(
        n=len(rated.samples),
        raters=names,
        reference=rated.reference_model,
        levels=list(rated.scale.labels),
        judges=judges,
        panel=panel,
        rated_twice=int(((~np.isnan(rated.people)).sum(axis=1) > 1).sum()),
        among_people=among,
        kind=rated.scale.kind,
        failure=rated.scale.failure,
        applies=applying.agreement(seed).pairs if (applying := rated.applicability()) else [],
    )


def _panel(rated: DimensionScores) -> Floats:
    """A consensus of fewer judges would be another rater's, so one failure leaves the panel without an answer."""
    scores, answers = rated.judge_scores, rated.answers[:, : len(rated.judges)]
    consensus = rated.scale.consensus(scores)
    if rated.scale.kind == "categories":
        # Leaving a tie out would score the panel on the easy samples alone.
        consensus = np.nan_to_num(consensus, nan=NO_CONSENSUS)
    applies = 2 * np.isfinite(answers).sum(axis=1) >= len(rated.judges)
    return np.where(applies & ~np.isnan(answers).any(axis=1), consensus, np.nan)


def _compare(name: str, scores: Floats, rated: DimensionScores, seed: int) -> AgainstPeople:
    reference, scale = rated.reference, rated.scale
    both = np.column_stack([scores, reference])
    [pair] = scale.agreement(both, [name, rated.standard], rated.units, seed).pairs
    distance = np.nan_to_num(scale.gaps(both))
    worst = [row for row in np.argsort(-distance, kind="stable")[:MISSES_KEPT] if distance[row] > rated.span / 8]
    figures = dict(pair)
    if scale.kind == "ordered":
        confusion = scale.confusion(scores, reference)
        figures["kappa"] = weighted_kappa(confusion, scale.midpoints)
    elif scale.kind == "pass_fail":
        verdicts = scale.verdicts(both).T
        confusion = scale.confusion(*verdicts)
        figures |= dict(detection(*verdicts, failure=scale.failure, groups=rated.units))
    else:
        confusion = scale.confusion(np.where(scores == NO_CONSENSUS, np.nan, scores), reference)
    misses = [
        {
            "sample_id": rated.samples[row].id,
            "score": scale.written(scores[row]),
            "people": scale.written(reference[row]),
        }
        for row in worst
    ]
    return AgainstPeople.model_validate({**figures, "confusion": confusion.tolist(), "misses": misses})


def gain_with_people(before: DimensionScores, after: DimensionScores, tail: float, seed: int) -> Gain | None:
    """The change in the judges' mean concordance with people, if they rated any of these samples."""
    old, new = before.aim_at_people(), after.aim_at_people()
    if not new.samples or not new.is_comparable_with(old):
        return None
    return new.gain_from(old, seed, tail)


def chance_of_catching_more(before: DimensionScores, after: DimensionScores, seed: int) -> float | None:
    """That an edit to a pass/fail dimension raises the rate of failures caught by more than that of false alarms."""
    old, new = before.aim_at_people(), after.aim_at_people()
    return paired_gain(
        old.scores, new.scores, pairs=new.pairs, groups=new.units, seed=seed, statistic=separation
    ).chance
