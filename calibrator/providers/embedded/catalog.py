"""The embedded models, by the name that a judge's configuration gives them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ChatTemplate:
    """Written out here, because the models' own templates insert today's date."""

    opening: str
    """Holds {system}, and ends where the user's message begins."""
    closing: str
    """Holds {message}, and ends where the reply begins."""


@dataclass(frozen=True)
class ModelSource:
    repository: str
    revision: str
    """Pinned, so that a model's name always stands for the same weights."""
    architecture: Literal["t5", "llama", "bert"]
    context_tokens: int
    download_gb: float
    shards: int = 1
    chat: ChatTemplate | None = None
    """Without one, the model only completes a pattern with a level's label."""

    @property
    def weight_files(self) -> list[str]:
        if self.shards == 1:
            return ["model.safetensors"]
        return [f"model-{number:05}-of-{self.shards:05}.safetensors" for number in range(1, self.shards + 1)]


MODELS: dict[str, ModelSource] = {
    "embedded/flan-t5-base": ModelSource(
        repository="google/flan-t5-base",
        revision="7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
        architecture="t5",
        context_tokens=512,
        download_gb=1.0,
    ),
    "embedded/smollm2-360m": ModelSource(
        repository="HuggingFaceTB/SmolLM2-360M-Instruct",
        revision="a10cc1512eabd3dde888204e902eca88bddb4951",
        architecture="llama",
        # Trained on 8,192, but attention over that many tokens takes 4 GB a call.
        context_tokens=1024,
        download_gb=0.7,
    ),
    # Both were trained on far longer texts, but a call of this length already takes 5 GB and a minute.
    "embedded/granite-3.3-2b": ModelSource(
        repository="ibm-granite/granite-3.3-2b-instruct",
        revision="707f574c62054322f6b5b04b6d075f0a8f05e0f0",
        architecture="llama",
        context_tokens=4096,
        download_gb=5.1,
        shards=2,
        chat=ChatTemplate(
            "<|start_of_role|>system<|end_of_role|>{system}<|end_of_text|>\n<|start_of_role|>user<|end_of_role|>",
            "{message}<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>",
        ),
    ),
    "embedded/smollm3-3b": ModelSource(
        repository="HuggingFaceTB/SmolLM3-3B",
        revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        architecture="llama",
        context_tokens=4096,
        download_gb=6.2,
        shards=2,
        chat=ChatTemplate(
            "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n{system}\n\n"
            "<|im_start|>user\n",
            "{message}<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n",
        ),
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
        download_gb=0.5,
    )
}
