"""HDF5 files, and NetCDF 4 files, which are HDF5 files too."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ndfold._readers.errors import decoding, import_extra
from ndfold._readers.hdf5_links import Tree
from ndfold._readers.hdf5_scales import Scales, is_only_a_dimension
from ndfold._readers.hdf5_values import tensor_of
from ndfold._readers.listing import Listing
from ndfold._readers.netcdf3 import is_classic, read_classic
from ndfold._readers.netcdf4 import as_variables
from ndfold._readers.rehearsal import rehearsed
from ndfold._readers.stored import StoredTensor

NETCDF_SUFFIXES = (".nc", ".nc3", ".nc4", ".cdf", ".netcdf")
HDF5_SUFFIXES = (".h5", ".hdf5", ".he5", ".hdf")


def read_hdf5_or_netcdf(path: Path) -> list[StoredTensor]:
    """Every dataset or variable, by its path."""
    if is_classic(path):
        return read_classic(path)
    is_netcdf = path.suffix.lower() in NETCDF_SUFFIXES
    h5py = import_extra("h5py", "ndfold[netcdf]" if is_netcdf else "ndfold[hdf5]")
    return rehearsed("HDF5", partial(_list, h5py, path, is_netcdf)).whole()


def _list(h5py: Any, path: Path, is_netcdf: bool) -> Listing:
    tree, listing = Tree(h5py, path), Listing()
    with tree.root.file, decoding("HDF5 metadata"):
        nodes = list(tree.datasets(listing))
        datasets = [(name, node.item) for name, node in nodes]
        scales = Scales(datasets)
        for name, node in nodes:
            with listing.part("dataset", name, name), decoding("HDF5 metadata"):
                if not is_only_a_dimension(node.item):
                    tensor = replace(tensor_of(h5py, name, node), tie=scales.paths[node.item.id])
                    dimensions = partial(rehearsed, "HDF5", partial(scales.names, node.item))
                    listing.tensors.append(replace(tensor, dimensions=dimensions))
        if is_netcdf or "_NCProperties" in tree.root.item.attrs:
            as_variables(listing, dict(datasets), scales)
    return listing
