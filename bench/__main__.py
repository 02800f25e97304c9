"""The benchmark's command line."""

import argparse
import json
import os
import sys
from pathlib import Path

import bench
from bench import series_ops
from bench.libraries import BINDERS
from bench.race import race
from bench.worker import Worker
from bench.workloads import read_workloads

# How each library is kept to AVX2. Bottleneck has no wider code, and ONNX Runtime no such setting.
AVX2_ONLY = {
    "NDFOLD_ISA": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}


def main() -> None:
    """Starts a worker per library, all pinned to the same processors, and races them."""
    processors = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(prog="python -m bench", description=bench.__doc__)
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("workloads.csv"))
    parser.add_argument("--only", default="", help="only workloads whose name contains this text")
    parser.add_argument("--libraries", nargs="+", choices=BINDERS | series_ops.BINDERS)
    parser.add_argument(
        "--python",
        action="append",
        default=[],
        metavar="LIBRARY=INTERPRETER",
        help="take a library from another environment",
    )
    parser.add_argument("--threads", type=int, default=len(processors))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument(
        "--avx2", action="store_true", help="keep every library to AVX2, and leave out ONNX Runtime"
    )
    parser.add_argument("--json", type=Path, help="also write the times here, in seconds")
    args = parser.parse_args()

    workloads = [workload for workload in read_workloads(args.table) if args.only in workload.name]
    if not workloads:
        parser.error(f"no workload's name contains {args.only!r}")
    is_of_series = all(map(series_ops.is_series_op, workloads))
    args.libraries = args.libraries or list(series_ops.BINDERS if is_of_series else BINDERS)
    os.sched_setaffinity(0, processors[: args.threads])
    if args.avx2:
        os.environ.update(AVX2_ONLY)
        args.libraries = [name for name in args.libraries if name != "onnxruntime"]
    pythons = dict(choice.split("=", 1) for choice in args.python)
    workers = [
        Worker(name, pythons.get(name, sys.executable), args.threads) for name in args.libraries
    ]
    for worker in workers:
        if worker.version is None:
            print(f"{worker.library} is not installed: left out")
    results = race(workloads, [worker for worker in workers if worker.version], args.rounds)
    for worker in workers:
        worker.close()
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
