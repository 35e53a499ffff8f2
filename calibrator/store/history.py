"""Versions, runs, rounds, proposals, and openings of the sealed split."""

from typing import Any

from calibrator.core.errors import CalibratorError
from calibrator.core.lineage import Lineage, Origins
from calibrator.core.records import Proposal, Round, Run, Version, now
from calibrator.core.rubric import Rubric
from calibrator.files.kept_images import KeptImages
from calibrator.store.database import Database
from calibrator.store.replies import SPLIT_FIXED


class History:
    def __init__(self, database: Database, images: KeptImages) -> None:
        self._database = database
        self._images = images
        self._lineage = Lineage()

    def versions(self) -> list[Version]:
        rows = self._database.query("SELECT json FROM versions ORDER BY number")
        return [Version.model_validate_json(text) for (text,) in rows]

    def latest_number(self) -> int:
        return self._last("versions", "number")

    def version(self, number: int | None = None) -> Version:
        """By default, the current one."""
        latest = self.latest_number()
        number = latest if number is None else number
        if not 1 <= number <= latest:
            raise CalibratorError(f"There is no version {number}: the latest is {latest}.")
        [(text,)] = self._database.query("SELECT json FROM versions WHERE number = ?", (number,))
        return Version.model_validate_json(text)

    def lineage(self) -> Lineage:
        if len(self._lineage.rubrics) != self.latest_number():
            versions = self.versions()
            self._lineage = Lineage([own.rubric for own in versions], [own.rated_as for own in versions])
        return self._lineage

    def next_version(self, rubric: Rubric, origins: Origins | None = None, **details: Any) -> Version:
        """As it would be added. `origins` are for dimensions whose earlier names are known and need no guess."""
        parent = self.latest_number()
        trials = details.get("evidence", {})
        fitted = {name: alignment for trial in trials.values() for name, alignment in trial.refitted.items()}
        fitted |= {name: trial.alignment for name, trial in trials.items() if trial.alignment}
        inherited = self.version(parent).alignment if parent else {}
        kept = {name: alignment for name, alignment in (inherited | fitted).items() if name in rubric.names}
        derived = {"alignment": kept, "rated_as": self.lineage().next_keys(rubric, origins)}
        return Version(number=parent + 1, parent=parent or None, rubric=rubric, **(derived | details))

    def add_version(self, rubric: Rubric, **details: Any) -> Version:
        for image in () if self._database.read_only else rubric.images:
            self._images.keep(image)
        with self._database.transaction() as connection:
            version = self.next_version(rubric, **details)
            connection.execute("INSERT INTO versions VALUES (?, ?)", (version.number, version.model_dump_json()))
        return version

    def latest_run(self) -> Run | None:
        rows = self._database.query("SELECT json FROM runs ORDER BY id DESC LIMIT 1")
        return Run.model_validate_json(rows[0][0]) if rows else None

    def runs(self) -> list[Run]:
        return [Run.model_validate_json(text) for (text,) in self._database.query("SELECT json FROM runs ORDER BY id")]

    def finished_run(self, version: Version) -> Run | None:
        """The latest that ended on this version, or on an earlier one under which every rating is the same."""
        ended = (run for run in reversed(self.runs()) if run.sealed and run.version <= version.number)
        return next(
            (run.carried_to(version.number) for run in ended if version.rates_like(self.version(run.version))), None
        )

    def run(self, number: int) -> Run:
        [(text,)] = self._database.query("SELECT json FROM runs WHERE id = ?", (number,))
        return Run.model_validate_json(text)

    def save_run(self, run: Run, **changes: object) -> Run:
        with self._database.transaction() as connection:
            run = run.model_copy(update={"id": run.id or self._last("runs") + 1, **changes})
            connection.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (run.id, run.model_dump_json()))
        return run

    def rounds(self, run: int) -> list[Round]:
        rows = self._database.query("SELECT json FROM rounds WHERE run = ? ORDER BY number", (run,))
        return [Round.model_validate_json(text) for (text,) in rows]

    def save_round(self, measured: Round) -> None:
        row = (measured.run, measured.number, measured.model_dump_json())
        self._database.query("INSERT OR REPLACE INTO rounds VALUES (?, ?, ?)", row)

    def proposals(self, run: int | None = None) -> list[Proposal]:
        rows = self._database.query("SELECT json FROM proposals WHERE run = coalesce(?, run) ORDER BY id", (run,))
        return [Proposal.model_validate_json(text) for (text,) in rows]

    def save_proposal(self, proposal: Proposal, **changes: object) -> Proposal:
        with self._database.transaction() as connection:
            proposal = proposal.model_copy(update=changes)
            proposal.id = proposal.id or self._last("proposals") + 1
            row = (proposal.id, proposal.run, proposal.model_dump_json())
            connection.execute("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?)", row)
        return proposal

    def last_measured_version(self) -> int | None:
        rows = self._database.query(
            "SELECT json_extract(json, '$.version') FROM rounds ORDER BY run DESC, number DESC LIMIT 1"
        )
        return rows[0][0] if rows else None

    def has_used_the_split(self) -> bool:
        """Whether a round or a person's own edit has been scored on it."""
        return bool(self._database.note(SPLIT_FIXED) or self._database.query("SELECT 1 FROM rounds LIMIT 1"))

    def stamp(self) -> object:
        """Changes whenever there is a new version, round or outcome to show."""
        run = self.latest_run()
        rounds = self._database.query("SELECT count(*) FROM rounds")[0][0]
        return self.latest_number(), rounds, run and (run.id, run.status)

    def open_sealed(self, look: str, cause: str) -> int:
        """Counts a look at the sealed split. Repeating the same look reveals nothing, so it counts once."""
        self._database.query("INSERT OR IGNORE INTO openings VALUES (?, ?, ?)", (look, cause, now()))
        return self.openings()

    def openings(self) -> int:
        return int(self._database.query("SELECT count(*) FROM openings")[0][0])

    def was_opened(self, look: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM openings WHERE hash = ?", (look,)))

    def _last(self, table: str, column: str = "id") -> int:
        return int(self._database.query(f"SELECT coalesce(max({column}), 0) FROM {table}")[0][0])
