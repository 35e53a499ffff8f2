"""The stop rule: do the judges agree well enough?"""

from collections.abc import Iterable, Mapping
from statistics import fmean

from calibrator.core.records import DimensionReport
from calibrator.core.settings import Stop

# So that a MAD of exactly 0.5 meets a limit of 0.5, whatever the floating-point sum gives.
_SLACK = 1e-9


def all_defined(values: Iterable[float | None]) -> list[float]:
    """The values, or none of them if any is undefined: an undefined pair must not hide behind the others."""
    listed = list(values)
    defined = [value for value in listed if value is not None]
    return defined if len(defined) == len(listed) else []


def at_least(value: float | None, threshold: float) -> bool:
    return value is not None and value >= threshold - _SLACK


def at_most(value: float | None, threshold: float) -> bool:
    return value is not None and value <= threshold + _SLACK


def rule_is_met(reports: Mapping[str, DimensionReport], stop: Stop) -> bool:
    if not all(report.usable for report in reports.values()):
        return False
    if stop.rule == "both":
        return all(report.passed for report in reports.values())
    pairs = (pair for report in reports.values() for pair in report.agreement.pairs)
    correlations = all_defined(getattr(pair, stop.correlation) for pair in pairs)
    return (bool(correlations) and at_least(fmean(correlations), stop.min_correlation)) or all(
        at_most(report.mad, report.max_mad) for report in reports.values()
    )
