"""How closely raters agree on unordered categories, pass and fail among them.

Tables are samples x raters, and hold a code for each category and NaN for a missing rating. Codes are only ever
tested for equality, so renumbering the categories changes no figure and no interval.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import scipy
from pydantic import BaseModel

from calibrator.stats.agreement import RESAMPLES, TAIL, Agreement, Confusion, Interval, Pair, Share
from calibrator.stats.arrays import NOISE, Floats, Ints, Mask, defined
from calibrator.stats.bootstrap import MIN_UNITS, Z_95, Blocks, effective_count, interval
from calibrator.stats.gain import ColumnPairs, Gain, gain_in
from calibrator.stats.moments import MIN_CORRELATED, ratio

# With fewer disagreements than this, or fewer agreements outside the commonest category, resamples vary too little.
FEW = 10

# Each coefficient is one minus the observed disagreement over that which it expects by chance. Its sums are the
# count of cases, the count of those agreed on, and then the tallies of categories from which it takes the chance.
Chance = Callable[[Floats], Floats]


class Detection(BaseModel):
    caught: Share  # of the reference's failures, those that the rater failed too
    false_alarms: Share  # of the reference's passes, those that the rater failed


def measure_nominal(
    codes: Floats,
    raters: Sequence[str],
    *,
    categories: int | None = None,
    groups: Ints | None = None,
    seed: int = 0,
    intervals: bool = True,
) -> Agreement:
    """`categories` is how many the raters could choose from, which only AC1 needs. By default, as many as they used."""
    units = np.arange(len(codes)) if groups is None else groups
    places, used = _places(codes)
    gwet = partial(_gwet_chance, categories=max(categories or 0, len(used), 2))
    rated, pairs, mixed = places >= 0, [], []
    for (i, a), (j, b) in combinations(enumerate(raters), 2):
        both = rated[:, i] & rated[:, j]
        given = places[both][:, [i, j]]
        pairs.append(_measure_pair(a, b, given, used, gwet, units[both], seed if intervals else None))
        differ = given[:, 0] != given[:, 1]
        mixed.append(np.column_stack([given[differ], units[both][differ]]))

    coverage = dict(zip(raters, (rated.sum(axis=0) / max(len(codes), 1)).tolist(), strict=True))
    result = Agreement(alpha=None, alpha_interval=None, n=len(codes), coverage=coverage, pairs=pairs)
    pairable = rated.sum(axis=1) >= 2
    if pairable.sum() < 2:
        return result
    given, units = places[pairable], units[pairable]
    values, bounds = _measure_panel(given, len(used), gwet, units, seed if intervals else None)
    disputes = np.vstack(mixed)
    measured = {
        **values,
        "alpha_interval": bounds.pop("alpha", None),
        "intervals": bounds,
        "dominant": defined(np.bincount(given[given >= 0]).max() / (given >= 0).sum()),
        "commonest_confusion": _commonest(disputes[:, :2], used, disputes[:, 2]),
    }
    return result.model_copy(update=measured)


def detection(codes: Floats, reference: Floats, *, failure: float = 0.0, groups: Ints | None = None) -> Detection:
    """One rater against a reference, on the samples that both rated. Any code but `failure` is a pass."""
    units = np.arange(len(codes)) if groups is None else groups
    both = ~np.isnan(codes) & ~np.isnan(reference)
    failed, passed = both & (reference == failure), both & (reference != failure)
    return Detection(
        caught=share_of(codes[failed] == failure, units[failed]),
        false_alarms=share_of(codes[passed] == failure, units[passed]),
    )


def share_of(hits: Mask, groups: Ints | None = None) -> Share:
    if not len(hits):
        return Share(count=0, of=0)
    bounds = _wilson_in_groups(
        hits.astype(float), np.ones(len(hits)), np.arange(len(hits)) if groups is None else groups
    )
    return Share(count=int(hits.sum()), of=len(hits), share=defined(hits.mean()), interval=bounds)


def majority(codes: Floats) -> Floats:
    """Each sample's commonest code. A tie is NaN, since breaking it would depend on the order of the categories."""
    votes = np.column_stack([(codes == own[:, None]).sum(axis=1) for own in codes.T])
    most = votes.max(axis=1, keepdims=True)
    winner = np.take_along_axis(codes, votes.argmax(axis=1, keepdims=True), axis=1)
    return np.where((votes == most).sum(axis=1) == most[:, 0], winner[:, 0], np.nan)


