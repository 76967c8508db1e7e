"""The life of every pod, as one unbroken watch showed it."""

import bisect
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from e2e.faults.jobs import Job
from e2e.harness import objects
from e2e.harness.api import Object
from e2e.harness.objects import has_ended, is_terminating, name_of, node_of

NEVER = math.inf


@dataclass(eq=False)
class Life:
    """Times are when the watch showed it, so they have the order of the events."""

    job: Job
    index: int
    pod: Object
    created: float
    bound: float = NEVER
    left: float = NEVER  # ended, or began to be deleted
    gone: bool = False
    succeeded: bool = False
    evicted_for: str | None = None  # the reason given, if neither the workload nor a fault did it

    @property
    def name(self) -> str:
        return name_of(self.pod)

    @property
    def node(self) -> str:
        return node_of(self.pod)

    def runs_at(self, moment: float) -> bool:
        return self.bound <= moment < self.left

    def ran_between(self, start: float, end: float) -> bool:
        return self.bound <= end and self.left >= start

    def waits_at(self, moment: float) -> bool:
        return self.created <= moment < min(self.bound, self.left)


@dataclass
class History:
    jobs: dict[str, Job] = field(default_factory=dict)
    by_name: dict[str, Life] = field(default_factory=dict)
    by_job: dict[Job, list[Life]] = field(default_factory=lambda: defaultdict(list))
    deleted_by_us: set[str] = field(default_factory=set)
    away_since: dict[str, float] = field(default_factory=dict)  # the nodes that are lost now
    absences: list[tuple[str, float, float]] = field(default_factory=list)  # and earlier ones
    bindings_sent: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    muster_kills: int = 0
    # When Muster was sent the pods up to a resourceVersion, and when each was seen here.
    shown: list[tuple[float, int]] = field(default_factory=list)
    seen: list[tuple[int, float]] = field(default_factory=list)

    def on_pod(self, before: Object | None, after: Object | None) -> None:
        pod = after or before
        assert pod
        job_name, *numbers = name_of(pod).split("-")
        if job_name not in self.jobs:
            return
        now = time.monotonic()
        self.seen.append((int(pod["metadata"]["resourceVersion"]), now))
        if not before:
            life = Life(self.jobs[job_name], int(numbers[0]), pod, now)
            self.by_name[life.name] = life
            self.by_job[life.job].append(life)
        life = self.by_name[name_of(pod)]
        life.pod, life.gone = pod, after is None
        if node_of(pod):
            life.bound = min(life.bound, now)
        deleted = life.gone or is_terminating(pod)
        if life.left == NEVER and (deleted or has_ended(pod)):
            if deleted and life.name not in self.deleted_by_us:
                life.evicted_for = objects.disruption_of(pod).get("message", "")
            life.succeeded = not deleted and pod["status"]["phase"] == "Succeeded"
            life.left = now

    def musters_view(self, moment: float) -> float:
        """The time here of the newest change of a pod that Muster had been sent by `moment`."""
        version = max((version for at, version in list(self.shown) if at <= moment), default=0)
        known = bisect.bisect_right(self.seen, (version, NEVER))
        return self.seen[known - 1][1] if known else 0

    def was_there(self, node: str, start: float, end: float) -> bool:
        absences = [*self.absences, (node, self.away_since.get(node, NEVER), NEVER)]
        return not any(
            node == name and lost <= end and start <= back for name, lost, back in absences
        )

    def lives(self, since: float = NEVER) -> list[Life]:
        """The pods that had not left by then; by default, those that have not yet."""
        return [life for life in list(self.by_name.values()) if life.left >= since]

    def live_jobs(self, since: float = NEVER) -> list[Job]:
        return list(dict.fromkeys(life.job for life in self.lives(since)))

    def strength(self, job: Job, moment: float) -> int:
        """How many members count towards its minimum."""
        bound = (life for life in self.by_job[job] if life.bound <= moment)
        return sum(life.succeeded or moment < life.left for life in bound)

    def moments(self, job: Job, start: float, end: float) -> Iterator[float]:
        """`start` and each change of the job until `end`, as long as it had a pod."""
        lives = list(self.by_job[job])
        changes = {at for life in lives for at in (life.created, life.bound, life.left)}
        for moment in sorted({start, *(at for at in changes if start < at <= end)}):
            if any(life.created <= moment < life.left for life in lives):
                yield moment

    def is_stranded(self, life: Life) -> bool:
        """It runs, and the rest of the minimum has never been bound with it.

        A sibling that failed or lost its node after this pod was created counts as bound, since
        the news of that loss may have been on its way.
        """

        def counts(sibling: Life) -> bool:
            known_by = life.created if sibling.evicted_for is None else life.bound
            return sibling.bound < NEVER and (sibling.succeeded or sibling.left > known_by)

        together = {sibling.index for sibling in self.by_job[life.job] if counts(sibling)}
        return life.bound < life.left == NEVER and len(together) < life.job.minimum
