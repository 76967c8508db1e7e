"""How long planning takes, and how promptly filter is answered meanwhile."""

import contextlib
import itertools
import json
import statistics
import time
from collections.abc import Iterator

from e2e.bench.scale.probe import EMPTY_HANDLER, filter_body, probing, round_trips
from e2e.bench.scale.records import GPUS_PER_NODE, Job, Pod
from e2e.bench.scale.site import Site, site_of, usual_load
from e2e.harness.verbs import Verbs

_CALLS = 500
_URGENT = 100
_WRITE_SECONDS = 0.05
# Nobody comes for the room that is held, and the plan must outlast the measurement.
_KEEP_PLANS = "--placement-timeout=100s"


def _lone_pod(site: Site) -> bytes:
    """A filter call for a pod that fits on every node."""
    pod = Pod(Job(), 0)
    site.api.put([pod])
    return filter_body(pod, site.names)


def filter_calls(nodes: int) -> dict[str, float]:
    """filter with the names of all nodes, among 30 pods a node"""
    with site_of(nodes) as site:
        gang = Job(2, GPUS_PER_NODE)
        site.api.put([*usual_load(site.nodes, idle=2), gang, *gang.pending()])
        # In the middle, as the planned node is on average.
        names = [*site.names[2 : nodes // 2], *site.names[:2], *site.names[nodes // 2 :]]
        member, lone = filter_body(gang.pending()[0], names), _lone_pod(site)
        site.start(_KEEP_PLANS)
        site.wait_reported()
        port = site.muster.port
        calls = [(EMPTY_HANDLER, member), ("/filter", member), ("/filter", lone)]
        rounds = itertools.islice(round_trips(port, calls), _CALLS)
        empty, steered, alone = (float(statistics.median(t)) for t in zip(*rounds, strict=True))
        figures = {
            "empty handler, ms": empty,
            "member, against the empty handler": steered / empty,
            "lone pod, against the empty handler": alone / empty,
        }
        with probing(port, lone, figures, "at rest"):
            time.sleep(nodes / 2000)
        with probing(port, lone, figures, "during a relist"):
            watches = site.api.counts["watch"]
            site.api.expire_watch_of_pods()
            site.wait(lambda: site.api.counts["watch"] > watches, "the new list to end")
        return figures


@contextlib.contextmanager
def _about_to_plan(nodes: int, preempting: bool) -> Iterator[tuple[Site, Job]]:
    """The gang's pods exist, and its PodGroup is for the caller to put."""
    with site_of(nodes) as site:
        gang = Job(nodes // 5, GPUS_PER_NODE, _URGENT)
        site.api.put([*usual_load(site.nodes, 0 if preempting else nodes // 2), *gang.pending()])
        site.start(_KEEP_PLANS)
        site.wait_reported()
        yield site, gang


def planning(nodes: int) -> dict[str, float]:
    """One whole-node member for every 5 nodes, among 30 pods a node"""
    figures: dict[str, float] = {}
    for title, preempting in (("with room", False), ("with preemption", True)):
        with _about_to_plan(nodes, preempting) as (site, gang):
            site.api.writable.clear()
            in_core, cpu = site.planning_ms(), site.cpu_ms()
            site.api.put([gang])
            site.wait(lambda: site.api.counts["write of pods"], "the first write to a pod")
            figures[f"{title}: deciding, ms"] = site.planning_ms() - in_core
            site.api.writable.set()
            _clear_and_nominate(site, gang, preempting)
            figures[f"{title}: all CPU until the last nomination, ms"] = site.cpu_ms() - cpu
            figures[f"{title}: peak, MiB"] = site.peak_mib()
    # Apart, because a filter call does some of the deciding where the metric does not count it.
    with _about_to_plan(nodes, preempting=True) as (site, gang):
        with probing(site.muster.port, _lone_pod(site), figures, "filter during the preemption"):
            site.api.put([gang])
            _clear_and_nominate(site, gang, preempting=True)
        return figures


def _clear_and_nominate(site: Site, gang: Job, preempting: bool) -> None:
    counts, victims = site.api.counts, gang.size * GPUS_PER_NODE * preempting
    site.wait(lambda: counts["delete"] >= victims, "the victims to be deleted")
    site.remove_terminating()
    site.wait(lambda: counts["nominate"] >= gang.size, "the members to be nominated")
    if counts["delete"] != victims:
        raise AssertionError(f"{counts['delete']} pods were evicted where {victims} would do")


def slow_writes(nodes: int) -> dict[str, float]:
    """One gang of one-GPU pods that fills a tenth of the nodes, when each write takes 50 ms"""
    figures: dict[str, float] = {}
    with site_of(max(nodes // 10, 1)) as site:
        gang = Job(len(site.nodes) * GPUS_PER_NODE, 1)
        site.api.put([gang, *gang.pending()])
        lone = _lone_pod(site)
        site.start(_KEEP_PLANS)
        verbs = Verbs(site.muster.port)
        *others, last = (json.loads(pod.render(1)) for pod in gang.pending())
        cpu = site.cpu_ms()
        parked = [verbs.schedule(pod, site.names) for pod in others]
        site.api.write_seconds = _WRITE_SECONDS
        with probing(site.muster.port, lone, figures, "filter during the commit"):
            began = time.monotonic()
            parked.append(verbs.schedule(last, site.names))
            if errors := {call.error() for call in parked} - {""}:
                raise AssertionError(f"bind calls failed: {errors}")
            figures["last bind call to last answer, s"] = time.monotonic() - began
        figures["writes in flight at once"] = site.api.most_writes_at_once
        figures["CPU a member, those calls included, ms"] = (site.cpu_ms() - cpu) / gang.size
        figures["peak, MiB"] = site.peak_mib()
    return figures
