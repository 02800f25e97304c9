"""NumPy's `.npy` files."""

import mmap
import tokenize
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from ndfold._readers.stored import FormatError, StoredTensor, checked_shape, map_file, view

# Version 3 differs from 2 only in the encoding of a record's field names.
_HEADER_READERS = {
    (1, 0): npy_format.read_array_header_1_0,
    (2, 0): npy_format.read_array_header_2_0,
    (3, 0): npy_format.read_array_header_2_0,
}

# The header is a Python literal, and NumPy lets its parser's errors through.
_HEADER_ERRORS = (
    ValueError,
    TypeError,
    IndexError,
    SyntaxError,
    tokenize.TokenError,
    RecursionError,
    MemoryError,
)


def read_npy(path: Path) -> list[StoredTensor]:
    """The file's one tensor, named after the file. Object arrays are never unpickled."""
    file = map_file(path)
    shape, fortran_order, dtype = _read_header(file)
    shape = checked_shape(shape)
    order: Any = "F" if fortran_order else "C"
    data = None if dtype.hasobject else view(file, file.tell(), shape, dtype, order)
    return [StoredTensor(path.stem, shape, _name_of(dtype), data)]


def _read_header(file: mmap.mmap) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        version = npy_format.read_magic(file)
    except ValueError:
        raise FormatError("not a .npy file: it does not start as one") from None
    if version not in _HEADER_READERS:
        raise FormatError(f"unknown .npy version {version[0]}.{version[1]}")
    try:
        return _HEADER_READERS[version](file)
    except _HEADER_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise FormatError(f"invalid header: {cause:.120}") from None


def _name_of(dtype: np.dtype[Any]) -> str:
    if dtype.names is not None:
        return "record"
    return dtype.str[1:] if dtype.kind in "SUV" else dtype.name
