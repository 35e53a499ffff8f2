"""Finds texts that are near copies of each other, in time that grows about as the texts do.

Numbers and wording that many texts share are set aside, and what is left is a text's own words. MinHash (Broder 1997)
names the pairs worth comparing, and the share of own words that two texts have in the same order decides.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq

Columns = tuple[str, ...]
Phrase = tuple[str, str, str]
Part = TypeVar("Part", str, Phrase)

ALIKE = 0.8
"""The share of own words that near copies have in common, in every column."""
STILL_ALIKE = 0.6
"""Two sets of copies merge only if their first texts share this much, so a chain of small changes comes to an end."""
FEWEST_WORDS = 3
"""Different ones, in a row. Fewer own words are a template's blank, filled in."""
_WORDS_A_CHARACTER = 0.6
_FEW_NUMBERS = 6
_SURVEYED = 2000
_MANY_TEXTS, _MANY_SHARE = 30, 0.1
_NEARLY_ALL = 0.9
_BANDS = 24
_FEWEST_EQUAL_HASHES = 10

# Thai, Lao, kana and Chinese are written without spaces, so each character stands for a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_MULTIPLIERS = np.array([[crc32(b"a%d" % n) << 32 | crc32(b"b%d" % n) | 1] for n in range(2 * _BANDS)], dtype=np.uint64)


class Sets:
    """The numbers below `size`, joined into sets. Each set goes by its lowest number."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def first(self, member: int) -> int:
        parents = self._parents
        while parents[member] != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    def join(self, a: int, b: int) -> None:
        low, high = sorted((self.first(a), self.first(b)))
        self._parents[high] = low


def near_copies(texts: Sequence[Columns]) -> list[list[int]]:
    """The positions of each set of near copies, whatever the order of `texts`. All have the same columns."""
    by_words = defaultdict(list)
    for position, columns in enumerate(texts):
        by_words[tuple(map(_words, columns))].append(position)
    variants = {words: len({texts[i] for i in positions}) for words, positions in by_words.items()}
    shared, everywhere = _shared_wording(variants)
    by_own_words: dict[Columns, list[int]] = defaultdict(list)
    for words, positions in by_words.items():
        passages = [_own_passages(column, shared) for column in words]
        if any(_is_telling(passage, everywhere) for column in passages for passage in column):
            by_own_words[tuple(map(" ".join, passages))] += positions

    own = sorted(by_own_words)
    sets = Sets(len(own))
    for a, b in _likely_pairs(own):
        first_a, first_b = sets.first(a), sets.first(b)
        if first_a != first_b and _share(own[a], own[b], ALIKE) and _share(own[first_a], own[first_b], STILL_ALIKE):
            sets.join(a, b)
    copies: dict[int, list[int]] = defaultdict(list)
    for number, columns in enumerate(own):
        copies[sets.first(number)] += by_own_words[columns]
    return sorted(sorted(positions) for positions in copies.values() if len(positions) > 1)


def _words(text: str) -> str:
    """Without ticket numbers, dates and the like, unless the text is mostly made of such."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    plain = [word for word in words if word.isalpha() or not any(map(str.isdigit, word))]
    return " ".join(plain if len(words) - len(plain) <= max(_FEW_NUMBERS, len(plain)) else words)


def _phrases(words: list[str]) -> Iterator[Phrase]:
    """Padded, so that a template's first or last word is a phrase by itself."""
    padded = ["", "", *words, "", ""]
    return zip(padded, padded[1:], padded[2:], strict=False)


def _shared_wording(variants: dict[Columns, int]) -> tuple[set[Phrase], set[str]]:
    """The phrases in half of all texts, or in many that differ in their words, as under one of several system
    prompts. And the words in nearly all texts, such as stand between a template's blanks.

    `variants` counts the texts that have the same words. In a large file, an even spread of them is surveyed.
    """
    ordered = sorted(variants, key=lambda columns: (crc32(" ".join(columns).encode()), columns))
    every_text = [columns for columns in ordered for _ in range(variants[columns])]
    texts, wordings = every_text[:: len(every_text) // _SURVEYED + 1], ordered[:_SURVEYED]
    in_most = _in_at_least(len(texts) / 2, texts, _phrases)
    in_many = _in_at_least(max(_MANY_TEXTS, _MANY_SHARE * len(wordings)) + 1, wordings, _phrases)
    return in_most | in_many, _in_at_least(_NEARLY_ALL * len(texts), texts, lambda words: words)


def _in_at_least(fewest: float, texts: Iterable[Columns], parts: Callable[[list[str]], Iterable[Part]]) -> set[Part]:
    counts: Counter[Part] = Counter()
    for columns in texts:
        counts.update({part for column in columns for part in parts(column.split())})
    return {part for part, count in counts.items() if count >= fewest}


def _own_passages(column: str, shared: set[Phrase]) -> list[str]:
    """The runs of words that are in no shared phrase."""
    words = column.split()
    passages, start = [], 0
    for last, phrase in enumerate(_phrases(words)):
        if phrase in shared:
            passages.append(words[start : max(last - 2, 0)])
            start = last + 1
    return [" ".join(passage) for passage in (*passages, words[start:]) if passage]


def _is_telling(passage: str, everywhere: set[str]) -> bool:
    words = set(passage.split()) - everywhere
    characters = len(_CHARACTER.findall("".join(words)))
    return len(words) - characters + characters * _WORDS_A_CHARACTER >= FEWEST_WORDS


def _share(a: Columns, b: Columns, least: float) -> bool:
    """Column by column, so that two answers to one long question are not copies."""
    columns = ((one.split(), other.split()) for one, other in zip(a, b, strict=True))
    return all(2 * LCSseq.similarity(one, other) >= least * (len(one) + len(other)) for one, other in columns)


def _signature(columns: Columns) -> NDArray[np.uint64]:
    """Two texts agree on a hash about as often as they do on their pairs of words, in every column at once."""
    signature = np.zeros(len(_MULTIPLIERS), dtype=np.uint64)
    for column in columns:
        words = np.array([1, *map(crc32, column.encode().split()), 1], dtype=np.uint64)
        signature += (_MULTIPLIERS * (words[:-1] << np.uint64(31) ^ words[1:])).min(axis=1)
    return signature


def _likely_pairs(texts: Sequence[Columns]) -> list[list[int]]:
    """Of the texts that agree on a band of two hashes, only neighbours are paired, so that pairs stay few."""
    signatures = np.empty((len(texts), len(_MULTIPLIERS)), dtype=np.uint32)
    for row, columns in enumerate(texts):
        signatures[row] = _signature(columns) >> np.uint64(16)
    bands, found = signatures.view(np.uint64), []
    for band in range(_BANDS):
        order = np.lexsort((bands[:, band - 1], bands[:, band]))
        pairs = np.column_stack([order[:-1], order[1:]])[np.diff(bands[order, band]) == 0]
        equal = (signatures[pairs[:, 0]] == signatures[pairs[:, 1]]).sum(axis=1)
        found.append(np.sort(pairs[equal >= _FEWEST_EQUAL_HASHES], axis=1))
    likely: list[list[int]] = np.unique(np.vstack(found), axis=0).tolist()
    return likely
