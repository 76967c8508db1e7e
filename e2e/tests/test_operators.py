"""The rows of docs/operators.md that come through other gang schedulers' dialects.

No operator runs: each test makes the objects that it would, in its order.
"""

import re

import pytest
import yaml

from e2e.harness import objects, operators, owners, paths
from e2e.harness.asking import Asker, job
from e2e.harness.objects import GPU, name_of
from e2e.harness.operators import (
    LEGACY_PLUGINS,
    PLUGINS,
    SCHEDULERS,
    VOLCANO,
    add_pods,
    link_to,
    pod_group,
    wait_phase,
)
from e2e.harness.preemption import URGENT, wait_evicted
from e2e.harness.waiting import wait_for

KUBEFLOW = "training.kubeflow.org/"
LWS = "leaderworkerset.sigs.k8s.io/"
MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
APIS = (VOLCANO, PLUGINS, LEGACY_PLUGINS)
NAME_FLAGS = [word for name in SCHEDULERS for word in ("--scheduler-name", name)]
ASK_FLAGS = ("--scheduler-name", "muster", *NAME_FLAGS)


@pytest.fixture(scope="module")
def served(rig):
    api = rig.plane.api
    files = sorted((paths.ROOT / "deploy" / "dialect-crds").glob("*.yaml"))
    crds = [api.create(yaml.safe_load(file.read_text())) for file in files]
    for version in APIS:
        wait_for(lambda v=version: api.status_of(f"/apis/{v}/podgroups") == 200, version)
    yield
    for crd in crds:
        api.delete(crd)
    for version in APIS:
        wait_for(lambda v=version: api.status_of(f"/apis/{v}") == 404, f"{version} to go")


@pytest.fixture
def start(served, cluster):
    """Starts a cluster of whole-node slots that answers to the names that operators hard-code."""

    def with_nodes(count, *flags):
        config = cluster.rig.shipped_config
        [profile] = config["profiles"]
        profiles = [profile | {"schedulerName": name} for name in ("muster", *SCHEDULERS)]
        cluster.add_nodes(count, gpu=8)
        cluster.start(*NAME_FLAGS, *flags, config=config | {"profiles": profiles})

    yield with_nodes
    for version in APIS:
        cluster.api.delete_all(f"/apis/{version}/namespaces/{cluster.namespace}/podgroups")


def wait_told(cluster, pods, words):
    """The pods wait, and an event says why."""
    cluster.wait_event("Unschedulable", re.escape(words))
    assert cluster.bound(pods) == []


def evict_for(cluster, victims, stem, count, link):
    cluster.promises.allow_deletion(*victims)
    urgent = add_pods(cluster, stem, count, link, gpu=8, priority=URGENT)
    cluster.wait_bound(urgent)
    wait_evicted(cluster, victims)
    return urgent


def test_training_operator_with_volcano_gets_inqueue_before_any_pod_and_after_eviction(
    cluster, start
):
    start(2)
    group = cluster.create(pod_group(VOLCANO, "torch", 2, minResources={GPU: "16"}))
    worker = link_to(group).for_task("worker")
    master = link_to(group).for_task("master").labelled({KUBEFLOW + "job-role": "master"})

    def add_replicas(run):
        pods = add_pods(cluster, f"worker-{run}", 1, worker, gpu=8)
        return pods + add_pods(cluster, f"master-{run}", 1, master, gpu=8)

    wait_phase(cluster, group, "Inqueue", "0 of 2 members exist")
    first = add_replicas(1)
    wait_phase(cluster, group, "Running", running=2)

    [urgent] = evict_for(cluster, first, "urgent", 1, operators.Link())
    wait_phase(cluster, group, "Inqueue", running=0)
    cluster.delete(urgent)
    cluster.succeed(*cluster.wait_running(add_replicas(2)))
    wait_phase(cluster, group, "Completed", succeeded=2)


