"""The dimensions of HDF5 datasets, which other datasets, the scales, stand for.

The attributes are read directly, since the library's functions for scales crash on unusual ones.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ndfold._readers.errors import decoding
from ndfold._readers.packing import text_of

_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


def is_only_a_dimension(dataset: Any) -> bool:
    """Whether it stands for a dimension of NetCDF 4 that has no variable."""
    return _is_scale(dataset) and text_of(dataset.attrs.get("NAME")).startswith(_ONLY_A_DIMENSION)


class Scales:
    """Those among the datasets of a file, which are given with their paths."""

    def __init__(self, datasets: list[tuple[str, Any]]) -> None:
        self._datasets = datasets
        self.paths = {dataset.id: path for path, dataset in reversed(datasets)}
        """The first path of each dataset, by its id."""

    def of(self, dataset: Any) -> dict[int, str]:
        """The path of the scale of each axis that has one."""
        found = {}
        if _is_scale(dataset):
            # A scale cannot have scales, so NetCDF 4 gives the numbers of its dimensions.
            numbers = enumerate(np.ravel(dataset.attrs.get("_Netcdf4Coordinates", ())))
            found = {axis: self._numbered[n] for axis, n in numbers if n in self._numbered}
            found[0] = self.paths[dataset.id]
        for axis, references in enumerate(np.ravel(dataset.attrs.get("DIMENSION_LIST", ()))):
            # A dataset that was copied from another file may still refer to the scales there.
            with suppress(LookupError, ValueError):
                found[axis] = self.paths[dataset.file[references[0]].id]
        return found

    @decoding("dimension scales")
    def names(self, dataset: Any) -> tuple[str | None, ...]:
        """Each axis's label, or else the name of its scale."""
        names = {axis: path.rpartition("/")[2] for axis, path in self.of(dataset).items()}
        labels = map(text_of, np.ravel(dataset.attrs.get("DIMENSION_LABELS", ())))
        names |= {axis: label for axis, label in enumerate(labels) if label}
        return tuple(map(names.get, range(dataset.ndim)))

    @cached_property
    def _numbered(self) -> dict[int, str]:
        return {
            number: path
            for path, dataset in self._datasets
            if _is_scale(dataset)
            for number in np.ravel(dataset.attrs.get("_Netcdf4Dimid", ()))
        }


def _is_scale(dataset: Any) -> bool:
    return text_of(dataset.attrs.get("CLASS")) == "DIMENSION_SCALE"
