"""Each feature of Dynamic Resource Allocation decides whether a gang fits, and whom it evicts."""

import pytest

from e2e.harness import allocations, devices
from e2e.harness.devices import DRIVER, asking, at_least, cards, held_by, option, request, start_on
from e2e.harness.preemption import preempt

pytestmark = pytest.mark.devices


def add_waiting_gang(cluster, size, fit, **traits):
    """Nothing is tried for it, so none of its claims is ever allocated."""
    members = cluster.add_gang("a", size, **traits)
    cluster.wait_status("a", "Waiting", f"{fit} of {size} fit")
    cluster.wait_unschedulable(members)
    assert held_by(cluster, members) == []
    assert cluster.muster.metric("muster_claims_released_total") == 0
    return members


def test_extended_resource_is_met_by_devices_where_a_node_lacks_it(cluster):
    devices.add_bridge(cluster)
    cluster.add_node("counted", gpu=2)
    devices.add_nodes(cluster, 1, cards(3))
    cluster.start()
    members = add_waiting_gang(cluster, 3, fit=2, gpu=2)

    devices.add_nodes(cluster, 1, cards(2), "new")
    assert sorted(cluster.wait_bound(members)) == ["counted", "n1", "new1"]
    assert held_by(cluster, members) == ["n1/gpu-0", "n1/gpu-1", "new1/gpu-0", "new1/gpu-1"]


def test_extended_resource_and_claims_take_devices_from_each_other(cluster):
    devices.add_bridge(cluster)
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start()
    one = asking(cluster, "one", request())
    claimants = cluster.start_gang("claimants", 2, "all", spec=one)
    counters = preempt(cluster, claimants, 2, gpu=1, priority=10)

    cluster.promises.allow_deletion(*counters)
    cluster.wait_bound(cluster.add_gang("last", 2, spec=one, priority=20))
    assert cluster.survivors(counters) == []


def test_finished_pods_give_back_the_devices_of_their_extended_resources(cluster):
    devices.add_bridge(cluster)
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start()
    first = cluster.start_gang("first", 2, gpu=1)
    second = cluster.add_gang("second", 2, gpu=1)
    cluster.wait_unschedulable(second)

    cluster.succeed(*first)
    cluster.wait_bound(second)


def add_parted_card(cluster, node):
    """It serves whole or in two halves."""
    whole = devices.device("whole", "80Gi", **devices.consuming("card", memory="80Gi"))
    halves = cards(2, "40Gi", "half", **devices.consuming("card", memory="40Gi"))
    cluster.add_node(node)
    devices.add_partitions(
        cluster, node, [devices.counters("card", memory="80Gi")], [*halves, whole]
    )


def test_overlapping_partitions_are_not_counted_twice(cluster):
    add_parted_card(cluster, "n1")
    cluster.start()
    members = add_waiting_gang(cluster, 3, fit=2, spec=asking(cluster, "any", request()))

    add_parted_card(cluster, "n2")
    cluster.wait_bound(members)


def test_whole_card_costs_the_holders_of_both_its_halves(cluster):
    add_parted_card(cluster, "n1")
    cluster.start()
    half = asking(cluster, "half", request())
    victims = [start_on(cluster, "n1", name, half) for name in ("left", "right")]

    urgent = preempt(cluster, victims, spec=asking(cluster, "whole", request(1, at_least("80Gi"))))
    assert held_by(cluster, urgent) == ["n1/whole"]


def test_consumable_capacity_is_rounded_up_added_up_and_freed(cluster):
    policy = {"default": "20Gi", "validRange": {"min": "20Gi", "step": "20Gi"}}
    capacity = {"memory": {"value": "100Gi", "requestPolicy": policy}}
    devices.add_nodes(cluster, 1, cards(1, allowMultipleAllocations=True, capacity=capacity))
    cluster.start()
    resident = start_on(cluster, "n1", "resident", asking(cluster, "default", request()))
    share = asking(cluster, "share", request(capacity={"requests": {"memory": "21Gi"}}))
    members = add_waiting_gang(cluster, 3, fit=2, spec=share)

    cluster.set_minimum("a", 2)
    cluster.delete(members.pop())
    cluster.wait_running(members)
    assert held_by(cluster, [resident, *members]) == ["n1/gpu-0"] * 3
    preempt(cluster, [resident], spec=asking(cluster, "small", request()))


