"""Bounds-checked views on mapped files."""

import math
import mmap
import stat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.errors import FormatError
from ndfold._readers.stored import Order, Read, Shape, Source

_LFS_POINTER = b"version https://git-lfs."


def file_size(path: Path) -> int:
    """The size of a regular file. Opening anything else could block."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("not a regular file")
    return status.st_size


def map_file(path: Path) -> mmap.mmap:
    """The whole file, read-only. It stays mapped while any view on it lives."""
    if file_size(path) == 0:
        raise FormatError("the file is empty")
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise FormatError("only a Git LFS pointer: fetch the data with `git lfs pull`")
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def require_bytes(needed: int, present: int) -> None:
    """Refuse data that is cut short."""
    if needed > present:
        raise FormatError(
            f"truncated: the data needs {needed} bytes, and {max(present, 0)} are there"
        )


def view(
    file: mmap.mmap | bytes, offset: int, shape: Shape, dtype: np.dtype[Any], order: Order = "C"
) -> NDArray[Any]:
    """The array that starts `offset` bytes into a mapped file."""
    require_bytes(math.prod(shape) * dtype.itemsize, len(file) - offset)
    try:
        return np.ndarray(shape, dtype, buffer=file, offset=offset, order=order)
    except ValueError:  # An empty array whose strides would overflow.
        raise FormatError("the shape is too large") from None


def slicing(array: NDArray[Any]) -> Read:
    """Reads views, which are arrays even with no axes."""
    return lambda region: array[region or ...]


def mapped(array: NDArray[Any], order: Order = "C") -> Source:
    """A source that reads in place."""
    return Source(lambda: slicing(array), array.dtype, order, is_mapped=True)
