"""`make demo` and the benchmarks, each with a control plane of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.bench.report import median_and_range
from e2e.bench.scale.__main__ import MEASUREMENTS
from e2e.harness import paths


def start(program, *arguments, root=paths.ROOT, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", f"e2e.{program}", *arguments],
        cwd=root,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def run(program, *arguments, **environment):
    with start(program, *arguments, **environment) as process:
        output = process.stdout.read()
    return process.returncode, output


def rows_of(output):
    """Of all tables, by title. The last of each title counts."""
    cells = [re.split(r" *\| *", line)[1:-1] for line in output.splitlines() if line[:1] == "|"]
    return {title: figures for title, *figures in cells}


def test_demo_shows_the_deadlock_both_jobs_finishing_and_a_preemption(tmp_path):
    users_own = tmp_path / "kubeconfig"
    users_own.write_text("not a kubeconfig, so any program that reads it fails")

    status, output = run("demo", KUBECONFIG=str(users_own))
    assert status == 0, output
    assert re.search(r"(?s)Deadlock.*red +Finished", output)
    assert re.search(r"blue +Finished", output)
    assert re.search(r"Muster evicts all of (ant|bee) and nothing", output)


def test_demo_fails_when_kube_scheduler_does_not_consult_muster(tmp_path):
    for folder in ("e2e", "deploy"):
        shutil.copytree(paths.ROOT / folder, tmp_path / folder)
    manifests = tmp_path / paths.MANIFESTS.relative_to(paths.ROOT) / "muster.yaml"
    bypassed, verbs = re.subn(r"(?m)^( +[a-z]+Verb: )[a-z]+$", r'\1""', manifests.read_text())
    assert verbs == 4
    manifests.write_text(bypassed)

    status, output = run("demo", root=tmp_path, MUSTER_BINARY=str(paths.MUSTER))
    assert status == 1, output
    assert "demo failed: pod red-0 was bound before its gang was complete" in output


def test_demo_leaves_nothing_behind_after_ctrl_c():
    with start("demo") as demo:
        assert any("kube-scheduler alone" in line for line in demo.stdout)
        listed = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text()
        children = [Path("/proc", pid) for pid in listed.split()]
        # The first is the workspace's janitor, and the second etcd.
        folder = (children[1] / "cwd").readlink()
        demo.send_signal(signal.SIGINT)
        output = demo.stdout.read()

    assert demo.returncode == 130, output
    assert "Traceback" not in output
    assert [path for path in [folder, *children] if path.exists()] == []


def test_bench_compares_the_sides():
    status, output = run("bench", "--workloads=one-gpu", "--nodes=8", "--gangs=3", "--rounds=1")
    assert status == 0, output

    rows = rows_of(output)
    assert all(float(writes) >= 2 for writes in rows["API writes a pod"])
    assert rows["3 gangs of 8 1-GPU pods"] == ["alone", "alone, same sample", "with Muster"]
    assert rows["pace against alone"][0] == "1.00"
    assert rows["nodes used"][::2] == ["8", "3"]
    assert float(rows["Muster CPU, ms a pod"][2]) > 0
    assert float(rows["Muster peak memory, MiB"][2]) > 0


def test_scale_bench_takes_every_measurement():
    status, output = run("bench.scale", "--nodes=100", "--rounds=1")
    assert status == 0, output
    assert output.count("| growth |") == len(MEASUREMENTS)
    assert float(rows_of(output)["first list: peak, MiB"][1]) > 0


def test_backlog_bench_compares_gated_pods_with_others():
    status, output = run("bench.backlog", "--nodes=2", "--pods=24", "--seconds=1", "--rounds=1")
    assert status == 0, output
    assert rows_of(output)["24 waiting pods"][-1] == "the same, gated"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--nodes 10", "too few for 100 gangs"), ("--rounds 0", "above 0"), ("--gangs x", "'x'")],
)
def test_bench_refuses_sizes_that_cannot_work(flags, cause):
    status, output = run("bench", *flags.split())
    assert status == 2
    assert cause in output


def test_figures_are_summed_up_by_median_and_range():
    assert median_and_range([9, 1, 2], 1) == "2.0 (1.0 to 9.0)"
    assert median_and_range([2.1, 1.9], 0) == "2"
    assert median_and_range([None], 0) == "-"
