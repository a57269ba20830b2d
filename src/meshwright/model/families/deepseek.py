"""Mixtures of many small experts after a few dense layers, as DeepSeek builds them."""

from __future__ import annotations

from meshwright.model.architecture import Layer, Model
from meshwright.model.attention import Attention, LatentAttention
from meshwright.model.families.config import Config
from meshwright.model.feed_forward import Mlp


def deepseek(config: Config) -> Model:
    return _model(config, latent_attention(config))


def latent_attention(config: Config, output_gate: bool = False) -> LatentAttention:
    return LatentAttention(
        heads=config.heads,
        query_rank=config.optional("q_lora_rank", absent=1536),
        kv_rank=config.count("kv_lora_rank"),
        plain_dim=config.count("qk_nope_head_dim"),
        rotary_dim=config.count("qk_rope_head_dim"),
        value_dim=config.count("v_head_dim"),
        bias=config.flag("attention_bias", False),
        output_gate=output_gate,
    )


def glm4_moe(config: Config) -> Model:
    mixer = config.attention(
        qkv_bias=config.flag("attention_bias", False),
        qk_norm=config.flag("use_qk_norm", False),
        rotary=config.number("partial_rotary_factor", default=0.5),
    )
    return _model(config, mixer)


def _model(config: Config, mixer: Attention | LatentAttention) -> Model:
    config.refuse("moe_layer_freq", unless=config.count("moe_layer_freq", default=1) == 1)
    width = config.count("moe_intermediate_size")
    grouped = config.count("n_group", default=1) > 1
    experts = config.experts(
        width=width,
        shared_width=width * config.count("n_shared_experts", least=0),
        normalize_top_k=config.flag("norm_topk_prob", True),
        node_limit=config.optional("topk_group") if grouped else None,
    )
    mlp = Mlp(width=config.count("intermediate_size"))
    dense = config.count("first_k_dense_replace", least=0)
    return config.model(
        Layer(mixer=mixer, feed_forward=mlp if index < dense else experts)
        for index in range(config.depth)
    )
