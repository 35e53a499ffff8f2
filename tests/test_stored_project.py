"""A project written in any of the store's formats must keep opening, with nothing lost and nothing paid for again.

If a test here fails, users' projects would break too. Add a migration, and leave the fixture as it is.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from calibrator.core.request import Reply
from calibrator.core.rubric import Rubric
from calibrator.core.spending import total
from calibrator.files.settings import load_settings
from calibrator.files.yaml import parse_model
from calibrator.providers.hosted.wire import fetch
from calibrator.store.database import MIGRATIONS
from calibrator.workbench import Workbench
from tests.fixtures.make_stored_project import OBJECTION, PERSON, SECOND_TRY, answer
from tests.loopback import Call
from tests.scenarios import CLEAR, calibrator, truth

FIXTURES = Path(__file__).parent / "fixtures"
CALLS_STORED = 765


class Simulated:
    """Answers in place of the server that the fixture names, so that its address is never contacted."""

    concurrency = 4

    def __init__(self):
        self.requests = []

    async def complete(self, request):
        self.requests.append(request)
        messages = [{"content": request.frame.system}, {"content": request.message}]
        call = Call({"model": request.frame.judge.model.removeprefix("openai/"), "messages": messages}, {})
        return Reply(json.dumps(answer(call)), "stop")


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def project(tmp_path, request):
    folder = shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "project")
    (folder / "state").rename(folder / ".calibrator")
    return folder


@pytest.fixture
def models():
    return Simulated()


@pytest.fixture
def workbench(project, models):
    return Workbench(project, backends={f"openai/{name}": models for name in ("judge-a", "judge-b", "writer")})


def test_the_current_format_has_a_stored_project():
    assert (FIXTURES / f"format-{len(MIGRATIONS)}").is_dir()


def test_versions_keep_their_evidence_and_can_be_exported(project, workbench):
    versions = workbench.history()
    assert [(v.origin, v.approver) for v in versions] == [("file", PERSON), ("proposal", PERSON), ("person", PERSON)]
    trial = versions[1].evidence["clarity"]
    assert (trial.verdict, trial.gain.n, trial.gain.gain) == ("better", 22, pytest.approx(0.4596, abs=1e-4))
    assert "Reword level 3" in calibrator("history", project).stdout

    exported = parse_model(calibrator("export", project).stdout, Rubric, "The export")
    assert [(d.name, d.levels["3"].description) for d in exported.dimensions] == [
        ("clarity", CLEAR),
        ("depth", "Okay."),
    ]


def test_runs_keep_their_sealed_result_and_their_decisions(workbench):
    history = workbench._project.history
    finished, paused = history.runs()
    assert (finished.status, finished.sealed.samples, finished.sealed.openings) == ("converged", 15, 1)
    assert finished.sealed.gains["clarity"].gain == pytest.approx(0.2941, abs=1e-4)
    assert [r.measurement.passed for r in history.rounds(finished.id)] == [False, True]
    assert (paused.status, workbench.current_run()) == ("awaiting_review", paused)
    assert [p.decision.reason for p in history.proposals() if p.status == "rejected"] == [OBJECTION]


def test_stored_ratings_and_their_exact_prompts_are_served_with_no_call(workbench, models):
    ratings = list(workbench.ratings(version=2))
    assert len(ratings) == 100
    assert all(rating.score == truth(int(rating.sample_id)) for rating in ratings)

    stored = workbench.stored_ratings("clarity", version=1)
    sample = stored.samples[0]
    first, _ = workbench._project.panel.exchanges(workbench.version(1).rubric, "clarity", sample)
    assert "3: Okay." in first.request.frame.system
    assert first.request.message == f"```\n{sample.text}\n```"
    assert json.loads(first.reply.content)["score"] == stored.scores("clarity")[0, 0]
    assert models.requests == []


def test_what_a_person_did_is_kept(workbench):
    assert [(r.sample_id, r.rater, r.score) for r in workbench._project.people.ratings] == [
        (f"{number:03}", PERSON, truth(number)) for number in range(3)
    ]
    assert [tuple(choice[:4]) for choice in workbench.choices()] == [("000", "004", "b", PERSON)]
    draft = workbench.draft().rubric()
    assert (draft.instructions, list(draft.names)) == ("Short essays, 短文.", ["clarity", "depth"])


def test_spend_and_the_report_are_read_from_the_store(workbench, models):
    spent = total(workbench.spend())
    assert spent.calls == CALLS_STORED
    judged = total([spend for spend in workbench.spend() if spend.judge != "writer"])
    assert judged.cost == pytest.approx((judged.prompt_tokens + 2 * judged.completion_tokens) / 1e6)
    assert CLEAR in workbench.report()
    assert models.requests == []


def test_it_takes_labels_and_can_be_replicated(workbench, tmp_path):
    for sample in workbench.labelling_order()[:12]:
        workbench.label(sample, "clarity", truth(int(sample.id)))
    clarity, _ = workbench.summarize(judge="a").figures
    assert (clarity.corrected, clarity.estimate) == (True, pytest.approx(3))
    assert workbench.replicate(tmp_path / "copy").figures > 100


def test_the_paused_run_goes_on_from_where_it_stood(workbench, models):
    [proposal] = workbench.waiting()
    assert workbench.approve(proposal.id).version == 4
    assert models.requests == []

    run = workbench.run()
    assert (run.id, run.status, run.rounds, run.version) == (2, "converged", 2, 4)
    assert workbench.version().rubric.dimension("depth").levels["3"].description == SECOND_TRY
    assert {request.frame.judge.name for request in models.requests} == {"a", "b"}


def test_it_goes_on_over_the_direct_route_with_no_reply_paid_for_twice(project, workbench, server, monkeypatch):
    address, server.answer = load_settings(project).judges[0].api_base, answer

    def rerouted(hop, request, limits):
        """The fixture's address is part of each reply's key, so only the connection can go elsewhere."""
        return fetch(hop, request._replace(url=request.url.replace(address, server.url)), limits)

    monkeypatch.setattr("calibrator.providers.hosted.direct.fetch", rerouted)
    assert calibrator("score", project, "--version", 2, "--out", project / "out.csv").exit_code == 0
    assert calibrator("run", project, "--approve", "later").exit_code == 3
    assert server.calls == []

    calibrator("review", project, "--approve", workbench.waiting()[0].id)
    assert calibrator("run", project, "--approve", "later").exit_code == 0
    with closing(sqlite3.connect(project / ".calibrator" / "store.db")) as store:
        asked = store.execute(
            "SELECT json ->> 'model', json ->> 'system', message, replicate, attempt FROM replies "
            "JOIN frames ON hash = frame"
        ).fetchall()
    assert len(set(asked)) == len(asked) == CALLS_STORED + len(server.calls) > CALLS_STORED


@pytest.mark.parametrize("command", ["history", "export", "review", "report"])
def test_a_newer_format_is_refused_and_left_untouched(project, command):
    newer = len(MIGRATIONS) + 1
    with closing(sqlite3.connect(project / ".calibrator" / "store.db")) as connection:
        connection.execute(f"PRAGMA user_version = {newer}")

    def files():
        return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    before = files()
    result = calibrator(command, project)
    assert result.exit_code == 1
    assert f"written by a newer Calibrator (format {newer};" in result.stderr
    assert "Upgrade Calibrator" in result.stderr
    assert files() == before
