"""Workloads that are gangs by the annotation muster.dev/gang, and stand-ins for their operators."""

from collections.abc import Mapping
from typing import Any

from e2e.harness import objects
from e2e.harness.api import Object
from e2e.harness.cluster import Cluster
from e2e.harness.objects import name_of, uid_of

GANG = {"muster.dev/gang": "true"}
LWS = "leaderworkerset.sigs.k8s.io/"
JOB_SET_EXCLUSIVE = {"alpha.jobset.sigs.k8s.io/exclusive-topology": objects.RACK}
LWS_EXCLUSIVE = {f"{LWS}exclusive-topology": objects.RACK}


def template(annotations: Mapping[str, str] = GANG, **traits: Any) -> Object:
    spec = objects.pod("", gpu=8, **traits)["spec"]
    return {"metadata": {"annotations": dict(annotations)}, "spec": spec}


def job(name: str, size: int, pods: Object | None = None, **spec: object) -> Object:
    sized = {"parallelism": size, "completions": size, "template": pods or template()}
    kind = {"apiVersion": "batch/v1", "kind": "Job"}
    return {**kind, "metadata": {"name": name}, "spec": sized | spec}


def replicated(
    name: str, jobs: int, size: int, pods: Object | None = None, **more: object
) -> Object:
    return {
        "name": name,
        "replicas": jobs,
        "template": {"spec": job("", size, pods)["spec"]},
    } | more


def job_set(
    name: str, *jobs: Object, annotations: Mapping[str, str] | None = None, **spec: object
) -> Object:
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": name, "annotations": dict(annotations or {})},
        "spec": {"replicatedJobs": list(jobs), **spec},
    }


def leader_worker_set(name: str, replicas: int, size: int, **spec: object) -> Object:
    group = {"size": size, "leaderTemplate": template(), "workerTemplate": template()}
    return {
        "apiVersion": "leaderworkerset.x-k8s.io/v1",
        "kind": "LeaderWorkerSet",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "leaderWorkerTemplate": group, **spec},
    }


def owned_by(owner: Object) -> Object:
    """The part of an object's metadata that names its controller."""
    kind = {key: owner[key] for key in ("apiVersion", "kind")}
    reference = {**kind, "name": name_of(owner), "uid": uid_of(owner), "controller": True}
    return {"ownerReferences": [reference]}


def install_job_sets(cluster: Cluster) -> None:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version: Object = {"name": "v1alpha2", "served": True, "storage": True}
    spec = {
        "group": "jobset.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "JobSet", "plural": "jobsets"},
        "versions": [{**version, "schema": {"openAPIV3Schema": schema}}],
    }
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    name = "jobsets.jobset.x-k8s.io"
    crd = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"
    cluster.wait(lambda: cluster.api.status_of(crd) == 404, "the last test's CRD to go")
    cluster.create_global({**kind, "metadata": {"name": name}, "spec": spec})
    for path in ("/apis/jobset.x-k8s.io/v1alpha2", "/apis/jobset.x-k8s.io/v1alpha2/jobsets"):
        wait_served(cluster, path)


def wait_served(cluster: Cluster, path: str) -> None:
    cluster.wait(lambda: cluster.api.status_of(path) == 200, f"{path} to be served")


def create_jobs(cluster: Cluster, owner: Object, *names: str) -> list[Object]:
    """As JobSet's operator does, for the replicated jobs of these names."""
    return [
        cluster.create(
            job("", 0)
            | {
                "metadata": {
                    "name": f"{name_of(owner)}-{part['name']}-{index}",
                    "annotations": owner["metadata"].get("annotations", {}),
                    **owned_by(owner),
                },
                "spec": part["template"]["spec"],
            }
        )
        for part in owner["spec"]["replicatedJobs"]
        if part["name"] in names
        for index in range(part["replicas"])
    ]


def add_replica_pod(
    cluster: Cluster, name: str, index: int, worker: int, size: int, more: Mapping[str, str]
) -> Object:
    """As a LeaderWorkerSet's StatefulSets and webhook make it. Worker 0 is the leader."""
    leader = f"{name}-{index}"
    labels = {"name": name, "group-index": index, "worker-index": worker}
    labels |= {"template-revision-hash": "7d9f"}
    owner = {"name": leader if worker else name, "uid": f"set-{leader if worker else name}"}
    metadata = {
        "labels": {LWS + key: str(value) for key, value in labels.items()},
        "annotations": {**GANG, f"{LWS}size": str(size), **more},
        **owned_by({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": owner}),
    }
    return cluster.add_pod(f"{leader}-{worker}" if worker else leader, gpu=8, metadata=metadata)


def wait_pods(cluster: Cluster, count: int, *owners: Object) -> list[Object]:
    """Waits until the owners have exactly so many live pods between them."""
    uids = set(map(uid_of, owners))

    def live() -> list[Object] | None:
        found = [
            pod
            for pod in cluster.pods.all()
            if uids & {owner["uid"] for owner in pod["metadata"].get("ownerReferences", [])}
            and not (objects.has_ended(pod) or objects.is_terminating(pod))
        ]
        return sorted(found, key=name_of) if len(found) == count else None

    return cluster.wait(live, f"{count} live pods of {list(map(name_of, owners))}")


def assert_waits(cluster: Cluster, pods: list[Object], on: Object, says: str) -> None:
    """An event on that object says why, and none of the pods is bound."""

    def told() -> bool:
        events = cluster.events("Unschedulable")
        return any(
            e["involvedObject"]["uid"] == uid_of(on) and says in e["message"] for e in events
        )

    cluster.wait(told, f"an event on {name_of(on)} that says {says!r}")
    assert cluster.bound(pods) == []
