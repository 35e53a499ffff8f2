"""Batches that are with a provider, and the requests in them. Each step is recorded before it is taken."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.request import Frame, Request
from calibrator.core.settings import Judge
from calibrator.core.spending import Spend
from calibrator.core.strict import digest
from calibrator.store.database import Database

TRIES = 3
"""How often a request that gets no reply is put in a batch."""


@dataclass
class Batch:
    name: str
    judge_json: str
    """The judge as it was, so that the batch can be collected whatever the settings have become."""
    dropped: str
    lines: int = 0
    most_tokens: int = 0
    most_dollars: float = 0
    input_file: str | None = None
    offered: float | None = None
    """When the service was asked to start it. From then on it may be running, even without a `remote_id`."""
    remote_id: str | None = None
    leftovers: str | None = None
    """Once it is closed: the remote files that are still to be deleted, separated by spaces."""

    @classmethod
    def new(cls, judge: Judge, dropped: frozenset[str]) -> "Batch":
        return cls(f"calibrator-{uuid.uuid4().hex}", judge.model_dump_json(), " ".join(sorted(dropped)))

    @cached_property
    def judge(self) -> Judge:
        return Judge.model_validate_json(self.judge_json)


@dataclass
class Habits:
    """What has been learnt about a judge's service. It holds for one rubric, whose schema it was tried with."""

    answers: bool = False
    dropped: str = ""
    queue_lines: int | None = None
    """How many requests may wait at once, if its queue has overflowed."""


def line_id(request: Request) -> str:
    """Services allow a `custom_id` 64 characters."""
    return digest(f"{request.frame.hash} {request.replicate} {request.attempt} {request.message}")


def _key(judge: Judge) -> str:
    """A reply that was cut off is asked for again with more tokens, but of the same judge."""
    return f"batch {digest({**judge.identity, 'max_tokens': None})}"


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Batch]:
        return [Batch(*row) for row in self._database.query("SELECT * FROM batches ORDER BY rowid")]

    def pending(self, judge: Judge | None = None) -> list[Batch]:
        return [b for b in self.all() if b.leftovers is None and (not judge or _key(b.judge) == _key(judge))]

    def held(self) -> list[Spend]:
        """The most that the pending batches can cost."""
        return [Spend(b.judge.name, "batch", b.lines, b.most_tokens, 0, b.most_dollars, True) for b in self.pending()]

    def refuse_if_pending(self) -> None:
        if count := sum(batch.lines for batch in self.pending() if batch.offered):
            raise CalibratorError(
                f"Batches hold {count:,} of this project's requests, and asking the judges now could pay for them "
                "twice.",
                Remedy.COLLECT_BATCHES,
            )

    def save(self, batch: Batch) -> None:
        fields = astuple(batch)
        self._database.query(f"INSERT OR REPLACE INTO batches VALUES ({', '.join('?' * len(fields))})", fields)

    def sync(self) -> None:
        """Before a step that cannot be undone, what was stored must survive a power cut too."""
        self._database.query("PRAGMA wal_checkpoint(FULL)")

    def add_lines(self, batch: Batch, requests: Sequence[Request]) -> None:
        frames = {request.frame for request in requests}
        rows = [(line_id(r), r.frame.hash, digest(r.message), r.replicate, r.attempt, batch.name) for r in requests]
        with self._database.transaction() as connection:
            self.save(batch)
            connection.executemany("INSERT OR IGNORE INTO frames VALUES (?, ?)", [(f.hash, f.record) for f in frames])
            connection.executemany(
                "INSERT OR IGNORE INTO messages VALUES (?, ?)", [(digest(r.message), r.message) for r in requests]
            )
            connection.executemany(
                "INSERT INTO batch_lines VALUES (?, ?, ?, ?, ?, ?, 0) "
                "ON CONFLICT (id) DO UPDATE SET batch = excluded.batch",
                rows,
            )

    def sendable(self, requests: Iterable[Request]) -> list[Request]:
        """Those that are in no batch, and have tries left."""
        by_id = {line_id(request): request for request in requests}
        for (taken,) in self._database.query(
            "SELECT id FROM batch_lines WHERE id IN (SELECT value FROM json_each(?)) "
            "AND (batch IS NOT NULL OR failures >= ?)",
            (json.dumps(list(by_id)), TRIES),
        ):
            del by_id[taken]
        return list(by_id.values())

    def requests(self, batch: Batch) -> Iterator[tuple[str, Request]]:
        """By line id. Good for storing replies under, but not for sending: a stored schema has lost its order."""
        by_frame = defaultdict(list)
        for frame, *line in self._database.query(
            "SELECT frame, id, text, replicate, attempt FROM batch_lines JOIN messages ON hash = message "
            "WHERE batch = ?",
            (batch.name,),
        ):
            by_frame[frame].append(line)
        for key, lines in by_frame.items():
            record = json.loads(self._database.query("SELECT json FROM frames WHERE hash = ?", (key,))[0][0])
            judge = batch.judge.model_copy(update={"max_tokens": record["max_tokens"]})
            frame = Frame(judge, record["system"], record["schema"])
            yield from ((line, Request(frame, *rest)) for line, *rest in lines)

    def answered(self, line: str) -> None:
        self._database.query("DELETE FROM batch_lines WHERE id = ?", (line,))

    def failed(self, line: str, tries_used: int) -> None:
        self._database.query("UPDATE batch_lines SET failures = failures + ? WHERE id = ?", (tries_used, line))

    def close(self, batch: Batch, *files: str | None) -> None:
        """Frees its unanswered requests and its share of the budget."""
        batch.leftovers = " ".join(filter(None, (batch.input_file, *files)))
        with self._database.transaction() as connection:
            connection.execute("UPDATE batch_lines SET batch = NULL WHERE batch = ?", (batch.name,))
            self.save(batch)

    def remove(self, batch: Batch) -> None:
        self._database.query("DELETE FROM batches WHERE name = ?", (batch.name,))

    def abandon(self) -> list[Batch]:
        with self._database.transaction():
            abandoned = self.pending()
            for batch in abandoned:
                self.close(batch)
                self.remove(batch)
        return abandoned

    def forget_failures(self) -> None:
        self._database.query("DELETE FROM batch_lines WHERE batch IS NULL")

    def habits(self, judge: Judge) -> Habits:
        return Habits(*json.loads(self._database.note(_key(judge)) or "[]"))

    def save_habits(self, judge: Judge, habits: Habits) -> None:
        self._database.set_note(_key(judge), json.dumps(astuple(habits)))

    def forget_habits_unless_for(self, rubric_hash: str) -> None:
        if self._database.note("batched rubric") != rubric_hash:
            self._database.query("DELETE FROM notes WHERE key LIKE 'batch %'")
            self._database.set_note("batched rubric", rubric_hash)
