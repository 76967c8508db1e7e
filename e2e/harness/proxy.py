"""Stands between Muster and the API server, for faults that no real server shows on demand."""

import contextlib
import http.client
import json
import re
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from e2e.harness.api import Api, Object, hang_up
from e2e.harness.control_plane import ControlPlane
from e2e.harness.waiting import wait_for
from e2e.harness.workspace import LOOPBACK

_RELAYED_HEADERS = ("Accept", "Authorization", "Content-Type", "User-Agent")


def binding_of(pod_name: str) -> str:
    """The pattern for the Bindings of pods whose name matches."""
    return rf"^POST .*/pods/{pod_name}/binding"


def deletion_of(pod_name: str) -> str:
    return rf"^DELETE .*/pods/{pod_name}\b"


def read_of_pod(name: str) -> str:
    return rf"^GET .*/pods/{name}\b"


def read_of_group(name: str) -> str:
    return rf"^GET .*/podgroups/{name}\b"


def _status(code: int) -> Object:
    reason = "Expired" if code == 410 else http.HTTPStatus(code).phrase.replace(" ", "")
    failure = {"status": "Failure", "code": code, "reason": reason, "message": "injected fault"}
    return {"kind": "Status", "apiVersion": "v1", **failure}


@dataclass
class Fault:
    """Applies to requests whose "METHOD /path?query" matches `pattern`, until lifted."""

    pattern: str
    act: Callable[["_Exchange", "Fault"], None]
    times: int | None = None
    hits: int = 0
    deliver_held: bool = False
    lifted: threading.Event = field(default_factory=threading.Event)

    def wait_hit(self, count: int = 1) -> None:
        wait_for(lambda: self.hits >= count, f"{count} request(s) like {self.pattern}")

    def lift(self) -> None:
        """Ends the fault. What it held goes on its way."""
        self.deliver_held = True
        self.lifted.set()

    def discard(self) -> None:
        """Ends the fault. What it held never arrives."""
        self.lifted.set()

    def claim(self, request: str) -> bool:
        if self.lifted.is_set() or self.hits == self.times or not re.search(self.pattern, request):
            return False
        self.hits += 1
        return True


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "FaultProxy"
    path = ""
    dead = False

    def handle(self) -> None:
        self._upstream = self.server.upstream.connect()
        peer_left = contextlib.suppress(OSError, http.client.HTTPException)
        with contextlib.closing(self._upstream), self.server.tracking(self), peer_left:
            with peer_left:
                super().handle()
            while self.dead and self.connection.recv(4096):
                pass

    def log_message(self, *_: object) -> None:
        pass

    def _serve(self) -> None:
        self._body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault_for(f"{self.command} {self.path}")
        self._stop_if_dead()
        if fault:
            fault.act(self, fault)
        else:
            self.relay()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def forward(self) -> http.client.HTTPResponse:
        headers = {name: self.headers[name] for name in _RELAYED_HEADERS if name in self.headers}
        path, body = self.server.translate_request(self.path, self._body)
        self._upstream.request(self.command, path, body or None, headers)
        return self._upstream.getresponse()

    def relay(self) -> None:
        reply = self.forward()
        if reply.status != 200 or "watch=" not in self.path:
            body = self.server.translate_reply(self.path, reply.read())
            self.reply(reply.status, body)
            self.server.on_delivery(self.path, body)
            return
        self._stop_if_dead()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while data := self.server.read_events(reply):
            if not self.server.may_stream(self.path):
                self.cut()
                return
            self._stop_if_dead()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.server.on_delivery(self.path, data)
        self._stop_if_dead()
        self.wfile.write(b"0\r\n\r\n")

    def reply(self, status: int, body: bytes, retry_after: int | None = None) -> None:
        self._stop_if_dead()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if retry_after:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(body)

    def cut(self) -> None:
        hang_up(self.connection)
        hang_up(self._upstream.sock)

    def die(self) -> None:
        self.dead = True
        hang_up(self._upstream.sock)

    def is_abandoned(self) -> bool:
        """A caller that awaits its reply sends nothing, except to hang up."""
        return bool(select.select([self.connection], [], [], 0)[0])

    def _stop_if_dead(self) -> None:
        if self.dead:
            raise ConnectionAbortedError


class FaultProxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, plane: ControlPlane, upstream: Api | None = None) -> None:
        super().__init__((LOOPBACK, 0), _Exchange)
        self.plane = plane
        self.upstream = upstream or plane.api
        self.url = f"https://{LOOPBACK}:{self.server_port}"
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(plane.serving.certificate, plane.serving.key)
        self._lock = threading.Lock()
        self._faults: list[Fault] = []
        self._stalls: list[Fault] = []
        self._exchanges: set[_Exchange] = set()
        self._requests: list[tuple[float, str]] = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def fail(
        self, pattern: str, status: int, times: int | None = None, retry_after: int | None = None
    ) -> Fault:
        body = json.dumps(_status(status)).encode()
        return self._add(pattern, lambda call, _: call.reply(status, body, retry_after), times)

    def answer(self, pattern: str, body: str) -> Fault:
        return self._add(pattern, lambda call, _: call.reply(200, body.encode()), times=None)

    def fail_in_stream(self, pattern: str, status: int) -> Fault:
        """Answers one watch with 200, and the failure as its only event."""
        event = json.dumps({"type": "ERROR", "object": _status(status)}).encode() + b"\n"
        return self._add(pattern, lambda call, _: call.reply(200, event), times=1)

    def lose_reply(self, pattern: str) -> Fault:
        """One request takes effect, and its sender hears nothing."""

        def act(call: _Exchange, _: Fault) -> None:
            call.forward().read()
            call.cut()

        return self._add(pattern, act, times=1)

    def fail_after_effect(self, pattern: str, status: int) -> Fault:
        """Requests take effect, and their senders hear that they failed."""

        def act(call: _Exchange, _: Fault) -> None:
            call.forward().read()
            call.reply(status, json.dumps(_status(status)).encode())

        return self._add(pattern, act, times=None)

    def hold(self, pattern: str, outlasts_sender: bool = True) -> Fault:
        def act(call: _Exchange, fault: Fault) -> None:
            fault.lifted.wait()
            if fault.deliver_held and (outlasts_sender or not call.is_abandoned()):
                call.relay()
            else:
                call.cut()

        return self._add(pattern, act, times=None)

    def stall_watch(self, resource: str) -> Fault:
        """Keeps back the events of open watches too."""
        stall = Fault(rf"/{resource}\?", lambda *_: None)
        self._stalls.append(stall)
        return stall

    def cut_watches(self, resource: str) -> None:
        for exchange in list(self._exchanges):
            if re.search(rf"/{resource}\?.*watch=", exchange.path) and not exchange.dead:
                exchange.cut()

    def silence(self, pattern: str) -> int:
        """The connections whose latest path matches stay open, and never carry anything again.

        Returns how many there are. New connections work.
        """
        chosen = [e for e in list(self._exchanges) if re.search(pattern, e.path) and not e.dead]
        for exchange in chosen:
            exchange.die()
        return len(chosen)

    def arrivals(self, pattern: str) -> list[float]:
        """When each matching request came, on the monotonic clock."""
        return [at for at, request in list(self._requests) if re.search(pattern, request)]

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for fault in self._faults + self._stalls:
            fault.discard()
        for exchange in list(self._exchanges):
            exchange.cut()

    # A subclass may change what passes through.

    def translate_request(self, path: str, body: bytes) -> tuple[str, bytes]:
        return path, body

    def translate_reply(self, _path: str, body: bytes, /) -> bytes:
        return body

    def read_events(self, reply: http.client.HTTPResponse) -> bytes:
        return reply.read1()

    def on_delivery(self, _path: str, _data: bytes, /) -> None:
        """A reply of the API server, or a piece of a watch, has been passed on."""

    # The rest is for the server and its exchanges.

    def get_request(self) -> tuple[socket.socket, object]:
        connection, peer = self.socket.accept()
        return self._tls.wrap_socket(connection, True, do_handshake_on_connect=False), peer

    @contextlib.contextmanager
    def tracking(self, exchange: _Exchange) -> Iterator[None]:
        self._exchanges.add(exchange)
        try:
            yield
        finally:
            self._exchanges.remove(exchange)

    def fault_for(self, request: str) -> Fault | None:
        with self._lock:
            self._requests.append((time.monotonic(), request))
            return next((fault for fault in self._faults if fault.claim(request)), None)

    def may_stream(self, path: str) -> bool:
        """Blocks while the watch is stalled."""
        for stall in list(self._stalls):
            if stall.claim(path) and stall.lifted.wait() and not stall.deliver_held:
                return False
        return True

    def _add(
        self, pattern: str, act: Callable[[_Exchange, Fault], None], times: int | None
    ) -> Fault:
        self._faults.append(Fault(pattern, act, times))
        return self._faults[-1]
