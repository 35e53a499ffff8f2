"""Runs an embedded embedding model: a text's vector is the mean of its tokens' last states."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from calibrator.core.errors import CalibratorError
from calibrator.providers.embedded.catalog import EMBEDDING_MODELS, ModelSource
from calibrator.providers.embedded.install import Progress, installed_folder
from calibrator.providers.embedded.machine import CORES
from calibrator.stats.arrays import Floats


class Encoder:
    def __init__(self, source: ModelSource, folder: Path) -> None:
        self._room = source.context_tokens - 2  # The start and end marks take two.
        self._model = ctranslate2.Encoder(
            str(folder), device="cpu", compute_type="int8", inter_threads=CORES, intra_threads=1
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._start, self._end = self._tokenizer.encode("").ids

    def embed(self, texts: Sequence[str]) -> Floats:
        with ThreadPoolExecutor(CORES) as threads:
            return np.array(list(threads.map(self._embed_one, texts)))

    def _embed_one(self, text: str) -> Floats:
        """A long text is read in equal chunks. Each runs alone, so that no vector depends on its neighbours."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        chunks = np.array_split(np.array(ids, dtype=int), math.ceil(len(ids) / self._room) or 1)
        outputs = (self._model.forward_batch([[self._start, *chunk.tolist(), self._end]]) for chunk in chunks)
        vector: Floats = np.mean([np.array(out.last_hidden_state)[0].mean(axis=0) for out in outputs], axis=0)
        return vector


_loaded: dict[str, Encoder] = {}
_loading = threading.Lock()


def load(model: str, progress: Progress) -> Encoder:
    """The process's one copy of a model, downloaded and converted on first use."""
    with _loading:
        if model not in _loaded:
            folder = installed_folder(model, EMBEDDING_MODELS[model], progress)
            try:
                _loaded[model] = Encoder(EMBEDDING_MODELS[model], folder)
            except Exception as error:  # tokenizers raises a bare Exception for a damaged file.
                raise CalibratorError(
                    f"Cannot load {model} from {folder}: {error}. Delete that folder to have it rebuilt."
                ) from error
        return _loaded[model]
