"""One call of the xarray accessor. This module imports xarray."""

import re
import warnings
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import xarray as xr

from ndfold._describe import describe
from ndfold._interop.labels import along
from ndfold._interop.wrappers import is_labelled
from ndfold._ndfold_core import apply, find_op, parse_dtype
from ndfold._typing import Array

Dims: TypeAlias = Hashable | Iterable[Hashable] | None
Labelled: TypeAlias = Any

_WEIGHTS = "ndfold weights"
_WHERE = "ndfold where"
_ARITHMETIC = frozenset({"mean", "std", "sum", "var"})
_IN_XARRAY = _ARITHMETIC | {"argmax", "argmin", "count", "max", "min"}
_OPTIONS = frozenset({"ddof", "dtype", "keepdims", "round_to", "skip", "where"})


class Call:
    """One reduction of labelled data."""

    def __init__(
        self,
        name: str,
        statistics: tuple[str, ...],
        dim: Dims,
        skipna: bool | None,
        keep_attrs: bool,
        options: dict[str, Any],
    ) -> None:
        if strange := options.keys() - _OPTIONS:
            raise TypeError(f"{name}: unexpected keyword argument {min(strange)!r}")
        self._name, self._statistics, self._keep_attrs = name, statistics, keep_attrs
        self._skipna = skipna
        self._options: dict[str, Any] = {
            "skip": "nan" if skipna is None or skipna else None
        } | options
        self._lacks_dim = dim is None
        self._dims: list[Hashable] | None = None
        if isinstance(dim, Iterable) and not isinstance(dim, str):
            self._dims = list(dim)
        elif dim is not None and dim is not ...:
            self._dims = [dim]

    def on(self, data: Labelled, by: Any, weights: Labelled = None) -> Labelled:
        if weights is not None:
            if not isinstance(weights, xr.DataArray):
                raise TypeError(
                    f"{self._name}: weights must be a DataArray, not {type(weights).__name__}"
                )
            data = _annotated(data, _WEIGHTS, weights)
        if isinstance(where := self._options.get("where"), xr.DataArray):
            self._require_dims(data, where.dims, "where has")
            data = _annotated(data, _WHERE, where)
        dims = self._dims if self._dims is not None else list(data.dims)
        self._require_dims(data, dims, "dim has")
        if by is None:
            return self._reduce(data, dims)
        if self._lacks_dim:
            raise ValueError(f"{self._name}: by needs dim, the dimensions to reduce in each group")
        return data.groupby(by).map(lambda x: self._reduce(x, self._dims_in(x, data, dims)))

    def _dims_in(self, group: Labelled, data: Labelled, dims: list[Hashable]) -> list[Hashable]:
        """The dimensions of a `by` that has several are stacked into a new one in each group."""
        stacked = [dim for dim in data.dims if dim not in group.dims]
        if not set(stacked) & set(dims):
            return dims
        if not set(stacked) <= set(dims):
            raise ValueError(f"{self._name}: by spans {tuple(stacked)}, so dim needs all or none")
        return [dim for dim in group.dims if dim in dims or dim not in data.dims]

    def _require_dims(self, data: Labelled, dims: Iterable[Hashable], subject: str) -> None:
        if missing := [dim for dim in dims if dim not in data.dims]:
            raise ValueError(
                f"{self._name}: {subject} {missing[0]!r}, but the data has only {tuple(data.dims)}"
            )

    def _reduce(self, data: Labelled, dims: list[Hashable]) -> Labelled:
        weights = data.coords.variables.get(_WEIGHTS)
        where = data.coords.variables.get(_WHERE, self._options.get("where"))
        coords = (
            data.coords.to_dataset()
            .drop_vars([_WEIGHTS, _WHERE], errors="ignore")
            .drop_dims(dims, errors="ignore")
            .coords
        )
        attrs = data.attrs if self._keep_attrs else None
        is_several = self._name == "describe"
        if isinstance(data, xr.DataArray):
            results = self._reduce_variable(data.name, data.variable, dims, weights, where)
            if is_several:
                return xr.Dataset(results, coords, attrs)
            return xr.DataArray(results[self._name], coords, name=data.name)

        variables = {}
        for name, variable in data.data_vars.variables.items():
            if _is_numeric(variable):
                results = self._reduce_variable(name, variable, dims, weights, where)
            elif set(dims) & set(variable.dims) or self._name == "count":
                results = self._leave_to_xarray(name, variable, dims, weights, may_drop=True)
            else:
                results, variables[name] = {}, variable
            for statistic, result in results.items():
                variables[f"{name}_{statistic}" if is_several else name] = result
        return xr.Dataset(variables, coords, attrs)

    def _reduce_variable(
        self, name: Hashable, x: Any, dims: list[Hashable], weights: Any, where: Any
    ) -> dict[str, Any]:
        if not _is_numeric(x):
            return self._leave_to_xarray(name, x, dims, weights, may_drop=False)
        attrs = x.attrs if self._keep_attrs else None
        is_weighted = weights is not None and bool(set(dims) & set(x.dims))
        if is_weighted:
            x = x.set_dims({**x.sizes, **weights.sizes})
        axes = tuple(axis for axis, dim in enumerate(x.dims) if dim in dims)
        kept = [dim for dim in x.dims if dim not in dims]
        try:
            results = self._compute(
                x, axes, along(weights, x.dims).data if is_weighted else None, where
            )
        except (TypeError, ValueError) as error:
            error.args = (re.sub(r"^(describe|nanaverage|average)(?=: )", self._name, str(error)),)
            raise
        return {name: xr.Variable(kept, result, attrs) for name, result in results.items()}

    def _compute(
        self, x: Any, axes: tuple[int, ...], weights: Array, where: Array
    ) -> dict[str, Array]:
        options = dict(self._options)
        if weights is not None:
            op = find_op("nanaverage" if options["skip"] else "average")
            return {"mean": apply(op, x.data, weights, axis=axes, allows_zero_total=True)}
        if is_labelled(where):
            options["where"] = along(where, x.dims).data
        return describe(x.data, self._statistics, axes, **options)

    def _leave_to_xarray(
        self, name: Hashable, x: Any, dims: list[Hashable], weights: Any, *, may_drop: bool
    ) -> dict[str, Any]:
        """A Dataset's variable that has no such statistic is dropped, as text is from a mean."""
        results = {}
        for statistic in self._statistics:
            try:
                results[statistic] = self._ask_xarray(statistic, x, dims, weights)
            except (TypeError, ValueError) as error:
                message = f"{self._name}: {name!r} of dtype {x.dtype} has no {statistic} ({error})"
                if not may_drop:
                    raise TypeError(message) from None
                if x.dtype.kind in "mM":
                    warnings.warn(f"{message}, so it is dropped", stacklevel=2)
        return results

    def _ask_xarray(self, statistic: str, x: Any, dims: list[Hashable], weights: Any) -> Any:
        if statistic not in _IN_XARRAY or self._options.keys() & {"dtype", "round_to", "where"}:
            raise TypeError("xarray does not offer it")
        own = [dim for dim in dims if dim in x.dims]
        dim = own[0] if len(own) == 1 else own
        # xarray decides by a Dataset's methods which variables are fit for a statistic.
        sample = xr.Dataset({"": x.isel(dict.fromkeys(x.dims, slice(1)))})
        if (
            x.dtype.kind not in "mM"
            and statistic in _ARITHMETIC
            and not getattr(sample, statistic)()
        ):
            raise TypeError("it is not numeric")
        options: dict[str, Any] = {} if statistic == "count" else {"skipna": self._skipna}
        if statistic in ("var", "std"):
            options["ddof"] = self._options.get("ddof", 0)
        array = xr.DataArray(x)
        source = array if weights is None else array.weighted(xr.DataArray(weights))
        result = getattr(source, statistic)(dim, keep_attrs=self._keep_attrs, **options)
        if isinstance(result, dict):
            raise TypeError("xarray gives a position for each dimension")
        return result.variable


def _annotated(data: Labelled, name: str, notes: Labelled) -> Labelled:
    """The data, aligned with `notes` and holding them as a coordinate, which is grouped with it."""
    join = "exact" if xr.get_options()["arithmetic_join"] == "exact" else "inner"
    data, notes = xr.align(data, notes, join=join, copy=False)
    if added := {dim: n for dim, n in notes.sizes.items() if dim not in data.dims}:
        data = data.drop_vars(added, errors="ignore").expand_dims(added, range(-len(added), 0))
        data = data.assign_coords(
            {dim: notes[dim].variable for dim in added if dim in notes.coords}
        )
    return data.assign_coords({name: notes.variable})


def _is_numeric(variable: Any) -> bool:
    try:
        # The nullable dtypes of pandas stand for NumPy's.
        parse_dtype(getattr(variable.dtype, "numpy_dtype", variable.dtype))
    except TypeError:
        return False
    return True
