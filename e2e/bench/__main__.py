"""Sends the same pods, arriving live, through kube-scheduler alone and through Muster."""

import argparse
import os
import sys

from e2e.bench import report
from e2e.bench.trial import Bench, Result, Side
from e2e.bench.workloads import GPUS_PER_NODE, KINDS, Workload
from e2e.harness import program
from e2e.harness.cluster import Rig
from e2e.harness.program import count
from e2e.harness.workspace import Workspace


def command_line() -> argparse.ArgumentParser:
    parser = program.command_line("e2e.bench", __doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=KINDS, default=KINDS, help="which to run")
    add("--nodes", type=count, default=1000, help=f"nodes of {GPUS_PER_NODE} GPUs")
    add("--gangs", type=count, default=100, help="gangs in whole-node and one-gpu")
    add("--gang-size", type=count, default=8, help="pods in each of those gangs")
    add("--one-gang-sizes", type=count, nargs="+", default=(64, 512), help="pods in one-gang")
    add("--rounds", type=count, default=3, help="times that each side runs each workload")
    add("--clients", type=count, default=4, help="connections that create pods")
    add("--annotations", action="store_true", help="declare gangs without PodGroup objects")
    add("--node-objects", action="store_true", help="send Muster whole nodes, not their names")
    return parser


def chosen_workloads(options: argparse.Namespace) -> list[Workload]:
    shapes = {
        "whole-node": [(options.gangs, options.gang_size, GPUS_PER_NODE)],
        "one-gpu": [(options.gangs, options.gang_size, 1)],
        "one-gang": [(1, size, GPUS_PER_NODE) for size in options.one_gang_sizes],
    }
    chosen = [shape for kind in options.workloads for shape in shapes[kind]]
    return [Workload(*shape, by_annotation=options.annotations) for shape in chosen]


def compare(bench: Bench, workload: Workload, rounds: int) -> dict[Side, list[Result]]:
    results: dict[Side, list[Result]] = {side: [] for side in Side}
    order = list(Side)
    for number in range(1, rounds + 1):
        for side in order:
            result = bench.run(workload, side)
            results[side].append(result)
            progress = f"round {number}, {side.value}: {result.pods_per_second:.0f} pods a second"
            print(f"{workload}, {progress}", file=sys.stderr)
        order.append(order.pop(0))  # no side is always first
    return results


def main() -> None:
    parser = command_line()
    options = parser.parse_args()
    workloads = chosen_workloads(options)
    for workload in workloads:
        if workload.gpus > options.nodes * GPUS_PER_NODE:
            parser.error(f"--nodes {options.nodes} is too few for {workload}")

    with Workspace() as workspace:
        rig = Rig(workspace)
        print(
            f"Kubernetes {rig.plane.version()}, {options.nodes} nodes, everything on "
            f"{len(os.sched_getaffinity(0))} cores. Median (range) of {options.rounds} rounds.",
            flush=True,
        )
        bench = Bench(rig, options.nodes, options.clients, not options.node_objects)
        for workload in workloads:
            results = compare(bench, workload, options.rounds)
            print(f"\n{report.table(str(workload), results)}\n", flush=True)


if __name__ == "__main__":
    program.run("bench", main)
