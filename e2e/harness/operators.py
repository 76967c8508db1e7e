"""The groups and pods that job operators make for other gang schedulers."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from e2e.harness.api import Object
from e2e.harness.cluster import Cluster
from e2e.harness.objects import name_of, pod

VOLCANO = "scheduling.volcano.sh/v1beta1"
PLUGINS = "scheduling.x-k8s.io/v1alpha1"
LEGACY_PLUGINS = "scheduling.sigs.k8s.io/v1alpha1"
# Operators hard-code these.
SCHEDULERS = ("volcano", "scheduler-plugins-scheduler", "yunikorn")
KUEUE_GATE = "kueue.x-k8s.io/admission"
KOORDINATOR = "gang.scheduling.koordinator.sh/"


class Link:
    """What makes a pod a member of a group."""

    def __init__(
        self,
        scheduler: str = "muster",
        labels: Mapping[str, str] | None = None,
        annotations: Mapping[str, str] | None = None,
    ) -> None:
        self.scheduler = scheduler
        self.labels, self.annotations = dict(labels or {}), dict(annotations or {})

    def labelled(self, labels: Mapping[str, str]) -> "Link":
        return Link(self.scheduler, {**self.labels, **labels}, self.annotations)

    def annotated(self, annotations: Mapping[str, str]) -> "Link":
        return Link(self.scheduler, self.labels, {**self.annotations, **annotations})

    def for_task(self, task: str) -> "Link":
        """Volcano's name for a role."""
        return self.annotated({"volcano.sh/task-spec": task})

    @property
    def traits(self) -> Object:
        metadata = {"labels": self.labels, "annotations": self.annotations}
        return {"scheduler": self.scheduler, "metadata": metadata}


def pod_group(
    api: str, name: str, minimum: int, annotations: Mapping[str, str] | None = None, **spec: object
) -> Object:
    metadata = {"name": name, "annotations": dict(annotations or {})}
    kind = {"apiVersion": api, "kind": "PodGroup"}
    return {**kind, "metadata": metadata, "spec": {"minMember": minimum, **spec}}


def volcano_job(name: str, *tasks: Object, **spec: object) -> Object:
    kind = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job"}
    return {**kind, "metadata": {"name": name}, "spec": {"tasks": list(tasks), **spec}}


def volcano_task(name: str, replicas: int, **more: object) -> Object:
    """Each pod takes a whole node, and leaves its scheduler to the Job."""
    spec = pod("", gpu=8)["spec"]
    del spec["schedulerName"]
    return {"name": name, "replicas": replicas, "template": {"spec": spec}, **more}


def link_to(group: Object) -> Link:
    name = name_of(group)
    if group["apiVersion"] == VOLCANO:
        return Link("volcano", annotations={"scheduling.k8s.io/group-name": name})
    current = group["apiVersion"] == PLUGINS
    label = "scheduling.x-k8s.io/pod-group" if current else "pod-group.scheduling.sigs.k8s.io"
    return Link("scheduler-plugins-scheduler", {label: name})


def legacy_labels(name: str, minimum: int) -> Link:
    prefix = "pod-group.scheduling.sigs.k8s.io/"
    return Link(labels={f"{prefix}name": name, f"{prefix}min-available": str(minimum)})


def kueue(name: str, total: int | str) -> Link:
    return Link(
        labels={"kueue.x-k8s.io/pod-group-name": name, "kueue.x-k8s.io/queue-name": "team"},
        annotations={"kueue.x-k8s.io/pod-group-total-count": str(total)},
    )


def koordinator(name: str, minimum: int, together: Sequence[str] = ()) -> Link:
    stated = {"name": name, "min-available": str(minimum)}
    if together:
        stated["groups"] = json.dumps(list(together))
    return Link(annotations={KOORDINATOR + key: value for key, value in stated.items()})


def yunikorn(app: str, own: str, **task_groups: tuple[int, Mapping[str, str]]) -> Link:
    """Each task group is its minimum and what one of its pods asks for."""
    annotations = {"yunikorn.apache.org/task-group-name": own}
    if task_groups:
        listed = [
            {"name": name, "minMember": minimum, "minResource": each}
            for name, (minimum, each) in task_groups.items()
        ]
        annotations["yunikorn.apache.org/task-groups"] = json.dumps(listed)
    return Link("yunikorn", {"applicationId": app}, annotations)


def add_pods(cluster: Cluster, stem: str, count: int, link: Link, **traits: Any) -> list[Object]:
    return [cluster.add_pod(f"{stem}-{n}", **link.traits, **traits) for n in range(count)]


def wait_phase(cluster: Cluster, group: Object, phase: str, says: str = "", **counts: int) -> None:
    """Of these groups only Volcano's has a place for what Muster `says`."""

    def shown() -> bool:
        status = cluster.read(group).get("status", {})
        said = " ".join(condition["message"] for condition in status.get("conditions", []))
        counted = all(status.get(key, 0) == count for key, count in counts.items())
        return status.get("phase") == phase and says in said and counted

    cluster.wait(shown, f"{name_of(group)} to show {phase} {says!r} {counts}")
