"""Ratings that were read from the store, so that the next page or table need not read every reply again."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from calibrator.core.ratings import Outcome
from calibrator.core.sample import Sample

MOST_CHARACTERS = 30_000_000
"""Of samples and reasons. A file that is read in parts must not end up in memory whole."""
_AN_OUTCOME = 100
"""About what one takes beside its reason."""

Row = tuple[Outcome, ...]


def content_of(sample: Sample) -> Hashable:
    """All that a judge may be shown."""
    return sample.text, sample.parts, sample.turns, sample.images


@dataclass
class Remembered:
    last_reply: int = 0
    """Replies are only ever added, so the rows hold for as long as this one is the last."""
    rows: dict[Hashable, dict[Hashable, Row]] = field(default_factory=dict)
    """By what was asked, and then by the sample's content."""
    characters: int = 0

    def add(self, asked: Hashable, rows: Mapping[Hashable, Row], characters: int) -> None:
        """`characters` are those of the samples."""
        characters += sum(_AN_OUTCOME + len(outcome.reason) for row in rows.values() for outcome in row)
        if self.characters + characters > MOST_CHARACTERS:
            self.rows, self.characters = {}, 0
        if characters <= MOST_CHARACTERS:
            self.rows.setdefault(asked, {}).update(rows)
            self.characters += characters
