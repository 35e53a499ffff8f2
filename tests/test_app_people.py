"""Rating, comparing and ruling in the app: by the right person, on what they saw, and open to correction."""

import time
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Anchor, Dimension, Rubric
from calibrator.core.rulings import Agenda, Answer, Case
from calibrator.core.sample import Sample
from calibrator.export.ratings import as_csv
from calibrator.export.worksheet import COLUMNS, as_workbook, rows
from calibrator.files.yaml import dump_yaml
from calibrator.present.guide import dimension_card
from calibrator.workbench import Workbench
from tests import scenarios
from tests.browser import CHROMIUM, PATIENCE, button, chromium, pick, press, rate_as, rerun, running_app, settle
from tests.scenarios import make_project
from tests.test_pairwise import fair
from tests.test_rulings import stalled

NOWHERE = "http://127.0.0.1:9/v1"
MOVE_UNDER = """(field, {x, y}) => {
    const box = field.getBoundingClientRect(), style = field.closest('[data-testid="stSelectbox"]').style;
    Object.assign(style, {position: "relative", zIndex: 9, left: `${x - box.x - 5}px`, top: `${y - box.y - 5}px`});
}"""


def one_page(folder, name):
    from importlib import import_module
    from pathlib import Path

    from calibrator.ui import actions
    from calibrator.ui.session import PageState

    with actions.reporting():
        import_module(f"calibrator.ui.pages.{name}").page(PageState(Path(folder)))


class Tab:
    def __init__(self, folder, page, view=None, **address):
        self.app = AppTest.from_function(one_page, args=(str(folder), page), default_timeout=PATIENCE)
        self.app.query_params.update(address)
        self.app.run()
        if view:
            self.view(view)

    def view(self, name):
        self.app.button_group[0].set_value(name).run()

    def press(self, *labels):
        for label in labels:
            next(own for own in self.app.button if own.label == label).click().run()

    def box(self, label):
        return next(own for own in (*self.app.selectbox, *self.app.text_input) if own.label.startswith(label))

    def rate_as(self, name):
        self.box("You are").set_value("").run()
        assert not any(own.label.startswith("Give") for own in self.app.button)
        self.box("Your name").input(name)
        self.press("Use this name")

    @property
    def said(self):
        assert not self.app.exception
        return " ".join(element.proto.body for element in self.app.get("html"))


def rewrite(folder, *dimensions, **fields):
    rubric = scenarios.rubric(("clarity",)) | fields
    rubric["dimensions"] = [rubric["dimensions"][0] | own for own in dimensions or [{}]]
    (folder / "rubric.yaml").write_text(dump_yaml(rubric), encoding="utf-8")
    return Workbench(folder).version()


def held(folder):
    return [rating[:4] for rating in Workbench(folder).people_ratings()]


def test_the_rater_is_chosen_once_for_every_page_and_two_tabs_can_be_two_people(tmp_path):
    first = Tab(make_project(tmp_path, NOWHERE, 20), "people")
    first.rate_as(" 王  芳 ")
    second = Tab(tmp_path, "ranking", "Compare pairs")
    assert second.box("You are").value == "王 芳"
    second.rate_as("a")
    assert "is a judge" in second.said
    second.rate_as("Ben")
    second.rate_as("ben")
    first.press("Give 2")
    second.press("Tie")

    assert [rating[1] for rating in held(tmp_path)] == ["王 芳"]
    assert [choice.rater for choice in Workbench(tmp_path).choices()] == ["Ben"]
    assert Tab(tmp_path, "rulings", rater="王 芳").box("You are").value == "王 芳"


def test_undo_takes_back_the_last_step_whether_a_rating_a_skip_or_a_correction(tmp_path):
    tab = Tab(make_project(tmp_path, NOWHERE, 2), "people")
    first, second = (sample.id for sample in Workbench(tmp_path).rating_order())

    def scores():
        return {rating[0]: rating[3] for rating in held(tmp_path)}

    tab.press("Give 2", "Skip")
    assert "Only what you skipped is left" in tab.said
    tab.press("Undo", "Give 4")
    assert scores() == {first: 2, second: 4}

    tab.view("Your ratings")
    tab.box(f"Answer for {first}").set_value(5).run()
    assert scores() == {first: 5, second: 4}
    tab.press("Withdraw", "Withdraw")
    assert scores() == {}
    tab.press("Undo", "Undo", "Undo")
    assert scores() == {first: 2, second: 4}
    assert tab.box(f"Answer for {first}").value == 2


