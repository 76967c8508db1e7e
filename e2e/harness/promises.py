"""Checks Muster's promises after every watch event, from outside and with its own arithmetic."""

import json
import math
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from e2e.harness import allocations, dialects, objects
from e2e.harness.api import Api, Object
from e2e.harness.objects import has_ended, is_terminating, name_of, node_of, uid_of
from e2e.harness.view import NODES, groups_in

# The default commit timeout, and time to undo the commit.
LONGEST_PARTLY_BOUND_SECONDS = 75
DEEPEST_TREE = 4
OVERRUN_GRACE_SECONDS = 10
UNDO_MESSAGE = "could not be bound in time"


@dataclass(eq=False)
class _Gang:
    """A composite is one too. Its minimum counts children, and `running` covers all below it."""

    namespace: str
    name: str
    composite: bool
    minimum: int | None = None  # None while neither an object nor an annotation states it
    has_object: bool = False
    goes_whole: bool = False  # its disruption mode is all
    keeps_minimum: bool = False  # its disruption mode is elastic
    topology: str = ""
    parent: "_Gang | None" = None
    children: set["_Gang"] = field(default_factory=set)
    running: dict[str, str] = field(default_factory=dict)  # each one's node
    doomed: set[str] = field(default_factory=set)  # running when a sibling was evicted
    members_ever: set[str] = field(default_factory=set)
    counting: set[str] = field(default_factory=set)  # bound, and running or succeeded
    has_succeeded: bool = False  # which outlasts its pods
    without_quorum: set[str] = field(default_factory=set)  # bound since it last had a quorum
    short_since: float = 0

    def lineage(self) -> list["_Gang"]:
        """Itself first. Ends one beyond the deepest tree, as in a cycle."""
        line = [self]
        while line[-1].parent and len(line) <= DEEPEST_TREE:
            line.append(line[-1].parent)
        return line

    def is_complete(self, levels: int = DEEPEST_TREE) -> bool:
        """Enough pods have existed for it to start."""
        if self.minimum is None or levels == 0:
            return False
        if self.composite:
            return sum(child.is_complete(levels - 1) for child in self.children) >= self.minimum
        return len(self.members_ever) >= self.minimum

    def has_quorum(self, levels: int = DEEPEST_TREE) -> bool:
        if self.minimum is None or levels == 0:
            return False
        if self.composite:
            whole = [c for c in self.children if c.has_succeeded or c.has_quorum(levels - 1)]
            return len(whole) >= self.minimum
        return len(self.counting) >= self.minimum

    def objection(self) -> str:
        """Why none of its members should have been bound yet, if anything."""
        if len(self.lineage()) > DEEPEST_TREE:
            return "in a tree that is too deep"
        if not self.is_complete():
            return "before its gang was complete"
        if not all(above.is_complete() for above in self.lineage()):
            return "before its tree was complete"
        return ""


