"""The judges' one answer on a sample, with the count behind it."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from calibrator.core.ratings import NOT_APPLICABLE, Outcome
from calibrator.core.rubric import Dimension
from calibrator.core.words import half_up

_SCORED = "scored"


def consensus(dimension: Dimension, outcomes: Sequence[Outcome]) -> tuple[float | str | None, str]:
    """The mean level, or the label of more than half of all the judges; and their votes in words.

    A tie or a failure leaves no answer rather than a guess, and a mean over fewer judges would be another rater's.
    """
    votes = Counter(_vote(dimension, outcome) for outcome in outcomes if outcome.is_answer)
    failed = len(outcomes) - votes.total()
    tally = ", ".join(
        [*(f"{label} {count}" for label, count in votes.most_common()), *[f"no answer {failed}"] * bool(failed)]
    )
    leader = next((label for label, count in votes.items() if 2 * count > len(outcomes)), None)
    is_level = dimension.kind == "ordered" and leader == _SCORED
    if leader is None or (is_level and failed):
        counts = [count for _, count in votes.most_common(2)]
        cause = "incomplete" if failed else "tie" if counts[0] == counts[1] else "no majority"
        return None, f"{cause}: {tally}"
    if is_level:
        return half_up(fmean(outcome.score for outcome in outcomes if outcome.score is not None), 4), tally
    is_verdict = dimension.kind == "pass_fail" and leader != NOT_APPLICABLE
    return float(leader == _verdicts(dimension)[1]) if is_verdict else leader, tally


def _verdicts(dimension: Dimension) -> list[str]:
    """In the rubric's own words, since "yes" or "met" may be the bad answer."""
    words = [label if dimension.is_worded else level.name or "" for label, level in dimension.levels.items()]
    return words if all(words) and words[0] != words[1] else ["fail", "pass"]


def _vote(dimension: Dimension, outcome: Outcome) -> str:
    if outcome.score is None or outcome.label:
        return outcome.label
    return _SCORED if dimension.kind == "ordered" else _verdicts(dimension)[outcome.score > 0.5]
