"""Gangs whose pods ask for devices through Dynamic Resource Allocation."""

import json

import pytest

from e2e.harness import devices, objects, paths
from e2e.harness.asking import Asker
from e2e.harness.devices import DRIVER, asking, at_least, cards, claiming, held_by, request
from e2e.harness.doctor import Doctor
from e2e.harness.objects import RACK
from e2e.harness.preemption import add_urgent, assert_evicts_nothing
from e2e.harness.proxy import read_of_group

pytestmark = pytest.mark.devices


def test_gang_that_needs_large_cards_does_not_count_small_ones(cluster):
    devices.add_nodes(cluster, 3, cards(2, "40Gi"), "small")
    devices.add_nodes(cluster, 1, cards(2, "80Gi"), "large")
    cluster.start()
    members = cluster.add_gang("a", 2, spec=asking(cluster, "two", request(2, at_least("80Gi"))))
    why = f"1 of 2 fit: too few devices are free for request gpu (2 of class {DRIVER})"
    cluster.wait_status("a", "Waiting", why)
    cluster.wait_unschedulable(members)
    assert held_by(cluster, members) == []

    devices.add_nodes(cluster, 1, cards(2, "80Gi"), "new")
    assert sorted(cluster.wait_bound(members)) == ["large1", "new1"]


def test_gangs_that_fit_only_one_at_a_time_run_in_turn(cluster):
    devices.add_nodes(cluster, 2, cards(4))
    cluster.start()
    spec = asking(cluster, "two", request(2))
    gangs = {"a": [], "b": []}
    for number in range(3):
        for name, members in gangs.items():
            members += cluster.add_members(name, 1, number, min_count=3, spec=spec)

    cluster.wait(lambda: cluster.bound(gangs["a"] + gangs["b"]), "one of them to start")
    first, second = sorted(gangs.values(), key=cluster.bound, reverse=True)
    cluster.wait_running(first)
    cluster.wait_unschedulable(second)
    assert held_by(cluster, second) == []

    cluster.succeed(*first)
    cluster.wait_bound(second)
    assert cluster.muster.metric("muster_claims_released_total") == 0


def test_idle_rack_takes_a_gang_that_it_has_refused_many_times(cluster):
    driver = "compute-domain.example.com"
    cluster.create_global(devices.device_class(driver))
    nodes = cluster.add_nodes(18, gpu=4, labels={RACK: "r11"})
    for node in nodes:
        cluster.create_global(devices.resource_slice(node, [devices.device("channel")], driver))
    for node in nodes[:3]:
        cluster.patch_node(node, {"spec": {"unschedulable": True}})
    cluster.start()
    cluster.add_group("a", 16, **objects.within(RACK))
    spec = asking(cluster, "channel", request(name="channel", of=driver))
    members = cluster.add_members("a", 16, gpu=4, spec=spec)
    cluster.wait_unschedulable(members)
    for member in [cluster.read(member) for member in members] * 7:
        assert cluster.verbs.allowed(member, nodes[3:]) == []

    # `explain` starts from a fresh list, so it shows whether the refusals have left a trace.
    afresh = Asker(cluster).item("explain", "a")["message"]
    assert "15 of 16" in afresh
    cluster.wait_status("a", "Waiting", afresh)

    for node in nodes[:3]:
        cluster.patch_node(node, {"spec": {"unschedulable": False}})
    assert len(set(cluster.wait_bound(members))) == 16


def test_members_that_share_a_local_claim_run_on_one_node(cluster):
    devices.add_nodes(cluster, 3, cards(1), cpu=2)
    cluster.start()
    shared = cluster.create(devices.claim("shared", request()))
    members = cluster.add_gang("a", 3, cpu=1, spec=claiming(shared))
    cluster.wait_status("a", "Waiting", "2 of 3 fit")

    devices.add_nodes(cluster, 1, cards(1), "roomy", cpu=3)
    assert cluster.wait_bound(members) == ["roomy1"] * 3
    assert held_by(cluster, members) == ["roomy1/gpu-0"]


