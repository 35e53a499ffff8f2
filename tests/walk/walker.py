"""The record of what was last entered, what must hold of it, and the moves that enter nothing."""

import random
from dataclasses import dataclass, field
from itertools import count

from calibrator.files.grades import written_grades
from calibrator.files.settings import load_settings
from tests.scenarios import NOWHERE, agreeing, answered_by, make_project

SAMPLES, NAMES, PEOPLE = 12, ("clarity", "depth"), ("Ann", "王芳")
UNTOUCHED = {"temperature": 0.3, "max_tokens": 321, "timeout": 77, "price": {"input": 0.075, "output": 0.3}}

# A field is its label, and which of the boxes with that label it is.
DOLLARS, TOKENS, ROUNDS = ("Budget in dollars", 0), ("Budget in tokens", 0), ("Rounds of edits at most", 0)
ADDRESSES = [("Server address (optional)", n) for n in (0, 1)]
GRADES, PASS_MARK = ("Grades, each with its lowest total", 0), ("Pass mark", 0)
NAME, DEFINITION, LEVELS = ("Its name", 0), ("Definition", 0), [("Description", n) for n in range(5)]
MISTAKES = {DOLLARS: "-5", ROUNDS: "-1", ADDRESSES[0]: "localhost:8000", GRADES: "A, B"}


def project_in(folder):
    return make_project(folder, NOWHERE, SAMPLES, NAMES, judge=UNTOUCHED, stop={"max_rounds": 5})


def _written(number):
    return "" if number is None else f"{number:g}"


def _texts(rubric):
    """For each dimension, what the editor's fields hold."""
    return [
        {NAME: own.name, DEFINITION: own.definition, "anchors": [anchor.text for anchor in own.anchors]}
        | {box: level.description for box, level in zip(LEVELS, own.levels.values(), strict=True)}
        for own in rubric.dimensions
    ]


@dataclass
class Seat:
    """A tab, and what a reload takes from it."""

    tab: object
    unsaved: dict = field(default_factory=lambda: {"Settings": {}, "Totals": {}})
    rater: str | None = None
    undoable: dict = field(default_factory=dict)
    """By page and rater, the steps that Undo takes back."""


class Walker:
    def __init__(self, folder, tabs, seed):
        self.folder, self.chance, self.serial = folder, random.Random(seed), count(10)
        self.seats = [Seat(tab) for tab in tabs]
        self.seat = self.seats[0]
        self._score()
        self.saved = self._stored_fields()
        self.kept, self.draft = (_texts(self.workbench.version().rubric) for _ in range(2))
        self.places = {name: place for place, name in enumerate(NAMES)}
        """Of each name that a dimension ever had."""
        self.steps = []
        """Each holds ratings by rater, sample and the dimension's place. The later counts, and None withdraws."""
        self.imports, self.choices = {}, {}

    @property
    def tab(self):
        return self.seat.tab

    @property
    def ratings(self):
        latest = {key: score for step in self.steps for key, score in step.items()}
        return {key: score for key, score in latest.items() if score}

    def _maybe(self, odds=0.5):
        return self.chance.random() < odds

    def _says(self, words):
        return any(words in line for line in self.tab.lines)

    def _open(self, page):
        if self.tab.page != page:
            self._go(page)

    def _go(self, page):
        self.tab.go(page)
        self._check_the_page()

    def _press(self, label, nth=0, **where):
        twice = self._maybe(0.4)
        print(f"  {'Double click' if twice else 'Click'} on {label}")
        self.tab.press(label, nth, twice, **where)

    def _fill(self, box, text, hurried=False):
        """If `hurried`, the next click comes with the cursor still in the box."""
        if self.tab.shown(*box) == text:
            return False
        print(f"  {box}: {text!r}{', hurried' * hurried}")
        (self.tab.type if hurried else self.tab.enter)(*box, text)
        return True

    def _edited(self):
        return self.draft[int(self.tab.shown("Dimension")[0]) - 1]

    def _score(self):
        """As from a terminal, so that Totals has figures."""
        self.workbench = answered_by(agreeing, self.folder)
        self.workbench.score(self.folder / "scores.csv")

    # What must hold

    def _stored_fields(self):
        settings, total = load_settings(self.folder), self.workbench.version().rubric.total
        assert all(judge.model_dump(include=set(UNTOUCHED)) == UNTOUCHED for judge in settings.judges)
        numbers = {DOLLARS: settings.budget.dollars, TOKENS: settings.budget.tokens, ROUNDS: settings.stop.max_rounds}
        return {
            "Settings": {box: _written(number) for box, number in numbers.items()}
            | {box: judge.api_base for box, judge in zip(ADDRESSES, settings.judges, strict=True)},
            "Totals": {
                GRADES: written_grades(total.grades if total else {}),
                PASS_MARK: _written(total and total.pass_mark),
            },
        }

    def _check_the_store(self):
        workbench = answered_by(agreeing, self.folder)
        assert self._stored_fields() == self.saved
        assert _texts(workbench.version().rubric) == self.kept
        assert [
            {NAME: own["name"], DEFINITION: own["definition"], "anchors": [a["text"] for a in own["anchors"]]}
            | {box: level["description"] for box, level in zip(LEVELS, own["levels"], strict=True)}
            for own in workbench.draft().dimensions
        ] == self.draft
        ratings = workbench.people_ratings()
        assert {(r.rater, r.sample_id, self.places[r.dimension]): r.score for r in ratings} == self.ratings
        assert len(ratings) == len(self.ratings)
        choices = {(own.rater, own.a, own.b): own.winner for own in workbench.choices()}
        assert choices == {pair: winner for pair, winner in self.choices.items() if winner}
        workbench.close()

    def _check_the_page(self):
        """Just after it was drawn."""
        page, expected = self.tab.page, {}
        assert not self._says("Something needs mending first")
        if page in self.saved:
            unsaved = self.seat.unsaved[page]
            for box in [box for box in unsaved if unsaved[box] == self.saved[page][box]]:
                del unsaved[box]
            expected = self.saved[page] | unsaved
        elif page == "Rubric":
            expected = dict(self._edited())
            expected |= {("Example", n): text for n, text in enumerate(expected.pop("anchors"))}
        assert {box: self.tab.shown(*box) for box in expected} == expected

    # Finding one's way

    def reload(self):
        self.tab.reload()
        self.seat.unsaved, self.seat.undoable = {page: {} for page in self.saved}, {}
        # The address holds the rater only where one is asked for.
        self.seat.rater = self.seat.rater if self.tab.page == "People" else None
        self._check_the_page()

    def go_back(self):
        before = self.tab.page
        self.tab.back()
        if self.tab.page != before:
            self._check_the_page()

    def wander(self):
        self._go(self.chance.choice(["Overview", "Disagreements", "Review", "Rulings", "Results", "Publish"]))
