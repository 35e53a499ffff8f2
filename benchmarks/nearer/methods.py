"""The ways to improve a draft rubric that are compared. Each ends by scoring samples that it never saw."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.nearer.recordings import RecordedJudge, RecordedProposer
from calibrator.agreement.alignment import lines_for, mapped
from calibrator.core.rubric import Rubric
from calibrator.core.sample import anchor_from
from calibrator.core.scale import Scale
from calibrator.core.settings import Judge
from calibrator.files.rubrics import load_rubric
from calibrator.files.yaml import dump_yaml
from calibrator.stats.arrays import Floats, Ints
from calibrator.workbench import Workbench

JUDGES = [Judge(name="granite", model="embedded/granite-3.3-2b"), Judge(name="smollm3", model="embedded/smollm3-3b")]
PROPOSER = "openai/model-written"
CALIBRATING, FRESH, RATED, EXAMPLES = 160, 120, 40, 6
FRESH_ROWS = range(CALIBRATING, CALIBRATING + FRESH)
DRAWS = {
    1: [*range(280)],
    2: [*range(280, 400), *range(40, 80), *range(160, 280)],
    3: [*range(120, 400)],
}
"""The rows that a run takes, in order. Each draw has its own rated samples, and the third its own fresh ones."""
COLUMNS = {
    "politeness": {"text": ["text"]},
    "similarity-zh": {"text": ["sentence_1", "sentence_2"], "group": "group"},
    "science-answers": {"text": ["question", "reference_answer", "student_answer"], "group": "question_id"},
    "valence": {"text": ["text"]},
    "word-difficulty": {"text": ["sentence", "word"], "group": "group"},
}


class Result(NamedTuple):
    scores: Floats
    """Fresh samples by judges."""
    own: Floats
    """The same, as the judges gave them."""
    tokens: int
    """The judges', to reach the rubric."""
    kept: str = ""


@dataclass
class Case:
    """One run on one set. Its first samples are calibrated on, the very first are rated, and the next are fresh."""

    name: str
    data: Path
    ask: bool
    inbox: Path | None
    draw: int = 1

    @cached_property
    def _samples(self) -> pd.DataFrame:
        samples = pd.read_csv(self.data / f"short-{self.name}" / "samples.csv", dtype=str, keep_default_na=False)
        return samples.iloc[DRAWS[self.draw]].reset_index(drop=True)

    @cached_property
    def _ratings(self) -> pd.DataFrame:
        return pd.read_csv(self.data / f"short-{self.name}" / "ratings.csv", dtype={"sample_id": str})

    @cached_property
    def draft(self) -> Rubric:
        return load_rubric(self.data / f"short-{self.name}" / "rubric.yaml")

    @cached_property
    def people(self) -> Floats:
        return self._ratings.groupby("sample_id")["score"].mean()[self._samples["id"]].to_numpy(dtype=float)

    @cached_property
    def groups(self) -> Ints:
        return pd.factorize(self._samples[COLUMNS[self.name].get("group", "id")])[0]

    @cached_property
    def proposer(self) -> RecordedProposer:
        return RecordedProposer(self.inbox)

    @cached_property
    def _judges(self) -> dict[str, RecordedJudge]:
        return {judge.model: RecordedJudge(judge, self.proposer, self.ask) for judge in JUDGES}

    @contextmanager
    def project(self, rubric: Rubric, rated: int = 0, **settings: object) -> Iterator[Workbench]:
        with tempfile.TemporaryDirectory() as name:
            folder, samples = Path(name), self._samples
            samples[:CALIBRATING].to_csv(folder / "samples.csv", index=False)
            ratings = self._ratings[self._ratings["sample_id"].isin(samples["id"][:rated])]
            ratings.to_csv(folder / "people.csv", index=False)
            (folder / "rubric.yaml").write_text(dump_yaml(rubric.model_dump(exclude_defaults=True)), encoding="utf-8")
            fields = {
                "rubric": "rubric.yaml",
                "samples": {"path": "samples.csv", **COLUMNS[self.name]},
                "judges": [judge.model_dump(exclude_defaults=True) for judge in JUDGES],
                "human_ratings": "people.csv" if rated else None,
                **settings,
            }
            (folder / "calibrator.yaml").write_text(dump_yaml(fields), encoding="utf-8")
            with closing(Workbench(folder, backends={**self._judges, PROPOSER: self.proposer})) as workbench:
                yield workbench

    @property
    def tokens(self) -> int:
        return sum(sum(judge.tokens.values()) for judge in self._judges.values())

    def scored(self, workbench: Workbench, rows: Sequence[int]) -> tuple[Floats, Floats]:
        """As the project gives them, and as the judges did."""
        self._samples.iloc[list(rows)].to_csv(file := workbench.folder / "scored.csv", index=False)
        ratings = [(r.score, r.raw_score) for r in workbench.ratings(samples=file)]
        scores, own = np.array(ratings, dtype=float).T.reshape(2, -1, len(JUDGES))
        return scores, own


def as_written(case: Case, rubric: Rubric, kept: str = "") -> Result:
    tokens = case.tokens
    with case.project(rubric) as workbench:
        return Result(*case.scored(workbench, FRESH_ROWS), tokens, kept)


def aligned(case: Case, rubric: Rubric, rated: int, kept: str = "") -> Result:
    """Fitted on every rated sample or, with none, on every calibrating one. Nothing is held back or tested."""
    with case.project(rubric) as workbench:
        _, known = case.scored(workbench, range(rated or CALIBRATING))
        tokens, (_, own) = case.tokens, case.scored(workbench, FRESH_ROWS)
    scale = Scale.of(rubric.dimensions[0])
    lines = lines_for(known, case.people[:rated] if rated else known.mean(axis=1), scale)
    assert lines is not None
    return Result(mapped(own, *lines, scale), own, tokens, kept)


def labelled_examples(case: Case) -> Result:
    """Six rated samples, evenly spaced in people's order, as anchors at people's levels."""
    [dimension], people = case.draft.dimensions, case.people[:RATED]
    with case.project(case.draft) as workbench:
        rows = np.argsort(people, kind="stable")[np.linspace(0, RATED - 1, EXAMPLES).round().astype(int)]
        anchors = [anchor_from(workbench.samples[row], dimension.nearest_score(people[row])) for row in rows]
    return as_written(case, case.draft.with_dimension(dimension.edited(anchors=anchors)))


def calibrated(case: Case, rated: int, proposer: bool, rounds: int, target: str = "judges") -> Result:
    """The product's loop with automatic approval, and otherwise its defaults."""
    writer = {"model": PROPOSER, "api_base": "http://127.0.0.1:1/v1"} if proposer else "none"
    with case.project(case.draft, rated, proposer=writer, target=target, stop={"max_rounds": rounds}) as workbench:
        workbench.run("auto")
        tokens, kept = case.tokens, [p.kind for p in workbench.proposals() if p.status == "approved"]
        return Result(*case.scored(workbench, FRESH_ROWS), tokens, ", ".join(kept) or "nothing")
