"""The ways to improve a draft rubric that are compared. Each ends by scoring samples that it never saw."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.nearer.recordings import RecordedJudge, RecordedProposer
from calibrator.agreement.alignment import mapped
from calibrator.core.rubric import Rubric
from calibrator.core.sample import anchor_from
from calibrator.core.scale import Scale
from calibrator.core.settings import Judge
from calibrator.files.rubrics import load_rubric
from calibrator.files.yaml import dump_yaml
from calibrator.stats.alignment import fit_lines
from calibrator.stats.arrays import Floats
from calibrator.workbench import Workbench

JUDGES = [Judge(name="granite", model="embedded/granite-3.3-2b"), Judge(name="smollm3", model="embedded/smollm3-3b")]
PROPOSER = "openai/model-written"
CALIBRATING, FRESH, RATED, EXAMPLES = 160, 120, 40, 6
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
    """One set. Its first samples are calibrated on, the very first are rated, and the next ones are fresh."""

    name: str
    data: Path
    ask: bool
    inbox: Path | None

    @cached_property
    def _samples(self) -> pd.DataFrame:
        return pd.read_csv(self.data / f"short-{self.name}" / "samples.csv", dtype=str, keep_default_na=False)

    @cached_property
    def _ratings(self) -> pd.DataFrame:
        return pd.read_csv(self.data / f"short-{self.name}" / "ratings.csv", dtype={"sample_id": str})

    @cached_property
    def draft(self) -> Rubric:
        return load_rubric(self.data / f"short-{self.name}" / "rubric.yaml")

    def people(self, start: int, count: int) -> Floats:
        means = self._ratings.groupby("sample_id")["score"].mean()
        return means[self._samples["id"][start : start + count]].to_numpy(dtype=float)

    @contextmanager
    def project(self, rubric: Rubric, rated: int = 0, **settings: object) -> Iterator[Workbench]:
        proposer = RecordedProposer(self.inbox)
        self.judges = {judge.model: RecordedJudge(judge, proposer, self.ask) for judge in JUDGES}
        with tempfile.TemporaryDirectory() as name:
            folder, samples = Path(name), self._samples
            samples[:CALIBRATING].to_csv(folder / "samples.csv", index=False)
            samples[:RATED].to_csv(folder / "rated.csv", index=False)
            samples[CALIBRATING : CALIBRATING + FRESH].to_csv(folder / "fresh.csv", index=False)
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
            with closing(Workbench(folder, backends={**self.judges, PROPOSER: proposer})) as workbench:
                yield workbench

    @property
    def tokens(self) -> int:
        return sum(judge.tokens for judge in self.judges.values())


def _scored(workbench: Workbench, file: str) -> tuple[Floats, Floats]:
    ratings = [(r.score, r.raw_score) for r in workbench.ratings(samples=workbench.folder / file)]
    scores, own = np.array(ratings, dtype=float).T.reshape(2, -1, len(JUDGES))
    return scores, own


def no_edit(case: Case) -> Result:
    with case.project(case.draft) as workbench:
        return Result(*_scored(workbench, "fresh.csv"), tokens=0)


def alignment_alone(case: Case, rated: int) -> Result:
    """Fitted on every rated sample or, with none, on every calibrating one. Nothing is held back or tested."""
    with case.project(case.draft) as workbench:
        _, known = _scored(workbench, "rated.csv" if rated else "samples.csv")
        tokens, (_, own) = case.tokens, _scored(workbench, "fresh.csv")
    lines = fit_lines(known, case.people(0, rated) if rated else known.mean(axis=1))
    assert lines is not None
    return Result(mapped(own, *lines, Scale.of(case.draft.dimensions[0])), own, tokens)


def labelled_examples(case: Case) -> Result:
    """Six rated samples, evenly spaced in people's order, as anchors at people's levels."""
    [dimension], people = case.draft.dimensions, case.people(0, RATED)
    with case.project(case.draft) as workbench:
        rows = np.argsort(people, kind="stable")[np.linspace(0, RATED - 1, EXAMPLES).round().astype(int)]
        anchors = [anchor_from(workbench.samples[row], dimension.nearest_score(people[row])) for row in rows]
    with case.project(case.draft.with_dimension(dimension.edited(anchors=anchors))) as workbench:
        return Result(*_scored(workbench, "fresh.csv"), tokens=0)


def calibrated(case: Case, rated: int, proposer: bool, rounds: int) -> Result:
    """The product's loop with automatic approval, and otherwise its defaults."""
    writer = {"model": PROPOSER, "api_base": "http://127.0.0.1:1/v1"} if proposer else "none"
    with case.project(case.draft, rated, proposer=writer, stop={"max_rounds": rounds}) as workbench:
        workbench.run("auto")
        tokens, kept = case.tokens, [p.kind for p in workbench.proposals() if p.status == "approved"]
        return Result(*_scored(workbench, "fresh.csv"), tokens, ", ".join(kept) or "nothing")
