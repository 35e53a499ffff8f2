"""Whether an edit helped: its gain in concordance, and the guards against gains that are not real."""

import numpy as np

from calibrator.agreement.accuracy import gain_with_people
from calibrator.agreement.scores import DimensionScores
from calibrator.core.records import Move, Trial, TrialVerdict
from calibrator.stats.arrays import defined
from calibrator.stats.gain import Gain, mean_ccc

FALSE_GAIN_RATE = 0.05
"""The accepted chance that a round calls a useless edit better."""
MIN_SPREAD_KEPT = 0.8
MIN_SPREAD_KEPT_IN_A_HEAT = 0.7
"""Looser, because a heat's few samples measure the spread roughly."""
CHANCE_FAILURES = 0.02
MOVES_SHOWN = 10


def standing(before: DimensionScores, after: DimensionScores) -> tuple[bool, float]:
    """A candidate's place in a heat; higher is better. One that a guard would block comes last."""
    concordance = mean_ccc(after.scores, after.pairs)
    drift = _drift_from_people(after, gain_with_people(before, after, FALSE_GAIN_RATE, seed=0))
    return not (drift or _guard(before, after, MIN_SPREAD_KEPT_IN_A_HEAT)), -1 if concordance is None else concordance


def judge_edit(
    before: DimensionScores | None, after: DimensionScores, candidates: int, seed: int, min_coverage: float
) -> Trial:
    """`candidates` is how many edits were compared on these same samples."""
    # Even a lone edit gets half the rate. Edits are tried when a version measures badly, which is partly bad luck,
    # and near a threshold that nearly doubles the chance that a useless one looks better.
    tail = FALSE_GAIN_RATE / max(2, candidates)
    verdict: TrialVerdict
    with_people = gain_with_people(before, after, FALSE_GAIN_RATE, seed) if before else None
    if before is None:
        gain = Gain(n=len(after.samples), after=mean_ccc(after.scores, after.pairs))
        verdict, sentence = "inconclusive", "The dimension is new, so there is nothing to compare it with."
    else:
        gain = after.gain_from(before, seed, tail)
        objection = _guard(before, after, MIN_SPREAD_KEPT) or _drift_from_people(after, with_people)
        verdict, sentence = ("blocked", objection) if objection else _read_gain(gain)
        if verdict == "better" and (count := _fewest_shared(before, after)) < min_coverage * len(after.samples) - 1e-9:
            cause = next((f" ({error.rstrip('.')})" for error in (*after.errors, *before.errors)), "")
            sentence = f"Only {count} of {len(after.samples)} samples were scored both times{cause}, too few to tell."
            verdict = "inconclusive"
    return Trial(
        verdict=verdict,
        sentence=sentence,
        gain=gain,
        confidence=1 - 2 * tail,
        candidates=candidates,
        raters=list(after.raters),
        before=before and before.agreement(seed),
        after=after.agreement(seed),
        with_people=with_people,
        moved=_moves(before, after) if before else [],
    )


def _fewest_shared(before: DimensionScores, after: DimensionScores) -> int:
    rated = ~np.isnan(before.scores + after.scores)
    return min(int((rated[:, a] & rated[:, b]).sum()) for a, b in after.pairs)


def _drift_from_people(after: DimensionScores, gain: Gain | None) -> str | None:
    """Where agreement with people is the objective, a fall in it is simply `worse`."""
    if after.aimed_at_people or gain is None or gain.high is None or gain.high >= 0:
        return None
    return f"It moves the judges away from people: their agreement (CCC) with them falls by {-(gain.gain or 0):.2f}."


def _read_gain(gain: Gain) -> tuple[TrialVerdict, str]:
    if gain.low is None or gain.high is None:
        return "inconclusive", "Too few samples were scored both times to tell."
    if gain.low > 0:
        return "better", "Agreement rises, by more than chance would give."
    if gain.high < 0:
        return "worse", "Agreement falls, by more than chance would give."
    return "inconclusive", "The change is within what chance would give."


def _guard(before: DimensionScores, after: DimensionScores, min_spread_kept: float) -> str | None:
    """Why the edit must be blocked, if it must."""
    complete_before, complete_after = (~np.isnan(o.scores).any(axis=1) for o in (before, after))
    lost = int(complete_before.sum() - complete_after.sum())
    if lost > max(1, CHANCE_FAILURES * len(after.samples)):
        cause = f" ({after.errors[0].rstrip('.')})" if after.errors else ""
        return f"Ratings fail on {lost} more of the {len(after.samples)} samples{cause}."
    both = complete_before & complete_after
    if both.sum() < 3:
        return None
    old, new = (float(o.judge_scores[both].mean(axis=1).std()) / o.span for o in (before, after))
    if after.aimed_at_people:
        # Coming down to people's own spread is not flattening.
        old = min(old, float(after.reference[both].std()) / after.span)
    if new < min_spread_kept * old:
        return (
            f"It flattens the scores: their spread shrinks by {1 - new / old:.0%}, "
            "so the judges would tell samples apart less well."
        )
    return None


def _moves(before: DimensionScores, after: DimensionScores) -> list[Move]:
    """The samples whose scores changed most, for better or worse."""
    change = np.nansum(np.abs(after.scores - before.scores), axis=1)
    rows = [row for row in np.argsort(-change, kind="stable")[:MOVES_SHOWN] if change[row] >= after.span / 40]
    return [
        Move(
            sample_id=after.samples[row].id,
            before=[defined(score) for score in before.scores[row]],
            after=[defined(score) for score in after.scores[row]],
        )
        for row in rows
    ]
