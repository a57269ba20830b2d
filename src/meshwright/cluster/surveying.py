"""A cluster's floor plan, components, power and cost."""

from __future__ import annotations

from collections.abc import Sequence

from meshwright.catalog.physical import ExtraRacks
from meshwright.catalog.store import Catalog
from meshwright.cluster.assembly import Cluster, assemble
from meshwright.cluster.building import equipment_of, inventory_of
from meshwright.facility.survey import Survey, survey


def as_built(cluster: Cluster, catalog: Catalog) -> Cluster:
    """Without its faults: a broken part was still bought."""
    spec = cluster.parts.spec
    if not spec.faults:
        return cluster
    return assemble(spec.model_copy(update={"faults": None}), catalog, cluster.fabric.seed)


def survey_cluster(cluster: Cluster, catalog: Catalog, extras: Sequence[ExtraRacks] = ()) -> Survey:
    """`extras` adds racks with their power and cost, such as those of storage."""
    parts = cluster.parts
    inventory = inventory_of(parts, as_built(cluster, catalog).fabric)
    if parts.storage:
        chassis = equipment_of(parts, catalog).chassis
        extras = (*extras, *parts.storage.racks(inventory.nodes, chassis))
    return survey(
        inventory, equipment_of(parts, catalog), catalog, parts.spec.fabric.optics, extras
    )
