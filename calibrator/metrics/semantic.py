"""Measures of meaning, from the cosines between embeddings. None means undefined."""

from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from calibrator.core.errors import CalibratorError
from calibrator.metrics.text import sentences
from calibrator.stats.arrays import Floats, Ints

Embed = Callable[[Sequence[str]], Floats]
"""Texts in, a row for each out."""

# Texts handled at once. Memory holds this many rows of cosines, never the whole square.
_BLOCK = 512
# Vectors are single precision, so novelties this close are equal.
_TIE = 1e-5


def semantic_diversity(texts: Sequence[str], embed: Embed) -> float | None:
    """The mean cosine distance over all pairs of texts."""
    distances = distances_from_others(texts, embed)
    return fmean(distances) if distances else None


def distances_from_others(texts: Sequence[str], embed: Embed) -> list[float] | None:
    """Each text's mean cosine distance from the rest."""
    if len(texts) < 2:
        return None
    vectors = _directions(texts, embed)
    # A text's cosines with all texts add up to its product with their sum. Its own cosine is 1.
    with_all: Floats = np.einsum("ij,j->i", vectors, vectors.sum(axis=0, dtype=np.float64))
    return list(map(float, _distances((with_all - 1) / (len(texts) - 1))))


def coherence(text: str, embed: Embed) -> float | None:
    """The mean cosine between each sentence and the next."""
    parts = sentences(text)
    return float(neighbour_cosines(parts, embed).mean()) if len(parts) > 1 else None


def neighbour_cosines(texts: Sequence[str], embed: Embed) -> Floats:
    vectors = _directions(texts, embed)
    return 1 - _distances(np.einsum("ij,ij->i", vectors[:-1], vectors[1:], dtype=np.float64))


def novelty(texts: Sequence[str], corpus: Sequence[str], embed: Embed) -> Floats:
    """For each text, 1 minus its greatest cosine with a text of the corpus."""
    return Corpus(corpus, embed).nearest(texts)[1]


def novelty_percentile(texts: Sequence[str], corpus: Sequence[str], embed: Embed) -> Floats:
    """For each text, the share of the corpus (0 to 1) whose leave-one-out novelty is lower than its novelty."""
    reference = Corpus(corpus, embed)
    return reference.percentiles(reference.nearest(texts)[1])


class Corpus:
    """Reference texts, embedded once for any number of questions."""

    def __init__(self, texts: Sequence[str], embed: Embed) -> None:
        if not len(texts):
            raise CalibratorError("The corpus is empty. Add the texts to compare with.")
        self.texts = texts
        self._embed = embed
        self._vectors = _directions(texts, embed)

    def nearest(self, texts: Sequence[str]) -> tuple[Ints, Floats]:
        """For each text, the position of the corpus's nearest, and the distance to it: the novelty."""
        vectors = _directions(texts, self._embed)
        positions, cosines = np.empty(len(texts), dtype=np.int64), np.empty(len(texts))
        for start in range(0, len(texts), _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = vectors[rows] @ self._vectors.T
            positions[rows], cosines[rows] = block.argmax(axis=1), block.max(axis=1)
        return positions, _distances(cosines)

    def percentiles(self, novelties: Floats) -> Floats:
        return np.searchsorted(self._own_novelties, novelties - _TIE) / len(self.texts)

    @cached_property
    def _own_novelties(self) -> Floats:
        """Each text against the rest of the corpus, sorted."""
        vectors = self._vectors
        if len(vectors) < 2:
            raise CalibratorError("A corpus of one text gives no percentiles. Add more texts.")
        greatest = np.full(len(vectors), -np.inf)
        for start in range(0, len(vectors), _BLOCK):
            rows = slice(start, start + _BLOCK)
            # Only on and above the diagonal: each cosine serves both of its texts.
            block = vectors[rows] @ vectors[start:].T
            np.fill_diagonal(block, -np.inf)
            greatest[rows] = np.maximum(greatest[rows], block.max(axis=1))
            greatest[start:] = np.maximum(greatest[start:], block.max(axis=0))
        return np.sort(_distances(greatest))


def _distances(cosines: Floats) -> Floats:
    """A copy is at exactly 0, whatever the rounding."""
    return np.where(cosines > 1 - _TIE, 0.0, 1 - cosines)


def _directions(texts: Sequence[str], embed: Embed) -> NDArray[np.float32]:
    if isinstance(texts, str):
        raise CalibratorError("A single text was given where several are expected. Pass a list of them.")
    if not len(texts):
        return np.empty((0, 0), dtype=np.float32)
    vectors = np.array(embed(texts), dtype=np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    if len(vectors) != len(texts) or not (np.isfinite(lengths) & (lengths > 0)).all():
        raise CalibratorError("The embeddings lack a finite, non-zero vector for some text. Use another model.")
    vectors /= lengths[:, None]
    return vectors
