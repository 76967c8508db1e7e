"""Building and reading Kubernetes objects."""

import json
import re
import time
from collections.abc import Mapping
from fractions import Fraction

from e2e.harness.api import Object

GPU = "nvidia.com/gpu"
GROUP_LABEL = "muster.dev/pod-group"
MIN_COUNT = "muster.dev/min-count"
DISRUPTION_MODE = "muster.dev/disruption-mode"
PLACEMENT_TIMEOUT = "muster.dev/placement-timeout"
COMMIT = "muster.dev/commit"
EVICTION = "muster.dev/eviction"
BLOCKED = "muster.dev/preemption-blocked"
LAST_CHECKPOINT = "muster.dev/last-checkpoint"
MAX_RUNTIME = "muster.dev/max-runtime"
BACKFILL = "muster.dev/backfill"
PREFERRED_TOPOLOGY = "muster.dev/preferred-topology"
REQUIRED_TOPOLOGY = "muster.dev/required-topology"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
RACK = "example.com/rack"
IMAGE = "example.invalid/never-pulled"

_SUFFIXES: dict[str, Fraction | int] = {"m": Fraction(1, 1000), "": 1}
_SUFFIXES |= {"k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_SUFFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def node(
    name: str,
    *,
    gpu: int = 0,
    cpu: int | str = 64,
    memory: str = "512Gi",
    pods: int = 110,
    labels: Mapping[str, str] | None = None,
    spec: Object | None = None,
) -> Object:
    room = {"cpu": str(cpu), "memory": memory, "pods": str(pods)} | ({GPU: str(gpu)} if gpu else {})
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": spec or {},
        "status": {"capacity": room, "allocatable": room},
    }


def container(name: str, *, gpu: int = 0, cpu: int | str = 0, memory: str = "") -> Object:
    amounts = {GPU: gpu, "cpu": cpu, "memory": memory}
    limits = {resource: str(amount) for resource, amount in amounts.items() if amount}
    return {"name": name, "image": IMAGE, "resources": {"limits": limits}}


def pod(
    name: str,
    *,
    gpu: int = 0,
    cpu: int | str = 0,
    memory: str = "",
    group: str = "",
    min_count: int | str = "",
    mode: str = "",
    runtime: int | str = "",
    scheduler: str = "muster",
    on: str = "",
    priority_class: str = "",
    metadata: Object | None = None,
    spec: Object | None = None,
) -> Object:
    """`min_count`, `mode` and `runtime` become annotations. With `on`, it is born on that node."""
    annotations = {MIN_COUNT: min_count, DISRUPTION_MODE: mode, MAX_RUNTIME: runtime}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "labels": {GROUP_LABEL: group} if group else {},
            "annotations": {key: str(value) for key, value in annotations.items() if value != ""},
            **(metadata or {}),
        },
        "spec": {
            "schedulerName": scheduler,
            "nodeName": on,
            "priorityClassName": priority_class,
            "restartPolicy": "Never",
            "containers": [container("main", gpu=gpu, cpu=cpu, memory=memory)],
            **(spec or {}),
        },
    }


def pod_group(name: str, min_count: int | None, mode: str = "", **spec: object) -> Object:
    """With no `min_count`, the policy is basic."""
    policy: Object = {"basic": {}} if min_count is None else {"gang": {"minCount": min_count}}
    disruption: Object = {"disruptionMode": {mode: {}}} if mode else {}
    return {
        "apiVersion": "muster.dev/v1alpha1",
        "kind": "PodGroup",
        "metadata": {"name": name},
        "spec": {"schedulingPolicy": policy, **disruption, **spec},
    }


def composite(name: str, min_groups: int | None, mode: str = "", **spec: object) -> Object:
    """With no `min_groups`, the policy is basic."""
    group = pod_group(name, None, mode, **spec)
    if min_groups is not None:
        group["spec"]["schedulingPolicy"] = {"gang": {"minGroupCount": min_groups}}
    return group | {"kind": "CompositePodGroup"}


