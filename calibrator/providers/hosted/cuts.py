"""Whether a server read only part of a prompt. Ollama drops what does not fit, and answers as if all were well.

The only sign is its count of tokens: the size of its window or, in later versions, half of that and two more.
"""

import re

from calibrator.core.request import Request

PROMPT_CUT = "prompt_cut"
"""The `finish_reason` of a reply to a prompt that was cut."""

_SMALLEST_WINDOW = 500
_USUAL_WINDOW = 2000
_SLACK_TOKENS = 8
_MARGIN = 1.15
"""For tokenizers that join more than `fewest_tokens` allows for."""

_DENSE = "\u3040-\u30ff\u3400-\u9fff"
_MARKS = r"!-/:-@\[-`{-~\u2000-\u2bff\u3000-\u303f\uff00-\uff20"
_PIECE = re.compile(
    rf"[{_DENSE}]{{1,2}}|\d{{1,3}}|[{_MARKS}]?(?:[a-zA-Z]{{1,14}}|[^\s\d{_MARKS}{_DENSE}]{{1,7}})|[{_MARKS}]+"
)
_REPEATS = re.compile(r"(\D{1,4}?)\1{2,}")


def fewest_tokens(text: str) -> int:
    """What even a tokenizer made for the language needs: a token for each word, run of marks, three digits or two
    Chinese characters. White space and runs such as "hahaha" can be nearly free."""
    return len(_PIECE.findall(_REPEATS.sub(lambda run: run[0] if " " in run[1] else run[1], text)))


def prompt_was_cut(request: Request, tokens_read: int) -> bool:
    """`tokens_read` includes those from a cache, where the server tells of them."""
    system, message = request.frame.system, request.message
    # Some servers do not count at all, but report a quarter of the characters.
    guessed = abs(tokens_read - (len(system) + len(message)) / 4) <= _SLACK_TOKENS
    if tokens_read < _SMALLEST_WINDOW or guessed:
        return False
    if _fills_a_window(tokens_read):
        # The first count is the quicker, and settles nearly every case.
        text, most = f"{system}\n{message}", tokens_read * _MARGIN
        return len(_PIECE.findall(text)) > most and fewest_tokens(text) > most
    # Any other count may leave out a cached rubric, so it must fall far short of the sample alone.
    return _USUAL_WINDOW <= tokens_read < len(message) / 8 and tokens_read < fewest_tokens(message) / 2


def _fills_a_window(tokens: int) -> bool:
    near_a_power_of_two = any(abs(tokens - 2**power) <= _SLACK_TOKENS for power in range(9, 21))
    whole = tokens % 1024 == 0 or tokens % 1000 == 0
    half = tokens % 512 == 2 or tokens % 500 == 2
    return near_a_power_of_two or (tokens >= _USUAL_WINDOW and (whole or half))
