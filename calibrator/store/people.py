"""The ratings and comparisons that people give in the app or import. Each lapses if a text that they read changes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from calibrator.core.imports import Merge, RatingsImport
from calibrator.core.ratings import HumanRating
from calibrator.core.records import now
from calibrator.core.sample import Sample, text_key
from calibrator.files.comparisons import Comparison, pair_label
from calibrator.files.winners import Winner
from calibrator.store.database import Database
from calibrator.store.history import History

_LAST_STEP, _IMPORTS, _RATERS = "last step in ratings", "imports of ratings", "raters"


class PeoplesWork:
    """A rating, an import and the undoing of either are steps. They are numbered together, and the later counts."""

    def __init__(self, database: Database, history: History) -> None:
        self._database = database
        self._lineage = history.lineage

    def chosen_raters(self) -> list[str]:
        """The latest first."""
        return list(json.loads(self._database.note(_RATERS) or "[]"))

    def choose_rater(self, name: str) -> None:
        with self._database.transaction():
            self._database.set_note(_RATERS, json.dumps(list(dict.fromkeys([name, *self.chosen_raters()]))))

    def other_raters(self) -> list[str]:
        """Those who compared pairs or labelled a result."""
        rows = self._database.query("SELECT rater FROM human_comparisons UNION SELECT rater FROM labels")
        return [name for (name,) in rows]

    def last_step(self) -> int:
        """0 if there never was a rating."""
        noted = self._database.note(_LAST_STEP)
        return int(noted or self._database.query("SELECT coalesce(max(id), 0) FROM human_ratings")[0][0])

    def _next_step(self) -> int:
        step = self.last_step() + 1
        self._database.set_note(_LAST_STEP, str(step))
        return step

    def add_rating(self, sample: Sample, rater: str, dimension: str, scale: str, score: int | str | None) -> int:
        """Returns its step."""
        # In quotes, or SQLite would make a number of the category 07.
        stored = json.dumps(score) if isinstance(score, str) else score
        with self._database.transaction():
            key = self._lineage().key(dimension)
            row = (self._next_step(), sample.id, text_key(sample.text), rater, key, scale, stored, now())
            self._database.query("INSERT INTO human_ratings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return row[0]

    def undo_rating(self, step: int) -> None:
        with self._database.transaction():
            self._next_step()
            self._database.query("DELETE FROM human_ratings WHERE id = ?", (step,))

    def imports(self) -> list[RatingsImport]:
        return [RatingsImport(**fields) for fields in json.loads(self._database.note(_IMPORTS) or "[]")]

    def add_import(self, file: str, merge: Merge, samples: Iterable[Sample], version: int) -> None:
        # Those in the `human_ratings` file stay with it, and follow its corrections.
        ratings, key = [*merge.taken, *(r for r in merge.unchanged if not r.row)], self._lineage().key
        texts, raters = _texts(samples, {r.sample_id for r in ratings}), sorted({r.rater for r in ratings})
        rows = [
            (r.sample_id, texts[r.sample_id], r.rater, key(r.dimension), r.scale, r.score, r.reason) for r in ratings
        ]
        with self._database.transaction():
            added = RatingsImport(self._next_step(), file, raters, len(merge.new), len(merge.changed), version, now())
            self._set_imports([*self.imports(), added])
            self._database.set_note(_rows_of(added.number), json.dumps(rows))

    def remove_import(self, number: int) -> None:
        with self._database.transaction():
            self._next_step()
            self._set_imports([own for own in self.imports() if own.number != number])
            self._database.query("DELETE FROM notes WHERE key = ?", (_rows_of(number),))

    def _set_imports(self, imports: Sequence[RatingsImport]) -> None:
        self._database.set_note(_IMPORTS, json.dumps([own._asdict() for own in imports]))

    def _given(self) -> list[Any]:
        """First to last: the sample, its text's key, the rater, the dimension, the scale, the score and the reason."""
        rows = self._database.query("SELECT id, sample, text, rater, dimension, scale, score FROM human_ratings")
        steps = {
            step: [(*row, json.loads(score) if isinstance(score, str) else score, "")] for step, *row, score in rows
        }
        steps |= {own.number: json.loads(self._database.note(_rows_of(own.number)) or "[]") for own in self.imports()}
        return [row for step in sorted(steps) for row in steps[step]]

    def ratings(self, samples: Iterable[Sample]) -> list[HumanRating]:
        """Each person's latest word."""
        rows, name = self._given(), self._lineage().name
        texts = _texts(samples, {row[0] for row in rows})
        latest = {
            (id_, rater, key, scale): HumanRating(id_, rater, name(key), score, None, scale, reason)
            for id_, text, rater, key, scale, score, reason in rows
            if texts.get(id_) == text
        }
        return [rating for rating in latest.values() if rating.score is not None]

    def add_choice(self, a: Sample, b: Sample, rater: str, winner: Winner | None) -> None:
        row = (a.id, b.id, text_key(a.text), text_key(b.text), rater, winner, now())
        self._database.query("INSERT INTO human_comparisons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)

    def choices(self, samples: Iterable[Sample]) -> list[Comparison]:
        """Each person's latest word."""
        rows = self._database.query("SELECT a, b, text_a, text_b, rater, winner FROM human_comparisons ORDER BY id")
        texts = _texts(samples, {item for row in rows for item in row[:2]})
        latest = {
            (rater, *sorted([a, b])): Comparison(a, b, winner, rater, same_pair=pair_label(a, b))
            for a, b, text_a, text_b, rater, winner in rows
            if (texts.get(a), texts.get(b)) == (text_a, text_b)
        }
        return [comparison for comparison in latest.values() if comparison.winner]


def _rows_of(number: int) -> str:
    """The key of the note that holds an import's ratings."""
    return f"imported ratings {number}"


def _texts(samples: Iterable[Sample], ids: set[str]) -> dict[str, str]:
    return {sample.id: text_key(sample.text) for sample in samples if sample.id in ids}
