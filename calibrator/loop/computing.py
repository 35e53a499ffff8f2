"""A project's computed dimensions. Results for its own samples are stored, so that pages only read them."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from calibrator.computed import Computed
from calibrator.judges.caller import Caller
from calibrator.judges.keys import Keys
from calibrator.listener import Listener
from calibrator.model import digest
from calibrator.project import Settings
from calibrator.ratings import Verdict
from calibrator.samples import Sample
from calibrator.store.database import Database

if TYPE_CHECKING:
    from calibrator.metrics.compute import Context

COMPUTED = "computed"
"""The rater of a computed dimension."""


class Computer:
    def __init__(
        self, folder: Path, settings: Settings, database: Database, caller: Caller, listener: Listener
    ) -> None:
        self._folder = folder
        self._settings = settings
        self._database = database
        self._caller = caller
        self._listener = listener
        self._results: dict[str, dict[str, Verdict]] = {}

    @cached_property
    def _context(self) -> "Context":
        from calibrator.judges.embeddings import Embedder
        from calibrator.metrics.compute import Context

        keys = Keys(self._folder)
        model = keys.resolve(self._settings.embeddings)
        return Context(self._folder, Embedder(model, self._caller, self._database, keys, self._listener))

    def compute(self, spec: Computed, samples: Sequence[Sample]) -> dict[str, Verdict]:
        from calibrator.metrics.compute import compute

        return dict(zip((sample.id for sample in samples), compute(spec, samples, self._context), strict=True))

    def _key(self, spec: Computed, samples_hash: str) -> str:
        corpus = self._folder / spec.corpus if spec.corpus else None
        stamp = corpus and corpus.exists() and (corpus.stat().st_mtime_ns, corpus.stat().st_size)
        measure = spec.model_dump(mode="json", exclude={"name", "weight", "scale"})
        return f"computed {digest([measure, stamp or None, self._settings.embeddings.identity, samples_hash])}"

    def stored(self, spec: Computed, samples_hash: str) -> dict[str, Verdict]:
        """By sample id; empty until `ensure` has run."""
        key = self._key(spec, samples_hash)
        if key not in self._results and (text := self._database.note(key)):
            self._results[key] = {sample: Verdict(*fields) for sample, fields in json.loads(text).items()}
        return self._results.get(key, {})

    def ensure(self, spec: Computed, samples_hash: str, samples: Sequence[Sample]) -> dict[str, Verdict]:
        if not self.stored(spec, samples_hash):
            self._database.set_note(self._key(spec, samples_hash), json.dumps(self.compute(spec, samples)))
        return self.stored(spec, samples_hash)