def test_training_operator_with_scheduler_plugins_in_both_api_groups(cluster, start):
    start(2)
    groups = [cluster.create(pod_group(api, "tf", 3)) for api in (PLUGINS, LEGACY_PLUGINS)]
    for group in groups:
        wait_phase(cluster, group, "Pending")
    pods = [add_pods(cluster, f"tf{n}", 3, link_to(g), gpu=8) for n, g in enumerate(groups)]
    for group in groups:
        wait_phase(cluster, group, "Scheduling")
    assert cluster.bound(pods[0] + pods[1]) == []

    cluster.add_nodes(4, "more", gpu=8)
    for group in groups:
        wait_phase(cluster, group, "Running", running=3)
    cluster.succeed(*cluster.wait_running(pods[0]))
    cluster.kubelet.end("Failed", *cluster.wait_running(pods[1]))
    wait_phase(cluster, groups[0], "Finished", succeeded=3, running=0)
    wait_phase(cluster, groups[1], "Failed", failed=3, running=0)


@pytest.mark.parametrize("api", [PLUGINS, VOLCANO])
def test_trainer_runs_and_a_staged_runtime_is_told_what_to_change(cluster, start, api):
    start(4)

    def submit(name, minimum, annotations):
        link = link_to(cluster.create(pod_group(api, name, minimum)))
        link = link.labelled({"jobset.sigs.k8s.io/jobset-name": name}).annotated(annotations)
        return add_pods(cluster, name, 2, link, gpu=8)

    plain = submit("plain", 2, {})
    launcher_to_come = submit("deepspeed", 3, {})
    leaders = submit("racks", 4, {"alpha.jobset.sigs.k8s.io/exclusive-topology": objects.RACK})

    cluster.wait_bound(plain)
    wait_told(cluster, launcher_to_come, "2 of 3 members exist; if steps have dependsOn")
    wait_told(
        cluster, leaders, "2 of 4 members exist; with the annotation alpha.jobset.sigs.k8s.io"
    )


@pytest.mark.parametrize("api", [PLUGINS, VOLCANO])
def test_mpi_operator_runs_and_waiting_for_workers_needs_min_available(cluster, start, api):
    start(4)

    def submit(name):
        spec = {"scheduleTimeoutSeconds": 0} if api == PLUGINS else {}
        group = cluster.create(pod_group(api, name, 3, minResources={GPU: 16, "cpu": 1}, **spec))
        link = link_to(group).labelled({KUBEFLOW + "operator-name": "mpi-operator"})
        worker, launcher = (
            link.labelled({KUBEFLOW + "job-role": r}) for r in ("worker", "launcher")
        )
        return group, add_pods(cluster, f"{name}-worker", 2, worker, gpu=8), launcher

    _, workers, launcher = submit("at-startup")
    cluster.wait_bound(workers + add_pods(cluster, "at-startup-launcher", 1, launcher, cpu=1))

    group, workers, launcher = submit("staged")
    wait_told(cluster, workers, "launcherCreationPolicy: WaitForWorkersReady")
    cluster.api.patch(group, {"spec": {"minMember": 2}})
    cluster.wait_running(workers)
    cluster.wait_bound(add_pods(cluster, "staged-launcher", 1, launcher, cpu=1))


@pytest.mark.parametrize("dialect", [VOLCANO, PLUGINS, "yunikorn"])
def test_kuberay_starts_whole_and_loses_an_autoscaled_worker_before_its_head(
    cluster, start, dialect
):
    start(2)
    if dialect == "yunikorn":
        tasks = {"headgroup": (1, {GPU: "8"}), "small": (2, {GPU: "8"})}
        head, worker = (operators.yunikorn("ray", own, **tasks) for own in tasks)
    else:
        head = worker = link_to(cluster.create(pod_group(dialect, "ray-pg", 3)))
    # The head would be the cheapest to lose.
    checkpoint = {objects.LAST_CHECKPOINT: objects.timestamp()}
    head = head.labelled({"ray.io/node-type": "head"}).annotated(checkpoint)
    worker = worker.labelled({"ray.io/node-type": "worker"})
    pods = add_pods(cluster, "head", 1, head, gpu=8)
    pods += add_pods(cluster, "worker", 2, worker, gpu=8, priority=1)
    wait_told(cluster, pods, "2 of 3 fit")

    cluster.add_nodes(2, "more", gpu=8)
    pods = cluster.wait_running(pods + add_pods(cluster, "scaled", 1, worker, gpu=8, priority=1))
    cluster.promises.allow_deletion(*pods[1:])
    cluster.wait_bound([cluster.add_pod("urgent", gpu=8, priority=URGENT)])
    assert len(cluster.survivors(pods)) == 3


