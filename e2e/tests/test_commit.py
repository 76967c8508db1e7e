"""Parked bind calls, and the commit that answers them."""

import pytest

from e2e.harness import objects
from e2e.harness.api import ApiError
from e2e.harness.proxy import binding_of, read_of_group
from e2e.harness.verbs import SCRIPTED

pytestmark = pytest.mark.core

POLICIES = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"


@pytest.fixture
def nodes(cluster):
    return cluster.add_nodes(2, gpu=8)


def scripted_pair(cluster):
    return cluster.add_gang("a", 2, gpu=8, scheduler=SCRIPTED)


@pytest.mark.quick
def test_bind_calls_are_parked_until_the_quorum_has_called(cluster, nodes):
    cluster.start_muster()
    members = scripted_pair(cluster)

    first = cluster.verbs.schedule(members[0], nodes)
    cluster.wait_parked(1)
    assert cluster.bound(members) == []

    second = cluster.verbs.schedule(members[1], nodes)
    assert [first.error(), second.error()] == ["", ""]
    assert cluster.bound(members) == ["a-0", "a-1"]


def test_concurrent_binds_to_one_node_all_succeed(cluster):
    cluster.add_node("n1", gpu=4)
    cluster.start_muster()
    members = cluster.add_gang("a", 4, gpu=1, scheduler=SCRIPTED)
    planned = [cluster.verbs.steer(member, ["n1"]) for member in members]

    calls = list(map(cluster.verbs.bind, members, planned))
    assert [call.error() for call in calls] == [""] * 4
    assert cluster.wait_bound(members) == ["n1"] * 4


def test_pod_that_is_filtered_twice_gets_the_same_node_and_one_hold(cluster, nodes):
    cluster.start_muster()
    members = scripted_pair(cluster)

    node = cluster.verbs.steer(members[0], nodes)
    assert cluster.verbs.allowed(members[0], nodes) == [node]
    [other] = cluster.verbs.allowed(members[1], nodes)
    assert cluster.muster.held() == 2

    calls = list(map(cluster.verbs.bind, members, (node, other)))
    assert [call.error() for call in calls] == ["", ""]
    assert cluster.wait_bound(members) == [node, other]


def test_new_call_for_a_pod_cancels_its_parked_one(cluster, nodes):
    cluster.start_muster()
    members = scripted_pair(cluster)
    stale = cluster.verbs.schedule(members[0], nodes)
    cluster.wait_parked(1)

    calls = [cluster.verbs.schedule(member, nodes) for member in members]
    assert stale.error()
    assert [call.error() for call in calls] == ["", ""]


def test_parked_calls_fail_when_no_further_member_arrives(cluster, nodes):
    cluster.start_muster("--placement-timeout", "2s")
    members = scripted_pair(cluster)

    assert cluster.verbs.schedule(members[0], nodes).error()
    assert cluster.muster.metric("muster_plans_dropped_total", reason="stalled") == 1

    # The gang gets another chance once kube-scheduler asks about the member that stayed away.
    cluster.verbs.filter(members[1], nodes)
    calls = [cluster.verbs.schedule(member, nodes) for member in members]
    assert [call.error() for call in calls] == ["", ""]


def test_a_groups_own_placement_timeout_outranks_the_flag_both_ways(cluster, nodes):
    nodes += cluster.add_nodes(4, "more", gpu=8)
    cluster.start_muster("--placement-timeout", "5s")

    def park_one(name, timeout):
        annotations = {objects.PLACEMENT_TIMEOUT: timeout} if timeout else {}
        group = objects.pod_group(name, 2)
        cluster.create(group | {"metadata": {"name": name, "annotations": annotations}})
        first, second = cluster.add_members(name, 2, gpu=8, scheduler=SCRIPTED)
        return cluster.verbs.schedule(first, nodes), second

    patient, late = park_one("patient", "3m")
    usual, _ = park_one("usual", "")
    hasty, _ = park_one("hasty", "1s")

    assert hasty.error()
    assert cluster.muster.metric("muster_plans_dropped_total", reason="stalled") == 1
    assert usual.error()
    assert [cluster.verbs.schedule(late, nodes).error(), patient.error()] == ["", ""]


def cordon(cluster, node):
    cluster.patch_node(node, {"spec": {"unschedulable": True}})


def remove(cluster, node):
    cluster.api.request("DELETE", f"/api/v1/nodes/{node}")


def occupy(cluster, node):
    cluster.add_pod("squatter", gpu=1, on=node, scheduler="other")


