"""Decoders in which most layers are recurrent and a few attend."""

from __future__ import annotations

from meshwright.errors import require_choice
from meshwright.model.architecture import MAX_LAYERS, Layer, Model
from meshwright.model.families.config import Config
from meshwright.model.families.deepseek import latent_attention
from meshwright.model.families.moe import qwen_feed_forwards
from meshwright.model.feed_forward import Experts, Mlp
from meshwright.model.recurrent import Absent, Recurrent


def nemotron_h(config: Config) -> Model:
    """Each letter of the pattern is a layer with one part: Mamba, attention, an MLP or experts."""
    pattern = config.data.get("hybrid_override_pattern")
    if (
        not isinstance(pattern, str)
        or not 0 < len(pattern) <= MAX_LAYERS
        or set(pattern) - set("M*-E")
    ):
        raise config.error(
            "hybrid_override_pattern", "is not valid", "Write M, *, - or E for each layer."
        )
    for key in ("use_bias", "mlp_bias", "attention_bias"):
        config.refuse(key, unless=not config.flag(key, False))
    mamba = Recurrent(
        rule="state-space",
        heads=config.count("mamba_num_heads"),
        kv_heads=config.count("n_groups"),
        key_dim=config.count("ssm_state_size"),
        value_dim=config.count("mamba_head_dim"),
        convolution=config.count("conv_kernel"),
        convolution_bias=config.flag("use_conv_bias", True),
        chunk=config.count("chunk_size", default=128),
    )
    attention = config.attention(head_dim=config.optional("attention_head_dim"), rotary=0)
    mixers = {"M": mamba, "*": attention}
    parts: dict[str, Mlp | Experts] = {
        "-": Mlp(width=config.count("intermediate_size"), gated=False)
    }
    if "E" in pattern:
        parts["E"] = config.experts(
            width=config.count("moe_intermediate_size"),
            shared_width=config.count("moe_shared_expert_intermediate_size"),
            latent=config.optional("moe_latent_size"),
            gated=False,
        )
    layers = (
        Layer.parse(
            {
                "mixer": mixers.get(letter, Absent()),
                "feed_forward": parts.get(letter, Absent()),
                "norms": 1,
            }
        )
        for letter in pattern
    )
    return config.model(layers, activation="relu2")


def qwen3_next(config: Config) -> Model:
    config.refuse("attention_bias", unless=not config.flag("attention_bias", False))
    rotary = config.number("partial_rotary_factor", default=0.25)
    attention = config.attention(head_dim=256, qk_norm=True, output_gate=True, rotary=rotary)
    linear = Recurrent(
        rule="gated-delta",
        heads=config.count("linear_num_value_heads"),
        kv_heads=config.count("linear_num_key_heads"),
        key_dim=config.count("linear_key_head_dim"),
        value_dim=config.count("linear_value_head_dim"),
        convolution=config.count("linear_conv_kernel_dim"),
    )
    interval = config.count("full_attention_interval", default=4)
    kinds = config.listed("layer_types") or [
        "linear_attention" if (index + 1) % interval else "full_attention"
        for index in range(config.depth)
    ]
    if len(kinds) != config.depth:
        raise config.error("layer_types", "does not match the layers", f"List {config.depth}.")
    for kind in kinds:
        require_choice(f"{config.prefix}layer_types", kind, ("linear_attention", "full_attention"))
    parts = qwen_feed_forwards(config, config.count("shared_expert_intermediate_size"))
    return config.model(
        Layer(mixer=attention if kind == "full_attention" else linear, feed_forward=part)
        for kind, part in zip(kinds, parts, strict=True)
    )


def kimi_linear(config: Config) -> Model:
    config.refuse("moe_layer_freq", unless=config.count("moe_layer_freq", default=1) == 1)
    delta = config.nested("linear_attn_config")
    linear = Recurrent(
        rule="channel-delta",
        heads=delta.count("num_heads"),
        kv_heads=delta.count("num_heads"),
        key_dim=delta.count("head_dim"),
        value_dim=delta.count("head_dim"),
        convolution=delta.count("short_conv_kernel_size"),
        low_rank_gate=not delta.flag("use_full_rank_gate", False),
    )
    attention = latent_attention(config, output_gate=config.flag("mla_use_output_gate", False))
    width = config.count("moe_intermediate_size")
    experts = config.experts(
        width=width,
        shared_width=width * config.count("num_shared_experts", least=0),
        latent=config.optional("routed_expert_hidden_size"),
    )
    mlp, dense = (
        Mlp(width=config.count("intermediate_size")),
        config.count("first_k_dense_replace", least=0),
    )
    recurrent = delta.listed("kda_layers")  # counted from 1
    return config.model(
        Layer(
            mixer=linear if index + 1 in recurrent else attention,
            feed_forward=mlp if index < dense else experts,
        )
        for index in range(config.depth)
    )
