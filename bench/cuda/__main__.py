"""Time ndfold on a GPU beside CUB, a device copy and, if it is installed, torch."""

import argparse
import csv
import importlib.util
import math
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

Workload = dict[str, str]

ROUNDS, CALLS = 5, 10


def native_seconds(program: Path, workloads: list[Workload]) -> list[list[float]]:
    """The times of ndfold, CUB and a copy, from the C++ program."""
    request = "".join(" ".join(workload.values()) + "\n" for workload in workloads)
    answer = subprocess.run([program], input=request, stdout=subprocess.PIPE, text=True, check=True)
    return [[float(time) for time in line.split()] for line in answer.stdout.splitlines()]


def torch_seconds(workload: Workload) -> float:
    """Timed as the C++ program does it."""
    import torch

    shape = int(workload["rows"]), int(workload["columns"])
    x = torch.randn(shape, dtype=getattr(torch, workload["dtype"]), device="cuda")
    dim = None if workload["axis"] == "all" else int(workload["axis"])
    renamed: dict[str, Callable[..., Any]] = {
        "max": torch.amax,
        "describe": lambda x, dim: (torch.var_mean(x, dim=dim), torch.aminmax(x, dim=dim)),
    }
    op = renamed.get(workload["op"]) or getattr(torch, workload["op"])
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    fastest = math.inf
    for _ in range(ROUNDS):
        op(x, dim=dim)
        start.record()
        for _ in range(CALLS):
            op(x, dim=dim)
        stop.record()
        stop.synchronize()
        fastest = min(fastest, start.elapsed_time(stop) / 1e3 / CALLS)
    return fastest


def input_bytes(workload: Workload) -> int:
    return int(workload["rows"]) * int(workload["columns"]) * int(workload["dtype"][-2:]) // 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built ndfold_cuda_bench")
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("workloads.csv"))
    args = parser.parse_args()
    with args.table.open(newline="") as table:
        workloads = list(csv.DictReader(table))
    has_torch = importlib.util.find_spec("torch") is not None

    print("GB/s of input; the copy counts the bytes read and written")
    print(f"{'':40}{'ndfold':>8}{'CUB':>8}{'torch':>8}{'copy':>8}{'of copy':>9}{'of peer':>9}")
    for workload, times in zip(workloads, native_seconds(args.program, workloads), strict=True):
        ours, cub, copy = times
        torch = torch_seconds(workload) if has_torch else 0
        gigabytes = input_bytes(workload) / 1e9
        name = "{op} {dtype} {rows}x{columns} {axis} {data}".format(**workload)
        rates = (
            f"{gigabytes / time:.0f}" if time else "-" for time in (ours, cub, torch, copy / 2)
        )
        peer = min(filter(None, (cub, torch)), default=math.nan)
        cells = "".join(f"{rate:>8}" for rate in rates)
        print(f"{name.removesuffix(' normal'):40}{cells}{copy / 2 / ours:9.0%}{peer / ours:9.2f}")


if __name__ == "__main__":
    main()
