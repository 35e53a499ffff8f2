"""Every reply, kept as it arrives under its exact request. Rows are only ever added."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from calibrator.core.records import now
from calibrator.core.request import Frame, Reply, Request
from calibrator.core.settings import Judge, Price
from calibrator.core.spending import DRAFTING, Purpose, Spend, sum_by
from calibrator.core.strict import digest
from calibrator.store.database import Database

SPLIT_FIXED = "split fixed"

_message_hash = lru_cache(maxsize=8192)(digest)


class Usage(NamedTuple):
    """One way in which a judge was asked and answered, and when."""

    model: str | None
    sent: str | None
    dropped: str
    first: str
    last: str


_FIELDS = ", ".join(Reply._fields)
_OF_JUDGE = (
    "error IS NULL AND frame IN (SELECT hash FROM frames WHERE "
    "json_remove(json, '$.system', '$.schema', '$.labels', '$.max_tokens') = json(?))"
)
"""Whatever it was asked, and however much room it had."""


def _served_key(judge: Judge) -> str:
    return f"served {digest([judge.model, judge.api_base, judge.revision])}"


def _settings_of(judge: Judge) -> str:
    settings = {name: value for name, value in judge.identity.items() if name != "max_tokens"}
    return json.dumps(settings, ensure_ascii=False, sort_keys=True)


class Replies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, requests: Iterable[Request]) -> dict[Request, Reply]:
        """The latest stored reply to each request that has one."""
        batches: dict[tuple[str, int, int], dict[str, Request]] = defaultdict(dict)
        for request in requests:
            batch = batches[request.frame.hash, request.replicate, request.attempt]
            batch[_message_hash(request.message)] = request
        found = {}
        for key, batch in batches.items():
            rows = self._database.query(
                f"SELECT message, {_FIELDS} FROM replies WHERE frame = ? AND replicate = ? AND attempt = ? "
                "AND message IN (SELECT value FROM json_each(?)) ORDER BY id",
                (*key, json.dumps(list(batch))),
            )
            for message, content, finish_reason, chances, pieces, *rest in rows:
                found[batch[message]] = Reply(
                    content, finish_reason, chances and json.loads(chances), pieces and json.loads(pieces), *rest
                )
        return found

    def add(self, request: Request, reply: Reply, purpose: Purpose) -> None:
        frame, message = request.frame, _message_hash(request.message)
        fields = reply._asdict() | {
            name: json.dumps(value) if (value := getattr(reply, name)) else None for name in ("probabilities", "pieces")
        }
        place = (frame.hash, message, request.replicate, request.attempt)
        row = (*place, frame.judge.name, purpose.label, now(), *fields.values())
        with self._database.transaction() as connection:
            connection.execute("INSERT OR IGNORE INTO frames VALUES (?, ?)", (frame.hash, frame.record))
            connection.execute("INSERT OR IGNORE INTO messages VALUES (?, ?)", (message, request.message))
            connection.execute(
                f"INSERT INTO replies (frame, message, replicate, attempt, judge, purpose, created, {_FIELDS}) "
                f"VALUES ({', '.join('?' * len(row))})",
                row,
            )
            if purpose.fixes_split and not reply.error:
                connection.execute("INSERT OR IGNORE INTO notes VALUES (?, 'yes')", (SPLIT_FIXED,))

    def errors(self) -> list[str]:
        """The longest first."""
        query = "SELECT DISTINCT error FROM replies WHERE error IS NOT NULL ORDER BY length(error) DESC"
        return [error for (error,) in self._database.query(query)]

    def was_sent(self, *texts: str) -> bool:
        """Whether any request held one of these texts or, with none given, whether there was any request."""
        holds = " OR ".join(["instr(text, ?)"] * len(texts)) or "1"
        return bool(self._database.query(f"SELECT 1 FROM messages WHERE {holds} LIMIT 1", texts))

    def has_any(self, frame: Frame) -> bool:
        return bool(self._database.query("SELECT 1 FROM replies WHERE frame = ? LIMIT 1", (frame.hash,)))

    def usual_length(self, judge: Judge) -> float | None:
        """In tokens, of the judge's whole replies so far. A drafted rubric says nothing of how long a rating is."""
        lengths = f"SELECT completion_tokens AS n FROM replies WHERE {_OF_JUDGE} AND finish_reason IS NOT 'length'"
        length: float | None = self._database.query(
            f"SELECT avg(n) FROM ({lengths} AND purpose != ? LIMIT 2000)", [_settings_of(judge), DRAFTING.label]
        )[0][0]
        return length

    def usages(self, judge: Judge) -> list[Usage]:
        query = (
            f"SELECT model, sent, dropped, min(created), max(created) FROM replies WHERE {_OF_JUDGE} GROUP BY 1, 2, 3"
        )
        return [Usage(*row) for row in self._database.query(f"{query} ORDER BY 4", [_settings_of(judge)])]

    def served(self, judge: Judge) -> list[str]:
        """The names under which its server has answered for the judge."""
        return list(json.loads(self._database.note(_served_key(judge)) or "[]"))

    def add_served(self, judge: Judge, model: str) -> None:
        self._database.set_note(_served_key(judge), json.dumps(list(dict.fromkeys([*self.served(judge), model]))))

    def room(self, judge: Judge) -> int | None:
        """The limit on a reply's length that the judge has been found to need."""
        learnt = self._database.note(f"room {digest(judge.identity)}")
        return int(learnt) if learnt else None

    def set_room(self, judge: Judge, tokens: int) -> None:
        self._database.set_note(f"room {digest(judge.identity)}", str(tokens))

    def last_id(self) -> int:
        return int(self._database.query("SELECT coalesce(max(id), 0) FROM replies")[0][0])

    def spend(self, after: int, prices: Mapping[str, Price]) -> list[Spend]:
        """Since reply `after`, by judge and purpose. `prices` serve for replies stored without a cost."""
        rows = self._database.query(
            "SELECT judge, purpose, count(*), coalesce(sum(prompt_tokens), 0), coalesce(sum(completion_tokens), 0), "
            "total(cost), cost IS NOT NULL, prompt_tokens IS NOT NULL FROM replies WHERE id > ? AND error IS NULL "
            "GROUP BY 1, 2, 7, 8 ORDER BY min(id)",
            (after,),
        )
        spends = [
            Spend(judge, purpose, calls, prompt, completion, cost, True)
            if priced
            else Spend.priced(judge, purpose, calls, prompt, completion, prices.get(judge) if counted else None)
            for judge, purpose, calls, prompt, completion, cost, priced, counted in rows
        ]
        return sum_by(spends, "judge", "purpose")
