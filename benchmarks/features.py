"""Times every feature through the command line, Python and the app, at the usual size and at ten times that.

Inputs are drawn afresh from the seed, and judges are simulated. Exits with 1 if a goal is missed.
`demo` needs real models, and is timed by `benchmarks.demo`.
"""

import argparse
import random
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from aiohttp import web

import calibrator
from benchmarks import app_clicks, recorded, scale
from benchmarks.timing import Cost, time_call, time_command
from calibrator.files.yaml import dump_yaml
from tests import scenarios

USUAL, LARGE = 200, 2000
MILLION = 50_000  # samples, each with 20 ratings
GOALS = {
    "--help": 0.3,
    "history": 1,
    "diff": 1,
    "export": 1,
}  # CPU seconds, which other work moves least
MILLION_SECONDS, MILLION_MEGABYTES = 15, 1500
MAX_GROWTH = 15  # for ten times the job; the rest is room for noise and for sorting
COMPUTED = ("distinct_n", "ngram_entropy", "self_bleu")
DIMENSIONS = ("clarity", "evidence", "tone")
ABOUT = "Is the essay clear, well supported and polite?"

Costs = Iterator[tuple[str, Cost]]


def rubric(**clarity: str) -> dict[str, Any]:
    first, rest = scenarios.rubric(DIMENSIONS[:1], **clarity), scenarios.rubric(DIMENSIONS[1:])
    return {**first, "dimensions": first["dimensions"] + rest["dimensions"], "total": {}}


EDITED = rubric(level3=scenarios.CLEAR, level5="Nothing is missing.")


def truth(text: str, name: str) -> int:
    return scale.planted_score(re.findall(r"Essay \d+\. [^.]*", text)[0], name, "")


def name_in(dimension: object) -> str:
    return str(re.findall(r"How good is its (\w+)", str(dimension))[0])


def judge_a(text: str, dimension: object) -> int:
    return truth(text, name_in(dimension))


def judge_b(text: str, dimension: object) -> int:
    """Scatters the middle of clarity until level 3 is made clear, and is lenient on evidence, which needs aligning."""
    score, name = judge_a(text, dimension), name_in(dimension)
    if name == "clarity" and score in (2, 3, 4) and scenarios.CLEAR not in str(dimension):
        return (1, 5)[len(text) % 2]
    return min(5, score + (name == "evidence"))


async def answer(request: web.Request) -> web.Response:
    body = await request.json()
    system, message = (body["messages"][place]["content"] for place in (0, -1))
    if system.startswith("You draft a scoring rubric"):
        levels = [{"level": level, "description": f"It meets {level} of the demands."} for level in "123"]
        content = {"dimensions": [{"name": name, "levels": levels} for name in DIMENSIONS]}
    elif body["model"] == "writer":
        content = scenarios.rewordings(scenarios.CLEAR) | {"questions": ["Does a quotation count as a step?"]}
    elif message.startswith("Text A:"):
        first, second = (truth(text, "clarity") for text in message.split("Text B:"))
        content = {"reason": "It argues better.", "winner": "A" if first >= second else "B", "confidence": 0.8}
    else:
        content = scenarios.verdict({"a": judge_a, "b": judge_b}[body["model"]](message, system))
    return scale.completion(body["model"], content)


