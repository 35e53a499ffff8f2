"""What a failed call means for the work: try again, fail this sample, or stop."""

import json
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from calibrator.core.errors import CalibratorError, Remedy, Unrateable
from calibrator.core.settings import Judge
from calibrator.providers.backend import Cause, Refused, Unavailable

TOO_LONG = re.compile(
    r"context.{0,12}(length|window|size|limit)|(input|prompt|message|text|string).{0,20}too (long|large)|过长|太长|长度"
    r"|input token(s| count).{0,20}exceed|range of input length|exceeded model token limit"
    r"|maximum prompt length|prompt exceeds max length|tokens \+ .?max_new_tokens",
    re.I,
)
_UNREACHABLE = re.compile(r"connection (error|refused)|cannot connect|name or service|getaddrinfo", re.I)
_LITELLM_PREFIX = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception) ?[-:] )+")
_LOGIN_IN_ADDRESS = re.compile(r"(?<=//)\S+@")
_CODE_FIELDS = ("code", "type", "error_code", "reason", "quotaId")


@dataclass(eq=False)
class Fault(Exception):
    """A failed call on either route, or a failed line of a batch. Its texts may hold keys."""

    message: str
    status: int | None = None
    body: object = None
    headers: Mapping[str, str] = field(default_factory=dict)
    network: str = ""
    """How the connection failed, if it did."""
    guessed_status: int | None = None
    """By litellm from the wording, or by a gateway in the body."""

    def __str__(self) -> str:
        return self.message

    @classmethod
    def of(cls, error: Exception) -> "Fault":
        """From one of litellm's errors."""
        return cls(str(error), body=getattr(error, "body", None), guessed_status=getattr(error, "status_code", None))

    @classmethod
    def in_response(cls, status: int, headers: Mapping[str, str], content: bytes) -> "Fault":
        body = document_in(content)
        text = content.decode(errors="replace") if body is None else json.dumps(body, ensure_ascii=False)
        message = _message_in(body) or f"status {status} {text}"
        if status >= 300 or not isinstance(body, dict):
            return cls(message, status, body, headers)
        code = dict(_fields(body)).get("code", "")
        return cls(message, None, body, headers, guessed_status=int(code) if re.fullmatch(r"\d{3}", code) else 422)

    @property
    def statuses(self) -> set[int | None]:
        """A guess only helps where a server has one status for all its errors."""
        return {self.status, self.guessed_status} if self.status in (None, 400, 500) else {self.status}


def document_in(content: bytes) -> Any:
    """None unless it is JSON. A model that stops within a character can leave half of one."""
    with suppress(ValueError, RecursionError):
        return json.loads(content.decode("utf-8-sig", errors="replace"))
    return None


def network_fault(error: Exception) -> str:
    return " ".join(f"{type(cause).__name__}: {cause}" for cause in (error, error.__cause__) if cause)


class Meaning(Enum):
    NO_CREDIT = auto()
    DAY_SPENT = auto()
    DENIED = auto()
    NO_SUCH_MODEL = auto()
    PROXY_LOGIN = auto()
    UNTRUSTED = auto()
    FLAGGED = auto()
    TOO_LONG = auto()
    TOO_LONG_FOR_A_MINUTE = auto()
    REFUSED = auto()
    RATE = auto()
    TIMEOUT = auto()


class Rule(NamedTuple):
    """It applies when all that it gives holds. Patterns ignore case."""

    meaning: Meaning
    statuses: Collection[int] = ()
    code: str = ""
    """Matches the whole of one of the body's codes."""
    words: str = ""
    """Is found in the error's text."""
    judge: str = ""
    """Is found in the judge's model or address."""


