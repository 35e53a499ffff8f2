"""How far comparisons can be trusted. Every figure counts pairs, never calls."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from statistics import fmean, stdev
from typing import NamedTuple

from calibrator.agreement.ranking import Ranking, rank
from calibrator.files.comparisons import Comparison
from calibrator.files.winners import OUTCOMES
from calibrator.stats.agreement import Interval
from calibrator.stats.bootstrap import Z_95
from calibrator.stats.nominal import wilson

Leanings = dict[tuple[str, str], int]
"""By pair: 1 for the item whose id sorts first, -1 for the other, and 0 for neither."""

TOTALS = "rubric totals"


class PositionBias(NamedTuple):
    rater: str
    pairs: int
    """Those judged in both orders."""
    first_wins: float
    """How often the text shown first wins, a tie counting half. 0.5 is no bias."""
    interval: Interval
    consistent: float
    """The share of pairs with the same choice in both orders."""


class Accord(NamedTuple):
    a: str
    b: str
    pairs: int
    same_verdict: float
    """A tie is a choice too."""
    decided: int
    """The pairs in which both prefer an item."""
    same_winner: float | None
    """Of the decided pairs. Chance gives 0.5."""
    interval: Interval | None


class PairsReport(NamedTuple):
    comparisons: Sequence[Comparison]
    position_bias: list[PositionBias]
    agreement: list[Accord]
    agreement_with_totals: list[Accord]
    ranking: Ranking | None
    """None if no comparison has a winner."""
    unasked: int = 0
    """The comparisons that the judges have yet to make, if they have begun."""

    @property
    def pairs(self) -> int:
        return len({frozenset(comparison[:2]) for comparison in self.comparisons})

    @property
    def failures(self) -> list[str]:
        return [comparison.error for comparison in self.comparisons if comparison.error]

    def as_json(self) -> dict[str, object]:
        return {
            "pairs": self.pairs,
            "comparisons": len(self.comparisons),
            "failed": len(self.failures),
            "position_bias": [row._asdict() for row in self.position_bias],
            "agreement": [row._asdict() for row in self.agreement],
            "agreement_with_totals": [row._asdict() for row in self.agreement_with_totals],
            **(self.ranking.as_json() if self.ranking else {"ranking": []}),
        }


def report_on(comparisons: Sequence[Comparison], totals: Mapping[str, float], judges: Collection[str]) -> PairsReport:
    """A judge's choice on a pair needs both orders. A person sees only one."""
    outcomes: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
    for a, b, winner, rater, *_ in comparisons:
        if winner:
            outcomes[rater][a, b] = OUTCOMES[winner]
    leanings = {rater: _leanings(outcomes[rater], rater in judges) for rater in sorted(outcomes)}
    compared = {pair for own in leanings.values() for pair in own}
    by_totals = {(a, b): _sign(totals[a] - totals[b]) for a, b in compared if a in totals and b in totals}
    return PairsReport(
        comparisons,
        [bias for rater in leanings if (bias := _position_bias(rater, outcomes[rater]))],
        [row for a, b in combinations(leanings, 2) if (row := _accord(a, b, leanings[a], leanings[b]))],
        [row for rater in leanings if (row := _accord(rater, TOTALS, leanings[rater], by_totals))],
        rank(comparisons) if outcomes else None,
    )


def _sign(value: float) -> int:
    return (value > 1e-9) - (value < -1e-9)


def _leanings(outcomes: Mapping[tuple[str, str], float], needs_both: bool) -> Leanings:
    return {
        (min(a, b), max(a, b)): _sign(outcome - outcomes.get((b, a), 0.5)) * (1 if a < b else -1)
        for (a, b), outcome in outcomes.items()
        if (b, a) in outcomes or not needs_both
    }


def _position_bias(rater: str, outcomes: Mapping[tuple[str, str], float]) -> PositionBias | None:
    firsts = [(outcome + outcomes[b, a]) / 2 for (a, b), outcome in outcomes.items() if a < b and (b, a) in outcomes]
    if not firsts:
        return None
    # A made-up pair at each extreme keeps the interval from collapsing when all pairs come out alike.
    padded, mean = [*firsts, 0, 1], fmean(firsts)
    centre, margin = fmean(padded), Z_95 * stdev(padded) / math.sqrt(len(padded))
    interval = max(0.0, centre - margin), min(1.0, centre + margin)
    return PositionBias(rater, len(firsts), mean, interval, firsts.count(0.5) / len(firsts))


def _accord(a: str, b: str, of_a: Leanings, of_b: Leanings) -> Accord | None:
    both = [(leaning, of_b[pair]) for pair, leaning in of_a.items() if pair in of_b]
    if not both:
        return None
    decided = [x == y for x, y in both if x and y]
    share, interval = (fmean(decided), wilson(fmean(decided), len(decided))) if decided else (None, None)
    return Accord(a, b, len(both), fmean(x == y for x, y in both), len(decided), share, interval)
