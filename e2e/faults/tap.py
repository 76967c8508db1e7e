"""The proxy of a run. It notes what passes, and can keep a write open for a fault to hit."""

import re
import threading
import time
from dataclasses import dataclass, field

from e2e.faults.history import History
from e2e.harness.api import Api
from e2e.harness.control_plane import ControlPlane
from e2e.harness.proxy import Fault, FaultProxy, binding_of


@dataclass
class Ambush:
    """Keeps back matching requests. Once lifted, they meet whatever faults there are by then."""

    pattern: str
    sprung: bool = False
    drops: bool = False  # they never arrive
    lifted: threading.Event = field(default_factory=threading.Event)

    def catches(self, request: str) -> bool:
        return not self.lifted.is_set() and bool(re.search(self.pattern, request))


class Tap(FaultProxy):
    def __init__(self, plane: ControlPlane, upstream: Api, history: History) -> None:
        self.unauthorized = 0
        self._history = history
        self._ambush: Ambush | None = None
        self._stream = threading.local()
        super().__init__(plane, upstream)

    def ambush(self, pattern: str) -> Ambush:
        self._ambush = Ambush(pattern)
        return self._ambush

    def fault_for(self, request: str) -> Fault | None:
        if binding := re.search(binding_of("([^/]+)"), request):
            self._history.bindings_sent[binding[1]].append(time.monotonic())
        if (ambush := self._ambush) and ambush.catches(request):
            ambush.sprung = True
            ambush.lifted.wait()
            if ambush.drops:
                return Fault(ambush.pattern, lambda call, _: call.cut())
        return super().fault_for(request)

    def on_delivery(self, path: str, data: bytes, /) -> None:
        self.unauthorized += b'"reason":"Unauthorized"' in data
        if not path.startswith("/api/v1/pods?"):
            return
        # A list states its own version first. An event may come in pieces.
        if versions := re.findall(rb'"resourceVersion":"(\d+)"', data):
            self._stream.version = int(versions[-1 if "watch=" in path else 0])
        if data.endswith(b"\n"):
            self._history.shown.append((time.monotonic(), getattr(self._stream, "version", 0)))

    def close(self) -> None:
        if self._ambush:
            self._ambush.lifted.set()
        super().close()
