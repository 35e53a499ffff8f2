"""The one front door, for the command line, the app and Python callers alike."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from calibrator.diff import Change, rubric_changes
from calibrator.errors import CalibratorError, ProjectBusy
from calibrator.export.provenance import Source
from calibrator.export.ratings import as_csv
from calibrator.export.rubrics import FORMATS, Exported, choose_format, render
from calibrator.files.rubrics import load_rubric
from calibrator.files.text import write_atomically
from calibrator.listener import Listener
from calibrator.model import digest
from calibrator.project import SETTINGS_FILE, STATE_FOLDER, Settings, load_settings, save_settings
from calibrator.ratings import Rating, Ratings
from calibrator.records import AUTO, Decision, JudgeTest, Proposal, Run, Trial, Version
from calibrator.rubric import Dimension, Rubric
from calibrator.spending import Estimate, Spend
from calibrator.stats.summary import Summary, summarise
from calibrator.store.batches import Batches
from calibrator.store.database import Database
from calibrator.store.history import History
from calibrator.store.lock import ProjectLock
from calibrator.store.people import People, check_people, ratings_in_file, save_rating
from calibrator.store.replies import Replies
from calibrator.store.rubric_file import Choice, read_rubric_file

if TYPE_CHECKING:
    from calibrator.export.scores import Written
    from calibrator.files.comparisons import Winner
    from calibrator.judges.backend import Backend
    from calibrator.judges.batch import BatchScoring
    from calibrator.loop.drift import Drift
    from calibrator.loop.study import Study
    from calibrator.pairwise.judging import Judging
    from calibrator.pairwise.report import Report
    from calibrator.scoring import Scoring

Reviewer = Callable[[Proposal], Decision | None]
"""Decides on a proposal, or returns None to leave it waiting."""


def person() -> str:
    """The name under which a person's decisions are recorded."""
    name = os.environ.get("USER") or os.environ.get("USERNAME")
    return name if name and name != AUTO else "person"


def approve_if_better(proposal: Proposal) -> Decision:
    better = proposal.trial is not None and proposal.trial.verdict == "better"
    return Decision(proposal=proposal.id, action="approve" if better else "reject", by=AUTO)


