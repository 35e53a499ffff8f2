"""A project's computed dimensions. Results for its own samples are stored, so that pages only read them."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from calibrator.computed import OPTIONS, Computed
from calibrator.judges.caller import Caller
from calibrator.judges.keys import Keys
from calibrator.judges.prices import likely_tokens, price_of
from calibrator.listener import Listener
from calibrator.model import digest
from calibrator.project import Settings
from calibrator.ratings import Verdict
from calibrator.samples import Sample
from calibrator.spending import Spend
from calibrator.stats.arrays import Floats
from calibrator.store.database import Database

if TYPE_CHECKING:
    from calibrator.judges.embeddings import Embedder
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
    def _embedder(self) -> "Embedder":
        from calibrator.judges.embeddings import Embedder

        return Embedder(self._settings.embeddings, self._caller, self._database, Keys(self._folder), self._listener)

    @cached_property
    def _context(self) -> "Context":
        from calibrator.metrics.compute import Context

        return Context(self._folder, self._embedder)

    def estimate(self, specs: Sequence[Computed], parts: Iterable[Sequence[Sample]]) -> list[Spend]:
        """Of hosted embeddings. The metrics are rehearsed, to learn which texts they ask for."""
        model, specs = self._settings.embeddings, [spec for spec in specs if OPTIONS[spec.metric].embeds]
        if model.is_embedded or not specs:
            return []
        from calibrator.judges.embeddings_hosted import TEXTS_A_REQUEST
        from calibrator.metrics.compute import Context, compute

        unpaid: set[str] = set()

        def stand_in(texts: Sequence[str]) -> Floats:
            unpaid.update(self._embedder.unpaid(texts))
            return np.ones((len(texts), 1))

        rehearsal, calls, tokens = Context(self._folder, stand_in), 0, 0
        for samples in parts:
            for spec in specs:
                compute(spec, samples, rehearsal)
            calls += math.ceil(len(unpaid) / TEXTS_A_REQUEST)
            tokens += sum(map(likely_tokens, unpaid))
            unpaid.clear()
        return [Spend.priced(model.name, "embeddings", calls, tokens, 0, price_of(model))] if calls else []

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
