"""Texts to unit vectors: from the store when it has them, else from the model, storing them as they arrive."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.listener import Listener
from calibrator.core.request import Frame, Request
from calibrator.core.settings import Judge
from calibrator.core.spending import EMBEDDINGS
from calibrator.core.strict import digest
from calibrator.providers.caller import Caller
from calibrator.providers.embedded.catalog import EMBEDDING_MODELS
from calibrator.providers.hosted.embeddings import TEXTS_A_REQUEST, HostedEmbeddings, chunks
from calibrator.stats.arrays import Floats
from calibrator.store import Store

_TASK = "Embedding"
_TEXTS_A_STEP = 64
_TEXTS_A_QUERY = 1000
_STORED_AS = np.dtype("<f4")


class Embedder:
    def __init__(self, model: Judge, caller: Caller, store: Store, listener: Listener) -> None:
        """Loads nothing and needs no key until a text is missing from the store."""
        if model.can.backend == "embedded" and model.model not in EMBEDDING_MODELS:
            raise CalibratorError(
                f"{model.model} makes no embeddings. Use {' or '.join(EMBEDDING_MODELS)}, "
                "or a hosted model such as openai/text-embedding-3-small."
            )
        # It writes no reply, so the budget need hold no room for one.
        self._model = caller.keys.resolve(model).model_copy(update={"max_tokens": 1, "logprobs": False})
        self._caller = caller
        self._store = store
        self._is_hosted = model.can.backend == "hosted"
        self._listener = listener
        revision = model.api_version if self._is_hosted else EMBEDDING_MODELS[model.model].revision
        self._identity = digest([model.model, self._model.api_base, revision])

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A row for each text. A long text is the mean of its chunks."""
        if not all(text.strip() for text in texts):
            raise CalibratorError("An empty text has no embedding. Leave it out.")
        # The embedded model cuts its own chunks, by tokens.
        parts = [chunks(text) if self._is_hosted else [text] for text in texts]
        wanted = list(dict.fromkeys(chunk for own in parts for chunk in own))
        found = self._stored(wanted)
        if missing := [chunk for chunk in wanted if chunk not in found]:
            (self._ask if self._is_hosted else self._run_here)(missing)
            found |= self._stored(missing)
        sizes = {len(vector) for vector in found.values()}
        if len(found) < len(wanted) or len(sizes) > 1:
            raise CalibratorError(
                f"{self._model.model} did not give each text a usable vector of one size. "
                "Check that it is an embedding model, and that the server still runs the same model under that name."
            )
        vectors = np.empty((len(texts), max(sizes, default=0)))
        for row, own in enumerate(parts):
            vector = sum(len(chunk.encode()) * found[chunk].astype(float) for chunk in own)
            vectors[row] = vector / np.linalg.norm(vector)
        return vectors

    def unpaid(self, texts: Sequence[str]) -> list[str]:
        """The chunks of `texts` that a hosted model would be sent."""
        wanted = list(dict.fromkeys(chunk for text in texts for chunk in chunks(text)))
        return [chunk for some in _batches(wanted, _TEXTS_A_QUERY) for chunk in set(some) - self._stored(some).keys()]

    def _run_here(self, texts: list[str]) -> None:
        from calibrator.providers.embedded.encoder import load

        def progress(task: str, done: int, total: int) -> None:
            self._listener.progress(task, self._model.name, done, total)

        encoder, done = load(self._model.model, progress), 0
        for some in _batches(texts, _TEXTS_A_STEP):
            self._keep(some, encoder.embed(some))
            done += len(some)
            progress(_TASK, done, len(texts))

    def _ask(self, texts: list[str]) -> None:
        caller, frame = self._caller, Frame(self._model, "")
        caller.dispatcher(self._model, HostedEmbeddings(self._model, caller.keys, self._keep))
        # Replies record only the spend, so no earlier one may stand in for these requests.
        asking = caller.replies.last_id()
        requests = [Request(frame, json.dumps(b, ensure_ascii=False), asking) for b in _batches(texts, TEXTS_A_REQUEST)]
        replies = caller.fetch(requests, EMBEDDINGS, _TASK)
        if error := next((reply.error for reply in replies.values() if reply.error), None):
            raise CalibratorError(
                f"{self._model.model} could not embed every text: {error}. "
                "The rest are stored. If this goes on, use another model for embeddings.",
                Remedy.RESUME,
            )

    def _keep(self, texts: Sequence[str], vectors: Floats) -> None:
        units = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(_STORED_AS)
        self._store.vectors.add(self._identity, zip(texts, (unit.tobytes() for unit in units), strict=True))

    def _stored(self, texts: list[str]) -> dict[str, NDArray[np.float32]]:
        parts = (self._store.vectors.find(self._identity, some) for some in _batches(texts, _TEXTS_A_QUERY))
        return {text: np.frombuffer(vector, dtype=_STORED_AS) for found in parts for text, vector in found.items()}


def _batches(texts: list[str], size: int) -> Iterable[list[str]]:
    return (texts[start : start + size] for start in range(0, len(texts), size))
