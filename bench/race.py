"""Lets the libraries take turns on each workload, and prints the table."""

import math
import statistics
import time

from bench import product_ops
from bench.series_ops import is_series_op
from bench.worker import Worker
from bench.workloads import Workload

Times = dict[str, float]

# Long enough for the previous library's threads to stop spinning.
PAUSE_SECONDS = 0.05
# A peer this many times slower than the fastest is timed no further.
HOPELESS = 3


def _fastest_peer(times: Times) -> float:
    return min((seconds for name, seconds in times.items() if name != "ndfold"), default=math.nan)


def measure(workload: Workload, workers: list[Worker], rounds: int) -> Times:
    """The seconds of each library that can do the workload."""
    racing = [worker for worker in workers if worker.load(workload)]
    times = {worker.library: math.inf for worker in racing}
    for _ in range(rounds):
        for worker in racing:
            time.sleep(PAUSE_SECONDS)
            times[worker.library] = min(times[worker.library], worker.time())
        limit = HOPELESS * _fastest_peer(times)
        racing = [w for w in racing if w.library == "ndfold" or times[w.library] < limit]
    return times


def _error_line(workers: list[Worker], times: Times) -> str:
    errors = {worker.library: worker.error() for worker in workers if worker.library in times}
    # The reference has errors of its own, most of all where a sum cancels.
    if not errors.get("ndfold", 0) < 1:
        raise SystemExit(f"ndfold's result is off by {errors['ndfold']} ulps")
    cells = (f"{errors[w.library]:.3g}" if w.library in errors else "-" for w in workers)
    return f"{'  worst error, ulps':24}{''.join(f'{cell:>12}' for cell in cells)}"


def race(workloads: list[Workload], workers: list[Worker], rounds: int) -> dict[str, Times]:
    """Prints each row as it is measured, and returns the seconds by workload and library."""
    names = [worker.library for worker in workers]
    print(", ".join(f"{worker.library} {worker.version}" for worker in workers))
    print(f"{'ms':24}{''.join(f'{name:>12}' for name in names)}{'peer GB/s':>12}{'ratio':>8}")
    results, ratios = {}, {}
    for workload in workloads:
        times = results[workload.name] = measure(workload, workers, rounds)
        cells = [f"{times[name] * 1e3:.4g}" if name in times else "-" for name in names]
        cells.append(
            "-" if workload.op == "view" else f"{workload.nbytes / _fastest_peer(times) / 1e9:.1f}"
        )
        line = f"{workload.name:24}{''.join(f'{cell:>12}' for cell in cells)}"
        if "ndfold" in times and len(times) > 1:
            ratios[workload.name] = _fastest_peer(times) / times["ndfold"]
            line += f"{ratios[workload.name]:8.2f}"
        print(line, flush=True)
        if is_series_op(workload) or workload.op in product_ops.OPS:
            print(_error_line(workers, times), flush=True)
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        print(
            f"{len(ratios)} of {len(workloads)} workloads: "
            f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}, "
            f"worst {ratios[worst]:.2f} ({worst})"
        )
    return results
