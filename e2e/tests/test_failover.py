"""Two replicas under real kube-schedulers, with the chart's arguments and liveness probe."""

import contextlib
import signal
import time

import pytest

from e2e.harness import shipped
from e2e.harness.muster import Muster
from e2e.harness.objects import nomination_of
from e2e.harness.preemption import add_urgent
from e2e.harness.proxy import binding_of, deletion_of
from e2e.harness.replicas import BRISK_DEADLINE_SECONDS, Replicas, as_host

READ_OF_LEASE = r"^GET .*/leases/"
LIST_OF_PODS = r"^GET /api/v1/pods\?"


@contextlib.contextmanager
def running_replicas(cluster, brisk):
    trial = cluster.plane.workspace.run([*as_host("trial"), "true"])
    if trial.returncode != 0:
        pytest.skip(f"a hostname for each replica needs user namespaces: {trial.stderr}")
    with contextlib.closing(Replicas(cluster, brisk)) as replicas:
        replicas.start()
        yield replicas


@pytest.fixture
def replicas(cluster):
    with running_replicas(cluster, brisk=True) as replicas:
        yield replicas


@pytest.fixture
def unhurried_replicas(cluster):
    with running_replicas(cluster, brisk=False) as replicas:
        yield replicas


def stop_commit_halfway(cluster, leader, status=500, retry_after=None):
    cluster.add_nodes(3, gpu=8)
    failure = leader.proxy.fail(binding_of("a-[12]"), status, retry_after=retry_after)
    members = cluster.add_gang("a", 3, gpu=8)
    cluster.wait_bound(members[:1])
    failure.wait_hit(2)
    return members, failure


def assert_took_turns(earlier, later):
    assert max(earlier.writes()) < min(later.writes())


def test_rolling_update_with_the_shipped_timings_hands_over_a_waiting_gang(
    cluster, unhurried_replicas
):
    old, new = unhurried_replicas.both
    cluster.add_nodes(3, gpu=8)
    running = cluster.start_gang("running", 2, gpu=8)
    waiting = cluster.add_gang("waiting", 2, gpu=8)
    cluster.wait_status("waiting", "Waiting")
    assert [replica.muster.metric("muster_leader") for replica in (old, new)] == [1, 0]
    assert new.muster.get("/readyz") == (200, "standing by: its kube-scheduler does not lead\n")
    assert old.passes_scheduler_probe()
    assert new.passes_scheduler_probe()
    assert new.writes() == []

    old.scheduler.send_signal(signal.SIGTERM)
    assert old.muster.process.terminate() == 0
    cluster.add_node("spare", gpu=8)
    unhurried_replicas.wait_leader(new)
    cluster.wait_bound(waiting)
    assert len(cluster.survivors(running)) == 2


@pytest.mark.parametrize("victim", ["Muster", "kube-scheduler"])
def test_half_done_commit_is_finished_by_the_other_replica(cluster, replicas, victim):
    old, new = replicas.both
    members, _ = stop_commit_halfway(cluster, old)
    (old.muster if victim == "Muster" else old.scheduler).kill()
    rival = cluster.add_pod("rival", gpu=8)

    replicas.wait_leader(new, tending=victim == "Muster")
    cluster.wait_bound(members)
    assert cluster.bound([rival]) == []
    assert new.muster.metric("muster_commits_recovered_total") == 1
    assert_took_turns(old, new)


@pytest.mark.parametrize("victim", ["Muster", "kube-scheduler"])
def test_half_done_preemption_is_finished_and_costs_no_second_group(cluster, replicas, victim):
    old, new = replicas.both
    nodes = cluster.add_nodes(6, gpu=8)
    low = cluster.wait_running(cluster.add_running_gang("low", nodes[:3], "all", gpu=8))
    spared = cluster.add_running_gang("spared", nodes[3:], "all", gpu=8, priority=10)
    cluster.promises.allow_deletion(*low)
    old.proxy.fail(deletion_of("low-[12]"), 500)
    urgent = add_urgent(cluster, 2, gpu=8)
    cluster.wait_gone(low[:1])
    (old.muster if victim == "Muster" else old.scheduler).kill()

    replicas.wait_leader(new, tending=victim == "Muster")
    cluster.wait_gone(low)
    cluster.wait_bound(urgent)
    assert len(cluster.survivors(spared)) == 3
    assert new.muster.metric("muster_evictions_recovered_total") == 1
    assert_took_turns(old, new)


