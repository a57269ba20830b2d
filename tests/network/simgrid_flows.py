"""Run the flows on standard input in SimGrid, as plain max-min sharing."""

import json
import sys
import time

import simgrid

problem = json.load(sys.stdin)
settings = [
    "network/model:CM02",
    "network/crosstraffic:0",
    "network/TCP-gamma:0",
    "surf/precision:1e-13",
    "maxmin/precision:1e-9",
    "contexts/stack-size:128",
]
engine = simgrid.Engine(["flows", "--log=root.thres:critical", *(f"--cfg={s}" for s in settings)])
zone = simgrid.NetZone.create_full_zone("world")
links = {
    int(i): zone.create_link(f"link{i}", rate).seal() for i, rate in problem["capacity"].items()
}
# A full zone keeps a table of all pairs, so each flow's ends are picked from two small sets.
side = int(len(problem["routes"]) ** 0.5) + 1
hosts = [zone.create_host(f"host{i}", 1e9).seal() for i in range(2 * side)]
finishes = [0.0] * len(problem["routes"])


def send(flow, source, target):
    simgrid.Comm.sendto(source, target, int(problem["sizes"][flow]))
    finishes[flow] = simgrid.Engine.clock


ends = [(hosts[flow // side], hosts[side + flow % side]) for flow in range(len(finishes))]
for (source, target), route in zip(ends, problem["routes"], strict=True):
    path = [simgrid.LinkInRoute(links[link]) for link in route]
    zone.add_route(source.netpoint, target.netpoint, None, None, path, False)
zone.seal()
for flow, (source, target) in enumerate(ends):
    simgrid.Actor.create(f"flow{flow}", source, send, flow, source, target)
started = time.process_time()
engine.run()
print(json.dumps({"finishes": finishes, "seconds": time.process_time() - started}))
