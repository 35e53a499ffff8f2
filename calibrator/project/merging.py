"""Sets a file of people's ratings against the project's, by rater, sample and dimension."""

from collections.abc import Mapping, Sequence
from math import isclose
from pathlib import Path

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.imports import FINGERPRINT, Merge, fingerprint
from calibrator.core.layout import Layout
from calibrator.core.ratings import HumanRating
from calibrator.core.sample import Sample, fold
from calibrator.core.words import column_key
from calibrator.files.tables import parse_number
from calibrator.project.open_project import OpenProject
from calibrator.project.people import People, check_people, scale_of
from calibrator.project.people_file import ratings_of, read_people_file

_IF_NOT = "If it is not, give the file a column 'version' with today's version number"


def merge_of(project: OpenProject, path: Path, layout: Layout, rater: str | None) -> Merge:
    """`rater` gave the ratings, if they are all one person's, whatever the file calls them."""
    rubric, lineage = project.history.version().rubric, project.history.lineage()
    file = read_people_file(path, lineage, layout)
    prints = dict(zip(file.names("sample_id"), file.details.get(FINGERPRINT, ()), strict=False))
    if not any(prints.values()):
        project.need_ids(path)
    proven, is_numbered = _proven_ids(prints, project.samples), project.is_numbered
    doubted = {id_ for id_, own in prints.items() if id_ not in proven and (own or is_numbered)}
    as_written = _with_rater(ratings_of(file, lineage), path, rater)
    given = [rating._replace(sample_id=proven.get(rating.sample_id, rating.sample_id)) for rating in as_written]
    check_people(People(given, Path(path.name), lineage=lineage), rubric, project.samples)
    held = {rating[:3]: rating for rating in project.people.counting(rubric, project.samples)}
    raters, ids = {rater for _, rater, _ in held}, {sample.id for sample in project.samples}
    spellings = {column_key(name): name for name in sorted(raters)}
    scales = {dimension.name: scale_of(dimension) for dimension in rubric.dimensions}
    new, changed, unchanged, unmatched = [], [], [], []
    for written, rating in zip(as_written, given, strict=True):
        if rating.rater not in raters:
            rating = rating._replace(rater=spellings.get(column_key(rating.rater), rating.rater))
        if rating.sample_id not in ids:
            unmatched.append((rating, "No sample has this id"))
        elif written.sample_id in doubted:
            unmatched.append((rating, "Its fingerprint is not that of this sample as it is now"))
        elif rating.dimension not in scales:
            unmatched.append((rating, "The rubric has no such dimension"))
        elif rating.scale != scales[rating.dimension]:
            unmatched.append((rating, f"It seems to be on an earlier scale, {rating.scale}. {_IF_NOT}"))
        elif rating.rater in project.panel.names and rating.rater not in raters:
            unmatched.append((rating, "This is the name of a judge"))
        elif (before := held.get(rating[:3])) is None:
            new.append(rating)
        elif _corrects(rating, before):
            changed.append((before, rating))
        else:
            unchanged.append(before)
    return Merge(new, changed, unchanged, unmatched)


def _proven_ids(prints: Mapping[str, str], samples: Sequence[Sample]) -> dict[str, str]:
    """By the id in the file, the id that its fingerprint bears out. A spreadsheet saves the id 007 as 7."""
    ids = {fingerprint(sample): sample.id for sample in samples} if prints else {}
    meant = {written: ids[own] for written, own in prints.items() if own in ids}
    return {
        written: id_
        for written, id_ in meant.items()
        if written == id_ or (parse_number(id_) is not None and parse_number(id_) == parse_number(written))
    }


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
