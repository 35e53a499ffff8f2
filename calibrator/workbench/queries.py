"""What the store shows of a project. Nothing here makes a call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from calibrator.core.ratings import Ratings
from calibrator.core.records import Proposal, Round, Run
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample, Split
from calibrator.core.spending import Spend
from calibrator.workbench.base import Base

if TYPE_CHECKING:
    from calibrator.agreement.scores import DimensionScores
    from calibrator.judging.panel import Exchange


class Queries(Base):
    @property
    def samples(self) -> list[Sample]:
        return self._project.samples

    def split(self, split: Split) -> list[Sample]:
        return self._project.splits.of(split)

    def split_of(self, sample: Sample) -> Split | None:
        return self._project.splits.placements[sample.id].split

    def units(self, samples: Sequence[Sample]) -> list[int]:
        return self._project.splits.units(samples)

    def progress_stamp(self) -> object:
        """Changes whenever there is a new version, round or ending to show."""
        return self._history.stamp()

    def evidence_stamp(self) -> str:
        return self._project.evidence.hash

    def latest_run(self) -> Run | None:
        return self._history.latest_run()

    def standing_run(self) -> Run | None:
        """Like `current_run`, but quick: waiting edits are not judged again on people's new ratings."""
        return self._project.evidence.current_run() or self._project.evidence.run_behind_on_ratings()

    def shortfall(self, foreseen: Sequence[Spend]) -> str | None:
        """In words, if what is left of the budget does not cover it."""
        return self._project.caller.ledger().shortfall(foreseen)

    def rounds(self, run: Run | None) -> list[Round]:
        return self._history.rounds(run.id) if run else []

    def comparable_rounds(self) -> list[Round]:
        return self._project.evidence.comparable_rounds()

    def last_measured_version(self) -> int:
        return self._history.last_measured_version() or self._history.latest_number()

    def proposals(self, run: Run | None = None) -> list[Proposal]:
        return self._history.proposals(run.id if run else None)

    def warnings(self) -> list[str]:
        from calibrator.loop.readiness import warnings

        return warnings(self._project)

    def stored_ratings(self, dimension: str, version: int | None = None) -> Ratings:
        """Sealed samples are left out until the run has ended."""
        return self._project.evidence.stored_ratings(self._history.version(version), [dimension])

    def stored_scores(self, version: int | None = None) -> Ratings:
        """Like `stored_ratings`, for every dimension, judged and computed."""
        return self._project.stored_scores(self._history.version(version))

    def scored_versions(self) -> list[int]:
        """Those whose `stored_scores` hold some sample that is scored in full."""
        from calibrator.project.scored_versions import scored_versions, spread_over

        splits = self._project.splits
        probes = [*spread_over(splits.unsealed()), *spread_over(splits.of("check"))]
        return scored_versions(self._history.versions(), self._project.panel, probes, any)

    def as_judged(self, ratings: Ratings, dimension: Dimension) -> "DimensionScores":
        return self._project.as_judged(ratings, dimension)

    def is_computed(self, rubric: Rubric) -> bool:
        return all(self._project.computer.stored(spec) for spec in rubric.computed)

    def exchanges(self, rubric: Rubric, dimension: str, sample: Sample) -> list["Exchange"]:
        return self._project.panel.exchanges(rubric, dimension, sample)
