"""One library's process, and the handle that drives it with lines of JSON."""

import dataclasses
import importlib.util
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from bench import array_ops, fused_ops, ordered_ops, product_ops, series_ops, softmax_ops
from bench.libraries import BINDERS, Call
from bench.timing import median_seconds
from bench.workloads import Workload


class Worker:
    """Starts a library's process. `version` is None if the library is not installed."""

    def __init__(self, library: str, python: str, threads: int) -> None:
        limits = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "NUMBA", "NDFOLD")}
        limits["POLARS_MAX_THREADS"] = str(threads)
        # torch's threads would spin for 200 ms, and take a core from the next library's turn.
        limits["KMP_BLOCKTIME"] = "20"
        self.library = library
        self._process = subprocess.Popen(
            [python, "-m", "bench.worker", library],
            cwd=Path(__file__).parents[1],
            env=os.environ | limits,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.version: str | None = self._receive()

    def load(self, workload: Workload) -> bool:
        """Sets the workload up, and says whether the library can do it."""
        return bool(self._ask(dataclasses.asdict(workload)))

    def time(self) -> float:
        """The seconds per call of the loaded workload, over one round."""
        return float(self._ask("time"))

    def error(self) -> float:
        """The loaded workload's error in ulps: the median, or for some families the worst."""
        return float(self._ask("error"))

    def close(self) -> None:
        """Waits for the process to end."""
        self._process.communicate()

    def _ask(self, message: dict[str, str] | str) -> Any:
        print(json.dumps(message), file=self._process.stdin, flush=True)
        return self._receive()

    def _receive(self) -> Any:
        assert self._process.stdout
        return json.loads(self._process.stdout.readline() or sys.exit(f"{self.library} failed"))


def _median_error(call: Call, workload: Workload) -> float:
    wanted = BINDERS["numpy"](workload, workload.make_input().astype(np.longdouble))()
    ulps = np.spacing(np.abs(wanted).astype(np.float32))
    return float(np.median(np.abs(np.asarray(call()).reshape(wanted.shape) - wanted) / ulps))


def _reply(message: object) -> None:
    print(json.dumps(message), flush=True)


def _serve(library: str) -> None:
    warnings.simplefilter("ignore")
    if importlib.util.find_spec(library) is None:
        _reply(None)
        return
    _reply(importlib.import_module(library).__version__)
    call = None
    for line in sys.stdin:
        message = json.loads(line)
        if isinstance(message, dict):
            workload = Workload(**message)
            binders = array_ops.BINDERS if array_ops.is_array_op(workload) else BINDERS
            for family in (fused_ops, ordered_ops, product_ops, softmax_ops):
                if workload.op in family.OPS:
                    binders = family.BINDERS
            if series_ops.is_series_op(workload):
                binders = series_ops.BINDERS
            call = binders[library](workload, workload.make_input()) if library in binders else None
            _reply(call is not None)
            continue
        assert call
        if message == "time":
            _reply(median_seconds(call))
        elif series_ops.is_series_op(workload):
            _reply(series_ops.worst_error(library, call, workload))
        elif workload.op in product_ops.OPS:
            _reply(product_ops.worst_error(call, workload))
        else:
            _reply(_median_error(call, workload))


if __name__ == "__main__":
    _serve(sys.argv[1])
