"""A project from Python. The command line and the app can open the same folder."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from calibrator.api import inputs
from calibrator.api.frames import agreement_frame, ratings_frame, results_frame
from calibrator.api.isolation import Warner, leaving_no_trace, worded_for_python
from calibrator.core.choice import JudgeChoice
from calibrator.core.drift import Drift
from calibrator.core.errors import CalibratorError
from calibrator.core.imports import RatingsImport
from calibrator.core.layout import Layout
from calibrator.core.records import Decision, Proposal, Run
from calibrator.core.results import Scored
from calibrator.core.rubric import Dimension, Rubric
from calibrator.export import worksheet
from calibrator.export.figures import Reproduction
from calibrator.files.anchor_images import read_anchor_images, write_with_images
from calibrator.files.kept_images import KeptImages
from calibrator.files.sample_preview import Preview, preview
from calibrator.files.settings import load_settings
from calibrator.files.yaml import validate
from calibrator.present.wording import split_suggestion
from calibrator.providers.function import JudgeFunction
from calibrator.workbench import Workbench, person
from calibrator.workbench.people import PEOPLE_COLUMNS
from calibrator.workbench.starters import create_project

Review = bool | str | Dimension | None
"""True approves. False rejects, and so does a reason. A dimension revises. None leaves it for later."""

CALLBACK = "callback"


class Project:
    @worded_for_python()
    def __init__(self, folder: Path | str = ".", *, functions: Sequence[JudgeFunction] = (), yes: bool = False) -> None:
        """`functions` are the project's judges that are Python functions. `yes` agrees to large estimates."""
        self._yes = yes
        self.folder = Path(folder)
        self._functions = functions
        self._opened: Workbench | None = None
        load_settings(self.folder)

    @classmethod
    @worded_for_python()
    def create(
        cls,
        folder: Path | str,
        rubric: inputs.RubricLike | None,
        samples: inputs.SamplesLike,
        judges: Sequence[inputs.JudgeLike],
        *,
        text: Sequence[str] | None = None,
        images: Sequence[str] = (),
        judged: str | None = None,
        id: str | None = None,
        group: str | None = None,
        encoding: str | None = None,
        reference: inputs.JudgeLike | None = None,
        yes: bool = False,
        **settings: Any,
    ) -> "Project":
        """Writes the rubric and the samples into a new folder. `settings` are those of calibrator.yaml.

        With a `rubric` of None, the project waits for `draft`.
        """
        with tempfile.TemporaryDirectory() as scratch, inputs.as_file(inputs.as_table(samples), images) as path:
            rubric_file = Path(rubric) if isinstance(rubric, Path | str) else Path(scratch, "rubric.yaml")
            read = None if rubric is None else inputs.as_rubric(rubric)
            if read and not isinstance(rubric, Path | str):
                write_with_images(read, rubric_file, KeptImages(Path(folder)).read)
            named = {"id": id, "judged": judged, "group": group, "encoding": encoding}
            source = inputs.as_source(path, text, images, named)
            inputs.say_what_was_read(preview(source), text is None and source.text not in inputs.USUAL_TEXT)
            settings |= {"reference": inputs.as_judge(reference)} if reference else {}
            panel = [inputs.as_judge(judge) for judge in judges]
            create_project(Path(folder), None if rubric is None else rubric_file, source, panel, **settings)
        return cls(folder, functions=[judge for judge in (*judges, reference) if callable(judge)], yes=yes)

    @contextmanager
    def _open(self, asks_judges: bool = False) -> Iterator[Workbench]:
        """Afresh each time, so that edits to the project's files are seen, except from inside a reviewing function."""
        if self._opened:
            yield self._opened
            return
        with leaving_no_trace():
            settings = load_settings(self.folder)
            judges = settings.raters
            revisions = {judge.model: judge.revision for judge in map(inputs.as_judge, self._functions)}
            current = [j.model_copy(update={"revision": revisions.get(j.model, j.revision)}) for j in judges]
            if asks_judges and current != list(judges):
                with closing(Workbench(self.folder)) as workbench:
                    reference = {"reference": current.pop()} if settings.reference else {}
                    workbench.change_settings(judges=current, **reference)
            with closing(
                Workbench(self.folder, Warner(self._yes), inputs.backends_of(self._functions, judges))
            ) as workbench:
                yield workbench

    def draft(
        self,
        about: str = "",
        *,
        files: Path | str | Sequence[Path | str] = (),
        marks: inputs.TableLike | None = None,
        proposer: inputs.JudgeLike | None = None,
        out: Path | str | None = None,
    ) -> Rubric:
        """Has the proposer write the project's first rubric, or else the file `out`. Edit it before you `run`.

        `files` are an assignment, a judge prompt or a promptfoo config. What was read from files, and what to check,
        come as warnings.
        """
        with self._open() as workbench:
            writer = inputs.as_judge(proposer) if proposer else None
            drafted = workbench.draft_rubric(inputs.as_brief(about, files, marks), writer, Path(out) if out else None)
            for note in filter(None, [drafted.read.get("Files"), drafted.read.get("Marks"), *drafted.notes]):
                workbench.listener.warning(note)
        return drafted.rubric

    def preview_draft(
        self,
        about: str = "",
        *,
        files: Path | str | Sequence[Path | str] = (),
        marks: inputs.TableLike | None = None,
        proposer: inputs.JudgeLike | None = None,
    ) -> dict[str, object]:
        """What `draft` would `read`, and its `estimate`, with no call made."""
        with self._open() as workbench:
            writer = inputs.as_judge(proposer) if proposer else None
            read, estimate = workbench.preview_draft(inputs.as_brief(about, files, marks), writer)
        return {"read": read, "estimate": estimate.as_json()}

    def preview(self, samples: inputs.SamplesLike | None = None) -> Preview:
        """What is read from the project's samples, or from others, with no call made."""
        with self._open() as workbench, _as_file(samples, workbench) as path:
            return workbench.preview(path)

    def estimate(self) -> pd.DataFrame:
        """What `run` would cost, by judge: the `first` scoring, and `at_most` the whole run."""
        with self._open() as workbench:
            parts = workbench.estimate_run()._asdict().items()
        return pd.DataFrame([{"part": part, **spend.as_json()} for part, spends in parts for spend in spends])

    def run(self, approve: Literal["auto", "later"] | Callable[[Proposal], Review] = "later") -> Run:
        """Starts or resumes the loop. A function given as `approve` is asked about each proposal."""
        if not callable(approve) and approve not in ("auto", "later"):
            raise CalibratorError(f'`approve` is "auto", "later" or a function, not {approve!r}.')
        with self._open(asks_judges=True) as workbench:
            if not callable(approve):
                return workbench.run(approve)
            self._opened = workbench
            try:
                return workbench.run(lambda proposal: _decision(proposal.id, approve(proposal), CALLBACK))
            finally:
                self._opened = None

    def waiting(self) -> list[Proposal]:
        with self._open() as workbench:
            return workbench.waiting()

    def review(self, proposal: Proposal | int, answer: bool | str | Dimension) -> None:
        """True approves. False rejects, and so does a reason. A dimension is tried as a revision."""
        with self._open() as workbench:
            if decision := _decision(_id_of(proposal), answer, person()):
                seen = proposal.trial.verdict if isinstance(proposal, Proposal) and proposal.trial else None
                workbench.decide(decision.model_copy(update={"seen": seen}))

    def changed_samples(self, proposal: Proposal | int) -> dict[str, str]:
        """The texts, by id, that a waiting edit changed most and that are still to be rated blind."""
        with self._open() as workbench:
            return {sample.id: sample.text for sample in workbench.changed_samples(_id_of(proposal))}

    def rate_changed(self, proposal: Proposal | int, sample_id: str, score: int | str | None) -> Proposal:
        """Returns the proposal with its verdict updated. A score of None withdraws the rating."""
        with self._open() as workbench:
            return workbench.rate_changed(_id_of(proposal), sample_id, score)

    def worksheet(self, out: Path | str | None = None, *, questions: bool = True) -> pd.DataFrame:
        """The cases that most need a ruling and, unless `questions` is False, what the proposer would ask."""
        with self._open() as workbench:
            agenda = workbench.worksheet(Path(out) if out else None, questions)
            for name, suggestion in agenda.splits.items():
                workbench.listener.warning(split_suggestion(name, suggestion))
        return pd.DataFrame(worksheet.rows(agenda), columns=list(worksheet.COLUMNS), dtype=object)

    def rule(self, filled: inputs.TableLike) -> dict[str, int]:
        """Stores the rulings in a worksheet, and counts the `cases`, `questions`, `blank` rows and `new` rulings."""
        with self._open() as workbench, inputs.as_file(filled) as path:
            return workbench.import_worksheet(path)._asdict()

    def import_ratings(
        self, ratings: inputs.TableLike, *, rater: str | None = None, dry_run: bool = False, **layout: Any
    ) -> dict[str, int]:
        """Merges people's ratings by rater, sample and dimension, and counts the `new`, `changed`, `unchanged` and
        `unmatched`. `rater` names the person, if there is only one. Other keywords are the layout options."""
        with self._open() as workbench, inputs.as_file(ratings) as path:
            take = workbench.preview_import if dry_run else workbench.import_ratings
            merge = take(path, validate(layout, Layout, "The options"), rater)
            for rating, why in merge.unmatched[:1]:
                workbench.listener.warning(f"{merge.sentence} The first unmatched is of {rating.sample_id!r}. {why}.")
            return merge.counts

    def imports(self) -> pd.DataFrame:
        with self._open() as workbench:
            return pd.DataFrame(workbench.imports(), columns=list(RatingsImport._fields))

    def remove_import(self, number: int) -> None:
        with self._open() as workbench:
            workbench.remove_import(int(number))

    def people_ratings(self) -> pd.DataFrame:
        """Those that count. The table can be corrected and imported again."""
        with self._open() as workbench:
            workbench.version()
            return pd.DataFrame(workbench.people_rows(), columns=list(PEOPLE_COLUMNS))

    def try_edit(self, rubric: inputs.RubricLike, *, keep: bool = False) -> pd.DataFrame:
        """A trial of each changed dimension. `keep` makes the edit the current version, whatever the verdict."""
        with self._open(asks_judges=True) as workbench:
            trials = workbench.try_rubric(edited := inputs.as_rubric(rubric))
            if keep:
                workbench.keep(edited, trials)
        rows = [
            {"dimension": n, "verdict": t.verdict, **dict(t.gain), "sentence": t.sentence} for n, t in trials.items()
        ]
        return pd.DataFrame(rows)

    def agreement(self) -> pd.DataFrame:
        """Of the current run: each round on the check split and, once it has ended, the sealed split."""
        with self._open() as workbench:
            run = workbench.current_run()
            rounds = workbench.rounds(run)
        stages = {f"round {measured.number}": measured.measurement for measured in rounds}
        if run and run.sealed:
            stages |= {"sealed before": run.sealed.before, "sealed after": run.sealed.after}
        return agreement_frame(stages, "stage")

    def score(
        self, samples: inputs.SamplesLike | None = None, *, version: int | None = None, judge: str | None = None
    ) -> pd.DataFrame:
        """The project's samples, or others with the same columns. `judge` names one judge to use alone."""
        with self._open(asks_judges=True) as workbench, _as_file(samples, workbench) as path:
            return ratings_frame(workbench.ratings(version, path, judge))

    def summarize(
        self,
        samples: inputs.SamplesLike | None = None,
        *,
        version: int | None = None,
        judge: str | None = None,
        by: str | None = None,
    ) -> pd.DataFrame:
        """Scores as `score` does, and gives the results, corrected where the project has usable ratings by people."""
        with self._open(asks_judges=True) as workbench, _as_file(samples, workbench) as path:
            results = workbench.summarize(version, path, judge, by)
            for note in results.notes:
                workbench.listener.warning(note)
        return results_frame(results)

    def compare(
        self, *, pairs_per_sample: int | None = None, version: int | None = None, retry_failed: bool = False
    ) -> pd.DataFrame:
        """Has the judges choose between samples. The result is what `rank` takes."""
        with self._open(asks_judges=True) as workbench:
            if retry_failed:
                workbench.retry_failed()
            return pd.DataFrame(workbench.compare(None, version, pairs_per_sample).comparisons)

    def check(self, *, version: int | None = None, samples: int | None = None) -> Drift:
        """Asks the judges afresh. The result's `status` is "steady", "drifted" or "unknown"."""
        with self._open(asks_judges=True) as workbench:
            return workbench.check(version, samples)

    def rubric(self, version: int | None = None) -> Rubric:
        with self._open() as workbench:
            return workbench.version(version).rubric

    def history(self) -> pd.DataFrame:
        with self._open() as workbench:
            return pd.DataFrame([version.model_dump(exclude={"rubric", "evidence"}) for version in workbench.history()])

    def spend(self) -> pd.DataFrame:
        with self._open() as workbench:
            return pd.DataFrame([spend.as_json() for spend in workbench.spend()])

    def export(self, out: Path | str, *, format: str | None = None, version: int | None = None) -> None:
        """The format defaults by the file's ending."""
        with self._open() as workbench:
            workbench.export(version, format, Path(out))

    def judges(self, *, version: int | None = None) -> JudgeChoice:
        """Each judge's agreement beside its cost, from stored replies. `recommended` names the one to use."""
        with self._open() as workbench:
            return workbench.choose_judge(version)

    def tables(
        self,
        out: Path | str | None = None,
        *,
        samples: Path | str | None = None,
        judge: str | None = None,
        by: str | None = None,
    ) -> dict[str, pd.DataFrame]:
        """The tables for a paper, by name. `out` writes them too, as .csv, .tex or .docx."""
        with self._open() as workbench:
            tables = workbench.tables(Scored(Path(samples) if samples else None, judge, by))
            if out:
                workbench.save_tables(tables, Path(out))
        return {table.name: pd.DataFrame(table.as_records()) for table in tables}

    def methods(self, *, samples: Path | str | None = None, judge: str | None = None) -> str:
        """A paragraph for a paper, with the models' served versions and dates."""
        with self._open() as workbench:
            return workbench.methods(Scored(Path(samples) if samples else None, judge))

    def replicate(
        self, out: Path | str, *, samples: Path | str | None = None, judge: str | None = None, by: str | None = None
    ) -> Reproduction:
        """Writes a folder, or a .zip, from which anyone can reproduce the figures offline."""
        with self._open() as workbench:
            return workbench.replicate(Path(out), Scored(Path(samples) if samples else None, judge, by))

    def reproduce(self) -> Reproduction:
        """For a replication folder: works its figures out again. `differences` is empty if all are as published."""
        with self._open() as workbench:
            return workbench.reproduce()

    def report(self, out: Path | str) -> None:
        with self._open() as workbench:
            workbench.report(Path(out))


