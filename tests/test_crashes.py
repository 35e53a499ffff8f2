"""A run that is cut short anywhere goes on to the same result, and pays again only for what was in flight."""

import functools
import json
import os
import signal
import sqlite3
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from langgraph.graph import StateGraph

from calibrator.core.request import Reply
from calibrator.loop.graph import build_graph
from calibrator.store.history import History
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Call
from tests.scenarios import calibrator, make_project, spawn

SAMPLES = 60
CONCURRENCY = 3
IN_FLIGHT = 2 * CONCURRENCY
VISITS = [
    *(("score", 1), ("measure", 1), ("propose", 1), ("trial", 1), ("apply", 1)),
    *(("score", 2), ("measure", 2), ("confirm", 1)),
]
"""The run's way through the graph."""
PATIENCE = 120
"""Seconds, after which a wait has failed."""

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


class Crash(BaseException):
    """Nothing in the product catches it."""


class Models:
    """The scenario's models, with no server between, which is quicker."""

    concurrency = CONCURRENCY

    def __init__(self):
        self.calls = 0

    async def complete(self, request):
        self.calls += request.message != "Ready?"
        messages = [{"content": request.frame.system}, {"content": request.message}]
        call = Call({"model": request.frame.judge.model.removeprefix("openai/"), "messages": messages}, {})
        return Reply(json.dumps(scenarios.ambiguous(call)), "stop")


def new_project(folder, url="http://127.0.0.1:9/v1"):
    return make_project(folder, url, count=SAMPLES, judge={"concurrency": CONCURRENCY})


def run(project, models, approve="auto"):
    backends = {f"openai/{name}": models for name in ("judge-a", "judge-b", "writer")}
    workbench = Workbench(project, backends=backends)
    with closing(workbench):
        workbench.run(approve)


def outcome(project):
    history = Workbench(project)._project.history
    versions = [version.model_dump(exclude={"created"}) for version in history.versions()]
    return [run.as_json() for run in history.runs()], history.rounds(1), history.proposals(), versions


def stored(project):
    with closing(sqlite3.connect(project / ".calibrator" / "store.db")) as store:
        return store.execute("SELECT count(*) FROM replies WHERE purpose != 'tests' AND error IS NULL").fetchone()[0]


