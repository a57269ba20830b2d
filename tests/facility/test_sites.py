"""Several sites: a floor in each, border routers and the circuits between them."""

import numpy as np
import pytest
from helpers import ROOT, cluster_file

from meshwright import InputError, describe_fabric


def two_sites(gpus=512, distance="100 km", link="12.8 Tb/s", **more):
    return cluster_file(gpus) | {"sites": {"count": 2, "distance": distance, "link": link}} | more


def test_each_site_is_the_design_built_alone():
    both, alone = describe_fabric(two_sites()), describe_fabric("dgx-h100", gpus=256)
    assert (both.switches, both.switch_links) == (2 * alone.switches, 2 * alone.switch_links)
    assert both.bisection_bytes_per_s == 12.8e12 / 8
    assert sum(both.power_by_site_w.values()) == pytest.approx(both.power_w["total"])
    cables = {tier.tier: tier.cables for tier in both.tiers}
    assert (cables["border"], cables["long-haul"]) == (2 * 32, 16)
    assert both.components.border_routers == 4


def test_only_the_long_haul_leaves_a_site():
    sites = [
        {"name": "a", "gpus": 264},
        {"name": "b", "gpus": 40, "distance": "9 km", "link": "4T"},
    ]
    built = describe_fabric(cluster_file(304) | {"sites": sites}).survey
    site = built.floor.racks.site[built.floor.racks.rack]
    assert (site == built.floor.inventory.site).all()
    for tier in built.cabling:
        assert ((site[tier.run.a] != site[tier.run.b]) == (tier.run.tier == "long-haul")).all()


@pytest.mark.parametrize(("distance", "kind"), [("1 km", "single-mode"), ("1130 km", "long-haul")])
def test_distance_picks_the_medium(distance, kind):
    assert describe_fabric(two_sites(distance=distance)).tiers[-1].media == {kind: 16}


def test_a_distance_past_every_reach():
    with pytest.raises(InputError, match="at most 20,000 km"):
        describe_fabric(two_sites(distance="30000 km"))


def test_border_cables_take_free_ports_and_a_shortfall_is_said():
    roomy = describe_fabric(two_sites(gpus=1536))
    inventory = roomy.survey.floor.inventory
    switches = inventory.nodes + np.arange(inventory.switches)
    assert inventory.cabled_speed[switches].max() <= 64 * 50e9
    assert not any("no free port" in note for note in roomy.notes)
    assert any("no free port for 64" in note for note in describe_fabric(two_sites()).notes)


def test_the_cap_holds_for_each_site():
    most = describe_fabric(two_sites(), power_cap="1 MW").gpus_within_cap
    fitting, over = (describe_fabric(two_sites(gpus)).power_by_site_w for gpus in (most, most + 16))
    assert max(fitting.values()) <= 1e6 < max(over.values())


def test_the_example_has_a_single_point_of_failure_in_each_site():
    found = describe_fabric(ROOT / "examples/two-sites-facility.yaml").single_points_of_failure
    assert [(part.site, part.name) for part in found] == [("0", "mmr-a"), ("1", "mmr-a")]


def test_a_route_must_name_a_site():
    route = {"name": "r", "site": 2, "border_router": "b", "patch_panel": "p", "meet_me_room": "m"}
    with pytest.raises(InputError, match=r"facility\.fibre_routes\.0\.site"):
        describe_fabric(two_sites(facility={"fibre_routes": [route]}))
