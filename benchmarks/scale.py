"""Memory and rate of `calibrator score --samples` on large files, against a loopback server that answers at once.

    python -m benchmarks.scale 10000 100000
    python -m benchmarks.scale 10000 100000 --route litellm

Each size is a new project: samples of 250 words, 5 dimensions, 2 judges, joint calls. Every score is checked.
Needs Linux or macOS.
"""

import argparse
import asyncio
import csv
import json
import random
import re
import socket
import tempfile
import threading
import zlib
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from benchmarks.timing import time_command

DIMENSIONS = ("focus", "evidence", "order", "wording", "tone")
JUDGES = ("first", "second")
ROUTES = {"direct": "openai", "litellm": "hosted_vllm"}
"""A provider that takes each route to the same server."""
WORDS_A_SAMPLE = 250
VOCABULARY = "harbour ledger copper orchard signal we it of under sold kept every narrow before seldom and a".split()  # noqa: SIM905


def planted_score(sample: str, dimension: str, judge: str) -> int:
    return zlib.crc32(f"{sample} {dimension} {judge}".encode()) % 5 + 1


async def answer(request: web.Request) -> web.Response:
    body = await request.json()
    [sample] = re.findall(r"Report (\d+):", body["messages"][-1]["content"])
    verdicts = {
        name: {"reason": "It fits this level and not the next.", "score": planted_score(sample, name, body["model"])}
        for name in DIMENSIONS
    }
    return completion(body["model"], verdicts)


def completion(model: str, content: object) -> web.Response:
    choice = {"index": 0, "message": {"role": "assistant", "content": json.dumps(content)}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 600, "completion_tokens": 100, "total_tokens": 700}
    reply = {"id": "1", "object": "chat.completion", "created": 1, "model": model}
    return web.json_response({**reply, "choices": [choice], "usage": usage})


def start_server(handler: Handler = answer) -> str:
    listening = socket.create_server(("127.0.0.1", 0))
    app = web.Application()
    app.router.add_post("/v1/chat/completions", handler)
    options = {"sock": listening, "loop": asyncio.new_event_loop(), "handle_signals": False, "print": None}
    threading.Thread(target=web.run_app, args=(app,), kwargs=options, daemon=True).start()
    return f"http://127.0.0.1:{listening.getsockname()[1]}/v1"


def write_samples(path: Path, count: int) -> None:
    chance = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("id", "text"))
        for number in range(count):
            writer.writerow((number, f"Report {number}: {' '.join(chance.choices(VOCABULARY, k=WORDS_A_SAMPLE))}"))


def write_project(folder: Path, address: str, route: str = "direct") -> None:
    levels = {level: f"It meets {level} of the five demands." for level in range(1, 6)}
    dimensions = [{"name": name, "definition": f"How good is its {name}?", "levels": levels} for name in DIMENSIONS]
    judges = [{"model": f"{ROUTES[route]}/{name}", "api_base": address, "concurrency": 32} for name in JUDGES]
    settings = {"rubric": "rubric.yaml", "samples": "samples.csv", "calls": "joint", "judges": judges}
    (folder / "rubric.yaml").write_text(json.dumps({"name": "reports", "dimensions": dimensions}))
    (folder / "calibrator.yaml").write_text(json.dumps(settings))
    write_samples(folder / "samples.csv", 20)


def count_right(path: Path) -> int:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return sum(
            row["score"] == str(planted_score(row["sample_id"], row["dimension"], row["rater"]))
            for row in csv.DictReader(file)
        )


def measure(count: int, address: str, route: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_project(folder, address, route)
        write_samples(folder / "all.csv", count)
        files = ["--samples", folder / "all.csv", "--out", folder / "ratings.csv"]
        seconds, cpu, megabytes = time_command("score", folder, *files)
        return {
            "samples": count,
            "seconds": round(seconds, 1),
            "cpu_seconds": round(cpu, 1),
            "cpu_ms_a_call": round(1000 * cpu / count / len(JUDGES), 2),
            "samples_a_second": round(count / seconds, 1),
            "peak_mb": round(megabytes or 0),
            "ratings_due": count * len(DIMENSIONS) * len(JUDGES),
            "ratings_right": count_right(folder / "ratings.csv"),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", type=int, nargs="+", help="numbers of samples")
    parser.add_argument("--route", choices=ROUTES, default="direct", help="default: %(default)s")
    options, address = parser.parse_args(), start_server()
    for count in options.sizes:
        print(json.dumps(measure(count, address, options.route)), flush=True)


if __name__ == "__main__":
    main()
