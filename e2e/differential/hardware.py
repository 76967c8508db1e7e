"""Device classes, pools of devices, the allocations that exist already, and changes to them.

What Muster cannot predict about one device makes it guess for every request that could match it.
So the pools that nodes share have a driver of their own, and flaws come only as the last changes.
"""

import uuid
from collections.abc import Iterator
from typing import Any

from e2e.differential.dice import Dice
from e2e.differential.selectors import DRIVER, random_selector
from e2e.differential.stage import Stage
from e2e.harness import devices, objects
from e2e.harness.api import ApiError, Object

GPU, NIC, FABRIC = DRIVER, "nic.example.com", "fabric.example.com"
EXTENDED = "example.com/card"
ROOT = "resource.kubernetes.io/pcieRoot"
SERIAL = "example.com/serial"
TAINTS = ["hot", "worn"]
ALLOCATIONS, RANDOM_CLASSES = 24, 12
_RACK = "example.com/rack"
_RACKS = ["a", "b", "c", "d"]
_INVALID = 422
_IS_GPU = f"device.driver == '{GPU}'"
_MOST_CARDS = 5
_IS_REAL = "!has(device.attributes['example.com'].padding)"
_BANDWIDTH_POLICIES: list[Object | None] = [
    None,
    {"default": "2G"},
    {"default": "2G", "validValues": ["2G", "6G"]},
    {"default": "4G", "validRange": {"min": "4G"}},
    {"default": "1G", "validRange": {"min": "1G", "max": "7G", "step": "3G"}},
]


def attribute(name: str, driver: str = GPU) -> str:
    return f"device.attributes['{driver}'].{name}"


def _taint(dice: Dice) -> Object:
    effect = dice.choice(["NoSchedule", "NoExecute"])
    return devices.taint(dice.choice(TAINTS), effect) | {"value": dice.choice(["a", "b"])}


def _device(dice: Dice, name: str, attributes: Object, **fields: Any) -> Object:
    """Its `numa` is of either type, and may be written with its domain."""
    if dice.chance(90):
        attributes[ROOT] = dice.choice(["pci0", "pci1", "pci2"])
    if dice.chance(90):
        attributes[SERIAL] = dice.getrandbits(60)
    attributes[dice.mostly("numa", f"{GPU}/numa")] = dice.mostly(0, 1, 1, "0")
    taints = [_taint(dice)] if dice.chance(12) else []
    return devices.device(name, attributes=attributes, taints=taints, **fields)


def _gpu(dice: Dice, index: int, kind: str, **fields: object) -> Object:
    product = dice.choice(["NVIDIA A100-SXM4", "NVIDIA H100 80GB", "Tesla T4"])
    traits = {"type": kind, "productName": product, "index": index, "healthy": dice.chance(75)}
    gpu = _device(dice, f"{kind}-{index}", traits, **fields)
    gpu["attributes"]["driverVersion"] = {"version": dice.choice(["550.54.15", "560.0.0-rc.1"])}
    if kind == "mig":
        gpu["attributes"]["profile"] = {"string": dice.choice(["1g.10gb", "3g.40gb"])}
    gpu["capacity"] = {
        "memory": {"value": dice.choice(["16Gi", "40Gi", "80G", "80Gi"])},
        "multiprocessors": {"value": dice.choice(["14", "98"])},
    }
    return gpu


def _cards(dice: Dice) -> list[Object]:
    """Few, because kube-scheduler 1.34 tries them in every order before it gives up."""
    return [_gpu(dice, index, "gpu") for index in range(dice.randint(1, _MOST_CARDS))]


def _partitions(dice: Dice) -> tuple[list[Object], Object]:
    def partition(index: int) -> Object:
        amounts = {"memory": dice.choice(["20Gi", "40Gi", "80Gi"]), "cores": dice.randint(1, 4)}
        drawn = {name: amounts[name] for name in dice.some(list(amounts))}
        return _gpu(dice, index, "mig", **devices.consuming("card", **drawn))

    counters = devices.counters("card", memory="80Gi", cores=dice.randint(3, 7))
    return [partition(index) for index in range(dice.randint(2, 4))], counters


def _nic(dice: Dice, index: int, **fields: object) -> Object:
    nic = _device(dice, f"nic-{index}", {"port": index}, **fields)
    nic["capacity"] = {"bandwidth": {"value": dice.choice(["7G", "10G"])}}
    if dice.chance(80):
        nic["allowMultipleAllocations"] = True
        nic["capacity"]["bandwidth"]["requestPolicy"] = dice.choice(_BANDWIDTH_POLICIES)
    if dice.chance(30):
        nic["capacity"]["queues"] = {"value": "4"}
    return nic


