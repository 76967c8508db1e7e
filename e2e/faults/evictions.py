"""Judges each deletion that neither the workload nor a fault made.

Muster may decide on a view that lags, and nobody outside sees its holds. So a preemption is
needless only if it was so on every view that Muster can have had. Its log says when it decided,
and the proxy what it had been sent by then.
"""

import itertools
import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from e2e.faults import timeouts
from e2e.faults.history import NEVER, History, Life
from e2e.faults.jobs import NODES, Job
from e2e.faults.room import racks_of, room_beside, seats
from e2e.harness.promises import UNDO_MESSAGE
from e2e.harness.workspace import Process

_PREEMPTOR = re.compile(r"preempted by (?:group|pod) [^/]+/([a-z]+\d+)")
_RELEASE_MESSAGE = "was not made whole"
# For Muster to read what it was sent, and for the proxy to note what passes.
_READING_SECONDS = 1
_WRITING_SECONDS = 0.2
# By which the watch here may be late, and so make a wait look shorter.
_LAG_SECONDS = 3


@dataclass(eq=False)
class Eviction:
    """One victim unit: a pod, or the pods of an `all` job that ran when its first was deleted."""

    pods: list[Life]
    cause: str
    preemptor: Job | None
    objection: str = ""
    proven: bool = False  # the preemptor fits with this decision's victims gone, on every view

    @property
    def first(self) -> Life:
        return self.pods[0]

    @property
    def at(self) -> float:
        return self.first.left


def decisions_in(runs: Iterable[Process]) -> dict[str, list[float]]:
    """When Muster decided to preempt for each job, on the monotonic clock."""
    found = defaultdict(list)
    offset = time.monotonic() - time.time()
    for line in (line for run in runs for line in run.log().splitlines()):
        if '"msg":"preempting"' in line:
            record = json.loads(line)
            job = (record.get("group") or record["pod"]).partition("-")[0]
            found[job].append(datetime.fromisoformat(record["time"]).timestamp() + offset)
    return found


def judge(history: History, since: float, decisions: Mapping[str, list[float]]) -> list[Eviction]:
    """The evictions after `since`, when the cluster was at rest."""
    evictions = list(_units(history, since))
    for eviction in evictions:
        if eviction.preemptor:
            fellows = [other for other in evictions if other.preemptor is eviction.preemptor]
            decided = [at for at in decisions.get(eviction.preemptor.name, ()) if at >= since]
            _judge_preemption(history, eviction, fellows, decided)
        elif eviction.cause == "undo":
            eviction.objection = _objection_to_undo(history, eviction.first)
        elif eviction.cause == "release":
            eviction.objection = _objection_to_release(history, eviction.first)
        else:
            eviction.objection = f"its reason is {eviction.first.evicted_for!r}"
    return evictions


def _units(history: History, since: float) -> Iterator[Eviction]:
    victims = [life for life in history.lives(since) if life.evicted_for is not None]
    taken: set[Life] = set()
    for life in sorted(victims, key=lambda life: life.left):
        if life in taken:
            continue
        reason = life.evicted_for or ""
        named = _PREEMPTOR.match(reason)
        causes = {"preemption": named, "undo": UNDO_MESSAGE in reason}
        causes["release"] = _RELEASE_MESSAGE in reason
        cause = next((cause for cause, given in causes.items() if given), "unknown")
        pods = [life]
        if life.job.goes_whole and cause != "undo":
            pods += [other for other in history.by_job[life.job] if other.runs_at(life.left)]
        taken.update(pods)
        yield Eviction(pods, cause, history.jobs.get(named[1]) if named else None)


def _objection_to_undo(history: History, life: Life) -> str:
    job = life.job
    moments = history.moments(job, life.bound, life.left)
    if any(history.strength(job, moment) >= job.minimum for moment in moments):
        return "its commit was complete"
    if life.left - history.by_job[job][0].created < timeouts.COMMIT - _LAG_SECONDS:
        return "its commit had time left"
    return ""


