"""Measures what thousands of waiting pods cost while the cluster changes around them."""

import itertools
import time
from dataclasses import dataclass

from e2e.bench.report import markdown, median_and_range
from e2e.bench.trial import Bench, Side
from e2e.bench.workloads import GPUS_PER_NODE, in_namespace
from e2e.harness import objects, program
from e2e.harness.api import Object, object_path
from e2e.harness.cluster import Rig
from e2e.harness.program import count
from e2e.harness.waiting import PATIENCE_SECONDS, wait_for
from e2e.harness.workspace import Process, Workspace

_CHANGES_PER_SECOND = 5
_URGENT = "backlog"
_GATED = {"schedulingGates": [{"name": "muster.dev/gang"}]}


@dataclass(frozen=True)
class Backlog:
    title: str
    gang_size: int
    cluster_is_full: bool = True
    gated: bool = False

    def pods(self, total: int) -> list[Object]:
        def member(number: int) -> Object:
            gang = f"gang-{number // self.gang_size}"
            spec = _GATED if self.gated else None
            traits: Object = {"min_count": self.gang_size, "priority_class": _URGENT, "spec": spec}
            return in_namespace(objects.pod(f"{gang}-{number}", group=gang, gpu=1, **traits))

        return [member(number) for number in range(total - total % self.gang_size)]


def _seconds_to_bind(rig: Rig, name: str, patience: float) -> float:
    began = time.monotonic()
    path = object_path(rig.plane.api.create(in_namespace(objects.pod(name, cpu=1))))
    wait_for(lambda: objects.node_of(rig.plane.api.get(path)), f"{name} to be bound", patience)
    return time.monotonic() - began


def _churn(rig: Rig, seconds: int) -> None:
    """Pods of another scheduler come and go, which makes kube-scheduler retry those that wait."""
    for number in range(seconds * _CHANGES_PER_SECOND):
        other = objects.pod(f"other-{number}", cpu=1, on="n0", scheduler="other")
        rig.plane.api.delete(rig.plane.api.create(in_namespace(other)))
        time.sleep(1 / _CHANGES_PER_SECOND)


def _measure(rig: Rig, programs: dict[str, Process], pods: int, seconds: int) -> dict[str, float]:
    patience = PATIENCE_SECONDS + pods / 10
    figures = {
        "a small pod, just behind them, binds after, s": _seconds_to_bind(rig, "s", patience)
    }
    _churn(rig, seconds)  # for the first tries and reports to end
    cpu = {name: process.cpu_seconds() for name, process in programs.items()}
    writes, began = rig.muster.writes(), time.monotonic()
    _churn(rig, seconds)
    for name, process in programs.items():
        used = process.cpu_seconds() - cpu[name]
        figures[f"{name} under churn, cores"] = used / (time.monotonic() - began)
    figures["Muster's writes under churn"] = rig.muster.writes() - writes
    figures["a small pod then binds after, s"] = _seconds_to_bind(rig, "t", patience)
    return figures


def main() -> None:
    parser = program.command_line("e2e.bench.backlog", __doc__)
    add = parser.add_argument
    add("--nodes", type=count, default=100, help=f"nodes of {GPUS_PER_NODE} GPUs")
    add("--pods", type=count, default=5000, help="one-GPU pods that wait")
    add("--seconds", type=count, default=20, help="how long the churn lasts")
    add("--rounds", type=count, default=3, help="times that each is measured")
    options = parser.parse_args()
    if options.pods <= options.nodes * GPUS_PER_NODE:
        parser.error(f"--pods {options.pods} would fit on --nodes {options.nodes}")
    backlogs = [
        Backlog("one gang, too large", options.pods, cluster_is_full=False),
        Backlog("gangs of 8, cluster full", 8),
        Backlog("the same, gated", 8, gated=True),
    ]
    results: dict[Backlog, list[dict[str, float]]] = {backlog: [] for backlog in backlogs}
    with Workspace() as workspace:
        rig = Rig(workspace)
        kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        rig.plane.api.create(kind | {"metadata": {"name": _URGENT}, "value": 100})
        bench = Bench(rig, options.nodes, clients=4)
        traits: Object = {"gpu": GPUS_PER_NODE, "priority_class": _URGENT}
        busy = [objects.pod(f"busy-{n}", on=f"n{n}", **traits) for n in range(options.nodes)]
        for _, backlog in itertools.product(range(options.rounds), backlogs):
            with bench.running(Side.MUSTER) as programs:
                bench.create_all([*map(in_namespace, busy)] if backlog.cluster_is_full else [])
                bench.create_all(backlog.pods(options.pods))
                results[backlog].append(_measure(rig, programs, options.pods, options.seconds))

    rows = [[f"{options.pods} waiting pods", *(backlog.title for backlog in backlogs)]]
    for name in results[backlogs[0]][0]:
        columns = ((run[name] for run in runs) for runs in results.values())
        rows.append([name, *(median_and_range(figures, 2) for figures in columns)])
    print(markdown(rows))


if __name__ == "__main__":
    program.run("bench-backlog", main)
