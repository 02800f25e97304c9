"""Zarr folders of either version, which the makers' library decodes chunk by chunk."""

import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.elements import name_of
from ndfold._readers.errors import FormatError, LeftOutWarning, decoding, import_extra, within
from ndfold._readers.mapping import file_size
from ndfold._readers.paths import real
from ndfold._readers.stored import Region, Source, StoredTensor, checked_shape

_METADATA = ("zarr.json", ".zarray", ".zgroup")
_PACKING = ("scale_factor", "add_offset", "missing_value")


def is_zarr(path: Path) -> bool:
    """Whether this is the folder of an array or a group."""
    return any((path / name).exists() for name in _METADATA)


def read_zarr(path: Path) -> list[StoredTensor]:
    """One array, named after the folder, or all the arrays below a group, by their paths.

    The library's own list of members trusts stale consolidated metadata, and passes over folders
    that have none.
    """
    zarr, root = import_extra("zarr"), real(path)
    tensors = []
    for folder in list(_nodes(root)):  # Every link is checked before anything is opened.
        name = root.stem if folder == root else folder.relative_to(root).as_posix()
        with within("node", name), decoding("Zarr metadata"):
            if (metadata := _array_metadata(folder)) is not None:
                tensors.append(_read_array(zarr, folder, metadata, name, is_named=folder != root))
    return tensors


def _nodes(root: Path) -> Iterator[Path]:
    pending = [root]
    while pending:
        folder = pending.pop()
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(Path(entry))
            elif not entry.is_file(follow_symlinks=False):
                with within("entry", str(Path(entry).relative_to(root))):
                    if not real(Path(entry)).is_relative_to(root):
                        raise FormatError("the link leads outside the folder")
                    file_size(Path(entry))
        if any(entry.name in _METADATA for entry in entries):
            yield folder


def _array_metadata(folder: Path) -> dict[str, Any] | None:
    """None for a group. `zarr.open` would take a damaged array for one."""
    for path in (folder / "zarr.json", folder / ".zarray"):
        if path.exists():
            metadata = json.loads(path.read_bytes())
            if not isinstance(metadata, dict):
                raise ValueError("not a JSON object")
            return None if metadata.get("node_type") == "group" else metadata
    return None


def _read_array(
    zarr: Any, folder: Path, metadata: dict[str, Any], name: str, is_named: bool
) -> StoredTensor:
    shape = checked_shape(metadata.get("shape"))
    if _unpickles([metadata.get(key) for key in ("filters", "compressor", "codecs")]):
        return StoredTensor(name, shape, "pickle", None, is_named)
    array = zarr.open_array(zarr.storage.LocalStore(folder, read_only=True), mode="r")
    dtype = np.dtype(array.dtype)
    if unapplied := [key for key in _PACKING if key in array.attrs]:
        message = f"{name!r:.200} is read as stored, without its {' and '.join(unapplied)}"
        warnings.warn(message, LeftOutWarning, stacklevel=1)

    def read(region: Region) -> NDArray[Any]:
        with decoding("chunk"):
            return np.asarray(array[region], dtype)

    source = Source(lambda: read, dtype, chunk=tuple(array.chunks))
    return StoredTensor(name, shape, name_of(dtype), source, is_named)


def _unpickles(codecs: object) -> bool:
    """An array of plain numbers can name that codec too, at any depth."""
    if isinstance(codecs, dict):
        codecs = list(codecs.values())
    if isinstance(codecs, list | tuple):
        return any(map(_unpickles, codecs))
    return "pickle" in str(codecs).lower()
