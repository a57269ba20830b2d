"""Faults against hand-worked cases, and against networkx on the graph that is left."""

import networkx as nx
import numpy as np
import pytest
from helpers import ONE_GPU_NODES, cluster_file, small_model, write_flows

import meshwright
from meshwright.arrays import mix
from meshwright.catalog.store import Catalog
from meshwright.cluster.loading import find_cluster
from meshwright.errors import InputError

JOB = {"global_batch": 64, "seq_len": 2048}


def leaves(faults, gpus=8, **fabric):
    """Leaves of four 400 Gb/s NICs and four uplinks."""
    settings = {"topology": "clos", "leaf_gpus": 4, "switch": {"ports": 8}} | fabric
    return cluster_file(gpus, ONE_GPU_NODES, **settings) | {"faults": faults}


def fabric_of(cluster):
    return find_cluster(cluster, Catalog()).fabric


def makespan(folder, cluster, rows=None):
    flows = write_flows(folder, rows or [(i, i + 4, "8 GB") for i in range(4)])
    return meshwright.simulate_traffic(cluster, flows, ideal=True, tolerance=0).makespan_s


@pytest.mark.parametrize(
    ("faults", "ratio"),
    [
        ([{"leaf": 0, "uplinks_down": 1}], 4 / 3),
        ([{"leaf": 1, "uplinks_down": 1}], 4 / 3),
        ([{"leaf": 0, "uplinks_down": 1}] * 2, 2),
        ([{"leaf": 0, "uplink": 2, "speed": 0.5}], 4 / 3.5),
        ([{"spine": 3, "down": True}], 4 / 3),
        ([{"link": ["leaf 0", "spine 1"], "down": True}], 4 / 3),
        ([{"leaf": 0, "uplink": 0, "down": True}, {"leaf": 1, "uplink": 1, "down": True}], 2),
        ([{"nic": 5, "speed": 0.25}], 4),
        ([{"leaf": 2, "down": True}], 1),
    ],
)
def test_uplink_bound_traffic_slows_by_what_is_lost(tmp_path, faults, ratio):
    assert makespan(tmp_path, leaves(faults, 32)) == pytest.approx(0.16 * ratio)


def test_traffic_inside_a_leaf_is_unchanged(tmp_path):
    cluster = leaves([{"leaf": 0, "uplinks_down": 4}])
    assert makespan(tmp_path, cluster, [(0, 1, "8 GB")]) == pytest.approx(0.16)


def test_a_partition_is_named(tmp_path):
    cluster = leaves([{"leaf": 0, "uplinks_down": 4}])
    with pytest.raises(InputError, match="partition"):
        makespan(tmp_path, cluster)
    with pytest.raises(InputError, match="partition cuts GPUs 0-3 off"):
        meshwright.simulate(small_model(), cluster, **JOB)
    assert meshwright.simulate(small_model(), cluster, gpus=4, **JOB).placement.min() == 4


def test_a_dead_node_has_no_traffic(tmp_path):
    with pytest.raises(InputError, match="GPU 2"):
        makespan(tmp_path, leaves([{"node": 2, "down": True}]))


def test_a_second_plane_halves_a_nic_and_does_not_cut_it_off(tmp_path):
    cluster = leaves([{"nic": 0, "plane": 1, "down": True}], planes=2, split_nics=True)
    assert makespan(tmp_path, cluster, [(0, 4, "8 GB")]) == pytest.approx(0.32)
    assert fabric_of(cluster).damage.usable.all()


def test_hashing_moves_only_broken_flows_and_spreads_them_evenly():
    whole, hurt = (
        fabric_of(leaves(faults, 32, routing="ecmp")).scale_out
        for faults in (None, [{"leaf": 0, "uplinks_down": 1}])
    )
    src, keys = np.zeros(6000, dtype=np.int64), mix(np.arange(6000), 1)
    first = whole.wiring().link[32]

    def ports(graph):
        loads = graph.route(src, src + 4, keys)
        up = (loads.link >= first) & (loads.link < first + 4)
        return (loads.link[up] - first)[np.argsort(loads.owner[up])]

    before, after = ports(whole), ports(hurt)
    assert (after[before != 0] == before[before != 0]).all()
    assert np.bincount(after) == pytest.approx([0, 2000, 2000, 2000], rel=0.06)


