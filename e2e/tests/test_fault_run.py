"""A short run of e2e/faults, and proof that each of its checks can fail."""

import dataclasses
import signal
import time

import pytest

from e2e.faults import checks, evictions, kinds
from e2e.faults.calm import Calm
from e2e.faults.jobs import NODES, URGENT, Form, Job
from e2e.faults.run import Run, assert_sound
from e2e.faults.testbed import Scene, Testbed
from e2e.harness import objects
from e2e.harness.verbs import SCRIPTED

PREEMPTED = "preempted by group team/urgent1, of priority 10"
UNDONE = "the rest of its gang could not be bound in time"
RELEASED = "its gang lost a member and was not made whole in 8 s"


def test_every_kind_of_fault_breaks_no_promise(cluster):
    with Testbed(cluster, seed=1) as bed:
        run = Run(bed, seed=1, note=print)
        run.go(faults=len(kinds.DECK), per_storm=len(kinds.DECK))

        assert {strike.kind for strike in run.strikes} == {kind.__name__ for kind in kinds.DECK}
        bed.workload.remove_all()
        cluster.check_at_rest()


class Saboteur(Scene):
    """Does by itself what a faulty scheduler would."""

    def submit(self, name, nodes=(), size=None, **traits):
        """The first members are bound to `nodes`."""
        size = size or len(nodes)
        job = Job(name, Form.POD_GROUP if size > 1 else Form.LONE, size, heals=False, **traits)
        self.workload.submit(job)
        lives = self.history.by_job[job]
        self.cluster.wait(lambda: len(lives) == size, "the pods to be seen")
        for life, node in zip(lives, nodes, strict=False):
            self.cluster.bind_directly(life.name, node)
            self.cluster.wait_running([life.pod])
        return lives

    def evict(self, life, message):
        mark = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
        change = {"status": {"conditions": [mark | {"message": message}]}}
        self.cluster.api.patch(life.pod, change, "status")
        self.cluster.api.delete(life.pod)
        self.cluster.wait(lambda: life.gone, "the deletion to be seen")

    def objections(self, decided=0):
        judged = evictions.judge(self.history, 0, {"urgent1": [decided]})
        return {eviction.first.name: eviction.objection for eviction in judged}

    def assert_caught(self, find, culprit):
        [check] = (check for check in checks.CHECKS if check.find is find)
        self.cluster.wait(lambda: find(self), f"something {check.complaint}")
        with pytest.raises(AssertionError, match=f"{check.complaint} .*{culprit}"):
            list(Calm(self, [dataclasses.replace(check, deadline=0)]).settle())


@pytest.fixture
def scene(cluster):
    cluster.rig.scheduler.kill()
    return Saboteur(cluster, seed=0)


def test_gang_that_stays_partly_bound_is_caught(scene):
    scene.submit("whole1", ["a1", "a2"])
    assert checks.partly_bound(scene) == []
    scene.submit("cut1", ["a3"], size=2)
    scene.assert_caught(checks.partly_bound, "cut1")
    scene.workload.remove_all()


def test_all_gang_that_is_half_evicted_is_caught(scene):
    lives = scene.submit("low1", ["a1", "a2"], goes_whole=True)
    scene.submit("urgent1", size=1, priority=URGENT[0])
    scene.evict(lives[0], PREEMPTED)
    scene.assert_caught(checks.half_evicted, "low1")
    scene.workload.remove_all()


def test_all_gang_that_stays_broken_is_caught(scene):
    lives = scene.submit("low1", ["a1", "a2"], goes_whole=True)
    scene.cluster.kubelet.end("Failed", lives[0].pod)
    scene.assert_caught(checks.broken, "low1")


def test_job_that_could_start_and_does_not_is_caught(scene):
    scene.submit("low1", NODES[1:])
    scene.submit("low2", size=2)
    assert checks.not_started(scene) == []
    scene.submit("urgent1", size=2, priority=URGENT[0])
    scene.assert_caught(checks.not_started, "urgent1")


