"""A step's time for one replica, without contention between collectives: quick enough to search by.

It takes its operations, their costs and the schedule from the same places as the simulation.
"""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from meshwright.arrays import Floats, Ints, offsets
from meshwright.cluster.assembly import Cluster
from meshwright.collectives.pricing import Pricer
from meshwright.compiled import kernel
from meshwright.costs.kernels import Kernels
from meshwright.program.data_parallel import (
    bucket_blocks,
    make_bucket,
    send_channel,
    tied_gradients,
)
from meshwright.program.partition import Partition
from meshwright.program.ranks import RankGrid
from meshwright.program.schedules import action_lists
from meshwright.program.schedules.actions import BACKWARD, BACKWARD_INPUT, BACKWARD_WEIGHT, FORWARD
from meshwright.program.steps import Block, Channel, Start
from meshwright.simulation.channels import Seating, routes_of
from meshwright.simulation.timing import PassTimer, optimizer_seconds

_SAMPLE_SEATS = 1024


class Tariff:
    """The price of each channel under one seating, with all of a stage's groups sending at once."""

    def __init__(self, seating: Seating, pricers: dict[object, Pricer]) -> None:
        self._seating, self._pricers = seating, pricers
        self.seconds = functools.cache(self._seconds)
        self.timer = functools.cache(lambda kernels: PassTimer(kernels, self.seconds))
        self._pricer = functools.cache(self._find_pricer)

    def send_seconds(self, channel: Channel, size: float) -> Floats:
        """From each stage."""
        return self._pricer(channel).best(size).seconds(size)

    def _seconds(self, channel: Channel, size: float) -> float:
        return float(self._pricer(routes_of(channel)).best(size).seconds(size).max())

    def _find_pricer(self, channel: Channel) -> Pricer:
        seating = self._seating
        stages = np.arange(seating.grid.pp if channel.axis == "pp" else 1)
        groups = seating.groups(
            channel, stages, np.zeros(len(seating.seat_groups(channel)), dtype=np.int64)
        )
        if channel.axis in ("tp", "cp", "ep", "expert-tp"):
            rows = max(1, _SAMPLE_SEATS // groups.gpus.shape[1])
            groups = replace(groups, gpus=groups.gpus[:rows], owner=groups.owner[:rows])
        # Many layouts put an axis on the very same GPUs.
        key = channel.collective, len(stages), groups.gpus.shape, hash(groups.gpus.tobytes())
        if key not in self._pricers:
            self._pricers[key] = Pricer(seating.cluster, channel.collective, groups)
        return self._pricers[key]


class Estimator:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster.without_hashing()
        self._pricers: dict[object, Pricer] = {}
        self.tariff = functools.cache(self._tariff)

    def seconds(self, partition: Partition, kernels: Kernels | None = None) -> float:
        """`kernels` prices the same program under other software figures, for fitting them."""
        layout, kernels = partition.layout, kernels or partition.workload.kernels
        tariff = self.tariff(partition.grid, layout.placement)
        model = _ReplicaModel(partition, tariff, kernels)
        actions, bounds = _joined_actions(
            layout.schedule, layout.pp, layout.vpp, partition.micro_batches
        )
        ends = _longest_path(
            actions,
            bounds,
            model.durations,
            model.sends,
            not partition.overlaps("pp"),
            model.before,
            partition.micro_batches,
        )
        return float((ends + model.after).max()) + optimizer_seconds(partition, kernels)

    def _tariff(self, grid: RankGrid, placement: str) -> Tariff:
        return Tariff(Seating.of(self.cluster, grid, placement), self._pricers)


class _ReplicaModel:
    """Seconds for each chunk and kind of action, and for each stage before and after them."""

    def __init__(self, partition: Partition, tariff: Tariff, kernels: Kernels) -> None:
        self.partition, self.tariff, self.timer = partition, tariff, tariff.timer(kernels)
        self.slowdown = kernels.software.overlap_slowdown
        kinds: dict[tuple[Block, ...], int] = {}
        kind_of = [kinds.setdefault(blocks, len(kinds)) for blocks in partition.chunks]
        figures = np.array([self._chunk(blocks) for blocks in kinds])[kind_of]
        self.durations, self.sends = np.ascontiguousarray(figures[:, :4]), self._sends()
        self.before, self.after = self._data_parallel(figures)
        if arrival := partition.blocks.arrival:
            self.durations[:, :3] += (partition.layout.pp > 1) * self.timer.seconds(arrival)
        if partition.overlaps("pp"):
            self.durations[:, :3] += self.slowdown * self.sends[:, [0, 1, 1]]
        if tied := tied_gradients(partition, 0):
            self.after[0] += tariff.send_seconds(tied.channel, tied.size)[0]

    def _chunk(self, blocks: tuple[Block, ...]) -> list[float]:
        """The four actions; all gathers and the first; all reduces and the last; all joins."""
        passes = [
            sum(self.timer.seconds(block.passes[kind]) for block in blocks) for kind in range(4)
        ]
        groups = (
            bucket_blocks(self.partition, blocks)
            if self.partition.overlaps("dp") or self.partition.reduces_often
            else [blocks]
        )
        priced = {group: self._bucket(group) for group in set(groups)}
        gather, reduce, join = ([priced[group][part] for group in groups] for part in range(3))
        return [*passes, sum(gather), gather[0], sum(reduce), reduce[0], sum(join)]

    def _bucket(self, blocks: tuple[Block, ...]) -> list[float]:
        bucket = make_bucket(self.partition, blocks)
        return [self._total(starts) for starts in (bucket.gather, bucket.reduce, bucket.join)]

    def _total(self, starts: tuple[Start, ...]) -> float:
        return sum(self.tariff.seconds(start.channel, start.size) for start in starts)

    def _sends(self) -> Floats:
        """For each chunk, the send to the next chunk and the one to the chunk before."""
        partition, ranks = self.partition, np.array(self.partition.chunk_ranks)
        sends, pp = np.zeros((len(ranks), 2)), partition.layout.pp
        if pp > 1:
            onward = self.tariff.send_seconds(
                send_channel(partition, 0, 1), partition.blocks.boundary_bytes
            )
            lower = np.where((ranks[:-1] + 1) % pp == ranks[1:], ranks[:-1], ranks[1:])
            sends[:-1, 0] = sends[1:, 1] = onward[lower] * (ranks[:-1] != ranks[1:])
        return sends

    def _data_parallel(self, figures: Floats) -> tuple[Floats, Floats]:
        partition, layout, durations = self.partition, self.partition.layout, self.durations
        gather, first_gather, reduce, last_reduce, join = figures[:, 4:].T
        own = np.array(partition.stage_chunks)
        # On an interleaved rank, a chunk's collectives have a whole round of passes to hide behind.
        rounds = layout.pp if layout.vpp > 1 else 1
        if partition.regathers:
            for kind, traffic in (
                (FORWARD, gather),
                (BACKWARD, gather + reduce),
                (BACKWARD_INPUT, gather),
                (BACKWARD_WEIGHT, reduce),
            ):
                durations[:, kind] += self._exposed(
                    traffic, durations[:, kind], first_gather * (kind != BACKWARD_WEIGHT)
                )
        elif partition.reduces_often:
            for kind in (BACKWARD, BACKWARD_WEIGHT):
                durations[:, kind] += self._exposed(
                    reduce / rounds, durations[:, kind] * (1 + (layout.vpp == 1) / 2), 0 * reduce
                )
        before: Floats = np.zeros(layout.pp)
        after = last_reduce[own[:, 0]] * partition.overlaps("dp")
        forward, backward = (durations[own, kind] for kind in (FORWARD, BACKWARD))
        if not partition.regathers:
            room = forward[:, :-1].sum(axis=1) * rounds + forward[:, -1]
            before = self._exposed(gather[own].sum(axis=1), room, first_gather[own[:, 0]])
        if not partition.reduces_often:
            room = backward[:, :-1].sum(axis=1) * rounds + backward[:, -1]
            after = self._exposed(reduce[own].sum(axis=1), room, last_reduce[own[:, 0]])
        return before, after + self._exposed(join[own].sum(axis=1), backward.sum(axis=1), 0 * after)

    def _exposed(self, traffic: Floats, room: Floats, unhidden: Floats) -> Floats:
        """What background traffic adds to `room` of compute; `unhidden` of it runs alone."""
        if not self.partition.overlaps("dp"):
            return traffic
        return np.maximum(unhidden + self.slowdown * (traffic - unhidden), traffic - room)


@functools.lru_cache(maxsize=256)
def _joined_actions(schedule: str, pp: int, vpp: int, micro_batches: int) -> tuple[Ints, Ints]:
    lists = action_lists(schedule, pp, vpp, micro_batches)
    return np.concatenate(lists).astype(np.int32), offsets(np.array([len(own) for own in lists]))


@kernel
def _longest_path(
    actions: Ints,
    bounds: Ints,
    durations: Floats,
    sends: Floats,
    blocking: bool,
    before: Floats,
    micro_batches: int,
) -> Floats:
    """When each rank finishes its actions."""
    chunks = len(durations)
    arrives = np.full((2, chunks, micro_batches), -1.0)
    clock, at, left = before.copy(), bounds[:-1].copy(), len(actions)
    while left:
        stuck = left
        for rank in range(len(clock)):
            while at[rank] < bounds[rank + 1]:
                kind, chunk, micro_batch = (
                    actions[at[rank], 0],
                    actions[at[rank], 1],
                    actions[at[rank], 2],
                )
                way = 0 if kind == FORWARD else 1
                source = chunk - 1 + 2 * way
                if kind != BACKWARD_WEIGHT and 0 <= source < chunks:
                    if arrives[way, source, micro_batch] < 0:
                        break
                    clock[rank] = max(clock[rank], arrives[way, source, micro_batch])
                clock[rank] += durations[chunk, kind]
                if kind != BACKWARD_WEIGHT:
                    arrives[way, chunk, micro_batch] = clock[rank] + sends[chunk, way]
                    clock[rank] += blocking * sends[chunk, way]
                at[rank] += 1
                left -= 1
        assert left < stuck, "the schedule deadlocked"
    return clock
