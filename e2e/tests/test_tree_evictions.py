"""A tree as a preemptor and as a victim, and a tree that loses a member."""

import pytest

from e2e.harness.objects import RACK, ZONE, name_of, node_of
from e2e.harness.preemption import URGENT, assert_evicts_nothing, wait_evicted
from e2e.harness.proxy import deletion_of
from e2e.harness.topology import add_racks, occupy, wait_domains
from e2e.harness.trees import BASIC, gang, members_of, submit, tree, wait_tree

pytestmark = [pytest.mark.core, pytest.mark.usefixtures("decoys")]


def start_job(cluster, mode, *flags, proxy=None):
    """A leader and three workers that fill the zone."""
    add_racks(cluster, a=4)
    cluster.start(*flags, proxy=proxy)
    job = tree("job", gang("leader", 1), gang("workers", 3), mode=mode, within=ZONE)
    return cluster.wait_running(submit(cluster, job))


def add_intruder(cluster):
    return submit(cluster, gang("intruder", 1, within=ZONE, priority=URGENT))


def urgent_job(workers=2, **settings):
    leader = gang("head", 1, within=RACK, priority=URGENT)
    rest = gang("rest", workers, minimum=2, within=RACK, priority=URGENT)
    return tree("urgent", leader, rest, within=ZONE, **settings)


def test_tree_evicts_for_its_minimum_in_the_cheapest_zone(cluster):
    add_racks(cluster, "east", a=3)
    add_racks(cluster, "west", b=2, c=2)
    occupy(cluster, "a1", "a2")
    occupy(cluster, "a3", "c1", priority=50)
    victims = occupy(cluster, "b1", "b2", "c2", priority=10)
    cluster.promises.allow_deletion(*victims)
    cluster.start()

    pods = submit(cluster, urgent_job(workers=3))
    wait_evicted(cluster, victims)
    cluster.wait(lambda: len(cluster.bound(pods)) == 3, "the minimum to be bound")
    cluster.wait_considered()
    assert cluster.wait_bound(pods[:1]) == ["c2"]
    assert cluster.muster.metric("muster_preemptions_total") == 1


def test_tree_evicts_nothing_for_one_child_while_another_cannot_fit(cluster):
    add_racks(cluster, a=1, b=1, c=2)
    occupy(cluster, "a1", "b1", "c1")
    occupy(cluster, "c2", priority=1000)
    cluster.start()

    assert_evicts_nothing(cluster, submit(cluster, urgent_job()))


def test_all_at_the_root_takes_every_child_whatever_its_own_mode(cluster):
    add_racks(cluster, a=4)
    cluster.start()
    inner = tree("inner", gang("x", 1, mode="single"), gang("y", 2, mode="single"), mode="single")
    pods = submit(cluster, tree("job", gang("z", 1), inner, mode="all", within=ZONE))
    cluster.wait_running(pods)
    cluster.promises.allow_deletion(*pods)

    cluster.wait_bound(add_intruder(cluster))
    wait_evicted(cluster, pods)


def test_all_below_the_root_takes_only_that_branch(cluster):
    add_racks(cluster, a=5)
    cluster.start()
    small = tree("small", gang("w", 1), gang("x", 1), mode="all")
    large = tree("large", gang("y", 1), gang("z", 2), mode="all")
    pods = cluster.wait_running(
        submit(cluster, tree("job", small, large, minimum=BASIC, within=ZONE))
    )
    cluster.promises.allow_deletion(*members_of(pods, "w", "x"))

    cluster.wait_bound(add_intruder(cluster))
    wait_evicted(cluster, members_of(pods, "w", "x"))


def test_tree_in_single_mode_loses_one_pod(cluster):
    pods = start_job(cluster, "single")
    cluster.promises.allow_deletion(*pods)

    cluster.wait_bound(add_intruder(cluster))
    assert len(cluster.survivors(pods)) == 3


def test_all_tree_is_protected_by_its_most_important_child(cluster):
    add_racks(cluster, a=2)
    cluster.start()
    children = gang("leader", 1, priority=1000), gang("workers", 1)
    cluster.wait_running(submit(cluster, tree("job", *children, mode="all", within=ZONE)))

    assert_evicts_nothing(cluster, add_intruder(cluster))


def test_kill_between_two_children_leaves_no_half_evicted_tree(cluster, proxy):
    leader, *workers = start_job(cluster, "all", proxy=proxy)
    cluster.promises.allow_deletion(leader, *workers)
    proxy.hold(deletion_of("workers-."))
    intruder = add_intruder(cluster)
    cluster.wait_gone([leader])
    cluster.muster.kill()
    assert cluster.survivors(workers) == list(map(name_of, workers))
    cluster.delete(*intruder)

    cluster.start()
    cluster.wait_gone(workers)
    assert cluster.muster.metric("muster_evictions_recovered_total") == 1


@pytest.mark.parametrize("restart", [False, True], ids=["watched", "while Muster is down"])
def test_all_tree_is_released_after_losing_its_leader(cluster, restart):
    leader, *workers = start_job(cluster, "all", "--recovery-timeout", "1s")
    cluster.promises.allow_deletion(*workers)
    if restart:
        cluster.muster.kill()
    cluster.kubelet.end("Failed", leader)
    if restart:
        cluster.start("--recovery-timeout", "1s")

    cluster.wait_gone(workers)
    assert cluster.wait_event("GangReleased")["involvedObject"]["name"] == "job"


def test_lost_leader_is_replaced_ahead_of_an_older_newcomer(cluster):
    leader, *_ = start_job(cluster, "all")
    newcomer = submit(cluster, gang("newcomer", 1, within=ZONE))
    cluster.wait_unschedulable(newcomer)

    cluster.kubelet.end("Failed", leader)
    wait_tree(cluster, "job", "Degraded")
    replacement = cluster.add_members("leader", 1, first=1, gpu=8)
    assert cluster.wait_bound(replacement) == [node_of(leader)]
    wait_tree(cluster, "job", "Running")


def test_child_that_is_lost_whole_returns_to_another_rack_of_the_same_zone(cluster):
    add_racks(cluster, "east", a=1, b=2)
    cluster.start()
    job = tree("job", gang("leader", 1, within=RACK), gang("workers", 2, within=RACK), within=ZONE)
    _, *workers = cluster.wait_running(submit(cluster, job))
    add_racks(cluster, "east", c=3)
    add_racks(cluster, "west", d=2)

    cluster.patch_node("b1", {"spec": {"unschedulable": True}})
    cluster.kubelet.end("Failed", *workers)
    cluster.wait_considered()
    replacements = cluster.add_members("workers", 2, first=2, gpu=8)
    assert wait_domains(cluster, replacements, RACK) == ["c", "c"]
