"""Storms of overlapping faults, each followed by a calm in which everything is checked."""

import itertools
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from e2e.faults import checks, evictions, kinds
from e2e.faults.calm import Calm
from e2e.faults.jobs import URGENT
from e2e.faults.kinds import Course, Kind
from e2e.faults.testbed import Scene, Testbed
from e2e.harness.proxy import binding_of, deletion_of

_TICK_SECONDS = 0.04
_MOST_AT_ONCE = 3
_LONGEST_AMBUSH_SECONDS = 3
# Member 0 gets through, so a fault finds the gang cut in two.
_LATER_MEMBER = r"\w+-[1-9]-\d+"
_AIMS = {"commit": binding_of(_LATER_MEMBER), "eviction": deletion_of(_LATER_MEMBER)}


@dataclass
class Strike:
    kind: str
    in_commit: bool
    in_eviction: bool
    in_other_fault: bool


def assert_sound(scene: Scene) -> None:
    """What must hold at every moment."""
    assert not scene.cluster.promises.broken, "; ".join(scene.cluster.promises.broken)
    runs = scene.cluster.muster.runs
    ended = [run for run in runs if not run.running]
    if any(run.crashed for run in ended) or len(ended) > scene.history.muster_kills:
        raise AssertionError(f"Muster ended by itself:\n{ended[-1].log_tail()}")


class Run:
    def __init__(self, bed: Testbed, seed: int, note: Callable[[str], None]) -> None:
        self.strikes: list[Strike] = []
        self.evictions: list[evictions.Eviction] = []
        self.calm = Calm(bed)
        self.calms = 0
        self._bed, self._seed, self._note = bed, seed, note
        self._dice = random.Random(f"storms {seed}")
        self._kinds = kinds.deal(random.Random(f"deck {seed}"))
        self._active: dict[Kind, Course] = {}
        self._at_rest_since = time.monotonic()

    def go(self, faults: int, per_storm: int) -> None:
        """Raises AssertionError at the first broken promise."""
        while left := faults - len(self.strikes):
            self._drive(self._storm(min(left, per_storm)), working=True)
            self._drive(kinds.until(self._bed.muster_is_ready, "Muster to be ready"))
            self._note("calm")
            self._drive(self.calm.settle())
            at_rest_since = time.monotonic()
            self._drive(self.calm.probe())
            self._judge_evictions(at_rest_since)
            self.calms += 1
            self._note(f"at rest after {len(self.strikes)} faults")

    def _drive(self, course: Course, working: bool = False) -> None:
        last = time.monotonic()
        for _ in course:
            time.sleep(_TICK_SECONDS if working else 3 * _TICK_SECONDS)
            now = time.monotonic()
            if working:
                self._bed.workload.live(now - last)
                self._bed.workload.reconcile()
            last = now
            kinds.collect_orphans(self._bed)
            for kind in list(self._active):
                self._advance(kind)
            assert_sound(self._bed)

    def _advance(self, kind: Kind) -> None:
        try:
            next(self._active[kind])
        except StopIteration:
            del self._active[kind]
            self._note(f"{kind.__name__} is over")

    def _storm(self, faults: int) -> Course:
        for node in sorted(self._bed.history.away_since):
            self._bed.restore_node(node)
        yield from kinds.pause(1.5)
        for kind in itertools.islice(self._kinds, faults):
            while kind in self._active or len(self._active) >= _MOST_AT_ONCE:
                yield
            yield from self._aim_and_strike(kind)
            yield from kinds.pause(self._dice.uniform(0, 1.5))
        while self._active:
            yield

    def _aim_and_strike(self, kind: Kind) -> Course:
        aim = self._dice.choice(("commit", "commit", "eviction", "eviction", ""))
        priority = self._dice.choice(URGENT)
        if not aim:
            self._strike(kind, "")
            return
        ambush = self._bed.proxy.ambush(_AIMS[aim])
        if aim == "commit":
            self._bed.workload.finish_one()
        self._bed.workload.submit_random(priority, gang=True)
        for _ in kinds.pause(_LONGEST_AMBUSH_SECONDS):
            sprung = ambush.sprung
            yield  # once more after it has sprung, for the first member's write to land
            if sprung:
                break
        self._strike(kind, aim if ambush.sprung else "")
        # What a killed Muster had sent may or may not arrive.
        ambush.drops = self._dice.random() < 0.75 and not self._bed.cluster.muster.running
        ambush.lifted.set()

    def _strike(self, kind: Kind, caught: str) -> None:
        bed = self._bed
        in_commit = caught == "commit" or bool(checks.partly_bound(bed))
        in_eviction = caught == "eviction" or bool(checks.half_evicted(bed))
        strike = Strike(kind.__name__, in_commit, in_eviction, bool(self._active))
        self.strikes.append(strike)
        during = " in a commit" * in_commit + " in an eviction" * in_eviction
        self._note(f"fault {len(self.strikes)}: {strike.kind}{during}")
        self._active[kind] = kind(bed, random.Random(f"fault {len(self.strikes)} {self._seed}"))
        self._advance(kind)

    def _judge_evictions(self, until: float) -> None:
        decisions = evictions.decisions_in(self._bed.cluster.muster.runs)
        judged = evictions.judge(self._bed.history, self._at_rest_since, decisions)
        needless = [f"{e.first.name}: {e.objection}" for e in judged if e.objection]
        assert not needless, f"evicted without need: {'; '.join(needless)}"
        self.evictions += [eviction for eviction in judged if eviction.at < until]
        self._at_rest_since = until
