"""One Muster on one synthetic cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from e2e.bench.scale.api_server import ApiServer
from e2e.bench.scale.records import GPUS_PER_NODE, Job, Node, Pod, Record
from e2e.harness.muster import Muster
from e2e.harness.waiting import wait_for
from e2e.harness.workspace import Workspace

PODS_PER_NODE = 30
GANG_SIZE = 8
_PATIENCE_SECONDS = 600


def running(job: Job, nodes: Sequence[Node], each: int = 1) -> list[Record]:
    """The job's PodGroup if it has one, and `each` pods on each of the nodes."""
    scheduler = "muster" if job.size else "default-scheduler"
    hosts = [node.name for node in nodes for _ in range(each)]
    pods = [Pod(job, rank, host, scheduler) for rank, host in enumerate(hosts)]
    return [job, *pods] if job.size else [*pods]


def usual_load(nodes: Sequence[Node], idle: int = 0) -> list[Record]:
    """30 pods a node. On all but `idle` nodes, 8 of them are a gang that takes all the GPUs."""
    load = []
    for number, node in enumerate(nodes):
        members = GANG_SIZE * (number >= idle)
        if members:
            load += running(Job(GANG_SIZE, GPUS_PER_NODE // GANG_SIZE), [node], members)
        load += running(Job(), [node], PODS_PER_NODE - members)
    return load


class Site:
    def __init__(self, workspace: Workspace, api: ApiServer, nodes: int) -> None:
        self._workspace = workspace
        self.api = api
        self.muster = Muster(workspace)
        self.nodes = [Node(number) for number in range(nodes)]
        self.names = [node.name for node in self.nodes]
        api.put(self.nodes)

    def start(self, *flags: str) -> None:
        kubeconfig = self._workspace.write("kubeconfig", self.api.kubeconfig())
        self.muster.launch(self.muster.serve_command("--kubeconfig", kubeconfig, *flags))
        self.wait(lambda: self.muster.get("/readyz")[0] == 200, "Muster to be ready")

    def wait(self, condition: Callable[[], object], what: str) -> None:
        process = self.muster.process
        wait_for(
            lambda: not process.running or condition(),
            lambda: f"{what}:\n{process.log_tail()}",
            _PATIENCE_SECONDS,
        )
        if not process.running:
            raise ChildProcessError(f"Muster ended:\n{process.log_tail()}")

    def wait_reported(self) -> None:
        """Waits until each PodGroup has had its status written, which would disturb a timing."""
        groups = len(self.api.collections["podgroups"].stored)
        self.wait(lambda: self.api.counts["write of podgroups"] >= groups, "the groups' status")

    def catch_up(self) -> None:
        """Waits until Muster has read all events of pods so far, by markers that come last."""
        markers = running(Job(), self.nodes[:1], each=100)
        stored = self.api.collections["pods"].stored
        for change in (self.api.put, self.api.remove):
            change(markers)
            self.wait(lambda: self.muster.metric("muster_pods") == len(stored), "the markers")

    def remove_terminating(self) -> None:
        self.api.remove(pod for pod in self.api.pods() if pod.terminating)

    def cpu_ms(self) -> float:
        return 1000 * self.muster.process.cpu_seconds()

    def planning_ms(self) -> float:
        return 1000 * self.muster.metric("muster_planning_duration_seconds_sum")

    def resident_mib(self) -> float:
        return self.muster.metric("muster_process_resident_memory_bytes") / 2**20

    def peak_mib(self) -> float:
        return self.muster.process.peak_memory_mib()


@contextlib.contextmanager
def site_of(nodes: int) -> Iterator[Site]:
    with contextlib.closing(ApiServer()) as api, Workspace() as workspace:
        yield Site(workspace, api, nodes)
