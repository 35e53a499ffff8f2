"""The split of each text, group and id that has been dealt."""

from collections.abc import Iterable

from calibrator.core.sample import Split
from calibrator.store.database import Database


class SavedSplits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Split]:
        return dict(self._database.query("SELECT key, split FROM splits"))

    def add(self, rows: Iterable[tuple[str, Split]]) -> None:
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO splits VALUES (?, ?)", rows)

    def clear(self) -> None:
        self._database.query("DELETE FROM splits")
