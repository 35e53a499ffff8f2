"""The app in a real browser. Each action waits for what the app does, never for a length of time."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from weakref import WeakKeyDictionary

from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# In seconds. Only a test that fails waits this long.
PATIENCE = 240

expect.set_options(timeout=PATIENCE * 1000)

# A widget tells the server of a change after it is drawn, from a timer. Scroll events come with the next frame.
FLUSH = """async () => {
    for (let turn = 0; turn < 2; turn++) await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
}"""
DRAWN = """() => document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')
    && !document.getAnimations().some(a => a.playState == "running" && a.effect.target.matches("details"))"""


@contextmanager
def running_app(folder, command=("calibrator", "ui")):
    """Yields the app's address, on a port that the system chose."""
    env = {**os.environ, "STREAMLIT_SERVER_HEADLESS": "true", "STREAMLIT_SERVER_PORT": "0", "PYTHONUNBUFFERED": "1"}
    with TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("w") as output:
        env["XDG_STATE_HOME"] = scratch
        process = subprocess.Popen(
            [sys.executable, "-m", *command], cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output
        )

        def address():
            assert process.poll() is None, "the app has ended"
            return re.search(r"(http://\S+:\d+)\s", log.read_text())

        try:
            wait_until(address)
            yield address()[1]
        finally:
            process.kill()
            process.wait()


def wait_until(condition, sleep=time.sleep):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        sleep(0.05)


class Reruns:
    """Follows a page's talk with Streamlit. The page itself looks idle from a click until the server's first word."""

    def __init__(self, page):
        self.asked, self.begun, self.finished = 0, 0, 0
        page.on("websocket", self._follow)

    def _follow(self, socket):
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _sent(self, frame):
        message = BackMsg.FromString(frame)
        self.asked += message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun

    def _received(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):
            self.begun = self.asked
        elif message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            self.finished = self.begun


_reruns = WeakKeyDictionary()


def _prepare(context):
    context.set_default_timeout(PATIENCE * 1000)
    context.on("page", lambda page: _reruns.setdefault(page, Reruns(page)))


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, timeout=PATIENCE * 1000)
        browser.on("context", _prepare)
        yield browser
        browser.close()


def settle(page, after=0):
    """Waits until the page has asked for more than `after` reruns, and all are answered and drawn."""
    reruns = _reruns[page]
    page.evaluate(FLUSH)
    wait_until(lambda: after < reruns.asked == reruns.finished, lambda seconds: page.wait_for_timeout(seconds * 1000))
    page.evaluate(FLUSH)
    page.wait_for_function(DRAWN)


@contextmanager
def rerun(page):
    """Around an action that makes the app run again."""
    settle(page)
    asked = _reruns[page].asked
    yield
    settle(page, after=asked)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click(target):
    """Once it is there and enabled, which may take a whole run of the judges."""
    expect(target.first).to_be_enabled()
    with rerun(target.page):
        target.click()


def press(page, name):
    click(button(page, name))


def go(page, name):
    click(page.get_by_role("link", name=name, exact=True))


def fill(page, field, text):
    with rerun(page):
        field.fill(text)
        field.blur()


def upload(page, label, path):
    """By its label, since uploaders appear in no fixed order."""
    with rerun(page):
        page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input[type=file]").set_input_files(path)


def choose(page, label, option):
    settle(page)
    field = page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True)).locator("input")
    # Scrolling closes the list, so it is over before the list opens.
    field.evaluate("field => field.scrollIntoView({block: 'center', behavior: 'instant'})")
    page.evaluate(FLUSH)
    field.click()
    field.fill(option)
    page.get_by_role("option").filter(has_text=option).first.click()
    settle(page)


def pick(page, label, option):
    """From a list that cannot be typed into."""
    settle(page)
    page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True)).locator("input").click()
    click(page.get_by_role("option", name=option))


def rate_as(page, name):
    pick(page, "You are", "Someone else")
    page.get_by_label("Your name").fill(name)
    press(page, "Use this name")
