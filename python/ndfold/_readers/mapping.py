"""Bounds-checked views on mapped files."""

import math
import mmap
import os
import stat
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ndfold import _ndfold_core
from ndfold._readers.errors import FormatError
from ndfold._readers.stored import Order, Read, Shape, Source

_LFS_POINTER = b"version https://git-lfs."


def file_size(path: Path) -> int:
    """The size of a regular file. Opening anything else could block."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("not a regular file")
    return status.st_size


class MappedFile:
    """A whole file, read-only. It stays mapped while any view on it lives, with no descriptor.

    If the file shrinks, views read zeros. So nothing that was read counts until `verify` has
    passed, which the end of a `with` block calls too.
    """

    def __init__(self, path: Path) -> None:
        if file_size(path) == 0:
            raise FormatError("the file is empty")
        with path.open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise FormatError("only a Git LFS pointer: fetch the data with `git lfs pull`")
            self._path, self._status = path, os.fstat(file.fileno())
            self._mapping = _ndfold_core.MappedFile(file.fileno(), self._status.st_size)
        self.data = self._mapping.bytes().data

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None or isinstance(error, Exception):  # A change is the likelier cause.
            self.verify()

    def verify(self) -> None:
        """Raise if the file has changed. One that was replaced or deleted is still whole."""
        try:
            now = self._path.stat()
        except FileNotFoundError:
            now = self._status
        if os.path.samestat(now, self._status):
            if now.st_size < self._status.st_size:
                raise FormatError("the file shrank while it was read")
            if (now.st_size, now.st_mtime_ns) != (self._status.st_size, self._status.st_mtime_ns):
                raise FormatError("the file changed while it was read")
        if self._mapping.is_lost:
            raise FormatError("the file shrank or its disk failed while it was read")

    def source(self, offset: int, shape: Shape, dtype: np.dtype[Any], order: Order = "C") -> Source:
        """Reads in place the array that starts `offset` bytes into the file."""
        read = slicing(view(self.data, offset, shape, dtype, order))
        return Source(lambda: read, dtype, order, is_mapped=True, verify=self.verify)


def require_bytes(needed: int, present: int) -> None:
    """Refuse data that is cut short."""
    if needed > present:
        raise FormatError(
            f"truncated: the data needs {needed} bytes, and {max(present, 0)} are there"
        )


def view(
    data: mmap.mmap | memoryview | bytes,
    offset: int,
    shape: Shape,
    dtype: np.dtype[Any],
    order: Order = "C",
) -> NDArray[Any]:
    """The array that starts `offset` bytes into `data`. An empty one may start anywhere."""
    if (size := math.prod(shape) * dtype.itemsize) > 0:
        require_bytes(size, len(data) - offset)
    try:
        return np.ndarray(shape, dtype, buffer=data, offset=offset if size else 0, order=order)
    except ValueError:  # An empty array whose strides would overflow.
        raise FormatError("the shape is too large") from None


def slicing(array: NDArray[Any]) -> Read:
    """Reads views, which are arrays even with no axes."""
    return lambda region: array[region or ...]
