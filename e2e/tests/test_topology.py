"""A gang that must, or would like to, stay in one domain."""

import pytest

from e2e.harness.objects import RACK, ZONE, node_of
from e2e.harness.preemption import URGENT, assert_evicts_nothing, wait_evicted
from e2e.harness.topology import add_racks, occupy, wait_domains
from e2e.harness.trees import BASIC, gang, submit

pytestmark = [pytest.mark.core, pytest.mark.usefixtures("decoys")]


def test_gang_takes_the_tightest_rack_that_fits(cluster):
    add_racks(cluster, a=6, b=2, c=4, d=6)
    occupy(cluster, "d1", "d2", "d3")
    cluster.start()

    for name, size, rack in [("x", 3, "d"), ("y", 3, "c"), ("z", 2, "b")]:
        pods = submit(cluster, gang(name, size, within=RACK))
        assert wait_domains(cluster, pods, RACK) == [rack] * size


def test_gang_waits_for_one_rack_however_much_is_free_in_all(cluster):
    add_racks(cluster, a=2, b=3, c=1)
    blocker = occupy(cluster, "b1")
    cluster.start()
    pods = submit(cluster, gang("x", 6, within=RACK, gpu=4))
    cluster.wait_status("x", "Waiting", f"4 of 6 fit in {RACK}=")
    assert cluster.muster.held() == 0

    cluster.succeed(*blocker)
    assert wait_domains(cluster, pods, RACK) == ["b"] * 6


def test_replacement_waits_for_the_gangs_rack_also_after_a_restart(cluster):
    add_racks(cluster, a=2, b=4)
    cluster.start()
    lost, _ = cluster.wait_running(submit(cluster, gang("x", 2, within=RACK)))
    cluster.muster.kill()
    cluster.patch_node(node_of(lost), {"spec": {"unschedulable": True}})
    cluster.kubelet.end("Failed", lost)
    replacement = cluster.add_members("x", 1, first=2, gpu=8)

    cluster.start()
    cluster.wait_status("x", "Degraded", f"{RACK}=a (where the gang is)")
    cluster.add_node("a3", gpu=8, labels={RACK: "a"})
    assert cluster.wait_bound(replacement) == ["a3"]


@pytest.mark.parametrize("minimum", [2, BASIC], ids=["surplus", "basic"])
def test_members_that_bind_alone_stay_in_the_rack(cluster, minimum):
    add_racks(cluster, a=3, b=4)
    cluster.start()
    first = submit(cluster, gang("x", 2, minimum=minimum, within=RACK))
    assert wait_domains(cluster, first, RACK) == ["a", "a"]

    assert wait_domains(cluster, cluster.add_members("x", 1, first=2, gpu=8), RACK) == ["a"]
    cluster.wait_unschedulable(cluster.add_members("x", 1, first=3, gpu=8), f"{RACK}=a")


def test_two_preemptors_each_keep_the_rack_that_they_cleared(cluster):
    add_racks(cluster, a=2, b=2)
    dear = cluster.add_running_gang("dear", ["a1", "a2"], "all", gpu=8, priority=5)
    cheap = cluster.add_running_gang("cheap", ["b1", "b2"], "all", gpu=8)
    cluster.kubelet.linger(*dear, *cheap)
    cluster.start()

    cluster.promises.allow_deletion(*cheap)
    first = submit(cluster, gang("first", 2, within=RACK, priority=100))
    wait_evicted(cluster, cheap)
    cluster.promises.allow_deletion(*dear)
    second = submit(cluster, gang("second", 2, within=RACK, priority=50))
    wait_evicted(cluster, dear)

    cluster.kubelet.remove(*dear)
    assert wait_domains(cluster, second, RACK) == ["a", "a"]
    cluster.kubelet.remove(*cheap)
    assert wait_domains(cluster, first, RACK) == ["b", "b"]
    assert cluster.muster.metric("muster_preemptions_total") == 2


def test_preemption_clears_the_cheapest_rack_and_spares_cheaper_pods_elsewhere(cluster):
    add_racks(cluster, a=3, b=3, c=3)
    occupy(cluster, "a1", "a2", "c1")
    occupy(cluster, "a3", priority=50)
    occupy(cluster, "c2", "c3", priority=10)
    victims = occupy(cluster, "b1", "b2", priority=10)
    cluster.promises.allow_deletion(*victims)
    cluster.start()

    pods = submit(cluster, gang("urgent", 3, within=RACK, priority=URGENT))
    assert wait_domains(cluster, pods, RACK) == ["b"] * 3


def test_nothing_is_evicted_unless_one_rack_can_be_cleared(cluster):
    add_racks(cluster, a=2, b=2)
    occupy(cluster, "a1", "b1")
    occupy(cluster, "a2", "b2", priority=1000)
    cluster.start()

    assert_evicts_nothing(cluster, submit(cluster, gang("x", 2, within=RACK, priority=URGENT)))


def test_replacement_evicts_in_the_gangs_rack_though_another_is_free(cluster):
    add_racks(cluster, a=3, b=3)
    cluster.add_group("x", 2, schedulingConstraints={"topology": [{"key": RACK}]})
    cluster.add_members("x", 1, on="a1", gpu=8, priority=URGENT)
    occupy(cluster, "a2", priority=10)
    cluster.promises.allow_deletion(*occupy(cluster, "a3"))
    cluster.start()

    replacement = cluster.add_members("x", 1, first=1, gpu=8, priority=URGENT)
    assert cluster.wait_bound(replacement) == ["a3"]


def test_preferred_topology_takes_the_fewest_racks_and_then_the_fewest_zones(cluster):
    add_racks(cluster, "east", a=4, b=1, c=1, d=1)
    add_racks(cluster, "west", e=3, f=3, g=2)
    cluster.start()

    pods = submit(cluster, gang("x", 6, prefers=f"{RACK},{ZONE}"))
    assert sorted(wait_domains(cluster, pods, RACK)) == list("eeefff")
    pods = submit(cluster, gang("y", 6, prefers=f"{RACK},{ZONE}"))
    assert sorted(wait_domains(cluster, pods, RACK)) == list("aaaagg")
