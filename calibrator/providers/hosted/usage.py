"""The tokens and dollars that a reply used. Providers differ in what their counts leave out."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from calibrator.core.request import Piece
from calibrator.core.settings import Judge
from calibrator.providers.prices import listed_price

_FREE = ("ollama", "ollama_chat", "lm_studio", "llamafile")


class Usage(NamedTuple):
    prompt_tokens: int
    completion_tokens: int
    """With any reasoning."""
    tokens_read: int
    """The prompt's tokens, with any cached ones that `prompt_tokens` leaves out."""
    cost: float | None


def usage_of(judge: Judge, counts: Any, body: dict[str, Any], litellm_cost: float | None) -> Usage | None:
    """`counts` are litellm's, and `body` is the server's own response. None if the server counted nothing."""
    if not (counts and counts.total_tokens):
        return None
    prompt, written = counts.prompt_tokens or 0, counts.completion_tokens or 0
    # Anthropic's fields count beside the prompt's tokens. OpenAI's field counts among them, if it can.
    beside = sum(_number(body, "usage", f"cache_{use}_input_tokens") or 0 for use in ("read", "creation"))
    among = _number(body, "usage", "prompt_tokens_details", "cached_tokens") or _number(
        body, "prompt_eval_cached_count"
    )
    cached = int(beside or (among if among and among > prompt else 0))
    if _number(body, "usage", "input_tokens") is not None and _number(body, "usage", "prompt_tokens") is None:
        cached = 0  # Anthropic's own form, which litellm has added up.

    # xAI, and Gemini behind OpenAI's form, bill reasoning that shows only in the total or in the details.
    surplus = counts.total_tokens - prompt - written
    reasoning = int(_number(body, "usage", "completion_tokens_details", "reasoning_tokens") or 0)
    unlisted = max(surplus - cached if surplus >= cached else surplus, reasoning if reasoning > written else 0, 0)
    written += unlisted

    cost = _billed(judge, body)
    if cost is None and unlisted:
        price = listed_price(judge, prompt_tokens=prompt, thinking=True)
        cost = price.cost(prompt, written) if price else None
    elif cost is None:
        # litellm prices many models that it does not know at 0.
        cost = litellm_cost if litellm_cost or judge.provider in _FREE else None
    return Usage(prompt, written, prompt + cached, cost)


def _billed(judge: Judge, body: dict[str, Any]) -> float | None:
    """OpenRouter states its charge. With the user's own key that is only a fee, and the provider bills the rest."""
    charge = _number(body, "usage", "cost")
    upstream = _number(body, "usage", "cost_details", "upstream_inference_cost")
    if charge is None or (upstream is None and judge.provider != "openrouter"):
        return None
    # Without the user's key, the upstream cost is a part of the charge.
    own_key = body["usage"].get("is_byok", (upstream or 0) > charge)
    if own_key:
        return charge + upstream if upstream else None
    return charge


def _number(body: Any, *path: str) -> float | None:
    for key in path:
        body = body.get(key) if isinstance(body, dict) else None
    return body if isinstance(body, int | float) else None


ALTERNATIVES = 10


def pieces(tokens: Iterable[Any]) -> list[Piece]:
    """A reply's text, in which only the tokens that are numbers keep their alternatives."""
    kept: list[Piece] = []
    for token in tokens:
        if token.token.strip().isdecimal():
            chances: dict[str, float] = {}
            for other in token.top_logprobs or []:
                chances[other.token.strip()] = chances.get(other.token.strip(), 0) + math.exp(other.logprob)
            kept.append((token.token, chances))
        elif kept and kept[-1][1] is None:
            kept[-1] = (kept[-1][0] + token.token, None)
        else:
            kept.append((token.token, None))
    return kept
