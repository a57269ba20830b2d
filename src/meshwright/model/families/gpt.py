"""Decoders in the line of GPT-2, with layer norms and an MLP without a gate."""

from __future__ import annotations

from typing import Any

from meshwright.model.architecture import Layer, Model
from meshwright.model.families.config import Config
from meshwright.model.feed_forward import Mlp


def gpt2(config: Config) -> Model:
    config.refuse("add_cross_attention", unless=not config.flag("add_cross_attention", False))
    layers = _layers(config, config.count("n_inner", default=4 * config.hidden), rotary=0)
    positions = config.count("n_positions")
    return config.model(layers, tied=True, norm="layer", learned_positions=positions)


def opt(config: Config) -> Model:
    projected = config.count("word_embed_proj_dim", default=config.hidden)
    config.refuse("word_embed_proj_dim", unless=projected == config.hidden)
    for key in ("do_layer_norm_before", "layer_norm_elementwise_affine"):
        config.refuse(key, unless=config.flag(key, True))
    config.refuse(
        "_remove_final_layer_norm", unless=not config.flag("_remove_final_layer_norm", False)
    )
    layers = _layers(config, config.count("ffn_dim"), config.flag("enable_bias", True), rotary=0)
    positions = config.count("max_position_embeddings") + 2  # OPT's positions start at 2
    return config.model(layers, tied=True, norm="layer", learned_positions=positions)


def bloom(config: Config) -> Model:
    layers = _layers(config, 4 * config.hidden, rotary=0)
    return config.model(layers, tied=True, norm="layer", embedding_norm=True, activation="gelu")


def gpt_neox(config: Config) -> Model:
    bias = config.flag("attention_bias", True)
    rotary = config.number("rotary_pct", "partial_rotary_factor", default=0.25)
    layer = Layer(
        mixer=config.attention(qkv_bias=bias, output_bias=bias, rotary=rotary),
        feed_forward=Mlp(width=config.count("intermediate_size"), gated=False, bias=True),
        parallel=config.flag("use_parallel_residual", True),
    )
    return config.model([layer] * config.depth, norm="layer")


def falcon(config: Config) -> Model:
    parallel = config.flag("parallel_attn", True)
    if config.flag("new_decoder_architecture", False):
        kv_heads, norms = config.count("num_kv_heads", default=config.heads), 2
    else:
        kv_heads, norms = 1 if config.flag("multi_query", True) else config.heads, 1
    layers = _layers(
        config,
        config.count("ffn_hidden_size", default=4 * config.hidden),
        config.flag("bias", False),
        norms=config.count("num_ln_in_parallel_attn", default=norms) if parallel else 2,
        parallel=parallel,
        kv_heads=kv_heads,
        rotary=0 if config.flag("alibi", False) else 1,
    )
    return config.model(layers, tied=True, norm="layer", activation="gelu")


def mpt(config: Config) -> Model:
    attention = config.nested("attn_config")
    attention.refuse("alibi", unless=attention.flag("alibi", True))
    attention.refuse("qk_ln", unless=not attention.flag("qk_ln", False))
    kind = attention.data.get("attn_type", "multihead_attention")
    attention.refuse("attn_type", unless=kind == "multihead_attention")
    config.refuse("no_bias", unless=config.flag("no_bias", True))
    config.refuse("ffn_config", unless="moe_num_experts" not in config.nested("ffn_config").data)
    width = config.count("expansion_ratio", default=4) * config.hidden
    layers = _layers(config, width, bias=False, rotary=0)
    return config.model(layers, tied=True, norm="layer-without-bias", activation="gelu")


def _layers(
    config: Config,
    width: int,
    bias: bool = True,
    norms: int = 2,
    parallel: bool = False,
    **details: Any,
) -> list[Layer]:
    mixer = config.attention(qkv_bias=bias, output_bias=bias, **details)
    mlp = Mlp(width=width, gated=False, bias=bias)
    return [Layer(mixer=mixer, feed_forward=mlp, norms=norms, parallel=parallel)] * config.depth
