"""Max-min sharing the slow and obvious way, and by SimGrid."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np


def reference_finishes(weights, capacity, sizes, starts):
    """`weights` is dense, by flow and link."""
    left, finishes, now = sizes.astype(float), np.full(len(sizes), np.nan), 0.0
    while np.isnan(finishes).any():
        active = np.isnan(finishes) & (starts <= now)
        rates, growing = np.zeros(len(sizes)), active.copy()
        while growing.any():
            pull, spare = weights[growing].sum(axis=0), capacity - rates @ weights
            rise = np.where(pull > 0, spare / np.maximum(pull, 1e-30), np.inf)
            rates[growing] += rise.min()
            growing &= ~(weights[:, rise <= rise.min() * (1 + 1e-11) + 1e-3] > 0).any(axis=1)
        until = min(
            (now + left[active] / rates[active]).min(initial=np.inf),
            starts[starts > now].min(initial=np.inf),
        )
        left, now = left - rates * (until - now), until
        finishes[active & (left <= 1e-9 * sizes)] = now
    return finishes


def simgrid_python():
    """An interpreter that can import SimGrid, such as Debian's with python3-simgrid."""
    for python in (sys.executable, "/usr/bin/python3"):
        command = [python, "-c", "import simgrid"]
        if (
            Path(python).exists()
            and subprocess.run(command, capture_output=True, check=False).returncode == 0
        ):
            return python
    return None


def simgrid_finishes(python, demands, capacity, sizes):
    """Finish times of single-path flows that start together, and SimGrid's CPU seconds."""
    routes = [route.tolist() for route in np.split(demands.link, demands.start[1:-1])]
    problem = {
        "routes": routes,
        "capacity": {int(i): capacity[i] for i in set(demands.link)},
        "sizes": sizes.tolist(),
    }
    script = Path(__file__).with_name("simgrid_flows.py")
    done = subprocess.run(
        [python, script], input=json.dumps(problem), capture_output=True, text=True, check=True
    )
    answer = json.loads(done.stdout)
    return np.array(answer["finishes"]), answer["seconds"]
