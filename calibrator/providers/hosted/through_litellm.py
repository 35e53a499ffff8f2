"""Carries a request through litellm, which speaks each provider's own form."""

import logging
import os
import warnings
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from calibrator.core.errors import CalibratorError
from calibrator.core.settings import Judge
from calibrator.providers.hosted.exchange import Exchange
from calibrator.providers.hosted.wire import Limits
from calibrator.providers.identity import is_this_machine
from calibrator.providers.keys import Keys

_ALWAYS_EXEMPT = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def load_litellm() -> Any:
    """Imports litellm, which takes seconds, with its own downloads and its search for a .env turned off."""
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    _keep_this_machine_off_proxies()
    import litellm

    # It would log each call, prompts included, to standard output. Its errors reach us as exceptions.
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    litellm.suppress_debug_info = True
    warnings.filterwarnings("ignore", "Pydantic serializer warnings")  # They quote the reply.
    return litellm


def _keep_this_machine_off_proxies(*other_names: str) -> None:
    """A proxy would read the samples and the key, and then look for the server on its own machine."""
    from urllib.request import getproxies_environment

    proxies = getproxies_environment()
    exempt = proxies.pop("no", "")
    # Set without a proxy, the variable would make Python ignore the proxy settings of macOS and Windows.
    if proxies and exempt != "*":
        hosts = dict.fromkeys([*filter(None, exempt.split(",")), *_ALWAYS_EXEMPT, *other_names])
        os.environ["no_proxy"] = ",".join(hosts)  # the lower-case name wins


def keep_off_proxies(judge: Judge) -> None:
    """If its server is on this machine under a rarer name, such as 127.0.0.2."""
    host = urlsplit(judge.api_base or "").hostname or "localhost"
    if host not in _ALWAYS_EXEMPT and is_this_machine(host):
        _keep_this_machine_off_proxies(host)


class ThroughLitellm:
    def __init__(self, judge: Judge, keys: Keys) -> None:
        self._judge = judge
        key = keys.key_for(judge)
        self._litellm = load_litellm()
        if judge.provider not in self._litellm.provider_list:
            raise CalibratorError(
                f"Judge {judge.name!r}: litellm knows no provider {judge.provider!r}. For an "
                f"OpenAI-compatible server, write openai/{judge.model} and give its api_base."
            )
        if key is None:
            missing = self._litellm.validate_environment(judge.model)["missing_keys"]
            if needed := [name for name in missing if name.endswith("_API_KEY")]:
                raise keys.missing(judge, needed[-1])
        place = {"model": judge.model, "api_base": judge.api_base, "api_key": key, "api_version": judge.api_version}
        self._options: dict[str, Any] = {name: value for name, value in place.items() if value is not None}
        # litellm's retries ignore Retry-After and would multiply ours.
        self._options |= {"timeout": judge.timeout, "num_retries": 0, "max_retries": 0}

    async def chat(self, parameters: dict[str, Any], has_images: bool) -> Exchange:
        return await self._send(self._litellm.acompletion, parameters, has_images)

    async def embed(self, texts: list[str]) -> Exchange:
        return await self._send(self._litellm.aembedding, {"input": texts}, has_images=False)

    async def _send(self, call: Callable[..., Any], parameters: dict[str, Any], has_images: bool) -> Exchange:
        from calibrator.providers.hosted.watch import watching

        keep_off_proxies(self._judge)
        exchange = Exchange()
        with watching(Limits.of(self._judge, parameters), has_images) as watch:
            try:
                response = await call(**self._options, **parameters, logger_fn=exchange.watch)
            except Exception as error:  # litellm's errors have no base class of their own
                if (body := watch.completion_in_blocks()) is None:
                    raise watch.explain(error) from None
                return Exchange(exchange.request, body, body)
        exchange.answer = response.model_dump(warnings=False)
        exchange.cost = response._hidden_params.get("response_cost")
        return exchange
