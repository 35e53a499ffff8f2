"""A copy of the store for other people, and the rewriting that takes private details out of it."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from calibrator.core.ratings import cause_of
from calibrator.core.settings import public_name
from calibrator.core.spending import Purpose
from calibrator.core.strict import digest
from calibrator.store.database import Database

_RECORDS = ("versions", "runs", "rounds", "proposals")
_NO_RESULTS = ("batches", "batch_lines", "embeddings")
_PASSING_NOTES = ("job", "pause", "draft", "draft brief", "draft of %", "served %", "room %", "agreed to %", "batch%")
_HASH = re.compile(r"\b[0-9a-f]{32}\b")


class PassingOn:
    def __init__(self, database: Database) -> None:
        self._database = database

    def copy_to(self, state_folder: Path) -> None:
        state_folder.mkdir()
        self._database.query("VACUUM INTO ?", (str(state_folder / self._database.path.name),))

    def messages_only_for(self, purpose: Purpose) -> set[str]:
        """By their hashes."""
        query = "SELECT message FROM replies GROUP BY message HAVING min(purpose = ?)"
        return {message for (message,) in self._database.query(query, (purpose.label,))}

    def blank(self, messages: Collection[str]) -> None:
        """Only for a copy. Of these messages and their replies, it keeps the dates, tokens and cost alone."""
        among, hashes = "IN (SELECT value FROM json_each(?))", (json.dumps(list(messages)),)
        with self._database.transaction() as connection:
            connection.execute(f"DELETE FROM messages WHERE hash {among}", hashes)
            connection.execute(
                f"UPDATE replies SET message = '', content = NULL, probabilities = NULL, pieces = NULL "
                f"WHERE message {among}",
                hashes,
            )

    def withhold(self, public: Callable[[dict[str, Any]], dict[str, Any]], redact: Callable[[str], str]) -> None:
        """Only for a copy. Each reply moves to the key that it would have had under its judge's `public` settings."""

        def frame(record: str) -> str:
            return json.dumps(public(json.loads(record)), ensure_ascii=False, sort_keys=True)

        def sentences(fields: dict[str, Any]) -> dict[str, Any]:
            return fields | {"sentence": redact(fields["sentence"])} if "sentence" in fields else fields

        with self._database.transaction() as connection:
            for table in _NO_RESULTS:
                connection.execute(f"DELETE FROM {table}")
            connection.executemany("DELETE FROM notes WHERE key LIKE ?", [(key,) for key in _PASSING_NOTES])
            frames = {old: frame(record) for old, record in connection.execute("SELECT hash, json FROM frames")}
            keys = {old: digest(record) for old, record in frames.items()}
            connection.execute("DELETE FROM frames")
            connection.executemany("INSERT INTO frames VALUES (?, ?)", zip(keys.values(), frames.values(), strict=True))
            for name, function in (
                ("moved", keys.get),
                ("redact", lambda text: text and redact(text)),
                ("cause", lambda error: error and cause_of(error)),
                ("public", lambda model: model and public_name(model)),
            ):
                connection.create_function(name, 1, function)
            connection.execute(
                "UPDATE replies SET frame = moved(frame), content = redact(content), error = redact(cause(error)), "
                "model = redact(public(model))"
            )
            connection.execute("UPDATE messages SET text = redact(text)")
            self._rewrite_records(lambda text: json.dumps(json.loads(text, object_hook=sentences), ensure_ascii=False))

    def rename_hashes(self, renamed: Mapping[str, str]) -> None:
        """Only for a copy, so that its results still speak for the same judges under their public settings."""

        def rename(text: str) -> str:
            return _HASH.sub(lambda found: renamed.get(found[0], found[0]), text)

        with self._database.transaction() as connection:
            connection.create_function("rename", 1, rename)
            connection.execute("UPDATE OR REPLACE openings SET hash = rename(hash)")
            connection.execute("UPDATE OR REPLACE notes SET key = rename(key)")
            self._rewrite_records(rename)

    def wipe_free_pages(self) -> None:
        """What was deleted stays in the file until it is written afresh."""
        self._database.query("VACUUM")

    def _rewrite_records(self, rewrite: Callable[[str], str]) -> None:
        """By replacing rows, since a version cannot be updated. The JSON is each table's last column."""
        for table in _RECORDS:
            for *place, record in self._database.query(f"SELECT * FROM {table}"):
                marks = ", ".join("?" * (len(place) + 1))
                self._database.query(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", (*place, rewrite(record)))
