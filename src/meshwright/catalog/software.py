"""What the catalog knows of training stacks and collective libraries."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator

from meshwright.documents.schema import Count, Document, Efficiency, Fraction, Seconds, reject
from meshwright.errors import suggest

FEATURES = {
    "fused-attention": "attention never stores its score matrix",
    "fused-loss": "cross-entropy works in place on 16-bit logits",
    "fused-dispatch": "tokens are permuted and sent to experts in one kernel, once for each node",
    "compile": "neighbouring element-wise operations are one kernel",
    "cuda-graphs": "the host launches whole passes, not kernels",
    "sequence-parallel": "norms and residuals are split over the tensor-parallel ranks",
    "tp-overlap": "tensor-parallel collectives are pipelined with their matrix products",
    "dp-overlap": "gradient and weight collectives run beside the passes",
    "pp-overlap": "pipeline sends run beside the next pass of an interleaved schedule",
    "ep-overlap": "expert all-to-alls run beside another micro-batch's compute",
    "bf16-gradients": "gradients are kept and reduced in 16 bits",
    "fused-accumulation": "weight-gradient products add straight into the gradient buffer",
    "keep-gathered": "under a pipeline, ZeRO 3 gathers and reduces once a step",
    "dropout": "dropout follows attention and each residual branch",
    "offload": "saved activations wait in host memory",
}


def _check_features(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name.removeprefix("no-") not in FEATURES:
            raise reject("unknown feature", suggest(name, FEATURES), value=name)
    return names


Features = Annotated[tuple[str, ...], AfterValidator(_check_features)]


class Software(Document):
    """A training stack: what it does, and how close to the hardware it gets."""

    features: Features
    launcher: Literal["megatron", "torchtitan", "any"]
    """Whose rules a layout must keep."""
    selective: Literal["attention", "alternate-matmuls"]
    """What selective recomputation repeats: the attention core, or all but every other product."""
    vocabulary_multiple: Count
    matmul_efficiency: Efficiency
    """Sustained matrix rate over the accelerator's best measured one."""
    attention_efficiency: Efficiency
    """Fused attention's rate over the accelerator's best one."""
    memory_efficiency: Efficiency
    """Useful bytes of element-wise operations over the memory bandwidth."""
    launch: Seconds
    """Host time to issue one operation."""
    overlap_slowdown: Fraction
    """Seconds of compute lost for each second of communication that runs beside it."""
    step_overhead: Seconds
    """Host work that stops the device once a step."""

    def has(self, feature: str) -> bool:
        assert feature in FEATURES, feature
        return feature in self.features

    def with_features(self, changes: Iterable[str]) -> Software:
        """Switch features on by name, and off with `no-` before the name."""
        features = set(self.features)
        for change in changes:
            if change.startswith("no-"):
                features.discard(change.removeprefix("no-"))
            else:
                features.add(change)
        return self.model_copy(update={"features": tuple(sorted(features))})
