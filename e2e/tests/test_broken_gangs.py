"""A running gang loses a member: its claim on room, its release, and what is no loss."""

import pytest

from e2e.harness import objects, storage
from e2e.harness.objects import commit_of, disruption_of, name_of, node_of
from e2e.harness.preemption import add_control, add_urgent, drain, mark_disrupted, wait_evicted

pytestmark = pytest.mark.core

IMPATIENT = ("--recovery-timeout", "1s")


def fail(cluster, member):
    cluster.kubelet.end("Failed", member)


def delete(cluster, member):
    cluster.delete(member, gracefully=True)


def remove_node(cluster, member):
    cluster.api.request("DELETE", f"/api/v1/nodes/{node_of(member)}")


def lose_node(cluster, member):
    """The node goes, its pod is collected, and another node joins."""
    remove_node(cluster, member)
    mark_disrupted(cluster, member, "DeletionByPodGC")
    fail(cluster, member)
    cluster.delete(member)
    cluster.wait_metric("muster_broken_gangs", 1)
    cluster.add_node("new", gpu=8)


def start_gang(cluster, mode, *flags):
    """Three whole-node members that fill the cluster."""
    cluster.add_nodes(3, gpu=8)
    cluster.start(*flags)
    return cluster.start_gang("a", 3, mode, gpu=8)


def outlast_recovery_timeout(cluster):
    """Breaks a further gang and waits for its release, after which any earlier one is overdue."""
    lost, released = cluster.start_gang("canary", 2, "all")
    cluster.promises.allow_deletion(released)
    fail(cluster, lost)
    cluster.wait_gone([released])
    cluster.wait_considered()
    assert cluster.muster.metric("muster_gangs_released_total") == 1


@pytest.mark.parametrize(
    "lose", [pytest.param(fail, marks=pytest.mark.quick), drain, delete, lose_node]
)
def test_replacement_comes_before_an_older_newcomer_of_equal_priority(cluster, lose):
    lost, *_ = start_gang(cluster, "all")
    newcomers = [cluster.add_pod("lone", gpu=8), *cluster.add_gang("b", 2, gpu=4)]
    cluster.wait_unschedulable(newcomers)

    lose(cluster, lost)
    cluster.wait_metric("muster_held_pods", 1, reason="repair")
    cluster.wait_considered()
    cluster.wait_bound(cluster.add_members("a", 1, first=3, gpu=8))

    assert cluster.bound(newcomers) == []
    cluster.wait_status("a", "Running", bound=3)
    cluster.wait_metric("muster_broken_gangs", 0)
    if lose is not delete:  # which only its replacement shows to be a loss
        cluster.wait_event("GangBroken")
        cluster.wait_event("GangRepaired")


def test_claim_yields_to_higher_priority_which_then_evicts_nothing(cluster):
    lost, *_ = start_gang(cluster, "all")
    fail(cluster, lost)
    cluster.wait_metric("muster_held_pods", 1, reason="repair")

    assert cluster.wait_bound(add_urgent(cluster, gpu=8)) == [node_of(lost)]


def test_all_gang_that_stays_broken_is_released_and_can_requeue(cluster):
    lost, *rest = start_gang(cluster, "all", *IMPATIENT)
    cluster.promises.allow_deletion(*rest)
    cluster.kubelet.linger(*rest)
    cluster.patch_node(node_of(lost), {"spec": {"unschedulable": True}})
    drain(cluster, lost)
    requeued = cluster.add_members("a", 1, first=3, gpu=8)

    wait_evicted(cluster, rest)
    assert all(disruption_of(cluster.read(member)) for member in rest)
    cluster.wait_event("GangReleased")
    cluster.wait_event("Evicted")
    cluster.wait_metric("muster_evicted_pods_total", 2, cause="release")

    cluster.kubelet.remove(*rest)
    requeued += cluster.add_members("a", 2, first=4, gpu=8)
    cluster.wait_status("a", "Waiting", "2 of 3 fit")
    cluster.add_node("new", gpu=8)
    cluster.wait_bound(requeued)


def test_loss_is_remembered_across_a_restart_when_the_lost_pod_is_gone(cluster):
    lost, *rest = start_gang(cluster, "all")
    drain(cluster, lost)
    cluster.wait_gone([lost])
    cluster.wait(lambda: any("lostAt" in commit_of(cluster.read(m)) for m in rest), "the record")
    cluster.muster.kill()

    cluster.promises.allow_deletion(*rest)
    cluster.start(*IMPATIENT)
    cluster.wait_gone(rest)


