"""Whether a project can be calibrated, found out before any call is paid for."""

from itertools import combinations

from calibrator.agreement.case import MIN_SAMPLES
from calibrator.agreement.diagnosis import ADVISED_SAMPLES
from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import PANEL, PEOPLE, standard_name
from calibrator.core.rubric import Rubric
from calibrator.core.sample import contradiction
from calibrator.core.settings import SETTINGS_FILE
from calibrator.core.words import column_key
from calibrator.project.dealing import SHARES
from calibrator.project.lapses import ratings_set_aside
from calibrator.project.open_project import OpenProject
from calibrator.project.people import check_people
from calibrator.project.people_file import laid_out_in_settings
from calibrator.providers.budget import check_measurable
from calibrator.providers.families import family
from calibrator.stats.bootstrap import MIN_UNITS


def check_fit(project: OpenProject, rubric: Rubric) -> None:
    settings = project.folder / SETTINGS_FILE
    if len(project.panel.judges) < 2 and project.settings.target == "judges":
        raise CalibratorError(
            f"{settings}: calibrating compares judges, and there is only one. Add a second, of another model "
            "family, or compare it with people's ratings by setting `target: humans`."
        )
    project.check_judges_differ()
    if taken := {PEOPLE, PANEL} & set(project.panel.names):
        raise CalibratorError(f"{settings}: the name {taken.pop()!r} has another use in results. Rename that judge.")
    check_measurable(project.settings.budget, filter(None, (*project.raters, project.proposer)))
    _check_people(project, rubric)
    for split in SHARES:
        if not project.splits.of(split):
            if any(project.splits.placements[sample.id].split == split for sample in project.splits.usable):
                raise CalibratorError(
                    f"{settings}: every {split} sample has come to share a group or a text with a more exposed one, "
                    "or nearly copies one, and the split is fixed once it has been used. Undo the change, or start "
                    "a new project."
                )
            if len(project.splits.subset) < len(project.samples):
                raise CalibratorError(
                    f"{settings}: the {split} split is empty, as `samples.limit` ({project.settings.samples.limit:,}) "
                    "has room for too few whole groups or distinct samples. Raise it or, if the groups are kinds of "
                    "sample, such as topics, remove `group`."
                )
            raise CalibratorError(
                f"{project.folder / project.settings.samples.path}: the {split} split is empty, as there are "
                f"too few distinct samples or groups (near copies count as one). Add more: about "
                f"{ADVISED_SAMPLES} give firm figures."
            )


def _check_people(project: OpenProject, rubric: Rubric) -> None:
    if project.settings.human_ratings:
        with laid_out_in_settings():
            check_people(project.people, project.history.version().rubric, project.samples)
    short = _short_of_ratings(project, rubric)
    if len(short) == len(rubric.dimensions):
        raise CalibratorError(short[0])


def _short_of_ratings(project: OpenProject, rubric: Rubric) -> list[str]:
    """A sentence for each dimension on which people rated too few samples to aim at."""
    sentences = {}
    for dimension in rubric.dimensions if project.settings.target == "humans" else ():
        rated = project.people.due | project.people.rated_on(dimension)
        for split in ("sealed", "check"):
            if (count := sum(sample.id in rated for sample in project.splits.of(split))) < MIN_SAMPLES:
                sentences[dimension.name] = (
                    f"`target: humans` needs {standard_name(project.reference_model)}'s ratings of "
                    f"{dimension.name} on at least {MIN_SAMPLES} "
                    f"{split} samples, and has {count}. Rate about 40 samples or more, in the app or in a "
                    f"`human_ratings` file. {ratings_set_aside(project, dimension) or project.people.outdated_note}"
                ).strip()
    return list(sentences.values())


def warnings(project: OpenProject) -> list[str]:
    texts = [
        f"Judges {a.name} and {b.name} are of one model family ({family(a)}), so they may agree for "
        "the wrong reasons. A judge of another family is a better test."
        for a, b in combinations(project.panel.judges, 2)
        if family(a) == family(b)
    ]
    rubric = project.history.version().rubric
    if len(short := _short_of_ratings(project, rubric)) < len(rubric.dimensions):
        texts += [f"{sentence} Until then it is set aside." for sentence in short]
    texts += [sentence for dimension in rubric.dimensions if (sentence := ratings_set_aside(project, dimension))]
    texts += filter(None, [project.people.outdated_note])
    texts += [f"{d.name}: {clash}" for d in rubric.dimensions if (clash := contradiction(d.anchors))]
    standard = standard_name(project.reference_model)
    is_subset = len(project.splits.subset) < len(project.samples)
    if is_subset:
        texts.append(
            f"Calibrating uses {len(project.splits.usable):,} of the {len(project.samples):,} samples: a seeded subset "
            f"with whole groups and every sample that {standard} rated. An unclear trial may draw on the rest, and "
            "scoring takes them all. To use more, raise "
            f"`samples.limit` in {SETTINGS_FILE}."
        )
    if len(project.splits.usable) < ADVISED_SAMPLES:
        kind = f"samples that {standard} rated" if project.settings.target == "humans" else "samples"
        texts.append(
            f"With {len(project.splits.usable)} {kind}, intervals are wide and only large gains can be shown. "
            f"{ADVISED_SAMPLES} or more are advised."
        )
    check = project.splits.of("check")
    if (units := len(set(project.splits.units(check)))) < min(MIN_UNITS, len(check)):
        more = "Raise `samples.limit`" if is_subset else "Add samples of other groups"
        texts.append(
            f"The {len(check)} check samples count as only {units}, being copies or of one group, and an edit can be "
            f"shown to help only on {MIN_UNITS} or more. {more}. If the groups are kinds "
            f"of sample, such as topics, remove `group` from {SETTINGS_FILE}."
        )
    if tied := len(project.splits.usable) - sum(len(project.splits.of(split)) for split in SHARES):
        texts.append(
            f"{tied} samples are left out of all figures from now on: since the split was made, they have come to "
            "share a group or a text with samples of a more exposed split, or were found to be near copies of them."
        )
    names = set(map(column_key, rubric.names))
    placements = project.splits.placements
    strays = [
        rating
        for rating in project.people.ratings
        if rating.row and (rating.sample_id not in placements or column_key(rating.dimension) not in names)
    ]
    if strays:
        texts.append(
            f"{len(strays):,} ratings in {project.settings.human_ratings} are not used, since the project lacks their "
            f"sample or dimension. The first is on row {strays[0].row}."
        )
    return texts
