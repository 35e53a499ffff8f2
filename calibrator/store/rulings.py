"""The owner's rulings, and what the proposer last wished to ask. They are few, so each kind is one note."""

from collections.abc import Callable, Collection, Sequence

from pydantic import TypeAdapter

from calibrator.core.rulings import Advice, Ruling
from calibrator.store.database import Database
from calibrator.store.history import History

_RULINGS = TypeAdapter(list[Ruling])


class Rulings:
    def __init__(self, database: Database, history: History) -> None:
        self._database = database
        self._lineage = history.lineage

    def ever_given(self) -> list[Ruling]:
        return _renamed(_RULINGS.validate_json(self._database.note("rulings") or "[]"), self._lineage().name)

    def _save(self, rulings: Sequence[Ruling]) -> None:
        self._database.set_note("rulings", _RULINGS.dump_json(_renamed(rulings, self._lineage().key)).decode())

    def all(self) -> list[Ruling]:
        """First to last, with those that a later one replaced, and without those that were withdrawn."""
        return [ruling for ruling in self.ever_given() if not ruling.withdrawn]

    def withdraw(self, ids: Collection[int]) -> None:
        with self._database.transaction():
            rulings = [r.model_copy(update={"withdrawn": True}) if r.id in ids else r for r in self.ever_given()]
            self._save(rulings)

    def add(self, rulings: Sequence[Ruling]) -> None:
        with self._database.transaction():
            earlier = self.ever_given()
            added = [ruling.model_copy(update={"id": n}) for n, ruling in enumerate(rulings, len(earlier) + 1)]
            self._save(earlier + added)

    def advice(self, dimension: str) -> Advice:
        return Advice.model_validate_json(self._database.note(self._advice_on(dimension)) or "{}")

    def save_advice(self, dimension: str, advice: Advice) -> None:
        self._database.set_note(self._advice_on(dimension), advice.model_dump_json())

    def _advice_on(self, dimension: str) -> str:
        return f"advice on {self._lineage().key(dimension)}"


def _renamed(rulings: Sequence[Ruling], rename: Callable[[str], str]) -> list[Ruling]:
    return [r.model_copy(update={"answer": r.answer._replace(dimension=rename(r.answer.dimension))}) for r in rulings]
