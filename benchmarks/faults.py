"""Whole calibrations against a faulty server, killed at random moments, held against undisturbed ones.

The seed fixes the faults and the plan of kills; where a kill lands also depends on timing.
"""

# The helpers in tests/ have no annotations.
# mypy: allow-untyped-calls, no-warn-return-any

import argparse
import json
import multiprocessing
import os
import random
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from itertools import cycle
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from calibrator.cli import main as command_line
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Call, Completion, Failure, Raw, Server

CONCURRENCY = 8
TIMEOUT_SECONDS = 4
KILLS_A_CALIBRATION = 10
KEY = "FAULTS_SERVER_KEY"
"""Each process gets a key of its own, by which the server tells them apart."""

# Children are forked with the slow imports done, so that kills fall on work and not on `import`.
PROCESSES = multiprocessing.get_context("forkserver")
PRELOADED = ["__main__", "aiohttp", "calibrator.loop.graph", "calibrator.cli.terminal"]

Prompt = tuple[str, str, str]
"""The model, the system prompt and the message."""


def ok_with(body: bytes, missing: int = 0) -> Raw:
    head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n"
    return Raw(f"{head}Content-Length: {len(body) + missing}\r\n\r\n".encode() + body)


FAULTS: dict[str, tuple[float, list[Any]]] = {
    "429": (0.03, [Failure(429, "Slow down"), Failure(429, "Slow down", {"Retry-After": "0.1"})]),
    "5xx": (0.02, [Failure(500), Failure(502), Failure(503)]),
    "hang": (0.005, [Raw()]),
    "dropped connection": (0.02, [Raw()]),
    "broken body": (
        0.02,
        [ok_with(b'{"choices": [{"mess'), ok_with(b'{"id": "1"', 200), ok_with(b"<html>"), Raw(b"\xff\x00\r\n\r\n")],
    ),
    "unreadable content": (
        0.03,
        [Completion(text) for text in ("Hard to say.", '{"reason": "It', '{"reason": "x", "score": 77}', "", None)],
    ),
}


def joint(call: Call) -> Any:
    if call.model == "writer":
        return scenarios.ambiguous(call)
    return {"clarity": scenarios.ambiguous(call), "style": scenarios.agreeing(call)}


SCENARIOS: dict[str, tuple[Callable[[Call], Any], dict[str, Any]]] = {
    "rewording": (scenarios.ambiguous, {"count": 60, "names": ("clarity", "style")}),
    "anchor": (scenarios.subgroup, {"count": 150, "proposer": "none"}),
    "joint": (joint, {"count": 100, "names": ("clarity", "style"), "calls": "joint"}),
}


class FaultyAnswers:
    """Mixes faults into a scenario's answers, and notes each reply that a provider would bill."""

    def __init__(self, answer: Callable[[Call], Any], seed: str) -> None:
        self.faults: Counter[str] = Counter()
        self.billed: dict[str, Counter[Prompt]] = defaultdict(Counter)
        self._answer = answer
        self._seed = seed
        self._tries: Counter[Prompt] = Counter()
        self._garbled: set[Prompt] = set()
        self._lock = threading.Lock()

    def __call__(self, call: Call) -> Any:
        prompt = (call.model, call.system, call.user)
        with self._lock:
            self._tries[prompt] += 1
            rng = random.Random(f"{self._seed} {prompt} {self._tries[prompt]}")
            chances = [chance for chance, _ in FAULTS.values()]
            [fault] = rng.choices([*FAULTS, "none"], [*chances, 1 - sum(chances)])
            if fault == "unreadable content":
                # Two unreadable replies would rightly fail the rating, and change the result.
                fault = "none" if prompt in self._garbled else fault
                self._garbled.add(prompt)
            self.faults[fault] += 1
            if fault in ("none", "unreadable content"):
                self.billed[call.headers["authorization"].split()[-1]][prompt] += 1
        time.sleep(TIMEOUT_SECONDS + 1 if fault == "hang" else rng.uniform(0, 0.04))
        return self._answer(call) if fault == "none" else rng.choice(FAULTS[fault][1])


