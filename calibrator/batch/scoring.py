"""Scoring through providers' batch services: each command takes it as far as it can go without waiting."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from calibrator.batch.caller import BatchCaller
from calibrator.batch.service import batch_price
from calibrator.errors import BudgetSpent
from calibrator.judges.asking import Asker
from calibrator.judges.backend import Backend
from calibrator.judges.keys import Keys
from calibrator.judges.panel import Panel
from calibrator.loop.study import Study
from calibrator.ratings import Ratings
from calibrator.rubric import Rubric
from calibrator.scoring import Scoring
from calibrator.spending import Estimate, Spend
from calibrator.store.database import storage_errors


class StillPending(Exception):
    """Not every rating is in yet."""


class BatchScoring(Scoring):
    def __init__(self, study: Study, rubric: Rubric, samples: Path | None, backends: Mapping[str, Backend]) -> None:
        self._caller = BatchCaller(study.settings, study.database, Keys(study.folder), study.listener, backends)
        self._retry_failed = study.asker.retry_failed
        study = copy(study)
        study.caller, study.asker = self._caller, Asker(self._caller)
        study.panel = Panel(study.panel.judges, study.panel.joint, study.asker)
        super().__init__(study, rubric, samples)

    @cached_property
    def estimate(self) -> Estimate:
        """Of what is neither stored nor in a batch."""
        prices = {judge.name: batch_price(judge) for judge in self.study.panel.judges}
        spends = [
            spend if spend.purpose == "embeddings" else Spend.priced(*spend[:5], prices[spend.judge])
            for spend in super().estimate.first
        ]
        return Estimate(first=spends, at_most=spends)

    def _advance(self) -> bool:
        """Collects what has ended and submits what is missing. True once every rating is in the store."""
        caller, batches = self._caller, self._caller.batches
        # Only between rounds: otherwise each look at the batches would pay for another attempt.
        if self._retry_failed and not batches.pending():
            batches.forget_failures()
            self.study.asker.retry_failed = True
        caller.desk.collect()
        batches.forget_habits_unless_for(self.rubric.content_hash)
        with storage_errors(batches.database.path.parent):
            try:
                for _ in super().judged():
                    if caller.over_budget:
                        break
            except BudgetSpent:
                caller.over_budget = True
            caller.hand_in_the_rest()
        if caller.over_budget:
            if not batches.pending():
                raise caller.ledger().spent_error()
            self.study.listener.warning(
                "The budget has no room for the rest yet: a batch counts at the most it could cost until it is "
                "collected."
            )
        if caller.has_more or batches.pending():
            return False
        # The queue may have been full of other work.
        for judge in self.study.panel.judges:
            batches.save_habits(judge, replace(batches.habits(judge), queue_lines=None))
        return True

    def judged(self) -> Iterator[Ratings]:
        """All of them, or StillPending before the first."""
        if not self._advance():
            raise StillPending
        for job in self.jobs():
            yield self.study.panel.recall(job)
