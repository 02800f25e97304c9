"""Statistics of one of xarray's variables. This module imports xarray."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from xarray.core.dtypes import NA

from ndfold._accessors.facade import in_name_of, refuse_options
from ndfold._accessors.xarray_groups import GROUP, Groups, ranks_in_groups
from ndfold._describe import describe
from ndfold._groups import grouped
from ndfold._interop.labels import along
from ndfold._interop.times import has_statistic, is_time
from ndfold._interop.wrappers import is_labelled
from ndfold._ndfold_core import STATISTICS, apply, find_op, parse_dtype
from ndfold._typing import Array

QUANTILE = "quantile"
WEIGHTS = "ndfold weights"
WHERE = "ndfold where"

_POSITIONS = {"idxmin": "argmin", "idxmax": "argmax"}
_WEIGHTED = {"mean": "average", "sum": "weighted_sum", "var": "weighted_var", "std": "weighted_std"}
_ARITHMETIC = frozenset({"mean", "median", "quantile", "std", "sum", "var"})
_IN_XARRAY = _ARITHMETIC | {"all", "any", "argmax", "argmin", "count", "max", "min"}
_SKIPPING_NAT = frozenset({"count", "first", "last", "mean"})
_OPTIONS = frozenset({"bias", "ddof", "dtype", "fisher", "keepdims", "round_to", "skip", "where"})


class Operands(NamedTuple):
    """Variables that lie beside the data, or None."""

    weights: Any = None
    where: Any = None
    coordinate: Any = None
    """What `idxmin` and `idxmax` look their positions up in."""


@dataclass(frozen=True)
class Reduction:
    """What one call of a method asks for."""

    name: str
    statistics: tuple[str, ...]
    skipna: bool | None
    keep_attrs: bool
    options: dict[str, Any] = field(default_factory=dict)
    """Those of `describe`."""
    min_count: int | None = None
    q: Array = None
    method: str = "linear"
    fill_value: Any = NA
    weighs_all: bool = False
    """Whether weights also apply to a variable that has none of the reduced dimensions."""
    reduces_all: bool = False
    """Whether the numbers of such a variable are each reduced alone, where xarray keeps them."""

    def __post_init__(self) -> None:
        if strange := self.options.keys() - _OPTIONS:
            raise TypeError(f"{self.name}: unexpected keyword argument {min(strange)!r}")
        refuse_options(self.name, keepdims=self.options.get("keepdims") or None)

    @property
    def finds_labels(self) -> bool:
        """Whether results are values of a coordinate."""
        return self.name in _POSITIONS

    def only(self, statistic: str) -> Self:
        """The same call, for one of its statistics."""
        return replace(self, statistics=(statistic,))

    def takes(self, x: Any, operands: Operands | None = None) -> bool:
        """Whether ndfold has these statistics for that dtype."""
        if is_time(x):
            names = (_POSITIONS.get(name, name) for name in self.statistics)
            is_weighted = operands is not None and operands.weights is not None
            return not is_weighted and all(has_statistic(x.dtype, name) for name in names)
        return is_numeric(x)

    def of(
        self, x: Any, dims: list[Hashable], operands: Operands, groups: Groups | None
    ) -> dict[str, Any]:
        """Variables by the statistics' names. Groups lie along the dimension `GROUP`."""
        if groups is not None and x.dtype.kind == "c":  # `grouped` is for real values.
            return self._group_by_group(x, dims, operands, groups)
        if is_time(x) and len(self.statistics) > 1:  # They differ in whether they skip NaT.
            parts = (self.only(name).of(x, dims, operands, groups) for name in self.statistics)
            return {name: result for part in parts for name, result in part.items()}
        attrs = x.attrs if self.keep_attrs else None
        weights = operands.weights
        if weights is not None and (self.weighs_all or set(dims) & set(x.dims)):
            x = x.set_dims({**x.sizes, **weights.sizes})
        else:
            weights = None
        if groups is not None and len(groups.dims) > 1:  # As xarray stacks them.
            if not is_labelled(where := operands.where) and np.ndim(where):
                operands = operands._replace(where=xr.Variable(x.dims[-np.ndim(where) :], where))
            others = {dim: n for dim, n in x.sizes.items() if dim not in groups.dims}
            x = x.set_dims(others | dict(groups.codes.sizes))

        names = [_POSITIONS.get(name, name) for name in self.statistics]
        needs_count = bool(self.min_count) and self._skips(x)
        with in_name_of(self.name):
            found = self._variables(
                x, names + ["count"] * needs_count, dims, operands._replace(weights=weights), groups
            )
        results = {}
        for statistic, name in zip(self.statistics, names, strict=True):
            result = found[name]
            if needs_count:
                result = result.where(found["count"] >= self.min_count)
            if statistic in _POSITIONS:
                result = self._labels_at(result, operands.coordinate, may_lack=self._skips(x))
            elif groups is not None and STATISTICS[name].finds_position:
                result = self._within_groups(result, x, dims, groups)
            result.attrs = dict(attrs or {})
            results[statistic] = result
        return results

    def of_any_dtype(
        self, x: Any, dims: list[Hashable], operands: Operands, groups: Groups | None
    ) -> dict[str, Any]:
        """As `of`, for one statistic. What ndfold cannot take is left to xarray."""
        if self.takes(x, operands):
            return self.of(x, dims, operands, groups)
        if groups is not None:
            return self._group_by_group(x, dims, operands, groups)
        return {self.statistics[0]: self._ask_xarray(x, dims, operands)}

    def _skips(self, x: Any) -> bool:
        """Whether missing values are left out, with xarray's defaults for the dtype."""
        if self.skipna is not None:
            return self.skipna
        if is_time(x):
            return self.statistics[0] in _SKIPPING_NAT
        return not isinstance(x.dtype, np.dtype) or x.dtype.kind not in "biu"

    def _variables(
        self,
        x: Any,
        names: list[str],
        dims: list[Hashable],
        operands: Operands,
        groups: Groups | None,
    ) -> dict[str, Any]:
        reduced = [dim for dim in x.dims if dim in dims]
        axes = tuple(map(x.dims.index, reduced))
        skip = "nan" if self._skips(x) or (self.skipna is None and not is_time(x)) else None
        options: dict[str, Any] = {"skip": skip} | self.options
        if operands.where is not None:
            where = operands.where
            options["where"] = along(where, x.dims).data if is_labelled(where) else where
        weights = None if operands.weights is None else along(operands.weights, x.dims).data
        asked = names if weights is None else [_WEIGHTED.get(name, name) for name in names]
        if self.q is not None:
            options |= {"q": self.q, "method": self.method}
        data = x.data
        interpolates = self.q is not None and self.method in ("linear", "midpoint")
        if interpolates and isinstance(x.dtype, np.dtype) and x.dtype.kind == "f":
            data = data.astype(np.float64, copy=False)  # As in xarray, whose q is float64.

        if groups is None:
            kept = [dim for dim in x.dims if dim not in dims]
            found = _of_slices(data, asked, axes, weights, options)
        else:
            kept = [GROUP if d == reduced[0] else d for d in x.dims if d not in reduced[1:]]
            labels = groups.labels(x, reduced)
            found = grouped(
                data, labels, tuple(asked), axes, size=groups.size, weights=weights, **options
            )
        kept = [QUANTILE] * np.ndim(self.q) + kept
        return {
            name: xr.Variable(kept, found[other]) for name, other in zip(names, asked, strict=True)
        }

    def _labels_at(self, positions: Any, coordinate: Any, *, may_lack: bool) -> Any:
        if positions.chunks:
            labels = _looked_up(coordinate.to_numpy(), positions)
        else:
            labels = coordinate[(positions,)]
        return labels.where(positions >= 0, self.fill_value) if may_lack else labels

    def _within_groups(self, positions: Any, x: Any, dims: list[Hashable], groups: Groups) -> Any:
        """As if each group had been taken out and reduced alone."""
        if groups.codes.chunks:
            raise TypeError(f"{self.name}: positions need groups that are not a Dask array")
        ranks = ranks_in_groups(groups.labels(x, [dim for dim in x.dims if dim in dims]))
        return _looked_up(np.append(ranks, -1), positions)

    def _group_by_group(
        self, x: Any, dims: list[Hashable], operands: Operands, groups: Groups
    ) -> dict[str, Any]:
        """The loop of xarray, for the dtypes that `grouped` lacks."""
        notes = {GROUP: groups.codes, WEIGHTS: operands.weights, WHERE: operands.where}
        notes = {name: y for name, y in notes.items() if is_labelled(y)}
        sizes = {dim: n for y in (x, *notes.values()) for dim, n in y.sizes.items()}
        array = xr.DataArray(x.set_dims(sizes), notes)
        if self.name in ("first", "last"):
            ends = getattr(array.groupby(GROUP), self.name)
            with xr.set_options(use_flox=False):
                found = ends(skipna=self.skipna, keep_attrs=self.keep_attrs)
            if GROUP not in found.dims:  # xarray gives groups of one element back as they are.
                found = found.swap_dims({groups.dims[0]: GROUP})
            found = found.to_dataset(name=self.name)
        elif self.finds_labels:
            raise TypeError("xarray does not offer it")
        else:

            def reduce_one(group: Any) -> Any:
                own = [dim for dim in group.dims if dim in dims or dim not in sizes]
                beside = group.coords.variables
                others = Operands(beside.get(WEIGHTS), beside.get(WHERE, operands.where))
                method = self.of if is_numeric(x) else self.of_any_dtype
                return xr.Dataset(method(group.variable, own, others, None))

            found = array.groupby(GROUP).map(reduce_one)
        return dict(found.reindex({GROUP: range(groups.size)}).data_vars.variables)

    def _ask_xarray(self, x: Any, dims: list[Hashable], operands: Operands) -> Any:
        (statistic,) = self.statistics
        is_offered = statistic in _IN_XARRAY or statistic in _POSITIONS
        if not is_offered or self.options.keys() & {"dtype", "round_to", "where"}:
            raise TypeError("xarray does not offer it")
        own = [dim for dim in dims if dim in x.dims]
        dim = own[0] if len(own) == 1 else own
        # xarray decides by a Dataset's methods which variables are fit for a statistic.
        sample = xr.Dataset({"": x.isel(dict.fromkeys(x.dims, slice(1)))})
        probe = "median" if statistic == "quantile" else statistic
        if x.dtype.kind not in "mM" and statistic in _ARITHMETIC and not getattr(sample, probe)():
            raise TypeError("it is not numeric")
        options: dict[str, Any] = {"dim": dim, "keep_attrs": self.keep_attrs}
        if statistic not in ("all", "any", "count"):
            options["skipna"] = self.skipna
        if statistic in ("var", "std") and (operands.weights is None or "ddof" in self.options):
            options["ddof"] = self.options.get("ddof", 0)
        if self.min_count:
            options["min_count"] = self.min_count
        if self.q is not None:
            options |= {"q": self.q, "method": self.method}
        array = xr.DataArray(x)
        if self.finds_labels:
            array = array.assign_coords({own[0]: operands.coordinate})
            options["fill_value"] = self.fill_value
        weights = operands.weights
        source = array if weights is None else array.weighted(xr.DataArray(weights))
        with xr.set_options(use_numbagg=False):  # It fails on long doubles.
            result = getattr(source, statistic)(**options)
        if isinstance(result, dict):
            raise TypeError("xarray gives a position for each dimension")
        return result.variable


