"""The simulated world: samples of known quality, and two judges with a planted fault that text can mend."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from calibrator.stats.arrays import Floats, Ints, Mask

SAMPLES = 200
POPULATION = 20_000
TOPICS = ("poetry", "science", "travel", "history")

FAULTS = {
    "ambiguous": "ambiguous",
    "subgroup": "subgroup",
    "high subgroup": "subgroup",
    "offset": "offset",
    "spread": "spread",
    "collapse": "collapsed",
    "noise": "noisy",
    "none": None,
}
"""Each fault, and the finding that names it."""

# A sound judge's errors, in points: its lasting taste, the prompt's exact wording, and each asking.
TASTE, WORDING, ASKING = 0.22, 0.20, 0.15

AMBIGUITY = 0.9
SUBGROUP_GAP = 2.0
OFFSET = 0.9
SPREAD_LOST = 0.55
COLLAPSE_LOST = 0.92
NOISE = 1.1

REMEDIES = {
    "Look at the main claim first.": 0.4,
    "Count the claims that have support.": 0.7,
    "Count the supported claims, and ignore topic and tone.": 1.0,
}
"""Good edits, and the share of the fault that each removes."""
IDLE = "Read the essay with care."
FLATTENING = "Most essays belong in the middle."
MUDDLING = "Weigh your overall impression too."
FLATTENED = 0.5
MUDDLE = 0.5
OTHER_TOPIC = 0.25
"""The weight of an anchor on another topic, against one on the sample's own."""

DISTRACTION = 0.15
"""Anchors upset each judge's order by this many points, times the root of their number."""

Lines = tuple[tuple[float, float], ...]
"""Each judge's slope and intercept."""
UNALIGNED: Lines = ((1, 0), (1, 0))

_ANCHOR = re.compile(r"This example is a (\d)[^\n]*:\n`+\nEssay (\d+)\.")
_FILLER = "The writer states a claim, gives a reason for it and moves on to the next point. "


@dataclass(frozen=True)
class Essays:
    quality: Floats
    topic: Ints
    taste: Floats
    """By judge, like the next two."""
    criterion: Floats
    """A private test, applied near an unclear boundary."""
    impression: Floats
    """A private view, which a muddling edit or an anchor lets in."""


@dataclass(frozen=True)
class Truth:
    pearson: float
    spearman: float
    mad: float
    bias: float
    ccc: float
    collapsed: bool