@pytest.mark.parametrize("spoil", [cordon, remove, occupy])
def test_parked_call_fails_when_its_node_is_lost(cluster, nodes, spoil):
    cluster.start_muster()
    members = scripted_pair(cluster)
    node = cluster.verbs.steer(members[0], nodes)
    call = cluster.verbs.bind(members[0], node)
    cluster.wait_parked(1)

    spoil(cluster, node)
    assert call.error()
    cluster.wait_status("a", "Waiting", "1 of 2 fit")
    assert cluster.bound(members) == []


def test_nothing_is_bound_for_a_caller_that_has_hung_up(cluster, nodes, proxy):
    cluster.start_muster(proxy=proxy)
    members = scripted_pair(cluster)
    fresh_read = proxy.hold(read_of_group("a"))
    gone, waiting = (cluster.verbs.schedule(member, nodes) for member in members)
    cluster.wait_parked(2)

    gone.hang_up()
    fresh_read.lift()
    cluster.wait_parked(1)
    assert proxy.arrivals(binding_of(".*")) == []

    again = cluster.verbs.schedule(members[0], nodes)
    assert [again.error(), waiting.error()] == ["", ""]


def test_binding_whose_reply_is_lost_counts_once_and_may_be_repeated(cluster, proxy):
    nodes = cluster.add_nodes(2, gpu=3)
    cluster.start(proxy=proxy)
    members = cluster.add_gang("a", 2, gpu=2, scheduler=SCRIPTED)
    lost = proxy.lose_reply(binding_of("a-0"))

    calls = [cluster.verbs.schedule(member, nodes) for member in members]
    assert [call.error() for call in calls] == ["", ""]
    assert lost.hits == 1

    node, _ = cluster.wait_bound(members)
    assert cluster.verbs.allowed(members[0], nodes) == [node]
    assert cluster.verbs.bind(members[0], node).error() == ""
    assert sorted(cluster.wait_bound(cluster.add_gang("rest", 2, gpu=1))) == nodes
    assert cluster.muster.metric("muster_commits_undone_total") == 0


@pytest.mark.quick
@pytest.mark.parametrize("status", [500, 429])
def test_member_whose_binding_fails_keeps_its_place_and_is_retried(cluster, proxy, status):
    cluster.add_nodes(3, gpu=1)
    cluster.start(proxy=proxy)
    failure = proxy.fail(binding_of("a-2"), status)
    members = cluster.add_gang("a", 3, mode="all", gpu=1)
    cluster.wait_bound(members[:2])
    failure.wait_hit()

    rival = cluster.add_pod("rival", gpu=1)
    cluster.wait_unschedulable([rival])
    failure.lift()
    cluster.wait_bound(members)
    assert cluster.bound([rival]) == []


def refuse_bindings_of(cluster, pod_name):
    if cluster.api.status_of(POLICIES) != 200:
        pytest.skip("ValidatingAdmissionPolicy is served from 1.30")
    name = f"{cluster.namespace}-refusal"
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    target = f"request.namespace == '{cluster.namespace}' && request.name == '{pod_name}'"
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["pods/binding"]}]},
        "validations": [{"expression": f"!({target})", "message": "refused by the test"}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    cluster.create_global(header | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    cluster.create_global(header | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def in_force():
        with pytest.raises(ApiError) as refusal:
            cluster.bind_directly(pod_name, "n1")
        return "refused by the test" in str(refusal.value)

    cluster.wait(in_force, "the policy to take effect")


def test_commit_that_cannot_be_finished_is_undone_at_its_deadline(cluster):
    cluster.add_nodes(3, gpu=1)
    refuse_bindings_of(cluster, "a-2")
    cluster.start("--commit-timeout", "2s")
    cluster.add_group("a", 3, "all")
    stranded = cluster.add_members("a", 2, gpu=1)
    cluster.promises.allow_deletion(*stranded)
    refused = cluster.add_members("a", 1, first=2, gpu=1)

    cluster.wait_gone(stranded)
    assert cluster.muster.metric("muster_commits_undone_total") == 1
    assert not objects.is_terminating(cluster.read(refused[0]))
    cluster.wait_bound(cluster.add_gang("next", 3, gpu=1))


def test_commit_that_loses_a_member_is_finished_by_its_replacement(cluster, proxy):
    cluster.add_nodes(3, gpu=1)
    cluster.start(proxy=proxy)
    failure = proxy.fail(binding_of("a-2"), 500)
    members = cluster.add_gang("a", 3, gpu=1)
    cluster.wait_bound(members[:2])
    failure.wait_hit()

    cluster.delete(members[2])
    cluster.wait_bound(cluster.add_members("a", 1, first=3, gpu=1))
    cluster.wait_status("a", "Running", bound=3)
