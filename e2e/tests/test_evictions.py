"""How a preemption is carried out, and what happens when it is interrupted."""

import json
import time

import pytest

from e2e.harness import objects
from e2e.harness.objects import BLOCKED, EVICTION, annotation, disruption_of, name_of, uid_of
from e2e.harness.preemption import (
    LONE,
    add_budget,
    add_urgent,
    assert_evicts_nothing,
    mark_disrupted,
    preempt,
    wait_evicted,
)
from e2e.harness.proxy import deletion_of, read_of_group, read_of_pod
from e2e.harness.verbs import SCRIPTED

pytestmark = pytest.mark.core

ANY_DELETION = deletion_of(".*")


def add_victims(cluster, size, mode="all", **traits):
    """A gang named "low" that fills the cluster, and may be deleted."""
    low = cluster.add_running_gang("low", cluster.add_nodes(size, gpu=8), mode, gpu=8, **traits)
    cluster.promises.allow_deletion(*low)
    return cluster.wait_running(low)


def marked(cluster, pods):
    now = map(cluster.read, pods)
    return [name_of(pod) for pod in now if annotation(pod, EVICTION) or disruption_of(pod)]


def wait_clearing(cluster, pods):
    cluster.wait_metric("muster_held_pods", pods, reason="preemption")


@pytest.mark.quick
def test_both_sides_are_told_who_evicted_whom(cluster):
    low = add_victims(cluster, 2, spec={"terminationGracePeriodSeconds": 77})
    cluster.kubelet.linger(*low)
    cluster.start()
    urgent = add_urgent(cluster, 2, gpu=8)
    wait_evicted(cluster, low)
    preemptor, victim = f"{cluster.namespace}/urgent", f"{cluster.namespace}/low"

    cluster.wait_status("urgent", "Preempting")
    cluster.wait(lambda: disruption_of(cluster.group("low")), "the group to be marked")
    for target in map(cluster.read, [cluster.group("low"), *low]):
        assert disruption_of(target)["reason"] == "PreemptionByScheduler"
        assert preemptor in disruption_of(target)["message"]
    for pod in map(cluster.read, low):
        assert pod["metadata"]["deletionGracePeriodSeconds"] == 77
        record = json.loads(annotation(pod, EVICTION))
        assert (record["size"], record["pod"]) == (2, uid_of(pod))

    event = cluster.wait_event("Preempting", f"evicting 2 pods: group {victim}")
    assert (event["type"], event["involvedObject"]["name"]) == ("Normal", "urgent")
    cluster.wait(lambda: len(cluster.events("Preempted")) == 3, "the victims' events")
    told = {e["involvedObject"]["name"]: e["message"] for e in cluster.events("Preempted")}
    assert told.keys() == {"low", "low-0", "low-1"}
    assert all(preemptor in message for message in told.values())

    cluster.kubelet.remove(*low)
    cluster.wait_bound(urgent)
    [record] = map(json.dumps, cluster.muster.records("preempting"))
    assert "urgent" in record
    assert victim in record
    assert cluster.muster.metric("muster_preemptions_total") == 1
    assert cluster.muster.metric("muster_evicted_pods_total", cause="preemption") == 2


def test_slow_victim_costs_no_second_eviction_even_across_a_restart(cluster):
    cluster.add_group("low", 1)
    patient = {"group": "low", "gpu": 1, "spec": {"terminationGracePeriodSeconds": 120}}
    low = [cluster.add_pod(f"on-{n}", on=n, **patient) for n in cluster.add_nodes(4, gpu=1)]
    cluster.promises.allow_deletion(*low)
    cluster.kubelet.linger(*low)
    cluster.start()
    [urgent] = add_urgent(cluster, gpu=1)
    left = cluster.wait(lambda: len(found := cluster.survivors(low)) < 4 and found, "a victim")
    cluster.muster.kill()
    cluster.start("--placement-timeout", "2s")

    # A plan that runs out shows that the hold has outlasted the placement timeout.
    bystanders = cluster.add_gang("bystander", 2, cpu=1, scheduler=SCRIPTED)
    cluster.wait_metric("muster_plans_dropped_total", 1, reason="stalled")
    cluster.delete(*bystanders)
    assert cluster.verbs.allowed(urgent, ["n1", "n2", "n3", "n4"]) == []
    assert cluster.muster.metric("muster_held_pods", reason="preemption") == 1

    cluster.kubelet.remove(*(pod for pod in low if name_of(pod) not in left))
    cluster.wait_bound([urgent])
    assert len(cluster.survivors(low)) == 3


