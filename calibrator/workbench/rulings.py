"""The owner settles what a dimension means. Nothing here changes the rubric, so all of it is safe during a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.rulings import Agenda, Answer, Ruling
from calibrator.core.spending import Estimate
from calibrator.core.words import plural
from calibrator.workbench.base import Base, person


class Imported(NamedTuple):
    cases: int
    questions: int
    blank: int
    new: int
    """Of the cases and questions, those whose ruling was not stored already."""

    @property
    def sentence(self) -> str:
        known = self.cases + self.questions - self.new
        return (
            f"Read rulings on {plural(self.cases, 'case')} and {plural(self.questions, 'question')}"
            f"{f', {known} of them stored already' * bool(known)}. Rows left blank: {self.blank}."
        )


class ByTheOwner(Base):
    def agenda(self) -> Agenda:
        """The cases and questions that most need a ruling, with no new call."""
        from calibrator.loop.agenda import agenda

        self._need_judges()
        return agenda(self._project)

    def estimate_questions(self) -> Estimate:
        from calibrator.loop import advice

        return advice.estimate(self._project)

    def ask_for_questions(self) -> None:
        """Has the proposer, if there is one, add its questions, doubts and suggestions to the agenda."""
        from calibrator.loop import advice
        from calibrator.providers.budget import check_measurable

        with self._store.lock.held():
            self._store.batches.refuse_if_pending()
            check_measurable(self.settings.budget, filter(None, [self._project.proposer]))
            advice.ask(self._project)

    def rulings(self) -> list[Ruling]:
        from calibrator.project.rulings import standing

        return [
            r for dimension in self._history.version().rubric.dimensions for r in standing(self._project, dimension)
        ]

    def rule(self, answers: Sequence[Answer], by: str | None = None) -> int:
        """Stores all of them or none, and returns how many were new."""
        return self._record([(f"Sample {a.sample_id}" if a.sample_id else repr(a.question), a) for a in answers], by)

    def _record(self, answers: Sequence[tuple[str, Answer]], by: str | None) -> int:
        from calibrator.project.rulings import record

        with self._store.lock.held():
            return record(self._project, answers, by or person())

    def withdraw_ruling(self, number: int) -> str:
        """An edit that waits with it is set aside. Returns what the user should know."""
        from calibrator.loop.rulings import withdraw

        with self._store.lock.held():
            before = {proposal.id for proposal in self._history.proposals() if proposal.status == "waiting"}
            holding = withdraw(self._project, number)
        said = ["The ruling is withdrawn."]
        said += ["The edit that held it no longer waits for review."] * any(own.id in before for own in holding)
        if versions := [own.version for own in holding if own.version]:
            said.append(f"Version {versions[-1]} wrote it into the rubric, where it stays until you take it out.")
        return " ".join(said)

    def worksheet(self, out: Path | None = None, questions: bool = True) -> Agenda:
        """Writes the agenda to `out`. The cases are worth having even if the proposer cannot be asked."""
        from calibrator.export import worksheet
        from calibrator.export.ratings import check_name, save_table

        self._catch_up_or_warn()
        if out:
            check_name(out)
            self._protect_inputs(out)
            if out.is_file() and worksheet.is_filled_in(out):
                raise CalibratorError(f"{out} has been filled in, and is not overwritten. Choose another name.")
        if questions:
            self.try_for_questions()
        agenda = self.agenda()
        if not (agenda.cases or agenda.questions):
            raise CalibratorError("No scored work sample is waiting for a ruling.", Remedy.CALIBRATE)
        if out:
            save_table(out, worksheet.COLUMNS, worksheet.rows(agenda))
        return agenda

    def try_for_questions(self) -> None:
        try:
            self.ask_for_questions()
        except CalibratorError as error:
            self.listener.warning(f"The proposer was not asked for questions. {error}")

    def import_worksheet(self, path: Path, by: str | None = None) -> Imported:
        from calibrator.export.worksheet import read_answers
        from calibrator.project.rulings import work_samples

        self._catch_up_or_warn()
        answers, blank = read_answers(path, work_samples(self._project))
        new, subjects = self._record(answers, by), {answer.subject for _, answer in answers}
        cases = sum(bool(sample_id) for _, sample_id, _ in subjects)
        return Imported(cases, len(subjects) - cases, blank, new)
