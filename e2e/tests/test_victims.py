"""Whom Muster evicts, and whom it never does."""

import pytest

from e2e.harness import objects
from e2e.harness.objects import LAST_CHECKPOINT, name_of, node_of, timestamp
from e2e.harness.preemption import (
    LONE,
    URGENT,
    add_budget,
    add_urgent,
    assert_evicts_nothing,
    preempt,
)

pytestmark = pytest.mark.core

either_kind = pytest.mark.parametrize("size", [LONE, 1], ids=["lone pod", "gang"])


def fill_with_group(cluster, nodes, min_count, **traits):
    """A `single` group named "low" whose pods may all be deleted."""
    cluster.add_group("low", min_count)
    members = [
        cluster.add_pod(f"low-{number}", group="low", on=node, **traits)
        for number, node in enumerate(nodes)
    ]
    cluster.promises.allow_deletion(*members)
    return members


@pytest.mark.quick
def test_urgent_gang_on_a_full_cluster_costs_one_whole_gang_of_its_own_size(cluster):
    nodes = cluster.add_nodes(32, gpu=8)
    # Interleaved, so that no run of neighbouring nodes is the answer.
    spread = {"dog": nodes[::2], "cat": nodes[1::4], "ant": nodes[3::8], "bee": nodes[7::8]}
    gangs = {name: cluster.add_running_gang(name, on, "all", gpu=8) for name, on in spread.items()}
    cluster.promises.allow_deletion(*gangs["ant"], *gangs["bee"])
    cluster.start()

    taken = cluster.wait_bound(add_urgent(cluster, 4, mode="all", gpu=8))
    assert set(taken) in (set(spread["ant"]), set(spread["bee"]))
    assert sorted(len(cluster.survivors(gang)) for gang in gangs.values()) == [0, 4, 8, 16]


def test_nothing_is_evicted_for_a_gang_that_would_still_not_fit(cluster):
    cluster.add_node("n1", cpu=6)
    low = fill_with_group(cluster, ["n1"] * 5, 1, cpu=1)
    cluster.add_pod("keeper", cpu=1, on="n1", priority=1000)
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, 6, cpu=1))
    assert len(cluster.survivors(low)) == 5


@pytest.mark.parametrize(("residents", "needed"), [(11, 1), (3, 3)])
def test_as_many_pods_go_as_are_needed(cluster, residents, needed):
    cluster.add_node("n1", cpu=f"{residents}00m")
    low = fill_with_group(cluster, ["n1"] * residents, 1, cpu="100m", priority=10)
    cluster.start()

    cluster.wait_bound(add_urgent(cluster, cpu=f"{needed}00m"))
    assert len(cluster.survivors(low)) == residents - needed


def test_nothing_is_evicted_for_a_device_that_no_node_has(cluster):
    cluster.add_node("n1", cpu=1)
    cluster.add_pod("low", cpu=1, on="n1")
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, cpu=1, gpu=1))


def test_equals_take_turns_and_never_evict_each_other(cluster):
    cluster.add_nodes(4, cpu=3)
    cluster.start()
    first = [cluster.add_pod(f"first-{number}", cpu=1, priority=10) for number in range(12)]
    cluster.wait_bound(first)

    second = [cluster.add_pod(f"second-{number}", cpu=1, priority=10) for number in range(8)]
    second += cluster.add_gang("gang", 4, cpu=1, priority=10)
    assert_evicts_nothing(cluster, second)

    cluster.succeed(*first)
    cluster.wait_bound(second)


def test_only_the_minimum_of_a_gang_preempts(cluster):
    low = fill_with_group(cluster, cluster.add_nodes(4, gpu=8), 1, gpu=8)
    cluster.start()
    cluster.add_group("urgent", 2)
    cluster.add_members("urgent", 4, gpu=8, priority=URGENT)

    cluster.wait_status("urgent", "Running", members=4, bound=2)
    cluster.wait_considered()
    assert cluster.muster.metric("muster_preemptions_total") == 1
    assert len(cluster.survivors(low)) == 2


def test_free_room_and_freed_room_combine(cluster):
    cluster.add_nodes(3, gpu=8)
    half = cluster.add_pod("half", gpu=4, on="n2")
    cluster.add_pod("whole", gpu=8, on="n3")
    cluster.start()

    assert sorted(cluster.wait_bound(preempt(cluster, [half], 2, gpu=8))) == ["n1", "n2"]


