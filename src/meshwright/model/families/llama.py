"""Dense decoders with RMS norms, rotary positions and a gated MLP."""

from __future__ import annotations

from typing import Any

from meshwright.model.architecture import Layer, Model
from meshwright.model.families.config import Config
from meshwright.model.feed_forward import Mlp


def llama(config: Config) -> Model:
    bias = config.flag("attention_bias", False)
    mixer = config.attention(qkv_bias=bias, output_bias=bias)
    mlp = Mlp(width=config.count("intermediate_size"), bias=config.flag("mlp_bias", False))
    return config.model([Layer(mixer=mixer, feed_forward=mlp)] * config.depth)


def mistral(config: Config) -> Model:
    windows = config.windows(config.optional("sliding_window", absent=4096), lambda _: True)
    return config.model(_layers(config, windows, kv_heads=config.count("num_key_value_heads")))


def phi3(config: Config) -> Model:
    windows = config.windows(config.optional("sliding_window"), lambda _: True)
    rotary = config.number("partial_rotary_factor", default=1.0)
    return config.model(_layers(config, windows, rotary=rotary))


def qwen2(config: Config) -> Model:
    return config.model(_layers(config, qwen_windows(config), qkv_bias=True))


def qwen3(config: Config) -> Model:
    bias = config.flag("attention_bias", False)
    details = {"head_dim": 128, "qk_norm": True, "qkv_bias": bias, "output_bias": bias}
    return config.model(_layers(config, qwen_windows(config), **details))


def gemma(config: Config) -> Model:
    return _gemma(config, [None] * config.depth, 256_000, norms=2, kv_heads=16)


def gemma2(config: Config) -> Model:
    windows = config.windows(config.optional("sliding_window", 4096), lambda index: index % 2 == 0)
    return _gemma(config, windows, 256_000, norms=4, kv_heads=4)


def gemma3(config: Config) -> Model:
    period = config.count("sliding_window_pattern", default=6)
    size = config.optional("sliding_window", 4096)
    windows = config.windows(size, lambda index: (index + 1) % period != 0)
    return _gemma(config, windows, 262_208, norms=4, kv_heads=4, qk_norm=True)


def qwen_windows(config: Config) -> list[int | None]:
    size = (
        config.optional("sliding_window", 4096)
        if config.flag("use_sliding_window", False)
        else None
    )
    first = config.count("max_window_layers", default=28, least=0)
    return config.windows(size, lambda index: index >= first)


def _gemma(
    config: Config, windows: list[int | None], vocabulary: int, kv_heads: int, **details: Any
) -> Model:
    # Gemma's nested configs leave out whatever equals the class defaults.
    config = Config({"num_attention_heads": 8, **config.data}, config.name, config.prefix)
    bias = config.flag("attention_bias", False)
    details |= {"head_dim": 256, "qkv_bias": bias, "output_bias": bias}
    layers = _layers(
        config, windows, kv_heads=config.count("num_key_value_heads", default=kv_heads), **details
    )
    return config.model(layers, tied=True, vocabulary=vocabulary, activation="gelu_pytorch_tanh")


def _layers(
    config: Config, windows: list[int | None], norms: int = 2, **details: Any
) -> list[Layer]:
    mlp = Mlp(width=config.count("intermediate_size"))
    return [
        Layer(mixer=config.attention(window=window, **details), feed_forward=mlp, norms=norms)
        for window in windows
    ]
