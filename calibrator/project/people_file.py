"""Reads a file of people's ratings, and works out which dimensions and scales they were given on."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.layout import Layout
from calibrator.core.lineage import Lineage
from calibrator.core.measurement import FEWEST_TO_DOUBT
from calibrator.core.ratings import HumanRating
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample, text_key
from calibrator.core.settings import SETTINGS_FILE
from calibrator.core.strict import digest
from calibrator.core.words import column_key
from calibrator.project.people import CATEGORIES, scale_of
from calibrator.store import Store

if TYPE_CHECKING:
    from calibrator.files.ratings import RatingsFile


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


def standing_file(store: Store, path: Path, layout: Layout) -> tuple[Rubric, list[HumanRating]]:
    """The ratings in the project's `human_ratings`, and the rubric that it is read with.

    Until the file changes, it is read as when it was first seen, so no later version can change what it says.
    """
    lineage = store.history.lineage()
    note = f"version of ratings {hashlib.sha256(path.read_bytes()).hexdigest()}" if path.is_file() else ""
    first_read = store.note(note)
    # Its words may be the answers of an earlier version.
    answers = [repr([(d.name, d.choices) for d in rubric.dimensions]) for rubric in lineage.rubrics]
    latest_of_each = sorted({own: number for number, own in enumerate(answers, 1)}.values(), reverse=True)
    errors = []
    for number in [int(first_read)] if first_read else latest_of_each:
        try:
            ratings = ratings_of(read_people_file(path, lineage, layout, number), lineage, number)
        except CalibratorError as error:
            errors.append(error)
            continue
        # If a scale is none that the dimension has had, it may be the rubric that its owner mends.
        given_on = {(rating.dimension, rating.scale) for rating in ratings if lineage.forms(rating.dimension)}
        if not first_read and all(scale in set(map(scale_of, lineage.forms(name))) for name, scale in given_on):
            store.set_note(note, str(number))
        return _with_earlier_names(lineage, number), ratings
    raise errors[0]


def texts_note(file: str) -> str:
    """The key of the note that says which text each id in a `human_ratings` file stood for."""
    return f"texts rated in {digest(Path(file).name)}"  # A replication folder holds the notes, and must hold no path.


def ids_with_other_texts(store: Store, file: str, rated: set[str], samples: Sequence[Sample]) -> set[str]:
    """The file names samples by id alone. An id stands for the text that it had when the file first rated it."""
    now = {sample.id: text_key(sample.text) for sample in samples if sample.id in rated}
    first = json.loads(store.note(texts_note(file)) or "{}")
    if now.keys() - first.keys():
        store.set_note(texts_note(file), json.dumps(now | first))
    return {id_ for id_, text in now.items() if first.get(id_, text) != text}


def _with_earlier_names(lineage: Lineage, number: int) -> Rubric:
    """A version, with the dimensions that those before it had under other names."""
    rubrics = lineage.rubrics[:number]
    earlier = {column_key(d.name): d for rubric in rubrics for d in rubric.dimensions}
    own = set(map(column_key, rubrics[-1].names))
    dimensions = (*rubrics[-1].dimensions, *(d for name, d in earlier.items() if name not in own))
    return rubrics[-1].model_copy(update={"dimensions": dimensions})


def read_people_file(path: Path, lineage: Lineage, layout: Layout | None = None, under: int = 0) -> "RatingsFile":
    """With the dimensions of the version numbered `under`, by default the last, and their earlier names."""
    from calibrator.files.ratings import read_ratings_file

    return read_ratings_file(path, _with_earlier_names(lineage, under or len(lineage.rubrics)), layout, reasons=True)


def ratings_of(file: "RatingsFile", lineage: Lineage, under: int = 0) -> list[HumanRating]:
    """Under their dimensions' latest names. They were given under no version after `under`, by default the last."""
    from calibrator.files.ratings import answered, summary_raters

    under = under or len(lineage.rubrics)
    table = file.table[answered(file.table)]
    table = table.assign(answer=table["label"].astype(object).where(table["label"] != "", table["score"]))
    table = table[~table["rater"].isin(summary_raters(list(table["rater"].unique())))]
    repeated = table[table.duplicated(["sample_id", "rater", "dimension"])]
    if len(repeated):
        raise CalibratorError(
            f"{file.source}, row {repeated['row'].iloc[0]}: this person rated the sample under two rubric versions. "
            "Keep the ratings of one version."
        )
    columns = ["sample_id", "rater", "dimension", "answer", "row", "reason"]
    numbered = {str(number): number for number in range(1, len(lineage.rubrics) + 1)}
    ratings = []
    for (written, version), own in table.groupby(["dimension", "version"], observed=True):
        stated = numbered.get(str(version))
        name = lineage.name_since(stated or under, str(written))
        known = lineage.forms(name, stated or under) or lineage.forms(name)[:1]
        low, high = own["score"].min(), own["score"].max()
        scale: str | None = CATEGORIES
        if not (known and known[-1].categories):
            scale = _likeliest_scale(low, high, known[-1:] if stated else known)
            if scale and not stated and len(own) >= FEWEST_TO_DOUBT:
                scale = _shorter_scale(low, high, scale) or scale
        rows = own.assign(dimension=name)[columns].itertuples(index=False, name=None)
        ratings += [HumanRating._make((*rating, scale, reason)) for *rating, reason in rows]
    return sorted(ratings, key=lambda rating: rating.row or 0)


def _likeliest_scale(low: float, high: float, forms: Sequence[Dimension]) -> str | None:
    """Of the versions that people may have rated under. Scores of 1 to 5 are hardly on a scale of 1 to 10."""
    fitting = [own for own in reversed(forms) if own.levels and own.scores[0] <= low and high <= own.scores[-1]]
    return scale_of(min(fitting, key=lambda dimension: dimension.span)) if fitting else None


def _shorter_scale(low: float, high: float, scale: str) -> str | None:
    """Marks out of 5 or 10 fit on a scale to 100, but they were not given on it."""
    bottom, top = map(int, scale.split(" to "))
    is_huddled = high <= 10 and top - bottom >= 20 and high - low > 0 and high - bottom <= (top - bottom) / 4
    return f"{low:g} to {high:g}" if is_huddled else None
