"""Who preempts for a pod: Muster, kube-scheduler within Muster's limits, or nobody."""

import pytest

from e2e.harness.objects import DISRUPTION_MODE, uid_of
from e2e.harness.preemption import (
    LONE,
    add_budget,
    add_urgent,
    assert_evicts_nothing,
    preempt,
)
from e2e.harness.proxy import read_of_group
from e2e.harness.storage import add_bound_claim, mounting
from e2e.harness.verbs import SCRIPTED

pytestmark = pytest.mark.core

# A constraint that Muster does not evaluate, which leaves a lone pod to kube-scheduler.
UNMODELLED = {"gpu": 8, "spec": mounting("exclusive")}


@pytest.fixture(autouse=True)
def exclusive_claim(cluster):
    add_bound_claim(cluster, "exclusive", "ReadWriteOncePod")


@pytest.mark.parametrize("size", [LONE, 1], ids=["lone pod", "gang"])
def test_kube_scheduler_may_not_preempt_for_a_pod_that_muster_can_plan_for(cluster, size):
    cluster.add_node("n1", gpu=8)
    low = cluster.add_pod("low", gpu=8, on="n1")
    [urgent] = add_urgent(cluster, size, gpu=8, scheduler=SCRIPTED)
    cluster.promises.allow_deletion(low)
    cluster.kubelet.linger(low)
    cluster.start_muster()

    assert cluster.verbs.preempt(urgent, {"n1": [low]}) == {}
    cluster.delete(urgent)


@pytest.mark.quick
def test_gang_member_does_not_preempt_for_itself(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.add_pod("low", gpu=8, on="n1")
    cluster.add_pod("high", gpu=8, on="n2", priority=1000)
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, 2, gpu=8))


def test_nobody_preempts_for_a_gang_with_a_constraint_that_muster_cannot_evaluate(cluster):
    cluster.add_node("n1", gpu=8)
    cluster.add_pod("low", gpu=8, on="n1")
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, 1, **UNMODELLED))
    cluster.wait_status("urgent", "Waiting", "cannot preempt")


@pytest.mark.parametrize("declared_by", ["object", "annotation", "default"])
def test_kube_scheduler_does_not_split_an_all_group(cluster, declared_by):
    nodes = cluster.add_nodes(2, gpu=8)
    if declared_by == "annotation":
        for node in nodes:
            cluster.add_pod(f"a-{node}", on=node, group="a", min_count=2, mode="all", gpu=8)
    else:
        cluster.add_running_gang("a", nodes, "all" if declared_by == "object" else "", gpu=8)
    cluster.start("--default-disruption-mode", "all" if declared_by == "default" else "single")

    assert_evicts_nothing(cluster, add_urgent(cluster, **UNMODELLED))


def test_kube_scheduler_takes_no_part_of_an_elastic_gang_not_even_its_surplus(cluster):
    for node in cluster.add_nodes(3, gpu=8):
        cluster.add_pod(f"a-{node}", on=node, group="a", min_count=2, mode="elastic", gpu=8)
    cluster.start()

    assert_evicts_nothing(cluster, add_urgent(cluster, **UNMODELLED))


@pytest.mark.parametrize("stated_on", ["object", "pods"])
def test_mode_that_cannot_be_read_counts_as_all(cluster, stated_on):
    nodes = cluster.add_nodes(2, gpu=8)
    members = cluster.add_running_gang("a", nodes, gpu=8)
    for obj in members if stated_on == "pods" else [cluster.group("a")]:
        cluster.api.patch(obj, {"metadata": {"annotations": {DISRUPTION_MODE: "All"}}})
    cluster.start("--default-disruption-mode", "single")

    preempt(cluster, members, gpu=8)


@pytest.mark.parametrize("names_only", [True, False], ids=["node names", "whole nodes"])
def test_kube_scheduler_takes_a_lone_pod_in_place_of_a_cheaper_member(cluster, names_only):
    nodes = cluster.add_nodes(3, gpu=8)
    cluster.add_running_gang("a", nodes[:2], mode="all", gpu=8)
    victim = cluster.add_pod("victim", gpu=8, on="n3", priority=10)
    cluster.start(config=cluster.rig.config_with_extender(nodeCacheCapable=names_only))

    preempt(cluster, [victim], **UNMODELLED)
    assert cluster.muster.metric("muster_evicted_pods_total") == 0


def test_kube_scheduler_may_take_a_member_of_a_single_group(cluster):
    members = cluster.add_running_gang("a", cluster.add_nodes(2, gpu=8), mode="single", gpu=8)
    cluster.promises.allow_deletion(*members)
    cluster.start()

    cluster.wait_bound(add_urgent(cluster, **UNMODELLED))
    assert len(cluster.survivors(members)) == 1


@pytest.mark.parametrize(
    "flags", ["--evictions paused", "--evictions dry-run", "--pdb-mode strict"]
)
def test_kube_scheduler_obeys_the_operators_limits_too(cluster, flags):
    cluster.add_running_gang("low", cluster.add_nodes(1, gpu=8), gpu=8)
    add_budget(cluster, "low", 0)
    cluster.start(*flags.split())

    assert_evicts_nothing(cluster, add_urgent(cluster, **UNMODELLED))


@pytest.mark.parametrize("traits", [{"gpu": 8}, UNMODELLED], ids=["Muster", "kube-scheduler"])
def test_parked_pod_is_not_deleted(cluster, proxy, traits):
    cluster.add_nodes(2, gpu=8)
    cluster.start(proxy=proxy)
    fresh_read = proxy.hold(read_of_group("a"))
    members = cluster.add_gang("a", 2, gpu=8)
    cluster.wait_parked(2)

    urgent = add_urgent(cluster, **traits)
    assert_evicts_nothing(cluster, urgent)

    cluster.delete(*urgent)
    fresh_read.discard()
    cluster.wait_bound(members)


def test_spared_node_is_left_out_of_the_reply_altogether(cluster):
    nodes = cluster.add_nodes(3, gpu=8)
    spared, _ = cluster.add_running_gang("a", nodes[::2], mode="all", gpu=8)
    lone = cluster.add_pod("lone", gpu=8, on="n2")
    [urgent] = add_urgent(cluster, scheduler=SCRIPTED, **UNMODELLED)
    cluster.start_muster()

    reply = cluster.verbs.preempt(urgent, {"n1": [spared], "n2": [lone]})
    assert reply == {"n2": [uid_of(lone)]}
