"""The reductions that the accessor shares with its groups. This module imports xarray."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from xarray.core.dtypes import NA

from ndfold._accessors.facade import named
from ndfold._accessors.xarray_call import Dims, Labelled, keeps_attrs, reduce_labelled
from ndfold._accessors.xarray_variables import Reduction

_OPTIONS = "`ddof`, `dtype`, `round_to` and `where` are as in `describe`."


def _method(name: str, title: str, *, takes_weights: bool = False) -> Callable[..., Labelled]:
    def method(
        self: "Reductions",
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool | None = True,
        **options: Any,
    ) -> Labelled:
        weights = options.pop("weights", None) if takes_weights else None
        min_count = options.pop("min_count", None) if name == "sum" else None
        if name in ("any", "all"):  # xarray takes NaN for true.
            skipna = bool(skipna)
        reduction = Reduction(name, (name,), skipna, keeps_attrs(keep_attrs), options, min_count)
        return self._reduce(reduction, dim, by, weights)

    weights = " `weights` are as in `mean`." * takes_weights
    return named(method, name, f"{title} over `dim`.{weights} {_OPTIONS}")


def _label_method(name: str, title: str) -> Callable[..., Labelled]:
    def method(
        self: "Reductions",
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        fill_value: Any = NA,
        by: Any = None,
        keep_attrs: bool | None = True,
    ) -> Labelled:
        reduction = Reduction(name, (name,), skipna, keeps_attrs(keep_attrs), fill_value=fill_value)
        return self._reduce(reduction, dim, by)

    doc = f"The coordinate of the first {title} along `dim`, or `fill_value` if there is none."
    return named(method, name, doc)


class Reductions:
    """Reductions by the names of dimensions."""

    _data: Labelled

    sum = _method("sum", "The exact sum, or NaN under `min_count` values,", takes_weights=True)
    var = _method("var", "The exact variance", takes_weights=True)
    std = _method("std", "The exact standard deviation", takes_weights=True)
    skew = _method("skew", "The exact skewness, with SciPy's `bias`,")
    kurtosis = _method("kurtosis", "The exact kurtosis, with SciPy's `bias` and `fisher`,")
    median = _method("median", "The median")
    min = _method("min", "The minimum")
    max = _method("max", "The maximum")
    argmin = _method("argmin", "The position of the first minimum, or -1 if there is none,")
    argmax = _method("argmax", "The position of the first maximum, or -1 if there is none,")
    idxmin = _label_method("idxmin", "minimum")
    idxmax = _label_method("idxmax", "maximum")
    count = _method("count", "The number of values")
    any = _method("any", "Whether any element is true")
    all = _method("all", "Whether every element is true")

    def mean(
        self,
        dim: Dims = None,
        *,
        weights: Labelled = None,
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool | None = True,
        **options: Any,
    ) -> Labelled:
        """The exact mean over `dim`. `dtype`, `round_to` and `where` are as in `describe`.

        `weights` are a DataArray, aligned with the data as xarray's `weighted` aligns them. A NaN
        that is skipped leaves its weight out too, and the mean of no weight is NaN.
        """
        reduction = Reduction("mean", ("mean",), skipna, keeps_attrs(keep_attrs), options)
        return self._reduce(reduction, dim, by, weights)

    def quantile(
        self,
        q: Any,
        dim: Dims = None,
        *,
        method: str = "linear",
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool | None = True,
    ) -> Labelled:
        """The quantiles `q` over `dim`, with the coordinate "quantile". `method` is ndfold's."""
        q = np.asarray(q, np.float64)
        if q.ndim > 1:
            raise ValueError(f"quantile: q must be a number or a vector, got the shape {q.shape}")
        keeps = keeps_attrs(keep_attrs)
        reduction = Reduction("quantile", ("quantile",), skipna, keeps, q=q, method=method)
        return self._reduce(reduction, dim, by)

    def describe(
        self,
        statistics: str | Iterable[str] = ("count", "mean", "std", "min", "max"),
        dim: Dims = None,
        *,
        skipna: bool | None = None,
        by: Any = None,
        keep_attrs: bool | None = True,
        **options: Any,
    ) -> Labelled:
        """A Dataset of several statistics from one pass. Other keywords are `ndfold.describe`'s.

        Its variables are named "mean" for a DataArray, and "rain_mean" for a Dataset's "rain".
        """
        names = (statistics,) if isinstance(statistics, str) else tuple(statistics)
        reduction = Reduction("describe", names, skipna, keeps_attrs(keep_attrs), options)
        return self._reduce(reduction, dim, by)

    def _reduce(
        self, reduction: Reduction, dim: Dims, by: Any, weights: Labelled = None
    ) -> Labelled:
        if reduction.name in ("sum", "mean", "min", "max") and not reduction.min_count:
            reduction = replace(reduction, reduces_all=True)
        if by is None:
            return reduce_labelled(reduction, self._data, dim, None, weights)
        if dim is None:
            raise ValueError(
                f"{reduction.name}: by needs dim, the dimensions to reduce in each group"
            )
        return reduce_labelled(reduction, self._data, dim, lambda x: x.groupby(by), weights)
