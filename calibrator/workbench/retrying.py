"""Asking again for what failed, and for nothing else."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from calibrator.core.request import Request
from calibrator.core.spending import COMPARING, SCORING, Estimate, Purpose
from calibrator.workbench.rating import RatingSamples

if TYPE_CHECKING:
    from calibrator.judging.asking import Reader


class Retried(NamedTuple):
    """In requests. One may hold several ratings."""

    failed: int
    mended: int


class Retrying(RatingSamples):
    def retry_ratings(
        self,
        version: int | None = None,
        samples: Path | None = None,
        judge: str | None = None,
        dimension: str | None = None,
    ) -> Retried:
        """Of the project's samples or another file's, by every judge or one, on every dimension or one."""
        with self._paying():
            scoring = self._scoring(version, samples, judge)
            names = [scoring.rubric.dimension(dimension).name] if dimension else scoring.rubric.names
            parts = (scoring.panel.requests([own._replace(names=names)]) for own in scoring.assignments())
            retried = self._retry(parts, SCORING)
            if retried.mended and samples is None:
                self._project.evidence.note_mended_ratings(scoring.version)
            return retried

    def retry_comparisons(self, version: int | None = None) -> Retried:
        with self._paying():
            return self._retry(self.pairwise(version).requests(), COMPARING)

    def _retry(self, parts: Iterable[Mapping[Request, "Reader[Any]"]], purpose: Purpose) -> Retried:
        asker = self._project.asker
        failed = {request: part[request] for part in parts for request in asker.failed(part)}
        before, asker.retry_failed = asker.retry_failed, True
        try:
            self._project.caller.forecast.announce(Estimate.exactly(asker.estimate([failed], purpose)))
            asker.ask(failed, purpose, "Asking again")
        finally:
            asker.retry_failed = before
        return Retried(len(failed), len(failed) - len(asker.failed(failed)))
