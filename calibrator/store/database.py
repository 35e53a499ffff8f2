"""The SQLite file: its format, its migrations, and transactions that are safe across threads."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from calibrator.errors import CalibratorError

# One script for each format version. A released script is never edited: add the next one.
MIGRATIONS = (
    """
    CREATE TABLE frames (hash TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE messages (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
    CREATE TABLE replies (
        id INTEGER PRIMARY KEY, frame TEXT NOT NULL, message TEXT NOT NULL,
        replicate INTEGER NOT NULL, attempt INTEGER NOT NULL,
        content TEXT, finish_reason TEXT, probabilities TEXT, pieces TEXT, error TEXT,
        dropped TEXT NOT NULL, prompt_tokens INTEGER, completion_tokens INTEGER, cost REAL,
        judge TEXT NOT NULL, purpose TEXT NOT NULL, created TEXT NOT NULL
    );
    CREATE INDEX replies_by_request ON replies (frame, replicate, attempt, message);
    CREATE TABLE batches (
        name TEXT PRIMARY KEY, judge TEXT NOT NULL, dropped TEXT NOT NULL, lines INTEGER NOT NULL,
        most_tokens INTEGER NOT NULL, most_dollars REAL NOT NULL,
        input_file TEXT, offered REAL, remote_id TEXT, leftovers TEXT
    );
    CREATE TABLE batch_lines (
        id TEXT PRIMARY KEY, frame TEXT NOT NULL, message TEXT NOT NULL,
        replicate INTEGER NOT NULL, attempt INTEGER NOT NULL, batch TEXT, failures INTEGER NOT NULL
    );
    CREATE INDEX batch_lines_by_batch ON batch_lines (batch);
    CREATE TABLE splits (key TEXT PRIMARY KEY, split TEXT NOT NULL);
    CREATE TABLE versions (number INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE runs (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE rounds (run INTEGER, number INTEGER, json TEXT NOT NULL, PRIMARY KEY (run, number));
    CREATE TABLE proposals (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, json TEXT NOT NULL);
    CREATE TABLE openings (hash TEXT PRIMARY KEY, cause TEXT NOT NULL, created TEXT NOT NULL);
    CREATE TABLE human_ratings (
        id INTEGER PRIMARY KEY, sample TEXT NOT NULL, text TEXT NOT NULL, rater TEXT NOT NULL,
        dimension TEXT NOT NULL, scale TEXT NOT NULL, score REAL, created TEXT NOT NULL
    );
    CREATE TABLE embeddings (model TEXT, text TEXT, vector BLOB NOT NULL, PRIMARY KEY (model, text));
    CREATE TABLE human_comparisons (
        id INTEGER PRIMARY KEY, a TEXT NOT NULL, b TEXT NOT NULL, text_a TEXT NOT NULL, text_b TEXT NOT NULL,
        rater TEXT NOT NULL, winner TEXT, created TEXT NOT NULL
    );
    CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TRIGGER versions_are_immutable BEFORE UPDATE ON versions
        BEGIN SELECT RAISE(ABORT, 'versions are immutable'); END;
    """,
    """
    ALTER TABLE replies ADD COLUMN model TEXT;
    ALTER TABLE replies ADD COLUMN sent TEXT;
    """,
)


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise CalibratorError(
            f"{path}: {error}. What was stored before is untouched. Check the disk's free space and "
            "the folder's permissions, then run the command again."
        ) from error


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        with storage_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        if self._format() > len(MIGRATIONS):
            raise CalibratorError(
                f"{path} was written by a newer Calibrator (format {self._format()}; this one reads up to "
                f"{len(MIGRATIONS)}). Upgrade Calibrator to open it."
            )
        # In WAL mode a commit survives a killed process without waiting for the disk.
        self.query("PRAGMA journal_mode = WAL")
        self.query("PRAGMA synchronous = NORMAL")
        if self._format() < len(MIGRATIONS):
            self._migrate()

    def _format(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        with self.transaction() as connection:
            # Statement by statement, because executescript would end the transaction.
            for script in MIGRATIONS[self._format() :]:
                for statement in script.split(";\n"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._lock, storage_errors(self.path):
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. A nested transaction joins the outer one."""
        with self._lock, storage_errors(self.path):
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def note(self, key: str) -> str | None:
        rows = self.query("SELECT value FROM notes WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def set_note(self, key: str, value: str) -> None:
        self.query("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, value))

    def close(self) -> None:
        with self._lock:
            self._connection.close()
