"""One workload through one freshly started scheduler, timed from outside."""

import contextlib
import enum
import statistics
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from e2e.bench.workloads import GPUS_PER_NODE, NAMESPACE, Workload, in_namespace
from e2e.harness import objects
from e2e.harness.api import Object
from e2e.harness.cluster import Rig
from e2e.harness.objects import group_of, name_of, node_of
from e2e.harness.view import PODS, View, groups_in
from e2e.harness.waiting import PATIENCE_SECONDS, wait_for
from e2e.harness.workspace import Process

# The watch carries only bound pods, so that it costs every side the same.
BOUND_PODS = f"{PODS}?fieldSelector=spec.nodeName!="
SAMPLE_SETTING = "percentageOfNodesToScore"


class Side(enum.Enum):
    ALONE = "alone"
    # Shows how much of any difference is due only to the shipped size of the sample of nodes.
    SAME_SAMPLE = "alone, same sample"
    MUSTER = "with Muster"


@dataclass(frozen=True)
class Result:
    pods_per_second: float  # from the first creation to the last binding
    arrivals_per_second: float  # the most that pods_per_second could have been
    gang_start_ms: float  # from a gang's last creation to its last binding; the median gang
    nodes_used: int
    writes_per_pod: float  # to the API server, by anyone, the pod's creation included
    cpu_ms_per_pod: dict[str, float]  # by program
    muster_peak_mib: float | None


class Bench:
    def __init__(self, rig: Rig, nodes: int, clients: int, names_only: bool = True) -> None:
        self._rig = rig
        self._api = rig.plane.api
        self._clients = clients
        self._names_only = names_only
        self.create_all([objects.node(f"n{i}", gpu=GPUS_PER_NODE) for i in range(nodes)])

    def run(self, workload: Workload, side: Side) -> Result:
        with self.running(side) as programs:
            if side is Side.MUSTER:
                self._declare(workload.groups())
            return self._measure(workload, programs)

    @contextlib.contextmanager
    def running(self, side: Side) -> Iterator[dict[str, Process]]:
        """The side's programs, freshly started. Afterwards only the nodes are left."""
        with contextlib.ExitStack() as cleanup:
            programs = self._start(side, cleanup)
            self._warm_up()
            yield programs
        self._api.delete_all(groups_in(NAMESPACE))
        for resource in ("pods", "events"):
            self._api.delete_all(f"/api/v1/namespaces/{NAMESPACE}/{resource}")

    def _start(self, side: Side, cleanup: contextlib.ExitStack) -> dict[str, Process]:
        rig = self._rig
        programs = {"kube-apiserver": rig.plane.api_server}
        config = rig.stock_config
        if side is Side.SAME_SAMPLE:
            config[SAMPLE_SETTING] = rig.shipped_config[SAMPLE_SETTING]
        elif side is Side.MUSTER:
            config = rig.config_with_extender(nodeCacheCapable=self._names_only)
            kubeconfig = rig.plane.kubeconfig({"token": rig.plane.token()})
            rig.muster.launch(rig.muster.serve_command("--kubeconfig", kubeconfig))
            cleanup.callback(rig.muster.kill)
            rig.muster.wait_ready()
            programs["Muster"] = rig.muster.process
        programs["kube-scheduler"] = rig.plane.start_scheduler(config)
        cleanup.callback(programs["kube-scheduler"].kill)
        return programs

    def _warm_up(self) -> None:
        """Keeps the end of the scheduler's start out of the measurement."""
        pod = self._api.create(in_namespace(objects.pod("warm-up")))
        wait_for(lambda: self._api.items(BOUND_PODS), "a first pod to be bound")
        self._api.delete(pod)

    def _declare(self, groups: Sequence[Object]) -> None:
        def all_seen() -> bool:
            return all("status" in group for group in self._api.items(groups_in(NAMESPACE)))

        self.create_all(groups)
        wait_for(all_seen, "Muster to see the groups")

    def create_all(self, wanted: Sequence[Object]) -> dict[str, float]:
        """Returns when each name was submitted."""

        def create(obj: Object) -> tuple[str, float]:
            submitted = time.monotonic()
            return name_of(self._api.create(obj)), submitted

        with ThreadPoolExecutor(self._clients) as pool:
            return dict(pool.map(create, wanted))

    def _measure(self, workload: Workload, programs: dict[str, Process]) -> Result:
        pods = workload.pods()
        bound_at: dict[str, float] = {}

        def note(_: Object | None, pod: Object | None) -> None:
            if pod and group_of(pod):
                bound_at.setdefault(name_of(pod), time.monotonic())

        with contextlib.closing(View(self._api, BOUND_PODS, note)) as view:
            writes_before = self._api.writes()
            cpu_before = {name: process.cpu_seconds() for name, process in programs.items()}
            created_at = self.create_all(pods)
            arrivals_ended = time.monotonic()
            wait_for(
                lambda: len(bound_at) == len(pods),
                lambda: f"{workload} to be bound; {len(view.all())} pods are",
                timeout=PATIENCE_SECONDS + len(pods) / 10,
            )
            cpu = {name: programs[name].cpu_seconds() - cpu_before[name] for name in programs}
            writes = self._api.writes() - writes_before

        pods_on = Counter(map(node_of, view.all()))
        if max(pods_on.values()) * workload.gpus_per_pod > GPUS_PER_NODE:
            raise AssertionError(f"{workload} overfilled the node {pods_on.most_common(1)[0][0]}")
        began = min(created_at.values())
        complete, started = (_last_of_each_gang(pods, at) for at in (created_at, bound_at))
        return Result(
            pods_per_second=len(pods) / (max(bound_at.values()) - began),
            arrivals_per_second=len(pods) / (arrivals_ended - began),
            gang_start_ms=1000 * statistics.median(started[g] - complete[g] for g in complete),
            nodes_used=len(pods_on),
            writes_per_pod=writes.total() / len(pods),
            cpu_ms_per_pod={name: 1000 * seconds / len(pods) for name, seconds in cpu.items()},
            muster_peak_mib=programs["Muster"].peak_memory_mib() if "Muster" in programs else None,
        )


def _last_of_each_gang(pods: Sequence[Object], times: dict[str, float]) -> dict[str, float]:
    in_order = sorted(pods, key=lambda pod: times[name_of(pod)])
    return {group_of(pod): times[name_of(pod)] for pod in in_order}
