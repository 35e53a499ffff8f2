"""Reads a chat completion in OpenAI's form: a server's own, litellm's translation, or a line of a batch."""

import math
import re
from typing import Any, NamedTuple

from calibrator.core.request import Piece
from calibrator.providers.hosted.faults import Fault

ALTERNATIVES = 10

_THINKING = re.compile(r"\A<(think|thinking|budget:thinking)>.*?</\1>", re.S)
# Gateways pass on each provider's own word. Any other means that the model finished.
_FINISHES = {
    "length": "length max_tokens model_length model_context_window_exceeded",
    "content_filter": "content_filter content_filtered sensitive refusal guardrail_intervened error_toxic safety "
    "recitation blocklist prohibited_content spii image_safety",
    "error": "error abort network_error insufficient_system_resource",  # OpenRouter, vLLM, Zhipu, DeepSeek
}
_FINISH_OF = {word: finish for finish, words in _FINISHES.items() for word in words.split()}


class Choice(NamedTuple):
    content: str | None = None
    finish_reason: str | None = None
    pieces: list[Piece] | None = None


def choice_in(completion: Any) -> Choice:
    try:
        return _read(completion["choices"][0]) if completion["choices"] != [] else Choice()
    except (LookupError, TypeError, AttributeError):
        raise Fault("its reply is not a chat completion") from None


def _read(choice: Any) -> Choice:
    content = choice["message"].get("content")
    if isinstance(content, list):
        content = "".join(block["text"] for block in content if block["type"] == "text")
    content = content if content is None else _THINKING.sub("", content)
    return Choice(content, _finish(choice), _pieces(choice.get("logprobs")))


def _finish(choice: Any) -> str:
    # litellm reports a finish reason that it does not know, such as "error", as "stop", and keeps the word aside.
    native = (choice.get("provider_specific_fields") or choice).get("native_finish_reason")
    stated, meant = (_FINISH_OF.get(str(word).lower(), "stop") for word in (choice.get("finish_reason"), native))
    return meant if meant == "error" else stated


def _pieces(logprobs: Any) -> list[Piece] | None:
    """A reply's text, in which only the tokens that are numbers keep their alternatives."""
    kept: list[Piece] = []
    try:
        for token in logprobs["content"]:
            if (text := token["token"]).strip().isdecimal():
                kept.append((text, _chances(token.get("top_logprobs") or [])))
            elif kept and kept[-1][1] is None:
                kept[-1] = (kept[-1][0] + text, None)
            else:
                kept.append((text, None))
    except (LookupError, TypeError, AttributeError, OverflowError):
        return None  # The text was paid for, and can do without them.
    return kept


def _chances(alternatives: list[dict[str, Any]]) -> dict[str, float]:
    chances: dict[str, float] = {}
    for other in alternatives:
        # JSON cannot spell the logarithm of 0, so some servers write null.
        label, chance = other["token"].strip(), 0 if other["logprob"] is None else math.exp(other["logprob"])
        chances[label] = chances.get(label, 0) + chance
    return chances
