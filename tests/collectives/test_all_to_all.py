"""Counting an all-to-all's loads gives what routing each pair gives."""

import numpy as np
import pytest
from helpers import build_cluster

from meshwright.fabric.all_to_all import all_to_all_loads

SMALL = {"switch": {"ports": 8}}
FOUR = {"base": "dgx-h100", "gpus_per_node": 4}
VARIANTS = {
    "one tier": (FOUR, {"topology": "clos"}),
    "three tiers": (FOUR, {"topology": "clos", **SMALL}),
    "oversubscribed": (FOUR, {"topology": "clos", "oversubscription": [2, 2], **SMALL}),
    "sprayed": (FOUR, {"topology": "clos", "routing": "spray", **SMALL}),
    "split planes": (FOUR, {"topology": "clos", "planes": 2, "split_nics": True, **SMALL}),
    "separate planes": (FOUR, {"topology": "clos", "planes": 2, "split_nics": False, **SMALL}),
    "shared NICs": (FOUR | {"nics_per_node": 2}, {"topology": "clos", **SMALL}),
    "wide domains": (FOUR | {"scale_up_domain": 12}, {"topology": "clos", **SMALL}),
    "sockets": (FOUR, {"topology": "clos", "transport": "tcp", "routing": "spray", **SMALL}),
    "rail-optimized": (FOUR, {"topology": "rail-optimized", **SMALL}),
    "rail-optimized, wide": (FOUR | {"scale_up_domain": 12}, {"topology": "rail-optimized"}),
    "rail-only": (FOUR, {"topology": "rail-only", **SMALL}),
    "rail-only, wide": (FOUR | {"scale_up_domain": 12}, {"topology": "rail-only", **SMALL}),
}
GPUS = 48
GROUPINGS = {
    "all": np.arange(GPUS)[None, :],
    "blocks": np.arange(GPUS).reshape(-1, 16),
    "nodes": np.arange(GPUS).reshape(-1, 4),
    "strided": np.arange(GPUS).reshape(-1, 2).T,
    "shuffled": np.random.default_rng(0).permutation(GPUS).reshape(-1, 8),
}


def routed_totals(fabric, src, dst):
    routes = fabric.route(src[src != dst], dst[src != dst])
    return np.bincount(routes.link, routes.weight, len(fabric.links))


def listed(fabric, group, relays):
    """With PXN, a sender first hands its data to its neighbour on the target's rail."""
    src, dst = np.repeat(group, len(group)), np.tile(group, len(group))
    if not relays:
        return routed_totals(fabric, src, dst)
    remote = fabric.domain_of(src) != fabric.domain_of(dst)
    relay = np.where(remote, fabric.rails.relay(src, dst), src)
    return routed_totals(fabric, src, relay) + routed_totals(fabric, relay, dst)


def counted(fabric, groups):
    loads, totals = all_to_all_loads(fabric, groups), np.zeros((len(groups), len(fabric.links)))
    np.add.at(totals, (loads.owner, loads.link), loads.weight)
    return totals


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_counting_equals_listing(variant, grouping):
    system, network = VARIANTS[variant]
    fabric, groups = build_cluster(GPUS, system, **network).fabric, GROUPINGS[grouping]
    if variant == "separate planes" and grouping != "strided":
        relays = True  # no path joins the planes, so every pair goes by the target's rail
    else:
        relays = variant.startswith("rail-only") or (
            variant.startswith("rail-optimized") and grouping != "shuffled"
        )
    for group, totals in zip(groups, counted(fabric, groups), strict=True):
        np.testing.assert_allclose(totals, listed(fabric, group, relays), atol=1e-9)


@pytest.mark.parametrize("queue_pairs", [1, 4])
def test_hashing_moves_bytes_between_links_but_not_between_tiers(queue_pairs):
    network = {"topology": "clos", "routing": "ecmp", "queue_pairs": queue_pairs, **SMALL}
    fabric, groups = build_cluster(GPUS, FOUR, **network).fabric, GROUPINGS["blocks"]
    firsts = fabric.links.starts[:-1]
    for group, totals in zip(groups, counted(fabric, groups), strict=True):
        assert totals.min() > -1e-9
        wanted = np.add.reduceat(listed(fabric, group, relays=False), firsts)
        np.testing.assert_allclose(np.add.reduceat(totals, firsts), wanted, atol=1e-9)
