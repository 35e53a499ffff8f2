"""gepa, with its own defaults and reflection prompt, and the same ratings, judges and proposer."""

import asyncio
from typing import Any

from benchmarks.loop.rivals import GEPA_BUDGET
from benchmarks.nearer.methods import RATED, Case, Result, aligned, as_written
from benchmarks.nearer.recordings import NotRecorded
from calibrator.core.rubric import Rubric


class _Adapter:
    """gepa's adapter, reflecting model and logger in one. Its one text holds the definition and the levels."""

    propose_new_texts = None

    def __init__(self, case: Case) -> None:
        self._case, [self.dimension] = case, case.draft.dimensions
        with case.project(case.draft) as workbench:
            self._texts = [sample.text for sample in workbench.samples]
        levels = (f"{label}: {level.description}" for label, level in self.dimension.levels.items())
        self.seed = {"text": "\n".join([self.dimension.definition, *levels])}

    def rubric(self, candidate: dict[str, str]) -> Rubric:
        if candidate == self.seed:
            return self._case.draft
        levels = dict.fromkeys(self.dimension.levels, "As described above.")
        return self._case.draft.with_dimension(self.dimension.edited(definition=candidate["text"], levels=levels))

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        with self._case.project(self.rubric(candidate)) as workbench:
            rows = sorted(set(batch))  # The last batch of a pass is padded with repeats.
            scores = self._case.scored(workbench, rows)[0].mean(axis=1)[[rows.index(row) for row in batch]]
        closeness = 1 - abs(scores - self._case.people[batch]) / self.dimension.span
        return EvaluationBatch(scores.tolist(), closeness.tolist(), batch if capture_traces else None)

    def make_reflective_dataset(self, candidate: dict[str, str], batch: Any, components: list[str]) -> Any:
        records = [
            {
                "Inputs": self._texts[row],
                "Generated Outputs": f"{score:.2f}",
                "Feedback": f"People gave {self._case.people[row]:.3g}. The score should match theirs. "
                f"The answer must be one of {', '.join(self.dimension.levels)}.",
            }
            for row, score in zip(batch.trajectories, batch.outputs, strict=True)
        ]
        return {"text": records}

    def __call__(self, prompt: str) -> str:
        return asyncio.run(self._case.proposer.answer(prompt))

    def log(self, message: str) -> None:
        """gepa would print its progress among the tables."""


def optimised(case: Case, then_aligned: bool) -> Result:
    """The rated samples are halved, as its FAQ advises for under 200."""
    from gepa.api import optimize

    adapter: Any = _Adapter(case)
    half = RATED // 2
    result: Any = optimize(
        seed_candidate=adapter.seed,
        trainset=list(range(half)),
        valset=list(range(half, RATED)),
        adapter=adapter,
        reflection_lm=adapter,
        max_metric_calls=GEPA_BUDGET * half,
        logger=adapter,
    )
    if case.proposer.lacks_a_reply:
        raise NotRecorded("the proposer")
    rubric, kept = adapter.rubric(result.best_candidate), "its text" if result.best_idx else "nothing"
    return aligned(case, rubric, RATED, kept) if then_aligned else as_written(case, rubric, kept)
