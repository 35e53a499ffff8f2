"""Start and Settings: entries stay, saves write only what changed, and keys stay with their project and address."""

import os

import pytest
from streamlit.testing.v1 import AppTest

from calibrator.core.errors import CalibratorError
from calibrator.core.records import JudgeTest
from calibrator.core.settings import Judge, Settings
from calibrator.files.settings import load_settings
from calibrator.files.settings_edits import stated
from calibrator.providers.keys import NO_KEY, Keys
from calibrator.store.history import SPLIT_FIXED
from calibrator.ui import judge_tests
from calibrator.workbench import Workbench, jobs
from tests import scenarios
from tests.browser import PATIENCE, wait_until
from tests.test_first_rubric import drafting_page

KEY = "sk-typed-0123456789"
SERVER = "http://127.0.0.1:9/v1"
WRITTEN = f"""\
rubric: rubric.yaml
samples: samples.csv
judges:
- name: strict  # the slow one
  model: openai/judge-a
  api_base: {SERVER}
  temperature: 0.3
  max_tokens: 99
  timeout: 30
  structured_output: false
  concurrency: 8
  requests_per_minute: 60
  price: {{input: 0.075, output: 0.3}}
- {{name: b, model: openai/judge-b, api_base: '{SERVER}'}}  # cheap
stop: {{min_correlation: 0.75}}
budget: {{dollars: 5}}
"""


@pytest.fixture
def project(tmp_path):
    folder = scenarios.make_project(tmp_path / "project", SERVER, count=40)
    (folder / "calibrator.yaml").write_text(WRITTEN)
    return folder


def script(folder):
    from pathlib import Path

    import streamlit as st

    from calibrator.ui import actions
    from calibrator.ui.pages import settings, start
    from calibrator.ui.session import PageState

    with actions.reporting():
        if not st.session_state.get("elsewhere"):
            settings.page(PageState(Path(folder))) if folder else start.page()


class Tab:
    """Settings, or without a project Start. Fields go by their labels."""

    def __init__(self, folder=""):
        self.app = AppTest.from_function(script, args=(str(folder),), default_timeout=PATIENCE)
        self.run()

    def run(self):
        assert not self.app.run().exception
        return self

    def field(self, label, nth=0):
        kinds = ("text_input", "number_input", "selectbox", "multiselect", "checkbox", "radio", "button", "toggle")
        return [own for kind in kinds for own in getattr(self.app, kind) if own.label.startswith(label)][nth]

    def enter(self, label, value, nth=0):
        self.field(label, nth).set_value(value)
        return self.run()

    def press(self, label, nth=0):
        self.field(label, nth).click()
        return self.run()

    @property
    def text(self):
        return "".join(element.proto.body for element in self.app.get("html"))


def on_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("calibrator.ui.session.remember_project", lambda folder: None)
    return Tab().enter("Judge 1", "xai/grok-4.3").enter("Budget in dollars", 7.0).enter("Rounds of edits", 2)


@pytest.mark.parametrize(
    ("label", "mistake", "mended", "said"),
    [
        ("Or a folder", "ids.csv", "", "Choose at least one column"),
        ("Or a folder", "nowhere.csv", "", "nowhere.csv"),
        ("Server address", "localhost:8000", "", "Write a whole address"),
        ("Server address", "http://localhost:port", "", "Write a whole address"),
        ("Server address", "http://me:pw@localhost", "", "Paste the key under"),
        ("Proposer", "Another model", "Same as judge 1", "Choose a model"),
        ("Name", "SmolLM3", "", "has this name too"),
        ("Folder for the project", " ", "my-project", "Name a folder"),
        ("Same order", 1.5, None, "less than or equal to 1"),
    ],
)
def test_a_mistake_on_start_holds_back_make_and_loses_no_entry(tmp_path, monkeypatch, label, mistake, mended, said):
    (tmp_path / "ids.csv").write_text("id\n1\n2\n")
    tab = on_start(tmp_path, monkeypatch).enter(label, mistake)

    assert said in tab.text
    assert tab.field("Make the project").disabled
    assert (tab.field("Judge 1").value, tab.field("Budget in dollars").value) == ("xai/grok-4.3", 7)

    tab.enter(label, mended).press("Make the project")
    made = load_settings(tmp_path / "my-project")
    assert ([judge.name for judge in made.judges], made.budget.dollars) == (["grok-4.3", "smollm3"], 7)


def test_start_outlasts_a_visit_elsewhere_and_a_click_that_comes_with_a_mistake_makes_nothing(tmp_path, monkeypatch):
    tab = on_start(tmp_path, monkeypatch)
    for is_elsewhere in (True, False):
        tab.app.session_state["elsewhere"] = is_elsewhere
        tab.run()
    assert (tab.field("Judge 1").value, tab.field("Rounds of edits").value) == ("xai/grok-4.3", 2)

    tab.field("Folder for the project").set_value("")
    tab.press("Make the project")
    assert list(tmp_path.iterdir()) == []


