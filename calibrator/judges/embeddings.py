"""Texts to unit vectors: from the store when it has them, else from the model, storing them as they arrive."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from calibrator.errors import CalibratorError
from calibrator.judges.caller import Caller
from calibrator.judges.embedded.catalog import EMBEDDING_MODELS
from calibrator.judges.embeddings_hosted import TEXTS_A_REQUEST, HostedEmbeddings, chunks
from calibrator.judges.keys import Keys
from calibrator.listener import Listener
from calibrator.model import digest
from calibrator.project import Judge
from calibrator.stats.arrays import Floats
from calibrator.store.database import Database
from calibrator.store.replies import Frame, Request

_TASK = "Embedding"
_TEXTS_A_STEP = 64
_TEXTS_A_QUERY = 1000
_STORED_AS = np.dtype("<f4")


class Embedder:
    def __init__(self, model: Judge, caller: Caller, database: Database, keys: Keys, listener: Listener) -> None:
        """Loads nothing and needs no key until a text is missing from the store."""
        if model.is_embedded and model.model not in EMBEDDING_MODELS:
            raise CalibratorError(
                f"{model.model} makes no embeddings. Use {' or '.join(EMBEDDING_MODELS)}, "
                "or a hosted model such as openai/text-embedding-3-small."
            )
        # It writes no reply, so the budget need hold no room for one.
        self._model = keys.resolve(model).model_copy(update={"max_tokens": 1, "logprobs": False})
        self._caller = caller
        self._database = database
        self._keys = keys
        self._listener = listener
        revision = EMBEDDING_MODELS[model.model].revision if model.is_embedded else model.api_version
        self._identity = digest([model.model, self._model.api_base, revision])

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A row for each text. A long text is the mean of its chunks."""
        if not all(text.strip() for text in texts):
            raise CalibratorError("An empty text has no embedding. Leave it out.")
        # The embedded model cuts its own chunks, by tokens.
        parts = [[text] if self._model.is_embedded else chunks(text) for text in texts]
        wanted = list(dict.fromkeys(chunk for own in parts for chunk in own))
        found = self._stored(wanted)
        if missing := [chunk for chunk in wanted if chunk not in found]:
            (self._run_here if self._model.is_embedded else self._ask)(missing)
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
        from calibrator.judges.embedded.encoder import load

        def progress(task: str, done: int, total: int) -> None:
            self._listener.progress(task, self._model.name, done, total)

        encoder, done = load(self._model.model, progress), 0
        for some in _batches(texts, _TEXTS_A_STEP):
            self._keep(some, encoder.embed(some))
            done += len(some)
            progress(_TASK, done, len(texts))

    def _ask(self, texts: list[str]) -> None:
        caller, frame = self._caller, Frame(self._model, "")
        caller.lane(self._model, HostedEmbeddings(self._model, self._keys, self._keep))
        # Replies record only the spend, so no earlier one may stand in for these requests.
        asking = caller.replies.last_id()
        requests = [Request(frame, json.dumps(b, ensure_ascii=False), asking) for b in _batches(texts, TEXTS_A_REQUEST)]
        purpose, caller.purpose = caller.purpose, "embeddings"
        try:
            replies = caller.fetch(requests, _TASK)
        finally:
            caller.purpose = purpose
        if error := next((reply.error for reply in replies.values() if reply.error), None):
            raise CalibratorError(
                f"{self._model.model} could not embed every text: {error}. "
                "The rest are stored. Run the command again, or use another model for embeddings."
            )

    def _keep(self, texts: Sequence[str], vectors: Floats) -> None:
        units = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(_STORED_AS)
        rows = [(self._identity, digest(text), unit.tobytes()) for text, unit in zip(texts, units, strict=True)]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)

    def _stored(self, texts: list[str]) -> dict[str, NDArray[np.float32]]:
        found = {}
        for some in _batches(texts, _TEXTS_A_QUERY):
            by_hash = {digest(text): text for text in some}
            rows = self._database.query(
                "SELECT text, vector FROM embeddings WHERE model = ? AND text IN (SELECT value FROM json_each(?))",
                (self._identity, json.dumps(list(by_hash))),
            )
            found.update({by_hash[key]: np.frombuffer(vector, dtype=_STORED_AS) for key, vector in rows})
        return found


def _batches(texts: list[str], size: int) -> Iterable[list[str]]:
    return (texts[start : start + size] for start in range(0, len(texts), size))
