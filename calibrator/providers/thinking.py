"""What models that think need of a request, and how much they may write."""

import re
from urllib.parse import urlsplit

from calibrator.core.settings import Judge
from calibrator.providers.prices import listing

# The thinking budget that litellm gives Claude for each `reasoning_effort`.
_CLAUDE_BUDGETS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}


def _claude_budget(judge: Judge) -> int:
    is_claude = judge.provider in ("anthropic", "bedrock", "vertex_ai", "azure_ai") and "claude" in judge.model.lower()
    return _CLAUDE_BUDGETS.get(judge.reasoning_effort or "", 0) if is_claude else 0


def reply_limit(judge: Judge) -> int:
    """Claude refuses a limit that is not above its thinking budget, so there `max_tokens` comes on top of it."""
    budget = _claude_budget(judge)
    if budget < judge.max_tokens or listing(judge).get("supports_adaptive_thinking"):
        return judge.max_tokens
    return budget + judge.max_tokens


def takes_no_temperature(judge: Judge) -> bool:
    """Claude refuses any but 1 while it thinks. Google warns that Gemini 3 and later may loop below 1."""
    if _claude_budget(judge):
        return judge.temperature not in (None, 1)
    return "temperature" not in judge.model_fields_set and bool(re.search(r"gemini-([3-9]|\d\d)\b", judge.model, re.I))


def thinks_beyond_limit(judge: Judge) -> bool:
    """At xAI and Alibaba, `max_tokens` bounds only the answer."""
    host = urlsplit(judge.api_base or "").hostname or ""
    there = judge.provider in ("xai", "dashscope") or host.endswith((".x.ai", ".aliyuncs.com"))
    listed = listing(judge)
    return there and (not listed or bool(listed.get("supports_reasoning")))
