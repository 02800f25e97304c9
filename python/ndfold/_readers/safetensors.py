"""`.safetensors` files. The makers' library copies every tensor that it gives to NumPy."""

import json
import math
import mmap
from collections import Counter
from pathlib import Path
from typing import Any

from ndfold._readers.elements import dtype_named
from ndfold._readers.errors import FormatError, within
from ndfold._readers.mapping import map_file, mapped, view
from ndfold._readers.stored import StoredTensor, checked_shape

_LENGTH_BYTES = 8
MOST_HEADER_BYTES = 100_000_000  # The format's own limit.

_DTYPES = {
    "BOOL": "bool",
    "I8": "int8",
    "I16": "int16",
    "I32": "int32",
    "I64": "int64",
    "U8": "uint8",
    "U16": "uint16",
    "U32": "uint32",
    "U64": "uint64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
    "F16": "float16",
    "BF16": "bfloat16",
    "F32": "float32",
    "F64": "float64",
    "C64": "complex64",
}


def read_safetensors(path: Path) -> list[StoredTensor]:
    """The file's tensors, in the header's order."""
    file = map_file(path)
    header, data_start = _read_header(file)
    header.pop("__metadata__", None)
    tensors = []
    for name, entry in header.items():
        with within("tensor", name):
            tensors.append(_read_tensor(file, data_start, name, entry))
    return tensors


def _read_header(file: mmap.mmap) -> tuple[dict[str, Any], int]:
    length = int.from_bytes(file[:_LENGTH_BYTES], "little")
    end = _LENGTH_BYTES + length
    if length > MOST_HEADER_BYTES:
        raise FormatError(f"not a .safetensors file: it claims a header of {length} bytes")
    if end > len(file):
        raise FormatError(f"truncated: the header needs {end} bytes, and {len(file)} are there")
    return parse_object(file[_LENGTH_BYTES:end], "header"), end


def parse_object(text: bytes, what: str) -> dict[str, Any]:
    """The JSON object of a header or an index."""
    try:
        parsed = json.loads(text.decode(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"invalid {what}: {error}") from None
    if not isinstance(parsed, dict):
        raise FormatError(f"invalid {what}: not a JSON object")
    return parsed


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
    if code not in _DTYPES:
        return StoredTensor(name, shape, code, None)
    dtype = dtype_named(_DTYPES[code])
    if (needed := math.prod(shape) * dtype.itemsize) != end - begin:
        raise FormatError(f"its shape needs {needed} bytes, and its offsets span {end - begin}")
    data = view(file, data_start + begin, shape, dtype.newbyteorder("<"))
    return StoredTensor(name, shape, dtype.name, mapped(data))
