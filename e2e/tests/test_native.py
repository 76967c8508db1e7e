"""The groups of scheduling.k8s.io, through a proxy that makes the real server seem to have them."""

import contextlib

import pytest

from e2e.harness import objects
from e2e.harness.asking import Asker, asker_token
from e2e.harness.doctor import Doctor
from e2e.harness.native import GROUP, NativeProxy, VerbRelay, native_store, stored
from e2e.harness.objects import condition
from e2e.harness.preemption import add_urgent, assert_evicts_nothing, preempt, wait_evicted

POD_GROUPS = f"podgroups.{GROUP}"
SCHEDULED = "PodGroupInitiallyScheduled"
GAVE_UP = "cannot follow an API; the pods of its groups are neither started nor evicted"


@pytest.fixture(scope="module")
def relay(rig):
    asker_token(rig.plane)
    store = native_store(rig.plane, "muster=muster", "asker=muster-ask")
    with store, contextlib.closing(VerbRelay(rig.muster.port)) as relay:
        yield relay


class Native:
    def __init__(self, cluster, proxy, relay):
        self.cluster, self.proxy = cluster, proxy
        self._config = cluster.rig.config_with_extender(urlPrefix=relay.url)
        self.asker = Asker(cluster)
        token = asker_token(cluster.plane)
        self.asker.kubeconfig = cluster.plane.kubeconfig({"token": token}, {"server": proxy.url})

    def start(self, *versions, flags=()):
        self.proxy.versions = versions
        self.cluster.start(*flags, proxy=self.proxy, config=self._config)

    def create(self, obj):
        return self.cluster.create(stored(obj))

    def add_members(self, name, numbers, link=None, **traits):
        spec = link or link_to(name)
        return [
            self.create(objects.pod(f"{name}-{n}", gpu=8, spec=spec, **traits)) for n in numbers
        ]

    def add_running(self, name, nodes, link=None, **traits):
        numbered = enumerate(nodes)
        return [self.add_members(name, [n], link, on=node, **traits)[0] for n, node in numbered]

    def wait_condition(self, group, kind, reason, says=""):
        def matching():
            found = condition(self.cluster.read(group), kind)
            return found if found.get("reason") == reason and says in found["message"] else None

        return self.cluster.wait(matching, f"{kind} to be {reason} {says!r}")

    def wait_state(self, state, resource=POD_GROUPS):
        self.cluster.wait_metric("muster_group_api", 1, resource=resource, state=state)


@pytest.fixture
def native(cluster, relay):
    with contextlib.closing(NativeProxy(cluster.plane)) as proxy:
        yield Native(cluster, proxy, relay)


def link_to(name):
    return {"schedulingGroup": {"podGroupName": name}}


def link_to_workload(group, key=""):
    replica = {"podGroupReplicaKey": key} if key else {}
    return {"workloadRef": {"name": "train", "podGroup": group, **replica}}


def in_version(version, obj):
    return obj | {"apiVersion": f"{GROUP}/{version}"}


def pod_group(name, size, version="v1beta1", **spec):
    return in_version(version, objects.pod_group(name, size, **spec))


def workload(**sizes):
    groups = [{"name": name, "policy": {"gang": {"minCount": n}}} for name, n in sizes.items()]
    obj = {"kind": "Workload", "metadata": {"name": "train"}, "spec": {"podGroups": groups}}
    return in_version("v1alpha1", obj)


@pytest.mark.parametrize(
    ("served", "scheduled", "whole"),
    [
        (("v1beta1", "v1alpha3"), SCHEDULED, {"all": {}}),
        (("v1alpha3",), SCHEDULED, {"all": {}}),
        (("v1alpha2",), "PodGroupScheduled", "PodGroup"),
    ],
    ids=["v1beta1", "v1alpha3", "v1alpha2"],
)
def test_pod_group_starts_whole_and_is_preempted_whole(cluster, native, served, scheduled, whole):
    cluster.add_node("n1", gpu=8)
    native.start(*served)
    manifest = pod_group("a", 2, served[0], disruptionMode=whole)
    pods = [objects.pod(f"a-{n}", gpu=8, spec=link_to("a")) for n in range(2)]
    assert native.asker.fit(manifest, *pods)["outlook"] == "Waits"

    members = native.add_members("a", range(2))
    cluster.wait_unschedulable(members, f"PodGroup.{GROUP} a does not exist")
    group = native.create(manifest)
    assert native.wait_condition(group, scheduled, "Unschedulable", "1 of 2")["status"] == "False"
    assert cluster.bound(members) == []
    answer = native.asker.item("explain", f"podgroup.{GROUP}/a")
    assert answer["object"] == {"apiVersion": f"{GROUP}/{served[0]}", "kind": "PodGroup"}

    cluster.add_node("n2", gpu=8)
    cluster.wait_running(members)
    assert native.wait_condition(group, scheduled, "Scheduled")["status"] == "True"
    event = cluster.wait_event("Scheduled", "members are bound")
    assert event["involvedObject"]["apiVersion"] == manifest["apiVersion"]

    preempt(cluster, members, gpu=8)
    native.wait_condition(group, "DisruptionTarget", "PreemptionByScheduler")
    assert list(cluster.read(group)["status"]) == ["conditions"]


