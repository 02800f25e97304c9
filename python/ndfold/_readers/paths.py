"""Paths that a file names."""

import os
import re
from pathlib import Path

from ndfold._readers.errors import FormatError

_HUB_REPOSITORY = re.compile(r"[a-z]+--.+")
_HUB_STORE_MARK = ".huggingface-shared-blobs"


def real(path: Path) -> Path:
    """The path with its links followed. A loop of them is left for `open` to report."""
    return Path(os.path.realpath(path))


def beside(file: Path, name: str) -> Path:
    """The path that `file` calls `name`, which must be inside its folder.

    A model hub's cache links every file of a model into one other folder. So links may also lead
    to the folder where `file` itself really is, and to the blobs of its repository.
    """
    relative = Path(name)
    if not relative.parts or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
        raise FormatError("not a valid path")
    path = file.parent / relative
    if not relative.is_absolute() and ".." not in relative.parts:
        target = real(path)
        is_near = target.is_relative_to(real(file.parent)) or target.parent == real(file).parent
        if is_near or is_hub_blob(file, target):
            return path
    raise FormatError("the path leads outside the file's folder")


def is_hub_blob(file: Path, target: Path) -> bool:
    """Whether Hugging Face's cache could keep a neighbour of `file` at the real path `target`."""
    return any(_is_blob_of(repository, target) for repository in _hub_repositories(file))


def _hub_repositories(file: Path) -> list[Path]:
    """Those in whose snapshots `file` is, or a link on the way from it."""
    links = [real(file.parent) / file.name]
    while links[-1].is_symlink() and links[-1] not in links[:-1]:
        following = links[-1].parent / links[-1].readlink()
        links.append(real(following.parent) / following.name)
    return [
        folder.parent
        for link in links
        for folder in link.parents
        if folder.name == "snapshots" and _HUB_REPOSITORY.fullmatch(folder.parent.name)
    ]


def _is_blob_of(repository: Path, target: Path) -> bool:
    """A repository's blobs may be links in turn, into a store that all of the cache shares."""
    store = repository.parent / "blobs"
    is_shared = target.parent.parent == store and (store / _HUB_STORE_MARK).is_file()
    return is_shared or target.parent == repository / "blobs"
