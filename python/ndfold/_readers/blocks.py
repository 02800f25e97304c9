"""Cutting a tensor into blocks that fit in memory, in the order of its file."""

import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any

from numpy.typing import NDArray

from ndfold._readers.stored import Order, Region, Shape, Source, whole

# A mapped block costs no memory, but an interrupt and the progress bar wait for it.
MOST_MAPPED = 2**25
MOST_DECODED = 2**21
# The exact state of a result takes up to about 100 bytes, and a merge holds three of them.
MOST_RESULTS = 2**16


def block_shape(
    shape: Shape, source: Source, kept: Collection[int] = (), most: int | None = None
) -> Shape:
    """The largest block of whole chunks, grown from the fastest axis on, that is within limits.

    It has at most `most` elements, and `MOST_RESULTS` along the `kept` axes, or is one chunk.
    """
    most = most or (MOST_MAPPED if source.is_mapped else MOST_DECODED)
    chunk = source.chunk or (1,) * len(shape)
    block = [max(min(pair), 1) for pair in zip(chunk, shape, strict=True)]
    for axis in fastest_first(len(shape), source.order):
        room = shape[axis] if 0 in shape else most // math.prod(block)
        if axis in kept:
            room = min(room, MOST_RESULTS // math.prod(block[a] for a in kept))
        block[axis] = max(min(block[axis] * room, shape[axis]), block[axis])
    return tuple(block)


def fastest_first(ndim: int, order: Order) -> range:
    """The axes, from the one along which elements are adjacent."""
    return range(ndim) if order == "F" else range(ndim - 1, -1, -1)


def split(region: Region, block: Shape, order: Order) -> Iterator[Region]:
    """The blocks of a region. An empty axis has one."""
    axes = [
        [slice(at, min(at + step, part.stop)) for at in range(part.start, part.stop, step)]
        or [part]
        for part, step in zip(region, block, strict=True)
    ]
    direction = -1 if order == "F" else 1
    return (parts[::direction] for parts in itertools.product(*axes[::direction]))


def blocks(shape: Shape, source: Source) -> Iterator[NDArray[Any]]:
    """One pass over the values."""
    return map(source.open(), split(whole(shape), block_shape(shape, source), source.order))
