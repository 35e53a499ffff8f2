"""How long work tells its caller what is happening."""

from calibrator.core.records import Proposal, Round
from calibrator.core.spending import Estimate


class Listener:
    """Override what you want to hear. Methods may be called from any thread."""

    def progress(self, task: str, worker: str, done: int, total: int) -> None:
        """`worker`, usually a judge, has finished `done` of its `total` steps of `task`."""

    def warning(self, text: str) -> None:
        """Something that the user should know, but that does not stop the work."""

    def estimated(self, estimate: Estimate) -> None:
        """Called before anything is paid for."""

    def agrees(self, warning: str) -> bool:
        """Whether to go ahead with work that may cost much."""
        return False

    def short_of_budget(self, warning: str) -> None:
        """The work will stop at the budget before it is done. Raise an error to keep it from beginning."""
        self.warning(f"{warning} The work will stop when that is spent.")

    def measured(self, measured: Round) -> None:
        """A version was measured on the check split."""

    def rulings_wanted(self, stalled: bool) -> None:
        """Edits are about to be drafted, or none is left to try. Rulings given before this returns are used."""

    def tried(self, proposals: list[Proposal]) -> None:
        """One dimension's candidates have raced."""

    def decided(self, proposal: Proposal) -> None:
        """A proposal was approved, revised or rejected."""
