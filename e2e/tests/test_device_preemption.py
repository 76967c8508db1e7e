"""Evictions that free claimed devices, which kube-scheduler alone never makes."""

import pytest

from e2e.harness import devices, objects
from e2e.harness.devices import asking, at_least, cards, claiming, held_by, request, start_on
from e2e.harness.objects import RACK
from e2e.harness.preemption import LONE, URGENT, add_urgent, assert_evicts_nothing, preempt

pytestmark = pytest.mark.devices


@pytest.fixture
def one(cluster):
    return asking(cluster, "one", request())


def test_urgent_gang_takes_the_devices_of_the_cheapest_whole_group(cluster):
    def start_group(name, size):
        devices.add_nodes(cluster, 2, cards(size), name, labels={RACK: name})
        spec = asking(cluster, name, request(size)) | {"nodeSelector": {RACK: name}}
        return cluster.start_gang(name, 2, "all", spec=spec)

    cluster.start()
    dear, cheap, dearest = start_group("a", 4), start_group("b", 2), start_group("c", 8)

    urgent = preempt(cluster, cheap, 2, spec=asking(cluster, "one", request()))
    assert all(device.startswith("b") for device in held_by(cluster, urgent))
    assert len(cluster.survivors(dear + dearest)) == 4


def test_lone_pod_evicts_only_the_holder_of_a_card_that_suits_it(cluster):
    devices.add_nodes(cluster, 1, cards(1, "40Gi", "small") + cards(1, "80Gi", "large"))
    cluster.start()
    large = asking(cluster, "large", request(1, at_least("80Gi")))
    victim = start_on(cluster, "n1", "victim", large, priority=10)
    start_on(cluster, "n1", "humbler", asking(cluster, "any", request()))

    assert held_by(cluster, preempt(cluster, [victim], spec=large)) == ["n1/large-0"]


def test_shared_device_comes_free_only_when_all_its_consumers_go(cluster, one):
    devices.add_nodes(cluster, 1, cards(1))
    cluster.start()
    shared = claiming(cluster.create(devices.claim("shared", request())))
    humble = [start_on(cluster, "n1", name, shared) for name in ("first", "second")]
    peer = start_on(cluster, "n1", "peer", shared, priority=URGENT)
    urgent = add_urgent(cluster, spec=one)
    assert_evicts_nothing(cluster, urgent)

    cluster.promises.allow_deletion(*humble)
    cluster.succeed(peer)
    cluster.wait_bound(urgent)
    assert cluster.survivors(humble) == []


def test_device_of_a_racks_pool_is_taken_from_a_pod_on_another_node(cluster, one):
    cluster.add_nodes(2, labels={RACK: "r"})
    reach = objects.node_selector(RACK, "r")
    cluster.create_global(devices.resource_slice("r", cards(2), nodeSelector=reach))
    cluster.start()
    start_on(cluster, "n2", "dearer", one, priority=10)
    victim = start_on(cluster, "n1", "victim", one)

    preempt(cluster, [victim], spec=one | {"nodeSelector": {objects.HOSTNAME: "n2"}})


@pytest.mark.parametrize("size", [LONE, 1], ids=["lone", "gang"])
def test_room_is_kept_until_the_claim_is_deallocated(cluster, one, size):
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start()
    victim = start_on(cluster, "n1", "victim", one)
    start_on(cluster, "n2", "dearer", one, priority=10)
    # Named claims need no controller to make them.
    wanted, coveted = (claiming(cluster.create(devices.claim(name, request()))) for name in "ab")
    cluster.rig.kill_controllers()
    cluster.promises.allow_deletion(victim)
    urgent = add_urgent(cluster, size, spec=wanted)
    cluster.wait_gone([victim])

    rival = cluster.add_pod("rival", spec=coveted)
    cluster.wait_unschedulable([rival])
    cluster.wait_considered()
    assert cluster.muster.metric("muster_held_pods", reason="preemption") == 1
    assert cluster.bound(urgent) == []

    cluster.rig.run_controllers()
    assert cluster.wait_bound(urgent) == ["n1"]
    assert cluster.muster.metric("muster_preemptions_total") == 1
    assert cluster.muster.metric("muster_claims_released_total") == 0


def test_restarted_muster_evicts_no_more_while_a_victims_claim_lingers(cluster, one):
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start()
    victim = start_on(cluster, "n1", "victim", one)
    start_on(cluster, "n2", "dearer", one, priority=10)
    wanted = claiming(cluster.create(devices.claim("wanted", request())))
    cluster.rig.kill_controllers()
    cluster.promises.allow_deletion(victim)
    urgent = add_urgent(cluster, 1, spec=wanted)
    cluster.wait_gone([victim])

    cluster.muster.kill()
    cluster.start_muster()
    cluster.wait_metric("muster_held_pods", 1, reason="preemption")
    cluster.rig.run_controllers()
    assert cluster.wait_bound(urgent) == ["n1"]


def test_device_of_a_lost_member_is_kept_until_its_replacement_has_a_claim(cluster, one):
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start()
    _, lost = cluster.start_gang("a", 2, "all", spec=one)
    rival = cluster.add_pod("rival", spec=one)
    cluster.wait_unschedulable([rival], "cannot allocate")
    cluster.kubelet.end("Failed", lost)
    cluster.wait_no_claim_stranded()

    cluster.rig.kill_controllers()
    replacement = cluster.add_members("a", 1, first=2, spec=one)
    cluster.wait_status("a", says="has yet to be made from the template")
    assert cluster.muster.metric("muster_held_pods", reason="repair") == 1
    cluster.rig.run_controllers()
    cluster.wait_bound(replacement)
