"""Whole or nothing: when a gang starts, and who goes first."""

import pytest

from e2e.harness.objects import commit_of, nomination_of
from e2e.harness.verbs import SCRIPTED

pytestmark = pytest.mark.core


@pytest.mark.quick
def test_gang_binds_once_its_last_member_exists(cluster):
    nodes = cluster.add_nodes(8, gpu=8)
    cluster.start()
    cluster.add_group("a", 8)
    early = cluster.add_members("a", 5, gpu=8)

    cluster.wait_status("a", "Gathering", "5 of 8 members exist")
    cluster.wait_unschedulable(early, "5 of 8 members exist")
    assert cluster.bound(early) == []
    assert cluster.muster.held() == 0

    members = early + cluster.add_members("a", 3, first=5, gpu=8)
    assert sorted(cluster.wait_bound(members)) == nodes
    records = [commit_of(cluster.read(member)) for member in members]
    assert len({record["id"] for record in records}) == 1
    assert {record["size"] for record in records} == {8}


@pytest.mark.quick
def test_gangs_that_arrive_interleaved_run_one_after_the_other(cluster):
    cluster.add_nodes(4, gpu=8)
    cluster.start()
    gangs = {"a": [], "b": []}
    for name in gangs:
        cluster.add_group(name, 4)
    for number in range(4):
        for name, members in gangs.items():
            members += cluster.add_members(name, 1, first=number, gpu=8)

    first = cluster.wait(lambda: next((n for n in gangs if cluster.bound(gangs[n])), None), "one")
    [second] = gangs.keys() - {first}
    cluster.wait_bound(gangs[first])
    cluster.wait_status(second, "Waiting")
    assert cluster.bound(gangs[second]) == []

    cluster.succeed(*gangs[first])
    cluster.wait_bound(gangs[second])


def test_interleaved_calls_bind_two_gangs_whole_and_hold_nothing_for_the_third(cluster):
    nodes = cluster.add_nodes(2, gpu=8)
    running = cluster.add_running_gang("r", nodes, gpu=8)
    cluster.start_muster()
    a, b, c = (cluster.add_gang(name, 8, gpu=1, scheduler=SCRIPTED) for name in "abc")
    cluster.wait_metric("muster_gangs", 3, phase="Waiting")
    cluster.succeed(*running)
    cluster.wait_metric("muster_held_pods", 16)

    calls = []
    for of_a, of_b, of_c in zip(a, b, c, strict=True):
        calls += [cluster.verbs.schedule(of_a, nodes), cluster.verbs.schedule(of_b, nodes)]
        assert cluster.verbs.allowed(of_c, nodes) == []

    assert [call.error() for call in calls] == [""] * 16
    cluster.wait_bound(a + b)
    assert cluster.muster.metric("muster_plans_dropped_total") == 0


def test_gang_that_does_not_fit_holds_nothing_and_smaller_work_overtakes_it(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start()
    large = cluster.add_gang("large", 4, gpu=8)
    cluster.wait_status("large", "Waiting", "3 of 4 fit")
    assert cluster.muster.held() == 0

    cluster.wait_bound([*cluster.add_gang("small", 2, gpu=8), cluster.add_pod("lone", gpu=8)])
    assert cluster.bound(large) == []


def test_waiting_members_show_unschedulable_so_that_an_autoscaler_adds_nodes(cluster):
    cluster.add_node("n1", gpu=8)
    cluster.start()
    members = cluster.add_gang("a", 3, gpu=8)

    cluster.wait_status("a", "Waiting", "1 of 3 fit")
    cluster.wait_unschedulable(members)
    # An autoscaler takes a nominated pod for one that has its room.
    assert [nomination_of(cluster.read(member)) for member in members] == [""] * 3

    cluster.add_nodes(2, prefix="new", gpu=8)
    assert sorted(cluster.wait_bound(members)) == ["n1", "new1", "new2"]


@pytest.mark.parametrize(
    ("priorities", "winner"),
    [((0, 0), "older"), ((0, 100), "newer"), ((100, 0), "older")],
    ids=["equal", "newer is higher", "older is higher"],
)
def test_freed_room_goes_by_priority_and_then_by_age(cluster, priorities, winner):
    cluster.add_node("n1", gpu=8)
    blocker = cluster.add_pod("blocker", gpu=8, on="n1", priority=1000)
    cluster.start()
    gangs = {}
    for name, priority in zip(("older", "newer"), priorities, strict=True):
        gangs[name] = cluster.add_gang(name, 2, gpu=4, priority=priority)
        cluster.wait_status(name, "Waiting")

    cluster.succeed(blocker)
    cluster.wait_bound(gangs.pop(winner))
    [loser] = gangs.values()
    assert cluster.bound(loser) == []


def test_gang_queues_with_the_priority_of_its_lowest_member(cluster):
    cluster.add_node("n1", gpu=8)
    blocker = cluster.add_pod("blocker", gpu=8, on="n1", priority=1000)
    cluster.start()
    cluster.add_group("mixed", 2)
    mixed = [cluster.add_pod(f"mixed-{p}", group="mixed", gpu=4, priority=p) for p in (1, 100)]
    steady = cluster.add_gang("steady", 2, gpu=4, priority=10)
    cluster.wait_metric("muster_gangs", 2, phase="Waiting")

    cluster.succeed(blocker)
    cluster.wait_bound(steady)
    assert cluster.bound(mixed) == []


def test_refused_gang_is_woken_when_a_hold_that_only_muster_knows_of_ends(cluster):
    cluster.add_nodes(2, gpu=2)
    cluster.start("--placement-timeout", "3s")
    cluster.add_gang("absent", 2, gpu=1, scheduler=SCRIPTED)
    cluster.wait_metric("muster_held_pods", 2, reason="placement")

    members = cluster.add_gang("a", 2, gpu=2)
    cluster.wait_unschedulable(members)
    # Left alone, kube-scheduler would try them again only after five minutes.
    cluster.wait_bound(members)
    assert cluster.muster.metric("muster_plans_dropped_total") >= 1


def test_lone_pod_is_kept_off_held_room(cluster):
    nodes = cluster.add_nodes(3, gpu=8)
    cluster.start_muster()
    members = cluster.add_gang("a", 2, gpu=8, scheduler=SCRIPTED)
    planned = [cluster.verbs.steer(member, nodes) for member in members]

    lone = cluster.add_pod("lone", gpu=1, scheduler=SCRIPTED)
    assert set(cluster.verbs.allowed(lone, nodes)) == set(nodes) - set(planned)
    cluster.delete(*members)


@pytest.mark.quick
def test_gangs_bind_when_kube_scheduler_sends_whole_nodes(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start(config=cluster.rig.config_with_extender(nodeCacheCapable=False))

    assert len(set(cluster.wait_bound(cluster.add_gang("a", 2, gpu=6)))) == 2
    waiting = cluster.add_gang("b", 2, gpu=8)
    cluster.wait_unschedulable(waiting)
    cluster.wait_unschedulable(waiting[-1:], "1 of 2 fit")
    cluster.wait_bound([cluster.add_pod("lone", gpu=1)])
    assert cluster.bound(waiting) == []