@contextmanager
def _as_file(samples: inputs.SamplesLike | None, workbench: Workbench) -> Iterator[Path | None]:
    if samples is None:
        yield None
        return
    source = workbench.settings.samples
    table = inputs.as_table(samples, (*source.text, *source.images)[0])
    if isinstance(table, pd.DataFrame) and table is not samples and source.id and len(table.columns) == 1:
        table[source.id] = range(1, len(table) + 1)
    with inputs.as_file(table, source.images) as path:
        inputs.say_what_was_read(workbench.preview(path))
        yield path


def _id_of(proposal: Proposal | int) -> int:
    return proposal if isinstance(proposal, int) else proposal.id


def _decision(proposal: int, answer: object, by: str) -> Decision | None:
    if answer is None:
        return None
    if isinstance(answer, Dimension):
        return Decision(
            proposal=proposal, action="revise", by=by, revision=read_anchor_images(answer, Path(), "The revision")
        )
    if isinstance(answer, bool):
        return Decision(proposal=proposal, action="approve" if answer else "reject", by=by)
    # "approve" as a reason for rejecting would be the opposite of what was meant.
    if isinstance(answer, str) and answer.casefold() not in ("approve", "approved", "yes", "ok"):
        return Decision(proposal=proposal, action="reject", by=by, reason=answer)
    raise CalibratorError(
        f"A review is True, False, a reason for rejecting, a revised Dimension or None, not {answer!r}."
    )
