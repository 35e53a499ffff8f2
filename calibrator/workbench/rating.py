"""Having the judges score and compare samples."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.core.computed import Computed
from calibrator.core.ratings import Outcome, Rating
from calibrator.core.spending import REASONS, Estimate
from calibrator.workbench.queries import Queries

if TYPE_CHECKING:
    from calibrator.agreement.pairs import PairsReport
    from calibrator.export.scores import Written
    from calibrator.judging.reasons import Ask
    from calibrator.project.batch_scoring import BatchScoring
    from calibrator.project.scoring import Scoring
    from calibrator.workbench.comparing import Comparing


class RatingSamples(Queries):
    def ratings(
        self, version: int | None = None, samples: Path | None = None, judge: str | None = None
    ) -> Iterator[Rating]:
        """Every judge's ratings, or one's, of the project's samples, or of another file with the same columns."""
        with self._paying():
            for part in self._scoring(version, samples, judge).parts():
                yield from part

    def _scoring(self, version: int | None, samples: Path | None, judge: str | None) -> "Scoring":
        from calibrator.project.scoring import Scoring

        self._need_judges()
        return Scoring(self._project, self._history.version(version), samples, self._project.panel.only(judge))

    def _batch_scoring(self, version: int | None, samples: Path | None, judge: str | None) -> "BatchScoring":
        from calibrator.project.batch_scoring import BatchScoring

        self._need_judges()
        self._project.check_judges_differ()
        panel = self._project.panel.only(judge)
        return BatchScoring(self._project, self._history.version(version), samples, panel, self._backends)

    def estimate_scoring(
        self, version: int | None = None, samples: Path | None = None, batch: bool = False, judge: str | None = None
    ) -> Estimate:
        self._catch_up_or_warn()
        return (self._batch_scoring if batch else self._scoring)(version, samples, judge).estimate

    def measure(self, spec: Computed) -> dict[str, Outcome]:
        """One computed dimension, by sample id."""
        self._store.require_writable()
        computer = self._project.computer
        self._project.caller.forecast.announce(Estimate.exactly(computer.estimate([spec], [self.samples])))
        return computer.compute(spec, self.samples)

    def score(
        self,
        out: Path,
        version: int | None = None,
        samples: Path | None = None,
        wide: bool = False,
        judge: str | None = None,
        by: str | None = None,
    ) -> "Written":
        """Writes ratings to a file and, if the rubric declares a total, the totals beside it."""
        with self._paying():
            return self._write(self._scoring(version, samples, judge), out, samples, wide, by)

    def score_in_batches(
        self,
        out: Path,
        version: int | None = None,
        samples: Path | None = None,
        wide: bool = False,
        judge: str | None = None,
        by: str | None = None,
    ) -> "Written":
        """Like `score`, through batch services. Until the file is written, tells only how many are `pending`."""
        from calibrator.export.scores import Written
        from calibrator.project.batch_scoring import StillPending

        with self._writing():
            with suppress(StillPending):
                return self._write(self._batch_scoring(version, samples, judge), out, samples, wide, by)
            pending = sum(batch.lines for batch in self._store.batches.pending())
            return Written(self._history.version(version).number, pending=pending)

    def abandon_batches(self) -> None:
        """Forgets the pending batches, for when they can no longer be collected."""
        with self._store.lock.held():
            for batch in self._store.batches.abandon():
                self.listener.warning(
                    f"Gave up {batch.remote_id or batch.name} of {batch.judge.name!r}. The provider may still run "
                    "it and charge for it: cancel it there, and delete its files."
                )

    def _write(self, scoring: "Scoring", out: Path, samples: Path | None, wide: bool, by: str | None) -> "Written":
        from calibrator.export.scores import totals_path, write_scores
        from calibrator.project.tally import Tally

        self._protect_inputs(out, samples)
        if scoring.rubric.total:
            self._protect_inputs(totals_path(out), samples)
        # The results' intervals need it.
        self._project.caller.meanwhile.append(lambda: import_module("scipy.special"))
        tally, judges = Tally(scoring), scoring.panel.names
        grouping, parts = tally.grouping(by), tally.counting(scoring.parts())
        written = write_scores(parts, scoring.version, out, judges, scoring.count_samples, scoring.units, wide)
        written.results = tally.results(grouping)
        return written

    def ask_reasons(self, dimension: str, sample_id: str, version: int | None = None) -> dict[str, str]:
        """By judge, from those that scored the sample without giving one. No score changes."""
        with self._paying():
            asker = self._project.asker
            return self._reasons(dimension, sample_id, version, lambda asked: asker.ask(asked, REASONS, "Explaining"))

    def stored_reasons(self, dimension: str, sample_id: str, version: int | None = None) -> dict[str, str]:
        """What `ask_reasons` has been told, with no new call."""
        return self._reasons(dimension, sample_id, version, self._project.asker.recall)

    def _reasons(self, dimension: str, sample_id: str, version: int | None, ask: "Ask") -> dict[str, str]:
        from calibrator.judging.reasons import reasons

        sample = self._sample(sample_id)
        return reasons(self._project.panel, self._history.version(version).rubric, dimension, sample, ask)

    def pairwise(self, version: int | None = None, pairs: int | None = None) -> "Comparing":
        """The pairs that `compare` would ask about, and their estimate. Each sample is in about `pairs` of them."""
        from calibrator.workbench.comparing import Comparing

        return Comparing(self._project, self.version(version), pairs)

    def compare(self, out: Path | None = None, version: int | None = None, pairs: int | None = None) -> "PairsReport":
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

    def comparison_report(self, version: int | None = None, pairs: int | None = None) -> "PairsReport":
        """On what judges and people have compared so far, with no new call."""
        judging = self.pairwise(version, pairs)
        return judging.report(judging.recall(), lambda: self.stored_scores(version))
