"""A gang that has waited long reserves room, and is told when it will start."""

import calendar
import json
import re
import time

import pytest

from e2e.harness import devices, objects
from e2e.harness.asking import Asker, job, submit
from e2e.harness.objects import BACKFILL, MAX_RUNTIME
from e2e.harness.preemption import add_control, add_urgent, preempt, wait_evicted
from e2e.harness.trees import gang, tree
from e2e.harness.trees import submit as submit_tree

pytestmark = pytest.mark.core

AT_ONCE = ("--reserve-after", "0s")
RESERVED = "it has reserved the room"
BEHIND = "room is reserved for a gang that is ahead"
HOUR = 3600


def seconds_of(timestamp):
    return calendar.timegm(time.strptime(timestamp, "%Y-%m-%dT%H:%M:%SZ"))


def started_at(cluster, pod):
    return seconds_of(cluster.wait_running([pod])[0]["status"]["startTime"])


def record_of(cluster, pod):
    return json.loads(objects.annotation(cluster.read(pod), BACKFILL))


def half_fill(cluster, **traits):
    """Two nodes, of which n1 is taken by the pod that is returned."""
    cluster.add_nodes(2, gpu=8)
    return cluster.wait_running([cluster.add_pod("resident", gpu=8, on="n1", **traits)])[0]


def add_reserver(cluster, size=2, **traits):
    members = cluster.add_gang("big", size, gpu=8, **traits)
    cluster.wait_status("big", "Waiting", RESERVED)
    return members


def add_kept_out(cluster, name, **traits):
    pod = cluster.add_pod(name, gpu=1, **traits)
    cluster.wait_unschedulable([pod], BEHIND)
    return pod


def wait_estimate(cluster, group, start, position):
    def shown():
        status = cluster.group(group).get("status", {})
        when = status.get("estimatedStartTime")
        return (when and seconds_of(when), status.get("queuePosition")) == (start, position)

    cluster.wait(shown, f"{group} to be at position {position}, and to start at {start}")


@pytest.mark.quick
def test_small_jobs_do_not_take_every_node_that_frees(cluster):
    """The test ends each job itself, so the declared times only have to be in the right order."""
    nodes = cluster.add_nodes(4, gpu=8)
    running = [
        cluster.add_pod(f"s{step}", gpu=8, on=node, runtime=100 * step)
        for step, node in enumerate(nodes, 1)
    ]
    cluster.start(*AT_ONCE)
    big = add_reserver(cluster, 4)
    wait_estimate(cluster, "big", started_at(cluster, running[-1]) + 400, 1)

    stream = []
    for step, ending in enumerate(running[:-1], 1):
        cluster.succeed(ending)
        cluster.wait_metric("muster_idle_reserved_accelerators", 8 * step)
        stream += cluster.add_gang(f"new{step}", 1, gpu=8, runtime=400)
        cluster.wait_status(f"new{step}", "Waiting", BEHIND)
        if step == 1:
            [short] = cluster.start_gang("short", 1, gpu=8, runtime=60)
            cluster.wait_event("Backfilled", "more than 60 s")
            cluster.succeed(short)
    assert cluster.bound(stream) == []
    assert cluster.muster.metric("muster_reserving_gangs") == 1
    assert cluster.muster.metric("muster_held_accelerators", reason="reservation") == 32

    cluster.succeed(running[-1])
    assert sorted(cluster.wait_bound(big)) == nodes
    status = cluster.wait_status("big", "Running")["status"]
    assert not {"queuePosition", "estimatedStartTime", "queuedTime"} & set(status)
    assert cluster.muster.metric("muster_backfilled_pods_total") == 1
    assert cluster.muster.metric("muster_evicted_pods_total") == 0

    cluster.succeed(*big)
    cluster.wait_bound(stream)


def test_gang_that_can_never_fit_blocks_nobody(cluster):
    half_fill(cluster)
    cluster.start(*AT_ONCE)
    cluster.add_gang("huge", 3, gpu=8)
    cluster.wait_status("huge", "Waiting", "even on an empty cluster, so it reserves nothing")

    cluster.start_gang("small", 2, gpu=2)
    cluster.wait_bound([cluster.add_pod("lone", gpu=4)])
    assert cluster.muster.metric("muster_reservations_total") == 0


def test_work_overtakes_until_the_threshold_and_then_only_by_priority(cluster):
    resident = half_fill(cluster)
    cluster.start("--reserve-after", "8s")
    big = cluster.add_gang("big", 2, gpu=8)
    [early] = cluster.wait_running([cluster.add_pod("early", gpu=1)])
    cluster.wait_event("Reserved")

    late = add_kept_out(cluster, "late")
    cluster.wait_bound([cluster.add_pod("needs-no-gpu", cpu=1)])
    urgent = cluster.wait_running(add_urgent(cluster, gpu=1))

    cluster.succeed(resident, early, *urgent)
    cluster.wait_bound(big)
    assert cluster.bound([late]) == []


