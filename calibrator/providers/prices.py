"""What a request may cost, worked out without importing litellm."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from calibrator.core.images import without_images
from calibrator.core.request import Request
from calibrator.core.settings import Judge, Price
from calibrator.providers.image_tokens import likely_image_tokens, most_image_tokens

TOKENS_AN_OUTCOME = 70
"""A guess at a reason and its score, until the store shows what this judge writes."""
_OVERHEAD_TOKENS = 12


def _price_list() -> bytes:
    spec = find_spec("litellm")
    path = Path(spec.origin or "" if spec else "").with_name("model_prices_and_context_window_backup.json")
    return path.read_bytes() if path.exists() else b"{}"


@cache
def _listed_prices() -> dict[str, Any]:
    return dict(json.loads(_price_list()))


def price_of(judge: Judge) -> Price | None:
    """The judge's own price, or else the one in the list that litellm ships. None means unknown."""
    if judge.price or not judge.can.bill:
        return judge.price or Price(input=0, output=0)
    return listed_price(judge)


def listing(judge: Judge) -> dict[str, Any]:
    """The model's entry in litellm's list, which files some under a bare name. Empty if it has none."""
    return _listing(judge.model)


@cache
def _listing(model: str) -> dict[str, Any]:
    provider = model.split("/", 1)[0]
    if provider == "bedrock":
        model = re.sub("/(converse|invoke)/", "/", model)
    # Searching the list takes a twentieth of the time of parsing it, and a model of one's own is seldom there.
    text = _price_list()
    if not any(json.dumps(name).encode() in text for name in (model, model.split("/", 1)[1])):
        return {}
    bare = _listed_prices().get(model.split("/", 1)[1], {})
    # As in bedrock_converse and vertex_ai-language-models.
    owner = re.sub("_converse$|-.*-models$", "", bare.get("litellm_provider", ""))
    return _listed_prices().get(model) or (bare if owner == provider else {})


def listed_price(judge: Judge, suffix: str = "", *, prompt_tokens: int = 0, thinking: bool = False) -> Price | None:
    """Some models cost more for a long prompt, and some for a reply with `thinking`."""
    if not (listed := listing(judge)):
        return None
    tiers = sorted((t for t in listed.get("tiered_pricing", ()) if "range" in t), key=lambda tier: tier["range"][0])
    for tier in tiers:
        if tier is tiers[0] or prompt_tokens > tier["range"][0]:
            listed = listed | tier
    steps = [
        int(step[1])
        for key in listed
        if (step := re.fullmatch(rf"input_cost_per_token_above_(\d+)k_tokens{suffix}", key))
    ]
    step_reached = max((step for step in steps if prompt_tokens > step * 1000), default=None)
    above = f"_above_{step_reached}k_tokens" if step_reached else ""
    prompt, reply = (
        listed.get(f"{side}_cost_per_token{above}{suffix}", listed.get(f"{side}_cost_per_token{suffix}"))
        for side in ("input", "output")
    )
    if prompt is None or reply is None:
        return None
    if thinking:
        reply = max(reply, listed.get("output_cost_per_reasoning_token", 0))
    return Price(input=prompt * 1e6, output=reply * 1e6)


def listed_cost(judge: Judge, prompt: int, written: int, *, cached: float, thinking: bool) -> float | None:
    """`cached` are those of the prompt's tokens that the provider had read before."""
    if (price := listed_price(judge, prompt_tokens=prompt, thinking=thinking)) is None:
        return None
    rereading: float = listing(judge).get("cache_read_input_token_cost", price.input / 1e6)
    return price.cost(prompt - cached, written) + cached * rereading


def _prompt(request: Request) -> str:
    frame = request.frame
    return without_images(frame.system + request.message) + (frame.schema_text if frame.judge.structured_output else "")


def likely_tokens(text: str) -> int:
    """About four ASCII characters to a token, and about one Chinese character or two Russian letters."""
    return round(len(text) / 4.2 + (len(text.encode()) - len(text)) * 0.3)


def likely_prompt_tokens(request: Request) -> int:
    images = sum(likely_image_tokens(request.frame.judge, image) for image in request.images)
    return likely_tokens(_prompt(request)) + images + _OVERHEAD_TOKENS


def most_prompt_tokens(request: Request) -> int:
    """No tokenizer gives more than a token a byte."""
    images = sum(most_image_tokens(request.frame.judge, image) for image in request.images)
    return len(_prompt(request).encode()) + images + _OVERHEAD_TOKENS
