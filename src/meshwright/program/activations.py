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
from meshwright.program.recompute import repeated_shares


def kept_bytes(
    workload: Workload, shard: Shard, operations: Sequence[Operation], recompute: str
) -> float:
    """Bytes saved for the backward pass."""
    block_input = ACTIVATION_BYTES * shard.resident_tokens * workload.model.hidden
    if recompute == "full":
        return block_input
    if recompute == "none":
        return sum(_saved(workload, shard, op) for op in operations)
    shares = repeated_shares(workload.software, operations)
    if workload.software.selective != "attention":
        # These policies keep outputs. The last product's output is the next block's input.
        outputs = [
            (1 - share) * _output_bytes(op, shard)
            for op, share in zip(operations, shares, strict=True)
            if isinstance(op, Matmul | Attend)
        ]
        return block_input + sum(outputs[:-1])
    # Megatron drops a repeated operation's output, which the next one would have saved.
    return sum(
        _saved(workload, shard, op, bool(share), bool(before))
        for op, share, before in zip(operations, shares, [0.0, *shares], strict=False)
    )


def scratch_bytes(workload: Workload, shard: Shard, operations: Sequence[Operation]) -> float:
    """The most that one operation needs on top of what is saved."""
    unfused = not workload.software.has("fused-attention")
    needs = [op.scratch_bytes for op in operations if isinstance(op, Pointwise)]
    needs += [4 * op.scores for op in operations if isinstance(op, Attend) and unfused]
    for op in operations:
        if isinstance(op, Matmul):
            # The gradient of its input, and the input itself where that is gathered again.
            copies = 2 if op.split == "columns" and shard.sequence_parallel else 1
            needs.append(copies * ACTIVATION_BYTES * op.batch * op.rows * op.inner)
    return max(needs, default=0.0)


def weight_pass_bytes(workload: Workload, op: Matmul) -> float:
    """A product's input and its output's gradient, which wait for the weight-gradient pass."""
    width = PRECISIONS[workload.job.precision] if op.quantizable else ACTIVATION_BYTES
    return width * op.batch * op.rows * (op.inner + op.columns)


def _saved(
    workload: Workload, shard: Shard, op: Operation, repeated: bool = False, rebuilt: bool = False
) -> float:
    """`rebuilt` says that the operation's input is computed again."""
    if isinstance(op, Matmul):
        width = PRECISIONS[workload.job.precision] if op.quantizable else ACTIVATION_BYTES
        if rebuilt or (not op.keeps_input and width == ACTIVATION_BYTES):
            return 0.0
        # Under sequence parallelism the input is kept split, and gathered again when needed.
        split = op.split == "columns" and shard.sequence_parallel and not op.expert
        return width * op.batch * op.rows * op.inner / (shard.tp if split else 1)
    if isinstance(op, Attend):
        tensors = op.output_bytes + (0 if rebuilt else op.query_bytes + op.key_value_bytes)
        if workload.software.has("fused-attention") or repeated:
            return tensors + 4 * op.tokens * op.heads
        return tensors + op.scores * (5 if op.dropout else 2)
    if not isinstance(op, Pointwise):
        return 0.0
    narrow = op.name.endswith("activation") and workload.software.has("narrow-activations")
    return op.saved_bytes / (2 if narrow and PRECISIONS[workload.job.precision] < 2 else 1)


def _output_bytes(op: Matmul | Attend, shard: Shard) -> float:
    if isinstance(op, Attend):
        return op.output_bytes
    split = op.split == "rows" and shard.sequence_parallel and not op.expert
    return ACTIVATION_BYTES * op.batch * op.rows * op.columns / (shard.tp if split else 1)
