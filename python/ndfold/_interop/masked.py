"""NumPy's masked arrays. The masks become `where`, and a result with no values is masked."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.kinds import convert, to_native, to_operand
from ndfold._interop.wrappers import MASK_WOULD_BE_LOST, is_masked
from ndfold._ndfold_core import STATISTICS, Op, Statistic, Tensor, apply, find_op, result_dtypes
from ndfold._typing import Array

_NORMS = [row for row in STATISTICS.values() if row.order is not None]


def without_dialect(op: Op, attributes: dict[str, Any]) -> tuple[Op, dict[str, Any]]:
    """A call of `nf.numpy` as one of ours, which follow NumPy on masked arrays. Others stay."""
    name = op.name.rpartition(".")[2]
    if not op.name.startswith("numpy.") or (name == "logsumexp" and attributes["with_total"]):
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
    call = _Call(op, inputs, where, out, attributes)
    results = _FAMILIES[op.name](call)
    if out is None:
        wrapped = tuple(with_mask(*result) for result in results)
        return wrapped[0] if len(wrapped) == 1 else wrapped
    if is_masked(out):
        out.mask = results[0].mask
    return out


def with_mask(result: Array, mask: Array) -> Array:
    """A masked array, or for a scalar either itself or `masked`. A mask of None leaves it plain."""
    if mask is None:
        return result
    if not isinstance(result, np.ndarray):
        return np.ma.masked if mask else result
    is_whole = mask is np.ma.nomask or np.shape(mask) == result.shape
    return np.ma.MaskedArray(
        result, mask if is_whole else np.broadcast_to(mask, result.shape).copy()
    )


def statistic_lacks_values(name: str, count: Array, nans: Array, options: dict[str, Any]) -> Array:
    """The mask of a statistic's results, from "count" and "nan_count" with the same options."""
    row = STATISTICS[name]
    skips_more = row.skips_nan and options.get("skip") is None
    return _lacks_values(row, count - nans if skips_more else count, options)


def _lacks_values(row: Statistic | None, values: Array, options: dict[str, Any]) -> Array:
    if row is not None and row.is_count:  # A count of nothing is 0, not unknown.
        return np.ma.nomask
    ddof = options.get("ddof", 0) if row is not None and row.takes_ddof else 0
    return values + (options.get("initial") is not None) <= max(ddof, 0)


class _Result(NamedTuple):
    values: Array
    mask: Array


class _Call:
    """A call with its operands' masks taken off. Errors of its steps name the op itself."""

    def __init__(
        self, op: Op, inputs: Sequence[Array], where: Array, out: Array, attributes: dict[str, Any]
    ) -> None:
        self.name, self.attributes = op.name, attributes
        self.masks: list[Array] = [
            np.ma.getmask(x) if is_masked(x) else np.ma.nomask for x in inputs
        ]
        self.inputs = [self._plain(x) for x in inputs]
        self.where = (
            None if where is True or where is None else np.asarray(to_native(op.name, where))
        )
        self.out = np.asarray(out) if is_masked(out) else out
        self.has_plain_out = out is not None and not is_masked(out)
        self.slices: dict[str, Any] = {
            key: attributes[key] for key in ("axis", "keepdims") if key in attributes
        }
        result_dtypes(op, *self.inputs, **attributes)  # It refuses bad arguments.

    def _plain(self, x: Array) -> Array:
        native = np.asarray(x) if is_masked(x) else to_operand(self.name, x)
        return convert(self.name, np.asarray, native) if isinstance(native, Tensor) else native

    def apply(self, name: str, *inputs: Array, **arguments: Any) -> Any:
        try:
            return apply(find_op(name), *inputs, **arguments)
        except (TypeError, ValueError, MemoryError) as error:
            error.args = (f"{self.name}: {str(error).removeprefix(f'{name}: ')}",)
            raise

    def run(self, *inputs: Array, **arguments: Any) -> Any:
        """The op itself, on other inputs."""
        return self.apply(self.name, *inputs, out=self.out, **self.attributes | arguments)

    def hidden(self) -> Array:
        """Where any operand is masked, for operands that broadcast."""
        masks = [mask for mask in self.masks if mask is not np.ma.nomask]
        return reduce(np.logical_or, masks) if masks else np.ma.nomask

    def selection(self) -> dict[str, Any]:
        """The arguments that leave out what is masked, and where `where` is false."""
        hidden, where = self.hidden(), self.where
        if hidden is np.ma.nomask:
            return {"where": where}
        if where is None:
            return {"where": np.asarray(hidden), "where_inverted": True}
        if where.dtype != bool or not _broadcasts(where, np.shape(self.inputs[0])):
            return {"where": where}  # The engine says what is wrong with it.
        # Of two bools, only False is less than True.
        return {"where": np.asarray(np.less(hidden, where))}

    def describe(self, *statistics: str) -> Any:
        """Statistics of the first input's elements that count."""
        options: dict[str, Any] = {"skip": "nan" if skips_nan(self.name) else None, **self.slices}
        if "dtype" in self.attributes and statistics != ("count",):
            options["dtype"] = self.attributes["dtype"]
        return self.apply(
            "describe", self.inputs[0], statistics=statistics, **options, **self.selection()
        )

    def refuse_masks_after_first(self) -> None:
        if any(mask is not np.ma.nomask and mask.any() for mask in self.masks[1:]):
            raise TypeError(f"{self.name}: {MASK_WOULD_BE_LOST}")
        del self.masks[1:]

    def filled(self, place: int, value: int, hidden: Array = None) -> Array:
        """A copy of an input, with `value` for what is hidden."""
        x = np.asarray(self.inputs[place])
        return np.where(self.masks[place] if hidden is None else hidden, x.dtype.type(value), x)


