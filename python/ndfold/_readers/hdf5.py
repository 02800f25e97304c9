"""HDF5 files, which h5py decodes chunk by chunk."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ndfold._readers.chunked import chunked
from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, decoding, import_extra
from ndfold._readers.hdf5_links import Node, Tree
from ndfold._readers.hdf5_scales import dimension_names, is_only_a_dimension
from ndfold._readers.listing import Listing
from ndfold._readers.netcdf import is_classic, list_variables, read_classic
from ndfold._readers.packing import packing_of
from ndfold._readers.stored import Region, StoredTensor, checked_shape

NETCDF_SUFFIXES = (".nc", ".nc3", ".nc4", ".cdf", ".netcdf")
HDF5_SUFFIXES = (".h5", ".hdf5", ".he5", ".hdf")

# NetCDF 4 puts this before the name of a variable that only shares it with a dimension.
_NOT_A_COORDINATE = "_nc4_non_coord_"


def read_hdf5_or_netcdf(path: Path) -> list[StoredTensor]:
    """Every dataset or variable, by its path. A NetCDF 4 file is an HDF5 file."""
    if is_classic(path):
        return read_classic(path)
    is_netcdf = path.suffix.lower() in NETCDF_SUFFIXES
    h5py = import_extra("h5py", "ndfold[netcdf]" if is_netcdf else "ndfold[hdf5]")
    tree = Tree(h5py, path)
    with tree.root.file:
        listing = _list_datasets(h5py, tree)
        with decoding("HDF5 metadata"):
            is_netcdf = is_netcdf or "_NCProperties" in tree.root.item.attrs
    # netCDF-C follows every link as it opens a file, out of the folder or round a circle. It
    # writes none itself, so a file that has any is read as plain HDF5.
    if not (is_netcdf and tree.is_plain):
        return listing.whole()
    if listing.faults:
        return listing.whole()
    variables = list_variables(path, tree.root.file)
    # netCDF-C passes over a dtype that it does not know, or takes it for text, as it does float16.
    found = {x.name: x for x in variables.tensors}
    for dataset in listing.tensors:
        name = dataset.name.replace(_NOT_A_COORDINATE, "")
        if name not in found or (dataset.holds_numbers and not found[name].holds_numbers):
            found[name] = replace(dataset, name=name)
    variables.tensors = list(found.values())
    return variables.whole()


def _list_datasets(h5py: Any, tree: Tree) -> Listing:
    listing = Listing()
    nodes = list(tree.datasets(listing))
    first_names = {node.item.id: name for name, node in reversed(nodes)}
    for name, node in nodes:
        dataset = node.item
        with listing.part("dataset", name, name), decoding("HDF5 metadata"):
            _require_own_data(h5py, dataset)
            if not is_only_a_dimension(dataset):
                tensor = replace(_tensor(h5py, name, node), tie=first_names[dataset.id])
                dimensions = partial(dimension_names, dataset, first_names)
                listing.tensors.append(replace(tensor, dimensions=dimensions))
    return listing


def _require_own_data(h5py: Any, dataset: Any) -> None:
    """The library searches other folders for such data, and makes up values if it finds none."""
    properties = dataset.id.get_create_plist()
    if properties.get_layout() == h5py.h5d.VIRTUAL:
        raise FormatError("virtual datasets are not supported; give the files that hold its data")
    if properties.get_external_count():
        raise FormatError("data in external raw files is not supported")


def _tensor(h5py: Any, name: str, node: Node) -> StoredTensor:
    dataset = node.item
    if dataset.shape is None:
        return StoredTensor(name, (0,), "null", None, holds_numbers=False)
    shape, kind = checked_shape(dataset.shape), dataset.id.get_type().get_class()
    wordy = {h5py.h5t.STRING: "text", h5py.h5t.REFERENCE: "reference", h5py.h5t.OPAQUE: "opaque"}
    if kind in wordy:
        return StoredTensor(name, shape, wordy[kind], None, holds_numbers=False)
    if kind == h5py.h5t.VLEN:
        return StoredTensor(name, shape, "ragged", None)
    dtype = dataset.dtype
    source = chunked(
        partial(_values, h5py, dataset), np.dtype(dtype.str), dataset.chunks, node.file
    )
    packing = packing_of(dataset.attrs, dataset.attrs.__getitem__)
    return StoredTensor(name, shape, name_of(dtype), source, packing=packing)


def _values(h5py: Any, dataset: Any, region: Region) -> Any:
    try:
        return dataset[region]
    except OSError:  # For a missing codec, the library's message names only a folder.
        properties = dataset.id.get_create_plist()
        for code, *_ in map(properties.get_filter, range(properties.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                cause = f"it needs HDF5 filter {code}; set HDF5_PLUGIN_PATH to that plugin's folder"
                raise FormatError(cause) from None
        raise
