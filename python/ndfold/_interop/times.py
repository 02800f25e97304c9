"""datetime64 and timedelta64. The engine takes them as int64, and NaT is their NaN.

Each step is a call of an op, so masks and Dask are served as they are for integers.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.dask import is_dask_array, without_empty_chunks
from ndfold._interop.groups import Grouping
from ndfold._interop.kinds import to_native
from ndfold._interop.masked import without_dialect
from ndfold._interop.masks import stand_in, with_mask
from ndfold._interop.wrappers import is_masked
from ndfold._ndfold_core import STATISTICS, Op, apply, find_op, result_dtypes
from ndfold._typing import Array

_NAT = np.iinfo(np.int64).min
_DESCRIBE = find_op("describe")
_QUANTILE = find_op("quantile")
_MEAN = find_op("mean")

_POSITIONS = ("argmin", "argmax")
_ENDS = ("first", "last")
_OF_ALL_TIMES = ("min", "max", "mean", "median", *_POSITIONS, *_ENDS)


def is_time(x: object) -> bool:
    """Whether `x` is an array or a scalar of NumPy's times or durations."""
    dtype = getattr(x, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "mM"


def has_statistic(dtype: np.dtype[Any], name: str) -> bool:
    """Whether times of this dtype have that statistic."""
    base = name.removeprefix("nan")
    return (
        name in ("count", "nan_count")
        or base in _OF_ALL_TIMES
        or (base, dtype.kind) == ("sum", "m")
    )


def apply_to_times(
    op: Op, inputs: Sequence[Array], where: Array, out: Array, attributes: dict[str, Any]
) -> Any:
    """As the extension's `apply`, where an operand is of times."""
    ours, attributes = without_dialect(op, attributes)
    names = _statistics(op.name, ours.name, inputs, where, out, attributes)
    x, *others = inputs
    ticks = _ticks(x)
    if ours.name != "grouped":  # It refuses bad arguments in the op's own name.
        result_dtypes(ours, stand_in(ticks), where=stand_in(where), **attributes)
    try:
        call = _Call(x.dtype.newbyteorder("="), ticks, others, where, ours.name, attributes)
        found = call.results(names)
    except (TypeError, ValueError) as error:
        _, _, reason = str(error).partition(": ")
        error.args = (f"{ours.name}: {reason or error}",)
        raise
    return found[0] if len(found) == 1 else tuple(found)


def _statistics(
    caller: str,
    name: str,
    inputs: Sequence[Array],
    where: Array,
    out: Array,
    attributes: dict[str, Any],
) -> tuple[str, ...]:
    """Those that the call asks for. It refuses everything else."""
    if strange := [x.dtype for x in (*inputs[1:], where, out) if is_time(x)]:
        raise TypeError(f"{caller}: unsupported dtype {strange[0]}")
    dtype = inputs[0].dtype
    is_several = name in ("describe", "grouped")
    names = tuple(attributes["statistics"]) if is_several else (name,)
    names = ("min", "max") if name == "minmax" else names
    for statistic in names:
        if not has_statistic(dtype, statistic):
            subject = f" for {statistic!r}" if is_several else ""
            raise TypeError(f"{caller}: unsupported dtype {dtype}{subject}")
    given = attributes | {"out": out, "weights": attributes.get("has_weights") or None}
    for option in ("out", "dtype", "round_to", "initial", "weights"):
        if given.get(option) is not None:
            raise TypeError(f"{caller}: {option} cannot be used with {dtype}")
    return names


def _ticks(x: Array) -> Array:
    integers = np.dtype(np.int64).newbyteorder(x.dtype.byteorder)
    if is_dask_array(x):
        return without_empty_chunks(x).map_blocks(_ticks, meta=_ticks(x._meta))
    if is_masked(x):
        return np.ma.MaskedArray(np.asarray(x).view(integers), np.ma.getmask(x))
    return np.asarray(x).view(integers)


class _Call:
    """Statistics of whole slices, or of groups."""

    def __init__(
        self,
        dtype: np.dtype[Any],
        ticks: Array,
        others: Sequence[Array],
        where: Array,
        op_name: str,
        attributes: dict[str, Any],
    ) -> None:
        self._dtype, self._ticks, self._op_name = dtype, ticks, op_name
        self._skips = attributes.get("skip") is not None
        self._min_count = attributes.get("min_count") or 0
        self._slices = {key: attributes[key] for key in ("axis", "keepdims") if key in attributes}
        self._grouping = None
        if op_name == "grouped":
            self._grouping = Grouping.of((ticks, *others), where, attributes)
            result_dtypes(find_op(op_name), *map(_like, (ticks, *others)), **attributes)

        self._where, self._where_valid = where, ticks != _NAT
        if where is not True and where is not None:
            given = where if is_dask_array(where) else np.asarray(to_native(op_name, where))
            self._where_valid = self._where_valid & given

    def results(self, names: Sequence[str]) -> list[Array]:
        bases = [name.removeprefix("nan") for name in names if not name.endswith("count")]
        # NaT is the least int64, so a minimum that takes it in tells if and where there is one.
        whole = self._reduce(
            ["count", "min"]
            + ["argmin"] * any(name in _POSITIONS for name in names)
            + [name for name in names if name in _ENDS],
            self._where,
        )
        picked = [base for base in bases if base not in ("mean", "median")]
        valid = self._reduce(["count", *picked], self._where_valid)
        if "mean" in bases:
            valid |= self._reduce(["mean"], self._where_valid, dtype=np.int64)
        if "median" in bases:
            valid["median"] = self._median(valid["count"])
        if "sum" in bases:
            valid["wide"] = self._reduce(["sum"], self._where_valid, round_to=np.float64)["sum"]
        return [self._result(name, whole, valid) for name in names]

    def _reduce(self, names: Sequence[str], where: Array, **options: Any) -> dict[str, Array]:
        if self._grouping is not None:
            grouping = self._grouping._replace(where=where, q=0.5)
            return grouping.run(names, min_count=0, skip=None, **options)
        names = tuple(dict.fromkeys(names))
        found = apply(
            _DESCRIBE, self._ticks, statistics=names, where=where, **self._slices, **options
        )
        return dict(zip(names, (found,) if len(names) == 1 else found, strict=True))

    def _median(self, count: Array) -> Array:
        if 0 in self._reduced_extents():
            return count
        lower, higher = map(self._middle, ("lower", "higher"))
        return _each(_midpoint, np.dtype(np.int64), lower, higher)

    def _middle(self, method: str) -> Array:
        if self._grouping is not None:
            return self._reduce(["quantile"], self._where_valid, method=method)["quantile"]
        where = self._where_valid
        return apply(_QUANTILE, self._ticks, 0.5, method=method, where=where, **self._slices)

    def _reduced_extents(self) -> list[int]:
        shape, axis = self._ticks.shape, self._slices.get("axis")
        if axis is None or not shape:
            return list(shape)
        return [shape[i] for i in normalize_axis_tuple(axis, len(shape))]

    def _result(self, name: str, whole: dict[str, Array], valid: dict[str, Array]) -> Array:
        if name == "nan_count":
            return whole["count"] - valid["count"]
        if name == "count":
            return (valid if self._skips else whole)["count"]
        skips, base = self._skips or STATISTICS[name].skips_nan, name.removeprefix("nan")
        counts = (whole["min"], (valid if skips else whole)["count"])
        spreads_nat = not skips and base not in _ENDS  # An end is NaT only if that element is.
        finish = _Finish(
            self._op_name, self._dtype, spreads_nat, self._min_count, is_masked(self._ticks)
        )
        if base in _POSITIONS:
            dtype = np.dtype(np.float64 if self._min_count else np.int64)
            of_least = whole.get("argmin", valid[base])
            return _each(finish.position, dtype, *counts, valid[base], of_least)
        if base == "sum":
            return _each(finish.total, self._dtype, *counts, valid["sum"], valid["wide"])
        values = (whole if base in _ENDS and not skips else valid)[base]
        return _each(finish.time, self._dtype, *counts, values)


def _like(x: Array) -> Array:
    """An operand that the extension can ask about, without loading it."""
    return stand_in(x) if hasattr(x, "shape") else to_native("grouped", x)


def _each(function: Callable[..., Array], dtype: np.dtype[Any], *arrays: Array) -> Array:
    """An elementwise function of results, in memory or lazy."""
    if not any(map(is_dask_array, arrays)):
        return function(*arrays)
    axes = tuple(range(arrays[0].ndim))
    empty = np.ma.empty if is_masked(arrays[0]._meta) else np.empty
    return sys.modules["dask.array"].blockwise(
        function,
        axes,
        *(item for array in arrays for item in (array, axes)),
        meta=empty((0,) * len(axes), dtype),
    )


def _plain(x: Array) -> Array:
    """A masked scalar is float64 whatever it stands for."""
    return np.zeros((), np.int64) if x is np.ma.masked else np.asarray(np.ma.filled(x, 0))


def _midpoint(lower: Array, higher: Array) -> Array:
    return apply(_MEAN, np.stack([_plain(lower), _plain(higher)]), axis=0, dtype=np.int64)


class _Finish(NamedTuple):
    """From results of integers to those of times.

    Each method takes the least element, the number that counted, and then its own results.
    """

    caller: str
    dtype: np.dtype[Any]
    spreads_nat: bool
    min_count: int
    is_declared_masked: bool

    def time(self, least: Array, count: Array, ticks: Array) -> Array:
        is_nat = self._is_nat(least, count, max(self.min_count, 1))
        return self._shown(np.where(is_nat, _NAT, _plain(ticks)).view(self.dtype), least, count)

    def total(self, least: Array, count: Array, wrapped: Array, rounded: Array) -> Array:
        is_nat, wrapped = self._is_nat(least, count, self.min_count), _plain(wrapped)
        # Wrapping moves a total by 2^64 or more, and rounding by far less.
        overflows = (abs(_plain(rounded) - wrapped) > 2.0**62) | (wrapped == _NAT)
        if (overflows & ~is_nat).any():
            raise OverflowError(f"{self.caller}: a total is out of the range of {self.dtype}")
        return self._shown(np.where(is_nat, _NAT, wrapped).view(self.dtype), least, count)

    def position(self, least: Array, count: Array, position: Array, of_least: Array) -> Array:
        is_nat = self._is_nat(least, count, 0)
        found: Array = np.where(is_nat, _plain(of_least), _plain(position))
        if self.min_count:
            found = np.where(_plain(count) < self.min_count, np.nan, found)
        found = self._shown(found, least, count)
        if self.caller.startswith("nanarg") and np.ma.filled(found < 0, False).any():
            raise ValueError(f"{self.caller}: All-NaT slice encountered")
        return found

    def _is_nat(self, least: Array, count: Array, min_count: int) -> Array:
        return (_plain(count) < min_count) | ((_plain(least) == _NAT) & self.spreads_nat)

    def _shown(self, values: Array, least: Array, count: Array) -> Array:
        if not (self.is_declared_masked or is_masked(least)):
            return values[()]
        return with_mask(values[()], _plain(count) < max(self.min_count, 1))
