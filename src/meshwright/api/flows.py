"""`traffic`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from meshwright.api.inputs import Files, check_seed, load_catalog
from meshwright.cluster.loading import ClusterLike, find_cluster
from meshwright.documents.files import PathLike
from meshwright.errors import InputError, require_choice
from meshwright.fabric.fabric import Fabric
from meshwright.network.flow_table import Flows, read_flows
from meshwright.network.flows import DEFAULT_TOLERANCE, finish_times
from meshwright.results import Result
from meshwright.simulation.links import BusyLink, busiest_by_tier, busiest_link

ENGINES = ("flow",)


@dataclass(frozen=True)
class TrafficTimes(Result):
    cluster: str
    engine: str
    makespan_s: float
    finish_s: list[float]
    """In row order, counted from time 0."""
    finish_percentiles_s: dict[str, float]
    relayed: list[int]
    """Rows, from 0, that cross a scale-up link to reach the right rail."""
    bottleneck: BusyLink
    tiers: list[BusyLink]
    notes: tuple[str, ...]


def simulate_traffic(
    cluster: ClusterLike,
    flows: PathLike,
    *,
    gpus: int | None = None,
    engine: str = "flow",
    ideal: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
    catalog: Files = None,
    calibration: Files = None,
) -> TrafficTimes:
    """Find when each flow of a CSV table finishes. `ideal` removes latency and overhead."""
    require_choice("--engine", engine, ENGINES)
    if not 0 <= tolerance <= 1:
        raise InputError(
            "is out of range", field="--tolerance", value=tolerance, remedy="Use 0 (exact) to 1."
        )
    found = find_cluster(cluster, load_catalog(catalog, calibration), gpus, check_seed(seed))
    fabric = replace(found.fabric, ideal=ideal)
    table = read_flows(flows, fabric.gpus)
    demands, delays = table.route(fabric)
    finishes = (
        finish_times(demands, fabric.links.capacity, table.size, table.start, tolerance) + delays
    )
    makespan, relayed = float(finishes.max()), _relayed(fabric, table)
    carried = demands.scaled(table.size).link_totals(len(fabric.links))
    utilization = carried / (fabric.links.capacity * (makespan or 1.0))
    notes = [
        f"{len(relayed):,} flow(s) change rails, and are relayed over scale-up links (NVLink)."
    ] * bool(relayed)
    return TrafficTimes(
        cluster=found.name,
        engine=engine,
        makespan_s=makespan,
        finish_s=finishes.tolist(),
        finish_percentiles_s={
            f"p{rank}": float(np.percentile(finishes, rank)) for rank in (0, 50, 90, 99)
        },
        relayed=relayed,
        bottleneck=busiest_link(fabric.links, utilization),
        tiers=busiest_by_tier(fabric.links, utilization),
        notes=(*found.notes, *notes),
    )


def _relayed(fabric: Fabric, flows: Flows) -> list[int]:
    far = np.flatnonzero(fabric.domain_of(flows.src) != fabric.domain_of(flows.dst))
    exits, entries = fabric.gateways(flows.src[far], flows.dst[far])
    return [int(row) for row in far[(exits != flows.src[far]) | (entries != flows.dst[far])]]
