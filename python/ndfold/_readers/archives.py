"""The members of a zip archive, in place in its mapping."""

import struct
import zipfile
import zlib

from ndfold._readers.errors import FormatError
from ndfold._readers.mapping import MappedFile

# A member's own header ends with the lengths of its name and extra field, which its data follows.
_LOCAL_HEADER = struct.Struct("<26xHH")
_CHECKED_BYTES = 2**26  # An interrupt waits for this many.


def data_start(file: MappedFile, member: zipfile.ZipInfo) -> int:
    """Where its bytes are in the file."""
    lengths: tuple[int, int] = _LOCAL_HEADER.unpack_from(file.data, member.header_offset)
    return member.header_offset + _LOCAL_HEADER.size + sum(lengths)


def check_sum(file: MappedFile, member: zipfile.ZipInfo) -> None:
    """Raise if a member that is not compressed has changed since it was written."""
    with file:
        data, checksum = file.data[data_start(file, member) :][: member.file_size], 0
        for start in range(0, len(data), _CHECKED_BYTES):
            checksum = zlib.crc32(data[start : start + _CHECKED_BYTES], checksum)
    if checksum != member.CRC:
        raise FormatError("its data does not match the archive's checksum")