class World:
    def __init__(self, fault: str, seed: int) -> None:
        self.fault, self.seed = fault, seed
        self._direction = -1 if fault == "high subgroup" or seed % 2 else 1
        self.essays = _draw(SAMPLES, fault == "high subgroup", self.random("essays"))
        self._truths: dict[tuple[str, Lines], Truth] = {}

    def random(self, *keys: object) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(repr((self.fault, *keys)).encode())])

    def rows(self) -> list[dict[str, str]]:
        """Only the topic can be to blame. The grade and the length go with the true level."""
        random, quality = self.random("attributes"), self.essays.quality
        grades = np.digitize(quality + random.normal(0, 0.7, SAMPLES), [2.5, 3.6])
        lengths = np.clip(600 + 80 * (quality - 3) + random.normal(0, 150, SAMPLES), 150, 1150).astype(int)
        return [
            {
                "id": str(row),
                "text": f"Essay {row}. {(_FILLER * 15)[: lengths[row]]}".strip(),
                "topic": TOPICS[self.essays.topic[row]],
                "grade": ("junior", "middle", "senior")[grades[row]],
                "source": ("exam", "homework", "contest")[random.integers(3)],
                "minutes": str(random.integers(5, 120)),
            }
            for row in range(SAMPLES)
        ]

    def scores(self, prompt: str, replicate: int = 0) -> Floats:
        """Samples by judges."""
        wording = self.random(prompt).normal(size=(2, SAMPLES))
        asking = self.random(prompt, replicate).normal(size=(2, SAMPLES))
        return self._score(self.essays, prompt, wording, asking)

    def truth(self, prompt: str, lines: Lines = UNALIGNED) -> Truth:
        """The judges' agreement on a large fresh sample, computed with none of the product's statistics."""
        if (prompt, lines) not in self._truths:
            essays, wording, asking = _population(self.fault == "high subgroup")
            self._truths[prompt, lines] = _agreement(self._score(essays, prompt, wording, asking), lines)
        return self._truths[prompt, lines]

    def _score(self, essays: Essays, prompt: str, wording: Floats, asking: Floats) -> Floats:
        readings = self._readings(essays, prompt)
        readings = readings + self._pull_of_anchors(essays, prompt)
        unsteadiness = np.array([[ASKING], [NOISE if self.fault == "noise" else ASKING]])
        readings = readings + WORDING * wording + unsteadiness * asking
        scores: Floats = np.clip(np.round(readings), 1, 5).T
        return scores

    def _readings(self, essays: Essays, prompt: str) -> Floats:
        """What each judge would make of each essay on average, before any anchor."""
        left = float(np.prod([(1 - share) ** prompt.count(text) for text, share in REMEDIES.items()]))
        readings = essays.quality + TASTE * essays.taste + left * self._error(essays)
        readings = readings + MUDDLE * np.sqrt(prompt.count(MUDDLING)) * essays.impression
        flattened: Floats = 3 + (readings - 3) * FLATTENED ** prompt.count(FLATTENING)
        return flattened

    def _error(self, essays: Essays) -> Floats:
        error, from_middle = np.zeros_like(essays.taste), essays.quality - 3
        if self.fault == "ambiguous":
            near_boundary: Mask = np.abs(from_middle - self._direction / 2) < 1
            error[:] = AMBIGUITY * essays.criterion * near_boundary
        elif self.fault in ("subgroup", "high subgroup"):
            error[1] = self._direction * SUBGROUP_GAP * (essays.topic == 0)
        elif self.fault == "offset":
            error[1] = self._direction * OFFSET
        elif self.fault == "spread":
            error[1] = -SPREAD_LOST * from_middle
        elif self.fault == "collapse":
            error[:] = -COLLAPSE_LOST * from_middle
        return error

    def _pull_of_anchors(self, essays: Essays, prompt: str) -> Floats | float:
        """A judge carries its surprise at an anchor's level over to similar essays, so a wrong anchor does harm."""
        anchors = np.array(_ANCHOR.findall(prompt), dtype=int)
        if not len(anchors):
            return 0.0
        levels, rows = anchors.T
        surprise = levels - np.clip(self._readings(self.essays, prompt)[:, rows], 1, 5)
        likeness = np.exp(-((essays.quality - self.essays.quality[rows, None]) ** 2) / 2)
        likeness *= np.where(essays.topic == self.essays.topic[rows, None], 1, OTHER_TOPIC)
        pull: Floats = surprise @ likeness / (1 + likeness.sum(axis=0))
        return pull + DISTRACTION * len(anchors) ** 0.5 * essays.impression


def _draw(count: int, first_topic_is_high: bool, random: np.random.Generator) -> Essays:
    topic = random.integers(len(TOPICS), size=count)
    quality = random.normal(3.05, 1.05, count) + first_topic_is_high * np.where(topic == 0, 1.0, -0.2)
    return Essays(quality, topic, *random.normal(size=(3, 2, count)))


@lru_cache
def _population(first_topic_is_high: bool) -> tuple[Essays, Floats, Floats]:
    random = np.random.default_rng(0)
    essays = _draw(POPULATION, first_topic_is_high, random)
    return essays, random.normal(size=(2, POPULATION)), random.normal(size=(2, POPULATION))


def _agreement(scores: Floats, lines: Lines) -> Truth:
    """From the table of how often each pair of scores occurs."""
    table = np.bincount(((scores - 1) @ [5, 1]).astype(int), minlength=25).reshape(5, 5) / len(scores)
    of_a, of_b = table.sum(axis=1), table.sum(axis=0)
    a, b = (np.clip(np.arange(1, 6) * slope + intercept, 1, 5) for slope, intercept in lines)
    gaps = a[:, None] - b

    def correlation(x: Floats, y: Floats) -> float:
        x, y = x - x @ of_a, y - y @ of_b
        scale = np.sqrt((x**2 @ of_a) * (y**2 @ of_b))
        return float(x @ table @ y / scale) if scale else 0.0

    by_chance = of_a @ gaps**2 @ of_b
    return Truth(
        pearson=correlation(a, b),
        spearman=correlation(np.sign(a[:, None] - a) @ of_a, np.sign(b[:, None] - b) @ of_b),
        mad=float((table * np.abs(gaps)).sum()),
        bias=float((table * gaps).sum()),
        ccc=float(1 - (table * gaps**2).sum() / by_chance) if by_chance else 0.0,
        collapsed=bool(max(of_a.max(), of_b.max()) >= 0.8),
    )
