"""What a cluster costs to list and to keep."""

from e2e.bench.scale.records import Job, Record
from e2e.bench.scale.site import GANG_SIZE, PODS_PER_NODE, Site, running, site_of, usual_load

_FAT_BYTES = 100_000
_TURNOVERS = 6


def _listed(site: Site, load: list[Record], title: str) -> dict[str, float]:
    site.api.put(load)
    site.start()
    return {f"{title}: CPU, ms": site.cpu_ms(), f"{title}: peak, MiB": site.peak_mib()}


def usual(nodes: int) -> dict[str, float]:
    """30 pods a node, 8 of them a gang"""
    with site_of(nodes) as site:
        return _listed(site, usual_load(site.nodes), "first list")


def all_members(nodes: int) -> dict[str, float]:
    """30 pods a node, all in gangs of 10"""
    with site_of(nodes) as site:
        jobs = [(Job(10), node) for node in site.nodes for _ in range(PODS_PER_NODE // 10)]
        load = [record for job, node in jobs for record in running(job, [node], job.size)]
        return _listed(site, load, "first list")


def fat_pods(nodes: int) -> dict[str, float]:
    """A fifth of the nodes, with 50 members each"""
    figures: dict[str, float] = {}
    for title, padding in (("pods of 5 KB", 0), ("pods of 105 KB", _FAT_BYTES)):
        with site_of(max(nodes // 5, 2)) as site:
            pairs = [site.nodes[at : at + 2] for at in range(0, len(site.nodes) - 1, 2)]
            load = [r for pair in pairs for r in running(Job(100, padding=padding), pair, 50)]
            figures |= _listed(site, load, title)
    return figures


def churn(nodes: int) -> dict[str, float]:
    """30 pods a node, 8 of them a gang, and each job replaced by a new one six times"""
    figures = {}
    with site_of(nodes) as site:
        on_node = [usual_load([node]) for node in site.nodes]
        site.api.put(record for load in on_node for record in load)
        site.start()
        before = site.cpu_ms()
        for turnover in range(1, _TURNOVERS + 1):
            for number, node in enumerate(site.nodes):
                # The PodGroup goes too, since a gang that only loses its pods is remembered.
                site.api.remove(on_node[number])
                on_node[number] = usual_load([node])
                site.api.put(on_node[number])
            site.catch_up()
            if turnover in (1, _TURNOVERS // 2, _TURNOVERS):
                figures[f"after turnover {turnover}, MiB"] = site.resident_mib()
        events = 2 * _TURNOVERS * nodes * PODS_PER_NODE
        figures["CPU an event, µs"] = 1000 * (site.cpu_ms() - before) / events
    return figures


def backlog(nodes: int) -> dict[str, float]:
    """A full cluster of 500 nodes, and two waiting gangs of 8 for each node of the column"""
    with site_of(min(nodes, 500)) as site:
        site.api.put(usual_load(site.nodes))
        site.start()
        cpu, memory = site.cpu_ms(), site.resident_mib()
        for number in range(2 * nodes):
            job = Job(GANG_SIZE, gpus_per_pod=1 + number % 8)
            site.api.put([job, *job.pending()])
        site.wait(lambda: site.muster.metric("muster_gangs", phase="Waiting") == 2 * nodes, "gangs")
        site.catch_up()
        return {"CPU, ms": site.cpu_ms() - cpu, "added memory, MiB": site.resident_mib() - memory}
