"""Seconds on the device for each kind of operation. docs/costs.md gives the reasons."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from meshwright.catalog.hardware import Accelerator
from meshwright.catalog.software import Software
from meshwright.errors import InputError
from meshwright.model.operations import Attend, Matmul, Pointwise

Phase = Literal["forward", "input", "weight"]
"""The forward pass, or the backward pass for the input's or the weight's gradient."""

PRECISIONS = {
    "bf16": 2.0,
    "fp16": 2.0,
    "fp8": 1.0,
    "mxfp8": 1.0,
    "fp4": 0.5,
    "nvfp4": 0.5,
    "mxfp4": 0.5,
}
"""Bytes of an element that enters a layer's matrix product."""

_TILE_ROWS, _TILE_COLUMNS, _TILE_DEPTH = 128, 256, 4096
_FRAGMENT = 64
_KERNEL_GAP = 2e-6
_ADAM_BYTES = 28
"""The 32-bit weight and both moments read and written, and the gradient read."""


@dataclass(frozen=True, eq=False)
class Kernels:
    accelerator: Accelerator
    software: Software
    precision: str = "bf16"

    def __post_init__(self) -> None:
        self.matmul_rate(PRECISIONS[self.precision])

    def seconds(
        self, operation: Matmul | Attend | Pointwise, phase: Phase, pieces: int = 1
    ) -> float:
        """`pieces` is the number of kernels that ring attention cuts the work into."""
        if isinstance(operation, Matmul):
            return self._linear(operation, phase)
        if isinstance(operation, Attend):
            return self._attention(operation, phase == "forward", pieces)
        moved = operation.forward_bytes if phase == "forward" else operation.backward_bytes
        return self.streaming(moved)

    def optimizer_seconds(self, updated: float, gradients: float, gradient_bytes: int) -> float:
        """Adam on the rank's own parameters, their norm and 16-bit copy, and clearing gradients."""
        moved = updated * (_ADAM_BYTES + 3 * 4 + 6) + gradients * gradient_bytes
        return self.streaming(moved) + self.software.step_overhead

    def streaming(self, moved: float) -> float:
        return (
            moved / (self.accelerator.memory_bandwidth * self.software.memory_efficiency)
            + _KERNEL_GAP
        )

    def matmul_rate(self, element_bytes: float) -> float:
        chip = self.accelerator
        best = {2.0: chip.matmul_bf16, 1.0: chip.matmul_fp8, 0.5: chip.matmul_fp4}[element_bytes]
        if best is None:
            raise InputError(
                "this accelerator has no matrix units for it",
                field="--precision",
                value=self.precision,
                remedy="Use bf16, or another system.",
            )
        return best * self.software.matmul_efficiency

    def _linear(self, op: Matmul, phase: Phase) -> float:
        width = PRECISIONS[self.precision] if op.quantizable else 2.0
        if phase == "weight":
            stored = gradient_bytes(self.software)
            if self.software.has("fused-accumulation"):
                return self._product(op.batch, op.inner, op.rows, op.columns, width, 2 * stored)
            added = self.streaming(op.batch * op.inner * op.columns * (2 + 2 * stored))
            return self._product(op.batch, op.inner, op.rows, op.columns, width) + added
        inner, columns = (op.inner, op.columns) if phase == "forward" else (op.columns, op.inner)
        seconds = self._product(op.batch, op.rows, inner, columns, width)
        if width < 2:
            # The input is read once and written in low precision twice, by rows and by columns.
            seconds += self.streaming(op.batch * op.rows * inner * (2 + 2 * width))
        return seconds

    def _product(
        self,
        batch: int,
        rows: float,
        inner: float,
        columns: float,
        width: float,
        written: float = 2,
    ) -> float:
        chip = self.accelerator
        padded = [_FRAGMENT * math.ceil(side / _FRAGMENT) for side in (rows, columns)]
        work = batch * padded[0] * padded[1] * inner
        # On average half of the processors idle while the last wave of tiles runs.
        tail = 0.5 * chip.processors * _TILE_ROWS * _TILE_COLUMNS * min(inner, _TILE_DEPTH)
        arithmetic = 2 * (work + min(tail, work)) / self.matmul_rate(width)
        reading = batch * (rows + columns) * inner * width / chip.memory_bandwidth
        writing = batch * rows * columns * written / chip.memory_bandwidth
        return max(arithmetic, reading) + writing + _KERNEL_GAP

    def _attention(self, op: Attend, forward: bool, pieces: int) -> float:
        tensors = op.query_bytes + op.key_value_bytes + op.output_bytes
        if self.software.has("fused-attention"):
            # Backward has five products to forward's two. Blocks on the mask's edge run whole.
            flops = op.flops * (1 + _TILE_ROWS / op.visible_keys) * (1 if forward else 2.5)
            rate = self.accelerator.attention_bf16 * self.software.attention_efficiency
            return flops / rate + pieces * self.streaming(tensors * (1 if forward else 3))
        batch, queries = op.heads * math.ceil(op.tokens / op.seq_len), min(op.tokens, op.seq_len)
        products = self._product(batch, queries, op.key_dim, op.seq_len, 2)
        products += self._product(batch, queries, op.seq_len, op.value_dim, 2)
        softmax = op.scores * ((4 if forward else 6) + 5 * op.dropout)
        return products * (1 if forward else 2) + self.streaming(softmax + 2 * tensors)


def gradient_bytes(software: Software) -> int:
    return 2 if software.has("bf16-gradients") else 4
