"""One forward pass of each architecture: a prompt in, the next token's logits out."""

import ctypes
import platform
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from calibrator.providers.embedded.catalog import CONCURRENCY

# One core and one prompt a call: batching would make a score depend on its neighbours' padding.
_OPTIONS = {"device": "cpu", "compute_type": "int8", "inter_threads": CONCURRENCY, "intra_threads": 1}

# Shared by all models, so that they keep the cores busy without fighting over them.
_CORES = threading.Semaphore(CONCURRENCY)


class EncoderDecoder:
    """T5. Its encoder reads in both directions, so no work on a prefix can be reused."""

    answer_end = "</s>"

    def __init__(self, folder: Path) -> None:
        self._translator = ctranslate2.Translator(str(folder), **_OPTIONS)

    def logits(self, prefix: list[str], tail: list[str], answer: Sequence[str]) -> NDArray[np.float32]:
        with _CORES:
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

    def __init__(self, folder: Path, kept_tokens: int) -> None:
        """`kept_tokens` bounds the memory that prefixes hold."""
        self._generator = ctranslate2.Generator(str(folder), **_OPTIONS)
        self.kept_tokens = kept_tokens
        self._is_ready: dict[tuple[str, ...], bool] = {}
        self._running = 0
        self._turn = threading.Condition()

    def logits(self, prefix: list[str], tail: list[str], answer: Sequence[str]) -> NDArray[np.float32]:
        result = self._generate(prefix, [*tail, *answer], max_length=1, return_logits_vocab=True)
        return np.array(result.logits[0][-1], dtype=np.float32).ravel()

    def write(self, prefix: list[str], tail: list[str], most: int, endings: list[str]) -> list[str]:
        """The likeliest token, again and again, up to and including one of `endings`."""
        tokens: list[str] = self._generate(prefix, tail, max_length=most, end_token=endings).sequences[0]
        return tokens

    def _generate(self, prefix: list[str], rest: list[str], **options: Any) -> Any:
        with self._keeping(tuple(prefix)), _CORES:
            [result] = self._generator.generate_batch(
                [rest], static_prompt=prefix, include_prompt_in_result=False, return_end_token=True, **options
            )
        return result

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
        if platform.libc_ver()[0] == "glibc":
            # glibc keeps freed memory for the thread that took it, so reloads would pile up.
            ctypes.CDLL(None).malloc_trim(0)
        self._generator.load_model()
        self._is_ready.clear()