def test_composite_starts_its_children_together(cluster, native):
    cluster.add_node("n1", gpu=8)
    native.start("v1beta1", "v1alpha3")
    root = native.create(in_version("v1alpha3", objects.composite("root", 2)))
    members = []
    for name in ("leader", "workers"):
        native.create(pod_group(name, 1, **objects.child_of("root")))
        members += native.add_members(name, [0])
    cluster.wait_unschedulable(members)
    native.wait_condition(root, f"Composite{SCHEDULED}", "Unschedulable", "fit")
    assert cluster.bound(members) == []

    cluster.add_node("n2", gpu=8)
    cluster.wait_bound(members)
    native.wait_condition(root, f"Composite{SCHEDULED}", "Scheduled")


def test_each_replica_key_of_a_workload_is_a_gang(cluster, native):
    cluster.add_nodes(3, gpu=8)
    native.start("v1alpha1")
    pods = [objects.pod(f"x-{n}", gpu=8, spec=link_to_workload("workers")) for n in range(4)]
    assert native.asker.fit(workload(workers=4), *pods)["outlook"] == "Waits"

    first = native.add_members("first", range(2), link_to_workload("workers", "0"))
    cluster.wait_unschedulable(first, "train/workers/0 does not exist")
    created = native.create(workload(workers=2))
    cluster.wait_running(first)
    second = native.add_members("second", range(2), link_to_workload("workers", "1"))
    [astray] = native.add_members("astray", [0], link_to_workload("wrokers"))
    event = cluster.wait_event("Unschedulable", "train/workers/1: .*1 of 2")
    assert event["involvedObject"]["name"] == "train"
    cluster.wait_event("Unschedulable", 'spec.podGroups has no "wrokers"')
    assert cluster.bound([*second, astray]) == []
    assert native.asker.item("explain", "workload/train/workers/1")["minCount"] == 2

    cluster.delete(*first, astray)
    cluster.wait_running(second)
    cluster.wait_metric("muster_gangs", 1)
    # With no mode of its own, it cannot lose one member of its minimum.
    preempt(cluster, second, 2, gpu=8)
    assert "status" not in cluster.read(created)


def test_upgrade_of_the_cluster_is_followed_and_absent_apis_are_not_polled(cluster, native):
    cluster.add_nodes(2, gpu=8)
    native.start("v1alpha2")
    native.wait_state("followed")
    native.proxy.versions = ("v1beta1",)
    native.proxy.cut_watches(rf"{GROUP}/\w+/podgroups")
    cluster.wait(lambda: native.proxy.arrivals("/v1beta1/podgroups.*watch="), "the new version")
    group = native.create(pod_group("a", 2))
    cluster.wait_bound(native.add_members("a", range(2)))
    native.wait_condition(group, SCHEDULED, "Scheduled")

    native.proxy.versions = ()
    native.proxy.cut_watches(rf"{GROUP}/\w+/podgroups")
    native.wait_state("absent")
    assert native.proxy.arrivals(f"{GROUP}/v1alpha[13]") == []
    assert cluster.muster.records(GAVE_UP) == cluster.muster.records("not ready") == []


