"""Finding the datasets of an HDF5 file.

The library would follow a link to any file, so it is only ever given hard links.
"""

import errno
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ndfold._readers.errors import FormatError, decoding, note, within
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile
from ndfold._readers.paths import beside, real

_MOST_LINKS = 16  # The library's own limit for one path.
_NOT_HDF5 = "not a NetCDF or HDF5 file: it does not start as one"


class Node(NamedTuple):
    """A group or a dataset, and the file that it is in."""

    item: Any
    path: Path
    file: MappedFile


class Tree:
    """A file, and those in its folder that it links to."""

    def __init__(self, h5py: Any, path: Path) -> None:
        self._h5py, self._path = h5py, path
        self._roots: dict[Path, Node] = {}
        self._links_left = 0
        self.root = self._open(path)

    def datasets(self, listing: Listing) -> Iterator[tuple[str, Node]]:
        """Each one by its path. A link that cannot be followed becomes a fault of `listing`."""
        entered, repeated = set[Any](), []
        # Other links wait, so that a group is entered under its own name.
        hard, others = deque([("", self.root, b".")]), deque[tuple[str, Node, bytes]]()
        while hard or others:
            (name, parent, link), dataset = (hard or others).popleft(), None
            with listing.part("node", name or "/"), decoding("HDF5 metadata"):
                node = self._child(listing, name, parent, link) if name else parent
                if node and isinstance(node.item, self._h5py.Dataset):
                    dataset = node
                elif node and node.item.id in entered:
                    repeated.append(name)
                elif node and isinstance(node.item, self._h5py.Group):
                    entered.add(node.item.id)
                    for child in node.item.id:
                        queue = hard if self._is_hard(node, child) else others
                        queue.append((_joined(name, child), node, child))
            if dataset:
                yield name, dataset
        if repeated:
            names = ", ".join(repeated)
            note(f"a group with several names is read only once, and not as {names:.200}")

    def _child(self, listing: Listing, name: str, parent: Node, link: bytes) -> Node | None:
        if self._is_hard(parent, link):
            return parent._replace(item=parent.item[link])
        self._links_left = _MOST_LINKS
        with listing.part("link", name, name), decoding("link"):
            return self._follow(parent, link)
        return None

    def _is_hard(self, group: Node, link: bytes) -> bool:
        return bool(group.item.id.links.get_info(link).type == self._h5py.h5l.TYPE_HARD)

    def _follow(self, group: Node, link: bytes) -> Node:
        if not (isinstance(group.item, self._h5py.Group) and group.item.id.links.exists(link)):
            raise FormatError(f"it leads to {_joined('', link)!r:.200}, which is not there")
        if self._is_hard(group, link):
            return group._replace(item=group.item[link])
        self._links_left -= 1
        if self._links_left < 0:
            raise FormatError(f"it leads through more than {_MOST_LINKS} links, or in a circle")
        match group.item.id.links.get_val(link):
            case (file, target):
                with within("file", name := os.fsdecode(file)):
                    node = self._open(self._neighbour(group.path, name))
            case target:
                node = self._open(group.path) if target.startswith(b"/") else group
        for step in target.split(b"/"):
            node = node if step in (b"", b".") else self._follow(node, step)
        return node

    def _neighbour(self, holder: Path, name: str) -> Path:
        """Writers often store an absolute path, which is fine if it leads into the folder."""
        path = holder.parent / name
        place = os.path.relpath(real(path.parent) / path.name, real(self._path.parent))
        return beside(self._path, place)

    def _open(self, path: Path) -> Node:
        if path not in self._roots:
            with MappedFile(path) as file, decoding("HDF5 file"):
                try:
                    # Blocks are made of whole chunks, so a cache would only hold memory.
                    opened = self._h5py.File(path.absolute(), "r", rdcc_nbytes=0)
                except OSError as error:
                    if error.errno == errno.EAGAIN:
                        raise FormatError("it is locked by a program that is writing it") from None
                    if not self._h5py.is_hdf5(path):
                        raise FormatError(_NOT_HDF5) from None
                    raise
                self._roots[path] = Node(opened["/"], path, file)
        return self._roots[path]


def _joined(group: str, link: bytes) -> str:
    name = link.decode(errors="surrogateescape")
    return f"{group}/{name}" if group else name
