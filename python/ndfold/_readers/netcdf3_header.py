"""Where the variables of a NetCDF 3 file lie.

netCDF-C does not tell, and gives zeros for the part of a file that was cut off.
"""

import math
from typing import NamedTuple

from ndfold._readers.errors import FormatError
from ndfold._readers.layout import Span

MAGIC = b"CDF"
_MOST_NAME_BYTES = 256  # The size of the buffers that netCDF-C copies names to.
# By the format's version, the bytes of a count and of an offset.
_WIDTHS = {1: (4, 4), 2: (4, 8), 5: (8, 8)}
_ITEM_SIZES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))


class Place(NamedTuple):
    """The bytes of one variable."""

    first: Span
    """All of them, or its first record's if it has the unlimited dimension."""
    end: int
    """Where its last value ends, or 0 if it has none."""


def read_places(data: memoryview) -> list[Place]:
    """Raises if the header itself is cut short or invalid."""
    header = _Header(data)
    records = header.count()
    lengths = [header.dimension() for _ in header.items()]
    header.skip_attributes()
    variables = [header.variable(lengths) for _ in header.items()]
    sizes = [span.end - span.begin for span, has_records in variables if has_records]
    stride = sum(sizes if len(sizes) == 1 else map(_padded, sizes))
    ends = [
        (records and span.end + (records - 1) * stride) if has_records else span.end
        for span, has_records in variables
    ]
    return [Place(span, end) for (span, _), end in zip(variables, ends, strict=True)]


def _padded(size: int) -> int:
    return size + -size % 4


class _Header:
    """Reads the fields in their order."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._position = data, 0
        if (version := self._take(4)[3]) not in _WIDTHS:
            raise FormatError(f"unknown NetCDF version {version}")
        self._count_bytes, self._offset_bytes = _WIDTHS[version]

    def count(self) -> int:
        return self._number(self._count_bytes)

    def items(self) -> range:
        self._take(4)  # The tag that says what they are.
        return range(self.count())

    def dimension(self) -> int:
        """Its length, which is 0 for the unlimited one."""
        self._name()
        return self.count()

    def skip_attributes(self) -> None:
        for _ in self.items():
            self._name()
            self._take(self._item_size() * self.count())

    def variable(self, lengths: list[int]) -> tuple[Span, bool]:
        """Its first bytes, and whether more follow in each record."""
        name, shape = self._name(), []
        for _ in range(self.count()):
            if (dimension := self.count()) >= len(lengths):
                raise FormatError(f"invalid header: {name!r:.200} has an unknown dimension")
            shape.append(lengths[dimension])
        self.skip_attributes()
        size = self._item_size() * math.prod(filter(None, shape))
        self.count()  # The size again, which is capped for a large variable.
        begin = self._number(self._offset_bytes)
        return Span(begin, begin + size, name), 0 in shape

    def _name(self) -> str:
        if not 0 < (length := self.count()) <= _MOST_NAME_BYTES:
            raise FormatError(f"invalid header: a name of {length} bytes")
        return str(self._take(length), "utf-8", "replace")

    def _item_size(self) -> int:
        if (code := self._number(4)) not in _ITEM_SIZES:
            raise FormatError(f"invalid header: unknown type {code}")
        return _ITEM_SIZES[code]

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size), "big")

    def _take(self, size: int) -> memoryview:
        start, self._position = self._position, self._position + _padded(size)
        if self._position > len(self._data):
            needed, present = self._position, len(self._data)
            raise FormatError(
                f"truncated: the header needs {needed} bytes, and {present} are there"
            )
        return self._data[start : start + size]