def paid(server):
    return sum(call.user != "Ready?" for call in server.calls)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The outcome, and the number of calls."""
    project, models = new_project(tmp_path_factory.mktemp("undisturbed")), Models()
    run(project, models)
    assert Workbench(project).version().number == 2
    assert set(build_graph(Workbench(project)._project).nodes) == {node for node, _ in VISITS}
    return outcome(project), models.calls


def crashing(function, when, visit=1):
    visits = count(1)

    @functools.wraps(function)
    def wrapped(*arguments, **options):
        due = next(visits) == visit
        result = None if due and when == "before" else function(*arguments, **options)
        if due:
            raise Crash
        return result

    return wrapped


@contextmanager
def crash_in(owner, method, when):
    with patch.object(owner, method, crashing(getattr(owner, method), when)), pytest.raises(Crash):
        yield


@contextmanager
def crash_at(node, when, visit=1):
    """After a node means that it has written to the store, and the next has not begun."""
    add_node = StateGraph.add_node

    def add(graph, name, action):
        return add_node(graph, name, crashing(action, when, visit) if name == node else action)

    with patch.object(StateGraph, "add_node", add), pytest.raises(Crash):
        yield


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(("node", "visit"), VISITS)
def test_a_crash_around_a_node_changes_nothing_and_costs_nothing(tmp_path, undisturbed, node, visit, when):
    project, models = new_project(tmp_path), Models()
    with crash_at(node, when, visit):
        run(project, models)

    run(project, models)

    assert (outcome(project), models.calls) == undisturbed


def test_a_decision_that_a_crash_cut_short_gives_way_to_the_next(tmp_path):
    project = new_project(tmp_path)
    run(project, Models(), "later")
    [proposal] = Workbench(project).waiting()
    with crash_in(History, "add_version", "after"):
        Workbench(project).approve(proposal.id)

    assert Workbench(project).reject(proposal.id).status == "rejected"
    assert Workbench(project).version().number == 1


@pytest.mark.parametrize("write", ["save_round", "save_proposal", "add_version", "open_sealed"])
def test_a_crash_between_writes_changes_nothing_and_costs_nothing(tmp_path, undisturbed, write):
    project, models = new_project(tmp_path), Models()
    Workbench(project).read_rubric_file()
    with crash_in(History, write, "after"):
        run(project, models)

    run(project, models)

    assert (outcome(project), models.calls) == undisturbed


@pytest.mark.parametrize("pages", [3, 32])
def test_a_full_disk_is_named_and_the_run_goes_on_later(tmp_path, server, undisturbed, pages):
    connect = sqlite3.connect

    def cramped(path, **options):
        connection = connect(path, **options)
        connection.execute(f"PRAGMA max_page_count = {pages}")
        return connection

    server.answer = scenarios.ambiguous
    project = new_project(tmp_path, server.url)
    with patch.object(sqlite3, "connect", cramped):
        result = calibrator("run", project, "--approve", "auto")

    assert result.exit_code == 1
    assert "store.db: database or disk is full" in result.stderr
    assert "free space" in result.stderr
    assert_goes_on(project, server, undisturbed, lost_at_most=IN_FLIGHT)


def assert_goes_on(project, server, undisturbed, lost_at_most):
    models = Models()
    run(project, models)
    expected, calls = undisturbed
    assert (outcome(project), stored(project)) == (expected, calls)
    assert 0 <= paid(server) + models.calls - calls <= lost_at_most


class Busy:
    """A real process, which has stored five replies of each judge and waits for as many as it may have in flight."""

    STORED = 10

    def __init__(self, folder, server):
        self.release = threading.Event()
        self._held = threading.Semaphore(0)
        self._seen = Counter()
        self._lock = threading.Lock()
        server.answer = self._answer
        self.project = new_project(folder, server.url)
        self.process = spawn("run", self.project, "--approve", "auto")

    def _answer(self, call):
        with self._lock:
            self._seen[call.model] += 1
            held = self._seen[call.model] > self.STORED // 2
        if held:
            self._held.release()
            self.release.wait(PATIENCE)
        return scenarios.ambiguous(call)

    def wait_until_held(self):
        assert all(self._held.acquire(timeout=PATIENCE) for _ in range(IN_FLIGHT))

    def interrupt(self, how=signal.SIGINT):
        self.process.send_signal(how)
        assert self.is_stopping()

    def is_stopping(self):
        return any("Stopping" in line for line in self.process.stderr)

    def errors(self):
        _, errors = self.process.communicate(timeout=PATIENCE)
        assert "Traceback" not in errors
        return errors


@pytest.fixture
def busy(tmp_path, server):
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    busy = Busy(tmp_path, server)
    signal.signal(signal.SIGINT, inherited)
    with busy.process:
        try:
            busy.wait_until_held()
            yield busy
        finally:
            busy.process.kill()
            busy.release.set()


@posix_only
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_termination_stores_the_replies_in_flight(busy, server, undisturbed, how):
    busy.interrupt(how)
    busy.release.set()

    assert "Interrupted" in busy.errors()
    assert stored(busy.project) == paid(server) == Busy.STORED + IN_FLIGHT
    assert_goes_on(busy.project, server, undisturbed, lost_at_most=0)


@posix_only
def test_a_second_ctrl_c_abandons_them(busy, server, undisturbed):
    busy.interrupt()
    busy.process.send_signal(signal.SIGINT)

    assert "Interrupted" in busy.errors()
    assert stored(busy.project) == Busy.STORED
    assert_goes_on(busy.project, server, undisturbed, lost_at_most=IN_FLIGHT)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_ctrl_c_is_noticed_whichever_thread_it_lands_on(busy):
    # Linux offers a signal to the thread whose id it was sent to.
    main = busy.process.pid
    other = max(int(task.name) for task in Path(f"/proc/{main}/task").iterdir() if int(task.name) != main)
    os.kill(other, signal.SIGINT)
    assert busy.is_stopping()
    os.kill(other, signal.SIGINT)

    assert "Interrupted" in busy.errors()
    assert stored(busy.project) == Busy.STORED


def test_a_second_process_is_refused_until_the_first_is_killed(busy, server, undisturbed):
    assert "Another process" in calibrator("run", busy.project, "--approve", "auto").stderr
    assert calibrator("history", busy.project).exit_code == 0
    assert paid(server) == Busy.STORED + IN_FLIGHT

    busy.process.kill()
    busy.process.wait()

    assert_goes_on(busy.project, server, undisturbed, lost_at_most=IN_FLIGHT)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_disk_that_takes_no_more_bytes_stops_the_spending(busy, server, undisturbed):
    import resource

    resource.prlimit(busy.process.pid, resource.RLIMIT_FSIZE, (1, 1))
    busy.release.set()

    assert "free space" in busy.errors()
    assert stored(busy.project) == Busy.STORED
    assert_goes_on(busy.project, server, undisturbed, lost_at_most=IN_FLIGHT)
