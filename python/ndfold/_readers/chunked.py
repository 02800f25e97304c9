"""The source of an array that HDF5 or netCDF-C reads."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.errors import decoding
from ndfold._readers.mapping import MappedFile, view
from ndfold._readers.stored import Region, Shape, Source, extents

# HDF5 takes some kilobytes for each chunk that one call touches.
_MOST_CHUNKS = 2**10


def chunked(
    get: Callable[[Region], Any], dtype: np.dtype[Any], chunk: Shape | None, file: MappedFile
) -> Source:
    """Both libraries give zeros beyond a file's end, so `file` is watched for changes."""

    def read(region: Region) -> NDArray[Any]:
        if 0 in extents(region):
            return view(b"", 0, extents(region), dtype)
        with file, decoding("chunk" if chunk else "data"):
            return np.asarray(get(region), dtype).reshape(extents(region))

    most = _MOST_CHUNKS * math.prod(chunk) if chunk else None
    return Source(lambda: read, dtype, chunk=chunk, most=most, verify=file.verify)
