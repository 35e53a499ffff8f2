"""What needs no project."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pandas as pd

from calibrator.agreement import ranking
from calibrator.agreement.recorded import analysis
from calibrator.api import inputs
from calibrator.api.frames import agreement_frame, ratings_frame, with_account
from calibrator.api.isolation import Warner, leaving_no_trace, worded_for_python
from calibrator.core.computed import Computed
from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import COMPUTED, Outcome, Ratings
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.settings import Rules, Settings
from calibrator.core.totals import total_columns, total_up
from calibrator.files import sample_preview
from calibrator.files.comparisons import read_comparisons
from calibrator.files.tables import parse_number
from calibrator.files.text import write_file
from calibrator.files.yaml import dump_yaml, validate
from calibrator.workbench import Workbench


@worded_for_python()
def load_rubric(path: Path | str) -> Rubric:
    """From YAML, JSON, or a grid in CSV or XLSX."""
    return inputs.as_rubric(path)


@worded_for_python()
def preview(
    samples: inputs.SamplesLike,
    *,
    text: Sequence[str] | None = None,
    images: Sequence[str] = (),
    judged: str | None = None,
    id: str | None = None,
    encoding: str | None = None,
) -> sample_preview.Preview:
    """What `score` and `Project.create` would read, with no call made. Print it, or look at its `first` samples."""
    with inputs.as_file(inputs.as_table(samples), images) as path:
        source = inputs.as_source(path, text, images, {"id": id, "judged": judged, "encoding": encoding})
        return sample_preview.preview(source)


@worded_for_python()
def score(
    rubric: inputs.RubricLike,
    samples: inputs.SamplesLike,
    judges: inputs.JudgeLike | Sequence[inputs.JudgeLike],
    *,
    text: Sequence[str] | None = None,
    images: Sequence[str] = (),
    judged: str | None = None,
    id: str | None = None,
    encoding: str | None = None,
    store: Path | str = inputs.STORE,
    yes: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """A row for each sample, judge and dimension. A failed rating has a NaN score, and an `error`.

    Replies are kept in the folder `store`, so nothing is paid for twice. `settings` are those of calibrator.yaml.
    """
    judges = judges if isinstance(judges, Sequence) and not isinstance(judges, str) else [judges]
    folder, loaded = Path(store), inputs.as_rubric(rubric)
    home = Path(rubric).parent if isinstance(rubric, Path | str) else Path()
    computed = [s.model_copy(update={"corpus": s.corpus and str((home / s.corpus).resolve())}) for s in loaded.computed]
    written = dump_yaml(loaded.model_copy(update={"computed": tuple(computed)}).model_dump(exclude_defaults=True))
    with leaving_no_trace(), inputs.as_file(inputs.as_table(samples), images) as path:
        source = inputs.as_source(path, text, images, {"id": id, "judged": judged, "encoding": encoding})
        panel = [inputs.as_judge(judge) for judge in judges]
        fields = {"rubric": "scored-with.yaml", "samples": source, "judges": panel, **settings}
        checked = validate(fields, Settings, "The settings")
        if (folder / "calibrator.yaml").exists():
            raise CalibratorError(f"{folder} is a project. Use Project.score, or name another folder as the store.")
        workbench = Workbench(folder, Warner(yes), inputs.backends_of(judges, panel), checked)
        # Another call may be using the same store; wait for it.
        with closing(workbench), workbench.alone():
            write_file(folder / checked.rubric, written)
            inputs.say_what_was_read(workbench.preview(), text is None and source.text not in inputs.USUAL_TEXT)
            return ratings_frame(workbench.ratings())


@worded_for_python()
def grade(rubric: inputs.RubricLike, ratings: pd.DataFrame) -> pd.DataFrame:
    """Totals and grades, by judge and for the panel, from ratings as `score` returns them."""
    loaded = inputs.as_rubric(rubric)
    keys = ["dimension", "rater", "sample_id"]
    if not isinstance(ratings, pd.DataFrame):
        raise CalibratorError("Ratings are a DataFrame here. Read a file with pandas first.")
    if not {*keys, "score"} <= set(ratings.columns) or ratings.duplicated(keys).any():
        raise CalibratorError("Ratings need the columns sample_id, rater, dimension and score, with each rating once.")
    for dimension in loaded.dimensions:
        if dimension.levels and not (ratings["dimension"] == dimension.name).any():
            raise CalibratorError(f"The ratings lack {dimension.name}. Use the rubric that made them.")
    parts = {part.name: part for part in loaded.summed}
    scores = {
        key: _outcome(parts[key[0]], cell)
        for key, cell in zip(ratings[keys].itertuples(index=False, name=None), ratings["score"], strict=True)
        if key[0] in parts and not pd.isna(cell) and cell != ""
    }
    ids = ratings["sample_id"].unique().tolist()
    judges = ratings.loc[ratings["dimension"].isin(loaded.names), "rater"].unique().tolist()
    outcomes = {
        part.name: {
            rater: [scores.get((part.name, rater, sample), Outcome(None)) for sample in ids]
            for rater in (judges if part.name in loaded.names else [COMPUTED])
        }
        for part in loaded.parts
    }
    totals = total_up(loaded, Ratings([Sample(sample, "", {}) for sample in ids], outcomes))
    return pd.DataFrame(list(totals.rows()), columns=list(total_columns(loaded))).astype(
        {"total": float, "spread": float}
    )


def _outcome(part: Dimension | Computed, cell: object) -> Outcome:
    if (number := parse_number(str(cell))) is not None and isinstance(part, Computed):
        return Outcome(number)
    if isinstance(part, Dimension) and (outcome := part.read(str(cell) if number is None else round(number, 12))):
        return outcome
    raise CalibratorError(f"{str(cell)[:60]!r} is off the scale of {part.name}. Mend it, or leave it missing.")


@worded_for_python()
def analyze(
    ratings: inputs.TableLike,
    *,
    samples: inputs.TableLike | None = None,
    rubric: inputs.RubricLike | None = None,
    people: Sequence[str] = (),
    group: str | None = None,
    scales: Mapping[str, tuple[float, float]] | None = None,
    drop_off_scale: bool = False,
    sample_column: str | Sequence[str] = (),
    rater_column: str | None = None,
    dimension_column: str | None = None,
    score_columns: str | Sequence[str] = (),
    raters_in_rows: bool = False,
    categories: Sequence[str] = (),
    encoding: str | None = None,
    **rules: Any,
) -> pd.DataFrame:
    """Agreement and diagnoses for long or wide ratings: a row for each version, dimension and pair of raters."""
    with ExitStack() as files:
        result = analysis.analyze(
            files.enter_context(inputs.as_file(ratings)),
            samples=None if samples is None else files.enter_context(inputs.as_file(samples)),
            rubric=None if rubric is None else inputs.as_rubric(rubric),
            people=[people] if isinstance(people, str) else people,
            group=group,
            scales=scales,
            drop_off_scale=drop_off_scale,
            layout=inputs.as_layout(sample_column, rater_column, dimension_column, score_columns, raters_in_rows),
            categories=[categories] if isinstance(categories, str) else categories,
            encoding=encoding,
            rules=validate(rules, Rules, "The rules"),
        )
    return with_account(agreement_frame(result.measurements, "version"), result.read, [result.doubt, *result.notes])


@worded_for_python()
def rank(
    comparisons: inputs.TableLike,
    *,
    a: str | None = None,
    b: str | None = None,
    winner: str | Sequence[str] = (),
    winner_values: Sequence[object] = (),
    rater_column: str | None = None,
    weighted: bool = False,
    rater: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Bradley-Terry strengths, best first, from the columns a, b and winner, or from those named."""
    with inputs.as_file(comparisons) as path:
        file = read_comparisons(
            path,
            a=a,
            b=b,
            winner=[winner] if isinstance(winner, str) else winner,
            winner_values=[str(value) for value in winner_values],
            rater_column=rater_column,
            rater=rater,
            weighted=weighted,
            encoding=encoding,
        )
        result = ranking.rank(file.comparisons, weighted)
    return with_account(pd.DataFrame(result.items), file.read, file.notes + result.notes)