def is_numeric(variable: Any) -> bool:
    """Whether its dtype is one of ndfold's."""
    try:
        # The nullable dtypes of pandas stand for NumPy's.
        parse_dtype(getattr(variable.dtype, "numpy_dtype", variable.dtype))
    except TypeError:
        return False
    return True


def _of_slices(
    x: Array, names: list[str], axes: tuple[int, ...], weights: Array, options: dict[str, Any]
) -> dict[str, Array]:
    """`describe`, or the op of a statistic that needs more than that offers."""
    name, *others = names
    row = STATISTICS.get(name)
    needs_op = not others and options.keys() & {"bias", "fisher"}
    if row is None or (row.streams and not row.takes_weights and not needs_op):
        return describe(x, names, axes, **options)
    options = dict(options)
    found = describe(x, others, axes, **options) if others else {}
    skip = options.pop("skip")
    if skip not in ("nan", None):
        raise TypeError(f"{name}: skip={skip!r} is not supported")
    inputs = [y for y in (x, options.pop("q", None), weights) if y is not None]
    if name == "average" or not row.streams:  # Their ops cast nothing.
        refuse_options(name, dtype=options.get("dtype"))
    if name == "average":
        options["allows_zero_total"] = True
    op = find_op(f"nan{name}" if skip else name)
    return {name: apply(op, *inputs, axis=axes, **options)} | found


def _looked_up(table: Array, positions: Any) -> Any:
    """The position -1, which stands for none, takes the last entry."""
    look_up = partial(np.take, table)
    if not positions.chunks:
        return xr.Variable(positions.dims, look_up(positions.data))
    meta = np.empty((0,) * positions.ndim, table.dtype)
    return xr.Variable(positions.dims, positions.data.map_blocks(look_up, meta=meta))
