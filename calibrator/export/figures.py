"""Every figure that a project publishes, as it was recorded or worked out again from the stored replies."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from calibrator.core.words import plural

if TYPE_CHECKING:
    from calibrator.core.measurement import Measurement
    from calibrator.present.report.facts import Facts

Figures = dict[str, dict[str, float]]
"""By section, then by the path to each number."""


class Reproduction(NamedTuple):
    figures: int
    """How many were worked out again."""
    differences: list[str]
    recorded_only: list[str]
    """Sections that the project's stored replies no longer give, and that are therefore not checked."""

    @property
    def sentence(self) -> str:
        if self.differences:
            return f"{len(self.differences):,} of {plural(self.figures, 'figure')} differ from the published ones."
        return f"All {self.figures:,} figures were worked out again from the stored replies, and are as published."

    @property
    def caveat(self) -> str:
        return bool(self.recorded_only) * (
            f"Recorded, but not worked out again: {'; '.join(self.recorded_only)}. The judges, samples, ratings or "
            "software have changed since they were measured."
        )


def figures_of(facts: "Facts", afresh: bool) -> Figures:
    """What has no record, such as the choice of a judge, is always worked out afresh."""
    from calibrator.loop import recomputing

    project = facts.project
    sections: dict[str, Any] = {}
    if facts.run and facts.sealed:
        run = facts.run.model_copy(update={"sealed": recomputing.sealed(project, facts.run)}) if afresh else facts.run
        sections["the sealed samples"] = run.as_json()["sealed"]
    for own in project.evidence.comparable_rounds():
        measurement = recomputing.measurement(project, own) if afresh else own.measurement
        sections[f"run {own.run}, round {own.number}"] = _agreement(measurement)
    for version in facts.versions:
        for name, trial in version.evidence.items():
            gain = recomputing.gain(project, version, name, trial) if afresh else trial.gain
            sections[f"the trial of version {version.number} on {name}"] = gain and gain.model_dump()
    if facts.result:
        sections["the results"] = facts.result.results.as_json()
    sections["the choice of a judge"] = facts.choice.model_dump()
    sections["the cost"] = [spend.as_json() for spend in project.caller.spend()]
    return {name: dict(_numbers(section, "")) for name, section in sections.items()}


def _agreement(measurement: "Measurement") -> dict[str, Any]:
    """Without the findings, and what the judges said on being asked again, which no table or chart shows."""
    return {
        name: report.model_dump(exclude={"findings", "self_agreement"})
        for name, report in measurement.dimensions.items()
    }


def _numbers(value: object, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(inner, f"{path}/{key}" if path else str(key))
    elif isinstance(value, int | float):
        yield path, value


def differences(published: Figures, found: Figures) -> dict[str, list[str]]:
    """By section, for those that have any. Another machine's arithmetic may differ in the last digits."""
    differing = {
        name: [
            f"{name}, {path}: published as {value:g}, now {'undefined' if now is None else format(now, 'g')}"
            for path, value in numbers.items()
            if (now := found.get(name, {}).get(path)) is None or not math.isclose(value, now, abs_tol=1e-6)
        ]
        for name, numbers in published.items()
    }
    return {name: lines for name, lines in differing.items() if lines}
