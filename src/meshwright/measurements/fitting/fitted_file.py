"""The catalog file that holds a fit's figures and error ranges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from meshwright.arrays import Floats
from meshwright.catalog.store import CATALOG_VERSION
from meshwright.measurements.fitting.cases import Case
from meshwright.measurements.fitting.figures import Pooling, named
from meshwright.measurements.fitting.widths import Widths, as_width, group_of
from meshwright.simulation.error_range import CONFIDENCE
from meshwright.units import TIME

_TIMES = ("launch", "stall", "overhead", "gap")
"""How the names of the figures that are times end."""


def fitted_file(
    pooling: Pooling, offsets: Floats, cases: Sequence[Case], by_model: Floats, by_family: Floats
) -> dict[str, Any]:
    """Entries of stacks and architectures that have runs. The last two are left-out log errors."""
    widths, (any_software, any_chip) = Widths.of(cases, by_model), cases[0].owner
    software: dict[str, dict[str, Any]] = {}
    for name, profile in pooling.software.items():
        stack = profile.stack or name
        if own := [case.setup.run for case in cases if group_of(case)[0] == stack]:
            values = pooling.view([(name, any_chip)]).values(offsets)[0]
            software[name] = named(values, "software") | {
                "error": widths.width((stack, False)),
                "expert_error": widths.width((stack, True)),
                "measured_on": sorted({run.accelerator for run in own}),
                "measured_gpus": max(run.gpus for run in own),
            }
    groups = {name: chip.architecture or name for name, chip in pooling.chips.items()}
    seen = {groups[case.owner[1]] for case in cases}
    transfer = {"transfer_error": as_width(float(np.quantile(np.abs(by_family), CONFIDENCE)))}
    chips = {
        name: named(pooling.view([(any_software, name)]).values(offsets)[0], "accelerators")
        | transfer
        for name, group in groups.items()
        if group in seen
    }
    return {
        "version": CATALOG_VERSION,
        "sources": {"fit": f"`meshwright fit`, on {len(cases)} measured runs"},
        "software": {name: _sourced(figures) for name, figures in software.items()},
        "accelerators": {name: _sourced(figures) for name, figures in chips.items()},
    }


def _sourced(figures: dict[str, Any]) -> dict[str, Any]:
    return {key: {"value": _written(key, value), "source": "fit"} for key, value in figures.items()}


def _written(key: str, value: Any) -> Any:
    if not isinstance(value, float):
        return value
    rounded = round(value, 2 - math.floor(math.log10(value))) if value else 0.0
    return TIME.show(rounded) if key.endswith(_TIMES) else rounded
