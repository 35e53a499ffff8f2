"""Model families. Judges of one family share blind spots, so their agreement says less."""

import re
from collections.abc import Container

from calibrator.core.settings import Judge
from calibrator.providers.embedded.catalog import MODELS

_FAMILIES = {
    "GPT": r"gpt|\bo[1-9]\b",
    "Claude": "claude",
    "Gemini": "gemini|gemma",
    "DeepSeek": "deepseek",
    "Qwen": "qwen|qwq",
    "Llama": "llama",
    "Mistral": "mi[sx]tral|ministral|magistral",
    "Grok": "grok",
    "Kimi": "kimi|moonshot",
    "GLM": "glm",
    "Phi": r"\bphi",
    "Granite": "granite",
    "SmolLM": "smollm",
}

# A mid-priced model for each provider's key, one family each. Each name is dated or, where the provider has no
# dated names, gives a version: an alias can change its model under the stored replies.
DEFAULT_MODELS = {
    "OPENAI_API_KEY": Judge(name="gpt", model="openai/gpt-5.4-mini-2026-03-17"),
    "ANTHROPIC_API_KEY": Judge(name="claude", model="anthropic/claude-haiku-4-5-20251001"),
    "GEMINI_API_KEY": Judge(name="gemini", model="gemini/gemini-3.5-flash"),
    "DEEPSEEK_API_KEY": Judge(name="deepseek", model="deepseek/deepseek-v4-pro"),
    "DASHSCOPE_API_KEY": Judge(name="qwen", model="dashscope/qwen3.7-plus-2026-05-26"),
    "MISTRAL_API_KEY": Judge(name="mistral", model="mistral/mistral-small-2603"),
    "MOONSHOT_API_KEY": Judge(name="kimi", model="moonshot/kimi-k2.6"),
    "XAI_API_KEY": Judge(name="grok", model="xai/grok-4.3"),
}
EMBEDDED_JUDGES = [
    Judge(name="flan-t5", model="embedded/flan-t5-base"),
    Judge(name="smollm2", model="embedded/smollm2-360m"),
]
CAPABLE_EMBEDDED_JUDGES = [
    Judge(name="granite", model="embedded/granite-3.3-2b"),
    Judge(name="smollm3", model="embedded/smollm3-3b"),
]
NO_KEY_OFFER = (
    f"With no key, use {' and '.join(judge.model for judge in CAPABLE_EMBEDDED_JUDGES)}. They run on this machine, in "
    f"16 GB of memory, after a download of {sum(MODELS[j.model].download_gb for j in CAPABLE_EMBEDDED_JUDGES):.1f} GB."
)


def family(judge: Judge) -> str:
    """A model of no known family is its own."""
    model = judge.model.rsplit("/", 1)[-1].lower()
    return next((name for name, pattern in _FAMILIES.items() if re.search(pattern, model)), model)


def without_a_key(judge: Judge) -> str:
    """The other way out, for a judge that lacks its key. `openai/` also names models on servers of one's own."""
    is_homeless = judge.provider == "openai" and not judge.api_base and family(judge) != "GPT"
    return "If it runs on a server of your own, give its api_base instead." if is_homeless else NO_KEY_OFFER


def judges_for(keys: Container[str]) -> list[Judge]:
    return [judge for key, judge in DEFAULT_MODELS.items() if key in keys]
