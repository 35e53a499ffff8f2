"""Errors that a user can act on. Each names the place and the cause, and either words the way out or gives its kind."""

from collections.abc import Mapping
from enum import StrEnum, auto


class Remedy(StrEnum):
    """Ways out that are a command in the terminal, a button in the app and a call in Python."""

    RESUME = auto()
    RAISE_BUDGET = auto()
    CONSENT = auto()
    MORE_ROUNDS = auto()
    CALIBRATE = auto()
    START_PROJECT = auto()
    DRAFT = auto()
    CHOOSE_RUBRIC = auto()
    COLLECT_BATCHES = auto()
    GIVE_SCALE = auto()
    CHOOSE_READING = auto()
    NAME_COLUMNS = auto()
    NAME_RATER = auto()
    LAY_OUT_LABELS = auto()
    NAME_ENCODING = auto()


class CalibratorError(Exception):
    """Shown to the user without a traceback. `example` holds values that would do for the remedy."""

    def __init__(self, cause: str, remedy: Remedy | None = None, *example: object) -> None:
        super().__init__(cause)
        self.remedy = remedy
        self.example = example

    def worded(self, ways_out: Mapping[Remedy, str]) -> str:
        return f"{self} {ways_out[self.remedy].format(*self.example)}" if self.remedy else str(self)


class ProjectBusy(CalibratorError):
    """Another process holds the project's lock."""


class BudgetSpent(CalibratorError):
    """The next request might pass the budget."""


class Unrateable(Exception):
    """A judge cannot rate this one sample. It becomes a failed rating, and the work goes on."""