@pytest.mark.parametrize("dialect", [VOLCANO, PLUGINS, "yunikorn"])
def test_spark_drivers_cannot_fill_the_cluster(cluster, start, dialect):
    """Four drivers would fit, and leave no room for any executor."""
    start(4)

    def submit(app):
        if dialect == "yunikorn":
            tasks = {"spark-driver": (1, {GPU: "8"}), "spark-executor": (2, {GPU: "8"})}
            driver = operators.yunikorn(app, "spark-driver", **tasks)
            executor = operators.yunikorn(app, "spark-executor")
        else:
            group = cluster.create(pod_group(dialect, app, 1, minResources={GPU: "24"}))
            driver = executor = link_to(group)
        [pod] = add_pods(cluster, app, 1, driver.labelled({"spark-role": "driver"}), gpu=8)
        return pod, executor.labelled({"spark-role": "executor"})

    apps = {name_of(driver): (driver, link) for driver, link in map(submit, "abcd")}
    for _ in range(2):
        drivers = [driver for driver, _ in apps.values()]
        cluster.wait(lambda drivers=drivers: cluster.bound(drivers), "a driver to start")
        cluster.wait_considered()
        [started] = cluster.bound(drivers)
        driver, executor = apps.pop(started)
        pods = cluster.wait_running([driver, *add_pods(cluster, started, 2, executor, gpu=8)])
        if len(apps) == 2:
            cluster.delete(*(waiting for waiting, _ in apps.values()))
        cluster.succeed(*reversed(pods))


def test_spark_with_its_executors_in_the_minimum_is_told_what_to_change(cluster, start):
    start(3)
    link = link_to(cluster.create(pod_group(VOLCANO, "spark-podgroup", 3)))
    driver = add_pods(cluster, "driver", 1, link.labelled({"spark-role": "driver"}), gpu=8)

    wait_told(cluster, driver, "set the group's minimum to 1")


def test_another_yunikorn_application_is_told_to_annotate_its_first_pod_and_then_runs(
    cluster, start
):
    start(2)
    tasks = {"boss": (1, {GPU: "8"}), "hands": (2, {GPU: "8"})}
    boss = add_pods(cluster, "boss", 1, operators.yunikorn("app", "boss", **tasks), gpu=8)
    wait_told(cluster, boss, f'annotate it with {objects.MIN_COUNT}: "1"')

    cluster.api.patch(boss[0], {"metadata": {"annotations": {objects.MIN_COUNT: "1"}}})
    wait_told(cluster, boss, "no room for the rest")
    cluster.add_node("more", gpu=8)
    cluster.wait_running(boss)
    cluster.wait_bound(add_pods(cluster, "hand", 2, operators.yunikorn("app", "hands"), gpu=8))


def test_leader_worker_set_with_volcano_makes_its_leader_before_the_group(cluster, start):
    start(6)

    def submit(name, minimum, annotations):
        group = pod_group(VOLCANO, name, minimum, minResources={GPU: "16"})
        link = link_to(group).labelled({LWS + "name": name}).annotated(annotations)
        leader = add_pods(cluster, name, 1, link.labelled({LWS + "worker-index": "0"}), gpu=8)
        cluster.wait_unschedulable(leader, "does not exist")
        cluster.create(group)
        return leader, link.labelled({LWS + "worker-index": "1"})

    leader, worker = submit("created", 2, {})
    cluster.wait_bound(leader + add_pods(cluster, "created-worker", 1, worker, gpu=8))

    leader, worker = submit("ready", 1, {})
    cluster.wait_running(leader)
    cluster.wait_bound(add_pods(cluster, "ready-worker", 1, worker, gpu=8))

    leader, _ = submit("racks", 2, {LWS + "exclusive-topology": objects.RACK})
    wait_told(cluster, leader, "set startupPolicy: LeaderReady")


