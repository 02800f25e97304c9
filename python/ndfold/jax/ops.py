"""The segment reductions of `jax.ops`, as groups."""

import operator
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import ndfold as nf
from ndfold._dialects.function import jax_has_x64
from ndfold._interop.functions import call_on_arrays
from ndfold._interop.kinds import is_traced, to_native
from ndfold._ndfold_core import DType, Tensor
from ndfold._typing import Array

__all__ = ["segment_max", "segment_min", "segment_sum"]

_NARROWER = {
    DType.int64: DType.int32,
    DType.uint64: DType.uint32,
    DType.float64: DType.float32,
    DType.complex128: DType.complex64,
}
# Each leaves out an id that is out of range, or promises that there is none.
_MODES = (None, "drop", "fill", "fill_or_drop", "promise_in_bounds")


def _segment_function(statistic: str, summary: str) -> Callable[..., Array]:
    name = f"jax.ops.segment_{statistic}"

    def function(
        data: Array,
        segment_ids: Array,
        num_segments: int | None = None,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        bucket_size: int | None = None,
        mode: Any = None,
        out_sharding: None = None,
    ) -> Array:
        del indices_are_sorted, unique_indices, bucket_size  # No exact result depends on them.
        if (mode if mode is None else getattr(mode, "name", mode).lower()) not in _MODES:
            raise NotImplementedError(f"{name}: mode={mode!r} is not supported")
        if out_sharding is not None:
            raise NotImplementedError(f"{name}: out_sharding is not supported")
        if num_segments is None:
            if is_traced(segment_ids):
                raise TypeError(f"{name}: traced segment_ids need num_segments")
            num_segments = int(nf.max(to_native(name, segment_ids))) + 1
        if (size := operator.index(num_segments)) < 0:
            raise ValueError(f"{name}: num_segments must not be negative, got {size}")
        compute = partial(_reduce, name, statistic, size, jax_has_x64())
        return call_on_arrays(name, compute, [data, segment_ids])[0]

    function.__name__ = function.__qualname__ = f"segment_{statistic}"
    function.__doc__ = (
        f"{summary}\n\nAn id that is negative, or not below `num_segments`, is left out."
    )
    return function


def _reduce(
    name: str, statistic: str, size: int, has_x64: bool, operands: list[Tensor]
) -> list[Tensor]:
    data, ids = operands
    if ids.dtype.kind not in "iu":
        raise TypeError(f"{name}: segment_ids must be integers, got {ids.dtype}")
    if ids.ndim == 0 or ids.shape != data.shape[: ids.ndim]:
        raise ValueError(f"{name}: segment_ids have the shape {ids.shape}, but data {data.shape}")
    if data.dtype is DType.bool and statistic == "sum":
        raise TypeError(f"{name}: data must not be bool")
    if not has_x64 and data.dtype in _NARROWER:
        data = nf.astype(data, _NARROWER[data.dtype])
    ids = nf.astype(ids, DType.int64, copy=False)
    reduce = partial(
        nf.grouped, labels=nf.where(ids < size, ids, -1), axis=tuple(range(ids.ndim)), size=size
    )
    if statistic == "sum":
        return [reduce(data, stat="sum", dtype=data.dtype)]
    if data.dtype.kind != "f":  # An empty group has the opposite extreme already.
        return [reduce(data, stat=statistic)]
    identity = inf if statistic == "min" else -inf
    return [nf.where(reduce(data, stat="count") > 0, reduce(data, stat=statistic), identity)]


segment_sum = _segment_function("sum", "The exact sum of each segment's rows, rounded once.")
segment_min = _segment_function("min", "Each segment's minimum, or the dtype's largest value.")
segment_max = _segment_function("max", "Each segment's maximum, or the dtype's least value.")
