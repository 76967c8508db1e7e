"""The kinds of job in the workload.

All pods of a job have one size and one priority, so whether it fits is a matter of counting.
"""

import random
from dataclasses import dataclass
from enum import Enum

from e2e.harness import objects, trees
from e2e.harness.api import Object

RACKS = "abc"
NODES_PER_RACK = 4
GPUS_PER_NODE = 8
# A node's name starts with its rack.
NODES = [f"{rack}{number}" for rack in RACKS for number in range(1, NODES_PER_RACK + 1)]
LOW, URGENT = 0, (10, 20, 30, 40, 50, 60)


class Form(Enum):
    LONE = "lone"
    POD_GROUP = "group"
    ANNOTATED = "annotated"
    TREE = "tree"


@dataclass(eq=False)
class Job:
    name: str
    form: Form
    size: int = 1
    gpus: int = GPUS_PER_NODE
    priority: int = LOW
    surplus: int = 0
    goes_whole: bool = False
    one_rack: bool = False
    node: str = ""  # the only one that will do
    heals: bool = True  # lost members are replaced
    run_seconds: float = 0
    grace_seconds: float = 0

    @property
    def minimum(self) -> int:
        return self.size - self.surplus

    @property
    def is_hopeless(self) -> bool:
        return self.one_rack and self.minimum > NODES_PER_RACK * (GPUS_PER_NODE // self.gpus)

    def groups(self) -> trees.Group | None:
        """What must be declared for it."""
        terms = {"mode": self._mode, "within": objects.RACK if self.one_rack else ""}
        if self.form is Form.TREE:
            leader = trees.gang(self._group_of(0), 1)
            workers = trees.gang(self._group_of(1), self.size - 1)
            return trees.tree(self.name, leader, workers, **terms)
        if self.form is Form.POD_GROUP:
            return trees.gang(self.name, self.size, minimum=self.minimum, **terms)
        return None

    def pod(self, index: int, attempt: int, priority_class: str) -> Object:
        pod = objects.pod(
            f"{self.name}-{index}-{attempt}",
            gpu=self.gpus,
            group=self._group_of(index),
            priority_class=priority_class,
            spec={"nodeSelector": {objects.HOSTNAME: self.node}} if self.node else None,
        )
        if self.form is Form.ANNOTATED:
            terms = {objects.MIN_COUNT: str(self.minimum), objects.DISRUPTION_MODE: self._mode}
            topology = {objects.REQUIRED_TOPOLOGY: objects.RACK} if self.one_rack else {}
            pod["metadata"]["annotations"] = terms | topology
        return pod

    @property
    def _mode(self) -> str:
        return "all" if self.goes_whole else "single"

    def _group_of(self, index: int) -> str:
        if self.form is Form.TREE:
            return f"{self.name}-{'workers' if index else 'leader'}"
        return "" if self.form is Form.LONE else self.name


def random_job(dice: random.Random, number: int, priority: int, gang: bool = False) -> Job:
    form = dice.choice([form for form in Form if not (gang and form is Form.LONE)])
    job = Job(f"{form.value}{number}", form, gpus=dice.choice((2, 4, 8, 8)), priority=priority)
    job.run_seconds = dice.uniform(4, 20) if priority == LOW else dice.uniform(1, 4)
    job.grace_seconds = dice.choice((0, 0, 1, 2))
    if form is not Form.LONE:
        job.size = dice.randint(2, 4)
        job.goes_whole = dice.random() < 0.6
        job.one_rack = dice.random() < 0.35
        job.heals = dice.random() < 0.8
        job.surplus = int(form is not Form.TREE and job.size > 2 and dice.random() < 0.25)
        if priority > LOW and not gang and dice.random() < 0.15:  # it must evict nothing
            job.size, job.surplus = NODES_PER_RACK + 1, 0
            job.gpus, job.one_rack = GPUS_PER_NODE, True
    return job