def _broadcasts(array: Array, shape: tuple[int, ...]) -> bool:
    trailing = zip(reversed(array.shape), reversed(shape), strict=False)
    return array.ndim <= len(shape) and all(have in (1, want) for have, want in trailing)


def _statistic(call: _Call) -> list[_Result]:
    row = STATISTICS.get(call.name)
    if call.name == "vector_norm":  # An order may be an array, which cannot be hashed.
        row = next((norm for norm in _NORMS if norm.order == call.attributes["ord"]), None)
    if row is None or not row.needs_values or call.attributes.get("initial") is not None:
        # Counted first, since `out` may overlap the input.
        mask = _lacks_values(row, call.describe("count"), call.attributes)
        return [_Result(call.run(*call.inputs, **call.selection()), mask)]

    # Such an op refuses a slice with no values, except as a statistic of `describe`.
    result, count = call.describe(row.name, "count")
    if call.has_plain_out and result.dtype.kind in "biu" and not count.all():
        raise TypeError(f"{call.name}: a result has no values, which only a masked out can show")
    if call.out is not None:
        call.apply("max", result, axis=(), out=call.out)  # It reduces nothing: a checked cast.
    return [_Result(result, count == 0)]


def _describe(call: _Call) -> list[_Result]:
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


def _minmax(call: _Call) -> list[_Result]:
    least, largest, count = call.describe("min", "max", "count")
    return [_Result(least, count == 0), _Result(largest, count == 0)]


def _ptp(call: _Call) -> list[_Result]:
    (least, mask), (largest, _) = _minmax(call)
    ends = np.stack([least, np.where(mask, least, largest)])
    return [_Result(call.run(ends, axis=0, keepdims=False), mask)]


def _average(call: _Call) -> list[_Result]:
    x, *weights = call.inputs
    if not weights and not call.attributes.get("with_total"):
        mean = call.apply(
            call.name.replace("average", "mean"), x, **call.attributes, **call.selection()
        )
        return [_Result(mean, call.describe("count") == 0)]
    if weights and call.masks[1] is not np.ma.nomask:
        call.masks[1] = place_weights(call.masks[1], np.shape(x), call.attributes.get("axis"))
    mean, total = call.run(
        x, *(weights or [np.True_]), with_total=True, allows_zero_total=True, **call.selection()
    )
    return [_Result(mean, total == 0), _Result(total, None)][
        : 1 + bool(call.attributes.get("with_total"))
    ]


def place_weights(weights: Array, shape: tuple[int, ...], axis: Any) -> Array:
    """Weights that have just the extents of the reduced axes lie along those, as in `average`."""
    axes = () if axis is None else normalize_axis_tuple(axis, len(shape))
    if not axes or weights.shape == shape or weights.shape != tuple(shape[a] for a in axes):
        return weights
    ordered = weights.transpose(np.argsort(axes).tolist())
    return ordered[tuple(slice(None) if a in axes else None for a in range(len(shape)))]


