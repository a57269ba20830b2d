"""What Megatron-LM and torchtitan can launch: the rules of `--launcher`, and of `export`.

As in `rules`, each problem is worded without numbers, so that the search can count by reason.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from meshwright.errors import InputError
from meshwright.model.architecture import Model
from meshwright.model.attention import Attention, LatentAttention
from meshwright.model.feed_forward import Experts, Mlp
from meshwright.program.job import Workload
from meshwright.program.layout import AXES, Layout
from meshwright.program.ranks import RankGrid

MEGATRON_ORDERS = ("tp-cp-dp-pp", "tp-cp-pp-dp")
TORCHTITAN_SCHEDULES = {
    "1f1b": "1F1B",
    "gpipe": "GPipe",
    "interleaved": "Interleaved1F1B",
    "zero-bubble": "InterleavedZeroBubble",
    "dualpipe": "DualPipeV",
}


class Flavor(NamedTuple):
    """One of torchtitan's own models."""

    package: str
    name: str
    longest: int
    top_k: int = 0
    tied: bool = False


_FLAVORS = {
    # Hidden size, layers, vocabulary, heads, key-value heads, the last layer's width, and experts.
    (2048, 16, 128256, 32, 8, 8192, 0): Flavor("llama3", "1B", 131072, tied=True),
    (3072, 28, 128256, 24, 8, 8192, 0): Flavor("llama3", "3B", 131072, tied=True),
    (4096, 32, 128256, 32, 8, 14336, 0): Flavor("llama3", "8B", 131072),
    (8192, 80, 128256, 64, 8, 28672, 0): Flavor("llama3", "70B", 131072),
    (16384, 126, 128256, 128, 8, 53248, 0): Flavor("llama3", "405B", 131072),
    (1024, 28, 151936, 16, 8, 3072, 0): Flavor("qwen3", "0.6B", 40960, tied=True),
    (2048, 28, 151936, 16, 8, 6144, 0): Flavor("qwen3", "1.7B", 40960, tied=True),
    (2560, 36, 151936, 32, 8, 9728, 0): Flavor("qwen3", "4B", 40960, tied=True),
    (4096, 36, 151936, 32, 8, 12288, 0): Flavor("qwen3", "8B", 40960),
    (5120, 40, 151936, 40, 8, 17408, 0): Flavor("qwen3", "14B", 40960),
    (5120, 64, 151936, 64, 8, 25600, 0): Flavor("qwen3", "32B", 40960),
    (2048, 48, 151936, 32, 4, 768, 128): Flavor("qwen3", "30B-A3B", 40960, top_k=8),
    (4096, 94, 151936, 64, 4, 1536, 128): Flavor("qwen3", "235B-A22B", 40960, top_k=8),
    (2048, 27, 102400, 16, 16, 1408, 64): Flavor("deepseek_v3", "16B", 16384, top_k=6),
    (5120, 60, 102400, 128, 128, 1536, 160): Flavor("deepseek_v3", "236B", 16384, top_k=6),
    (7168, 61, 129280, 128, 128, 2048, 256): Flavor("deepseek_v3", "671B", 16384, top_k=8),
    (2880, 24, 201088, 64, 8, 2880, 32): Flavor("gpt_oss", "20b", 131072, top_k=4),
    (2880, 36, 201088, 64, 8, 2880, 128): Flavor("gpt_oss", "120b", 131072, top_k=4),
}


def objection(workload: Workload, layout: Layout, launcher: str | None) -> InputError | None:
    """The first reason why this launcher cannot run the layout exactly."""
    rules = {"megatron": _megatron, "torchtitan": _torchtitan}.get(launcher or "")
    return next(rules(workload, layout), None) if rules else None


def require_launchable(workload: Workload, layout: Layout) -> Layout:
    """Only a launcher that the user named is held to all its rules."""
    if error := objection(workload, layout, workload.job.launcher):
        raise error
    return layout


def same_order(layout: Layout, order: str) -> bool:
    """An axis of one rank may stand anywhere."""
    own, other = (
        [axis for axis in text.split("-") if getattr(layout, axis) > 1]
        for text in (layout.order, order)
    )
    return own == other


