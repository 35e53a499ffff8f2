"""People's ratings: those given in the app or imported, and those in the project's `human_ratings` file."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.lineage import Lineage
from calibrator.core.ratings import NOT_APPLICABLE, HumanRating, Scores
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.strict import digest
from calibrator.core.words import column_key, plural
from calibrator.stats.applicable import INAPPLICABLE

CATEGORIES = "categories"
"""Their ratings are kept by name, so they outlast a change to the list."""


def scale_of(dimension: Dimension) -> str:
    return CATEGORIES if dimension.categories else f"{dimension.scores[0]} to {dimension.scores[-1]}"


def rating_rank(sample: Sample, seed: int) -> str:
    """Sorts samples into the random order in which they are rated."""
    return digest(f"rating/{seed}/{sample.id}")


def fitting(dimension: Dimension, ratings: Sequence[HumanRating], forms: Sequence[Dimension]) -> list[HumanRating]:
    """Those on the scale of `dimension` and among its answers, with each category under the name that it has there.

    Among its `forms` through the versions, a new name with the old description is the same category.
    """
    scales = None, scale_of(dimension)
    names, renamings = {label: label for label in dimension.choices}, []
    for old, new in pairwise(own.categories for own in forms):
        gone = {text: name for name, text in old.items() if name not in new}
        renamings += [(gone[text], name) for name, text in new.items() if name not in old and text in gone]
    # Back in time from this version, then forward.
    for one, other in [*reversed(renamings), *((new, old) for old, new in renamings)]:
        if other in names:
            names.setdefault(one, names[other])
    return [
        rating._replace(score=names[rating.score]) if isinstance(rating.score, str) else rating
        for rating in ratings
        if rating.scale in scales and (not isinstance(rating.score, str) or rating.score in names)
    ]


def code_of(rating: HumanRating, dimension: Dimension) -> float:
    """The score, the category's place, or INAPPLICABLE."""
    if not isinstance(rating.score, str):
        return rating.score
    return INAPPLICABLE if rating.score == NOT_APPLICABLE else list(dimension.categories).index(rating.score)


