"""Embedded chat judges in a project: reasons on request, and being offered where there is no key."""

import json

import pytest
from click.testing import CliRunner

from calibrator.cli.start import init
from calibrator.core.errors import CalibratorError
from calibrator.core.listener import Listener
from calibrator.core.request import Reply
from calibrator.providers.embedded import install, runtime
from calibrator.providers.embedded.backend import EmbeddedBackend
from calibrator.providers.families import CAPABLE_EMBEDDED_JUDGES
from calibrator.workbench import Workbench, jobs
from tests.scenarios import make_project
from tests.test_starters_in_the_app import drawn

NAMES = [judge.model for judge in CAPABLE_EMBEDDED_JUDGES]


class Scripted:
    concurrency = 1

    def __init__(self, favourite):
        self.favourite, self.calls = favourite, 0

    async def complete(self, request):
        self.calls += 1
        if labels := request.frame.labels:
            chances = dict.fromkeys(labels, 0.0) | {labels[self.favourite]: 0.9, labels[2]: 0.1}
            return Reply("", "stop", chances)
        [score] = request.frame.schema["properties"]["score"]["enum"]
        return Reply(json.dumps({"score": score, "reason": f"Plainly a {score}."}), "stop")


@pytest.fixture
def backends():
    return dict(zip(NAMES, (Scripted(0), Scripted(-1)), strict=True))


@pytest.fixture
def workbench(tmp_path, backends):
    make_project(tmp_path, None, count=12, judges=NAMES, proposer="none")
    return Workbench(tmp_path, backends=backends)


def test_a_reason_explains_the_stored_score_is_kept_and_changes_nothing(workbench, backends):
    about = workbench.version().rubric.names[0], workbench.samples[0].id
    assert workbench.ask_reasons(*about) == {}
    before = list(workbench.ratings())
    assert workbench.stored_reasons(*about) == {}

    expected = {"granite-3.3-2b": "Plainly a 1.", "smollm3-3b": "Plainly a 5."}
    assert workbench.ask_reasons(*about) == expected
    calls = backends[NAMES[0]].calls
    assert workbench.ask_reasons(*about) == Workbench(workbench.folder).stored_reasons(*about) == expected
    assert list(workbench.ratings()) == before
    assert backends[NAMES[0]].calls == calls
    with pytest.raises(CalibratorError, match="no sample 'nope'"):
        workbench.ask_reasons(about[0], "nope")


def test_the_disagreements_page_asks_why_and_shows_the_answer(workbench, monkeypatch):
    workbench.score(workbench.folder / "out.csv")
    monkeypatch.setattr(jobs, "start", lambda _, job: jobs._Worker._do(None, workbench, job))
    app = drawn(workbench.folder, "disagreements")
    next(button for button in app.button if button.label.endswith(" why")).click().run()
    assert any("Plainly a 5." in element.proto.body for element in app.get("html"))
    assert not any(button.label.endswith(" why") for button in app.button)


def test_with_no_key_they_are_offered_with_their_size(tmp_path):
    said = CliRunner().invoke(init, [str(tmp_path)]).output
    with pytest.raises(CalibratorError) as refusal:
        Workbench(tmp_path).estimate_scoring()
    assert all(word in text for text in (said, str(refusal.value)) for word in (*NAMES, "11.3 GB"))
    assert "embedded/smollm3-3b}   # no key; downloads 6.2 GB" in (tmp_path / "calibrator.yaml").read_text()


def test_the_size_is_said_before_the_download_starts(tmp_path, monkeypatch):
    events = []

    class Hearing(Listener):
        def warning(self, text):
            events.append(text)

    def download(*args, **options):
        events.append("download")
        raise ConnectionError

    monkeypatch.setattr(install, "user_cache_path", lambda *args, **options: tmp_path)
    monkeypatch.setattr(runtime, "_loaded", {})
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(CalibratorError, match="9 GB of disk"):
        EmbeddedBackend(CAPABLE_EMBEDDED_JUDGES[0], Hearing())
    assert "5.1 GB" in events[0]
    assert events[1:] == ["download"]
