"""A project's computed dimensions. Results are stored, so that pages only read them."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from calibrator.core.computed import OPTIONS, Computed
from calibrator.core.listener import Listener
from calibrator.core.ratings import Outcome
from calibrator.core.sample import Sample
from calibrator.core.spending import EMBEDDINGS, Spend
from calibrator.core.strict import digest
from calibrator.project.inputs import Inputs
from calibrator.project.splits import Splits
from calibrator.providers.caller import Caller
from calibrator.providers.prices import likely_tokens, price_of
from calibrator.stats.arrays import Floats

if TYPE_CHECKING:
    from calibrator.metrics.compute import Context
    from calibrator.providers.embeddings import Embedder


class Computer:
    def __init__(self, inputs: Inputs, splits: Splits, caller: Caller, listener: Listener) -> None:
        self._inputs, self._splits = inputs, splits
        self._folder, self._settings, self._store = inputs.folder, inputs.settings, inputs.store
        self._caller = caller
        self._listener = listener
        self._results: dict[str, dict[str, Outcome]] = {}

    @cached_property
    def _embedder(self) -> "Embedder":
        from calibrator.providers.embeddings import Embedder

        return Embedder(self._settings.embeddings, self._caller, self._store, self._listener)

    @cached_property
    def _context(self) -> "Context":
        from calibrator.metrics.compute import Context

        return Context(self._folder, self._embedder)

    def estimate(self, specs: Sequence[Computed], parts: Iterable[Sequence[Sample]]) -> list[Spend]:
        """Of hosted embeddings. The metrics are rehearsed, to learn which texts they ask for."""
        model, specs = self._settings.embeddings, [spec for spec in specs if OPTIONS[spec.metric].embeds]
        if not model.can.bill or not specs:
            return []
        from calibrator.metrics.compute import Context, compute
        from calibrator.providers.hosted.embeddings import TEXTS_A_REQUEST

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
        return [Spend.priced(model.name, EMBEDDINGS.label, calls, tokens, 0, price_of(model))] if calls else []

    def compute(self, spec: Computed, samples: Sequence[Sample]) -> dict[str, Outcome]:
        from calibrator.metrics.compute import compute

        return dict(zip((sample.id for sample in samples), compute(spec, samples, self._context), strict=True))

    def _key(self, spec: Computed, samples_hash: str) -> str:
        return f"computed {self.hash_of(spec, samples_hash)}"

    def hash_of(self, spec: Computed, samples_hash: str) -> str:
        corpus = self._folder / spec.corpus if spec.corpus else None
        stamp = corpus and corpus.exists() and (corpus.stat().st_mtime_ns, corpus.stat().st_size)
        measure = spec.model_dump(mode="json", exclude={"name", "weight", "scale"})
        return digest([measure, stamp or None, self._settings.embeddings.identity, samples_hash])

    def stored_for(self, spec: Computed, samples_hash: str) -> dict[str, Outcome]:
        key = self._key(spec, samples_hash)
        if key not in self._results and (text := self._store.note(key)):
            self._results[key] = {sample: Outcome(*fields) for sample, fields in json.loads(text).items()}
        return self._results.get(key, {})

    def stored(self, spec: Computed) -> dict[str, Outcome]:
        """By sample id; empty until `ensure` has run."""
        return self.stored_for(spec, self._inputs.samples_hash) or self.stored_for(spec, self._splits.subset_hash)

    def keep(self, spec: Computed, samples_hash: str, outcomes: dict[str, Outcome]) -> None:
        self._store.set_note(self._key(spec, samples_hash), json.dumps(outcomes))

    def ensure(self, spec: Computed, whole: bool = False) -> dict[str, Outcome]:
        """For the calibrating subset at least, or for the `whole` file."""
        wanted = self._inputs.samples_hash if whole else self._splits.subset_hash
        if not (self.stored_for(spec, wanted) if whole else self.stored(spec)):
            self.keep(spec, wanted, self.compute(spec, self._inputs.samples if whole else self._splits.subset))
        return self.stored(spec)
