"""Windows, groups, weights and higher moments in each library, and the errors of their results.

Each library is given its own kind of input, and integer codes for groups, before it is timed.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench.libraries import Call, to_torch
from bench.workloads import Workload

MOMENTS = ("skew", "kurtosis", "weighted_var")
SAMPLED_RESULTS = 200


def is_series_op(workload: Workload) -> bool:
    """Whether the binders here serve it."""
    return workload.op in MOMENTS or workload.op.startswith(("rolling-", "grouped-"))


class Job:
    """A workload's input and parameters."""

    def __init__(self, workload: Workload, x: np.ndarray) -> None:
        self.x, self.axis = x, int(workload.axis)
        self.family, _, self.stat = workload.op.rpartition("-")
        self.plain = self.stat.removeprefix("nan")
        self.ddof = {"ddof": 0} if self.plain in ("var", "std") else {}
        length, rng = x.shape[self.axis], np.random.default_rng(1)
        if self.family == "rolling":
            self.window = int(workload.param)
        elif self.family == "grouped":
            kind, *numbers = workload.param.split(":")
            first, run = int(numbers[0]), np.arange(length) // int(numbers[-1])
            self.labels = {
                "random": rng.integers(0, first, length),
                "runs": run,
                "cycle": run % first,
            }[kind]
            self.size = int(self.labels.max()) + 1
        else:
            self.weights = rng.random(length).astype(x.dtype)

    def as_columns(self, array: Any) -> np.ndarray:
        """An input or a result, with a column for each series."""
        array = np.asarray(array)
        return np.moveaxis(array, self.axis, 0).reshape(array.shape[self.axis], -1)

    def moment(self, x: Any, weights: Any, axis: int) -> Any:
        """In two passes, as its definition has it."""
        if self.stat == "weighted_var":
            w = weights.reshape([-1 if a == axis else 1 for a in range(x.ndim)])
            distances = x - (w * x).sum(axis, keepdims=True) / w.sum()
            return (w * distances * distances).sum(axis) / w.sum()
        distances = x - x.mean(axis, keepdims=True)
        squares = distances * distances
        if self.stat == "skew":
            return (squares * distances).mean(axis) / squares.mean(axis) ** 1.5
        return (squares * squares).mean(axis) / squares.mean(axis) ** 2 - 3


def _numpy(job: Job) -> Call | None:
    if not job.family:
        return partial(job.moment, job.x, job.weights, job.axis)
    if job.family != "grouped" or job.x.ndim > 1 or job.stat not in ("sum", "mean"):
        return None
    total = partial(np.bincount, job.labels, minlength=job.size)
    return partial(total, job.x) if job.stat == "sum" else lambda: total(job.x) / total()


def _jax(job: Job) -> Call | None:
    import jax

    jax.config.update("jax_enable_x64", True)
    if not job.family:
        function, second = partial(job.moment, axis=job.axis), job.weights
    elif job.family == "grouped" and job.stat in ("sum", "max") and job.axis == 0:
        function = partial(getattr(jax.ops, f"segment_{job.stat}"), num_segments=job.size)
        second = job.labels
    else:
        return None
    jitted, arrays = jax.jit(function), jax.device_put((job.x, second))
    return lambda: jax.block_until_ready(jitted(*arrays))


def _torch(job: Job) -> Call | None:
    if (job.family, job.stat, job.axis) != ("grouped", "sum", 0):
        return None
    x, labels = to_torch(job.x), to_torch(job.labels)
    return lambda: x.new_zeros((job.size, *x.shape[1:])).index_add_(0, labels, x)


def _moving(library: str, job: Job) -> Call | None:
    move = getattr(import_module(library), f"move_{job.stat}", None)
    if job.family != "rolling" or move is None:
        return None
    options = job.ddof if library == "bottleneck" else {}
    return partial(move, job.x, window=job.window, min_count=1, axis=job.axis, **options)


def _numbagg(job: Job) -> Call | None:
    if job.family != "grouped":
        return _moving("numbagg", job)
    reduce = getattr(import_module("numbagg"), f"group_nan{job.plain}")
    return partial(reduce, job.x, job.labels, axis=job.axis, num_labels=job.size, **job.ddof)


