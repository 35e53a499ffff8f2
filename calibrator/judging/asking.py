"""The one way to ask a model: read the reply, ask once more if it is unreadable, and give up on a hopeless model."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from calibrator.core.errors import CalibratorError
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.core.spending import Purpose, Spend
from calibrator.judging.remembered import Remembered
from calibrator.providers.caller import Caller
from calibrator.providers.hosted import cuts
from calibrator.providers.prices import TOKENS_AN_OUTCOME, likely_prompt_tokens, price_of

ATTEMPTS = 2
"""Later ones are made only when someone asks for failures to be retried."""
ROOM_AFTER_A_CUT = 4
MOST_ROOM = 32_768
"""Room that was learnt grows no further, since few models may write more."""
SHARE_CUT_TO_LEARN = 0.1
FAILURES_OF_AN_UNREADABLE_JUDGE = 5
_UNREAD = (
    "the server cut the prompt short, so the judge did not read all of it "
    "(raise its context length, which for Ollama is OLLAMA_CONTEXT_LENGTH, and retry the failures)"
)


class Part(Protocol):
    @property
    def error(self) -> str | None: ...


class Failure(NamedTuple):
    """In place of each part, when there is no reply to read."""

    error: str


P = TypeVar("P", bound=Part)


class Reader(Protocol[P]):
    names: Sequence[str]

    def read(self, request: Request, reply: Reply) -> dict[str, P]:
        """Each part of the reply succeeds or fails alone."""
        ...


Answers = dict[Request, dict[str, P | Failure]]
Fetch = Callable[[Collection[Request]], Mapping[Request, Reply]]


def asked_again(request: Request, unread: Reply) -> Request:
    if unread.finish_reason == "length":
        learnt = min((unread.room or 0) * ROOM_AFTER_A_CUT, MOST_ROOM)
        request = request.with_judge(max_tokens=max(request.frame.judge.max_tokens * ROOM_AFTER_A_CUT, learnt))
    return request._replace(attempt=request.attempt + 1)


def _read(reader: Reader[P], request: Request, reply: Reply) -> dict[str, P | Failure]:
    error = _UNREAD if reply.finish_reason == cuts.PROMPT_CUT else reply.error
    return dict.fromkeys(reader.names, Failure(error)) if error else {**reader.read(request, reply)}


def _is_worth_a_second_try(request: Request, unread: Reply) -> bool:
    return request.attempt + 1 < ATTEMPTS and unread.finish_reason != cuts.PROMPT_CUT


class Asker:
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.retry_failed = False
        """Whether to ask once more where every stored reply was unreadable."""
        self.readable: Counter[str] = Counter()
        """By judge, in this process."""
        self.mended_cuts: Counter[str] = Counter()
        self.just_failed: set[Request] = set()
        """The next attempts after failures in this process, which it would be idle to retry at once."""
        self._remembered = Remembered()

    def remembered(self) -> Remembered:
        """Empty again once a reply has been added, by any process."""
        if (last := self.caller.replies.last_id()) != self._remembered.last_reply:
            self._remembered = Remembered(last)
        return self._remembered

    def ask(
        self, asked: Mapping[Request, Reader[P]], purpose: Purpose, title: str, dispensable: bool = False
    ) -> Answers[P]:
        """Sends whatever the store lacks. A `dispensable` model never stops the work, and each run retries it."""
        watch = _Watch(self, asked, dispensable)
        retry = self.retry_failed or dispensable
        return self._answer(asked, lambda requests: self.caller.fetch(requests, purpose, title, watch), retry)

    def recall(self, asked: Mapping[Request, Reader[P]], find: Fetch | None = None) -> Answers[P]:
        """From the store alone, without what was never asked."""
        return self._answer(asked, find or self.caller.replies.find, retry=False, find=find)

    def failed(self, asked: Mapping[Request, Reader[Any]]) -> list[Request]:
        """Those that were asked, and have a part with no answer."""
        return [request for request, parts in self.recall(asked).items() if any(p.error for p in parts.values())]

    def owed(self, asked: Mapping[Request, Reader[Any]]) -> list[Request]:
        """What `ask` is certain to send."""
        unanswered: list[Request] = []

        def rehearse(requests: Collection[Request]) -> Mapping[Request, Reply]:
            found = self.caller.replies.find(requests)
            unanswered.extend(self.caller.unanswered(requests, found))
            return found

        self._answer(asked, rehearse, self.retry_failed)
        return unanswered

    def estimate(
        self, parts: Iterable[Mapping[Request, Reader[Any]]], purpose: Purpose, stored_is_free: bool = True
    ) -> list[Spend]:
        """A row for each model that has something to be asked."""
        judges: dict[str, Judge] = {}
        calls: Counter[str] = Counter()
        prompts: Counter[str] = Counter()
        guesses: Counter[str] = Counter()
        for asked in parts:
            for request in self.owed(asked) if stored_is_free else asked:
                self.caller.sight.check(request)
                name = judges.setdefault(request.frame.judge.name, request.frame.judge).name
                answers = len(asked[request].names) if request in asked else 1
                calls[name] += 1
                prompts[name] += likely_prompt_tokens(request)
                guesses[name] += 1 if request.frame.labels else answers * TOKENS_AN_OUTCOME
        rows = []
        for name, judge in judges.items():
            replies = round((self.caller.replies.usual_length(judge) or 0) * calls[name]) or guesses[name]
            rows.append(Spend.priced(name, purpose.label, calls[name], prompts[name], replies, price_of(judge)))
        return rows

    def _answer(
        self, asked: Mapping[Request, Reader[P]], fetch: Fetch, retry: bool, find: Fetch | None = None
    ) -> Answers[P]:
        find = find or self.caller.replies.find
        answers: Answers[P] = {}
        # Each maps an attempt to its first request. Those `due` are sent, and the `extra` only looked up.
        due, extra = {request: request for request in asked}, dict[Request, Request]()
        while due or extra:
            found = find(extra)
            if retry:
                stale = (request for request in extra if request not in found or found[request].error)
                due |= {request: extra[request] for request in stale if request not in self.just_failed}
            replies, firsts = {**found, **fetch(due)}, extra | due
            due, extra = {}, {}
            for request, reply in replies.items():
                first = firsts[request]
                if reply.error and first in answers:
                    continue
                read = _read(asked[first], request, reply)
                if first in answers:
                    read |= {name: part for name, part in answers[first].items() if not part.error and name in read}
                answers[first] = read
                if not reply.error and any(part.error for part in read.values()):
                    (due if _is_worth_a_second_try(request, reply) else extra)[asked_again(request, reply)] = first
        return answers


class _Watch(Generic[P]):
    """Reads replies as they arrive, so that what the first ones show can spare the rest."""

    def __init__(self, asker: Asker, asked: Mapping[Request, Reader[P]], dispensable: bool) -> None:
        self._dispensable = dispensable
        self._asker = asker
        self._asked = asked
        self._earlier: dict[Request, tuple[Request, Reply]] = {}
        """For a second attempt: the first, and its reply."""
        self._unreadable: Counter[str] = Counter()

    def is_in_doubt(self, judge: Judge) -> bool:
        return judge.name in self._unreadable and not self._asker.readable[judge.name]

    def follow(self, request: Request, reply: Reply) -> Request | None:
        asker, judge = self._asker, request.frame.judge
        first, unread = self._earlier.get(request, (request, None))
        if reply.error:
            return None
        if first not in self._asked:  # It follows a reply that an earlier process stored.
            asker.just_failed.add(asked_again(request, reply))
            return None
        errors = [part.error for part in _read(self._asked[first], request, reply).values()]
        if not all(errors):
            asker.readable[judge.name] += 1
            if unread and unread.finish_reason == "length":
                asker.mended_cuts[judge.name] += 1
                if asker.mended_cuts[judge.name] >= SHARE_CUT_TO_LEARN * asker.readable[judge.name]:
                    asker.caller.make_room(first.frame.judge, judge.max_tokens)
        elif not self._dispensable and reply.finish_reason not in (cuts.PROMPT_CUT, "content_filter"):
            self._count_unreadable(first, reply, str(errors[0]), is_last=unread is not None)
        if not any(errors):
            return None
        again = asked_again(request, reply)
        if not _is_worth_a_second_try(request, reply):
            asker.just_failed.add(again)
            return None
        self._earlier[again] = request, reply
        return again

    def _count_unreadable(self, request: Request, reply: Reply, error: str, is_last: bool) -> None:
        asker, judge = self._asker, request.frame.judge
        self._unreadable[judge.name] += is_last
        if self._unreadable[judge.name] < FAILURES_OF_AN_UNREADABLE_JUDGE or asker.readable[judge.name]:
            return
        # After a pause, only the samples that it cannot rate may be left.
        own = {other: reader for other, reader in self._asked.items() if other.frame.judge.name == judge.name}
        asker.readable[judge.name] = sum(not p.error for parts in asker.recall(own).values() for p in parts.values())
        if asker.readable[judge.name]:
            return
        way_out = (
            f"Raise its max_tokens, now {judge.max_tokens:,}, or lower its reasoning_effort"
            if reply.finish_reason == "length"
            else "Use a model that can reply in JSON, or a server that enforces a schema"
        )
        said = " ".join((reply.content or "").split())[:120]
        raise CalibratorError(
            f"Judge {judge.name!r} ({judge.model}) was asked twice about {self._unreadable[judge.name]} samples, "
            f"and no reply could be read: {error}. The last began {said!r}. {way_out}."
        )
