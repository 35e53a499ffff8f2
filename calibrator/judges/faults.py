"""What an error from litellm means for the work: try again, fail this sample, or stop."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from calibrator.errors import CalibratorError, Unrateable
from calibrator.judges.backend import Cause, Refused, Unavailable
from calibrator.project import Judge

TOO_LONG = re.compile(
    r"context.{0,12}(length|window|size)|(input|prompt|message|text).{0,20}too (long|large)|过长|太长|长度", re.I
)
_NO_SUCH_MODEL = re.compile(
    r"(invalid|unknown|no such) model|model.{0,80}(not (found|exist)|doesn't exist)|模型不存在", re.I
)
_NO_CREDIT = re.compile(r"insufficient.(quota|balance)|credit balance|余额不足", re.I)
_FLAGGED = re.compile(r"flagged|moderation|content.(policy|filter)", re.I)
_OVER_A_MINUTES_LIMIT = re.compile(r"request too large", re.I)
_UNREACHABLE = re.compile(r"connection (error|refused)|cannot connect|name or service|getaddrinfo", re.I)
_LITELLM_PREFIX = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception) ?[-:] )+")


def classify(error: Exception, scrubbed: str, judge: Judge, has_key: bool) -> Exception:
    """`scrubbed` is the error's text without any key."""
    status = getattr(error, "status_code", None)
    said = " ".join(_LITELLM_PREFIX.sub("", scrubbed).split())[:400].rstrip(".")
    who = f"Judge {judge.name!r} ({judge.model})"
    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(said)):
        return CalibratorError(f"{who} has no credit left: {said}. Top up the account, and run the command again.")
    if status == 403 and _FLAGGED.search(said):
        return Unrateable(f"the provider's content policy refused it: {said}")
    if status == 429 and _OVER_A_MINUTES_LIMIT.search(said):
        return Unrateable(f"the sample is too long for the account's tokens a minute: {said}")
    if status in (401, 403):
        way_out = "Put this server's key in .env, and name its variable in the judge's api_key_env."
        return CalibratorError(f"{who} was denied access: {said}. {'Check the key.' if has_key else way_out}")
    if status in (400, 413, 422) and (status == 413 or TOO_LONG.search(said)):
        return Unrateable(f"the sample is too long for the model: {said}")
    if status == 404 or (status in (400, 422) and _NO_SUCH_MODEL.search(said)):
        address = ", and that api_base is whole (it usually ends in /v1)" if judge.api_base else ""
        return CalibratorError(f"{who} was not found: {said}. Check the model's name{address}.")
    if type(error).__name__ == "ContentPolicyViolationError":
        return Unrateable(f"the provider's content policy refused it: {said}")
    if status in (400, 422):
        return Refused(said)
    cause: Cause = "connection" if _UNREACHABLE.search(said) else "server"
    by_status: dict[object, Cause] = {429: "rate", 408: "timeout"}
    return Unavailable(said, cause=by_status.get(status, cause), retry_after=_retry_after(error))


def _retry_after(error: Exception) -> float | None:
    """The header holds seconds or a date."""
    value = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
