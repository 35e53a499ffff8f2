"""What an exported rubric says about itself: its version, its judges and their sealed agreement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from calibrator.core.images import Image
from calibrator.core.measurement import Goal
from calibrator.core.records import Run, Version
from calibrator.core.rubric import Rubric
from calibrator.core.settings import Settings
from calibrator.files.anchor_images import ImageFile
from calibrator.present import goals, wording
from calibrator.present.conclusion import conclude

_CALLS = {"per_dimension": "one dimension a request", "joint": "all dimensions in one request"}
_WORST = {"judges": "for the worst pair", "humans": "for the judge furthest from {}'s mean rating"}
_STATISTICS = goals.NAMES | {"mad": "mean absolute difference"}
_STANDING = {"met": "Passed", "not met": "Did not pass", "too little data": "Too little data to tell"}
_FIGURES = {"passed", "scored", "own", "correlation", "correlation_interval", "mad", "mad_interval"}
_OF_LABELS = {"kappa", "kappa_interval", "least_agreed", "least_agreed_interval"}


def _figure(goal: Goal) -> str:
    return f"{_STATISTICS[goal.statistic]} {goals.of_goal(goal)}"


@dataclass(frozen=True)
class Source:
    """What every format is written from."""

    version: Version
    settings: Settings
    run: Run | None = None
    """The latest that ended on this version, or on one that rates alike."""
    images: Mapping[Image, ImageFile] = field(default_factory=dict)
    """Those of the anchors."""

    @property
    def rubric(self) -> Rubric:
        return self.version.rubric

    def record(self, notes: Sequence[str]) -> dict[str, Any]:
        """For formats that hold data but no comments."""
        record: dict[str, Any] = {"version": self.version.number, "content_hash": self.rubric.content_hash}
        if (run := self.run) and (sealed := run.sealed):
            dimensions = {
                name: report.model_dump(
                    mode="json", include=_FIGURES | (set() if report.kind == "ordered" else _OF_LABELS)
                )
                for name, report in sealed.after.dimensions.items()
            }
            record |= run.model_dump(include={"judges", "calls", "target", "status", "reference"}, exclude_none=True)
            record["sealed"] = {"samples": sealed.samples, "openings": sealed.openings, "dimensions": dimensions}
        return {**record, "notes": self.lines(notes)[1:]}

    def lines(self, notes: Sequence[str]) -> list[str]:
        """Each is one line of printable text, so that no name can step out of a comment."""
        lines = [f"Version {self.version.number}, content hash {self.rubric.content_hash}", *self._evidence(), *notes]
        return ["".join(c if c.isprintable() else " " for c in line).strip() for line in lines]

    def comments(self, notes: Sequence[str]) -> str:
        return "".join(f"# {line}\n" for line in self.lines(notes))

    def _evidence(self) -> list[str]:
        if not ((run := self.run) and (sealed := run.sealed)):
            return ["No run has ended on this version, so it has no sealed agreement."]
        judges = ", ".join(f"{name} ({model})" for name, model in run.judges.items())
        worst = _WORST[run.target].format(run.standard)
        return [
            f"Calibrated on {judges}, with {_CALLS[run.calls]}.",
            f"Agreement on {wording.sample_count(sealed.after, 'sealed')}, {worst}, with 95% intervals:",
            *(
                f"{name}: {', '.join(map(_figure, report.goals))}. {_STANDING[goals.standing(report)]}. "
                + " ".join(goals.on_labels(report))
                for name, report in sealed.after.dimensions.items()
            ),
            *(
                f"{name}: {own} The alignment is not part of this file."
                for name, report in sealed.after.dimensions.items()
                if (own := wording.own_figures(report))
            ),
            *[conclude(run, self.settings.stop).sentence] * bool(sealed.after.passed and sealed.far_from_people),
            f"{wording.accuracy_caveat(sealed.after)}{wording.openings(sealed)}",
            *filter(None, [wording.carried(run)]),
            "These figures belong to the content hash given here. They do not hold once the rubric is edited.",
        ]
