"""Zarr folders of either version, which the makers' library decodes chunk by chunk."""

import base64
import math
import struct
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, decoding, import_extra, note
from ndfold._readers.listing import Fault, Listing
from ndfold._readers.mapping import view
from ndfold._readers.packing import packing_of
from ndfold._readers.paths import real
from ndfold._readers.stored import (
    Packing,
    Region,
    Shape,
    Source,
    StoredTensor,
    checked_shape,
    extents,
)
from ndfold._readers.zarr_store import Node, array_metadata, consolidated_arrays, nodes_in


def read_zarr(path: Path) -> list[StoredTensor]:
    """One array, named after the folder, or all the arrays below a group, by their paths."""
    zarr, root, listing = import_extra("zarr"), real(path), Listing()
    nodes, promised = nodes_in(root), []
    for node in nodes:
        is_named = node.folder != root
        name = node.folder.relative_to(root).as_posix() if is_named else root.stem
        with listing.part("node", name, name if is_named else None), decoding("Zarr metadata"):
            if node.has_metadata and (metadata := array_metadata(node.folder)) is not None:
                shape = checked_shape(metadata.get("shape"))
                tensor = _read_array(zarr, node, metadata, name, shape)
                listing.tensors.append(replace(tensor, is_named=is_named))
            elif node.chunks:
                raise FormatError("it has chunks, but not the metadata of an array")
            else:
                promised += [node.folder / name for name in consolidated_arrays(node.folder)]
    found = {node.folder for node in nodes}
    for folder in dict.fromkeys(x for x in promised if x not in found):
        name = folder.as_posix().removeprefix(f"{root.as_posix()}/")
        cause = f"it lacks array {name!r:.200}, which its consolidated metadata lists"
        listing.faults.append(Fault(cause, name))
    return listing.whole()


def _read_array(
    zarr: Any, node: Node, metadata: dict[str, Any], name: str, shape: Shape
) -> StoredTensor:
    if _unpickles([metadata.get(key) for key in ("filters", "compressor", "codecs")]):
        return StoredTensor(name, shape, "pickle", None)
    try:
        array = zarr.open_array(zarr.storage.LocalStore(node.folder, read_only=True), mode="r")
    except (ValueError, TypeError):
        if (unknown := _unknown_dtype(zarr, metadata)) is None:
            raise
        return StoredTensor(name, shape, unknown, None)
    dtype = np.dtype(array.dtype)

    def read(region: Region) -> NDArray[Any]:
        if 0 in extents(region):  # The library would visit every chunk along the other axes.
            return view(b"", 0, extents(region), dtype)
        if node.empty_chunk:  # The library would take an empty shard for one that is not stored.
            raise FormatError(f"invalid chunk: the file {node.empty_chunk} is empty")
        with decoding("chunk"):
            return np.asarray(array[region], dtype)

    audit = partial(_note_absent_chunks, name, array, node.chunks)
    source = Source(lambda: read, dtype, chunk=tuple(array.chunks), audit=audit)
    dimensions, packing = partial(_dimensions_of, array), _packing_of(array)
    return StoredTensor(name, shape, name_of(dtype), source, dimensions=dimensions, packing=packing)


def _unknown_dtype(zarr: Any, metadata: dict[str, Any]) -> str | None:
    """The name of a dtype that the library lacks, such as an extension's."""
    version, key = (3, "data_type") if "data_type" in metadata else (2, "dtype")
    if not (stated := metadata.get(key)):
        return None
    try:
        described = stated if version == 3 else {"name": stated, "object_codec_id": None}
        zarr.dtype.data_type_registry.match_json(described, zarr_format=version)
    except ValueError:
        name = stated.get("name") if isinstance(stated, dict) else stated
        return f"Zarr type {name!s:.80}"
    return None


def _packing_of(array: Any) -> Packing:
    """The attributes as `xarray.open_zarr` sees them."""
    attributes = {key: value for key, value in array.attrs.items() if value is not None}
    if array.metadata.zarr_format == 2 and "_ARRAY_DIMENSIONS" in attributes:
        if array.fill_value is not None:  # There xarray keeps it as the array's own.
            attributes["_FillValue"] = array.fill_value
    elif isinstance(fill := attributes.get("_FillValue"), str):
        with suppress(ValueError, struct.error):  # Other text is refused if it is to be applied.
            (attributes["_FillValue"],) = struct.unpack("<d", base64.b64decode(fill))
    attributes = {key: math.nan if x == "NaN" else x for key, x in attributes.items()}
    return packing_of(attributes, attributes.__getitem__, is_default=False)


def _dimensions_of(array: Any) -> tuple[str | None, ...]:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return tuple(names) if isinstance(names, list | tuple) and len(names) == array.ndim else ()


def _note_absent_chunks(name: str, array: Any, stored: int) -> None:
    """Writers leave out a chunk of only the fill value, so a lost one cannot be told from that."""
    grid = zip(array.shape, array.shards or array.chunks, strict=True)
    if stored < (wanted := math.prod(-(-extent // max(step, 1)) for extent, step in grid)):
        note(
            f"{name!r:.200} has only {stored} of its {wanted} files of chunks, "
            "and the others count as its fill value"
        )


def _unpickles(codecs: object) -> bool:
    """An array of plain numbers can name that codec too, at any depth."""
    if isinstance(codecs, dict):
        codecs = list(codecs.values())
    if isinstance(codecs, list | tuple):
        return any(map(_unpickles, codecs))
    return "pickle" in str(codecs).lower()
