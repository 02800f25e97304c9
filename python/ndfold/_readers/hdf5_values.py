"""One HDF5 dataset as a tensor, which h5py decodes chunk by chunk."""

from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ndfold._readers.chunked import chunked
from ndfold._readers.elements import name_of, reducible
from ndfold._readers.errors import FormatError
from ndfold._readers.hdf5_links import Node
from ndfold._readers.packing import packing_of, text_of
from ndfold._readers.stored import Region, StoredTensor, checked_shape, extents


def tensor_of(h5py: Any, name: str, node: Node) -> StoredTensor:
    """Raises if its data is not in its own file."""
    dataset = node.item
    _require_own_data(h5py, dataset)
    if dataset.shape is None:
        return StoredTensor(name, (0,), "null", None, holds_numbers=False)
    shape, stored = checked_shape(dataset.shape), dataset.id.get_type()
    kind = stored.get_class()
    wordy = {h5py.h5t.STRING: "text", h5py.h5t.REFERENCE: "reference"}
    if kind in wordy:
        return StoredTensor(name, shape, wordy[kind], None, holds_numbers=False)
    if kind == h5py.h5t.VLEN:
        return StoredTensor(name, shape, "ragged", None)
    is_opaque = kind == h5py.h5t.OPAQUE
    dtype = np.dtype(f"V{stored.get_size()}") if is_opaque else dataset.dtype
    # The library cannot convert tagged bytes, nor the bit fields that PyTables has for bool.
    get = partial(_bytes, h5py, dtype) if is_opaque or kind == h5py.h5t.BITFIELD else _converted
    values = partial(_decoded, h5py, get, dataset)
    source = chunked(values, np.dtype(dtype.str), dataset.chunks, node.file)
    packing = packing_of(dataset.attrs, dataset.attrs.__getitem__)
    tensor = StoredTensor(
        name, shape, name_of(dtype), source, holds_numbers=not is_opaque, packing=packing
    )
    if is_opaque and text_of(dataset.attrs.get("dtype")) == "bfloat16":  # As Keras marks it.
        return reducible(tensor, "bfloat16")
    return tensor


def _require_own_data(h5py: Any, dataset: Any) -> None:
    """The library searches other folders for such data, and makes up values if it finds none."""
    properties = dataset.id.get_create_plist()
    if properties.get_layout() == h5py.h5d.VIRTUAL:
        raise FormatError("virtual datasets are not supported; give the files that hold its data")
    if properties.get_external_count():
        raise FormatError("data in external raw files is not supported")


def _converted(dataset: Any, region: Region) -> Any:
    return dataset[region]


def _bytes(h5py: Any, dtype: np.dtype[Any], dataset: Any, region: Region) -> Any:
    values, space = np.zeros(extents(region), dtype), dataset.id.get_space()
    if region:
        space.select_hyperslab(tuple(x.start for x in region), values.shape)
    dataset.id.read(h5py.h5s.create_simple(values.shape), space, values, dataset.id.get_type())
    return values


def _decoded(h5py: Any, get: Any, dataset: Any, region: Region) -> Any:
    _offer_netcdf_codecs(h5py)
    try:
        return get(dataset, region)
    except OSError:  # For a missing codec, the library's message names only a folder.
        properties = dataset.id.get_create_plist()
        for code, *_ in map(properties.get_filter, range(properties.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                cause = f"it needs HDF5 filter {code}; set HDF5_PLUGIN_PATH to that plugin's folder"
                raise FormatError(cause) from None
        raise


@cache
def _offer_netcdf_codecs(h5py: Any) -> None:
    """The wheels of netCDF4 have HDF5 plugins for the codecs that it writes, such as Zstandard."""
    spec = find_spec("netCDF4")
    if spec and spec.origin and (folder := Path(spec.origin).with_name("plugins")).is_dir():
        h5py.h5pl.append(bytes(folder))
