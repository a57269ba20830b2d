"""Faults outside a plain Clos, the ranking of failures, and planning around damage."""

import numpy as np
import pytest
from helpers import ONE_GPU_NODES, cluster_file, small_model, write_flows

import meshwright
from meshwright.errors import InputError

JOB = {"global_batch": 64, "seq_len": 2048}
RING = cluster_file(8, "tpu-v4", topology="torus", shape=[8])
CUBES = cluster_file(128, "tpu-v4", topology="torus", shape=[4, 4, 8], ocs=True)
DRAGONFLY = cluster_file(
    24,
    ONE_GPU_NODES,
    topology="dragonfly",
    groups=3,
    switches_per_group=4,
    gpus_per_switch=2,
    global_links=1,
)
SITES = cluster_file(64, ONE_GPU_NODES, topology="clos", leaf_gpus=4, switch={"ports": 8}) | {
    "sites": {"count": 2, "distance": "1 km", "link": "12.8 Tb/s"}
}


def finishes(folder, cluster, faults, pairs):
    flows = write_flows(folder, [(src, dst, "8 GB") for src, dst in pairs])
    cluster = cluster | {"faults": faults}
    return np.array(meshwright.simulate_traffic(cluster, flows, ideal=True, tolerance=0).finish_s)


def cut(*ends):
    return {"link": list(ends), "down": True}


def test_a_cut_ring_sends_traffic_the_long_way_round(tmp_path):
    pairs = [(0, 1), (5, 4)]
    before = finishes(tmp_path, RING, [], pairs)
    assert finishes(tmp_path, RING, [cut("gpu 0", "gpu 1")], pairs) == pytest.approx(2 * before)
    with pytest.raises(InputError, match="partition"):
        finishes(tmp_path, RING, [cut("gpu 0", "gpu 1"), cut("gpu 4", "gpu 5")], pairs)


def test_a_dead_chip_forwards_nothing(tmp_path):
    cluster = cluster_file(16, "tpu-v4", topology="torus", shape=[16])
    pairs = [(3, 8), (1, 0)]
    before = finishes(tmp_path, cluster, [], pairs)
    assert finishes(tmp_path, cluster, [{"node": 1, "down": True}], pairs) == pytest.approx(
        2 * before
    )


def test_an_optical_switch_takes_one_row_of_every_cube():
    before, after = (
        meshwright.time_collective(CUBES | {"faults": faults}, "all-to-all", size="1GiB").results[0]
        for faults in ([], [{"ocs": 40, "down": True}])
    )
    # The switch has 1 of the 16 rows that cross the long axis, and that cut is the limit.
    assert 16 / 15 * 0.99 < after.time_s / before.time_s < 1.6


def test_a_dragonfly_keeps_its_routes_where_they_are_whole(tmp_path):
    pairs = [(0, 2), (8, 10)]
    before = finishes(tmp_path, DRAGONFLY, [], pairs)
    assert finishes(tmp_path, DRAGONFLY, [cut("switch 0", "switch 1")], pairs) == pytest.approx(
        before
    )
    with pytest.raises(InputError, match="partition"):
        finishes(tmp_path, DRAGONFLY, [{"leaf": 0, "uplinks_down": 4}], pairs)


def test_each_site_has_its_own_damage(tmp_path):
    pairs = [(first + i, first + i + 4) for first in (0, 32) for i in range(4)]
    times = finishes(tmp_path, SITES, [{"leaf": 8, "uplinks_down": 1}], pairs)
    assert times == pytest.approx([0.16] * 4 + [0.16 * 4 / 3] * 4)
    across = [(i, i + 32) for i in range(4)]
    times = finishes(tmp_path, SITES, [{"leaf": 8, "uplinks_down": 2}], across)
    assert times == pytest.approx([0.32] * 4)
    with pytest.raises(InputError, match="partition"):
        finishes(tmp_path, SITES, [cut("site 0", "site 1")], across)


@pytest.mark.parametrize("cluster", [DRAGONFLY, SITES, RING], ids=["dragonfly", "sites", "ring"])
def test_each_ranked_failure_can_be_put_in_the_cluster_file(cluster):
    job = {"global_batch": cluster["gpus"], "seq_len": 2048}
    ranked = meshwright.rank_failures(small_model(), cluster, **job).failures
    slowdowns = [own.slowdown for own in ranked if own.effect == "slows"]
    assert ranked[0].effect != "slows" and slowdowns == pytest.approx(sorted(slowdowns)[::-1])
    for failure in ranked:
        hurt = cluster | {"faults": [failure.fault]}
        if failure.effect == "slows":
            step = meshwright.simulate(small_model(), hurt, blame=False, **job)
            assert step.step_time_s == pytest.approx(failure.step_time_s)
        else:
            with pytest.raises(InputError):
                meshwright.simulate(small_model(), hurt, **job)


def test_a_leaf_under_many_nodes_is_the_worst_failure():
    worst = meshwright.rank_failures(small_model(), "dgx-h100", gpus=512, seq_len=2048).failures[0]
    assert (worst.kind, worst.effect, worst.gpus_lost) == ("leaf", "partitions", 32 * 8)


def test_plan_keeps_off_the_damage_and_keeps_the_batch(tmp_path):
    faults = [{"node": 0, "down": True}, {"gpu": 17, "slowdown": 2.5}]
    cluster, path = cluster_file(32) | {"faults": faults}, tmp_path / "plan.yaml"
    pinned = {"tp": 1, "cp": 1, "micro_batch": 1, "schedule": "1f1b", "zero": 1} | JOB
    for size in ({}, {"gpus": 16}):
        best = meshwright.plan(small_model(), cluster, top=1, output=path, **pinned | size).plans[0]
        assert best.job.global_batch == 64
        assert sorted(set(best.placement // 8)) == [1, 3]
        assert meshwright.simulate(path).step_time_s == best.step_time_s
    with pytest.raises(InputError, match="leave 24 GPUs"):
        meshwright.plan(small_model(), cluster, gpus=32, **JOB)
