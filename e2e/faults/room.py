"""Whether pods fit, by counting GPUs."""

from collections.abc import Collection, Iterable

from e2e.faults.history import Life
from e2e.faults.jobs import GPUS_PER_NODE, RACKS, Job

Room = dict[str, int]


def room_beside(occupants: Iterable[Life], nodes: Iterable[str]) -> Room:
    room = dict.fromkeys(nodes, GPUS_PER_NODE)
    for life in occupants:
        if life.node in room:
            room[life.node] = max(0, room[life.node] - life.job.gpus)
    return room


def racks_of(lives: Iterable[Life]) -> set[str]:
    return {life.node[0] for life in lives}


def seats(job: Job, room: Room, tied_to: Collection[str] = ()) -> int:
    """How many of its pods fit. If it keeps to one rack, each of `tied_to` may have to be that."""

    def within(prefix: str) -> int:
        return sum(free // job.gpus for node, free in room.items() if node.startswith(prefix))

    if not job.one_rack:
        return within(job.node)
    return min(map(within, tied_to)) if tied_to else max(map(within, RACKS))
