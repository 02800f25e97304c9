"""What every reader returns, and the bounds-checked mapping that they share."""

import math
import mmap
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

_MOST_DIMENSIONS = 64
_MOST_ELEMENTS = 2**63 - 1


class FormatError(ValueError):
    """A file is not what its name says. The message gives the cause and not the file's name."""


@dataclass(frozen=True)
class StoredTensor:
    """One tensor of a file."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    """NumPy's name for it if there is one, else the file's."""
    data: NDArray[Any] | None
    """A read-only view on the file, or None if the dtype cannot be mapped."""

    @property
    def nbytes(self) -> int:
        """The size of the mapped data."""
        return 0 if self.data is None else self.data.nbytes


def map_file(path: Path) -> mmap.mmap:
    """The whole file, read-only. It stays mapped while any view on it lives."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("not a regular file")
    if status.st_size == 0:
        raise FormatError("the file is empty")
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def checked_shape(shape: object) -> tuple[int, ...]:
    """A shape as a header gave it."""
    if not isinstance(shape, list | tuple) or not all(type(n) is int and n >= 0 for n in shape):
        raise FormatError(f"invalid shape {shape!r:.80}")
    if len(shape) > _MOST_DIMENSIONS:
        raise FormatError(f"the shape has {len(shape)} dimensions, more than {_MOST_DIMENSIONS}")
    if math.prod(n for n in shape if n) > _MOST_ELEMENTS:
        raise FormatError("the shape is too large")
    return tuple(shape)


def view(
    file: mmap.mmap,
    offset: int,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    order: Literal["C", "F"] = "C",
) -> NDArray[Any]:
    """The array that starts `offset` bytes into a mapped file."""
    needed, present = math.prod(shape) * dtype.itemsize, len(file) - offset
    if needed > present:
        raise FormatError(f"truncated: the data needs {needed} bytes, and {present} are there")
    try:
        return np.ndarray(shape, dtype, buffer=file, offset=offset, order=order)
    except ValueError:  # An empty array whose strides would overflow.
        raise FormatError("the shape is too large") from None
