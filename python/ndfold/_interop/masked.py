"""Each reduction of masked arrays. Where it can, a mask becomes `where`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.columns import Nullable
from ndfold._interop.groups import Grouping, plain_labels
from ndfold._interop.kinds import convert
from ndfold._interop.masks import (
    MaskedCall,
    lacks_values,
    statistic_lacks_values,
    with_mask,
)
from ndfold._interop.wrappers import MASK_WOULD_BE_LOST, is_masked
from ndfold._ndfold_core import STATISTICS, Op, find_op, result_dtypes
from ndfold._typing import Array

_NORMS = [row for row in STATISTICS.values() if row.order is not None]


def without_dialect(op: Op, attributes: dict[str, Any]) -> tuple[Op, dict[str, Any]]:
    """A call of `nf.numpy` as one of ours, which follow NumPy on masked arrays. Others stay."""
    name = op.name.rpartition(".")[2]
    is_compound = name in ("inner", "vdot") or (
        name == "logsumexp" and attributes.get("with_total")
    )
    if is_compound or not op.name.startswith("numpy."):
        return op, attributes
    renamed = {"ddof" if key == "correction" else key: x for key, x in attributes.items()}
    if name == "matrix_norm":
        renamed["axis"] = (-2, -1)
    return find_op({"amin": "min", "amax": "max"}.get(name, name)), renamed


def skips_nan(name: str) -> bool:
    """Whether an op is a `nan` form."""
    return name.startswith("nan") and name in REDUCTIONS


def apply_masked(
    op: Op, inputs: Sequence[Array], where: Array, out: Array, attributes: dict[str, Any]
) -> Any:
    """As the extension's `apply`, where an input or `out` is masked."""
    if op.name not in REDUCTIONS:
        raise TypeError(f"{op.name}: {MASK_WOULD_BE_LOST}")
    call = MaskedCall(op, inputs, where, out, attributes)
    results = _FAMILIES[op.name](call)
    if out is None:
        wrapped = tuple(with_mask(*result) for result in results)
        return wrapped[0] if len(wrapped) == 1 else wrapped
    if is_masked(out):
        out.mask = results[0].mask
    return out


class _Result(NamedTuple):
    values: Array
    mask: Array


def _statistic(call: MaskedCall) -> list[_Result]:
    row = STATISTICS.get(call.name)
    if call.name == "vector_norm":  # An order may be an array, which cannot be hashed.
        row = next((norm for norm in _NORMS if norm.order == call.attributes["ord"]), None)
    if row is None or not row.needs_values or call.attributes.get("initial") is not None:
        # Counted first, since `out` may overlap the input.
        mask = lacks_values(row, call.describe("count"), call.attributes)
        return [_Result(call.run(*call.inputs, **call.selection()), mask)]

    # Such an op refuses a slice with no values, except as a statistic of `describe`.
    result, count = call.describe(row.name, "count")
    call.refuse_plain_out(count == 0, result.dtype)
    if call.out is not None:
        call.apply("max", result, axis=(), out=call.out)  # It reduces nothing: a checked cast.
    return [_Result(result, count == 0)]


def _describe(call: MaskedCall) -> list[_Result]:
    asked = call.attributes["statistics"]
    names = tuple(dict.fromkeys((*asked, "count", "nan_count")))
    found = dict(
        zip(names, call.run(*call.inputs, statistics=names, **call.selection()), strict=True)
    )
    counts = found["count"], found["nan_count"]
    return [
        _Result(found[name], statistic_lacks_values(name, *counts, call.attributes))
        for name in asked
    ]


def _minmax(call: MaskedCall) -> list[_Result]:
    least, largest, count = call.describe("min", "max", "count")
    return [_Result(least, count == 0), _Result(largest, count == 0)]


def _ptp(call: MaskedCall) -> list[_Result]:
    (least, mask), (largest, _) = _minmax(call)
    ends = np.stack([least, np.where(mask, least, largest)])
    return [_Result(call.run(ends, axis=0, keepdims=False), mask)]


def _average(call: MaskedCall) -> list[_Result]:
    x, *weights = call.inputs
    if not weights and not call.attributes.get("with_total"):
        mean = call.apply(
            call.name.replace("average", "mean"), x, **call.attributes, **call.selection()
        )
        return [_Result(mean, call.describe("count") == 0)]
    if weights:
        call.place_mask_of_weights(1)
    mean, total = call.run(
        x, *(weights or [np.True_]), with_total=True, allows_zero_total=True, **call.selection()
    )
    return [_Result(mean, total == 0), _Result(total, None)][
        : 1 + bool(call.attributes.get("with_total"))
    ]


