"""The causes that are tried, each as the changes to a plan that would amount to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from meshwright.arrays import Ints
from meshwright.cluster.assembly import Cluster
from meshwright.units import PORT_SPEED

HEALTHY = "nothing"
SLOW_GPU = "slow-gpu"
CHECKS = {
    HEALTHY: "",
    "rdma-off": "Set NCCL_DEBUG=INFO, and see whether NCCL uses NET/Socket in place of NET/IB.",
    "fewer-nics": "Compare the NICs that NCCL_DEBUG=INFO lists with each node's active ports.",
    "poor-placement": "Give the job's node list to `plan --nodelist`, and compare the rank orders.",
    "hash-collisions": "Raise NCCL_IB_QPS_PER_CONNECTION, and see whether the step gets shorter.",
    SLOW_GPU: "Log each rank's compute time, or each GPU's clock: one would stand out.",
    "no-overlap": "Trace one step, and see whether NCCL's kernels run beside the compute.",
    "bad-host": "Run the job without the slow hosts.",
}
"""For each cause, what would confirm it."""

_DRAWS = 4
"""What a shuffle or a hash costs is a matter of chance."""
_SOCKET_SHARES = (0.25, 0.5, 1.0, 2.0)
"""Of the catalog's TCP rate, which is only an assumption."""


@dataclass(frozen=True)
class Suspect:
    """One cause at one severity."""

    cause: str
    detail: str
    system: dict[str, Any] = field(default_factory=dict)
    fabric: dict[str, Any] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)
    faults: tuple[dict[str, Any], ...] = ()
    seed: int = 0


def suspects(cluster: Cluster, placement: Ints, slow_share: float | None) -> Iterator[Suspect]:
    """All but a slow GPU, whose severity is continuous."""
    system = cluster.parts.system
    yield Suspect(HEALTHY, "the job runs as planned")
    yield Suspect("no-overlap", "no communication runs beside compute", layout={"overlap": False})
    if len(placement) <= system.gpus_per_node:
        return
    for seed in range(1, 1 + _DRAWS):
        yield Suspect(
            "poor-placement",
            "ranks lie on scattered nodes",
            layout={"placement": "random"},
            seed=seed,
        )
        one_path = {"routing": "ecmp", "queue_pairs": 1}
        yield Suspect(
            "hash-collisions",
            "each connection keeps to one hashed path",
            fabric=one_path,
            seed=seed,
        )
    for share in _SOCKET_SHARES if cluster.parts.transport.rdma else ():
        rate = share * system.tcp_bandwidth
        detail = f"nodes talk over TCP, at {PORT_SPEED.show(rate)} each"
        yield Suspect(
            "rdma-off", detail, {"tcp_bandwidth": PORT_SPEED.write(rate)}, {"transport": "tcp"}
        )
    for used in sorted({system.nics // 2, system.nics // 4, 1} - {0, system.nics}):
        # The fabric keeps its shape; each GPU gets its share of the NICs that are left.
        each = PORT_SPEED.write(system.nic * used / system.gpus_per_node)
        yield Suspect(
            "fewer-nics", f"each node uses {used} of its {system.nics} NICs", {"host_link": each}
        )
    if slow_share is not None:
        first = int(placement[0]) // system.gpus_per_node * system.nics
        nics = range(first, min(first + system.nics, cluster.fabric.hosts.nics))
        faults = tuple({"nic": nic, "speed": max(0.001, slow_share)} for nic in nics)
        yield Suspect("bad-host", f"a host has {slow_share:.0%} of its bandwidth", faults=faults)
