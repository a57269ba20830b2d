"""How far to trust a predicted step time. The widths come from `meshwright fit`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from meshwright.program.job import Workload
from meshwright.results import Result

CONFIDENCE = 0.9
_FARTHEST_SCALE = 8
"""How many times the largest measured job a prediction may reach before it counts as unmeasured."""


@dataclass(frozen=True)
class ErrorRange(Result):
    low_s: float
    high_s: float
    confidence: float
    measured: bool
    """Whether runs of this software on this accelerator, near this size, are behind it."""
    basis: str

    @property
    def width(self) -> float:
        """The range runs from the prediction over 1 + this to the prediction times it."""
        return math.sqrt(self.high_s / self.low_s) - 1


def error_range(seconds: float, workload: Workload, accelerator: str) -> ErrorRange:
    software, job = workload.software, workload.job
    width = software.expert_error if workload.model.experts else software.error
    if software.stack == "other":
        gap = "an in-house or unknown stack has no runs of its own"
    elif accelerator.lower() not in software.measured_on:
        gap = f"no run of {job.software} on {accelerator} has been measured"
    elif job.gpus > _FARTHEST_SCALE * software.measured_gpus:
        gap = f"the largest measured run of {job.software} had {software.measured_gpus:,} GPUs"
    else:
        gap = ""
    if gap:
        width = math.hypot(width, workload.kernels.accelerator.transfer_error)
    return range_around(seconds, width, gap)


def range_around(seconds: float, width: float, gap: str = "") -> ErrorRange:
    """`gap` names what has not been measured."""
    basis = f"widened, as {gap}" if gap else "from measured runs that were left out of the fit"
    return ErrorRange(seconds / (1 + width), seconds * (1 + width), CONFIDENCE, not gap, basis)
