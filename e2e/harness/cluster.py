"""One use of a control plane: a namespace, nodes and pods, watched throughout and then removed."""

import contextlib
import copy
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from e2e.harness import objects
from e2e.harness.allocations import CLAIMS, claims_in, stranded_claims
from e2e.harness.api import ApiError, Object, object_path
from e2e.harness.control_plane import ControlPlane, Gates
from e2e.harness.kube_scheduler import KubeScheduler
from e2e.harness.kubelet import Kubelet
from e2e.harness.muster import Muster
from e2e.harness.objects import name_of, node_of, uid_of
from e2e.harness.promises import Promises
from e2e.harness.proxy import FaultProxy
from e2e.harness.verbs import SCRIPTED, Verbs
from e2e.harness.view import COMPOSITES, GROUPS, NODES, PODS, View, groups_in
from e2e.harness.waiting import PATIENCE_SECONDS, wait_for
from e2e.harness.workspace import Workspace

T = TypeVar("T")
_STANDING = "example.invalid/standing"


class Rig:
    """What is slow to start, and so is shared by one Cluster after another."""

    def __init__(self, workspace: Workspace, installed: bool = True, **settings: Any) -> None:
        self.plane = ControlPlane(workspace, installed, **settings)
        self.muster = Muster(workspace)
        self.scheduler = KubeScheduler(self.plane)
        self.namespaces = (f"team-{number}" for number in itertools.count(1))

    @functools.cached_property
    def shipped_config(self) -> Object:
        """Less the election, which would make every restart wait for a Lease to expire."""
        shipped = self.muster.scheduler_config(self.plane.scheduler_kubeconfig)
        return shipped | {"leaderElection": {"leaderElect": False}}

    @property
    def stock_config(self) -> Object:
        """kube-scheduler's defaults, with only the shipped name, connection and rate limit."""
        shipped = self.shipped_config
        kept = ("apiVersion", "kind", "clientConnection", "leaderElection")
        profiles = [{"schedulerName": profile["schedulerName"]} for profile in shipped["profiles"]]
        return {key: shipped[key] for key in kept} | {"profiles": profiles}

    @contextlib.contextmanager
    def standing(self, nodes: Iterable[Object]) -> Iterator[None]:
        """Nodes that stay from one Cluster to the next."""
        try:
            for node in nodes:
                node["metadata"]["labels"][_STANDING] = ""
                self.plane.api.create(node)
            yield
        finally:
            self.plane.api.delete_all(NODES)

    def config_with_extender(self, **settings: object) -> Object:
        [extender] = self.shipped_config["extenders"]
        return self.shipped_config | {"extenders": [extender | settings]}

    def config_with_affinity(self, selector: Object) -> Object:
        """The profile confines its pods to the selected nodes, which Muster cannot see."""
        config = copy.deepcopy(self.shipped_config)
        arguments = {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": selector}}
        plugins = config["profiles"][0].setdefault("pluginConfig", [])
        plugins.append({"name": "NodeAffinity", "args": arguments})
        return config


class Cluster:
    def __init__(self, rig: Rig, judged: bool = True) -> None:
        """Unless `judged`, a broken promise ends no wait: kube-scheduler alone makes none."""
        self.rig = rig
        self._judged = judged
        self.plane, self.api, self.muster = rig.plane, rig.plane.api, rig.muster
        self.verbs = Verbs(self.muster.port)
        self.promises = Promises(self.api)
        self.kubelet = Kubelet(self.api)
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(self._remove_objects)
        self._cleanup.callback(self.kubelet.close)
        self._namespaces: list[str] = []
        self.namespace = self.add_namespace()
        self.nodes = View(self.api, NODES, self.promises.on_node)
        self.groups = View(self.api, GROUPS, self.promises.on_group)
        self.pods = View(self.api, PODS, self.promises.on_pod, self.kubelet.on_pod)
        composites = View(self.api, COMPOSITES, self.promises.on_group)
        for view in (self.nodes, self.groups, self.pods, composites):
            self._cleanup.callback(view.close)
        self.muster.runs.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.muster.running:
            self.muster.kill()
        self._cleanup.close()

    # The components

    def start(
        self, *flags: str, proxy: FaultProxy | None = None, config: Object | None = None
    ) -> None:
        self.start_muster(*flags, proxy=proxy)
        self.start_scheduler(config)

    def start_scheduler(self, config: Object | None = None, gates: Gates | None = None) -> None:
        self.rig.scheduler.run(config or self.rig.shipped_config, gates)

    def start_muster(self, *flags: str, proxy: FaultProxy | None = None) -> None:
        self.launch_muster(self.kubeconfig(proxy), *flags)
        self.muster.wait_ready()

    def kubeconfig(self, proxy: FaultProxy | None = None) -> Path:
        """For Muster's own service account."""
        server = {"server": proxy.url} if proxy else None
        return self.plane.kubeconfig({"token": self.plane.token()}, server)

    def launch_muster(self, kubeconfig: Path, *flags: str) -> None:
        """Does not wait for Muster to be ready."""
        names = ["--scheduler-name", "muster", "--scheduler-name", SCRIPTED]
        self.muster.launch(self.muster.serve_command("--kubeconfig", kubeconfig, *names, *flags))

    def start_controllers(self, *controllers: str) -> None:
        self._cleanup.callback(self.plane.start_controllers(*controllers).kill)

    def new_proxy(self) -> FaultProxy:
        return self._cleanup.enter_context(contextlib.closing(FaultProxy(self.plane)))

    # Changing the cluster

    def add_namespace(self) -> str:
        name = next(self.rig.namespaces)
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self._namespaces.append(name)
        return name

    def create(self, obj: Object, namespace: str = "") -> Object:
        """Creates a namespaced object."""
        metadata = obj["metadata"] | {"namespace": namespace or self.namespace}
        return self.api.create(obj | {"metadata": metadata})

    def create_global(self, obj: Object) -> Object:
        """Creates an object outside the test's namespaces, and deletes it at the end."""
        created = self.api.create(obj)
        self._cleanup.callback(self._delete_if_present, created)
        return created

    def add_nodes(self, count: int, prefix: str = "n", **traits: Any) -> list[str]:
        return [self.add_node(f"{prefix}{number}", **traits) for number in range(1, count + 1)]

    def add_node(self, name: str, **traits: Any) -> str:
        return name_of(self.api.create(objects.node(name, **traits)))

    def patch_node(self, name: str, change: Object) -> None:
        self.api.patch(objects.node(name), change)

    def add_pod(self, name: str, priority: int = 0, namespace: str = "", **traits: Any) -> Object:
        if priority:
            traits["priority_class"] = self.priority_class(priority)
        return self.create(objects.pod(name, **traits), namespace)

    def add_group(self, name: str, min_count: int | None, mode: str = "", **spec: Any) -> Object:
        return self.create(objects.pod_group(name, min_count, mode, **spec))

    def add_composite(
        self, name: str, min_groups: int | None, mode: str = "", **spec: Any
    ) -> Object:
        return self.create(objects.composite(name, min_groups, mode, **spec))

    def add_members(self, group: str, count: int, first: int = 0, **traits: Any) -> list[Object]:
        numbers = range(first, first + count)
        return [self.add_pod(f"{group}-{number}", group=group, **traits) for number in numbers]

    def add_gang(self, name: str, size: int, mode: str = "", **traits: Any) -> list[Object]:
        """A PodGroup whose minimum is `size`, and that many members."""
        self.add_group(name, size, mode)
        return self.add_members(name, size, **traits)

    def add_running_gang(
        self, name: str, nodes: Sequence[str], mode: str = "", **traits: Any
    ) -> list[Object]:
        """A gang with one member born on each of `nodes`."""
        self.add_group(name, len(nodes), mode)
        return [
            self.add_pod(f"{name}-{number}", group=name, on=node, **traits)
            for number, node in enumerate(nodes)
        ]

    def start_gang(self, name: str, size: int, mode: str = "", **traits: Any) -> list[Object]:
        """A gang that Muster itself has bound. Returns the members as they are on their nodes."""
        return self.wait_running(self.add_gang(name, size, mode, **traits))

    def priority_class(self, value: int, policy: str = "PreemptLowerPriority") -> str:
        name = f"priority-{value}" + ("-never" if policy == "Never" else "")
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        settings = {"value": value, "preemptionPolicy": policy}
        try:
            self.api.create(kind | {"metadata": {"name": name}} | settings)
        except ApiError as error:
            if error.status != 409:
                raise
        else:
            # Admission learns of the class from a watch of its own.
            trial = objects.pod("trial", priority_class=name)
            path = f"/api/v1/namespaces/{self.namespace}/pods?dryRun=All"
            wait_for(lambda: self.api.accepts("POST", path, trial), f"the class {name}")
        return name

    def set_minimum(self, group: str, min_count: int) -> None:
        change = {"spec": {"schedulingPolicy": {"gang": {"minCount": min_count}}}}
        self.api.patch(self.group(group), change)

    def delete(self, *pods: Object, gracefully: bool = False) -> None:
        self.promises.allow_deletion(*pods)
        for pod in pods:
            self.api.delete(pod, grace_seconds=None if gracefully else 0)

    def bind_directly(self, pod_name: str, node: str) -> None:
        """Binds a pod as a scheduler that knows nothing of Muster would."""
        path = f"/api/v1/namespaces/{self.namespace}/pods/{pod_name}/binding"
        self.api.request("POST", path, {"metadata": {"name": pod_name}, "target": {"name": node}})

    def succeed(self, *pods: Object) -> None:
        self.kubelet.end("Succeeded", *pods)

    # Looking at it

    def read(self, obj: Object) -> Object:
        """The object as the API server has it now."""
        return self.api.get(object_path(obj))

    def group(self, name: str) -> Object:
        return self.api.get(f"{groups_in(self.namespace)}/{name}")

    def bound(self, pods: Iterable[Object]) -> list[str]:
        """The names of those that are bound, from a fresh read."""
        wanted = set(map(uid_of, pods))
        listed = self.api.items(PODS)
        return [name_of(pod) for pod in listed if uid_of(pod) in wanted and node_of(pod)]

    def survivors(self, pods: Iterable[Object]) -> list[str]:
        """The names of those that nobody has deleted, from a fresh read."""
        kept = {uid_of(pod) for pod in self.api.items(PODS) if not objects.is_terminating(pod)}
        return [name_of(pod) for pod in pods if uid_of(pod) in kept]

    def events(self, reason: str = "") -> list[Object]:
        listed = self.api.items(f"/api/v1/namespaces/{self.namespace}/events")
        return [event for event in listed if reason in ("", event["reason"])]

    def describe(self, limit: int = 40) -> str:
        lines = [f"group {name_of(g)}: {g.get('status')}" for g in self.groups.all()[:limit]]
        for pod in self.pods.all()[:limit]:
            refusal = objects.condition(pod, "PodScheduled").get("message", "")
            where = node_of(pod) or f"unbound, nominated {objects.nomination_of(pod)!r}: {refusal}"
            lines.append(f"pod {name_of(pod)}: {pod['status']['phase']}, {where}")
        return "\n".join(lines)

    # Waiting for it

    def wait(
        self, condition: Callable[[], T | None], what: str, timeout: float = PATIENCE_SECONDS
    ) -> T:
        """Like wait_for, but gives up as soon as a promise is broken."""

        def checked() -> T | None:
            assert not (self._judged and self.promises.broken), "; ".join(self.promises.broken)
            return condition()

        return wait_for(checked, lambda: f"{what}\n{self.describe()}", timeout)

    def wait_bound(self, pods: Sequence[Object], timeout: float = PATIENCE_SECONDS) -> list[str]:
        """Returns the node of each pod."""

        def nodes() -> list[str] | None:
            found = [node_of(self.pods.get(pod) or pod) for pod in pods]
            return found if all(found) else None

        return self.wait(nodes, f"{[name_of(pod) for pod in pods[:8]]} to be bound", timeout)

    def wait_running(self, pods: Sequence[Object]) -> list[Object]:
        def running() -> list[Object] | None:
            found = [self.pods.get(pod) or pod for pod in pods]
            return found if all(pod["status"]["phase"] == "Running" for pod in found) else None

        return self.wait(running, f"{[name_of(pod) for pod in pods[:8]]} to run")

    def wait_gone(self, pods: Sequence[Object]) -> None:
        def all_gone() -> bool:
            return not set(map(uid_of, pods)) & set(map(uid_of, self.api.items(PODS)))

        self.wait(all_gone, f"{[name_of(pod) for pod in pods[:8]]} to be gone")

    def wait_composite(self, composite: Object, phase: str, says: str = "") -> Object:
        def matching() -> Object | None:
            found = self.read(composite)
            status = found.get("status", {})
            return found if status.get("phase") == phase and says in status["message"] else None

        return self.wait(matching, f"composite {name_of(composite)} to show {phase} {says!r}")

    def wait_status(self, group: str, phase: str = "", says: str = "", **counts: int) -> Object:
        """Waits for Muster to publish a verdict with all that is given, and returns the group."""

        def matching() -> Object | None:
            for found in self.groups.all():
                status = found.get("status", {})
                if (
                    (found["metadata"]["namespace"], name_of(found)) == (self.namespace, group)
                    and phase in ("", status.get("phase"))
                    and says in status.get("message", "")
                    and all(status.get(key, 0) == count for key, count in counts.items())
                ):
                    return found
            return None

        return self.wait(matching, f"group {group} to show {phase} {says!r} {counts}")

    def wait_unschedulable(self, pods: Sequence[Object], message: str = "") -> None:
        """Waits until kube-scheduler has tried each pod and put it by.

        A pod's message is that of its last try, which may have come before its siblings existed.
        """

        def refused(pod: Object) -> bool:
            found = objects.condition(self.pods.get(pod) or pod, "PodScheduled")
            return found.get("reason") == "Unschedulable" and message in found["message"]

        self.wait(lambda: all(map(refused, pods)), f"pods to be Unschedulable with {message!r}")

    def wait_event(self, reason: str, pattern: str = "") -> Object:
        def matching() -> Object | None:
            return next((e for e in self.events(reason) if re.search(pattern, e["message"])), None)

        return self.wait(matching, f"an event {reason} that matches {pattern!r}")

    def wait_metric(self, name: str, value: float, **labels: str) -> None:
        self.wait(lambda: self.muster.metric(name, **labels) == value, f"{name}{labels} = {value}")

    def wait_parked(self, calls: int) -> None:
        self.wait_metric("muster_parked_binds", calls)

    def wait_considered(self) -> None:
        """Returns once Muster has planned for every pod so far: it has judged a later one."""
        group = self.add_group("latecomer", 1)
        [member] = self.add_members("latecomer", 1, cpu=10**6, scheduler=SCRIPTED)
        self.wait_status("latecomer", "Waiting")
        self.delete(member)
        self.api.delete(group)
        self.wait(lambda: not self.groups.get(group), "the watch of groups to catch up")

    def wait_no_claim_stranded(self, timeout: float = PATIENCE_SECONDS) -> None:
        self.wait(lambda: not stranded_claims(self.api), "no claim to be left allocated", timeout)

    def check_at_rest(self) -> None:
        """Nothing is left half done, no promise was broken, and Muster stops cleanly."""
        self._catch_up()
        self.wait(lambda: not self.promises.partly_bound(), "no gang to be partly bound")
        self.wait(lambda: not self.promises.half_evicted(), "no all group to be half evicted")
        if self.plane.serves_devices:
            self.wait_no_claim_stranded()
        if self.muster.running:
            self.wait(self._nothing_is_held, "no hold, parked call or nomination to be left")
            status = self.muster.process.terminate()
            assert status == 0, f"Muster ended with {status}:\n{self.muster.process.log_tail()}"
        for run in self.muster.runs:
            assert not run.crashed, f"Muster crashed:\n{run.log_tail()}"
        self._catch_up()

    def _nothing_is_held(self) -> bool:
        """Except room for the members that a running gang lacks."""
        nominated = [p for p in self.pods.all() if objects.nomination_of(p) and not node_of(p)]
        for_repair = self.muster.metric("muster_held_pods", reason="repair")
        idle = self.muster.held() == for_repair and self.muster.parked() == 0
        return not nominated and idle and for_repair <= self.promises.missing_members()

    def _catch_up(self) -> None:
        """Returns once the promises have been checked against every pod event so far."""
        marker = self.add_pod("marker", scheduler="nobody")
        self.wait(lambda: self.pods.get(marker), "the watch of pods to catch up")
        self.delete(marker)
        assert not self.promises.broken, self.promises.broken

    def _delete_if_present(self, obj: Object) -> None:
        if self.api.status_of(object_path(obj)) != 404:
            self.api.delete(obj)

    def _remove_claims(self) -> None:
        """One that stayed allocated would keep its devices from the next test."""
        for namespace in self._namespaces:
            self.api.delete_all(claims_in(namespace, "resourceclaimtemplates"))
            self.api.delete_all(claims_in(namespace))
        for claim in self.api.items(CLAIMS):
            self._drop_finalizers(claim)

    def _drop_finalizers(self, obj: Object) -> None:
        try:
            self.api.patch(obj, {"metadata": {"finalizers": None}})
        except ApiError as error:
            if error.status != 404:  # unless a controller was faster
                raise

    def _remove_objects(self) -> None:
        for namespace in self._namespaces:
            self.api.delete_all(f"/apis/batch/v1/namespaces/{namespace}/jobs")
            self.api.delete_all(f"/apis/apps/v1/namespaces/{namespace}/statefulsets")
            self.api.delete_all(f"/api/v1/namespaces/{namespace}/pods")
            self.api.delete_all(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets")
            self.api.delete_all(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims")
            self.api.delete_all(groups_in(namespace))
            self.api.delete_all(groups_in(namespace, "compositepodgroups"))
        for pod in self.api.items(PODS):
            self._drop_finalizers(pod)
        if self.plane.serves_devices:
            self._remove_claims()
        self.api.delete_all(f"{NODES}?labelSelector=!{_STANDING}")
