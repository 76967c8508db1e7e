"""The API server is incomplete, overloaded, forgetful or away."""

import pytest

from e2e.harness.control_plane import MUSTER_NAMESPACE
from e2e.harness.verbs import SCRIPTED
from e2e.harness.view import GROUPS

POD_WATCH = r"^GET /api/v1/pods\?.*watch="
POD_LIST = r"^GET /api/v1/pods\?(?!.*watch=)"


def test_missing_crd_is_named_until_it_is_installed(cluster):
    cluster.groups.close()
    try:
        cluster.plane.kubectl("delete", "crd", "podgroups.muster.dev")
        cluster.wait(lambda: cluster.api.status_of(GROUPS) == 404, "the CRD to be gone")
        cluster.launch_muster(cluster.kubeconfig())
        cluster.muster.wait_unready("(?s)podgroups.*CRD|CRD.*podgroups")
    finally:
        cluster.plane.install_manifests()
    cluster.muster.wait_ready()


def test_missing_permission_is_named_until_it_is_granted(cluster):
    name = f"{cluster.namespace}-newcomer"
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
    cluster.create(account, MUSTER_NAMESPACE)
    cluster.launch_muster(cluster.plane.kubeconfig({"token": cluster.plane.token(name)}))
    cluster.muster.wait_unready(f"{name}.*cannot list")

    subject = f"--serviceaccount={MUSTER_NAMESPACE}:{name}"
    cluster.plane.kubectl("create", "clusterrolebinding", name, "--clusterrole=muster", subject)
    cluster.muster.wait_unready(
        "permission to list and watch configmaps .only muster-system/muster"
    )
    cluster.plane.kubectl(
        "create", "rolebinding", name, f"-n{MUSTER_NAMESPACE}", "--role=muster", subject
    )
    cluster.muster.wait_ready()


def test_missing_permission_to_bind_is_named_to_the_caller(cluster):
    name = f"{cluster.namespace}-reader"
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
    cluster.create(account, MUSTER_NAMESPACE)
    watched = "nodes,pods,podgroups.muster.dev,poddisruptionbudgets,priorityclasses,configmaps"
    watched += ",namespaces,pvc,pv,storageclasses,csidrivers,compositepodgroups.muster.dev"
    reading = ["--verb=list,watch", f"--resource={watched}"]
    cluster.plane.kubectl("create", "clusterrole", name, *reading)
    subject = f"--serviceaccount={MUSTER_NAMESPACE}:{name}"
    cluster.plane.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", subject)
    nodes = cluster.add_nodes(1, gpu=8)
    pod = cluster.add_pod("lone", gpu=1, scheduler=SCRIPTED)
    cluster.launch_muster(cluster.plane.kubeconfig({"token": cluster.plane.token(name)}))
    cluster.muster.wait_ready()

    error = cluster.verbs.schedule(pod, nodes).error()
    assert "missing permission to create pods/binding" in error


def test_watch_that_is_cut_resumes_without_a_new_list(cluster, proxy):
    cluster.add_node("n1", gpu=8)
    blocker = cluster.add_pod("blocker", gpu=8, on="n1")
    cluster.start(proxy=proxy)
    members = cluster.add_gang("a", 2, gpu=4)
    cluster.wait_metric("muster_gangs", 1, phase="Waiting")
    lists = proxy.arrivals(POD_LIST)

    proxy.cut_watches("pods")
    cluster.delete(blocker)
    cluster.wait_bound(members)
    assert len(proxy.arrivals(POD_WATCH)) >= 2
    assert proxy.arrivals(POD_LIST) == lists


def test_watch_that_dies_silently_is_replaced_after_the_contact_timeout(cluster, proxy):
    cluster.add_node("n1", gpu=8)
    blocker = cluster.add_pod("blocker", gpu=8, on="n1")
    cluster.start("--contact-timeout", "3s", proxy=proxy)
    members = cluster.add_gang("a", 2, gpu=4)
    cluster.wait_status("a", "Waiting")

    cluster.wait(lambda: proxy.silence(r"^/api/v1/pods\?.*watch="), "a watch to silence")
    cluster.delete(blocker)
    cluster.wait_bound(members)


