"""An embedded model as a judge like any other."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from calibrator.core.listener import Listener
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.providers.embedded.catalog import CONCURRENCY

# Shared by both models, so that they keep every thread busy without fighting over the cores.
_THREADS = ThreadPoolExecutor(CONCURRENCY, thread_name_prefix="calibrator-embedded")


class EmbeddedBackend:
    def __init__(self, judge: Judge, listener: Listener) -> None:
        from calibrator.providers.embedded.runtime import load

        self.concurrency = min(judge.concurrency, CONCURRENCY)
        self._model = load(judge.model, lambda step, done, total: listener.progress(step, judge.name, done, total))

    async def complete(self, request: Request) -> Reply:
        frame = request.frame
        chances, tokens = await asyncio.get_running_loop().run_in_executor(
            _THREADS, self._model.probabilities, frame.system, request.message, frame.labels
        )
        probabilities = dict(zip(frame.labels, chances, strict=True))
        return Reply(
            content=max(probabilities, key=probabilities.__getitem__),
            finish_reason="stop",
            probabilities=probabilities,
            prompt_tokens=tokens,
            completion_tokens=1,
            cost=0.0,
        )
