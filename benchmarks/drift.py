"""False alarms and detection of `calibrator check`, on simulated judges: `python -m benchmarks.drift [TRIALS]`."""

import sys
from itertools import combinations

import numpy as np

from calibrator.stats.arrays import Floats
from calibrator.stats.drift import Askings, find_drift
from calibrator.stats.gain import mean_ccc

TASTE = 0.35
"""A judge's lasting error on each sample, in levels."""
CHANGES = (
    "none",
    "none, best of 12",
    "shift",
    "compressed",
    "swapped",
    "swapped, own scale",
    "erratic",
    "erratic, all",
)
SETUPS = ((27, 3, 2, 0.3), (54, 3, 2, 0.1), (54, 3, 2, 0.3), (54, 3, 2, 0.6), (54, 6, 3, 0.3), (90, 3, 2, 0.3))
"""Samples, dimensions, judges, and the noise of one asking in levels."""


def dimension(random: np.random.Generator, samples: int, judges: int, noise: float, change: str) -> Askings:
    """On a scale of 1 to 5. A change befalls the first judge alone."""
    quality = random.normal(3, 1, (samples, 1))
    then = quality + random.normal(0, TASTE, (samples, judges))
    now, noise_now = then.copy(), np.full(judges, noise)
    if change == "shift":
        now[:, 0] += 0.5
    elif change == "compressed":
        now[:, 0] = 3 + 0.6 * (then[:, 0] - 3)
    elif change == "swapped":
        now[:, 0] = quality[:, 0] + random.normal(0, TASTE, samples)
    elif change == "swapped, own scale":
        scaled = 3 + random.normal(0, 0.3) + random.normal(1, 0.15) * (quality[:, 0] - 3)
        now[:, 0] = scaled + random.normal(0, TASTE, samples)
    elif change.startswith("erratic"):
        noise_now[0] += 0.7

    def ask(readings: Floats, deviation: float | Floats) -> Floats:
        return np.clip(np.round(readings + deviation * random.normal(size=readings.shape)), 1, 5)

    # The worst case of flattery: equal wordings, of which the luckiest asking was kept.
    rivals = 12 if change == "none, best of 12" else 1
    stored = max((ask(then, noise) for _ in range(rivals)), key=lambda scores: mean_ccc(scores) or 0)
    scores = np.array([stored, ask(now, noise_now), ask(now, noise_now)])
    # A real project has usually tried some edits, so the allowance for them is always made.
    return Askings(scores, np.arange(samples), judges, list(combinations(range(judges), 2)), 4, rivals=max(rivals, 6))


def alarm_rate(change: str, samples: int, dimensions: int, judges: int, noise: float, trials: int) -> float:
    """A new model changes every dimension. Other changes befall only one, which is harder to see, unless marked."""
    random = np.random.default_rng([CHANGES.index(change), samples, dimensions])
    rest = change if change.startswith(("none", "swapped", "erratic, all")) else "none"
    changes = [change] + [rest] * (dimensions - 1)
    checks = (find_drift([dimension(random, samples, judges, noise, c) for c in changes]) for _ in range(trials))
    return sum(any(figure.alarm for figure in figures) for figures in checks) / trials


def main(trials: int) -> None:
    print("| Samples | Dimensions × judges | Noise |", " | ".join(CHANGES), "|")
    for samples, dimensions, judges, noise in SETUPS:
        rates = (
            alarm_rate(change, samples, dimensions, judges, noise, trials if "none" in change else trials // 4)
            for change in CHANGES
        )
        cells = " | ".join(f"{rate:.1%}" for rate in rates)
        print(f"| {samples} | {dimensions} × {judges} | {noise} | {cells} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
