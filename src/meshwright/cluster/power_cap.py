"""How many GPUs fit under a cap on facility power."""

from __future__ import annotations

import numpy as np

from meshwright.catalog.store import Catalog
from meshwright.cluster.assembly import Cluster, assemble
from meshwright.cluster.document import MAX_GPUS
from meshwright.cluster.surveying import survey_cluster
from meshwright.errors import InputError
from meshwright.fabric.meshes import Boardfly
from meshwright.fabric.torus import Torus
from meshwright.facility.survey import TOTAL, Survey

_MOST_TRIES = 12


def gpus_within_cap(cluster: Cluster, built: Survey, catalog: Catalog) -> int | None:
    """The most whole domains of this design that fit in each site, summed over the sites."""
    cap, spec, sites = built.floor.building.power_cap, cluster.parts.spec, len(built.site_power)
    if cap is None:
        return None
    if sites == 1:
        return _most_gpus(cluster, built, cap, catalog)
    # One site is built alone, and leaves room for its border routers.
    inventory = built.floor.inventory
    gpus = (
        np.count_nonzero(inventory.site[: inventory.nodes] == 0)
        * cluster.parts.system.gpus_per_node
    )
    facility = built.floor.building.to_dict() | {"fibre_routes": ()}
    alone = assemble(
        spec.model_copy(update={"gpus": int(gpus), "sites": None, "facility": facility}), catalog
    )
    first = survey_cluster(alone, catalog)
    border = max(0.0, float(built.site_power[0]) - first.power[TOTAL])
    return sites * _most_gpus(alone, first, cap - border, catalog)


def _most_gpus(cluster: Cluster, built: Survey, cap: float, catalog: Catalog) -> int:
    """Found by building the design at other sizes; one of a fixed shape is scaled in proportion."""
    building, parts = built.floor.building, cluster.parts
    direct = isinstance(cluster.fabric.scale_up, Torus | Boardfly)
    unit = parts.system.domain
    if direct:
        unit = built.floor.racks.nodes_per_rack * parts.system.gpus_per_node
    fixed = building.pue * sum(extra.power for extra in building.extra_racks)
    fits, too_many = 0, MAX_GPUS // unit + 1
    size, power = cluster.gpus / unit, built.power[TOTAL]
    for attempt in range(_MOST_TRIES):
        if size == int(size):
            fits, too_many = (int(size), too_many) if power <= cap else (fits, int(size))
        if too_many - fits <= 1:
            break
        # Power is nearly proportional; where a new tier makes it jump, halve the gap instead.
        guess = int(size * (cap - fixed) / (power - fixed))
        if attempt > 2 and not fits <= guess <= too_many:
            guess = (fits + too_many) // 2
        size = min(max(guess, fits + 1), too_many - 1)
        try:
            resized = assemble(parts.spec.model_copy(update={"gpus": int(size) * unit}), catalog)
            power = survey_cluster(resized, catalog).power[TOTAL]
        except InputError:
            return max(fits, min(guess, too_many - 1)) * unit
    return fits * unit
