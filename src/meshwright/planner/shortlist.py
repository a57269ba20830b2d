"""Branch and bound over the space: bounds first, then memory, then the estimate."""

from __future__ import annotations

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from meshwright.arrays import ceil_div
from meshwright.errors import InputError
from meshwright.planner.space import Pipeline, Space, Split
from meshwright.program.blocks import BlockOptions, Blocks
from meshwright.program.layout import Layout
from meshwright.program.memory import least_memory, stage_memory
from meshwright.program.partition import Partition
from meshwright.program.ranks import RankGrid
from meshwright.program.rules import check_split, complete_layout
from meshwright.program.schedules import SCHEDULES
from meshwright.program.schedules.actions import BACKWARD, FORWARD
from meshwright.simulation.channels import Seating
from meshwright.simulation.estimate import Estimator

TOO_LARGE = "does not fit in memory"
TOO_SLOW = "compute and bubble alone are slower than the best layouts"
NOT_REACHED = "not estimated: the search stopped at its limit"
NEEDLESS = "recomputes although it fits without"
MAX_ESTIMATES = 900
_MARGIN = 1.12
"""How far above the best estimate a bound may lie: the simulation can reorder close layouts."""


@dataclass(frozen=True, eq=False)
class Candidate:
    partition: Partition
    estimate: float

    @property
    def family(self) -> tuple[object, ...]:
        """Layouts of one family differ only in details."""
        layout = self.partition.layout
        return layout.tp, layout.cp, layout.pp, layout.ep, layout.schedule


