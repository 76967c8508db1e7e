"""What a pod's group demands, in the dialects other than Muster's own label.

For the checks of the promises, so it follows the docs and shares nothing with Muster. Objects are
read when they are needed, since their APIs come and go.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from e2e.harness import native, objects
from e2e.harness.api import Api, ApiError, Object
from e2e.harness.objects import annotation, uid_of

_GANG = "muster.dev/gang"
_LWS = "leaderworkerset.sigs.k8s.io/"
_LEGACY = "pod-group.scheduling.sigs.k8s.io"
_KOORDINATOR = "gang.scheduling.koordinator.sh/"
_YUNIKORN = "yunikorn.apache.org/"
_KUEUE = "kueue.x-k8s.io/pod-group-"
_MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
_POD_GROUPS = {
    "scheduling.x-k8s.io/pod-group": "scheduling.x-k8s.io/v1alpha1",
    _LEGACY: "scheduling.sigs.k8s.io/v1alpha1",
    "scheduling.k8s.io/group-name": "scheduling.volcano.sh/v1beta1",
}


@dataclass(frozen=True)
class Demands:
    minimum: int | None = None  # None if it is not stated, or cannot be read
    mode: str = ""
    topology: str = ""
    parent: "Group | None" = None


@dataclass(frozen=True)
class Group:
    name: str  # no other group in the namespace has it, whatever its kind
    read: Callable[[], Demands]


def group_of(api: Api, pod: Object) -> Group | None:
    reader = _Reader(api, pod)
    if reader.said("muster.dev/workload"):
        return None
    return reader.by_owner() or reader.by_native_link() or reader.by_object() or reader.by_pods()


def _count(text: object) -> int | None:
    return int(str(text)) if str(text).isdigit() else None


def _controller_of(obj: Object) -> Object:
    owners = obj["metadata"].get("ownerReferences", [])
    return next((owner for owner in owners if owner.get("controller")), {})


def _annotated(demands: Demands, obj: Object) -> Demands:
    mode = annotation(obj, objects.DISRUPTION_MODE) or demands.mode
    topology = annotation(obj, objects.REQUIRED_TOPOLOGY) or demands.topology
    return replace(demands, mode=mode, topology=topology)


class _Reader:
    def __init__(self, api: Api, pod: Object) -> None:
        self._api, self._pod = api, pod
        self._namespace = pod["metadata"]["namespace"]

    def said(self, key: str) -> str:
        return str(self._pod["metadata"].get("labels", {}).get(key) or annotation(self._pod, key))

    def _stored(
        self, name: str, place: str, read: Callable[[Object], Demands], uid: str = ""
    ) -> Group:
        """`place` is GROUP/VERSION/RESOURCE."""
        version, _, resource = place.rpartition("/")

        def demands() -> Demands:
            try:
                found = self._api.get(
                    f"/apis/{version}/namespaces/{self._namespace}/{resource}/{name}"
                )
            except ApiError as error:
                if error.status != 404:
                    raise
                return Demands()
            return _annotated(read(found), found) if uid in ("", uid_of(found)) else Demands()

        return Group(f"{place}/{name} {uid}".strip(), demands)

    def _owner(self, owned: Object, read: Callable[[Object], Demands]) -> Group:
        owner = _controller_of(owned)
        place = f"{owner['apiVersion']}/{owner['kind'].lower()}s"
        return self._stored(owner["name"], place, read, owner["uid"])

    def _stated(self, name: str, minimum: object, parent: Group | None = None) -> Group:
        demands = Demands(_count(self.said(objects.MIN_COUNT) or minimum), parent=parent)
        return Group(name, lambda: demands)

    def by_owner(self) -> Group | None:
        if self.said(_GANG) != "true":
            return None
        if self.said(_LWS + "name"):
            parts = (
                self.said(_LWS + key) for key in ("name", "group-index", "template-revision-hash")
            )
            return self._stated("LeaderWorkerSet " + "-".join(parts), self.said(_LWS + "size"))
        is_known = _controller_of(self._pod).get("kind") in ("Job", "StatefulSet")
        return self._owner(self._pod, self._workload) if is_known else None

    def _workload(self, found: Object) -> Demands:
        """A Job's size as it began: the promises count its successes towards that."""
        spec = found["spec"]
        sizes = [spec.get(key) for key in ("replicas", "parallelism", "completions")]
        sizes.append(_count(self.said(objects.MIN_COUNT)))
        in_set = _controller_of(found).get("kind") == "JobSet"
        parent = self._owner(found, _job_set) if in_set else None
        return Demands(min(size for size in sizes if size is not None), parent=parent)

    def by_native_link(self) -> Group | None:
        link = json.loads(self.said(native.LINK) or "{}")
        if name := link.get("schedulingGroup", {}).get("podGroupName"):
            return self._stored(name, f"{native.STORE}/v1alpha3/podgroups", self._native)
        if not (ref := link.get("workloadRef")):
            return None

        def part(found: Object) -> Demands:
            policies = {group["name"]: group["policy"] for group in found["spec"]["podGroups"]}
            policy = policies.get(ref["podGroup"])
            return Demands(objects.minimum_in(policy) if policy else None)

        whole = self._stored(ref["name"], f"{native.STORE}/v1alpha1/workloads", part)
        return replace(
            whole, name=f"{whole.name}/{ref['podGroup']}/{ref.get('podGroupReplicaKey')}"
        )

    def _native(self, found: Object) -> Demands:
        spec, place = found["spec"], f"{native.STORE}/v1alpha3/compositepodgroups"
        above = spec.get("parentCompositePodGroupName")
        stated = spec.get("disruptionMode", "")
        mode = next(iter(stated)) if isinstance(stated, dict) else stated
        return Demands(
            objects.minimum_in(spec["schedulingPolicy"]),
            {"Pod": "single", "PodGroup": "all"}.get(mode, mode),
            parent=self._stored(above, place, self._native) if above else None,
        )

    def by_object(self) -> Group | None:
        def read(found: Object) -> Demands:
            return Demands(_count(found["spec"].get("minMember", 0)))

        for key, version in _POD_GROUPS.items():
            if name := self.said(key):
                return self._stored(name, f"{version}/podgroups", read)
        return None

    def by_pods(self) -> Group | None:
        if name := self.said(f"{_LEGACY}/name"):
            return self._stated(f"CoschedulingGang {name}", self.said(f"{_LEGACY}/min-available"))
        if name := self.said(_KOORDINATOR + "name"):
            minimum = self.said(_KOORDINATOR + "min-available")
            return self._stated(f"KoordinatorGang {name}", minimum, self._gang_group(name))
        if self.said(_YUNIKORN + "task-groups") or self.said(_YUNIKORN + "task-group-name"):
            name = self.said(_YUNIKORN + "app-id") or self.said("applicationId")
            tasks = json.loads(self.said(_YUNIKORN + "task-groups") or "[]")
            size = 1 if self.said("spark-role") else sum(task["minMember"] for task in tasks)
            return self._stated(f"YuniKornApplication {name}", size or "")
        if name := self.said(_KUEUE + "name"):
            return self._stated(f"KueuePodGroup {name}", self.said(_KUEUE + "total-count"))
        if self.said(_MIN_MEMBER) and (owner := _controller_of(self._pod)):
            return self._stated(f"VolcanoGang {owner['uid']}", self.said(_MIN_MEMBER))
        return None

    def _gang_group(self, own: str) -> Group | None:
        names = {
            f"{self._namespace}/{own}",
            *json.loads(self.said(_KOORDINATOR + "groups") or "[]"),
        }
        together = Group("+".join(sorted(names)), lambda: Demands(len(names)))
        return together if len(names) > 1 else None


def _job_set(found: Object) -> Demands:
    """One that starts in stages is held to no more than one Job at a time."""
    spec = found["spec"]
    pods = [(job, job["template"]["spec"]["template"]) for job in spec["replicatedJobs"]]
    gangs = [job for job, template in pods if annotation(template, _GANG) == "true"]
    staged = "startupPolicy" in spec or any("dependsOn" in job for job in gangs[1:])
    return Demands(1 if staged else sum(job.get("replicas", 1) for job in gangs))
