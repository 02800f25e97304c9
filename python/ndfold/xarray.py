"""The `nf` accessor of xarray's DataArray and Dataset.

It is there as soon as both libraries are imported. Results have xarray's dimensions, coordinates
and attributes, and stay lazy if the data is Dask's.
"""

from typing import Any

import xarray as xr

from ndfold._accessors.facade import Facade
from ndfold._accessors.xarray_call import Labelled
from ndfold._accessors.xarray_methods import Reductions
from ndfold._accessors.xarray_objects import GroupBy, Resample, Rolling, Weighted
from ndfold._interop.xarray_dtypes import teach_xarray

__all__ = ["Accessor"]


class Accessor(Reductions, Facade):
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
    ndfold lacks, such as text, is left to xarray's own method.
    """

    _title = "the nf accessor"

    def __init__(self, data: Labelled) -> None:
        self._data = self._theirs = data

    def groupby(self, *arguments: Any, **options: Any) -> GroupBy:
        """As xarray's `groupby`, with ndfold's reductions."""
        return GroupBy(self._data, lambda data: data.groupby(*arguments, **options))

    def groupby_bins(self, *arguments: Any, **options: Any) -> GroupBy:
        """As xarray's `groupby_bins`, with ndfold's reductions."""
        return GroupBy(self._data, lambda data: data.groupby_bins(*arguments, **options))

    def resample(self, *arguments: Any, **options: Any) -> Resample:
        """As xarray's `resample`, with ndfold's reductions."""
        if options.get("skipna") is not None:  # xarray takes it here, and ignores it.
            raise TypeError("resample: skipna is not supported here; give it to the reduction")
        return Resample(self._data, lambda data: data.resample(*arguments, **options))

    def rolling(self, *arguments: Any, **options: Any) -> Rolling:
        """As xarray's `rolling` along one dimension, with ndfold's statistics."""
        return Rolling(self._data.rolling(*arguments, **options))

    def weighted(self, weights: Labelled) -> Weighted:
        """As xarray's `weighted`, with ndfold's reductions."""
        return Weighted(self._data.weighted(weights))


teach_xarray()
xr.register_dataarray_accessor("nf")(Accessor)
xr.register_dataset_accessor("nf")(Accessor)
