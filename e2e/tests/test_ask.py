"""`muster status` and `muster explain`, held against what the daemon says and does."""

import json
import os
import re

import pytest
import yaml

from e2e.harness import objects, paths
from e2e.harness.asking import ANSWER_IS_NO, Asker, asker_token
from e2e.harness.objects import GPU, name_of
from e2e.harness.preemption import add_control, add_urgent, wait_evicted
from e2e.harness.proxy import binding_of
from e2e.harness.storage import add_bound_claim, mounting


@pytest.fixture
def ask(cluster):
    return Asker(cluster)


def rows_of(result):
    assert result.returncode == 0, result.stderr
    return [re.split(r" {3,}", line) for line in result.stdout.splitlines()]


def test_status_agrees_with_the_daemon_in_every_lasting_state(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.start()
    cluster.succeed(*cluster.start_gang("done", 2, gpu=8))
    cluster.start_gang("runs", 1, gpu=8)
    cluster.add_gang("waits", 2, gpu=8)
    cluster.add_group("gathers", 3)
    cluster.add_members("gathers", 2)
    cluster.add_group("invalid", 1)
    cluster.add_pod("ours", group="invalid")
    cluster.add_pod("theirs", group="invalid", scheduler="another")
    phases = {"done": "Finished", "gathers": "Gathering", "invalid": "Invalid"}
    phases |= {"runs": "Running", "waits": "Waiting"}

    items = ask.document("status")["items"]
    assert {item["name"]: item["phase"] for item in items} == phases
    for item in items:
        counts = {key: item[key] for key in ("members", "bound")}
        group = cluster.wait_status(item["name"], item["phase"], item["message"], **counts)
        assert group["status"]["message"] == item["message"]

    heading, *rows = rows_of(ask.run("status"))
    assert heading == ["NAME", "STATE", "MIN", "PODS", "BOUND", "AGE", "REASON"]
    assert [row[0] for row in rows] == sorted(phases)
    assert rows[-1][:5] == ["waits", "Waiting", "2", "2", "0"]
    assert re.fullmatch(r"\d+s", rows[-1][5])
    assert rows[-1][6] == f"1 of 2 fit: {GPU} is short"


def test_status_has_kubectls_habits(cluster, ask):
    elsewhere = cluster.add_namespace()
    cluster.add_node("n1")
    cluster.add_members("theirs", 1, min_count=2, namespace=elsewhere)
    cluster.add_members("foreign", 1, min_count=1, scheduler="another")

    empty = ask.run("status")
    assert (empty.returncode, empty.stdout) == (0, "")
    assert f"No groups found in namespace {cluster.namespace}" in empty.stderr
    assert ask.document("status")["items"] == []

    cluster.succeed(*cluster.wait_running(cluster.add_members("over", 1, min_count=1, on="n1")))
    assert {tuple(row[:3]) for row in rows_of(ask.run("status", "-A", "--no-headers"))} == {
        (cluster.namespace, "over", "Finished"),
        (elsewhere, "theirs", "Gathering"),
    }
    assert "PRIORITY" in rows_of(ask.run("status", "-o", "wide"))[0]
    assert ask.item("status", "-n", elsewhere)["object"] is None
    assert ask.item("status", "over", "-A")["name"] == "over"
    assert yaml.safe_load(ask.run("status", "-oyaml").stdout) == ask.document("status")
    for command in ("status", "explain"):
        missing = ask.run(command, "theirs")
        assert (missing.returncode, missing.stdout) == (1, "")
        assert f"no group theirs in namespace {cluster.namespace}" in missing.stderr
    assert "the scheduler another" in ask.item("explain", "foreign")["message"]


def test_it_works_as_a_kubectl_plugin_with_the_namespace_of_the_context(cluster, ask, workspace):
    cluster.add_gang("a", 1, gpu=8)
    config = json.loads(ask.kubeconfig.read_text())
    ours = config["contexts"][0]["context"] | {"namespace": cluster.namespace}
    config["contexts"].append({"name": "team", "context": ours})
    plugins = workspace.new_path("plugins")
    plugins.mkdir()
    (plugins / "kubectl-muster").symlink_to(paths.MUSTER.resolve())
    kubectl = [
        "env",
        f"PATH={plugins}:{os.environ['PATH']}",
        f"KUBECONFIG={workspace.write('contexts', json.dumps(config))}",
        paths.kubernetes_program("kubectl"),
        "muster",
    ]

    assert workspace.output([*kubectl, "status"]) == ""
    assert workspace.run([*kubectl, "explain", "a", "--context=team"]).returncode == ANSWER_IS_NO
    assert "Usage: kubectl muster fit" in workspace.output([*kubectl, "fit", "--help"])


def test_explain_names_each_shape_cause_and_rival(cluster, ask):
    cluster.add_nodes(3, gpu=8)
    cluster.add_nodes(2, prefix="small", gpu=4)
    cluster.add_node("cordoned", gpu=8, spec={"unschedulable": True})
    cluster.add_node("tainted", gpu=8, spec={"taints": [{"key": "k", "effect": "NoSchedule"}]})
    holder = cluster.add_running_gang("holder", ["n1", "n2"], gpu=8)
    cluster.add_pod("no-gpu", on="n1", cpu=1)
    cluster.start()
    ahead = cluster.add_gang("ahead", 2, gpu=8)
    cluster.add_group("train", 3)
    train = cluster.add_members("train", 2, gpu=8, memory="16Gi")
    train.append(cluster.add_pod("launcher", group="train", cpu="500m"))
    told = cluster.wait_status("train", "Waiting", "2 of 3 fit")["status"]["message"]
    cluster.wait_unschedulable(train)

    item = ask.item("explain", "train")
    assert (item["outlook"], item["message"]) == ("Waits", told)
    launcher, workers = sorted(item["shapes"], key=lambda shape: shape["pending"])
    assert (launcher["requests"], launcher["fit"]) == ({"cpu": "500m"}, 1)
    assert (workers["requests"], workers["fit"]) == ({"memory": "16Gi", GPU: "8"}, 1)
    assert {(c["cause"], c["resource"], c["nodes"]) for c in workers["causes"]} == {
        ("InUse", GPU, 2),
        ("TooSmall", GPU, 2),
        ("Cordoned", None, 1),
        ("Tainted", None, 1),
    }
    assert "nodes are available" in workers["lastRefusal"]
    assert [(r["relation"], r["name"], r["accelerators"]) for r in item["waitsFor"]] == [
        ("Running", "holder", 16),
        ("AheadInQueue", "ahead", 16),
    ]
    for alias in ("pod/launcher", "podgroup.muster.dev/train"):
        assert ask.item("explain", alias)["waitsFor"] == item["waitsFor"]
    text = ask.run("explain", "train").stdout
    assert re.search(rf"2 nodes: +too little {GPU} is free", text)
    assert re.search(rf"group {cluster.namespace}/ahead +2 +16 +0 +ahead in the queue", text)

    cluster.succeed(*holder)
    cluster.succeed(*cluster.wait_running(ahead))
    cluster.wait_bound(train)
    assert ask.item("explain", "train")["outlook"] == "NothingPending"


def test_a_preemptor_is_shown_waiting_for_its_victims_to_leave(cluster, ask):
    victims = cluster.add_running_gang("low", cluster.add_nodes(2, gpu=8), "all", gpu=8)
    for victim in victims:
        cluster.kubelet.linger(victim)
    cluster.promises.allow_deletion(*victims)
    cluster.start()
    urgent = add_urgent(cluster, 2, gpu=8)
    wait_evicted(cluster, victims)
    cluster.wait_status("urgent", "Preempting")

    assert ask.item("status", "urgent")["phase"] == "Preempting"
    item = ask.item("explain", "urgent")
    assert (item["outlook"], item["victims"]) == ("Preempts", [])
    assert [(r["relation"], r["name"], r["pods"]) for r in item["waitsFor"]] == [
        ("Leaving", "low", 2)
    ]
    for victim in victims:
        cluster.kubelet.remove(victim)
    cluster.wait_bound(urgent)


def test_a_gang_that_kube_scheduler_refuses_waits_and_leaves_the_room_to_others(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.start("--placement-timeout=1s")
    add_bound_claim(cluster, "exclusive", "ReadWriteOncePod")
    cluster.wait_bound([cluster.add_pod("owner", spec=mounting("exclusive"))])
    cluster.wait_unschedulable(cluster.add_gang("stuck", 2, gpu=8, spec=mounting("exclusive")))
    later = [objects.pod(f"later-{n}", group="later", min_count=2, gpu=8) for n in range(2)]

    explained = ask.run("explain", "stuck")
    assert explained.returncode == ANSWER_IS_NO
    assert "check: a ReadWriteOncePod claim" in explained.stdout
    assert "ReadWriteOncePod access mode" in explained.stdout
    assert ask.fit(*later)["outlook"] == "Starts"
    cluster.wait_bound([cluster.create(pod) for pod in later])


def test_what_only_the_daemon_knows_is_quoted(cluster, ask, proxy):
    cluster.add_node("n1")
    proxy.fail(binding_of("a-0"), 403)
    cluster.start("--placement-timeout=1s", "--commit-timeout=1s", proxy=proxy)
    members = cluster.add_gang("a", 1)
    cluster.wait_status("a", "Waiting", "could not be bound")

    assert "could not be bound" in ask.item("status")["message"]
    cluster.delete(*members)


def test_lone_and_surplus_pods_are_explained(cluster, ask):
    cluster.add_running_gang("a", cluster.add_nodes(1, gpu=8), gpu=8)
    cluster.add_members("a", 1, first=1, gpu=8)
    cluster.add_pod("lone", gpu=8)
    cluster.add_pod("placed", on="n1")
    cluster.add_pod("foreign", scheduler="another")

    surplus = ask.item("explain", "a")
    assert (surplus["phase"], surplus["outlook"]) == ("Running", "Waits")
    assert surplus["message"] == f"1 of 2 members are bound; the rest: {GPU} is short"
    lone = ask.item("explain", "pod/lone")
    assert (lone["kind"], lone["message"]) == ("Pod", f"{GPU} is short")
    causes = {"placed": "no longer waits", "foreign": "scheduler another", "absent": "not found"}
    for name, cause in causes.items():
        result = ask.run("explain", f"pod/{name}")
        assert result.returncode == 1
        assert cause in result.stderr


def test_settings_come_from_the_daemons_pod_and_its_configmap(cluster, ask):
    cluster.add_running_gang("low", cluster.add_nodes(2, gpu=8), gpu=8)
    add_urgent(cluster, 1, gpu=8)
    assert "no pod of Muster is running" in ask.document("status")["warnings"][0]
    assert len(ask.item("explain", "urgent")["victims"]) == 1

    daemon = ask.add_daemon_pod("--default-disruption-mode", "all")
    document = ask.document("explain", "urgent")
    assert document["warnings"] == []
    assert document["settings"]["fromPod"] == f"{cluster.namespace}/{name_of(daemon)}"
    assert len(document["items"][0]["victims"]) == 2
    assert len(ask.item("explain", "urgent", "--default-disruption-mode=single")["victims"]) == 1

    add_control(cluster, "paused")
    assert "evictions are paused" in ask.item("status", "urgent")["message"]

    ask.add_daemon_pod("--scheduler-name=batch")
    cluster.add_gang("other", 1, scheduler="batch")
    assert "--scheduler-name batch" in ask.document("status")["warnings"][0]
    assert ask.item("status", "--scheduler-name=batch")["name"] == "other"


def test_a_tenants_copy_of_the_daemons_pod_does_not_change_the_answer(cluster, ask):
    cluster.add_running_gang("low", cluster.add_nodes(1, gpu=8), gpu=8)
    add_urgent(cluster, 1, gpu=8, scheduler="batch")
    real = ask.add_daemon_pod("--scheduler-name=batch", namespace="kube-system")
    names = ["--scheduler-name=batch", "--scheduler-name=muster"]
    ask.add_daemon_pod(*names, f"--ignore-resource={GPU}", priority_class="muster")

    def asked(*flags):
        document = ask.document("explain", "pod/urgent-0", *flags)
        return document["items"][0]["outlook"], document["warnings"]

    try:
        outlook, warnings = asked()
        assert outlook == "Preempts"
        assert f"both kube-system and {cluster.namespace} claim to serve batch" in warnings[0]
        assert asked("--install-namespace=kube-system") == ("Preempts", [])
        assert asked(f"--install-namespace={cluster.namespace}") == ("Starts", [])
        assert "no such Muster runs in default" in asked("--install-namespace=default")[1][0]
    finally:
        cluster.delete(real)


@pytest.mark.parametrize("form", ["-n {}", "-n{}", "--namespace={}", "--context local -n {}"])
def test_kubectls_flags_may_come_before_the_command(cluster, ask, form):
    cluster.add_gang("a", 1)
    before = ["--kubeconfig", ask.kubeconfig, *form.format(cluster.namespace).split()]
    result = cluster.plane.workspace.run([paths.MUSTER, *before, "status", "a", "--no-headers"])
    assert [row[0] for row in rows_of(result)] == ["a"]


@pytest.mark.parametrize(
    ("request_pattern", "status", "cause"),
    [
        (r"/nodes\?", 403, "cannot list nodes"),
        (r"/podgroups\?", 404, "the CRD podgroups.muster.dev is missing"),
        (r"/pods\?.*continue=", 410, "cannot list pods"),
    ],
)
def test_a_partial_snapshot_is_a_failure(cluster, ask, proxy, request_pattern, status, cause):
    for number in range(501 if status == 410 else 0):
        cluster.add_pod(f"p{number}", scheduler="nobody")
    user = {"token": asker_token(cluster.plane)}
    ask.kubeconfig = cluster.plane.kubeconfig(user, {"server": proxy.url})
    proxy.fail(request_pattern, status)

    result = ask.run("status", "-o", "json")
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("explain", "name a group"),
        ("explain a node/b", "composite/NAME"),
        ("explain team/a", "-n"),
        ("explain pod/", "pod/NAME"),
        ("status -o table", "table"),
        ("-n", "Usage"),
        ("-n status", "Usage"),
        ("status -n Team", "namespace"),
        ("fit", "-f FILE"),
        ("fit -f job.yaml --admission none", "--admission"),
    ],
)
def test_a_mistake_on_the_command_line_is_a_usage_error(workspace, arguments, cause):
    result = workspace.run([paths.MUSTER, *arguments.split()])
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
