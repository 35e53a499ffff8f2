"""Scores by sample, rater and dimension."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from calibrator.core.sample import Sample

Scores = NDArray[np.float64]
"""Samples by raters; NaN where a rating failed or is missing."""

NOT_APPLICABLE = "not applicable"
"""As tables write it. Spreadsheets and pandas would read N/A as a missing value."""


class Outcome(NamedTuple):
    """One rater's answer on one dimension: a `score`, an `error`, or that the dimension does not apply."""

    score: float | None
    """For a category, its place in the rubric's list, counted from 0. That is a code, never to be averaged."""
    reason: str = ""
    error: str | None = None
    raw_score: float | None = None
    """The rater's own, where `score` is aligned."""
    label: str = ""
    """The category's name, or `NOT_APPLICABLE`."""

    @property
    def applies(self) -> bool:
        return self.label != NOT_APPLICABLE

    @property
    def is_answer(self) -> bool:
        return self.score is not None or bool(self.label)

    @property
    def written(self) -> float | str | None:
        """What a table of ratings holds under `score`."""
        return self.label or self.score

    @property
    def own_score(self) -> float | None:
        return self.score if self.raw_score is None else self.raw_score

    def as_given(self) -> "Outcome":
        return self if self.raw_score is None else self._replace(score=self.raw_score, raw_score=None)

    @property
    def was_asked(self) -> bool:
        return bool(self.error) or self.is_answer


def cause_of(error: str) -> str:
    """What follows the colon may be a server's own words, which can name its address or its files."""
    return error.split(": ")[0]


class Rating(NamedTuple):
    sample_id: str
    rater: str
    dimension: str
    score: float | str | None
    reason: str
    error: str | None
    raw_score: float | str | None


@dataclass(frozen=True)
class Ratings:
    samples: Sequence["Sample"]
    outcomes: dict[str, dict[str, list[Outcome]]]
    """By dimension, then rater, in the order of `samples`."""

    def scores(self, dimension: str) -> Scores:
        columns = [[outcome.score for outcome in column] for column in self.outcomes[dimension].values()]
        return np.array(columns, dtype=float).T

    def applies(self, dimension: str) -> Scores:
        """1 where a rater gave a score, 0 where it answered "not applicable", and NaN where it gave no answer."""
        columns = [[o.applies if o.is_answer else None for o in own] for own in self.outcomes[dimension].values()]
        return np.array(columns, dtype=float).T

    def as_given(self) -> "Ratings":
        """Without any alignment."""
        outcomes = {
            name: {rater: [o.as_given() for o in own] for rater, own in by_rater.items()}
            for name, by_rater in self.outcomes.items()
        }
        return Ratings(self.samples, outcomes)

    @property
    def is_aligned(self) -> bool:
        columns = (column for by_rater in self.outcomes.values() for column in by_rater.values())
        return any(outcome.raw_score is not None for column in columns for outcome in column)

    def errors(self, dimension: str) -> list[str]:
        return [v.error for column in self.outcomes[dimension].values() for v in column if v.error]

    def asked_in_full(self, dimensions: Sequence[str]) -> list[bool]:
        """For each sample, whether every rater has answered or failed on all of these."""
        columns = (column for name in dimensions for column in self.outcomes[name].values())
        return [all(outcome.was_asked for outcome in row) for row in zip(*columns, strict=True)]

    def scored_in_full(self, dimensions: Sequence[str]) -> "Ratings":
        """After an edit to one dimension, samples still have ratings on the others. Those are left out."""
        asked = self.asked_in_full(dimensions)
        return self if all(asked) else self.only([row for row, is_asked in enumerate(asked) if is_asked])

    def asked_only(self) -> "Ratings":
        """Without the samples that have neither an answer nor a failure from anyone."""
        columns = [column for by_rater in self.outcomes.values() for column in by_rater.values()]
        rows = [r for r in range(len(self.samples)) if any(c[r].was_asked for c in columns)]
        return self.only(rows)

    def only(self, rows: Sequence[int]) -> "Ratings":
        outcomes = {
            name: {rater: [column[row] for row in rows] for rater, column in by_rater.items()}
            for name, by_rater in self.outcomes.items()
        }
        return Ratings([self.samples[row] for row in rows], outcomes)

    def adding(self, by_sample: Mapping[str, Mapping[str, Outcome]], rater: str) -> "Ratings":
        """With further dimensions, each given by sample id."""
        added = {
            name: {rater: [outcomes.get(sample.id, Outcome(None)) for sample in self.samples]}
            for name, outcomes in by_sample.items()
        }
        return Ratings(self.samples, self.outcomes | added)

    def __iter__(self) -> Iterator[Rating]:
        for row, sample in enumerate(self.samples):
            for dimension, columns in self.outcomes.items():
                for rater, column in columns.items():
                    own = column[row]
                    given = own.as_given().written
                    yield Rating(sample.id, rater, dimension, own.written, own.reason, own.error, given)


class HumanRating(NamedTuple):
    sample_id: str
    rater: str
    dimension: str
    score: float | str
    """A score, a category's name, or `NOT_APPLICABLE`."""
    row: int | None = None
    """In the file; None for a rating that the store holds."""
    scale: str | None = None
    """The scale that it was given on. On any other, it does not count. None if it is off every scale."""
    reason: str = ""


COMPUTED = "computed"
"""The rater of a computed dimension."""


PANEL = "panel"


PEOPLE = "people"
"""The name under which people's mean score stands as a rater."""


def standard_name(reference: str | None) -> str:
    """Whose ratings the judges are held against, in every sentence. `reference` is the model in people's place."""
    return f"the reference model {reference}" if reference else PEOPLE
