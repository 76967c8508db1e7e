"""Users who submit and cancel jobs, and a job controller that replaces lost members."""

import contextlib
import itertools
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from e2e.faults.history import NEVER, History, Life
from e2e.faults.jobs import GPUS_PER_NODE, LOW, NODES, URGENT, Form, Job, random_job
from e2e.harness import trees
from e2e.harness.api import ApiError, Object
from e2e.harness.cluster import Cluster
from e2e.harness.objects import is_terminating, name_of
from e2e.harness.view import groups_in

# Of the cluster's GPUs, asked for by jobs of low priority.
_LOAD = 1.15
_CANCEL_AFTER_SECONDS = 25
_SECONDS_BETWEEN_URGENT_JOBS = 6
_SECONDS_BETWEEN_FAILURES = 4


@dataclass
class _Progress:
    pods: dict[int, Object] = field(default_factory=dict)  # the latest of each index
    attempts: Iterator[int] = field(default_factory=itertools.count)
    ran_seconds: float = 0
    waited_seconds: float = 0


@contextlib.contextmanager
def unless_overtaken() -> Iterator[None]:
    """For a write to a pod that may have gone or ended meanwhile."""
    try:
        yield
    except ApiError as error:
        if error.status not in (404, 409, 422):
            raise


class Workload:
    def __init__(self, cluster: Cluster, history: History, dice: random.Random) -> None:
        self.counts: Counter[str] = Counter()
        self._cluster, self._history, self._dice = cluster, history, dice
        self._classes = {LOW: ""} | {p: cluster.priority_class(p) for p in URGENT}
        self._numbers = itertools.count(1)
        self._active: dict[Job, _Progress] = {}
        self._lingering: set[str] = set()

    def submit(self, job: Job) -> None:
        self._history.jobs[job.name] = job
        self._active[job] = _Progress()
        if groups := job.groups():
            trees.declare(self._cluster, groups)
        for index in range(job.size):
            self._create(job, index)

    def submit_random(self, priority: int, gang: bool = False) -> None:
        self.submit(random_job(self._dice, next(self._numbers), priority, gang))
        self.counts["submitted"] += 1

    def submit_probe(self, node: str, gpus: int) -> Job:
        job = Job(f"probe{next(self._numbers)}", Form.LONE, gpus=gpus, node=node)
        self.submit(job)
        return job

    def remove(self, job: Job) -> None:
        pods = {name_of(pod): pod for pod in self._active.pop(job).pods.values()}
        pods |= {life.name: life.pod for life in list(self._history.by_job[job])}
        self.delete(*pods.values())
        if root := job.groups():
            named = [(root, "compositepodgroups")] if root.children else []
            for group, resource in named + [(leaf, "podgroups") for leaf in root.leaves()]:
                path = f"{groups_in(self._cluster.namespace, resource)}/{group.name}"
                self._cluster.api.request("DELETE", path)

    def remove_all(self) -> None:
        for job in list(self._active):
            self.remove(job)

    def delete(self, *pods: Object) -> None:
        for pod in pods:
            self._history.deleted_by_us.add(name_of(pod))
            with unless_overtaken():
                self._cluster.api.delete(pod)

    def finish_one(self) -> None:
        """Ends a running job before its time."""
        if running := [job for job in self._active if self._is_whole(job)]:
            self._finish(self._dice.choice(running))

    def live(self, seconds: float) -> None:
        """Lets that much time pass, in which jobs arrive, fail, finish and are cancelled."""
        for job, progress in list(self._active.items()):
            if not self._is_seen(job):
                continue
            whole = self._is_whole(job)
            progress.ran_seconds += seconds * whole
            progress.waited_seconds += seconds * (not whole)
            if whole and progress.ran_seconds > job.run_seconds:
                self._finish(job)
            elif progress.waited_seconds > _CANCEL_AFTER_SECONDS:
                self.remove(job)
                self.counts["cancelled"] += 1
        asked = sum(job.size * job.gpus for job in self._active if job.priority == LOW)
        if asked < _LOAD * len(NODES) * GPUS_PER_NODE:
            self.submit_random(LOW)
        if self._dice.random() < seconds / _SECONDS_BETWEEN_URGENT_JOBS:
            self.submit_random(self._dice.choice(URGENT))
        if self._dice.random() < seconds / _SECONDS_BETWEEN_FAILURES:
            self._fail_a_member()

    def reconcile(self) -> bool:
        """Replaces lost members, and lets deleted ones go. Returns whether all that is done."""
        steady = True
        for job, progress in self._active.items():
            for index, pod in list(progress.pods.items()):
                life = self._history.by_name.get(name_of(pod))
                if life and life.left == NEVER:
                    continue
                leaving = not life or (is_terminating(life.pod) and not life.gone)
                steady &= not leaving and not job.heals
                if life and leaving:
                    self._let_go(life)
                elif life and job.heals:
                    self._create(job, index)
                    self.counts["replaced"] += 1
        return steady

    def _create(self, job: Job, index: int) -> None:
        progress = self._active[job]
        pod = job.pod(index, next(progress.attempts), self._classes[job.priority])
        progress.pods[index] = self._cluster.create(pod)
        if job.grace_seconds:
            self._cluster.kubelet.linger(progress.pods[index])
            self._lingering.add(name_of(pod))

    def _let_go(self, life: Life) -> None:
        if life.name in self._lingering and time.monotonic() > life.left + life.job.grace_seconds:
            self._lingering.remove(life.name)
            self.delete(life.pod)

    def _is_seen(self, job: Job) -> bool:
        pods = self._active[job].pods.values()
        return all(name_of(pod) in self._history.by_name for pod in pods)

    def _is_whole(self, job: Job) -> bool:
        return self._is_seen(job) and self._history.strength(job, time.monotonic()) >= job.minimum

    def _finish(self, job: Job) -> None:
        for life in list(self._history.by_job[job]):
            if life.runs_at(time.monotonic()):
                with unless_overtaken():
                    self._cluster.succeed(life.pod)
        self.remove(job)
        self.counts["finished"] += 1

    def _fail_a_member(self) -> None:
        """The pod stays, as a Job's would."""
        if running := [life for life in self._history.lives() if life.bound < NEVER]:
            with unless_overtaken():
                self._cluster.kubelet.end("Failed", self._dice.choice(running).pod)
            self.counts["failed"] += 1
