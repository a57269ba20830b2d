"""Which of a layer's operations the backward pass runs again. Each stack has its own policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from meshwright.catalog.software import Software
from meshwright.model.operations import Attend, Matmul, Operation, Pointwise

_LATENT_EXPANSION = ("query", "key and value", "rotary")


def repeated_operations(
    software: Software, operations: Sequence[Operation], recompute: str
) -> Sequence[Operation]:
    if recompute == "none":
        return ()
    if recompute == "full":
        if not software.has("lazy-recompute"):
            return operations
        return operations[: max(i for i, op in enumerate(operations) if isinstance(op, Matmul))]
    # A sum over the ranks is kept, not repeated.
    return [
        replace(op, columns=round(op.columns * share), split=None) if isinstance(op, Matmul) else op
        for op, share in zip(operations, repeated_shares(software, operations), strict=True)
        if share
    ]


def repeated_shares(software: Software, operations: Sequence[Operation]) -> list[float]:
    """The share of each operation that selective recomputation repeats."""
    if software.selective == "attention":
        if not software.has("fused-attention"):
            return [float(isinstance(op, Attend)) for op in operations]
        # A fused core stores no scores, so Megatron's recipes name cheap modules instead.
        latent = any(op.name == "key and value" for op in operations)
        cheap = ("norm", "expert activation", *(_LATENT_EXPANSION if latent else ()))
        return [float(op.name in cheap) for op in operations]
    return [_share(software.selective, op) for op in operations]


def _share(policy: str, op: Operation) -> float:
    if isinstance(op, Pointwise):
        return 1.0
    if policy == "alternate-matmuls":
        # torchtitan keeps attention and every other product. That repeats the output projection
        # and one of the MLP's two inputs.
        return 1.0 if op.name == "output" else 0.5 if op.name.endswith("up") else 0.0
    # MaxText keeps the products on its list: those of attention, or all.
    return float(isinstance(op, Attend) or (policy == "projections" and op.name.endswith("up")))
