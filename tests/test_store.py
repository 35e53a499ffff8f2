"""store.db alone holds a project: whatever else is lost, whoever has it open, and whether or not it may be written."""

import ctypes
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import pytest

from calibrator import Project
from calibrator.core.errors import CalibratorError
from calibrator.workbench import Workbench, jobs
from tests import scenarios
from tests.scenarios import CLEAR, calibrator, make_project

ROOT = Path(__file__).parent.parent
NOWHERE = "http://127.0.0.1:9/v1"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be removed")


def one_good_edit(call):
    return scenarios.rewordings(CLEAR) if call.model == "writer" else scenarios.ambiguous(call)


@pytest.fixture
def project(tmp_path, server):
    server.answer = one_good_edit
    return make_project(tmp_path / "project", server.url, count=50, edits={"candidates": 1})


@pytest.fixture
def paused(project):
    assert calibrator("run", project, "--approve", "later").exit_code == 3
    return project


def store(project):
    return project / ".calibrator" / "store.db"


def keep_only_the_store(project):
    for file in store(project).parent.iterdir():
        if not file.name.startswith("store.db"):
            file.unlink()


def test_a_paused_run_goes_on_from_the_store_alone(paused, server):
    [proposal], calls = Project(paused).waiting(), len(server.calls)
    keep_only_the_store(paused)
    assert calibrator("run", paused, "--approve", "later").exit_code == 3
    assert (Project(paused).waiting(), len(server.calls)) == ([proposal], calls)

    keep_only_the_store(paused)
    assert calibrator("review", paused, "--approve", proposal.id).exit_code == 0
    assert calibrator("run", paused, "--approve", "later").exit_code == 0
    assert Project(paused).rubric().dimensions[0].levels["3"].description == CLEAR


def test_with_the_store_lost_a_new_run_leads_to_a_review(paused):
    for file in store(paused).parent.glob("store.db*"):
        file.unlink()

    assert calibrator("run", paused, "--approve", "later").exit_code == 3
    [proposal] = Project(paused).waiting()
    assert calibrator("review", paused, "--approve", proposal.id).exit_code == 0
    assert len(Project(paused).history()) == 2


def add_rival(project, proposal):
    """Another waiting edit of the same dimension, which lacks the first's."""
    after = proposal.before.model_copy(update={"definition": "Is it clear?"})
    return Workbench(project)._project.history.save_proposal(proposal, id=0, after=after)


@pytest.mark.parametrize("first_is_approved", [False, True])
def test_a_second_edit_of_a_dimension_cannot_undo_the_first(paused, first_is_approved):
    [first] = Project(paused).waiting()
    if first_is_approved:
        Project(paused).review(first, True)
    rival = add_rival(paused, first)

    result = calibrator(
        "review", paused, *([] if first_is_approved else ["--approve", first.id]), "--approve", rival.id
    )

    assert result.exit_code == 1
    assert f"Proposal {rival.id} was set aside" in result.output
    assert (Project(paused).rubric().dimensions[0], Project(paused).waiting()) == (first.after, [])
    assert calibrator("run", paused, "--approve", "later").exit_code == 0


