"""How long the app takes from a click to the finished page, in real Chromium, and the server's CPU time for it.

Simulated judges fill the store, so the figures say nothing about any model. Part of benchmarks.features.
"""

import argparse
import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from shutil import copytree
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from playwright.sync_api import Page, expect

from calibrator.core.request import Reply, Request
from calibrator.files.yaml import dump_yaml
from calibrator.ui.navigation import STAGES, WITHOUT_A_PROJECT
from calibrator.workbench import Workbench
from tests import scenarios
from tests.browser import chromium, running_app

ADDED = 20
OPENING = "Opening the app (not a click)"
DIMENSIONS = ("clarity", "evidence", "structure", "style", "insight")
PAGES = [name.capitalize() for names in (*STAGES.values(), WITHOUT_A_PROJECT) for name in names]

# Timed inside the page, from the last press to the last change that follows it, so Playwright's own delays stay out.
STOPWATCH = """
window.watch = {pressed: 0, ran: 0, changed: 0};
for (const type of ["pointerdown", "keydown"]) addEventListener(type, e => watch.pressed = e.timeStamp, true);
new MutationObserver(changes => {
    // The table fills its canvas with text for screen readers 0.2 s after it has drawn. That is never painted.
    if (changes.every(change => change.target.closest?.("canvas"))) return;
    watch.changed = performance.now();
    if (changes.some(change => change.type == "attributes")) watch.ran = watch.changed;
    requestAnimationFrame(() => watch.changed = performance.now());
}).observe(document, {subtree: true, childList: true, attributeFilter: ["data-test-script-state"]});
"""
FINISHED = """() => watch.ran > watch.pressed && performance.now() - watch.changed > 300
    && document.querySelector('[data-test-script-state="notRunning"] h1')
    && !document.querySelector('[data-testid="stSkeleton"]')"""


class Size(NamedTuple):
    samples: int
    dimensions: int
    judges: int
    goal: float


class Taken(NamedTuple):
    seconds: float
    cpu: float


SIZES = (Size(200, 2, 2, goal=0.5), Size(5000, 5, 3, goal=1.5))


class Simulated:
    """The last judge scatters the middle of the first two scales, until the proposer's edit makes level 3 clear."""

    concurrency = 8

    def __init__(self, stray: str) -> None:
        self._stray = stray

    async def complete(self, request: Request) -> Reply:
        name, system = request.frame.judge.name, request.frame.system
        if name == "writer":
            answer = scenarios.rewordings(scenarios.CLEAR)
        else:
            number = int(re.findall(r"Essay (\d+)", request.message)[0])
            position = next(i for i, dimension in enumerate(DIMENSIONS) if f"{dimension}:" in system)
            vague = position < 2 and scenarios.CLEAR not in system
            score = scenarios.truth(number + position)
            if name == self._stray and vague and score in (2, 3, 4):
                score = (1, 5)[number // 5 % 2]
            answer = {"reason": f"Essay {number} makes its case about as well as level {score} asks.", "score": score}
        return Reply(json.dumps(answer), "stop", prompt_tokens=400, completion_tokens=30, cost=0.0001)


def fill_project(folder: Path, size: Size, seed: int) -> None:
    """Leaves the run paused at review and every sample scored, so that each page has the most to show."""
    filler = " The argument goes on for a while, with an example or two." * 15
    rows = [f'{n},"Essay {n}.{filler}",{scenarios.topic(n)}' for n in range(size.samples + ADDED)]
    for name, own in (("samples.csv", rows[:-ADDED]), ("more.csv", rows[-ADDED:])):
        (folder / name).write_text("\n".join(["id,text,topic", *own]), encoding="utf-8")
    (folder / "rubric.yaml").write_text(dump_yaml(scenarios.rubric(DIMENSIONS[: size.dimensions])), encoding="utf-8")
    names = [*"abc"[: size.judges], "writer"]
    *judges, writer = models = [{"name": name, "model": f"openai/simulated-{name}"} for name in names]
    settings = {"rubric": "rubric.yaml", "samples": "samples.csv", "judges": judges, "proposer": writer, "seed": seed}
    settings["budget"] = {"tokens": 10**10}  # With none, so large a run would ask first.
    (folder / "calibrator.yaml").write_text(dump_yaml(settings), encoding="utf-8")
    workbench = Workbench(folder, backends={model["model"]: Simulated(stray=names[-2]) for model in models})
    workbench.run()
    workbench.score(folder / "scores.csv")
    if not workbench.waiting():
        sys.exit("The simulated run did not pause at review.")
    workbench.close()


def clicks(page: Page, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    def visit(name: str) -> None:
        page.get_by_role("link", name=name, exact=True).click()

    def choose(label: str, option: str) -> None:
        field = page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True)).locator("input")
        field.scroll_into_view_if_needed()
        page.wait_for_timeout(200)  # A late scroll event would close the list.
        field.click()
        page.get_by_role("option", name=option, exact=True).click()

    def press(label: str) -> None:
        page.get_by_role("button", name=label).first.click()

    def view(label: str) -> None:
        page.get_by_text(label, exact=True).click()

    def edit_level() -> None:
        field = page.get_by_label("Description", exact=True).first
        field.fill(field.input_value() + " More.")
        field.press("Control+Enter")

    def enter(label: str, text: str) -> None:
        field = page.get_by_label(label).and_(page.locator("input"))
        field.fill(text)
        field.press("Enter")

    inside: dict[str, dict[str, Callable[[], object]]] = {
        "Disagreements": {
            "change dimension": partial(choose, "Dimension", DIMENSIONS[1]),
            "filter": partial(choose, "Show", "All"),
            "next sample": partial(press, "Next"),
        },
        "Review": {"revise": page.get_by_text("Revise it").first.click, "edit a level": edit_level},
        "Rubric": {"change dimension": partial(choose, "Dimension", f"2. {DIMENSIONS[1]}"), "edit a level": edit_level},
        "Settings": {
            "change the budget": partial(enter, "Budget in dollars", "500"),
            "add more samples": partial(view, "Add more"),
            "preview them": partial(enter, "Or a folder of such files", str(folder / "more.csv")),
        },
        "Results": {"compare by topic": partial(choose, "Compare by", "topic")},
        "Totals": {"type grades": partial(enter, "Grades, each", "A 4, B 3, C 1")},
        "Ranking": {"compare pairs": partial(view, "Compare pairs"), "choose": partial(press, "A is better")},
        "People": {"rate": partial(press, "Give 3")},
    }
    # Totals comes before Results, so that it is the first to read every rating from the store.
    for name in sorted(PAGES, key=lambda name: name in ("Results", "Publish")):
        # The app opens on the overview, so its first visit is the opening.
        if name != "Overview":
            yield f"{name}: first visit", partial(visit, name)
        for action, click in inside.get(name, {}).items():
            yield f"{name}: {action}", click
    for name in PAGES:
        yield f"{name}: visit again", partial(visit, name)


