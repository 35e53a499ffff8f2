"""The embedded models, by the name that a judge's configuration gives them."""

from dataclasses import dataclass
from typing import Literal

CONCURRENCY = 2
"""Calls that one model runs at once, each on one core. Two let the slower model take over a freed core."""


@dataclass(frozen=True)
class ModelSource:
    repository: str
    revision: str
    """Pinned, so that a model's name always stands for the same weights."""
    architecture: Literal["t5", "llama", "bert"]
    context_tokens: int


MODELS: dict[str, ModelSource] = {
    "embedded/flan-t5-base": ModelSource(
        repository="google/flan-t5-base",
        revision="7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
        architecture="t5",
        context_tokens=512,
    ),
    "embedded/smollm2-360m": ModelSource(
        repository="HuggingFaceTB/SmolLM2-360M-Instruct",
        revision="a10cc1512eabd3dde888204e902eca88bddb4951",
        architecture="llama",
        # Trained on 8,192, but attention over that many tokens takes 4 GB a call.
        context_tokens=1024,
    ),
}

DEFAULT_EMBEDDINGS = "embedded/multilingual-minilm"

EMBEDDING_MODELS: dict[str, ModelSource] = {
    DEFAULT_EMBEDDINGS: ModelSource(
        repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        architecture="bert",
        # It has 512 positions, but was published for texts of this length.
        context_tokens=128,
    )
}
