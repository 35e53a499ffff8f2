"""Runs an embedded model: how likely is each level's label to follow a prompt?"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from calibrator.core.errors import CalibratorError
from calibrator.core.request import Reply, Request
from calibrator.providers.embedded.catalog import EMBEDDING_MODELS, MODELS, ModelSource
from calibrator.providers.embedded.chat import ChatModel
from calibrator.providers.embedded.engines import Decoder, EncoderDecoder
from calibrator.providers.embedded.install import Progress, installed_folder
from calibrator.providers.embedded.limits import check_characters, check_tokens
from calibrator.providers.embedded.machine import spare_bytes
from calibrator.providers.embedded.respelling import respell

# Emptying SmolLM2's cache costs only a quarter of a second.
_TOKENS_A_TINY_MODEL_KEEPS = 1500
_SHARE_OF_MEMORY_FOR_PREFIXES = 0.15
"""For each chat model, beyond the memory that two of them need to run at all."""
_BYTES_A_KEPT_TOKEN = 650_000
# What a running pass takes for each token of a prompt of the greatest length. Shorter ones take less.
_BYTES_A_TINY_TOKEN = 300_000
_BYTES_A_CHAT_TOKEN = 1_200_000


class EmbeddedModel:
    def __init__(self, name: str, source: ModelSource, folder: Path) -> None:
        self._name = name
        self._context_tokens = source.context_tokens
        self._engine = (
            EncoderDecoder(folder, _BYTES_A_TINY_TOKEN)
            if source.architecture == "t5"
            else Decoder(folder, _TOKENS_A_TINY_MODEL_KEEPS, _BYTES_A_TINY_TOKEN)
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # Reads "<|im_end|>" in a sample as plain text.
        self._knows = lru_cache(maxsize=4096)(self._can_represent)

    def length(self, request: Request) -> int:
        """A tiny model gains nothing from batches, so its requests keep their order."""
        return 0

    def reply(self, request: Request) -> Reply:
        frame = request.frame
        chances, tokens = self.probabilities(frame.system, request.message, frame.labels)
        probabilities = dict(zip(frame.labels, chances, strict=True))
        return Reply(
            content=max(probabilities, key=probabilities.__getitem__),
            finish_reason="stop",
            probabilities=probabilities,
            prompt_tokens=tokens,
            completion_tokens=1,
            cost=0.0,
        )

    def probabilities(self, prefix: str, tail: str, labels: Sequence[str]) -> tuple[list[float], int]:
        """The chance of each label, summing to 1, and the prompt's length in tokens. Thread-safe."""
        check_characters(self._name, self._context_tokens, prefix + tail)
        prefix = respell(prefix, "rubric", self._knows)
        encoding = self._tokenizer.encode(prefix + respell(tail, "sample", self._knows))
        tokens = encoding.tokens
        check_tokens(self._name, self._context_tokens, len(tokens))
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


def _open(name: str, source: ModelSource, folder: Path) -> EmbeddedModel | ChatModel:
    if not source.chat:
        return EmbeddedModel(name, source, folder)
    kept_tokens = int(spare_bytes() * _SHARE_OF_MEMORY_FOR_PREFIXES / _BYTES_A_KEPT_TOKEN)
    engine = Decoder(folder, kept_tokens, _BYTES_A_CHAT_TOKEN)
    return ChatModel(name, source.chat, source.context_tokens, folder, engine)


_loaded: dict[str, EmbeddedModel | ChatModel] = {}
_loading = {name: threading.Lock() for name in MODELS}


def load(model: str, progress: Progress) -> EmbeddedModel | ChatModel:
    """The process's one copy of a model, downloaded and converted on first use."""
    if model in EMBEDDING_MODELS:
        raise CalibratorError(f"{model} makes embeddings and cannot judge. Use one of: {', '.join(MODELS)}.")
    if model not in MODELS:
        raise CalibratorError(f"There is no embedded model {model!r}. Use one of: {', '.join(MODELS)}.")
    with _loading[model]:
        if model not in _loaded:
            folder = installed_folder(model, MODELS[model], progress)
            try:
                _loaded[model] = _open(model, MODELS[model], folder)
            except Exception as error:  # tokenizers raises a bare Exception for a damaged file.
                raise CalibratorError(
                    f"Cannot load {model} from {folder}: {error}. Delete that folder to have it rebuilt."
                ) from error
        return _loaded[model]
