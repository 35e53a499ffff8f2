"""Gets replies: from the store when it has them, else from the models, storing each as it arrives."""

import asyncio
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import cache

from calibrator.judges.backend import Backend
from calibrator.judges.hosted import HostedModel
from calibrator.judges.keys import Keys
from calibrator.judges.lane import Lane, finish_all
from calibrator.judges.local import LocalModel
from calibrator.listener import Listener
from calibrator.project import Judge
from calibrator.store.replies import Replies, Reply, Request


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for the life of the process, on a thread of its own: litellm's connections are tied to it,
    and the caller, in Jupyter say, may be running another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="calibrator-calls", daemon=True).start()
    return loop


class Caller:
    def __init__(self, replies: Replies, keys: Keys, listener: Listener, backends: Mapping[str, Backend]) -> None:
        """`backends` answer for the models that they are keyed by."""
        self.purpose = "scoring"
        """What the spend is booked under."""
        self.replies = replies
        self._keys = keys
        self._listener = listener
        self._backends = backends
        self._lanes: dict[tuple[str, str, str | None], Lane] = {}
        self.given_up: set[Request] = set()
        """Requests that got no reply. They cost nothing, so the next process sends them again."""

    def fetch(self, requests: Iterable[Request], task: str) -> dict[Request, Reply]:
        wanted = dict.fromkeys(requests)
        found = self.replies.find(wanted)
        queues: dict[Lane, deque[Request]] = defaultdict(deque)
        # What failed on an earlier run goes last, where it holds nothing up.
        failed = [r for r in wanted if r in found and found[r].error and r not in self.given_up]
        for request in failed:
            self.lane(request.frame.judge).suspects.add(request)
        for request in [*(r for r in wanted if r not in found), *failed]:
            queues[self.lane(request.frame.judge)].append(request)
        if queues:
            self._send(queues, found, task)
        return found

    def lane(self, judge: Judge) -> Lane:
        """Raises at once, with no call made, if the judge lacks its key or its model."""
        key = (judge.name, judge.model, judge.api_base)
        if key not in self._lanes:
            backend = self._backends.get(judge.model) or (
                LocalModel(judge, self._listener) if judge.is_embedded else HostedModel(judge, self._keys)
            )
            self._lanes[key] = Lane(judge, backend)
        return self._lanes[key]

    def _send(self, queues: dict[Lane, deque[Request]], found: dict[Request, Reply], task: str) -> None:
        totals = Counter(request.frame.judge.name for queue in queues.values() for request in queue)
        done: Counter[str] = Counter()
        stop = asyncio.Event()

        def keep(request: Request, reply: Reply) -> None:
            self.replies.add(request, reply, self.purpose)
            found[request] = reply
            if reply.error:
                self.given_up.add(request)
            name = request.frame.judge.name
            if (
                request.frame.judge.logprobs
                and reply.content
                and not (reply.pieces or reply.probabilities or done[name])
            ):
                self._listener.warning(f"{name} gave no logprobs, so its scores are not weighted.")
            done[name] += 1
            self._listener.progress(task, name, done[name], totals[name])

        async def send_all() -> None:
            await finish_all([lane.probe(queue, keep, stop) for lane, queue in queues.items()], stop)
            await finish_all([lane.drain(queue, keep, stop) for lane, queue in queues.items()], stop)

        for name, total in totals.items():
            self._listener.progress(task, name, 0, total)
        sending = asyncio.run_coroutine_threadsafe(send_all(), _event_loop())
        try:
            sending.result()
        except KeyboardInterrupt:
            _event_loop().call_soon_threadsafe(stop.set)
            self._listener.warning("Stopping once the replies in flight are stored. Ctrl-C again abandons them.")
            try:
                sending.exception()
            finally:
                sending.cancel()
            raise
