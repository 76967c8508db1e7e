"""Gangs evict within the rules between pods, and evict to satisfy them."""

import pytest

from e2e.harness import devices
from e2e.harness.objects import RACK, ZONE, away_from_group, near_group, spread_over
from e2e.harness.preemption import URGENT, assert_evicts_nothing, wait_evicted
from e2e.harness.topology import add_racks, occupy, report, wait_domains
from e2e.harness.trees import gang, submit

pytestmark = pytest.mark.usefixtures("decoys")


def add_urgent(cluster, size, **traits):
    return submit(cluster, gang("urgent", size, priority=URGENT, **traits))


def preempt(cluster, victims, size, **traits):
    """Starts a gang that must cost these victims and no others, and returns its nodes."""
    cluster.promises.allow_deletion(*victims)
    cluster.start()
    nodes = cluster.wait_bound(add_urgent(cluster, size, **traits))
    wait_evicted(cluster, victims)
    assert cluster.muster.metric("muster_preemptions_total") == 1
    return sorted(nodes)


def test_members_that_repel_each_other_clear_a_node_each(cluster):
    add_racks(cluster, a=4)
    victims = occupy(cluster, "a2", "a4")
    occupy(cluster, "a3", priority=10)

    spec = away_from_group("urgent")
    assert preempt(cluster, victims, 3, gpu=1, within=ZONE, spec=spec) == ["a1", "a2", "a4"]


def test_pod_that_the_gang_avoids_is_evicted_from_another_node_of_the_zone(cluster):
    add_racks(cluster, "east", a=2)
    add_racks(cluster, "west", b=2)
    cluster.add_node("small", labels={ZONE: "east"})
    [victim] = cluster.add_members("noisy", 1, min_count=1, on="small")
    cluster.add_members("noisy", 1, first=1, min_count=1, on="b1", priority=1000)
    cluster.promises.allow_deletion(victim)
    cluster.kubelet.linger(victim)
    cluster.start()

    pods = add_urgent(cluster, 2, within=ZONE, spec=away_from_group("noisy", ZONE))
    cluster.wait_status("urgent", "Preempting")
    wait_evicted(cluster, [victim])
    assert cluster.bound(pods) == []
    cluster.kubelet.remove(victim)
    assert wait_domains(cluster, pods, ZONE) == ["east"] * 2


def test_pod_that_repels_the_gang_is_evicted_from_another_node_of_the_zone(cluster):
    add_racks(cluster, "east", a=2)
    cluster.add_node("small", labels={ZONE: "east"})
    hermit = cluster.add_pod("hermit", on="small", spec=away_from_group("urgent", ZONE))
    cluster.add_pod("bystander", on="small")

    assert preempt(cluster, [hermit, *occupy(cluster, "a1")], 2, within=ZONE) == ["a1", "a2"]


def test_nothing_is_evicted_in_a_zone_from_which_a_protected_pod_repels_the_gang(cluster):
    add_racks(cluster, a=3)
    occupy(cluster, "a1", "a2")
    cluster.add_pod("hermit", on="a3", priority=1000, spec=away_from_group("urgent", ZONE))
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, 2, within=ZONE))


def test_gang_clears_the_rack_of_the_pod_that_it_wants_to_be_near_and_spares_that_pod(cluster):
    add_racks(cluster, a=2, b=3)
    occupy(cluster, "a1", "a2")
    cluster.add_members("cache", 1, min_count=1, on="b1", gpu=8)
    victims = occupy(cluster, "b2", "b3", priority=10)

    assert preempt(cluster, victims, 2, spec=near_group("cache", RACK)) == ["b2", "b3"]


def test_members_with_affinity_to_each_other_clear_one_rack(cluster):
    add_racks(cluster, a=2, b=2)
    occupy(cluster, "a1")
    occupy(cluster, "a2", priority=50)
    victims = occupy(cluster, "b1", "b2", priority=10)

    assert preempt(cluster, victims, 2, spec=near_group("urgent", RACK)) == ["b1", "b2"]


def test_gang_that_must_be_spread_clears_room_in_each_zone(cluster):
    add_racks(cluster, "east", a=4)
    add_racks(cluster, "west", b=3)
    occupy(cluster, "a3", "a4")
    victims = occupy(cluster, "b1", "b2", priority=10)
    occupy(cluster, "b3", priority=50)

    nodes = preempt(cluster, victims, 4, spec=spread_over(ZONE, "urgent"))
    assert nodes == ["a1", "a2", "b1", "b2"]


def test_no_room_is_cleared_on_a_node_that_is_being_drained(cluster):
    add_racks(cluster, a=3)
    occupy(cluster, "a1")
    report(cluster, "a1", "DrainInProgress")
    victims = occupy(cluster, "a2", priority=10)

    assert preempt(cluster, victims, 2, within=ZONE) == ["a2", "a3"]


def test_gang_with_a_claim_that_muster_cannot_predict_evicts_nothing(cluster):
    if cluster.api.status_of(f"/apis/{devices.VERSION}") != 200:
        pytest.skip("this Kubernetes has no stable ResourceClaim")
    add_racks(cluster, a=1)
    occupy(cluster, "a1")
    cluster.create_global(devices.device_class())
    cluster.create_global(devices.resource_slice("a1", devices.cards(1)))
    cluster.start()

    odd = devices.claim("odd", devices.request(1, "!isIP(device.driver)"))
    claims = devices.claiming(cluster.create(odd))
    assert_evicts_nothing(cluster, add_urgent(cluster, 1, within=ZONE, spec=claims))
    cluster.wait_status("urgent", "Waiting", "Muster cannot predict a device selector")
