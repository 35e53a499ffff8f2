"""Having the judges score and compare samples."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.ratings import Rating, Ratings
from calibrator.spending import Estimate
from calibrator.store.batches import Batches
from calibrator.workbench.base import Base

if TYPE_CHECKING:
    from calibrator.batch.scoring import BatchScoring
    from calibrator.export.scores import Written
    from calibrator.pairwise.judging import Judging
    from calibrator.pairwise.report import Report
    from calibrator.scoring import Scoring


class RatingSamples(Base):
    def ratings(self, version: int | None = None, samples: Path | None = None) -> Iterator[Rating]:
        """Every judge's ratings of the project's samples, or of another file with the same columns."""
        with self._paying():
            for part in self._scoring(version, samples).parts():
                yield from part

    def _scoring(self, version: int | None, samples: Path | None) -> "Scoring":
        from calibrator.scoring import Scoring

        self._need_judges()
        return Scoring(self.study, self._history.version(version).rubric, samples)

    def _batch_scoring(self, version: int | None, samples: Path | None) -> "BatchScoring":
        from calibrator.batch.scoring import BatchScoring

        self._need_judges()
        self.study.check_judges_differ()
        return BatchScoring(self.study, self._history.version(version).rubric, samples, self._backends)

    def estimate_scoring(
        self, version: int | None = None, samples: Path | None = None, batch: bool = False
    ) -> Estimate:
        self._catch_up_or_warn()
        return (self._batch_scoring if batch else self._scoring)(version, samples).estimate

    def stored_ratings(self, dimension: str, version: int | None = None) -> Ratings:
        """What has been asked so far, with no new call. Sealed samples are left out until the run has ended."""
        return self.study.stored_ratings(self._history.version(version), [dimension])

    def stored_scores(self, version: int | None = None) -> Ratings:
        """Like `stored_ratings`, for every dimension, judged and computed."""
        return self.study.stored_scores(self._history.version(version))

    def score(
        self, out: Path, version: int | None = None, samples: Path | None = None, wide: bool = False
    ) -> "Written":
        """Writes ratings to a file and, if the rubric declares a total, the totals beside it."""
        with self._paying():
            return self._write(self._scoring(version, samples), out, version, samples, wide)

    def score_in_batches(
        self, out: Path, version: int | None = None, samples: Path | None = None, wide: bool = False
    ) -> "Written":
        """Like `score`, through batch services. Until the file is written, tells only how many are `pending`."""
        from calibrator.batch.scoring import StillPending
        from calibrator.export.scores import Written

        with self._writing():
            with suppress(StillPending):
                return self._write(self._batch_scoring(version, samples), out, version, samples, wide)
            pending = sum(batch.lines for batch in Batches(self.database).pending())
            return Written(self._history.version(version).number, pending=pending)

    def abandon_batches(self) -> None:
        """Forgets the pending batches, for when they can no longer be collected."""
        with self.lock.held():
            for batch in Batches(self.database).abandon():
                self.listener.warning(
                    f"Gave up {batch.remote_id or batch.name} of {batch.judge.name!r}. The provider may still run "
                    "it and charge for it: cancel it there, and delete its files."
                )

    def _write(self, scoring: "Scoring", out: Path, version: int | None, samples: Path | None, wide: bool) -> "Written":
        from calibrator.export.scores import totals_path, write_scores

        self._protect_inputs(out, samples)
        if scoring.rubric.total:
            self._protect_inputs(totals_path(out), samples)
        judges = self.study.panel.names
        return write_scores(
            scoring.parts(), self._history.version(version), out, judges, scoring.count_samples, scoring.units, wide
        )

    def pairwise(self, version: int | None = None, pairs: int | None = None) -> "Judging":
        """The pairs that `compare` would ask about, and their estimate. Each sample is in about `pairs` of them."""
        from calibrator.pairwise.judging import Judging

        return Judging(self.study, self.version(version).rubric, pairs)

    def compare(self, out: Path | None = None, version: int | None = None, pairs: int | None = None) -> "Report":
        """Has the judges choose between samples, and writes every comparison to `out`."""
        from calibrator.export.ratings import check_name, save_table
        from calibrator.files.comparisons import Comparison

        if out:
            self._protect_inputs(out)
            check_name(out)
        with self._paying():
            self.pairwise(version, pairs).ask()
            report = self.comparison_report(version, pairs)
        if out:
            save_table(out, Comparison._fields, report.comparisons)
        return report

    def comparison_report(self, version: int | None = None, pairs: int | None = None) -> "Report":
        """On what judges and people have compared so far, with no new call."""
        judging = self.pairwise(version, pairs)
        return judging.report(judging.recall(), lambda: self.stored_scores(version))
