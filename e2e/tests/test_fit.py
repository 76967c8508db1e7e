"""`muster fit`, held against what happens when the same manifests are then applied."""

import json
import re
from collections import Counter

import pytest
import yaml

from e2e.harness import objects, paths
from e2e.harness.asking import Asker, asker_token, job, stateful_set, submit
from e2e.harness.objects import GPU, name_of, node_of
from e2e.harness.preemption import URGENT, add_budget, assert_evicts_nothing, wait_evicted
from e2e.harness.view import PODS

EXAMPLE = paths.DEPLOY / "examples" / "job-with-podgroup.yaml"
LOCAL = ("--admission", "local")


@pytest.fixture
def ask(cluster):
    return Asker(cluster)


def nodes_in(item):
    return Counter(place["node"] for place in item["placements"])


def victims_in(item):
    return {victim["pod"] for victim in item["victims"]}


def of_kind(kind, name, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def test_a_job_starts_where_forecast_and_the_next_waits_for_the_reason_given(cluster, ask):
    cluster.add_nodes(2, prefix="large", gpu=8)
    cluster.add_nodes(2, prefix="small", gpu=4)
    cluster.start_controllers("job")
    cluster.start()
    first, second = job("first", 2, gpu=4), job("second", 3, gpu=8)

    item = ask.fit(first)
    assert (item["outlook"], item["victims"]) == ("Starts", [])
    assert Counter(cluster.wait_bound(submit(cluster, first, 2))) == nodes_in(item)

    item = ask.fit(second)
    assert (item["outlook"], item["placements"]) == ("Waits", [])
    pods = submit(cluster, second, 3)
    cluster.wait_event("Unschedulable", f"^{re.escape(item['message'])}$")
    assert cluster.bound(pods) == []
    again = ask.run("fit", "-f", "-", stdin=json.dumps(first)).stderr
    assert '"first" already exists' in again
    assert "group first exists" in again


def test_exactly_the_forecast_victims_are_evicted(cluster, ask):
    nodes = cluster.add_nodes(7, gpu=8)
    running = cluster.add_running_gang("large", nodes[:4], "all", gpu=8)
    running += cluster.add_running_gang("pair", nodes[4:6], "all", gpu=8)
    running += cluster.add_running_gang("guarded", nodes[6:], gpu=8)
    add_budget(cluster, "guarded", allows=0)
    cluster.start_controllers("job")
    cluster.start()
    priority = cluster.priority_class(URGENT)
    urgent = job("urgent", 1, gpu=8, priority_class=priority)

    assert ask.fit(job("all", 7, gpu=8, priority_class=priority))["pdbViolations"] == 1
    item = ask.fit(urgent)
    assert (item["outlook"], victims_in(item)) == ("Preempts", {"pair-0", "pair-1"})
    assert ask.fit(urgent, flags=LOCAL) == item
    text = ask.run("fit", "-f", "-", stdin=json.dumps(urgent)).stdout
    assert re.search(rf"Evicts 2 pods:\n.*\n +group {cluster.namespace}/pair +2\n", text)

    victims = [pod for pod in running if name_of(pod) in victims_in(item)]
    cluster.promises.allow_deletion(*victims)
    assert set(cluster.wait_bound(submit(cluster, urgent, 1))) <= set(map(node_of, victims))
    wait_evicted(cluster, victims)


def test_pods_with_no_group_each_preempt_as_forecast(cluster, ask):
    nodes = cluster.add_nodes(3, gpu=8)
    running = [cluster.add_pod(f"p{n}", priority=n, on=nodes[n], gpu=8) for n in range(3)]
    cluster.start_controllers("job")
    cluster.start()
    traits = {"gpu": 8, "group": "", "min_count": ""}
    traits["priority_class"] = cluster.priority_class(URGENT)

    too_many = ask.fit(job("many", 4, **traits))
    assert (too_many["kind"], too_many["outlook"], too_many["members"]) == ("Job", "Waits", 4)
    assert victims_in(ask.fit(job("two", 2, **traits))) == {"p0", "p1"}
    cluster.promises.allow_deletion(*running[:2])
    cluster.wait_bound(submit(cluster, job("two", 2, **traits), 2))
    assert cluster.survivors(running) == ["p2"]


def test_the_queue_goes_first(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    earlier = cluster.add_gang("earlier", 2, gpu=8)
    later = objects.pod("later", gpu=8)

    item = ask.fit(later)
    assert item["outlook"] == "Waits"
    assert [(r["relation"], r["name"]) for r in item["waitsFor"]] == [("Starting", "earlier")]
    pending = cluster.create(later)
    cluster.start()
    cluster.wait_bound(earlier)
    assert_evicts_nothing(cluster, [pending])


def test_strict_budgets_stop_the_forecast_as_they_stop_the_daemon(cluster, ask):
    cluster.add_running_gang("guarded", cluster.add_nodes(1, gpu=8), gpu=8)
    add_budget(cluster, "guarded", allows=0)
    ask.add_daemon_pod("--pdb-mode=strict")
    cluster.start("--pdb-mode=strict")
    group = objects.pod_group("urgent", 1)
    pod = objects.pod("p", group="urgent", gpu=8, priority_class=cluster.priority_class(URGENT))

    item = ask.fit(group, pod)
    assert "would violate" in item["message"]
    cluster.create(group)
    assert_evicts_nothing(cluster, [cluster.create(pod)])
    cluster.wait_status("urgent", "Waiting", item["message"])


def test_it_writes_nothing(cluster, ask, proxy):
    cluster.add_running_gang("low", cluster.add_nodes(4, gpu=8), "all", gpu=8)
    cluster.wait_running(cluster.pods.all())
    user = {"token": asker_token(cluster.plane)}
    ask.kubeconfig = cluster.plane.kubeconfig(user, {"server": proxy.url})
    urgent = job("urgent", 4, gpu=8, priority_class=cluster.priority_class(URGENT))
    manifests = (objects.pod_group("urgent", 4), urgent)

    assert len(ask.fit(*manifests, flags=LOCAL)["victims"]) == 4
    assert proxy.arrivals("^(?!GET )") == []
    assert len(ask.fit(*manifests)["victims"]) == 4
    assert len(proxy.arrivals("^(?!GET )")) == len(proxy.arrivals(r"^POST .*\?dryRun=All&")) == 3
    assert len(cluster.survivors(cluster.api.items(PODS))) == 4
    assert [item["name"] for item in ask.document("status")["items"]] == ["low"]


def test_what_the_server_adds_to_a_pod_counts(cluster, ask):
    cluster.add_node("n1", cpu=4)
    overhead = {"podFixed": {"cpu": "3"}}
    sandbox = of_kind("RuntimeClass", "sandbox", "node.k8s.io/v1", handler="h", overhead=overhead)
    cluster.create_global(sandbox)
    workload = job("a", 1, cpu=2, spec={"runtimeClassName": "sandbox"})

    [shape] = ask.fit(workload)["shapes"]
    assert (shape["requests"], shape["fit"]) == ({"cpu": "5"}, 0)

    ask.kubeconfig = cluster.kubeconfig()  # which may not create pods
    document = ask.document("fit", "-f", "-", stdin=json.dumps(workload))
    assert document["items"][0]["shapes"][0]["requests"] == {"cpu": "2"}
    assert "RuntimeClasses and webhooks are not applied" in document["warnings"][0]


def test_local_defaults_equal_the_servers(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    main = objects.container("main", gpu=1, cpu=4) | {"ports": [{"containerPort": 80}]}
    main["resources"]["requests"] = {"cpu": "0.25"}
    spec = {"containers": [main], "initContainers": [objects.container("init", memory="1.5Gi")]}
    workload = job("a", 3, spec=spec | {"hostNetwork": True})

    item = ask.fit(workload)
    assert item["message"] == (
        "2 of 3 fit: a host port is in use; "
        "it would not fit even on an empty cluster, so it reserves nothing"
    )
    assert item["shapes"][0]["requests"] == {"cpu": "250m", "memory": "1536Mi", GPU: "1"}
    assert ask.fit(workload, flags=LOCAL) == item


def test_what_the_same_file_creates_need_not_exist_yet(cluster, ask):
    cluster.add_pod("low", on=cluster.add_node("n1", gpu=8), gpu=8)
    priority = of_kind("PriorityClass", "new", "scheduling.k8s.io/v1", value=7)
    workload = job("a", 1, gpu=8, priority_class="new")

    for flags in ((), LOCAL):
        assert "no PriorityClass with name new" in ask.fit(workload, flags=flags)["message"]
    item = ask.fit(of_kind("Namespace", "unborn"), priority, workload, flags=("-n", "unborn"))
    assert (item["namespace"], item["priority"], victims_in(item)) == ("unborn", 7, {"low"})
    assert ask.fit(priority, workload)["priority"] == 7


def test_a_quota_that_admits_only_some_pods_is_a_no(cluster, ask):
    cluster.add_nodes(4, gpu=8)
    key = f"requests.{GPU}"
    quota = cluster.create(of_kind("ResourceQuota", "team", spec={"hard": {key: "24"}}))
    cluster.api.patch(quota, {"status": {"hard": {key: "24"}, "used": {key: "8"}}}, "status")

    assert ask.fit(job("a", 3, gpu=8))["message"] == (
        f"ResourceQuota team has enough {key} for 2 of 3 pods"
    )
    assert ask.fit(job("a", 3, gpu=8, min_count=2))["outlook"] == "Starts"
    cluster.add_members("a", 2, min_count=3, gpu=8)
    third = objects.pod("third", gpu=8)
    assert not cluster.api.accepts("POST", f"/api/v1/namespaces/{cluster.namespace}/pods", third)


def test_a_changed_podgroup_is_tried_on_the_pods_that_wait(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.add_gang("a", 3, gpu=8)

    assert ask.fit(objects.pod_group("a", 3))["outlook"] == "Waits"
    assert len(ask.fit(objects.pod_group("a", 2))["placements"]) == 2


def test_a_statefulset_gathers_only_if_its_pods_are_created_together(cluster, ask):
    cluster.add_nodes(2, gpu=8)

    ordered = ask.fit(stateful_set("a", 2, gpu=8, policy="OrderedReady"))
    assert "podManagementPolicy: Parallel" in ordered["message"]
    assert ask.fit(stateful_set("a", 2, gpu=8))["outlook"] == "Starts"


def test_pods_have_the_labels_that_their_controller_adds(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.start_controllers("job")
    cluster.start()

    def one_a_host(name, size):
        spec = objects.away_from_group(name)
        [[term]] = spec["affinity"]["podAntiAffinity"].values()
        term["labelSelector"] = {"matchLabels": {"batch.kubernetes.io/job-name": name}}
        return job(name, size, gpu=1, spec=spec)

    assert ask.fit(one_a_host("a", 3))["message"].startswith("2 of 3 fit: ")
    item = ask.fit(one_a_host("a", 2))
    assert Counter(cluster.wait_bound(submit(cluster, one_a_host("a", 2), 2))) == nodes_in(item)


@pytest.mark.parametrize("example", sorted(EXAMPLE.parent.glob("job-*.yaml")), ids=lambda p: p.stem)
def test_the_examples_fit(cluster, ask, example):
    cluster.add_nodes(4, gpu=8)
    document = ask.document("fit", "-f", example, "--scheduler-name=muster")

    assert document["warnings"] == []
    assert [len(item["placements"]) for item in document["items"]] == [4]


def test_files_are_read_as_people_save_them(cluster, ask, workspace):
    cluster.add_nodes(4, gpu=8)
    text = EXAMPLE.read_text()
    documents = list(yaml.safe_load_all(text))
    service = yaml.safe_dump(of_kind("Service", "train"))
    listed = {"apiVersion": "v1", "kind": "List", "items": documents}
    anchored = text.replace("completions: 4", "completions: &size 4")
    forms = {
        "windows": ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        "powershell": text.encode("utf-16"),
        "helm": f"---\n# Source: a\n---\n{service}---\n{text}\n---\n".encode(),
        "reversed": yaml.safe_dump_all(reversed(documents)).encode(),
        "anchors": anchored.replace("parallelism: 4", "parallelism: *size").encode(),
        "bare numbers": text.replace('"60"', "60").encode(),
        "floats": text.replace(": 4", ": 4.0").encode(),
        "list": json.dumps(listed, indent="\t").encode(),
        "stream": "\n".join(map(json.dumps, documents)).encode(),
    }
    expected = ask.item("fit", "-f", EXAMPLE)

    assert (expected["outlook"], expected["minCount"], len(nodes_in(expected))) == ("Starts", 4, 4)
    for name, content in forms.items():
        path = workspace.new_path(name)
        path.write_bytes(content)
        assert ask.item("fit", "-f", path) == expected, name
    folder = workspace.new_path("folder")
    folder.mkdir()
    for document in documents:
        (folder / f"{document['kind']}.json").write_text(json.dumps(document))
    assert ask.item("fit", "-f", folder) == expected


def test_a_bad_manifest_is_refused_with_its_place_and_the_cause(cluster, ask):
    text = EXAMPLE.read_text()
    cluster.add_pod("taken")
    causes = {
        "": "holds no objects",
        "a: [": "standard input: line",
        yaml.safe_dump(of_kind("Service", "a")): "no Pod, PodGroup or workload",
        f"{text}---\n{text}": "PodGroup train is also at standard input: line",
        text.replace("limits:", "limit:"): 'line 13: Job: .*unknown field .*limit"',
        text.replace("parallelism:", "paralelism:"): 'unknown field "spec.paralelism"',
        text.replace("kind: Job", "kind: job"): "line 13: job: Kubernetes has no such kind",
        text.replace("gpu: 8", "gpu: lots"): "line 13: Job: .*quantities",
        text.replace("minCount: 4", "minCount: 0"): "line 2: PodGroup: .*minCount",
        text.replace("parallelism: 4", "parallelism: -1"): "parallelism must be a whole number",
        text.replace("muster.dev/v1alpha1", "scheduling.run.ai/v2alpha2"): "no PodGroups of sched",
        text.replace("  name: train", "  name: train\n  namespace: other"): "but -n says",
        json.dumps(job("a", 1, min_count="many")): "min-count must be an integer",
        json.dumps(objects.pod("p", scheduler="")): "set spec.schedulerName to muster",
        json.dumps(objects.pod("p", on="n1")): "spec.nodeName is set",
        json.dumps(objects.pod("taken")): "already exists",
    }

    for manifest, cause in causes.items():
        result = ask.run("fit", "-f", "-", stdin=manifest)
        assert (result.returncode, result.stdout) == (1, ""), cause
        assert re.search(cause, result.stderr), result.stderr


def test_pods_with_no_group_are_not_said_to_wait_for_each_other(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    lone = job("lone", 3, gpu=8, group="", min_count="")

    item = ask.fit(lone)
    assert (item["outlook"], len(item["placements"])) == ("Waits", 2)
    assert item["message"] == "2 of 3 pods fit; the rest: nvidia.com/gpu is short"

    cluster.add_gang("ahead", 1, gpu=8)
    assert ask.fit(lone)["message"] == (
        "1 of 3 pods fit; the rest: nvidia.com/gpu is short while room is held for other pods"
    )
