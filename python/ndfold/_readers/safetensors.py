"""`.safetensors` files. The makers' library copies every tensor that it gives to NumPy."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from ndfold._readers.elements import dtype_named
from ndfold._readers.errors import FormatError
from ndfold._readers.layout import Span, gaps, overlaps, truncation
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile
from ndfold._readers.numbering import note_lone_shard
from ndfold._readers.stored import Source, StoredTensor, checked_shape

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
    listing = list_safetensors(path)
    note_lone_shard(path)
    return listing.whole()


def list_safetensors(path: Path) -> Listing:
    """The same, with the file's faults. The format has its tensors cover the data exactly."""
    with MappedFile(path) as file:
        header, data_start = _read_header(file.data)
    header.pop("__metadata__", None)
    listing, spans, size = Listing(), [], len(file.data) - data_start
    for name, entry in header.items():
        with listing.part("tensor", name, name):
            code, shape, span = _read_entry(name, entry)
            spans.append(span)
            tensor = StoredTensor(name, checked_shape(shape), _DTYPES.get(code, code), None)
            if span.end > size:
                listing.tensors.append(tensor.damaged())
            elif code in _DTYPES:
                listing.add(tensor, partial(_source, file, data_start, tensor, span))
            else:
                listing.tensors.append(tensor)
    listing.blame(truncation(spans, size))
    listing.blame(overlaps(spans))
    if len(spans) == len(header):
        listing.blame(gaps(spans, size))
    return listing


def _read_header(data: memoryview) -> tuple[dict[str, Any], int]:
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    end = _LENGTH_BYTES + length
    if length > MOST_HEADER_BYTES:
        raise FormatError(f"not a .safetensors file: it claims a header of {length} bytes")
    if end > len(data):
        raise FormatError(f"truncated: the header needs {end} bytes, and {len(data)} are there")
    return parse_object(data[_LENGTH_BYTES:end], "header"), end


def parse_object(text: memoryview, what: str) -> dict[str, Any]:
    """The JSON object of a header or an index."""
    try:
        parsed = json.loads(str(text, "utf-8"), object_pairs_hook=_without_repeats)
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


def _read_entry(name: str, entry: object) -> tuple[str, object, Span]:
    match entry:
        case {"dtype": str(code), "shape": shape, "data_offsets": [int(begin), int(end)]}:
            if not 0 <= begin <= end:
                raise FormatError(f"invalid data_offsets [{begin}, {end}]")
            return code, shape, Span(begin, end, name)
    raise FormatError("it needs a dtype, a shape and two data_offsets")


def _source(file: MappedFile, data_start: int, tensor: StoredTensor, span: Span) -> Source:
    dtype, spanned = dtype_named(tensor.dtype), span.end - span.begin
    if (needed := tensor.size * dtype.itemsize) != spanned:
        raise FormatError(f"its shape needs {needed} bytes, and its offsets span {spanned}")
    return file.source(data_start + span.begin, tensor.shape, dtype.newbyteorder("<"))
