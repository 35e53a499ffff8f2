"""Long work in a process of its own, so that closing or reloading the app cannot stop or double it.

A project has one job at a time, recorded in its store. `python -m calibrator.workbench.jobs PROJECT` is the worker.
"""

import json
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from calibrator.core.errors import CalibratorError, ProjectBusy, Remedy
from calibrator.core.listener import Listener
from calibrator.core.process import collect_garbage_rarely
from calibrator.core.records import Decision, JudgeTest, Trial
from calibrator.core.rubric import Rubric
from calibrator.core.strict import digest
from calibrator.providers.keys import Keys
from calibrator.workbench import Workbench
from calibrator.workbench.retrying import Retried

SECONDS_TO_START = 180
SECONDS_FOR_THE_LOCK = 30
SECONDS_BETWEEN_REPORTS = 0.25

_JOB, _PAUSE = "job", "pause"
_ASKED = (
    "kind",
    "approve",
    "decision",
    "rubric",
    "origins",
    "about",
    "samples",
    "judge",
    "version",
    "dimension",
    "retry_failed",
)
_DIED = "The work stopped unexpectedly. Every reply so far is stored, so just resume."
_KEYS_GIVEN: dict[Path, tuple[float, dict[str, str]]] = {}
"""By project, when its latest job started, and the typed keys that it got. No trace of a key is stored."""


class Step(BaseModel):
    task: str
    done: int
    total: int


class Job(BaseModel):
    kind: Literal["run", "score", "compare", "retry", "decide", "try", "test", "explain", "questions", "draft"]
    approve: Literal["auto", "later"] = "later"
    decision: Decision | None = None
    rubric: Rubric | None = None
    origins: dict[str, str] = {}
    about: tuple[str, str, int] | None = None
    """The dimension, sample and version to explain."""
    samples: Path | None = None
    judge: str | None = None
    """The file to score and the one judge to use, in place of the project's own."""
    version: int | None = None
    dimension: str | None = None
    """The version to score or retry, in place of the latest, and the one dimension to retry."""
    retry_failed: bool = False
    """A comparison then asks for its failures alone, as "retry" does for ratings."""
    yes: bool = False
    """Go ahead even if the estimate is large, or more than the budget has left."""

    started: float = Field(default_factory=time.time)
    state: Literal["starting", "working", "done", "paused", "failed"] = "starting"
    steps: dict[str, Step] = {}
    """By judge."""
    warnings: list[str] = []
    error: str = ""
    remedy: Remedy | None = None
    is_short_of_budget: bool = False
    """It did not begin, because the budget would not have seen it through."""
    retried: Retried | None = None
    left: str = ""
    """A stamp of the project as the job left it."""
    trials: dict[str, Trial] = {}
    tried_against: int | None = None
    tests: list[JudgeTest] = []
    notes: list[str] = []
    """What to check in a drafted rubric."""

    def again(self, yes: bool = False) -> "Job":
        """The same work, to start again."""
        return Job(yes=yes, **{name: getattr(self, name) for name in _ASKED})

    def without_remarks(self) -> "Job":
        remarks = ("error", "remedy", "is_short_of_budget", "warnings", "retried")
        return self.model_copy(update={name: Job.model_fields[name].get_default() for name in remarks})

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "working")


def _stored(workbench: Workbench) -> Job | None:
    text = workbench._store.note(_JOB)
    return Job.model_validate_json(text) if text else None


def _stamp(workbench: Workbench) -> str:
    """Changes with whatever might mend an error."""
    env_file = workbench.folder / ".env"
    try:
        evidence = workbench.evidence_stamp()
    except CalibratorError as error:
        evidence = type(error).__name__
    stored = repr((workbench.mark(), workbench.progress_stamp()))
    return digest(
        [workbench.settings.model_dump_json(), evidence, stored, env_file.is_file() and env_file.stat().st_mtime]
    )


def _is_overtaken(workbench: Workbench, job: Job) -> bool:
    started, keys = _KEYS_GIVEN.get(workbench.folder.resolve(), (None, {}))
    has_new_keys = started == job.started and keys != Keys(workbench.folder).typed
    return has_new_keys or job.left not in ("", _stamp(workbench))


def latest_job(workbench: Workbench) -> Job | None:
    """A job whose worker died is given as failed. Its error and warnings are left out once the project has changed."""
    job = _stored(workbench)
    if job is None:
        return None
    if not job.is_active:
        quiet = job.without_remarks()
        return quiet if quiet == job or _is_overtaken(workbench, job) else job
    if job.state == "starting" and time.time() - job.started < SECONDS_TO_START:
        return job
    if workbench._store.lock.is_taken():
        return job
    # It may have ended properly since it was read, and another may have begun.
    now = _stored(workbench)
    return job.model_copy(update={"state": "failed", "error": _DIED}) if now == job else now


