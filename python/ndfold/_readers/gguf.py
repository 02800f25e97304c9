"""GGUF files, whose quantised tensors the makers' library decodes, and split models."""

import math
from bisect import bisect_right
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.elements import dtype_named
from ndfold._readers.errors import FormatError, import_extra, note
from ndfold._readers.gguf_header import Entry, Header, Split, read_header
from ndfold._readers.layout import Span, gaps, overlaps, reach, truncation
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile, view
from ndfold._readers.numbering import missing_parts, place_of
from ndfold._readers.stored import Region, Shape, Source, StoredTensor, checked_shape, extents

_FLOAT32 = np.dtype(np.float32)
_PLAIN = {
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    "BF16": "bfloat16",
}


def read_gguf(path: Path) -> list[StoredTensor]:
    """The tensors in the file's order."""
    listing, split = _list_file(path)
    if split.parts > 1:
        note(
            f"it is only part {split.number} of {split.parts} of a split model; "
            "give the folder to read them all"
        )
    return listing.whole()


def read_gguf_parts(paths: list[Path]) -> list[StoredTensor]:
    """The tensors of one model, all of whose parts must be given."""
    models = {place[0] if (place := place_of(x)) else x: x.name for x in reversed(paths)}
    if len(models) > 1:
        names = ", ".join(reversed(models.values()))
        raise FormatError(f"the folder holds {len(models)} GGUF models, not one: {names:.200}")
    model, promised = Listing(), set()
    model.blame(missing_parts(paths))

    def list_part(path: Path) -> Listing:
        listing, split = _list_file(path)
        place = place_of(path)
        named = (place[1], place[0].total) if place else (1, 1)
        if split.parts > 1 and (split.number, split.parts) != named:
            listing.blame([f"it is part {split.number} of {split.parts}, but is not named so"])
        promised.add(split.tensors)
        return listing

    for path in paths:
        model.tensors += model.tensors_in("part", path.name, partial(list_part, path)) or ()
    if not model.faults and (wrong := promised - {None, len(model.tensors)}):
        model.blame([f"the model has {wrong.pop()} tensors, and its parts {len(model.tensors)}"])
    return model.whole()


def _list_file(path: Path) -> tuple[Listing, Split]:
    with MappedFile(path) as file:
        header = read_header(path, file)
    listing, spans, size = Listing(), [], len(file.data) - header.data_start
    offsets = sorted(entry.offset for entry in header.entries)
    for entry in header.entries:
        # Data of a type that cannot be read is taken to reach the next tensor, or the end.
        place = bisect_right(offsets, entry.offset)
        following = offsets[place] if place < len(offsets) else size
        length = 0 if 0 in entry.shape else max(following - entry.offset, 1)
        with listing.part("tensor", entry.name, entry.name):
            length = _list_tensor(listing, file, header, entry) or length
        spans.append(Span(entry.offset, entry.offset + length, entry.name))

    # ggml loads only tensors that follow each other, each padded to the alignment.
    listing.blame(truncation(spans, size))
    listing.blame(overlaps(spans))
    listing.blame(gaps(spans, reach(spans), header.alignment - 1))
    unaligned = [span.name for span in spans if span.begin % header.alignment]
    listing.blame(
        f"tensor {x!r:.200} is not aligned to {header.alignment} bytes" for x in unaligned
    )
    stray = size - reach(spans) - -reach(spans) % header.alignment
    if stray > 0 and not listing.faults:
        note(f"stray bytes follow the last tensor of {path.name:.200}, {stray} in all")
    return listing, header.split


def _list_tensor(listing: Listing, file: MappedFile, header: Header, entry: Entry) -> int | None:
    """Gives the number of its bytes, if its type can be read."""
    gguf, shape = import_extra("gguf"), checked_shape(entry.shape)
    kind: Any = next((x for x in gguf.GGML_QUANT_SIZES if x == entry.code), None)
    if (unsupported := _unsupported(gguf, kind, entry.code, header.is_swapped)) is not None:
        listing.tensors.append(StoredTensor(entry.name, shape, unsupported, None))
        return None
    tensor = StoredTensor(entry.name, shape, _PLAIN.get(kind.name, kind.name), None)
    values, size = gguf.GGML_QUANT_SIZES[kind]  # Of one block.
    start, length = header.data_start + entry.offset, int(math.prod(shape) // values * size)

    def source() -> Source:
        if kind.name not in _PLAIN:
            return _quantised(gguf, kind, file, start, shape)
        dtype = dtype_named(tensor.dtype)
        return file.source(start, shape, dtype.newbyteorder() if header.is_swapped else dtype)

    if length and start + length > len(file.data):
        listing.tensors.append(tensor.damaged())
    else:
        listing.add(tensor, source)
    return length


def _unsupported(gguf: Any, kind: Any, code: int, is_swapped: bool) -> str | None:
    """What to call a type that the library does not know or cannot decode."""
    if kind is None:
        return f"GGUF type {code}"
    if is_swapped and (kind.name == "BF16" or kind.name not in _PLAIN):
        return f"byte-swapped {kind.name}"  # The library decodes only the machine's order.
    if kind.name not in _PLAIN:
        try:
            gguf.dequantize(np.zeros(gguf.GGML_QUANT_SIZES[kind][1], np.uint8), kind)
        except NotImplementedError:
            return str(kind.name)
    return None


def _quantised(gguf: Any, kind: Any, file: MappedFile, start: int, shape: Shape) -> Source:
    values, size = gguf.GGML_QUANT_SIZES[kind]
    if not shape or shape[-1] % values:
        raise FormatError(f"its rows are not whole blocks of {values} values")
    data = view(file.data, start, (*shape[:-1], shape[-1] // values * size), np.dtype(np.uint8))

    def read(region: Region) -> NDArray[Any]:
        wanted, row = extents(region), region[-1]
        if 0 in wanted:
            return view(b"", 0, wanted, _FLOAT32)
        first, last = row.start // values, -(-row.stop // values)
        packed = data[(*region[:-1], slice(first * size, last * size))]
        with np.errstate(all="ignore"):  # A scale may be NaN or infinite.
            rows = gguf.dequantize(packed.reshape(-1), kind).reshape(*wanted[:-1], -1)
        return np.asarray(rows[..., row.start - first * values : row.stop - first * values])

    chunk = (*[1] * (len(shape) - 1), values)
    return Source(lambda: read, _FLOAT32, chunk=chunk, verify=file.verify)