def test_either_container_may_restart_in_place(cluster, replicas):
    only = replicas.first
    replicas.second.scheduler.kill()
    cluster.add_nodes(4, gpu=8)

    only.muster.kill()
    gang = cluster.add_gang("a", 2, gpu=8)
    only.start_muster()
    replicas.wait_leader(only)
    cluster.wait_bound(gang)

    only.scheduler.kill()
    gang = cluster.add_gang("b", 2, gpu=8)
    only.start_scheduler()
    cluster.wait_bound(gang)
    assert replicas.second.writes() == []


def test_leader_that_cannot_read_the_lease_starts_no_write_after_the_deadline(cluster, replicas):
    old, new = replicas.both
    # The client repeats these by itself, whatever the scheduler has decided since.
    members, _ = stop_commit_halfway(cluster, old, status=429, retry_after=1)
    old.proxy.hold(READ_OF_LEASE)
    deadline = time.monotonic() + BRISK_DEADLINE_SECONDS

    replicas.wait_leader(new, tending=True)
    cluster.wait_bound(members)
    on_its_way_seconds = 0.5
    assert max(old.writes()) < deadline + on_its_way_seconds
    assert old.muster.metric("muster_leader") == 0
    assert "cannot read the Lease" in old.muster.get("/livez/scheduler")[1]


def test_frozen_leader_writes_nothing_when_it_wakes_and_can_lead_again(cluster, replicas):
    old, new = replicas.both
    members, failure = stop_commit_halfway(cluster, old, status=429, retry_after=1)
    old.muster.process.send_signal(signal.SIGSTOP)
    old.scheduler.terminate()
    replicas.wait_leader(new)
    cluster.wait_bound(members)

    failure.lift()
    old.muster.process.send_signal(signal.SIGCONT)
    cluster.wait(lambda: "standing by" in old.muster.get("/readyz")[1], "the old leader to yield")
    old.start_scheduler()
    assert_took_turns(old, new)

    new.scheduler.terminate()
    cluster.succeed(*members)
    replicas.wait_leader(old)
    cluster.wait_bound(cluster.add_gang("b", 3, gpu=8))


def test_successor_does_not_trust_a_watch_that_missed_the_last_writes(cluster, replicas):
    old, new = replicas.both
    cluster.add_nodes(2, gpu=8)
    new.proxy.stall_watch("pods")
    cluster.start_gang("a", 2, gpu=8)

    old.scheduler.terminate()
    replicas.wait_leader(new)
    assert new.muster.metric("muster_pods") == 2


def test_leader_whose_watch_is_refused_gives_way(cluster, replicas):
    old, new = replicas.both
    cluster.add_nodes(2, gpu=8)
    old.proxy.fail(LIST_OF_PODS, 403)
    old.muster.kill()
    old.launch_muster()

    replicas.wait_leader(new, tending=True)
    cluster.wait_bound(cluster.add_gang("a", 2, gpu=8))
    assert old.writes() == []


def test_standby_that_cannot_read_the_lease_fails_the_probe_only_once_called(cluster, replicas):
    leader, blind = replicas.both
    cluster.add_nodes(2, gpu=8)
    outage = blind.proxy.fail(READ_OF_LEASE, 503)
    blind.muster.wait_unready("cannot read the Lease")
    assert blind.passes_scheduler_probe()

    leader.scheduler.terminate()
    # Until it has read the Lease again, the old leader may rightly nominate.
    cluster.wait(lambda: leader.muster.metric("muster_leader") == 0, "the leader to step down")
    members = cluster.add_gang("a", 2, gpu=8)
    cluster.wait(lambda: not blind.passes_scheduler_probe(), "the probe to fail")
    assert blind.writes() == []
    assert not any(nomination_of(cluster.read(member)) for member in members)

    outage.lift()
    replicas.wait_leader(blind)
    cluster.wait_bound(members)


def test_lease_that_muster_may_not_read_is_named(cluster):
    cluster.launch_muster(cluster.kubeconfig(), f"--follow-lease={shipped.NAMESPACE}/another")

    cluster.muster.wait_unready(f"missing permission to get leases .*{shipped.NAMESPACE}/another")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--follow-lease=muster", "--follow-lease"),
        ("--follow-lease=a/b --lease-renew-deadline=999ms", "at least 1s"),
        ("--follow-lease=a/b --lease-holder-prefix=", "--lease-holder-prefix: needs a value"),
        ("--lease-holder-prefix=a_", "without --follow-lease"),
    ],
)
def test_bad_lease_flag_is_a_usage_error(workspace, flags, cause):
    result = workspace.run(Muster(workspace).serve_command(*flags.split()))
    assert result.returncode == 2
    assert cause in result.stderr
