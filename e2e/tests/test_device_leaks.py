"""kube-scheduler allocates before it calls Muster to bind. No failed start may keep the devices.

Most of these have one node, because kube-scheduler itself deallocates a claim that keeps its pod
off another.
"""

import pytest

from e2e.harness import allocations, devices, objects
from e2e.harness.asking import job, submit
from e2e.harness.devices import asking, cards, claiming, held_by, request, start_on
from e2e.harness.doctor import Doctor, release_of
from e2e.harness.proxy import binding_of, read_of_group, read_of_pod

pytestmark = pytest.mark.devices

RELEASED = "muster_claims_released_total"
BOTH_CARDS = ["n1/gpu-0", "n1/gpu-1"]
WRITE_OF_A_CLAIM = r"^(PATCH|PUT|DELETE) .*/resourceclaims/"


@pytest.fixture
def one(cluster):
    return asking(cluster, "one", request())


@pytest.fixture(params=["generated", "named"])
def both_cards(request, cluster, one):
    """The spec with which two pods take two cards."""
    if request.param == "generated":
        return one
    return claiming(cluster.create(devices.claim("shared", devices.request(2))))


def park_pair(cluster, proxy, spec):
    """Its claims are allocated, and its commit waits for the fault that is returned too."""
    commit = proxy.hold(read_of_group("a"))
    members = cluster.add_gang("a", 2, spec=spec)
    cluster.wait_parked(2)
    assert len(held_by(cluster, members)) == 2
    return members, commit


def test_failed_start_gives_its_devices_back(cluster, proxy, one, both_cards):
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start(proxy=proxy)
    members, commit = park_pair(cluster, proxy, both_cards)

    cluster.set_minimum("a", 3)
    cluster.wait_parked(0)
    commit.lift()
    cluster.wait_metric(RELEASED, len(devices.claims_of(cluster, members)))
    assert held_by(cluster, members) == []
    successors = cluster.start_gang("next", 2, spec=one)

    # What was released can be allocated again.
    cluster.set_minimum("a", 2)
    cluster.succeed(*successors)
    cluster.wait_bound(members)


def test_undone_commit_gives_its_devices_back(cluster, proxy, one):
    devices.add_nodes(cluster, 1, cards(2))
    proxy.fail(binding_of("a-1"), 403)
    cluster.start("--commit-timeout", "1s", proxy=proxy)
    cluster.add_group("a", 2, "all")
    bound = cluster.add_members("a", 1, spec=one)
    cluster.promises.allow_deletion(*bound)
    cluster.add_members("a", 1, first=1, spec=one)

    cluster.wait_gone(bound)
    assert held_by(cluster, cluster.start_gang("next", 2, spec=one)) == BOTH_CARDS


def test_release_that_fails_is_tried_again_even_in_a_dry_run(cluster, proxy, one):
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start("--evictions", "dry-run", proxy=proxy)
    members, _ = park_pair(cluster, proxy, one)
    failure = proxy.fail(WRITE_OF_A_CLAIM, 500)
    cluster.set_minimum("a", 3)
    failure.wait_hit(3)
    assert held_by(cluster, members) == BOTH_CARDS
    assert cluster.muster.metric(RELEASED) == 0

    failure.lift()
    cluster.wait_metric(RELEASED, 2)


def test_cancelled_job_gives_its_devices_back(cluster, proxy, one, both_cards):
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start(proxy=proxy)
    cluster.add_group("a", 2)
    proxy.hold(read_of_group("a"))
    pods = submit(cluster, job("a", 2, spec=both_cards), 2)
    cluster.wait_parked(2)
    assert held_by(cluster, pods) == BOTH_CARDS

    cluster.promises.allow_deletion(*pods)
    cluster.plane.kubectl("delete", "-n", cluster.namespace, "job/a")
    assert held_by(cluster, cluster.start_gang("next", 2, spec=one)) == BOTH_CARDS


def test_gang_starts_with_the_claims_that_a_killed_muster_left(cluster, proxy, one):
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start(proxy=proxy)
    members, _ = park_pair(cluster, proxy, one)

    cluster.muster.kill()
    cluster.start_muster()
    assert sorted(cluster.wait_bound(members)) == ["n1", "n2"]


