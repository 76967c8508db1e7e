"""The operator's dry run and pause."""

import pytest

from e2e.harness.objects import disruption_of
from e2e.harness.preemption import LONE, add_control, add_urgent, assert_evicts_nothing
from e2e.harness.proxy import deletion_of

pytestmark = pytest.mark.core

EVICTIONS_AT_ONCE = 48


def add_resident(cluster):
    cluster.add_node("n1", gpu=8)
    return cluster.add_pod("low", gpu=8, on="n1")


def wait_mode(cluster, mode):
    cluster.wait_metric("muster_eviction_mode", 1, mode=mode)


def set_evictions(cluster, control, word):
    cluster.api.patch(control, {"data": {"evictions": word}})


@pytest.mark.parametrize("size", [LONE, 2], ids=["lone pod", "gang"])
def test_dry_run_says_whom_it_would_evict_and_touches_no_victim(cluster, proxy, size):
    add_resident(cluster)
    cluster.start("--evictions", "dry-run", proxy=proxy)

    urgent = add_urgent(cluster, size, gpu=4)
    cluster.wait_event("WouldPreempt", f"{cluster.namespace}/low")
    if size:
        cluster.wait_status("urgent", "Waiting", "dry run: would evict")
    assert_evicts_nothing(cluster, urgent)
    assert cluster.muster.metric("muster_dry_run_preemptions_total") == 1
    assert proxy.arrivals("^(PATCH|DELETE) .*/pods/low") == []


@pytest.mark.parametrize("resumed_by", ["on", "no key", "no ConfigMap"])
def test_evictions_are_paused_and_resumed_without_a_restart(cluster, resumed_by):
    low = add_resident(cluster)
    cluster.start()
    control = add_control(cluster, "paused")
    wait_mode(cluster, "paused")

    urgent = add_urgent(cluster, 2, gpu=4)
    cluster.wait_status("urgent", "Waiting", "evictions are paused")
    assert_evicts_nothing(cluster, urgent)

    cluster.promises.allow_deletion(low)
    if resumed_by == "no ConfigMap":
        cluster.api.delete(control)
    else:
        set_evictions(cluster, control, "on" if resumed_by == "on" else None)
    cluster.wait_bound(urgent)


def begin_large_eviction(cluster, proxy):
    """Returns all the victims, and the fault that keeps back the first deletions."""
    size = 70
    cluster.add_node("n1", gpu=size)
    victims = [cluster.add_pod(f"low-{number}", gpu=1, on="n1") for number in range(size)]
    cluster.start(proxy=proxy)
    deletions = proxy.hold(deletion_of("low-.*"))
    add_urgent(cluster, gpu=size)
    deletions.wait_hit(EVICTIONS_AT_ONCE)
    return victims, deletions


def test_large_eviction_holds_up_no_other_gang(cluster, proxy):
    victims, deletions = begin_large_eviction(cluster, proxy)

    cluster.add_node("n2", gpu=2)
    cluster.wait_bound(cluster.add_gang("other", 2, gpu=1))
    assert len(proxy.arrivals(deletion_of("low-.*"))) == EVICTIONS_AT_ONCE

    cluster.promises.allow_deletion(*victims)
    deletions.lift()
    cluster.wait_metric("muster_evicted_pods_total", len(victims), cause="preemption")
    cluster.wait_metric("muster_held_pods", 0, reason="preemption")


@pytest.mark.parametrize("mode", ["paused", "dry-run"])
def test_large_eviction_stops_with_the_requests_under_way(cluster, proxy, mode):
    victims, deletions = begin_large_eviction(cluster, proxy)
    cluster.promises.allow_deletion(*(pod for pod in victims if disruption_of(cluster.read(pod))))

    add_control(cluster, mode)
    wait_mode(cluster, mode)
    cluster.wait_considered()
    deletions.lift()
    cluster.wait_metric("muster_evicted_pods_total", EVICTIONS_AT_ONCE, cause="preemption")
    cluster.wait_considered()
    assert len(cluster.survivors(victims)) == len(victims) - EVICTIONS_AT_ONCE
    assert len(proxy.arrivals("^PATCH .*/pods/low-")) == EVICTIONS_AT_ONCE


def test_pause_holds_from_the_first_moment_of_a_run(cluster, proxy):
    add_resident(cluster)
    add_control(cluster, "paused")
    urgent = add_urgent(cluster, gpu=8)
    cluster.start()
    assert_evicts_nothing(cluster, urgent)
    cluster.muster.kill()

    late_list = proxy.hold("^GET .*/configmaps")
    cluster.launch_muster(cluster.kubeconfig(proxy))
    cluster.wait_metric("muster_pods", 2)
    assert cluster.muster.get("/readyz")[0] == 503
    late_list.lift()
    cluster.muster.wait_ready()
    assert_evicts_nothing(cluster, urgent)


def test_stricter_of_the_flag_and_the_configmap_holds(cluster):
    control = add_control(cluster, "dry-run")
    cluster.start_muster("--evictions", "paused")
    wait_mode(cluster, "dry-run")

    set_evictions(cluster, control, "on")
    wait_mode(cluster, "paused")


def test_unreadable_setting_pauses_with_a_warning(cluster):
    cluster.start_muster()
    wait_mode(cluster, "on")

    add_control(cluster, "of")
    wait_mode(cluster, "paused")
    lines = cluster.muster.process.log().splitlines()
    assert any('"warn' in line and "evictions" in line for line in lines)
