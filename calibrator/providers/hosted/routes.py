"""How a request travels: directly to a server of one's own, or through litellm to a named provider."""

import re
from typing import Any, Protocol

from calibrator.core.settings import Judge
from calibrator.providers.hosted.exchange import Exchange
from calibrator.providers.hosted.through_litellm import ThroughLitellm
from calibrator.providers.identity import has_own_address
from calibrator.providers.keys import Keys

# OpenAI's models that need other parameters, another name or another endpoint, which litellm keeps track of.
_REWRITTEN = re.compile(
    r"gpt-[5-9]|(^|/)(o\d(-|$)|responses/|chat_completions/)|^(gpt|chat|codex)-.*latest$"
    r"|^gpt-(4|3\.5-turbo-(16k|instruct.*))$|^(ft:)?(davinci|babbage)-002|^computer-use"
)


class Route(Protocol):
    """Each call gets one try, and raises a Fault if it fails."""

    async def chat(self, parameters: dict[str, Any], has_images: bool) -> Exchange: ...

    async def embed(self, texts: list[str]) -> Exchange: ...


def goes_direct(judge: Judge) -> bool:
    provider, name = judge.model.split("/", 1)
    return provider == "openai" and has_own_address(judge) and not _REWRITTEN.search(name)


def route_to(judge: Judge, keys: Keys) -> Route:
    if not goes_direct(judge):
        return ThroughLitellm(judge, keys)
    from calibrator.providers.hosted.direct import Direct

    return Direct(judge, keys)
