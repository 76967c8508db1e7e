"""Groups that Muster makes from a Workload's templates, and deletes afterwards."""

import yaml

from e2e.harness import objects, owners, paths
from e2e.harness.asking import Asker
from e2e.harness.objects import name_of
from e2e.harness.view import groups_in

EXAMPLE = paths.EXAMPLES / "workload-with-templates.yaml"


def workload(name, **spec):
    kind = {"apiVersion": "muster.dev/v1alpha1", "kind": "Workload"}
    return {**kind, "metadata": {"name": name}, "spec": spec}


def template(name, min_count, **more):
    return {"name": name, "schedulingPolicy": {"gang": {"minCount": min_count}}, **more}


def pairs(name, count):
    """`count` replicas of two pods each start together."""
    policy = {"schedulingPolicy": {"gang": {"minGroupCount": count}}}
    root = {"name": "root", **policy, "podGroupTemplates": [template("pair", 2)]}
    return workload(name, compositePodGroupTemplates=[root])


def add_pod(cluster, name, of, part, **more):
    labels = {"workload": of, "template": part, **more}
    metadata = {"labels": {f"muster.dev/{key}": value for key, value in labels.items()}}
    return cluster.add_pod(name, gpu=8, metadata=metadata)


def add_pair(cluster, run, replica):
    names = (f"{run}-{replica}-{number}" for number in (0, 1))
    return [add_pod(cluster, name, "w", "pair", run=run, replica=replica) for name in names]


def groups(cluster):
    kinds = ("compositepodgroups", "podgroups")
    return [g for kind in kinds for g in cluster.api.items(groups_in(cluster.namespace, kind))]


def wait_groups(cluster, *stems):
    """Waits for exactly the groups with these names, less their hashes."""

    def exactly():
        return sorted(name_of(g).rsplit("-", 1)[0] for g in groups(cluster)) == sorted(stems)

    cluster.wait(exactly, f"the groups to be {stems}")


def test_example_is_forecast_waits_whole_and_runs(cluster):
    cluster.add_nodes(2, gpu=8)
    forecast = Asker(cluster).item("fit", "-f", EXAMPLE)
    assert "do not fit together" in forecast["message"]
    cluster.start_controllers("job")
    cluster.start()
    _, *jobs = map(cluster.create, yaml.safe_load_all(EXAMPLE.read_text()))
    pods = owners.wait_pods(cluster, 3, *jobs)
    wait_groups(cluster, "rl-first-all", "rl-first-learner", "rl-first-actors")
    root = groups(cluster)[0]
    assert (name_of(root), root["spec"]["disruptionMode"]) == (forecast["name"], {"all": {}})
    owners.assert_waits(cluster, pods, root, "do not fit together")

    cluster.add_node("new", gpu=8)
    cluster.wait_bound(pods)


def test_runs_and_replicas_come_and_go_across_a_kill_and_a_users_groups_stay(cluster):
    cluster.add_nodes(6, gpu=8)
    cluster.create(pairs("w", 2))
    cluster.start()
    first = add_pair(cluster, "a", "0") + add_pair(cluster, "a", "1")
    second = add_pair(cluster, "b", "0")
    cluster.wait_running(first)
    wait_groups(cluster, "w-a-root", "w-a-pair-0", "w-a-pair-1", "w-b-root", "w-b-pair-0")
    _, root, made, *_ = groups(cluster)
    owners.assert_waits(cluster, second, root, "1 of 2 groups exist")

    cluster.muster.kill()
    copy = objects.pod_group("copied-1", 2)
    copy["metadata"]["annotations"] = made["metadata"]["annotations"]
    cluster.create(copy)
    cluster.add_group("own-1", 2)
    cluster.delete(*first)
    cluster.api.delete(root)
    second += add_pair(cluster, "b", "1")
    cluster.start_muster()
    cluster.wait_bound(second)

    cluster.delete(*second)
    wait_groups(cluster, "copied", "own")


def test_a_group_that_can_be_made_is_said_to_be_on_its_way(cluster):
    cluster.create(pairs("w", 1))
    add_pair(cluster, "a", "0")

    message = Asker(cluster).item("explain", "pod/a-0-0")["message"]
    assert message == "its group has yet to be made from template pair of Workload w"


def test_what_is_missing_is_named_and_no_priority_is_gained(cluster):
    cluster.add_nodes(2, gpu=8)
    cluster.start("--trust-group-priority")
    cluster.add_pod("low", gpu=8, on="n1")
    templates = [template("pair", 2, priorityClassName=cluster.priority_class(100))]
    cluster.create(workload("w", podGroupTemplates=templates), cluster.add_namespace())
    cluster.create(workload("other", podGroupTemplates=templates))
    pods = add_pair(cluster, "a", "0")
    slip = add_pod(cluster, "slip", "other", "piar")
    owners.assert_waits(cluster, pods, pods[0], "Workload w does not exist")
    owners.assert_waits(cluster, [slip], slip, "Workload other has no template piar")

    asker = Asker(cluster)
    manifest = objects.pod("more", metadata={"labels": slip["metadata"]["labels"]})
    refused = asker.run("fit", "-f", "-", stdin=yaml.safe_dump(manifest))
    assert "Workload other has no template piar" in refused.stderr
    assert "Workload w does not exist" in asker.item("explain", "pod/a-0-0")["message"]
    assert {item["message"] for item in asker.document("status")["items"]} == {
        "its group cannot be made: Workload w does not exist",
        "its group cannot be made: Workload other has no template piar",
    }

    cluster.create(workload("w", podGroupTemplates=templates))
    wait_groups(cluster, "w-a-pair-0")
    [group] = groups(cluster)
    assert "priorityClassName" not in group["spec"]
    cluster.wait_status(name_of(group), "Waiting", "priorityClassName priority-100 is ignored")
    assert cluster.bound(pods) == []


def test_a_workload_that_arrives_garbled_is_named_and_read_again(cluster, proxy):
    cluster.add_nodes(2, gpu=8)
    cluster.create(workload("w", podGroupTemplates=[template("pair", 2)]))
    garbled = proxy.answer(r"^GET .*/workloads/w\b", '{"spec":')
    cluster.start(proxy=proxy)
    pods = add_pair(cluster, "a", "0")
    owners.assert_waits(cluster, pods, pods[0], "Workload is not valid JSON")

    garbled.lift()
    cluster.wait_bound(pods)
