"""A permutation of flows of 10 to 190 MB on a three-tier 4:1 fat tree, against SimGrid."""

import sys
import time

import numpy as np
from measure import ROOT

from meshwright.catalog.store import Catalog
from meshwright.cluster.loading import find_cluster
from meshwright.network.flow_table import Flows
from meshwright.network.flows import finish_times

sys.path.insert(0, str(ROOT / "tests"))
from network.reference import simgrid_finishes, simgrid_python

COUNT = 16_384


def main():
    shape = {
        "topology": "clos",
        "leaf_gpus": 32,
        "pod_gpus": 1024,
        "oversubscription": 4,
        "routing": "ecmp",
    }
    cluster = {"system": {"base": "dgx-h100", "gpus_per_node": 1}, "gpus": COUNT, "fabric": shape}
    fabric, rng = find_cluster(cluster, Catalog()).fabric, np.random.default_rng(0)
    cycle, sizes = rng.permutation(COUNT), rng.integers(10**7, 19 * 10**7, COUNT).astype(float)
    flows, capacity = Flows(cycle, np.roll(cycle, 1), sizes, np.zeros(COUNT)), fabric.links.capacity
    for _ in range(2):  # the first round loads the compiled code
        started = time.process_time()
        demands, _ = flows.route(fabric)
        ours = finish_times(demands, capacity, sizes, flows.start)
        seconds = time.process_time() - started
    print(f"meshwright, routing included: {seconds:.2f} CPU s", flush=True)
    if (python := simgrid_python()) is None:
        print("SimGrid is not installed, so there is no comparison.")
        return
    theirs, their_seconds = simgrid_finishes(python, demands, capacity, sizes)
    print(f"SimGrid, on the same routes: {their_seconds:.1f} CPU s")
    print(f"{their_seconds / seconds:.0f} times faster (target 50)")
    print(f"mean error in finish time: {np.mean(np.abs(ours / theirs - 1)):.2%} (target 1%)")


if __name__ == "__main__":
    main()
