"""Small records that render as objects of the size and shape that a real API server stores."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

from e2e.harness import objects
from e2e.harness.api import Object

NAMESPACE = "training"
GPUS_PER_NODE = 8
_LONG_AGO = "2026-01-01T00:00:00Z"
_serial = count()


class Record(Protocol):
    @property
    def name(self) -> str: ...

    def render(self, version: int) -> bytes: ...


def _digest(text: str) -> str:
    return hashlib.blake2s(text.encode(), digest_size=16).hexdigest()


def _uid(text: str) -> str:
    digits = _digest(text)
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _template(obj: Object) -> str:
    """A %-format: "<name>" in a string is a field, and a member "<name>": 0 is raw members."""
    text = json.dumps(obj, separators=(",", ":"))
    return re.sub(r"<(\w+)>", r"%(\1)s", re.sub(r'"(<\w+>)":0,', r"\1", text))


def _members(obj: Object) -> str:
    return json.dumps(obj, separators=(",", ":"))[1:-1] + "," if obj else ""


def _owned_fields(value: object) -> Object:
    if isinstance(value, list):
        return {f'k:{{"index":{i}}}': _owned_fields(item) for i, item in enumerate(value)}
    if isinstance(value, dict):
        return {f"f:{key}": _owned_fields(item) for key, item in value.items() if key[0] != "<"}
    return {}


def _stored(kind: str, metadata: Object, spec: Object, status: Object) -> Object:
    update = {"operation": "Update", "time": _LONG_AGO, "fieldsType": "FieldsV1"}
    managed = [
        update | {"manager": "controller", "fieldsV1": _owned_fields({"spec": spec})},
        update | {"manager": "kubelet", "fieldsV1": _owned_fields({"status": status})},
    ]
    usual = {"name": "<name>", "uid": "<uid>", "resourceVersion": "<version>"}
    metadata = usual | metadata | {"creationTimestamp": _LONG_AGO, "managedFields": managed}
    return {"kind": kind, "apiVersion": "v1", "metadata": metadata, "spec": spec, "status": status}


def _conditions(*kinds: str) -> list[Object]:
    return [{"type": kind, "status": "True", "lastTransitionTime": _LONG_AGO} for kind in kinds]


def _node_template() -> str:
    labels = {objects.HOSTNAME: "<name>", objects.RACK: "rack-<rack>", objects.ZONE: "zone-<zone>"}
    labels |= {f"feature.node.kubernetes.io/cpu-cpuid.F{i}": "true" for i in range(30)}
    images = [
        {"names": [f"{objects.IMAGE}-{i}@sha256:{2 * _digest(str(i))}"], "sizeBytes": 10**9}
        for i in range(25)
    ]
    status = objects.node("", gpu=GPUS_PER_NODE, cpu=128, memory="2048Gi")["status"]
    status |= {"conditions": _conditions("Ready"), "images": images}
    return _template(_stored("Node", {"labels": labels}, {"providerID": "x://<uid>"}, status))


def _pod_template(running: bool) -> str:
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "<job>", "uid": "<job_uid>"}
    metadata = {
        "namespace": NAMESPACE,
        "<deletion>": 0,
        "labels": {
            "<link>": 0,
            "batch.kubernetes.io/controller-uid": "<job_uid>",
            "batch.kubernetes.io/job-completion-index": "<rank>",
            "batch.kubernetes.io/job-name": "<job>",
        },
        "annotations": {"<marks>": 0, "example.com/address": "<uid>"},
        "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
    }
    amounts = {"cpu": "2", "memory": "16Gi", objects.GPU: "<gpus>"}
    variables = [{"name": f"SETTING_{i}", "value": f"value-of-<job>-{i}"} for i in range(8)]
    container = {
        "name": "main",
        "image": objects.IMAGE,
        "command": ["python", "-m", "train", "--rank=<rank>"],
        "env": [*variables, {"name": "PADDING", "value": "<padding>"}],
        "resources": {"limits": amounts, "requests": amounts},
        "volumeMounts": [{"name": "token", "readOnly": True, "mountPath": "/var/run/secrets"}],
        "terminationMessagePath": "/dev/termination-log",
        "imagePullPolicy": "IfNotPresent",
    }
    token = {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}
    patient = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    spec = {
        "volumes": [{"name": "token", "projected": {"sources": [token], "defaultMode": 420}}],
        "containers": [container],
        "<placement>": 0,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 30,
        "tolerations": [
            patient | {"key": f"node.kubernetes.io/{key}"} for key in ("not-ready", "unreachable")
        ],
    }
    started = {
        "name": "main",
        "state": {"running": {"startedAt": _LONG_AGO}},
        "ready": True,
        "restartCount": 0,
        "imageID": f"{objects.IMAGE}@sha256:{2 * _digest('image')}",
        "containerID": "containerd://<uid><uid>",
        "allocatedResources": amounts,
        "resources": container["resources"],
    }
    status: Object = {"<refusal>": 0, "phase": "Pending"}
    if running:
        kinds = ("Initialized", "Ready", "ContainersReady", "PodScheduled")
        status = {"phase": "Running", "conditions": _conditions(*kinds)}
        status |= {"startTime": _LONG_AGO, "containerStatuses": [started]}
    return _template(_stored("Pod", metadata, spec, status))


_NODE, _PENDING_POD, _RUNNING_POD = _node_template(), _pod_template(False), _pod_template(True)
_REFUSAL = _members(
    {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
)


@dataclass(frozen=True, slots=True)
class Node:
    number: int

    @property
    def name(self) -> str:
        return f"gpu-node-{self.number:05}.ml"

    def render(self, version: int) -> bytes:
        rack = self.number // 16
        fields = {"name": self.name, "uid": _uid(self.name), "rack": rack, "zone": rack % 3}
        return (_NODE % (fields | {"version": version})).encode()


@dataclass(frozen=True, slots=True)
class Job:
    """A job with a `size` is a gang of Muster's, and renders as its PodGroup."""

    size: int = 0
    gpus_per_pod: int = 0
    priority: int = 0
    padding: int = 0  # bytes added to each pod's environment
    name: str = field(default_factory=lambda: f"job-{next(_serial):07}")

    def render(self, version: int) -> bytes:
        group = objects.pod_group(self.name, self.size, "all")
        group["metadata"] |= {"namespace": NAMESPACE, "uid": _uid(self.name), "generation": 1}
        group["metadata"] |= {"resourceVersion": str(version), "creationTimestamp": _LONG_AGO}
        return json.dumps(group).encode()

    def pending(self) -> list["Pod"]:
        return [Pod(self, rank) for rank in range(self.size)]


