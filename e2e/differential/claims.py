"""What pods ask of the devices in hardware.py: ResourceClaims, templates and extended resources.

A claim cannot be changed, so each step drafts a new one. Those that probes name are created last.
"""

import copy
from collections.abc import Callable, Iterator

from e2e.differential import hardware
from e2e.differential.dice import Dice
from e2e.differential.hardware import ALLOCATIONS, EXTENDED, GPU, ROOT, SERIAL, attribute
from e2e.differential.stage import Stage
from e2e.differential.topic import Constraint, Topic
from e2e.harness import devices, objects
from e2e.harness.api import Object
from e2e.harness.objects import name_of, uid_of

# Changes the `spec.devices` of a claim, step by step, and yields after each.
Wish = Callable[[Dice, Stage, Object], Iterator[str]]

_MEMORY = f"device.capacity['{GPU}'].memory"
_SELECTORS = [
    attribute("healthy"),
    f"{attribute('index')} in [0, 2]",
    f"{attribute('productName')}.lowerAscii().matches('[ah]100')",
    f"{attribute('driverVersion')}.isGreaterThan(semver('555.0.0'))",
    f"{attribute('?profile')}.orValue('') != '1g.10gb'",
    f"{_MEMORY}.compareTo(quantity('80Gi')) >= 0",
    f"{_MEMORY}.isLessThan(quantity('80G'))",
]
_GUESSED = {
    "a selector that Muster cannot evaluate",
    "a class of local and shared devices",
    "an extended resource in an init container",
    "a pool that repeats a name",
}


def _selector(expression: str) -> Object:
    return {"cel": {"expression": expression}}


def _request(stage: Stage, wishes: Object, word: str) -> Object:
    """Adds one for a single device, and returns what it asks."""
    name = f"r{len(wishes['requests'])}"
    wishes["requests"].append(devices.request(name=name, of=stage.global_name(word)))
    exactly: Object = wishes["requests"][-1]["exactly"]
    return exactly


def _take_all(asked: Object) -> None:
    del asked["count"]
    asked["allocationMode"] = "All"


def _tolerate(dice: Dice, asked: Object) -> Iterator[str]:
    toleration = {"operator": "Exists"}
    asked["tolerations"] = [toleration]
    yield "a device toleration"
    toleration["key"] = dice.choice(hardware.TAINTS)
    yield "a device toleration's key"
    if dice.chance(50):
        toleration |= {"operator": "Equal", "value": dice.choice(["a", "b"])}
        yield "a device toleration's value"
    else:
        toleration["effect"] = dice.choice(["NoSchedule", "NoExecute"])
        yield "a device toleration's effect"


def _vary(dice: Dice, asked: Object, what: str) -> Iterator[str]:
    if dice.chance(25):
        _take_all(asked)
        yield f"all {what}"
    elif dice.chance(70):
        asked["count"] = dice.mostly(2, 3)
        yield f"several {what}"
    if dice.chance(20):
        yield from _tolerate(dice, asked)
    if dice.chance(30):
        asked["adminAccess"] = True
        yield f"admin access to {what}"


