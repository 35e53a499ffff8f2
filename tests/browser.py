"""The app in a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=90_000)


@contextmanager
def running_app(folder, command=("calibrator", "ui"), port_flag="--port"):
    """Yields the app's address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, "-m", *command, port_flag, str(port)],
        cwd=folder,
        env={**os.environ, "STREAMLIT_SERVER_HEADLESS": "true"},
        stdin=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: process.poll() is not None or _listens(port))
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


def settle(page):
    """Waits for Streamlit to finish drawing."""
    page.wait_for_timeout(250)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    settle(page)


def fill(page, field, text):
    field.fill(text)
    field.blur()
    settle(page)


def upload(page, label, path):
    """By its label, since uploaders appear in no fixed order."""
    page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input[type=file]").set_input_files(path)


def choose(page, label, option):
    field = page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True)).locator("input")
    field.click()
    field.fill(option)
    page.get_by_role("option").filter(has_text=option).first.click()
    settle(page)