def timed(page: Page, server: psutil.Process, click: Callable[[], object]) -> Taken:
    before = sum(server.cpu_times()[:2])
    click()
    page.wait_for_function(FINISHED, polling=100)
    expect(page.get_by_test_id(re.compile("stException|stErrorElement"))).to_have_count(0)
    return Taken(page.evaluate("watch.changed - watch.pressed") / 1000, sum(server.cpu_times()[:2]) - before)


def measure(folder: Path, starts: int) -> dict[str, Taken]:
    """The medians for opening a freshly started app, and for each click."""
    times = defaultdict(list)
    for _ in range(starts):
        # On a copy, since a person's rating sets the waiting proposals aside.
        with (
            TemporaryDirectory() as scratch,
            running_app(copy := copytree(folder, Path(scratch, "project"))) as url,
            chromium() as browser,
        ):
            server = next(child for child in psutil.Process().children() if child.cwd() == str(copy.resolve()))
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            page.add_init_script(STOPWATCH)
            for name, click in [(OPENING, partial(page.goto, url)), *clicks(page, copy)]:
                times[name].append(timed(page, server, click))
    return {name: Taken(*map(median, zip(*values, strict=True))) for name, values in times.items()}


def main(starts: int, seed: int, sizes: Sequence[Size] = SIZES) -> int:
    missed = False
    for size in sizes:
        with TemporaryDirectory() as folder:
            fill_project(Path(folder), size, seed)
            times = measure(Path(folder), starts)
        print(f"\n{size.samples:,} samples x {size.dimensions} dimensions x {size.judges} judges, goal {size.goal} s")
        print(f"Medians of {starts} starts of the app, on {os.cpu_count()} cores: seconds, and the server's CPU")
        for name, taken in times.items():
            is_over = name != OPENING and taken.seconds > size.goal
            print(f"{name:<34}{taken.seconds:5.2f}{taken.cpu:7.2f}{'  over the goal' * is_over}")
            missed |= is_over
    return int(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, choices=[size.samples for size in SIZES], help="default: both")
    parser.add_argument("--starts", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    sys.exit(main(given.starts, given.seed, [size for size in SIZES if given.samples in (None, size.samples)]))
