"""A `.npy` file that takes its name only when it is complete."""

import errno
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ndfold._readers.paths import real

_ZEROS_BYTES = 2**20


@contextmanager
def new_npy(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    """Give a mapped array to fill. It replaces `path` if the block ends without an error."""
    path = real(path)
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "not a regular file")
    if _holds_other_data(path):
        raise OSError(errno.EEXIST, "it would replace a file that is not a .npy file")
    size = math.prod(shape) * dtype.itemsize
    if size > (free := shutil.disk_usage(path.parent).free):
        raise OSError(errno.ENOSPC, f"the result takes {size} bytes, and {free} are free")

    with tempfile.TemporaryDirectory(prefix=".ndfold-", dir=path.parent) as folder:
        draft = Path(folder, "draft.npy")
        with draft.open("w+b") as file:
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            npy_format.write_array_header_1_0(file, header)
            offset = file.tell()
            _reserve(file, size)
            array = np.memmap(file, dtype, "r+", offset, shape)
            yield array
            array.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _holds_other_data(path: Path) -> bool:
    """A slip in `-o` must not cost a checkpoint."""
    if path.suffix.lower() == ".npy" or not path.exists():
        return False
    with path.open("rb") as file:
        return file.read(len(npy_format.MAGIC_PREFIX)) not in (b"", npy_format.MAGIC_PREFIX)


def _reserve(file: BinaryIO, size: int) -> None:
    """A full disk is an error for `write`, but kills a process that stores through a mapping."""
    file.writelines(
        bytes(min(_ZEROS_BYTES, size - start)) for start in range(0, size, _ZEROS_BYTES)
    )
    file.flush()