def _pandas(job: Job) -> Call | None:
    import pandas as pd

    frame = pd.DataFrame(job.as_columns(job.x))
    if job.family == "rolling":
        return lambda: getattr(frame.rolling(job.window, min_periods=1), job.stat)(**job.ddof)
    if job.family != "grouped":
        return None
    key = pd.Categorical.from_codes(job.labels, range(job.size))
    return lambda: getattr(frame.groupby(key, observed=False), job.plain)(**job.ddof)


def _polars(job: Job) -> Call | None:
    import polars as pl

    if not job.family or job.x.ndim > 1:
        return None
    x = pl.Series("x", job.x, nan_to_null=True)
    if job.family == "rolling":
        return partial(getattr(x, f"rolling_{job.stat}"), job.window, min_samples=1, **job.ddof)
    frame, statistic = pl.DataFrame({"key": job.labels, "x": x}), getattr(pl.col("x"), job.plain)
    return lambda: frame.group_by("key").agg(statistic(**job.ddof))


def _flox(job: Job) -> Call | None:
    import flox
    import pandas as pd

    if job.family != "grouped":
        return None
    x, groups = np.moveaxis(job.x, job.axis, -1), pd.RangeIndex(job.size)
    options = {"func": job.stat, "expected_groups": groups, "fill_value": np.nan}
    return lambda: np.moveaxis(flox.groupby_reduce(x, job.labels, **options)[0], -1, job.axis)


def _ndfold(job: Job) -> Call:
    import ndfold as nf

    if job.family == "rolling":
        return partial(nf.rolling, job.x, job.window, job.stat, job.axis, min_count=1)
    if job.family == "grouped":
        return partial(nf.grouped, job.x, job.labels, job.stat, job.axis, size=job.size)
    if job.stat == "weighted_var":
        return partial(nf.var, job.x, job.axis, weights=job.weights)
    return partial(getattr(nf, job.stat), job.x, job.axis)


_BY_JOB: dict[str, Callable[[Job], Call | None]] = {
    "numpy": _numpy,
    "jax": _jax,
    "torch": _torch,
    "bottleneck": partial(_moving, "bottleneck"),
    "numbagg": _numbagg,
    "pandas": _pandas,
    "polars": _polars,
    "flox": _flox,
    "ndfold": _ndfold,
}
BINDERS = {
    library: lambda workload, x, bind=bind: bind(Job(workload, x))
    for library, bind in _BY_JOB.items()
}


def _result_as_columns(library: str, job: Job, result: Any) -> np.ndarray:
    if not job.family:
        return np.asarray(result).reshape(1, -1)
    if library == "polars" and job.family == "grouped":
        ordered = np.zeros(job.size)
        ordered[result["key"].to_numpy()] = result["x"].to_numpy()
        result = ordered
    if library == "numbagg" and job.family == "grouped":
        result = np.moveaxis(result, -1, job.axis)
    return np.asarray(result) if library == "pandas" else job.as_columns(result)


def worst_error(library: str, call: Call, workload: Workload) -> float:
    """In ulps of the input's dtype, among sampled results, against NumPy in extended precision."""
    job = Job(workload, workload.make_input())
    series, results = job.as_columns(job.x), _result_as_columns(library, job, call())
    # numbagg's moving variance always has ddof=1.
    options = {"ddof": 1} if job.ddof and (library, job.family) == ("numbagg", "rolling") else {}
    rng, errors = np.random.default_rng(2), []
    for row, column in rng.integers(0, results.shape, (SAMPLED_RESULTS, 2)):
        x = series[:, column]
        if job.stat == "kurtosis":  # Taking 3 off would leave too few of those digits.
            decimals = np.array(list(map(Decimal, x.tolist())))
            wanted = np.longdouble(str(job.moment(decimals, None, 0)))
        elif not job.family:
            wanted = job.moment(x.astype(np.longdouble), job.weights.astype(np.longdouble), 0)
        else:
            part = (
                job.labels == row
                if job.family == "grouped"
                else slice(max(row + 1 - job.window, 0), row + 1)
            )
            wanted = getattr(np, f"nan{job.plain}")(x[part].astype(np.longdouble), **options)
        errors.append(abs(results[row, column] - wanted) / np.spacing(x.dtype.type(abs(wanted))))
    return float(np.nanmax(errors))