def test_reservation_is_made_again_after_a_kill(cluster):
    resident = half_fill(cluster)
    cluster.start("--reserve-after", "3s")
    big = add_reserver(cluster)
    cluster.muster.kill()
    late = cluster.add_pod("late", gpu=1)

    cluster.start_muster("--reserve-after", "3s")
    cluster.wait_unschedulable([late], BEHIND)
    cluster.succeed(resident)
    cluster.wait_bound(big)
    assert cluster.bound([late]) == []


def test_reservation_lapses_if_its_room_does_not_come_free(cluster):
    half_fill(cluster)
    cluster.start(*AT_ONCE, "--reservation-timeout", "6s")
    add_reserver(cluster)
    late = add_kept_out(cluster, "late")

    assert cluster.wait_event("ReservationLapsed")["type"] == "Warning"
    cluster.wait_bound([late])
    cluster.wait_status("big", "Waiting", "pods that may never end")
    assert cluster.muster.metric("muster_reservations_lapsed_total") == 1


def test_tree_reserves_and_another_backfills(cluster):
    resident = half_fill(cluster, runtime=HOUR)
    cluster.start(*AT_ONCE)
    big = submit_tree(cluster, tree("big", gang("a", 1), gang("b", 1)))
    cluster.wait_metric("muster_idle_reserved_accelerators", 8)
    add_kept_out(cluster, "late")

    halves = [gang(name, 1, gpu=4, runtime=60) for name in "cd"]
    short = cluster.wait_running(submit_tree(cluster, tree("short", *halves)))
    assert all(record_of(cluster, pod) for pod in short)
    cluster.succeed(resident, *short)
    cluster.wait_bound(big)


@pytest.mark.devices
def test_gang_reserves_devices(cluster):
    devices.add_nodes(cluster, 2, devices.cards(2))
    cluster.start(*AT_ONCE)
    one = devices.asking(cluster, "one", devices.request(1))
    [resident] = cluster.wait_running([cluster.add_pod("resident", spec=one)])
    big = cluster.add_gang("big", 2, spec=devices.asking(cluster, "two", devices.request(2)))
    cluster.wait_status("big", "Waiting", RESERVED)
    assert cluster.muster.metric("muster_idle_reserved_accelerators") == 3

    late = cluster.add_pod("late", spec=one)
    cluster.wait_unschedulable([late], BEHIND)
    cluster.succeed(resident)
    cluster.wait_bound(big)
    assert cluster.bound([late]) == []


def test_each_source_of_a_run_time_allows_backfill(cluster):
    resident = half_fill(cluster, spec={"activeDeadlineSeconds": HOUR})
    cluster.start_controllers("job")
    cluster.start(*AT_ONCE)
    big = add_reserver(cluster)

    def add_job(name, annotations, **spec):
        workload = job(name, 1, gpu=1, group="", min_count="")
        workload["metadata"]["annotations"] = annotations
        workload["spec"]["template"]["metadata"]["annotations"] = {"muster.dev/gang": "true"}
        workload["spec"] |= spec
        return submit(cluster, workload, 1)[0]

    group = objects.pod_group("group", 1)
    group["metadata"]["annotations"] = {MAX_RUNTIME: "5m"}
    cluster.create(group)
    declared = {
        100: cluster.add_pod("deadline", gpu=1, runtime="1d", spec={"activeDeadlineSeconds": 100}),
        200: cluster.add_pod("annotation", gpu=1, runtime="3m20s"),
        300: cluster.add_members("group", 1, gpu=1)[0],
        400: add_job("limited", {}, activeDeadlineSeconds=400),
        500: add_job("annotated", {MAX_RUNTIME: "500"}),
    }
    cluster.wait_running([*declared.values()])
    records = [record_of(cluster, pod) for pod in declared.values()]
    assert [record["until"] - record["at"] for record in records] == [*declared]
    add_kept_out(cluster, "silent")
    add_kept_out(cluster, "slow", runtime="2h")

    cluster.succeed(resident, *declared.values())
    cluster.wait_bound(big)


def test_run_time_that_cannot_be_read_is_named(cluster):
    cluster.add_nodes(1, gpu=8)
    cluster.start()
    complaint = f'{MAX_RUNTIME} must be a duration such as 90m, 2d or 3600, up to 365d, not "soon"'
    lone = cluster.add_pod("lone", gpu=1, runtime="soon")
    members = cluster.add_gang("a", 1, gpu=1, runtime="soon")
    cluster.wait_unschedulable([lone], complaint)
    cluster.wait_status("a", "Invalid", complaint)

    for pod in (lone, *members):
        cluster.api.patch(pod, {"metadata": {"annotations": {MAX_RUNTIME: "1h"}}})
    cluster.wait_bound([lone, *members])