def test_repaired_gang_is_not_released_for_its_old_loss(cluster):
    lost, *rest = start_gang(cluster, "all")
    fail(cluster, lost)
    cluster.wait_event("GangBroken")
    [replacement] = cluster.wait_running(cluster.add_members("a", 1, first=3, gpu=8))
    cluster.muster.kill()
    # Short of members again, but by a scale-down, and the failed pod is still there.
    cluster.delete(rest.pop())

    cluster.start(*IMPATIENT)
    outlast_recovery_timeout(cluster)
    assert len(cluster.survivors([*rest, replacement])) == 2


def test_broken_single_gang_is_reported_and_its_claim_expires(cluster):
    lost, *rest = start_gang(cluster, "single", *IMPATIENT)
    newcomer = cluster.add_pod("newcomer", gpu=8)
    fail(cluster, lost)

    cluster.wait_event("GangBroken")
    assert cluster.wait_bound([newcomer]) == [node_of(lost)]
    cluster.wait_status("a", "Degraded", bound=2)
    outlast_recovery_timeout(cluster)
    assert len(cluster.survivors(rest)) == 2


@pytest.mark.parametrize("mode", ["paused", "dry-run"])
def test_release_waits_until_evictions_are_on(cluster, mode):
    control = add_control(cluster, mode)
    lost, *rest = start_gang(cluster, "all", *IMPATIENT)
    # The end of a single gang's claim, which began later, shows that the release is overdue.
    cluster.add_node("small", gpu=2)
    later, _ = cluster.start_gang("clock", 2, "single", gpu=1)
    cluster.patch_node(node_of(lost), {"spec": {"unschedulable": True}})
    fail(cluster, lost)
    fail(cluster, later)
    cluster.wait_bound([cluster.add_pod("newcomer", gpu=1)])
    if mode == "dry-run":
        cluster.wait_event("WouldEvict")
    cluster.wait_considered()
    assert len(cluster.survivors(rest)) == 2

    cluster.promises.allow_deletion(*rest)
    cluster.api.delete(control)
    cluster.wait_gone(rest)


@pytest.mark.parametrize("restart", [False, True], ids=["in one run", "after a restart"])
def test_what_is_no_loss_releases_nothing(cluster, restart):
    cluster.add_node("n1")
    cluster.start(*IMPATIENT)
    names = ("succeeded", "collected", "scaled-down", "being-deleted", "raised")
    gangs = {name: cluster.start_gang(name, 3, "all") for name in names}
    gangs["not-ours"] = cluster.wait_running(
        cluster.add_running_gang("not-ours", ["n1"] * 3, "all")
    )
    cluster.add_group("surplus", 2, "all")
    gangs["surplus"] = cluster.wait_running(cluster.add_members("surplus", 3))
    first = {name: members.pop(0) for name, members in gangs.items()}

    cluster.succeed(first["succeeded"], first["collected"])
    cluster.delete(first["collected"])
    # The kubelet ends a deleted pod as Failed, which is not the pod's own failure.
    delete(cluster, first["scaled-down"])
    cluster.kubelet.linger(first["being-deleted"])
    delete(cluster, first["being-deleted"])
    fail(cluster, first["being-deleted"])
    cluster.set_minimum("raised", 4)
    fail(cluster, first["not-ours"])
    fail(cluster, first["surplus"])
    cluster.wait_gone([first["scaled-down"]])
    if restart:
        cluster.muster.kill()
        cluster.start(*IMPATIENT)

    outlast_recovery_timeout(cluster)
    for members in gangs.values():
        assert cluster.survivors(members) == list(map(name_of, members))
        assert not any(objects.annotation(cluster.read(m), objects.EVICTION) for m in members)


def test_room_of_a_lost_member_is_kept_until_its_replacement_has_its_volume(cluster):
    cluster.add_nodes(2, gpu=1)
    cluster.start()
    _, lost = cluster.start_gang("a", 2, "all", gpu=1)
    rival = cluster.add_pod("rival", gpu=1)
    cluster.wait_unschedulable([rival])
    fail(cluster, lost)
    cluster.wait_metric("muster_held_pods", 1, reason="repair")

    replacement = cluster.add_members("a", 1, first=2, gpu=1, spec=storage.mounting("late"))
    cluster.wait_status("a", says="PersistentVolumeClaim")
    assert cluster.muster.metric("muster_held_pods", reason="repair") == 1
    storage.add_bound_claim(cluster, "late")
    cluster.wait_bound(replacement)
