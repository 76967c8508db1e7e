"""The harness itself: its checks can fail, it counts truly, and it leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from e2e import suite
from e2e.harness import allocations, devices, operators, owners, paths
from e2e.harness.cluster import Cluster
from e2e.harness.objects import HOSTNAME
from e2e.harness.preemption import mark_disrupted
from e2e.harness.trees import gang, submit, tree
from e2e.harness.waiting import wait_for


@pytest.fixture
def unchecked(rig):
    """A cluster without the closing checks, which these tests mean to fail."""
    with Cluster(rig) as cluster:
        cluster.add_nodes(2, gpu=8)
        yield cluster


def test_overfilled_node_is_caught(unchecked):
    unchecked.add_pod("resident", gpu=8, on="n1")
    unchecked.add_pod("extra", gpu=1, scheduler="nobody")
    unchecked.bind_directly("extra", "n1")

    with pytest.raises(AssertionError, match="extra overfilled"):
        unchecked.check_at_rest()


def test_member_bound_before_its_gang_is_complete_is_caught(unchecked):
    unchecked.add_members("a", 1, min_count=2, scheduler="nobody")
    unchecked.bind_directly("a-0", "n1")

    with pytest.raises(AssertionError, match="before its gang was complete"):
        unchecked.check_at_rest()


def test_early_binding_is_caught_in_other_dialects(unchecked):
    owner = unchecked.create(owners.job("j", 2))
    links = {
        "kueue": operators.kueue("g", 2),
        "labels": operators.legacy_labels("g", 2),
        "yunikorn": operators.yunikorn("g", "a", a=(1, {}), b=(1, {})),
        "koordinator": operators.koordinator("g", 1, [f"{unchecked.namespace}/other"]),
    }
    metadata = {name: link.traits["metadata"] for name, link in links.items()}
    metadata["job"] = {"annotations": owners.GANG, **owners.owned_by(owner)}
    for name, each in metadata.items():
        unchecked.add_pod(name, scheduler="nobody", metadata=each)
        unchecked.bind_directly(name, "n1")

    def caught():
        return [breach.split()[1] for breach in unchecked.promises.broken if "before" in breach]

    wait_for(lambda: caught() == list(metadata), "a breach for each")


def test_gang_is_partly_bound_until_its_quorum_is(unchecked):
    members = unchecked.add_gang("a", 2, scheduler="nobody")
    unchecked.bind_directly("a-0", "n1")
    unchecked.wait_bound(members[:1])
    assert unchecked.promises.partly_bound() == ["a"]

    unchecked.bind_directly("a-1", "n1")
    unchecked.check_at_rest()


def add_tree(cluster, **settings):
    """Two children of one member each, which no scheduler will bind."""
    children = (gang(name, 1, scheduler="nobody") for name in "ab")
    return submit(cluster, tree("root", *children, **settings))


def test_child_bound_before_its_tree_is_complete_is_caught(unchecked):
    add_tree(unchecked, minimum=3)
    unchecked.bind_directly("a-0", "n1")

    with pytest.raises(AssertionError, match="before its tree was complete"):
        unchecked.check_at_rest()


def test_tree_is_partly_bound_until_enough_children_are(unchecked):
    members = add_tree(unchecked)
    unchecked.bind_directly("a-0", "n1")
    unchecked.wait_bound(members[:1])
    assert unchecked.promises.partly_bound() == ["root"]

    unchecked.bind_directly("b-0", "n2")
    unchecked.check_at_rest()


def test_children_in_two_domains_are_caught(unchecked):
    add_tree(unchecked, within=HOSTNAME)
    unchecked.bind_directly("a-0", "n1")
    unchecked.bind_directly("b-0", "n2")

    with pytest.raises(AssertionError, match=f"b-0 was bound outside the {HOSTNAME} of root"):
        unchecked.check_at_rest()


def test_unexpected_deletion_is_caught(unchecked):
    unchecked.api.delete(unchecked.add_pod("resident", on="n1"), grace_seconds=None)

    with pytest.raises(AssertionError, match="resident was deleted unexpectedly"):
        unchecked.check_at_rest()


@pytest.fixture
def claimant(device_rig):
    """A cluster without the closing checks, a claim, and a pending pod that names it."""
    with Cluster(device_rig) as cluster:
        cluster.add_node("n1")
        claim = cluster.create(devices.claim("card", devices.request()))
        yield (
            cluster,
            claim,
            cluster.add_pod("user", scheduler="nobody", spec=devices.claiming(claim)),
        )


@pytest.mark.parametrize("allocated", [False, True], ids=["unallocated", "unreserved"])
def test_pod_bound_without_its_claim_is_caught(claimant, allocated):
    cluster, claim, _ = claimant
    if allocated:
        devices.allocate_by_hand(cluster, claim, "n1")
    cluster.bind_directly("user", "n1")

    with pytest.raises(AssertionError, match="user was bound without its claims"):
        cluster.check_at_rest()


@pytest.mark.parametrize("reserved", [False, True], ids=["unreserved", "reserved"])
def test_claim_is_stranded_until_its_consumer_is_bound(claimant, reserved):
    cluster, claim, pod = claimant
    devices.allocate_by_hand(cluster, claim, "n1", *[pod] * reserved)
    assert allocations.stranded_claims(cluster.api) == ["card"]
    with pytest.raises(TimeoutError, match="no claim to be left allocated"):
        cluster.wait_no_claim_stranded(timeout=0)

    devices.allocate_by_hand(cluster, claim, "n1", pod)
    cluster.bind_directly("user", "n1")
    cluster.check_at_rest()


def preempt_by_hand(cluster, pod):
    mark_disrupted(cluster, pod)
    cluster.delete(pod)
    wait_for(lambda: not cluster.pods.get(pod), "the watch to show the deletion")


def test_elastic_gang_is_half_evicted_only_below_its_minimum(unchecked):
    pods = operators.add_pods(unchecked, "a", 3, operators.kueue("a", 2), on="n1")
    unchecked.wait_running(pods)
    unchecked.add_pod("urgent", priority=10, scheduler="nobody")
    preempt_by_hand(unchecked, pods[0])
    assert unchecked.promises.half_evicted() == []

    preempt_by_hand(unchecked, pods[1])
    assert unchecked.promises.half_evicted() == ["KueuePodGroup a"]


def test_victim_of_equal_priority_is_caught(unchecked):
    [victim] = unchecked.wait_running([unchecked.add_pod("victim", on="n1", priority=10)])
    unchecked.add_pod("equal", priority=10, scheduler="nobody")
    preempt_by_hand(unchecked, victim)

    with pytest.raises(AssertionError, match="victim was preempted for no higher priority"):
        unchecked.check_at_rest()


def test_all_group_is_half_evicted_until_its_last_member_goes(unchecked):
    first, last = unchecked.wait_running(unchecked.add_running_gang("a", ["n1", "n2"], "all"))
    unchecked.add_pod("urgent", priority=10, scheduler="nobody")
    preempt_by_hand(unchecked, first)
    assert unchecked.promises.half_evicted() == ["a"]

    preempt_by_hand(unchecked, last)
    unchecked.check_at_rest()


def test_all_tree_is_half_evicted_until_its_last_child_goes(unchecked):
    members = add_tree(unchecked, mode="all")
    unchecked.bind_directly("a-0", "n1")
    unchecked.bind_directly("b-0", "n2")
    first, last = unchecked.wait_running(members)
    unchecked.add_pod("urgent", priority=10, scheduler="nobody")
    preempt_by_hand(unchecked, first)
    assert unchecked.promises.half_evicted() == ["root"]

    preempt_by_hand(unchecked, last)
    unchecked.check_at_rest()


def test_kubelet_reports_when_a_pod_started_and_finished(unchecked):
    [pod] = unchecked.wait_running([unchecked.add_pod("worker", on="n1")])
    unchecked.succeed(pod)

    [container] = unchecked.read(pod)["status"]["containerStatuses"]
    ended = container["state"]["terminated"]
    assert pod["status"]["startTime"] == ended["startedAt"] <= ended["finishedAt"]
    assert ended["exitCode"] == 0


@pytest.mark.parametrize(
    ("script", "passed", "failed"),
    [
        ("echo ok 1 - a; echo ok 2 - b; echo '# ok - group'", 2, 0),
        ("echo ok 1 - a; echo not ok 2 - b; echo not ok 3 - c; exit 2", 1, 2),
        ("echo ok 1 - a; echo LeakSanitizer; exit 23", 1, 1),
        ("echo ok 1 - a; kill -KILL $$", 1, 1),
        ("true", 0, 1),
    ],
    ids=["passes", "fails", "leaks", "dies", "runs no test"],
)
def test_unit_test_binary_is_counted(tmp_path, script, passed, failed):
    binary = tmp_path / "some_test"
    binary.write_text(f"#!/bin/sh\n{script}\n")
    binary.chmod(0o755)

    tally, _ = suite.run_unit_test(str(binary))
    assert (tally["passed"], tally["failed"]) == (passed, failed)


OWNER = """
import json, signal
from e2e.harness.waiting import wait_for
from e2e.harness.workspace import Workspace

signal.signal(signal.SIGINT, signal.default_int_handler)
with Workspace() as workspace:
    child = workspace.start("child", ["sh", "-c", "echo $$; exec sleep 60"])
    print(json.dumps([str(workspace.path), int(wait_for(child.log, "its id"))]), flush=True)
    signal.pause()
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes() != b""
    except OSError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_children_and_files_go_however_the_owner_ends(ending):
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, cwd=paths.ROOT, stdout=subprocess.PIPE) as owner:
        folder, child = json.loads(owner.stdout.readline())
        wait_for(lambda: is_running(child), "the child to run")
        os.kill(owner.pid, ending)

    wait_for(lambda: not is_running(child), "the child to end")
    wait_for(lambda: not Path(folder).exists(), "the folder to go")
