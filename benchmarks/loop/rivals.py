"""Two other ways to mend a rubric, with the same judges, prompts and proposer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.loop.models import FIRST, MIXED, Judges, Proposer, prompt_of, with_sentence
from benchmarks.loop.ours import Course, Step
from benchmarks.loop.world import SAMPLES, World
from calibrator.core.rubric import Dimension
from calibrator.core.settings import Stop
from calibrator.project.dealing import SHARES
from calibrator.stats.arrays import Floats

GEPA_BUDGET = 15
"""Metric calls for each validation sample: the low end of the 15 to 30 that gepa's FAQ advises."""

Metric = Callable[[Floats, Floats], Floats]


def run_literal(world: World, offer: Sequence[str] = MIXED) -> Course:
    """Keeps every edit: score every sample, stop on either threshold, or else keep the next edit."""
    judges, proposer, stop = Judges(world), Proposer(world, offer), Stop()
    dimension, steps = FIRST, []
    for _ in range(stop.max_rounds + 1):
        steps.append(Step(judges.tokens, world.truth(prompt_of(dimension))))
        a, b = judges.rate(dimension, range(SAMPLES)).T
        correlates = a.std() * b.std() > 0 and np.corrcoef(a, b)[0, 1] >= stop.min_correlation
        if correlates or np.abs(a - b).mean() <= stop.mad_limit(FIRST.span):
            return Course(steps, judges.tokens, converged=True)
        dimension = with_sentence(dimension, proposer.sentence())
    return Course(steps, judges.tokens, converged=False)


def closeness(a: Floats, b: Floats) -> Floats:
    """The obvious score for one sample."""
    return 1 - np.abs(a - b) / FIRST.span


def concordance(a: Floats, b: Floats) -> Floats:
    """Scores whose mean is the batch's CCC, so that gepa has our objective and flattening does not pay."""
    by_chance = a.var() + b.var() + (a.mean() - b.mean()) ** 2
    scores: Floats = 1 - (a - b) ** 2 / by_chance if by_chance else np.zeros(len(a))
    return scores


def _dimension(candidate: Mapping[str, str]) -> Dimension:
    return with_sentence(FIRST, candidate["notes"].strip()) if candidate["notes"] else FIRST


class _Adapter:
    """gepa's adapter, logger and callback in one."""

    def __init__(self, world: World, metric: Metric) -> None:
        self.judges = Judges(world)
        self.steps: list[Step] = []
        self._world, self._metric, self._proposer = world, metric, Proposer(world)
        self._best = -np.inf

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        scores = self.judges.rate(_dimension(candidate), batch)
        outputs = scores.tolist()
        return EvaluationBatch(outputs, self._metric(*scores.T).tolist(), outputs if capture_traces else None)

    def make_reflective_dataset(self, candidate: dict[str, str], batch: Any, components: list[str]) -> Any:
        return {"notes": [{"Feedback": f"The judges gave {a:g} and {b:g}."} for a, b in batch.trajectories]}

    def propose_new_texts(self, candidate: dict[str, str], dataset: Any, components: list[str]) -> dict[str, str]:
        return {"notes": f"{candidate['notes']} {self._proposer.sentence()}"}

    def on_valset_evaluated(self, event: Mapping[str, Any]) -> None:
        if event["average_score"] > self._best:
            self._best = event["average_score"]
            self.steps.append(Step(self.judges.tokens, self._world.truth(prompt_of(_dimension(event["candidate"])))))

    def log(self, message: str) -> None:
        """gepa would print its progress among the tables."""


def run_gepa(world: World, metric: Metric) -> Course:
    """On as many samples as our work and check splits hold, halved as its FAQ advises for under 200."""
    from gepa.api import optimize

    half = round(SAMPLES * (1 - SHARES["sealed"]) / 2)
    adapter: Any = _Adapter(world, metric)
    result: Any = optimize(
        seed_candidate={"notes": ""},
        trainset=list(range(half)),
        valset=list(range(half, 2 * half)),
        adapter=adapter,
        max_metric_calls=GEPA_BUDGET * half,
        logger=adapter,
        callbacks=[adapter],
        seed=world.seed,
    )
    assert adapter.steps[-1].truth == world.truth(prompt_of(_dimension(result.best_candidate)))
    return Course(adapter.steps, adapter.judges.tokens, converged=None)