def _objection_to_release(history: History, life: Life) -> str:
    job = life.job
    if not job.goes_whole:
        return "its gang may run in part"
    start = life.left - timeouts.RECOVERY + _LAG_SECONDS
    moments = history.moments(job, start, life.left)
    if any(history.strength(job, moment) >= job.minimum for moment in moments):
        return "its gang had not been broken for the recovery timeout"
    return ""


def _judge_preemption(
    history: History, eviction: Eviction, fellows: list[Eviction], decided: list[float]
) -> None:
    """Any earlier decision for the preemptor may be the one that it came of."""
    job = eviction.preemptor
    assert job
    if eviction.first.job.priority >= job.priority:
        eviction.objection = f"{job.name} has no higher priority"
        return
    eviction.objection = f"nothing was decided for {job.name}"
    for at, next_at in itertools.pairwise([*decided, NEVER]):
        if eviction.objection and at <= eviction.at:
            outlook = _Outlook(history, job, at)
            others = [o for o in fellows if o is not eviction and at <= o.at < next_at]
            eviction.objection = outlook.objection(others)
            eviction.proven = outlook.surely_fits_without([eviction, *others])


class _Outlook:
    """Every view that Muster can have had when it decided to preempt for a job."""

    def __init__(self, history: History, job: Job, decided: float) -> None:
        self._history, self._job = history, job
        self._start = start = history.musters_view(decided - _READING_SECONDS)
        self._end = end = max(decided, history.musters_view(decided + _WRITING_SECONDS))
        moments = list(history.moments(job, start, end))
        # A watch keeps its order, so whoever has seen the preemptor has seen all before it.
        waits = [at for at in moments if any(life.waits_at(at) for life in history.by_job[job])]
        self._needs = [
            need for at in waits if (need := job.minimum - history.strength(job, at)) > 0
        ]
        self._start = start = min(waits, default=start)
        self._ran = [life for life in history.lives(start) if life.ran_between(start, end)]

    def objection(self, other_victims: list[Eviction]) -> str:
        job = self._job
        if not self._needs:
            return f"{job.name} lacked no member"
        lasting = (life for life in self._ran if all(map(life.runs_at, (self._start, self._end))))
        immovable = (life for life in lasting if life.job.priority >= job.priority)
        if seats(job, room_beside(immovable, NODES)) < min(self._needs):
            return f"{job.name} could not fit even so"
        return f"{job.name} fitted without it" if self.surely_fits_without(other_victims) else ""

    def surely_fits_without(self, victims: list[Eviction]) -> bool:
        sure_by = self._start - timeouts.STALE_NODE
        nodes = [node for node in NODES if self._history.was_there(node, sure_by, self._end)]
        freed = {life for victim in victims for life in victim.pods}
        room = room_beside((life for life in self._ran if life not in freed), nodes)
        racks = racks_of(life for life in self._ran if life.job is self._job)
        found = seats(self._job, room, racks) - self._seats_of_rivals()
        return found >= max(self._needs, default=NEVER)

    def _seats_of_rivals(self) -> int:
        """The most that room held for other jobs can have cost the preemptor."""
        history, total = self._history, 0
        for other in history.live_jobs(self._start):
            if other is not self._job and not other.is_hopeless and self._may_hold(other):
                moments = history.moments(other, self._start, self._end)
                fewest = min((history.strength(other, at) for at in moments), default=other.size)
                total += (other.size - fewest) * math.ceil(other.gpus / self._job.gpus)
        return total

    def _may_hold(self, other: Job) -> bool:
        """A lower priority gives up its room, unless its Bindings have gone out."""

        def is_in_doubt(life: Life) -> bool:
            sent = self._history.bindings_sent.get(life.name, ())
            tries = sum(at <= self._end + _WRITING_SECONDS for at in sent)
            return min(life.bound, life.left) >= self._start and tries > (life.bound <= self._end)

        lives = self._history.by_job[other]
        return other.priority >= self._job.priority or any(map(is_in_doubt, lives))