def test_volcano_job_starts_with_a_pod_of_each_task(cluster, start):
    start(3, "--ignore-resource", "example.com/licence")
    as_a_quota = {"count/pods": "3", "pods": "3", f"requests.{GPU}": "24", f"limits.{GPU}": "24"}
    as_a_quota["example.com/licence"] = "3"
    tasks = {"ps": 1, "worker": 2}
    spec = {"minTaskMember": tasks, "minResources": as_a_quota, "queue": "research"}
    group = cluster.create(pod_group(VOLCANO, "job-uid", 3, **spec))
    wait_phase(cluster, group, "Inqueue", "Muster ignores spec.queue")

    workers = add_pods(cluster, "worker", 3, link_to(group).for_task("worker"), gpu=8)
    wait_told(cluster, workers, "role ps has 0 of 1")
    server = add_pods(cluster, "ps", 1, link_to(group).for_task("ps"), gpu=8)
    cluster.wait_bound(server)
    wait_phase(cluster, group, "Running", running=3)


def test_volcano_job_with_a_task_that_depends_on_another_is_told_what_to_change(cluster, start):
    start(3)
    group = cluster.create(pod_group(VOLCANO, "j-uid", 3, minTaskMember={"worker": 2, "lead": 1}))
    link = link_to(group).labelled({"volcano.sh/job-name": "j"})
    workers = add_pods(cluster, "worker", 2, link.for_task("worker"), gpu=8)
    wait_told(cluster, workers, "a task with dependsOn gets its pods only once others run")

    cluster.api.patch(group, {"spec": {"minMember": 2, "minTaskMember": {"lead": 0}}})
    cluster.wait_running(workers)
    cluster.wait_bound(add_pods(cluster, "lead", 1, link.for_task("lead"), gpu=8))


def test_volcanos_min_member_makes_a_gang_on_the_pods_and_is_reported_elsewhere(cluster, start):
    start(2)
    cluster.start_controllers("job")

    def sized(name, on_job, on_pods, scheduler="volcano"):
        manifest = owners.job(name, 3, owners.template(on_pods, scheduler=scheduler))
        return manifest | {"metadata": {"name": name, "annotations": on_job}}

    three, asker = {MIN_MEMBER: "3"}, Asker(cluster)
    assert "2 of 3 fit" in asker.fit(sized("gang", three, three), flags=ASK_FLAGS)["message"]
    pods = owners.wait_pods(cluster, 3, cluster.create(sized("gang", three, three)))
    wait_told(cluster, pods, "2 of 3 fit")
    cluster.add_node("more", gpu=8)
    cluster.wait_bound(pods)

    slip = cluster.create(sized("slip", {}, {MIN_MEMBER: "three"}))
    wait_told(cluster, owners.wait_pods(cluster, 3, slip), 'at least 1, not "three"')

    cluster.create(sized("theirs", three, {}, scheduler="elsewhere"))
    misplaced = sized("misplaced", three, {})
    warned = asker.run("fit", "-f", "-", *ASK_FLAGS, stdin=yaml.safe_dump(misplaced)).stderr
    assert "copy it to the pod template" in warned
    cluster.create(misplaced)
    cluster.wait_event("", f"{MIN_MEMBER} has no effect here; copy it to the pod template")
    cluster.wait_bound(add_pods(cluster, "bare", 1, operators.Link(annotations=three)))
    cluster.wait_event("", f"ignores the annotation {MIN_MEMBER} on a pod that has no controller")
    told = {e["involvedObject"]["name"] for e in cluster.events() if "no effect" in e["message"]}
    assert told == {"misplaced"}


