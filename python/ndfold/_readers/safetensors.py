"""`.safetensors` files. The makers' library copies every tensor that it gives to NumPy."""

import json
import math
import mmap
from collections import Counter
from pathlib import Path
from typing import Any

from ndfold._ndfold_core import DType
from ndfold._readers.stored import FormatError, StoredTensor, checked_shape, map_file, view

_LENGTH_BYTES = 8
_MOST_HEADER_BYTES = 100_000_000  # The format's own limit.

_DTYPES = {
    "BOOL": DType.bool,
    "I8": DType.int8,
    "I16": DType.int16,
    "I32": DType.int32,
    "I64": DType.int64,
    "U8": DType.uint8,
    "U16": DType.uint16,
    "U32": DType.uint32,
    "U64": DType.uint64,
    "F16": DType.float16,
    "BF16": DType.bfloat16,
    "F32": DType.float32,
    "F64": DType.float64,
    "C64": DType.complex64,
}


def read_safetensors(path: Path) -> list[StoredTensor]:
    """The file's tensors, in the header's order."""
    file = map_file(path)
    header, data_start = _read_header(file)
    header.pop("__metadata__", None)
    tensors = []
    for name, entry in header.items():
        try:
            tensors.append(_read_tensor(file, data_start, name, entry))
        except FormatError as error:
            raise FormatError(f"tensor {name!r:.200}: {error}") from None
    return tensors


def _read_header(file: mmap.mmap) -> tuple[dict[str, Any], int]:
    length = int.from_bytes(file[:_LENGTH_BYTES], "little")
    end = _LENGTH_BYTES + length
    if length > _MOST_HEADER_BYTES:
        raise FormatError(f"not a .safetensors file: it claims a header of {length} bytes")
    if end > len(file):
        raise FormatError(f"truncated: the header needs {end} bytes, and {len(file)} are there")
    try:
        header = json.loads(file[_LENGTH_BYTES:end].decode(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"invalid header: {error}") from None
    if not isinstance(header, dict):
        raise FormatError("invalid header: not a JSON object")
    return header, end


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated name would hide a tensor."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"{repeated!r:.200} appears twice")
    return entries


def _read_tensor(file: mmap.mmap, data_start: int, name: str, entry: object) -> StoredTensor:
    match entry:
        case {"dtype": str(code), "shape": shape, "data_offsets": [int(begin), int(end)]}:
            shape = checked_shape(shape)
        case _:
            raise FormatError("it needs a dtype, a shape and two data_offsets")
    if not 0 <= begin <= end:
        raise FormatError(f"invalid data_offsets [{begin}, {end}]")
    if end > (present := len(file) - data_start):
        raise FormatError(f"truncated: it ends at byte {end} of the data, and {present} are there")
    dtype = _DTYPES.get(code)
    if dtype is None:
        return StoredTensor(name, shape, code, None)
    if (needed := math.prod(shape) * dtype.itemsize) != end - begin:
        raise FormatError(f"its shape needs {needed} bytes, and its offsets span {end - begin}")
    data = view(file, data_start + begin, shape, dtype.dtype.newbyteorder("<"))
    return StoredTensor(name, shape, dtype.name, data)
