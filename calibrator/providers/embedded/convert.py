"""Turns a published T5, Llama or BERT checkpoint into an int8 CTranslate2 model.

CTranslate2's own converter needs torch and transformers, and holds every weight in float32 at once.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (gives numpy the bfloat16 type that the Llama models are stored in)
import numpy as np
from ctranslate2.specs import (
    Activation,
    TransformerDecoderModelSpec,
    TransformerEncoderModelSpec,
    TransformerEncoderSpec,
    TransformerSpec,
)
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from calibrator.providers.embedded.catalog import ModelSource


class _Weights:
    def __init__(self, paths: list[Path]) -> None:
        self._paths: dict[str, Path] = {}
        for path in paths:
            with safe_open(path, framework="numpy") as file:
                self._paths |= dict.fromkeys(file.keys(), path)

    def read(self, name: str, part: str = "weight") -> NDArray[np.float32]:
        # Opened for each tensor, since mapped pages stay resident until the file is closed.
        with safe_open(self._paths[f"{name}.{part}"], framework="numpy") as file:
            return np.asarray(file.get_tensor(f"{name}.{part}"), dtype=np.float32)

    def fill(self, layer: Any, *names: str, scale: float = 1.0) -> None:
        """Stacks the named matrices into a layer and quantises it at once, which keeps memory low."""
        layer.weight = np.concatenate([self.read(name) for name in names])
        layer.weight *= scale
        layer.validate()
        layer.optimize(quantization="int8")


def convert(source: ModelSource, checkpoint: Path, destination: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    # T5's embedding matrix is padded with rows that no token uses.
    vocabulary = [tokenizer.id_to_token(row) or f"<padding {row}>" for row in range(config["vocab_size"])]
    build = {"t5": _t5, "llama": _llama, "bert": _bert}[source.architecture]
    spec = build(config, _Weights([checkpoint / name for name in source.weight_files]), vocabulary)
    spec.validate()
    spec.save(str(destination))
    shutil.copyfile(checkpoint / "tokenizer.json", destination / "tokenizer.json")


def _t5(config: dict[str, Any], weights: _Weights, vocabulary: list[str]) -> Any:
    spec = TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    for side in ("encoder", "decoder"):
        _fill_t5_stack(getattr(spec, side), side, config, weights)
    weights.fill(spec.encoder.embeddings[0], "shared")
    weights.fill(spec.decoder.embeddings, "shared")
    weights.fill(spec.decoder.projection, "lm_head")
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.bos_token = spec.config.decoder_start_token = vocabulary[config["decoder_start_token_id"]]
    spec.config.layer_norm_epsilon = config["layer_norm_epsilon"]
    return spec


def _fill_t5_stack(stack: Any, side: str, config: dict[str, Any], weights: _Weights) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights.read(f"{side}.final_layer_norm")
    # Every block shares the first one's position bias.
    position_bias = weights.read(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
    for number, block in enumerate(stack.layer):
        stem = f"{side}.block.{number}.layer"
        block.self_attention.relative_attention_bias = position_bias
        block.self_attention.relative_attention_max_distance = np.int32(config["relative_attention_max_distance"])
        # CTranslate2 fuses the projections that read the same input.
        attentions = [(block.self_attention, "SelfAttention", ["qkv", "o"])]
        if side == "decoder":
            attentions.append((block.attention, "EncDecAttention", ["q", "kv", "o"]))
        for position, (attention, kind, fusions) in enumerate(attentions):
            attention.queries_scale = 1.0
            attention.layer_norm.gamma = weights.read(f"{stem}.{position}.layer_norm")
            for linear, fused in zip(attention.linear, fusions, strict=True):
                weights.fill(linear, *(f"{stem}.{position}.{kind}.{part}" for part in fused))

        feed_forward = f"{stem}.{len(attentions)}"
        block.ffn.layer_norm.gamma = weights.read(f"{feed_forward}.layer_norm")
        weights.fill(block.ffn.linear_0, f"{feed_forward}.DenseReluDense.wi_0")
        weights.fill(block.ffn.linear_0_noact, f"{feed_forward}.DenseReluDense.wi_1")
        weights.fill(block.ffn.linear_1, f"{feed_forward}.DenseReluDense.wo")


def _llama(config: dict[str, Any], weights: _Weights, vocabulary: list[str]) -> Any:
    """Also Granite, which adds four multipliers, and SmolLM3, which leaves some layers without rotation."""
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config["num_key_value_heads"],
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # 0 rotates the whole head.
        rotary_interleave=config.get("rope_interleaved", False),
        rotary_base=config["rope_theta"],
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.layer_norm.gamma = weights.read("model.norm")
    weights.fill(decoder.embeddings, "model.embed_tokens", scale=config.get("embedding_multiplier", 1))
    head = "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
    weights.fill(decoder.projection, head, scale=1 / config.get("logits_scaling", 1))
    branch_scale = config.get("residual_multiplier", 1)
    unrotated = {number for number, rotates in enumerate(config.get("no_rope_layers", ())) if not rotates}
    for number, block in enumerate(decoder.layer):
        stem = f"model.layers.{number}"
        if "attention_multiplier" in config:
            block.self_attention.queries_scale = np.float32(config["attention_multiplier"])
        if number in unrotated:
            for setting in ("rotary_dim", "rotary_interleave", "rotary_base"):
                delattr(block.self_attention, setting)
        block.self_attention.layer_norm.gamma = weights.read(f"{stem}.input_layernorm")
        weights.fill(block.self_attention.linear[0], *(f"{stem}.self_attn.{part}_proj" for part in "qkv"))
        weights.fill(block.self_attention.linear[1], f"{stem}.self_attn.o_proj", scale=branch_scale)
        block.ffn.layer_norm.gamma = weights.read(f"{stem}.post_attention_layernorm")
        weights.fill(block.ffn.linear_0, f"{stem}.mlp.gate_proj")
        weights.fill(block.ffn.linear_0_noact, f"{stem}.mlp.up_proj")
        weights.fill(block.ffn.linear_1, f"{stem}.mlp.down_proj", scale=branch_scale)
    spec.register_vocabulary(vocabulary)
    spec.config.bos_token = vocabulary[config["bos_token_id"]]
    spec.config.eos_token = vocabulary[config["eos_token_id"]]
    spec.config.unk_token = vocabulary[0]
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    return spec


def _bert(config: dict[str, Any], weights: _Weights, vocabulary: list[str]) -> Any:
    def fill_linear(layer: Any, *names: str) -> None:
        layer.bias = np.concatenate([weights.read(name, "bias") for name in names])
        weights.fill(layer, *names)

    def fill_norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = weights.read(f"{name}.LayerNorm"), weights.read(f"{name}.LayerNorm", "bias")

    encoder = TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    weights.fill(encoder.embeddings[0], "embeddings.word_embeddings")
    # A lone text is all of token type 0, so that vector can join the positions'.
    token_type = weights.read("embeddings.token_type_embeddings")[0]
    encoder.position_encodings.encodings = weights.read("embeddings.position_embeddings") + token_type
    fill_norm(encoder.layernorm_embedding, "embeddings")
    for number, block in enumerate(encoder.layer):
        stem = f"encoder.layer.{number}"
        fill_linear(block.self_attention.linear[0], *(f"{stem}.attention.self.{p}" for p in ("query", "key", "value")))
        fill_linear(block.self_attention.linear[1], f"{stem}.attention.output.dense")
        fill_norm(block.self_attention.layer_norm, f"{stem}.attention.output")
        fill_linear(block.ffn.linear_0, f"{stem}.intermediate.dense")
        fill_linear(block.ffn.linear_1, f"{stem}.output.dense")
        fill_norm(block.ffn.layer_norm, f"{stem}.output")
    spec = TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary(vocabulary)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    return spec
