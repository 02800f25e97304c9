"""What the accessor's `groupby`, `resample`, `rolling` and `weighted` give. It imports xarray."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import xarray as xr

from ndfold._accessors.facade import Facade, named, refuse_options
from ndfold._accessors.xarray_call import Dims, Labelled, keeps_attrs, reduce_labelled
from ndfold._accessors.xarray_methods import Reductions
from ndfold._accessors.xarray_variables import QUANTILE, Reduction, is_numeric
from ndfold._windows import rolling


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[..., Labelled]:
    """One elementwise operation is correctly rounded in xarray too."""
    return lambda self, other: operation(self._theirs, other)


class GroupBy(Reductions, Facade):
    """Groups of a DataArray or a Dataset. By default, `dim` is the dimensions of the groups."""

    _title = "nf.groupby"
    _PASSED_ON = frozenset({"dims", "groups", "map", "sizes"})

    def __init__(self, data: Labelled, group: Callable[[Labelled], Any]) -> None:
        self._data, self._group, self._theirs = data, group, group(data)

    def first(self, skipna: bool | None = None, keep_attrs: bool | None = True) -> Labelled:
        """The first value of each group."""
        return self._end("first", skipna, keep_attrs)

    def last(self, skipna: bool | None = None, keep_attrs: bool | None = True) -> Labelled:
        """The last value of each group."""
        return self._end("last", skipna, keep_attrs)

    __add__ = _arithmetic(operator.add)
    __sub__ = _arithmetic(operator.sub)
    __mul__ = _arithmetic(operator.mul)
    __truediv__ = _arithmetic(operator.truediv)
    __lt__ = _arithmetic(operator.lt)
    __le__ = _arithmetic(operator.le)
    __gt__ = _arithmetic(operator.gt)
    __ge__ = _arithmetic(operator.ge)
    __eq__ = _arithmetic(operator.eq)
    __ne__ = _arithmetic(operator.ne)
    __hash__ = None  # type: ignore[assignment]
    # Otherwise NumPy would take this for a sequence, when it stands on the right.
    __array_ufunc__ = None

    def __len__(self) -> int:
        return len(self._theirs)

    def __iter__(self) -> Iterator[tuple[Any, Labelled]]:
        yield from self._theirs

    def __getitem__(self, label: Any) -> Labelled:
        return self._theirs[label]

    def _end(self, name: str, skipna: bool | None, keep_attrs: bool | None) -> Labelled:
        return self._reduce(Reduction(name, (name,), skipna, keeps_attrs(keep_attrs)), None, None)

    def _reduce(
        self, reduction: Reduction, dim: Dims, by: Any, weights: Labelled = None
    ) -> Labelled:
        refuse_options(reduction.name, by=by)

        def groups(aligned: Labelled) -> Any:
            return self._theirs if aligned is self._data else self._group(aligned)

        return reduce_labelled(reduction, self._data, dim, groups, weights)


class Resample(GroupBy):
    """Groups of times."""

    _title = "nf.resample"

    def _end(self, name: str, skipna: bool | None, keep_attrs: bool | None) -> Labelled:
        ends, data = super()._end(name, skipna, keep_attrs), self._data
        if isinstance(ends, xr.Dataset):  # Here alone, xarray keeps each variable's order.
            return ends.assign({key: ends[key].transpose(..., *data[key].dims) for key in ends})
        return ends


def _weighted_method(name: str, title: str) -> Callable[..., Labelled]:
    def method(
        self: "Weighted",
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        keep_attrs: bool | None = True,
    ) -> Labelled:
        return self._reduce(name, self._theirs.obj, dim, skipna, keep_attrs)

    return named(method, name, f"The exact weighted {title} over `dim`.")


class Weighted(Facade):
    """A DataArray or a Dataset with weights. A NaN that is skipped leaves its weight out too."""

    _title = "nf.weighted"

    def __init__(self, weighted: Any) -> None:
        self._theirs = weighted

    sum = _weighted_method("sum", "sum")
    mean = _weighted_method("mean", "mean")
    var = _weighted_method("var", "variance")
    std = _weighted_method("std", "standard deviation")

    def sum_of_weights(self, dim: Dims = None, *, keep_attrs: bool | None = True) -> Labelled:
        """The exact sum of the weights of the values over `dim`, or NaN where that is zero."""
        present = self._theirs.obj.notnull(keep_attrs=True)
        total = self._reduce("sum", present, dim, False, keep_attrs)
        return total.where(total != 0)

    def _reduce(
        self, name: str, data: Labelled, dim: Dims, skipna: bool | None, keep_attrs: bool | None
    ) -> Labelled:
        reduction = Reduction(name, (name,), skipna, keeps_attrs(keep_attrs), weighs_all=True)
        weights = self._theirs.weights
        result = reduce_labelled(reduction, data, dim, None, weights)
        kept = {
            key: coordinate
            for key, coordinate in weights.coords.items()
            if key not in data.coords and set(coordinate.dims) <= set(result.dims)
        }
        return result.assign_coords({key: y for key, y in kept.items() if key not in result.coords})


def _rolling_method(name: str, title: str) -> Callable[..., Labelled]:
    def method(self: "Rolling", keep_attrs: bool | None = True, **options: Any) -> Labelled:
        ddof = options.pop("ddof", 0) if name in ("var", "std") else 0
        if options.get("skipna") is True:
            del options["skipna"]
        refuse_options(name, **options)
        return self._roll(name, keep_attrs, ddof=ddof)

    return named(method, name, f"The {title} of each window, or NaN under `min_periods` values.")


class Rolling(Facade):
    """Windows along one dimension of a DataArray or a Dataset. They skip NaN."""

    _title = "nf.rolling"

    def __init__(self, windows: Any) -> None:
        if len(windows.dim) != 1:
            raise TypeError(
                f"rolling: windows over several dimensions, {tuple(windows.dim)}, are not supported"
            )
        self._theirs = windows

    sum = _rolling_method("sum", "exact sum")
    mean = _rolling_method("mean", "exact mean")
    var = _rolling_method("var", "exact variance, with `ddof`,")
    std = _rolling_method("std", "exact standard deviation, with `ddof`,")
    min = _rolling_method("min", "minimum")
    max = _rolling_method("max", "maximum")
    median = _rolling_method("median", "median")
    count = _rolling_method("count", "number of values")

    def quantile(
        self, q: Any, *, method: str = "linear", keep_attrs: bool | None = True
    ) -> Labelled:
        """The quantiles `q` of each window, with the coordinate "quantile"."""
        q = np.asarray(q, np.float64)
        return self._roll("quantile", keep_attrs, q=q, method=method).assign_coords({QUANTILE: q})

    def _roll(self, name: str, keep_attrs: bool | None, **options: Any) -> Labelled:
        data, (dim,), keeps = self._theirs.obj, self._theirs.dim, keeps_attrs(keep_attrs)

        def of_variable(key: Any, x: Any) -> Any:
            result = self._of_variable(name, key, x, options) if dim in x.dims else x.copy(False)
            result.attrs = x.attrs if keeps else {}
            return result

        if isinstance(data, xr.DataArray):
            return xr.DataArray(of_variable(data.name, data.variable), data.coords, name=data.name)
        variables = {key: of_variable(key, x) for key, x in data.data_vars.variables.items()}
        return xr.Dataset(variables, data.coords, data.attrs if keeps else None)

    def _of_variable(self, name: str, key: Any, x: Any, options: dict[str, Any]) -> Any:
        windows = self._theirs
        if name == "count" and not is_numeric(x):
            x = xr.Variable(x.dims, x.notnull().data.astype(np.float32))
            x = x.where(x > 0)
        if not is_numeric(x):
            raise TypeError(f"{name}: {key!r} of dtype {x.dtype} has no rolling {name}")
        found = rolling(
            x.data,
            windows.window[0],
            name,
            x.get_axis_num(windows.dim[0]),
            min_count=windows.min_periods,
            center=windows.center[0],
            **options,
        )
        result = xr.Variable([QUANTILE] * np.ndim(options.get("q", 0)) + list(x.dims), found)
        return result.where(result >= windows.min_periods) if name == "count" else result