@pytest.mark.parametrize(
    ("pattern", "status", "severity"),
    [
        ("/podgroups", 403, "unknown"),
        ("/podgroups", 404, "warning"),
        ("/podgroups", 503, "warning"),
        ("$", 404, "warning"),
    ],
    ids=["forbidden", "no-collection", "unavailable", "no-version"],
)
def test_listed_api_that_fails_is_reported_and_blocks_nothing_else(
    cluster, native, pattern, status, severity
):
    fault = native.proxy.fail(f"^GET /apis/{GROUP}/v1beta1(/namespaces/[^/]+)?{pattern}", status)
    cluster.add_nodes(2, gpu=8)
    native.create(pod_group("a", 1))
    native.start("v1beta1")
    members = native.add_members("a", [0])
    cluster.wait_bound(cluster.add_gang("own", 1, gpu=8))
    cause = f"PodGroup.{GROUP} a cannot be read: .*{status}"
    cluster.wait_unschedulable(members, "a cannot be read")
    cluster.wait_event("Unschedulable", cause)
    assert "a cannot be read" in native.asker.item("explain", "a")["message"]

    native.wait_state("failing")
    causes = {record["resource"]: record["cause"] for record in cluster.muster.records(GAVE_UP)}
    assert f"{GROUP}/v1beta1 is listed, but" in causes[POD_GROUPS]
    assert any(POD_GROUPS in warning for warning in native.asker.document("status")["warnings"])
    findings = Doctor(cluster.plane, proxy=native.proxy)().findings("crds")
    assert [f["severity"] for f in findings if f" {POD_GROUPS}" in f["message"]] == [severity]

    native.add_members("absent", [0])
    cluster.wait_event("Unschedulable", "absent cannot be read")
    fault.lift()
    cluster.wait_bound(members)
    cluster.wait_event("Unschedulable", "absent does not exist")


def test_nothing_is_evicted_or_started_on_a_stale_copy(cluster, native):
    nodes = cluster.add_nodes(2, gpu=8)
    cluster.add_node("spare", cpu=1)
    group = native.create(pod_group("a", 2, mode="single"))
    native.create(pod_group("b", 1))
    members = native.add_running("a", nodes, min_count=1)
    native.start("v1beta1", flags=["--contact-timeout=2s"])

    outage = native.proxy.fail(f"^GET /apis/{GROUP}/v1beta1/podgroups", 503)
    native.proxy.cut_watches(rf"{GROUP}/\w+/podgroups")
    native.wait_state("failing")
    cluster.api.patch(group, {"spec": {"disruptionMode": {"single": None, "all": {}}}})
    late = native.create(objects.pod("b-0", min_count=1, spec=link_to("b")))
    urgent = add_urgent(cluster, gpu=8)
    assert_evicts_nothing(cluster, [*urgent, late])
    assert cluster.muster.records("not ready") == []

    cluster.promises.allow_deletion(*members)
    outage.lift()
    cluster.wait_bound([*urgent, late])
    wait_evicted(cluster, members)


def test_disabled_dialect_is_left_alone_and_its_pods_say_why(cluster, native):
    cluster.add_nodes(1, gpu=8)
    native.create(pod_group("a", 1))
    native.start("v1beta1", flags=["--disable-dialect=native"])
    members = native.add_members("a", [0], min_count=1)
    cluster.wait_unschedulable(members, "--disable-dialect=native")
    native.wait_state("disabled")
    assert native.proxy.arrivals(f"{GROUP}/v1beta1") == []
    assert "is not one of" in native.asker.run("status", "--disable-dialect=nativ").stderr


def test_member_does_not_start_alone_when_kube_scheduler_drops_its_link(cluster, native):
    cluster.add_nodes(2, gpu=8)
    native.create(pod_group("a", 2))
    native.proxy.versions = ("v1beta1",)
    cluster.start(proxy=native.proxy)
    stall = native.proxy.stall_watch("pods")
    first = native.add_members("a", [0])
    cluster.wait_parked(1)
    stall.lift()
    cluster.wait_parked(0)
    assert cluster.bound(first) == []
    cluster.wait_bound(first + native.add_members("a", [1]))


def test_group_of_another_scheduler_gets_no_status(cluster, native):
    cluster.add_nodes(1, gpu=8)
    native.start("v1beta1")
    theirs = native.create(pod_group("theirs", 2))
    native.add_members("theirs", [0], scheduler="default-scheduler")
    ours = native.create(pod_group("ours", 1))
    native.add_members("ours", [0])
    native.wait_condition(ours, SCHEDULED, "Scheduled")
    assert "status" not in cluster.read(theirs)