def start(workbench: Workbench, job: Job) -> bool:
    """False, with nothing started, if the project is being worked on already."""
    workbench._store.require_writable()
    keys = dict(Keys(workbench.folder).typed)
    if workbench._store.lock.is_taken():
        return False
    with workbench._store.transaction():
        earlier = _stored(workbench)
        if earlier and earlier.state == "starting" and time.time() - earlier.started < SECONDS_TO_START:
            return False
        if earlier and earlier.state == "working" and workbench._store.lock.is_taken():
            return False
        workbench._store.set_note(_JOB, job.model_dump_json())
    _KEYS_GIVEN[workbench.folder.resolve()] = job.started, keys
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", __spec__.name, str(workbench.folder.resolve())],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=_await_end, args=(workbench, job, worker, keys), daemon=True).start()
    return True


def _await_end(workbench: Workbench, job: Job, worker: subprocess.Popen[bytes], keys: dict[str, str]) -> None:
    """A worker that dies before it takes the lock would otherwise pass for a slow one."""
    # Through a pipe, since a process's arguments and environment can be read by others, and pass to its children.
    worker.communicate(json.dumps(keys).encode())
    if worker.returncode:
        with suppress(CalibratorError), workbench._store.transaction():
            if _stored(workbench) == job:
                failed = job.model_copy(update={"state": "failed", "error": _DIED})
                workbench._store.set_note(_JOB, failed.model_dump_json())


def dismiss(workbench: Workbench, job: Job) -> None:
    """Forgets what an ended job had to say, unless another has begun since."""
    with workbench._store.transaction():
        if (stored := _stored(workbench)) and stored.started == job.started:
            workbench._store.set_note(_JOB, job.without_remarks().model_dump_json())


def pause(workbench: Workbench) -> None:
    """Asks the worker to send nothing new, and to end once the replies in flight are stored."""
    if job := _stored(workbench):
        workbench._store.set_note(_PAUSE, repr(job.started))


def is_pausing(workbench: Workbench, job: Job) -> bool:
    return workbench._store.note(_PAUSE) == repr(job.started)


class _Paused(Exception):
    pass


class _Worker(Listener):
    def __init__(self, folder: str) -> None:
        self._workbench = Workbench(folder, self)
        job = _stored(self._workbench)
        if job is None or job.state != "starting":
            raise SystemExit("No job is waiting.")
        Keys(Path(folder)).typed.update(json.loads(sys.stdin.read() or "{}"))
        self._job = job
        self._reported = 0.0

    def progress(self, task: str, worker: str, done: int, total: int) -> None:
        steps = {name: step for name, step in self._job.steps.items() if step.task == task}
        self._job.steps = steps | {worker: Step(task=task, done=done, total=total)}
        if is_pausing(self._workbench, self._job):
            raise _Paused
        if done == 0 or time.monotonic() - self._reported > SECONDS_BETWEEN_REPORTS:
            self._report()

    def warning(self, text: str) -> None:
        self._job.warnings.append(text)
        self._report()

    def agrees(self, warning: str) -> bool:
        return self._job.yes

    def short_of_budget(self, warning: str) -> None:
        if not self._job.yes:
            self._job.is_short_of_budget = True
            raise CalibratorError(warning, Remedy.RAISE_BUDGET)

    def _report(self, **changes: object) -> None:
        self._job = self._job.model_copy(update=changes)
        self._workbench._store.set_note(_JOB, self._job.model_dump_json())
        self._reported = time.monotonic()

    def work(self) -> None:
        try:
            with self._workbench._store.lock.held(wait=SECONDS_FOR_THE_LOCK):
                self._report(state="working")
                self._report(**self._outcome(), left=_stamp(self._workbench))
        except ProjectBusy as error:
            self._report(state="failed", error=str(error))
        finally:
            self._workbench._store.close()

    def _outcome(self) -> dict[str, object]:
        try:
            self._do(self._workbench, self._job)
        except Exception as error:
            if is_pausing(self._workbench, self._job):
                return {"state": "paused"}
            message = str(error) if isinstance(error, CalibratorError) else f"Unexpected fault: {error!r}"
            remedy = error.remedy if isinstance(error, CalibratorError) else None
            return {"state": "failed", "error": Keys(self._workbench.folder).scrub(message), "remedy": remedy}
        return {"state": "done"}

    def _do(self, workbench: Workbench, job: Job) -> None:
        if job.retry_failed:
            workbench.retry_failed()
        if job.kind == "retry":
            self._report(retried=workbench.retry_ratings(job.version, job.samples, job.judge, job.dimension))
        elif job.kind == "compare" and job.retry_failed:
            self._report(retried=workbench.retry_comparisons(job.version))
        elif job.kind == "test":
            self._report(tests=workbench.test_judges())
        elif job.kind == "draft":
            self._report(notes=workbench.draft_rubric(workbench.brief()).notes)
        elif job.rubric:
            trials = workbench.try_rubric(job.rubric, job.origins)
            self._report(trials=trials, tried_against=workbench._store.history.latest_number())
        elif job.about:
            workbench.ask_reasons(*job.about)
        elif job.kind == "questions":
            workbench.ask_for_questions()
        elif job.kind == "score":
            deque(workbench.ratings(job.version, job.samples, job.judge), maxlen=0)
        elif job.kind == "compare":
            workbench.compare()
        else:
            if job.decision:
                workbench.decide(job.decision)
                self._report(decision=None)
            if not (job.decision and workbench.waiting()):
                workbench.run(job.approve)


if __name__ == "__main__":
    collect_garbage_rarely()
    _Worker(sys.argv[1]).work()
