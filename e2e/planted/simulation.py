"""Builds the fault simulation for speed, and runs ranges of its seeds."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BINARY = "build/fast/test/scheduler/simulation_test"
# The slowest seeds take a few seconds on a busy machine.
HANG_SECONDS = 60


@dataclass(frozen=True)
class Failure:
    seed: int
    check: str


def build(tree: Path, jobs: int) -> Path:
    options = ["--silent", f"--jobs={jobs}", "BUILD=build/fast", "SANITIZERS=-O2 -g"]
    subprocess.run(["make", *options, BINARY], cwd=tree, check=True)
    return tree / BINARY


def _run(binary: Path, seeds: range) -> str | None:
    """Returns what a run that fails has to say."""
    settings = {"MUSTER_SEEDS": f"{seeds[0]}-{seeds[-1]}", "CMOCKA_MESSAGE_OUTPUT": "STDOUT"}
    try:
        result = subprocess.run(
            [binary],
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=HANG_SECONDS + len(seeds),
        )
    except subprocess.TimeoutExpired:
        return "it hangs"
    if result.returncode == 0:
        return None
    lines = [line for line in result.stdout.splitlines() if not re.match(r"\[| *\d+ FAILED", line)]
    return " ".join(lines) or f"it ends with status {result.returncode}"


def failures(binary: Path, seeds: range) -> Iterator[Failure]:
    """In order. A run stops at its first failure, so the next one takes up the rest."""
    while seeds and (output := _run(binary, seeds)):
        if named := re.search(r"seed (\d+) at \d+ ms: (.*)", output):
            yield Failure(int(named[1]), named[2].strip())
            seeds = range(int(named[1]) + 1, seeds.stop)
        elif len(seeds) == 1:
            yield Failure(seeds[0], output)
            return
        else:  # a crash or a hang does not name its seed
            middle = len(seeds) // 2
            yield from failures(binary, seeds[:middle])
            seeds = seeds[middle:]
