"""Self-BLEU against NLTK, novelty percentiles at scale, and the embedded model against its published weights.

    python -m benchmarks.metrics novelty bleu embeddings

Needs Linux, and nltk. Memory is the process's peak so far, so put `novelty` first.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from calibrator.metrics.compute import read_corpus
from calibrator.metrics.diversity import bleu_against_others
from calibrator.metrics.semantic import novelty_percentile

SAMPLES = Path(__file__).parent.parent / "samples"


def bleu() -> None:
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    random = np.random.default_rng(0)
    tokens = [[f"w{rank}" for rank in random.zipf(1.3, random.integers(10, 31))] for _ in range(1000)]
    began = time.process_time()
    ours = bleu_against_others([" ".join(own) for own in tokens])
    between = time.process_time()
    theirs = [
        sentence_bleu(tokens[:i] + tokens[i + 1 :], own, smoothing_function=SmoothingFunction().method1)
        for i, own in enumerate(tokens)
    ]
    our_time, their_time = between - began, time.process_time() - between
    print(
        f"Self-BLEU of 1,000 texts: {our_time:.3f} s of CPU, NLTK {their_time:.1f} s ({their_time / our_time:.0f} "
        f"times as long). Greatest difference {np.abs(np.subtract(ours, theirs)).max():.1e}."
    )


def novelty() -> None:
    for size in (384, 1536):
        vectors = np.random.default_rng(0).normal(size=(21_000, size))
        texts = [str(row) for row in range(len(vectors))]
        began = time.perf_counter()
        shares = novelty_percentile(texts[:1000], texts[1000:], lambda some, v=vectors: v[list(map(int, some))])
        seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"Percentiles of 1,000 against 20,000, {size} dimensions: {seconds:.1f} s, {peak:.0f} MB. "
            f"Their mean, which should be near 0.5, is {shares.mean():.3f}."
        )


def reference_vector(ids: list[int], weights: dict[str, np.ndarray]) -> np.ndarray:
    """The model's 12 layers of 12 heads, unquantised, in plain numpy."""
    from scipy.special import erf, softmax

    def linear(x: np.ndarray, name: str) -> np.ndarray:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x: np.ndarray, name: str) -> np.ndarray:
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": list(range(len(ids))), "token_type": [0]}
    x = norm(sum(weights[f"embeddings.{kind}_embeddings.weight"][at] for kind, at in rows.items()), "embeddings")
    for stem in (f"encoder.layer.{number}" for number in range(12)):
        query, key, value = (
            linear(x, f"{stem}.attention.self.{part}").reshape(len(ids), 12, 32).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = (softmax(query @ key.swapaxes(1, 2) / 32**0.5, axis=2) @ value).swapaxes(0, 1).reshape(x.shape)
        x = norm(x + linear(attended, f"{stem}.attention.output.dense"), f"{stem}.attention.output")
        inner = linear(x, f"{stem}.intermediate.dense")
        x = norm(x + linear(inner * (1 + erf(inner / 2**0.5)) / 2, f"{stem}.output.dense"), f"{stem}.output")
    return x.mean(axis=0)


def embeddings() -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    from calibrator.providers.embedded.catalog import DEFAULT_EMBEDDINGS, EMBEDDING_MODELS
    from calibrator.providers.embedded.encoder import load

    source, encoder = EMBEDDING_MODELS[DEFAULT_EMBEDDINGS], load(DEFAULT_EMBEDDINGS, lambda *_: None)
    weights_file, tokenizer_file = (
        hf_hub_download(source.repository, name, revision=source.revision, token=False)
        for name in ("model.safetensors", "tokenizer.json")
    )
    weights, tokenizer = load_file(weights_file), Tokenizer.from_file(tokenizer_file)
    texts = [text[:120] for name in ("reviews.csv", "writing-zh.csv") for text in read_corpus(SAMPLES / name)[:20]]
    began = time.perf_counter()
    ours = encoder.embed(texts)
    rate = len(texts) / (time.perf_counter() - began)
    theirs = np.array([reference_vector(tokenizer.encode(text).ids, weights) for text in texts])
    ours, theirs = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (ours, theirs))
    gaps = np.abs(ours @ ours.T - theirs @ theirs.T)[np.triu_indices(len(texts), 1)]
    print(
        f"{len(texts)} texts, {rate:.0f} a second. Least cosine with the reference {(ours * theirs).sum(1).min():.4f}. "
        f"Cosines between texts differ from its by {gaps.mean():.4f} on average, and {gaps.max():.4f} at most."
    )


if __name__ == "__main__":
    parts = {"novelty": novelty, "bleu": bleu, "embeddings": embeddings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for part in parser.parse_args().parts:
        parts[part]()
