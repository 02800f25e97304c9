"""One statistic of a stored tensor, block by block."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold import Accumulator, describe
from ndfold._readers.blocks import block_shape, split
from ndfold._readers.stored import Region, Shape, Source, extents, whole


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

    def reduced(region: Region) -> Any:
        if all(n <= most for n, most in zip(extents(region), block, strict=True)):
            return describe(values_of(region), op, axes, keepdims=True, **options)[op]
        total = Accumulator(op, axes, keepdims=True, **options)
        for part in split(region, block, source.order):
            offset = [part[axis].start for axis in axes]
            total.update(values_of(part), offset=offset, extents=[shape[axis] for axis in axes])
        return total.result()[op]

    for region in split(whole(shape), slab, source.order):
        place = tuple(slice(0, 1) if axis in axes else part for axis, part in enumerate(region))
        values = np.asarray(reduced(region))
        source.verify()
        yield place, values