def test_the_annotation_that_volcano_does_not_group_by_is_reported(cluster, start):
    start(2)
    false_link = {"scheduling.volcano.sh/group-name": "g"}
    advice = "starts alone; the one that names a group is scheduling.k8s.io/group-name"
    manifest = owners.job("job", 2, owners.template(false_link))

    answer = Asker(cluster).document("fit", "-f", "-", *ASK_FLAGS, stdin=yaml.safe_dump(manifest))
    assert answer["items"][0]["outlook"] == "Starts"
    assert any(advice in warning for warning in answer["warnings"])

    group = cluster.create(pod_group(VOLCANO, "g", 1))
    cluster.wait_bound(add_pods(cluster, "linked", 1, link_to(group).annotated(false_link)))
    add_pods(cluster, "theirs", 1, operators.Link("elsewhere", annotations=false_link))
    [lone] = add_pods(cluster, "lone", 1, operators.Link(annotations=false_link))
    cluster.wait_bound([lone])
    cluster.wait_event("SettingIgnored", advice)
    told = [e["involvedObject"]["name"] for e in cluster.events() if advice in e["message"]]
    assert told == [objects.name_of(lone)]


def test_a_minimum_on_the_pods_of_a_foreign_group_is_reported_beside_its_own_caveat(cluster, start):
    start(1)
    group = cluster.create(pod_group(VOLCANO, "g", 2, queue="research"))
    link = link_to(group).annotated({objects.MIN_COUNT: "1"})
    both = "spec.queue (it has no queues); Muster ignores the pods' annotation muster.dev/min-count"

    first = add_pods(cluster, "first", 1, link)
    wait_told(cluster, first, "1 of 2 members exist")
    cluster.wait_bound(first + add_pods(cluster, "second", 1, link))
    wait_phase(cluster, group, "Running", both)
    cluster.wait_event("", "^[^;]*" + re.escape(both))


def test_a_group_of_another_scheduler_is_left_alone_until_its_status_is_removed(cluster, start):
    verdict = {"type": "Unschedulable", "status": "True", "transitionID": "a1", "message": "quota"}
    status = {"status": {"phase": "Pending", "conditions": [verdict]}}
    queued = cluster.create(pod_group(VOLCANO, "queued", 2) | status)
    theirs = cluster.create(pod_group(VOLCANO, "theirs", 1))
    link = operators.Link("elsewhere", annotations=link_to(theirs).annotations)
    add_pods(cluster, "theirs", 1, link)
    start(1)

    wait_phase(cluster, cluster.create(pod_group(VOLCANO, "later", 1)), "Inqueue")
    assert [cluster.read(queued), cluster.read(theirs)] == [queued, theirs]
    said = Asker(cluster).item("explain", "queued", *ASK_FLAGS)["message"]
    assert "remove the PodGroup's status" in said

    cluster.api.patch(queued, {"status": None})
    wait_phase(cluster, queued, "Inqueue")


def test_kueue_pods_hold_nothing_while_gated_and_keep_their_gates(cluster, start):
    start(2)
    gates = {"schedulingGates": [{"name": operators.KUEUE_GATE}]}
    pods = add_pods(cluster, "batch", 2, operators.kueue("batch", 2), gpu=8, spec=gates)
    cluster.api.patch(pods[0], {"spec": {"schedulingGates": None}})
    wait_told(cluster, pods, "scheduling gates hold back 1")

    others = cluster.start_gang("others", 2, gpu=8)
    assert cluster.read(pods[1])["spec"]["schedulingGates"] == gates["schedulingGates"]
    cluster.succeed(*others)
    cluster.api.patch(pods[1], {"spec": {"schedulingGates": None}})
    cluster.wait_bound(pods)


def test_koordinator_gangs_of_one_group_start_together(cluster, start):
    start(2)
    both = [f"{cluster.namespace}/{name}" for name in ("master", "workers")]
    pods = add_pods(cluster, "master", 1, operators.koordinator("master", 1, both), gpu=8)
    wait_told(cluster, pods, "1 of 2 groups exist")
    pods += add_pods(cluster, "worker", 2, operators.koordinator("workers", 2, both[::-1]), gpu=8)
    wait_told(cluster, pods, "its groups do not fit together")

    cluster.add_node("more", gpu=8)
    cluster.wait_bound(pods)


