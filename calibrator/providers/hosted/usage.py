"""The tokens and dollars that a reply used. Providers differ in what their counts leave out."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

from calibrator.core.settings import Judge
from calibrator.providers.hosted.exchange import Exchange
from calibrator.providers.prices import listed_cost

_FREE = ("ollama", "ollama_chat", "lm_studio", "llamafile")


class Usage(NamedTuple):
    prompt_tokens: int
    completion_tokens: int
    """With any reasoning."""
    tokens_read: int
    """The prompt's tokens, with any cached ones that `prompt_tokens` leaves out."""
    cost: float | None


def usage_of(judge: Judge, exchange: Exchange) -> Usage | None:
    """None if the server counted nothing."""
    body = exchange.response
    prompt, written, total = (
        int(_number(exchange.answer, "usage", f"{part}_tokens") or 0) for part in ("prompt", "completion", "total")
    )
    if not (total := total or prompt + written):
        return None
    # Anthropic's fields count beside the prompt's tokens. OpenAI's field counts among them, if it can.
    beside = sum(_number(body, "usage", f"cache_{use}_input_tokens") or 0 for use in ("read", "creation"))
    among = _number(body, "usage", "prompt_tokens_details", "cached_tokens") or _number(
        body, "prompt_eval_cached_count"
    )
    cached = int(beside or (among if among and among > prompt else 0))
    if _number(body, "usage", "input_tokens") is not None and _number(body, "usage", "prompt_tokens") is None:
        cached = 0  # Anthropic's own form, which litellm has added up.

    # xAI, and Gemini behind OpenAI's form, bill reasoning that shows only in the total or in the details.
    surplus = total - prompt - written
    reasoning = int(_number(body, "usage", "completion_tokens_details", "reasoning_tokens") or 0)
    unlisted = max(surplus - cached if surplus >= cached else surplus, reasoning if reasoning > written else 0, 0)
    written += unlisted

    cost = _billed(judge, body)
    # litellm prices many models that it does not know at 0.
    if cost is None and not unlisted and (exchange.cost or judge.provider in _FREE):
        cost = exchange.cost
    if cost is None:
        cost = listed_cost(judge, prompt, written, cached=0 if cached else among or 0, thinking=bool(unlisted))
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
        if body is None:
            return None
    with suppress(TypeError, ValueError):
        return number if math.isfinite(number := float(body)) else None
    return None
