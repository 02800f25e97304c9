"""NumPy's `.npz` archives. `np.load` would copy each member whole."""

import math
import mmap
import struct
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, decoding, within
from ndfold._readers.mapping import map_file, mapped, require_bytes, view
from ndfold._readers.npy import MAGIC, read_header
from ndfold._readers.stored import StoredTensor
from ndfold._readers.streamed import ReadRun, streamed

# A member's own header ends with the lengths of its name and extra field, which its data follows.
_LOCAL_HEADER = struct.Struct("<26xHH")
# zipfile holds several copies of whatever one call reads, so a block is filled in pieces.
_PIECE_BYTES = 2**17


def read_npz(path: Path) -> list[StoredTensor]:
    """The members, in the archive's order. Stored ones are mapped, and the others streamed."""
    file = map_file(path)
    with decoding(".npz file"):
        archive = zipfile.ZipFile(path)  # It stays open while a compressed member may be read.
    tensors = []
    for member in archive.infolist():
        if member.file_size or not member.filename.endswith("/"):
            with within("member", member.filename), decoding("data"):
                tensors.append(_read_member(file, archive, member))
    return tensors


def _read_member(
    file: mmap.mmap, archive: zipfile.ZipFile, member: zipfile.ZipInfo
) -> StoredTensor:
    name = member.filename[:-4] if member.filename.lower().endswith(".npy") else member.filename
    with archive.open(member) as stream:
        if name == member.filename and stream.read(len(MAGIC)) != MAGIC:
            return StoredTensor(name, (member.file_size,), "bytes", None)
        stream.seek(0)
        shape, order, dtype = read_header(stream)
        start = stream.tell()
    if dtype.hasobject:
        return StoredTensor(name, shape, name_of(dtype), None)
    needed, present = math.prod(shape) * dtype.itemsize, member.file_size - start
    require_bytes(needed, present)
    if needed < present:
        raise FormatError(f"{present - needed} bytes follow its array")

    if member.compress_type == zipfile.ZIP_STORED:
        require_bytes(needed, member.compress_size - start)
        lengths = _LOCAL_HEADER.unpack_from(file, member.header_offset)
        offset = member.header_offset + _LOCAL_HEADER.size + sum(lengths) + start
        source = mapped(view(file, offset, shape, dtype, order), order)
    else:
        source = streamed(lambda: _runs(archive, member, start, dtype), shape, dtype, order)
    return StoredTensor(name, shape, name_of(dtype), source)


def _runs(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, offset: int, dtype: np.dtype[Any]
) -> ReadRun:
    with decoding("compressed data"):
        stream = archive.open(member)

    def read_run(start: int, stop: int) -> NDArray[Any]:
        data, filled = np.empty((stop - start) * dtype.itemsize, np.uint8), 0
        with decoding("compressed data"):
            stream.seek(offset + start * dtype.itemsize)
            while piece := stream.read(min(_PIECE_BYTES, data.size - filled)):
                data.data[filled : filled + len(piece)] = piece
                filled += len(piece)
        require_bytes(data.size, filled)
        return data.view(dtype)

    return read_run
