"""The event loop on which all models are called."""

import asyncio
import threading
from functools import cache


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    """One for the life of the process, on a thread of its own: open connections are tied to it, and the caller, in
    Jupyter say, may be running another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="calibrator-calls", daemon=True).start()
    return loop
