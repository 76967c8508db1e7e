"""Pods that wait behind Muster's scheduling gate, where kube-scheduler does not see them."""

import pytest

from e2e.harness import objects, shipped
from e2e.harness.objects import GPU
from e2e.harness.preemption import URGENT

pytestmark = pytest.mark.core

OURS = {"name": "muster.dev/gang"}
GATED = {"schedulingGates": [OURS]}


def gates(cluster, pods):
    return [cluster.read(pod)["spec"].get("schedulingGates", []) for pod in pods]


def allow_lifting(cluster):
    """Gives Muster, in the test's namespace, the rule that the chart's value adds."""
    rendered = shipped.render(cluster.plane.workspace, "--set", "schedulingGate=true")
    [usual], [more] = (
        [o for o in manifests if o["kind"] == "ClusterRole" and objects.name_of(o) == "muster"]
        for manifests in (shipped.objects(), rendered)
    )
    [rule] = [rule for rule in more["rules"] if rule not in usual["rules"]]
    where = ("-n", cluster.namespace)
    what = (f"--verb={','.join(rule['verbs'])}", f"--resource={','.join(rule['resources'])}")
    account = f"--serviceaccount={shipped.NAMESPACE}:muster"
    cluster.plane.kubectl("create", "role", "gate", *where, *what)
    cluster.plane.kubectl("create", "rolebinding", "gate", *where, "--role=gate", account)


@pytest.fixture
def cluster(cluster):
    allow_lifting(cluster)
    return cluster


def test_waiting_pods_stay_gated_until_they_have_room(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.start()
    first = cluster.start_gang("first", 2, gpu=8, spec=GATED)
    second = cluster.add_gang("second", 2, gpu=8, spec=GATED)
    cluster.wait_status("second", "Waiting", f"0 of 2 fit: {GPU} is short")
    assert gates(cluster, second) == [[OURS]] * 2

    cluster.succeed(*first)
    cluster.wait_running(second)
    lone = cluster.add_pod("lone", gpu=8, spec=GATED)
    cluster.wait_considered()
    assert gates(cluster, [lone]) == [[OURS]]
    cluster.succeed(*second)
    cluster.wait_bound([lone])


def test_gang_that_needs_new_nodes_shows_itself_to_autoscalers(cluster):
    cluster.add_nodes(2, gpu=8)
    service = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "s", "uid": "s"}
    owned = {"ownerReferences": [service | {"controller": True}]}
    cluster.start()
    large = cluster.add_gang("large", 3, gpu=8, spec=GATED)
    cluster.wait_unschedulable(large)
    assert gates(cluster, large) == [[]] * 3

    cluster.wait_running([cluster.add_pod("service", gpu=1, on="n1", metadata=owned)])
    cluster.wait_considered()
    crowded_out = cluster.add_gang("crowded-out", 2, gpu=8, spec=GATED)
    cluster.wait_unschedulable(crowded_out)
    assert gates(cluster, crowded_out) == [[]] * 2
    cluster.add_nodes(4, "new", gpu=8)
    cluster.wait_bound(large + crowded_out)


def test_gated_gang_preempts(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.start()
    victims = cluster.start_gang("low", 2, "all", gpu=8)
    cluster.promises.allow_deletion(*victims)
    cluster.wait_bound(cluster.add_gang("urgent", 2, gpu=8, priority=URGENT, spec=GATED))
    cluster.wait_gone(victims)


def test_another_gate_is_left_alone_and_comes_first(cluster):
    theirs = {"name": "example.com/quota"}
    cluster.add_nodes(1, gpu=8)
    cluster.start()
    members = cluster.add_gang("a", 2, gpu=1, spec={"schedulingGates": [OURS, theirs]})
    cluster.wait_status("a", "Gathering", "scheduling gates hold back 2")
    assert gates(cluster, members) == [[OURS, theirs]] * 2
    for member in members:
        cluster.api.patch(member, {"spec": GATED})
    cluster.wait_bound(members)


def test_packed_gang_is_directed_to_its_node_in_a_large_cluster(cluster):
    cluster.add_nodes(150, gpu=8)
    cluster.start()
    assert len(set(cluster.wait_bound(cluster.add_gang("a", 8, gpu=1, spec=GATED)))) == 1


def test_missing_permission_is_named_and_the_room_is_given_up(cluster):
    cluster.plane.kubectl("delete", "rolebinding", "gate", "-n", cluster.namespace)
    cluster.add_nodes(1, gpu=8)
    cluster.start("--placement-timeout=1s")
    members = cluster.add_gang("a", 2, gpu=4, spec=GATED)
    cluster.wait_status("a", "Waiting", "gate cannot be lifted: missing permission to patch pods")

    cluster.plane.kubectl("delete", "role", "gate", "-n", cluster.namespace)
    allow_lifting(cluster)
    cluster.wait_bound(members, timeout=60)