def test_a_run_passes_over_an_outdated_proposal(paused):
    [first] = Project(paused).waiting()
    Project(paused).review(first, True)
    add_rival(paused, first)

    assert calibrator("run", paused, "--approve", "auto").exit_code == 0
    assert Project(paused).rubric().dimensions[0] == first.after


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def in_the_file_itself(project, query):
    with closing(sqlite3.connect(f"{store(project).as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(query).fetchone()[0]


@pytest.mark.filterwarnings("ignore:With 50 samples")
@pytest.mark.parametrize("door", ["command", "python", "worker"])
def test_a_clean_exit_leaves_all_in_one_file_while_the_app_is_open(project, server, door):
    app = Workbench(project)
    app.history()
    if door == "command":
        calibrator("run", project, "--approve", "auto")
    elif door == "python":
        Project(project).run("auto")
    else:
        app._store._database.set_note("job", jobs.Job(kind="run", approve="auto").model_dump_json())
        python("-m", "calibrator.workbench.jobs", project)

    assert Path(f"{store(project)}-wal").stat().st_size == 0
    assert in_the_file_itself(project, "SELECT count(*) FROM replies") == len(server.calls)
    assert in_the_file_itself(project, "SELECT count(*) FROM openings") == 1


def test_a_process_that_never_closes_its_project_leaves_all_in_one_file(project):
    other = Workbench(project)
    code = "import sys; from calibrator.workbench import Workbench; app = Workbench(sys.argv[1]); app.history()"
    python("-c", code, project)
    assert in_the_file_itself(project, "SELECT count(*) FROM versions") == len(other.history()) == 1


def test_a_reader_that_keeps_work_in_the_log_is_named(project, monkeypatch):
    monkeypatch.setattr("calibrator.store.database.SECONDS_TO_EMPTY_THE_LOG", 0)
    Workbench(project).close()
    with closing(sqlite3.connect(store(project))) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM versions").fetchall()
        assert "store.db-wal" in calibrator("history", project).stderr
    assert "store.db-wal" not in calibrator("history", project).stderr


def obey_permissions():
    """Root ignores them, until it gives up that capability."""
    pr_capbset_drop, cap_dac_override = 24, 1
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0) == 0


@contextmanager
def read_only(project):
    modes = {path: path.stat().st_mode for path in (project, *project.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield
    for path, mode in modes.items():
        path.chmod(mode)


COMMANDS = """
import json, os, sys
from tests.scenarios import calibrator
project, commands = sys.argv[1], json.loads(sys.argv[2])
assert not os.access(project, os.W_OK)
results = [calibrator(name, project, *options) for name, *options in commands]
print(json.dumps([(result.exit_code, result.output) for result in results]))
"""


def without_writing(project, *commands):
    with read_only(project):
        return json.loads(python("-c", COMMANDS, project, json.dumps(commands), preexec_fn=obey_permissions))


@linux_only
def test_a_read_only_project_of_the_first_format_reads_as_a_writable_one(tmp_path):
    project = shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "project")
    (project / "state").rename(project / ".calibrator")
    commands = [
        *([name] for name in ("history", "diff", "export", "review")),
        *([name, "--dry-run"] for name in ("run", "score", "compare")),
        ["check", "--dry-run", "--version", "2"],
        ["run", "--dry-run", "--rubric-file", "ignore"],
        ["report", "--out", str(tmp_path / "report.html")],
    ]

    results = without_writing(project, *commands)

    assert CLEAR in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert in_the_file_itself(project, "PRAGMA user_version") == 1
    assert results == [[0, calibrator(name, project, *options).output] for name, *options in commands]


@linux_only
@pytest.mark.parametrize("files", [[], ["store.db"], ["store.db", "store.db-wal"], "open"], ids=str)
def test_a_read_only_project_is_read_whole_and_nothing_is_paid_for(project, server, tmp_path, files):
    owner = Workbench(project)
    owner.keep(owner.version().rubric.model_copy(update={"instructions": "Kept."}))
    if files == ["store.db"]:
        owner.close()
    if files != "open":
        project = shutil.copytree(project, tmp_path / "copy", ignore=shutil.ignore_patterns(".calibrator"))
        for name in files:
            store(project).parent.mkdir(exist_ok=True)
            shutil.copy(owner._store._database.path.with_name(name), store(project).parent)
    writing = (["run"], ["score", "--out", str(tmp_path / "out.csv")], ["compare"], ["check"], ["revert", "1"])

    (status, exported), *refused = without_writing(project, ["export"], *writing)

    assert status == 0
    assert ("Kept." if files else "Short essays.") in exported
    assert [(status, "is read-only" in output) for status, output in refused] == [(1, True)] * len(writing)
    assert server.calls == []


@posix_only
@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_losing_the_state_folder_stops_a_run_at_once(tmp_path, server, how):
    project = make_project(tmp_path / "project", server.url, count=50, judge={"concurrency": 2})
    calibrator("history", project)
    state, calls = store(project).parent, count(1)
    backup = shutil.copytree(state, tmp_path / "backup")

    def answer(call):
        if next(calls) == 10:
            shutil.rmtree(state)
            if how == "replaced":
                backup.rename(state)
        return scenarios.ambiguous(call)

    server.answer = answer
    result = calibrator("run", project, "--approve", "auto")

    assert result.exit_code == 1
    assert "deleted, moved or replaced" in result.stderr
    assert len(server.calls) < 30
    assert calibrator("run", project, "--approve", "auto").exit_code == 0


@posix_only
def test_a_store_that_was_moved_keeps_the_write_that_noticed(tmp_path):
    project = make_project(tmp_path, NOWHERE)
    database, state = Workbench(project)._store._database, store(project).parent
    moved = state.rename(tmp_path / "moved")
    for step in (lambda: database.set_note("paid", "yes"), database.close):
        with pytest.raises(CalibratorError, match="moved"):
            step()
    moved.rename(state)
    assert in_the_file_itself(project, "SELECT value FROM notes") == "yes"