def add_claims_in_use(cluster):
    """Allocated claims that are not Muster's to release, though only one has a running pod."""

    def add(name):
        cluster.create_global(devices.resource_slice(name, cards(1), nodeName="n1"))
        return cluster.create(devices.claim(name, request()))

    def add_scheduled(name):
        claim = add(name)
        return claim, start_on(cluster, "n1", name, claiming(claim))

    by_hand = add("by-hand")
    devices.allocate_by_hand(cluster, by_hand, "by-hand")
    running, _ = add_scheduled("running")
    (awaited, first), (lent, second) = add_scheduled("awaited"), add_scheduled("lent")
    cluster.rig.kill_controllers()  # which would put the running pods back as consumers
    cluster.add_pod("foreign", scheduler="another", spec=claiming(awaited))
    cluster.api.patch(awaited, {"status": {"reservedFor": None}}, "status")
    borrower = {"apiGroup": "example.com", "resource": "machines", "name": "m", "uid": "m"}
    cluster.api.patch(lent, {"status": {"reservedFor": [borrower]}}, "status")
    cluster.delete(first, second)
    cluster.rig.run_controllers()
    return [cluster.read(claim) for claim in (by_hand, running, awaited, lent)]


def test_restarted_muster_releases_stranded_claims_and_none_in_use(cluster, proxy, one):
    cluster.add_node("n1")
    cluster.start(proxy=proxy)
    in_use = add_claims_in_use(cluster)
    cluster.create_global(devices.resource_slice("n1", cards(5)))
    members, _ = park_pair(cluster, proxy, one)
    # With its pod gone, only the record of who allocated this one tells it from "by-hand".
    orphan = cluster.create(devices.claim("orphan", request()))
    proxy.hold(read_of_group("b"))
    parent = cluster.add_gang("b", 1, spec=claiming(orphan))
    cluster.wait_parked(3)
    cluster.muster.kill()
    cluster.wait(lambda: not allocations.consumers_of(cluster.read(orphan)), "the bind to fail")
    cluster.delete(*parent)
    cluster.set_minimum("a", 3)
    assert len(held_by(cluster, members)) == 2
    assert allocations.is_allocated(cluster.read(orphan))

    cluster.start_muster()
    cluster.wait_metric(RELEASED, 3)
    cluster.start_gang("next", 5, spec=one)
    assert all(map(allocations.is_allocated, in_use))
    assert [cluster.read(claim) for claim in in_use] == in_use
    for claim in in_use:
        if claim["metadata"]["name"] != "running":
            cluster.api.patch(claim, {"status": None}, "status")


def test_claims_that_a_killed_kube_scheduler_left_reserved_are_released(cluster, proxy, one):
    """Before it binds, it lists the consumers and makes the claim for an extended resource."""
    devices.add_bridge(cluster)
    devices.add_nodes(cluster, 1, cards(3))
    cluster.start(proxy=proxy)
    deleted = cluster.create(devices.claim("deleted", request()))
    commit = proxy.hold(read_of_group("a"))
    cluster.add_group("a", 3)
    members = cluster.add_members("a", 1, spec=one) + cluster.add_members("a", 1, first=1, gpu=1)
    bereft = cluster.add_members("a", 1, first=2, spec=claiming(deleted))
    cluster.wait_parked(3)
    cluster.rig.scheduler.kill()
    cluster.api.delete(deleted)
    cluster.set_minimum("a", 4)
    commit.lift()

    cluster.wait_metric(RELEASED, 3)
    assert held_by(cluster, members + bereft) == []

    # kube-scheduler deletes its old claim and lets that member sleep, which costs one attempt.
    cluster.muster.kill()
    cluster.start("--placement-timeout", "2s")
    cluster.set_minimum("a", 2)
    assert len(held_by(cluster, cluster.wait_running(members))) == 2


