"""Whether stored scores differ from fresh ones by more than asking again explains.

Each sample has three scores from a judge: the stored one, and two fresh ones. If nothing has changed, any of the
three could have been the stored one, so drawing that label at random shows what noise alone does to each figure.
All figures share one limit, set by the most extreme of them in each draw (Westfall and Young's max-T).
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from calibrator.stats import moments
from calibrator.stats.arrays import Floats, Ints, defined
from calibrator.stats.bootstrap import MIN_UNITS, Blocks
from calibrator.stats.gain import ColumnPairs

FALSE_ALARM_RATE = 0.025
DRAWS = 4000

Kind = Literal["shift", "spread", "scatter", "noise", "agreement"]

# A judge with no noise makes any change significant, even one of rounding. The first four are shares of the scale.
LEAST: dict[Kind, float] = {"shift": 1 / 20, "spread": 1 / 40, "scatter": 1 / 16, "noise": 1 / 16, "agreement": 0.03}


class Askings(NamedTuple):
    """One dimension."""

    scores: Floats
    """(stored, fresh, fresh) x samples x raters; NaN where a rating failed."""
    units: Ints
    judges: int
    """The raters after these are people, who were not asked again."""
    pairs: ColumnPairs
    span: float
    rivals: int = 1
    """How many wordings were scored on these samples before this one was kept."""


class Figure(NamedTuple):
    dimension: int | None
    """None for a judge's dimensions taken together."""
    judge: int | None
    """None for the agreement between raters."""
    kind: Kind
    n: int
    before: float | None
    after: float | None
    alarm: bool = False


class _Test(NamedTuple):
    figure: Figure
    large: bool
    statistic: Floats
    """As observed, then in each draw. Higher is more suspect."""
    rivals: int = 1


def find_drift(dimensions: Sequence[Askings], seed: int = 0) -> list[Figure]:
    """A judge, or a pair, with under MIN_UNITS independent samples scored all three times gives no figure."""
    blocks = Blocks(np.concatenate([dimension.units for dimension in dimensions]), seed)
    labels = np.random.default_rng([seed, 3]).integers(3, size=(blocks.count, 1 + DRAWS))
    labels[:, 0] = 0
    chosen = np.concatenate([labels == asking for asking in range(3)]).astype(float)
    total, start = sum(len(dimension.units) for dimension in dimensions), 0
    tests: list[_Test] = []
    for number, dimension in enumerate(dimensions):
        draws = _Draws(blocks, chosen, start, total)
        start += len(dimension.units)
        for judge in range(dimension.judges):
            tests += _judge_tests(number, judge, dimension, draws)
        tests += _agreement_test(number, dimension, draws)
    if not tests:
        return []
    tests += list(_pooled(tests))
    z = np.array([_standardised(test.statistic) for test in tests])
    limit = np.quantile(z[:, 1:].max(axis=0), 1 - FALSE_ALARM_RATE, method="higher")
    # The luckiest of k wordings passes a limit t about k times as often, which sqrt(t² + 2 ln k) undoes.
    beyond = z[:, 0] > np.sqrt(limit**2 + 2 * np.log([test.rivals for test in tests])) + 1e-9
    return [test.figure._replace(alarm=bool(test.large and far)) for test, far in zip(tests, beyond, strict=True)]


class _Draws(NamedTuple):
    blocks: Blocks
    chosen: Floats
    start: int
    total: int

    def sums(self, terms: Floats, rows: Ints) -> Floats:
        """Terms x askings x `rows` in; terms x draws out, summed over the asking that each draw calls stored."""
        placed = np.zeros((len(terms) * 3, self.total))
        placed[:, self.start + rows] = terms.reshape(len(placed), -1)
        sums: Floats = self.blocks.sums(placed).reshape(len(terms), -1) @ self.chosen
        return sums


def _standardised(statistic: Floats) -> Floats:
    deviation = statistic[1:].std()
    return (statistic - statistic[1:].mean()) / deviation if deviation > 1e-9 else np.zeros_like(statistic)


def _pooled(tests: Sequence[_Test]) -> Iterator[_Test]:
    """A new model changes every dimension a little, which may show in none of them alone."""
    groups: dict[tuple[int | None, Kind], list[_Test]] = {}
    for test in tests:
        if test.figure.kind in ("scatter", "noise"):
            groups.setdefault((test.figure.judge, test.figure.kind), []).append(test)
    for (judge, kind), own in groups.items():
        if len(own) > 1:
            figure = Figure(None, judge, kind, min(test.figure.n for test in own), None, None)
            yield _Test(figure, any(t.large for t in own), np.sum([_standardised(t.statistic) for t in own], axis=0))


def _complete_rows(dimension: Askings, columns: Sequence[int]) -> Ints | None:
    rows = np.flatnonzero(~np.isnan(dimension.scores[:, :, list(columns)]).any(axis=(0, 2)))
    return rows if len(np.unique(dimension.units[rows])) >= MIN_UNITS else None


def _judge_tests(number: int, judge: int, dimension: Askings, draws: _Draws) -> Iterator[_Test]:
    rows = _complete_rows(dimension, [judge])
    if rows is None:
        return
    scores = dimension.scores[:, rows, judge]
    stored, fresh, middle = scores[0], scores[1:], scores.mean(axis=0)
    apart = scores - middle
    shift, slope, squares = draws.sums(np.array([apart, apart * (middle - middle.mean()), apart**2]), rows)
    # Root mean square gaps. They are equal on average as long as the judge stays the same.
    to_itself, to_stored = (float(np.sqrt(np.mean(gap**2))) for gap in (fresh[0] - fresh[1], fresh - stored))
    excess = np.sqrt(abs(to_stored**2 - to_itself**2))

    def test(kind: Kind, before: float, after: float, size: float, statistic: Floats) -> _Test:
        figure = Figure(number, judge, kind, len(rows), float(before), float(after))
        return _Test(figure, abs(size) >= LEAST[kind] * dimension.span, statistic)

    yield test("shift", stored.mean(), fresh.mean(), fresh.mean() - stored.mean(), np.abs(shift))
    yield test("spread", stored.std(), fresh.std(), fresh.std() - stored.std(), np.abs(slope))
    yield test("scatter", to_itself, to_stored, excess, squares)
    yield test("noise", to_itself, to_stored, excess, -squares)


def _agreement_test(number: int, dimension: Askings, draws: _Draws) -> Iterator[_Test]:
    stored, fresh, counts = [], [], []
    for pair in dimension.pairs:
        rows = _complete_rows(dimension, pair)
        if rows is None:
            return
        terms = moments.pair_terms(*(dimension.scores[:, rows, column].ravel() for column in pair))
        sums = draws.sums(terms.reshape(len(terms), 3, -1), rows)
        stored.append(moments.ccc(sums))
        fresh.append(moments.ccc(terms.sum(axis=1, keepdims=True) - sums))
        counts.append(len(rows))
    if not counts:
        return
    # As in trials, raters who give everything one score count as showing no agreement.
    before, after = (np.nan_to_num(side).mean(axis=0) for side in (stored, fresh))
    fall = before - after
    large = fall[0] >= LEAST["agreement"]
    shown = (defined(float(np.mean([pair[0] for pair in side]))) for side in (stored, fresh))
    yield _Test(Figure(number, None, "agreement", min(counts), next(shown), next(shown)), large, fall, dimension.rivals)
