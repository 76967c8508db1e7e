"""What a run breaks.

Muster and kube-scheduler use an API server of their own. The workload and the checks use another on
the same etcd, so they miss no event and go on while the first is down.
"""

import contextlib
import itertools
import random
import time
from typing import Self

from e2e.faults import timeouts
from e2e.faults.history import NEVER, History
from e2e.faults.jobs import GPUS_PER_NODE, NODES
from e2e.faults.tap import Tap
from e2e.faults.workload import Workload
from e2e.harness.api import Api, Object
from e2e.harness.cluster import Cluster
from e2e.harness.control_plane import MUSTER_NAMESPACE
from e2e.harness.objects import RACK
from e2e.harness.workspace import LOOPBACK


class Scene:
    """The nodes and the workload, and the record of what becomes of them."""

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self.cluster = cluster
        self.history = History()
        self.workload = Workload(cluster, self.history, random.Random(f"workload {seed}"))
        # Deadlines and deletions are judged here, with regard to faults.
        cluster.promises.longest_partly_bound_seconds = NEVER
        cluster.pods.listen_first(self._on_pod)
        for node in NODES:
            self._add_node(node)

    def present_nodes(self) -> list[str]:
        return [node for node in NODES if node not in self.history.away_since]

    def restore_node(self, node: str) -> None:
        self._add_node(node)
        self.history.absences.append((node, self.history.away_since.pop(node), time.monotonic()))

    def _add_node(self, node: str) -> None:
        self.cluster.add_node(node, gpu=GPUS_PER_NODE, labels={RACK: node[0]})

    def _on_pod(self, before: Object | None, after: Object | None) -> None:
        if after and not before:
            self.cluster.promises.allow_deletion(after)
        self.history.on_pod(before, after)


class Testbed(Scene):
    """A child dies with the thread that started it, so use this from one thread."""

    __test__ = False

    def __init__(self, cluster: Cluster, seed: int, log_level: str = "info") -> None:
        self._plane, workspace = cluster.plane, cluster.plane.workspace
        self._log_level = log_level
        self._port = workspace.reserve_port()
        self._cleanup = contextlib.ExitStack()
        cluster.rig.scheduler.kill()
        self.launch_api_server()
        super().__init__(cluster, seed)
        self._admin = self.api_as(self._plane.admin_token)
        self.proxy = Tap(self._plane, self._admin, self.history)
        self._cleanup.callback(self.proxy.close)
        self._secret_names = (f"{cluster.namespace}-token-{n}" for n in itertools.count())
        self._token_file = workspace.new_path("token")
        self.issue_token()
        user, route = {"tokenFile": str(self._token_file)}, {"server": self.proxy.url}
        self._kubeconfig = self._plane.kubeconfig(user, route)

    def __enter__(self) -> Self:
        with self._cleanup as cleanup:
            self.api_server.wait_until(self.api_server_is_ready, "the second API server")
            self.launch_muster()
            self.launch_scheduler(wait=True)
            self.cluster.muster.wait_ready()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def api_as(self, token: str) -> Api:
        return self._plane.api_for(token, self._port)

    def launch_api_server(self) -> None:
        self.api_server = self._plane.launch_api_server(self._port)
        self._cleanup.callback(self.api_server.kill)

    def api_server_is_ready(self) -> bool:
        return self._admin.status_of("/readyz") == 200

    def muster_is_ready(self) -> bool:
        return self.cluster.muster.get("/readyz")[0] == 200

    def launch_muster(self) -> None:
        flags = [*timeouts.FLAGS, f"--log-level={self._log_level}"]
        self.cluster.launch_muster(self._kubeconfig, *flags)

    def launch_scheduler(self, wait: bool = False) -> None:
        route = {"server": f"https://{LOOPBACK}:{self._port}"}
        kubeconfig = self._plane.kubeconfig({"token": self._plane.token()}, route)
        config = self.cluster.rig.shipped_config
        connection = config["clientConnection"] | {"kubeconfig": str(kubeconfig)}
        config = config | {"clientConnection": connection}
        self.scheduler = self._plane.start_scheduler(config, wait=wait)
        self._cleanup.callback(self.scheduler.kill)

    def issue_token(self) -> None:
        """Gives Muster a new one, which is valid as long as `secret` exists."""
        metadata = {"name": next(self._secret_names)}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
        self.secret = self.cluster.create(secret, MUSTER_NAMESPACE)
        self.token = self._plane.token(bound_to=self.secret)
        self._plane.workspace.write("token", self.token).replace(self._token_file)
