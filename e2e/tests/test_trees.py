"""How a tree of groups starts. Its root keeps it in the zone, and so off the decoys."""

import pytest

from e2e.harness import objects
from e2e.harness.objects import RACK, ZONE, child_of, group_of, name_of
from e2e.harness.preemption import assert_evicts_nothing
from e2e.harness.proxy import binding_of
from e2e.harness.topology import add_racks, wait_domains
from e2e.harness.trees import (
    BASIC,
    declare,
    gang,
    members_of,
    populate,
    submit,
    tree,
    wait_tree,
)

pytestmark = [pytest.mark.core, pytest.mark.usefixtures("decoys")]


def job(leader=1, workers=2, **settings):
    return tree("job", gang("leader", leader), gang("workers", workers), within=ZONE, **settings)


def wait_bound_groups(cluster, pods, count):
    """Waits for that many of the pods to be bound and no more, and returns each one's group."""
    cluster.wait(lambda: len(cluster.bound(pods)) >= count, f"{count} pods to be bound")
    cluster.wait_considered()
    bound = cluster.bound(pods)
    assert len(bound) == count
    return [group_of(pod) for pod in pods if name_of(pod) in bound]


def test_two_trees_that_each_need_every_node_run_one_after_the_other(cluster):
    add_racks(cluster, a=4)
    trees = {"p": ["a", "b"], "q": ["c", "d"]}
    for root, children in trees.items():
        declare(cluster, tree(root, *(gang(child, 2) for child in children), within=ZONE))
    cluster.start()
    pods = [pod for child in "acbd" for pod in cluster.add_members(child, 2, gpu=8)]
    first, second = (members_of(pods, *children) for children in trees.values())

    cluster.wait_bound(first)
    wait_tree(cluster, "q", "Waiting", "nvidia.com/gpu is short")
    assert (cluster.bound(second), cluster.muster.held()) == ([], 0)

    cluster.succeed(*first)
    cluster.wait_bound(second)
    assert cluster.muster.metric("muster_plans_dropped_total") == 0


def test_leader_and_workers_take_one_rack_each_inside_one_zone(cluster):
    # East has the nodes but no rack for the workers, and north has no room left for the leader.
    add_racks(cluster, "east", a=3, b=3)
    add_racks(cluster, "north", c=4, d=1)
    add_racks(cluster, "west", e=2, f=4, g=1)
    cluster.start()

    children = gang("leader", 2, within=RACK), gang("workers", 4, within=RACK)
    pods = submit(cluster, tree("job", *children, within=ZONE))
    assert wait_domains(cluster, pods, RACK) == list("eeffff")
    wait_tree(cluster, "job", "Running", "2 of 2 groups have started")


def test_tree_with_no_topology_starts_once_its_last_member_exists(cluster):
    add_racks(cluster, a=7)
    cluster.start()
    early = gang("leader", 1, gpu=0, cpu=1), gang("workers", 4), gang("servers", 4, gpu=2)
    declare(cluster, tree("job", *early, gang("late", 2)))
    pods = populate(cluster, *early, gang("late", 1))
    wait_tree(cluster, "job", "Gathering", "group late: 1 of 2 members exist")
    cluster.wait_unschedulable(pods)
    assert cluster.muster.held() == 0

    cluster.wait_bound([*pods, *cluster.add_members("late", 1, first=1, gpu=8)])


def test_four_levels_start_together_or_not_at_all(cluster):
    def replica(name):
        stages = tree(f"{name}-stages", gang(f"{name}-first", 1), gang(f"{name}-last", 1))
        return tree(name, gang(f"{name}-router", 1), stages, within=RACK)

    add_racks(cluster, a=3, b=2, c=2)
    cluster.start()
    pods = submit(cluster, tree("service", replica("x"), replica("y"), within=ZONE))
    wait_tree(cluster, "service", "Waiting")
    cluster.wait_status("x-last", "Waiting", "it starts with group service")
    assert cluster.bound(pods) == []

    cluster.add_node("c3", gpu=8, labels={RACK: "c", ZONE: "east"})
    assert "".join(wait_domains(cluster, pods, RACK)) in ("aaaccc", "cccaaa")


def test_children_of_a_basic_composite_start_one_by_one_each_whole(cluster):
    add_racks(cluster, a=3)
    cluster.start()
    pods = submit(cluster, job(leader=2, workers=4, minimum=BASIC))
    assert wait_bound_groups(cluster, pods, 2) == ["leader"] * 2
    cluster.wait_status("workers", "Waiting", f"1 of 4 fit in {ZONE}=east")

    add_racks(cluster, b=3)
    cluster.wait_bound(pods)


def test_two_of_four_children_are_enough_and_the_others_follow_whole(cluster):
    add_racks(cluster, a=3)
    cluster.start()
    children = gang("huge", 9), gang("x", 2), gang("y", 2), gang("z", 2)
    pods = submit(cluster, tree("job", *children, minimum=2, within=ZONE))
    wait_tree(cluster, "job", "Waiting")
    assert cluster.bound(pods) == []

    add_racks(cluster, b=2)
    assert len(set(wait_bound_groups(cluster, pods, 4))) == 2
    add_racks(cluster, c=1)
    assert wait_bound_groups(cluster, pods, 6) == list("xxyyzz")


