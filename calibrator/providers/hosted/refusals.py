"""Which optional parameter a server's error refuses. Errors also quote samples, and a sample can say anything."""

import re
from itertools import pairwise
from typing import Any

from calibrator.core.request import Request
from calibrator.providers.hosted import faults

_COMPLAINT = (
    r"support|invalid|unknown|unrecogni[sz]ed|unexpected|unavailable|deprecated|allowed|permitted|\bnot?\b|n't|cannot"
    r"|\bonly\b|must|should|range|fail|param|不支持|非法|参数"
)
# These may come before the name of a parameter. After any other word, as in "room temperature", it is prose.
_LEAD_INS = (
    r"supports?|unsupported|invalid|unknown|no|parameters?|argument|field|value|setting|set|the|for|of|and|or|with"
    r"|accepts?|allows?|custom|default|sampling|specify"
)
_TEMPERATURE = rf"(?:^|[^a-z\s-]\s*|\s-\s+|\b(?:{_LEAD_INS})\s+)temperature(?![a-z-])"


def _complaint_about(everyday_words: str) -> str:
    return rf"(?=.*(?:{everyday_words})).*(?:{_COMPLAINT})"


# Parameters that a model can do without, and how a server refuses each, within one line of its error.
_REFUSALS = {
    name: re.compile(pattern, re.I | re.M)
    for name, pattern in {
        "max_tokens": r"max_tokens.{0,80}(not supported|unsupported).{0,80}max_completion_tokens",
        "temperature": "^" + _complaint_about(_TEMPERATURE),
        "logprobs": "logprobs",
        "json_schema": r"response.?(format|schema)|json_schema|tool_choice|^"
        + _complaint_about(r"schema|structured.output|grammar"),
        "json_object": r"response.?format|json_object|^" + _complaint_about("json"),
    }.items()
}
_BLIND = re.compile(
    r"(not|n't|cannot) (support|accept|take)\w* (\w+ )?(image|vision|multi-?modal)(?! (format|type|size))"
    r"|(images?|image.(url|inputs?|content)|vision)\W+(is |are )?(not |un|only )supported"
    r"|not a multi-?modal|unknown variant .image_url|support image input|required for image input|不支持(图|多模态)",
    re.I,
)
_WORD = re.compile(r"[a-z0-9]+|[^\W_]", re.I)
_SHORT_QUOTE = re.compile(r"""(?<=['"`“‘])[^\W_]+ [^\W_]+(?=\\?['"`”’])""")
_ECHOED_SETTING = re.compile(r"""\b\w+\\?['"]\s*:\s*(?=[\d{]|true)""", re.I)
_LONGEST_ERROR = 20_000


def refused_parameter(error: faults.Fault, request: Request, parameters: dict[str, Any]) -> str | None:
    """Without `max_tokens`, the limit goes as `max_completion_tokens`."""
    if error.statuses.isdisjoint((400, 422)):
        return None
    said = _own_words(str(error)[:_LONGEST_ERROR], f"{request.frame.system}\n{request.message}")
    if faults.TOO_LONG.search(said):
        return None
    return next((name for name in optional_in(parameters) if _REFUSALS[name].search(said)), None)


def refuses_images(error: faults.Fault, request: Request) -> bool:
    """All of them, and not one for its size or content."""
    return bool(_BLIND.search(_own_words(str(error)[:_LONGEST_ERROR], f"{request.frame.system}\n{request.message}")))


def optional_in(parameters: dict[str, Any]) -> list[str]:
    sent = {*parameters, parameters.get("response_format", {}).get("type")}
    return [name for name in _REFUSALS if name in sent]


def _own_words(error: str, prompt: str) -> str:
    """Without what it repeats of the request: any three words in a row, two in quotes, or a setting and its value."""
    said = _WORD.findall(prompt.lower())
    pairs, triples = set(pairwise(said)), set(zip(said, said[1:], said[2:], strict=False))
    error = _ECHOED_SETTING.sub(" ", re.sub(r"\\+[nrt]", " ", error))
    error = _SHORT_QUOTE.sub(lambda quote: "" if tuple(quote[0].lower().split()) in pairs else quote[0], error)
    words, kept = list(_WORD.finditer(error)), list(error)
    for first, middle, last in zip(words, words[1:], words[2:], strict=False):
        if (first[0].lower(), middle[0].lower(), last[0].lower()) in triples:
            kept[first.start() : last.end()] = "…" * (last.end() - first.start())
    return "".join(kept)
