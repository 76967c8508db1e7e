"""Makes the real API server look like one that serves the groups of scheduling.k8s.io.

Those objects are stored as custom resources of another API group, and a pod's link as an
annotation. Proxies translate for Muster: its API requests, and the calls of kube-scheduler.
"""

import contextlib
import http.client
import json
import re
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from e2e.harness import muster, shipped
from e2e.harness.api import Object
from e2e.harness.control_plane import ControlPlane
from e2e.harness.proxy import FaultProxy
from e2e.harness.waiting import wait_for
from e2e.harness.workspace import LOOPBACK

GROUP = "scheduling.k8s.io"
STORE = "native.example.invalid"
LINK = f"{STORE}/link"
_VERSIONS = {
    "PodGroup": ["v1beta1", "v1alpha3", "v1alpha2"],
    "CompositePodGroup": ["v1alpha3"],
    "Workload": ["v1alpha1"],
}


def _crd(kind: str) -> Object:
    plural = f"{kind.lower()}s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    common = {
        "served": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": anything},
    }
    versions = [{"name": v, "storage": v == _VERSIONS[kind][0], **common} for v in _VERSIONS[kind]]
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{STORE}"},
        "spec": {"group": STORE, "scope": "Namespaced", "names": names, "versions": versions},
    }


def _mirror_role(plane: ControlPlane, role: Object, account: str) -> None:
    """Grants in the store what `role` grants in the native API group, so that RBAC still counts."""
    rules = [rule | {"apiGroups": [STORE]} for rule in role["rules"] if GROUP in rule["apiGroups"]]
    name = f"{STORE}-{account}"
    plane.api.create(role | {"metadata": {"name": name}, "rules": rules})
    subject = f"--serviceaccount={shipped.NAMESPACE}:{account}"
    plane.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", subject)


@contextlib.contextmanager
def native_store(plane: ControlPlane, *accounts: str) -> Iterator[None]:
    """Each of the service accounts has a ClusterRole, as "ACCOUNT=ROLE"."""
    crds = [plane.api.create(_crd(kind)) for kind in _VERSIONS]
    for account, _, role in (entry.partition("=") for entry in accounts):
        path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}"
        _mirror_role(plane, plane.api.get(path), account)
    own = plane.api_for(plane.token())
    paths = [f"/apis/{STORE}/{v}/{kind.lower()}s" for kind in _VERSIONS for v in _VERSIONS[kind]]
    wait_for(lambda: all(own.status_of(path) == 200 for path in paths), "the store to be served")
    yield
    for crd in crds:
        plane.api.delete(crd)


def stored(obj: Object) -> Object:
    """What to create in the real server for a native object, or for a pod with a native link."""
    if obj["kind"] != "Pod":
        return obj | {"apiVersion": obj["apiVersion"].replace(GROUP, STORE)}
    spec = dict(obj["spec"])
    link = {key: spec.pop(key) for key in ("schedulingGroup", "workloadRef") if key in spec}
    annotations = obj["metadata"].get("annotations", {}) | {LINK: json.dumps(link)}
    return obj | {"metadata": obj["metadata"] | {"annotations": annotations}, "spec": spec}


def _restore(obj: Object) -> Object:
    if isinstance(obj.get("apiVersion"), str):
        obj["apiVersion"] = obj["apiVersion"].replace(STORE, GROUP)
    if "spec" in obj and LINK in obj.get("metadata", {}).get("annotations", {}):
        obj["spec"] |= json.loads(obj["metadata"]["annotations"].pop(LINK))
    return obj


def _restored(text: bytes) -> bytes:
    if STORE.encode() not in text:
        return text
    return json.dumps(json.loads(text, object_hook=_restore)).encode() + b"\n"


class NativeProxy(FaultProxy):
    """Serves `versions`, which may be changed at any time."""

    versions: tuple[str, ...] = ()

    def translate_request(self, path: str, body: bytes) -> tuple[str, bytes]:
        if "dryRun" in path and json.loads(body)["apiVersion"].startswith(("v1", GROUP)):
            body = json.dumps(stored(json.loads(body))).encode()
        asked = re.match(rf"/apis/{GROUP}/(\w+)", path)
        if asked and asked[1] in self.versions:
            path = path.replace(GROUP, STORE, 1)
        return path, body

    def translate_reply(self, path: str, body: bytes) -> bytes:
        if path != "/apis":
            return _restored(body)
        listed = json.loads(body)
        [group] = (group for group in listed["groups"] if group["name"] == GROUP)
        group["versions"] += [{"groupVersion": f"{GROUP}/{v}", "version": v} for v in self.versions]
        return json.dumps(listed).encode()

    def read_events(self, reply: http.client.HTTPResponse) -> bytes:
        return _restored(reply.readline())


class _Call(BaseHTTPRequestHandler):
    server: "VerbRelay"

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        body = _restored(self.rfile.read(int(self.headers["Content-Length"])))
        with contextlib.suppress(OSError, http.client.HTTPException):
            status, reply = muster.fetch(self.server.muster_port, "POST", self.path, body)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply.encode())


class VerbRelay(ThreadingHTTPServer):
    """Gives the pods in kube-scheduler's calls their link, as a newer one would."""

    request_queue_size = 256

    def __init__(self, muster_port: int) -> None:
        super().__init__((LOOPBACK, 0), _Call)
        self.muster_port = muster_port
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