def test_every_required_child_gets_its_minimum_before_any_gets_more(cluster):
    add_racks(cluster, a=5)
    cluster.start()
    greedy, modest = gang("greedy", 5, minimum=1), gang("modest", 3)
    declare(cluster, tree("job", greedy, modest, within=ZONE))
    pods = populate(cluster, greedy)
    cluster.wait_unschedulable(pods)

    pods += populate(cluster, modest)
    assert wait_bound_groups(cluster, pods, 5) == ["greedy"] * 2 + ["modest"] * 3


def test_child_that_has_succeeded_is_not_waited_for(cluster):
    add_racks(cluster, a=3)
    cluster.start()
    leader, lost, _ = cluster.wait_running(submit(cluster, job(mode="all")))
    cluster.succeed(leader)
    cluster.wait_status("leader", "Finished")
    cluster.delete(leader)

    cluster.kubelet.end("Failed", lost)
    cluster.wait_metric("muster_broken_gangs", 1)
    cluster.wait_bound(cluster.add_members("workers", 1, first=2, gpu=8))
    wait_tree(cluster, "job", "Running")


def test_rerun_of_a_tree_waits_for_every_child_again(cluster):
    add_racks(cluster, a=3)
    cluster.start()
    first_run = cluster.wait_running(submit(cluster, job()))
    cluster.succeed(*first_run)
    wait_tree(cluster, "job", "Finished")

    workers = cluster.add_members("workers", 2, first=2, gpu=8)
    wait_tree(cluster, "job", "Gathering", "group leader")
    assert cluster.bound(workers) == []
    cluster.wait_bound([*workers, *cluster.add_members("leader", 1, first=1, gpu=8)])


def test_pods_wait_for_every_missing_ancestor(cluster):
    add_racks(cluster, a=2)
    cluster.start()
    cluster.add_group("leaf", 2, **child_of("parent"))
    pods = cluster.add_members("leaf", 2, gpu=8)
    cluster.wait_status("leaf", "Gathering", "CompositePodGroup parent does not exist")

    cluster.add_composite("parent", 1, **child_of("root"))
    cluster.wait_status("leaf", "Gathering", "CompositePodGroup root does not exist")
    assert cluster.bound(pods) == []

    cluster.add_composite("root", 1, **objects.within(ZONE))
    assert wait_domains(cluster, pods, ZONE) == ["east"] * 2


@pytest.mark.parametrize(
    ("parents", "complaint"),
    [
        ({"c1": "c2", "c2": "c1"}, "cycle"),
        ({"c1": "c2", "c2": "c3", "c3": "c4", "c4": ""}, "more than 4 levels deep"),
    ],
    ids=["cycle", "five levels"],
)
def test_malformed_tree_is_named_and_harms_nobody(cluster, parents, complaint):
    add_racks(cluster, a=2)
    cluster.add_pod("low", on="a1", gpu=8)
    cluster.start()
    for name, parent in parents.items():
        cluster.add_composite(
            name, 1, **objects.within(ZONE), **(child_of(parent) if parent else {})
        )
    cluster.add_group("leaf", 2, **child_of("c1"))
    pods = cluster.add_members("leaf", 2, gpu=8, priority=100)

    leaf = cluster.wait_status("leaf", "Invalid", complaint)
    assert complaint in objects.condition(leaf, "PodGroupInitiallyScheduled")["message"]
    wait_tree(cluster, name, "Invalid", complaint)
    assert_evicts_nothing(cluster, pods)
    assert cluster.wait_bound(submit(cluster, gang("other", 1, within=ZONE))) == ["a2"]


def kill_halfway_through_commit(cluster, proxy, landing):
    """Only the members of one child are bound. Returns those, and the others."""
    add_racks(cluster, "east", a=4)
    cluster.start(proxy=proxy)
    proxy.fail(binding_of(f"(?!{landing}).*"), 500)
    pods = submit(cluster, job(leader=2))
    landed = cluster.wait_running(members_of(pods, landing))
    cluster.muster.kill()
    return landed, [pod for pod in pods if group_of(pod) != landing]


def test_commit_that_left_a_child_out_is_finished_in_its_zone_after_a_kill(cluster, proxy):
    _, rest = kill_halfway_through_commit(cluster, proxy, "leader")
    rival = submit(cluster, gang("rival", 2, within=ZONE))

    cluster.start()
    cluster.wait_bound(rest)
    assert cluster.bound(rival) == []
    assert cluster.muster.metric("muster_commits_recovered_total") == 1


def test_commit_that_left_a_child_out_is_undone_after_a_kill_if_its_room_is_gone(cluster, proxy):
    landed, rest = kill_halfway_through_commit(cluster, proxy, "workers")
    free = {"a1", "a2", "a3", "a4"} - set(cluster.wait_bound(landed))
    cluster.add_pod("squatter", gpu=8, on=min(free), scheduler="other")
    add_racks(cluster, "west", b=2)
    cluster.promises.allow_deletion(*landed)

    cluster.start("--commit-timeout", "1s")
    cluster.wait_gone(landed)
    assert cluster.bound(rest) == []
    assert cluster.muster.metric("muster_commits_undone_total") == 1