def _padded(real: list[Object], where: Object) -> list[Object]:
    """For a request's n-th device, kube-scheduler 1.34 also checks the capacity of the n-th in the
    slice, and crashes if there is none. So those are vast ones, which no class has."""
    vast = {name: {"value": "1P"} for name in ("memory", "bandwidth", "queues")}
    reach: Object = {"allNodes": True} if "perDeviceNodeSelection" in where else {}
    names = (f"padding-{real[0]['name']}-{number}" for number in range(_MOST_CARDS))
    padding = devices.device("", attributes={"example.com/padding": True}, capacity=vast, **reach)
    return [*(padding | {"name": name} for name in names), *real]


def _add_pool(stage: Stage, driver: str, pool: str, parts: list[Object], generation: int) -> None:
    """Each part is the spec of a slice. An empty one is counted, but never published."""
    whole = {"name": pool, "generation": generation, "resourceSliceCount": len(parts)}
    for part in filter(None, parts):
        name = stage.global_name(stage.new_name("slice"))
        piece = devices.resource_slice(pool, [], driver, name, **part.get("where", {}))
        piece["spec"] |= {key: part[key] for key in part.keys() - {"where"}} | {"pool": whole}
        if "devices" in part:
            piece["spec"]["devices"] = _padded(part["devices"], part.get("where", {}))
        stage.add(piece)


def _with_counters(stage: Stage, consumers: list[Object], counters: Object) -> list[Object]:
    if stage.minor_version > 34:
        return [{"devices": consumers}, {"sharedCounters": [counters]}]
    # 1.34 does not give back the counters of a device that it turns down for a taint.
    untainted: list[Object] = [device | {"taints": []} for device in consumers]
    return [{"devices": untainted, "sharedCounters": [counters]}]


def _add_local_pools(dice: Dice, stage: Stage, node: str) -> None:
    cards = _cards(dice)
    cut = dice.mostly(len(cards), 1)
    parts: list[Object] = [{"devices": some} for some in (cards[:cut], cards[cut:]) if some]
    if dice.chance(50):
        parts += _with_counters(stage, *_partitions(dice))
    if dice.chance(90):
        _add_pool(stage, GPU, node, parts, 2)
    if dice.chance(25):
        _add_pool(stage, GPU, node, [{"devices": _cards(dice)}], 1)
    if dice.chance(25):
        nics = [_nic(dice, i, **devices.consuming("bus", lanes=8)) for i in range(2)]
        bus = devices.counters("bus", lanes=dice.choice([8, 16]))
        _add_pool(stage, NIC, node, _with_counters(stage, nics, bus), 1)
    elif dice.chance(80):
        nics = [_nic(dice, index) for index in range(dice.randint(1, 2))]
        _add_pool(stage, NIC, node, [{"devices": nics}], 1)


def _in_rack(rack: str) -> Object:
    return {"nodeSelector": objects.node_selector(_RACK, rack)}


def _link(dice: Dice, index: int, **where: object) -> Object:
    return _device(dice, f"link-{index}", {"port": index}, **where)


def _add_shared_pools(dice: Dice, stage: Stage) -> None:
    for rack in _RACKS[:2]:
        links = [_link(dice, index) for index in range(dice.randint(1, 3))]
        _add_pool(stage, FABRIC, f"rack-{rack}", [{"devices": links, "where": _in_rack(rack)}], 1)
    everywhere = {"devices": [_link(dice, 3)], "where": {"allNodes": True}}
    _add_pool(stage, FABRIC, "everywhere", [everywhere], 1)
    links = [_link(dice, index, **_in_rack(dice.choice(_RACKS[1:]))) for index in range(3)]
    apart = {"devices": links, "where": {"perDeviceNodeSelection": True}}
    _add_pool(stage, FABRIC, "apart", [apart], 1)


def _add_random_class(dice: Dice, stage: Stage, name: str) -> None:
    while True:
        try:
            stage.add(devices.device_class(name, _IS_REAL, _IS_GPU, random_selector(dice)))
        except ApiError as error:
            if error.status != _INVALID:
                raise
        else:
            return


def _add_classes(dice: Dice, stage: Stage) -> None:
    def add(word: str, *selectors: str, **spec: object) -> None:
        stage.add(devices.device_class(stage.global_name(word), _IS_REAL, *selectors, **spec))

    add("gpu", f"{_IS_GPU} && {attribute('type')} == 'gpu'", extendedResourceName=EXTENDED)
    add("mig", _IS_GPU, f"{attribute('type')} == 'mig'")
    add("nic", f"device.driver == '{NIC}'")
    add("fabric", f"device.driver == '{FABRIC}'")
    add("any")
    for number in range(RANDOM_CLASSES):
        _add_random_class(dice, stage, stage.global_name(f"random-{number}"))


def _real_devices(stage: Stage) -> list[tuple[Object, Object]]:
    """Each with the spec of its slice."""
    specs = [piece["spec"] for piece in stage.added["ResourceSlice"]]
    return [(device, spec) for spec in specs for device in spec.get("devices", [])[_MOST_CARDS:]]