def test_a_key_typed_on_start_goes_to_the_new_project_alone(tmp_path, monkeypatch, project):
    tab = on_start(tmp_path, monkeypatch).enter("Server address", SERVER).enter("API key", KEY)
    assert tab.field("API key").value == ""
    tab.press("Make the project")

    judge = load_settings(tmp_path / "my-project").judges[0]
    assert Keys(tmp_path / "my-project").key_for(judge) == KEY
    assert KEY not in os.environ.values()
    Tab(project).enter("Rounds of edits", 2).press("Save")
    assert [(own.api_key_env, Keys(project).key_for(own)) for own in load_settings(project).judges] == [
        (None, NO_KEY)
    ] * 2


def test_a_save_changes_one_field_of_one_judge_and_no_other_character(project):
    tab = Tab(project).press("Save")
    assert "Nothing was changed" in tab.text

    tab.enter("Server address", "http://127.0.0.1:8/v1").press("Save")
    assert (project / "calibrator.yaml").read_text() == WRITTEN.replace(":9/", ":8/", 1)


def test_cleared_values_stay_cleared_and_half_a_price_is_not_dropped_in_silence(project):
    tab = Tab(project)
    price = tab.field("$ a million input")
    assert price.proto.format % price.value == "0.075"

    tab.enter("Budget in dollars", None).enter("Requests a minute", None).enter("$ a million input", None)
    assert "Give both prices" in tab.text and tab.field("Save").disabled
    tab.enter("$ a million output", None).press("Save")

    saved = load_settings(project)
    assert (saved.budget.is_set, saved.judges[0].requests_per_minute, saved.judges[0].price) == (False, None, None)
    assert tab.field("Budget in dollars").value is None


def test_two_tabs_keep_each_others_changes_even_when_the_judges_move(project):
    older, newer = Tab(project).enter("Requests at once", 3, nth=1).enter("Budget in tokens", 900), Tab(project)
    newer.enter("Remove judge 1", True).enter("Budget in dollars", 9.0).enter("Tokens a minute", 500).press("Save")
    older.press("Save")

    saved = load_settings(project)
    assert [(judge.name, judge.concurrency, judge.tokens_per_minute) for judge in saved.judges] == [("b", 3, 500)]
    assert (saved.budget.dollars, saved.budget.tokens) == (9, 900)
    written = (project / "calibrator.yaml").read_text()
    assert "# cheap" in written and "# the slow one" not in written


def test_changes_to_a_judge_that_another_tab_renamed_are_not_reported_as_saved(project):
    older = Tab(project).enter("Requests at once", 3)
    Tab(project).enter("Name", "严格").press("Save")
    assert [(judge.name, judge.max_tokens) for judge in load_settings(project).judges] == [("严格", 99), ("b", 2048)]

    older.press("Save")
    assert "renamed or removed elsewhere" in older.text and "are saved" not in older.text
    assert not older.press("Drop those changes").field("Save").disabled


def test_an_edit_is_laid_over_the_file_as_it_is_when_it_is_written(project):
    workbench = Workbench(project)
    fields = stated(workbench.settings)
    fields["judges"][0]["price"]["input"] = 1
    del fields["judges"][0]["timeout"]
    meanwhile = WRITTEN.replace("output: 0.3", "output: 2").replace("dollars: 5", "dollars: 6")
    (project / "calibrator.yaml").write_text(meanwhile)

    workbench.edit_settings(Settings.model_validate(fields), ["strict", "b"])
    assert (project / "calibrator.yaml").read_text() == meanwhile.replace("0.075", "1.0").replace("  timeout: 30\n", "")

    (project / "calibrator.yaml").write_text(WRITTEN.replace("strict", "stern"))
    with pytest.raises(CalibratorError, match="renamed or removed"):
        workbench.edit_settings(Settings.model_validate(fields), ["strict", "b"])


def test_a_key_never_follows_a_judge_to_another_server_and_can_be_removed(project, monkeypatch):
    def sent():
        judge = load_settings(project).judges[0]
        return judge.api_key_env is not None, Keys(project).key_for(judge)

    tab = Tab(project).enter("API key", "sk 密钥")
    assert "Paste it again" in tab.text
    tab.enter("API key", KEY).press("Save")
    assert sent() == (True, KEY)
    tab.press("Remove the key").press("Save")
    assert sent() == (False, NO_KEY)

    monkeypatch.setenv("OUR_KEY", "sk-ours-0123456789")
    (project / "calibrator.yaml").write_text(WRITTEN.replace("timeout: 30", "api_key_env: OUR_KEY"))
    tab.run().enter("API key", KEY).enter("Server address", "http://127.0.0.1:8/v1").press("Save")
    assert sent() == (False, NO_KEY)


