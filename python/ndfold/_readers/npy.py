"""NumPy's `.npy` files."""

import io
import re
import tokenize
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from ndfold._readers.elements import dtype_named, name_of
from ndfold._readers.errors import FormatError, note
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile
from ndfold._readers.stored import Order, Shape, StoredTensor, checked_shape

MAGIC = npy_format.MAGIC_PREFIX
_MOST_HEADER_BYTES = 2**14  # More than NumPy reads.

# NumPy saves this one of ml_dtypes' dtypes as a float of one byte, which it cannot load.
_E5M2 = re.compile(rb"('descr': ')[<>|]f1'")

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
    listing = Listing()
    with MappedFile(path) as file:
        end = _list_tensor(listing, file, 0, path.stem)
        while end is not None and file.data[end : end + len(MAGIC)] == MAGIC:
            start, end, name = end, None, f"{path.stem}[{len(listing.tensors)}]"
            with listing.part("tensor", name):
                end = _list_tensor(listing, file, start, name)
    if end is not None and end < len(file.data):
        note(f"stray bytes follow the last array, {len(file.data) - end} in all")
    return listing.whole()


def _list_tensor(listing: Listing, file: MappedFile, start: int, name: str) -> int | None:
    """Gives the end of its data. That of objects is not known, since they are never unpickled."""
    header = io.BytesIO(file.data[start : start + _MOST_HEADER_BYTES])
    shape, order, dtype = read_header(header)
    offset = start + header.tell()
    source = None if dtype.hasobject else file.source(offset, shape, dtype, order)
    listing.tensors.append(StoredTensor(name, shape, name_of(dtype), source, is_named=False))
    return None if source is None else offset + listing.tensors[-1].nbytes


def read_header(file: IO[bytes]) -> tuple[Shape, Order, np.dtype[Any]]:
    """What the header at the file's position says. The position moves to the data."""
    try:
        version = npy_format.read_magic(file)
    except ValueError:
        raise FormatError("not a .npy file: it does not start as one") from None
    if version not in _HEADER_READERS:
        raise FormatError(f"unknown .npy version {version[0]}.{version[1]}")
    length = file.read(2 if version == (1, 0) else 4)
    text = file.read(min(int.from_bytes(length, "little"), _MOST_HEADER_BYTES))
    if text.endswith(b"\r"):  # NumPy would read every element from the wrong bytes.
        raise FormatError("invalid header: a copy in text mode has changed the file's line ends")
    text, is_e5m2 = _E5M2.subn(rb"\1|V1'", text)
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns of headers from Python 2.
            shape, fortran_order, dtype = _HEADER_READERS[version](io.BytesIO(length + text))
    except _HEADER_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise FormatError(f"invalid header: {cause:.120}") from None
    dtype = dtype_named("float8_e5m2") if is_e5m2 else dtype
    return checked_shape(shape), "F" if fortran_order else "C", dtype
