"""NumPy's `.npz` archives. `np.load` would copy each member whole."""

import math
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.archives import check_sum, data_start
from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, decoding
from ndfold._readers.layout import Span, gaps, overlaps
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile, require_bytes
from ndfold._readers.npy import MAGIC, read_header
from ndfold._readers.stored import Source, StoredTensor
from ndfold._readers.streamed import ReadRun, streamed

# zipfile holds several copies of whatever one call reads, so a block is filled in pieces.
_PIECE_BYTES = 2**17
# A member that was written to a pipe is followed by its checksum and sizes.
_MOST_DESCRIPTOR_BYTES = 24


def read_npz(path: Path) -> list[StoredTensor]:
    """The members, in the archive's order. Stored ones are mapped, and the others streamed."""
    listing, spans = Listing(), []
    with MappedFile(path) as file:
        with decoding(".npz file"):
            archive = zipfile.ZipFile(path)  # It stays open while a compressed member may be read.
        for member in archive.infolist():
            name = member.filename
            name = name[:-4] if name.lower().endswith(".npy") else name
            with listing.part("member", member.filename, name), decoding("data"):
                end = data_start(file, member) + member.compress_size
                spans.append(Span(member.header_offset, end, name))
                if member.file_size or not member.filename.endswith("/"):
                    _list_member(listing, file, archive, member, name)
    if not listing.faults:  # A damaged directory may leave members out, or give one twice.
        listing.blame(overlaps(spans))
        listing.blame(gaps(spans, archive.start_dir, _MOST_DESCRIPTOR_BYTES))
    return listing.whole()


def _list_member(
    listing: Listing, file: MappedFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str
) -> None:
    with archive.open(member) as stream:
        if name == member.filename and stream.read(len(MAGIC)) != MAGIC:
            listing.tensors.append(StoredTensor(name, (member.file_size,), "bytes", None))
            return
        stream.seek(0)
        shape, order, dtype = read_header(stream)
        start = stream.tell()

    def source() -> Source | None:
        if dtype.hasobject:
            return None
        needed, present = math.prod(shape) * dtype.itemsize, member.file_size - start
        require_bytes(needed, present)
        if needed < present:
            raise FormatError(f"{present - needed} bytes follow its array")
        if member.compress_type != zipfile.ZIP_STORED:
            runs = partial(_runs, file, archive, member, start, dtype)
            return streamed(runs, shape, dtype, order)
        require_bytes(needed, member.compress_size - start)
        mapped = file.source(data_start(file, member) + start, shape, dtype, order)
        return replace(mapped, audit=partial(check_sum, file, member))

    listing.add(StoredTensor(name, shape, name_of(dtype), None), source)


def _runs(
    file: MappedFile,
    archive: zipfile.ZipFile,
    member: zipfile.ZipInfo,
    offset: int,
    dtype: np.dtype[Any],
) -> ReadRun:
    with file, decoding("compressed data"):
        stream = archive.open(member)

    def read_run(start: int, stop: int) -> NDArray[Any]:
        data, filled = np.empty((stop - start) * dtype.itemsize, np.uint8), 0
        with file, decoding("compressed data"):
            stream.seek(offset + start * dtype.itemsize)
            while piece := stream.read(min(_PIECE_BYTES, data.size - filled)):
                data.data[filled : filled + len(piece)] = piece
                filled += len(piece)
        require_bytes(data.size, filled)
        return data.view(dtype)

    return read_run
