"""The `nf` accessor of xarray's DataArray and Dataset.

It is there as soon as both libraries are imported. Results keep the other dimensions, their
coordinates and the attributes, and stay lazy if the data is Dask's.
"""

from collections.abc import Callable, Iterable
from typing import Any

import xarray as xr

from ndfold._interop.xarray_call import Call, Dims, Labelled
from ndfold._interop.xarray_dtypes import teach_xarray

__all__ = ["Accessor"]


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
        return Call(statistic, (statistic,), dim, skipna, keep_attrs, options).on(self._data, by)

    method.__name__, method.__qualname__ = statistic, f"Accessor.{statistic}"
    method.__doc__ = f"{title} over `dim`. `ddof`, `dtype` and `round_to` are as in `describe`."
    return method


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

    A Dataset's variable is reduced over those of the dimensions that it has. Data of a dtype that
    ndfold lacks, such as times or text, is left to xarray's own method.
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

        `weights` are a DataArray, aligned with the data as xarray's `weighted` aligns them. A NaN
        that is skipped leaves its weight out too, and the mean of no weight is NaN.
        """
        return Call("mean", ("mean",), dim, skipna, keep_attrs, {}).on(self._data, by, weights)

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
        return Call("describe", names, dim, skipna, keep_attrs, options).on(self._data, by)


teach_xarray()
xr.register_dataarray_accessor("nf")(Accessor)
xr.register_dataset_accessor("nf")(Accessor)
