import os

import pytest
from hypothesis import settings

from tests.loopback import Server

pytest.register_assert_rewrite("tests.walk")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--live", action="store_true", help="run the tests that call real providers, and cost money")
    parser.addoption("--walk-seed", type=int, default=0, help="for the random walks over the app")
    parser.addoption("--walk-steps", type=int, help="how long those walks are")


@pytest.fixture(autouse=True)
def no_real_keys(request, monkeypatch):
    if request.node.get_closest_marker("live"):
        if not request.config.getoption("--live"):
            pytest.skip("`make test-live` runs it")
        return
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def no_real_list_of_projects(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("calibrator.providers.dispatcher.FIRST_BACKOFF_SECONDS", 0.002)


@pytest.fixture
def server():
    server = Server()
    yield server
    server.stop()
