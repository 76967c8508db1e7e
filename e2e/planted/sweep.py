"""Runs many seeds of the fault simulation on all cores, and reports each one that fails."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from e2e.harness.paths import ROOT
from e2e.planted.simulation import Failure, build, failures

SEEDS_PER_RUN = 100
SEEDS_PER_PROGRESS_LINE = 5000


def seed_range(text: str) -> range:
    first, last = map(int, text.split("-"))
    if not 0 < first <= last:
        raise ValueError(text)
    return range(first, last + 1)


def sweep(binary: Path, seeds: range, jobs: int) -> int:
    """Returns how many seeds fail."""

    def run(batch: range) -> list[Failure]:
        return list(failures(binary, batch))

    batches = [seeds[at : at + SEEDS_PER_RUN] for at in range(0, len(seeds), SEEDS_PER_RUN)]
    done = failed = 0
    with ThreadPoolExecutor(jobs) as pool:
        for batch, found in zip(batches, pool.map(run, batches), strict=True):
            for failure in found:
                print(f"seed {failure.seed}: {failure.check}", flush=True)
            done += len(batch)
            failed += len(found)
            if done % SEEDS_PER_PROGRESS_LINE == 0 or done == len(seeds):
                print(f"{done} of {len(seeds)} seeds run, {failed} failed", flush=True)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m e2e.planted.sweep", description=__doc__)
    parser.add_argument("seeds", nargs="?", type=seed_range, default="1-100000", help="FIRST-LAST")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--binary", type=Path, help="a simulation that is built already")
    options = parser.parse_args()
    binary = options.binary.resolve() if options.binary else build(ROOT, options.jobs)
    return 1 if sweep(binary, options.seeds, options.jobs) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
