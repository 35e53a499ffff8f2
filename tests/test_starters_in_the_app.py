import pytest
from streamlit.testing.v1 import AppTest

from calibrator.starters import starters
from calibrator.workbench import Workbench
from tests.browser import PATIENCE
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