def test_release_spares_a_claim_that_comes_into_use_meanwhile(cluster, proxy):
    devices.add_nodes(cluster, 1, cards(2))
    cluster.start(proxy=proxy)
    shared = cluster.create(devices.claim("shared", request(2)))
    members, commit = park_pair(cluster, proxy, claiming(shared))
    release = proxy.hold(WRITE_OF_A_CLAIM)
    cluster.set_minimum("a", 3)
    release.wait_hit()
    commit.lift()

    # The claim controller reserves an allocated claim for a pod that is born on a node.
    cluster.add_pod("newcomer", on="n1", spec=claiming(shared))
    cluster.wait(lambda: allocations.consumers_of(cluster.read(shared)), "a consumer")
    before = cluster.read(shared)["status"]["allocation"]
    release.lift()
    cluster.set_minimum("a", 2)
    cluster.wait_bound(members)
    assert cluster.read(shared)["status"]["allocation"] == before
    assert cluster.muster.metric(RELEASED) == 0


def test_release_spares_the_claim_of_a_pod_that_the_watch_has_yet_to_show(cluster, proxy):
    devices.add_bridge(cluster)
    devices.add_nodes(cluster, 1, cards(1))
    cluster.start_muster(proxy=proxy)
    stall = proxy.stall_watch("pods")
    cluster.start_scheduler(cluster.rig.stock_config)
    pods = cluster.wait_running([cluster.add_pod("unseen", gpu=1)])

    cluster.wait(lambda: len(proxy.arrivals(read_of_pod("unseen"))) > 1, "a second look at the pod")
    assert proxy.arrivals(WRITE_OF_A_CLAIM) == []
    assert held_by(cluster, pods) == ["n1/gpu-0"]
    stall.lift()


def test_gang_that_needs_a_gate_that_kube_scheduler_lacks_keeps_no_device(cluster, one):
    devices.add_nodes(cluster, 1, cards(1))
    cluster.add_node("parted")
    parts = cards(1, **devices.consuming("card", memory="40Gi"))
    card = devices.counters("card", memory="80Gi")
    devices.add_partitions(cluster, "parted", [card], parts)
    cluster.start_muster("--placement-timeout", "2s")
    cluster.start_scheduler(gates={"DRAPartitionableDevices": False})
    members = cluster.add_gang("a", 2, spec=one)
    cluster.wait(lambda: cluster.muster.metric(RELEASED), "a failed attempt")
    [smaller] = cluster.start_gang("smaller", 1, spec=one)
    assert cluster.bound(members) + held_by(cluster, members) == []

    cluster.muster.kill()  # to spare the test the gang's back-off
    cluster.succeed(smaller)
    cluster.start()
    assert sorted(cluster.wait_bound(members)) == ["n1", "parted"]


def test_doctor_finds_a_gate_that_kube_scheduler_lacks(cluster):
    name, gate = "kube-scheduler", "DRAPartitionableDevices"
    image = f"{objects.IMAGE}:{cluster.plane.version()}"
    container = {"name": name, "image": image, "command": [name, f"--feature-gates={gate}=false"]}
    metadata = {"namespace": "kube-system", "labels": {"component": name}}
    pod = objects.pod(name, scheduler="nobody", metadata=metadata, spec={"containers": [container]})
    cluster.promises.allow_deletion(cluster.create_global(pod))

    findings = Doctor(cluster.plane)().findings("gate-agreement")
    [finding] = (finding for finding in findings if gate in finding["message"])
    assert {"kube-apiserver: on", f"{name} kube-system/{name}: off"} <= set(finding["objects"])


def test_kube_scheduler_that_allocates_nothing_gets_no_pod_bound(cluster, one):
    if release_of(cluster.plane) > 34:
        pytest.skip("DynamicResourceAllocation cannot be switched off after 1.34")
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start_muster("--placement-timeout", "1s")
    cluster.start_scheduler(gates={"DynamicResourceAllocation": False})
    members = cluster.add_gang("a", 2, spec=one)
    lone = cluster.add_pod("lone", spec=asking(cluster, "none", request(3)))
    cluster.wait_status("a", "Waiting", "without allocating its devices; check its feature gates")
    assert cluster.bound([*members, lone]) == []

    cluster.muster.kill()  # to spare the test the gang's back-off
    cluster.start()
    cluster.wait_bound(members)
