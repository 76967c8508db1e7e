"""Many nodes, many pods, large pods and slow writes."""

import json

import pytest

from e2e.bench.scale import memory
from e2e.bench.scale.records import Job
from e2e.bench.scale.site import site_of
from e2e.harness import paths
from e2e.harness.objects import node_selector, requiring
from e2e.harness.verbs import SCRIPTED, Verbs

PATIENCE_SECONDS = 120


@pytest.fixture
def true_memory():
    if paths.is_sanitized():
        pytest.skip("AddressSanitizer keeps freed memory")


def test_gang_of_512_starts_on_1000_nodes(cluster):
    cluster.add_nodes(1000, gpu=8)
    cluster.start()
    members = cluster.add_gang("a", 512, gpu=8)

    assert len(set(cluster.wait_bound(members, PATIENCE_SECONDS))) == 512
    cluster.wait_status("a", "Running", bound=512)


def test_gang_finds_the_only_two_of_1000_nodes_that_can_take_it(cluster):
    nodes = cluster.add_nodes(1000, gpu=8)
    rare = ["n317", "n846"]
    for node in rare:
        cluster.patch_node(node, {"metadata": {"labels": {"fabric": "fast"}}})
    cluster.start()

    selective = cluster.add_gang("selective", 2, gpu=8, spec={"nodeSelector": {"fabric": "fast"}})
    assert sorted(cluster.wait_bound(selective)) == rare

    # Harder: kube-scheduler finds every node free, so its sample rarely has the two that Muster
    # is not holding for another gang. That gang cannot use the two, so it cannot trade places.
    cluster.muster.kill()
    cluster.start("--placement-timeout", "100s")
    elsewhere = requiring(node_selector("fabric", operator="DoesNotExist"))
    holders = cluster.add_gang("holder", len(nodes) - 2, gpu=8, scheduler=SCRIPTED, spec=elsewhere)
    cluster.wait_metric("muster_held_pods", len(holders), reason="placement")
    cluster.succeed(*selective)

    assert sorted(cluster.wait_bound(cluster.add_gang("unselective", 2, gpu=8))) == rare
    cluster.api.delete(cluster.group("holder"))


def test_hopeless_gang_holds_up_nobody_and_its_retries_write_nothing(cluster):
    cluster.add_nodes(10, gpu=8)
    cluster.start()
    hopeless = cluster.add_members("hopeless", 200, gpu=1, priority=100, min_count=200)
    cluster.wait_unschedulable(hopeless)
    cluster.wait_event("Unschedulable", "80 of 200 fit")
    cluster.wait_bound([cluster.add_pod("small", cpu=1)], PATIENCE_SECONDS)

    def calls():
        return cluster.muster.metric("muster_verb_duration_seconds_count", verb="filter")

    def writes_after_a_round_of_retries():
        def retried():
            cluster.delete(cluster.add_pod("passing", on="n1", scheduler="other"))
            return calls() >= before + len(hopeless)

        before = calls()
        cluster.wait(retried, "the members to be tried again", PATIENCE_SECONDS)
        return cluster.muster.writes()

    writes = writes_after_a_round_of_retries()
    assert writes
    assert writes_after_a_round_of_retries() == writes


def test_bindings_overlap_and_filter_is_answered_while_none_has_landed():
    with site_of(25) as site:
        gang, lone = Job(200, gpus_per_pod=1), Job(1)
        site.api.put([gang, *gang.pending(), lone, *lone.pending()])
        site.start("--placement-timeout=100s")
        verbs = Verbs(site.muster.port)
        *members, other = (json.loads(pod.render(1)) for pod in gang.pending() + lone.pending())
        site.wait(lambda: site.api.counts["nominate"] >= gang.size + 1, "the nominations")
        site.api.writable.clear()
        calls = [verbs.schedule(pod, site.names) for pod in members]
        site.wait(lambda: site.api.counts["binding"] >= 60, "60 Bindings at once")
        assert verbs.steer(other, site.names) in site.names

        site.api.writable.set()
        assert {call.error() for call in calls} == {""}
        assert site.api.counts["bind"] == gang.size


@pytest.mark.usefixtures("true_memory")
def test_memory_does_not_follow_the_size_of_pods():
    peaks = memory.fat_pods(nodes=200)  # 2,000 pods, whose padding adds up to 190 MiB
    assert peaks["pods of 105 KB: peak, MiB"] < peaks["pods of 5 KB: peak, MiB"] + 10


@pytest.mark.usefixtures("true_memory")
def test_memory_does_not_grow_with_churn():
    resident = memory.churn(nodes=200)  # the pods of one turnover take about 2.5 MiB
    assert resident["after turnover 6, MiB"] < resident["after turnover 1, MiB"] + 2
