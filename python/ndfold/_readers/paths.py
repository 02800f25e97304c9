"""Paths that a file names."""

import os
from pathlib import Path

from ndfold._readers.errors import FormatError


def real(path: Path) -> Path:
    """The path with its links followed. A loop of them is left for `open` to report."""
    return Path(os.path.realpath(path))


def beside(file: Path, name: str) -> Path:
    """The path that `file` calls `name`, which must be inside its folder.

    A model hub's cache links every file of a model into one other folder. So links may also lead
    to the folder where `file` itself really is.
    """
    relative = Path(name)
    if not relative.parts or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
        raise FormatError("not a valid path")
    path = file.parent / relative
    if not relative.is_absolute() and ".." not in relative.parts:
        target = real(path)
        if target.is_relative_to(real(file.parent)) or target.parent == real(file).parent:
            return path
    raise FormatError("the path leads outside the file's folder")
