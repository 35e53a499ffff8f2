"""What other samples would mean for a project."""

from collections import Counter
from dataclasses import dataclass

from calibrator.core.sample import Split
from calibrator.core.spending import Estimate


@dataclass(frozen=True)
class SamplesChange:
    same: int
    reworded: int
    """Samples whose id stays, while what judges read changes."""
    new: int
    removed: int
    splits_before: Counter[Split | None]
    splits: Counter[Split | None]
    is_split_fixed: bool
    ratings: int
    """How many of people's count today."""
    ratings_lapsed: int
    comparisons_lapsed: int
    result_lapses: bool
    calibrating: Estimate | str
    """Or why the samples cannot be calibrated on."""