# The first rule that applies decides. Wording comes late, since providers change it and it may quote the sample.
_RULES = (
    Rule(Meaning.NO_CREDIT, [402]),
    Rule(Meaning.PROXY_LOGIN, [407]),
    Rule(Meaning.TOO_LONG, [413]),
    # DashScope gives OpenAI's code for an empty account to its limit on tokens a minute.
    Rule(Meaning.NO_CREDIT, [429], words="free allocated quota"),
    Rule(Meaning.RATE, code="insufficient_quota", words="allocated quota|error-code#token-limit"),
    Rule(Meaning.RATE, code="insufficient_quota", judge=r"^dashscope/|\.aliyuncs\.com"),
    Rule(Meaning.NO_CREDIT, code=r"insufficient_quota|credit_balance_exhausted|\w+_(spend|usage)_limit_exceeded"),
    Rule(Meaning.NO_CREDIT, code="enforced_spend_limit_reached"),  # Anthropic
    Rule(Meaning.NO_CREDIT, code="Arrearage|exceeded_current_quota_error|1113"),  # DashScope, Kimi, Zhipu
    Rule(Meaning.DAY_SPENT, [429], code=r"\w+PerDay[\w-]*"),  # Gemini
    Rule(Meaning.FLAGGED, code="content_filter|content_policy_violation"),  # Azure, Kimi, OpenAI
    Rule(Meaning.FLAGGED, code="data_?inspection_?failed|1301"),  # DashScope, Zhipu
    Rule(Meaning.TOO_LONG, code="context_length_exceeded|1261"),  # OpenAI, Zhipu
    Rule(Meaning.DENIED, code="API_KEY_INVALID"),  # Gemini
    Rule(Meaning.NO_CREDIT, [400, 403, 429], words="insufficient.(quota|balance)|credit balance|余额不足"),
    Rule(Meaning.NO_CREDIT, [400, 429], words="reached your specified.{0,20} usage limits"),  # Anthropic
    Rule(Meaning.NO_CREDIT, [400, 403], words="account is in good standing"),  # DashScope
    Rule(Meaning.NO_CREDIT, [403, 429], words="credits are depleted|used all available credits"),  # Gemini, xAI
    Rule(Meaning.FLAGGED, [403], words="flagged|moderation|content.(policy|filter)"),
    Rule(Meaning.FLAGGED, [400], words="content exists risk"),  # DeepSeek
    # DashScope, Kimi and Zhipu, behind a gateway that drops their codes.
    Rule(Meaning.FLAGGED, [400], words="may contain inappropriate content|considered high risk|不安全或敏感内容"),
    Rule(Meaning.TOO_LONG_FOR_A_MINUTE, [429], words="request too large"),
    Rule(Meaning.TOO_LONG, [400, 422], words=TOO_LONG.pattern),
    Rule(Meaning.TOO_LONG, [500], words=r"maximum context|(exceed|longer than).{0,30}context.(length|size|limit)"),
    Rule(Meaning.NO_SUCH_MODEL, [400], code="model_not_found"),
    Rule(Meaning.NO_SUCH_MODEL, [400, 422], words="(invalid|unknown|no such) model|模型不存在"),
    Rule(Meaning.NO_SUCH_MODEL, [400, 422], words="model.{0,80}(not (found|exist)|doesn't exist)"),
    Rule(Meaning.FLAGGED, words=r"^(litellm\.\w+: )*litellm\.ContentPolicyViolationError"),
    Rule(Meaning.FLAGGED, [400], words="safety system|content management policy|violating our usage policy"),
    Rule(Meaning.UNTRUSTED, words="CERTIFICATE_VERIFY_FAILED|NO_CERTIFICATE_OR_CRL_FOUND"),
    Rule(Meaning.PROXY_LOGIN, words=r"ProxyError: 407\b"),
    Rule(Meaning.DENIED, [401, 403]),
    Rule(Meaning.NO_SUCH_MODEL, [404]),
    Rule(Meaning.RATE, [429]),
    Rule(Meaning.RATE, [400, 500], words="rate.?limit"),
    Rule(Meaning.REFUSED, [400, 422]),
    Rule(Meaning.TIMEOUT, [408]),
)


