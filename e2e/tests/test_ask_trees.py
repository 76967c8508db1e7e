"""What `status`, `explain` and `fit` say of trees, topology and rules between pods."""

import re

import pytest
import yaml

from e2e.harness import objects
from e2e.harness.asking import Asker, job, stateful_set
from e2e.harness.objects import GPU, GROUP_LABEL, HOSTNAME, child_of, name_of, within
from e2e.harness.preemption import URGENT, wait_evicted

ZONE, RACK = "topology.kubernetes.io/zone", "example.com/rack"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@pytest.fixture
def ask(cluster):
    return Asker(cluster)


def add_racks(cluster, **sizes):
    """A rack's first letter is its zone."""
    for rack, size in sizes.items():
        cluster.add_nodes(size, prefix=f"{rack}-", gpu=8, labels={ZONE: rack[0], RACK: rack})


def tree(workers, **traits):
    """A leader and workers, each in one rack of one zone."""
    manifests = [objects.composite("train", 2, **within(ZONE))]
    for name, size in (("leader", 1), ("workers", workers)):
        manifests.append(objects.pod_group(name, size, **child_of("train"), **within(RACK)))
        manifests += [objects.pod(f"{name}-{n}", group=name, gpu=8, **traits) for n in range(size)]
    return manifests


def create(cluster, manifests):
    """Returns the pods."""
    return [obj for obj in map(cluster.create, manifests) if obj["kind"] == "Pod"]


def add_child(cluster, name, parent, size, **traits):
    cluster.add_group(name, size, **child_of(parent))
    return cluster.add_members(name, size, **{"gpu": 8} | traits)


def outlooks(items):
    return {item["name"]: item["outlook"] for item in items}


def causes(shape):
    return {(c["cause"], c["topologyKey"]): c["nodeNames"] for c in shape["causes"]}


