"""Asks kube-scheduler and Muster about every probe. Answers are by the probe's name."""

import functools
import http.server
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from e2e.differential.stage import Stage
from e2e.harness import objects, paths
from e2e.harness.api import Object
from e2e.harness.asking import ANSWER_IS_NO, asker_token, token_with_role
from e2e.harness.cluster import Rig
from e2e.harness.control_plane import ControlPlane
from e2e.harness.objects import name_of
from e2e.harness.workspace import LOOPBACK, Command

Offers = dict[str, set[str]]
_MOST_ARGUMENTS = 64
_UNFILTERED = "unfiltered"


@contextmanager
def _recording_extender(offers: Offers) -> Iterator[str]:
    """Yields its URL. It refuses every node, so the cluster stays as it is."""

    class Filter(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            offers[name_of(call["Pod"])] = set(call["NodeNames"])
            refusals = dict.fromkeys(call["NodeNames"], "recorded")
            reply = json.dumps({"NodeNames": [], "FailedAndUnresolvableNodes": refusals}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def handle(self) -> None:
            with suppress(ConnectionError):  # kube-scheduler is killed
                super().handle()

        def log_request(self, code: int | str = "", size: int | str = "") -> None:
            pass

    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Filter) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


@functools.cache
def _read_only_kubeconfig(plane: ControlPlane) -> Path:
    """Writing each refusal and its event would take most of the test's time."""
    role = "reads-everything"
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}]
    kind: Object = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    plane.api.create(kind | {"metadata": {"name": role}, "rules": rules})
    return plane.kubeconfig({"token": token_with_role(plane, role, role)})


def _config(rig: Rig, url: str) -> Object:
    """Below 100 nodes it looks at them all. Preemption is left out only to save time."""
    none = {"disabled": [{"name": "*"}]}
    connection = {"kubeconfig": str(_read_only_kubeconfig(rig.plane)), "qps": 10**4, "burst": 10**4}
    return rig.stock_config | {
        "clientConnection": connection,
        "profiles": [
            {"schedulerName": "muster", "plugins": {"postFilter": none}},
            {"schedulerName": _UNFILTERED, "plugins": {"filter": none, "postFilter": none}},
        ],
        "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}],
    }


def add_lowest_class(stage: Stage) -> None:
    kind: Object = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    stage.add(kind | {"metadata": {"name": stage.global_name("lowest")}, "value": -1})


def ask_kube_scheduler(rig: Rig, stage: Stage) -> Offers:
    """A fresh one tries every pod, by priority. It makes no call for a pod that has no node."""
    offers: Offers = {name_of(probe): set() for probe in stage.probes}
    last = objects.pod(
        stage.new_name("last"), scheduler=_UNFILTERED, priority_class=stage.global_name("lowest")
    )
    last["metadata"]["namespace"] = stage.namespaces[0]
    last = stage.add(last)
    stage.wait_cached(last)
    with _recording_extender(offers) as url:
        rig.scheduler.run(_config(rig, url))
        try:
            assert rig.scheduler.process
            rig.scheduler.process.wait_until(lambda: name_of(last) in offers, "every probe's turn")
        finally:
            rig.scheduler.kill()
    stage.api.delete(last)
    return {name_of(probe): offers[name_of(probe)] for probe in stage.probes}


def _shapes_from(plane: ControlPlane, *arguments: str, stdin: str = "") -> dict[str, Object]:
    kubeconfig = plane.kubeconfig({"token": asker_token(plane)})
    flags: Command = ["--show-nodes", "--output=json", "--kubeconfig", kubeconfig]
    result = plane.workspace.run([paths.MUSTER, *arguments, *flags], stdin)
    assert result.returncode in (0, ANSWER_IS_NO), result.stderr
    return {item["name"]: item["shapes"][0] for item in json.loads(result.stdout)["items"]}


def ask_muster(rig: Rig, stage: Stage) -> dict[str, Object]:
    """Each probe's shape. `fit` takes them all at once, but as new pods, which own nothing."""
    others = [probe for probe in stage.probes if probe not in stage.owners]
    stream = "".join(map(json.dumps, others))
    fit = ("fit", "-f", "-", "--admission=local")
    shapes = _shapes_from(rig.plane, *fit, stdin=stream) if others else {}
    for namespace in stage.namespaces:
        pods = [
            f"pod/{name_of(p)}" for p in stage.owners if p["metadata"]["namespace"] == namespace
        ]
        for first in range(0, len(pods), _MOST_ARGUMENTS):
            batch = pods[first : first + _MOST_ARGUMENTS]
            shapes |= _shapes_from(rig.plane, "explain", *batch, "-n", namespace)
    return shapes
