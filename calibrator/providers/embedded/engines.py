"""One forward pass of each architecture: a prompt in, the next token's logits out."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from calibrator.providers.embedded import machine

# One core a call. Only prompts of one length share a call, since padding would make a score depend on its neighbours.
_OPTIONS = {"device": "cpu", "compute_type": "int8", "inter_threads": machine.CORES, "intra_threads": 1}

MOST_PROMPTS_A_PASS = 8
"""More would leave other cores idle."""


class EncoderDecoder:
    """T5. Its encoder reads in both directions, so no work on a prefix can be reused."""

    answer_end = "</s>"

    def __init__(self, folder: Path, bytes_a_token: int) -> None:
        self._bytes_a_token = bytes_a_token
        self._translator = ctranslate2.Translator(str(folder), **_OPTIONS)

    def logits(self, prefix: list[str], tail: list[str], answer: Sequence[str]) -> NDArray[np.float32]:
        with machine.SHARED.one(lambda: (len(prefix) + len(tail)) * self._bytes_a_token):
            [result] = self._translator.translate_batch(
                [prefix + tail],
                target_prefix=[list(answer)],
                beam_size=1,
                max_input_length=0,
                min_decoding_length=0,
                max_decoding_length=len(answer) + 1,
                return_end_token=True,
                return_logits_vocab=True,
            )
        return np.array(result.logits[0][-1], dtype=np.float32).ravel()


class Decoder:
    """A Llama. The state after a prefix is computed once and reused, which changes no result."""

    answer_end = "Ċ"  # A line break, as the byte-level vocabulary spells it.

    def __init__(self, folder: Path, kept_tokens: int, bytes_a_token: int) -> None:
        """`kept_tokens` bounds the memory that prefixes hold, and the copies of them that a batch takes."""
        self._generator = ctranslate2.Generator(str(folder), **_OPTIONS)
        self.kept_tokens = kept_tokens
        self._bytes_a_token = bytes_a_token
        self._is_ready: dict[tuple[str, ...], bool] = {}
        self._running = 0
        self._turn = threading.Condition()
        self._waiting: dict[tuple[tuple[str, ...], int], list[tuple[list[str], Future[Any]]]] = {}

    def logits(self, prefix: list[str], tail: list[str], answer: Sequence[str]) -> NDArray[np.float32]:
        """Calls of one shape that wait for a core together read the weights once, which is most of their time."""
        rest, own = [*tail, *answer], Future[Any]()
        shape, tokens = (tuple(prefix), len(rest)), len(prefix) + len(rest)
        with self._turn:
            batch = self._waiting.get(shape, [])
            if not 0 < len(batch) < MOST_PROMPTS_A_PASS or (len(batch) + 1) * tokens > self.kept_tokens / 2:
                batch = self._waiting[shape] = []
            batch.append((rest, own))
        if batch[0][1] is own:
            try:
                with self._keeping(shape[0]), machine.SHARED.one(lambda: len(batch) * tokens * self._bytes_a_token):
                    self._close(shape, batch)
                    results = self._generate(prefix, [row for row, _ in batch], max_length=1, return_logits_vocab=True)
            except Exception as error:
                self._close(shape, batch)
                for _, future in batch:
                    future.set_exception(error)
            else:
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)
        return np.array(own.result().logits[0][-1], dtype=np.float32).ravel()

    def _close(self, shape: tuple[tuple[str, ...], int], batch: object) -> None:
        with self._turn:
            if self._waiting.get(shape) is batch:
                del self._waiting[shape]

    def write(self, prefix: list[str], tail: list[str], most: int, endings: list[str]) -> list[str]:
        """The likeliest token, again and again, up to and including one of `endings`."""
        needs = (len(prefix) + len(tail) + most) * self._bytes_a_token
        with self._keeping(tuple(prefix)), machine.SHARED.one(lambda: needs):
            tokens: list[str] = self._generate(prefix, [tail], max_length=most, end_token=endings)[0].sequences[0]
        return tokens

    def _generate(self, prefix: list[str], rests: list[list[str]], **options: Any) -> Any:
        return self._generator.generate_batch(
            rests, static_prompt=prefix, include_prompt_in_result=False, return_end_token=True, **options
        )

    @contextmanager
    def _keeping(self, prefix: tuple[str, ...]) -> Iterator[None]:
        """The first call with a prefix computes it. Others with that prefix wait, and leave the cores to the rest."""
        with self._turn:
            self._turn.wait_for(lambda: self._is_ready.get(prefix, not self._running or self._has_room(prefix)))
            if prefix not in self._is_ready and not self._has_room(prefix):
                self._forget_prefixes()
            self._is_ready.setdefault(prefix, False)
            self._running += 1
        try:
            yield
        finally:
            with self._turn:
                self._is_ready[prefix] = True
                self._running -= 1
                self._turn.notify_all()

    def _has_room(self, prefix: tuple[str, ...]) -> bool:
        return not self._is_ready or sum(map(len, self._is_ready)) + len(prefix) <= self.kept_tokens

    def _forget_prefixes(self) -> None:
        """CTranslate2 never evicts a prefix, and only reloading the model empties its cache."""
        self._generator.unload_model()
        machine.return_freed_memory()  # Otherwise reloads would pile up.
        self._generator.load_model()
        self._is_ready.clear()