ON_PORT = objects.container("main") | {"ports": [{"containerPort": 80, "hostPort": 8080}]}
BLOCKERS = {
    "cpu": ({"cpu": 4}, {"cpu": 4}),
    "memory": ({"memory": "4Gi"}, {"memory": "4Gi"}),
    "host port": ({}, {"spec": {"containers": [ON_PORT]}}),
    "pod slot": ({"pods": 2}, {}),
}


@pytest.mark.parametrize(("node", "wanted"), BLOCKERS.values(), ids=BLOCKERS)
def test_whatever_blocks_a_member_is_freed(cluster, node, wanted):
    cluster.add_node("n1", gpu=8, **node)
    blocker = cluster.add_pod("blocker", on="n1", **wanted)
    cluster.add_pod("bystander", on="n1", gpu=1)
    cluster.start()

    preempt(cluster, [blocker], 1, gpu=1, **wanted)


@pytest.mark.parametrize("declared_by", ["object", "annotation", "default"])
def test_lone_pod_takes_an_all_group_whole(cluster, declared_by):
    nodes = cluster.add_nodes(2, gpu=8)
    if declared_by == "annotation":
        traits = {"group": "a", "min_count": 2, "mode": "all", "gpu": 8}
        group = [cluster.add_pod(f"a-{node}", on=node, **traits) for node in nodes]
    else:
        mode = "all" if declared_by == "object" else ""
        group = cluster.add_running_gang("a", nodes, mode, gpu=8)
    cluster.start(*(["--default-disruption-mode", "all"] if declared_by == "default" else []))

    preempt(cluster, group, gpu=8)


@pytest.mark.parametrize(("mode", "default"), [("", "single"), ("single", "all")])
def test_single_group_loses_only_the_member_in_the_way(cluster, mode, default):
    members = cluster.add_running_gang("a", cluster.add_nodes(2, gpu=8), mode, gpu=8)
    cluster.promises.allow_deletion(*members)
    cluster.start(*(["--default-disruption-mode", default] if mode else []))

    cluster.wait_bound(add_urgent(cluster, gpu=8))
    assert len(cluster.survivors(members)) == 1


@pytest.mark.parametrize("priority", [0, 10], ids=["equal", "more important"])
def test_lone_victim_is_preferred_to_a_group_unless_it_is_more_important(cluster, priority):
    nodes = cluster.add_nodes(3, gpu=8)
    group = cluster.add_running_gang("a", nodes[:2], "all", gpu=8)
    lone = cluster.add_pod("lone", gpu=8, on="n3", priority=priority)
    cluster.start()

    preempt(cluster, group if priority else [lone], gpu=8)


def test_all_group_is_protected_by_its_most_important_member(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.add_group("a", 2, "all")
    cluster.add_pod("worker", group="a", gpu=8, on="n1")
    cluster.add_pod("chief", group="a", gpu=8, on="n2", priority=URGENT)
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, gpu=8))


@pytest.mark.parametrize("saved", [0, 1])
def test_victim_is_the_one_with_the_least_work_since_its_checkpoint(cluster, saved):
    nodes = cluster.add_nodes(3, gpu=8)
    pods = cluster.wait_running([cluster.add_pod(f"on-{node}", gpu=8, on=node) for node in nodes])
    checkpoints = ["not a time", "not a time", timestamp(seconds_ago=1800)]
    checkpoints[saved] = timestamp(seconds_ago=60)
    for pod, checkpoint in zip(pods, checkpoints, strict=True):
        cluster.api.patch(pod, {"status": {"startTime": timestamp(seconds_ago=3600)}}, "status")
        cluster.api.patch(pod, {"metadata": {"annotations": {LAST_CHECKPOINT: checkpoint}}})
    cluster.start()

    preempt(cluster, [pods[saved]], gpu=8)


@pytest.mark.parametrize("said_by", ["lone pod", "members", "group"])
def test_work_that_must_never_preempt_waits(cluster, said_by):
    cluster.add_node("n1", gpu=8)
    low = cluster.add_pod("low", gpu=8, on="n1")
    cluster.start()
    if said_by == "group":
        cluster.add_group("urgent", 2, preemptionPolicy="Never")
        urgent = cluster.add_members("urgent", 2, gpu=4, priority=URGENT)
    else:
        polite = {"priority": 0, "priority_class": cluster.priority_class(URGENT, "Never")}
        urgent = add_urgent(cluster, 2 if said_by == "members" else LONE, gpu=4, **polite)

    assert_evicts_nothing(cluster, urgent)
    cluster.succeed(low)
    cluster.wait_bound(urgent)


OWNER = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1", "controller": True}


