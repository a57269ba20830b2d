"""Passes in seconds. The estimate and both simulations take their durations from here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from meshwright.costs.kernels import Kernels
from meshwright.program.partition import Partition
from meshwright.program.ranks import CAUSES
from meshwright.program.steps import Channel, Compute, Exchange, Pass, Start

BREAKDOWN = ("compute", "launch", "tp", "cp", "ep", "pp", "dp", "bubble", "optimizer")

Typical = Callable[[Channel, float], float]
"""Seconds for one operation of a size on a channel, for a typical group with no competition."""


class Work(NamedTuple):
    seconds: float
    cause: str = "compute"


class Hold(NamedTuple):
    """Blocking operations, of which `hidden` seconds of compute run beside the whole."""

    channel: Channel
    size: float
    repeats: int
    hidden: float


Timed = Work | Hold


class PassTimer:
    """Adds what compute and communication cost each other to the kernels' own times."""

    def __init__(self, kernels: Kernels, typical: Typical) -> None:
        self._kernels, self._typical = kernels, typical
        self.timed = functools.cache(self._time)
        self.seconds = functools.cache(self._seconds)

    def interference(self, start: Start) -> Work:
        """Compute lost to an operation that runs in the background."""
        lost = self._kernels.software.overlap_slowdown * self._typical(start.channel, start.size)
        return Work(lost, CAUSES[start.channel.axis])

    def _seconds(self, done: Pass) -> float:
        return self._total(self.timed(done))

    def _time(self, done: Pass) -> tuple[Timed, ...]:
        software, timed = self._kernels.software, self._lay_out(done)
        lost = [
            Work(
                software.overlap_slowdown * min(item.hidden, self._transfer(item)),
                CAUSES[item.channel.axis],
            )
            for item in timed
            if isinstance(item, Hold) and item.hidden
        ]
        # The host runs ahead of the device, so only what it takes longer than the device shows.
        launches = sum(
            1 if isinstance(x, Compute) else x.repeats + (x.beside is not None) for x in done.items
        )
        host = 0.0 if software.has("cuda-graphs") else launches * software.launch
        stall = Work(max(0.0, host - self._total([*timed, *lost])), "launch")
        return tuple(
            item for item in (*timed, *lost, stall) if isinstance(item, Hold) or item.seconds
        )

    def _lay_out(self, done: Pass) -> list[Timed]:
        own = [self._compute(x if isinstance(x, Compute) else x.beside) for x in done.items]
        hidden = [
            own[i] * x.share if isinstance(x, Exchange) else 0.0 for i, x in enumerate(done.items)
        ]
        paired = [
            i for i, x in enumerate(done.items) if isinstance(x, Exchange) and x.beside_other_batch
        ]
        plain = [seconds - beside for seconds, beside in zip(own, hidden, strict=True)]
        for index in paired:
            # The other micro-batch is at the same layer, so this pass's compute stands for its.
            hidden[index] = sum(plain) / len(paired)
        timed: list[Timed] = []
        pending = 0.0
        for index, item in enumerate(done.items):
            pending += 0.0 if paired else plain[index]
            if isinstance(item, Exchange):
                timed += Work(pending), Hold(item.channel, item.size, item.repeats, hidden[index])
                pending = 0.0
        return [*timed, Work(pending)]

    def _compute(self, item: Compute | None) -> float:
        return (
            0.0 if item is None else self._kernels.seconds(item.operation, item.phase, item.pieces)
        )

    def _transfer(self, hold: Hold) -> float:
        return hold.repeats * self._typical(hold.channel, hold.size)

    def _total(self, timed: Iterable[Timed]) -> float:
        return sum(
            x.seconds if isinstance(x, Work) else max(x.hidden, self._transfer(x)) for x in timed
        )


def optimizer_seconds(partition: Partition, kernels: Kernels) -> float:
    """On the stage that has the most to update."""
    sharded = partition.reduces_often
    return max(
        kernels.optimizer_seconds(
            owned, owned if sharded else weights.total, partition.gradient_bytes
        )
        for weights in set(partition.stage_weights)
        for owned in [partition.owned(weights)]
    )
