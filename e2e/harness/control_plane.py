"""etcd and kube-apiserver with Muster's manifests applied, and the components that join them."""

import functools
import json
import secrets
from collections.abc import Mapping
from pathlib import Path

from e2e.harness import paths, shipped
from e2e.harness.allocations import DEVICE_API
from e2e.harness.api import Api, Object
from e2e.harness.pki import Authority
from e2e.harness.view import COMPOSITES, GROUPS
from e2e.harness.waiting import wait_for
from e2e.harness.workspace import LOOPBACK, Command, Process, Workspace

MUSTER_NAMESPACE = shipped.NAMESPACE
_GROUP_OF_USER = {"admin": "system:masters", "system:kube-scheduler": "schedulers"}

Gates = Mapping[str, bool]


class ControlPlane:
    def __init__(
        self,
        workspace: Workspace,
        installed: bool = True,
        api_flags: Command = (),
        gates: Gates | None = None,
    ) -> None:
        """Every component gets `gates`."""
        self._gates = gates or {}
        self.workspace = workspace
        self.authority = Authority(workspace)
        self.serving = self.authority.issue_server()
        self.port = workspace.reserve_port()
        self._tokens = {user: secrets.token_hex(16) for user in _GROUP_OF_USER}
        self.admin_token = self._tokens["admin"]
        self.api = self.api_for(self._tokens["admin"])
        self._admin_kubeconfig = self.kubeconfig({"token": self._tokens["admin"]})
        self.default_scheduler_kubeconfig = self.kubeconfig(
            {"token": self._tokens["system:kube-scheduler"]}
        )
        self._api_flags = [*self._api_server_flags(self._start_etcd()), *api_flags]
        self.api_server = self.launch_api_server(self.port)
        self.api_server.wait_until(lambda: self.api.status_of("/readyz") == 200, "the API server")
        if installed:
            self.install_manifests()

    @functools.cached_property
    def scheduler_kubeconfig(self) -> Path:
        """Muster's kube-scheduler shares its pod, and so its service account."""
        return self.kubeconfig({"token": self.token()})

    def api_for(self, token: str, port: int = 0) -> Api:
        return Api(port or self.port, self.authority.certificate, token)

    def kubeconfig(self, user: Object, cluster: Object | None = None) -> Path:
        """`cluster` overrides the settings that lead to this API server."""
        ours = {
            "server": f"https://{LOOPBACK}:{self.port}",
            "certificate-authority": str(self.authority.certificate),
        }
        merged = {key: value for key, value in (ours | (cluster or {})).items() if value}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": merged}],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        return self.workspace.write("kubeconfig", json.dumps(config))

    def token(self, account: str = "muster", bound_to: Object | None = None) -> str:
        """A service account's token. Deleting the Secret `bound_to` revokes it."""
        spec: Object = {"expirationSeconds": 24 * 3600}
        if bound_to:
            name = bound_to["metadata"]["name"]
            spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Secret", "name": name}
        path = f"/api/v1/namespaces/{MUSTER_NAMESPACE}/serviceaccounts/{account}/token"
        return str(self.api.request("POST", path, {"spec": spec})["status"]["token"])

    @functools.cached_property
    def serves_devices(self) -> bool:
        return self.api.status_of(DEVICE_API) == 200

    def version(self) -> str:
        return str(self.api.get("/version")["gitVersion"])

    def kubectl(self, *arguments: str | Path) -> str:
        program = paths.kubernetes_program("kubectl")
        return self.workspace.output([program, "--kubeconfig", self._admin_kubeconfig, *arguments])

    def helm(self, *arguments: str | Path) -> str:
        where: Command = ["--kubeconfig", self._admin_kubeconfig, "--namespace", MUSTER_NAMESPACE]
        return self.workspace.output([paths.helm(), *where, *arguments])

    def install_manifests(self) -> None:
        self.kubectl("apply", "-k", paths.MANIFESTS)
        self.wait_installed()

    def wait_installed(self) -> None:
        as_muster = self.api_for(self.token())
        wait_for(
            lambda: as_muster.status_of(GROUPS) == as_muster.status_of(COMPOSITES) == 200,
            "the manifests to take effect",
        )

    def launch_api_server(self, port: int) -> Process:
        """One more on the same etcd. Does not wait for it to be ready."""
        program = paths.kubernetes_program("kube-apiserver")
        command: Command = [program, *self._serving_flags(port), *self._api_flags]
        return self.workspace.start("kube-apiserver", command)

    def start_scheduler(
        self, config: Object, launcher: Command = (), gates: Gates | None = None, wait: bool = True
    ) -> Process:
        file = self.workspace.write("scheduler.json", json.dumps(config))
        flags = shipped.arguments("kube-scheduler", ["--config", file, *self._gate_flags(gates)])
        return self._start_component("kube-scheduler", flags, launcher, wait)

    def start_controllers(self, *controllers: str) -> Process:
        flags = [
            f"--kubeconfig={self._admin_kubeconfig}",
            f"--controllers={','.join(controllers)}",
            "--leader-elect=false",
            *self._gate_flags(),
        ]
        return self._start_component("kube-controller-manager", flags)

    def _gate_flags(self, changed: Gates | None = None) -> list[str]:
        gates = {**self._gates, **(changed or {})}
        settings = ",".join(f"{gate}={str(on).lower()}" for gate, on in gates.items())
        return [f"--feature-gates={settings}"] if settings else []

    def _serving_flags(self, port: int) -> list[str]:
        return [
            f"--bind-address={LOOPBACK}",
            f"--secure-port={port}",
            f"--tls-cert-file={self.serving.certificate}",
            f"--tls-private-key-file={self.serving.key}",
        ]

    def _start_component(
        self, name: str, flags: Command, launcher: Command = (), wait: bool = True
    ) -> Process:
        port = self.workspace.reserve_port()
        command: Command = [
            *launcher,
            paths.kubernetes_program(name),
            *shipped.overridden(flags, self._serving_flags(port)),
        ]
        process = self.workspace.start(name, command)
        if not wait:
            return process
        probe = Api(port, self.authority.certificate, token="")
        # Only kube-scheduler has /readyz, and only from 1.31.
        process.wait_until(lambda: probe.status_of("/readyz") in (200, 404), f"{name} to be ready")
        return process

    def _start_etcd(self) -> str:
        clients, peers = (f"http://{LOOPBACK}:{self.workspace.reserve_port()}" for _ in range(2))
        flags = [
            f"--data-dir={self.workspace.new_path('etcd')}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ]
        self.workspace.start("etcd", [paths.kubernetes_program("etcd"), *flags])
        return clients

    def _api_server_flags(self, etcd_url: str) -> list[str]:
        users = "".join(
            f"{self._tokens[user]},{user},{user},{group}\n"
            for user, group in _GROUP_OF_USER.items()
        )
        signer = self.authority.issue_client("token-signer")
        return [
            f"--etcd-servers={etcd_url}",
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--authorization-mode=RBAC",
            f"--client-ca-file={self.authority.certificate}",
            f"--token-auth-file={self.workspace.write('tokens.csv', users)}",
            "--service-account-issuer=https://muster.invalid",
            f"--service-account-key-file={signer.certificate}",
            f"--service-account-signing-key-file={signer.key}",
            # Each of these waits for a controller that does not run here.
            "--disable-admission-plugins="
            "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            "--delete-collection-workers=4",
            *self._gate_flags(),
        ]
