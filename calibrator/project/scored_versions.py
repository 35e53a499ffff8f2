"""Which versions the judges have scored. A few samples tell, so the answer is quick for any size of file."""

from collections.abc import Callable, Iterable, Sequence

from calibrator.core.errors import CalibratorError
from calibrator.core.records import Version
from calibrator.core.sample import Sample
from calibrator.judging.panel import Assignment, Panel

PROBED = 12


def spread_over(samples: Sequence[Sample]) -> list[Sample]:
    """A few, from the first to the last: scoring begins at the one, and has ended at the other."""
    last = len(samples) - 1
    return [samples[row] for row in sorted({last * step // PROBED for step in range(PROBED + 1)}) if samples]


def scored_versions(
    versions: Iterable[Version], panel: Panel, probes: Sequence[Sample], enough: Callable[[list[bool]], bool]
) -> list[int]:
    """Those under which `enough` of the probes, any or all, have been put to every judge on every dimension."""

    def is_scored(version: Version) -> bool:
        rubric = version.rubric
        try:
            return enough(panel.recall(Assignment(rubric, rubric.names, probes)).asked_in_full(rubric.names))
        except CalibratorError:  # It names a column that these samples lack.
            return False

    return [version.number for version in versions if is_scored(version)]
