"""Gangs by the annotation muster.dev/gang. Jobs and StatefulSets have their real controllers."""

import pytest
import yaml

from e2e.harness import objects, owners, paths
from e2e.harness.asking import Asker
from e2e.harness.owners import assert_waits, job, replicated, wait_pods
from e2e.harness.preemption import preempt

SHARDS = paths.EXAMPLES / "statefulset-as-a-gang.yaml"


def ordered_set():
    ordered = yaml.safe_load(SHARDS.read_text())
    ordered["metadata"]["name"] = "ordered"
    del ordered["spec"]["podManagementPolicy"]
    return ordered


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
def test_last_completions_start_together_also_after_a_kill(cluster, mode):
    cluster.add_nodes(3, gpu=8)
    cluster.start_controllers("job")
    cluster.start()
    owner = cluster.create(job("waves", 3, completions=5, completionMode=mode))
    first = cluster.wait_running(wait_pods(cluster, 3, owner))

    cluster.muster.kill()
    cluster.succeed(*first)
    for node in ("n2", "n3"):
        cluster.patch_node(node, {"spec": {"unschedulable": True}})
    cluster.wait(lambda: cluster.read(owner)["status"].get("succeeded") == 3, "three successes")
    last = wait_pods(cluster, 2, owner)
    cluster.start_muster()
    assert_waits(cluster, last, owner, "1 of 2 fit")

    cluster.add_node("new", gpu=8)
    cluster.wait_bound(last)


