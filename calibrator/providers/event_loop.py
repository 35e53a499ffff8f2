"""The event loop on which all models are called."""

import asyncio
import threading
from functools import cache

_STARTING = threading.Lock()


def event_loop() -> asyncio.AbstractEventLoop:
    """One for the life of the process, on a thread of its own: open connections are tied to it, and the caller, in
    Jupyter say, may be running another."""
    with _STARTING:
        return _started()


@cache
def _started() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="calibrator-calls", daemon=True).start()
    return loop
