"""NumPy's `.npy` files."""

import mmap
import os
import tokenize
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError
from ndfold._readers.mapping import map_file, mapped, view
from ndfold._readers.stored import Order, Shape, StoredTensor, checked_shape

MAGIC = npy_format.MAGIC_PREFIX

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
    """The file's tensor, named after the file, and any that later calls of `np.save` appended."""
    file = map_file(path)
    tensors = [_read_tensor(file, path.stem)]
    while file[file.tell() : file.tell() + len(MAGIC)] == MAGIC:
        tensors.append(_read_tensor(file, f"{path.stem}[{len(tensors)}]"))
    return tensors


def _read_tensor(file: mmap.mmap, name: str) -> StoredTensor:
    """The tensor at the file's position, which moves past it. Objects are never unpickled."""
    shape, order, dtype = read_header(file)
    source = (
        None if dtype.hasobject else mapped(view(file, file.tell(), shape, dtype, order), order)
    )
    tensor = StoredTensor(name, shape, name_of(dtype), source, is_named=False)
    file.seek(tensor.nbytes, os.SEEK_CUR)
    return tensor


def read_header(file: mmap.mmap | IO[bytes]) -> tuple[Shape, Order, np.dtype[Any]]:
    """What the header at the file's position says. The position moves to the data."""
    try:
        version = npy_format.read_magic(file)
    except ValueError:
        raise FormatError("not a .npy file: it does not start as one") from None
    if version not in _HEADER_READERS:
        raise FormatError(f"unknown .npy version {version[0]}.{version[1]}")
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns of headers from Python 2.
            shape, fortran_order, dtype = _HEADER_READERS[version](file)
    except _HEADER_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise FormatError(f"invalid header: {cause:.120}") from None
    return checked_shape(shape), "F" if fortran_order else "C", dtype
