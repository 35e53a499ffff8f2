"""From comparisons to a ranking that says what it cannot tell."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibrator.core.errors import CalibratorError
from calibrator.files.columns import listed
from calibrator.files.comparisons import Comparison
from calibrator.files.winners import OUTCOMES
from calibrator.stats.arrays import Floats
from calibrator.stats.bootstrap import Z_95
from calibrator.stats.ranking import MOST_WITH_ERRORS, bradley_terry

ELO_CENTRE, ELO_A_UNIT = 1500, 400 / math.log(10)

_NAMES_LISTED = 5


class Ranked(NamedTuple):
    id: str
    group: int
    """Counts from 1. Ranks and strengths mean nothing across groups."""
    rank: int
    strength: float
    low: float | None
    high: float | None
    """With `low`, the 95% interval. A side that the comparisons leave open is None."""
    elo: float
    wins: int
    ties: int
    losses: int
    method: str
    """Maximum likelihood, or a weak prior in a group where there is no maximum."""


class Ranking(NamedTuple):
    items: list[Ranked]
    """Group by group, the largest first; within a group, the best first."""
    used: int
    skipped: dict[str, int]
    notes: list[str]

    @property
    def groups(self) -> int:
        return self.items[-1].group

    def as_json(self) -> dict[str, object]:
        return {
            "ranking": [item._asdict() for item in self.items],
            "groups": self.groups,
            "used": self.used,
            "skipped": self.skipped,
            "notes": self.notes,
        }


def rank(comparisons: Sequence[Comparison], weighted: bool = False) -> Ranking:
    """With `weighted`, a comparison counts in proportion to its confidence."""
    flaws = [_flaw(comparison, weighted) for comparison in comparisons]
    used = [comparison for comparison, flaw in zip(comparisons, flaws, strict=True) if not flaw]
    skipped = dict(sorted(Counter(filter(None, flaws)).items()))
    notes = [f"Skipped {count:,} with {flaw}." for flaw, count in skipped.items()]
    if not used:
        raise CalibratorError(" ".join(["Nothing can be ranked.", *notes, "Add comparisons that have a winner."]))
    named = {item for comparison in comparisons for item in comparison[:2] if item}
    ids = sorted({item for comparison in used for item in comparison[:2]})
    if left_out := sorted(named.difference(ids)):
        notes.append(f"Not ranked, for want of a usable comparison: {listed(left_out, _NAMES_LISTED)}.")
    weight = _shares(used, notes) * (_confidences(used, notes) if weighted else 1)
    items = _fitted(ids, used, weight)
    return Ranking(items, len(used), skipped, notes + _caveats(items))


def _flaw(comparison: Comparison, weighted: bool) -> str | None:
    if comparison.winner is None:
        return "no winner"
    if comparison.a == comparison.b:
        return "one item on both sides"
    return "a confidence of 0" if weighted and comparison.confidence == 0 else None


def _shares(used: list[Comparison], notes: list[str]) -> Floats:
    """Choices on the very same two texts share one comparison's weight, so that they narrow no interval."""
    if any(comparison.same_pair for comparison in used):
        keys = [(c.same_pair or row, *sorted(c[:2])) for row, c in enumerate(used)]
        counts = Counter(keys)
        notes.append("Each pair counts once, however many raters judged it, and in whichever orders.")
        return np.array([1 / counts[key] for key in keys])
    shown = {(c.rater, c.a, c.b) for c in used}
    if len(shown) == len(used) and all((rater, b, a) in shown for rater, a, b in shown):
        notes.append("Every pair appears once in each order, so the two orders count as one comparison.")
        return np.full(len(used), 0.5)
    return np.ones(len(used))


def _confidences(used: list[Comparison], notes: list[str]) -> Floats:
    """The highest counts as one comparison, so 0 to 1 and 0 to 100 give the same intervals."""
    given = np.array([comparison.confidence for comparison in used], dtype=float)
    missing = np.isnan(given)
    if missing.all():
        raise CalibratorError("No comparison has a confidence to weight by. Add some, or rank without weights.")
    given /= np.nanmax(given)
    if missing.any():
        notes.append(f"Gave the median confidence to {missing.sum():,} with none.")
    return np.where(missing, np.nanmedian(given), given)


def _fitted(ids: list[str], used: list[Comparison], weight: Floats) -> list[Ranked]:
    place = {item: number for number, item in enumerate(ids)}
    a, b = np.array([place[c.a] for c in used]), np.array([place[c.b] for c in used])
    outcome = np.array([OUTCOMES[c.winner] for c in used if c.winner])
    try:
        fit = bradley_terry(a, b, outcome, weight)
    except ArithmeticError as error:
        raise CalibratorError(f"{error} If confidences differ vastly in size, rank without them.") from None
    sides, outcomes = np.concatenate([a, b]), np.concatenate([outcome, 1 - outcome])
    records = np.array([np.bincount(sides[outcomes == o], minlength=len(ids)) for o in (1, 0.5, 0)]).T.tolist()
    strengths = fit.strength.round(6) + 0.0
    items: list[Ranked] = []
    for position, i in enumerate(np.lexsort((-strengths, fit.group)).tolist()):
        group, strength, margin = int(fit.group[i]) + 1, float(strengths[i]), Z_95 * float(fit.error[i])
        if not items or items[-1].group != group:
            start, number = position, 1
        elif items[-1].strength != strength:
            number = position - start + 1
        wins, ties, losses = records[i]
        low = round(strength - margin, 6) if math.isfinite(margin) and wins + ties else None
        high = round(strength + margin, 6) if math.isfinite(margin) and losses + ties else None
        elo = round(ELO_CENTRE + ELO_A_UNIT * strength, 1)
        method = "weak prior" if fit.has_prior[i] else "maximum likelihood"
        items.append(Ranked(ids[i], group, number, strength, low, high, elo, wins, ties, losses, method))
    return items


def _caveats(items: list[Ranked]) -> list[str]:
    notes, groups = [], items[-1].group
    if groups > 1:
        notes.append(
            f"The items fall into {groups:,} disconnected groups, which no comparison links. Each is ranked and "
            "centred on its own: do not compare ranks, strengths or ratings across groups."
        )
    if undefeated := [item.id for item in items if not item.losses + item.ties]:
        notes.append(f"Undefeated, so with no upper limit: {listed(undefeated, _NAMES_LISTED)}.")
    if winless := [item.id for item in items if not item.wins + item.ties]:
        notes.append(f"Winless, so with no lower limit: {listed(winless, _NAMES_LISTED)}.")
    if held := {item.group for item in items if item.method == "weak prior"}:
        where = f" in {len(held):,} of the groups" if groups > 1 else ""
        notes.append(
            f"Some items never lost to the rest{where}, so the likelihood has no maximum. A weak prior keeps the "
            "strengths finite, and the size of the gaps depends on it."
        )
    if sum(item.group == 1 for item in items) > MOST_WITH_ERRORS:
        notes.append(f"A group of more than {MOST_WITH_ERRORS:,} items gets no intervals.")
    return notes