def torchtitan_flavor(model: Model) -> Flavor | None:
    last = model.layers[-1]
    if not isinstance(last.feed_forward, Mlp | Experts):
        return None
    experts = model.experts[-1].count if model.experts else 0
    shape = model.hidden, len(model.layers), model.vocabulary, last.mixer.heads
    flavor = _FLAVORS.get((*shape, last.mixer.kv_heads, last.feed_forward.width, experts))
    if flavor is None or model.family[:4] != flavor.package[:4]:
        return None
    top_k = model.experts[-1].top_k if model.experts else 0
    return flavor if (top_k, model.tied_embeddings) == (flavor.top_k, flavor.tied) else None


def _refuse(problem: str, field: str, value: object, remedy: str) -> InputError:
    return InputError(problem, field=field, value=value, remedy=remedy)


def _megatron(workload: Workload, layout: Layout) -> Iterator[InputError]:
    model, grid = workload.model, RankGrid.of(layout)
    if lacking := _megatron_lacks(model):
        problem = f"Megatron's arguments cannot describe {lacking}"
        yield _refuse(problem, "MODEL", model.name, "Train it with a model file of your own.")
    if layout.pp > 1 and layout.schedule not in ("1f1b", "interleaved"):
        remedy = "Use 1f1b or interleaved."
        yield _refuse("Megatron lacks this schedule", "--schedule", layout.schedule, remedy)
    if layout.pp > 1 and layout.zero > 1:
        problem = "Megatron shards gradients and weights by FSDP, not exported with a pipeline"
        yield _refuse(problem, "--zero", layout.zero, "Use 0 or 1, or --pp 1.")
    if layout.vpp > 1 and layout.pp == 2 and not sends_overlap(workload, layout):
        problem = "Megatron interleaves two stages only if their sends overlap"
        yield _refuse(problem, "--vpp", layout.vpp, "Use 1, or a larger --pp.")
    if not any(same_order(layout, order) for order in MEGATRON_ORDERS):
        remedy = f"Use {' or '.join(MEGATRON_ORDERS)}."
        yield _refuse("Megatron lacks this rank order", "--order", layout.order, remedy)
    if (
        model.experts
        and not same_order(layout, MEGATRON_ORDERS[0])
        and layout.expert_dp != layout.dp
    ):
        problem = "with dp outermost, Megatron needs ep x expert tp to equal tp x cp"
        yield _refuse(problem, "--order", layout.order, f"Use {MEGATRON_ORDERS[0]}.")
    if model.experts and layout.expert_dp % grid.degree("dp-replicas"):
        problem = "Megatron needs the shard groups to divide the experts' replicas"
        yield _refuse(problem, "--fsdp-group", layout.fsdp_group, f"Use {layout.dp}.")


def sends_overlap(workload: Workload, layout: Layout) -> bool:
    return layout.overlap and workload.software.has("pp-overlap")


def _megatron_lacks(model: Model) -> str | None:
    layers, first = model.distinct_layers, model.layers[0].mixer
    parts = [p for layer in layers if isinstance(p := layer.feed_forward, Mlp | Experts)]
    if len(parts) < len(layers) or not isinstance(first, Attention | LatentAttention):
        return "recurrent layers, or layers of one part"
    mixers = {tuple((layer.mixer.__dict__ | {"window": None}).values()) for layer in layers}
    windows = {getattr(layer.mixer, "window", None) for layer in layers} - {None}
    biases = {part.bias for part in parts}
    biases.add(first.output_bias if isinstance(first, Attention) else first.bias)
    gates = {part.gated for part in parts}
    lacks = {
        "layers that differ in more than their window and their experts": len(mixers) > 1
        or len(windows) > 1
        or len(gates) > 1
        or any(len({p for p in parts if isinstance(p, kind)}) > 1 for kind in (Mlp, Experts)),
        "a layer with other than two norms in sequence": any(
            layer.norms != 2 or layer.parallel for layer in layers
        ),
        "this model's norms": model.embedding_norm or model.norm == "layer-without-bias",
        "chunked attention": getattr(first, "chunk", None),
        "biases on only some projections": len(biases) > 1
        or (True in biases and not getattr(first, "qkv_bias", False)),
        "this activation": not model.activation.startswith(
            ("silu", "swi") if True in gates else "gelu"
        ),
    }
    return next((what for what, found in lacks.items() if found), None)


