"""The planted bugs still fit the code, and their runner misses no failing seed."""

import re
import sys

import pytest

from e2e.harness.paths import ROOT
from e2e.planted.__main__ import SEEDS
from e2e.planted.bugs import BUGS
from e2e.planted.simulation import Failure, failures

pytestmark = pytest.mark.quick


def test_every_bug_still_applies():
    assert [bug.name for bug in BUGS if not bug.applies_to((ROOT / bug.file).read_text())] == []


def test_the_docs_list_every_bug():
    page = (ROOT / "docs" / "fault-simulation.md").read_text()
    assert re.findall(r"^\|[^|]*\| `([a-z-]+)` \|", page, re.MULTILINE) == [b.name for b in BUGS]


def test_bugs_are_hunted_with_the_default_seeds():
    source = (ROOT / "scheduler" / "simulation_test.c").read_text()
    assert f"DEFAULT_SEEDS = {SEEDS[-1]}," in source


def test_failed_checks_and_crashes_are_all_traced_to_their_seeds(tmp_path):
    binary = tmp_path / "simulation"
    binary.write_text(f"""#!{sys.executable}
import os, sys
first, last = map(int, os.environ["MUSTER_SEEDS"].split("-"))
for seed in range(first, last + 1):
    if seed in (3, 9):
        sys.exit(f"ERROR: seed {{seed}} at 5 ms: p1 waits")
    if seed == 6:
        sys.exit("Segmentation fault")
""")
    binary.chmod(0o755)
    assert list(failures(binary, range(1, 10))) == [
        Failure(3, "p1 waits"),
        Failure(6, "Segmentation fault"),
        Failure(9, "p1 waits"),
    ]
