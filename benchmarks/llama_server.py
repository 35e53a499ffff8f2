"""`score`, `compare` and a proposal, each by the direct route to a running llama-server.

A relay keeps the server's own replies, and what Calibrator made of them is checked against those. Scoring uses the
schema and logprobs, in both call modes. For the proposal, the server mends a rubric on which simulated judges differ.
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

from calibrator.cli.base import THRESHOLDS_NOT_MET, WAITING_FOR_REVIEW
from calibrator.files.yaml import dump_yaml
from calibrator.workbench import Workbench
from calibrator.workbench.starters import BUNDLED
from tests import scenarios
from tests.loopback import Call, Raw, Server
from tests.scenarios import read_ratings, spawn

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


def model_at(url: str, **settings: object) -> dict[str, object]:
    return {"model": "openai/llama", "api_base": url, "concurrency": 1, "timeout": 600, **settings}


def command(*arguments: object, statuses: tuple[int, ...] = (0,)) -> None:
    process = spawn(*arguments)
    _, errors = process.communicate()
    if process.returncode not in statuses:
        sys.exit(errors)


def went_direct(server: Server) -> bool:
    return all("aiohttp" in call.headers["user-agent"] for call in server.calls)


def reviews(count: int) -> list[dict[str, str]]:
    return read_ratings(BUNDLED / "samples" / "reviews.csv")[:count]


def write_project(folder: Path, url: str, calls: str, samples: list[dict[str, str]]) -> None:
    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *((sample["id"], sample["text"]) for sample in samples)])
    judge = model_at(url, logprobs=True, max_tokens=200)
    (folder / "rubric.yaml").write_bytes((BUNDLED / "rubrics" / "reviews.yaml").read_bytes())
    settings = {"rubric": "rubric.yaml", "samples": "samples.csv", "judges": [judge], "calls": calls}
    (folder / "calibrator.yaml").write_text(dump_yaml(settings), encoding="utf-8")


def check_scores(address: str, calls: str, count: int) -> bool:
    samples = reviews(count)
    samples.insert(count // 2, TOO_LONG)
    relay = Relay(address)
    with TemporaryDirectory() as folder, Server(relay) as server:
        write_project(Path(folder), server.url, calls, samples)
        command("score", folder, "--out", Path(folder, "ratings.csv"))
        ratings = read_ratings(Path(folder, "ratings.csv"))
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
    return alone and matching == len(scored) and with_both == len(server.calls) and went_direct(server)


def check_comparisons(address: str, count: int) -> bool:
    samples, relay = reviews(count), Relay(address)
    with TemporaryDirectory() as folder, Server(relay) as server:
        write_project(Path(folder), server.url, "joint", samples)
        command("compare", folder, "--pairs", 2, "--out", Path(folder, "pairs.csv"))
        rows = read_ratings(Path(folder, "pairs.csv"))
        server.shutdown()

    from_server = {}
    for call, choice in relay.replies:
        if choice["finish_reason"] == "stop":
            shown = sorted((s for s in samples if s["text"] in call.user), key=lambda s: call.user.index(s["text"]))
            from_server[shown[0]["id"], shown[1]["id"]] = json.loads(choice["message"]["content"])["winner"].lower()
    matching = sum(row["winner"].lower() == from_server.get((row["a"], row["b"])) for row in rows)
    print(f"\ncompare: {len(server.calls)} requests; {matching} of {len(rows)} winners are those that the server named")
    return matching == len(rows) > 0 and went_direct(server)


def check_proposal(address: str) -> bool:
    relay = Relay(address)
    with TemporaryDirectory() as folder, Server(relay) as server, Server(scenarios.ambiguous) as judges:
        settings = {"stop": {"max_rounds": 1}, "edits": {"candidates": 1, "max_anchors": 0}}
        proposer = model_at(server.url, max_tokens=800)
        project = scenarios.make_project(Path(folder), judges.url, count=50, proposer=proposer, **settings)
        command("run", project, "--approve", "later", statuses=(0, WAITING_FOR_REVIEW, THRESHOLDS_NOT_MET))
        proposals = [p for p in Workbench(project)._project.history.proposals() if p.kind == "levels"]
        server.shutdown()
        judges.shutdown()

    written = " ".join(choice["message"]["content"] for _, choice in relay.replies)
    tried = [p for p in proposals if p.trial and p.why and json.dumps(p.why, ensure_ascii=False) in written]
    print(f"\npropose: {len(server.calls)} requests; {len(tried)} of {len(proposals)} edits are its own, and tried")
    for proposal in tried:
        print(f"  {proposal.title}: {proposal.status}")
    return len(tried) == len(proposals) > 0 and went_direct(server)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="such as http://127.0.0.1:8080/v1, with a context of 2,048 to 8,192 tokens")
    parser.add_argument("--samples", type=int, default=3, help="to score and to compare; default: %(default)s")
    parser.add_argument("--only", choices=("score", "compare", "propose"))
    options, passed = parser.parse_args(), []
    if options.only in (None, "score"):
        passed += [check_scores(options.address, calls, options.samples) for calls in ("per_dimension", "joint")]
    if options.only in (None, "compare"):
        passed.append(check_comparisons(options.address, options.samples))
    if options.only in (None, "propose"):
        passed.append(check_proposal(options.address))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