def _cards(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    asked = _request(stage, wishes, "gpu")
    yield "a card" if len(wishes["requests"]) == 1 else "a further request"
    if dice.chance(50):
        asked["selectors"].append(_selector(dice.choice(_SELECTORS)))
        yield "a selector"
    if dice.chance(15):
        asked["capacity"] = {"requests": {"memory": dice.choice(["40Gi", "80Gi"])}}
        yield "a least capacity"
    yield from _vary(dice, asked, "cards")


def _partitions(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    asked = _request(stage, wishes, "mig")
    yield "a partition"
    yield from _vary(dice, asked, "partitions")


def _shares(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    asked = _request(stage, wishes, "nic")
    yield "a share"
    if dice.chance(70):
        asked["capacity"] = {"requests": {"bandwidth": f"{dice.randint(1, 8)}G"}}
        yield "a share's size"
        if dice.chance(25):
            asked["capacity"]["requests"]["queues"] = str(dice.randint(1, 4))
            yield "a second capacity"
    yield from _vary(dice, asked, "shares")


def _links(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    asked = _request(stage, wishes, "fabric")
    asked["selectors"].append(
        _selector(f"{attribute('port', hardware.FABRIC)} != {dice.randrange(4)}")
    )
    yield "a device that nodes share"
    asked["count"] = dice.randint(2, 3)
    yield "several devices that nodes share"


def _random(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    asked = _request(stage, wishes, "gpu")
    yield "a card"
    chosen = dice.choice(stage.added["DeviceClass"][-hardware.RANDOM_CLASSES :])
    if dice.chance(50):
        asked["deviceClassName"] = name_of(chosen)
        yield "a class with a random selector"
    else:
        asked["selectors"] += chosen["spec"]["selectors"]
        yield "a random selector"


def _doubtful(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    asked = _request(stage, wishes, "gpu")
    yield "a card"
    if dice.chance(50):
        asked["selectors"].append(_selector(f"[int({attribute('index')}), 1].isSorted()"))
        yield "a selector that Muster cannot evaluate"
        yield from _vary(dice, asked, "cards")
    else:
        asked["deviceClassName"] = stage.global_name("any")
        yield "a class of local and shared devices"


def _alternatives(dice: Dice, stage: Stage, wishes: Object) -> Iterator[str]:
    def option(name: str, count: int | None) -> Object:
        word = dice.mostly("gpu", "mig", "nic")
        selectors = dice.some(_SELECTORS, 0, 1) if word != "nic" else []
        return devices.option(name, count, *selectors, of=stage.global_name(word))

    request = devices.first_available(option("o0", dice.mostly(2, 3, None)))
    request["name"] = f"r{len(wishes['requests'])}"
    wishes["requests"].append(request)
    yield "a first alternative"
    for number in range(1, dice.randint(2, 3)):
        request["firstAvailable"].append(option(f"o{number}", dice.mostly(1, 2, None)))
        yield "a further alternative"


def _constrain(dice: Dice, wishes: Object) -> Iterator[str]:
    kind = dice.choice(["matchAttribute", "distinctAttribute"])
    name = dice.choice([ROOT, f"{GPU}/numa"])
    constraint: Object = {kind: name if kind == "matchAttribute" else dice.mostly(SERIAL, name)}
    wishes["constraints"].append(constraint)
    yield kind
    names = [request["name"] for request in wishes["requests"]]
    if len(names) > 1:
        constraint["requests"] = dice.some(names, 1, len(names) - 1)
        yield "a constraint on some requests"
    first = wishes["requests"][0]
    if "firstAvailable" in first:
        constraint["requests"] = [f"r0/{dice.choice(first['firstAvailable'])['name']}", *names[1:]]
        yield "a constraint on one alternative"


def _claim(wish: Wish) -> Constraint:
    def add_claim(dice: Dice, stage: Stage, pod: Object) -> Iterator[str]:
        wishes: Object = {"requests": [], "constraints": []}
        entry = {"name": stage.new_name("entry")}
        entries = pod["spec"].setdefault("resourceClaims", [])
        entries.append(entry)
        source = dice.mostly("resourceClaimName", "resourceClaimTemplateName")

        def steps() -> Iterator[str]:
            yield from wish(dice, stage, wishes)
            if dice.chance(35):
                yield from dice.choice([wish, _cards, _shares])(dice, stage, wishes)
            if dice.chance(40):
                yield from _constrain(dice, wishes)

        for number, step in enumerate(steps()):
            entry[source] = stage.new_name("claim")
            stage.drafts[entry[source]] = copy.deepcopy(wishes)
            if number == 0 and len(entries) > 1:
                yield "a further claim"
            else:
                yield "a template" if number == 0 and "Template" in source else step

    return add_claim


def _name_claim(stage: Stage, pod: Object, name: str) -> None:
    entry = {"name": stage.new_name("entry"), "resourceClaimName": name}
    pod["spec"].setdefault("resourceClaims", []).append(entry)


def _existing_claim(dice: Dice, stage: Stage, pod: Object) -> Iterator[str]:
    if pod["metadata"]["namespace"] != stage.namespaces[0]:
        return
    if dice.chance(25):
        _name_claim(stage, pod, "tainted")
        yield "an allocated claim whose device has a NoExecute taint"
    else:
        allocated = f"allocated-{dice.randrange(ALLOCATIONS)}"
        _name_claim(stage, pod, dice.choice([allocated] * 3 + ["absent", "leaving", "classless"]))
        yield "an allocated or unusable claim"


def _ask_extended(stage: Stage, pod: Object, where: str, resource: str, count: int) -> None:
    container = objects.container(stage.new_name("c"))
    container["resources"] = {"limits": {resource: str(count)}}
    pod["spec"].setdefault(where, []).append(container)


def _extended(dice: Dice, stage: Stage, pod: Object) -> Iterator[str]:
    if dice.chance(20):
        name = stage.global_name(dice.choice(["gpu", "mig"]))
        _ask_extended(stage, pod, "containers", f"deviceclass.resource.kubernetes.io/{name}", 1)
        yield "an extended resource"  # no step of its own, because 1.34 ignores it
        return
    _ask_extended(stage, pod, "containers", EXTENDED, dice.randint(1, 2))
    yield "an extended resource"
    if dice.chance(50):
        _ask_extended(stage, pod, "containers", EXTENDED, 1)
        yield "an extended resource in a second container"
    elif dice.chance(50):
        _ask_extended(stage, pod, "initContainers", EXTENDED, dice.randint(1, 3))
        yield "an extended resource in an init container"


def _dress_resident(dice: Dice, stage: Stage, pod: Object) -> None:
    if dice.chance(60):
        pod["metadata"]["namespace"] = stage.namespaces[0]
        _name_claim(stage, pod, f"allocated-{dice.randrange(ALLOCATIONS)}")
    else:
        _ask_extended(stage, pod, "containers", EXTENDED, 1)


def _add(stage: Stage, obj: Object, namespace: str, **metadata: object) -> Object:
    obj["metadata"].update(metadata, namespace=namespace)
    return stage.add(obj)


def _add_unusable_claims(stage: Stage) -> None:
    home = stage.namespaces[0]
    _add(stage, devices.claim("classless", devices.request(of=stage.global_name("absent"))), home)
    leaving = devices.claim("leaving", devices.request(of=stage.global_name("gpu")))
    stage.api.delete(_add(stage, leaving, home, finalizers=["example.com/keep"]))


def _generate_claims(dice: Dice, stage: Stage, pod: Object) -> None:
    """As their controller would, but for a few that it has yet to make or made for another pod."""
    statuses = []
    for entry in pod["spec"].get("resourceClaims", []):
        if (template := entry.get("resourceClaimTemplateName")) and dice.chance(95):
            wishes = stage.drafts[template]
            uid = uid_of(pod) if dice.chance(95) else "another"
            owner = {"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": uid}
            name = f"{name_of(pod)}-{entry['name']}"
            claim = devices.claim(name, *wishes["requests"], constraints=wishes["constraints"])
            owners = [owner | {"controller": True}]
            _add(stage, claim, pod["metadata"]["namespace"], ownerReferences=owners)
            statuses.append({"name": entry["name"], "resourceClaimName": name})
    if statuses:
        stage.set_status(pod, {"resourceClaimStatuses": statuses})


def _add_claims(dice: Dice, stage: Stage) -> None:
    _add_unusable_claims(stage)
    made = set()
    for pod in stage.probes:
        stage.owners.append(pod)
        for entry in pod["spec"].get("resourceClaims", []):
            name = entry.get("resourceClaimName") or entry["resourceClaimTemplateName"]
            if (wishes := stage.drafts.get(name)) and name not in made:
                made.add(name)
                build = devices.claim if "resourceClaimName" in entry else devices.template
                source = build(name, *wishes["requests"], constraints=wishes["constraints"])
                _add(stage, source, pod["metadata"]["namespace"])
        _generate_claims(dice, stage, pod)


_WISHES = [_cards, _cards, _partitions, _shares, _shares, _links, _random, _doubtful, _alternatives]
TOPIC = Topic(
    causes=[
        "ResourceClaimUnusable",
        "TooFewDevices",
        "DevicesInUse",
        "DevicesOutOfReach",
        "TooSmall",
        "InUse",
    ],
    constraints=[*map(_claim, _WISHES), _existing_claim, _extended],
    guessed=_GUESSED,
    dress_node=hardware.dress_node,
    dress_resident=_dress_resident,
    prepare=hardware.install,
    complete=_add_claims,
    disturb=hardware.disturb,
)
