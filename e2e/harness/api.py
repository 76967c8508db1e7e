"""A small client for the Kubernetes API, with one kept-alive connection per thread."""

import contextlib
import http.client
import json
import re
import socket
import ssl
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from e2e.harness.workspace import LOOPBACK

Object = dict[str, Any]

_PATCH_TYPES: dict[type, str] = {
    dict: "application/merge-patch+json",
    list: "application/json-patch+json",
}


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def _plural(kind: str) -> str:
    word = kind.lower()
    return f"{word}es" if word.endswith("s") else re.sub("y$", "ie", word) + "s"


def collection_path(obj: Object) -> str:
    version, kind = obj["apiVersion"], obj["kind"]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    namespace = obj["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{root}{scope}/{_plural(kind)}"


def object_path(obj: Object) -> str:
    return f"{collection_path(obj)}/{obj['metadata']['name']}"


def items_of(listed: Object) -> list[Object]:
    """A list's items, each with the kind that the server states only once."""
    kind = {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")}
    return [kind | item for item in listed["items"]]


def hang_up(connection: socket.socket | None) -> None:
    """Ends a connection that another thread may be reading."""
    if connection:
        with contextlib.suppress(OSError):
            # Not SSLSocket's own, which would pull the TLS state from under that thread.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Watch:
    """The events of one watch request. It ends when closed, or when the server ends it."""

    def __init__(self, connection: http.client.HTTPConnection) -> None:
        self._connection = connection
        self._reply = connection.getresponse()
        if self._reply.status != 200:
            raise ApiError(self._reply.status, self._reply.read().decode())

    def __iter__(self) -> Iterator[Object]:
        hung_up = contextlib.suppress(OSError, http.client.HTTPException)
        with contextlib.closing(self._connection), hung_up:
            while (line := self._reply.readline()).endswith(b"\n"):
                yield json.loads(line)

    def close(self) -> None:
        hang_up(self._connection.sock)


class Api:
    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._thread = threading.local()

    def connect(self, timeout: float | None = None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(LOOPBACK, self._port, timeout=timeout, context=self._tls)

    def _exchange(self, method: str, path: str, body: object) -> tuple[int, bytes]:
        if not hasattr(self._thread, "connection"):
            self._thread.connection = self.connect(timeout=120)
        connection = self._thread.connection
        media_type = _PATCH_TYPES[type(body)] if method == "PATCH" else "application/json"
        payload = None if body is None else json.dumps(body).encode()
        try:
            connection.request(method, path, payload, {**self._headers, "Content-Type": media_type})
            reply = connection.getresponse()
            return reply.status, reply.read()
        except BaseException:
            connection.close()
            raise

    def request(self, method: str, path: str, body: object = None) -> Object:
        try:
            status, reply = self._exchange(method, path, body)
        except (ConnectionError, ssl.SSLEOFError):  # the server closes idle connections
            status, reply = self._exchange(method, path, body)
        if status >= 300:
            raise ApiError(status, reply.decode())
        decoded: Object = json.loads(reply)
        return decoded

    def status_of(self, path: str) -> int | None:
        """The HTTP status of a GET, or None while nothing listens."""
        try:
            return self._exchange("GET", path, None)[0]
        except OSError:
            return None

    def get(self, path: str) -> Object:
        return self.request("GET", path)

    def writes(self) -> Counter[str]:
        """How many the server has been asked for so far, by verb and resource."""
        counted: Counter[str] = Counter()
        for line in self._exchange("GET", "/metrics", None)[1].decode().splitlines():
            if line.startswith("apiserver_request_total{"):
                labels = dict(re.findall(r'(\w+)="([^"]*)"', line))
                what = f"{labels['verb']} {labels['resource']}/{labels['subresource']}".rstrip("/")
                if labels["verb"] not in ("GET", "LIST", "WATCH") and "leases" not in what:
                    counted[what] += int(float(line.rpartition(" ")[2]))
        return counted

    def items(self, collection: str) -> list[Object]:
        return items_of(self.get(collection))

    def accepts(self, method: str, path: str, body: object) -> bool:
        return self._exchange(method, path, body)[0] < 300

    def create(self, obj: Object) -> Object:
        return self.request("POST", collection_path(obj), obj)

    def patch(self, obj: Object, change: Object | list[Object], subresource: str = "") -> Object:
        """A mapping is a merge patch, a list a JSON patch."""
        return self.request("PATCH", f"{object_path(obj)}/{subresource}".rstrip("/"), change)

    def delete(self, obj: Object, grace_seconds: int | None = 0) -> None:
        options = {
            "gracePeriodSeconds": grace_seconds,
            "preconditions": {"uid": obj["metadata"]["uid"]},
            "propagationPolicy": "Background",
        }
        self.request("DELETE", object_path(obj), options)

    def delete_all(self, collection: str) -> None:
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        self.request("DELETE", collection, options)

    def watch(self, collection: str, version: str) -> Watch:
        connection = self.connect()
        separator = "&" if "?" in collection else "?"
        path = f"{collection}{separator}watch=true&resourceVersion={version}"
        connection.request("GET", path, headers=self._headers)
        return Watch(connection)