def child_of(parent: str) -> Object:
    """The part of a group's spec that names its parent."""
    return {"parentCompositePodGroupName": parent}


def within(*keys: str) -> Object:
    """The part of a group's spec that keeps it in one domain."""
    return {"schedulingConstraints": {"topology": [{"key": key} for key in keys]}}


def node_selector(key: str, *values: str, operator: str = "In") -> Object:
    expression = {"key": key, "operator": operator, "values": list(values)}
    return {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}


def requiring(selector: Object) -> Object:
    """The part of a pod's spec that confines it to the selected nodes."""
    required = {"requiredDuringSchedulingIgnoredDuringExecution": selector}
    return {"affinity": {"nodeAffinity": required}}


def _pod_rule(kind: str, group: str, key: str) -> Object:
    term = {"labelSelector": {"matchLabels": {GROUP_LABEL: group}}, "topologyKey": key}
    return {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def away_from_group(name: str, key: str = HOSTNAME) -> Object:
    """The part of a pod's spec that keeps it and the group's members in different domains."""
    return _pod_rule("podAntiAffinity", name, key)


def near_group(name: str, key: str) -> Object:
    """The part of a pod's spec that keeps it in a domain that has a member of the group."""
    return _pod_rule("podAffinity", name, key)


def spread_over(key: str, group: str) -> Object:
    """The part of a pod's spec that lets no domain have two more of the group than another."""
    selector = {"matchLabels": {GROUP_LABEL: group}}
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": selector}]}


def timestamp(seconds_ago: int = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds_ago))


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def uid_of(obj: Object) -> str:
    return str(obj["metadata"]["uid"])


def annotation(obj: Object, key: str) -> str:
    return str(obj["metadata"].get("annotations", {}).get(key, ""))


def condition(obj: Object, kind: str) -> Object:
    """Empty if the object has no condition of that type."""
    return next((c for c in obj.get("status", {}).get("conditions", []) if c["type"] == kind), {})


def node_of(pod: Object) -> str:
    return str(pod["spec"].get("nodeName", ""))


def nomination_of(pod: Object) -> str:
    return str(pod["status"].get("nominatedNodeName", ""))


def group_of(pod: Object) -> str:
    return str(pod["metadata"].get("labels", {}).get(GROUP_LABEL, ""))


def minimum_in(policy: Object) -> int:
    """Of pods, or of a composite's children. The basic policy takes one."""
    gang = policy.get("gang", {})
    return int(gang.get("minCount", gang.get("minGroupCount", 1)))


def commit_of(pod: Object) -> Object:
    record: Object = json.loads(annotation(pod, COMMIT) or "{}")
    return record


def disruption_of(obj: Object) -> Object:
    """The DisruptionTarget condition of a pod or a group, if it is true."""
    found = condition(obj, "DisruptionTarget")
    return found if found.get("status") == "True" else {}


def is_terminating(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def has_ended(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def amounts(quantities: Mapping[str, str]) -> dict[str, Fraction]:
    parsed = {}
    for resource, text in quantities.items():
        _, number, suffix = re.split(r"([\d.]+)", text)
        parsed[resource] = Fraction(number) * _SUFFIXES[suffix]
    return parsed


def request_of(pod: Object, resource: str) -> Fraction:
    """What the pod takes of its node, by Kubernetes' rules for init containers and sidecars."""
    if resource == "pods":
        return Fraction(1)

    def asked(quantities: Mapping[str, str]) -> Fraction:
        return amounts(quantities).get(resource, Fraction())

    spec = pod["spec"]
    sidecars = peak = Fraction()
    for init in spec.get("initContainers", []):
        own = asked(init["resources"].get("requests", {}))
        peak = max(peak, sidecars + own)
        if init.get("restartPolicy") == "Always":
            sidecars += own
    running = sum((asked(c["resources"].get("requests", {})) for c in spec["containers"]), sidecars)
    return max(running, peak) + asked(spec.get("overhead", {}))
