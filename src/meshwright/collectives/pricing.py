"""The time of a collective, and the choice of its algorithm and protocol."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from meshwright.arrays import Floats
from meshwright.catalog.library import Protocol
from meshwright.cluster.assembly import Cluster
from meshwright.collectives.algorithms import ALGORITHMS, Algorithm, Collective
from meshwright.collectives.footprint import Footprint, Groups, fold
from meshwright.errors import InputError, require_choice

AUTO = "auto"
"""The fastest algorithm that the library has."""
ANY = "any"
"""The fastest of all, including those that need code of one's own."""

_IDEAL = {"ideal": Protocol.model_construct(base=0.0, local_hop=0.0, network_hop=0.0)}
_SAMPLE_RANKS = 2048


@dataclass(frozen=True)
class Price:
    """For each owner that has the fabric to itself."""

    algorithm: str
    protocol: str
    latency: Floats
    seconds_per_byte: Floats
    efficiency: tuple[float, float]
    """The share of a scale-up link's time, and of any other link's, that moves payload."""
    footprint: Footprint

    def seconds(self, size: float) -> Floats:
        return self.latency + size * self.seconds_per_byte


class Pricer:
    """Prices one collective on fixed groups at any size, routing each algorithm only once."""

    def __init__(
        self, cluster: Cluster, collective: Collective, groups: Groups, algorithm: str = AUTO
    ) -> None:
        self._cluster, self._collective, self._groups = cluster, collective, groups
        self._algorithms = _candidates(cluster, collective, algorithm)
        self._prices: dict[str, list[Price]] = {}
        self._sample: Pricer | None = None
        rows = max(1, _SAMPLE_RANKS // groups.gpus.shape[1])
        if len(groups.gpus) > min(rows, groups.owners):
            # The library chooses for a group alone, so a few groups are enough to choose by.
            gpus = groups.gpus[:rows]
            sample = Groups(gpus, np.arange(len(gpus)), groups.connection)
            self._sample = Pricer(cluster, collective, sample, algorithm)

    def best(self, size: float) -> Price:
        if self._sample:
            choice = self._sample.best(size)
            return next(p for p in self._priced(choice.algorithm) if p.protocol == choice.protocol)
        prices = [price for name in self._algorithms for price in self._priced(name)]
        return min(prices, key=lambda price: price.seconds(size).max())

    def _priced(self, name: str) -> list[Price]:
        if name not in self._prices:
            cluster, algorithm = self._cluster, self._algorithms[name]
            footprint = fold(cluster.fabric, self._collective, algorithm, self._groups)
            protocols = (
                _IDEAL if cluster.fabric.ideal else getattr(cluster.parts.library, algorithm.family)
            )
            self._prices[name] = [
                Price(name, label, *_cost(cluster, algorithm, protocol, footprint), footprint)
                for label, protocol in protocols.items()
            ]
        return self._prices[name]


def _cost(
    cluster: Cluster, algorithm: Algorithm, protocol: Protocol, footprint: Footprint
) -> tuple[Floats, Floats, tuple[float, float]]:
    system, local_efficiency = cluster.parts.system, protocol.local_efficiency
    if algorithm.reduces_in_domain and not cluster.fabric.ideal:
        local_efficiency *= (system.scale_up_reduction_efficiency or 0) / system.scale_up_efficiency
    stages = np.maximum(
        footprint.local / local_efficiency, footprint.network / protocol.network_efficiency
    )
    latency = (
        protocol.base * np.count_nonzero(stages, axis=0)
        + protocol.local_hop * footprint.local_hops
        + protocol.network_hop * footprint.network_hops
        + footprint.wire
    )
    return latency, stages.sum(axis=0), (local_efficiency, protocol.network_efficiency)


def _candidates(cluster: Cluster, collective: Collective, choice: str) -> dict[str, Algorithm]:
    known = ALGORITHMS[collective.kind]
    require_choice("--algorithm", choice, [AUTO, ANY, *known])
    if choice in known:
        if remedy := _missing(cluster, known[choice]):
            raise InputError(
                "cannot run on this cluster", field="--algorithm", value=choice, remedy=remedy
            )
        return {choice: known[choice]}
    return {
        name: algorithm
        for name, algorithm in known.items()
        if (algorithm.in_library or choice == ANY) and not _missing(cluster, algorithm)
    }


def _missing(cluster: Cluster, algorithm: Algorithm) -> str | None:
    if algorithm.reduces_in_domain and cluster.parts.system.scale_up_reduction_efficiency is None:
        return "Use a system whose scale-up switches can, such as dgx-h100."
    if algorithm.reduces_in_network and not cluster.parts.spec.fabric.in_network_reduction:
        return "Set fabric.in_network_reduction: true in the cluster file."
    return algorithm.lacks(cluster.fabric)
