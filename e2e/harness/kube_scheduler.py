"""The one kube-scheduler of a control plane."""

from e2e.harness.api import Object
from e2e.harness.control_plane import ControlPlane, Gates
from e2e.harness.workspace import Process


class KubeScheduler:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._settings: tuple[Object, Gates | None] | None = None
        self.process: Process | None = None

    def run(self, config: Object, gates: Gates | None = None) -> None:
        """Starts it, unless it is running with these settings already."""
        if (config, gates) != self._settings or not self.process or not self.process.running:
            self.kill()
            self.process = self._plane.start_scheduler(config, gates=gates)
            self._settings = (config, gates)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
