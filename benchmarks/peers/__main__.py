"""Time, memory and prompt tokens of Calibrator and three other tools, on the same scoring job.

    python -m benchmarks.peers FOLDER

Samples of about 250 words, 5 dimensions, 2 judges. A loopback server answers in 200 ms, and serves 32 requests a judge
at once. Each run is a new process in an empty folder. It stops with 1 if any score is wrong or missing.
Needs Linux or macOS.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import job, tools
from benchmarks.peers.server import Server, count_tokens
from benchmarks.timing import LAUNCHER

HEADINGS = ("Tool", "Calls", "Wall s", "CPU s", "Peak MB", "Requests", "Tokens in messages", "With schema", "Right")


class Run(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    requests: int
    message_tokens: int
    prompt_tokens: int
    right: int


def measure(entry: tools.Entry, environments: Path, server: Server, samples: int) -> Run:
    server.prompts.clear()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job.write_samples(folder, samples)
        command, variables = tools.prepare(entry, environments, folder, server.address)
        launcher = [sys.executable, "-S", "-c", LAUNCHER, *command]
        launched = subprocess.run(launcher, cwd=folder, env=variables, capture_output=True, text=True, check=True)
        status, seconds, cpu, peak = json.loads(launched.stdout)
        if status:
            raise SystemExit(f"{entry.label}, {entry.mode}, exited with {status}:\n{launched.stderr}")
        right, due = job.count_right(folder, samples), samples * len(job.LEVELS) * len(job.JUDGES)
    if right != due:
        raise SystemExit(f"{entry.label}, {entry.mode}, got {right} of {due} scores right:\n{launched.stderr}")
    in_messages, in_schemas = count_tokens(server.prompts)
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(seconds, cpu, megabytes, len(server.prompts), in_messages, in_messages + in_schemas, right)


def table(runs: dict[tools.Entry, list[Run]]) -> str:
    rows = [HEADINGS, ["---"] * len(HEADINGS)]
    for entry, repeats in runs.items():
        seconds, cpu, *counts = map(statistics.median, zip(*repeats, strict=True))
        rows.append([entry.label, entry.mode, f"{seconds:.1f}", f"{cpu:.1f}", *(f"{count:,.0f}" for count in counts)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to make a virtual environment for each tool, or reuse it")
    parser.add_argument("--samples", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the medians of; default: %(default)s")
    options = parser.parse_args()
    if min(options.samples, options.repeats) < 1:
        parser.error("--samples and --repeats must be at least 1")

    environments = options.folder.resolve()
    for tool in tools.REQUIREMENTS:
        print(f"Installing {tool}", file=sys.stderr)
        tools.install(tool, environments)

    server = Server()
    runs: dict[tools.Entry, list[Run]] = {entry: [] for entry in tools.ENTRIES}
    # The tools take turns, so that a slow spell of the machine does not fall on one alone.
    for _ in range(options.repeats):
        for entry, repeats in runs.items():
            repeats.append(measure(entry, environments, server, options.samples))
            print(f"{entry.label}, {entry.mode}: {repeats[-1].seconds:.1f} s", file=sys.stderr)
    print(table(runs))


if __name__ == "__main__":
    main()