def test_what_cannot_be_read_or_is_ignored_shows_on_the_object(cluster, start):
    start(1)
    group = cluster.create(pod_group(PLUGINS, "slip", 1, minResources={"memory": "1 GB"}))
    unreadable = {
        "the quantity of memory is not valid": link_to(group),
        'pod-group-total-count must be an integer of at least 1, not "one"': operators.kueue(
            "k", "one"
        ),
        "only gangs of one namespace": operators.koordinator("far", 1, ["elsewhere/gang"]),
        'has no task group "b"': operators.yunikorn("app", "b", a=(1, {})),
    }
    pods = [add_pods(cluster, f"p{n}", 1, link) for n, link in enumerate(unreadable.values())]
    lax = operators.koordinator("lax", 1).annotated({operators.KOORDINATOR + "mode": "NonStrict"})

    cluster.wait_bound(add_pods(cluster, "lax", 1, lax))
    cluster.wait_event("", "Muster ignores the annotation gang.scheduling.koordinator.sh/mode")
    for words, waiting in zip(unreadable, pods, strict=True):
        wait_told(cluster, waiting, words)


def test_gangs_of_different_dialects_compete_and_preempt_each_other(cluster, start):
    """All have one name, and each must still be a group of its own."""
    start(4)
    all_mode = {objects.DISRUPTION_MODE: "all"}

    def submit(stem, count, link, priority):
        return add_pods(cluster, stem, count, link, gpu=8, priority=priority)

    def takes_over(victims, *arguments):
        cluster.promises.allow_deletion(*victims)
        pods = cluster.wait_running(submit(*arguments))
        wait_evicted(cluster, victims)
        return pods

    # Two that would deadlock, member by member.
    links = [link_to(cluster.create(pod_group(api, "g", 3))) for api in (VOLCANO, PLUGINS)]
    pairs = [[submit(f"rival{n}{i}", 1, x, 1)[0] for n, x in enumerate(links)] for i in range(3)]
    volcano, plugins = map(list, zip(*pairs, strict=True))
    cluster.wait_running(volcano)
    cluster.wait_considered()
    assert cluster.bound(plugins) == []
    cluster.delete(*plugins)

    # One above the minimum goes singly, and the rest only together.
    volcano += cluster.wait_running(submit("extra", 1, links[0], 1))
    cluster.promises.allow_deletion(*volcano)
    labelled = cluster.wait_running(submit("labelled", 1, operators.legacy_labels("g", 1), 2))
    assert len(cluster.survivors(volcano)) == 3
    kueue = takes_over(volcano, "kueue", 1, operators.kueue("g", 1), 3)

    # The annotation of the object makes those above the minimum go too.
    link = link_to(cluster.create(pod_group(LEGACY_PLUGINS, "g", 1, all_mode)))
    legacy = cluster.wait_running(submit("legacy", 2, link, 1))
    yunikorn = takes_over(legacy, "yunikorn", 1, operators.yunikorn("g", "a", a=(1, {})), 4)

    koordinator = takes_over(labelled + kueue, "koord", 3, operators.koordinator("g", 3), 5)
    cluster.add_group("g", 2)
    takes_over(koordinator, "own", 2, operators.Link(labels={objects.GROUP_LABEL: "g"}), 6)
    assert cluster.survivors(yunikorn)


def test_status_explain_and_fit_know_the_dialects(cluster, start):
    start(2)
    asker = Asker(cluster)
    for size, api in enumerate(APIS, 3):
        add_pods(
            cluster, f"p{size}", size, link_to(cluster.create(pod_group(api, "g", size))), gpu=8
        )
    add_pods(cluster, "kueue", 1, operators.kueue("k", 2), gpu=8)

    listed = asker.document("status", *ASK_FLAGS)["items"]
    seen = {(item["object"] or {}).get("apiVersion"): item["minCount"] for item in listed}
    assert seen == {VOLCANO: 3, PLUGINS: 4, LEGACY_PLUGINS: 5, None: 2}
    assert {item["disruptionMode"] for item in listed} == {"elastic"}
    for size, api in enumerate(APIS, 3):
        target = f"podgroup.{api.split('/')[0]}/g"
        assert f"2 of {size} fit" in asker.item("explain", target, *ASK_FLAGS)["message"]
    assert "1 of 2 members exist" in asker.item("explain", "k", *ASK_FLAGS)["message"]

    def fit(link, size, *groups):
        workload = job("new", size, gpu=8, **link.traits)
        return asker.fit(*groups, workload, flags=ASK_FLAGS)

    small, large = (pod_group(VOLCANO, "new", 1, minResources={GPU: gpus}) for gpus in (16, 24))
    assert fit(link_to(small), 1, small)["outlook"] != "Waits"
    assert fit(link_to(large), 1, large)["outlook"] == "Waits"
    assert "2 of 3 fit" in fit(operators.koordinator("new", 3), 3)["message"]


