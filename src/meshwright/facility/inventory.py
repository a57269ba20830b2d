"""The devices and cables of a fabric, read from its wiring."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meshwright.arrays import Floats, Ints, ceil_div, sum_by
from meshwright.fabric.clos import Clos
from meshwright.fabric.clos_sizing import MAX_TIERS, tier_name
from meshwright.fabric.fabric import Fabric
from meshwright.fabric.graph import Graph
from meshwright.facility.equipment import Equipment
from meshwright.facility.runs import Run, between_devices, cable_runs
from meshwright.facility.scale_up_cables import ScaleUpCables, rack_tiles, scale_up_cables

_LEVELS = {f"{tier_name(n)}-{tier_name(n + 1)}": n for n in range(MAX_TIERS)}


@dataclass(frozen=True, eq=False)
class Inventory:
    """Devices are numbered nodes first, then scale-out switches, then all others."""

    gpus: int
    nics: int
    nodes: int
    domain_nodes: int
    level: Ints
    """Each scale-out switch's tier, from 0 for a leaf."""
    other_kind: Ints
    other_level: Ints
    """Each is placed by the devices of a lower level that it is cabled to."""
    runs: tuple[Run, ...]
    node_order: Ints
    """Nodes as they fill racks, with neighbours in the network together."""

    @property
    def switches(self) -> int:
        return len(self.level)

    @property
    def devices(self) -> int:
        return self.nodes + self.switches + len(self.other_kind)

    def of_kind(self, kind: int) -> Ints:
        return self.nodes + self.switches + np.flatnonzero(self.other_kind == kind)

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


def take_inventory(
    fabric: Fabric, equipment: Equipment, share_rails: bool, scale_up: bool = True
) -> Inventory:
    """With `share_rails`, rails that each need less than one switch share one."""
    hosts, switch = fabric.hosts, equipment.switch
    node_of_nic = np.arange(fabric.scale_out.endpoints) // hosts.nics_per_node
    outer, size = cable_runs(fabric.scale_out)
    shared = switch.ports * switch.speed if share_rails else None
    box = _physical_switches(fabric.scale_out, size - len(node_of_nic), shared)
    switches = int(box.max(initial=-1)) + 1
    runs = list(between_devices(outer, np.concatenate([node_of_nic, hosts.nodes + box])))
    level = _levels(runs, hosts.nodes, switches)
    inner = ScaleUpCables([], level[:0], level[:0])
    if scale_up:
        inner = scale_up_cables(fabric, equipment, hosts.nodes + switches)
    return Inventory(
        gpus=hosts.gpus,
        nics=hosts.nics,
        nodes=hosts.nodes,
        domain_nodes=fabric.domain_size // hosts.gpus_per_node,
        level=level,
        other_kind=inner.kind,
        other_level=inner.level,
        runs=(*inner.runs, *runs),
        node_order=_node_order(fabric),
    )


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
    first = np.arange(0, fabric.gpus, fabric.hosts.gpus_per_node)
    tiles = rack_tiles(fabric, first)
    if tiles is not None:
        return np.lexsort([tiles, fabric.domain_of(first)])
    if isinstance(fabric.scale_out, Clos) or fabric.domain_size > fabric.hosts.gpus_per_node:
        return np.arange(len(first))
    return np.lexsort([level[first] for level in fabric.locality()])
