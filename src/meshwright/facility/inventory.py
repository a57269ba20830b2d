"""The devices and cables of a fabric, read from its wiring."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshwright.arrays import Floats, Ints, ceil_div, sum_by
from meshwright.fabric.clos import Clos
from meshwright.fabric.clos_sizing import MAX_TIERS, tier_name
from meshwright.fabric.fabric import Fabric
from meshwright.fabric.graph import Graph

_LEVELS = {f"{tier_name(n)}-{tier_name(n + 1)}": n for n in range(MAX_TIERS)}


class Run(NamedTuple):
    """The cables of one tier, each once, between the numbers in `a` and `b`."""

    tier: str
    a: Ints
    b: Ints
    speed: Floats
    scale_up: bool = False

    def where(self, kept: Ints) -> Run:
        return self._replace(a=self.a[kept], b=self.b[kept], speed=self.speed[kept])


@dataclass(frozen=True, eq=False)
class Inventory:
    """Devices are numbered nodes first, then scale-out switches, then scale-up switches.

    A scale-up switch is part of its system, and is listed only as a place where cables end.
    """

    gpus: int
    nics: int
    nodes: int
    level: Ints
    """Each scale-out switch's tier, from 0 for a leaf."""
    inner_switches: int
    runs: tuple[Run, ...]
    node_order: Ints
    """Nodes as they fill racks, with neighbours in the network together."""

    @property
    def switches(self) -> int:
        return len(self.level)

    @property
    def devices(self) -> int:
        return self.nodes + self.switches + self.inner_switches

    @cached_property
    def cabled_speed(self) -> Floats:
        """The summed speed of the cables that end at each device."""
        total = np.zeros(self.devices)
        for run in self.runs:
            total += sum_by(run.a, run.speed, self.devices) + sum_by(run.b, run.speed, self.devices)
        return total

    def switch_links(self) -> int:
        outer = (run for run in self.runs if not run.scale_up)
        return sum(int(np.count_nonzero(run.a >= self.nodes)) for run in outer)


def cable_runs(graph: Graph) -> tuple[list[Run], int]:
    """A graph's cables between its own node numbers, lower first, and how many nodes it has."""
    wiring = graph.wiring()
    once = np.flatnonzero(wiring.tail < wiring.head)
    link = wiring.link[once]
    if (np.diff(link) < 0).any():
        order = np.argsort(link, kind="stable")
        once, link = once[order], link[order]
    bounds = np.searchsorted(link, graph.links.starts)
    tiers: dict[str, list[tuple[Ints, Ints, Floats]]] = {}
    for index, block in enumerate(graph.links.blocks):
        own = slice(bounds[index], bounds[index + 1])
        if own.stop > own.start:
            speed = np.broadcast_to(block.speed, block.count)[link[own] - graph.links.starts[index]]
            piece = (wiring.tail[once[own]], wiring.head[once[own]], speed)
            tiers.setdefault(block.tier, []).append(piece)
    return [
        Run(tier, *(np.concatenate(column) for column in zip(*pieces, strict=True)))
        for tier, pieces in tiers.items()
    ], wiring.nodes


def take_inventory(fabric: Fabric, shared_throughput: float | None = None) -> Inventory:
    """Rails that each need less than one switch share one, up to `shared_throughput`."""
    hosts = fabric.hosts
    gpus = np.arange(hosts.gpus)
    node_of_gpu = gpus // hosts.gpus_per_node
    node_of_nic = np.arange(fabric.scale_out.endpoints) // hosts.nics_per_node
    outer, size = cable_runs(fabric.scale_out)
    switch = _physical_switches(fabric.scale_out, size - len(node_of_nic), shared_throughput)
    switches = int(switch.max(initial=-1)) + 1
    runs = list(_between_devices(outer, np.concatenate([node_of_nic, hosts.nodes + switch])))
    level = _levels(runs, hosts.nodes, switches)
    inner_switches = 0
    if fabric.domain_size > hosts.gpus_per_node:
        inner, size = cable_runs(fabric.scale_up)
        inner_switches = size - hosts.gpus
        device = np.concatenate([node_of_gpu, hosts.nodes + switches + np.arange(inner_switches)])
        runs += [run._replace(scale_up=True) for run in _between_devices(inner, device)]
    return Inventory(
        hosts.gpus, hosts.nics, hosts.nodes, level, inner_switches, tuple(runs), _node_order(fabric)
    )


def _between_devices(runs: list[Run], device: Ints) -> Iterator[Run]:
    for run in runs:
        moved = run._replace(a=device[run.a], b=device[run.b])
        apart = moved.a != moved.b
        if apart.any():
            yield moved if apart.all() else moved.where(np.flatnonzero(apart))


def _physical_switches(graph: Graph, count: int, throughput: float | None) -> Ints:
    """The box behind each of a graph's switches. Planes never share one."""
    switches = np.arange(count)
    if throughput is None or not isinstance(graph, Clos) or len(graph.tiers) > 1:
        return switches
    needed = graph.tiers[0].span * float(np.max(graph.links.blocks[0].speed))
    shared_rails = max(1, int(throughput / needed + 1e-9))
    rail, plane = np.divmod(switches, graph.attachment.lanes)
    boxes = ceil_div(count // graph.attachment.lanes, shared_rails)
    return np.asarray(plane * boxes + rail // shared_rails)


def _levels(runs: list[Run], nodes: int, switches: int) -> Ints:
    """By the names of a Clos's tiers, and otherwise by the distance from a node."""
    level = np.full(nodes + switches, -2)
    level[:nodes] = -1
    for run in runs:
        if run.tier in _LEVELS:
            level[run.a], level[run.b] = _LEVELS[run.tier], _LEVELS[run.tier] + 1
    level[:nodes] = step = -1
    while (level == -2).any() and step < switches:
        for run in runs:
            for near, far in ((run.a, run.b), (run.b, run.a)):
                reached = far[level[near] == step]
                level[reached[level[reached] == -2]] = step + 1
        step += 1
        if not (level == step).any():
            break
    return np.maximum(level[nodes:], 0)


def _node_order(fabric: Fabric) -> Ints:
    if isinstance(fabric.scale_out, Clos) and not fabric.scale_up.locality():
        return np.arange(fabric.hosts.nodes)
    first = np.arange(0, fabric.gpus, fabric.hosts.gpus_per_node)
    inner = [level[first] for level in fabric.scale_up.locality()]
    domain, *outer = (level[first] for level in fabric.locality())
    if fabric.domain_size > fabric.hosts.gpus_per_node:
        outer = []  # a domain stays whole, whichever leaves its nodes are on
    return np.lexsort([first, *inner, domain, *outer])
