"""`muster serve` as a child process."""

import contextlib
import http.client
import json
import re
from collections.abc import Mapping
from pathlib import Path

from e2e.harness import paths, shipped
from e2e.harness.api import Object
from e2e.harness.waiting import PATIENCE_SECONDS
from e2e.harness.workspace import LOOPBACK, Command, Process, Workspace


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE_SECONDS)


def fetch(port: int, method: str, path: str, body: bytes | None = None) -> tuple[int, str]:
    with contextlib.closing(connect(port)) as connection:
        connection.request(method, path, body)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


class Muster:
    """Keeps its ports from one start to the next, so that kube-scheduler finds it again."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.port = workspace.reserve_port()
        self.status_port = workspace.reserve_port()
        self.runs: list[Process] = []

    @property
    def process(self) -> Process:
        return self.runs[-1]

    @property
    def running(self) -> bool:
        return bool(self.runs) and self.process.running

    def scheduler_config(self, kubeconfig: Path) -> Object:
        """The chart's file, pointed at this Muster."""
        config_map = shipped.only(shipped.objects(), "ConfigMap")
        return shipped.scheduler_config(config_map, f"http://{LOOPBACK}:{self.port}", kubeconfig)

    def serve_command(self, *flags: str | Path) -> Command:
        own = [f"--listen={LOOPBACK}:{self.port}", f"--status-listen={LOOPBACK}:{self.status_port}"]
        return [paths.MUSTER, *shipped.arguments("muster", shipped.overridden(own, flags))]

    def launch(self, command: Command, environment: Mapping[str, str] | None = None) -> None:
        """Returns once the status port answers, ready or not."""
        self.runs.append(self._workspace.start("muster", command, environment))
        self.process.wait_until(self._listens, "Muster to listen")

    def wait_ready(self) -> None:
        self.process.wait_until(lambda: self.get("/readyz")[0] == 200, "Muster to be ready")

    def wait_unready(self, cause: str) -> None:
        """Waits until /readyz fails with a text that matches `cause`."""

        def names_cause() -> bool:
            status, text = self.get("/readyz")
            return status == 503 and bool(re.search(cause, text))

        self.process.wait_until(names_cause, f"/readyz to say {cause!r}")

    def kill(self) -> None:
        self.process.kill()

    def get(self, path: str) -> tuple[int, str]:
        return fetch(self.status_port, "GET", path)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels. There must be one."""
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics")[1], re.MULTILINE)
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        values = [float(value) for found, value in series if all(w in found for w in wanted)]
        if not values:
            raise LookupError(f"/metrics has no {name} with {labels}")
        return sum(values)

    def writes(self) -> float:
        """Requests to the API server, other than reads."""
        pattern = r'^muster_api_requests_total\{method="(?!GET).*\} (\S+)$'
        return sum(map(float, re.findall(pattern, self.get("/metrics")[1], re.MULTILINE)))

    def parked(self) -> float:
        return self.metric("muster_parked_binds")

    def held(self) -> float:
        return self.metric("muster_held_pods")

    def records(self, message: str) -> list[Object]:
        """What this run has logged under that message."""
        logged = map(json.loads, self.process.log().splitlines())
        return [record for record in logged if record["msg"] == message]

    def _listens(self) -> bool:
        try:
            return self.get("/healthz")[0] == 200
        except ConnectionError:
            return False
