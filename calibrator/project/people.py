"""People's ratings: those given in the app or imported, and those in the project's `human_ratings` file."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.layout import Layout
from calibrator.core.measurement import FEWEST_TO_DOUBT
from calibrator.core.ratings import NOT_APPLICABLE, HumanRating, Scores
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.settings import SETTINGS_FILE
from calibrator.core.strict import digest
from calibrator.core.words import column_key
from calibrator.stats.applicable import INAPPLICABLE

_CATEGORIES = "categories"
"""Their ratings are kept by name, so they outlast a change to the list."""


def scale_of(dimension: Dimension) -> str:
    return _CATEGORIES if dimension.categories else f"{dimension.scores[0]} to {dimension.scores[-1]}"


def rating_rank(sample: Sample, seed: int) -> str:
    """Sorts samples into the random order in which they are rated."""
    return digest(f"rating/{seed}/{sample.id}")


@contextmanager
def laid_out_in_settings() -> Iterator[None]:
    """A project's file takes its options from the settings, whichever interface reads it."""
    setting = f"`human_ratings_layout` in {SETTINGS_FILE}"
    ways_out = {
        Remedy.CHOOSE_READING: f"Say which reading is right, as {setting}:{{:json}}",
        Remedy.NAME_COLUMNS: f"To read other columns, give `sample_column`, `rater_column`, `dimension_column` or "
        f"`score_columns` under {setting}.",
    }
    try:
        yield
    except CalibratorError as error:
        if error.remedy in ways_out:
            raise CalibratorError(error.worded(ways_out)) from None
        raise


def ratings_in_file(path: Path, rubrics: Sequence[Rubric], layout: Layout | None = None) -> list[HumanRating]:
    """`rubrics` are the project's versions, first to last."""
    from calibrator.files.ratings import answered, read_ratings, summary_raters

    table = read_ratings(path, rubrics[-1], layout)
    table = table[answered(table)]
    table = table.assign(answer=table["label"].astype(object).where(table["label"] != "", table["score"]))
    table = table[~table["rater"].isin(summary_raters(list(table["rater"].unique())))]
    repeated = table[table.duplicated(["sample_id", "rater", "dimension"])]
    if len(repeated):
        raise CalibratorError(
            f"{path}, row {repeated['row'].iloc[0]}: this person rated the sample under two rubric versions. "
            "Keep the ratings of one version."
        )
    columns = ["sample_id", "rater", "dimension", "answer", "row", "reason"]
    numbered = {str(number): [rubric] for number, rubric in enumerate(rubrics, 1)}
    ratings = []
    for (name, version), own in table.groupby(["dimension", "version"], observed=True):
        low, high = own["score"].min(), own["score"].max()
        scale: str | None = _CATEGORIES
        if not any(d.categories for d in rubrics[-1].dimensions if d.name == name):
            scale = _likeliest_scale(str(name), low, high, numbered.get(str(version), rubrics))
            if scale and str(version) not in numbered and len(own) >= FEWEST_TO_DOUBT:
                scale = _shorter_scale(low, high, scale) or scale
        rows = own[columns].itertuples(index=False, name=None)
        ratings += [HumanRating._make((*rating, scale, reason)) for *rating, reason in rows]
    return sorted(ratings, key=lambda rating: rating.row or 0)


def _likeliest_scale(name: str, low: float, high: float, rubrics: Sequence[Rubric]) -> str | None:
    """Of the versions that people may have rated under. Scores of 1 to 5 are hardly on a scale of 1 to 10."""
    versions = (d for rubric in reversed(rubrics) for d in rubric.dimensions if column_key(d.name) == column_key(name))
    fitting = [own for own in versions if own.levels and own.scores[0] <= low and high <= own.scores[-1]]
    return scale_of(min(fitting, key=lambda dimension: dimension.span)) if fitting else None


def _shorter_scale(low: float, high: float, scale: str) -> str | None:
    """Marks out of 5 or 10 fit on a scale to 100, but they were not given on it."""
    bottom, top = map(int, scale.split(" to "))
    is_huddled = high <= 10 and top - bottom >= 20 and high - low > 0 and high - bottom <= (top - bottom) / 4
    return f"{low:g} to {high:g}" if is_huddled else None