def _weighted(call: MaskedCall) -> list[_Result]:
    call.place_mask_of_weights(1)
    return _statistic(call)


def _grouped(call: MaskedCall) -> list[_Result]:
    has_weights = bool(call.attributes.get("has_weights"))
    if call.masks[1] is not np.ma.nomask:
        call.inputs[1] = plain_labels(np.ma.MaskedArray(call.inputs[1], call.masks[1]))
        call.masks[1] = np.ma.nomask
    if has_weights:
        call.place_mask_of_weights(2)
    call.refuse_masks(slice(2 + has_weights, None))
    selection = call.selection()
    grouping = Grouping.of(call.inputs, selection.pop("where"), call.attributes | selection)
    found = grouping.run((*grouping.statistics, "count", "nan_count"))
    counts = found["count"], found["nan_count"]
    return [
        _Result(found[name], statistic_lacks_values(name, *counts, call.attributes))
        for name in grouping.statistics
    ]


def _rolling(call: MaskedCall) -> list[_Result]:
    """A window always skips NaN, so that stands for what is masked."""
    call.refuse_masks(slice(1, None))
    x, *others = call.inputs
    hidden = np.broadcast_to(call.masks[0], np.shape(x))
    if x.dtype.kind in "biu":
        x = convert(call.name, Nullable(call.filled(0, 0), hidden).as_array)
    else:
        x = call.filled(0, np.nan)
    asked = call.attributes["statistics"]
    names = tuple(dict.fromkeys((*asked, "count")))
    results = call.run(x, *others, statistics=names)
    found = dict(zip(names, (results,) if len(names) == 1 else results, strict=True))
    needed = call.attributes.get("min_count")
    if needed is None:
        needed = 1 if call.attributes.get("has_times") else call.attributes["window"]
    options = call.attributes | {"min_count": needed}
    return [
        _Result(found[name], lacks_values(STATISTICS[name], found["count"], options))
        for name in asked
    ]


def _quantile(call: MaskedCall) -> list[_Result]:
    call.refuse_masks(slice(1, 2))
    if call.attributes.get("has_weights"):
        call.place_mask_of_weights(2)
    mask = call.describe("count") == 0
    call.refuse_plain_out(mask, np.asarray(call.inputs[0]).dtype)
    return [_Result(call.run(*call.inputs, **call.selection()), mask)]


def _histogram(call: MaskedCall) -> list[_Result]:
    has_weights = bool(call.attributes.get("has_weights"))
    call.refuse_masks(slice(1, len(call.inputs) - has_weights))
    if (hidden := call.hidden()) is not np.ma.nomask:
        for place in (0, -1) if has_weights else (0,):
            call.inputs[place] = call.inputs[place][~hidden]
    return [_Result(result, None) for result in call.run(*call.inputs)]


def _count_equal(call: MaskedCall) -> list[_Result]:
    equal = call.apply("equal", *call.inputs)
    return [_Result(call.apply("count_nonzero", equal, **call.slices, **call.selection()), None)]


def _vecdot(call: MaskedCall) -> list[_Result]:
    axis = call.attributes["axis"]
    pairs = zip(call.inputs, call.masks, strict=True)
    call.masks = [np.moveaxis(np.broadcast_to(mask, x.shape), axis, -1) for x, mask in pairs]
    call.inputs = [np.moveaxis(x, axis, -1) for x in call.inputs]
    hidden = call.hidden()
    # Both become zero, since zero times an infinity is NaN.
    factors = [np.moveaxis(call.filled(place, 0, hidden), -1, axis) for place in (0, 1)]
    return [_Result(call.run(*factors), np.moveaxis(hidden, -1, axis).all(**call.slices))]


def _trace(call: MaskedCall) -> list[_Result]:
    hidden = np.broadcast_to(call.masks[0], np.shape(call.inputs[0]))
    mask = hidden.diagonal(call.attributes["offset"], *call.attributes["axes"]).all(-1)
    return [_Result(call.run(call.filled(0, 0)), mask)]


