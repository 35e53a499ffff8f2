"""What the app's jobs ask for, and how long what they say holds."""

import io
from types import SimpleNamespace

import pytest

from calibrator.providers.keys import Keys
from calibrator.ui.navigation import next_step
from calibrator.workbench import Workbench, jobs
from calibrator.workbench.jobs import Job
from tests import scenarios
from tests.loopback import Failure


@pytest.fixture
def do(monkeypatch):
    """Starts a job as the app does, with its worker in this process."""
    monkeypatch.setattr("sys.stdin", io.StringIO())
    worker = SimpleNamespace(communicate=lambda keys: None, returncode=0)
    monkeypatch.setattr(jobs, "subprocess", SimpleNamespace(Popen=lambda *_, **__: worker, PIPE=None, DEVNULL=None))

    def do(project, job):
        assert jobs.start(Workbench(project), job)
        jobs._Worker(str(project)).work()
        return jobs.latest_job(Workbench(project))

    return do


def latest(project):
    return jobs.latest_job(Workbench(project))


@pytest.mark.parametrize("kind", ["run", "score", "compare"])
def test_work_that_the_budget_cannot_cover_does_not_begin(tmp_path, server, do, kind):
    project = scenarios.make_project(tmp_path, server.url, count=30, budget={"tokens": 3000})
    job = do(project, Job(kind=kind))
    assert job.is_short_of_budget and "the budget has 3,000 left" in job.error
    assert not server.calls
    Workbench(project).change_settings(budget={"tokens": 10**7})
    assert not latest(project).error


def test_the_budget_is_reached_only_until_it_is_raised(tmp_path, server, do):
    server.answer = scenarios.agreeing
    project = scenarios.make_project(tmp_path, server.url, count=30, budget={"tokens": 5000})
    assert next_step(Workbench(project)).what == "calibrate the rubric"
    job = do(project, do(project, Job(kind="run")).again(yes=True))
    assert server.calls and any("no room" in warning for warning in job.warnings)
    for tokens, title, step in [
        (4000, "The budget was reached", "raise the budget"),
        (None, "The run is not finished", "resume calibrating"),
    ]:
        Workbench(project).change_settings(budget={"tokens": tokens})
        assert (Workbench(project).conclusion().title, next_step(Workbench(project)).what) == (title, step)
    assert not latest(project).warnings


@pytest.mark.parametrize("mend", ["typed key", ".env", "samples", "dismiss"])
def test_an_error_stays_until_something_that_may_mend_it_changes(tmp_path, server, do, mend):
    server.answer = lambda call: Failure(401, "Wrong key")
    project = scenarios.make_project(tmp_path, server.url, count=4)
    do(project, Job(kind="score"))
    assert "denied access" in latest(project).error
    if mend == "typed key":
        Keys(project).typed["any"] = "sk-another-one"
    elif mend == ".env":
        (project / ".env").write_text("OPENAI_API_KEY=sk-another-one")
    elif mend == "samples":
        scenarios.write_samples(project / "samples.csv", 5)
    else:
        jobs.dismiss(Workbench(project), latest(project))
    assert not latest(project).error


def test_only_failed_ratings_are_asked_again_and_the_run_is_then_out_of_date(tmp_path, server, do):
    project = scenarios.make_project(tmp_path, server.url, count=30, names=("clarity", "style"), proposer="none")
    workbench = Workbench(project)
    workbench.catch_up()
    bad = int(workbench.split("work")[0].id)
    server.answer = lambda call: "No." if scenarios.essay_number(call) == bad else scenarios.agreeing(call)
    assert workbench.run().sealed
    retry = Job(kind="retry", dimension="style")
    assert do(project, retry).retried == (2, 0)
    assert Workbench(project).current_run()

    server.answer, sent = scenarios.agreeing, len(server.calls)
    assert do(project, retry.again()).retried == (2, 2)
    assert [scenarios.essay_number(call) for call in server.calls[sent:]] == [bad, bad]
    workbench = Workbench(project)
    assert [len(workbench.stored_ratings(name).errors(name)) for name in ("clarity", "style")] == [2, 0]
    assert workbench.current_run() is None
    assert workbench.run().id == workbench.current_run().id == 2


def test_only_failed_comparisons_are_asked_again(tmp_path, server, do):
    project = scenarios.make_project(tmp_path, server.url, count=4)
    choice = {"reason": "It is clearer.", "winner": "A", "confidence": 0.9}
    server.answer = lambda call: "No." if "Essay 1" in call.user and call.model == "judge-a" else choice
    failed = len(Workbench(project).compare().failures)
    scenarios.write_samples(project / "samples.csv", 5)
    server.answer, sent = lambda call: choice, len(server.calls)
    left = len(Workbench(project).comparison_report().failures)

    assert do(project, Job(kind="compare", retry_failed=True)).retried == (left, left)
    assert failed >= left == len(server.calls) - sent > 0
    assert Workbench(project).pairwise().estimate().first
