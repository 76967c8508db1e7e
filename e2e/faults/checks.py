"""What must come true once faults stop. Each check lists what is still wrong."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from e2e.faults import timeouts
from e2e.faults.history import NEVER
from e2e.faults.jobs import Job
from e2e.faults.room import racks_of, room_beside, seats
from e2e.faults.testbed import Scene
from e2e.harness import objects


def partly_bound(scene: Scene) -> list[str]:
    return [life.name for life in scene.history.lives() if scene.history.is_stranded(life)]


def half_evicted(scene: Scene) -> list[str]:
    return scene.cluster.promises.half_evicted()


def broken(scene: Scene) -> list[str]:
    """The `all` jobs that run below their minimum, where the cluster shows that it was a loss."""
    history, now = scene.history, time.monotonic()

    def is_broken(job: Job) -> bool:
        lives = [life for life in history.by_job[job] if not life.gone]
        running = [life for life in lives if life.runs_at(now)]
        if not job.goes_whole or not 0 < len(running) < job.minimum:
            return False
        last_start = max(life.bound for life in running)
        ends = [
            life.left for life in lives if life.bound < NEVER and last_start < life.left < NEVER
        ]
        # A surplus member that failed is no evidence of a later loss.
        failed = sum(history.strength(job, end) < job.minimum for end in ends)
        recorded = any("lostAt" in objects.commit_of(life.pod) for life in running)
        return recorded or len(running) + failed >= job.minimum

    return [job.name for job in history.live_jobs() if is_broken(job)]


def not_started(scene: Scene) -> list[str]:
    """The jobs with waiting pods that fit, if need be in the place of lower priorities."""
    history, now = scene.history, time.monotonic()
    running = [life for life in history.lives() if life.runs_at(now)]

    def could_start(job: Job) -> bool:
        need = job.minimum - history.strength(job, now)
        if sum(life.waits_at(now) for life in history.by_job[job]) < max(need, 1):
            return False
        staying = [life for life in running if need <= 0 or life.job.priority >= job.priority]
        racks = racks_of(life for life in running if life.job is job)
        room = room_beside(staying, scene.present_nodes())
        return job.gpus == 0 or seats(job, room, racks) >= max(need, 1)

    return [job.name for job in history.live_jobs() if could_start(job)]


def nominated(scene: Scene) -> list[str]:
    waiting = [life for life in scene.history.lives() if life.bound == NEVER]
    return [life.name for life in waiting if objects.nomination_of(life.pod)]


def marked(scene: Scene) -> list[str]:
    lives = scene.history.lives()
    return [life.name for life in lives if objects.annotation(life.pod, objects.EVICTION)]


def held(scene: Scene) -> list[str]:
    """By Muster's own account. The probes at the end of a calm do not take its word."""
    muster = scene.cluster.muster
    counts = {"holds": muster.held(), "parked calls": muster.parked()}
    return [f"{count:g} {what}" for what, count in counts.items() if count]


@dataclass(frozen=True)
class Check:
    complaint: str
    find: Callable[[Scene], list[str]]
    deadline: float


CHECKS = (
    Check("bound without their gang", partly_bound, timeouts.WHOLE_OR_NOTHING),
    Check("half evicted", half_evicted, timeouts.ALL_EVICTED),
    Check("neither repaired nor released", broken, timeouts.REPAIRED_OR_RELEASED),
    Check("fit but do not start", not_started, timeouts.AT_REST),
    Check("left nominated", nominated, timeouts.AT_REST),
    Check("left marked for eviction", marked, timeouts.AT_REST),
    Check("left in Muster", held, timeouts.AT_REST),
)
