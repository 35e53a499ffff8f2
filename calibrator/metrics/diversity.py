"""How varied the wording of some texts is. N-grams never run from one text into the next. None means undefined."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from calibrator.core.errors import CalibratorError
from calibrator.metrics.text import words

Ngram = tuple[str, ...]

# Smoothing method 1: an n-gram length with no match counts as this much of one.
_EPSILON = 0.1


def ngram_counts(texts: str | Sequence[str], n: int) -> Counter[Ngram]:
    _check_length(n)
    listed = [texts] if isinstance(texts, str) else texts
    return Counter(ngram for text in listed for ngram in _ngrams(words(text), n))


def distinct_n(texts: str | Sequence[str], n: int = 2) -> float | None:
    """Different n-grams over all n-grams."""
    counts = ngram_counts(texts, n)
    return len(counts) / counts.total() if counts else None


def ngram_entropy(texts: str | Sequence[str], n: int = 2) -> float | None:
    """The Shannon entropy of the n-grams' frequencies, in bits."""
    counts = ngram_counts(texts, n)
    total = counts.total()
    return math.fsum(count / total * math.log2(total / count) for count in counts.values()) if counts else None


def self_bleu(texts: Sequence[str], n: int = 4) -> float | None:
    """The mean of `bleu_against_others`. Higher means more alike."""
    scores = bleu_against_others(texts, n)
    return fmean(scores) if scores else None


def bleu_against_others(texts: Sequence[str], n: int = 4) -> list[float] | None:
    """Each text's BLEU, with all the other texts as its references, and equal weights on 1- to n-grams."""
    _check_length(n)
    if isinstance(texts, str):
        raise CalibratorError("Self-BLEU compares texts with each other. Pass a list of them.")
    if len(texts) < 2:
        return None
    tokens = [words(text) for text in texts]
    lengths = sorted(map(len, tokens))
    matches = zip(*(_clipped_matches(tokens, size) for size in range(1, n + 1)), strict=True)
    return [_bleu(matched, len(own), lengths) for own, matched in zip(tokens, matches, strict=True)]


def _clipped_matches(tokens: list[list[str]], n: int) -> list[int]:
    """BLEU clips an n-gram's count to its greatest count in any other text.

    That bites only in the text that has the most of it, and there the limit is the runner-up's count.
    So two counts for each n-gram stand in for comparing every pair of texts.
    """
    greatest: dict[Ngram, int] = {}
    runner_up: dict[Ngram, int] = {}
    for own in tokens:
        for ngram, count in Counter(_ngrams(own, n)).items():
            if before := greatest.get(ngram, 0):
                runner_up[ngram] = max(runner_up.get(ngram, 0), min(before, count))
            greatest[ngram] = max(before, count)
    return [
        sum(min(count, runner_up.get(ngram, 0)) for ngram, count in Counter(_ngrams(own, n)).items()) for own in tokens
    ]


def _bleu(matches: Sequence[int], length: int, sorted_lengths: list[int]) -> float:
    if not matches[0]:
        return 0.0
    precision = fmean(math.log((count or _EPSILON) / max(1, length - i)) for i, count in enumerate(matches))
    own = bisect_left(sorted_lengths, length)
    neighbours = sorted_lengths[max(0, own - 1) : own] + sorted_lengths[own + 1 : own + 2]
    closest = min(neighbours, key=lambda other: (abs(other - length), other))
    return math.exp(precision + min(0.0, 1 - closest / length))


def _ngrams(tokens: list[str], n: int) -> Iterator[Ngram]:
    return zip(*(tokens[start:] for start in range(n)), strict=False)


def _check_length(n: int) -> None:
    if n < 1:
        raise CalibratorError(f"An n-gram has at least one word, and n is {n}. Use 1 or more.")
