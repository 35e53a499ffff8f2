"""Settings for a process that Calibrator owns. The Python API leaves its caller's process alone."""

import atexit
import gc
import io
import os
import signal
import sys

OBJECTS_BETWEEN_COLLECTIONS = 500_000


def collect_garbage_rarely() -> None:
    """Importing litellm makes objects by the hundred thousand, which live to the end. By default Python
    searches them for garbage again and again, and once more on the way out."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def escape_what_the_console_lacks() -> None:
    """Windows gives redirected output a code page such as cp1252, in which a Chinese name would raise."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def stop_gently_when_terminated() -> None:
    """Docker and CI stop a job with SIGTERM. Taken as Ctrl-C, it stores the replies in flight and tidies up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def multiply_on_one_thread() -> None:
    """On a busy machine, NumPy's threads spin while they wait for each other. Call this before importing NumPy."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
