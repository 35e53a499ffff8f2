"""Gets replies: from the store when it has them, else from the models, storing each as it arrives."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from concurrent.futures import Future, wait
from typing import Any, Protocol

from calibrator.core.errors import CalibratorError
from calibrator.core.listener import Listener
from calibrator.core.request import Frame, Reply, Request
from calibrator.core.settings import Judge, Settings
from calibrator.core.spending import Purpose, Spend
from calibrator.providers.backend import Backend
from calibrator.providers.budget import Ledger, check_measurable
from calibrator.providers.dispatcher import Dispatcher, Work, finish_all
from calibrator.providers.embedded.backend import EmbeddedBackend
from calibrator.providers.event_loop import event_loop
from calibrator.providers.forecast import Forecast
from calibrator.providers.hosted.chat import HostedBackend
from calibrator.providers.identity import ServedModels
from calibrator.providers.keys import Keys
from calibrator.providers.prices import price_of
from calibrator.providers.sight import Sight
from calibrator.store import Store

REPLIES_BEFORE_NEW_ESTIMATES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2000)


class Watch(Protocol):
    """Sees each reply as it arrives."""

    def follow(self, request: Request, reply: Reply) -> Request | None:
        """A request to send next, if the reply calls for one."""
        ...

    def is_in_doubt(self, judge: Judge) -> bool:
        """While it is, the judge is sent one request at a time."""
        ...


class Caller:
    def __init__(
        self, settings: Settings, store: Store, keys: Keys, listener: Listener, backends: Mapping[str, Backend]
    ) -> None:
        """`backends` answer for the models that they are keyed by."""
        self.replies = store.replies
        self.sight = Sight(backends, listener)
        self._images = store.images
        models = map(keys.resolve, filter(None, (settings.embeddings, settings.writer, *settings.raters)))
        self.forecast = Forecast(models, settings.budget, self.ledger, store, listener)
        self.served = ServedModels(map(keys.resolve, settings.raters), self.replies)
        self.given_up: set[Request] = set()
        """Requests that got no reply. They cost nothing, so the next process sends them again."""
        self.meanwhile: list[Callable[[], object]] = []
        """Work that needs no reply. It is done during the next wait for one, if there is any."""
        self._settings = settings
        self.keys = keys
        self._listener = listener
        self._backends = backends
        self._dispatchers: dict[tuple[str, str, str | None], Dispatcher] = {}
        self._roomier: dict[Frame, Frame] = {}

    def spend(self, after: int = 0) -> list[Spend]:
        models = filter(None, (*self._settings.raters, self._settings.writer))
        return self.replies.spend(after, {judge.name: judge.price for judge in models if judge.price})

    def ledger(self) -> Ledger:
        budget = self._settings.budget
        return Ledger(budget, self.spend() if budget.is_set else [])

    def unanswered(self, requests: Collection[Request], found: Mapping[Request, Reply]) -> list[Request]:
        """What failed on an earlier run goes last, where it holds nothing up."""
        failed = (r for r in requests if r in found and found[r].error and r not in self.given_up)
        return [*(request for request in requests if request not in found), *failed]

    def fetch(
        self, requests: Iterable[Request], purpose: Purpose, title: str, watch: Watch | None = None
    ) -> dict[Request, Reply]:
        wanted = dict.fromkeys(requests)
        found = self.replies.find(wanted)
        while unanswered := Caller.unanswered(self, wanted, found):
            queues: dict[Dispatcher, deque[Request]] = defaultdict(deque)
            for request in unanswered:
                self._admit(request)
                dispatcher = self.dispatcher(request.frame.judge)
                queues[dispatcher].append(request)
                if request in found:
                    dispatcher.suspects.add(request)
            self._send(queues, found, purpose, title, watch)
            if not self.forecast.announce_if_due():
                break
        return {request: reply for request, reply in found.items() if request in wanted}

    def _admit(self, request: Request) -> None:
        """Before any of a set of requests is sent, so that a blind judge or a damaged image costs nothing."""
        self.sight.check(request)
        for image in request.images:
            self._images.keep(image)

    def make_room(self, judge: Judge, tokens: int) -> None:
        self.replies.set_room(judge, tokens)
        self._roomier.clear()

    def outgoing(self, request: Request) -> Request:
        """As it is sent. It keeps its key, since more room changes only a reply that would have been cut off."""
        frame = request.frame
        if images := request.images:
            request = request._replace(files=tuple(map(self._images.keep, images)))
        if frame not in self._roomier:
            room = self.replies.room(frame.judge)
            self._roomier[frame] = request.with_judge(max_tokens=room).frame if room else frame
        return request if self._roomier[frame] is frame else request._replace(frame=self._roomier[frame])

    def _keep(self, request: Request, reply: Reply, purpose: Purpose) -> Reply:
        """Stores a reply that has just arrived, at the judge's own price if it has one."""
        judge = request.frame.judge
        if reply.prompt_tokens is not None and (judge.price or reply.cost is None) and (price := price_of(judge)):
            reply = reply._replace(cost=price.cost(reply.prompt_tokens, reply.completion_tokens or 0))
        self.replies.add(self.served.place(request, reply), reply, purpose)
        self.served.stop_if_amiss()
        if reply.error:
            self.given_up.add(request)
        return reply

    def dispatcher(self, judge: Judge, backend: Backend | None = None) -> Dispatcher:
        """Raises at once, with no call made, if the judge lacks its key or its model."""
        key = (judge.name, judge.model, judge.api_base)
        if key not in self._dispatchers:
            check_measurable(self._settings.budget, [judge])
            backend = backend or self._backends.get(judge.model) or self._backend_for(judge)
            self._dispatchers[key] = Dispatcher(judge, backend)
        return self._dispatchers[key]

    def _backend_for(self, judge: Judge) -> Backend:
        if judge.can.backend == "function":
            raise CalibratorError(
                f"Judge {judge.name!r} is a Python function, so only Python can call it: "
                f"calibrator.Project(folder, functions=[{judge.model.removeprefix('function/')}])."
            )
        return (
            HostedBackend(judge, self.keys) if judge.can.backend == "hosted" else EmbeddedBackend(judge, self._listener)
        )

    def _send(
        self,
        queues: dict[Dispatcher, deque[Request]],
        found: dict[Request, Reply],
        purpose: Purpose,
        title: str,
        watch: Watch | None,
    ) -> None:
        totals = Counter(request.frame.judge.name for queue in queues.values() for request in queue)
        done: Counter[str] = Counter()
        ledger = self.ledger()

        def keep(request: Request, reply: Reply) -> None:
            found[request] = reply = self._keep(request, reply, purpose)
            ledger.book(request, reply)
            judge = request.frame.judge
            if judge.logprobs and reply.content and not (reply.pieces or reply.probabilities or done[judge.name]):
                self._listener.warning(f"{judge.name} gave no logprobs, so its scores are not weighted.")
            if watch and (again := watch.follow(request, reply)):
                queues[self.dispatcher(judge)].appendleft(again)
                totals[judge.name] += 1
            done[judge.name] += 1
            checking = self.dispatcher(judge).answered in REPLIES_BEFORE_NEW_ESTIMATES
            if checking and self.forecast.revise(judge, self.replies.usual_length(judge) or 0):
                work.stop.set()
            self._listener.progress(title, judge.name, done[judge.name], totals[judge.name])

        work = Work(keep, self.outgoing, ledger, asyncio.Event())
        for name, total in totals.items():
            self._listener.progress(title, name, 0, total)
        in_doubt = watch.is_in_doubt if watch else lambda judge: False
        self._finish([dispatcher.probe(queue, work, in_doubt) for dispatcher, queue in queues.items()], work.stop)
        self._finish([dispatcher.drain(queue, work) for dispatcher, queue in queues.items()], work.stop)

    def _finish(self, jobs: list[Coroutine[Any, Any, None]], stop: asyncio.Event) -> None:
        sending = asyncio.run_coroutine_threadsafe(finish_all(jobs, stop), event_loop())
        try:
            while self.meanwhile:
                self.meanwhile.pop()()
            _wait_for(sending)
        except KeyboardInterrupt:
            try:
                event_loop().call_soon_threadsafe(stop.set)
                self._listener.warning("Stopping once the replies in flight are stored. Ctrl-C again abandons them.")
                _wait_for(sending)
            finally:
                sending.cancel()
            raise
        sending.result()


def _wait_for(sending: Future[None]) -> None:
    """In short spells, because an endless wait sleeps through a Ctrl-C that lands just before it, or on another
    thread."""
    while not wait([sending], timeout=0.1).done:
        pass
