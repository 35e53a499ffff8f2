"""What a request may cost, worked out without importing litellm."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from calibrator.project import Judge, Price
from calibrator.store.replies import Request

TOKENS_A_VERDICT = 70
"""A guess at a reason and its score, until the store shows what this judge writes."""
_OVERHEAD_TOKENS = 12


@cache
def _listed_prices() -> dict[str, Any]:
    spec = find_spec("litellm")
    path = Path(spec.origin or "" if spec else "").with_name("model_prices_and_context_window_backup.json")
    return json.loads(path.read_bytes()) if path.exists() else {}


def price_of(judge: Judge) -> Price | None:
    """The judge's own price, or else the one in the list that litellm ships. None means unknown."""
    if judge.price or not judge.is_chat:
        return judge.price or Price(input=0, output=0)
    return listed_price(judge)


def listed_price(judge: Judge, suffix: str = "") -> Price | None:
    bare = _listed_prices().get(judge.model.split("/", 1)[1], {})
    listed = _listed_prices().get(judge.model) or (bare if bare.get("litellm_provider") == judge.provider else {})
    prompt, reply = (listed.get(f"{side}_cost_per_token{suffix}") for side in ("input", "output"))
    return None if prompt is None or reply is None else Price(input=prompt * 1e6, output=reply * 1e6)


def _prompt(request: Request) -> str:
    frame = request.frame
    return frame.system + request.message + (frame.schema_text if frame.judge.structured_output else "")


def likely_tokens(text: str) -> int:
    """About four ASCII characters to a token, and about one Chinese character or two Russian letters."""
    return round(len(text) / 4.2 + (len(text.encode()) - len(text)) * 0.3)


def likely_prompt_tokens(request: Request) -> int:
    return likely_tokens(_prompt(request)) + _OVERHEAD_TOKENS


def most_tokens(request: Request) -> tuple[int, int]:
    """Of the prompt and of the reply. No tokenizer gives more than a token a byte."""
    return len(
        _prompt(request).encode()
    ) + _OVERHEAD_TOKENS, 1 if request.frame.labels else request.frame.judge.max_tokens
