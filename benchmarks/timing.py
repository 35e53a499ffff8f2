"""Wall time, CPU time and peak memory of a command or a call. Needs Linux or macOS."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a bare interpreter stands between.
LAUNCHER = """
import json, os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
seconds = time.perf_counter() - began
print(json.dumps([os.waitstatus_to_exitcode(status), seconds, used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float | None = None


def time_command(*arguments: object, statuses: Collection[int] = (0,)) -> Cost:
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, "-m", "calibrator", *map(str, arguments)]
    launched = subprocess.run(command, capture_output=True, text=True, check=True)
    status, seconds, cpu, peak = json.loads(launched.stdout)
    if status not in statuses:
        raise SystemExit(f"calibrator {arguments[0]} exited with {status}:\n{launched.stderr}")
    return Cost(seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10))


def time_call(call: Callable[[], object]) -> Cost:
    began, cpu = time.perf_counter(), time.process_time()
    call()
    return Cost(time.perf_counter() - began, time.process_time() - cpu)
