"""Where kube-scheduler 1.34 gets an alpha feature of DRA wrong, and Muster does not follow it.

There the comparison is one-sided. hardware.py steers clear of two more such faults."""

from dataclasses import dataclass, field

from e2e.differential.hardware import EXTENDED, SERIAL
from e2e.differential.stage import Stage
from e2e.harness.api import Object
from e2e.harness.objects import name_of


@dataclass
class Slips:
    """The nodes that kube-scheduler may wrongly offer to a pod, and those it may wrongly refuse."""

    offered: set[str] = field(default_factory=set)
    refused: set[str] = field(default_factory=set)


def _options(wishes: Object) -> list[Object]:
    requests = wishes["requests"]
    return [each for r in requests for each in r.get("firstAvailable") or [r["exactly"]]]


def _may_repeat_a_value(wishes: Object, is_alone: bool) -> bool:
    """distinctAttribute tells devices apart, not values. It remembers only one device for each
    request, and forgets that on backtracking."""
    names = {constraint.get("distinctAttribute") for constraint in wishes["constraints"]} - {None}
    harmless = 2 if is_alone and len(wishes["requests"]) == 1 else 1
    forgets = any(option.get("count", 3) > harmless for option in _options(wishes))
    return bool(names) and (forgets or names != {SERIAL})


def _shares(stage: Stage, claims: list[Object]) -> list[Object]:
    sharing = (stage.global_name("nic"), stage.global_name("any"))
    return [o for wishes in claims for o in _options(wishes) if o["deviceClassName"] in sharing]


def _may_overdraw(stage: Stage, claims: list[Object]) -> bool:
    """A request for all devices overlooks the shares of the pod's earlier requests."""
    return any("count" not in option for option in _shares(stage, claims)[1:])


def _may_leak_counters(stage: Stage, claims: list[Object]) -> bool:
    """They stay drawn for a device that a constraint turns down, and for a share that is undone."""
    constrained = (o for wishes in claims if wishes["constraints"] for o in _options(wishes))
    if any(option["deviceClassName"] != stage.global_name("gpu") for option in constrained):
        return True
    return bool(_shares(stage, claims)) and sum(len(_options(wishes)) for wishes in claims) > 1


def slips_for(stage: Stage, pod: Object) -> Slips:
    slips, claims = Slips(), stage.drafts_of(pod)
    if stage.minor_version != 34:
        return slips
    is_alone = len(claims) == len(pod["spec"]["containers"]) == 1
    if _may_overdraw(stage, claims) or any(_may_repeat_a_value(each, is_alone) for each in claims):
        slips.offered = set(stage.node_names())
    if _may_leak_counters(stage, claims):
        specs = (piece["spec"] for piece in stage.added["ResourceSlice"])
        slips.refused = {spec["nodeName"] for spec in specs if "sharedCounters" in spec}
    # Beside a claim, an extended resource needs devices even on a node that has the resource.
    if claims and EXTENDED in str(pod["spec"]):
        slips.refused |= {name_of(n) for n in stage.nodes if EXTENDED in n["status"]["allocatable"]}
    return slips