class People:
    def __init__(
        self,
        ratings: Sequence[HumanRating],
        source: Path,
        due: Collection[str] = (),
        lineage: Lineage | None = None,
        outdated: Sequence[HumanRating] = (),
    ) -> None:
        """Of two ratings of one thing by one person, the later in `ratings` counts. The samples whose ids are `due`
        are about to be rated, so splits and estimates allow for them. The `lineage` shows what was renamed."""
        self.lineage = lineage or Lineage()
        self.outdated = outdated
        """Ratings in `source` of samples whose text has changed since. They do not count."""
        self.due = frozenset(due)
        self.rated_ids = self.due | {rating.sample_id for rating in ratings}
        self.ratings = ratings
        self.source = source
        self._by_dimension: dict[str, list[HumanRating]] = defaultdict(list)
        for rating in ratings:
            self._by_dimension[column_key(rating.dimension)].append(rating)

    @cached_property
    def content_hash(self) -> str:
        rows = ((*r[:2], self.lineage.key(r.dimension), r.score) for r in self.ratings)
        return digest(sorted(rows, key=lambda r: (r[:3], isinstance(r[3], str), r[3])))

    def given_on(self, name: str) -> list[HumanRating]:
        """On any scale, by the dimension's latest name."""
        return self._by_dimension.get(column_key(name), [])

    @cached_property
    def raters(self) -> list[str]:
        return sorted({rating.rater for rating in self.ratings})

    def of(self, dimension: Dimension) -> list[HumanRating]:
        name = self.lineage.name_of(dimension)
        return fitting(dimension, self.given_on(name), self.lineage.forms(name))

    def rated_on(self, dimension: Dimension) -> set[str]:
        """The ids of the samples that have a rating on it."""
        return {rating.sample_id for rating in self.of(dimension)}

    def latest(self, dimension: Dimension) -> list[HumanRating]:
        """As `of`, without the ratings that were given again."""
        return list({rating[:2]: rating for rating in self.of(dimension)}.values())

    def counting(self, rubric: Rubric, samples: Sequence[Sample]) -> list[HumanRating]:
        """One for each rater, sample and dimension, under the name that the dimension has in `rubric`."""
        ids = {sample.id for sample in samples}
        return [
            rating if rating.dimension == dimension.name else rating._replace(dimension=dimension.name)
            for dimension in rubric.dimensions
            for rating in self.latest(dimension)
            if rating.sample_id in ids
        ]

    def comments(self, dimension: Dimension) -> dict[str, str]:
        """People's reasons, by sample id. A rating that was given again takes its reason with it."""
        said: dict[str, dict[str, None]] = defaultdict(dict)
        for rating in self.latest(dimension):
            if rating.reason:
                said[rating.sample_id][rating.reason] = None
        return {sample_id: " / ".join(reasons) for sample_id, reasons in said.items()}

    def off_the_scale(self, dimension: Dimension) -> CalibratorError | None:
        low, high = dimension.scores[0], dimension.scores[-1]
        for rating in self.of(dimension):
            if not isinstance(rating.score, str) and not low <= rating.score <= high:
                return CalibratorError(
                    f"{self.source}, row {rating.row}: {rating.score:g} is off the scale of {dimension.name}, "
                    f"which runs from {low} to {high}. Mend the score, or leave it empty."
                )
        return None

    @property
    def outdated_note(self) -> str:
        """Empty once each has been given again."""
        again = {rating[:3] for rating in self.ratings} if self.outdated else set()
        left = [rating for rating in self.outdated if rating[:3] not in again]
        if not left:
            return ""
        return (
            f"{self.source.name}: {plural(len(left), 'rating')} set aside, from row {left[0].row}, since the sample "
            "with that id now has another text. If they hold for the new texts, import the file."
        )

    def set_aside(self, dimension: Dimension) -> list[HumanRating]:
        """Those given under other levels or categories, unless the same person has rated the sample again."""
        counting = {rating[:2] for rating in self.of(dimension)}
        given = {rating[:2]: rating for rating in self.given_on(self.lineage.name_of(dimension))}
        return [rating for subject, rating in given.items() if subject not in counting]

    def on_another_scale(self, dimension: Dimension) -> CalibratorError | None:
        """On one that the dimension never had. Ratings on another version's are only set aside."""
        name = self.lineage.name_of(dimension)
        known = {None, *map(scale_of, (dimension, *self.lineage.forms(name)))}
        for rating in self.given_on(name):
            if rating.row and rating.scale not in known:
                return CalibratorError(
                    f"{self.source}: the ratings of {dimension.name} seem to be on a scale of {rating.scale}, "
                    f"but it now runs from {scale_of(dimension)}. Rate on that scale or, if they are on it "
                    "already, add a column 'version' with the number of the version that people rated under."
                )
        return None

    def scores(self, dimension: Dimension, samples: Sequence[Sample]) -> tuple[list[str], Scores | None]:
        """As `answers`, with NaN for "not applicable"."""
        names, answers = self.answers(dimension, samples)
        return names, None if answers is None else np.where(np.isinf(answers), np.nan, answers)

    def answers(self, dimension: Dimension, samples: Sequence[Sample]) -> tuple[list[str], Scores | None]:
        """The raters' names, and a column for each. Ratings on another version's scale are not compared."""
        ratings = [] if self.off_the_scale(dimension) else self.of(dimension)
        columns: Mapping[str, int] = {name: i for i, name in enumerate(sorted({r.rater for r in ratings}))}
        if not columns:
            return [], None
        rows = {sample.id: row for row, sample in enumerate(samples)}
        scores = np.full((len(samples), len(columns)), np.nan)
        for rating in ratings:
            if rating.sample_id in rows:
                scores[rows[rating.sample_id], columns[rating.rater]] = code_of(rating, dimension)
        return list(columns), scores


def check_people(people: People, rubric: Rubric, samples: Sequence[Sample]) -> None:
    """Refuses a file with a score off the scale, or with nothing that any version could use."""
    from calibrator.files.rating_account import hardly_match

    for dimension in rubric.dimensions:
        if error := people.off_the_scale(dimension) or people.on_another_scale(dimension):
            raise error
    ids = {sample.id for sample in samples}
    names = {*rubric.names, *people.lineage.names}
    usable = (r for name in names for r in people.given_on(name) if r.row and r.sample_id in ids)
    if not (people.outdated or any(usable)):
        raise CalibratorError(
            f"{people.source}: no rating names one of the project's samples and dimensions. "
            f"Ids are text, such as {samples[0].id!r}; the dimensions are {', '.join(rubric.names)}.",
            Remedy.NAME_COLUMNS,
        )
    rated = {rating.sample_id for rating in (*people.ratings, *people.outdated) if rating.row}
    if hardly_match(rated, ids):
        raise CalibratorError(
            f"{people.source}: only {len(rated & ids):,} of its {len(rated):,} ids are the project's, which may be by "
            f"chance. It has {min(rated - ids)[:60]!r}, and the project has {samples[0].id!r}. Use the same ids.",
            Remedy.NAME_COLUMNS,
        )