class Workbench:
    def __init__(
        self,
        folder: str | Path = ".",
        listener: Listener | None = None,
        backends: "Mapping[str, Backend] | None" = None,
        settings: Settings | None = None,
    ) -> None:
        """`backends` answer for the models that they are keyed by. `settings` stand in for the folder's own."""
        self.folder = Path(folder)
        self.settings = settings or load_settings(self.folder)
        self.listener = listener or Listener()
        self._backends = backends or {}
        self.database = Database(self.folder / STATE_FOLDER / "store.db")
        self._history = History(self.database)
        self.lock = ProjectLock(self.folder / STATE_FOLDER)

    @cached_property
    def study(self) -> "Study":
        from calibrator.loop.study import Study

        return Study(self.folder, self.settings, self.database, self.listener, self._backends)

    def read_rubric_file(self, choice: Choice | None = None) -> None:
        """Takes in hand edits. Raises EditsWouldBeLost if that needs a `choice`: to use the file or ignore it."""
        with self.lock.held():
            read_rubric_file(self.database, self.folder / self.settings.rubric, person(), choice)

    @contextmanager
    def _writing(self, own_edit: Rubric | None = None) -> Iterator[None]:
        """An `own_edit` that was made in the rubric file itself is not taken in ahead of its trial."""
        with self.lock.held():
            if not (own_edit and self._history.latest_number() and own_edit == self._rubric_in_file()):
                self.read_rubric_file()
            yield

    @contextmanager
    def _paying(self, own_edit: Rubric | None = None) -> Iterator[None]:
        """Live calls know nothing of pending batches: neither their requests nor their share of the budget."""
        with self._writing(own_edit):
            Batches(self.database).refuse_if_pending()
            yield

    def _rubric_in_file(self) -> Rubric:
        return load_rubric(self.folder / self.settings.rubric)

    def catch_up(self) -> CalibratorError | None:
        """For reading: takes in hand edits when that is safe, and otherwise returns what stands in the way."""
        if not self._history.latest_number():
            self.read_rubric_file()
            return None
        try:
            with suppress(ProjectBusy), self.lock.held(wait=0):
                self.read_rubric_file()
        except CalibratorError as error:
            return error
        return None

    def _catch_up(self) -> None:
        if problem := self.catch_up():
            self.listener.warning(f"The rubric file is left out for now. {problem}")

    def change_settings(self, **changes: object) -> None:
        """Rewrites the settings file. Open the project again to use the new settings."""
        with self.lock.held():
            save_settings(self.folder, load_settings(self.folder), **changes)

    def test_judges(self) -> list[JudgeTest]:
        """Has each judge score one sample. One judge's failure does not hide the others' results."""
        with self._paying():
            return self.study.test_judges()

    # The loop

    def run(self, approve: Literal["auto", "later"] | Reviewer = "later") -> Run:
        """Starts or resumes the loop. A finished run with nothing changed is returned as it stands."""
        from calibrator.loop import runs

        reviewer = approve if callable(approve) else {"auto": approve_if_better, "later": None}[approve]
        with self._paying():
            return runs.run(self.study, reviewer)

    def estimate_run(self) -> Estimate:
        """What `run` would cost, with no call made."""
        from calibrator.loop import estimates, fitness

        self._catch_up()
        fitness.check_fit(self.study, self._history.version().rubric)
        return estimates.estimate_run(self.study)

    def retry_failed(self) -> None:
        """From now on, asks once more for each rating whose stored replies were all unreadable."""
        self.study.panel.retry_failed = True

    def current_run(self) -> Run | None:
        """The latest run, if it still speaks for today's rubric, judges and samples."""
        self._catch_up()
        return self.study.current_run()

    def waiting(self) -> list[Proposal]:
        run = self.current_run()
        return [p for p in self._history.proposals(run.id) if p.status == "waiting"] if run else []

    def proposal(self, number: int) -> Proposal:
        """A waiting proposal."""
        from calibrator.loop import runs

        return runs.waiting_proposal(self.study, self.current_run(), number)

    def approve(self, proposal: int) -> Proposal:
        return self.decide(Decision(proposal=proposal, action="approve", by=person()))

    def reject(self, proposal: int, reason: str = "") -> Proposal:
        return self.decide(Decision(proposal=proposal, action="reject", by=person(), reason=reason))

    def revise(self, proposal: int, revision: Dimension) -> Proposal:
        """The revision is tried, and then waits for review as a proposal of its own."""
        return self.decide(Decision(proposal=proposal, action="revise", by=person(), revision=revision))

    def decide(self, decision: Decision) -> Proposal:
        from calibrator.loop import runs

        with self._paying():
            return runs.decide(self.study, decision)

    # The user's own edits

    def try_rubric(self, rubric: Rubric) -> dict[str, Trial]:
        """A trial of each dimension that judges would see differently from the current version."""
        from calibrator.loop.trials import try_own_edit

        with self._paying(rubric):
            self.listener.estimated(self.estimate_trial(rubric))
            return try_own_edit(self.study, rubric)

    def estimate_trial(self, rubric: Rubric) -> Estimate:
        from calibrator.loop.estimates import estimate_trial

        return estimate_trial(self.study, rubric)

    def keep(self, rubric: Rubric, evidence: Mapping[str, Trial] | None = None, edit: str = "") -> Version:
        """Makes the user's own edit the current version."""
        with self._writing(rubric):
            current = self._history.version()
            if rubric == current.rubric:
                return current
            changed = dict.fromkeys(c.dimension or c.place for c in rubric_changes(current.rubric, rubric))
            return self._history.add_version(
                rubric,
                origin="person",
                edit=edit or f"Own edit to {', '.join(changed) or 'the rubric'}",
                approver=person(),
                evidence=evidence or {},
                overruled=any(trial.verdict != "better" for trial in (evidence or {}).values()),
            )

    # Scoring

    def ratings(self, version: int | None = None, samples: Path | None = None) -> Iterator[Rating]:
        """Every judge's ratings of the project's samples, or of another file with the same columns."""
        with self._paying():
            for part in self._scoring(version, samples).parts():
                yield from part

    def _scoring(self, version: int | None, samples: Path | None) -> "Scoring":
        from calibrator.scoring import Scoring

        return Scoring(self.study, self._history.version(version).rubric, samples)

    def _batch_scoring(self, version: int | None, samples: Path | None) -> "BatchScoring":
        from calibrator.judges.batch import BatchScoring

        return BatchScoring(self.study, self._history.version(version).rubric, samples, self._backends)

    def estimate_scoring(
        self, version: int | None = None, samples: Path | None = None, batch: bool = False
    ) -> Estimate:
        self._catch_up()
        return (self._batch_scoring if batch else self._scoring)(version, samples).estimate

    def stored_ratings(self, dimension: str, version: int | None = None) -> Ratings:
        """What has been asked so far, with no new call. Sealed samples are left out until the run has ended."""
        return self.study.stored_ratings(self._history.version(version), [dimension])

    def stored_scores(self, version: int | None = None) -> Ratings:
        """Like `stored_ratings`, for every dimension, judged and computed."""
        return self.study.stored_scores(self._history.version(version))

    def score(
        self, out: Path, version: int | None = None, samples: Path | None = None, wide: bool = False
    ) -> "Written":
        """Writes ratings to a file and, if the rubric declares a total, the totals beside it."""
        with self._paying():
            return self._write(self._scoring(version, samples), out, version, samples, wide)

    def score_in_batches(
        self, out: Path, version: int | None = None, samples: Path | None = None, wide: bool = False
    ) -> "Written":
        """Like `score`, through batch services. Until the file is written, tells only how many are `pending`."""
        from calibrator.export.scores import Written
        from calibrator.judges.batch import StillPending

        with self._writing():
            with suppress(StillPending):
                return self._write(self._batch_scoring(version, samples), out, version, samples, wide)
            pending = sum(batch.lines for batch in Batches(self.database).pending())
            return Written(self._history.version(version).number, pending=pending)

    def abandon_batches(self) -> None:
        """Forgets the pending batches, for when they can no longer be collected."""
        with self.lock.held():
            for batch in Batches(self.database).abandon():
                self.listener.warning(
                    f"Gave up {batch.remote_id or batch.name} of {batch.judge.name!r}. The provider may still run "
                    "it and charge for it: cancel it there, and delete its files."
                )

    def _write(self, scoring: "Scoring", out: Path, version: int | None, samples: Path | None, wide: bool) -> "Written":
        from calibrator.export.scores import totals_path, write_scores

        self._protect_inputs(out, samples)
        if scoring.rubric.total:
            self._protect_inputs(totals_path(out), samples)
        judges = self.study.panel.names
        return write_scores(scoring.parts(), self._history.version(version), out, judges, scoring.count_samples, wide)

    def _protect_inputs(self, out: Path, *others: Path | None) -> None:
        settings = self.settings
        own = (
            self.folder / name
            for name in (SETTINGS_FILE, settings.rubric, settings.samples.path, settings.human_ratings)
            if name
        )
        if any(path and path.exists() and out.exists() and out.samefile(path) for path in (*own, *others)):
            raise CalibratorError(
                f"{out} is one of your input files, which are never overwritten. Choose another name."
            )

    def spend(self, after: int = 0) -> list[Spend]:
        """By judge and purpose, for the replies stored since `mark()` returned `after`."""
        return self.study.caller.spend(after)

    def mark(self) -> int:
        return Replies(self.database).last_id()

    # After a run

    def report(self, out: str | Path | None = None) -> str:
        """The project as one offline HTML page, with no call made."""
        from calibrator.export.report import render

        self._catch_up()
        page = render(self.study)
        if out:
            self._protect_inputs(Path(out))
            if Path(out).suffix.lower() not in (".html", ".htm"):
                raise CalibratorError(f"{out}: the report is HTML, so end its name in .html. A browser can print it.")
            with write_atomically(Path(out)) as temporary:
                temporary.write_text(page, encoding="utf-8")
        return page

    def check(self, version: int | None = None, samples: int | None = None) -> "Drift":
        """Asks the judges afresh about the check split, or `samples` of it, and compares with their stored scores."""
        from calibrator.loop.drift import DriftCheck

        with self._paying():
            return DriftCheck(self.study, self._history.version(version), samples).run()

    def estimate_check(self, version: int | None = None, samples: int | None = None) -> Estimate:
        from calibrator.loop.drift import DriftCheck

        frozen = self.version(version)
        return DriftCheck(self.study, frozen, samples).estimate

    # Pairs

    def pairwise(self, version: int | None = None, pairs: int | None = None) -> "Judging":
        """The pairs that `compare` would ask about, and their estimate. Each sample is in about `pairs` of them."""
        from calibrator.pairwise.judging import Judging

        return Judging(self.study, self.version(version).rubric, pairs)

    def compare(self, out: Path | None = None, version: int | None = None, pairs: int | None = None) -> "Report":
        """Has the judges choose between samples, and writes every comparison to `out`."""
        from calibrator.export.ratings import check_name, save_table
        from calibrator.files.comparisons import Comparison

        if out:
            self._protect_inputs(out)
            check_name(out)
        with self._paying():
            self.pairwise(version, pairs).ask()
            report = self.comparison_report(version, pairs)
        if out:
            save_table(out, Comparison._fields, report.comparisons)
        return report

    def comparison_report(self, version: int | None = None, pairs: int | None = None) -> "Report":
        """On what judges and people have compared so far, with no new call."""
        from calibrator.pairwise.people import stored_choices
        from calibrator.pairwise.report import report_on
        from calibrator.totals import panel_totals

        judging = self.pairwise(version, pairs)
        comparisons = [*judging.recall(), *stored_choices(self.study)]
        totals = panel_totals(judging.rubric, self.stored_scores(version)) if comparisons else {}
        return report_on(comparisons, totals, self.study.panel.names)

    def prefer(self, a: str, b: str, winner: "Winner | None", rater: str | None = None) -> None:
        """Records a person's own choice between two samples. A winner of None withdraws it."""
        from calibrator.pairwise.people import save_choice

        with self._writing():
            save_choice(self.study, a, b, winner, rater or person())

    # People

    def rate(self, sample_id: str, dimension: str, score: int | None, rater: str | None = None) -> None:
        """Records a person's own rating. A score of None withdraws it."""
        sample = next((sample for sample in self.study.samples if sample.id == sample_id), None)
        if sample is None:
            raise CalibratorError(f"The project has no sample {sample_id!r}. Ids are text, as in the samples file.")
        with self._writing():
            save_rating(
                self.database, sample, rater or person(), self._history.version().rubric.dimension(dimension), score
            )

    def import_ratings(self, path: Path) -> None:
        """Copies a file of people's ratings into the project, as its `human_ratings`."""
        with self._writing():
            rubric = self._history.version().rubric
            check_people(People(ratings_in_file(path, rubric.names), Path(path.name)), rubric, self.study.samples)
            name = f"people-{digest(path.read_bytes().hex())[:6]}{path.suffix.lower()}"
            with write_atomically(self.folder / name) as temporary:
                shutil.copyfile(path, temporary)
            self.change_settings(human_ratings=name)

    def people_summary(self) -> bytes:
        """As CSV: for each rated sample and dimension, the raters' count, mean, median, deviation and range."""
        rows = []
        for dimension in self._history.version().rubric.dimensions:
            _, scores = self.study.people.scores(dimension, self.study.samples)
            if scores is not None:
                figures = zip(self.study.samples, *(column.tolist() for column in summarise(scores)), strict=True)
                rows += [(sample.id, dimension.name, *row) for sample, *row in figures if row[0]]
        return as_csv(("sample_id", "dimension", *Summary._fields), rows)

    # Versions

    def history(self) -> list[Version]:
        self._catch_up()
        return self._history.versions()

    def version(self, number: int | None = None) -> Version:
        self._catch_up()
        return self._history.version(number)

    def diff(self, old: int = 1, new: int | None = None) -> list[Change]:
        return rubric_changes(self.version(old).rubric, self._history.version(new).rubric)

    def revert(self, number: int) -> Version:
        """Adds a version equal to an earlier one. Nothing is deleted."""
        with self._writing():
            rubric, current = self._history.version(number).rubric, self._history.version()
            if rubric == current.rubric:
                return current
            return self._history.add_version(
                rubric, origin="revert", edit=f"Back to version {number}", approver=person()
            )

    def exported(self, version: int | None = None, format: str = "yaml") -> Exported:
        """A version as a file's name and bytes, with notes on what the format cannot hold."""
        source = Source(self.version(version), self.settings, self._history.runs())
        return render(source, choose_format(format, None))

    def export(self, version: int | None = None, format: str | None = None, out: Path | None = None) -> str | bytes:
        """Text, or bytes for a workbook. The format is by default the one that `out` ends in, else YAML."""
        format = choose_format(format, out)
        exported = self.exported(version, format)
        if out:
            self._protect_inputs(out)
            with write_atomically(out) as temporary:
                temporary.write_bytes(exported.data)
        for note in exported.notes:
            self.listener.warning(note)
        return exported.data.decode("utf-8-sig") if FORMATS[format].is_text else exported.data