def test_pool_of_a_rack_is_counted_once_for_all_its_nodes(cluster):
    def add_rack(rack, size):
        reach = objects.node_selector(RACK, rack)
        cluster.create_global(devices.resource_slice(rack, cards(size), nodeSelector=reach))
        return cluster.add_nodes(3, rack, cpu=1, labels={RACK: rack})

    add_rack("east", 2)
    cluster.start()
    cluster.add_group("a", 3, **objects.within(RACK))
    members = cluster.add_members("a", 3, cpu=1, spec=asking(cluster, "one", request()))
    cluster.wait_status("a", "Waiting", "2 of 3")

    west = add_rack("west", 3)
    assert sorted(cluster.wait_bound(members)) == west
    assert held_by(cluster, members) == ["west/gpu-0", "west/gpu-1", "west/gpu-2"]


def test_choosier_member_gets_the_only_card_that_suits_it(cluster):
    devices.add_nodes(cluster, 1, cards(1, "80Gi", "large") + cards(1, "40Gi", "small"))
    cluster.start()
    cluster.add_group("a", 2)
    easy = cluster.add_members("a", 1, spec=asking(cluster, "any", request()))
    large = asking(cluster, "large", request(1, at_least("80Gi")))
    choosy = cluster.add_members("a", 1, first=1, spec=large)

    cluster.wait_bound(easy + choosy)
    assert held_by(cluster, choosy) == ["n1/large-0"]
    assert cluster.muster.metric("muster_claims_released_total") == 0


def test_gang_with_a_selector_beyond_muster_starts_whole_and_evicts_nothing(cluster):
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start()
    resident = devices.start_on(cluster, "n2", "resident", asking(cluster, "any", request()))
    members = add_urgent(
        cluster, 2, spec=asking(cluster, "odd", request(1, "!isIP(device.driver)"))
    )
    group = cluster.wait_status("urgent", "Waiting", "Muster cannot predict a device selector")
    assert "never preempt" in group["status"]["message"]
    assert_evicts_nothing(cluster, members)

    cluster.succeed(resident)
    assert sorted(cluster.wait_bound(members)) == ["n1", "n2"]


def test_gangs_with_such_selectors_are_tried_one_at_a_time(cluster, proxy):
    devices.add_nodes(cluster, 4, cards(1))
    cluster.start(proxy=proxy)
    spec = asking(cluster, "odd", request(1, "!isIP(device.driver)"))
    commit = proxy.hold(read_of_group("first"))
    first = cluster.add_gang("first", 2, spec=spec)
    cluster.wait_parked(2)
    second = cluster.add_gang("second", 2, spec=spec)
    cluster.wait_status("second", "Waiting", "another gang has its turn; Muster cannot predict")
    assert held_by(cluster, second) == []

    commit.lift()
    assert len(set(cluster.wait_bound(first + second))) == 4


def test_gang_waits_for_its_claims_while_their_controller_is_down(cluster):
    devices.add_nodes(cluster, 2, cards(1))
    cluster.start()
    cluster.rig.kill_controllers()
    members = cluster.add_gang("a", 2, spec=asking(cluster, "one", request()))
    cluster.wait_status("a", "Waiting", "has yet to be made from the template")
    assert cluster.muster.held() == 0

    cluster.rig.run_controllers()
    cluster.wait_bound(members)


def test_wrong_guess_at_a_selector_binds_nobody(cluster):
    devices.add_nodes(cluster, 1, cards(1, attributes={"address": "10.0.0.1"}), "right")
    devices.add_nodes(cluster, 1, cards(1, attributes={"address": "none"}), "wrong")
    cluster.start("--placement-timeout", "2s")
    selector = f"isIP(device.attributes['{DRIVER}'].address)"
    members = cluster.add_gang("a", 2, spec=asking(cluster, "odd", request(1, selector)))
    cluster.wait(lambda: cluster.muster.metric("muster_claims_released_total"), "a failed attempt")
    assert cluster.bound(members) == []

    devices.add_nodes(cluster, 1, cards(1, attributes={"address": "10.0.0.2"}), "new")
    assert sorted(cluster.wait_bound(members)) == ["new1", "right1"]


