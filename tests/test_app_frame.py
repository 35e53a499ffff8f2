"""The pieces that every page of the app stands on."""

import ast
import re
import shutil
from pathlib import Path

from streamlit.testing.v1 import AppTest

import calibrator
from calibrator.ui.app_words import REWORDED
from calibrator.ui.markup import literal
from calibrator.workbench.recent import recent_projects, remember_project
from tests.scenarios import make_project


def _form_page():
    import streamlit as st

    from calibrator.ui.kept import Form

    state, form = st.session_state, Form("form")
    if not state.get("hidden"):
        state["got"] = [
            form.field(st.number_input, "Budget", "budget", state.get("budget", 5.0), optional=True, step=1.0),
            form.field(st.text_input, "Name", "name", state.get("name", "甲")),
            form.field(st.selectbox, "Aim", "aim", "b", options=state.get("aims", "abc")),
            form.field(st.multiselect, "Columns", "columns", ["x"], options="xyz"),
            form.field(st.toggle, "On", "on", True),
        ]
        state["file"] = (file := form.upload("Table", "table")) and file.getvalue()
    state["changes"] = form.changes
    st.button("Forget", on_click=form.forget)


def run(app, **state):
    for name, value in state.items():
        app.session_state[name] = value
    assert not app.run().exception
    return app.session_state


def press(app, label):
    next(button for button in app.button if button.label == label).click()
    return run(app)


def test_entries_outlast_not_being_drawn_and_untouched_fields_follow_the_store():
    app = AppTest.from_function(_form_page, default_timeout=60)
    assert run(app)["got"] == [5.0, "甲", "b", ["x"], True]
    app.number_input[0].set_value(None)
    app.selectbox[0].select("c")
    app.multiselect[0].select("z")
    app.file_uploader[0].set_value(("a.csv", b"id", "text/csv"))
    run(app)
    run(app, hidden=True)
    state = run(app, hidden=False, budget=9.0, name="乙")
    assert (state["got"], state["file"]) == ([None, "乙", "c", ["x", "z"], True], b"id")
    assert state["changes"] == {"budget": None, "aim": "c", "columns": ["x", "z"]}
    assert run(app, aims="ab")["got"][2] == "b"
    assert run(app, aims="abc")["got"][2] == "c"
    assert (run(app, project="another")["changes"], app.session_state["file"]) == ({}, None)
    assert run(app, project=None)["file"] == b"id"
    state = press(app, "Forget")
    assert (state["got"], state["file"], state["changes"]) == ([9.0, "乙", "b", ["x"], True], None, {})


def test_a_late_message_from_the_browser_does_not_enter_old_values_again():
    app = AppTest.from_function(_form_page, default_timeout=60)
    run(app)
    app.number_input[0].set_value(7.0)
    late = app._tree.get_widget_states()
    run(app, name="From another tab")
    app._run(late)
    assert app.session_state["changes"] == {"budget": 7.0} and app.session_state["got"][1] == "From another tab"

    late = app._tree.get_widget_states()
    run(app, hidden=True)
    press(app, "Forget")
    assert not app._run(late).exception and app.session_state["changes"] == {}

    run(app, hidden=False)
    app.text_input[0].input("甲")
    assert run(app)["changes"] == {"name": "甲"}


def _action_page():
    import streamlit as st

    from calibrator.core.errors import CalibratorError
    from calibrator.ui import actions

    saved = st.session_state.setdefault("saved", [])

    def save():
        if not name:
            raise CalibratorError("Give a name.")
        saved.append(name)

    with actions.reporting():
        name = st.text_input("Name")
        if "last" not in saved:
            actions.button("Save", save, done="It is saved.")


def said(app):
    return " ".join(element.proto.body for element in app.get("html"))


def test_an_action_sees_what_was_just_typed_and_its_outcome_goes_once_stale():
    app = AppTest.from_function(_action_page, default_timeout=60)
    run(app)
    press(app, "Save")
    assert "Give a name." in said(app)
    app.text_input[0].input("Ann")
    run(app)
    assert not said(app)
    app.text_input[0].input("last")
    assert press(app, "Save")["saved"] == ["last"]
    assert "It is saved." in said(app) and not app.button
    run(app)
    assert not said(app)


def _strings(files):
    """Each written as it would come out, but for what is filled in at the time."""

    def written(node):
        if isinstance(node, ast.FormattedValue):
            return "calibrator.yaml" if ast.unparse(node.value) == "SETTINGS_FILE" else "…"
        return "".join(map(written, node.values)) if isinstance(node, ast.JoinedStr) else str(node.value)

    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    return "\n".join(written(node) for node in nodes if isinstance(node, ast.JoinedStr | ast.Constant))


def test_reworded_phrases_are_in_messages_and_their_labels_are_in_the_app():
    files = [file for file in Path(calibrator.__file__).parent.rglob("*.py") if file.name != "app_words.py"]
    messages = _strings(file for file in files if "ui" not in file.parts[-3:])
    app = _strings(file for file in files if "ui" in file.parts[-3:])
    assert [phrase for phrase in REWORDED if phrase.rstrip(".") not in messages] == []
    assert [label for label in re.findall("“(.*?)”", " ".join(REWORDED.values())) if label not in app] == []


def _uploads_page():
    import streamlit as st

    from calibrator.core.errors import CalibratorError
    from calibrator.ui.markup import explained
    from calibrator.ui.uploads import saved

    paths = [saved(file) for label in "ab" if (file := st.file_uploader(label))]
    st.session_state["read"] = [(path.read_bytes(), explained(CalibratorError(f"{path} is bad."))) for path in paths]


def test_two_uploads_of_one_name_stay_apart():
    app = AppTest.from_function(_uploads_page, default_timeout=60)
    run(app)
    for uploader, content in zip(app.file_uploader, (b"ratings", b"samples"), strict=True):
        uploader.set_value(("Sheet1.csv", content, "text/csv"))
    assert run(app)["read"] == [(b"ratings", "Sheet1.csv is bad."), (b"samples", "Sheet1.csv is bad.")]


def test_projects_opened_before_are_listed_latest_first_while_they_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    first, second, gone = (make_project(tmp_path / name, "http://127.0.0.1:1", 1) for name in ("作文", "b", "c"))
    for folder in (first, second, gone, first):
        remember_project(folder)
    shutil.rmtree(gone)
    assert recent_projects() == [first, second]
    (tmp_path / "calibrator" / "projects.json").write_text("[1")
    assert recent_projects() == []


def test_a_label_with_an_empty_line_stays_code():
    assert literal("a\n\n![b](http://127.0.0.1:9/c.png)") == "`a ![b](http://127.0.0.1:9/c.png)`"
