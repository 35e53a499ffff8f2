"""The array types that the statistics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Scores that differ by less than this share of their size differ only by floating-point error.
NOISE = 1e-9


def defined(value: float | Floats) -> float | None:
    """A plain float without its floating-point error, or None for NaN."""
    return round(float(value), 12) + 0.0 if np.isfinite(value) else None
