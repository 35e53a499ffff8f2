"""Which of people's ratings may correct a version's result: those that had no part in making it."""

from collections.abc import Mapping, Sequence

import numpy as np

from calibrator.agreement.results import Given
from calibrator.core.ratings import HumanRating
from calibrator.core.records import Version
from calibrator.core.rubric import Dimension
from calibrator.project.arrivals import arrivals_of
from calibrator.project.open_project import OpenProject
from calibrator.project.people import code_of, fitting, scale_of


def unused_ratings(project: OpenProject, version: Version, dimension: Dimension) -> tuple[list[HumanRating], int]:
    """With the number of samples whose ratings are left out. Rulings and blind tests are of chosen samples, and are
    never among people's ratings."""
    # Without any, a large file of samples need not be loaded.
    if not (project.settings.human_ratings or project.reference or project.store.people.last_step()):
        return [], 0
    if error := project.people.off_the_scale(dimension) or project.people.on_another_scale(dimension):
        raise error
    known = {sample.id for sample in project.samples}
    ratings = [rating for rating in project.people.of(dimension) if rating.sample_id in known]
    rated, arrivals = {rating.sample_id for rating in ratings}, arrivals_of(project.store, project.people.rated_ids)
    since = _unchanged_since(project.history.versions(), version, dimension.name)
    used = {id_ for id_ in rated if arrivals[id_] < since}
    if used:
        used -= {sample.id for sample in project.splits.of("sealed", version.rubric)}
    used |= rated & {anchor.sample for anchor in dimension.anchors if anchor.sample}
    return [rating for rating in ratings if rating.sample_id not in used], len(used)


def result_labels(project: OpenProject, dimension: Dimension) -> list[tuple[HumanRating, str]]:
    """Those given for results alone, on any file's samples, each with the key of the text that was read."""
    lineage = project.history.lineage()
    forms = lineage.forms(name := lineage.name_of(dimension))
    return [
        (rating, label.text_key)
        for label in ([] if project.reference else project.store.labels.all())
        if (label.dimension, label.scale) == (name, scale_of(dimension))
        for given in [HumanRating(label.sample_id, label.rater, dimension.name, label.answer)]
        for rating in fitting(dimension, [given], forms)
    ]


def _unchanged_since(versions: Sequence[Version], version: Version, name: str) -> int:
    def judged_by(own: Version) -> object:
        wording = [
            dimension.model_dump(exclude={"weight"}) for dimension in own.rubric.dimensions if dimension.name == name
        ]
        return wording, own.rubric.instructions, own.alignment.get(name)

    return next(own.number for own in versions if judged_by(own) == judged_by(version))


def as_given(ratings: Sequence[HumanRating], rows: Mapping[str, int], dimension: Dimension) -> Given:
    """`rows` are by sample id. Of two ratings of one sample by one person, the later counts."""
    raters = {name: column for column, name in enumerate(dict.fromkeys(rating.rater for rating in ratings))}
    scores, applies = np.full((2, len(rows), len(raters)), np.nan)
    for rating in ratings:
        cell = rows[rating.sample_id], raters[rating.rater]
        code = code_of(rating, dimension)
        scores[cell], applies[cell] = (np.nan, False) if np.isinf(code) else (code, True)
    return Given(scores, applies)
