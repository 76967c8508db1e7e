"""kill -9 of Muster or kube-scheduler, at the moments when it hurts most."""

import random

import pytest

from e2e.harness.objects import has_ended, node_of
from e2e.harness.proxy import binding_of, read_of_group

pytestmark = pytest.mark.core


def park_whole_gang(cluster, proxy):
    """Keeps a gang parked, by holding back the read that precedes its commit."""
    cluster.add_nodes(3, gpu=8)
    cluster.start(proxy=proxy)
    fresh_read = proxy.hold(read_of_group("a"))
    members = cluster.add_gang("a", 3, mode="all", gpu=8)
    cluster.wait_parked(3)
    return members, fresh_read


def stop_commit_halfway(cluster, proxy, landing):
    """Lets only the Binding of member number `landing` through."""
    cluster.add_nodes(3, gpu=8)
    cluster.start(proxy=proxy)
    failure = proxy.fail(binding_of(f"a-[^{landing}]"), 500)
    members = cluster.add_gang("a", 3, gpu=8)
    cluster.wait_bound([members[landing]])
    return members, failure


def test_gang_starts_after_muster_is_killed_with_calls_parked(cluster, proxy):
    members, _ = park_whole_gang(cluster, proxy)
    cluster.muster.kill()
    assert cluster.bound(members) == []

    cluster.start()
    assert len(set(cluster.wait_bound(members))) == 3


@pytest.mark.parametrize("landing", [0, pytest.param(2, marks=pytest.mark.quick)])
def test_half_done_commit_is_finished_ahead_of_a_rival_after_a_restart(cluster, proxy, landing):
    members, _ = stop_commit_halfway(cluster, proxy, landing)
    cluster.muster.kill()
    rival = cluster.add_pod("rival", gpu=8)

    cluster.start()
    cluster.wait_bound(members)
    assert cluster.bound([rival]) == []
    assert cluster.muster.metric("muster_commits_recovered_total") == 1


def test_half_done_commit_is_undone_after_a_restart_if_its_room_is_gone(cluster, proxy):
    members, _ = stop_commit_halfway(cluster, proxy, landing=0)
    cluster.muster.kill()
    [taken] = cluster.wait_bound(members[:1])
    cluster.add_pod("squatter", gpu=8, on="n1" if taken != "n1" else "n2", scheduler="other")
    cluster.promises.allow_deletion(members[0])

    cluster.start("--commit-timeout", "2s")
    cluster.wait_gone(members[:1])
    assert cluster.bound(members) == []
    assert cluster.muster.metric("muster_commits_undone_total") == 1


def test_finished_commit_is_not_taken_for_a_half_done_one_when_members_are_missing(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start()
    members = cluster.add_gang("a", 3, gpu=8)
    cluster.wait_bound(members)
    cluster.muster.kill()
    cluster.delete(members[1])

    cluster.start("--commit-timeout", "1s")
    cluster.wait_status("a", "Degraded", bound=2)
    assert cluster.muster.metric("muster_commits_recovered_total") == 0


def test_room_that_was_freed_while_muster_was_down_is_used(cluster):
    cluster.add_node("n1", cpu=3)
    cluster.start()
    old = cluster.add_gang("a", 3, cpu=1)
    cluster.wait_bound(old)
    cluster.muster.kill()
    cluster.delete(*old)

    cluster.start()
    assert cluster.muster.held() == 0
    cluster.wait_bound(cluster.add_gang("b", 3, cpu=1))


def test_members_that_were_refused_before_a_restart_are_woken_after_it(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.start()
    cluster.add_group("a", 3)
    members = cluster.add_members("a", 2, gpu=8)
    cluster.wait_unschedulable(members, "of 3 members exist")
    cluster.muster.kill()
    cluster.set_minimum("a", 2)

    cluster.start()
    cluster.wait_bound(members)


def test_calls_of_a_killed_kube_scheduler_bind_nothing(cluster, proxy):
    members, fresh_read = park_whole_gang(cluster, proxy)
    cluster.rig.scheduler.kill()
    fresh_read.lift()
    cluster.wait_parked(0)
    assert proxy.arrivals(binding_of(".*")) == []

    cluster.start_scheduler()
    assert len(set(cluster.wait_bound(members))) == 3


def test_restarted_kube_scheduler_does_not_give_parked_room_away_twice(cluster, proxy):
    members, fresh_read = park_whole_gang(cluster, proxy)
    cluster.rig.scheduler.kill()
    # The new kube-scheduler knows nothing of what was parked, and tries the rival first.
    rival = cluster.add_pod("rival", gpu=8, priority_class=cluster.priority_class(100, "Never"))
    cluster.start_scheduler()
    fresh_read.lift()

    cluster.add_node("spare", gpu=8)
    assert len(set(cluster.wait_bound([*members, rival]))) == 4


def test_half_done_commit_is_finished_after_kube_scheduler_is_killed(cluster, proxy):
    members, failure = stop_commit_halfway(cluster, proxy, landing=0)
    cluster.rig.scheduler.kill()
    rival = cluster.add_pod("rival", gpu=8)
    cluster.start_scheduler()
    cluster.wait_unschedulable([rival])

    failure.lift()
    cluster.wait_bound(members)
    assert cluster.bound([rival]) == []


@pytest.mark.parametrize("victim", ["Muster", "kube-scheduler"])
def test_queue_of_gangs_drains_through_kills_at_arbitrary_points(cluster, proxy, victim):
    cluster.add_nodes(3, gpu=8)
    chance = random.Random(victim)
    gangs = [
        cluster.add_gang(f"g{number}", chance.randint(3, 6), gpu=chance.choice([2, 4]))
        for number in range(10)
    ]

    def finish_started_gangs():
        for members in gangs:
            now = [cluster.pods.get(member) or member for member in members]
            if all(map(node_of, now)) and not any(map(has_ended, now)):
                cluster.succeed(*members)

    def run_until_bindings(count):
        def reached():
            finish_started_gangs()
            return len(proxy.arrivals(binding_of(".*"))) >= count

        cluster.wait(reached, f"Binding number {count}")

    everyone = [member for members in gangs for member in members]
    cluster.start(proxy=proxy)
    for count in sorted(chance.sample(range(1, len(everyone)), 4)):
        run_until_bindings(count)
        if victim == "Muster":
            cluster.muster.kill()
            cluster.start_muster(proxy=proxy)
        else:
            cluster.rig.scheduler.kill()
            cluster.start_scheduler()

    # The closing checks find any node that was overfilled, and any pod that was deleted.
    def drained():
        finish_started_gangs()
        return len(cluster.bound(everyone)) == len(everyone)

    cluster.wait(drained, "every gang to have run")
