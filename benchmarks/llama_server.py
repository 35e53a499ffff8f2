"""`score` against a running llama-server, with the schema and logprobs, in both call modes.

A relay keeps the server's own replies, and each weighted score is worked out again from them.
"""

# The helpers in tests/ have no annotations.
# mypy: allow-untyped-calls, no-warn-return-any

import argparse
import csv
import json
import math
import re
import sys
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from calibrator.files.yaml import dump_yaml
from calibrator.workbench.starters import BUNDLED
from tests.loopback import Call, Raw, Server
from tests.scenarios import read_ratings, spawn

SAMPLES = 12
TOO_LONG = {"id": "too-long", "text": "The kettle works and I like it. " * 2000}
DIMENSIONS = ("satisfaction", "politeness")
LEVELS = ("1", "2", "3", "4", "5")


class Relay:
    def __init__(self, address: str) -> None:
        self.replies: list[tuple[Call, dict[str, Any]]] = []
        self._address = urlsplit(address)

    def __call__(self, call: Call) -> Raw:
        connection = HTTPConnection(self._address.netloc)
        path = f"{self._address.path.rstrip('/')}/chat/completions"
        connection.request("POST", path, json.dumps(call.body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = response.read()
        connection.close()
        if response.status == 200:
            self.replies.append((call, json.loads(body)["choices"][0]))
        head = f"HTTP/1.1 {response.status} {response.reason}\r\nConnection: close\r\nContent-Length: {len(body)}\r\n"
        return Raw(f"{head}Content-Type: application/json\r\n\r\n".encode() + body)


def expected_scores(choice: dict[str, Any]) -> list[tuple[int, float, float]]:
    """For each score in a reply: the level written, the expected level, and the chance that falls on the scale."""
    found, text = [], ""
    for token in choice["logprobs"]["content"]:
        if token["token"].strip() in LEVELS and re.search(r'"score"\s*:\s*$', text):
            others = [other for other in token["top_logprobs"] if other["token"].strip() in LEVELS]
            chance = sum(math.exp(other["logprob"]) for other in others)
            weighted = sum(int(other["token"]) * math.exp(other["logprob"]) for other in others)
            found.append((int(token["token"]), weighted / chance if chance else math.nan, chance))
        text += token["token"]
    return found


def score(folder: Path, url: str, calls: str, samples: list[dict[str, str]]) -> list[dict[str, str]]:
    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *((sample["id"], sample["text"]) for sample in samples)])
    judge = {"model": "openai/llama", "api_base": url, "logprobs": True, "concurrency": 1, "max_tokens": 200}
    (folder / "rubric.yaml").write_bytes((BUNDLED / "rubrics" / "reviews.yaml").read_bytes())
    settings = {"rubric": "rubric.yaml", "samples": "samples.csv", "judges": [judge], "calls": calls}
    (folder / "calibrator.yaml").write_text(dump_yaml(settings), encoding="utf-8")
    process = spawn("score", folder, "--out", folder / "ratings.csv")
    _, errors = process.communicate()
    if process.returncode:
        sys.exit(errors)
    return read_ratings(folder / "ratings.csv")


def check(address: str, calls: str) -> bool:
    samples = read_ratings(BUNDLED / "samples" / "reviews.csv")[:SAMPLES]
    samples.insert(SAMPLES // 2, TOO_LONG)
    relay = Relay(address)
    with TemporaryDirectory() as folder, Server(relay) as server:
        ratings = score(Path(folder), server.url, calls, samples)
        server.shutdown()

    from_server: dict[tuple[str, str], tuple[int, float, float]] = {}
    for call, choice in relay.replies:
        if choice["finish_reason"] == "stop":
            [sample] = [sample["id"] for sample in samples if sample["text"] in call.user]
            names = [name for name in DIMENSIONS if f"{name}: " in call.system]
            from_server |= {(sample, name): found for name, found in zip(names, expected_scores(choice), strict=True)}
    scored = [(float(r["score"]), *from_server[r["sample_id"], r["dimension"]]) for r in ratings if r["score"]]
    matching = sum(abs(score - expected) < 1e-4 for score, _, expected, _ in scored)
    failed = [rating for rating in ratings if not rating["score"]]
    alone = [(r["sample_id"], "too long" in r["error"]) for r in failed] == [(TOO_LONG["id"], True)] * len(DIMENSIONS)
    with_both = sum("json_schema" in c.body.get("response_format", {}) and "logprobs" in c.body for c in server.calls)

    print(f"\n{calls}: {len(server.calls)} requests, {with_both} with the schema and logprobs")
    print(f"  {len(scored)} of {len(ratings)} ratings scored; {matching} equal the server's expected level")
    print(f"  {sum(score != written for score, written, _, _ in scored)} differ from the level written")
    print(f"  least chance on the scale: {min((chance for *_, chance in scored), default=math.nan):.3f}")
    for rating in failed:
        print(f"  {rating['sample_id']}, {rating['dimension']}: {rating['error']}")
    return alone and matching == len(scored) and with_both == len(server.calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="such as http://127.0.0.1:8080/v1, with a context of at most 8,192 tokens")
    address = parser.parse_args().address
    passed = [check(address, calls) for calls in ("per_dimension", "joint")]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