def write_inputs(folder: Path, count: int, seed: int) -> None:
    chance = random.Random(seed)
    sentences = ([" ".join(chance.choices(scale.VOCABULARY, k=25)) for _ in range(10)] for _ in range(count))
    rows = [(n, f"Essay {n}. {'. '.join(own)}.", scenarios.topic(n), n // 2) for n, own in enumerate(sentences)]
    pd.DataFrame(rows, columns=["id", "text", "topic", "prompt"]).to_csv(folder / "samples.csv", index=False)
    rated = [
        (n, "person", name, min(5, max(1, truth(text, name) + chance.choice((-1, 0, 0, 0, 1)))))
        for n, text, *_ in chance.sample(rows, count // 4)
        for name in DIMENSIONS
    ]
    pd.DataFrame(rated, columns=["sample_id", "rater", "dimension", "score"]).to_csv(folder / "people.csv", index=False)
    strengths = [chance.gauss(0, 1) for _ in range(count)]
    pairs = (chance.sample(range(count), 2) for _ in range(10 * count))
    games = [(f"i{a}", f"i{b}", "a" if chance.gauss(strengths[a], 1.5) > strengths[b] else "b") for a, b in pairs]
    pd.DataFrame(games, columns=["a", "b", "winner"]).to_csv(folder / "comparisons.csv", index=False)
    recorded.write_ratings(folder / "ratings.csv", count, seed, raters=4, dimensions=5)
    computed = [{"name": metric, "metric": metric, "weight": 0} for metric in COMPUTED]
    for name, own in {"rubric": rubric(), "edited": EDITED, "computed": {**EDITED, "computed": computed}}.items():
        (folder / f"{name}.yaml").write_text(dump_yaml(own), encoding="utf-8")


def model(name: str, address: str) -> dict[str, Any]:
    return {"name": name, "model": f"openai/{name}", "api_base": address, "concurrency": 32}


def filled_in(sheet: pd.DataFrame) -> pd.DataFrame:
    return sheet[sheet["text"].fillna("") != ""].assign(level="3")


def commands(folder: Path, address: str) -> Costs:
    project, scores, sheet = folder / "project", folder / "scores.csv", folder / "worksheet.xlsx"
    files = ("--rubric", folder / "rubric.yaml", "--samples", folder / "samples.csv")
    yield "--help", time_command("--help")
    yield "init", time_command("init", folder / "new", *files, "--judge", "openai/a", "--judge", "openai/b")
    judges, writer = [model(name, address) for name in "ab"], model("writer", address)
    create = partial(calibrator.Project.create, rubric=files[1], samples=files[3], judges=judges, group="prompt")
    create(folder / "unscored")
    yield "score", time_command("score", folder / "unscored", "--yes", "--out", scores)
    opened = create(project, proposer=writer)
    yield "draft", time_command("draft", project, "--about", ABOUT, "--out", folder / "draft.yaml")
    yield "people, import", time_command("people", project, "--import", folder / "people.csv")
    yield "people, list", time_command("people", project, "--out", folder / "people-again.csv")
    yield "run, estimate", time_command("run", project, "--dry-run")
    yield "run, to review", time_command("run", project, "--yes", statuses=[3])
    yield "review", time_command("review", project, *(f"--approve={own.id}" for own in opened.waiting()))
    yield "run, to the end", time_command("run", project, "--yes", "--approve", "auto", statuses=[0, 4])
    yield "check", time_command("check", project, "--yes")
    time_command("score", project, "--yes", "--out", scores)  # What the run left, which is nothing at the usual size.
    yield "score, again", time_command("score", project, "--by", "topic", "--out", scores)
    yield "summarize", time_command("summarize", scores, "--labels", folder / "people.csv")
    yield "report", time_command("report", project)
    yield "judges", time_command("judges", project)
    yield "tables", time_command("tables", project, "--out", folder / "tables.docx")
    yield "replicate", time_command("replicate", project, "--out", folder / "replica")
    yield "reproduce", time_command("reproduce", folder / "replica")
    yield "worksheet, write", time_command("worksheet", project, "--out", sheet)
    filled_in(pd.read_excel(sheet, dtype=str)).to_excel(sheet, index=False)
    yield "worksheet, import", time_command("worksheet", project, "--import", sheet)
    yield "compare", time_command("compare", project, "--yes")
    yield "try", time_command("try", project, folder / "edited.yaml", "--yes", "--keep")
    yield "history", time_command("history", project)
    yield "diff", time_command("diff", project)
    yield "export", time_command("export", project)
    time_command("try", project, folder / "computed.yaml", "--keep")
    yield "score, computed", time_command("score", project, "--yes", "--out", scores)
    yield "revert", time_command("revert", project, 1)
    yield "analyze", time_command("analyze", folder / "ratings.csv")
    yield "rank", time_command("rank", folder / "comparisons.csv")


def calls(folder: Path, address: str) -> Costs:
    """Judges are functions, except in `compare`, which needs a chat model. The server's time is in the figures."""
    samples, judges, store = pd.read_csv(folder / "samples.csv", dtype=str), [judge_a, judge_b], folder / "store"
    people = pd.read_csv(folder / "people.csv")
    create = partial(calibrator.Project.create, rubric=rubric(), samples=samples, group="prompt", yes=True)
    yield "preview", time_call(lambda: calibrator.preview(samples))
    yield "init", time_call(lambda: create(folder / "project", judges=judges, proposer=model("writer", address)))
    project = calibrator.Project(folder / "project", functions=judges, yes=True)
    yield "draft", time_call(lambda: project.draft(ABOUT, out=folder / "draft.yaml"))
    yield "people, import", time_call(lambda: project.import_ratings(people))
    yield "people, list", time_call(project.people_ratings)
    yield "run, estimate", time_call(project.estimate)
    yield "run, to review", time_call(project.run)
    yield "review", time_call(lambda: [project.review(own, True) for own in project.waiting()])
    yield "run, to the end", time_call(lambda: project.run("auto"))
    yield "check", time_call(project.check)
    ratings = project.score()
    yield "score, again", time_call(lambda: project.summarize(by="topic"))
    yield "summarize", time_call(lambda: calibrator.summarize(ratings, labels=people))
    yield "report", time_call(lambda: project.report(folder / "report.html"))
    yield "judges", time_call(project.judges)
    yield "tables", time_call(lambda: (project.tables(folder / "tables.docx"), project.methods()))
    yield "replicate", time_call(lambda: project.replicate(folder / "replica"))
    yield "reproduce", time_call(calibrator.Project(folder / "replica").reproduce)
    yield "worksheet, write", time_call(lambda: project.worksheet(folder / "worksheet.xlsx"))
    sheet = filled_in(project.worksheet())
    yield "worksheet, import", time_call(lambda: project.rule(sheet))
    yield "compare", time_call(create(folder / "pairs", judges=[model("a", address)]).compare)
    yield "try", time_call(lambda: project.try_edit(EDITED, keep=True))
    yield "history", time_call(project.history)
    yield "export", time_call(lambda: project.export(folder / "exported.yaml"))
    yield "score", time_call(lambda: calibrator.score(EDITED, samples, judges, store=store, yes=True))
    yield "grade", time_call(lambda: calibrator.grade(EDITED, ratings))
    measure = partial(calibrator.measure, samples=samples, group="prompt", store=store)
    yield "measure", time_call(lambda: [measure(metric) for metric in COMPUTED])
    for name, file in (("analyze", "ratings.csv"), ("rank", "comparisons.csv")):
        yield name, time_call(partial(getattr(calibrator, name), pd.read_csv(folder / file)))


def row(name: str, usual: Cost, large: Cost, missed: bool) -> bool:
    growth = large.cpu / max(usual.cpu, 0.02)
    missed |= growth > MAX_GROWTH
    cells = [f"{c.seconds:.2f} ({c.cpu:.2f})" + (f", {c.megabytes:.0f}" if c.megabytes else "") for c in (usual, large)]
    print(f"| {name} | {' | '.join(cells)} | {growth:.1f} |{' over the goal' * missed}", flush=True)
    return missed


def time_both_sizes(features: Callable[[Path, str], Costs], seed: int) -> bool:
    address, costs = scale.start_server(answer), []
    for count in (USUAL, LARGE):
        print(f"Timing {features.__name__} on {count:,} samples", file=sys.stderr)
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            write_inputs(Path(scratch), count, seed)
            costs.append(dict(features(Path(scratch), address)))
    usual, large = costs
    print(
        f"\n| {features.__name__}: wall s (CPU s), MB | {USUAL} samples | {LARGE:,} | CPU growth |\n|---|---|---|---|"
    )
    slow = {name for name, goal in GOALS.items() for own in costs if name in own and own[name].cpu > goal}
    return sum(row(name, usual[name], large[name], name in slow) for name in usual) > 0


def time_commands(seed: int) -> bool:
    missed = time_both_sizes(commands, seed)
    tenth, whole = (recorded.time_analyze(count, seed, raters=4, dimensions=5) for count in (MILLION // 10, MILLION))
    over = whole.cpu > MILLION_SECONDS or (whole.megabytes or 0) > MILLION_MEGABYTES
    return row("analyze, 100,000 and a million ratings", tenth, whole, over) or missed


def time_calls(seed: int) -> bool:
    import_module("calibrator.providers.hosted.direct")  # Otherwise it would count against the smaller size alone.
    return time_both_sizes(calls, seed)


PARTS: dict[str, Callable[[int], bool]] = {
    "cli": time_commands,
    "python": time_calls,
    "app": lambda seed: bool(app_clicks.main(starts=3, seed=seed)),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    return max(int(part(arguments.seed)) for name, part in PARTS.items() if arguments.only in (None, name))


if __name__ == "__main__":
    sys.exit(main())
