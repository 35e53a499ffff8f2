"""Runs an embedded model: how likely is each level's label to follow a prompt?"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from calibrator.core.errors import CalibratorError, Unrateable
from calibrator.providers.embedded.catalog import EMBEDDING_MODELS, MODELS, ModelSource
from calibrator.providers.embedded.engines import Decoder, EncoderDecoder
from calibrator.providers.embedded.install import Progress, installed_folder
from calibrator.providers.embedded.respelling import respell

# Far above English's average of four, so that a huge text is refused without being tokenised.
_MAX_CHARACTERS_PER_TOKEN = 100


class EmbeddedModel:
    def __init__(self, name: str, source: ModelSource, folder: Path) -> None:
        self._name = name
        self._context_tokens = source.context_tokens
        self._engine = EncoderDecoder(folder) if source.architecture == "t5" else Decoder(folder)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # Reads "<|im_end|>" in a sample as plain text.
        self._knows = lru_cache(maxsize=4096)(self._can_represent)

    def probabilities(self, prefix: str, tail: str, labels: Sequence[str]) -> tuple[list[float], int]:
        """The chance of each label, summing to 1, and the prompt's length in tokens. Thread-safe."""
        if len(prefix) + len(tail) > self._context_tokens * _MAX_CHARACTERS_PER_TOKEN:
            raise self._too_long(f"{len(prefix) + len(tail):,} characters")
        prefix = respell(prefix, "rubric", self._knows)
        encoding = self._tokenizer.encode(prefix + respell(tail, "sample", self._knows))
        tokens = encoding.tokens
        if len(tokens) > self._context_tokens:
            raise self._too_long(f"{len(tokens):,} tokens")
        # Tokenised whole and then split, because a token may straddle the join.
        shared = next((i for i, (_, end) in enumerate(encoding.offsets) if end > len(prefix)), 0)
        return self._chances(tokens[:shared], tokens[shared:], self._spellings(labels)), len(tokens)

    def _chances(self, prefix: list[str], tail: list[str], spellings: list[tuple[str, ...]]) -> list[float]:
        """Takes a softmax wherever the labels part ways, and multiplies along each label.

        Labels with their own first tokens need one pass. "1" and "10", or "very low" and "very high",
        need another to split the chance of the start that they share.
        """
        choices: defaultdict[tuple[str, ...], dict[str, list[int]]] = defaultdict(dict)
        for label, spelling in enumerate(spellings):
            for position, token in enumerate(spelling):
                choices[spelling[:position]].setdefault(token, []).append(label)

        chances = np.ones(len(spellings))
        for start, branches in choices.items():
            if len(branches) == 1:
                continue
            logits = self._engine.logits(prefix, tail, start)
            chosen = np.array([logits[self._tokenizer.token_to_id(token)] for token in branches], dtype=float)
            weights = np.exp(chosen - chosen.max())
            for labels, share in zip(branches.values(), weights / weights.sum(), strict=True):
                chances[labels] *= share
        return [float(chance) for chance in chances]

    def _spellings(self, labels: Sequence[str]) -> list[tuple[str, ...]]:
        """Each label's tokens as they follow the prompt's colon, up to the token that ends an answer."""
        seen: dict[tuple[str, ...], str] = {}
        for label in labels:
            text = " " + respell(label, "rubric", self._knows)
            tokens = self._tokenizer.encode(text, add_special_tokens=False).tokens
            spelling = (*tokens, self._engine.answer_end)
            if spelling in seen:
                raise CalibratorError(
                    f"{self._name} cannot tell the levels {seen[spelling]!r} and {label!r} apart. Rename one of them."
                )
            seen[spelling] = label
        return list(seen)

    def _can_represent(self, character: str) -> bool:
        ids = self._tokenizer.encode(character, add_special_tokens=False).ids
        # T5 has a token for what it does not know. SmolLM2 drops the bytes that it lacks.
        decoded = self._tokenizer.decode(ids)
        unknown = self._tokenizer.token_to_id("<unk>") in ids
        return bool(decoded.strip()) and "\ufffd" not in decoded and not unknown

    def _too_long(self, size: str) -> Unrateable:
        return Unrateable(
            f"The rubric and the sample come to {size}, and {self._name} reads at most "
            f"{self._context_tokens:,} tokens. Shorten one of them, or use another judge."
        )


_loaded: dict[str, EmbeddedModel] = {}
_loading = {name: threading.Lock() for name in MODELS}


def load(model: str, progress: Progress) -> EmbeddedModel:
    """The process's one copy of a model, downloaded and converted on first use."""
    if model in EMBEDDING_MODELS:
        raise CalibratorError(f"{model} makes embeddings and cannot judge. Use one of: {', '.join(MODELS)}.")
    if model not in MODELS:
        raise CalibratorError(f"There is no embedded model {model!r}. Use one of: {', '.join(MODELS)}.")
    with _loading[model]:
        if model not in _loaded:
            folder = installed_folder(model, MODELS[model], progress)
            try:
                _loaded[model] = EmbeddedModel(model, MODELS[model], folder)
            except Exception as error:  # tokenizers raises a bare Exception for a damaged file.
                raise CalibratorError(
                    f"Cannot load {model} from {folder}: {error}. Delete that folder to have it rebuilt."
                ) from error
        return _loaded[model]
