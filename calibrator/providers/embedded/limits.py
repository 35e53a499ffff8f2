"""Refuses what an embedded model cannot read whole."""

from calibrator.core.errors import Unrateable

# Far above English's average of four, so that a huge text is refused without being tokenised.
_MAX_CHARACTERS_PER_TOKEN = 100


def check_characters(model: str, context_tokens: int, text: str) -> None:
    if len(text) > context_tokens * _MAX_CHARACTERS_PER_TOKEN:
        raise _too_long(model, context_tokens, f"{len(text):,} characters")


def check_tokens(model: str, context_tokens: int, tokens: int) -> None:
    if tokens > context_tokens:
        raise _too_long(model, context_tokens, f"{tokens:,} tokens")


def _too_long(model: str, context_tokens: int, size: str) -> Unrateable:
    return Unrateable(
        f"The rubric and the sample come to {size}, and {model} reads at most "
        f"{context_tokens:,} tokens. Shorten one of them, or use another judge."
    )
