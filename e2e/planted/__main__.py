"""Plants one bug at a time in a copy of the tree, and shows that the fault simulation finds it."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from e2e.harness.paths import ROOT
from e2e.planted.bugs import BUGS, Bug
from e2e.planted.simulation import Failure, build, failures

# Those that CI runs.
SEEDS = range(1, 2001)


def copy_sources(tree: Path) -> None:
    shutil.copy(ROOT / "Makefile", tree)
    for folder in ("pkg", "scheduler", "extender"):
        shutil.copytree(ROOT / folder, tree / folder)


def first_failure(tree: Path, seeds: range, jobs: int) -> Failure | None:
    return next(failures(build(tree, jobs), seeds), None)


def hunt(tree: Path, bug: Bug, jobs: int) -> Failure | str:
    """Returns what caught the bug, or why nothing did."""
    file = tree / bug.file
    sound = file.read_text()
    if not bug.applies_to(sound):
        return "NO LONGER APPLIES"
    file.write_text(sound.replace(bug.old, bug.new))
    try:
        return first_failure(tree, SEEDS, jobs) or "SURVIVES"
    except subprocess.CalledProcessError:
        return "DOES NOT BUILD"
    finally:
        file.write_text(sound)


def hunt_all(tree: Path, bugs: list[Bug], jobs: int) -> bool:
    seeds = []
    for bug in bugs:
        found = hunt(tree, bug, jobs)
        if isinstance(found, Failure):
            seeds.append(found.seed)
            found = f"seed {found.seed}: {found.check}"
        print(f"{bug.name:32} {bug.promise:20} {found}", flush=True)
    # A seed that fails anyway has caught nothing.
    for seed in sorted(set(seeds)):
        if failure := first_failure(tree, range(seed, seed + 1), jobs):
            print(f"seed {seed} fails with no bug planted: {failure.check}")
            return False
    print(f"{len(seeds)} of {len(bugs)} planted bugs were caught")
    return len(seeds) == len(bugs)


def main() -> int:
    by_name = {bug.name: bug for bug in BUGS}
    parser = argparse.ArgumentParser(prog="python3 -m e2e.planted", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="BUG", help="by default, all of them")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="for the builds")
    options = parser.parse_args()
    if unknown := set(options.names) - set(by_name):
        parser.error(f"no such bug: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(prefix="muster-planted-") as folder:
        copy_sources(Path(folder))
        bugs = [by_name[name] for name in options.names or by_name]
        return 0 if hunt_all(Path(folder), bugs, options.jobs) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