def mean_kappa(codes: Floats, pairs: ColumnPairs | None = None) -> float | None:
    """The mean over the column pairs, by default all, as `mean_ccc` is for ordered levels."""
    places, used = _places(codes)
    kappas = []
    for pair in combinations(range(codes.shape[1]), 2) if pairs is None else pairs:
        given = places[:, pair][(places[:, pair] >= 0).all(axis=1)]
        if len(given) < MIN_CORRELATED:
            return None
        sums = _pair_sums(given, len(used), Blocks(np.zeros(len(given), dtype=np.int64), 0))
        kappas.append(np.nan_to_num(_kappa(sums)))
    return defined(float(np.mean(kappas))) if kappas else None


def paired_kappa_gain(
    before: Floats,
    after: Floats,
    *,
    pairs: ColumnPairs | None = None,
    groups: Ints | None = None,
    tail: float = 0.025,
    seed: int = 0,
    intervals: bool = True,
) -> Gain:
    """The gain in mean kappa, as `paired_gain` gives it for ordered levels."""
    places, used = _places(np.array([before, after]))

    def sums_of(old: Floats, new: Floats, shared: Mask, blocks: Blocks) -> tuple[Floats, Floats]:
        was, now = (np.where(shared[:, None], side, -1).astype(np.int64) for side in (old, new))
        return _pair_sums(was, len(used), blocks), _pair_sums(now, len(used), blocks)

    old, new = np.where(places >= 0, places, np.nan)
    return gain_in(_kappa, sums_of, old, new, pairs, groups, tail, seed, intervals)


def _places(codes: Floats) -> tuple[Ints, Floats]:
    """The table with its categories numbered as they first appear and -1 for missing, and the codes in that order."""
    rated = ~np.isnan(codes)
    distinct, first, place = np.unique(codes[rated], return_index=True, return_inverse=True)
    order = np.argsort(first)
    places = np.full(codes.shape, -1, dtype=np.int64)
    places[rated] = np.argsort(order)[place]
    return places, distinct[order]


