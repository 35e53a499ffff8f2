"""Embeddings, by model and text."""

import json
from collections.abc import Iterable

from calibrator.core.strict import digest
from calibrator.store.database import Database


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: str, vectors: Iterable[tuple[str, bytes]]) -> None:
        rows = [(model, digest(text), vector) for text, vector in vectors]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)

    def find(self, model: str, texts: Iterable[str]) -> dict[str, bytes]:
        by_hash = {digest(text): text for text in texts}
        query = "SELECT text, vector FROM embeddings WHERE model = ? AND text IN (SELECT value FROM json_each(?))"
        return {by_hash[key]: vector for key, vector in self._database.query(query, (model, json.dumps(list(by_hash))))}
