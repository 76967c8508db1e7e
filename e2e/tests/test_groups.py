"""The ways to declare a group, and what each means."""

import pytest

from e2e.harness import objects
from e2e.harness.verbs import SCRIPTED

pytestmark = pytest.mark.core


@pytest.mark.quick
def test_annotation_alone_makes_a_gang(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start()
    early = cluster.add_members("a", 2, gpu=8, min_count=3)

    event = cluster.wait_event("Unschedulable", "2 of 3 members exist")
    assert event["involvedObject"]["uid"] in map(objects.uid_of, early)
    assert cluster.bound(early) == []

    cluster.wait_bound(early + cluster.add_members("a", 1, first=2, gpu=8, min_count=3))
    assert cluster.groups.all() == []


@pytest.mark.parametrize("min_count", [2, None], ids=["gang", "basic"])
def test_members_wait_for_a_group_that_does_not_exist_yet(cluster, min_count):
    cluster.add_node("n1", gpu=8)
    cluster.start()
    members = cluster.add_members("late", 2, gpu=1)

    cluster.wait_unschedulable(members, "PodGroup")
    assert cluster.bound(members) == []

    cluster.add_group("late", min_count)
    cluster.wait_bound(members)


def test_basic_group_binds_whatever_fits(cluster):
    cluster.add_node("n1", gpu=2)
    cluster.start()
    cluster.add_group("a", None)
    cluster.wait_bound(cluster.add_members("a", 1, gpu=1))

    more = cluster.add_members("a", 2, first=1, gpu=1)
    cluster.wait_status("a", "Running", members=3, bound=2)
    assert len(cluster.bound(more)) == 1


def test_members_with_different_schedulers_invalidate_their_group(cluster):
    cluster.add_node("n1", gpu=8)
    cluster.start()
    cluster.add_group("a", 2)
    stray = cluster.add_pod("stray", group="a", gpu=1, scheduler="elsewhere")
    members = cluster.add_members("a", 2, gpu=1)

    group = cluster.wait_status("a", "Invalid", "elsewhere")
    assert objects.condition(group, "PodGroupInitiallyScheduled")["reason"] == "SchedulerError"
    assert cluster.bound(members) == []

    cluster.delete(stray)
    cluster.wait_bound(members)


@pytest.mark.parametrize("min_count", ["many", "0", "-1", "99999999999"])
def test_unreadable_minimum_harms_only_its_own_group(cluster, min_count):
    cluster.add_node("n1", gpu=8)
    cluster.start()
    bad = cluster.add_members("bad", 2, gpu=1, min_count=min_count)

    cluster.wait_unschedulable(bad, objects.MIN_COUNT)
    cluster.wait_bound(cluster.add_members("good", 2, gpu=4, min_count=2))
    assert cluster.bound(bad) == []


def test_group_does_not_reach_into_another_namespace(cluster):
    cluster.add_node("n1", gpu=8)
    cluster.start()
    cluster.add_group("a", 2)
    foreign = cluster.add_members("a", 1, gpu=1, namespace=cluster.add_namespace())
    own = cluster.add_members("a", 1, gpu=1)

    cluster.wait_status("a", "Gathering", "1 of 2 members exist")
    cluster.wait_unschedulable(own + foreign)
    assert cluster.bound(own + foreign) == []


def test_gated_member_keeps_its_gang_waiting_and_nothing_is_held_meanwhile(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.start()
    cluster.add_group("a", 2)
    gates = {"schedulingGates": [{"name": "example.com/quota"}]}
    gated = cluster.add_pod("gated", group="a", gpu=8, spec=gates)
    free = cluster.add_pod("free", group="a", gpu=8)

    cluster.wait_status("a", "Gathering", members=2)
    cluster.wait_unschedulable([free])
    assert cluster.muster.held() == 0

    cluster.api.patch(gated, {"spec": {"schedulingGates": None}})
    cluster.wait_bound([gated, free])


def test_new_group_under_an_old_name_inherits_nothing(cluster, proxy):
    cluster.add_nodes(2, cpu=1)
    old = cluster.add_running_gang("a", ["n1"], cpu=1)
    cluster.start(proxy=proxy)
    old_group = cluster.wait_status("a", "Running")

    stall = proxy.stall_watch("podgroups")
    cluster.delete(*old)
    cluster.api.delete(old_group)
    cluster.add_group("a", 3)
    members = cluster.add_members("a", 3, cpu=1)
    cluster.wait_unschedulable(members)
    assert cluster.bound(members) == []

    stall.lift()
    group = cluster.wait_status("a", "Waiting", "2 of 3 fit")
    assert objects.condition(group, "PodGroupInitiallyScheduled")["status"] == "False"
    assert cluster.bound(members) == []


def test_deleting_the_group_releases_its_parked_members(cluster):
    nodes = cluster.add_nodes(2, gpu=8)
    cluster.start_muster()
    members = cluster.add_gang("a", 2, gpu=8, scheduler=SCRIPTED)
    call = cluster.verbs.schedule(members[0], nodes)
    cluster.wait_parked(1)

    cluster.api.delete(cluster.group("a"))
    assert call.error()
    assert cluster.bound(members) == []
