"""The formula for a collective's time. Pricing and fitting both evaluate it, on whole arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from meshwright.arrays import Floats

_REFERENCE_FAN_IN = 8
"""A system's `scale_up_reduction_efficiency` is measured on this many GPUs."""
_MOST_OVERLAP = 0.95


class Geometry(NamedTuple):
    """What an algorithm asks of the fabric, whatever protocol runs it."""

    local: Floats
    """Seconds for a byte of buffer on the busiest scale-up link, over all stages."""
    network: Floats
    serial: Floats
    """The share of the lesser of those two that stages keep from hiding behind the greater."""
    stages: Floats
    local_hops: Floats
    network_hops: Floats
    wire: Floats
    rounds: Floats
    """The equal rounds into which a transfer falls. Only one of them waits for a fill."""
    levels: Floats
    """Of a tree between domains, each of which a slice must fill; otherwise 1."""
    messages: Floats
    """The buffer over what one hop carries of it."""
    peers: Floats
    own_block: Floats
    """The bytes that a member copies to itself, for each that it sends."""
    bus_bytes: Floats
    """nccl-tests' bus factor for a group that spans domains, and 0 for any other."""
    fan_in: Floats
    """Members whose buffers one scale-up switch sums."""


class Figures(NamedTuple):
    """A protocol's figures and its library's, under their names in the catalog."""

    base: Floats
    local_hop: Floats
    network_hop: Floats
    local_efficiency: Floats
    network_efficiency: Floats
    branch_efficiency: Floats
    network_cap: Floats
    local_fill: Floats
    network_fill: Floats
    network_post: Floats
    network_peer: Floats
    overlap: Floats
    launch: Floats
    copy_cost: Floats
    hop_scale: Floats
    eager_size: Floats
    rendezvous_scale: Floats
    fan_in_cost: Floats


class Cost(NamedTuple):
    """The terms that do not depend on the size."""

    fixed: Floats
    hops: Floats
    eager_size: Floats
    """Past this size of buffer, the hops take `rendezvous` longer."""
    rendezvous: Floats
    local: Floats
    network: Floats
    serial: Floats
    local_fill: Floats
    network_fill: Floats
    power: Floats

    @classmethod
    def of(cls, geometry: Geometry, figures: Figures) -> Cost:
        doublings = np.log2(np.maximum(geometry.fan_in / _REFERENCE_FAN_IN, 1))
        slowdown = 1 + figures.fan_in_cost * doublings + figures.copy_cost * geometry.own_block
        local = geometry.local / figures.local_efficiency * slowdown
        share = figures.network_efficiency * figures.branch_efficiency ** (geometry.levels > 1)
        network = np.maximum(geometry.network / share, geometry.bus_bytes / figures.network_cap)
        local_hop = np.maximum(
            figures.local_hop * figures.hop_scale, figures.network_post * (network > 0)
        )
        network_hops = figures.network_hop * geometry.network_hops
        return cls(
            fixed=(figures.launch + figures.base) * geometry.stages + geometry.wire,
            hops=local_hop * geometry.local_hops
            + network_hops
            + figures.network_peer * geometry.peers,
            eager_size=figures.eager_size * geometry.messages,
            rendezvous=(figures.rendezvous_scale - 1) * network_hops,
            local=local,
            network=network,
            serial=geometry.serial * np.minimum(local, network),
            # A transfer of t seconds in k slices loses t/k + k*fill: 2*sqrt(t*fill) at best.
            local_fill=2 * np.sqrt(figures.local_fill * local / geometry.rounds),
            network_fill=2
            * np.sqrt(figures.network_fill * network * geometry.levels / geometry.rounds),
            power=np.broadcast_to(
                1 / (1 - np.minimum(figures.overlap, _MOST_OVERLAP)), local.shape
            ),
        )

    def transfer(self, size: float | Floats) -> Floats:
        """Seconds for which the bytes are on their way."""
        root = size**0.5
        local = self.local * size + self.local_fill * root
        network = self.network * size + self.network_fill * root
        return np.asarray(np.maximum(local, network) + self.serial * size)

    def seconds(self, size: float | Floats, transfer: Floats) -> Floats:
        """The whole time. Slices in flight hide hops, so the two combine as a p-norm."""
        hops = self.hops + self.rendezvous * (size > self.eager_size)
        longer = np.maximum(transfer, hops) + 1e-300
        ratio = np.minimum(transfer, hops) / longer
        return np.asarray(self.fixed + longer * (1 + ratio**self.power) ** (1 / self.power))


_Columns = TypeVar("_Columns", Geometry, Figures, Cost)


def stack(rows: Sequence[_Columns]) -> _Columns:
    """One record whose arrays have a new first axis."""
    return type(rows[0])(*(np.array(column) for column in zip(*rows, strict=True)))


def take(columns: _Columns, index: object) -> _Columns:
    return type(columns)(*(column[index] for column in columns))  # type: ignore[call-overload]
