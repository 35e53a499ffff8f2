import pytest
from streamlit.testing.v1 import AppTest

from calibrator.workbench import Workbench, jobs
from calibrator.workbench.starters import starters
from tests.browser import PATIENCE, wait_until
from tests.scenarios import make_project
from tests.test_totals import any_valid_reply, starter_project


def every_page(folder):
    from pathlib import Path

    import streamlit as st

    from calibrator.ui.main import PROJECT_PAGES
    from calibrator.ui.session import PageState

    PROJECT_PAGES[st.session_state["page"]](PageState(Path(folder)))


def drawn(folder, page):
    app = AppTest.from_function(every_page, args=(str(folder),), default_timeout=PATIENCE)
    app.session_state["page"] = page
    return app.run()


@pytest.mark.parametrize("name", starters())
def test_every_starter_shows_on_every_page(tmp_path, server, name):
    from calibrator.ui.main import PROJECT_PAGES

    server.answer = any_valid_reply
    workbench = Workbench(starter_project(tmp_path, name, server.url))
    workbench.score(tmp_path / "out.csv")

    for page in PROJECT_PAGES:
        app = drawn(tmp_path, page)
        assert not app.exception, page
        if page == "totals":
            assert any("mean total is" in element.proto.body for element in app.get("html"))


def test_the_proposer_is_chosen_in_settings_and_found_there_again(tmp_path):
    make_project(tmp_path, "http://127.0.0.1:9/v1", count=20)

    def save(shown, chosen, model=None):
        app = drawn(tmp_path, "settings")
        [proposer] = [box for box in app.selectbox if box.label.startswith("Proposer")]
        assert proposer.value == shown
        proposer.select(chosen).run()
        if model:
            next(box for box in app.selectbox if box.label == "The proposer's model").select(model).run()
        next(button for button in app.button if button.label == "Save").click().run()
        return Workbench(tmp_path).settings.writer

    assert save("Another model", "Same as judge 2").model == "openai/judge-b"
    assert save("Same as judge 2", "None: anchor examples only") is None
    writer = save("None: anchor examples only", "Another model", "xai/grok-4.3")
    assert (writer.model, writer.api_base) == ("xai/grok-4.3", None)


def test_scoring_that_stopped_halfway_can_be_finished(tmp_path, server):
    server.answer = any_valid_reply
    Workbench(make_project(tmp_path, server.url, count=20)).score(tmp_path / "out.csv")
    Workbench(tmp_path)._store._database.query("DELETE FROM replies WHERE id = 1")

    app = drawn(tmp_path, "totals")

    assert any("19 of 20 samples are scored in full" in element.proto.body for element in app.get("html"))
    assert app.toggle[0].label == "See what scoring them all would cost"


def test_a_worker_that_dies_while_starting_is_not_taken_for_a_slow_one(tmp_path):
    workbench = Workbench(make_project(tmp_path, "http://127.0.0.1:9/v1", count=20))
    (tmp_path / "calibrator.yaml").unlink()

    # Dated ahead, so that it can never run out of time to start.
    jobs.start(workbench, jobs.Job(kind="run", started=1e12))

    wait_until(lambda: jobs.latest_job(workbench).state == "failed")
