"""Errors that a user can act on. Each message names the place, the cause and the way out."""


class CalibratorError(Exception):
    """Shown to the user as it is, without a traceback."""


class ProjectBusy(CalibratorError):
    """Another process holds the project's lock."""


class EditsWouldBeLost(CalibratorError):
    """The rubric file changed by hand, and lacks edits that were approved since it was last read."""


class BudgetSpent(CalibratorError):
    """The next request might pass the budget."""


class NeedsConsent(CalibratorError):
    """The work may cost much, there is no budget, and no one has agreed to it."""


class Unrateable(Exception):
    """A judge cannot rate this one sample. It becomes a failed rating, and the work goes on."""
