"""Mixtures of experts with ordinary attention."""

from __future__ import annotations

from meshwright.model.architecture import Layer, Model
from meshwright.model.attention import Attention
from meshwright.model.families.config import Config
from meshwright.model.feed_forward import Experts, Mlp


def mixtral(config: Config) -> Model:
    mixer = config.attention(
        kv_heads=config.count("num_key_value_heads"), window=config.optional("sliding_window")
    )
    experts = config.experts(width=config.count("intermediate_size"))
    return config.model([Layer(mixer=mixer, feed_forward=experts)] * config.depth)


def qwen2_moe(config: Config) -> Model:
    config.refuse("use_sliding_window", unless=not config.flag("use_sliding_window", False))
    mixer = config.attention(qkv_bias=config.flag("qkv_bias", True))
    return _qwen(config, mixer, config.count("shared_expert_intermediate_size", least=0))


def qwen3_moe(config: Config) -> Model:
    bias = config.flag("attention_bias", False)
    window = config.optional("sliding_window") if config.flag("use_sliding_window", False) else None
    mixer = config.attention(qk_norm=True, qkv_bias=bias, output_bias=bias, window=window)
    return _qwen(config, mixer, shared_width=0)


def gpt_oss(config: Config) -> Model:
    bias = config.flag("attention_bias", True)
    experts = config.experts(width=config.count("intermediate_size"), bias=True)
    windows = config.windows(config.optional("sliding_window", 128), lambda index: index % 2 == 0)
    mixers = (
        config.attention(head_dim=64, qkv_bias=bias, output_bias=bias, sinks=True, window=window)
        for window in windows
    )
    return config.model(Layer(mixer=mixer, feed_forward=experts) for mixer in mixers)


def llama4(config: Config) -> Model:
    bias, width = config.flag("attention_bias", False), config.count("intermediate_size")
    experts = config.experts(width=width, shared_width=width, normalize_top_k=False)
    mlp = Mlp(width=config.count("intermediate_size_mlp"))
    step = config.count("interleave_moe_layer_step", default=1)
    sparse = config.listed("moe_layers") or list(range(step - 1, config.depth, step))
    period = config.count("no_rope_layer_interval", default=4)
    # Despite its name, the list holds 1 for each layer that has rotary positions.
    rotated = config.listed("no_rope_layers") or [(i + 1) % period for i in range(config.depth)]
    if len(rotated) < config.depth:
        raise config.error("no_rope_layers", "does not match the layers", f"List {config.depth}.")
    chunks = config.windows(
        config.optional("attention_chunk_size", 8192), lambda i: bool(rotated[i])
    )
    return config.model(
        Layer(
            mixer=config.attention(
                head_dim=128,
                qkv_bias=bias,
                output_bias=bias,
                chunk=chunk,
                rotary=int(bool(rotated[index])),
            ),
            feed_forward=experts if index in sparse else mlp,
        )
        for index, chunk in enumerate(chunks)
    )


def _qwen(config: Config, mixer: Attention, shared_width: int) -> Model:
    return config.model(
        Layer(mixer=mixer, feed_forward=part) for part in qwen_feed_forwards(config, shared_width)
    )


def qwen_feed_forwards(config: Config, shared_width: int) -> list[Mlp | Experts]:
    experts = config.experts(
        width=config.count("moe_intermediate_size"),
        shared_width=shared_width,
        shared_gate=shared_width > 0,
        normalize_top_k=config.flag("norm_topk_prob", False),
    )
    step, dense = config.count("decoder_sparse_step", default=1), config.listed("mlp_only_layers")
    return [
        Mlp(width=config.count("intermediate_size"))
        if index in dense or (index + 1) % step
        else experts
        for index in range(config.depth)
    ]
