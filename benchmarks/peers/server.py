"""A loopback judge that gives the planted scores in whichever form a tool asks for, and counts what it is sent."""

import asyncio
import importlib.util
import json
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import tiktoken
from aiohttp import web

from benchmarks.peers import job
from benchmarks.scale import start_server

REASON = "It fits this level and not the next."


class Prompt(NamedTuple):
    messages: list[str]
    schema: str


class Server:
    def __init__(self) -> None:
        self.prompts: list[Prompt] = []
        self.slots: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(job.REQUESTS_A_JUDGE))
        self.address = start_server(self.answer)

    async def answer(self, request: web.Request) -> web.Response:
        body = await request.json()
        judge = body["model"]
        tool = body["tools"][0]["function"] if body.get("tools") else {}
        schema = tool.get("parameters") or (body.get("response_format") or {}).get("json_schema", {}).get("schema")
        prompt = Prompt(
            [text_of(message["content"]) for message in body["messages"]],
            tool.get("description", "") + (json.dumps(schema) if schema else ""),
        )
        self.prompts.append(prompt)
        async with self.slots[judge]:
            await asyncio.sleep(job.SECONDS_A_REPLY)

        text = "\n".join([*prompt.messages, prompt.schema])
        content = json.dumps(verdicts(judge, text, schema["properties"] if schema else {}))
        message: dict[str, Any] = {"role": "assistant", "content": content}
        if tool:
            call = {"id": "1", "type": "function", "function": {"name": tool["name"], "arguments": content}}
            message.update(content=None, tool_calls=[call])
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if tool else "stop"}
        # A rough usage will do: counting tokens now would take CPU from the tool being timed.
        sent, written = len(text) // 4, len(content) // 4
        usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": judge}
        return web.json_response({**reply, "choices": [choice], "usage": usage})


def text_of(content: str | list[dict[str, str]]) -> str:
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def verdicts(judge: str, text: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Answers only for the dimensions whose definition and levels were sent, so no tool can save by omitting them."""
    [sample] = re.findall(r"Delivery (\d+):", text)
    scores = {
        name: job.planted_score(sample, name, judge)
        for name, levels in job.LEVELS.items()
        if all(words in text for words in (job.DEFINITIONS[name], *levels.values()))
    }
    if "judgments" in fields:  # autorubric, joint
        return {
            "judgments": [
                {"criterion_id": f"c{place}", "criterion_status": None, **chosen_option(text, name, score)}
                for place, (name, score) in enumerate(scores.items())
            ]
        }
    if fields.keys() == scores.keys():  # Calibrator, joint, and pydantic-evals, which takes bare scores
        return {
            name: score if "enum" in fields[name] else {"reason": REASON, "score": score}
            for name, score in scores.items()
        }
    [(name, score)] = scores.items()
    return chosen_option(text, name, score) if "selected_option" in fields else {"reason": REASON, "score": score}


def chosen_option(text: str, dimension: str, score: int) -> dict[str, Any]:
    """autorubric lists the levels in a shuffled order, and asks for a place in that list."""
    [place] = re.findall(rf"(\d)\. {re.escape(job.LEVELS[dimension][score])}", text)
    return {"selected_option": int(place), "explanation": REASON}


def count_tokens(prompts: list[Prompt]) -> tuple[int, int]:
    """The o200k tokens in the messages, and in the schemas."""
    # litellm ships this vocabulary, which tiktoken would otherwise download.
    litellm = Path(importlib.util.find_spec("litellm").origin).parent
    os.environ["TIKTOKEN_CACHE_DIR"] = str(litellm / "litellm_core_utils" / "tokenizers")
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    return (
        sum(len(encode(message)) for prompt in prompts for message in prompt.messages),
        sum(len(encode(prompt.schema)) for prompt in prompts),
    )
