"""A synthetic API server: lists and watches of records, and the few writes that Muster makes.

It checks nothing and keeps no status. It is for sizes and delays that a real one cannot give.
"""

import contextlib
import dataclasses
import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from e2e.bench.scale.records import Job, Node, Pod, Record
from e2e.harness.api import Object
from e2e.harness.workspace import LOOPBACK

_RESOURCES: dict[type, str] = {Node: "nodes", Pod: "pods", Job: "podgroups"}
_EXPIRED = b'{"type":"ERROR","object":{"kind":"Status","code":410,"message":"expired"}}\n'
_EVENTS_AT_ONCE = 50


class Collection:
    """An object's version is the length of the history once it was written."""

    def __init__(self) -> None:
        self.stored: dict[str, tuple[Record, int]] = {}
        self.history: list[tuple[bytes, Record] | None] = [None]  # None ends the watches
        self.listing: list[tuple[Record, int]] = []
        self.listed_at = 0


class ApiServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.collections: defaultdict[str, Collection] = defaultdict(Collection)
        self.changed = threading.Condition()
        self.closed = False
        self.write_seconds = 0.0
        self.writes_in_flight = self.most_writes_at_once = 0
        self.writable = threading.Event()
        self.writable.set()
        # By "bind", "delete", "nominate", "patch" and "watch", which are about pods; by
        # "write of RESOURCE" and "binding", counted on arrival; and by "other".
        self.counts: Counter[str] = Counter()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        self.writable.set()
        self.shutdown()
        self.server_close()

    def kubeconfig(self) -> str:
        cluster = {"name": "only", "cluster": {"server": f"http://{LOOPBACK}:{self.server_port}"}}
        context = {"name": "only", "context": {"cluster": "only"}}
        return json.dumps({"clusters": [cluster], "contexts": [context], "current-context": "only"})

    def put(self, records: Iterable[Record]) -> None:
        self._record(b"MODIFIED", records)

    def remove(self, records: Iterable[Record]) -> None:
        self._record(b"DELETED", records)

    def pods(self) -> list[Pod]:
        with self.changed:
            stored = self.collections["pods"].stored.values()
            return [record for record, _ in stored if isinstance(record, Pod)]

    def expire_watch_of_pods(self) -> None:
        with self.changed:
            self.collections["pods"].history.append(None)
            self.changed.notify_all()

    def count(self, what: str) -> None:
        with self.changed:
            self.counts[what] += 1

    def delay_write(self) -> None:
        with self.changed:
            self.writes_in_flight += 1
            self.most_writes_at_once = max(self.most_writes_at_once, self.writes_in_flight)
        self.writable.wait()
        time.sleep(self.write_seconds)
        with self.changed:
            self.writes_in_flight -= 1

    def _record(self, event: bytes, records: Iterable[Record]) -> None:
        with self.changed:
            for record in records:
                collection = self.collections[_RESOURCES[type(record)]]
                collection.history.append((event, record))
                collection.stored[record.name] = (record, len(collection.history))
                if event == b"DELETED":
                    del collection.stored[record.name]
            self.changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ApiServer

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        resource, name, _ = self._target()
        collection = self.server.collections[resource]
        if not resource:
            self._reply(b'{"groups":[],"minor":"34"}')
        elif name:
            self._reply_with(collection, name)
        elif "watch" in query:
            self.server.count("watch" if resource == "pods" else "other")
            self._stream(self._events(collection, int(query["resourceVersion"])))
        else:
            start, limit = int(query.get("continue", 0)), int(query.get("limit", 2**31))
            self._stream(self._page(collection, start, limit))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        resource, name, subresource = self._target()
        collection = self.server.collections[resource]
        self.server.count("binding" if subresource == "binding" else f"write of {resource}")
        self.server.delay_write()
        with self.server.changed:
            pod, _ = collection.stored.get(name, (None, 0))
            if isinstance(pod, Pod):
                self.server.put([self._changed(pod, subresource, body)])
        if name:
            self._reply_with(collection, name)
        else:
            self._reply(b"{}")

    do_PATCH = do_DELETE = do_POST  # noqa: N815

    def _changed(self, pod: Pod, subresource: str, body: Object) -> Pod:
        marks = dict(pod.marks) | body.get("metadata", {}).get("annotations", {})
        pod = dataclasses.replace(pod, marks=tuple(item for item in marks.items() if item[1]))
        if self.command == "DELETE":
            self.server.count("delete")
            return dataclasses.replace(pod, terminating=True)
        if subresource == "binding":
            self.server.count("bind")
            return dataclasses.replace(pod, node=body["target"]["name"])
        self.server.count(
            "nominate" if body.get("status", {}).get("nominatedNodeName") else "patch"
        )
        return pod

    def _target(self) -> tuple[str, str, str]:
        """The resource, the name and the subresource, each empty if the path has none."""
        steps = urlsplit(self.path).path.split("/")[1:]
        steps = steps[2 if steps[0] == "api" else 3 :]
        if len(steps) > 2 and steps[0] == "namespaces":
            steps = steps[2:]
        resource, name, subresource, *_ = [*steps, "", "", ""]
        return resource, name, subresource

    def _page(self, collection: Collection, start: int, limit: int) -> Iterator[bytes]:
        if start == 0:
            with self.server.changed:
                collection.listing = list(collection.stored.values())
                collection.listed_at = len(collection.history)
        page = collection.listing[start : start + limit]
        token = str(start + limit) if start + limit < len(collection.listing) else ""
        metadata = {"resourceVersion": str(collection.listed_at), "continue": token}
        yield b'{"metadata":%s,"items":[' % json.dumps(metadata).encode()
        for at in range(0, len(page), _EVENTS_AT_ONCE):
            some = page[at : at + _EVENTS_AT_ONCE]
            yield b"," * (at > 0) + b",".join(record.render(version) for record, version in some)
        yield b"]}"

    def _events(self, collection: Collection, version: int) -> Iterator[bytes]:
        while not self.server.closed:
            with self.server.changed:
                news = collection.history[version : version + _EVENTS_AT_ONCE]
                if not news and not self.server.closed:
                    self.server.changed.wait()
            lines: list[bytes] = []
            for entry in news:
                version += 1
                if not entry:
                    yield b"".join([*lines, _EXPIRED])
                    return
                lines.append(b'{"type":"%s","object":%s}\n' % (entry[0], entry[1].render(version)))
            if lines:
                yield b"".join(lines)

    def _stream(self, chunks: Iterable[bytes]) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _reply_with(self, collection: Collection, name: str) -> None:
        if found := collection.stored.get(name):
            self._reply(found[0].render(found[1]))
        else:
            self._reply(b'{"kind":"Status","code":404,"message":"not found"}', b"404 Not Found")

    def _reply(self, body: bytes, status: bytes = b"200 OK") -> None:
        self.wfile.write(b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))
