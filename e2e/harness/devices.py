"""The objects of Dynamic Resource Allocation, and a control plane that has all its features."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from e2e.harness import allocations, paths
from e2e.harness.api import Object, collection_path
from e2e.harness.cluster import Cluster, Rig
from e2e.harness.objects import GPU, HOSTNAME, name_of, uid_of
from e2e.harness.workspace import Process, Workspace

VERSION = "resource.k8s.io/v1"
RULES_VERSION = "resource.k8s.io/v1alpha3"
# Also the name of the class that has all its devices.
DRIVER = "gpu.example.com"
ALPHA_GATES = (
    "DRAConsumableCapacity",
    "DRADeviceBindingConditions",
    "DRADeviceTaints",
    "DRAExtendedResource",
    "DRAPartitionableDevices",
)


def are_served(workspace: Workspace) -> bool:
    """Whether this Kubernetes has resource.k8s.io/v1."""
    printed = workspace.output([paths.kubernetes_program("kube-apiserver"), "--version"])
    return int(re.findall(r"v1\.(\d+)", printed)[0]) >= 34


class DeviceRig(Rig):
    """Has the alpha gates on in every component, and the controllers that claims need."""

    def __init__(self, workspace: Workspace) -> None:
        flags = [f"--runtime-config={RULES_VERSION}=true"]
        super().__init__(workspace, api_flags=flags, gates=dict.fromkeys(ALPHA_GATES, True))
        self._controllers: Process | None = None

    def run_controllers(self) -> None:
        """Starts them, unless they are running."""
        if not self._controllers or not self._controllers.running:
            names = ("resourceclaim-controller", "garbagecollector", "job")
            self._controllers = self.plane.start_controllers(*names)

    def kill_controllers(self) -> None:
        if self._controllers:
            self._controllers.kill()


# What drivers and administrators publish


def _selectors(expressions: Iterable[str]) -> list[Object]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def _values(amounts: Mapping[str, object]) -> Object:
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def _object(kind: str, name: str, spec: Object, version: str = VERSION) -> Object:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def device_class(name: str = DRIVER, *selectors: str, **spec: object) -> Object:
    """Without selectors, it has the devices of the driver that has its name."""
    chosen = _selectors(selectors or [f"device.driver == '{name}'"])
    return _object("DeviceClass", name, {"selectors": chosen, **spec})


def device(
    name: str,
    memory: str = "",
    attributes: Mapping[str, bool | int | str] | None = None,
    **fields: object,
) -> Object:
    kinds = {bool: "bool", int: "int", str: "string"}
    typed = {key: {kinds[type(value)]: value} for key, value in (attributes or {}).items()}
    capacity = _values({"memory": memory} if memory else {})
    return {"name": name, "attributes": typed, "capacity": capacity, **fields}


def cards(count: int, memory: str = "80Gi", prefix: str = "gpu", **traits: Any) -> list[Object]:
    return [device(f"{prefix}-{number}", memory, **traits) for number in range(count)]


def counters(name: str, **amounts: object) -> Object:
    """One of a slice's sharedCounters."""
    return {"name": name, "counters": _values(amounts)}


def consuming(counter_set: str, **amounts: object) -> Object:
    """The part of a device that makes it a partition."""
    return {"consumesCounters": [{"counterSet": counter_set, "counters": _values(amounts)}]}


def taint(key: str, effect: str = "NoSchedule") -> Object:
    return {"key": key, "effect": effect}


def resource_slice(
    pool: str, devices: Sequence[Object], driver: str = DRIVER, name: str = "", **spec: object
) -> Object:
    """A whole pool. Unless `spec` says where it is, it is on the node that has its name."""
    placed = spec.keys() & {"nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"}
    whole = {"name": pool, "generation": 1, "resourceSliceCount": 1}
    usual: Object = {"driver": driver, "pool": whole, "devices": list(devices)}
    where: Object = {} if placed else {"nodeName": pool}
    return _object("ResourceSlice", name or f"{pool}-{driver}", usual | where | spec)


def taint_rule(name: str, key: str, effect: str = "NoSchedule", **selector: str) -> Object:
    """`selector` may have a driver, a pool and a device."""
    spec = {"deviceSelector": selector, "taint": taint(key, effect)}
    return _object("DeviceTaintRule", name, spec, RULES_VERSION)


# What workloads ask for


def at_least(memory: str) -> str:
    """A selector."""
    return f"device.capacity['{DRIVER}'].memory.compareTo(quantity('{memory}')) >= 0"


def option(
    name: str, count: int | None = 1, *selectors: str, of: str = DRIVER, **fields: object
) -> Object:
    """One of a request's alternatives. With no `count`, it takes all that match."""
    amount: Object = {"allocationMode": "All"} if count is None else {"count": count}
    chosen: Object = {"deviceClassName": of, "selectors": _selectors(selectors)}
    return {"name": name, **chosen, **amount, **fields}


