"""The owner's rulings, and what the proposer last wished to ask. They are few, so each kind is one note."""

from collections.abc import Collection, Sequence

from pydantic import TypeAdapter

from calibrator.core.rulings import Advice, Ruling
from calibrator.store.database import Database

_RULINGS = TypeAdapter(list[Ruling])


class Rulings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ever_given(self) -> list[Ruling]:
        return _RULINGS.validate_json(self._database.note("rulings") or "[]")

    def all(self) -> list[Ruling]:
        """First to last, with those that a later one replaced, and without those that were withdrawn."""
        return [ruling for ruling in self.ever_given() if not ruling.withdrawn]

    def withdraw(self, ids: Collection[int]) -> None:
        with self._database.transaction():
            rulings = [r.model_copy(update={"withdrawn": True}) if r.id in ids else r for r in self.ever_given()]
            self._database.set_note("rulings", _RULINGS.dump_json(rulings).decode())

    def add(self, rulings: Sequence[Ruling]) -> None:
        with self._database.transaction():
            earlier = self.ever_given()
            added = [ruling.model_copy(update={"id": n}) for n, ruling in enumerate(rulings, len(earlier) + 1)]
            self._database.set_note("rulings", _RULINGS.dump_json(earlier + added).decode())

    def advice(self, dimension: str) -> Advice:
        return Advice.model_validate_json(self._database.note(f"advice on {dimension}") or "{}")

    def save_advice(self, dimension: str, advice: Advice) -> None:
        self._database.set_note(f"advice on {dimension}", advice.model_dump_json())
