"""A Tensor in a pickle. Stored ones name this module and `restore`, so neither may be renamed."""

from typing import Any

import numpy as np

from ndfold._ndfold_core import DType, Tensor, from_numpy

# Version 1: the dtype's name, the shape, the device, and the elements in row-major order, each
# number (or part of a complex one) with its least significant byte first.
_VERSION = 1


def reduce(self: Tensor) -> tuple[Any, ...]:
    """The elements, whatever their layout."""
    elements = np.asarray(self.to("cpu"), self.dtype.dtype, order="C").reshape(-1)
    word = _word(self.dtype)
    data = elements.view(word).astype(word.newbyteorder("<"), copy=False).tobytes()
    return restore, (_VERSION, self.dtype.name, self.shape, self.device, data)


def restore(version: int, *state: Any) -> Tensor:
    """A new, writable Tensor."""
    if version != _VERSION:
        raise ValueError(f"a pickled Tensor of version {version} needs a later ndfold")
    name, shape, device, data = state
    word = _word(DType[name])
    elements = np.frombuffer(data, word.newbyteorder("<")).astype(word).view(DType[name].dtype)
    return from_numpy(elements.reshape(shape)).to(device)


def _word(dtype: DType) -> np.dtype[Any]:
    """The unit whose bytes are ordered, as an integer, which keeps every bit of a NaN."""
    return np.dtype(f"u{dtype.itemsize // 2 if dtype.dtype.kind == 'c' else dtype.itemsize}")