@dataclass(frozen=True, slots=True)
class Pod:
    """A member with no node has been refused once by kube-scheduler."""

    job: Job
    rank: int
    node: str = ""
    scheduler: str = "muster"
    marks: tuple[tuple[str, str], ...] = ()  # annotations that Muster has written
    terminating: bool = False

    @property
    def name(self) -> str:
        return f"{self.job.name}-worker-{self.rank}"

    @property
    def uid(self) -> str:
        return _uid(self.name)

    def render(self, version: int) -> bytes:
        job, marks = self.job, dict(self.marks)
        if job.size and self.node and objects.COMMIT not in marks:
            commit = _digest(job.name)[:16]
            record = {"v": 1, "id": commit, "size": job.size, "run": commit}
            marks[objects.COMMIT] = json.dumps(record)
        placement = {"nodeName": self.node, "schedulerName": self.scheduler}
        fields = {
            "name": self.name,
            "uid": self.uid,
            "version": version,
            "job": job.name,
            "job_uid": _uid(job.name),
            "rank": self.rank,
            "gpus": job.gpus_per_pod,
            "padding": "x" * job.padding,
            "link": f'"{objects.GROUP_LABEL}":"{job.name}",' if job.size else "",
            "refusal": _REFUSAL if job.size else "",
            "marks": _members(marks),
            "deletion": '"deletionTimestamp":"2100-01-01T00:00:00Z",' if self.terminating else "",
            "placement": _members(placement | {"priority": job.priority}),
        }
        return ((_RUNNING_POD if self.node else _PENDING_POD) % fields).encode()