@either_kind
def test_daemonset_and_mirror_pods_are_never_victims(cluster, size):
    cluster.add_nodes(3, gpu=8)
    mirror = {"annotations": {"kubernetes.io/config.mirror": "1"}}
    cluster.add_pod("daemon", gpu=8, on="n1", metadata={"ownerReferences": [OWNER]})
    cluster.add_pod("mirror", gpu=8, on="n2", metadata=mirror)
    dearer = cluster.add_pod("dearer", gpu=8, on="n3", priority=10)
    cluster.start()

    preempt(cluster, [dearer], size, gpu=8)


def test_room_on_an_unreachable_node_is_not_counted_on(cluster):
    cluster.add_nodes(2, gpu=8)
    silent = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    cluster.api.patch(objects.node("n1"), silent, "status")
    cluster.add_pod("stuck", gpu=8, on="n1")
    dearer = cluster.add_pod("dearer", gpu=8, on="n2", priority=10)
    cluster.start()

    preempt(cluster, [dearer], gpu=8)


def test_pod_whose_group_cannot_be_found_is_not_a_victim(cluster):
    cluster.add_node("n1", gpu=8)
    cluster.add_pod("orphan", group="missing", gpu=8, on="n1")
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, gpu=8))


@pytest.mark.parametrize("trusted", [True, False], ids=["trusted", "not trusted"])
def test_groups_own_priority_class_protects_it_only_if_trusted(cluster, trusted):
    cluster.add_nodes(2, gpu=1)
    cluster.add_group("a", 1, priorityClassName=cluster.priority_class(100))
    claimant = cluster.add_members("a", 1, gpu=1, on="n1")
    plain = cluster.add_running_gang("b", ["n2"], gpu=1, priority=10)
    cluster.start(*(["--trust-group-priority"] if trusted else []))
    if not trusted:
        assert "priority class" in cluster.wait_status("a", says="differs")["status"]["message"]

    preempt(cluster, plain if trusted else claimant, gpu=1, priority=50)


def add_cheap_and_dear(cluster):
    cluster.add_nodes(2, cpu=4)
    cheap = cluster.add_running_gang("cheap", ["n1"], cpu=4)
    return cheap, cluster.add_running_gang("dear", ["n2"], cpu=4, priority=10)


@pytest.mark.parametrize("allows", [0, 1])
def test_budget_is_not_broken_without_need(cluster, allows):
    cheap, dear = add_cheap_and_dear(cluster)
    add_budget(cluster, "cheap", allows)
    cluster.start()

    preempt(cluster, cheap if allows else dear, cpu=4)
    assert cluster.muster.metric("muster_pdb_violations_total") == 0


def test_budget_is_broken_when_nothing_else_will_do(cluster):
    cheap, _ = add_cheap_and_dear(cluster)
    add_budget(cluster, "cheap", 0)
    add_budget(cluster, "dear", 0)
    cluster.start()

    preempt(cluster, cheap, cpu=4)
    assert cluster.muster.metric("muster_pdb_violations_total") == 1


def test_strict_mode_names_the_budget_and_waits_until_it_allows(cluster):
    _, [dear] = add_cheap_and_dear(cluster)
    add_budget(cluster, "cheap", 0)
    add_budget(cluster, "dear", 0)
    cluster.start("--pdb-mode", "strict")

    urgent = add_urgent(cluster, 1, cpu=4)
    cluster.wait_status("urgent", "Waiting", f"PodDisruptionBudget {cluster.namespace}/")
    assert_evicts_nothing(cluster, urgent)

    cluster.promises.allow_deletion(dear)
    path = f"/apis/policy/v1/namespaces/{cluster.namespace}/poddisruptionbudgets/dear/status"
    cluster.api.request("PATCH", path, {"status": {"disruptionsAllowed": 1}})
    assert cluster.wait_bound(urgent) == [node_of(dear)]


def test_victim_that_exits_with_success_is_lost_and_not_finished(cluster):
    cluster.add_node("n1", cpu=4)
    cluster.start()
    cluster.add_group("a", 2)
    members = cluster.wait_running(cluster.add_members("a", 4, cpu=1))
    cluster.kubelet.exit_cleanly(*members)
    cluster.promises.allow_deletion(*members)
    cluster.add_group("b", 2)
    cluster.add_members("b", 4, cpu=1, priority=10)
    cluster.wait_status("b", "Running", bound=2)
    cluster.wait_status("a", "Running", bound=2)

    # Had the two victims counted as finished, the gang would stay above its minimum.
    survivor = next(pod for pod in members if name_of(pod) in cluster.survivors(members))
    cluster.kubelet.end("Failed", survivor)
    cluster.wait_status("a", "Degraded", bound=1)
