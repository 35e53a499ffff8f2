"""The job in pydantic-evals, whose joint judge gives scores without reasons. Argument: the server's address."""

import sys
from collections.abc import Iterator
from typing import Literal

from pydantic import Field, create_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import StructuredJudge
from pydantic_evals.reporting import ReportCase

from benchmarks.peers import job


def question(name: str) -> tuple[object, object]:
    levels = job.LEVELS[name]
    lines = [job.DEFINITIONS[name], *(f"{score}: {words}" for score, words in levels.items())]
    return Literal[tuple(levels)], Field(description="\n".join(lines))


def ratings_of(case: ReportCase) -> Iterator[job.Rating]:
    # It tells results of the same name apart by numbering the later ones.
    for judge, suffix in zip(job.JUDGES, ("", "_2"), strict=True):
        for name in job.LEVELS:
            yield case.name, name, judge, case.scores[name + suffix].value


async def unchanged(text: str) -> str:
    """The task whose output is judged. Ours is already written."""
    return text


def main(address: str) -> None:
    questions = create_model("Scores", __doc__=job.INSTRUCTIONS, **{name: question(name) for name in job.LEVELS})
    models = [OpenAIChatModel(judge, provider=OpenAIProvider(address, api_key="unused")) for judge in job.JUDGES]
    dataset = Dataset(
        name="reports",
        cases=[Case(name=sample, inputs=text) for sample, text in job.read_samples().items()],
        evaluators=[StructuredJudge(questions, model=model) for model in models],
    )
    report = dataset.evaluate_sync(unchanged, max_concurrency=job.REQUESTS_A_JUDGE, progress=False)
    job.write_ratings(rating for case in report.cases for rating in ratings_of(case))


if __name__ == "__main__":
    main(*sys.argv[1:])
