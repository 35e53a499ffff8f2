"""How long the app takes from a click to the finished page, in real Chromium.

Simulated judges fill the store, so the figures say nothing about any model. Part of benchmarks.features.
"""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from shutil import copytree
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from playwright.sync_api import Page, expect

from calibrator.core.request import Reply, Request
from calibrator.files.yaml import dump_yaml
from calibrator.workbench import Workbench
from tests import scenarios
from tests.browser import chromium, running_app

DIMENSIONS = ("clarity", "evidence", "structure", "style", "insight")
PAGES = ("Disagreements", "Review", "Rubric", "Totals", "Ranking", "People", "Settings", "Start", "Analyze", "Overview")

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
FINISHED = """() => watch.ran > watch.pressed && performance.now() - watch.changed > 400
    && document.querySelector('[data-test-script-state="notRunning"] h1')
    && !document.querySelector('[data-testid="stSkeleton"]')"""


class Size(NamedTuple):
    samples: int
    dimensions: int
    judges: int
    goal: float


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
    """Leaves the run paused at review."""
    filler = " The argument goes on for a while, with an example or two." * 15
    rows = [f'{n},"Essay {n}.{filler}",{scenarios.topic(n)}' for n in range(size.samples)]
    (folder / "samples.csv").write_text("\n".join(["id,text,topic", *rows]), encoding="utf-8")
    (folder / "rubric.yaml").write_text(dump_yaml(scenarios.rubric(DIMENSIONS[: size.dimensions])), encoding="utf-8")
    names = [*"abc"[: size.judges], "writer"]
    *judges, writer = models = [{"name": name, "model": f"openai/simulated-{name}"} for name in names]
    settings = {"rubric": "rubric.yaml", "samples": "samples.csv", "judges": judges, "proposer": writer, "seed": seed}
    settings["budget"] = {"tokens": 10**10}  # With none, so large a run would ask first.
    (folder / "calibrator.yaml").write_text(dump_yaml(settings), encoding="utf-8")
    workbench = Workbench(folder, backends={model["model"]: Simulated(stray=names[-2]) for model in models})
    workbench.run()
    if not workbench.waiting():
        sys.exit("The simulated run did not pause at review.")
    workbench.close()


def clicks(page: Page) -> Iterator[tuple[str, Callable[[], object]]]:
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

    inside: dict[str, dict[str, Callable[[], object]]] = {
        "Disagreements": {
            "change dimension": partial(choose, "Dimension", DIMENSIONS[1]),
            "filter": partial(choose, "Show", "All"),
            "next sample": partial(press, "Next"),
        },
        "Review": {"revise": page.get_by_text("Revise it").first.click, "edit a level": edit_level},
        "Rubric": {"change dimension": partial(choose, "Dimension", f"2. {DIMENSIONS[1]}"), "edit a level": edit_level},
        "Ranking": {"compare pairs": partial(view, "Compare pairs"), "choose": partial(press, "A is better")},
        "People": {"rate": partial(press, "Give 3")},
    }
    for name in PAGES:
        # The app opens on the overview, so its first visit is the opening.
        if name != "Overview":
            yield f"{name}: first visit", partial(visit, name)
        for action, click in inside.get(name, {}).items():
            yield f"{name}: {action}", click
    for name in (PAGES[-1], *PAGES[:-1]):
        yield f"{name}: visit again", partial(visit, name)


def seconds(page: Page, click: Callable[[], object]) -> float:
    click()
    page.wait_for_function(FINISHED, polling=100)
    expect(page.get_by_test_id(re.compile("stException|stErrorElement"))).to_have_count(0)
    return float(page.evaluate("watch.changed - watch.pressed")) / 1000


def measure(folder: Path, starts: int) -> tuple[float, dict[str, float]]:
    """The median time to open a freshly started app, and that of each click."""
    openings, times = [], defaultdict(list)
    for _ in range(starts):
        # On a copy, since a person's rating sets the waiting proposals aside.
        with (
            TemporaryDirectory() as scratch,
            running_app(copytree(folder, Path(scratch, "project"))) as url,
            chromium() as browser,
        ):
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            page.add_init_script(STOPWATCH)
            openings.append(seconds(page, partial(page.goto, url)))
            for name, click in clicks(page):
                times[name].append(seconds(page, click))
    return median(openings), {name: median(values) for name, values in sorted(times.items())}


def main(starts: int, seed: int) -> int:
    missed = False
    for size in SIZES:
        with TemporaryDirectory() as folder:
            fill_project(Path(folder), size, seed)
            opening, times = measure(Path(folder), starts)
        print(f"\n{size.samples:,} samples x {size.dimensions} dimensions x {size.judges} judges, goal {size.goal} s")
        print(f"Medians of {starts} starts of the app, on {os.cpu_count()} cores")
        print(f"{'Opening the app (not a click)':<34}{opening:5.2f} s")
        for name, taken in times.items():
            print(f"{name:<34}{taken:5.2f} s{'  over the goal' * (taken > size.goal)}")
        missed |= max(times.values()) > size.goal
    return int(missed)