def request(count: int | None = 1, *selectors: str, name: str = "gpu", **traits: Any) -> Object:
    exactly = option(name, count, *selectors, **traits)
    return {"name": exactly.pop("name"), "exactly": exactly}


def first_available(*options: Object, name: str = "gpu") -> Object:
    return {"name": name, "firstAvailable": list(options)}


def claim(name: str, *requests: Object, constraints: Sequence[Object] = ()) -> Object:
    spec = {"devices": {"requests": list(requests), "constraints": list(constraints)}}
    return _object("ResourceClaim", name, spec)


def template(name: str, *requests: Object, constraints: Sequence[Object] = ()) -> Object:
    spec = claim(name, *requests, constraints=constraints)["spec"]
    return _object("ResourceClaimTemplate", name, {"spec": spec})


def claiming(*sources: Object) -> Object:
    """The part of a pod's spec that names these claims and templates."""
    entries = [
        {"name": name_of(source), f"r{source['kind'][1:]}Name": name_of(source)}
        for source in sources
    ]
    return {"resourceClaims": entries}


# In a cluster


def add_nodes(
    cluster: Cluster, count: int, devices: Sequence[Object], prefix: str = "n", **traits: Any
) -> list[str]:
    """Each node has these devices, in a pool of its own."""
    nodes = cluster.add_nodes(count, prefix, **traits)
    for node in nodes:
        cluster.create_global(resource_slice(node, devices))
    return nodes


def add_bridge(cluster: Cluster) -> None:
    """The usual extended resource is met by devices."""
    selector = f"device.driver == '{DRIVER}'"
    cluster.create_global(device_class("bridge", selector, extendedResourceName=GPU))


def asking(cluster: Cluster, name: str, *requests: Object, **traits: Any) -> Object:
    """Creates a template, and returns the part of a pod's spec that uses it."""
    return claiming(cluster.create(template(name, *requests, **traits)))


def allocate_by_hand(cluster: Cluster, claim: Object, pool: str, *pods: Object) -> Object:
    """Gives a claim for one card the pool's first, and reserves it for these pods."""
    result = {"request": "gpu", "driver": DRIVER, "pool": pool, "device": "gpu-0"}
    consumers = [{"resource": "pods", "name": name_of(pod), "uid": uid_of(pod)} for pod in pods]
    status = {"allocation": {"devices": {"results": [result]}}, "reservedFor": consumers}
    return cluster.api.patch(claim, {"status": status}, "status")


def report_condition(cluster: Cluster, claim: Object, condition: str) -> None:
    """As a driver would, for each of the claim's devices."""
    since = claim["metadata"]["creationTimestamp"]
    met = {"type": condition, "status": "True", "reason": condition, "lastTransitionTime": since}
    reports = [
        {key: result[key] for key in ("driver", "pool", "device")} | {"conditions": [met]}
        for result in allocations.results_of(claim)
    ]
    cluster.api.patch(claim, {"status": {"devices": reports}}, "status")


def claims_of(cluster: Cluster, pods: Iterable[Object]) -> list[Object]:
    """From a fresh read, each claim once."""
    names = {name for pod in pods for name in allocations.claim_names(cluster.read(pod))}
    listed = cluster.api.items(allocations.claims_in(cluster.namespace))
    return [claim for claim in listed if name_of(claim) in names]


def held_by(cluster: Cluster, pods: Iterable[Object]) -> list[str]:
    """The devices that their claims hold, each as "pool/device", in order."""
    results = [r for claim in claims_of(cluster, pods) for r in allocations.results_of(claim)]
    return sorted(f"{result['pool']}/{result['device']}" for result in results)


def start_on(cluster: Cluster, node: str, name: str, spec: Object, **traits: Any) -> Object:
    """A pod that is born on a node would get no devices, so this one is scheduled there."""
    pod = cluster.add_pod(name, spec=spec | {"nodeSelector": {HOSTNAME: node}}, **traits)
    return cluster.wait_running([pod])[0]


def add_partitions(
    cluster: Cluster, node: str, counter_sets: Sequence[Object], devices: Sequence[Object]
) -> None:
    """1.34 wants counters in their devices' slice, and later releases in one of their own."""
    together = resource_slice(node, devices, sharedCounters=counter_sets)
    if cluster.api.accepts("POST", f"{collection_path(together)}?dryRun=All", together):
        cluster.create_global(together)
        return
    counted = resource_slice(node, [], name=f"{node}-counters", sharedCounters=counter_sets)
    for half in (counted, resource_slice(node, devices)):
        half["spec"]["pool"]["resourceSliceCount"] = 2
        cluster.create_global(half)
