"""The conventions by which HDF5 datasets are the variables of a NetCDF 4 file."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.errors import decoding, import_extra
from ndfold._readers.hdf5_scales import Scales
from ndfold._readers.listing import Listing
from ndfold._readers.stored import Read, Region, Shape, StoredTensor, checked_shape, extents, whole

# It stands before the name of a variable that only shares it with a dimension.
_NOT_A_COORDINATE = "_nc4_non_coord_"


def as_variables(listing: Listing, datasets: dict[str, Any], scales: Scales) -> None:
    """Give the tensors their names in NetCDF, and the whole length of each unlimited dimension.

    A dataset only reaches as far along such a dimension as it was written. netCDF-C is not asked,
    since it puts the values of a short one out of place unless the dimension is its first.
    """
    growing: list[tuple[StoredTensor, Any, dict[int, str]]] = []
    lengths: dict[str, int] = {}
    tensors, listing.tensors = listing.tensors, []
    for tensor in tensors:
        name, dataset = tensor.name.replace(_NOT_A_COORDINATE, ""), datasets[tensor.name]
        with listing.part("variable", name, name), decoding("dimension scales"):
            axes = [axis for axis, most in enumerate(dataset.maxshape or ()) if most is None]
            found = scales.of(dataset) if axes else {}
            unlimited = {axis: found[axis] for axis in axes if axis in found}
            for axis, scale in unlimited.items():
                lengths[scale] = max(lengths.get(scale, 0), tensor.shape[axis])
            growing.append((replace(tensor, name=name), dataset, unlimited))
    for tensor, dataset, unlimited in growing:
        shape = [lengths[unlimited[a]] if a in unlimited else n for a, n in enumerate(tensor.shape)]
        with listing.part("variable", tensor.name, tensor.name), decoding("fill value"):
            listing.tensors.append(_padded(tensor, checked_shape(shape), dataset))


def _padded(tensor: StoredTensor, shape: Shape, dataset: Any) -> StoredTensor:
    source = tensor.source
    if shape == tensor.shape or source is None or source.dtype.kind == "V":
        return replace(tensor, shape=shape, source=source if shape == tensor.shape else None)
    fill = _fill_value(dataset)

    def open_padded() -> Read:
        read = source.open()

        def read_padded(region: Region) -> NDArray[Any]:
            parts = zip(region, tensor.shape, strict=True)
            written = tuple(slice(min(x.start, n), min(x.stop, n)) for x, n in parts)
            values = np.full(extents(region), fill, source.dtype)
            values[whole(extents(written))] = read(written)
            return values

        return read_padded

    return replace(tensor, shape=shape, source=replace(source, open=open_padded))


def _fill_value(dataset: Any) -> Any:
    if "_FillValue" in dataset.attrs:
        return np.asarray(dataset.attrs["_FillValue"], dataset.dtype).reshape(())
    defaults = import_extra("netCDF4", "ndfold[netcdf]").default_fillvals
    return defaults.get(dataset.dtype.str[1:], dataset.fillvalue)
