"""Takes a batch through its life: hand it in, trace it after a crash, collect it, and delete its files."""

import time
from collections.abc import Mapping
from typing import IO, Any

from calibrator.core.errors import CalibratorError, Unrateable
from calibrator.core.listener import Listener
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.core.spending import SCORING
from calibrator.providers.backend import Refused
from calibrator.providers.batch.service import BatchService, ServiceError
from calibrator.providers.hosted.faults import Fault
from calibrator.providers.identity import ServedModels
from calibrator.providers.keys import Keys
from calibrator.store import Store
from calibrator.store.batches import TRIES, Batch, Habits

SECONDS_TO_BE_LISTED = 300
"""How long a batch whose start was never confirmed may take to show in the service's list."""

_ENDED = ("completed", "failed", "expired", "cancelled")
_QUEUE_FULL = ("token_limit_exceeded", "request_limit_exceeded")


class Lifecycle:
    def __init__(self, store: Store, served: ServedModels, keys: Keys, listener: Listener) -> None:
        self._batches, self._replies, self._transaction = store.batches, store.replies, store.transaction
        self._served = served
        self._keys = keys
        self._listener = listener
        self._services: dict[Judge, BatchService] = {}

    def service(self, judge: Judge) -> BatchService:
        if judge not in self._services:
            self._services[judge] = BatchService(judge, self._keys)
        return self._services[judge]

    def hand_in(self, batch: Batch, lines: IO[bytes]) -> None:
        service = self.service(batch.judge)
        batch.input_file = service.upload(batch.name, lines)
        batch.offered = time.time()
        self._batches.save(batch)
        self._batches.sync()
        try:
            batch.remote_id = service.start(batch.input_file)
        except ServiceError as error:
            # Only a plain refusal proves that no batch was started.
            if error.status not in (400, 401, 402, 403, 404, 413, 422, 429):
                raise
            overflowed = self._shorten_queue(batch, str(error))
            self._batches.close(batch)
            self._tidy(batch)
            if not overflowed:
                raise
        else:
            self._batches.save(batch)

    def collect(self) -> None:
        """Stores the replies of every batch that has ended. One batch's trouble does not hold up the others."""
        troubles = []
        for batch in self._batches.all():
            try:
                if batch.leftovers is None and batch.remote_id is None:
                    self._trace(batch)
                if batch.leftovers is None and batch.remote_id:
                    self._poll(batch, batch.remote_id)
            except CalibratorError as error:
                troubles.append(error)
            if batch.leftovers is not None:
                self._tidy(batch)
        self._served.stop_if_amiss()
        if troubles:
            raise troubles[0]

    def _trace(self, batch: Batch) -> None:
        service = self.service(batch.judge)
        if batch.offered is None:
            self._batches.close(batch)
        elif remote_id := service.find_batch(batch.input_file):
            batch.remote_id = remote_id
            self._batches.save(batch)
        elif time.time() - batch.offered >= SECONDS_TO_BE_LISTED:
            self._batches.close(batch)

    def _poll(self, batch: Batch, remote_id: str) -> None:
        service = self.service(batch.judge)
        remote = service.status(remote_id)
        if remote.status not in _ENDED:
            return
        files = [file for file in (remote.error_file_id, remote.output_file_id) if file]
        results = {line: result for file in files for line, result in service.results(file)}
        promised = remote.request_counts.completed if remote.request_counts else 0
        if len(results) < promised:
            problem = f"answered {promised:,} requests of {remote_id}, but handed over {len(results):,}"
            raise service.error(problem, "The rest can still be fetched.")
        rejected = remote.status == "failed" and not results
        stop = None
        with self._transaction():
            overflowed = rejected and self._shorten_queue(batch, _causes(remote))
            if not rejected:
                stop = self._store(batch, remote.status, results)
            self._batches.close(batch, *files)
        if stop:
            raise stop
        if rejected and not overflowed:
            way_out = "Mend that, or score without batches."
            raise service.error(f"rejected {remote_id}: {_causes(remote)}", way_out)

    def _store(self, batch: Batch, status: str, results: Mapping[str, Reply | Fault]) -> CalibratorError | None:
        """Returns a fault that no sample is to blame for, such as an empty account. Its lines stay unasked."""
        habits, stop = self._batches.habits(batch.judge), None
        missing, errors = Fault(f"the batch ended ({status}) without it"), []
        for line, request in self._batches.requests(batch):
            result = results.get(line, missing)
            if isinstance(result, Reply):
                habits.answers = True
                reply = self.service(batch.judge).as_answer_to(request, batch.dropped, result)
                self._replies.add(self._served.place(request, reply), reply, SCORING)
                self._batches.answered(line)
            elif isinstance(fault := self.service(batch.judge).classify(result), CalibratorError):
                stop = fault
            else:
                error, tries_used = self._weigh(result, request, batch, habits)
                errors.append(error)
                self._replies.add(request, Reply(error=error), SCORING)
                # Whoever cancels a batch does not want it sent again.
                self._batches.failed(line, TRIES if status == "cancelled" else tries_used)
        self._batches.save_habits(batch.judge, habits)
        if errors:
            self._listener.warning(
                f"{len(errors):,} of {batch.lines:,} requests in a batch of {batch.judge.name!r} failed. "
                f"The first: {errors[0]}"
            )
        return stop

    def _weigh(self, error: Fault, request: Request, batch: Batch, habits: Habits) -> tuple[str, int]:
        """What to record of a failed line, and how many of its tries that uses up."""
        service = self.service(batch.judge)
        if refused := service.refused(error, request, frozenset(batch.dropped.split())):
            habits.dropped = " ".join(sorted({*habits.dropped.split(), refused}))
            return f"the server refused the request: {error}", 0
        fault = service.classify(error)
        if isinstance(fault, Unrateable | Refused):
            return str(fault) if isinstance(fault, Unrateable) else f"the server refused the request: {fault}", TRIES
        return f"no reply in its batch: {fault}", 1

    def _shorten_queue(self, batch: Batch, cause: str) -> bool:
        """An account may queue only so many tokens, and cannot ask how many. Halving finds a number that fits."""
        waiting = sum(other.lines for other in self._batches.pending(batch.judge))
        if waiting < 2 or not any(code in cause for code in _QUEUE_FULL):
            return False
        habits = self._batches.habits(batch.judge)
        habits.queue_lines = min(waiting // 2, habits.queue_lines or waiting)
        self._batches.save_habits(batch.judge, habits)
        self._listener.warning(
            f"The batch queue of {batch.judge.name!r} is full. Its requests now go {habits.queue_lines:,} at a time."
        )
        return True

    def _tidy(self, batch: Batch) -> None:
        self._batches.sync()
        try:
            service = self.service(batch.judge)
            # An upload that was cut short may have arrived, with its id unknown to us.
            for file in (batch.leftovers or "").split() or service.find_files(batch.name):
                service.delete(file)
        except CalibratorError as error:
            self._listener.warning(str(error))
        else:
            self._batches.remove(batch)


def _causes(remote: Any) -> str:
    errors = (remote.errors and remote.errors.data) or []
    return "; ".join(f"{error.code}: {error.message}" for error in errors[:3]) or "it gave no cause"
