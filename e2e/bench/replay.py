"""`make bench-replay`: the waits that each policy gives on several traces, and a replay's cost."""

import json
import math
import random
import resource
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from e2e.bench.report import markdown
from e2e.harness import paths, program
from e2e.harness.api import Object
from e2e.harness.workspace import Workspace

REAL_TRACE = paths.DATA / "itp-cluster04.csv"
GPUS_PER_NODE = 8
POLICIES: dict[str, list[str]] = {
    "greedy": ["--policy", "greedy"],
    "fifo": ["--policy", "fifo"],
    "muster": [],
    "muster, run times known": ["--runtimes", "known"],
}


@dataclass(frozen=True)
class Mix:
    """Jobs that arrive at random, with log-normal run times."""

    nodes: int
    load: float
    median_hours: float
    weight_by_gpus: Mapping[int, float]

    def trace(self, n_jobs: int) -> str:
        dice = random.Random(1)
        sizes = dice.choices(*zip(*self.weight_by_gpus.items(), strict=True), k=n_jobs)
        runs = [dice.lognormvariate(math.log(3600 * self.median_hours), 1) for _ in sizes]
        work = sum(gpus * run for gpus, run in zip(sizes, runs, strict=True))
        span = work / (self.load * self.nodes * GPUS_PER_NODE)
        arrivals = sorted(dice.uniform(0, span) for _ in sizes)
        rows = (f"{a:.0f},{r:.0f},{g}\n" for a, r, g in zip(arrivals, runs, sizes, strict=True))
        return "submission_time,duration,num_gpu\n" + "".join(rows)


MIXES = {
    "short jobs": Mix(64, 0.85, 0.25, {1: 60, 2: 10, 4: 10, 8: 12, 16: 5, 32: 2, 64: 1}),
    "a few giants": Mix(128, 0.85, 2, {1: 55, 4: 15, 8: 25, 32: 4.5, 512: 0.5}),
    "mostly gangs": Mix(256, 0.85, 4, {1: 20, 8: 30, 16: 20, 64: 20, 256: 10}),
}
BACKLOG = Mix(8, 100, 0.5, {1: 2, 2: 1, 4: 1, 8: 1, 16: 1, 32: 1})


def replay(workspace: Workspace, trace: Path, nodes: int, flags: list[str]) -> Object:
    flags = ["--trace", str(trace), "--nodes", str(nodes), "-o", "json", *flags]
    report: Object = json.loads(workspace.output([paths.MUSTER, "simulate", *flags], timeout=600))
    return report


def waits(workspace: Workspace, trace: Path, nodes: int) -> list[str]:
    reports = (replay(workspace, trace, nodes, flags) for flags in POLICIES.values())
    return [
        f"{r['mean_wait_hours']:.2f} / {r['multi_node']['mean_wait_hours']:.2f}"
        f" / {r['multi_node']['p99_wait_hours']:.0f}"
        for r in reports
    ]


def cpu_seconds(workspace: Workspace, mix: Mix, n_jobs: int) -> str:
    trace = workspace.write("cost.csv", mix.trace(n_jobs))
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    replay(workspace, trace, mix.nodes, [])
    return f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before:.1f}"


def main() -> None:
    with Workspace() as workspace:
        cases = [("ITP", REAL_TRACE, nodes) for nodes in (72, 76, 80, 88, 96)]
        for name, mix in MIXES.items():
            cases.append((name, workspace.write("mix.csv", mix.trace(20000)), mix.nodes))
        rows = [[name, str(n), *waits(workspace, trace, n)] for name, trace, n in cases]
        print("Hours waited: mean of all jobs / mean of multi-node jobs / their 99th percentile\n")
        print(markdown([["Trace", "Nodes", *POLICIES], *rows]), end="\n\n", flush=True)

        lengths = (10000, 100000)
        rows = [
            [name, *(cpu_seconds(workspace, mix, n_jobs) for n_jobs in lengths)]
            for name, mix in (MIXES | {"a growing backlog": BACKLOG}).items()
        ]
        print(markdown([["Seconds of CPU", *(f"{n:,} jobs" for n in lengths)], *rows]))


if __name__ == "__main__":
    program.run("bench-replay", main)