def test_cleared_room_goes_to_nobody_else_and_recreated_victims_wait(cluster):
    quick, slow = low = add_victims(cluster, 2)
    cluster.kubelet.linger(slow)
    cluster.start()
    urgent = add_urgent(cluster, 2, gpu=8)
    wait_evicted(cluster, low)
    cluster.wait_gone([quick])

    recreated = cluster.add_members("low", 2, first=2, gpu=4)
    equal = cluster.add_pod("equal", gpu=8, priority=urgent[0]["spec"]["priority"])
    cluster.wait_unschedulable([*recreated, equal])
    cluster.kubelet.remove(slow)
    cluster.wait_bound(urgent)
    assert cluster.bound([*recreated, equal]) == []

    cluster.succeed(*urgent)
    cluster.wait_bound([*recreated, equal])
    cluster.wait(lambda: not disruption_of(cluster.group("low")), "the group's mark to go")
    assert objects.condition(cluster.group("low"), "DisruptionTarget")["reason"] == "Rescheduled"
    assert cluster.muster.metric("muster_preemptions_total") == 1


def test_two_preemptors_do_not_count_on_the_same_victim(cluster):
    low = [cluster.add_pod(f"on-{n}", gpu=8, on=n) for n in cluster.add_nodes(2, gpu=8)]
    cluster.promises.allow_deletion(*low)
    cluster.kubelet.linger(*low)
    cluster.start()
    urgent = [*add_urgent(cluster, 2, gpu=4), cluster.add_pod("second", gpu=8, priority=50)]

    wait_evicted(cluster, low)
    cluster.kubelet.remove(*low)
    cluster.wait_bound(urgent)


# The rereads


@pytest.mark.parametrize("size", [LONE, 1], ids=["lone pod", "gang"])
def test_preemptor_whose_deletion_the_watch_has_not_shown_evicts_nothing(cluster, proxy, size):
    add_victims(cluster, 2)
    cluster.start(proxy=proxy)
    reread = proxy.hold(read_of_pod("urgent"))
    urgent = add_urgent(cluster, size, gpu=8)
    reread.wait_hit()

    stall = proxy.stall_watch("pods")
    cluster.delete(*urgent)
    reread.lift()
    wait_clearing(cluster, 0)
    stall.lift()
    cluster.wait_considered()
    assert proxy.arrivals(ANY_DELETION) == []


def test_budget_that_the_watch_has_not_shown_is_respected(cluster, proxy):
    cluster.add_nodes(2, gpu=8)
    cluster.add_running_gang("cheap", ["n1"], gpu=8)
    dear = cluster.add_pod("dear", gpu=8, on="n2", priority=10)
    cluster.start(proxy=proxy)

    proxy.stall_watch("poddisruptionbudgets")
    add_budget(cluster, "cheap", 0)
    preempt(cluster, [dear], gpu=8)


def test_group_that_became_all_unseen_by_the_watch_is_not_split(cluster, proxy):
    low = add_victims(cluster, 2, mode="single")
    cluster.start(proxy=proxy)

    stall = proxy.stall_watch("podgroups")
    cluster.api.delete(cluster.group("low"))
    cluster.add_group("low", 2, "all")
    urgent = add_urgent(cluster, gpu=8)
    cluster.wait(lambda: proxy.arrivals(read_of_group("low")), "the group to be read again")
    stall.lift()

    cluster.wait_bound(urgent)
    wait_evicted(cluster, low)


