"""How closely raters agree on one dimension. Nothing is imputed, and undefined stays undefined."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from calibrator.stats import moments
from calibrator.stats.arrays import Floats, Ints, defined
from calibrator.stats.bootstrap import MIN_UNITS, Z_95, Blocks, effective_count, interval

RESAMPLES = 1000
TAIL = 0.025
NEARLY_CONSTANT = 0.75

Interval = tuple[float, float]
Statistics = Mapping[str, Callable[[Floats], Floats]]


class Share(BaseModel):
    count: int
    of: int
    share: float | None = None
    interval: Interval | None = None


class Confusion(Share):
    """The two categories most often given to one sample, as a share `of` all disagreements between two raters."""

    codes: tuple[float, float]
    one_way: int  # how often the earlier rater gave the first and the later rater the second: at least half


class Pair(BaseModel):
    """Two raters on the `n` samples that both scored. `bias` is mean(a - b) and `mad` is mean(|a - b|).

    Ordered levels have the statistics from `pearson` to `ccc`, and categories those from `agreed` to `counts`.
    """

    a: str
    b: str
    n: int
    pearson: float | None = None
    spearman: float | None = None
    mad: float | None = None
    bias: float | None = None
    ccc: float | None = None
    agreed: float | None = None
    kappa: float | None = None
    ac1: float | None = None
    commonest_confusion: Confusion | None = None
    counts: list[tuple[float, float, int]] = []  # a's code, b's code, and how many samples got the two
    intervals: dict[str, Interval] = {}  # 95%, by statistic; left out where the data cannot give one
    undefined: str | None = None  # why a statistic is None


class Agreement(BaseModel):
    alpha: float | None
    alpha_interval: Interval | None
    n: int
    coverage: dict[str, float]  # the share of the samples that each rater scored
    pairs: list[Pair]
    # Of categories only, over all raters.
    agreed: float | None = None
    ac1: float | None = None
    intervals: dict[str, Interval] = {}
    dominant: float | None = None  # the commonest category's share of the ratings
    commonest_confusion: Confusion | None = None


def measure_agreement(
    scores: Floats, raters: Sequence[str], *, groups: Ints | None = None, seed: int = 0, intervals: bool = True
) -> Agreement:
    """`scores` is samples x raters, with NaN for a missing rating. A group is resampled as a whole."""
    units = np.arange(len(scores)) if groups is None else groups
    rated = ~np.isnan(scores)

    pairs = []
    for (i, a), (j, b) in combinations(enumerate(raters), 2):
        both = rated[:, i] & rated[:, j]
        blocks = Blocks(units[both], seed) if intervals else None
        pairs.append(_measure_pair(a, b, scores[both, i], scores[both, j], blocks))

    alpha, alpha_interval = None, None
    pairable = rated.sum(axis=1) >= 2
    if pairable.sum() >= 2:
        blocks = Blocks(units[pairable], seed) if intervals else None
        values, bounds = _estimate(moments.alpha_terms(scores[pairable]), {"alpha": moments.alpha}, blocks)
        if blocks is not None:
            bounds |= _widened(values, bounds, [own[~np.isnan(own)] for own in scores[pairable].T], blocks)
        alpha, alpha_interval = values["alpha"], bounds.get("alpha")

    coverage = dict(zip(raters, (rated.sum(axis=0) / max(len(scores), 1)).tolist(), strict=True))
    return Agreement(alpha=alpha, alpha_interval=alpha_interval, n=len(scores), coverage=coverage, pairs=pairs)


def _measure_pair(a: str, b: str, scores_a: Floats, scores_b: Floats, blocks: Blocks | None) -> Pair:
    n = len(scores_a)
    if n == 0:
        return Pair(a=a, b=b, n=0, undefined=f"no sample was scored by both {a} and {b}")

    statistics = {"mad": moments.mad, "bias": moments.bias}
    cause = None
    if n < moments.MIN_CORRELATED:
        cause = f"fewer than {moments.MIN_CORRELATED} samples were scored by both {a} and {b}"
    else:
        statistics |= {"pearson": moments.pearson, "ccc": moments.ccc}
        if constant := [name for name, own in ((a, scores_a), (b, scores_b)) if moments.is_constant(own)]:
            cause = f"{' and '.join(constant)} gave every sample the same score"

    values, bounds = _estimate(moments.pair_terms(scores_a, scores_b), statistics, blocks)
    if cause is None:
        ranks = moments.rank_terms(scores_a, scores_b)
        rank_values, rank_bounds = _estimate(ranks, {"spearman": moments.spearman}, blocks)
        values, bounds = values | rank_values, bounds | rank_bounds
    if blocks is not None:
        bounds |= _widened(values, bounds, (scores_a, scores_b), blocks)
    return Pair(a=a, b=b, n=n, **values, intervals=bounds, undefined=cause)


def _widened(
    values: Mapping[str, float | None], bounds: Mapping[str, Interval], raters: Sequence[Floats], blocks: Blocks
) -> dict[str, Interval]:
    """When a rater is nearly constant, the few samples that decide a correlation may all be absent, and no
    resample can show them. Its interval is then made at least as wide as Fisher's."""
    if not any(len(own) and np.mean(own == np.median(own)) >= NEARLY_CONSTANT for own in raters):
        return {}
    widened = {}
    for name in bounds.keys() - {"mad", "bias"}:
        z, reach = np.arctanh(np.clip(values[name] or 0, -0.999999, 0.999999)), Z_95 / np.sqrt(blocks.units - 3)
        low, high = bounds[name]
        widened[name] = min(low, float(np.tanh(z - reach))), max(high, float(np.tanh(z + reach)))
    return widened


def _estimate(
    terms: Floats, statistics: Statistics, blocks: Blocks | None
) -> tuple[dict[str, float | None], dict[str, Interval]]:
    total = terms.sum(axis=1)
    values = {name: defined(statistic(total)) for name, statistic in statistics.items()}
    bounds = {}
    if blocks is not None and blocks.count >= MIN_UNITS:
        sums = blocks.sums(terms)
        resampled = blocks.resample(sums, RESAMPLES)
        for name, statistic in statistics.items():
            found = interval(statistic(resampled), effective_count(sums[0]), TAIL)
            # Resamples that never vary show that the data are too few, not that the value is certain.
            if found is not None and found[0] < found[1]:
                bounds[name] = found
    return values, bounds