@pytest.mark.parametrize(
    ("find", "change"),
    [
        (checks.nominated, {"status": {"nominatedNodeName": "a1"}}),
        (checks.marked, {"metadata": {"annotations": {objects.EVICTION: "{}"}}}),
    ],
    ids=["nomination", "mark"],
)
def test_what_is_left_on_a_pod_is_caught(scene, find, change):
    [life] = scene.submit("low1", size=1)
    scene.cluster.api.patch(life.pod, change, "status")
    scene.assert_caught(find, "low1")


def test_hold_and_parked_call_are_caught_and_so_is_room_that_is_kept_from_a_probe(scene):
    cluster = scene.cluster
    cluster.start("--placement-timeout=3m")
    members = cluster.add_gang("hoard", 2, gpu=8, scheduler=SCRIPTED)
    call = cluster.verbs.schedule(members[0], NODES)
    cluster.wait_parked(1)
    scene.assert_caught(checks.held, "2 holds")
    assert "1 parked calls" in checks.held(scene)

    probes = [scene.workload.submit_probe(node, 8) for node in NODES]
    cluster.wait(lambda: all(scene.history.by_job[job] for job in probes), "the probes")
    cluster.wait(lambda: len(checks.not_started(scene)) == 2, "all other probes to start")
    scene.assert_caught(checks.not_started, "probe")
    cluster.delete(*members)
    assert call.error()


def test_crash_is_caught(scene):
    muster = scene.cluster.muster
    scene.cluster.start_muster()
    assert_sound(scene)
    muster.process.send_signal(signal.SIGABRT)
    scene.cluster.wait(lambda: not muster.running, "Muster to end")
    with pytest.raises(AssertionError, match="Muster ended by itself"):
        assert_sound(scene)
    muster.runs.clear()


@pytest.mark.parametrize(
    ("free_nodes", "urgent", "victims", "objection"),
    [
        (0, {"size": 2}, 2, ""),
        (1, {"size": 2}, 1, ""),
        (2, {"size": 2}, 1, "urgent1 fitted without it"),
        (0, {"size": 2}, 3, "urgent1 fitted without it"),
        (0, {"size": 5, "one_rack": True}, 1, "urgent1 could not fit even so"),
        (1, {"nodes": NODES[-1:]}, 1, "urgent1 lacked no member"),
    ],
    ids=["needed", "needed beside free room", "had room", "one too many", "hopeless", "running"],
)
def test_needless_preemption_is_caught(scene, free_nodes, urgent, victims, objection):
    lives = scene.submit("low1", NODES[: len(NODES) - free_nodes])
    scene.submit("urgent1", priority=URGENT[0], **urgent)
    decided = time.monotonic()
    scene.history.shown.append((0, scene.history.seen[-1][0]))
    for life in lives[:victims]:
        scene.evict(life, PREEMPTED)
    assert set(scene.objections(decided).values()) == {objection}


def test_preemption_is_not_blamed_for_room_that_a_rival_may_hold(scene):
    lives = scene.submit("low1", NODES[1:])
    scene.submit("rival1", size=1, priority=URGENT[0])
    scene.submit("urgent1", size=1, priority=URGENT[0])
    decided = time.monotonic()
    scene.evict(lives[0], PREEMPTED)
    assert scene.objections(decided) == {lives[0].name: ""}


@pytest.mark.parametrize(
    ("traits", "message", "objection"),
    [
        ({"priority": URGENT[0]}, PREEMPTED, "urgent1 has no higher priority"),
        ({}, UNDONE, "its commit was complete"),
        ({"size": 3}, UNDONE, "its commit had time left"),
        ({}, RELEASED, "its gang may run in part"),
        ({"goes_whole": True}, RELEASED, "its gang had not been broken for the recovery timeout"),
        ({}, "no reason", "its reason is 'no reason'"),
    ],
    ids=["equal priority", "undo", "early undo", "single", "early release", "unknown"],
)
def test_deletion_without_cause_is_caught(scene, traits, message, objection):
    lives = scene.submit("victim1", ["a1", "a2"], **traits)
    scene.submit("urgent1", size=1, priority=URGENT[0])
    scene.submit("bystander1", size=1, priority=URGENT[1])
    scene.evict(lives[0], message)
    assert scene.objections() == {lives[0].name: objection}
    scene.workload.remove_all()
