"""Small fabrics and workloads for the packet engine's tests and benchmark."""

import numpy as np
from helpers import ONE_GPU_NODES, build_cluster, cluster_file

from meshwright.catalog.store import Catalog
from meshwright.cluster.loading import find_cluster
from meshwright.network.flow_table import Flows
from meshwright.network.flows import finish_times
from meshwright.network.packets.messages import Messages
from meshwright.network.packets.run import Run

DCQCN_PAPER = {
    "payload": 1000,
    "header": 62,
    "buffer": "12 MB",
    "buffer_share": 1,
    "ecn_min": "5 KB",
    "ecn_max": "200 KB",
    "ecn_probability": 0.01,
    "additive_step": "40 Mb/s",
    "hyper_step": "400 Mb/s",
    "min_rate": "100 Mb/s",
    "cnp_gap": "50 us",
    "alpha_timer": "55 us",
    "increase_timer": "55 us",
    "fast_recovery_steps": 5,
    "byte_counter": "10 MB",
    "clamp_target": True,
}


def fat_tree(gpus, transport, ports=8, seed=0, nic="400 Gb/s", **fabric):
    """One GPU a node, and the fewest tiers of these switches."""
    system = ONE_GPU_NODES | {"nic": nic}
    return build_cluster(gpus, system, seed, transport=transport, switch={"ports": ports}, **fabric)


def like_htsim(gpus, transport, ports=8, seed=0, **fabric):
    """1 us a link, 4,000-byte payloads with 64-byte headers, and RoCE without DCQCN."""
    figures = {"base": transport, "nic_latency": "0 us", "switch_latency": "1 us"}
    packet = {"payload": 4000, "header": 64}
    if transport == "roce":
        packet |= {"congestion_control": "none", "queue_limit": 15 * 4064}
    cluster = fat_tree(gpus, figures, ports, seed, packet=packet, **fabric)
    latency = cluster.fabric.links.latency
    latency[cluster.fabric.first_scale_out_link :] = 1e-6
    return cluster


def flows(src, dst, size, start=0.0, classes=0):
    src, dst, size, start, classes = np.broadcast_arrays(
        np.atleast_1d(src), dst, size, start, classes
    )
    return Flows(src.copy(), dst.copy(), size.astype(float), start.astype(float), classes.copy())


def permutation(gpus, size, seed=0):
    order = np.random.default_rng(seed).permutation(gpus)
    return flows(order, np.roll(order, 1), size)


def incast(senders, size, first=1):
    return flows(np.arange(first, first + senders), 0, size)


def start(cluster, table, fail=()):
    return Run(cluster, Messages.of(table), fail)


def play(cluster, table, fail=()):
    return start(cluster, table, fail).advance()


def by_flows(cluster, table):
    demands, delays = table.route(cluster.fabric)
    capacity = cluster.fabric.links.capacity
    return finish_times(demands, capacity, table.size, table.start, 0.0) + delays


def rates_between(run, first, last):
    """Each stream's payload bytes a second."""
    before = run.advance(first).net.streams["delivered"].copy()
    return (run.advance(last).net.streams["delivered"] - before) / (last - first)


def dragonfly(transport="infiniband", seed=0, **fabric):
    """72 GPUs: 9 groups of 4 switches, each with 2 GPUs and 2 global links."""
    shape = {"groups": 9, "switches_per_group": 4, "gpus_per_switch": 2, "global_links": 2}
    return build_cluster(
        72, ONE_GPU_NODES, seed, topology="dragonfly", transport=transport, **shape | fabric
    )


def two_sites(transport, distance="100 km", link="400 Gb/s", sites=None, **packet):
    spec = cluster_file(16, ONE_GPU_NODES, transport=transport, packet=packet)
    joined = {"count": 2, "distance": distance, "link": link} | (sites or {})
    return find_cluster(spec | {"sites": joined}, Catalog())
