"""The variables of NetCDF 3 files, which netCDF-C reads."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ndfold._readers.chunked import chunked
from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, decoding, import_extra
from ndfold._readers.layout import Span, overlaps, truncation
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile
from ndfold._readers.netcdf3_header import MAGIC, read_places
from ndfold._readers.packing import packing_of
from ndfold._readers.paths import real
from ndfold._readers.stored import Region, StoredTensor, checked_shape


def is_classic(path: Path) -> bool:
    """Whether it is a NetCDF 3 file."""
    with MappedFile(path) as file:
        return file.data[: len(MAGIC)] == MAGIC


def read_classic(path: Path) -> list[StoredTensor]:
    """Its variables, of which those that are cut short are damaged."""
    with MappedFile(path) as file:
        places = read_places(file.data)
    listing, size = _list_variables(path, file), len(file.data)
    ends = {span.name: end for span, end in places}
    listing.tensors = [x.damaged() if ends.get(x.name, 0) > size else x for x in listing.tensors]
    listing.blame(truncation([Span(0, end, name) for name, end in ends.items()], size))
    listing.blame(overlaps(span for span, end in places if end))
    return listing.whole()


def _list_variables(path: Path, file: MappedFile) -> Listing:
    netcdf, listing = import_extra("netCDF4", "ndfold[netcdf]"), Listing()
    # An absolute path with single slashes cannot be taken for a URL. Latin-1 keeps its bytes.
    place = bytes(real(path)).decode("latin-1")
    if "\\" in place:
        raise FormatError("netCDF-C would take the backslash in its path for a slash; rename it")
    with file, decoding("NetCDF file"), warnings.catch_warnings(action="ignore"):
        root = netcdf.Dataset(place, encoding="latin-1", keepweakref=True)
        root.set_auto_maskandscale(False)
        for name, variable in root.variables.items():
            with listing.part("variable", name, name), decoding("NetCDF metadata"):
                listing.tensors.append(_tensor(name, root, variable, file))
    return listing


def _tensor(name: str, root: Any, variable: Any, file: MappedFile) -> StoredTensor:
    shape = checked_shape(variable.shape)
    if variable.dtype.kind == "S":
        return StoredTensor(name, shape, "text", None, holds_numbers=False)

    def get(region: Region, _keeps_open: Any = root) -> Any:
        return variable[region or ...]

    return StoredTensor(
        name,
        shape,
        name_of(variable.dtype),
        chunked(get, np.dtype(variable.dtype.str), None, file),
        dimensions=partial(tuple, variable.dimensions),
        packing=packing_of(variable.ncattrs(), variable.getncattr),
    )
