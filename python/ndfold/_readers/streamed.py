"""Regions of data that can only be decoded from its start to its end."""

import math
import mmap
import tempfile
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.blocks import MOST_DECODED, block_shape, fastest_first, split
from ndfold._readers.errors import within
from ndfold._readers.mapping import slicing, view
from ndfold._readers.stored import Order, Read, Region, Shape, Source, extents, whole

ReadRun: TypeAlias = Callable[[int, int], NDArray[Any]]
"""Gives the elements from one position up to another, counted in the file's order."""


def streamed(
    open_runs: Callable[[], ReadRun], shape: Shape, dtype: np.dtype[Any], order: Order = "C"
) -> Source:
    """A source that takes linear time for any order of regions."""
    return Source(lambda: _Stream(open_runs(), shape, dtype, order), dtype, order)


def spilled(shape: Shape, source: Source) -> Read:
    """Decode each chunk once into a temporary file, from which any region is cheap to read."""
    read, size = source.open(), math.prod(shape) * source.dtype.itemsize
    zeros = (bytes(min(MOST_DECODED, size - start)) for start in range(0, size, MOST_DECODED))
    array = view(_temporary(zeros, mmap.ACCESS_WRITE), 0, shape, source.dtype, source.order)
    for region in split(whole(shape), block_shape(shape, source), source.order):
        array[region] = read(region)
    return slicing(array)


def _temporary(pieces: Iterable[bytes], access: int) -> mmap.mmap:
    """A full disk is an error for `write`, but kills a process that stores through a mapping."""
    with within("unpacking in", tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        file.writelines(pieces)
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=access)


class _Stream:
    """Follows the file while regions come in its order, and else unpacks it to a temporary one."""

    def __init__(self, read_run: ReadRun, shape: Shape, dtype: np.dtype[Any], order: Order) -> None:
        self._read_run, self._shape, self._dtype, self._order = read_run, shape, dtype, order
        self._position = 0
        self._unpacked: Read | None = None

    def __call__(self, region: Region) -> NDArray[Any]:
        shape = extents(region)
        if 0 in shape:
            return view(b"", 0, shape, self._dtype)
        start, stop = self._span(region)
        if self._unpacked is None and (start, stop - start) == (self._position, math.prod(shape)):
            self._position = stop
            return self._read_run(start, stop).reshape(shape, order=self._order)
        self._unpacked = self._unpacked or self._unpack()
        return self._unpacked(region)

    def _span(self, region: Region) -> tuple[int, int]:
        first, last, stride = 0, 0, 1
        for axis in fastest_first(len(region), self._order):
            first += region[axis].start * stride
            last += (region[axis].stop - 1) * stride
            stride *= self._shape[axis]
        return first, last + 1

    def _unpack(self) -> Read:
        size = math.prod(self._shape)
        starts = range(0, size, MOST_DECODED)
        runs = (self._read_run(x, min(x + MOST_DECODED, size)).tobytes() for x in starts)
        contents = _temporary(runs, mmap.ACCESS_READ)
        return slicing(view(contents, 0, self._shape, self._dtype, self._order))
