"""Runs a mixed workload on a real control plane, breaks things, and checks Muster's promises."""

import argparse
import shutil
import sys
import time
from pathlib import Path

from e2e.faults import report
from e2e.faults.run import Run
from e2e.faults.testbed import Testbed
from e2e.harness import program
from e2e.harness.cluster import Cluster, Rig
from e2e.harness.paths import ROOT
from e2e.harness.program import count
from e2e.harness.workspace import Workspace


def command_line() -> argparse.ArgumentParser:
    parser = program.command_line("e2e.faults", __doc__)
    add = parser.add_argument
    add("--faults", type=count, default=200, help="how many in all")
    add("--per-storm", type=count, default=10, help="how many between two calms")
    add("--seed", type=int, default=1, help="of the faults and the jobs; timing still varies")
    add("--logs", type=Path, help="a folder to keep all logs in, and the life of each pod")
    return parser


def note(text: str) -> None:
    print(report.clock(time.monotonic()), text, file=sys.stderr)


def keep_logs(bed: Testbed, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for log in bed.cluster.plane.workspace.path.glob("*.log"):
        shutil.copy(log, folder)
    (folder / "pods.txt").write_text(report.lives(bed.history) + bed.cluster.describe(limit=200))


def main() -> None:
    options = command_line().parse_args()

    with (
        Workspace() as workspace,
        Cluster(Rig(workspace)) as cluster,
        Testbed(cluster, options.seed, "debug" if options.logs else "info") as bed,
    ):
        began = time.monotonic()
        run = Run(bed, options.seed, note)
        try:
            run.go(options.faults, options.per_storm)
        except Exception:
            # Timing varies, so the same seed may not show it again.
            options.logs = options.logs or ROOT / "build" / "fault-logs"
            note(f"the logs are in {options.logs}")
            raise
        finally:
            if options.logs:
                keep_logs(bed, options.logs)
            took = f"{time.monotonic() - began:.0f} s"
            print(f"Kubernetes {cluster.plane.version()}, seed {options.seed}, {took}\n")
            print(report.summary(run, bed), flush=True)
        print("No promise was broken.")


if __name__ == "__main__":
    program.run("faults", main)
