"""Each connection's queue pairs and their routes.

Hashed queue pairs take the very links of `Fabric.route`. Other packets choose at forks, which come
from the graph's next hops.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from meshwright.arrays import Floats, Ints, offsets, sum_by
from meshwright.fabric.links import Loads
from meshwright.network.packets.cabling import Cabling, Tier
from meshwright.network.packets.choices import FRESH, Choices, scale_out_choices
from meshwright.network.packets.figures import require_few
from meshwright.network.packets.state import END, FIRST_FORK, Routes

_Forks = dict[tuple[int, int], int]
"""By node and phase."""

MAX_CHOICES = 50_000_000
_PAIRS_AT_ONCE = 20_000
_NOTHING = 1e-9


class Leg(NamedTuple):
    """The part of a route that lies in one graph."""

    tier: Tier
    src: int
    dst: int
    steps: list[int]


class QueuePair(NamedTuple):
    connection: int
    share: float
    source: int
    """The port at which its packets are made."""
    line: float
    route: int
    pieces: tuple[Leg | list[int], ...]


class RouteTable:
    """It only grows, so that packets on their way keep their place when routes change."""

    def __init__(self) -> None:
        self.steps, self.fork_start = array("i"), array("i", [0])
        self.choice_detour = array("i")
        self.choice_port, self.choice_fork, self.exits = array("i"), array("i"), array("i")

    def add(self, pieces: tuple[Leg | list[int], ...]) -> int:
        first = len(self.steps)
        for piece in pieces:
            self.steps.extend(piece.steps if isinstance(piece, Leg) else piece)
        self.steps.append(END)
        return first

    def arrays(self) -> Routes:
        return Routes(*(np.array(getattr(self, name), dtype=np.int32) for name in Routes._fields))


class Forks:
    """Makes the forks between two endpoints of a graph, asking for each one's next hops once."""

    def __init__(self, table: RouteTable, choices: Choices) -> None:
        self._table, self._tier, self._choices = table, choices.tier, choices
        self._head: list[int] = self._tier.head.tolist()
        self._targets: dict[int, tuple[_Forks, dict[int, int], int]] = {}
        self._shared: dict[tuple[int, ...], _Forks] = {}

    def leg(self, src: int, dst: int) -> Leg:
        table, (forks, exits, listed_at) = self._table, self._target(dst)
        fresh, first, start = [], len(table.fork_start) - 1, (src, FRESH)
        if start not in forks:
            forks[start], fresh = first, [start]
        for place in fresh:
            for port, phase, detour in self._choices.at(*place, dst):
                beyond = self._head[port], phase
                if port not in exits and beyond not in forks:
                    forks[beyond] = first + len(fresh)
                    fresh.append(beyond)
                table.choice_port.append(exits.get(port, port))
                table.choice_fork.append(-1 if port in exits else forks[beyond])
                table.choice_detour.append(detour)
            table.fork_start.append(len(table.choice_port))
        require_few(len(table.choice_port), MAX_CHOICES, "or more choices of port", 24)
        return Leg(self._tier, src, dst, [FIRST_FORK - forks[start], listed_at])

    def _target(self, dst: int) -> tuple[_Forks, dict[int, int], int]:
        if dst not in self._targets:
            tier, ports = self._tier, self._tier.inlets(dst)
            if not tier.forwards:
                ports = [p for p in ports if p in self._choices.shortest(int(tier.tail[p]), dst)]
            alike = (dst,) if tier.forwards else tuple(tier.tail[ports].tolist())
            exits = {port: -1 - place for place, port in enumerate(ports)}
            self._targets[dst] = self._shared.setdefault(alike, {}), exits, len(self._table.exits)
            self._table.exits.extend(ports)
        return self._targets[dst]