def test_status_lists_children_under_their_parents_as_the_daemon_sees_them(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.start()
    composites = {"root": cluster.add_composite("root", 2)}
    composites["inner"] = cluster.add_composite("inner", 1, **child_of("root"))
    add_child(cluster, "a", "root", 1)
    add_child(cluster, "root", "inner", 2)
    add_child(cluster, "orphan", "absent", 1)
    for name, parent in (("x", "y"), ("y", "x")):
        composites[name] = cluster.add_composite(name, 1, **child_of(parent))

    items = ask.document("status")["items"]
    assert [(i["kind"], i["name"], i["parent"], i["phase"]) for i in items] == [
        ("Composite", "absent", None, "Gathering"),
        ("Group", "orphan", "absent", "Gathering"),
        ("Composite", "root", None, "Waiting"),
        ("Group", "a", "root", "Waiting"),
        ("Composite", "inner", "root", "Waiting"),
        ("Group", "root", "inner", "Waiting"),
        ("Composite", "x", "y", "Invalid"),
        ("Composite", "y", "x", "Invalid"),
    ]
    assert items[0]["object"] is None
    assert items[2]["object"]["kind"] == "CompositePodGroup"
    assert (items[2]["minGroupCount"], items[2]["minCount"], items[2]["members"]) == (2, 3, 3)
    for item in items[1:]:
        if item["kind"] == "Group":
            cluster.wait_status(item["name"], item["phase"], item["message"])
        else:
            cluster.wait_composite(composites[item["name"]], item["phase"], item["message"])
    rows = ask.run("status", "composite/root", "--no-headers").stdout
    names = ["composite/root", "  a", "  composite/inner", "    root"]
    assert re.findall(r"^ *\S+", rows, re.MULTILINE) == names
    kinds = {"root": "Group", "inner": "Composite", "composite/root": "Composite"}
    kinds["compositepodgroup.muster.dev/root"] = "Composite"
    assert [i["kind"] for i in ask.document("explain", *kinds)["items"]] == list(kinds.values())
    assert "no group inner" in ask.run("explain", "group/inner").stderr


def test_the_level_and_domain_that_fall_short_are_named(cluster, ask):
    add_racks(cluster, a1=3, a2=2, b1=1)
    cluster.add_node("unlabelled", gpu=8)
    cluster.start()
    shortfall = f"group workers: 3 of 4 fit in {RACK}=a1 (the best of 2) in {ZONE}=a"

    forecast = ask.fit(*tree(4))
    assert (forecast["kind"], forecast["outlook"]) == ("Composite", "Waits")
    assert forecast["message"].startswith(shortfall)
    assert shortfall in ask.run("fit", "-f", "-", stdin=yaml.safe_dump_all(tree(4))).stdout

    pods = create(cluster, tree(4))
    cluster.wait_status("workers", "Waiting", forecast["message"])
    item = ask.item("explain", "train", "--show-nodes")
    assert item["message"] == forecast["message"]
    assert outlooks(item["groups"]) == {"leader": "Waits", "workers": "Waits"}
    workers = next(shape for shape in item["shapes"] if shape["group"] == "workers")
    assert (workers["fit"], causes(workers)) == (3, {("OutsideDomain", ZONE): ["unlabelled"]})
    assert shortfall in ask.item("explain", "pod/leader-0")["message"]
    assert f"free room for 3 in one {RACK}" in ask.run("explain", "workers").stdout
    assert cluster.bound(pods) == []


def test_a_shape_is_counted_in_the_best_rack_of_any_zone(cluster, ask):
    add_racks(cluster, a1=1, a2=1, a3=1, a4=1, b1=3)

    [_, workers] = ask.fit(*tree(4))["shapes"]
    assert workers["fit"] == 3


def test_a_tree_starts_in_the_domains_forecast(cluster, ask):
    add_racks(cluster, a1=3, b1=3, b2=1)
    cluster.start()

    item = ask.fit(*tree(3))
    assert (item["outlook"], set(outlooks(item["groups"]).values())) == ("Starts", {"Starts"})
    domains = [group["topology"][0]["domains"] for group in (item, *item["groups"])]
    assert domains == [["b"], ["b2"], ["b1"]]
    nodes = cluster.wait_bound(create(cluster, tree(3)))
    assert sorted(nodes) == sorted(place["node"] for place in item["placements"])
    running = ask.run("explain", "train")
    assert running.returncode == 0
    assert re.search(rf"\n +workers +{RACK} +required +b1\n", running.stdout)

    cluster.add_members("workers", 1, first=3, gpu=8)
    surplus = ask.item("explain", "train", "--show-nodes")
    assert outlooks(surplus["groups"]) == {"leader": "NothingPending", "workers": "Waits"}
    assert f"in {RACK}=b1 (where the gang is)" in surplus["message"]
    assert causes(surplus["shapes"][0]) == {
        ("InUse", None): ["b1-1", "b1-2", "b1-3"],
        ("OutsideDomain", ZONE): ["a1-1", "a1-2", "a1-3"],
        ("OutsideDomain", RACK): ["b2-1"],
    }
    assert surplus["waitsFor"] == []


def test_a_preferred_topology_shows_its_span(cluster, ask):
    add_racks(cluster, a1=1, a2=2, a3=3)
    group = objects.pod_group("a", 5)
    group["metadata"]["annotations"] = {objects.PREFERRED_TOPOLOGY: f"{RACK},{ZONE}"}

    assert ask.fit(group, job("a", 5, gpu=8))["topology"] == [
        {"key": RACK, "required": False, "domains": ["a2", "a3"]},
        {"key": ZONE, "required": False, "domains": ["a"]},
    ]


def test_a_tree_evicts_exactly_the_victims_forecast(cluster, ask):
    add_racks(cluster, a1=2, a2=1, b1=2, b2=1)
    cluster.add_running_gang("dear", ["a1-1", "a1-2", "a2-1"], "all", gpu=8)
    cheap = cluster.add_running_gang("cheap", ["b1-1"], gpu=8)
    manifests = tree(2, priority_class=cluster.priority_class(URGENT))

    item = ask.fit(*manifests)
    assert (item["outlook"], [v["pod"] for v in item["victims"]]) == ("Preempts", ["cheap-0"])
    pods = create(cluster, manifests)
    leader = ask.item("explain", "leader")
    assert (leader["outlook"], leader["victims"]) == ("Preempts", item["victims"])
    assert leader["message"] == "it starts with group train: it fits once 1 pod is evicted"
    cluster.promises.allow_deletion(*cheap)
    cluster.start()
    assert sorted(cluster.wait_bound(pods)) == ["b1-1", "b1-2", "b2-1"]
    wait_evicted(cluster, cheap)


def test_a_child_beyond_the_minimum_is_told_so(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.add_composite("root", 1)
    add_child(cluster, "fits", "root", 2)
    add_child(cluster, "spare", "root", 3)
    cluster.add_group("empty", 1, **child_of("root"))

    item = ask.item("explain", "root")
    assert outlooks(item["groups"]) == {"empty": "Waits", "fits": "Starts", "spare": "Starts"}
    assert "root starts without it" in item["groups"][2]["message"]
    assert {place["group"] for place in item["placements"]} == {"fits"}


def test_a_basic_composite_fares_as_its_worst_child(cluster, ask):
    cluster.add_nodes(2, gpu=8)
    cluster.add_composite("root", None)
    add_child(cluster, "first", "root", 1)
    assert ask.item("explain", "root")["outlook"] == "Starts"

    add_child(cluster, "second", "root", 2)
    item = ask.item("explain", "root")
    assert outlooks(item["groups"]) == {"first": "Starts", "second": "Waits"}
    assert item["outlook"] == "Waits"
    assert f"group second: 1 of 2 fit: {GPU} is short" in item["message"]


def test_a_child_that_would_never_gather_stops_its_tree(cluster, ask):
    cluster.add_nodes(3, gpu=8)
    groups = [manifest for manifest in tree(2) if manifest["kind"] != "Pod"]
    for group in groups:
        del group["spec"]["schedulingConstraints"]
    leader = job("leader", 1, gpu=8)

    item = ask.fit(*groups, leader, stateful_set("workers", 2, gpu=8, policy="OrderedReady"))
    assert (item["outlook"], item["placements"]) == ("Waits", [])
    assert item["message"].startswith("group workers: the StatefulSet creates each pod only")
    assert "group workers: 0 of 2 members exist" in ask.fit(*groups, leader)["message"]
    assert ask.fit(*groups, leader, stateful_set("workers", 2, gpu=8))["outlook"] == "Starts"


def test_affinity_to_a_pending_sibling_is_held_against_no_node(cluster, ask):
    add_racks(cluster, a1=1, b1=3)
    term = {"labelSelector": {"matchLabels": {GROUP_LABEL: "leader"}}, "topologyKey": ZONE}
    near_leader = {"affinity": {"podAffinity": {REQUIRED: [term]}}}
    cluster.add_composite("root", 2)
    add_child(cluster, "workers", "root", 2, spec=near_leader)

    [shape] = ask.item("explain", "workers", "--show-nodes")["shapes"]
    assert (shape["fit"], list(causes(shape))) == (0, [("PodAffinity", ZONE)])
    add_child(cluster, "leader", "root", 1)
    item = ask.item("explain", "workers")
    assert (item["outlook"], item["shapes"][0]["fit"]) == ("Starts", 2)
    assert (item["shapes"][0]["causes"], item["shapes"][0]["unchecked"]) == ([], [])


def test_a_small_pod_that_repels_a_gang_is_named(cluster, ask):
    cluster.add_nodes(3, gpu=8)
    cluster.add_pod("bystander", on="n1")
    loner = cluster.add_pod("loner", on="n2", spec=objects.away_from_group("a"))
    draining = {"conditions": [{"type": "DrainInProgress", "status": "True"}]}
    cluster.api.patch(objects.node("n3"), {"status": draining}, "status")
    cluster.add_gang("a", 2, gpu=8)

    item = ask.item("explain", "a", "--show-nodes")
    assert item["shapes"][0]["feasibleNodes"] == ["n1"]
    assert causes(item["shapes"][0]) == {
        ("OtherPodsAntiAffinity", HOSTNAME): ["n2"],
        ("InMaintenance", None): ["n3"],
    }
    assert [rival["name"] for rival in item["waitsFor"]] == [name_of(loner)]
    assert "feasibleNodes" not in ask.item("explain", "a")["shapes"][0]
    text = ask.run("explain", "a", "--show-nodes").stdout
    assert re.search(r"1 node: +feasible +n1\n +1 node: +a drain .* +n3\n", text)


def test_a_domain_that_two_levels_require_is_named_once(cluster):
    add_racks(cluster, a1=3, a2=2)
    cluster.start()

    root = cluster.create(objects.composite("root", 1, **within(RACK)))
    cluster.add_group("workers", 4, **child_of("root"), **within(RACK))
    cluster.add_members("workers", 4, gpu=8)
    cluster.wait_composite(root, "Waiting", f"3 of 4 fit in {RACK}=a1 (the best of 2):")
