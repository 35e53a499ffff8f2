"""An embedded model as a judge like any other."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from calibrator.core.listener import Listener
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.providers.embedded.catalog import MODELS
from calibrator.providers.embedded.install import download_notice
from calibrator.providers.embedded.machine import CORES

MOST_WAITING = 4 * CORES
"""A chat model takes more calls than run at once, so that those of one length can share a pass."""

# More than run at once, so that a call which waits for a prefix holds up no other model.
_THREADS = ThreadPoolExecutor(MOST_WAITING * len(MODELS), thread_name_prefix="calibrator-embedded")


class EmbeddedBackend:
    def __init__(self, judge: Judge, listener: Listener) -> None:
        from calibrator.providers.embedded.runtime import load

        if notice := download_notice(judge.model):
            listener.warning(notice)
        self._model = load(judge.model, lambda step, done, total: listener.progress(step, judge.name, done, total))
        most = MOST_WAITING if MODELS[judge.model].chat else CORES
        self.concurrency = min(judge.concurrency, most) if "concurrency" in judge.model_fields_set else most

    def shape(self, request: Request) -> tuple[str, int]:
        return request.frame.hash, self._model.length(request)

    async def complete(self, request: Request) -> Reply:
        return await asyncio.get_running_loop().run_in_executor(_THREADS, self._model.reply, request)
