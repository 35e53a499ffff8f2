"""Which stored results still speak for the project, and which of them may be shown."""

from collections.abc import Sequence
from functools import cached_property

from calibrator.core.ratings import Ratings
from calibrator.core.records import Round, Run, Version
from calibrator.core.sample import Sample
from calibrator.core.settings import Budget, Judge
from calibrator.core.strict import digest
from calibrator.judging.panel import Assignment, Panel
from calibrator.project.aligning import as_asked
from calibrator.project.inputs import Inputs
from calibrator.project.splits import Splits
from calibrator.providers.identity import one_model_twice

_PACE = {"max_rounds", "patience"}
_BUDGET_REACHED, _MENDED_AFTER = "budget reached", "ratings mended after run"


class Evidence:
    def __init__(self, inputs: Inputs, splits: Splits, panel: Panel, proposer: Judge | None) -> None:
        self._inputs, self._splits, self._panel, self._proposer = inputs, splits, panel, proposer
        self._settings, self._history = inputs.settings, inputs.store.history

    @cached_property
    def _panel_hash(self) -> str:
        return digest(
            [self._settings.calls, *sorted(digest([judge.identity, judge.replicates]) for judge in self._panel.judges)]
        )

    @property
    def _goals(self) -> object:
        # Unless they are set, these are left out, as they are from the hashes in format 1.
        unset = {name for name in ("min_kappa", "min_agreed") if getattr(self._settings.stop, name) is None}
        goals = {"stop", "diagnosis", "seed", "target"}
        return self._settings.model_dump(include=goals, exclude={"stop": _PACE | unset})

    @property
    def terms(self) -> list[object]:
        """The settings, other than the input files, that a run's measurements rest on."""
        return [self._panel_hash, self._panel.names, self._goals]

    @property
    def hash(self) -> str:
        people = self._inputs.people.content_hash
        return digest([self._panel_hash, self._panel.names, self._splits.subset_hash, self._goals, people])

    @property
    def setup_hash(self) -> str:
        """Not of the subset, since a sample joins that when someone rates it."""
        samples = [self._inputs.samples_hash, self._settings.samples.limit]
        return digest([self._panel_hash, self._panel.names, samples, self._goals])

    @property
    def rules_hash(self) -> str:
        # At its default, `align` is left out, as it is from the hashes in format 1.
        default = {"align"} if self._settings.edits.align else set()
        rules = self._settings.model_dump(include={"stop": _PACE, "edits": True}, exclude={"edits": default})
        rulings = (ruling.id for ruling in self._inputs.store.rulings.all())
        return digest([rules, self._proposer and self._proposer.identity, *rulings])

    def _run_of_the_rubric(self) -> Run | None:
        """The latest run, unless the rubric has changed since in a way that alters ratings."""
        run = self._history.latest_run()
        if run is None or run.version == self._history.latest_number():
            return run
        then, now = self._history.version(run.version), self._history.version()
        return run.carried_to(now.number) if run.holds_for(then, now) else None

    def current_run(self) -> Run | None:
        """The latest run, if it still speaks for today's rubric, judges, samples and settings."""
        run = self._run_of_the_rubric()
        if run is None or run.evidence_hash != self.hash:
            return None
        if one_model_twice(self._panel.judges, self._inputs.store.replies):
            return None
        # Copies of exposed samples may have been found among the sealed ones since.
        if run.sealed and run.sealed.samples > len(self._splits.of("sealed")):
            return None
        note = self._inputs.store.note
        if run.sealed and (run.rules_hash != self.rules_hash or note(_MENDED_AFTER) == str(run.id)):
            return None
        reached = note(_BUDGET_REACHED) if run.status == "budget" else None
        if reached and self._settings.budget.is_above(Budget.model_validate_json(reached)):
            return run.model_copy(update={"status": None})
        return run

    def note_budget_reached(self) -> None:
        """Under a larger one, the run is merely unfinished."""
        self._inputs.store.set_note(_BUDGET_REACHED, self._settings.budget.model_dump_json())

    def note_mended_ratings(self, version: Version) -> None:
        """A finished run's figures were measured without them, so it is out of date."""
        run = self.current_run()
        if run and run.sealed and version.number in (run.version, run.sealed.first_version):
            self._inputs.store.set_note(_MENDED_AFTER, str(run.id))

    def run_behind_on_ratings(self) -> Run | None:
        """The latest run, if edits wait in it and nothing but people's ratings has changed since their trials."""
        run = self._run_of_the_rubric()
        if run is None or run.evidence_hash == self.hash:
            return None
        waits = any(proposal.status == "waiting" for proposal in self._history.proposals(run.id))
        return run if waits and run.setup_hash == self.setup_hash else None

    def comparable_rounds(self) -> list[Round]:
        """Without the runs on other judges or samples."""
        runs = (run for run in self._history.runs() if run.evidence_hash == self.hash)
        return [measured for run in runs for measured in self._history.rounds(run.id)]

    def stored_ratings(self, version: Version, names: Sequence[str]) -> Ratings:
        return self._panel.recall(Assignment(version.rubric, names, self.shown(version))).asked_only()

    def shown(self, version: Version) -> list[Sample]:
        """Without the sealed samples, until they have been opened for this version."""
        run = self.current_run()
        compared = run and run.sealed and version.number == run.sealed.first_version
        opened = compared or self._history.was_opened(self.look(version))
        return self._inputs.samples if opened else self._splits.unsealed()

    def look(self, version: Version) -> str:
        """Weights and grades change no rating, so a change to them is no new look. A change of samples is."""
        rubric, lines = version.rubric, [alignment.model_dump() for alignment in version.alignment.values()]
        judged = list(map(as_asked, rubric.dimensions))
        return digest([self._panel_hash, rubric.name, rubric.instructions, judged, self._inputs.texts_hash, *lines])

    def open_sealed(self, version: Version, cause: str) -> int:
        return self._history.open_sealed(self.look(version), cause)
