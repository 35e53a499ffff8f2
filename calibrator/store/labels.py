"""The labels that correct a result, and when the project first saw each of people's ratings."""

import json
from collections.abc import Collection
from typing import NamedTuple

from calibrator.core.records import now
from calibrator.store.database import Database
from calibrator.store.history import History

_ARRIVALS = "ratings arrived"


class Label(NamedTuple):
    sample_id: str
    text_key: str
    rater: str
    dimension: str
    scale: str
    answer: float | str
    """A score, a category's name, or `NOT_APPLICABLE`."""


class Labels:
    """Apart from people's other ratings, so that no edit or alignment can be drawn from them."""

    def __init__(self, database: Database, history: History) -> None:
        self._database = database
        self._lineage = history.lineage

    def _subject(self, label: Label) -> tuple[str, ...]:
        return (*label[:3], self._lineage().key(label.dimension), label.scale)

    def add(self, label: Label) -> None:
        row = (*self._subject(label), json.dumps(label.answer), now())
        self._database.query("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def withdraw(self, label: Label) -> None:
        self._database.query(
            "DELETE FROM labels WHERE (sample, text, rater, dimension, scale) = (?, ?, ?, ?, ?)", self._subject(label)
        )

    def all(self) -> list[Label]:
        rows = self._database.query("SELECT sample, text, rater, dimension, scale, answer FROM labels ORDER BY rowid")
        name = self._lineage().name
        return [Label._make((*row, name(key), scale, json.loads(answer))) for *row, key, scale, answer in rows]

    def arrivals(self) -> dict[str, int]:
        """By sample id, the version that was the latest when a rating of it was first read."""
        arrivals: dict[str, int] = json.loads(self._database.note(_ARRIVALS) or "{}")
        return arrivals

    def note_arrivals(self, sample_ids: Collection[str], version: int) -> None:
        with self._database.transaction():
            self._database.set_note(_ARRIVALS, json.dumps(dict.fromkeys(sample_ids, version) | self.arrivals()))