def _add_allocation(dice: Dice, stage: Stage, name: str, device: Object, spec: Object) -> None:
    result = {"request": "gpu", "driver": spec["driver"], "pool": spec["pool"]["name"]}
    result["device"] = device["name"]
    if device.get("allowMultipleAllocations"):
        amounts = {"bandwidth": dice.choice(["2G", "4G", "6G"]), "queues": "1"}
        result["shareID"] = str(uuid.UUID(int=dice.getrandbits(128), version=4))
        result["consumedCapacity"] = {key: amounts[key] for key in device["capacity"]}
    is_admin = dice.chance(15)
    allocation: Object = {"devices": {"results": [result | {"adminAccess": is_admin or None}]}}
    allocation["nodeSelector"] = spec.get("nodeSelector") or device.get("nodeSelector")
    if "nodeName" in spec:
        allocation["nodeSelector"] = objects.node_selector(objects.HOSTNAME, spec["nodeName"])
    claim = devices.claim(name, devices.request(of=stage.global_name("any"), adminAccess=is_admin))
    claim["metadata"]["namespace"] = stage.namespaces[0]
    stage.add(claim | {"status": {"allocation": allocation}})


def dress_node(dice: Dice, node: Object) -> None:
    node["metadata"]["labels"][_RACK] = dice.choice(_RACKS)
    if dice.chance(30):
        amount = {EXTENDED: dice.choice(["0", "1", "2"])}
        node["status"]["allocatable"] |= amount
        node["status"]["capacity"] |= amount


def install(dice: Dice, stage: Stage) -> None:
    for namespace in stage.added["Namespace"]:
        labels = {"resource.kubernetes.io/admin-access": "true"}
        stage.api.patch(namespace, {"metadata": {"labels": labels}})
    _add_classes(dice, stage)
    for node in stage.node_names():
        _add_local_pools(dice, stage, node)
    _add_shared_pools(dice, stage)
    real = _real_devices(stage)
    for number in range(ALLOCATIONS):
        _add_allocation(dice, stage, f"allocated-{number}", *dice.choice(real))
    evicting = [(d, spec) for d, spec in real if "NoExecute" in str(d.get("taints"))]
    _add_allocation(dice, stage, "tainted", *dice.choice(evicting or real))


def _add_rule(dice: Dice, stage: Stage, selector: Object | None) -> None:
    rule = devices.taint_rule(stage.global_name(stage.new_name("rule")), "")
    stage.add(rule | {"spec": {"deviceSelector": selector, "taint": _taint(dice)}})


def _add_rules(dice: Dice, stage: Stage) -> Iterator[str]:
    """They spare the devices that have counters: see _with_counters."""
    specs = [piece["spec"] for piece in stage.added["ResourceSlice"]]
    counted = {spec["pool"]["name"] for spec in specs if "sharedCounters" in spec}
    plain = sorted({spec["pool"]["name"] for spec in specs} - counted)
    _add_rule(dice, stage, {"pool": dice.choice(plain)})
    _add_rule(dice, stage, {"pool": dice.choice(plain), "driver": dice.choice([GPU, NIC])})
    _add_rule(dice, stage, {"device": dice.choice(["gpu-1", "gpu-2", "link-0"])})
    yield "taint rules"
    if stage.minor_version == 34:
        # The selector fails on the other drivers' devices.
        ailing = f"{attribute('type')} == 'gpu' && !{attribute('healthy')}"
        _add_rule(dice, stage, {"selectors": [{"cel": {"expression": ailing}}]})
        for word in ("gpu", "absent"):
            narrow = {"deviceClassName": stage.global_name(word)}
            _add_rule(dice, stage, narrow | {"pool": dice.choice(sorted(counted or plain))})
        yield "taint rules with a class or selectors"


def disturb(dice: Dice, stage: Stage) -> Iterator[str]:
    nodes = dice.sample(stage.node_names(), 7)
    for node in nodes[:3]:
        _add_pool(stage, GPU, node, [{"devices": _cards(dice)}], 3)
    yield "a new generation"
    yield from _add_rules(dice, stage)
    apart = [{"devices": [_link(dice, 4 + i)], "where": _in_rack(_RACKS[i])} for i in (2, 3)]
    _add_pool(stage, FABRIC, "uneven", apart, 1)
    yield "a pool with slices for different nodes"
    for node in nodes[3:6]:
        _add_pool(stage, GPU, node, [{"devices": _cards(dice)}, {}], 3)
    yield "a pool that lacks a slice"
    _add_pool(stage, GPU, nodes[6], [{"devices": _cards(dice)}, {"devices": _cards(dice)}], 3)
    yield "a pool that repeats a name"
    if stage.minor_version == 34:
        stage.api.patch(stage.added["ResourceSlice"][-1], {"spec": {"devices": []}})
        _add_rule(dice, stage, None)
        yield "a taint rule without a selector"