REREADS = {
    "preemptor": read_of_pod("urgent"),
    "group": read_of_group("low"),
    "budgets": "^GET .*/namespaces/.*/poddisruptionbudgets",
}


@pytest.mark.parametrize("reread", REREADS.values(), ids=REREADS)
def test_nothing_is_deleted_until_a_failed_reread_has_been_repeated(cluster, proxy, reread):
    add_victims(cluster, 2)
    cluster.start(proxy=proxy)
    proxy.fail(reread, 500, times=1)

    cluster.wait_bound(add_urgent(cluster, gpu=8))
    assert proxy.arrivals(reread)[1] < proxy.arrivals(ANY_DELETION)[0]


def test_deletion_does_not_land_on_a_new_pod_of_the_same_name(cluster, proxy):
    [victim] = add_victims(cluster, 1, mode="single")
    cluster.start(proxy=proxy)
    deletion = proxy.hold(ANY_DELETION)
    urgent = add_urgent(cluster, gpu=8)
    deletion.wait_hit()

    cluster.delete(victim)
    namesake = cluster.add_pod(name_of(victim), on="n1")
    deletion.lift()
    cluster.wait_bound(urgent)
    assert cluster.survivors([namesake]) == [name_of(victim)]


# Interruptions


def stop_between_two_deletes(cluster, proxy, mode="all"):
    """Of four victims, only the first has gone."""
    low = add_victims(cluster, 4, mode)
    cluster.start(proxy=proxy)
    deletions = proxy.hold(deletion_of("low-[123]"))
    urgent = add_urgent(cluster, 1 if mode == "all" else 4, gpu=8)
    cluster.wait_gone(low[:1])
    return low, urgent, deletions


@pytest.mark.parametrize(
    "meanwhile", [pytest.param("nothing", marks=pytest.mark.quick), "preemptor deleted", "paused"]
)
def test_kill_between_two_deletes_leaves_no_half_evicted_group(cluster, proxy, meanwhile):
    low, urgent, _ = stop_between_two_deletes(cluster, proxy)
    cluster.muster.kill()
    assert cluster.survivors(low) == ["low-1", "low-2", "low-3"]
    recreated = cluster.add_members("low", 1, first=4, gpu=8)
    if meanwhile == "preemptor deleted":
        cluster.delete(urgent.pop())

    cluster.start("--evictions", "paused" if meanwhile == "paused" else "on")
    cluster.wait_gone(low)
    cluster.wait_event("EvictionRecovered")
    assert cluster.muster.metric("muster_evictions_recovered_total") == 1
    assert cluster.survivors(recreated) == ["low-4"]
    if urgent:
        cluster.wait_bound(urgent)


def test_kill_before_every_member_is_marked_costs_the_group_nothing(cluster, proxy):
    low = add_victims(cluster, 3)
    cluster.start(proxy=proxy)
    proxy.hold("^PATCH .*/pods/low-2/status")
    urgent = add_urgent(cluster, gpu=8)

    cluster.wait(lambda: marked(cluster, low) == ["low-0", "low-1"], "two members to be marked")
    cluster.muster.kill()
    cluster.delete(*urgent)

    cluster.start()
    cluster.wait_considered()
    assert cluster.muster.metric("muster_evictions_recovered_total") == 0
    assert len(cluster.survivors(low)) == 3


@pytest.mark.parametrize(("mode", "spared"), [("all", 0), ("single", 3)])
def test_preemptor_that_goes_away_stops_but_finishes_an_all_group(cluster, proxy, mode, spared):
    low, urgent, deletions = stop_between_two_deletes(cluster, proxy, mode)
    deletions.wait_hit(3)
    cluster.delete(*urgent)
    wait_clearing(cluster, 0)

    deletions.discard()
    cluster.wait_considered()
    if mode == "all":
        cluster.wait_gone(low)
    assert len(cluster.survivors(low)) == spared


