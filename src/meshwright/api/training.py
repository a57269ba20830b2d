"""`simulate` and `plan`."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from meshwright.api.lookup import ModelLike
from meshwright.api.setup import JobOptions, load_setup
from meshwright.cluster.loading import ClusterLike
from meshwright.documents.files import PathLike
from meshwright.errors import InputError
from meshwright.planner.search import Plans, search
from meshwright.program.partition import Partition
from meshwright.program.plan_file import Setup, write_plan
from meshwright.program.rules import complete_layout
from meshwright.simulation.step import Simulation, simulate_step

MAX_TOP = 50


def simulate(
    model: ModelLike,
    cluster: ClusterLike | None = None,
    *,
    mode: str = "fast",
    output: PathLike | None = None,
    **options: Unpack[JobOptions],
) -> Simulation:
    """Time one training step of a layout on every link of a cluster.

    Without `cluster`, `model` is a plan file. An omitted degree is 1, and data parallelism takes
    the rest. A layout that is too large comes back with `fits` false. Raises InputError.
    """
    setup = load_setup(model, cluster, options)
    layout = complete_layout(setup.workload, setup.choices)
    result = _annotated(
        simulate_step(Partition.of(setup.workload, layout), setup.cluster, mode), setup
    )
    _save(output, setup, result)
    return result


def plan(
    model: ModelLike,
    cluster: ClusterLike,
    *,
    top: int = 4,
    output: PathLike | None = None,
    **options: Unpack[JobOptions],
) -> Plans:
    """Find the `top` fastest layouts that fit. A layout keyword fixes that choice.

    `output` gets the best as a plan file. Raises InputError, also when nothing fits.
    """
    if not 1 <= top <= MAX_TOP:
        raise InputError("is out of range", field="--top", value=top, remedy=f"Use 1 to {MAX_TOP}.")
    setup = load_setup(model, cluster, options)
    found = search(setup.workload, setup.cluster, setup.choices, top)
    found = replace(found, plans=[_annotated(result, setup) for result in found.plans])
    _save(output, setup, found.plans[0])
    return found


def _annotated(result: Simulation, setup: Setup) -> Simulation:
    return replace(result, notes=(*setup.notes, *result.notes))


def _save(output: PathLike | None, setup: Setup, result: Simulation) -> None:
    if output is not None:
        predicted = {
            key: getattr(result, key) for key in ("step_time_s", "mfu", "peak_memory_bytes")
        }
        write_plan(output, setup, result.layout, predicted)