def _quantile(call: _Call) -> list[_Result]:
    call.refuse_masks_after_first()
    mask = call.describe("count") == 0
    if call.has_plain_out and mask.any() and np.asarray(call.inputs[0]).dtype.kind in "biu":
        raise TypeError(f"{call.name}: a result has no values, which only a masked out can show")
    return [_Result(call.run(*call.inputs, **call.selection()), mask)]


def _histogram(call: _Call) -> list[_Result]:
    call.refuse_masks_after_first()
    x, *others = call.inputs
    kept = x if call.masks[0] is np.ma.nomask else x[~call.masks[0]]
    return [_Result(result, None) for result in call.run(kept, *others)]


def _count_equal(call: _Call) -> list[_Result]:
    equal = call.apply("equal", *call.inputs)
    return [_Result(call.apply("count_nonzero", equal, **call.slices, **call.selection()), None)]


def _vecdot(call: _Call) -> list[_Result]:
    axis = call.attributes["axis"]
    pairs = zip(call.inputs, call.masks, strict=True)
    call.masks = [np.moveaxis(np.broadcast_to(mask, x.shape), axis, -1) for x, mask in pairs]
    call.inputs = [np.moveaxis(x, axis, -1) for x in call.inputs]
    hidden = call.hidden()
    # Both become zero, since zero times an infinity is NaN.
    factors = [np.moveaxis(call.filled(place, 0, hidden), -1, axis) for place in (0, 1)]
    return [_Result(call.run(*factors), np.moveaxis(hidden, -1, axis).all(**call.slices))]


def _trace(call: _Call) -> list[_Result]:
    hidden = np.broadcast_to(call.masks[0], np.shape(call.inputs[0]))
    mask = hidden.diagonal(call.attributes["offset"], *call.attributes["axes"]).all(-1)
    return [_Result(call.run(call.filled(0, 0)), mask)]


def _log_sum(call: _Call) -> list[_Result]:
    return [_Result(call.run(call.filled(0, 0)), call.describe("count") == 0)]


def _logsumexp(call: _Call) -> list[_Result]:
    (dtype,) = result_dtypes(find_op(call.name), *call.inputs, **call.attributes)
    x = np.asarray(call.apply("astype", call.inputs[0], dtype=dtype))
    np.copyto(
        x, -np.inf, "unsafe", call.hidden() if call.where is None else call.hidden() | ~call.where
    )
    return [_Result(call.run(x), call.describe("count") == 0)]


def _global_norm(call: _Call) -> list[_Result]:
    pairs = zip(call.inputs, call.masks, strict=True)
    kept = [x if mask is np.ma.nomask else x[~mask] for x, mask in pairs]
    return [_Result(call.run(*kept), not any(map(np.size, kept)))]


def _scan(neutral: int, call: _Call) -> list[_Result]:
    axis = call.attributes.get("axis")
    mask = np.array(np.broadcast_to(call.masks[0], np.shape(call.inputs[0])), ndmin=1)
    mask = mask.ravel() if axis is None else mask
    if call.attributes.get("include_initial"):
        mask = np.insert(mask, 0, False, axis)
    return [_Result(call.run(call.filled(0, neutral)), mask)]


def _norm(call: _Call) -> list[_Result]:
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


def _along_rows(call: _Call) -> list[_Result]:
    call.slices["axis"] = -1
    return _as(call.name.removesuffix("_rows"), call, axis=-1)


def _as(name: str, call: _Call, **attributes: Any) -> list[_Result]:
    call.name, call.attributes = name, call.attributes | attributes
    return _FAMILIES[name](call)


def _with_nan_forms(*names: str) -> list[str]:
    return [*names, *(f"nan{name}" for name in names)]


_FAMILIES: dict[str, Callable[[_Call], list[_Result]]] = {
    **{row.name: _statistic for row in STATISTICS.values() if row.is_op},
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
    "histogram": _histogram,
    "log_sum": _log_sum,
    "logsumexp": _logsumexp,
    "minmax": _minmax,
    "ptp": _ptp,
    "trace": _trace,
    "vecdot": _vecdot,
}

# The ops that know what to do with a mask.
REDUCTIONS = frozenset(_FAMILIES)
