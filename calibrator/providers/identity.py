"""Which model a judge really is. One model is never two judges, and one judge is never two models."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple
from urllib.parse import urlsplit

from calibrator.core.errors import CalibratorError
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.providers.families import family
from calibrator.store.replies import Replies

_USUAL_ADDRESSES = {
    "openai": "https://api.openai.com",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
    "deepseek": "https://api.deepseek.com",
    "mistral": "https://api.mistral.ai",
    "xai": "https://api.x.ai",
    "openrouter": "https://openrouter.ai/api",
    "dashscope": "https://dashscope.aliyuncs.com/compatible-mode",
    "moonshot": "https://api.moonshot.ai",
    "groq": "https://api.groq.com/openai",
    "together_ai": "https://api.together.xyz",
    "lm_studio": "http://localhost:1234",
    "ollama": "http://localhost:11434",
    "ollama_chat": "http://localhost:11434",
}
_THIS_MACHINE = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_API_VERSION = re.compile(r"/(beta|v\d\w*(/openai)?)$")
_PACKAGING = re.compile(r"^([a-z]+\.)+(?=[a-z]+-)|^meta-|[-:@]latest$|-v\d:\d$|\.gguf$")
_RELEASE = re.compile(r"[-@_](20\d\d-?\d\d-?\d\d|\d\d-\d\d|\d{3,4})$")


class Address(NamedTuple):
    host: str
    port: int | None = None
    path: str = ""

    @property
    def is_this_machine(self) -> bool:
        return self.host == "localhost"


def is_this_machine(host: str) -> bool:
    return bool(_THIS_MACHINE.fullmatch(host))


def address_of(judge: Judge) -> Address:
    """Equal for two spellings of one server. A provider whose address is not known stands for itself."""
    written = judge.api_base or _USUAL_ADDRESSES.get(judge.provider)
    if written is None:
        return Address(judge.provider)
    parts = urlsplit(written)
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return Address("localhost" if is_this_machine(host) else host, port, _API_VERSION.sub("", parts.path))


def has_own_address(judge: Judge) -> bool:
    """Not its provider's usual one, even if that is spelt out."""
    return address_of(judge) != address_of(judge.model_copy(update={"api_base": None}))


def _spelling(name: str) -> tuple[str, str]:
    """A model's name without what gateways put around it, and the date or number of its release."""
    name = name.strip().casefold()
    name = _PACKAGING.sub("", name if name.startswith("/") else name.rsplit("/", 1)[-1])
    release = _RELEASE.search(name)
    stem = name[: release.start()] if release else name
    return re.sub(r"[-_.: ]", "", stem), release[1].replace("-", "") if release else ""


def is_same_model(a: str, b: str) -> bool:
    """A name with no release may stand for any, but two releases are two models."""
    if a.startswith("/") != b.startswith("/"):
        a, b = a.lstrip("/"), b.lstrip("/")
    (stem_a, release_a), (stem_b, release_b) = _spelling(a), _spelling(b)
    return stem_a == stem_b and (release_a == release_b or "" in (release_a, release_b))


def _asked_for(judge: Judge) -> str:
    return judge.model.split("/", 1)[1]


def one_model_twice(judges: Sequence[Judge], replies: Replies | None = None) -> CalibratorError | None:
    """By their settings and, given `replies`, by what their server says that it ran."""
    for a, b in combinations(judges, 2):
        if address_of(a) != address_of(b):
            continue
        if _asked_for(a).casefold().removesuffix(":latest") == _asked_for(b).casefold().removesuffix(":latest"):
            model, way_out = _asked_for(a), "To ask one model twice, give it `replicates: 2`."
        elif replies and (model := _served_to_both(a, b, replies)):
            way_out = "Or have the server run two, and then give each judge a new `revision`."
        else:
            continue
        return CalibratorError(
            f"Judges {a.name!r} and {b.name!r} are one model ({model}) at one address, so their agreement would mean "
            f"nothing. Choose another model for one of them. {way_out}"
        )
    return None


def is_also_a_judge(reference: Judge, judges: Sequence[Judge]) -> CalibratorError | None:
    """At any address, since a model shares its own mistakes wherever it runs."""
    for judge in judges:
        if is_same_model(_asked_for(reference), _asked_for(judge)):
            return CalibratorError(
                f"The reference and the judge {judge.name!r} are one model ({judge.public_model}), so it would be "
                "measured against itself. Take it out of `judges`, or name another model as `reference`."
            )
    return None


def _served_to_both(a: Judge, b: Judge, replies: Replies) -> str:
    """Some servers put a word of their own, such as "tgi", where the model's name belongs. That proves nothing."""
    for name in set(replies.served(a)) & set(replies.served(b)):
        is_known = family(Judge(name="served", model=f"served/{name}")) != name.rsplit("/", 1)[-1].lower()
        if is_known or name.endswith(".gguf") or name in (_asked_for(a), _asked_for(b)):
            return name
    return ""


class ServedModels:
    """Watches which model answers for each judge."""

    def __init__(self, judges: Iterable[Judge], replies: Replies) -> None:
        self._judges = {judge.name: judge for judge in judges}
        self._replies = replies
        self._seen: set[tuple[str, str]] = set()
        self._fault: CalibratorError | None = None

    def stop_if_amiss(self) -> None:
        """Call it once the replies that were placed are stored."""
        fault, self._fault = self._fault, None
        if fault:
            raise fault

    def place(self, request: Request, reply: Reply) -> Request:
        """The request to store `reply` under. Another model's reply waits under the revision that would accept it."""
        judge, model = request.frame.judge, reply.model
        if not model or judge.name not in self._judges or (judge.name, model) in self._seen:
            return request
        earlier = next((name for name in self._replies.served(judge) if not is_same_model(name, model)), None)
        if earlier is None:
            self._replies.add_served(judge, model)
            self._seen.add((judge.name, model))
            self._fault = self._fault or one_model_twice(list(self._judges.values()), self._replies)
            return request
        revision = model if model != judge.revision else f"{model} again"
        self._fault = CalibratorError(
            f"Judge {judge.name!r} was answered by {earlier} until now, but its server has answered with {model}. Two "
            f"models' scores cannot share a column. Have the server run {earlier} again; or, to score afresh with "
            f'the new model, give the judge `revision: "{revision}"`. Every reply is stored.'
        )
        moved = request.with_judge(revision=revision)
        self._replies.add_served(moved.frame.judge, model)
        return moved
