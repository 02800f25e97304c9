"""The groups of one of xarray's GroupBy objects. This module imports xarray."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from xarray.core.resample import Resample

from ndfold._groups import grouped
from ndfold._typing import Array

# The dimension of the groups, until results get their coordinates.
GROUP = "ndfold group"


class Groups:
    """A code for each element, and the coordinates of the results."""

    def __init__(self, groupby: Any) -> None:
        self._groupers = groupby.groupers
        self._encoded = groupby.encoded
        self.codes = self._encoded.codes.variable.to_base_variable()
        self.dims: tuple[Hashable, ...] = self.codes.dims
        self.size = len(self._encoded.full_index)
        is_resample = isinstance(groupby, Resample)
        self._names = list(self.dims) if is_resample else [g.name for g in self._groupers]
        self.stay_in_place = len(self._groupers) == 1 and len(self.dims) == 1
        """Whether an array's groups stand where their dimension stood. Otherwise they come last."""
        self.are_several = len(self._groupers) > 1

    def labels(self, x: Any, dims: Sequence[Hashable]) -> Array:
        """The codes along those dimensions of `x`."""
        return self.codes.set_dims({dim: x.sizes[dim] for dim in dims}).data

    def with_gaps(self, result: Any) -> Any:
        """As in xarray, every statistic of a group that has no elements is missing."""
        if self._is_present is None:
            return result
        filled = result.where(self._is_present).transpose(*result.dims)
        filled.attrs = result.attrs
        return filled

    def unstacked(self, result: Any) -> Any:
        """With the groupers' own dimensions, in the place of `GROUP`."""
        axis = result.get_axis_num(GROUP)
        dims = (*result.dims[:axis], *self._names, *result.dims[axis + 1 :])
        if not self.are_several:
            return xr.Variable(dims, result.data, result.attrs)
        extents = [len(grouper.full_index) for grouper in self._groupers]
        shape = (*result.shape[:axis], *extents, *result.shape[axis + 1 :])
        return xr.Variable(dims, result.data.reshape(shape), result.attrs)

    def added_to(self, coords: Any) -> Any:
        """A Dataset of coordinates, with those of the groups."""
        for grouper, name in zip(self._groupers, self._names, strict=True):
            own = grouper.encoded.coords.to_dataset()
            if own.sizes.get(grouper.name, len(grouper.full_index)) != len(grouper.full_index):
                own = own.reindex({grouper.name: grouper.full_index})
            if name != grouper.name:
                own = own.rename({grouper.name: name})
            coords = coords.drop_vars(list(own.coords), errors="ignore").assign_coords(own.coords)
        return coords

    def reassembled(self, result: Any) -> Any:
        """A result that still has the grouped dimensions, as xarray joins it from its groups.

        What belongs to no group is left out, and every variable gets those dimensions.
        """
        if self.codes.chunks or not set(self.dims) <= set(result.dims):
            return result
        is_map = len(self.dims) > 1
        dim = GROUP if is_map else self.dims[0]
        unlabelled = [name for name in self.dims if name not in result.coords]
        if is_map:
            result = result.stack({GROUP: self.dims})
        if not (belongs := self.codes.to_numpy().ravel() >= 0).all():
            result = result.isel({dim: belongs})
        if isinstance(result, xr.Dataset):
            lacking = {key: x for key, x in result.data_vars.variables.items() if dim not in x.dims}
            added = {dim: result.sizes[dim]}
            result = result.assign(
                {key: x.set_dims(added | dict(x.sizes)).copy() for key, x in lacking.items()}
            )
        return result.unstack(GROUP).drop_vars(unlabelled) if is_map else result

    @cached_property
    def _is_present(self) -> Any:
        if not self.codes.chunks and self._encoded.unique_coord.size == self.size:
            return None
        codes = self.codes.data
        counts = grouped(codes, codes, "count", tuple(range(codes.ndim)), size=self.size)
        return xr.Variable(GROUP, counts > 0)


def ranks_in_groups(labels: Array) -> Array:
    """For each element in row-major order, how many of its group come before it."""
    flat = np.ravel(labels)
    order = np.argsort(flat, kind="stable")
    ranks = np.empty(math.prod(labels.shape), np.int64)
    ranks[order] = np.arange(len(flat)) - np.searchsorted(flat[order], flat[order])
    return ranks
