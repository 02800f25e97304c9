"""Cutting a tensor into blocks that fit in memory, in the order of its file."""

import math
from collections.abc import Collection, Iterator
from typing import Any

from numpy.typing import NDArray

from ndfold._readers.stored import Order, Region, Shape, Source, extents, whole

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
    most = min(most, source.most or most)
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
    axes = fastest_first(len(region), order)
    # An axis may have too many blocks to list, so each one's place is worked out from its number.
    counts = [max(-(-n // step), 1) for n, step in zip(extents(region), block, strict=True)]
    for number in range(math.prod(counts)):
        parts, rest = list(region), number
        for axis in axes:
            rest, place = divmod(rest, counts[axis])
            start = region[axis].start + place * block[axis]
            parts[axis] = slice(start, min(start + block[axis], region[axis].stop))
        yield tuple(parts)


def blocks(shape: Shape, source: Source) -> Iterator[NDArray[Any]]:
    """One pass over the values."""
    read = source.open()
    for region in split(whole(shape), block_shape(shape, source), source.order):
        yield read(region)
        source.verify()
