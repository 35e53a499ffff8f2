"""Which pairs are compared."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from calibrator.core.sample import Sample
from calibrator.core.strict import digest

Pair = tuple[Sample, Sample]


def choose_pairs(samples: Iterable[Sample], per_sample: int, seed: int) -> list[Pair]:
    """Links all of a group, with each sample in about `per_sample` pairs. Pairs, and their sides, come shuffled."""
    groups: dict[str | None, dict[str, Sample]] = defaultdict(dict)
    for sample in samples:
        groups[sample.group][sample.id] = sample
    keyed = {}
    for members in groups.values():
        for a, b in _within(sorted(members), per_sample, seed):
            key = digest([seed, a, b])
            keyed[key] = (members[a], members[b]) if int(key, 16) % 2 else (members[b], members[a])
    return [keyed[key] for key in sorted(keyed)]


def _within(ids: list[str], per_sample: int, seed: int) -> Iterable[tuple[str, str]]:
    """Neighbours on shuffled rings. The first ring alone links everything; the others fill up the counts."""
    if len(ids) <= per_sample + 1:
        return combinations(ids, 2)
    pairs: set[tuple[str, str]] = set()
    met: Counter[str] = Counter()
    for turn in range(2 * per_sample):
        for a, b in _ring([item for item in ids if met[item] < per_sample], f"{seed}/{turn}"):
            if a != b and (a, b) not in pairs and (turn == 0 or max(met[a], met[b]) < per_sample):
                pairs.add((a, b))
                met.update((a, b))
    return pairs


def _ring(ids: list[str], salt: str) -> Iterator[tuple[str, str]]:
    # Ordered by hash, so that a new sample leaves most pairs, which are paid for, as they were.
    ring = sorted(ids, key=lambda item: digest(f"pairs/{salt}/{item}"))
    return ((min(pair), max(pair)) for pair in zip(ring, ring[1:] + ring[:1], strict=True))
