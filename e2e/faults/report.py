"""What a run did, as text."""

import time
from collections.abc import Sequence

from e2e.faults.checks import CHECKS
from e2e.faults.history import NEVER, History
from e2e.faults.kinds import DECK
from e2e.faults.run import Run, Strike
from e2e.faults.testbed import Testbed


def _row(name: str, strikes: Sequence[Strike]) -> str:
    cells = (
        len(strikes),
        sum(strike.in_commit for strike in strikes),
        sum(strike.in_eviction for strike in strikes),
        sum(strike.in_commit or strike.in_eviction for strike in strikes),
        sum(strike.in_other_fault for strike in strikes),
    )
    return f"| {name} | {' | '.join(map(str, cells))} |"


def summary(run: Run, bed: Testbed) -> str:
    lines = ["| Fault | Times | In a commit | In an eviction | In either | In another fault |"]
    lines.append("|---" * 6 + "|")
    for name in (kind.__name__ for kind in DECK):
        lines.append(_row(name, [strike for strike in run.strikes if strike.kind == name]))
    lines += [_row("all", run.strikes), ""]
    jobs = "{submitted} submitted, {finished} finished, {cancelled} cancelled"
    pods = "{failed} pods failed, {replaced} were replaced"
    lines.append(f"Jobs: {jobs}; {pods}".format_map(bed.workload.counts))
    lines.append(f"Requests of Muster that met a revoked token: {bed.proxy.unauthorized}")
    for cause in ("preemption", "undo", "release"):
        units = [eviction for eviction in run.evictions if eviction.cause == cause]
        pods = f"{sum(len(unit.pods) for unit in units)} pods"
        lines.append(f"Evicted by {cause}: {len(units)} units, {pods}")
    proven = sum(eviction.proven for eviction in run.evictions)
    lines.append(f"Preempted units whose preemptor then fitted on every view: {proven}")
    lines.append(f"Longest finding in {run.calms} calms:")
    for check in CHECKS:
        longest = run.calm.longest[check.complaint]
        lines.append(f"  {check.complaint}: {longest:.0f} s of {check.deadline:g} s allowed")
    return "\n".join(lines)


def clock(moment: float) -> str:
    """A monotonic time in UTC, like those in Muster's log."""
    if moment == NEVER:
        return "-"
    at = moment + time.time() - time.monotonic()
    return f"{time.strftime('%H:%M:%S', time.gmtime(at))}.{int(at % 1 * 1000):03}"


def lives(history: History) -> str:
    lines = []
    for job in history.jobs.values():
        lines.append(str(job))
        for life in history.by_job[job]:
            times = f"created {clock(life.created)} bound {clock(life.bound)} to {life.node or '-'}"
            lines.append(f"  {life.name} {times} left {clock(life.left)} {life.evicted_for or ''}")
    return "\n".join(lines) + "\n"
