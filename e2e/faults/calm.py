"""The time after a storm. No job arrives or ends, so nothing hides what the faults left."""

import time
from collections import defaultdict
from collections.abc import Sequence

from e2e.faults import timeouts
from e2e.faults.checks import CHECKS, Check
from e2e.faults.kinds import Course
from e2e.faults.room import room_beside
from e2e.faults.testbed import Scene


class Calm:
    def __init__(self, scene: Scene, checks: Sequence[Check] = CHECKS) -> None:
        self.longest: dict[str, float] = defaultdict(float)  # that any finding lasted
        self._scene, self._checks = scene, checks

    def settle(self) -> Course:
        """Lasts until no check finds anything. Fails if a finding outlasts its deadline."""
        first_seen: dict[tuple[Check, str], float] = {}
        give_up_at = time.monotonic() + 2 * timeouts.AT_REST
        while True:
            steady, now = self._scene.workload.reconcile(), time.monotonic()
            found = [(check, what) for check in self._checks for what in check.find(self._scene)]
            first_seen = {finding: first_seen.get(finding, now) for finding in found}
            for (check, what), since in first_seen.items():
                self.longest[check.complaint] = max(self.longest[check.complaint], now - since)
                in_time = now - since <= check.deadline and now < give_up_at
                assert in_time, f"{check.complaint} after {now - since:.0f} s: {what}"
            if steady and not found and self._scene.workload.reconcile():
                return
            assert now < give_up_at, "the workload does not come to rest"
            yield

    def probe(self) -> Course:
        """Asks for every free GPU with the lowest priority, which a leaked hold would refuse."""
        scene = self._scene
        room = room_beside(scene.history.lives(), scene.present_nodes())
        wanted = {node: free for node, free in room.items() if free} or {min(room): 0}
        probes = [scene.workload.submit_probe(node, free) for node, free in wanted.items()]
        yield from self.settle()
        for job in probes:
            scene.workload.remove(job)
