"""Random walks over the app. `--walk-seed` and `--walk-steps` take another path, or a longer one."""

import pytest

from tests.browser import CHROMIUM, chromium, running_app
from tests.walk import Walk
from tests.walk.tabs import BrowserTab, SimulatedTab
from tests.walk.walker import project_in


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_walk_in_a_browser_leaves_everything_as_last_entered(tmp_path, pytestconfig):
    folder = project_in(tmp_path / "作文")
    with running_app(folder) as url, chromium() as browser:
        # A window each, since a tab in the background draws about once a second.
        windows = (browser.new_context(viewport={"width": 1000, "height": 700}) for _ in range(2))
        tabs = [BrowserTab(window.new_page(), url, folder) for window in windows]
        walk = Walk(folder, tabs, pytestconfig.getoption("--walk-seed"))
        walk.take(pytestconfig.getoption("--walk-steps") or 13, odds_of_both_tabs=0.35)


def test_a_longer_walk_without_a_browser_leaves_everything_as_last_entered(tmp_path, pytestconfig):
    folder = project_in(tmp_path / "作文")
    tabs = [SimulatedTab(folder) for _ in range(2)]
    walk = Walk(folder, tabs, pytestconfig.getoption("--walk-seed"))
    walk.take(pytestconfig.getoption("--walk-steps") or 26, odds_of_both_tabs=1)
