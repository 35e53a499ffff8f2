"""One tab of the app, as a walk uses it: in a real browser, or far more cheaply in this process."""

import html
import re
from urllib.parse import quote

from streamlit.testing.v1 import AppTest

from tests import browser
from tests.browser import PATIENCE, button, rerun, settle


class BrowserTab:
    def __init__(self, page, url, folder):
        self._page, self._visits = page, 0
        page.goto(f"{url}/settings?project={quote(str(folder))}")
        settle(page)

    @property
    def page(self):
        return self._page.locator("h1").inner_text()

    @property
    def lines(self):
        assert self._page.get_by_test_id(re.compile("stException|stErrorElement")).all_inner_texts() == []
        return "\n".join(self._page.get_by_test_id("stHtml").all_inner_texts()).splitlines()

    def go(self, name):
        self._visits += name != self.page
        browser.go(self._page, name)

    def back(self):
        if self._visits:
            self._visits -= 1
            with rerun(self._page):
                self._page.go_back()

    def reload(self):
        with rerun(self._page):
            self._page.reload()

    def view(self, name):
        option = self._page.get_by_test_id("stButtonGroup").get_by_role("radio", name=name)
        if not option.is_checked():
            browser.click(option)

    def _box(self, label, nth):
        return self._page.locator(f':is(input, textarea)[aria-label="{label}"]').nth(nth)

    def shown(self, label, nth=0):
        return self._box(label, nth).input_value()

    def type(self, label, nth, text):
        """The cursor stays in the box."""
        self._box(label, nth).fill(text)

    def enter(self, label, nth, text):
        browser.fill(self._page, self._box(label, nth), text)

    def pick(self, label, nth, text, value):
        box = self._box(label, nth)
        box.evaluate("box => box.scrollIntoView({block: 'center', behavior: 'instant'})")
        settle(self._page)
        box.click()
        browser.click(self._page.get_by_role("option").filter(has_text=re.compile(f"^{re.escape(text)}")))

    def offers(self, label):
        return button(self._page, label).and_(self._page.locator(":enabled")).count()

    def press(self, label, nth=0, twice=False, under=None):
        if under:
            button(self._page, under).click()
        with rerun(self._page):
            button(self._page, label).nth(nth).click(click_count=1 + twice, delay=60 * twice)

    def upload(self, path):
        browser.upload(self._page, "A table with the columns", path)


def _page_of(folder):
    from pathlib import Path

    import streamlit as st

    from calibrator.ui import actions, main, session

    with actions.reporting():
        main.PROJECT_PAGES[st.session_state["page"].lower()](session.PageState(Path(folder)))


class SimulatedTab:
    """It has no second click, which only a browser can tell from a first."""

    def __init__(self, folder):
        self._folder, self._history, self._app = folder, ["Settings"], None
        self.reload()

    @property
    def page(self):
        return self._history[-1]

    @property
    def lines(self):
        assert not self._app.exception
        markup = "\n".join(own.proto.body for own in self._app.get("html"))
        return html.unescape(re.sub("<[^>]*>", "\n", markup)).splitlines()

    def _draw(self):
        self._app.session_state["page"], self._is_typing = self.page, False
        self._app.run()

    def go(self, name):
        if name != self.page:
            self._history.append(name)
            self._app.query_params.clear()
        self._draw()

    def back(self):
        if self._history[1:]:
            self._history.pop()
            self._draw()

    def reload(self):
        address = self._app.query_params if self._app else {}
        self._app = AppTest.from_function(_page_of, args=(str(self._folder),), default_timeout=PATIENCE)
        self._app.query_params.update(address)
        self._draw()

    def view(self, name):
        if self._app.button_group[0].value != name:
            self._app.button_group[0].set_value(name).run()

    def _box(self, label, nth):
        kinds = ("text_input", "text_area", "number_input", "selectbox")
        return [box for kind in kinds for box in self._app.get(kind) if box.label == label][nth]

    def shown(self, label, nth=0):
        box = self._box(label, nth)
        if box.type == "selectbox":
            return box.options[box.index]
        return box.value if isinstance(box.value, str) else "" if box.value is None else f"{box.value:g}"

    def type(self, label, nth, text):
        box = self._box(label, nth)
        box.set_value(text if box.type != "number_input" else float(text) if text else None)
        self._is_typing = label != "Your name"  # A form sends nothing before its button is clicked.

    def enter(self, label, nth, text):
        self.type(label, nth, text)
        self._is_typing = False
        self._app.run()

    def pick(self, label, nth, text, value):
        self._box(label, nth).set_value(value).run()

    def offers(self, label):
        return sum(own.label == label and not own.disabled for own in self._app.button)

    def press(self, label, nth=0, twice=False, under=None):
        """As in a browser, leaving a box and clicking are two messages, and both hold every field as it was shown."""
        left = self._app._tree.get_widget_states()
        [own for own in self._app.button if own.label == label][nth].click()
        clicked = self._app._tree.get_widget_states()
        for message in (*[left] * self._is_typing, clicked):
            self._app._run(message)
        self._is_typing = False

    def upload(self, path):
        self._app.file_uploader[0].set_value((path.name, path.read_bytes(), "text/csv")).run()
