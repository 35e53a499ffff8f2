"""The job in autorubric, which stores its replies as Calibrator does. Arguments: the server's address and the mode."""

import asyncio
import sys

import litellm
from autorubric import DataItem, LLMConfig, Rubric, RubricDataset, evaluate
from autorubric.graders import CriterionGrader, JudgeSpec

from benchmarks.peers import job

SHORT_SYSTEM_PROMPT = "Select one option for each criterion."


def criterion(name: str) -> dict[str, object]:
    options = [{"label": words, "value": (score - 1) / 4} for score, words in job.LEVELS[name].items()]
    return {
        "name": name,
        "requirement": job.DEFINITIONS[name],
        "weight": 1,
        "scale_type": "ordinal",
        "options": options,
    }


def main(address: str, mode: str) -> None:
    # A real model would have a price. Without one, autorubric would lose time to a failed look-up on every reply.
    price = {"litellm_provider": "openai", "mode": "chat", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}
    litellm.register_model({judge: dict(price) for judge in job.JUDGES})
    settings = {
        "api_base": address,
        "api_key": "unused",
        "cache_enabled": True,
        "max_parallel_requests": job.REQUESTS_A_JUDGE * len(job.JUDGES),  # one limit for the whole provider
    }
    joint = {"llm_calls": "per_item", "multi_choice_system_prompt": SHORT_SYSTEM_PROMPT} if mode == "joint" else {}
    judges = [JudgeSpec(LLMConfig(model=f"openai/{judge}", **settings), judge) for judge in job.JUDGES]
    grader = CriterionGrader(judges=judges, seed=0, **joint)
    dataset = RubricDataset(
        name="reports",
        prompt=job.INSTRUCTIONS,
        rubric=Rubric.from_dict([criterion(name) for name in job.LEVELS]),
        items=[DataItem(text, sample) for sample, text in job.read_samples().items()],
    )
    result = asyncio.run(evaluate(dataset, grader, max_concurrent_items=job.REQUESTS_A_JUDGE, show_progress=False))
    job.write_ratings(
        (graded.item.description, report.criterion.name, vote.judge_id, 1 + 4 * vote.value)
        for graded in result.item_results
        for report in graded.report.report
        for vote in report.multi_choice_votes
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
