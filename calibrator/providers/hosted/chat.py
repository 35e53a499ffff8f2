"""Calls a chat model: any hosted provider, or any OpenAI-compatible server."""

from typing import Any

from calibrator.core.errors import CalibratorError
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Judge
from calibrator.providers.hosted import faults
from calibrator.providers.hosted.completion import ALTERNATIVES, choice_in
from calibrator.providers.hosted.content import messages
from calibrator.providers.hosted.cuts import PROMPT_CUT, prompt_was_cut
from calibrator.providers.hosted.exchange import Exchange
from calibrator.providers.hosted.refusals import optional_in, refused_parameter, refuses_images
from calibrator.providers.hosted.routes import route_to
from calibrator.providers.hosted.usage import usage_of
from calibrator.providers.keys import NO_KEY, Keys
from calibrator.providers.thinking import reply_limit, takes_no_temperature


class HostedBackend:
    def __init__(self, judge: Judge, keys: Keys) -> None:
        self.concurrency = judge.concurrency
        self._judge = judge
        self._keys = keys
        self._key = keys.key_for(judge)
        self._route = route_to(judge, keys)
        self._dropped: frozenset[str] = frozenset()
        self._accepted: set[str] = set()
        self._has_seen = False

    async def complete(self, request: Request) -> Reply:
        unwanted = {"temperature"} if takes_no_temperature(request.frame.judge) else set()
        refusals: set[str] = set()
        while True:
            dropped = self._dropped | unwanted | refusals
            parameters = self.parameters(request, dropped)
            try:
                exchange = await self._route.chat(parameters, bool(request.files))
                reply = self.read(exchange, dropped, request)
            except faults.Fault as error:
                if request.files and not self._has_seen and refuses_images(error, request):
                    raise CalibratorError(
                        f"Judge {self._judge.name!r} ({self._judge.model}) cannot see images: "
                        f"{faults.gist(self.clean(str(error)))}. Choose a model that can."
                    ) from None
                refused = refused_parameter(error, request, parameters)
                if refused is None:
                    raise self.classify(error) from None
                refusals.add(refused)
            else:
                # Later calls go without a parameter only if that helped, and the server has never taken it.
                self._dropped |= refusals - self._accepted
                self._has_seen |= bool(request.files)
                self._accepted.update(optional_in(parameters))
                return reply

    def classify(self, error: faults.Fault) -> Exception:
        return faults.classify(error, self.clean(str(error)), self._judge, self._key != NO_KEY)

    def parameters(self, request: Request, dropped: frozenset[str]) -> dict[str, Any]:
        frame, judge = request.frame, request.frame.judge
        parameters: dict[str, Any] = {
            "messages": messages(request),
            "temperature": None if "temperature" in dropped else judge.temperature,
            "max_completion_tokens" if "max_tokens" in dropped else "max_tokens": reply_limit(judge),
        }
        if frame.schema and judge.structured_output:
            if "json_schema" not in dropped:
                schema = {"name": "reply", "strict": True, "schema": frame.schema}
                parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
            elif "json_object" not in dropped:
                parameters["response_format"] = {"type": "json_object"}
        if judge.logprobs and "logprobs" not in dropped:
            parameters |= {"logprobs": True, "top_logprobs": ALTERNATIVES}
        parameters["reasoning_effort"] = judge.reasoning_effort
        if judge.provider == "azure" and judge.reasoning_effort:
            # A deployment's name need not tell litellm that its model reasons.
            parameters["allowed_openai_params"] = ["reasoning_effort"]
        return {name: value for name, value in parameters.items() if value is not None}

    def read(self, exchange: Exchange, dropped: frozenset[str], request: Request | None = None) -> Reply:
        """A batch's results come without their `request`. Batch services refuse a long prompt, and never cut it."""
        content, finish_reason, pieces = choice_in(exchange.answer)
        usage = usage_of(self._judge, exchange)
        if usage and request:
            if prompt_was_cut(request, usage.tokens_read):
                finish_reason = PROMPT_CUT
            elif self._judge.provider == "ollama" and usage.completion_tokens >= request.frame.judge.max_tokens:
                finish_reason = "length"  # On this route litellm says "stop", whatever Ollama said.
        return Reply(
            content=content and self.clean(content),
            finish_reason=finish_reason,
            pieces=[(self.clean(text), chances) for text, chances in pieces or []] or None,
            dropped=" ".join(sorted(dropped)),
            prompt_tokens=usage.prompt_tokens if usage else None,
            completion_tokens=usage.completion_tokens if usage else None,
            cost=usage.cost if usage else None,
            model=exchange.model and self.clean(exchange.model),
            sent=exchange.sent,
        )

    def clean(self, text: str) -> str:
        """Without keys, and without the lone surrogates that SQLite refuses."""
        return self._keys.scrub(text).encode(errors="replace").decode()
