import pytest
from streamlit.testing.v1 import AppTest

from calibrator.starters import starters
from calibrator.workbench import Workbench
from tests.browser import PATIENCE
from tests.scenarios import make_project
from tests.test_totals import any_valid_reply, starter_project


def every_page(folder):
    from pathlib import Path

    import streamlit as st

    from calibrator.ui.main import PROJECT_PAGES
    from calibrator.ui.session import Project

    PROJECT_PAGES[st.session_state["page"]](Project(Path(folder)))


@pytest.mark.parametrize("name", starters())
def test_every_starter_shows_on_every_page(tmp_path, server, name):
    from calibrator.ui.main import PROJECT_PAGES

    server.answer = any_valid_reply
    workbench = Workbench(starter_project(tmp_path, name, server.url))
    workbench.score(tmp_path / "out.csv")

    for page in PROJECT_PAGES:
        app = AppTest.from_function(every_page, args=(str(tmp_path),), default_timeout=PATIENCE)
        app.session_state["page"] = page
        assert not app.run().exception, page
        if page == "totals":
            assert any("mean total is" in element.proto.body for element in app.get("html"))


def test_the_proposer_is_chosen_in_settings_and_found_there_again(tmp_path):
    make_project(tmp_path, "http://127.0.0.1:9/v1", count=20)

    def save(shown, chosen, model=None):
        app = AppTest.from_function(every_page, args=(str(tmp_path),), default_timeout=PATIENCE)
        app.session_state["page"] = "settings"
        [proposer] = [box for box in app.run().selectbox if box.label.startswith("Proposer")]
        assert proposer.value == shown
        proposer.select(chosen).run()
        if model:
            app.selectbox(key="settings proposer model").select(model).run()
        next(button for button in app.button if button.label == "Save").click().run()
        return Workbench(tmp_path).settings.writer

    assert save("Another model", "Same as judge 2").model == "openai/judge-b"
    assert save("Same as judge 2", "None: anchor examples only") is None
    writer = save("None: anchor examples only", "Another model", "xai/grok-4.3")
    assert (writer.model, writer.api_base) == ("xai/grok-4.3", None)
