"""Whether a project can be calibrated, found out before any call is paid for."""

from itertools import combinations

from calibrator.errors import CalibratorError
from calibrator.files.tables import column_key
from calibrator.judges.budget import check_measurable
from calibrator.judges.families import family
from calibrator.loop.diagnosis import ADVISED_SAMPLES, MIN_SAMPLES
from calibrator.loop.observed import PEOPLE
from calibrator.loop.study import Study
from calibrator.project import SETTINGS_FILE
from calibrator.rubric import Rubric
from calibrator.stats.bootstrap import MIN_UNITS
from calibrator.store.people import check_people
from calibrator.store.splits import SHARES
from calibrator.totals import PANEL


def check_fit(study: Study, rubric: Rubric) -> None:
    settings = study.folder / SETTINGS_FILE
    if len(study.panel.judges) < 2 and study.settings.target == "judges":
        raise CalibratorError(
            f"{settings}: calibrating compares judges, and there is only one. Add a second, of another model "
            "family, or compare it with people's ratings by setting `target: humans`."
        )
    study.check_judges_differ()
    if taken := {PEOPLE, PANEL} & set(study.panel.names):
        raise CalibratorError(f"{settings}: the name {taken.pop()!r} has another use in results. Rename that judge.")
    check_measurable(study.settings.budget, filter(None, (*study.panel.judges, study.proposer)))
    _check_people(study, rubric)
    for split in SHARES:
        if not study.split(split):
            if any(study.placements[sample.id].split == split for sample in study.usable_samples):
                raise CalibratorError(
                    f"{settings}: every {split} sample has come to share a group or a text with a more exposed one, "
                    "or nearly copies one, and the split is fixed once it has been used. Undo the change, or start "
                    "a new project."
                )
            if len(study.subset) < len(study.samples):
                raise CalibratorError(
                    f"{settings}: the {split} split is empty, as `samples.limit` ({study.settings.samples.limit:,}) "
                    "has room for too few whole groups or distinct samples. Raise it or, if the groups are kinds of "
                    "sample, such as topics, remove `group`."
                )
            raise CalibratorError(
                f"{study.folder / study.settings.samples.path}: the {split} split is empty, as there are "
                f"too few distinct samples or groups (near copies count as one). Add more: about "
                f"{ADVISED_SAMPLES} give firm figures."
            )


def _check_people(study: Study, rubric: Rubric) -> None:
    if study.settings.human_ratings:
        check_people(study.people, study.history.version().rubric, study.samples)
    for dimension in rubric.dimensions:
        if study.settings.target == "humans":
            rated = {rating.sample_id for rating in study.people.of(dimension)}
            for split in ("check", "sealed"):
                if (count := sum(sample.id in rated for sample in study.split(split))) < MIN_SAMPLES:
                    raise CalibratorError(
                        f"`target: humans` needs people's ratings of {dimension.name} on at least {MIN_SAMPLES} "
                        f"{split} samples, and has {count}. Rate about 40 samples or more, in the app or in a "
                        "`human_ratings` file."
                    )


def warnings(study: Study) -> list[str]:
    texts = [
        f"Judges {a.name} and {b.name} are of one model family ({family(a)}), so they may agree for "
        "the wrong reasons. A judge of another family is a better test."
        for a, b in combinations(study.panel.judges, 2)
        if family(a) == family(b)
    ]
    is_subset = len(study.subset) < len(study.samples)
    if is_subset:
        texts.append(
            f"Calibrating uses {len(study.usable_samples):,} of the {len(study.samples):,} samples: a seeded subset "
            "with whole groups and every sample that people rated. Scoring takes them all. To use more, raise "
            f"`samples.limit` in {SETTINGS_FILE}."
        )
    if len(study.usable_samples) < ADVISED_SAMPLES:
        kind = "samples that people rated" if study.settings.target == "humans" else "samples"
        texts.append(
            f"With {len(study.usable_samples)} {kind}, intervals are wide and only large gains can be shown. "
            f"{ADVISED_SAMPLES} or more are advised."
        )
    check = study.split("check")
    if (units := len(set(study.units(check)))) < min(MIN_UNITS, len(check)):
        more = "Raise `samples.limit`" if is_subset else "Add samples of other groups"
        texts.append(
            f"The {len(check)} check samples count as only {units}, being copies or of one group, and an edit can be "
            f"shown to help only on {MIN_UNITS} or more. {more}. If the groups are kinds "
            f"of sample, such as topics, remove `group` from {SETTINGS_FILE}."
        )
    if tied := len(study.usable_samples) - sum(len(study.split(split)) for split in SHARES):
        texts.append(
            f"{tied} samples are left out of all figures from now on: since the split was made, they have come to "
            "share a group or a text with samples of a more exposed split, or were found to be near copies of them."
        )
    names = set(map(column_key, study.history.version().rubric.names))
    placements = study.placements
    strays = [
        rating
        for rating in study.people.ratings
        if rating.row and (rating.sample_id not in placements or column_key(rating.dimension) not in names)
    ]
    if strays:
        texts.append(
            f"{len(strays):,} ratings in {study.settings.human_ratings} are not used, since the project lacks their "
            f"sample or dimension. The first is on row {strays[0].row}."
        )
    return texts
