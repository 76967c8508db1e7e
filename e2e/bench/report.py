"""A workload's results as a Markdown table, with a column for each side."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence

from e2e.bench.trial import Result, Side

# Each row's title, decimal places and figure.
_ROWS: list[tuple[str, int, Callable[[Result], float | None]]] = [
    ("pods bound a second", 0, lambda r: r.pods_per_second),
    ("pods created a second", 0, lambda r: r.arrivals_per_second),
    ("gang complete to bound, ms", 0, lambda r: r.gang_start_ms),
    ("nodes used", 0, lambda r: r.nodes_used),
    ("API writes a pod", 2, lambda r: r.writes_per_pod),
    ("kube-apiserver CPU, ms a pod", 1, lambda r: r.cpu_ms_per_pod["kube-apiserver"]),
    ("kube-scheduler CPU, ms a pod", 1, lambda r: r.cpu_ms_per_pod["kube-scheduler"]),
    ("Muster CPU, ms a pod", 2, lambda r: r.cpu_ms_per_pod.get("Muster")),
    ("Muster peak memory, MiB", 1, lambda r: r.muster_peak_mib),
]


def median_and_range(figures: Iterable[float | None], places: int) -> str:
    known = [figure for figure in figures if figure is not None]
    if not known:
        return "-"
    spread = (min(known), statistics.median(known), max(known))
    low, median, high = (f"{figure:.{places}f}" for figure in spread)
    return median if low == high else f"{median} ({low} to {high})"


def table(title: str, results: Mapping[Side, Sequence[Result]]) -> str:
    def pace(side: Side) -> str:
        """Compares within each round, so that a drift in the machine's speed cancels out."""
        rounds = zip(results[side], results[Side.ALONE], strict=True)
        return median_and_range((a.pods_per_second / b.pods_per_second for a, b in rounds), 2)

    rows = [[title, *(side.value for side in Side)], ["pace against alone", *map(pace, Side)]]
    for name, places, figure in _ROWS:
        rows.append([name, *(median_and_range(map(figure, results[s]), places) for s in Side)])
    return markdown(rows)


def markdown(rows: list[list[str]]) -> str:
    """The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)