def test_a_score_on_a_long_scale_is_typed_whole(tmp_path):
    rewrite(make_project(tmp_path, NOWHERE, 20), {"levels": {"0-50": "Thin.", "51-100": "Deep."}})
    tab = Tab(tmp_path, "people")
    for typed in ("100", "0", "101"):
        tab.box("Score").input(typed).run()

    assert "is not a score of clarity" in tab.said
    assert [rating[3] for rating in held(tmp_path)] == [100, 0]


def test_raters_read_what_judges_read_but_no_anchor_that_is_the_sample(tmp_path):
    due = Workbench(make_project(tmp_path, NOWHERE, 20))
    due.version()
    sample = due.rating_order()[0]
    anchors = [{"score": 5, "text": "A model answer.", "why": "Nothing to add"}, {"score": 1, "text": sample.text}]
    rewrite(tmp_path, {"anchors": anchors, "rules": ["Spelling does not count."]}, instructions="Be strict.")

    said = Tab(tmp_path, "people").said
    assert all(words in said for words in ("Be strict.", "Spelling does not count.", "is a 5", "Nothing to add"))
    assert "is a 1" not in said


@pytest.mark.parametrize(
    ("anchor", "is_shown"),
    [
        ({"text": "Cut […] short", "sample": "7"}, False),
        ({"text": "the SOUP was  cold"}, False),
        ({"text": "soup"}, True),
    ],
)
def test_an_anchor_is_known_as_the_sample_by_its_id_or_its_text(anchor, is_shown):
    dimension = Rubric(**scenarios.rubric(("clarity",))).dimensions[0].edited(anchors=[Anchor(score=2, **anchor)])
    assert ("is a 2" in dimension_card(dimension, [Sample("7", "The soup was cold, again.", {})])) == is_shown


def test_ratings_of_a_dimension_that_judges_have_not_scored_are_not_called_none(tmp_path, server):
    server.answer = scenarios.agreeing
    Workbench(make_project(tmp_path, server.url, 30)).run("later")
    rewrite(tmp_path, {}, {"name": "tone"})
    Workbench(tmp_path).rate("000", "tone", 3)

    assert "tone is rated on 1 sample" in Tab(tmp_path, "people", "Judges against people").said


def test_an_upload_is_previewed_then_imported_then_removed(tmp_path):
    tab = Tab(make_project(tmp_path, NOWHERE, 20), "people", "Import and download")
    tab.app.file_uploader[0].set_value(("ben.csv", b"id,score\n000,3\n001,4\nx,2", "text/csv")).run()
    tab.box("Whose ratings").input("Ben").run()
    assert "2 new ratings, 0 changed, 0 unchanged and 1 unmatched" in tab.said
    assert held(tmp_path) == []

    tab.press("Import these ratings")
    assert held(tmp_path) == [("000", "Ben", "clarity", 3), ("001", "Ben", "clarity", 4)]
    tab.press("Remove this import")
    assert "ben.csv is removed" in tab.said
    assert held(tmp_path) == []


def test_people_compare_no_sealed_sample_and_can_correct_a_choice(tmp_path):
    tab = Tab(make_project(tmp_path, NOWHERE, 30), "ranking", "Compare pairs")
    workbench = Workbench(tmp_path)
    sealed, judging = {sample.id for sample in workbench.split("sealed")}, workbench.pairwise()
    assert sealed
    assert judging.pairs_for_people() == [(a, b) for a, b in judging.pairs if not sealed & {a.id, b.id}]

    tab.press("A is better", "Skip", "Undo", "B is better")
    pairs = [(a.id, b.id) for a, b in judging.pairs_for_people()]
    assert [choice[:3] for choice in workbench.choices()] == [(*pairs[0], "a"), (*pairs[1], "b")]
    tab.box("Correct an earlier").set_value(pairs[0]).run()
    tab.press("Tie")
    assert [choice.winner for choice in workbench.choices()] == ["tie", "b"]
    tab.press("Undo")
    assert [choice.winner for choice in workbench.choices()] == ["a", "b"]


def test_a_ranking_is_marked_partial_until_it_is_whole_and_outlasts_an_edit(tmp_path, server):
    server.answer = fair
    make_project(tmp_path, server.url, 5, budget={"tokens": 6000})
    with pytest.raises(CalibratorError):
        Workbench(tmp_path).compare()
    assert "This ranking is partial" in Tab(tmp_path, "ranking").said

    Workbench(make_project(tmp_path, server.url, 5)).compare()
    rewrite(tmp_path, {"definition": "Is it plain?"})
    tab = Tab(tmp_path, "ranking")
    assert "ranking under version 1" in tab.said
    assert "Position bias" in tab.said
    assert "partial" not in tab.said
    tab.box("Version").set_value(2).run()
    assert "Nothing is ranked yet" in tab.said