def _torchtitan(workload: Workload, layout: Layout) -> Iterator[InputError]:
    yield from _torchtitan_job(workload)
    model, flavor = workload.model, torchtitan_flavor(workload.model)
    if not same_order(layout, "-".join(AXES)):
        yield _refuse("torchtitan has one rank order", "--order", layout.order, "Use tp-cp-dp-pp.")
    if layout.cp > 1 and layout.cp_mode == "ring":
        remedy = "Use all-gather or all-to-all."
        yield _refuse("torchtitan has no ring attention", "--cp-mode", layout.cp_mode, remedy)
    if layout.cp > 1 and flavor and flavor.package == "gpt_oss":
        problem = "context parallelism with attention sinks is not exported to torchtitan"
        yield _refuse(problem, "--cp", layout.cp, "Use 1.")
    if model.experts and layout.expert_tp > 1:
        yield _refuse(
            "torchtitan does not split an expert", "--expert-tp", layout.expert_tp, "Use 1."
        )
    if model.experts and layout.ep < layout.tp:
        remedy = f"Use {layout.tp} or more."
        yield _refuse("torchtitan needs ep to be at least tp", "--ep", layout.ep, remedy)
    if (layout.fsdp_group if layout.zero else 1) * layout.cp * layout.tp % layout.ep:
        remedy = f"Use --zero 3 with --fsdp-group {layout.dp}, or a smaller --ep."
        yield _refuse("torchtitan keeps ep inside a shard group", "--ep", layout.ep, remedy)
    if layout.pp > 1:
        yield from _torchtitan_pipeline(workload, layout)


def _torchtitan_job(workload: Workload) -> Iterator[InputError]:
    model, job, flavor = workload.model, workload.job, torchtitan_flavor(workload.model)
    if not flavor and not _is_llama(model):
        remedy = "Use Megatron, or a Llama-style model, Qwen3, DeepSeek or gpt-oss."
        yield _refuse("torchtitan does not have this model", "MODEL", model.name, remedy)
    if flavor and job.seq_len > flavor.longest:
        problem = "the sequence is longer than torchtitan's model allows"
        yield _refuse(problem, "--seq-len", job.seq_len, f"Use at most {flavor.longest}.")
    if model.mtp_layers and not (flavor and flavor.package == "deepseek_v3"):
        problem = "torchtitan predicts several tokens only in DeepSeek's models"
        yield _refuse(problem, "--mtp-layers", model.mtp_layers, "Use 0.")
    if job.precision != "bf16":
        remedy = "Use bf16, and add torchtitan's converter for your GPUs to the recipe."
        yield _refuse("only bf16 is exported to torchtitan", "--precision", job.precision, remedy)


def _torchtitan_pipeline(workload: Workload, layout: Layout) -> Iterator[InputError]:
    if workload.model.mtp_layers:
        problem = "torchtitan has no multi-token prediction under a pipeline"
        yield _refuse(problem, "--mtp-layers", workload.model.mtp_layers, "Use 0, or --pp 1.")
    if layout.schedule not in TORCHTITAN_SCHEDULES or (
        layout.schedule == "zero-bubble" and layout.vpp == 1
    ):
        remedy = "Use 1f1b, gpipe, interleaved, dualpipe, or zero-bubble with --vpp 2 or more."
        yield _refuse("torchtitan lacks this schedule", "--schedule", layout.schedule, remedy)
    if layout.zero == 2:
        problem = "under a pipeline, torchtitan reduces gradients once a step"
        yield _refuse(problem, "--zero", layout.zero, "Use 1 or 3.")
    if layout.schedule == "1f1b" and layout.micro_batches(workload.job.global_batch) < layout.pp:
        problem = "PyTorch's 1F1B needs a micro-batch for each stage"
        least = layout.pp * layout.dp * layout.micro_batch
        yield _refuse(problem, "--global-batch", workload.job.global_batch, f"Use {least} or more.")
    if 0 in layout.chunk_layers[1:-1]:
        remedy = "Give every chunk but the first and the last a layer."
        yield _refuse("torchtitan has no empty stages", "--chunk-layers", None, remedy)


def _is_llama(model: Model) -> bool:
    """Whether torchtitan's Llama is this model, but for its sizes."""
    layer = model.layers[0]
    mixer, mlp = layer.mixer, layer.feed_forward
    if not isinstance(mixer, Attention):
        return False
    head_dim = max(1, model.hidden // mixer.heads)
    return (
        len(model.distinct_layers) == 1
        and model.hidden % mixer.heads == 0
        and mixer == Attention(heads=mixer.heads, kv_heads=mixer.kv_heads, head_dim=head_dim)
        and isinstance(mlp, Mlp)
        and mlp == Mlp(width=mlp.width)
        and (layer.norms, layer.parallel, model.norm, model.activation) == (2, False, "rms", "silu")
        and not (model.learned_positions or model.embedding_norm)
    )