def classify(error: Fault, scrubbed: str, judge: Judge, has_key: bool) -> Exception:
    """`scrubbed` is the error's text without any key. No other text of the error is ever shown."""
    fields = list(_fields(error.body))
    codes = [value for name, value in fields if name in _CODE_FIELDS]
    meaning = _meaning(error, scrubbed, codes, judge)
    said = gist(_LOGIN_IN_ADDRESS.sub("", scrubbed))
    who = f"Judge {judge.name!r} ({judge.model})"
    match meaning:
        case Meaning.NO_CREDIT:
            way_out = "Top up the account or raise its spending limit."
            return CalibratorError(f"{who} has no credit left: {said}. {way_out}", Remedy.RESUME)
        case Meaning.DAY_SPENT:
            way_out = "Every reply so far is stored. Raise the quota, or wait until tomorrow."
            return CalibratorError(f"{who} has used up its quota for the day: {said}. {way_out}", Remedy.RESUME)
        case Meaning.DENIED:
            way_out = "Put this server's key in .env, and name its variable in the judge's api_key_env."
            return CalibratorError(f"{who} was denied access: {said}. {'Check the key.' if has_key else way_out}")
        case Meaning.NO_SUCH_MODEL:
            address = ", and that api_base is whole (it usually ends in /v1)" if judge.api_base else ""
            return CalibratorError(f"{who} was not found: {said}. Check the model's name{address}.")
        case Meaning.PROXY_LOGIN:
            # The error's own text may hold the proxy's password.
            return CalibratorError(
                f"{who} is behind a proxy that wants a login (407). Write HTTPS_PROXY and HTTP_PROXY as "
                "http://user:password@host:port, or name the judge's host in NO_PROXY."
            )
        case Meaning.UNTRUSTED:
            return CalibratorError(
                f"{who} showed a certificate that is not trusted. If it is your server's or your company's, set "
                "SSL_CERT_FILE to a file that holds the certificate of its issuer. Otherwise check the address, "
                "and that the certificate has not expired."
            )
        case Meaning.FLAGGED:
            return Unrateable(f"the provider's content policy refused it: {said}")
        case Meaning.TOO_LONG:
            return Unrateable(f"the sample is too long for the model: {said}")
        case Meaning.TOO_LONG_FOR_A_MINUTE:
            return Unrateable(f"the sample is too long for the account's tokens a minute: {said}")
        case Meaning.REFUSED:
            return Refused(said)
    causes: dict[Meaning | None, Cause] = {Meaning.RATE: "rate", Meaning.TIMEOUT: "timeout"}
    cause = causes.get(meaning, "connection" if _UNREACHABLE.search(said) else "server")
    return Unavailable(said, cause=cause, retry_after=_retry_after(error, dict(fields).get("retryDelay", "")))


def _meaning(error: Fault, scrubbed: str, codes: list[str], judge: Judge) -> Meaning | None:
    text = " ".join(f"{scrubbed} {error.network}".split())
    for rule in _RULES:
        if (
            (not rule.statuses or error.statuses.intersection(rule.statuses))
            and (not rule.code or any(re.fullmatch(rule.code, code, re.I) for code in codes))
            and re.search(rule.words, text, re.I)
            and re.search(rule.judge, f"{judge.model} {judge.api_base}", re.I)
        ):
            return rule.meaning
    return None


def _fields(body: object) -> Iterator[tuple[str, str]]:
    """Every named value of a JSON document, at any depth."""
    if isinstance(body, list):
        for item in body:
            yield from _fields(item)
    elif isinstance(body, dict):
        for name, value in body.items():
            yield from [(name, str(value))] if isinstance(value, str | int) else _fields(value)


def _message_in(body: object) -> str:
    return " ".join(value for name, value in _fields(body) if name in ("error", "message", "raw", "detail"))


def gist(text: str) -> str:
    """For some providers litellm quotes the whole body, where a person wants its message."""
    text = _LITELLM_PREFIX.sub("", text)
    with suppress(ValueError, KeyError):
        body, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        # JSON can spell the lone surrogates that SQLite refuses.
        text = _message_in({"error": body["error"]}).encode(errors="replace").decode() or text
    return " ".join(text.split())[:400].rstrip(".")


def _retry_after(error: Fault, delay: str) -> float | None:
    """The header holds seconds or a date. Gemini gives a `delay` such as "34s" in the body instead."""
    value = error.headers.get("retry-after", "").strip() or delay.removesuffix("s")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
