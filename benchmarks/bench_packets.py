"""The packet engine's speed and memory, and its answers beside htsim's, a paper's and the flows'.

Name `speed`, `peers`, `effects` or `flows` to run only those parts.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import packet_runs as runs
from helpers import build_cluster

from meshwright.network.packets.statistics import count_packets


def show(name, figure, target="", met=True):
    print(f"{name:<52}{figure:>24}  {target}{' MISSED' * (not met)}", flush=True)


def speed():
    runs.play(runs.fat_tree(2, "roce"), runs.flows(0, 1, 1e4))  # compile
    for gpus, ports, transport in ((1024, 16, "roce"), (1024, 16, "uec"), (8192, 32, "roce")):
        cluster, started = runs.fat_tree(gpus, transport, ports), time.process_time()
        sent = count_packets(runs.play(cluster, runs.permutation(gpus, 2e6))).data_packets
        rate, aimed = sent / (time.process_time() - started), (gpus, transport) == (1024, "roce")
        name = f"{gpus:,}-node {transport} permutation of 2 MB"
        show(name, f"{rate:,.0f} packets/CPU s", "target 300,000" * aimed, rate > 3e5 * aimed)
    gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    show("peak memory, with 8,192 nodes", f"{gib:.2f} GiB", "target 1 GiB", gib < 1)


def peers():
    for name, transport, gpus, ports, table, pick, htsim, within in (
        ("one flow", "roce", 128, 8, runs.flows(0, 127, 2e6), np.max, 53.1, 0.05),
        ("32:1 incast, last", "roce", 128, 8, runs.incast(32, 2e6, 64), np.max, 1313, 0.05),
        ("32:1 incast, last", "uec", 128, 8, runs.incast(32, 2e6, 64), np.max, 1339, 0.05),
        ("128 permuted, mean", "roce", 128, 8, runs.permutation(128, 2e6), np.mean, 111.5, 0.15),
        ("128 permuted, mean", "uec", 128, 8, runs.permutation(128, 2e6), np.mean, 56, 0.15),
        ("1,024 permuted, mean", "uec", 1024, 16, runs.permutation(1024, 2e6), np.mean, 58, 0.15),
    ):
        run = runs.play(runs.like_htsim(gpus, transport, ports), table)
        ours = pick(run.finish_times + run.delay) * 1e6
        target = f"htsim {htsim} us, within {within:.0%}"
        show(f"{name}, {transport}", f"{ours:.1f} us", target, abs(ours / htsim - 1) < within)
    rates, queues = zip(*(runs.dcqcn_incast(senders) for senders in range(1, 20)), strict=True)
    least, most = min(rates) * 8e-9, max(queues) / 1e3
    show("DCQCN up to 19:1, least payload rate", f"{least:.1f} Gb/s", "target 37", least > 37)
    show("DCQCN up to 19:1, most p95 queue", f"{most:.0f} KB", "target 300", most < 300)


def effects():
    for control in ("none", "dcqcn"):
        show(f"victim's share of its link, {control}", f"{runs.victim_share(control):.0%}")
    for buffer in ("shallow", "deep"):
        p99 = runs.buffered_incast(buffer).latency_percentiles_s["p99"]
        show(f"p99 packet latency, {buffer} buffers", f"{p99 * 1e6:.0f} us")
    for pairs in (1, 4, 16):
        show(f"ECMP over spraying, {pairs} queue pair(s)", f"{runs.ecmp_penalty(pairs):.2f}")
    for transport in ("roce", "spectrum-x"):
        for aware in (False, True):
            used, _ = runs.long_haul_use(transport, aware)
            show(f"100 km link in use, {transport}, distance_aware {aware}", f"{used:.0%}")


def flows():
    leaves, gpus = {"ports": 64, "leaf_gpus": 8}, np.arange(72)
    shuffled, adverse = runs.permutation(72, 32e6), runs.flows(gpus, (gpus + 8) % 72, 32e6)
    cases = [
        (f"Clos, {name}", runs.fat_tree(32, name, **leaves), runs.permutation(32, 64e6))
        for name in ("infiniband", "spectrum-x", "uec", "roce")
    ]
    cases += [
        (
            f"Clos, roce, 8:1 incast of {mb} MB",
            runs.fat_tree(16, "roce", 64),
            runs.incast(8, mb * 1e6),
        )
        for mb in (16, 128)
    ]
    cases += [("torus", build_cluster(64, "tpu-v4"), runs.permutation(64, 32e6))]
    cases += [
        (f"dragonfly, {routing}, {name}", runs.dragonfly(routing=routing), table)
        for routing in ("ecmp", "valiant", "adaptive")
        for name, table in (("permutation", shuffled), ("next group", adverse))
    ]
    for name, cluster, table in cases:
        packet, flow = runs.play(cluster, table).finish_times, runs.by_flows(cluster, table)
        mean, last = packet.mean() / flow.mean() - 1, packet.max() / flow.max() - 1
        figure = f"mean {mean:+.1%}, last {last:+.1%}"
        show(name, figure, "within 10% of flows", max(abs(mean), abs(last)) < 0.1)


if __name__ == "__main__":
    for part in (speed, peers, effects, flows):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