def run_command(project: Path, key: str) -> None:
    os.environ[KEY] = key
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(project / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    command_line(["run", str(project), "--approve", "auto", "--json"])


def start(project: Path, key: str) -> BaseProcess:
    process = PROCESSES.Process(target=run_command, args=(project, key), daemon=True)
    process.start()
    return process


def new_project(folder: Path, server: Server, settings: dict[str, Any]) -> Path:
    connection = {"api_key_env": KEY, "timeout": TIMEOUT_SECONDS, "concurrency": CONCURRENCY}
    proposer = {"model": "openai/writer", "api_base": server.url, **connection}
    return scenarios.make_project(folder, server.url, judge=connection, **{"proposer": proposer, **settings})


def outcome(project: Path) -> dict[str, Any]:
    if not (printed := (project / "out").read_text(encoding="utf-8")):
        sys.exit(f"The command failed: {(project / 'err').read_text(encoding='utf-8')}")
    workbench = Workbench(project)
    return json.loads(printed) | {
        "spend": None,
        "versions": [version.model_dump(exclude={"created"}) for version in workbench.history()],
        "proposals": [proposal.model_dump() for proposal in workbench._project.history.proposals()],
    }


def stored(project: Path) -> list[tuple[Prompt, int, int]]:
    """Each stored reply's prompt, replicate and attempt. A copy is read, so that recovery is left to the product."""
    with TemporaryDirectory() as folder:
        for file in project.glob(".calibrator/store.db*"):
            Path(folder, file.name).write_bytes(file.read_bytes())
        with closing(sqlite3.connect(Path(folder, "store.db"))) as store:
            if not store.execute("SELECT 1 FROM sqlite_master WHERE name = 'replies'").fetchall():
                return []
            rows = store.execute(
                "SELECT json ->> 'model', json ->> 'system', text, replicate, attempt FROM replies "
                "JOIN frames ON frames.hash = frame JOIN messages ON messages.hash = message "
                "WHERE error IS NULL AND text != 'Ready?' ORDER BY id"
            ).fetchall()
    return [((model.removeprefix("openai/"), system, text), r, a) for model, system, text, r, a in rows]


def kill_at_random(process: BaseProcess, server: Server, rng: random.Random, requests: int) -> None:
    """One kill in five is timed from the start; the others come a moment after a random request."""
    from_start = rng.random() < 0.2
    due = len(server.calls) + (0 if from_start else rng.randint(1, 2 * requests // KILLS_A_CALIBRATION))
    while len(server.calls) < due and process.is_alive():
        process.join(0.003)
    process.join(rng.uniform(0, 1) if from_start else rng.expovariate(1 / 0.1))
    process.kill()


class Disturbed(NamedTuple):
    kills: int
    lost: list[int]
    """For each process, the replies that were billed and not stored."""
    problems: list[str]


def disturb(
    project: Path, server: Server, answers: FaultyAnswers, rng: random.Random, kills: int, requests: int
) -> Disturbed:
    gained: dict[str, Counter[Prompt]] = {}
    problems: list[str] = []
    rows: list[tuple[Prompt, int, int]] = []
    while True:
        key = f"key-of-process-{len(gained):04}"
        process = start(project, key)
        if len(gained) < kills:
            kill_at_random(process, server, rng, requests)
        process.join()
        before, rows = rows, stored(project)
        if rows[: len(before)] != before:
            problems.append("stored replies were lost")
        gained[key] = Counter(prompt for prompt, _, _ in rows[len(before) :])
        if process.exitcode != -signal.SIGKILL:
            break
    if len(rows) != len(set(rows)):
        problems.append("a stored request was sent again")
    lost = {name: answers.billed[name] - kept for name, kept in gained.items()}
    for name, prompts in lost.items():
        in_flight = 0 if name == key else CONCURRENCY
        by_model = Counter(model for model, _, _ in prompts.elements())
        if max(by_model.values(), default=0) > in_flight or max(prompts.values(), default=0) > 1:
            problems.append(f"{name} lost more than it had in flight: {dict(by_model)}")
    return Disturbed(len(gained) - 1, [prompts.total() for prompts in lost.values()], problems)


def first_attempts(project: Path) -> set[tuple[Prompt, int]]:
    return {(prompt, replicate) for prompt, replicate, attempt in stored(project) if attempt == 0}


def benchmark(folder: Path, server: Server, kills: int, seed: int) -> bool:
    faults: Counter[str] = Counter()
    sound = True
    print("| Scenario | Status | Version | Kills | Replies stored | Paid twice | Most at a kill | Problems |")
    print("|---" * 8 + "|")
    for number, (name, (answer, settings)) in enumerate(cycle(SCENARIOS.items())):
        if not kills:
            break
        if not (calm := folder / name).exists():
            server.answer = answer
            start(new_project(calm, server, settings), "key-of-the-undisturbed").join()
        expected, needed = outcome(calm), first_attempts(calm)
        server.answer = answers = FaultyAnswers(answer, f"{seed} {number}")
        project = new_project(folder / str(number), server, settings)
        done, lost, problems = disturb(project, server, answers, random.Random(f"{seed} {number}"), kills, len(needed))
        found = outcome(project)
        problems += [f"another {part}" for part in expected if found[part] != expected[part]]
        if first_attempts(project) != needed:
            problems.append("other requests were sent")
        cells = (name, found["status"], found["version"], done, len(stored(project)), sum(lost), max(lost))
        print("|", *(f"{cell} |" for cell in (*cells, "; ".join(problems) or "none")), flush=True)
        kills, faults, sound = kills - done, faults + answers.faults, sound and not problems
    print(f"\nFaults in {faults.total():,} requests: {dict(faults.most_common())}")
    return sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    PROCESSES.set_forkserver_preload(PRELOADED)
    with TemporaryDirectory() as folder, Server() as server:
        sys.exit(0 if benchmark(Path(folder), server, options.kills, options.seed) else 1)


if __name__ == "__main__":
    main()
