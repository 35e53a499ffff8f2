"""One forward pass of each architecture: a prompt in, the next token's logits out."""

import ctypes
import platform
import threading
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from calibrator.providers.embedded.catalog import CONCURRENCY

# One core and one prompt a call: batching would make a score depend on its neighbours' padding.
_OPTIONS = {"device": "cpu", "compute_type": "int8", "inter_threads": CONCURRENCY, "intra_threads": 1}

# Bounds the memory that SmolLM2's prefixes hold. Emptying the cache costs a quarter of a second.
_MAX_CACHED_TOKENS = 1500


class EncoderDecoder:
    """T5. Its encoder reads in both directions, so no work on a prefix can be reused."""

    answer_end = "</s>"

    def __init__(self, folder: Path) -> None:
        self._translator = ctranslate2.Translator(str(folder), **_OPTIONS)

    def logits(self, prefix: list[str], tail: list[str], answer: Sequence[str]) -> NDArray[np.float32]:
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
    """SmolLM2. The state after a prefix is computed once and reused."""

    answer_end = "Ċ"  # A line break, as the byte-level vocabulary spells it.

    def __init__(self, folder: Path) -> None:
        self._generator = ctranslate2.Generator(str(folder), **_OPTIONS)
        self._cached: set[tuple[str, ...]] = set()
        self._running = 0
        self._turn = threading.Condition()

    def logits(self, prefix: list[str], tail: list[str], answer: Sequence[str]) -> NDArray[np.float32]:
        key = tuple(prefix)
        with self._turn:
            self._turn.wait_for(lambda: key in self._cached or not self._running)
            if key not in self._cached:
                # The first call holds the lock, so that other threads do not repeat its work.
                self._make_room(len(key))
                logits = self._forward(prefix, [*tail, *answer])
                self._cached.add(key)
                self._turn.notify_all()
                return logits
            self._running += 1
        try:
            return self._forward(prefix, [*tail, *answer])
        finally:
            with self._turn:
                self._running -= 1
                self._turn.notify_all()

    def _make_room(self, tokens: int) -> None:
        """CTranslate2 never evicts a prefix, and only reloading the model empties its cache."""
        if sum(map(len, self._cached)) + tokens > _MAX_CACHED_TOKENS:
            self._generator.unload_model()
            if platform.libc_ver()[0] == "glibc":
                # glibc keeps freed memory for the thread that took it, so reloads would pile up.
                ctypes.CDLL(None).malloc_trim(0)
            self._generator.load_model()
            self._cached.clear()

    def _forward(self, prefix: list[str], rest: list[str]) -> NDArray[np.float32]:
        [result] = self._generator.generate_batch(
            [rest],
            static_prompt=prefix,
            include_prompt_in_result=False,
            max_length=1,
            return_end_token=True,
            return_logits_vocab=True,
        )
        return np.array(result.logits[0][-1], dtype=np.float32).ravel()
