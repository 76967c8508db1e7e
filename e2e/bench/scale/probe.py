"""Times filter calls from a process of its own, which the synthetic API server cannot hold up."""

import contextlib
import json
import multiprocessing
import statistics
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection

from e2e.bench.scale.records import Pod
from e2e.harness.muster import connect

# A path that Muster does not serve. It reads the body, and answers without looking at it.
EMPTY_HANDLER = "/nothing"
# As from a busy kube-scheduler. Calling without a pause would hide stalls from the percentiles.
_PAUSE_SECONDS = 0.005


def filter_body(pod: Pod, names: Sequence[str]) -> bytes:
    listed = json.dumps(names, separators=(",", ":")).encode()
    return b'{"Pod":%s,"Nodes":null,"NodeNames":%s}' % (pod.render(1), listed)


def round_trips(port: int, calls: Sequence[tuple[str, bytes]]) -> Iterator[list[float]]:
    """Makes the calls in turn, again and again, and gives their times in ms."""
    with contextlib.closing(connect(port)) as connection:
        while True:
            times = []
            for path, body in calls:
                began = time.perf_counter()
                connection.request("POST", path, body)
                reply = connection.getresponse()
                answer = reply.read()
                times.append(1000 * (time.perf_counter() - began))
                if path != EMPTY_HANDLER and not answer.startswith(b'{"NodeNames":["'):
                    raise AssertionError(f"{path} gave no node: {answer[:300]!r}")
            yield times


def _call_until_told(port: int, body: bytes, parent: Connection) -> None:
    times: list[float] = []
    for [took] in round_trips(port, [("/filter", body)]):
        if not times:
            parent.send("begun")
        times.append(took)
        if parent.poll(_PAUSE_SECONDS) and len(times) > 1:
            break
    parent.send(times)


@contextlib.contextmanager
def probing(port: int, body: bytes, figures: dict[str, float], title: str) -> Iterator[None]:
    """Calls filter during the block, and then adds the tail of its round trips to `figures`."""
    ours, theirs = multiprocessing.Pipe()
    spawned = multiprocessing.get_context("spawn")
    process = spawned.Process(target=_call_until_told, args=(port, body, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield
        ours.send("stop")
        times = ours.recv()
    except EOFError:
        raise AssertionError("a filter call failed") from None
    finally:
        process.kill()
        process.join()
    figures[f"{title}: p99, ms"] = statistics.quantiles(times, n=100, method="inclusive")[-1]
    figures[f"{title}: longest, ms"] = max(times)
