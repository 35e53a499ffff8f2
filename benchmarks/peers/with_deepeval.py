"""The job in deepeval, a dimension a request, with its cache off for speed. Argument: the server's address."""

import math
import sys

import openai
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import GEval
from deepeval.metrics.g_eval import Rubric
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams

from benchmarks.peers import job


def metrics_of(judge: str, address: str) -> list[GEval]:
    model = OpenAIModel(
        model=judge,
        base_url=address,
        api_key="unused",
        cost_per_input_token=0,
        cost_per_output_token=0,
        async_http_client=openai.DefaultAsyncHttpxClient(),  # or it would build a client for every request
    )
    return [
        GEval(
            name=f"{name}/{judge}/",
            model=model,
            evaluation_steps=[job.DEFINITIONS[name]],  # given, so that it spends no request on drafting them
            evaluation_params=[SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT],
            rubric=[Rubric(score_range=(score, score), expected_outcome=words) for score, words in levels.items()],
        )
        for name, levels in job.LEVELS.items()
    ]


def main(address: str) -> None:
    samples = job.read_samples().items()
    result = evaluate(
        [LLMTestCase(name=sample, input=job.INSTRUCTIONS, actual_output=text) for sample, text in samples],
        [metric for judge in job.JUDGES for metric in metrics_of(judge, address)],
        # Its limit is on samples, each of which sends a judge a request for every dimension.
        async_config=AsyncConfig(max_concurrent=math.ceil(job.REQUESTS_A_JUDGE / len(job.LEVELS))),
        cache_config=CacheConfig(use_cache=False, write_cache=False),
        display_config=DisplayConfig(print_results=False, show_indicator=False, inspect_after_run=False),
    )
    job.write_ratings(
        (case.name, *metric.name.split("/")[:2], 1 + 4 * metric.score)
        for case in result.test_results
        for metric in case.metrics_data
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
