"""One statistic of a stored tensor, block by block."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold import Accumulator, describe
from ndfold._readers.blocks import block_shape, split
from ndfold._readers.stored import Region, Shape, Source, extents, whole

# The states of all a chunk's results are held at once, so an update should add little to them.
_MOST_RESULTS_OF_A_PIECE = 2**14


def reduce_in_parts(
    op: str,
    shape: Shape,
    source: Source,
    axes: tuple[int, ...],
    options: dict[str, Any],
    on_bytes_read: Callable[[int], None],
) -> Iterator[tuple[Region, NDArray[Any]]]:
    """The result's parts with their places, the reduced axes kept.

    Each part is finished before the next, so that not even the result need fit in memory.
    """
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    if any(shape[axis] == 0 for axis in kept):
        return
    block = block_shape(shape, source, kept)
    slab = tuple(max(n, 1) if axis in axes else block[axis] for axis, n in enumerate(shape))
    read = source.open()

    def values_of(region: Region) -> NDArray[Any]:
        values = read(region)
        on_bytes_read(values.nbytes)
        return values

    def pieces_of(region: Region) -> list[Region]:
        """A chunk may touch too many results for one update, which holds their state thrice."""
        face = tuple(1 if axis in axes else n for axis, n in enumerate(extents(region)))
        most = _MOST_RESULTS_OF_A_PIECE if source.chunk else None
        piece = block_shape(face, replace(source, chunk=None, most=most), kept)
        return [
            tuple(slice(None) if axis in axes else x for axis, x in enumerate(part))
            for part in split(whole(face), piece, source.order)
        ]

    def reduced(region: Region) -> Iterator[tuple[Region, Any]]:
        if all(n <= most for n, most in zip(extents(region), block, strict=True)):
            values = values_of(region)
            for piece in pieces_of(region):
                yield piece, describe(values[piece or ...], op, axes, keepdims=True, **options)[op]
            return
        totals = [(x, Accumulator(op, axes, keepdims=True, **options)) for x in pieces_of(region)]
        for part in split(region, block, source.order):
            values, offset = values_of(part), [part[axis].start for axis in axes]
            for piece, total in totals:
                total.update(values[piece], offset=offset, extents=[shape[axis] for axis in axes])
            del values  # Else two blocks are held while the next is decoded.
        yield from ((piece, total.result()[op]) for piece, total in totals)

    for region in split(whole(shape), slab, source.order):
        for piece, values in reduced(region):
            source.verify()
            place = (
                slice(0, 1) if axis in axes else slice(at.start + x.start, at.start + x.stop)
                for axis, (at, x) in enumerate(zip(region, piece, strict=True))
            )
            yield tuple(place), np.asarray(values)