def _measure_pair(a: str, b: str, given: Ints, used: Floats, gwet: Chance, units: Ints, seed: int | None) -> Pair:
    n = len(given)
    if n == 0:
        return Pair(a=a, b=b, n=0, undefined=f"no sample was scored by both {a} and {b}")
    same = given[:, 0] == given[:, 1]
    agreed = _wilson_in_groups(same.astype(float), np.ones(n), units) if seed is not None else None
    values, bounds = {"agreed": defined(same.mean())}, {"agreed": agreed} if agreed else {}
    cause = None
    if n < MIN_CORRELATED:
        cause = f"fewer than {MIN_CORRELATED} samples were scored by both {a} and {b}"
    else:
        blocks = Blocks(units, seed or 0)
        chances = {"kappa": _cohen_chance, "ac1": lambda tallies: gwet(np.add(*np.split(tallies, 2)))}
        sums = _pair_sums(given, len(used), blocks)
        found, ranges = _estimate(sums, chances, blocks, agreed, _is_sparse(given))
        values, bounds = values | found, bounds | ranges
        if found["kappa"] is None:
            cause = f"{a} and {b} gave every sample the same label"
    cells, counts = np.unique(given[:, 0] * len(used) + given[:, 1], return_counts=True)
    return Pair(
        a=a,
        b=b,
        n=n,
        **values,
        commonest_confusion=_commonest(given[~same], used, units[~same]),
        counts=list(zip(used[cells // len(used)], used[cells % len(used)], counts.tolist(), strict=True)),
        intervals=bounds,
        undefined=cause,
    )


def _measure_panel(
    given: Ints, categories: int, gwet: Chance, units: Ints, seed: int | None
) -> tuple[dict[str, float | None], dict[str, Interval]]:
    """Alpha weighs a sample by its number of ratings, and AC1 weighs all alike (Gwet 2008)."""
    rated, blocks = given >= 0, Blocks(units, seed or 0)
    ratings = rated.sum(axis=1).astype(float)
    matches = sum(rated[:, i] & (given[:, i] == given[:, j]) for i, j in combinations(range(given.shape[1]), 2))
    agreement = 2 * matches / (ratings * (ratings - 1))
    sparse, samples = _is_sparse(given), np.nonzero(rated)[0]
    values: dict[str, float | None] = {"agreed": defined(agreement.mean())}
    bounds: dict[str, Interval] = {}
    for name, chance, weight in (("alpha", _krippendorff_chance, ratings), ("ac1", gwet, np.ones(len(given)))):
        agreed = _wilson_in_groups(agreement * weight, weight, units) if seed is not None else None
        tallies = blocks.tally(samples, given[rated], categories, (weight / ratings)[samples])
        sums = np.vstack([blocks.sums(np.array([weight, agreement * weight])), tallies])
        found, ranges = _estimate(sums, {name: chance}, blocks, agreed, sparse)
        values |= found
        bounds |= ranges | ({"agreed": agreed} if agreed and name == "ac1" else {})
    return values, bounds


def _pair_sums(given: Ints, categories: int, blocks: Blocks) -> Floats:
    """Terms x blocks. A row of -1 counts for nothing."""
    rated = given[:, 0] >= 0
    tallies = [blocks.tally(np.flatnonzero(rated), own[rated], categories) for own in given.T]
    return np.vstack([blocks.sums(np.array([rated, rated & (given[:, 0] == given[:, 1])], dtype=float)), *tallies])


def _cohen_chance(tallies: Floats) -> Floats:
    a, b = np.split(tallies, 2)
    return 1 - ratio((a * b).sum(axis=0), a.sum(axis=0) ** 2)


def _krippendorff_chance(tallies: Floats) -> Floats:
    ratings = tallies.sum(axis=0)
    return ratio(ratings**2 - (tallies**2).sum(axis=0), ratings * (ratings - 1))


def _gwet_chance(tallies: Floats, categories: int) -> Floats:
    shares = ratio(tallies, tallies.sum(axis=0))
    chance: Floats = 1 - (shares * (1 - shares)).sum(axis=0) / (categories - 1)
    return chance


def _coefficient(sums: Floats, chance: Chance) -> Floats:
    return 1 - ratio(1 - ratio(sums[1], sums[0]), chance(sums[2:]))


def _kappa(sums: Floats) -> Floats:
    return _coefficient(sums, _cohen_chance)


def _estimate(
    sums: Floats, chances: Mapping[str, Chance], blocks: Blocks, agreed: Interval | None, sparse: bool
) -> tuple[dict[str, float | None], dict[str, Interval]]:
    """`agreed` is the interval of the share agreed. Without it the coefficients get none either."""
    total = sums.sum(axis=1)
    values = {name: defined(_coefficient(total, chance)) for name, chance in chances.items()}
    if agreed is None or blocks.count < MIN_UNITS:
        return values, {}
    resampled, bounds = blocks.resample(sums, RESAMPLES), {}
    for name, chance in chances.items():
        if (value := values[name]) is None:
            continue
        ends = list(interval(_coefficient(resampled, chance), effective_count(sums[0]), TAIL) or ())
        if sparse or len(set(ends)) < 2:
            # No resample can show a kind of case that the data lack, but the share agreed allows for it.
            ends += [value, *(max(1 - (1 - end) / float(chance(total[2:])), -1.0) for end in agreed)]
        bounds[name] = round(min(ends), 12), round(max(ends), 12)
    return values, bounds


def _is_sparse(given: Ints) -> bool:
    highest = given.max(axis=1)
    unanimous = ((given == highest[:, None]) | (given < 0)).all(axis=1)
    agreements = np.bincount(highest[unanimous], minlength=1)
    return bool(min((~unanimous).sum(), agreements.sum() - agreements.max()) < FEW)


def _commonest(mixed: Ints, used: Floats, units: Ints) -> Confusion | None:
    """`mixed` holds the two places of each disagreement. Among equals, the earliest in the data is taken."""
    if not len(mixed):
        return None
    kinds = mixed.min(axis=1) * len(used) + mixed.max(axis=1)
    earliest = np.bincount(kinds)[kinds].argmax()
    hits, (first, second) = kinds == kinds[earliest], mixed[earliest]
    one_way = int((mixed[hits, 0] == first).sum())
    if 2 * one_way < hits.sum():
        first, second, one_way = second, first, int(hits.sum()) - one_way
    return Confusion(codes=(used[first], used[second]), one_way=one_way, **dict(share_of(hits, units)))


def _wilson_in_groups(hits: Floats, cases: Floats, units: Ints) -> Interval | None:
    """Wilson's interval, on as many samples as the groups are worth (Korn and Graubard 1998)."""
    _, unit = np.unique(units, return_inverse=True)
    sizes, share = np.bincount(unit, cases).astype(float), hits.sum() / cases.sum()
    if len(sizes) < 2:
        return None
    variance = ((np.bincount(unit, hits) - share * sizes) ** 2).sum() / cases.sum() ** 2
    count = effective_count(sizes)
    # Where every group has the same share, nothing shows that a group is worth more than one sample.
    worth = min(share * (1 - share) / variance, len(hits)) if variance > NOISE**2 else count
    worth *= (scipy.special.stdtrit(len(hits) - 1, TAIL) / scipy.special.stdtrit(len(sizes) - 1, TAIL)) ** 2
    return wilson(share, worth)


def wilson(share: float, count: float) -> Interval:
    pull = Z_95**2 / count
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return round(float((centre - reach) / (1 + pull)), 12) + 0.0, round(float((centre + reach) / (1 + pull)), 12)
