"""The Rubric and Review pages."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from calibrator.core.errors import BudgetSpent
from calibrator.core.settings import Budget
from calibrator.workbench import Workbench, jobs
from tests import scenarios
from tests.browser import CHROMIUM, PATIENCE, button, choose, chromium, go, rerun, running_app, settle
from tests.scenarios import CLEAR, NOWHERE, make_project

NAMES = ("clarity", "depth", "文风")


def one_page(folder, name):
    from importlib import import_module
    from pathlib import Path

    from calibrator.ui import actions, session

    with actions.reporting():
        import_module(f"calibrator.ui.pages.{name}").page(session.PageState(Path(folder)))


class Tab:
    def __init__(self, folder, page="rubric"):
        self.app = AppTest.from_function(one_page, args=(str(folder), page), default_timeout=PATIENCE).run()

    def __call__(self, label, nth=0):
        kinds = ("button", "text_input", "text_area", "selectbox", "multiselect", "toggle", "radio")
        assert not self.app.exception
        return [own for kind in kinds for own in getattr(self.app, kind) if own.label.startswith(label)][nth]

    @property
    def said(self):
        assert not self.app.exception
        return " ".join(element.proto.body for element in self.app.get("html"))


@pytest.fixture
def workbench(tmp_path):
    return Workbench(make_project(tmp_path, NOWHERE, count=30, names=NAMES))


def test_each_pick_of_a_dimension_holds_and_two_tabs_keep_each_others_work(workbench):
    first, second = Tab(workbench.folder), Tab(workbench.folder)
    for name in ("depth", "文风", "clarity", "depth"):
        first("Dimension").select(name).run()
        assert first("Its name").value == name
    first("Definition").input("Deep?").run()
    first("Rubric name").input("甲").run()
    second("Definition").input("Clear?").run()
    first("Rubric name").input("甲甲").run()
    second("Rubric name").input("乙").run()
    assert "Your edit has “乙”. In another tab it became “甲甲”." in second.said
    second("Use the second").click().run()
    first("Keep it").click().run()
    assert "Kept as version 2" in first.said
    rubric = workbench.version().rubric
    assert (rubric.name, [d.definition for d in rubric.dimensions[:2]]) == ("甲甲", ["Clear?", "Deep?"])


def test_a_late_click_on_remove_takes_nothing_else_and_discarding_restores_all(workbench):
    for label, nth, left in (("Remove", 2, ["1", "3", "4", "5"]), ("Remove clarity from", 0, list("12345"))):
        for tab in (Tab(workbench.folder), Tab(workbench.folder)):
            tab(label, nth).click().run()
        assert workbench.draft().rubric().dimensions[0].choices == left
    assert workbench.draft().rubric().names == ["depth", "文风"]
    tab("Discard my changes").click().run()
    assert workbench.draft().rubric() == workbench.version().rubric


def test_what_a_dimension_sees_is_chosen_and_what_would_lapse_is_said_before_keeping(tmp_path):
    make_project(tmp_path, NOWHERE, count=30, samples={"path": "samples.csv", "text": ["text", "topic"]})
    workbench = Workbench(tmp_path)
    workbench.rate("001", "clarity", 5)
    tab = Tab(tmp_path)
    tab("What its judges see").select("topic").run()
    assert "set aside" not in tab.said
    tab("Kind of scale").set_value("pass_fail").run()
    assert "is set aside, as its scale becomes “0 to 1” in place of “1 to 5”: 1 rating" in tab.said
    tab("Keep it").click().run()
    [kept] = workbench.version().rubric.dimensions
    assert (kept.sees, kept.choices) == (("topic",), ["fail", "pass"])
    tab("Version").select(1).run()
    assert "counts again: 1 rating" in tab.said


def test_saving_settings_says_first_what_it_would_set_aside(reviewed):
    tab = Tab(reviewed.folder, "settings")
    assert "will be set aside" not in tab.said
    tab("Judges should agree with").select("humans").run()
    assert "1 edit waiting for review will be set aside." in tab.said


@pytest.fixture
def reviewed(tmp_path):
    make_project(tmp_path, NOWHERE, count=60, edits={"candidates": 2, "align": False})
    workbench = scenarios.answered_by(scenarios.ambiguous, tmp_path)
    workbench.run()
    return workbench


def test_a_revision_outlasts_a_reload_and_a_budget_that_stops_its_trial(reviewed, monkeypatch):
    started = []
    monkeypatch.setattr(jobs, "start", lambda workbench, job: started.append(job) or True)
    tab = Tab(reviewed.folder, "review")
    tab("Revise it").set_value(True).run()
    tab("Description", 2).input(f"{CLEAR} 仅此。").run()
    Tab(reviewed.folder, "review")("Try my revision").click().run()

    reviewed.change_settings(budget=Budget(tokens=sum(spend.tokens for spend in reviewed.spend()) + 3000))
    with pytest.raises(BudgetSpent):
        scenarios.answered_by(scenarios.ambiguous, reviewed.folder).decide(started[0].decision)
    assert reviewed.latest_run().status == "budget"
    tab = Tab(reviewed.folder, "review")
    assert "仅此" in tab.said
    tab("Resume its trial").click().run()
    assert started[1].kind == "run"

    reviewed.change_settings(budget=Budget())
    scenarios.answered_by(scenarios.ambiguous, reviewed.folder).run()
    [revision] = reviewed.waiting()
    assert revision.after.levels["3"].description == f"{CLEAR} 仅此。"


def test_a_decision_that_comes_too_late_is_answered(reviewed):
    busy, stale = Tab(reviewed.folder, "review"), Tab(reviewed.folder, "review")
    busy("Why? The proposer").input("Too long.")
    with reviewed.alone():
        busy("Reject this edit").click().run()
    assert "was not recorded, because work that began elsewhere" in busy.said
    assert busy("Why? The proposer").value == "Too long."
    reviewed.approve(reviewed.waiting()[0].id)
    stale("Approve").click().run()
    assert "is not waiting for review" in stale.said


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
def test_text_being_typed_outlasts_a_reload_and_back_and_a_double_click_removes_one(workbench):
    def depth():
        return workbench.draft().dimensions[1]

    with running_app(workbench.folder) as url, chromium() as browser:
        page = browser.new_context(viewport={"width": 1280, "height": 1600}).new_page()
        page.goto(f"{url}/?project={quote(str(workbench.folder))}")
        go(page, "Rubric")
        choose(page, "Dimension", "depth")
        box = page.get_by_label("Definition")
        with rerun(page):
            box.fill("有深度")
        expect(box).to_be_focused()
        box.press_sequentially("? Yes", delay=20)
        page.reload()
        expect(box).to_have_value("有深度? Yes")

        settle(page)
        with rerun(page):
            button(page, "Remove").nth(1).dblclick(delay=150)
        assert [level["label"] for level in depth()["levels"]] == ["1", "3", "4", "5"]

        with rerun(page):
            page.get_by_label("Not applicable when").fill("It is blank.")
        page.go_back()
        go(page, "Rubric")
        expect(page.get_by_label("Not applicable when")).to_have_value("It is blank.")
