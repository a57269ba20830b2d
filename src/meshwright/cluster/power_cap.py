"""How many GPUs fit under a cap on facility power."""

from __future__ import annotations

from meshwright.catalog.store import Catalog
from meshwright.cluster.assembly import Cluster, assemble
from meshwright.cluster.document import MAX_GPUS
from meshwright.cluster.surveying import survey_cluster
from meshwright.errors import InputError
from meshwright.facility.survey import TOTAL, Survey

_MOST_TRIES = 12


def gpus_within_cap(cluster: Cluster, built: Survey, catalog: Catalog) -> int | None:
    """The most whole domains of this design that fit, found by building it at other sizes.

    A design with a fixed shape cannot be built at another size, and is scaled in proportion.
    """
    building, parts = built.floor.building, cluster.parts
    cap = building.power_cap
    if cap is None:
        return None
    domain = parts.system.domain
    unit = domain if domain < cluster.gpus or domain <= 72 else parts.system.gpus_per_node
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
