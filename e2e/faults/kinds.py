"""The faults. Each is a generator: it strikes at once, and yields until it is over."""

import random
import time
from collections.abc import Callable, Iterator

from e2e.faults import timeouts
from e2e.faults.testbed import Testbed
from e2e.faults.workload import unless_overtaken
from e2e.harness import objects, preemption, topology, view
from e2e.harness.proxy import Fault, binding_of
from e2e.harness.waiting import PATIENCE_SECONDS

Course = Iterator[None]
Kind = Callable[[Testbed, random.Random], Course]

_MOST_NODES_AWAY = 3
_WRITES = r"^(POST|PATCH|DELETE) "
_REQUESTS = ("", _WRITES, _WRITES, r"^(POST .*/binding|DELETE )", r"^GET (?!.*watch=)")
_WATCHES = ("pods", "pods", "nodes", "podgroups", "[a-z]+")


def pause(seconds: float) -> Course:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def until(condition: Callable[[], bool], what: str) -> Course:
    for _ in pause(4 * PATIENCE_SECONDS):
        if condition():
            return
        yield from pause(0.25)
    raise TimeoutError(f"gave up waiting for {what}")


def _lasting(fault: Fault, dice: random.Random, longest: float = 3) -> Course:
    yield from pause(dice.uniform(0.5, longest))
    fault.lift()


def kill_muster(bed: Testbed, dice: random.Random) -> Course:
    bed.history.muster_kills += 1
    bed.cluster.muster.kill()
    yield from pause(dice.uniform(0.1, 2))
    bed.launch_muster()


def kill_scheduler(bed: Testbed, dice: random.Random) -> Course:
    bed.scheduler.kill()
    yield from pause(dice.uniform(0.1, 2))
    bed.launch_scheduler()


def kill_api_server(bed: Testbed, _: random.Random) -> Course:
    bed.api_server.kill()
    yield
    bed.launch_api_server()
    yield from until(bed.api_server_is_ready, "the API server to return")


def throttle(bed: Testbed, dice: random.Random) -> Course:
    fault = bed.proxy.fail(dice.choice(_REQUESTS), 429, retry_after=dice.choice((None, 1, 2)))
    yield from _lasting(fault, dice)


def fail_requests(bed: Testbed, dice: random.Random) -> Course:
    yield from _lasting(bed.proxy.fail(dice.choice(_REQUESTS), 500), dice)


def fail_after_effect(bed: Testbed, dice: random.Random) -> Course:
    yield from _lasting(bed.proxy.fail_after_effect(_WRITES, 500), dice)


def fail_past_deadline(bed: Testbed, _: random.Random) -> Course:
    """The second member of each gang cannot be bound, for longer than a commit may take."""
    fault = bed.proxy.fail(binding_of(r"\w+-1-\d+"), 500)
    yield from pause(timeouts.COMMIT + 2)
    fault.lift()


def expire_watch(bed: Testbed, dice: random.Random) -> Course:
    """Events are lost first, so that only the new list can tell of them."""
    resource = dice.choice(_WATCHES)
    stall = bed.proxy.stall_watch(resource)
    yield from pause(dice.uniform(0, 1.5))
    watch = rf"^GET .*/{resource}\?.*watch="
    in_stream = dice.random() < 0.5
    fault = bed.proxy.fail_in_stream(watch, 410) if in_stream else bed.proxy.fail(watch, 410, 1)
    stall.discard()
    bed.proxy.cut_watches(resource)
    yield from until(lambda: fault.hits > 0, "a watch to be answered with 410")


def stall_watch(bed: Testbed, dice: random.Random) -> Course:
    yield from _lasting(bed.proxy.stall_watch(dice.choice(_WATCHES)), dice, timeouts.CONTACT + 2)


def stall_requests(bed: Testbed, dice: random.Random) -> Course:
    fault = bed.proxy.hold(dice.choice(_REQUESTS), outlasts_sender=False)
    yield from _lasting(fault, dice, timeouts.CONTACT + 2)


def silence_connections(bed: Testbed, dice: random.Random) -> Course:
    """Muster has to find out by itself: they stay dead until it closes them."""
    pattern = dice.choice(("", r"/pods\?.*watch=", "watch=", r"^(?!.*watch=)"))
    yield from until(lambda: bed.proxy.silence(pattern) > 0, "a connection to silence")


def lose_node(bed: Testbed, dice: random.Random) -> Course:
    """Does what the node controller and the pod collector would. The node may stay away."""
    cluster, node = bed.cluster, dice.choice(bed.present_nodes())
    bed.history.away_since[node] = time.monotonic()
    topology.report(cluster, node, "Ready", "Unknown")
    taint = {"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}
    cluster.patch_node(node, {"spec": {"taints": [taint]}})
    yield from pause(dice.uniform(0, 1))
    cluster.api.delete(cluster.read(objects.node(node)))
    for _ in pause(dice.uniform(1, 4)):
        collect_orphans(bed)
        yield
    if dice.random() < 0.5 or len(bed.history.away_since) > _MOST_NODES_AWAY:
        bed.restore_node(node)


def collect_orphans(bed: Testbed) -> None:
    nodes = {objects.name_of(node) for node in bed.cluster.nodes.all()}
    away = bed.history.away_since.keys() - nodes
    for life in bed.history.lives():
        if life.node in away and life.name not in bed.history.deleted_by_us:
            with unless_overtaken():
                preemption.mark_disrupted(bed.cluster, life.pod, "DeletionByPodGC")
            bed.workload.delete(life.pod)


def rotate_token(bed: Testbed, _: random.Random) -> Course:
    """Lasts until the API server, which caches its verdicts, rejects the old token."""
    secret, old = bed.secret, bed.api_as(bed.token)
    bed.issue_token()
    bed.cluster.api.delete(secret)
    yield from until(lambda: old.status_of(f"{view.NODES}?limit=1") == 401, "a 401")


# How many of each are in a deck. A deck is dealt out before the next is shuffled.
DECK: dict[Kind, int] = {
    kill_muster: 4,
    kill_scheduler: 2,
    kill_api_server: 1,
    throttle: 2,
    fail_requests: 2,
    fail_after_effect: 2,
    fail_past_deadline: 1,
    expire_watch: 2,
    stall_watch: 2,
    stall_requests: 2,
    silence_connections: 2,
    lose_node: 2,
    rotate_token: 1,
}


def deal(dice: random.Random) -> Iterator[Kind]:
    """Begins with one of each kind."""
    yield from dice.sample(list(DECK), len(DECK))
    while True:
        yield from dice.sample(list(DECK), sum(DECK.values()), counts=list(DECK.values()))
