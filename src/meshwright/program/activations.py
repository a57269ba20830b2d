"""What a block's operations hold in memory for one micro-batch."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.costs.kernels import PRECISIONS
from meshwright.model.operations import (
    ACTIVATION_BYTES,
    Attend,
    Matmul,
    Operation,
    Pointwise,
    Shard,
)
from meshwright.program.job import Workload


def kept_bytes(
    workload: Workload, shard: Shard, operations: Sequence[Operation], repeated: Sequence[Operation]
) -> float:
    """Bytes saved for the backward pass, when it runs the `repeated` operations again."""
    block_input = ACTIVATION_BYTES * shard.resident_tokens * workload.model.hidden
    if repeated and list(repeated) == list(operations):
        return block_input
    if any(isinstance(op, Matmul) for op in repeated):
        outputs = sum(_output_bytes(op, shard) for op in operations if isinstance(op, Matmul)) / 2
        return (
            block_input
            + outputs
            + sum(op.output_bytes for op in operations if isinstance(op, Attend))
        )
    return sum(_saved(workload, shard, op, op in repeated) for op in operations)


def scratch_bytes(workload: Workload, operations: Sequence[Operation]) -> float:
    """The most that one operation needs on top of what is saved."""
    unfused = not workload.software.has("fused-attention")
    needs = [op.scratch_bytes for op in operations if isinstance(op, Pointwise)]
    needs += [4 * op.scores for op in operations if isinstance(op, Attend) and unfused]
    return max(needs, default=0.0)


def _saved(workload: Workload, shard: Shard, op: Operation, repeated: bool) -> float:
    if isinstance(op, Matmul):
        width = PRECISIONS[workload.job.precision] if op.quantizable else ACTIVATION_BYTES
        if not op.keeps_input and width == ACTIVATION_BYTES:
            return 0.0
        # Under sequence parallelism the input is kept split, and gathered again when needed.
        split = op.split == "columns" and shard.sequence_parallel and not op.expert
        return width * op.batch * op.rows * op.inner / (shard.tp if split else 1)
    if isinstance(op, Attend):
        tensors = op.query_bytes + op.key_value_bytes + op.output_bytes
        if workload.software.has("fused-attention") or repeated:
            return tensors + 4 * op.tokens * op.heads
        return tensors + op.scores * (5 if op.dropout else 2)
    return op.saved_bytes if isinstance(op, Pointwise) else 0.0


def _output_bytes(op: Matmul, shard: Shard) -> float:
    split = op.split == "rows" and shard.sequence_parallel and not op.expert
    return ACTIVATION_BYTES * op.batch * op.rows * op.columns / (shard.tp if split else 1)