def test_explain_takes_a_foreign_group_as_events_name_it_and_points_from_a_job_to_its_pods(
    cluster, start
):
    start(1)
    link = link_to(cluster.create(pod_group(VOLCANO, "g", 2)))
    cluster.create(job("g", 2, **link.traits))
    asker = Asker(cluster)

    assert asker.item("explain", "podgroup/g", *ASK_FLAGS)["object"]["apiVersion"] == VOLCANO
    refused = asker.run("explain", "job/g", *ASK_FLAGS)
    assert refused.returncode == 1
    assert "if its pods name a group, write pod/NAME" in refused.stderr


def test_fit_and_explain_say_what_is_ignored_whatever_the_answer(cluster, start):
    start(1)
    asker = Asker(cluster)
    group = pod_group(VOLCANO, "g", 0, minMembers=2)
    ignored = "Muster ignores spec.minMembers"

    manifests = yaml.safe_dump_all([group, job("g", 1, gpu=8, **link_to(group).traits)])
    answer = asker.document("fit", "-f", "-", *ASK_FLAGS, stdin=manifests)
    assert answer["items"][0]["outlook"] == "Starts"
    assert f"group g: {ignored}" in answer["warnings"]

    add_pods(cluster, "large", 1, link_to(cluster.create(group)), gpu=16)
    assert ignored in asker.item("explain", "g", *ASK_FLAGS)["message"]


def test_fit_makes_a_volcano_jobs_group_as_its_controller_would(cluster):
    cluster.add_nodes(3, gpu=8)
    asker, task = Asker(cluster), operators.volcano_task

    def fit(*tasks, **spec):
        flags = ("--scheduler-name", spec.get("schedulerName", "volcano"))
        answer = asker.fit(operators.volcano_job("j", *tasks, **spec), flags=flags)
        return answer["outlook"], answer["minCount"], answer["message"], answer

    outlook, minimum, message, _ = fit(task("ps", 1), task("worker", 4))
    assert (outlook, minimum) == ("Waits", 5)
    assert "3 of 5 fit" in message
    assert fit(task("ps", 1), task("worker", 4), minAvailable=3)[:2] == ("Starts", 3)

    *_, answer = fit(task("worker", 4, minAvailable=2), task("", 1))
    assert sorted(p["pod"] for p in answer["placements"]) == ["j-0", "j-worker-0", "j-worker-1"]

    *_, answer = fit(
        task("worker", 2), schedulerName="muster", priorityClassName=cluster.priority_class(URGENT)
    )
    assert (answer["outlook"], answer["priority"]) == ("Starts", URGENT)

    later = {"dependsOn": {"name": ["worker"]}}
    outlook, _, message, _ = fit(task("worker", 2), task("launcher", 1, **later))
    assert outlook == "Waits"
    assert "dependsOn" in message
    assert fit(task("worker", 2), task("launcher", 1, minAvailable=0, **later))[0] == "Starts"


@pytest.mark.parametrize(
    ("manifest", "says"),
    [
        (
            operators.volcano_job("j", operators.volcano_task("a", 2), minAvailable="2"),
            "minAvailable must be a whole number",
        ),
        (
            operators.volcano_job("j", operators.volcano_task("a", 2, minAvailable=-1)),
            "minAvailable must be a whole number",
        ),
        (pod_group(VOLCANO, "My Group", 2), "is not a DNS name"),
    ],
    ids=["quoted minimum", "negative minimum of a task", "name of a group"],
)
def test_fit_refuses_what_volcano_would(cluster, manifest, says):
    refused = Asker(cluster).run("fit", "-f", "-", *ASK_FLAGS, stdin=yaml.safe_dump(manifest))
    assert refused.returncode == 1
    assert says in refused.stderr