@pytest.mark.parametrize("seed", range(6))
def test_routes_are_the_whole_shortest_paths_of_the_intact_graph(seed):
    random = np.random.default_rng(seed)
    faults = [
        {tier: int(random.integers(16)), "uplink": int(random.integers(4)), "down": True}
        for tier in ("leaf", "spine") * 20
    ] + [{"core": seed, "down": True}]
    graph = fabric_of(leaves(faults, 64, routing="ecmp", queue_pairs=3)).scale_out
    link, tail, head, _ = graph.wiring()
    alive = ~graph._dead[link]
    whole, left = (nx.DiGraph(zip(tail[k], head[k], strict=True)) for k in (link >= 0, alive))
    row = np.argsort(link)
    for src, dst in (random.choice(64, 2, replace=False) for _ in range(30)):
        arguments = np.array([src]), np.array([dst]), mix(np.array([seed]), 0)
        hops = nx.shortest_path_length(whole, src, dst)
        if nx.single_source_shortest_path_length(left, src).get(dst) != hops:
            assert not len(graph.next_hops(int(src), int(dst)))
            with pytest.raises(InputError, match="partition"):
                graph.route(*arguments)
            continue
        loads = graph.route(*arguments)
        used = row[np.searchsorted(link[row], loads.link)]
        net = np.bincount(head[used], loads.weight, 200) - np.bincount(
            tail[used], loads.weight, 200
        )
        assert alive[used].all() and len(graph.next_hops(int(src), int(dst)))
        assert net == pytest.approx(np.eye(200)[dst] - np.eye(200)[src])


@pytest.mark.parametrize("routing", ["adaptive", "ecmp"])
def test_an_all_to_all_feels_a_lost_uplink(routing):
    settings = {"routing": routing, "queue_pairs": 128, "oversubscription": 4, "leaf_gpus": 16}
    before, after = (
        meshwright.time_collective(
            leaves(faults, 32, switch={"ports": 32}, **settings),
            "all-to-all",
            size="1GiB",
            ideal=True,
        ).results[0]
        for faults in (None, [{"leaf": 0, "uplinks_down": 1}])
    )
    assert after.time_s / before.time_s == pytest.approx(4 / 3, rel=0.03)


def test_faults_survive_a_plan_file(tmp_path):
    cluster = leaves([{"gpu": 3, "slowdown": 2.5}, {"link": ["leaf 0", "spine 0"], "speed": 0.5}])
    first = meshwright.simulate(small_model(), cluster, output=tmp_path / "plan.yaml", **JOB)
    assert meshwright.simulate(tmp_path / "plan.yaml").step_time_s == first.step_time_s
    assert first.step_time_s > 2 * meshwright.simulate(small_model(), leaves([]), **JOB).step_time_s


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"leaf": 9, "down": True}, "faults.0.leaf"),
        ({"leaf": 0, "uplinks_down": 5}, "faults.0.uplinks_down"),
        ({"gpu": 8, "slowdown": 2}, "faults.0.gpu"),
        ({"gpu": 0, "slowdown": 0.5}, "faults.0.slowdown"),
        ({"gpu": 0}, "faults.0"),
        ({"gpu": 0, "leaf": 0, "down": True}, "faults.0"),
        ({"core": 0, "down": True}, "faults.0.core"),
        ({"link": ["leaf 0", "leaf 1"], "down": True}, "faults.0.link"),
        ({"link": 3, "down": True}, "faults.0.link"),
    ],
)
def test_a_bad_fault_names_its_field(fault, field):
    with pytest.raises(InputError) as caught:
        fabric_of(leaves([fault]))
    assert caught.value.field == field
