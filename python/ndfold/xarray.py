"""The `nf` accessor of xarray's DataArray and Dataset.

It is there as soon as both libraries are imported. Results keep the other dimensions, their
coordinates and the attributes, and stay lazy if the data is Dask's.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, TypeAlias

import xarray as xr

from ndfold._describe import describe
from ndfold._ndfold_core import apply, find_op, parse_dtype
from ndfold._typing import Array

__all__ = ["Accessor"]

Dims: TypeAlias = Hashable | Iterable[Hashable] | None
Labelled: TypeAlias = Any
# From an array, its reduced axes and its weights, to results by name.
_Reduction: TypeAlias = Callable[[Array, tuple[int, ...], Array], dict[str, Array]]

_WEIGHTS = "ndfold weights"


def _method(statistic: str, title: str) -> Callable[..., Labelled]:
    def method(
        self: "Accessor",
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool = True,
        **options: Any,
    ) -> Labelled:
        def reduction(x: Array, axes: tuple[int, ...], _weights: Array) -> dict[str, Array]:
            return describe(x, statistic, axes, skip=_skip(skipna), **options)

        return _Call(statistic, reduction, dim, keep_attrs).on(self._data, by)

    method.__name__, method.__qualname__ = statistic, f"Accessor.{statistic}"
    method.__doc__ = f"{title} over `dim`. Other keywords, such as `ddof`, are `describe`'s."
    return method


def _skip(skipna: bool | None) -> Literal["nan"] | None:
    return "nan" if skipna is None or skipna else None


class Accessor:
    """ndfold's reductions, by the names of dimensions.

    Their shared parameters are:

    dim
        One name or several. None and `...` reduce every dimension.
    skipna
        Whether to leave out NaN. As in xarray, it is unless this is False.
    by
        Anything that `groupby` takes. Each group is then reduced over `dim`.
    keep_attrs
        Whether results have the data's attributes.

    A Dataset's variable is reduced over those of the dimensions that it has. One that is not
    numeric is dropped if it has any of them, and is otherwise kept as it is.
    """

    def __init__(self, data: Labelled) -> None:
        self._data = data

    sum = _method("sum", "The exact sum")
    var = _method("var", "The exact variance")
    std = _method("std", "The exact standard deviation")
    min = _method("min", "The minimum")
    max = _method("max", "The maximum")
    argmin = _method("argmin", "The position of the first minimum, or -1 if there is none,")
    argmax = _method("argmax", "The position of the first maximum, or -1 if there is none,")
    count = _method("count", "The number of values")

    def mean(
        self,
        dim: Dims = None,
        *,
        weights: Labelled = None,
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool = True,
    ) -> Labelled:
        """The exact mean over `dim`.

        `weights` are a DataArray, whose coordinates must be the data's. A NaN that is skipped
        leaves its weight out too, and the mean of no weight is NaN.
        """

        def reduction(x: Array, axes: tuple[int, ...], weights: Array) -> dict[str, Array]:
            if weights is None:
                return describe(x, "mean", axes, skip=_skip(skipna))
            op = find_op("nanaverage" if _skip(skipna) else "average")
            return {"mean": apply(op, x, weights, axis=axes, allows_zero_total=True)}

        return _Call("mean", reduction, dim, keep_attrs).on(self._data, by, weights)

    def describe(
        self,
        statistics: str | Iterable[str] = ("count", "mean", "std", "min", "max"),
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool = True,
        **options: Any,
    ) -> Labelled:
        """A Dataset of several statistics from one pass. Other keywords are `ndfold.describe`'s.

        Its variables are named "mean" for a DataArray, and "rain_mean" for a Dataset's "rain".
        """
        names = (statistics,) if isinstance(statistics, str) else tuple(statistics)
        options.setdefault("skip", _skip(skipna))

        def reduction(x: Array, axes: tuple[int, ...], _weights: Array) -> dict[str, Array]:
            return describe(x, names, axes, **options)

        return _Call("describe", reduction, dim, keep_attrs).on(self._data, by)


class _Call:
    """One reduction of labelled data."""

    def __init__(self, name: str, reduction: _Reduction, dim: Dims, keep_attrs: bool) -> None:
        self._name, self._reduction, self._keep_attrs = name, reduction, keep_attrs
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
            self._require_dims(data, weights.dims, "the weights have")
            data, weights = xr.align(data, weights, join="exact", copy=False)
            # As a coordinate, they are grouped with the data.
            data = data.assign_coords({_WEIGHTS: weights.variable})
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
        coords = (
            data.coords.to_dataset()
            .drop_vars(_WEIGHTS, errors="ignore")
            .drop_dims(dims, errors="ignore")
            .coords
        )
        attrs = data.attrs if self._keep_attrs else None
        is_several = self._name == "describe"
        if isinstance(data, xr.DataArray):
            results = self._reduce_variable(data.variable, dims, weights)
            if is_several:
                return xr.Dataset(results, coords, attrs)
            return xr.DataArray(results[self._name], coords, name=data.name)

        variables = {}
        for name, variable in data.data_vars.variables.items():
            if _is_numeric(variable):
                for statistic, result in self._reduce_variable(variable, dims, weights).items():
                    variables[f"{name}_{statistic}" if is_several else name] = result
            elif not set(dims) & set(variable.dims):
                variables[name] = variable
        return xr.Dataset(variables, coords, attrs)

    def _reduce_variable(self, x: Any, dims: list[Hashable], weights: Any) -> dict[str, Any]:
        attrs = x.attrs if self._keep_attrs else None
        if weights is not None and set(dims) & set(x.dims):
            x = x.set_dims({**x.sizes, **weights.sizes})
            weights = weights.set_dims(x.dims).data
        else:
            weights = None
        axes = tuple(axis for axis, dim in enumerate(x.dims) if dim in dims)
        kept = [dim for dim in x.dims if dim not in dims]
        results = self._reduction(x.data, axes, weights)
        return {name: xr.Variable(kept, result, attrs) for name, result in results.items()}


def _is_numeric(variable: Any) -> bool:
    try:
        parse_dtype(variable.dtype)
    except TypeError:
        return False
    return True


xr.register_dataarray_accessor("nf")(Accessor)
xr.register_dataset_accessor("nf")(Accessor)