class Promises:
    """Feed it the events of the views; `broken` then lists every breach.

    A pod that is created on a node is scenery: only what a scheduler binds is judged.
    """

    def __init__(self, api: Api) -> None:
        self.broken: list[str] = []
        self.longest_partly_bound_seconds: float = LONGEST_PARTLY_BOUND_SECONDS
        self._api = api
        self._lock = threading.Lock()
        self._allocatable: dict[str, dict[str, str]] = {}
        self._labels: dict[str, dict[str, str]] = {}
        self._occupants: dict[str, dict[str, Object]] = defaultdict(dict)
        self._gangs: dict[tuple[str, str, bool], _Gang] = {}
        self._short: list[_Gang] = []
        self._may_go: set[str] = set()
        self._gone: set[str] = set()
        self._highest_pending = -math.inf
        self._backfilled_until: dict[str, int] = {}

    def allow_deletion(self, *pods: Object) -> None:
        self._may_go.update(map(uid_of, pods))

    def partly_bound(self) -> list[str]:
        """The gangs with members that were bound, and still run, without their quorum."""
        with self._lock:
            return [gang.name for gang in self._short]

    def half_evicted(self) -> list[str]:
        """The groups that had to go whole once a member was evicted, and still run in part."""
        with self._lock:
            return [gang.name for gang in self._gangs.values() if gang.doomed & {*gang.running}]

    def missing_members(self) -> int:
        """How many members the gangs and trees that are running lack."""
        with self._lock:
            leaves = [gang for gang in self._gangs.values() if not gang.composite]
            running = [gang for gang in leaves if gang.lineage()[-1].running]
            return sum(max(0, (gang.minimum or 0) - len(gang.counting)) for gang in running)

    def on_node(self, before: Object | None, node: Object | None) -> None:
        if node:
            self._allocatable[name_of(node)] = node["status"]["allocatable"]
            self._labels[name_of(node)] = node["metadata"].get("labels", {})
        elif before:
            self._labels.pop(name_of(before), None)

    def on_group(self, _: Object | None, group: Object | None) -> None:
        if group:
            with self._lock:
                self._note_group(group)

    def on_pod(self, before: Object | None, after: Object | None) -> None:
        pod = after or before
        assert pod
        gone = after is None
        just_bound = bool(before and node_of(pod) and not node_of(before))
        with self._lock:
            if not node_of(pod):
                self._highest_pending = max(self._highest_pending, pod["spec"]["priority"])
            just_deleted = (gone or is_terminating(pod)) and uid_of(pod) not in self._gone
            gang = self._gang_of(pod, afresh=not before or just_bound or just_deleted)
            if just_deleted:
                self._check_deletion(pod, gang)
            if gone or has_ended(pod):
                self._occupants[node_of(pod)].pop(uid_of(pod), None)
            elif node_of(pod):
                self._occupants[node_of(pod)][uid_of(pod)] = pod
            if just_bound:
                self._check_room(pod)
                self._check_claims(pod)
                if record := objects.annotation(pod, objects.BACKFILL):
                    self._backfilled_until[uid_of(pod)] = json.loads(record)["until"]
            if gang:
                self._track_member(gang, pod, gone, just_bound)

    def _gang(self, namespace: str, name: str, composite: bool = False) -> _Gang:
        key = (namespace, name, composite)
        return self._gangs.setdefault(key, _Gang(*key))

    def _gang_of(self, pod: Object, afresh: bool) -> _Gang | None:
        namespace = pod["metadata"]["namespace"]
        if objects.group_of(pod):
            return self._gang(namespace, objects.group_of(pod))
        group = dialects.group_of(self._api, pod)
        if not group:
            return None
        gang = self._gang(namespace, group.name)
        if afresh:
            self._note_demands(gang, group.read(), objects.annotation(pod, objects.DISRUPTION_MODE))
        return gang

    def _note_demands(self, gang: _Gang, demands: dialects.Demands, pods_mode: str = "") -> None:
        """What was known of an object that has gone stays."""
        if demands.minimum is None:
            return
        mode = demands.mode or pods_mode or ("single" if gang.composite else "elastic")
        gang.minimum, gang.has_object = demands.minimum, True
        gang.goes_whole, gang.keeps_minimum = mode == "all", mode == "elastic"
        gang.topology = demands.topology or gang.topology
        if demands.parent:
            gang.parent = self._gang(gang.namespace, demands.parent.name, composite=True)
            gang.parent.children.add(gang)
            if len(gang.lineage()) <= DEEPEST_TREE:
                self._note_demands(gang.parent, demands.parent.read())

    def _note_group(self, group: Object) -> None:
        namespace, spec = group["metadata"]["namespace"], group["spec"]
        gang = self._gang(namespace, name_of(group), group["kind"] == "CompositePodGroup")
        gang.minimum, gang.has_object = objects.minimum_in(spec["schedulingPolicy"]), True
        gang.goes_whole = "all" in spec.get("disruptionMode", {})
        for level in spec.get("schedulingConstraints", {}).get("topology", []):
            gang.topology = level["key"]
        if gang.parent:
            gang.parent.children.discard(gang)
        parent = spec.get("parentCompositePodGroupName")
        gang.parent = self._gang(namespace, parent, composite=True) if parent else None
        if gang.parent:
            gang.parent.children.add(gang)
        for above in gang.lineage():
            above.running |= gang.running
            self._check_quorum(above)

    def _check_deletion(self, pod: Object, gang: _Gang | None) -> None:
        self._gone.add(uid_of(pod))
        if uid_of(pod) not in self._may_go:
            self.broken.append(f"pod {name_of(pod)} was deleted unexpectedly")
        disruption = objects.disruption_of(pod)
        if disruption.get("reason") != "PreemptionByScheduler":
            return
        # A release and an undo give the same reason, and need no preemptor.
        preempted = "preempt" in disruption.get("message", "").lower()
        if preempted and pod["spec"]["priority"] >= self._highest_pending:
            self.broken.append(f"pod {name_of(pod)} was preempted for no higher priority")
        overran = "overran" in disruption.get("message", "")
        if overran and not self._goes_with_an_overrun(pod, gang):
            self.broken.append(f"pod {name_of(pod)} was evicted for an overrun that was none")
        if overran and pod["spec"]["priority"] > self._highest_pending:
            self.broken.append(f"pod {name_of(pod)} was evicted for a lower priority")
        if UNDO_MESSAGE in disruption.get("message", ""):
            return  # takes only its own commit, which may be the repair of a running gang
        makes_room = preempted or overran
        for above in gang.lineage() if gang else []:
            is_needed = len(above.counting - {uid_of(pod)}) < (above.minimum or 0)
            takes_all = above.goes_whole or (makes_room and above.keeps_minimum and is_needed)
            if takes_all and uid_of(pod) not in above.doomed:
                above.doomed.update(above.running)

    def _goes_with_an_overrun(self, pod: Object, gang: _Gang | None) -> bool:
        fellows = {uid_of(pod)}
        for above in gang.lineage() if gang else []:
            if above.goes_whole or above.keeps_minimum:
                fellows |= {*above.running, *above.doomed}
        ends = [self._backfilled_until.get(uid, math.inf) for uid in fellows]
        return min(ends) + OVERRUN_GRACE_SECONDS <= time.time()

    def _check_room(self, pod: Object) -> None:
        node = node_of(pod)
        if node not in self._allocatable:  # the watch of nodes is behind
            self.on_node(None, self._api.get(f"{NODES}/{node}"))
        room = objects.amounts(self._allocatable[node])
        bridged = pod["status"].get("extendedResourceClaimStatus", {}).get("requestMappings", [])
        met_by_devices = [mapping["resourceName"] for mapping in bridged]
        for resource in ("pods", "cpu", "memory", objects.GPU):
            if objects.request_of(pod, resource) and resource not in met_by_devices:
                used = sum(objects.request_of(p, resource) for p in self._occupants[node].values())
                if used > room.get(resource, 0):
                    self.broken.append(f"pod {name_of(pod)} overfilled the {resource} of {node}")

    def _check_claims(self, pod: Object) -> None:
        if unready := allocations.unready_claims(self._api, pod):
            self.broken.append(f"pod {name_of(pod)} was bound without its claims {unready}")

    def _track_member(self, gang: _Gang, pod: Object, gone: bool, just_bound: bool) -> None:
        uid = uid_of(pod)
        gang.members_ever.add(uid)
        stated = objects.annotation(pod, objects.MIN_COUNT)
        if stated.isdigit() and not gang.has_object:
            gang.minimum = int(stated)
            gang.goes_whole |= objects.annotation(pod, objects.DISRUPTION_MODE) == "all"
        gang.topology = gang.topology or objects.annotation(pod, objects.REQUIRED_TOPOLOGY)
        if just_bound:
            self._check_enough_members(gang, pod)
            self._check_domains(gang, pod)
        phase = pod["status"]["phase"]
        stays = bool(node_of(pod)) and not gone and not is_terminating(pod)
        lost = not (stays and phase != "Failed") and (phase != "Succeeded" or is_terminating(pod))
        if lost:
            gang.counting.discard(uid)
        elif stays:
            gang.counting.add(uid)
        for above in gang.lineage():
            if stays and not has_ended(pod):
                above.running[uid] = node_of(pod)
            else:
                above.running.pop(uid, None)
            if lost:
                above.without_quorum.discard(uid)
            elif just_bound:
                above.without_quorum.add(uid)
        gang.has_succeeded = not gang.running and (gang.has_succeeded or gang.has_quorum())
        for above in gang.lineage():
            self._check_quorum(above)

    def _check_enough_members(self, gang: _Gang, pod: Object) -> None:
        if not gang.objection():
            return
        # The watches of groups may be behind, so look again before blaming anyone.
        for resource in ("podgroups", "compositepodgroups"):
            if self._api.status_of(path := groups_in(gang.namespace, resource)) == 200:
                for group in self._api.items(path):
                    self._note_group(group)
        if objection := gang.objection():
            self.broken.append(f"pod {name_of(pod)} was bound {objection}")

    def _check_domains(self, gang: _Gang, pod: Object) -> None:
        for above in gang.lineage():
            if not above.topology:
                continue
            labelled = map(self._labels.get, {node_of(pod), *above.running.values()})
            domains = {labels.get(above.topology) for labels in labelled if labels is not None}
            if len(domains) > 1 or None in domains:
                where = f"the {above.topology} of {above.name}"
                self.broken.append(f"pod {name_of(pod)} was bound outside {where}")

    def _check_quorum(self, gang: _Gang) -> None:
        if gang.has_quorum():
            gang.without_quorum.clear()
        if not gang.without_quorum:
            if gang in self._short:
                self._short.remove(gang)
        elif gang not in self._short:
            self._short.append(gang)
            gang.short_since = time.monotonic()
        elif time.monotonic() - gang.short_since > self.longest_partly_bound_seconds:
            self.broken.append(f"gang {gang.name} stayed partly bound")
