"""A provider's file and batch calls, through litellm: OpenAI's, Azure's, and those of compatible servers."""

import gc
import io
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import IO, Any

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.request import Frame, Reply, Request
from calibrator.core.settings import Judge, Price
from calibrator.providers.hosted.chat import HostedBackend
from calibrator.providers.hosted.exchange import Exchange
from calibrator.providers.hosted.faults import Fault
from calibrator.providers.hosted.refusals import refused_parameter
from calibrator.providers.hosted.through_litellm import keep_off_proxies, load_litellm
from calibrator.providers.keys import Keys
from calibrator.providers.prices import listed_price, price_of

TRANSFER_SECONDS = 600
FILE_CHECKS, SECONDS_BETWEEN_FILE_CHECKS = 150, 2
_BYTES_WORTH_FREEING = 200_000
_BODY_FIELDS = (
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
    "allowed_openai_params",
    "logprobs",
    "top_logprobs",
    "response_format",
)


def may_have_service(judge: Judge) -> bool:
    """Without an address, litellm would send these providers' batches, and their keys, to OpenAI."""
    elsewhere = judge.provider in ("azure", "hosted_vllm", "litellm_proxy")
    return judge.provider == "openai" or (elsewhere and judge.api_base is not None)


def batch_price(judge: Judge, prompt_tokens: int = 0) -> Price | None:
    """No discount is assumed: it comes from litellm's list, and never applies to a price that the user gave."""
    if judge.price or not judge.can.bill:
        return price_of(judge)
    discounted = listed_price(judge, "_batches", prompt_tokens=prompt_tokens) if may_have_service(judge) else None
    return discounted or listed_price(judge, prompt_tokens=prompt_tokens)


def _free_earlier_files(latest_bytes: int) -> None:
    """The HTTP client's reference cycles keep each file's bytes, and Python collects those too seldom."""
    if latest_bytes > _BYTES_WORTH_FREEING:
        gc.collect()


class ServiceError(CalibratorError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message, Remedy.RESUME)
        self.status = status