def test_tainted_device_counts_only_for_a_request_that_tolerates_it(cluster):
    devices.add_nodes(cluster, 1, cards(1) + cards(1, prefix="hot", taints=[devices.taint("hot")]))
    cluster.start()
    add_waiting_gang(cluster, 2, fit=1, spec=asking(cluster, "plain", request()))

    tolerant = request(tolerations=[{"key": "hot", "operator": "Exists"}])
    members = cluster.start_gang("b", 2, spec=asking(cluster, "tolerant", tolerant))
    assert held_by(cluster, members) == ["n1/gpu-0", "n1/hot-0"]


def test_taint_rule_keeps_a_gang_waiting_until_it_is_deleted(cluster):
    devices.add_nodes(cluster, 2, cards(1))
    rule = cluster.create_global(devices.taint_rule("repair", "repair", pool="n2"))
    cluster.start()
    members = add_waiting_gang(cluster, 2, fit=1, spec=asking(cluster, "one", request()))

    cluster.api.delete(rule)
    assert sorted(cluster.wait_bound(members)) == ["n1", "n2"]


def test_members_fall_back_to_the_next_available_alternative(cluster):
    devices.add_nodes(cluster, 1, cards(1, "80Gi"), "large")
    devices.add_nodes(cluster, 1, cards(3, "40Gi"), "small")
    cluster.start()
    either = devices.first_available(option("large", 1, at_least("80Gi")), option("small", 2))
    members = add_waiting_gang(cluster, 3, fit=2, spec=asking(cluster, "either", either))

    devices.add_nodes(cluster, 1, cards(2, "40Gi"), "new")
    cluster.wait_bound(members)
    claims = devices.claims_of(cluster, members)
    taken = sorted(allocations.results_of(claim)[0]["request"] for claim in claims)
    assert taken == ["gpu/large", "gpu/small", "gpu/small"]


def test_cards_that_must_match_are_counted_by_their_attribute(cluster):
    def behind(switch, count):
        return cards(count, prefix=switch, attributes={"switch": switch})

    devices.add_nodes(cluster, 1, behind("x", 3) + behind("y", 1))
    cluster.start()
    pair = asking(cluster, "pair", request(2), constraints=[{"matchAttribute": f"{DRIVER}/switch"}])
    members = add_waiting_gang(cluster, 2, fit=1, spec=pair)

    devices.add_nodes(cluster, 1, behind("z", 2), "new")
    assert held_by(cluster, cluster.wait_running(members)) == [
        "n1/x-0",
        "n1/x-1",
        "new1/z-0",
        "new1/z-1",
    ]


def test_request_for_all_devices_evicts_every_holder_on_one_node(cluster):
    devices.add_nodes(cluster, 1, cards(3))
    cluster.start()
    one = asking(cluster, "one", request())
    victims = [start_on(cluster, "n1", name, one) for name in ("first", "second")]

    urgent = preempt(cluster, victims, 1, spec=asking(cluster, "all", request(None)))
    assert len(held_by(cluster, urgent)) == 3


def test_gang_is_bound_once_its_devices_meet_their_binding_conditions(cluster):
    waits = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Failed"]}
    devices.add_nodes(cluster, 1, cards(1) + cards(1, prefix="remote", **waits))
    cluster.start()
    members = cluster.add_gang("a", 2, spec=asking(cluster, "one", request()))
    cluster.wait(lambda: len(held_by(cluster, members)) == 2, "the claims to be allocated")
    cluster.wait_parked(1)
    assert cluster.bound(members) == []

    for claim in devices.claims_of(cluster, members):
        devices.report_condition(cluster, claim, "Attached")
    cluster.wait_bound(members)
    assert cluster.muster.metric("muster_claims_released_total") == 0


def test_admin_access_takes_no_device_and_evicts_no_holder(cluster):
    label = "resource.kubernetes.io/admin-access=true"
    cluster.plane.kubectl("label", "namespace", cluster.namespace, label)
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start()
    one = asking(cluster, "one", request())
    start_on(cluster, "n1", "resident", one)
    watch = asking(cluster, "watch", request(2, adminAccess=True))
    cluster.start_gang("monitors", 2, spec=watch, priority=10)
    cluster.start_gang("a", 1, spec=one)
