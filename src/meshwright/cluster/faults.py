"""From a cluster file's faults to the fabric that is left."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from meshwright.arrays import Bools, Ints
from meshwright.cluster.fault_spec import SWITCHES, Fault
from meshwright.errors import InputError
from meshwright.fabric.clos import Clos
from meshwright.fabric.damage import Damage, slowed, stranded
from meshwright.fabric.damaged_clos import DamagedClos
from meshwright.fabric.fabric import Fabric
from meshwright.fabric.graph import Graph, Wiring


class Network:
    """A graph whose parts have the names that faults use, with the health of each link."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.health = np.ones(len(graph.links))

    @cached_property
    def wiring(self) -> Wiring:
        wiring = self.graph.wiring()
        order = np.argsort(wiring.link, kind="stable")
        return Wiring(wiring.link[order], wiring.tail[order], wiring.head[order], wiring.nodes)

    def nodes(self, kind: str) -> Ints:
        """Outside a Clos, a leaf is any switch that has endpoints."""
        graph, wiring = self.graph, self.wiring
        if kind in ("gpu", "nic"):
            return np.arange(graph.endpoints)
        if kind == "switch":
            return np.arange(graph.endpoints, wiring.nodes)
        level = SWITCHES.index(kind)
        if isinstance(graph, Clos) and level < len(graph.tiers):
            return np.arange(*graph.first_switch[level : level + 2])
        edge = (wiring.tail < graph.endpoints) & (wiring.head >= graph.endpoints)
        return np.unique(wiring.head[edge & (level == 0)])

    def node(self, kind: str, number: int) -> int:
        return int(_numbered(self.nodes(kind), number, kind, kind))

    def cables(self, node: int) -> Ints:
        """Rows of `wiring` that leave a node, in the order of its ports."""
        return np.flatnonzero(self.wiring.tail == node)

    def uplinks(self, node: int) -> Ints:
        rows = self.cables(node)
        lowest = node if isinstance(self.graph, Clos) else self.graph.endpoints
        return rows[self.wiring.head[rows] >= lowest]

    def harm(self, rows: Ints, share: float) -> None:
        """Both ways. The nth link from one node to another returns on the nth link back."""
        link, tail, head, _ = self.wiring
        out, back = self.cables(tail[rows[0]]), np.flatnonzero(head == tail[rows[0]])
        out = out[np.argsort(head[out], kind="stable")]
        back = back[np.argsort(tail[back], kind="stable")]
        self.health[link[np.concatenate([rows, back[np.isin(out, rows)]])]] *= share

    def alive(self, rows: Ints) -> Ints:
        return rows[self.health[self.wiring.link[rows]] > 0]

    def damaged(self) -> Graph:
        if (self.health == 1).all():
            return self.graph
        if isinstance(self.graph, Clos):
            return DamagedClos(self.graph, self.health)
        if not self.health.all():
            raise InputError("only a Clos can route around it", field="faults", remedy="Remove it.")
        graph = copy.copy(self.graph)
        graph.links = slowed(graph.links, self.health)
        return graph

    def stranded(self) -> Bools:
        if self.health.all():
            return np.zeros(self.graph.endpoints, dtype=bool)
        return stranded(self.graph, self.health)

    def impaired(self) -> Bools:
        """Endpoints with a damaged link, or whose switch has one to another switch."""
        endpoints = self.graph.endpoints
        if (self.health == 1).all():
            return np.zeros(endpoints, dtype=bool)
        link, tail, head, nodes = self.wiring
        hurt = np.zeros(nodes, dtype=bool)
        hurt[tail[(self.health[link] < 1) & ((tail < endpoints) | (head >= endpoints))]] = True
        hurt[tail[(tail < endpoints) & (head >= endpoints) & hurt[head]]] = True
        return hurt[:endpoints]


def apply_faults(fabric: Fabric, faults: Sequence[Fault]) -> Fabric:
    if not faults:
        return fabric
    local, remote = Network(fabric.scale_up), Network(fabric.scale_out)
    gpus, hosts = np.arange(fabric.gpus), fabric.hosts
    node, nic = gpus // hosts.gpus_per_node, hosts.nic_of(gpus)
    slowdown, dead = np.ones(fabric.gpus), np.zeros(fabric.gpus, dtype=bool)
    for index, fault in enumerate(faults):
        try:
            if fault.part in ("gpu", "node") and not fault.speed:
                owner = gpus if fault.part == "gpu" else node
                _numbered(np.arange(owner[-1] + 1), fault.number, fault.part, fault.part)
                slowdown[owner == fault.number] *= fault.slowdown or 1.0
                dead[owner == fault.number] |= bool(fault.down)
            else:
                inside = fault.part == "gpu" or any("gpu" in end for end in fault.link or ())
                network = local if inside else remote
                if len(rows := _cables(network, fault)):
                    network.harm(rows, fault.speed or 0.0)
        except InputError as error:
            error.field = f"faults.{index}.{error.field}"
            raise

    def whole_nodes(chosen: Bools) -> Bools:
        return np.isin(node, node[chosen])

    dead = whole_nodes(dead)
    damage = Damage(
        dead=dead,
        cut_off=whole_nodes(local.stranded() | remote.stranded()[nic]) & ~dead,
        impaired=whole_nodes((slowdown > 1) | local.impaired() | remote.impaired()[nic]),
        slowdown=slowdown,
    )
    return replace(fabric, scale_up=local.damaged(), scale_out=remote.damaged(), damage=damage)


def _cables(network: Network, fault: Fault) -> Ints:
    if fault.link:
        return _cable_between(network, fault.link)
    node = network.node(fault.part, fault.number)
    if fault.plane is not None:
        return np.array([_numbered(network.cables(node), fault.plane, "plane", "lane", "NIC")])
    if fault.uplink is not None:
        rows = network.uplinks(node)
        return np.array([_numbered(rows, fault.uplink, "uplink", "uplink", fault.part)])
    if fault.uplinks_down is None:
        return network.cables(node)
    rows = network.alive(network.uplinks(node))
    if fault.uplinks_down > len(rows):
        raise InputError(
            f"is more than the {len(rows)} working uplinks of {fault.subject}",
            field="uplinks_down",
            value=fault.uplinks_down,
            remedy=f"Use at most {len(rows)}. `meshwright fabric` shows the tiers.",
        )
    return rows[: fault.uplinks_down]


def _cable_between(network: Network, ends: tuple[str, str]) -> Ints:
    """Of parallel cables, the first that is still whole."""
    try:
        first, second = (network.node(end.split()[0], int(end.split()[1])) for end in ends)
    except InputError as error:
        error.field = "link"
        raise
    rows = network.cables(first)
    rows = rows[network.wiring.head[rows] == second]
    if not len(rows) or sum("gpu" in end for end in ends) == 1:
        raise InputError(
            "no cable joins these two",
            field="link",
            value=", ".join(ends),
            remedy="Name neighbours. For a GPU's link to an NVSwitch, use {gpu: N, speed: S}.",
        )
    return rows[[network.health[network.wiring.link[rows]].argmax()]]


def _numbered(items: Ints, number: int, field: str, noun: str, owner: str = "cluster") -> int:
    if number >= len(items):
        raise InputError(
            f"this {owner} has no such {noun}",
            field=field,
            value=number,
            remedy=f"Use 0 to {len(items) - 1}."
            if len(items)
            else "It has none; remove the fault.",
        )
    return int(items[number])
