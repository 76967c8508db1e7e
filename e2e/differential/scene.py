"""Puts the topics together into one cluster and its pending pods, the probes.

Probes come in lines, in which each is the one before with one more step. So where kube-scheduler
treats the two differently, that step has been put to the test. The cluster changes likewise."""

import copy
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from e2e.differential import claims, neighbours, ports, resources, selection, volumes
from e2e.differential.dice import Dice
from e2e.differential.stage import Stage
from e2e.differential.topic import Topic
from e2e.harness import objects
from e2e.harness.api import Object

Topics = list[Topic]
WITHOUT_DEVICES = [module.TOPIC for module in (resources, ports, selection, neighbours, volumes)]
DEVICES = [claims.TOPIC]
NODES, RESIDENTS, PROBES = 16, 36, 250
_LINES_OF_A_ROOT, _CANDIDATES = 4, 12

# The name of each step, and the pod after it.
Line = list[tuple[str, Object]]


@dataclass(frozen=True)
class Step:
    name: str
    before: Object
    after: Object


def _plain_pod(dice: Dice, stage: Stage) -> Object:
    metadata = {
        "namespace": dice.mostly(stage.namespaces[0], *stage.namespaces),
        "labels": neighbours.draw_labels(dice, neighbours.POD_LABELS),
    }
    return objects.pod("", metadata=metadata)


def _add_pod(stage: Stage, pod: Object, word: str) -> Object:
    named = copy.deepcopy(pod)
    named["metadata"]["name"] = stage.new_name(word)
    return stage.add(named)


def _add_node(dice: Dice, stage: Stage, topics: Topics) -> None:
    node = objects.node(stage.new_name("node"))
    for topic in topics:
        if topic.dress_node:
            topic.dress_node(dice, node)
    stage.nodes.append(stage.add(node))


def _add_resident(dice: Dice, stage: Stage, topics: Topics) -> None:
    pod = _plain_pod(dice, stage)
    pod["spec"]["nodeName"] = dice.choice([*stage.node_names(), "a-node-that-is-gone"])
    pod["spec"]["schedulerName"] = dice.choice(["muster", "another"])
    for topic in topics:
        if topic.dress_resident:
            topic.dress_resident(dice, stage, pod)
    stage.residents.append(_add_pod(stage, pod, "resident"))


def _draw_line(dice: Dice, stage: Stage, topics: Topics, plain: Object) -> Line:
    pod = copy.deepcopy(plain)
    constraints = [constraint for topic in topics for constraint in topic.constraints]
    chosen = dict.fromkeys(dice.choices(constraints, k=dice.mostly(1, 2, 2, 3)))
    return [(name, copy.deepcopy(pod)) for each in chosen for name in each(dice, stage, pod)]


def _add_probes(
    dice: Dice, stage: Stage, topics: Topics, wanted: set[str]
) -> tuple[list[Step], set[str]]:
    """Of several lines, one with a wanted step is taken, or that with the rarest steps."""
    steps: list[Step] = []
    taken: Counter[str] = Counter()
    names = set()

    def rank(line: Line) -> tuple[bool, float]:
        return wanted.isdisjoint(name for name, _ in line), fmean(taken[name] for name, _ in line)

    while len(stage.probes) < PROBES:
        plain = _plain_pod(dice, stage)
        root = _add_pod(stage, plain, "probe")
        stage.probes.append(root)
        for _ in range(_LINES_OF_A_ROOT):
            drawn = (_draw_line(dice, stage, topics, plain) for _ in range(_CANDIDATES))
            lines = list(filter(None, drawn))
            names |= {name for line in lines for name, _ in line}
            before = root
            for name, pod in min(lines, key=rank):
                stage.probes.append(_add_pod(stage, pod, "probe"))
                steps.append(Step(name, before, stage.probes[-1]))
                before = stage.probes[-1]
                taken[name] += 1
    return steps, names


def set_up(
    dice: Dice, stage: Stage, topics: Topics, wanted: set[str]
) -> tuple[list[Step], set[str]]:
    """Returns the steps between probes, and the names of those that it could have taken."""
    for name in stage.namespaces:
        labels = neighbours.draw_labels(dice, neighbours.NAMESPACE_LABELS)
        metadata = {"name": name, "labels": labels}
        stage.add({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    for _ in range(NODES):
        _add_node(dice, stage, topics)
    for topic in topics:
        if topic.prepare:
            topic.prepare(dice, stage)
    for _ in range(RESIDENTS):
        _add_resident(dice, stage, topics)
    steps, names = _add_probes(dice, stage, topics, wanted)
    for topic in topics:
        if topic.complete:
            topic.complete(dice, stage)
    return steps, names


def states(dice: Dice, stage: Stage, topics: Topics) -> Iterator[str]:
    """Yields "" for the cluster as it is, and then the name of each change to it."""
    yield ""
    for topic in topics:
        if topic.disturb:
            yield from topic.disturb(dice, stage)
