"""Calls a model through litellm: any hosted provider, or any OpenAI-compatible server."""

import re
from typing import Any

from calibrator.errors import CalibratorError
from calibrator.judges import faults, weighting
from calibrator.judges.exchange import Exchange
from calibrator.judges.keys import NO_KEY, Keys
from calibrator.judges.prices import listed_price
from calibrator.judges.transport import load_litellm, send
from calibrator.project import Judge
from calibrator.store.replies import Reply, Request

# Parameters that a model can do without, and the words by which a server refuses each.
_OPTIONAL = {
    "temperature": re.compile("temperature", re.I),
    "logprobs": re.compile("logprobs", re.I),
    "json_schema": re.compile(r"response.format|schema|structured.output|grammar|tool.choice", re.I),
    "json_object": re.compile(r"response.format|json", re.I),
}


class HostedModel:
    def __init__(self, judge: Judge, keys: Keys) -> None:
        self.concurrency = judge.concurrency
        self._judge = judge
        self._keys = keys
        self._key = keys.key_for(judge)
        self._litellm = load_litellm()
        self._dropped: frozenset[str] = frozenset()
        # litellm spends a quarter of each call searching for a price that it does not have. Pointing it at one
        # ends the search, and `read` throws that cost away.
        own_server = judge.provider == "openai" and judge.api_base and not judge.reasoning_effort
        self._shortcut = {"base_model": "gpt-4o-mini"} if own_server and listed_price(judge) is None else {}
        if judge.provider not in self._litellm.provider_list:
            raise CalibratorError(
                f"Judge {judge.name!r}: litellm knows no provider {judge.provider!r}. For an "
                f"OpenAI-compatible server, write openai/{judge.model} and give its api_base."
            )
        if self._key is None:
            missing = self._litellm.validate_environment(judge.model)["missing_keys"]
            if needed := [name for name in missing if name.endswith("_API_KEY")]:
                raise keys.missing(judge, needed[-1])

    async def complete(self, request: Request) -> Reply:
        while True:
            dropped = self._dropped
            parameters = self.parameters(request, dropped)
            exchange = Exchange()
            watched = parameters | self._shortcut | {"logger_fn": exchange.watch}
            try:
                response = await send(self._litellm.acompletion, self._judge, watched)
            except Exception as error:  # litellm's errors have no base class of their own
                refused = refused_parameter(error, parameters)
                if refused is None:
                    raise faults.classify(error, self.clean(str(error)), self._judge, self._key != NO_KEY) from None
                self._dropped |= {refused}
            else:
                return self.read(response, exchange, dropped)

    def parameters(self, request: Request, dropped: frozenset[str]) -> dict[str, Any]:
        frame, judge = request.frame, request.frame.judge
        parameters: dict[str, Any] = {
            "model": judge.model,
            "messages": [
                {"role": "system", "content": _cacheable(frame.system) if _marks_cache(judge) else frame.system},
                {"role": "user", "content": request.message},
            ],
            "api_base": judge.api_base,
            "api_key": self._key,
            "api_version": judge.api_version,
            "temperature": None if "temperature" in dropped else judge.temperature,
            "max_tokens": judge.max_tokens,
            "reasoning_effort": judge.reasoning_effort,
            "timeout": judge.timeout,
            # litellm's retries ignore Retry-After and would multiply ours.
            "num_retries": 0,
            "max_retries": 0,
        }
        if judge.logprobs and "logprobs" not in dropped:
            parameters |= {"logprobs": True, "top_logprobs": weighting.ALTERNATIVES}
        if frame.schema and judge.structured_output:
            if "json_schema" not in dropped:
                schema = {"name": "reply", "strict": True, "schema": frame.schema}
                parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
            elif "json_object" not in dropped:
                parameters["response_format"] = {"type": "json_object"}
        return {name: value for name, value in parameters.items() if value is not None}

    def read(self, response: Any, exchange: Exchange, dropped: frozenset[str]) -> Reply:
        content = finish_reason = tokens = None
        if response.choices:
            choice = response.choices[0]
            content = choice.message.content
            tokens = getattr(getattr(choice, "logprobs", None), "content", None)
            # litellm reports a finish reason that it does not know, such as "error", as "stop".
            native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
            finish_reason = "error" if native == "error" else choice.finish_reason
        usage = getattr(response, "usage", None)
        counted = bool(usage and usage.total_tokens)
        return Reply(
            content=content and self.clean(content),
            finish_reason=finish_reason,
            pieces=[(self.clean(text), chances) for text, chances in weighting.pieces(tokens or [])] or None,
            dropped=" ".join(sorted(dropped)),
            prompt_tokens=usage.prompt_tokens if usage and counted else None,
            completion_tokens=usage.completion_tokens if usage and counted else None,
            cost=response._hidden_params.get("response_cost") if counted and not self._shortcut else None,
            model=exchange.model and self.clean(exchange.model),
            sent=exchange.sent,
        )

    def clean(self, text: str) -> str:
        """Without keys, and without the lone surrogates that SQLite refuses."""
        return self._keys.scrub(text).encode(errors="replace").decode()


def refused_parameter(error: Exception, parameters: dict[str, Any]) -> str | None:
    if getattr(error, "status_code", None) not in (400, 422) or faults.TOO_LONG.search(str(error)):
        return None
    sent = {*parameters, parameters.get("response_format", {}).get("type")}
    return next((name for name, words in _OPTIONAL.items() if name in sent and words.search(str(error))), None)


def _marks_cache(judge: Judge) -> bool:
    """Claude caches a prompt's start only where it is marked. Other providers cache it unasked."""
    return judge.provider in ("anthropic", "bedrock", "vertex_ai", "openrouter") and "claude" in judge.model.lower()


def _cacheable(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
