"""Finding the arrays in a Zarr folder.

The library's own list of members trusts stale consolidated metadata, and passes over folders that
have none.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ndfold._readers.errors import FormatError, within
from ndfold._readers.mapping import file_size
from ndfold._readers.paths import is_hub_blob, real

_METADATA = ("zarr.json", ".zarray", ".zgroup")
_CHUNK = re.compile(r"(c|[0-9]+)(\.[0-9]+)*")


@dataclass
class Node:
    """An array, a group, or chunks that have lost their metadata."""

    folder: Path
    has_metadata: bool = True
    chunks: int = 0
    """The number of files that hold its data."""
    empty_chunk: str | None = None
    """One of them that has no bytes."""


def is_zarr(path: Path) -> bool:
    """Whether this is the folder of an array or a group."""
    return any((path / name).exists() for name in _METADATA)


def nodes_in(root: Path) -> list[Node]:
    """All of them, from `root` down. Every link is checked, and nothing is opened."""
    anchor = next(root / name for name in _METADATA if (root / name).exists())
    nodes: dict[Path, Node] = {}
    pending = [(root, root)]
    while pending:
        folder, owner = pending.pop()
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        if any(entry.name in _METADATA for entry in entries):
            owner = folder
            nodes[owner] = Node(owner)
        for entry in entries:
            is_chunk = _CHUNK.fullmatch(entry.name) is not None
            if entry.is_dir(follow_symlinks=False):
                pending.append((Path(entry), owner if is_chunk else Path(entry)))
                continue
            if not entry.is_file(follow_symlinks=False):
                _check_entry(anchor, Path(entry))
            if is_chunk:
                node = nodes.setdefault(owner, Node(owner, has_metadata=False))
                node.chunks += 1
                if entry.stat().st_size == 0:
                    node.empty_chunk = Path(entry).relative_to(owner).as_posix()
    return list(nodes.values())


def _check_entry(anchor: Path, path: Path) -> None:
    with within("entry", str(path.relative_to(anchor.parent))):
        if not (real(path).is_relative_to(anchor.parent) or is_hub_blob(anchor, real(path))):
            raise FormatError("the link leads outside the folder")
        file_size(path)


def array_metadata(folder: Path) -> dict[str, Any] | None:
    """None for a group. `zarr.open` would take a damaged array for one."""
    for path in (folder / "zarr.json", folder / ".zarray"):
        if path.exists():
            metadata = _parsed(path)
            return None if metadata.get("node_type") == "group" else metadata
    return None


def consolidated_arrays(group: Path) -> list[str]:
    """The paths of the arrays that a group says it has."""
    if (path := group / "zarr.json").exists():
        listed = (_parsed(path).get("consolidated_metadata") or {}).get("metadata", {})
        return [name for name, node in listed.items() if node.get("node_type") == "array"]
    if (path := group / ".zmetadata").exists():
        keys = _parsed(path)["metadata"]
        return [key.removesuffix("/.zarray") for key in keys if key.endswith("/.zarray")]
    return []


def _parsed(path: Path) -> dict[str, Any]:
    metadata = json.loads(path.read_bytes())
    if not isinstance(metadata, dict):
        raise ValueError("not a JSON object")
    return metadata
