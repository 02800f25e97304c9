"""From a call of an op on Dask arrays to a request for statistics."""

import math
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.masks import place_weights, stand_in
from ndfold._lazy.blocks import as_operand, has_mask
from ndfold._lazy.graph import Request, reduce_lazily
from ndfold._lazy.groups import group_lazily
from ndfold._lazy.quantiles import QUANTILES, quantile_lazily
from ndfold._lazy.windows import roll_lazily
from ndfold._ndfold_core import STATISTICS, Op, result_dtypes
from ndfold._typing import Array

_STREAMED = [row for row in STATISTICS.values() if row.streams]
_OWN_STATISTIC = {row.name for row in _STREAMED if row.is_op or row.takes_weights}
_VECTOR_NORMS = {row.order: row.name for row in _STREAMED if row.order is not None}
_UNWEIGHTED = {"average": "mean", "nanaverage": "nanmean"}
_OPTIONS = ("dtype", "ddof", "skip", "round_to", "initial", "bias", "fisher")

# The ops that can stay lazy, with some arguments at least.
LAZY_OPS = frozenset(
    {*_OWN_STATISTIC, *QUANTILES, "describe", "grouped", "norm", "rolling", "vector_norm"}
)


def apply_lazily(
    caller: str,
    op: Op,
    inputs: tuple[Array, ...],
    where: Array,
    out: Array,
    attributes: dict[str, Any],
) -> Any:
    """As the extension's `apply`. Bad arguments are refused at once, and nothing is computed."""
    name = op.name
    for option, is_given in (
        ("out", out is not None),
        ("a given mean", attributes.get("has_mean")),
        ("returned", attributes.get("with_total")),
    ):
        if is_given:
            raise TypeError(f"{name}: {option} cannot be used with a Dask array")
    if name in QUANTILES:
        return quantile_lazily(caller, op, inputs, where, attributes)
    if name == "grouped":
        results = group_lazily(inputs, where, attributes)
    elif name == "rolling":
        results = roll_lazily(inputs, attributes)
    else:
        results = _reduce(op, inputs, where, attributes)
    return results[0] if len(results) == 1 else tuple(results)


def _reduce(
    op: Op, inputs: tuple[Array, ...], where: Array, attributes: dict[str, Any]
) -> list[Array]:
    name = op.name
    x, *weights = (as_operand(name, operand) for operand in inputs)
    where = True if where is True or where is None else as_operand(name, where)
    dtypes = result_dtypes(op, *map(stand_in, (x, *weights)), where=stand_in(where), **attributes)
    if x.dtype.kind == "c":
        raise TypeError(
            f"{name}: unsupported dtype {x.dtype} in a Dask array; reduce its parts apart"
        )

    axis = attributes.get("axis")
    axes = normalize_axis_tuple(range(x.ndim) if axis is None or x.ndim == 0 else axis, x.ndim)
    statistics = _statistics(name, attributes, len(axes), bool(weights))
    options = {key: attributes[key] for key in _OPTIONS if attributes.get(key) is not None}
    x = da.asanyarray(x)
    is_declared_masked = any(map(has_mask, (x, *weights)))
    request = Request(statistics, tuple(sorted(axes)), options, x.chunks, is_declared_masked)
    if request.finds_positions and any(math.isnan(x.shape[axis]) for axis in axes):
        raise ValueError(f"{name}: positions need known chunk sizes; call compute_chunk_sizes()")

    fields = np.dtype(
        [(field, dtype.dtype) for field, dtype in zip(statistics, dtypes, strict=True)]
    )
    operands = (x, where, place_weights(weights[0], x.shape, axis) if weights else None)
    return reduce_lazily(name, request, operands, fields, bool(attributes.get("keepdims")))


def _statistics(
    name: str, attributes: dict[str, Any], axes: int, is_weighted: bool
) -> tuple[str, ...]:
    if name == "describe":
        return tuple(attributes["statistics"])
    if name in _OWN_STATISTIC:
        return (name if is_weighted else _UNWEIGHTED.get(name, name),)
    order = attributes["ord"]
    if order in ("euclidean", "fro"):
        return ("norm2",)
    if order not in _VECTOR_NORMS or (name == "norm" and axes != 1):
        raise TypeError(
            f"{name}: this norm of order {order} cannot take a Dask array; call its compute() first"
        )
    return (_VECTOR_NORMS[order],)
