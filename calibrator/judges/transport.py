"""Carries a request through litellm."""

import logging
import os
from collections.abc import Awaitable, Callable
from typing import Any

from calibrator.project import Judge


def load_litellm() -> Any:
    """Imports litellm, which takes seconds, with its own downloads and its search for a .env turned off."""
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    import litellm

    # It would log each call, prompts included, to standard output. Its errors reach us as exceptions.
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    litellm.suppress_debug_info = True
    return litellm


async def send(call: Callable[..., Awaitable[Any]], judge: Judge, parameters: dict[str, Any]) -> Any:
    """`call` is one of litellm's functions."""
    return await call(**parameters)