def test_explain_names_the_request_that_cannot_be_met(cluster):
    network = "nic.example.com"
    cluster.create_global(devices.device_class(network))
    devices.add_nodes(cluster, 2, cards(2))
    cluster.create_global(devices.resource_slice("n1", [devices.device("port")], network))
    cluster.start()
    spec = asking(cluster, "both", request(), request(name="fabric", of=network))
    cluster.wait_unschedulable(cluster.add_gang("a", 2, spec=spec))

    ask = Asker(cluster)
    message = ask.item("explain", "a")["message"]
    assert f"request fabric (1 of class {network})" in message
    assert "request gpu" not in message
    assert "request fabric" in ask.run("explain", "a").stdout
    cluster.wait_status("a", "Waiting", message)


def hide_the_api(cluster, proxy):
    listed = cluster.api.get("/apis")
    others = [group for group in listed["groups"] if group["name"] != "resource.k8s.io"]
    proxy.answer(r"^GET /apis(\?|$)", json.dumps(listed | {"groups": others}))


@pytest.mark.parametrize("state", ["absent", "failing"])
def test_without_the_api_gangs_start_whole_and_claims_evict_nothing(cluster, proxy, state):
    devices.add_nodes(cluster, 2, cards(1), gpu=1)
    if state == "absent":
        hide_the_api(cluster, proxy)
    proxy.fail(r" /apis/resource\.k8s\.io/v1/", 403)
    cluster.start(proxy=proxy)
    assert cluster.muster.metric("muster_group_api", resource="resourceclaims", state=state) == 1
    spec = asking(cluster, "one", request())
    cluster.start_gang("plain", 2, gpu=1)
    members = cluster.start_gang("a", 2, spec=spec)
    assert held_by(cluster, members) == ["n1/gpu-0", "n2/gpu-0"]

    urgent = add_urgent(cluster, 2, gpu=1, spec=spec)
    cluster.wait_status("urgent", "Waiting", "Muster does not evaluate resource claims")
    assert_evicts_nothing(cluster, urgent)


def test_devices_are_planned_once_their_api_answers(cluster, proxy):
    devices.add_nodes(cluster, 1, cards(1))
    failure = proxy.fail(r" /apis/resource\.k8s\.io/v1/resourceslices", 404)
    assert (
        "resourceslices" in Doctor(cluster.plane, proxy=proxy)().only("DeviceAPIFailing")["message"]
    )
    cluster.start(proxy=proxy)
    spec = asking(cluster, "one", request())
    victim = devices.start_on(cluster, "n1", "victim", spec)
    urgent = add_urgent(cluster, spec=spec)
    assert_evicts_nothing(cluster, urgent)

    cluster.promises.allow_deletion(victim)
    failure.lift()
    cluster.wait_bound(urgent)


def test_example_waits_whole_and_then_completes(cluster):
    driver = "gpu.nvidia.com"
    cluster.create_global(devices.device_class(driver))

    def add_node(name, count, memory):
        cluster.add_node(name)
        cluster.create_global(devices.resource_slice(name, cards(count, memory), driver))

    add_node("small", 8, "40Gi")
    add_node("large", 6, "80Gi")
    cluster.start()
    cluster.plane.kubectl("apply", "-n", cluster.namespace, "-f", paths.EXAMPLES / "devices.yaml")
    cluster.wait_event("Unschedulable", "3 of 4 fit")
    cluster.wait(lambda: len(cluster.pods.all()) == 4, "the watch to show the Job's pods")
    pods = cluster.pods.all()
    assert held_by(cluster, pods) == []

    add_node("new", 2, "80Gi")
    assert sorted(cluster.wait_bound(pods)) == ["large"] * 3 + ["new"]
    cluster.succeed(*cluster.wait_running(pods))
    cluster.plane.kubectl("wait", "-n", cluster.namespace, "--for=condition=Complete", "job/train")
