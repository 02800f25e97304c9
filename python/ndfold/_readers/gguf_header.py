"""The header of a GGUF file, which the makers' library parses."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ndfold._readers.errors import FormatError, decoding, import_extra
from ndfold._readers.mapping import MappedFile


class Entry(NamedTuple):
    """What the header says of one tensor."""

    name: str
    shape: list[int]
    """In NumPy's order: ggml's first axis is the last."""
    code: int
    offset: int


class Split(NamedTuple):
    """A file's place among the parts of a model."""

    number: int
    """Counted from 1, as in the names of files."""
    parts: int
    tensors: int | None
    """In all the parts."""


class Header(NamedTuple):
    """All that precedes the data."""

    entries: list[Entry]
    data_start: int
    alignment: int
    is_swapped: bool
    split: Split


def read_header(path: Path, file: MappedFile) -> Header:
    """That of `file`, which maps `path`."""
    if bytes(file.data[:4]) != b"GGUF":
        raise FormatError("not a GGUF file: it does not start as one")
    gguf = import_extra("gguf")
    with decoding("GGUF file"):
        reader = _checked_reader(gguf)(path, file)
        keys = ("split.no", "split.count", "split.tensors.count")
        number, parts, tensors = (
            int(reader.fields[key].contents()) if key in reader.fields else None for key in keys
        )
    # The file that merging leaves says that it has 0 parts.
    split = Split((number or 0) + 1, parts, tensors) if parts else Split(1, 1, None)
    is_swapped = reader.byte_order == "S"
    return Header(reader.entries, int(reader.data_offset), int(reader.alignment), is_swapped, split)


def _checked_reader(gguf: Any) -> Any:
    """The library's reader, made to check bounds and to pass over the arrays of the metadata.

    It would loop for ever on one that runs past the end, and keep hundreds of bytes for each token.
    It would also refuse a whole file for one tensor, and die with a file that shrinks.
    """

    class Reader(gguf.GGUFReader):  # type: ignore[misc]
        # The library's own mapping is dropped unread.
        data = property(lambda self: self._bytes, lambda _self, _mapping: None)

        def __init__(self, path: Path, file: MappedFile) -> None:
            self._bytes = np.asarray(file.data)
            super().__init__(path)

        def _build_tensors(self, _start: int, fields: list[Any]) -> None:
            self.entries = []
            for field in fields:
                *_, extents, code, offset = field.parts
                shape = extents.tolist()[::-1]
                self.entries.append(Entry(field.name, shape, int(code[0]), int(offset[0])))

        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
            self._require(int(offset) + int(count) * np.dtype(dtype).itemsize)
            return super()._get(offset, dtype, count, override_order)

        def _get_field_parts(self, offset: int, raw_type: int) -> Any:
            if int(raw_type) != gguf.GGUFValueType.ARRAY:
                return super()._get_field_parts(offset, raw_type)
            kind = gguf.GGUFValueType(self._get(offset, np.uint32)[0])
            count, end = int(self._get(offset + 4, np.uint64)[0]), offset + 12
            self._require(end + count)
            if kind in self.gguf_scalar_to_np:
                end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
            elif kind == gguf.GGUFValueType.STRING:
                length = struct.Struct("<Q" if self.endianess == gguf.GGUFEndian.LITTLE else ">Q")
                for _ in range(count):
                    end += length.size + length.unpack_from(self.data, end)[0]
            else:
                for _ in range(count):
                    end += self._get_field_parts(end, kind)[0]
            self._require(end)
            return end - offset, [], [], [gguf.GGUFValueType.ARRAY]

        def _require(self, end: int) -> None:
            if end > self.data.size:
                raise FormatError(
                    f"truncated: it needs at least {end} bytes, and {self.data.size} are there"
                )

    return Reader