def test_a_typed_key_is_scrubbed_and_is_sent_only_to_its_provider(tmp_path):
    keys, judge = Keys(tmp_path), Judge(model="openai/a")
    assert keys.lacks(judge)
    Keys(tmp_path).hold(judge, f" {KEY}\n")

    assert (keys.lacks(judge), keys.scrub(f"bad {KEY}"), keys.key_for(judge)) == (False, "bad [key]", KEY)
    assert keys.key_for(Judge(model="openai/a", api_base=SERVER)) == NO_KEY
    assert keys.lacks(Judge(model="openai/a", api_base=SERVER, api_key_env="OPENAI_API_KEY"))
    assert Keys(tmp_path / "other").lacks(judge)


def test_the_worker_gets_the_key_and_a_result_stands_only_for_the_judge_as_tested(project, server):
    server.answer = scenarios.agreeing
    (project / "calibrator.yaml").write_text(WRITTEN.replace(SERVER, server.url).replace("{dollars: 5}", "{}"))
    tab = Tab(project).enter("API key", KEY).press("Save and test")
    workbench = Workbench(project)
    wait_until(lambda: not jobs.latest_job(workbench).is_active and not workbench.is_busy())

    assert {call.headers["authorization"] for call in server.calls} == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in path.read_bytes() for path in project.rglob("*") if path.is_file())
    assert tab.run().text.count(">Works<") == 2
    assert tab.enter("Server address", SERVER).text.count(">Works<") == 1
    assert tab.press("Undo my changes").text.count(">Works<") == 2
    assert tab.enter("API key", "sk-another-0123456789").text.count(">Not tested<") == 2


def test_a_tested_judge_that_lacks_its_key_is_pointed_to_the_fields_and_no_scratch_folder(tmp_path):
    keys, judge = Keys(tmp_path), Judge(model="openai/qwen3")
    error = str(keys.missing(judge, "OPENAI_API_KEY"))
    card = str(judge_tests._card(judge, JudgeTest(judge="qwen3", error=error), keys))
    assert "“API key” above" in card and "“Server address”" in card and ".env" not in card
    keys.hold(judge, KEY)
    refused = JudgeTest(judge="qwen3", error="OPENAI_API_KEY was refused.")
    assert "was refused" in str(judge_tests._card(judge, refused, keys))


def test_samples_are_replaced_in_settings_after_a_preview(project, tmp_path):
    scenarios.write_samples(tmp_path / "more.csv", 50)
    tab = Tab(project).enter("Samples", "Change their columns")
    assert tab.field("Use these columns").disabled

    tab.enter("Samples", "Replace them").enter("Or a folder", str(tmp_path / "more.csv"))
    assert "40 as they are, 10 new" in tab.text
    assert len(Workbench(project).samples) == 40

    tab.press("Replace the samples")
    assert "The old ones stay in" in tab.text
    assert len(Workbench(project).samples) == 50

    scenarios.write_samples(tmp_path / "more.csv", 55)
    tab.enter("Samples", "Add more").enter("Or a folder", str(tmp_path / "more.csv")).press("Add these samples")
    assert len(Workbench(project).samples) == 55


def test_columns_are_changed_but_not_so_that_a_used_split_loses_its_samples(project):
    rows = "".join(f"{n},c{n},Essay {n} is here.,Topic {n % 3}\n" for n in range(40))
    (project / "samples.csv").write_text(f"id,code,text,topic\n{rows}")
    workbench = Workbench(project)
    workbench.version()
    workbench.split("work")
    workbench._store.set_note(SPLIT_FIXED, "yes")

    tab = Tab(project).enter("Samples", "Change their columns").enter("Columns that judges read", ["topic", "text"])
    assert "40 with other text under the same id" in tab.text
    assert "Change the id column first" in tab.enter("Id column", "code").text
    tab.enter("Id column", None).press("Use these columns")

    samples = load_settings(project).samples
    assert (samples.path, samples.text, samples.id) == ("samples.csv", ("topic", "text"), None)


def test_a_wrong_key_can_be_taken_back_before_there_is_a_rubric(project):
    (project / "rubric.yaml").unlink()
    keys, judge = Keys(project), load_settings(project).writer
    keys.hold(judge, KEY)
    app = AppTest.from_function(drafting_page, args=(str(project),), default_timeout=PATIENCE).run()

    next(button for button in app.button if button.label == "Remove the key").click().run()
    assert not keys.is_typed(judge)