@pytest.mark.parametrize("delivery", ["as the status", "as an event"])
def test_expired_watch_is_followed_by_a_list_that_reveals_missed_deletions(
    cluster, proxy, delivery
):
    cluster.add_node("n1", gpu=8)
    blocker = cluster.add_pod("blocker", gpu=8, on="n1")
    cluster.start(proxy=proxy)
    members = cluster.add_gang("a", 2, gpu=4)
    cluster.wait_metric("muster_gangs", 1, phase="Waiting")
    relists = cluster.muster.metric("muster_watch_relists_total", resource="pods")

    stall = proxy.stall_watch("pods")
    cluster.delete(blocker)
    stall.wait_hit()
    if delivery == "as the status":
        proxy.fail(POD_WATCH, 410, times=1)
    else:
        proxy.fail_in_stream(POD_WATCH, 410)
    stall.discard()

    cluster.wait_bound(members)
    assert cluster.muster.metric("muster_watch_relists_total", resource="pods") == relists + 1


def test_expired_watch_after_an_outage_does_not_cost_an_optional_api(cluster, proxy):
    watch = r"^GET /apis/batch/v1/jobs\?.*watch="
    cluster.start_muster(proxy=proxy)
    cluster.wait_metric("muster_group_api", 1, resource="jobs.batch", state="followed")

    proxy.fail(watch, 429, times=1)
    proxy.fail(watch, 410, times=1)
    proxy.cut_watches("jobs")
    cluster.wait(lambda: len(proxy.arrivals(watch)) >= 4, "the watch to be opened again")
    assert "cannot follow an API" not in cluster.muster.process.log()


def test_throttled_list_is_repeated_no_sooner_than_the_server_asks(cluster, proxy):
    proxy.fail(POD_LIST, 429, times=1, retry_after=2)
    cluster.start_muster(proxy=proxy)

    refused, repeated = proxy.arrivals(POD_LIST)
    assert repeated - refused >= 1.9


def test_long_list_is_read_in_pages_and_begun_again_if_it_expires(cluster, proxy):
    nodes = cluster.add_nodes(520, gpu=1)
    members = cluster.add_gang("a", 2, gpu=1, scheduler=SCRIPTED)
    expiry = proxy.fail(r"^GET /api/v1/nodes\?.*continue=", 410, times=1)
    cluster.start_muster(proxy=proxy)

    assert expiry.hits == 1
    last_page = sorted(nodes)[-2:]
    calls = [cluster.verbs.schedule(member, last_page) for member in members]
    assert [call.error() for call in calls] == ["", ""]


def test_nothing_is_bound_while_the_api_server_is_out_of_reach(cluster, proxy):
    nodes = cluster.add_nodes(2, gpu=8)
    cluster.start_muster("--contact-timeout", "2s", proxy=proxy)
    members = cluster.add_gang("a", 2, gpu=8, scheduler=SCRIPTED)
    parked = cluster.verbs.schedule(members[0], nodes)
    cluster.wait_parked(1)

    outage = proxy.fail("", 503)
    proxy.cut_watches(".*")
    assert parked.error()
    cluster.muster.wait_unready("contact|API server")
    assert not cluster.verbs.filter(members[1], nodes).get("NodeNames")

    outage.lift()
    cluster.muster.wait_ready()
    calls = [cluster.verbs.schedule(member, nodes) for member in members]
    assert [call.error() for call in calls] == ["", ""]


def test_quiet_cluster_is_not_taken_for_a_lost_one(cluster):
    nodes = cluster.add_nodes(2, gpu=8)
    members = cluster.add_gang("a", 2, gpu=8, scheduler=SCRIPTED)
    cluster.start_muster("--contact-timeout", "2s", "--placement-timeout", "4s")

    # Nothing changes in the cluster while this call waits out the longer timeout.
    assert cluster.verbs.schedule(members[0], nodes).error()
    assert cluster.muster.metric("muster_plans_dropped_total", reason="stalled") == 1
    assert cluster.muster.get("/readyz")[0] == 200
    cluster.delete(*members)
