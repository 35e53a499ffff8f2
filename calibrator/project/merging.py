"""Sets a file of people's ratings against the project's, by rater, sample and dimension."""

from collections.abc import Sequence
from math import isclose
from pathlib import Path

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.imports import Merge
from calibrator.core.layout import Layout
from calibrator.core.ratings import HumanRating
from calibrator.core.sample import fold
from calibrator.core.words import column_key
from calibrator.project.open_project import OpenProject
from calibrator.project.people import People, check_people, scale_of


def merge_of(project: OpenProject, path: Path, layout: Layout, rater: str | None) -> Merge:
    """`rater` gave the ratings, if they are all one person's, whatever the file calls them."""
    rubric = project.history.version().rubric
    given = _with_rater(project.ratings_in(path, layout), path, rater)
    check_people(People(given, Path(path.name)), rubric, project.samples)
    held = {rating[:3]: rating for rating in project.people.counting(rubric, project.samples)}
    raters, ids = {rater for _, rater, _ in held}, {sample.id for sample in project.samples}
    spellings = {column_key(name): name for name in sorted(raters)}
    scales = {dimension.name: scale_of(dimension) for dimension in rubric.dimensions}
    new, changed, unmatched = [], [], []
    for rating in given:
        if rating.rater not in raters:
            rating = rating._replace(rater=spellings.get(column_key(rating.rater), rating.rater))
        if rating.sample_id not in ids:
            unmatched.append((rating, "No sample has this id"))
        elif rating.dimension not in scales:
            unmatched.append((rating, "The rubric has no such dimension"))
        elif rating.scale != scales[rating.dimension]:
            unmatched.append((rating, f"It seems to be on an earlier scale, {rating.scale}"))
        elif rating.rater in project.panel.names and rating.rater not in raters:
            unmatched.append((rating, "This is the name of a judge"))
        elif (before := held.get(rating[:3])) is None:
            new.append(rating)
        elif _corrects(rating, before):
            changed.append((before, rating))
    return Merge(new, changed, len(given) - len(new) - len(changed) - len(unmatched), unmatched)


def _with_rater(ratings: Sequence[HumanRating], path: Path, rater: str | None) -> Sequence[HumanRating]:
    """Or two people's unnamed files would be taken for one person's, and the second would replace the first."""
    from calibrator.files.rating_layout import ONLY_RATER

    names, rater = sorted({rating.rater for rating in ratings}), " ".join((rater or "").split())
    if names == [ONLY_RATER] and not rater:
        raise CalibratorError(f"{path.name} does not say who gave its ratings.", Remedy.NAME_RATER)
    if rater and names[1:]:
        raise CalibratorError(f"{path.name} has several raters, such as {names[0]!r} and {names[1]!r}. Give no name.")
    return [rating._replace(rater=rater) for rating in ratings] if rater else ratings


def _corrects(rating: HumanRating, before: HumanRating) -> bool:
    """A file without reasons takes none away. The download has twelve digits, and a spreadsheet may keep fewer."""
    one, other = rating.score, before.score
    is_same = one == other if isinstance(one, str) or isinstance(other, str) else isclose(one, other, abs_tol=1e-8)
    return not is_same or fold(rating.reason) not in ("", fold(before.reason))
