"""Measures Muster on a synthetic cluster, and on one a tenth of its size."""

import resource
import statistics
from collections.abc import Callable

from e2e.bench.report import markdown, median_and_range
from e2e.bench.scale import calls, memory
from e2e.harness import program
from e2e.harness.program import count

# Takes a number of nodes. Its docstring is the title of its table.
Measurement = Callable[[int], dict[str, float]]

MEASUREMENTS: dict[str, Measurement] = {
    "list": memory.usual,
    "all-members": memory.all_members,
    "fat-pods": memory.fat_pods,
    "churn": memory.churn,
    "backlog": memory.backlog,
    "filter": calls.filter_calls,
    "planning": calls.planning,
    "slow-writes": calls.slow_writes,
}
FEWEST_NODES = 100


def table(measure: Measurement, nodes: int, rounds: int) -> str:
    sizes = (nodes // 10, nodes)
    runs = [[measure(size) for size in sizes] for _ in range(rounds)]
    rows = [[str(measure.__doc__), *(f"{size} nodes" for size in sizes), "growth"]]
    for name in runs[0][0]:
        small, large = ([run[column][name] for run in runs] for column in (0, 1))
        places = 0 if min(small) >= 100 else 1 if min(small) >= 10 else 2
        base = statistics.median(small)
        growth = f"{statistics.median(large) / base:.1f}" if base > 0 else "-"
        rows.append([name, *(median_and_range(f, places) for f in (small, large)), growth])
    return markdown(rows)


def main() -> None:
    parser = program.command_line("e2e.bench.scale", __doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS), help="which to run")
    add("--nodes", type=count, default=5000, help="nodes of the larger cluster")
    add("--rounds", type=count, default=3, help="times that each is measured")
    options = parser.parse_args()
    if options.nodes < FEWEST_NODES:
        parser.error(f"--nodes must be {FEWEST_NODES} or more")

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # one for each bind call
    print(f"Median (range) of {options.rounds} rounds.", flush=True)
    for name in options.only:
        print(f"\n{table(MEASUREMENTS[name], options.nodes, options.rounds)}", flush=True)


if __name__ == "__main__":
    program.run("bench-scale", main)