def test_job_is_followed_through_suspension_parallelism_and_a_reused_name(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start_controllers("job")
    cluster.start()
    cluster.create(job("plain", 1, owners.template({}, scheduler="nobody")))
    owner = cluster.create(job("train", 2, completions=9, suspend=True))
    asker = Asker(cluster)
    [listed] = asker.document("status")["items"]
    assert (listed["name"], listed["disruptionMode"]) == ("train", "elastic")
    assert "the Job is suspended" in asker.item("explain", "job/train")["message"]

    cluster.api.patch(owner, {"spec": {"suspend": False}})
    cluster.promises.allow_deletion(*cluster.wait_running(wait_pods(cluster, 2, owner)))
    cluster.api.patch(owner, {"spec": {"suspend": True}})
    cluster.wait(lambda: len(cluster.pods.all()) == 1, "the suspended Job's pods to go")
    cluster.api.patch(owner, {"spec": {"suspend": False, "parallelism": 4}})
    pods = wait_pods(cluster, 4, owner)
    assert_waits(cluster, pods, owner, "3 of 4 fit")

    cluster.promises.allow_deletion(*pods)
    cluster.api.patch(owner, {"spec": {"parallelism": 2}})
    old = cluster.wait_running(wait_pods(cluster, 2, owner))
    assert cluster.events("GangBroken") == []

    # No garbage collector runs, so the old pods outlive their Job.
    cluster.api.delete(owner)
    successor = cluster.create(job("train", 2))
    new = wait_pods(cluster, 2, successor)
    assert_waits(cluster, new, successor, "1 of 2 fit")
    cluster.delete(*old)
    cluster.wait_bound(new)


def test_job_loses_its_surplus_singly_and_the_rest_together(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start_controllers("job")
    cluster.start()
    pods = owners.template({**owners.GANG, objects.MIN_COUNT: "2"})
    owner = cluster.create(job("train", 3, pods, backoffLimit=9))
    running = cluster.wait_running(wait_pods(cluster, 3, owner))

    cluster.promises.allow_deletion(*running)
    cluster.wait_bound([cluster.add_pod("first", priority=10, gpu=8)])
    assert len(cluster.survivors(running)) == 2
    cluster.wait_bound([cluster.add_pod("second", priority=10, gpu=8)])
    cluster.wait(lambda: not cluster.survivors(running), "the minimum to go together")


def test_stateful_set_starts_and_grows_whole_or_is_told_why_not(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.start_controllers("statefulset")
    cluster.start()
    ordered = cluster.create(ordered_set())
    owner = cluster.create(yaml.safe_load(SHARDS.read_text()))
    pods = wait_pods(cluster, 3, owner)
    assert_waits(cluster, pods, owner, "2 of 3 fit")
    assert_waits(cluster, wait_pods(cluster, 1, ordered), ordered, "podManagementPolicy: Parallel")
    cluster.wait_event("Unschedulable", "1 of 3 members exist; the StatefulSet creates")

    cluster.add_nodes(2, "more", gpu=8)
    cluster.wait_bound(pods)
    cluster.api.patch(owner, {"spec": {"replicas": 5}})
    added = wait_pods(cluster, 5, owner)[3:]
    assert_waits(cluster, added, owner, "4 of 5 fit")
    cluster.add_node("last", gpu=8)
    cluster.wait_bound(added)


def test_job_set_starts_restarts_and_is_preempted_whole(cluster):
    owners.install_job_sets(cluster)
    cluster.add_nodes(4, gpu=8)
    cluster.start_controllers("job")
    cluster.start()
    owner = cluster.create(owners.job_set("s", replicated("head", 1, 1), replicated("work", 2, 2)))
    jobs = owners.create_jobs(cluster, owner, "head", "work")
    first = wait_pods(cluster, 5, *jobs)
    assert_waits(cluster, first, owner, "do not fit together")
    cluster.add_node("new", gpu=8)
    cluster.wait_running(first)

    for child in jobs:
        cluster.api.delete(child)
    cluster.delete(*first[:1])
    jobs = owners.create_jobs(cluster, owner, "head")
    assert_waits(cluster, wait_pods(cluster, 1, *jobs), owner, "1 of 3 groups exist")
    jobs += owners.create_jobs(cluster, owner, "work")
    cluster.delete(*first[1:])
    second = cluster.wait_running(wait_pods(cluster, 5, *jobs))

    preempt(cluster, second, gpu=8)


@pytest.mark.parametrize("seen_first", ["set", "job"])
def test_job_set_under_an_old_name_does_not_count_the_old_jobs(cluster, proxy, seen_first):
    owners.install_job_sets(cluster)
    cluster.add_nodes(4, gpu=8)
    cluster.start_controllers("job")
    cluster.start(proxy=proxy)
    old = cluster.create(owners.job_set("s", replicated("old", 2, 1)))
    cluster.wait_running(wait_pods(cluster, 2, *owners.create_jobs(cluster, old, "old")))

    stall = proxy.stall_watch("jobsets" if seen_first == "job" else "jobs")
    # No garbage collector runs, so the old Jobs outlive their JobSet.
    cluster.api.delete(old)
    new = cluster.create(owners.job_set("s", replicated("head", 1, 1), replicated("work", 1, 1)))
    head = wait_pods(cluster, 1, *owners.create_jobs(cluster, new, "head"))
    if seen_first == "job":
        cluster.wait_event("Unschedulable", f"JobSet s@{objects.uid_of(new)} does not exist")
    else:
        cluster.wait_unschedulable(head)
    stall.lift()
    assert_waits(cluster, head, new, "1 of 2 groups exist")
    assert "1 of 2 groups exist" in Asker(cluster).item("explain", "jobset/s")["message"]

    cluster.wait_bound(head + wait_pods(cluster, 1, *owners.create_jobs(cluster, new, "work")))


def test_job_is_told_that_job_sets_are_switched_off(cluster):
    owners.install_job_sets(cluster)
    cluster.add_node("n1", gpu=8)
    cluster.start_controllers("job")
    cluster.start("--disable-dialect=jobset")
    owner = cluster.create(owners.job_set("s", replicated("work", 1, 1)))
    [child] = owners.create_jobs(cluster, owner, "work")

    says = "JobSet s cannot be read: Muster runs with --disable-dialect=jobset"
    assert_waits(cluster, wait_pods(cluster, 1, child), child, says)


def test_job_set_in_stages_runs(cluster):
    owners.install_job_sets(cluster)
    cluster.add_nodes(6, gpu=8)
    cluster.start_controllers("job")
    cluster.start()
    after = {"dependsOn": [{"name": "fetch", "status": "Complete"}]}
    in_order = {"startupPolicy": {"startupPolicyOrder": "InOrder"}}
    fetch, lone_fetch = replicated("fetch", 1, 1), replicated("fetch", 1, 1, owners.template({}))
    sets = [
        owners.job_set("a", fetch, replicated("work", 1, 2, **after)),
        owners.job_set("b", fetch, replicated("work", 1, 2), **in_order),
        owners.job_set("c", lone_fetch, replicated("work", 2, 2, **after)),
    ]
    sets = list(map(cluster.create, sets))
    first = [owners.create_jobs(cluster, owner, "fetch")[0] for owner in sets]
    fetching = cluster.wait_running(wait_pods(cluster, 3, *first))
    for setting in ("dependsOn", "startupPolicyOrder: InOrder"):
        cluster.wait_event("", f"because of {setting}, each Job starts as a gang of its own")

    cluster.succeed(*fetching)
    second = [owners.create_jobs(cluster, owner, "work")[0] for owner in sets[:2]]
    working = cluster.wait_running(wait_pods(cluster, 4, *second))
    together = wait_pods(cluster, 4, *owners.create_jobs(cluster, sets[2], "work"))
    assert_waits(cluster, together, sets[2], "do not fit together")
    cluster.succeed(*working)
    cluster.wait_bound(together)


def test_leader_worker_set_starts_replica_by_replica(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start()
    leaders = [owners.add_replica_pod(cluster, "llm", index, 0, 2, {}) for index in (0, 1)]
    first = [leaders[0], owners.add_replica_pod(cluster, "llm", 0, 1, 2, {})]
    cluster.wait_bound(first)
    second = [leaders[1], owners.add_replica_pod(cluster, "llm", 1, 1, 2, {})]
    assert_waits(cluster, second, leaders[1], "1 of 2 fit")

    cluster.delete(*first)
    cluster.wait_bound(second)
    again = [owners.add_replica_pod(cluster, "llm", 0, worker, 2, {}) for worker in (0, 1)]
    assert_waits(cluster, again, again[0], "1 of 2 fit")


def test_leader_under_an_old_name_does_not_count_the_old_workers(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start()
    old = [owners.add_replica_pod(cluster, "llm", 0, worker, 2, {}) for worker in (0, 1)]
    cluster.wait_running(old)
    born = old[1]["metadata"]["creationTimestamp"]
    cluster.wait(lambda: objects.timestamp(6) >= born, "the worker to be clearly older")

    cluster.delete(old[0])
    leader = owners.add_replica_pod(cluster, "llm", 0, 0, 2, {})
    assert_waits(cluster, [leader], old[1], "1 of 2 members exist; leaderTemplate")
    cluster.delete(old[1])
    cluster.wait_bound([leader, owners.add_replica_pod(cluster, "llm", 0, 1, 2, {})])


def test_leader_of_a_leader_worker_set_is_not_surplus(cluster):
    cluster.add_nodes(3, gpu=8)
    cluster.start()
    two = {objects.MIN_COUNT: "2"}
    pods = [owners.add_replica_pod(cluster, "llm", 0, worker, 3, two) for worker in range(3)]
    leader = cluster.wait_running(pods)[0]

    its_node = {"nodeSelector": {objects.HOSTNAME: objects.node_of(leader)}}
    preempt(cluster, pods, gpu=8, spec=its_node)


def test_what_can_never_gather_gets_an_event_that_names_the_setting(cluster):
    owners.install_job_sets(cluster)
    cluster.add_nodes(4, gpu=8)
    cluster.start()
    leader_ready = owners.add_replica_pod(cluster, "ready", 0, 0, 2, {})
    exclusive = owners.add_replica_pod(cluster, "alone", 0, 0, 2, owners.LWS_EXCLUSIVE)
    owner = cluster.create(
        owners.job_set("s", replicated("work", 1, 2), annotations=owners.JOB_SET_EXCLUSIVE)
    )
    [child] = owners.create_jobs(cluster, owner, "work")
    annotated = {"annotations": owners.GANG}
    first = cluster.add_pod("first", metadata=annotated | owners.owned_by(child))
    stray = cluster.add_pod("stray", metadata=annotated)

    assert_waits(cluster, [leader_ready], leader_ready, "startupPolicy: LeaderReady")
    assert_waits(cluster, [exclusive], exclusive, *owners.LWS_EXCLUSIVE)
    assert_waits(cluster, [first], owner, *owners.JOB_SET_EXCLUSIVE)
    cluster.wait_event("FailedScheduling", "muster.dev/gang is for the pods of a Job, JobSet")
    assert cluster.bound([stray]) == []


def test_annotation_on_the_workload_itself_gets_an_event_and_makes_no_gang(cluster):
    owners.install_job_sets(cluster)
    cluster.add_node("n1", gpu=8)
    cluster.start_controllers("job")
    cluster.start()
    plain = owners.template({})
    shards = yaml.safe_load(SHARDS.read_text())
    del shards["spec"]["template"]["metadata"]["annotations"]
    workloads = [job("j", 2, plain), shards, owners.job_set("s", replicated("work", 1, 2, plain))]
    for workload in workloads:
        workload["metadata"]["annotations"] = owners.GANG
    created = list(map(cluster.create, workloads))

    def told():
        events = [e for e in cluster.events() if "move it to the pod template" in e["message"]]
        return {event["involvedObject"]["uid"] for event in events}

    cluster.wait(lambda: told() == set(map(objects.uid_of, created)), "an event on each")
    pods = wait_pods(cluster, 2, created[0])
    cluster.wait(lambda: len(cluster.bound(pods)) == 1, "one pod to start alone")


def test_fit_forecasts_each_kind_of_owner(cluster):
    cluster.add_nodes(3, gpu=8)
    asker = Asker(cluster)

    def forecast(manifest):
        items = asker.document("fit", "-f", "-", stdin=yaml.safe_dump(manifest))["items"]
        return [(item["name"], item["outlook"], item["message"]) for item in items]

    def assert_says(manifest, says):
        [(_, outlook, message)] = forecast(manifest)
        assert outlook == "Waits"
        assert says in message

    room = ("Starts", "there is room")
    assert forecast(job("j", 9, completions=3)) == [("j", *room)]
    assert forecast(yaml.safe_load(SHARDS.read_text())) == [("shards", *room)]
    unquoted = owners.template({"muster.dev/gang": True, objects.MIN_COUNT: 3})
    assert forecast(job("j", 4, unquoted)) == [("j", *room)]
    assert forecast(owners.job_set("s", replicated("a", 1, 4, unquoted))) == [("s", *room)]
    assert_says(job("j", 4, suspend=True), "3 of 4 fit")
    cron = {"schedule": "@daily", "jobTemplate": {"spec": job("", 4)["spec"]}}
    assert_says(job("j", 4) | {"kind": "CronJob", "spec": cron}, "3 of 4 fit")
    assert_says(ordered_set(), "podManagementPolicy: Parallel")

    assert forecast(owners.job_set("s", replicated("a", 3, 1))) == [("s", *room)]
    assert_says(
        owners.job_set("s", replicated("a", 1, 2), replicated("b", 2, 1)), "do not fit together"
    )
    exclusive = owners.job_set("s", replicated("a", 1, 2), annotations=owners.JOB_SET_EXCLUSIVE)
    assert_says(exclusive, "exclusive-topology")

    replicas = forecast(owners.leader_worker_set("llm", 2, 2))
    assert [entry[:2] for entry in replicas] == [("llm-0", "Starts"), ("llm-1", "Waits")]
    assert_says(owners.leader_worker_set("llm", 1, 2, startupPolicy="LeaderReady"), "LeaderCreated")

    misplaced = job("j", 4, owners.template({}))
    misplaced["metadata"]["annotations"] = owners.GANG
    assert (
        "move it to the pod template"
        in asker.run("fit", "-f", "-", stdin=yaml.safe_dump(misplaced)).stderr
    )
