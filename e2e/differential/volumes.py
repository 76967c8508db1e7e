"""Claims of every state, the volumes that are bound or available, and their classes."""

from collections.abc import Iterator

from e2e.differential.dice import Dice
from e2e.differential.selection import NODE_LABELS, RACK, ZONE, requirement
from e2e.differential.stage import Stage
from e2e.differential.topic import Topic
from e2e.harness import objects
from e2e.harness.api import Object
from e2e.harness.objects import HOSTNAME, name_of, uid_of
from e2e.harness.storage import NO_PROVISIONER

_DRIVER = "csi.example.com"
_OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
_BOUND = {"pv.kubernetes.io/bind-completed": "yes"}
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_MODES = ["ReadWriteOnce", "ReadWriteMany"]
# How many claims there are of each kind. The last two are left to kube-scheduler.
_CLAIMS = {"bound": 4, "zoned": 3, "static": 6, "provisioned": 4, "selected": 4, "unusable": 5}
_CLAIMS |= {"picky": 1, "exclusive": 1}


def _claim_name(dice: Dice, kind: str) -> str:
    return f"{kind}-{dice.randrange(_CLAIMS[kind])}"


def _mount(stage: Stage, pod: Object, source: Object) -> None:
    pod["spec"].setdefault("volumes", []).append({"name": stage.new_name("v"), **source})


def _claims(dice: Dice, stage: Stage, pod: Object) -> Iterator[str]:
    if pod["metadata"]["namespace"] != stage.namespaces[0] and dice.chance(90):
        return  # it would find no claim
    kinds = dice.choices(list(_CLAIMS), [3, 3, 4, 3, 3, 2, 1, 1], k=dice.randint(1, 2))
    if kinds[0] == "static":
        kinds += ["static"] * dice.randint(0, 2)
    for number, kind in enumerate(kinds):
        _mount(stage, pod, {"persistentVolumeClaim": {"claimName": _claim_name(dice, kind)}})
        if kind == "static" and kind in kinds[:number]:
            yield "a second static claim"
        else:
            yield "a claim" if kind in ("unusable", "picky", "exclusive") else f"a {kind} claim"


def _ephemeral(dice: Dice, stage: Stage, pod: Object) -> Iterator[str]:
    if pod["metadata"]["namespace"] != stage.namespaces[0]:
        return
    template = {"spec": _need(dice, stage, dice.choice(["local", "zonal"]))}
    _mount(stage, pod, {"ephemeral": {"volumeClaimTemplate": template}})
    yield "an ephemeral volume"


def _traits(dice: Dice, stage: Stage, class_name: str) -> Object:
    return {
        "storageClassName": stage.global_name(class_name),
        "accessModes": dice.mostly(_MODES[:1], _MODES[:1], _MODES[1:], _MODES),
        "volumeMode": dice.mostly("Filesystem", "Filesystem", "Block"),
    }


def _need(dice: Dice, stage: Stage, class_name: str) -> Object:
    size = {"storage": dice.choice(["1Gi", "1Gi", "2G", "2Gi"])}
    return _traits(dice, stage, class_name) | {"resources": {"requests": size}}


def _reach(dice: Dice, stage: Stage, by_host: bool) -> Object:
    if by_host:
        hosts = stage.node_names()[:6]
        return {"required": objects.node_selector(HOSTNAME, dice.choice(hosts))}
    terms = [
        {"matchExpressions": [requirement(dice, NODE_LABELS) for _ in range(dice.mostly(1, 2))]}
        for _ in range(dice.mostly(1, 2))
    ]
    return {"required": {"nodeSelectorTerms": terms}}


def _zone_labels(dice: Dice) -> dict[str, str]:
    return {dice.mostly(ZONE, _OLD_ZONE): "__".join(dice.some(NODE_LABELS[ZONE]))}


def _add_volume(stage: Stage, spec: Object, phase: str, labels: dict[str, str]) -> Object:
    name = stage.global_name(stage.new_name("volume"))
    volume = {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name, "labels": labels},
        "spec": spec | {"csi": {"driver": _DRIVER, "volumeHandle": name}},
        "status": {"phase": phase},
    }
    return stage.add(volume)


def _add_spare_volumes(dice: Dice, stage: Stage, class_name: str, count: int) -> None:
    only_by_host = dice.chance(50)
    for _ in range(count):
        spec: Object = _traits(dice, stage, class_name)
        spec["capacity"] = {"storage": dice.choice(["1Gi", "2G", "2Gi", "3Gi"])}
        spec["nodeAffinity"] = _reach(dice, stage, only_by_host or dice.chance(70))
        if dice.chance(10):
            spec["claimRef"] = {"namespace": "elsewhere", "name": "another"}
        labels = _zone_labels(dice) if dice.chance(30) else {}
        labels |= {"disk": "fast"} if dice.chance(50) else {}
        _add_volume(stage, spec, dice.mostly("Available", "Available", "Released"), labels)


