"""Running the loop, reviewing its proposals, and trying one's own edits."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from calibrator.core.errors import CalibratorError, ProjectBusy
from calibrator.core.lineage import Origins
from calibrator.core.records import AUTO, Decision, JudgeTest, Proposal, Run, Trial
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.spending import Estimate
from calibrator.workbench.base import Base, person

if TYPE_CHECKING:
    from calibrator.core.drift import Drift
    from calibrator.present.conclusion import Conclusion

Reviewer = Callable[[Proposal], Decision | None]
"""Decides on a proposal, or returns None to leave it waiting."""


def approve_if_worth_keeping(proposal: Proposal) -> Decision:
    keep = proposal.trial is not None and proposal.trial.is_worth_keeping
    return Decision(proposal=proposal.id, action="approve" if keep else "reject", by=AUTO)


class Calibrating(Base):
    def test_judges(self) -> list[JudgeTest]:
        """Has each judge score one sample. One judge's failure does not hide the others' results."""
        from calibrator.project.probes import test_judges

        with self._paying():
            return test_judges(self._project)

    def run(self, approve: Literal["auto", "later"] | Reviewer = "later") -> Run:
        """Starts or resumes the loop. A finished run with nothing changed is returned as it stands."""
        from calibrator.loop import runs

        reviewer = approve if callable(approve) else {"auto": approve_if_worth_keeping, "later": None}[approve]
        with self._paying():
            return runs.run(self._project, reviewer)

    def estimate_run(self) -> Estimate:
        """What `run` would cost, with no call made."""
        from calibrator.loop import estimates, readiness

        self.current_run()
        self._need_judges()
        readiness.check_fit(self._project, self._history.version().rubric)
        return estimates.estimate_run(self._project)

    def retry_failed(self) -> None:
        """From now on, asks once more for each rating or comparison whose stored replies were all unreadable."""
        self._project.asker.retry_failed = True

    def current_run(self) -> Run | None:
        """The latest run, if it still speaks for today's rubric, judges and samples."""
        self._catch_up_or_warn()
        if self._project.evidence.run_behind_on_ratings():
            from calibrator.loop.rejudging import take_in_ratings

            try:
                with suppress(ProjectBusy), self._store.lock.held_for_reading(wait=0):
                    take_in_ratings(self._project)
            except CalibratorError as error:
                self.listener.warning(f"The waiting edits cannot be judged on the new ratings yet. {error}")
        return self._project.evidence.current_run()

    def conclusion(self) -> "Conclusion":
        from calibrator.present.conclusion import conclude

        return conclude(self.current_run(), self.settings.stop, ran_before=bool(self._history.latest_run()))

    def waiting(self) -> list[Proposal]:
        run = self.current_run()
        return [p for p in self._history.proposals(run.id) if p.status == "waiting"] if run else []

    def untried_revisions(self) -> list[Proposal]:
        """Those whose trial has not ended. Running goes on with it."""
        run = self.current_run()
        proposals = self._history.proposals(run.id) if run else []
        return [p for p in proposals if (p.kind, p.status) == ("revision", "drafted")]

    def proposal(self, number: int) -> Proposal:
        """A waiting proposal."""
        from calibrator.loop import runs

        return runs.waiting_proposal(self._project, self.current_run(), number)

    def changed_samples(self, proposal: int) -> list[Sample]:
        """Those that a waiting edit changed most, and that are still to be rated blind, in shuffled order."""
        trial, samples = self.proposal(proposal).trial, {sample.id: sample for sample in self._project.samples}
        cases = trial.blind.cases if trial and trial.blind and trial.blind.is_open else []
        return [samples[case.sample_id] for case in cases if case.score is None]

    def rate_changed(self, proposal: int, sample_id: str, score: int | str | None, by: str | None = None) -> Proposal:
        """Records a blind rating with the proposal, and updates its verdict. A score of None withdraws it."""
        from calibrator.loop import blind

        with self._writing():
            return self._history.save_proposal(blind.rated(self.proposal(proposal), sample_id, score, by or person()))

    def reveal_changed(self, proposal: int) -> Proposal:
        """Ends the blind rating, so that the samples that moved may be shown with their scores."""
        from calibrator.loop import blind

        with self._writing():
            return self._history.save_proposal(blind.revealed(self.proposal(proposal)))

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
            if decision.action == "revise":
                self.proposal(decision.proposal).check_revision(decision.revision)
            if decision.revision:
                revised = self._history.version().rubric.with_dimension(decision.revision)
                self._project.caller.forecast.announce(self.estimate_trial(revised))
            return runs.decide(self._project, decision)

    def try_rubric(self, rubric: Rubric, origins: Origins | None = None) -> dict[str, Trial]:
        """A trial of each dimension that judges would see differently from the current version. `origins` are as in
        `keep`."""
        from calibrator.loop.trials import try_own_edit

        with self._paying(rubric), self._history.lineage().trying(rubric, origins):
            self._project.caller.forecast.announce(self.estimate_trial(rubric, origins))
            return try_own_edit(self._project, rubric)

    def estimate_trial(self, rubric: Rubric, origins: Origins | None = None) -> Estimate:
        from calibrator.loop.estimates import estimate_trial

        with self._history.lineage().trying(rubric, origins):
            return estimate_trial(self._project, rubric)

    def check(self, version: int | None = None, samples: int | None = None) -> "Drift":
        """Asks the judges afresh about the check split, or `samples` of it, and compares with their stored scores."""
        from calibrator.project.drift import DriftCheck

        with self._paying():
            return DriftCheck(self._project, self._history.version(version), samples).run()

    def estimate_check(self, version: int | None = None, samples: int | None = None) -> Estimate:
        from calibrator.project.drift import DriftCheck

        frozen = self.version(version)
        return DriftCheck(self._project, frozen, samples).estimate
