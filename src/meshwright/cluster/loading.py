"""Finding the cluster that a user names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from meshwright.catalog.store import Catalog, presets
from meshwright.cluster.assembly import Cluster, assemble
from meshwright.cluster.document import CLUSTER_VERSION, MAX_GPUS, ClusterSpec
from meshwright.cluster.scale_up import sliced_for_job
from meshwright.documents.files import PathLike, is_file
from meshwright.documents.schema import check_version
from meshwright.documents.trees import Tree, read_tree
from meshwright.errors import InputError, suggest

ClusterLike = PathLike | Mapping[str, Any]


def find_cluster(
    cluster: ClusterLike, catalog: Catalog, gpus: int | None = None, seed: int = 0
) -> Cluster:
    """A preset, a cluster file or its contents, or a catalog system at the size of the job."""
    if gpus is not None and not (isinstance(gpus, int) and 1 <= gpus <= MAX_GPUS):
        remedy = f"Use a whole number from 1 to the limit of {MAX_GPUS:,}."
        raise InputError("is out of range", field="--gpus", value=gpus, remedy=remedy)
    found = parse_cluster(_find_tree(cluster, catalog, gpus), catalog, seed)
    if gpus is not None and gpus > found.gpus:
        remedy = f"Use at most {found.gpus}, or raise `gpus` in the cluster file."
        raise InputError(
            f"is more than {found.name} has", field="--gpus", value=gpus, remedy=remedy
        )
    sliced = sliced_for_job(found.parts.spec, found.parts.written_system, gpus or found.gpus)
    return found if sliced is found.parts.spec else assemble(sliced, catalog, seed)


def blamed_on(
    cluster: ClusterLike, catalog: Catalog, gpus: int | None
) -> AbstractContextManager[None]:
    """Give the cluster's file and line to errors that are found after it was read."""
    return _find_tree(cluster, catalog, gpus).blamed()


def parse_cluster(tree: Tree, catalog: Catalog, seed: int = 0) -> Cluster:
    with tree.blamed():
        check_version(tree.data, CLUSTER_VERSION)
        name = Path(tree.file).stem if tree.file else "cluster"
        return assemble(ClusterSpec.parse({"name": name, **tree.data}), catalog, seed)


def _find_tree(cluster: ClusterLike, catalog: Catalog, gpus: int | None) -> Tree:
    if isinstance(cluster, Mapping):
        return Tree(cluster)
    name, known = os.fspath(cluster), presets("clusters")
    if name.lower() in known:
        return read_tree(known[name.lower()])
    systems = catalog.entries("systems")
    if name.lower() in systems:
        if gpus is None:
            problem = f"is needed, because {name} is a system and not a whole cluster"
            raise InputError(problem, field="--gpus", remedy="Add --gpus N.")
        return Tree({"name": name.lower(), "system": name.lower(), "gpus": gpus})
    if is_file(name):
        return read_tree(name)
    raise InputError(
        "is not a preset, a catalog system or a file",
        field="CLUSTER",
        value=name,
        remedy=suggest(name, [*known, *systems]),
    )