def _add_classes(dice: Dice, stage: Stage) -> None:
    allowed = [
        {"matchLabelExpressions": [{"key": key, "values": dice.some(NODE_LABELS[key])}]}
        for key in dice.some([ZONE, RACK])
    ]
    classes: dict[str, Object] = {
        "local": {"provisioner": NO_PROVISIONER, "allowedTopologies": dice.mostly([], allowed)},
        "anywhere": {},
        "zonal": {"allowedTopologies": allowed},
        "at-once": {"volumeBindingMode": "Immediate"},
    }
    for name, fields in classes.items():
        kind = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
        usual: Object = {"provisioner": _DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}
        stage.add({**kind, "metadata": {"name": stage.global_name(name)}, **usual, **fields})


def _add_claim(stage: Stage, name: str, spec: Object, phase: str = "", **more: object) -> Object:
    metadata: Object = {"namespace": stage.namespaces[0], "name": name, **more}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
    return stage.add({**claim, "spec": spec, **({"status": {"phase": phase}} if phase else {})})


def _add_bound_claim(dice: Dice, stage: Stage, name: str, phase: str = "Bound") -> None:
    need = _need(dice, stage, "at-once")
    if name.startswith("exclusive"):
        need["accessModes"] = ["ReadWriteOncePod"]
    spec: Object = {"accessModes": need["accessModes"], "capacity": need["resources"]["requests"]}
    spec["claimRef"] = {"namespace": stage.namespaces[0], "name": name}
    is_zoned = name.startswith("zoned")
    if not is_zoned and dice.chance(85):
        spec["nodeAffinity"] = _reach(dice, stage, dice.chance(25))
    volume = _add_volume(stage, spec, "Bound", _zone_labels(dice) if is_zoned else {})
    _add_claim(stage, name, need | {"volumeName": name_of(volume)}, phase, annotations=_BOUND)


def _add_unusable_claims(dice: Dice, stage: Stage) -> None:
    """The fifth does not exist."""
    _add_bound_claim(dice, stage, "unusable-0", "Lost")
    _add_claim(stage, "unusable-1", _need(dice, stage, dice.choice(["at-once", "absent"])))
    to_no_volume = _need(dice, stage, "anywhere") | {"volumeName": "absent"}
    _add_claim(stage, "unusable-2", to_no_volume, annotations=dice.choice([_BOUND, {}]))
    need = _need(dice, stage, "anywhere")
    stage.api.delete(_add_claim(stage, "unusable-3", need, finalizers=["example.com/keep"]))


def _add_storage(dice: Dice, stage: Stage) -> None:
    _add_classes(dice, stage)
    _add_spare_volumes(dice, stage, "local", 20)
    _add_spare_volumes(dice, stage, "zonal", dice.mostly(5, 0))
    for kind in ("bound", "zoned", "exclusive"):
        for number in range(_CLAIMS[kind]):
            _add_bound_claim(dice, stage, f"{kind}-{number}")
    for number in range(_CLAIMS["static"]):
        _add_claim(stage, f"static-{number}", _need(dice, stage, "local"))
    for number in range(_CLAIMS["provisioned"]):
        need = _need(dice, stage, "zonal" if number else "anywhere")
        _add_claim(stage, f"provisioned-{number}", need)
    for number in range(_CLAIMS["selected"]):
        chosen = {_SELECTED_NODE: dice.choice(stage.node_names())}
        need = _need(dice, stage, dice.mostly("anywhere", "zonal"))
        _add_claim(stage, f"selected-{number}", need, annotations=chosen)
    selector = {"selector": {"matchLabels": {"disk": "fast"}}}
    _add_claim(stage, "picky-0", _need(dice, stage, dice.mostly("local", "zonal")) | selector)
    _add_unusable_claims(dice, stage)


def _add_ephemeral_claims(dice: Dice, stage: Stage) -> None:
    """As their controller would, but for a few that are left from another pod."""
    for pod in stage.probes:
        for volume in pod["spec"].get("volumes", []):
            if "ephemeral" not in volume:
                continue
            stage.owners.append(pod)
            uid = uid_of(pod) if dice.chance(90) else "another"
            owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": uid}
            _add_claim(
                stage,
                f"{name_of(pod)}-{volume['name']}",
                volume["ephemeral"]["volumeClaimTemplate"]["spec"],
                ownerReferences=[owner | {"controller": True}],
            )


def _dress_resident(dice: Dice, stage: Stage, pod: Object) -> None:
    if dice.chance(10):
        name = _claim_name(dice, dice.mostly("bound", "exclusive"))
        _mount(stage, pod, {"persistentVolumeClaim": {"claimName": name}})


TOPIC = Topic(
    causes=["VolumeClaimUnusable", "VolumeOutOfReach", "NoVolumeAvailable"],
    constraints=[_claims, _claims, _ephemeral],
    guessed=["a claim"],
    dress_resident=_dress_resident,
    prepare=_add_storage,
    complete=_add_ephemeral_claims,
)