def _log_sum(call: MaskedCall) -> list[_Result]:
    return [_Result(call.run(call.filled(0, 0)), call.describe("count") == 0)]


def _logsumexp(call: MaskedCall) -> list[_Result]:
    (dtype,) = result_dtypes(find_op(call.name), *call.inputs, **call.attributes)
    x = np.asarray(call.apply("astype", call.inputs[0], dtype=dtype))
    np.copyto(
        x, -np.inf, "unsafe", call.hidden() if call.where is None else call.hidden() | ~call.where
    )
    return [_Result(call.run(x), call.describe("count") == 0)]


def _global_norm(call: MaskedCall) -> list[_Result]:
    pairs = zip(call.inputs, call.masks, strict=True)
    kept = [x if mask is np.ma.nomask else x[~mask] for x, mask in pairs]
    return [_Result(call.run(*kept), not any(map(np.size, kept)))]


def _scan(neutral: int, call: MaskedCall) -> list[_Result]:
    axis = call.attributes.get("axis")
    mask = np.array(np.broadcast_to(call.masks[0], np.shape(call.inputs[0])), ndmin=1)
    mask = mask.ravel() if axis is None else mask
    if call.attributes.get("include_initial"):
        mask = np.insert(mask, 0, False, axis)
    return [_Result(call.run(call.filled(0, neutral)), mask)]


def _norm(call: MaskedCall) -> list[_Result]:
    """A matrix norm that is no vector norm is an extreme of those of the rows or the columns."""
    order, axis, ndim = call.attributes["ord"], call.attributes.get("axis"), np.ndim(call.inputs[0])
    axes = normalize_axis_tuple(range(ndim) if axis is None else axis, ndim)
    if order in ("euclidean", "fro") or len(axes) == 1:
        return _as("vector_norm", call, ord=2 if isinstance(order, str) else order)
    if order not in (1, -1, np.inf, -np.inf):
        raise TypeError(
            f"{call.name}: a masked matrix has no singular values; {MASK_WOULD_BE_LOST}"
        )
    x = np.ma.MaskedArray(call.inputs[0], call.masks[0])
    options = {"axis": axes[0 if abs(order) == 1 else 1], "keepdims": True, "ord": 1}
    sums = call.apply("vector_norm", x, **call.attributes | options)
    call.inputs, call.masks = [sums.data], [np.ma.getmask(sums)]
    call.attributes = dict(call.slices)
    return _as("max" if order > 0 else "min", call)


def _along_rows(call: MaskedCall) -> list[_Result]:
    call.slices["axis"] = -1
    return _as(call.name.removesuffix("_rows"), call, axis=-1)


def _as(name: str, call: MaskedCall, **attributes: Any) -> list[_Result]:
    call.name, call.attributes = name, call.attributes | attributes
    return _FAMILIES[name](call)


def _with_nan_forms(*names: str) -> list[str]:
    return [*names, *(f"nan{name}" for name in names)]


_FAMILIES: dict[str, Callable[[MaskedCall], list[_Result]]] = {
    **{row.name: _statistic for row in STATISTICS.values() if row.is_op},
    **{row.name: _weighted for row in STATISTICS.values() if row.takes_weights},
    **dict.fromkeys(["vector_norm", *_with_nan_forms("prod")], _statistic),
    **dict.fromkeys(_with_nan_forms("average"), _average),
    **dict.fromkeys(_with_nan_forms("median", "quantile", "percentile"), _quantile),
    **dict.fromkeys(["cumulative_sum", *_with_nan_forms("cumsum")], partial(_scan, 0)),
    **dict.fromkeys(["cumulative_prod", *_with_nan_forms("cumprod")], partial(_scan, 1)),
    **dict.fromkeys(["sum_rows", "mean_rows", "argmax_rows", "count_equal_rows"], _along_rows),
    **dict.fromkeys(["norm", "matrix_norm"], _norm),
    "count_equal": _count_equal,
    "describe": _describe,
    "global_norm": _global_norm,
    "grouped": _grouped,
    "histogram": _histogram,
    "log_sum": _log_sum,
    "logsumexp": _logsumexp,
    "minmax": _minmax,
    "ptp": _ptp,
    "rolling": _rolling,
    "trace": _trace,
    "vecdot": _vecdot,
}

# The ops that know what to do with a mask.
REDUCTIONS = frozenset(_FAMILIES)
