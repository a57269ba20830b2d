"""Border routers, their cables to each site's network, and the circuits between sites."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from meshwright.arrays import Floats, Ints, offsets, runs
from meshwright.catalog.physical import FibreRoute
from meshwright.fabric.sites import BORDER, LONG_HAUL, LongHaul
from meshwright.facility.equipment import BORDER_ROUTER, Equipment
from meshwright.facility.runs import Run

_FEWEST_ROUTERS = 2


class Top(NamedTuple):
    """The switches at the top of a site's network, with the ports that each has left."""

    switches: Ints
    free_ports: Floats


class Borders(NamedTuple):
    runs: list[Run]
    router_site: Ints
    patch_panels: int
    missing_ports: int
    """Border cables for which the top switches have no port left."""


def build_borders(
    tops: Sequence[Top],
    long_hauls: Sequence[LongHaul],
    routes: Sequence[Sequence[FibreRoute]],
    equipment: Equipment,
    first: int,
) -> Borders:
    """Routers are numbered from `first`. Half of a router's ports face the site, and half away."""
    router, port = equipment.boxes[BORDER_ROUTER], equipment.switch.speed
    ends = np.array([(haul.first, haul.second) for haul in long_hauls], np.int64).reshape(-1, 2)
    circuits = np.array([_whole(haul.speed / router.speed) for haul in long_hauls], np.int64)
    leaving = np.bincount(ends.ravel(), np.repeat(circuits, 2), len(tops)).astype(np.int64)
    counts, panels = [], 0
    for own, lines in zip(routes, leaving, strict=True):
        named = len({route.border_router for route in own})
        counts.append(max(named or _FEWEST_ROUTERS * bool(lines), _whole(2 * lines / router.ports)))
        named = len({route.patch_panel for route in own})
        fewest = named or _FEWEST_ROUTERS * bool(lines)
        panels += max(fewest, _whole(lines / equipment.building.patch_panel_ports))
    routers = np.array(counts)
    router_site, start = runs(routers)[0], first + offsets(routers)
    if not long_hauls:
        return Borders([], router_site, panels, 0)

    def dealt(site: Ints) -> Ints:
        """Each site's cables go to its routers in turn."""
        turn = np.empty(len(site), np.int64)
        turn[np.argsort(site, kind="stable")] = runs(np.bincount(site))[1]
        return np.asarray(start[site] + turn % routers[site])

    speeds = np.array([haul.speed for haul in long_hauls])
    inward = [_whole(speed / port) for speed in np.bincount(ends.ravel(), np.repeat(speeds, 2))]
    site = runs(np.array(inward))[0]
    switches = np.concatenate([_ports(top, n) for top, n in zip(tops, inward, strict=True)])
    missing = sum(
        max(0, n - int(top.free_ports.sum())) for top, n in zip(tops, inward, strict=True)
    )
    haul = runs(circuits)[0]
    a, b = dealt(ends[haul].ravel()).reshape(-1, 2).T
    distance = np.array([own.distance for own in long_hauls])[haul]
    border = Run(BORDER, switches, dealt(site), np.full(len(site), port))
    between = Run(LONG_HAUL, a, b, (speeds / circuits)[haul], distance=distance)
    return Borders([border, between], router_site, panels, missing)


def _ports(top: Top, count: int) -> Ints:
    """A switch for each cable: free ports first, spread evenly, and then all switches in turn."""
    switch, turn = runs(top.free_ports.astype(np.int64))
    free = top.switches[switch[np.argsort(turn, kind="stable")]][:count]
    return np.concatenate([free, np.resize(top.switches, count - len(free))])


def _whole(amount: float) -> int:
    return math.ceil(amount - 1e-9)