class Router:
    def __init__(self, cabling: Cabling) -> None:
        self.cabling, self.table = cabling, RouteTable()
        self._up = Forks(self.table, Choices(cabling.scale_up, cabling.scale_up.graph))
        self._out = Forks(self.table, scale_out_choices(cabling))

    def connect(
        self, src: Ints, dst: Ints, numbers: Ints, wires: list[tuple[int, ...]]
    ) -> tuple[list[QueuePair], Floats, Floats]:
        """The queue pairs, and each connection's one-way delay and its part between sites.

        Each of `wires` is one more connection, over just those links.
        """
        pairs: list[QueuePair] = []
        fabric, delays, hauls = self.cabling.fabric, [], []
        for first in range(0, len(src), _PAIRS_AT_ONCE):
            rows = slice(first, first + _PAIRS_AT_ONCE)
            loads, count = fabric.route(src[rows], dst[rows], numbers[rows]), len(src[rows])
            far = loads._replace(weight=loads.weight * self.cabling.long_haul[loads.link])
            delays.append(fabric.delays(loads, count))
            hauls.append(fabric.delays(far, count))
            pairs += self._queue_pairs(first, src[rows], dst[rows], loads)
        for connection, wire in enumerate(map(list, wires), len(src)):
            line, route = self.cabling.speed[wire].min(), self.table.add((wire,))
            pairs.append(QueuePair(connection, 1.0, wire[0], line, route, (wire,)))
        delays.append(np.array([fabric.links.latency[list(wire)].sum() for wire in wires]))
        hauls.append(np.zeros(len(wires)))
        return pairs, np.concatenate(delays), np.concatenate(hauls)

    def _queue_pairs(self, first: int, src: Ints, dst: Ints, loads: Loads) -> Iterator[QueuePair]:
        cabling, fabric = self.cabling, self.cabling.fabric
        far = fabric.domain_of(src) != fabric.domain_of(dst)
        exits, entries = src.copy(), dst.copy()
        exits[far], entries[far] = fabric.gateways(src[far], dst[far])
        outward, inward = (
            fabric.host_loads(gpus, outbound).link.reshape(-1, len(src)).T.tolist()
            for gpus, outbound in ((exits, True), (entries, False))
        )
        order = np.argsort(loads.owner, kind="stable")
        order = order[loads.link[order] >= fabric.first_scale_out_link]
        bounds = offsets(sum_by(loads.owner[order], np.ones(len(order)), len(src)).astype(int))
        nics = fabric.hosts.nic_of(exits), fabric.hosts.nic_of(entries)
        ends = np.stack([src, exits, entries, dst, *nics], axis=1).tolist()
        for row, (start, leave, enter, end, from_nic, to_nic) in enumerate(ends):
            feeder, pieces = cabling.links + start, tuple[Leg | list[int], ...]()
            if not far[row]:
                pieces, line = ([feeder], self._up.leg(start, end)), cabling.scale_up.outflow[start]
                yield QueuePair(first + row, 1.0, feeder, line, self.table.add(pieces), pieces)
                continue
            before = ([feeder], self._up.leg(start, leave)) if start != leave else ()
            after = (self._up.leg(enter, end),) if enter != end else ()
            own = order[bounds[row] : bounds[row + 1]]
            for leg, share, line in self._across(
                from_nic, to_nic, loads.link[own], loads.weight[own]
            ):
                pieces = (*before, outward[row], leg, inward[row][::-1], *after)
                source = feeder if before else outward[row][0]
                yield QueuePair(first + row, share, source, line, self.table.add(pieces), pieces)

    def _across(
        self, src: int, dst: int, links: Ints, weights: Floats
    ) -> Iterator[tuple[Leg, float, float]]:
        tier = self.cabling.scale_out
        if not tier.graph.paths.hashed:
            yield self._out.leg(src, dst), 1.0, tier.outflow[src]
            return
        for path, share in _paths(tier, src, dst, links, weights):
            yield Leg(tier, src, dst, path), share, self.cabling.speed[path[0]]


def _paths(
    tier: Tier, src: int, dst: int, links: Ints, weights: Floats
) -> Iterator[tuple[list[int], float]]:
    """Take a pair's loads apart into the paths of its queue pairs, which come in order."""
    left, ports = weights.tolist(), links.tolist()
    leaving: dict[int, list[int]] = {}
    for entry, tail in enumerate(tier.tail[links].tolist()):
        leaving.setdefault(tail, []).append(entry)
    lanes = len({ports[entry] for entry in leaving[src]})
    most = 1 / (lanes * tier.graph.paths.queue_pairs)
    while leaving[src]:
        path, entries, node = [], [], src
        while node != dst:
            if onward := [e for e in leaving.get(node, ()) if e not in entries][:1]:
                entries += onward
                path.append(ports[onward[0]])
            else:
                # A route leaves out links that cannot block, such as those of a border router.
                ways = (tier.graph.next_hops(node, dst) + tier.first_link).tolist()
                path.append(min(ways, key=lambda way: leaving.get(tier.head[way]) or [len(ports)]))
            node = int(tier.head[path[-1]])
        share = min(most, *(left[e] for e in entries))
        for e in entries:
            left[e] -= share
            if left[e] < _NOTHING:
                leaving[tier.tail[ports[e]]].remove(e)
        yield path, share
