"""The bodies that really passed to and from a server. litellm alters parameters, and renames the model."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

# Where Gemini, Bedrock and Ollama keep their sampling parameters, and where OpenAI's client keeps the unusual ones.
_SECTIONS = ("generationConfig", "inferenceConfig", "additionalModelRequestFields", "options", "extra_body")
_SPELLINGS = {
    "temperature": ("temperature",),
    "top_p": ("top_p", "topP"),
    "max_tokens": (
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "max_new_tokens",
        "maxTokens",
        "maxOutputTokens",
        "num_predict",
    ),
    "reasoning_effort": ("reasoning_effort",),
    "thinking": ("thinking", "thinkingConfig", "think", "reasoning"),
}


@dataclass
class Exchange:
    """Either body is empty if litellm does not show it."""

    request: dict[str, Any] = field(default_factory=dict)
    response: dict[str, Any] = field(default_factory=dict)
    answer: dict[str, Any] = field(default_factory=dict)
    """The response in OpenAI's form."""
    cost: float | None = None
    """As litellm works it out."""

    def watch(self, details: dict[str, Any]) -> None:
        """litellm's `logger_fn`, which it calls before and after it sends."""
        if details.get("log_event_type") == "pre_api_call":
            self.request = _as_object(details["additional_args"].get("complete_input_dict"))
        else:
            self.response = _as_object(details.get("original_response")) or self.response

    @property
    def model(self) -> str | None:
        name = self.response.get("model") or self.response.get("modelVersion")
        return name if name and isinstance(name, str) else None

    @property
    def sampling(self) -> dict[str, Any]:
        """The parameters sent, under one name each whatever the provider calls them."""
        flat = dict(self.request)
        for section in _SECTIONS:
            flat |= self.request.get(section) or {}
        return {name: flat[s] for name, spellings in _SPELLINGS.items() for s in spellings if flat.get(s) is not None}

    @property
    def sent(self) -> str | None:
        return json.dumps(self.sampling, sort_keys=True, default=str) if self.request else None


def _as_object(body: object) -> dict[str, Any]:
    if isinstance(body, str):
        with suppress(ValueError):
            body = json.loads(body)
    return dict(body) if isinstance(body, dict) else {}