def test_a_worksheet_comes_back_through_the_page_and_a_ruling_can_be_withdrawn(tmp_path, server):
    workbench = Workbench(stalled(tmp_path, server))
    agenda, finished = workbench.agenda(), workbench.run("auto")
    (tmp_path / "blank.xlsx").write_bytes(as_workbook(agenda))
    with pytest.raises(CalibratorError, match="holds no ruling"):
        workbench.import_worksheet(tmp_path / "blank.xlsx")
    table = rows(agenda)
    table[0][COLUMNS.index("level")] = "3"

    tab = Tab(workbench.folder, "rulings")
    tab.rate_as("Dr Li")
    tab.app.file_uploader[0].set_value(("filled.csv", as_csv(COLUMNS, table), "text/csv")).run()
    tab.press("Import its rulings")
    assert [(ruling.by, ruling.answer.score) for ruling in workbench.rulings()] == [("Dr Li", 3)]
    assert workbench.current_run() is None
    tab.press("Withdraw")
    assert (workbench.rulings(), workbench.current_run().id) == ([], finished.id)

    workbench.rule([Answer(*case.subject, 3, f"Rule {n}.") for n, case in enumerate(agenda.cases[:2])])
    workbench.run("later")
    assert "no longer waits" in workbench.withdraw_ruling(workbench.rulings()[0].id)
    workbench.run("later")
    assert [own.after.rules for own in workbench.waiting() if own.kind == "rulings"] == [("Rule 1.",)]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
def test_every_key_and_click_rates_the_sample_in_sight_and_no_other(tmp_path):
    project = make_project(tmp_path / "p", NOWHERE, 20)
    rewrite(project, {}, {"name": "depth", "levels": {"1-5": "Thin.", "6-10": "Deep."}})
    with running_app(tmp_path) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(f"{url}/people?project={quote(str(project))}")
        rate_as(page, "Ben")
        page.reload()
        expect(button(page, "Give 3")).to_be_visible()
        pick(page, "Dimension", "depth")
        for keys in ("7", "10", "1"):
            with rerun(page):
                page.keyboard.type(keys)
        with rerun(page):
            number_pad = {"type": "keyDown", "key": "4", "code": "Numpad4", "windowsVirtualKeyCode": 100, "location": 3}
            page.context.new_cdp_session(page).send("Input.dispatchKeyEvent", number_pad)
        for _ in range(2):
            # Held down, so that it repeats once the next sample has come.
            page.keyboard.down("5")
            settle(page)
        page.keyboard.up("5")
        press(page, "Give 2")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        press(page, "Give 2")

    assert [rating[1:] for rating in held(project)] == [("Ben", "depth", n) for n in (7, 10, 1, 4, 5, 2, 2)]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
def test_the_second_click_of_a_double_click_opens_no_list_that_has_moved_under_it(tmp_path):
    project = make_project(tmp_path / "p", NOWHERE, 20)
    rewrite(project, {}, {"name": "depth"})
    with running_app(tmp_path) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(f"{url}/people?project={quote(str(project))}")
        rate_as(page, "Ben")
        button(page, "Skip").hover()
        # Events are stamped by hand, so that a slow machine makes the same double click.
        session, box = page.context.new_cdp_session(page), button(page, "Skip").bounding_box()
        place = {"x": box["x"] + 10, "y": box["y"] + 10}
        start = time.time()

        def click_at(seconds, count):
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "button": "left", "clickCount": count, "timestamp": start + seconds}
                session.send("Input.dispatchMouseEvent", place | event)

        with rerun(page):
            click_at(0, 1)
        field = page.get_by_test_id("stSelectbox").filter(has_text="Dimension").locator("input")
        field.evaluate(MOVE_UNDER, place)
        click_at(0.2, 2)
        settle(page)
        assert page.get_by_role("option").count() == 0
        click_at(1.5, 1)
        expect(page.get_by_role("option", name="depth")).to_be_visible()


def test_the_worksheet_holds_the_instructions_and_the_anchors_that_give_no_case_away():
    anchors = [{"score": 5, "text": "月光如水。", "why": "Vivid."}, {"score": 1, "text": "The case itself."}]
    dimension = Dimension.model_validate(scenarios.rubric()["dimensions"][0] | {"anchors": anchors})
    [row] = rows(Agenda([Case(dimension, Sample("007", "The case itself.", {}), {})], [], {}, "Short essays."))
    assert row[-1].startswith("Short essays.") and row[-1].endswith("This example is a 5 (Vivid.):\n月光如水。")
