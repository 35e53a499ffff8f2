"""The API is a guest in another program, and leaves its environment, logging and warnings as it found them."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from calibrator.errors import NeedsConsent
from calibrator.listener import Listener

# What litellm and the model libraries set, or are told, while they work.
_VARIABLES = ("LITELLM_", "TIKTOKEN_", "HF_", "TOKENIZERS_", "no_proxy", "NO_PROXY")
_SHARED_LOGGERS = (
    "",
    "asyncio",
    "httpx",
    "httpcore",
    "httpx2",
    "httpcore2",
    "huggingface_hub",
    "LiteLLM",
    "uvicorn.error",
)


@contextmanager
def leaving_no_trace() -> Iterator[None]:
    variables = {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}
    loggers = [(log, log.level, list(log.filters)) for log in map(logging.getLogger, _SHARED_LOGGERS)]
    try:
        with warnings.catch_warnings():
            yield
    finally:
        for name in [name for name in os.environ if name.startswith(_VARIABLES) and name not in variables]:
            del os.environ[name]
        os.environ.update(variables)
        for log, level, filters in loggers:
            log.setLevel(level)
            log.filters = filters


class Warner(Listener):
    def __init__(self, yes: bool = False) -> None:
        self._yes = yes

    def agrees(self, warning: str) -> bool:
        if not self._yes:
            raise NeedsConsent(f"{warning} Pass yes=True to go ahead, or set a budget.")
        return True

    def warning(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)
