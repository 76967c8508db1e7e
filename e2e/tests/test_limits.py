"""The limits of docs/limits.md: what is within them works, and the rest is refused cheaply."""

import contextlib
import json
import os
import resource
import socket

import pytest

from e2e.harness import objects, paths
from e2e.harness.muster import fetch
from e2e.harness.verbs import SCRIPTED
from e2e.harness.waiting import PATIENCE_SECONDS
from e2e.harness.workspace import LOOPBACK

MIB = 2**20
LARGEST_BODY = 128 * MIB
MOST_ITEMS = 1_000_000
GANG_SIZE = int(os.environ.get("MUSTER_GANG_SIZE", "4096"))


@pytest.fixture
def pod(cluster):
    """A lone pod that fits on the one node, n1, of a running Muster."""
    cluster.add_node("n1")
    cluster.start_muster()
    pod = cluster.add_pod("lone", scheduler=SCRIPTED)
    cluster.wait_considered()
    return pod


@pytest.fixture
def connect():
    """Opens as many connections as a test likes, and closes them."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < GANG_SIZE + 4096:
        pytest.skip("the hard limit on open files is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with contextlib.ExitStack() as stack:
        yield lambda port: stack.enter_context(
            socket.create_connection((LOOPBACK, port), PATIENCE_SECONDS)
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def assert_peak_below(cluster, mib):
    peak = cluster.muster.process.peak_memory_mib()
    print(f"peak memory: {peak:.0f} MiB")
    assert peak < mib or paths.is_sanitized()


def offer(pod, **more):
    return json.dumps({"Pod": pod, "NodeNames": ["n1"], **more}, separators=(",", ":")).encode()


def post(cluster, body, verb="filter"):
    return fetch(cluster.muster.port, "POST", f"/{verb}", body)


def head_of(length, request="POST /filter"):
    return f"{request} HTTP/1.1\r\nHost: h\r\nContent-Length: {length}\r\n\r\n".encode()


def test_body_may_have_128_mib_and_no_more(cluster, pod):
    status, text = post(cluster, offer(pod).ljust(LARGEST_BODY + 1))
    assert (status, f"limit of {LARGEST_BODY} bytes" in text) == (413, True)
    assert_peak_below(cluster, 32)

    assert post(cluster, offer(pod).ljust(LARGEST_BODY)) == (200, '{"NodeNames":["n1"]}')
    assert_peak_below(cluster, 32 + 128)


def test_filter_takes_5000_whole_nodes_of_25_kib(cluster):
    names = cluster.add_nodes(5000)
    cluster.start_muster()
    pod = cluster.add_pod("lone", scheduler=SCRIPTED)
    cluster.wait_considered()
    images = [{"names": [f"{objects.IMAGE}@sha256:{n:0460}"], "sizeBytes": n} for n in range(50)]
    nodes = [objects.node(name) | {"status": {"images": images}} for name in names]
    body = offer(pod, NodeNames=None, Nodes={"items": nodes})
    assert len(body) > 5000 * 25 * 1024

    status, text = post(cluster, body)
    assert status == 200, text
    assert json.loads(text)["Nodes"]["items"] == nodes
    assert_peak_below(cluster, 48 + 2 * 128)


def test_bodies_in_progress_share_256_mib(cluster, pod, connect):
    body = offer(pod).ljust(100 * MIB)
    callers = [connect(cluster.muster.port) for _ in range(8)]
    for caller in callers:
        caller.sendall(head_of(len(body) + 1) + body)
    assert cluster.verbs.allowed(pod, ["n1"]) == ["n1"]

    for caller in callers:
        caller.sendall(b" ")
    statuses = [caller.recv(4096).split()[1] for caller in callers]
    assert statuses == [b"200"] * 2 + [b"503"] * 6
    assert_peak_below(cluster, 48 + 256)
    assert post(cluster, body)[0] == 200


def test_json_may_nest_512_deep_and_no_more(cluster, pod):
    def nested(depth):
        return offer(pod)[:-1] + b',"More":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert post(cluster, nested(512))[0] == 200
    for depth in (513, MIB):
        status, text = post(cluster, nested(depth))
        assert (status, "at most 512 levels" in text) == (400, True)
    assert_peak_below(cluster, 32)


def test_lists_may_have_a_million_items_and_no_more(cluster, pod):
    assert post(cluster, offer(pod, NodeNames=["n"] * MOST_ITEMS))[0] == 200

    victims = b'"n":{"Pods":[{"UID":"u"}]},' * (4 * MOST_ITEMS) + b'"n":{}'
    for verb, body in [
        ("filter", offer(pod, NodeNames=["n"] * (MOST_ITEMS + 1))),
        ("prioritize", offer(pod, NodeNames=["n"] * (30 * MOST_ITEMS))),
        ("preempt", offer(pod)[:-1] + b',"NodeNameToMetaVictims":{' + victims + b"}}"),
    ]:
        status, text = post(cluster, body, verb)
        assert (status, f"limit of {MOST_ITEMS} items" in text) == (400, True), text
    assert_peak_below(cluster, 256)


def test_parts_of_a_request_have_limits_of_their_own(cluster, pod, connect):
    """These cost the most memory, so they come while another body takes its half of the budget."""
    connect(cluster.muster.port).sendall(head_of(LARGEST_BODY) + b" " * (LARGEST_BODY - 1))

    def requests(size):
        """Each has that many bytes where its limit applies."""
        padded = json.dumps(pod)[:-1].ljust(size - 1) + "}"
        yield "filter", f'{{"Pod":{padded},"NodeNames":["n1"]}}'.encode()
        not_utf8 = b"\xff" * size
        yield "prioritize", offer(pod, NodeNames=["*"]).replace(b"*", not_utf8)
        victims = {"n": {"Pods": [{"UID": "*"}]}}
        yield "preempt", offer(pod, NodeNameToMetaVictims=victims).replace(b"*", not_utf8[1:])

    for size, status in [(16 * MIB, 200), (16 * MIB + 1, 400), (127 * MIB, 400)]:
        for verb, body in requests(size):
            got, text = post(cluster, body, verb)
            assert (got, f"limit of {16 * MIB} bytes" in text) == (status, status == 400), verb

    bind = json.dumps(dict.fromkeys(("PodName", "PodNamespace", "PodUID", "Node"), "x")).encode()
    assert [post(cluster, bind.ljust(2**16 + more), "bind")[0] for more in (0, 1)] == [200, 400]
    assert_peak_below(cluster, 512)


def test_status_port_takes_no_large_body(cluster, pod):
    assert fetch(cluster.muster.status_port, "GET", "/healthz", b" " * MIB)[0] == 200
    assert fetch(cluster.muster.status_port, "GET", "/healthz", b" " * (MIB + 1))[0] == 413
    assert_peak_below(cluster, 32)


def test_bodies_on_the_status_port_share_4_mib(cluster, pod, connect):
    port = cluster.muster.status_port
    callers = [connect(port) for _ in range(4)]
    for caller in callers:
        caller.sendall(head_of(MIB, "GET /healthz") + b" " * (MIB - 1))
    cluster.wait(lambda: fetch(port, "GET", "/healthz", b" " * 1024)[0] == 503, "a full budget")
    assert fetch(port, "GET", "/healthz")[0] == 200


def test_stalled_callers_lock_nobody_out(cluster, pod, connect):
    for port in (cluster.muster.port, cluster.muster.status_port):
        for _ in range(1500):
            connect(port).sendall(b"GET / HTTP/1.1\r\nLong: " + b"x" * 30_000)

    assert cluster.muster.get("/healthz")[0] == 200
    assert cluster.verbs.allowed(pod, ["n1"]) == ["n1"]
    assert_peak_below(cluster, 96)


@pytest.mark.usefixtures("connect")
def test_gang_of_thousands_parks_all_its_bind_calls(cluster):
    nodes = cluster.add_nodes(GANG_SIZE // 100 + 1)
    *members, last = cluster.add_gang("a", GANG_SIZE, scheduler=SCRIPTED)
    cluster.start_muster()
    calls = [cluster.verbs.schedule(member, nodes) for member in members]
    cluster.wait_parked(len(members))

    calls.append(cluster.verbs.schedule(last, nodes))
    assert {call.error() for call in calls} == {""}
    cluster.wait_status("a", "Running", bound=GANG_SIZE)
    assert_peak_below(cluster, 32 + GANG_SIZE * 4 / 1024)


def test_few_open_files_cap_the_parked_calls_and_say_so(cluster):
    nodes = cluster.add_nodes(2)
    members = cluster.add_gang("a", 200, scheduler=SCRIPTED)
    flags = f"--kubeconfig={cluster.kubeconfig()}", f"--scheduler-name={SCRIPTED}"
    cluster.muster.launch(["prlimit", "--nofile=256", *cluster.muster.serve_command(*flags)])
    cluster.muster.wait_ready()
    calls = [cluster.verbs.schedule(member, nodes) for member in members[:160]]
    cluster.wait_parked(len(calls))

    refused = cluster.verbs.schedule(members[-1], nodes)
    assert refused.error() == "muster cannot park more than 160 bind calls"
    assert "open files" in cluster.muster.process.log()


def test_minimum_may_be_10000_and_no_more(cluster):
    cluster.start_muster()
    for name, minimum in [("at", 10_000), ("past", 10_001), ("far", 2**31 - 1)]:
        cluster.add_group(name, minimum)
        cluster.add_members(name, 1, scheduler=SCRIPTED)

    cluster.wait_status("at", "Gathering", "1 of 10000 members exist")
    cluster.wait_status("past", "Invalid", "the minimum is 10001, and at most 10000 pods")
    cluster.wait_status("far", "Invalid", "at most 10000 pods")
    assert_peak_below(cluster, 32)


def test_tree_may_have_1024_groups_and_no_more(cluster):
    root = cluster.add_composite("root", 2)
    for number in range(1023):
        cluster.add_group(f"g{number}", 1, **objects.child_of("root"))
    cluster.add_members("g0", 1, scheduler=SCRIPTED)
    cluster.start_muster()
    cluster.wait_composite(root, "Gathering", "1 of 2 groups")

    cluster.add_group("more", 1, **objects.child_of("root"))
    cluster.wait_composite(root, "Invalid", "it has 1025 groups, and at most 1024")
    assert_peak_below(cluster, 32)


@pytest.mark.parametrize("depth", [4, 5, 300])
def test_tree_may_be_4_deep_and_no_more(cluster, depth):
    cluster.add_composite("level1", 1)
    for level in range(2, depth):
        cluster.add_composite(f"level{level}", 1, **objects.child_of(f"level{level - 1}"))
    cluster.add_group("leaf", 2, **objects.child_of(f"level{depth - 1}"))
    cluster.add_members("leaf", 1, scheduler=SCRIPTED)
    cluster.start_muster()

    if depth == 4:
        cluster.wait_status("leaf", "Gathering", "1 of 2 members exist")
    else:
        cluster.wait_status("leaf", "Invalid", "more than 4 levels deep")
    assert_peak_below(cluster, 32)