class BatchService:
    def __init__(self, judge: Judge, keys: Keys) -> None:
        self._judge = judge
        self._model = HostedBackend(judge, keys)
        self._key = keys.key_for(judge)
        self._litellm = load_litellm()
        self._url = "/chat/completions" if judge.provider == "azure" else "/v1/chat/completions"
        # As for a live call, litellm resolves its own aliases, such as gpt-mini-latest.
        self._name = self._litellm.get_llm_provider(judge.model, api_base=judge.api_base, api_key=self._key)[0]
        self._options: dict[tuple[Frame, frozenset[str]], dict[str, Any]] = {}

    def error(self, problem: str, way_out: str, status: int | None = None) -> ServiceError:
        who = f"The batch service of judge {self._judge.name!r} ({self._judge.model})"
        said = " ".join(self._model.clean(problem).split())[:500].rstrip(".")
        return ServiceError(f"{who} {said}. {way_out}", status)

    def _call(self, function: str, doing: str, **arguments: Any) -> Any:
        judge = self._judge
        keep_off_proxies(judge)
        try:
            return getattr(self._litellm, function)(
                custom_llm_provider="azure" if judge.provider == "azure" else "openai",
                # Spelt out, so that an address put in the environment later does not draw this key.
                api_base=judge.api_base or "https://api.openai.com/v1",
                api_key=self._key,
                api_version=judge.api_version,
                # A retry inside the client could start the same batch twice.
                max_retries=0,
                **{"timeout": judge.timeout, **arguments},
            )
        except Exception as error:  # litellm's errors have no base class of their own
            status = getattr(error, "status_code", None)
            way_out = "Check the key and the address" if status in (401, 403, 404) else "Nothing is lost"
            raise self.error(f"could not {doing}: {error}", f"{way_out}.", status) from None

    def exists(self) -> bool:
        """A service that cannot list its batches is no use: an interrupted submission could not be traced."""
        try:
            self._call("list_batches", "list its batches", limit=1)
        except ServiceError as error:
            if error.status in (404, 405, 501):
                return False
            raise
        return True

    def usable_without(self, request: Request, dropped: frozenset[str]) -> frozenset[str]:
        """Adds the parameters that litellm itself knows the model to refuse."""
        while True:
            try:
                self._body(request, dropped)
            except Exception as error:
                if not (refused := self.refused(Fault.of(error), request, dropped)):
                    raise self.error(f"cannot take the request: {error}", "Mend the judge's settings.") from None
                dropped |= {refused}
            else:
                return dropped

    def refused(self, error: Fault, request: Request, dropped: frozenset[str]) -> str | None:
        return refused_parameter(error, request, self._model.parameters(request, dropped))

    def _body(self, request: Request, dropped: frozenset[str]) -> dict[str, Any]:
        judge, parameters = self._judge, self._model.parameters(request, dropped)
        if (request.frame, dropped) not in self._options:
            # As for a live call: reasoning models, for one, take `max_completion_tokens`.
            given = {name: parameters[name] for name in _BODY_FIELDS if name in parameters}
            options = self._litellm.get_optional_params(
                model=self._name, custom_llm_provider=judge.provider, api_version=judge.api_version, **given
            )
            options |= options.pop("extra_body", {})
            options.pop("stream", None)
            self._options[request.frame, dropped] = options
        # These prefixes only tell litellm what kind of model a deployment is.
        model = re.sub("^(gpt5|o)_series/", "", self._name) if judge.provider == "azure" else self._name
        return {"model": model, "messages": parameters["messages"], **self._options[request.frame, dropped]}

    def line(self, name: str, request: Request, dropped: frozenset[str]) -> bytes:
        body = self._body(request, dropped)
        line = {"custom_id": name, "method": "POST", "url": self._url, "body": body}
        return json.dumps(line, ensure_ascii=False).encode() + b"\n"

    def upload(self, name: str, lines: IO[bytes]) -> str:
        _free_earlier_files(lines.tell())
        lines.seek(0)
        content = (f"{name}.jsonl", lines.read(), "application/jsonl")
        file = self._call("create_file", "take a file", file=content, purpose="batch", timeout=TRANSFER_SECONDS)
        # Azure refuses a batch until it has checked the file.
        for _ in range(FILE_CHECKS):
            if file.status not in ("pending", "running"):
                break
            time.sleep(SECONDS_BETWEEN_FILE_CHECKS)
            file = self._call("file_retrieve", "report on a file", file_id=file.id)
        return str(file.id)

    def start(self, input_file: str) -> str:
        fields = {"completion_window": "24h", "endpoint": self._url, "input_file_id": input_file}
        return str(self._call("create_batch", "start a batch", **fields).id)

    def find_batch(self, input_file: str | None) -> str | None:
        after = None
        while True:
            page = self._call("list_batches", "list its batches", after=after, limit=100)
            if found := [batch.id for batch in page.data if batch.input_file_id == input_file]:
                return str(found[0])
            if not page.data or page.has_more is False or page.data[-1].id == after:
                return None
            after = page.data[-1].id

    def find_files(self, name: str) -> list[str]:
        files = self._call("file_list", "list its files", purpose="batch").data
        return [file.id for file in files if file.filename == f"{name}.jsonl"]

    def status(self, remote_id: str) -> Any:
        return self._call("retrieve_batch", f"report on {remote_id}", batch_id=remote_id)

    def results(self, file: str) -> Iterator[tuple[str, Reply | Fault]]:
        """By line id, in any order."""
        content = self._call("file_content", f"hand over {file}", file_id=file, timeout=TRANSFER_SECONDS).content
        _free_earlier_files(len(content))
        for text in filter(bytes.strip, io.BytesIO(content)):
            try:
                line = json.loads(text)
                yield line["custom_id"], self._read(line)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self.error(f"sent a damaged file, {file}", "It can be fetched anew.") from None

    def _read(self, line: dict[str, Any]) -> Reply | Fault:
        response = SimpleNamespace(**{"status_code": None, "body": None, **(line.get("response") or {})})
        if line.get("error") or response.status_code != 200:
            fault = line.get("error") or (response.body or {}).get("error") or response.body
            said = fault.get("message", fault) if isinstance(fault, dict) else fault
            return Fault(self._model.clean(str(said)), response.status_code, fault)
        try:
            reply = self._model.read(Exchange(response=response.body or {}, answer=response.body), frozenset())
        except Fault as fault:
            return fault
        if reply.prompt_tokens is not None and (price := batch_price(self._judge, reply.prompt_tokens)):
            return reply._replace(cost=price.cost(reply.prompt_tokens, reply.completion_tokens or 0))
        return reply

    def as_answer_to(self, request: Request, dropped: str, reply: Reply) -> Reply:
        """Adds what only the request can tell about a result."""
        sent = None
        # A newer litellm may refuse to build the line again, which must not cost a paid reply.
        with suppress(self._litellm.BadRequestError):
            sent = Exchange(self._body(request, frozenset(dropped.split()))).sent
        return reply._replace(dropped=dropped, sent=sent)

    def classify(self, error: Fault) -> Exception:
        return self._model.classify(error)

    def delete(self, file: str) -> None:
        try:
            self._call("file_delete", f"delete {file}", file_id=file)
        except ServiceError as error:
            if error.status != 404:
                raise