def test_preemptor_takes_free_room_rather_than_wait_for_its_victims(cluster):
    low = add_victims(cluster, 2)
    cluster.kubelet.linger(*low)
    cluster.start()
    urgent = add_urgent(cluster, 2, gpu=8)
    wait_evicted(cluster, low)

    spares = cluster.add_nodes(2, prefix="spare", gpu=8)
    assert sorted(cluster.wait_bound(urgent)) == spares


def test_gang_whose_cleared_room_is_refused_evicts_no_more_until_it_is_allowed(cluster):
    cluster.add_nodes(2, gpu=8)
    # Muster cannot see what a profile adds, so it learns of this only by trying.
    config = cluster.rig.config_with_affinity(objects.node_selector(objects.HOSTNAME, "n2"))
    cheap = cluster.add_pod("cheap", gpu=8, on="n1")
    dear = cluster.add_pod("dear", gpu=8, on="n2", priority=10)
    cluster.promises.allow_deletion(cheap)
    cluster.start("--placement-timeout", "2s", config=config)
    urgent = add_urgent(cluster, 2, gpu=4)

    cluster.wait_event("PreemptionBlocked")
    [blocked] = cluster.wait(
        lambda: [pod for pod in urgent if annotation(cluster.read(pod), BLOCKED)], "the annotation"
    )
    assert cluster.muster.metric("muster_preemptions_blocked_total") == 1
    cluster.muster.kill()
    cluster.add_pod("filler", gpu=8, on="n1", priority=1000)
    cluster.start(config=config)
    assert_evicts_nothing(cluster, urgent)
    cluster.wait_status("urgent", "Waiting", BLOCKED)

    cluster.promises.allow_deletion(dear)
    cluster.api.patch(blocked, {"metadata": {"annotations": {BLOCKED: None}}})
    assert cluster.wait_bound(urgent) == ["n2", "n2"]


# Records that Muster did not write


def write_record(cluster, pod, /, text="", **fields):
    record = {
        "v": 1,
        "id": "00000000000000ab",
        "size": 3,
        "at": int(time.time()),
        "pod": uid_of(pod),
    }
    annotations = {EVICTION: text or json.dumps(record | fields)}
    cluster.api.patch(pod, {"metadata": {"annotations": annotations}})
    mark_disrupted(cluster, pod)


@pytest.mark.parametrize(
    "fault", [{"pod": "another-uid"}, {"v": 2}, {"text": "{"}], ids=["copied", "newer", "not JSON"]
)
def test_record_that_is_not_the_pods_own_counts_as_absent(cluster, proxy, fault):
    for pod in add_victims(cluster, 2):
        write_record(cluster, pod, **fault)

    cluster.start_muster(proxy=proxy)
    cluster.wait_considered()
    assert cluster.muster.metric("muster_evictions_recovered_total") == 0
    assert proxy.arrivals(ANY_DELETION) == []


def test_forged_record_reaches_no_other_group_or_namespace(cluster):
    forged = add_victims(cluster, 2)
    cluster.add_pod("pending", priority=10, scheduler="nobody")
    whole = {"min_count": 1, "mode": "all", "on": "n1"}
    others = [
        cluster.add_pod("lone", on="n1"),
        cluster.add_pod("neighbour", group="other", **whole),
        cluster.add_pod("namesake", group="low", namespace=cluster.add_namespace(), **whole),
    ]
    for pod in forged:
        write_record(cluster, pod)

    cluster.start_muster()
    cluster.wait_gone(forged)
    cluster.wait_considered()
    assert len(cluster.survivors(others)) == 3


def test_old_mark_on_a_group_that_is_whole_is_taken_back(cluster):
    low = add_victims(cluster, 1)
    write_record(cluster, low[0], size=1, at=int(time.time()) - 3600)

    cluster.start_muster()
    cluster.wait(lambda: not marked(cluster, low), "the mark to be taken back")
    assert cluster.survivors(low) == ["low-0"]
