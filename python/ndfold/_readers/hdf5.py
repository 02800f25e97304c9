"""HDF5 files, which h5py decodes chunk by chunk."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ndfold._readers.chunked import chunked
from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, decoding, import_extra
from ndfold._readers.hdf5_links import Node, Tree
from ndfold._readers.listing import Listing
from ndfold._readers.netcdf import is_classic, list_variables, read_classic
from ndfold._readers.packing import packing_of
from ndfold._readers.stored import StoredTensor, checked_shape

NETCDF_SUFFIXES = (".nc", ".nc3", ".nc4", ".cdf", ".netcdf")
HDF5_SUFFIXES = (".h5", ".hdf5", ".he5", ".hdf")

# How NetCDF 4 stores a dimension with no variable, and a variable that only shares its name.
_ONLY_A_DIMENSION = b"This is a netCDF dimension but not a netCDF variable"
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
            if not (dataset.is_scale and _scale_name(h5py, dataset).startswith(_ONLY_A_DIMENSION)):
                tensor = replace(_tensor(h5py, name, node), tie=first_names[dataset.id])
                axes = range(dataset.ndim)
                dimensions = tuple(_dimension_name(dataset, axis, first_names) for axis in axes)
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
    source = chunked(dataset.__getitem__, np.dtype(dtype.str), dataset.chunks, node.file)
    packing = packing_of(dataset.attrs, dataset.attrs.__getitem__)
    return StoredTensor(name, shape, name_of(dtype), source, packing=packing)


def _dimension_name(dataset: Any, axis: int, paths: dict[Any, str]) -> str | None:
    """Its label, or else the name of the dataset that is its scale."""
    if label := dataset.dims[axis].label:
        return str(label)
    scale = dataset if dataset.is_scale and axis == 0 else None
    # A dataset that was copied from another file may still refer to the scales there.
    with suppress(RuntimeError):
        scale = dataset.dims[axis][0] if len(dataset.dims[axis]) else scale
    return None if scale is None else paths.get(scale.id, "").rpartition("/")[2] or None


def _scale_name(h5py: Any, dataset: Any) -> bytes:
    return h5py.h5ds.get_scale_name(dataset.id) or b""
