"""Files of tensors, mapped in place. A format is one module and one row of `READERS`."""

from collections.abc import Callable
from pathlib import Path

from ndfold._readers.npy import read_npy
from ndfold._readers.safetensors import read_safetensors
from ndfold._readers.stored import FormatError, StoredTensor

__all__ = ["READERS", "FormatError", "StoredTensor", "read"]

READERS: dict[str, Callable[[Path], list[StoredTensor]]] = {
    ".npy": read_npy,
    ".safetensors": read_safetensors,
}


def read(path: Path) -> list[StoredTensor]:
    """Every tensor of a file, in the file's order. Raises OSError or FormatError."""
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        path.stat()  # A mistyped name is the likelier cause.
        raise FormatError(f"not a {' or '.join(READERS)} file")
    return reader(path)
