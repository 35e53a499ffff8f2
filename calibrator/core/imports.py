"""Files of people's ratings that are merged into a project."""

from typing import NamedTuple

from calibrator.core.ratings import HumanRating
from calibrator.core.sample import Sample, text_key
from calibrator.core.strict import digest
from calibrator.core.words import plural

FINGERPRINT = "fingerprint"
"""A column of the download, which ties each rating to the sample that was read."""


def fingerprint(sample: Sample) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return f"s{digest([sample.id, text_key(sample.text)])[:10]}"


class Merge(NamedTuple):
    """What a file does to the project's ratings."""

    new: list[HumanRating]
    changed: list[tuple[HumanRating, HumanRating]]
    """Each as it was, and as the file has it."""
    unchanged: list[HumanRating]
    """As the project has them."""
    unmatched: list[tuple[HumanRating, str]]
    """Each with why it is left out."""

    @property
    def taken(self) -> list[HumanRating]:
        return [*self.new, *(rating for _, rating in self.changed)]

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(own) for name, own in self._asdict().items()}

    @property
    def sentence(self) -> str:
        return (
            f"{plural(len(self.new), 'new rating')}, {len(self.changed):,} changed, {len(self.unchanged):,} unchanged "
            f"and {len(self.unmatched):,} unmatched."
        )


class RatingsImport(NamedTuple):
    """It also holds the ratings that its file repeated, so they outlast the removal of an earlier import."""

    number: int
    file: str
    raters: list[str]
    new: int
    changed: int
    version: int
    """The rubric's, at the time."""
    created: str
