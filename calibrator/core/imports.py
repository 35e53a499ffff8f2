"""Files of people's ratings that are merged into a project."""

from typing import NamedTuple

from calibrator.core.ratings import HumanRating
from calibrator.core.words import plural


class Merge(NamedTuple):
    """What a file does to the project's ratings."""

    new: list[HumanRating]
    changed: list[tuple[HumanRating, HumanRating]]
    """Each as it was, and as the file has it."""
    unchanged: int
    unmatched: list[tuple[HumanRating, str]]
    """Each with why it is left out."""

    @property
    def taken(self) -> list[HumanRating]:
        return [*self.new, *(rating for _, rating in self.changed)]

    @property
    def counts(self) -> dict[str, int]:
        return {name: own if isinstance(own, int) else len(own) for name, own in self._asdict().items()}

    @property
    def sentence(self) -> str:
        return (
            f"{plural(len(self.new), 'new rating')}, {len(self.changed):,} changed, {self.unchanged:,} unchanged "
            f"and {len(self.unmatched):,} unmatched."
        )


class RatingsImport(NamedTuple):
    """It holds only the ratings that its file added or changed, so that removing it takes back just those."""

    number: int
    file: str
    raters: list[str]
    new: int
    changed: int
    version: int
    """The rubric's, at the time."""
    created: str