def as_named_in(dimension: Dimension, ratings: Sequence[HumanRating], rubrics: Sequence[Rubric]) -> list[HumanRating]:
    """With each category under the name that it has in `dimension`, and without answers that it does not offer.

    Among `rubrics`, a new name with the old description is the same category.
    """
    names, renamings = {label: label for label in dimension.choices}, []
    versions = [own.categories for rubric in rubrics for own in rubric.dimensions if own.name == dimension.name]
    for old, new in pairwise(versions):
        gone = {text: name for name, text in old.items() if name not in new}
        renamings += [(gone[text], name) for name, text in new.items() if name not in old and text in gone]
    # Back in time from this version, then forward.
    for one, other in [*reversed(renamings), *((new, old) for old, new in renamings)]:
        if other in names:
            names.setdefault(one, names[other])
    return [
        rating._replace(score=names[rating.score]) if isinstance(rating.score, str) else rating
        for rating in ratings
        if not isinstance(rating.score, str) or rating.score in names
    ]


def code_of(rating: HumanRating, dimension: Dimension) -> float:
    """The score, the category's place, or INAPPLICABLE."""
    if not isinstance(rating.score, str):
        return rating.score
    return INAPPLICABLE if rating.score == NOT_APPLICABLE else list(dimension.categories).index(rating.score)


class People:
    def __init__(
        self, ratings: Sequence[HumanRating], source: Path, due: Collection[str] = (), rubrics: Sequence[Rubric] = ()
    ) -> None:
        """Of two ratings of one thing by one person, the later in `ratings` counts. The samples whose ids are `due`
        are about to be rated, so splits and estimates allow for them. The project's `rubrics` show what was renamed."""
        self._rubrics = rubrics
        self.due = frozenset(due)
        self.rated_ids = self.due | {rating.sample_id for rating in ratings}
        self.ratings = ratings
        self.source = source
        self._by_dimension: dict[str, list[HumanRating]] = defaultdict(list)
        for rating in ratings:
            self._by_dimension[column_key(rating.dimension)].append(rating)

    @cached_property
    def content_hash(self) -> str:
        return digest(sorted((r[:4] for r in self.ratings), key=lambda r: (r[:3], isinstance(r[3], str), r[3])))

    @cached_property
    def raters(self) -> list[str]:
        return sorted({rating.rater for rating in self.ratings})

    def of(self, dimension: Dimension) -> list[HumanRating]:
        scale, own = scale_of(dimension), self._by_dimension.get(column_key(dimension.name), [])
        return as_named_in(dimension, [rating for rating in own if rating.scale in (None, scale)], self._rubrics)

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

    def on_another_scale(self, dimension: Dimension) -> CalibratorError | None:
        for rating in self._by_dimension.get(column_key(dimension.name), []):
            if rating.row and rating.scale not in (None, scale_of(dimension)):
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
    """Refuses a file with a score off the scale, or with nothing that the project can use."""
    from calibrator.files.rating_account import hardly_match

    for dimension in rubric.dimensions:
        if error := people.off_the_scale(dimension) or people.on_another_scale(dimension):
            raise error
    ids = {sample.id for sample in samples}
    if not any(r.row and r.sample_id in ids for dimension in rubric.dimensions for r in people.of(dimension)):
        raise CalibratorError(
            f"{people.source}: no rating names one of the project's samples and dimensions. "
            f"Ids are text, such as {samples[0].id!r}; the dimensions are {', '.join(rubric.names)}.",
            Remedy.NAME_COLUMNS,
        )
    rated = {rating.sample_id for rating in people.ratings if rating.row}
    if hardly_match(rated, ids):
        raise CalibratorError(
            f"{people.source}: only {len(rated & ids):,} of its {len(rated):,} ids are the project's, which may be by "
            f"chance. It has {min(rated - ids)[:60]!r}, and the project has {samples[0].id!r}. Use the same ids.",
            Remedy.NAME_COLUMNS,
        )