@pytest.mark.parametrize("twist", ["restart", "pause"])
def test_backfilled_gang_that_overruns_is_evicted_whole(cluster, twist):
    resident = half_fill(cluster, runtime=HOUR)
    cluster.add_node("cpu-only")
    cluster.start(*AT_ONCE)
    big = add_reserver(cluster)
    cluster.add_group("liar", 2, "all")
    liar = cluster.add_members("liar", 1, gpu=8, runtime=1)
    liar += cluster.add_members(
        "liar", 1, 1, runtime=1, spec={"nodeSelector": {objects.HOSTNAME: "cpu-only"}}
    )
    cluster.wait_running(liar)
    for pod in liar:
        cluster.api.patch(pod, {"metadata": {"annotations": {MAX_RUNTIME: "1d"}}})

    if twist == "restart":
        cluster.muster.kill()
        cluster.succeed(resident)
        cluster.promises.allow_deletion(*liar)
        cluster.start_muster(*AT_ONCE)
    else:
        control = add_control(cluster, "paused")
        cluster.wait_metric("muster_eviction_mode", 1, mode="paused")
        cluster.succeed(resident)
        cluster.wait_status("big", "Waiting", "evictions are paused")
        cluster.promises.allow_deletion(*liar)
        cluster.api.delete(control)

    wait_evicted(cluster, liar)
    cluster.wait_bound(big)
    cluster.wait_event("Evicted", "overran the run time that it declared")
    cluster.wait_metric("muster_evicted_pods_total", 2, cause="overrun")
    assert "queuedTime" not in cluster.group("liar")["status"]


@pytest.mark.parametrize("restarts", [False, True], ids=["no restart", "restart"])
def test_preempted_gang_keeps_its_age(cluster, restarts):
    cluster.add_nodes(1, gpu=8)
    cluster.start()
    victims = cluster.start_gang("old", 1, "all", gpu=8)
    born = victims[0]["metadata"]["creationTimestamp"]
    cluster.wait(lambda: objects.timestamp() > born, "the next second")
    young = cluster.add_gang("young", 1, gpu=8)
    urgent = preempt(cluster, victims, gpu=8)
    cluster.wait(lambda: cluster.group("old")["status"].get("queuedTime") == born, "the age")
    if restarts:
        cluster.muster.kill()
        cluster.start_muster()

    again = cluster.add_members("old", 1, 1, gpu=8)
    assert cluster.wait_status("old", "Waiting", queuePosition=1)["status"]["queuedTime"] == born
    cluster.wait_status("young", "Waiting", queuePosition=2)
    cluster.succeed(*cluster.wait_running(urgent))
    cluster.wait_bound(again)
    assert cluster.bound(young) == []


def test_status_explain_and_fit_give_position_and_start(cluster):
    resident = half_fill(cluster, runtime="3h")
    free_at = started_at(cluster, resident) + 3 * HOUR
    cluster.start(*AT_ONCE)
    ask = Asker(cluster)
    ask.add_daemon_pod(*AT_ONCE)
    big = add_reserver(cluster, runtime="1h")
    second = cluster.add_gang("second", 2, gpu=8)
    wait_estimate(cluster, "big", free_at, 1)
    wait_estimate(cluster, "second", free_at + HOUR, 2)

    def prospects(item):
        start = item["estimatedStartTime"]
        return item["queuePosition"], start and seconds_of(start), item["reservedPods"]

    assert prospects(ask.item("explain", "big")) == (1, free_at, 2)
    text = ask.run("explain", "big").stdout
    assert re.search(r"^Queue: +position 1\nStart: +in about (3h|17\dm), at 2\S+Z$", text, re.M)
    assert prospects(ask.fit(job("third", 2, gpu=8))) == (3, None, 0)
    assert BEHIND in ask.fit(job("slow", 1, gpu=8))["message"]
    assert ask.fit(job("quick", 1, gpu=8, runtime="1h"))["outlook"] == "Starts"
    assert ask.fit(job("slow", 1, gpu=8), flags=("--max-reservations", "0"))["outlook"] == "Starts"
    listed = cluster.plane.kubectl("get", "podgroups", "-o", "wide", "-n", cluster.namespace)
    assert re.search(r"^second .* 2 +2\S+Z ", listed, re.M)

    cluster.delete(*second)
    assert prospects(ask.fit(job("third", 2, gpu=8))) == (2, free_at + HOUR, 0)
    cluster.delete(*big)


def test_waiting_gang_costs_one_write_of_its_status(cluster, proxy):
    half_fill(cluster, runtime=HOUR)
    for number in range(5):
        cluster.add_gang(f"g{number}", 2, gpu=8, runtime=HOUR)
    cluster.start_muster(proxy=proxy)
    cluster.wait_status("g4", "Waiting", queuePosition=5)

    cluster.add_group("last", 2)
    cluster.add_members("last", 2, gpu=8)
    cluster.wait_status("last", "Waiting", queuePosition=6)
    assert len(proxy.arrivals(r"^PATCH .*/g\d/status")) == 5
    assert len(proxy.arrivals("^PATCH .*/last/status")) <= 2