class Shortlist:
    def __init__(self, space: Space, families: int) -> None:
        self.space, self.workload, self._families = space, space.workload, families
        self.capacity = space.cluster.parts.accelerator.memory
        self.estimator = Estimator(space.cluster)
        self.candidates: list[Candidate] = []
        self.rejected: Counter[str] = Counter()
        self.refusals: dict[str, InputError] = {}
        self.too_large: list[tuple[float, dict[str, Any]]] = []
        self._best: dict[tuple[object, ...], float] = {}
        self._queue: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._blocks = functools.cache(lambda options: Blocks(self.workload, options))
        self._layers = functools.cache(self._layer_seconds)
        self._placements = functools.cache(self._distinct_placements)

    def fill(self) -> None:
        for split in self.space.splits():
            self._attempt(functools.partial(self._bound_split, split))
        while self._queue and not self._settled(self._queue[0][0]):
            self._attempt(heapq.heappop(self._queue)[2])
        limit = _MARGIN * min(self._best.values(), default=0.0)
        self.rejected.update(
            TOO_SLOW if bound > limit else NOT_REACHED for bound, _, _ in self._queue
        )

    def partition(self, choices: dict[str, Any]) -> Partition:
        layout = complete_layout(self.workload, self.space.fixed.model_copy(update=choices))
        return Partition(
            self.workload, layout, self._blocks(BlockOptions.of(self.workload, layout))
        )

    def _settled(self, bound: float) -> bool:
        if len(self.candidates) >= MAX_ESTIMATES:
            return True
        best = heapq.nsmallest(self._families, self._best.values())
        return len(best) == self._families and bound > max(_MARGIN * best[0], best[-1])

    def _attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
        except InputError as error:
            self.rejected[error.problem] += 1
            self.refusals.setdefault(error.problem, error)

    def _push(self, bound: float, step: Callable[..., object], *arguments: object) -> None:
        later: Callable[[], object] = functools.partial(step, *arguments)
        heapq.heappush(self._queue, (bound, next(self._order), later))

    def _bound_split(self, split: Split) -> None:
        """With a perfect pipeline and free data parallelism."""
        _, body, ends = self._layers(split, self.space.recomputes()[0])
        job = self.workload.job
        passes = job.global_batch / split.micro_batch * split.tp * split.cp / job.gpus
        self._push(passes * (body + ends), self._bound_pipelines, split)

    def _layer_seconds(self, split: Split, recompute: str) -> tuple[Blocks, float, float]:
        """One micro-batch through all layers, and through the ends, with the best overlap."""
        layout = check_split(
            self.workload,
            self.space.fixed.model_copy(update=split._asdict() | {"recompute": recompute}),
        )
        options = BlockOptions.of(self.workload, layout)
        blocks = self._blocks(replace(options, overlap_ep=layout.overlap and split.ep > 1))
        grid = RankGrid.of(layout)
        timer = self.estimator.tariff(grid, "optimized").timer(self.workload.kernels)
        whole = Counter(blocks.chunks([len(blocks.layers)], [0])[0])
        seconds = {
            b: n * (timer.seconds(b.passes[FORWARD]) + timer.seconds(b.passes[BACKWARD]))
            for b, n in whole.items()
        }
        body = sum(seconds[block] * n / whole[block] for block, n in Counter(blocks.layers).items())
        return blocks, body, sum(seconds.values()) - body

    def _bound_pipelines(self, split: Split) -> None:
        job = self.workload.job
        for pipeline in self.space.pipelines(split):
            dp = job.gpus // (split.tp * split.cp * pipeline.pp)
            if dp and job.global_batch % (dp * split.micro_batch) == 0:
                self._bound_recompute(
                    split, pipeline, self.space.shardings(split, dp), self.space.recomputes()
                )
            else:
                self._attempt(
                    functools.partial(self.partition, split._asdict() | pipeline._asdict())
                )

    def _bound_recompute(
        self,
        split: Split,
        pipeline: Pipeline,
        shardings: list[tuple[int, int]],
        recomputes: list[str],
    ) -> None:
        job, pp, layers = self.workload.job, pipeline.pp, len(self.workload.model.layers)
        _, body, ends = self._layers(split, recomputes[0])
        micro_batches = (
            job.global_batch * split.tp * split.cp * pp // (job.gpus * split.micro_batch)
        )
        busiest = max((body + ends) / pp, body / layers * ceil_div(layers, pp))
        # Fill and drain cost a chunk for each other rank; a split backward leaves only the fill.
        share = 0.25 if SCHEDULES[pipeline.schedule].splits_backward else 0.9
        bubble = share * (pp - 1) * body / (pp * pipeline.vpp)
        self._push(
            micro_batches * busiest + bubble, self._examine, split, pipeline, shardings, recomputes
        )

    def _examine(
        self,
        split: Split,
        pipeline: Pipeline,
        shardings: list[tuple[int, int]],
        recomputes: list[str],
    ) -> None:
        """Estimate the shardings that fit; the others come back with more recomputation."""
        choices = split._asdict() | pipeline._asdict() | {"recompute": recomputes[0]}
        base, retry = self.partition(choices), []
        for zero, group in shardings:
            partition = base.with_layout(zero=zero, fsdp_group=group)
            needed = least_memory(partition)
            if needed <= self.capacity:
                needed = max(stage.total_bytes for stage in stage_memory(partition))
            if needed <= self.capacity:
                self.rejected[NEEDLESS] += len(recomputes) - 1
                self._estimate(partition)
            else:
                self.rejected[TOO_LARGE] += 1
                self.too_large.append((needed, choices | {"zero": zero, "fsdp_group": group}))
                retry.append((zero, group))
        if retry and recomputes[1:]:
            self._bound_recompute(split, pipeline, retry, recomputes[1:])

    def _estimate(self, base: Partition) -> None:
        for order in self.space.orders(base.layout):
            ordered = base.with_layout(order=order)
            for placement in self._placements(ordered.grid):
                partition = ordered.with_layout(placement=placement)
                candidate = Candidate(partition, self.estimator.seconds(partition))
                self.candidates.append(candidate)
                self._best[candidate.family] = min(
                    candidate.estimate, self._best.get(candidate.family, candidate.estimate)
                )

    def _distinct_placements(self, grid: RankGrid) -> list[str]:
        """The placements that seat this grid differently."""
        seated = {
            Seating.of(self.space.cluster, grid, name).gpus.tobytes(): name
            for name in reversed(self.space.placements())
        }
        return list(reversed(seated.values()))


def describe(layout: Layout) -> str:
    return ", ".join(
        f"{key} {getattr(layout, key)}"
        for key in ("tp", "cp", "pp", "ep", "dp", "zero", "recompute")
    )
