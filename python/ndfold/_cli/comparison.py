"""Reading the two tensors of a pair in step."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ndfold._cli.distance import Blocks, distance_of
from ndfold._cli.gaps import count_other_bits
from ndfold._cli.pairing import Pair
from ndfold._readers import FormatError
from ndfold._readers.blocks import block_shape, split
from ndfold._readers.errors import within
from ndfold._readers.stored import Read, Region, Shape, Source, whole
from ndfold._readers.streamed import spilled

# A block's differences take a few float64 arrays.
_MOST_ELEMENTS = 2**19


class SideError(Exception):
    """A tensor of one file could not be read."""

    def __init__(self, side: int, cause: str) -> None:
        super().__init__(cause)
        self.side = side


def measured(pair: Pair, by_bits: bool, on_bytes_read: Callable[[int], None]) -> Pair:
    """The pair with its distance, if it can have one. Raises SideError."""
    a, b = pair.a, pair.b
    if not (a and b and a.source and b.source and a.shape == b.shape):
        return pair
    wide_a, wide_b = a.source.dtype, b.source.dtype
    of_a, of_b = ((x.narrow or x) if by_bits else x for x in (a.source, b.source))
    in_a, in_b = partial(_blamed, 0, a.name), partial(_blamed, 1, b.name)
    lead = _lead(a.shape, of_a, of_b)
    block = block_shape(a.shape, lead, most=_MOST_ELEMENTS)
    other_bits, passes = 0, 0

    def blocks() -> Blocks:
        nonlocal other_bits, passes
        read_a = in_a(partial(_open, a.shape, of_a, block))
        read_b = in_b(partial(_open, a.shape, of_b, block))
        for region in split(whole(a.shape), block, lead.order):
            x, y = in_a(read_a, region), in_b(read_b, region)
            yield x.astype(wide_a, copy=False), y.astype(wide_b, copy=False)
            if not passes:
                other_bits += count_other_bits(x, y) if by_bits else 0
                on_bytes_read(x.size * wide_a.itemsize)
            in_a(of_a.verify)
            in_b(of_b.verify)
        passes += 1

    distance = distance_of(blocks)
    return replace(pair, distance=replace(distance, unequal=distance.unequal + other_bits))


def _lead(shape: Shape, *sources: Source) -> Source:
    """The one that costs more to read out of its order sets the blocks.

    They hold the other's chunks too, if that does not make them much larger.
    """
    lead = max(sources, key=lambda source: (math.prod(source.chunk or ()), not source.is_mapped))
    chunks = [_chunk(shape, source) for source in sources]
    joint = tuple(map(max, *chunks))
    if math.prod(joint) <= max(_MOST_ELEMENTS, 2 * math.prod(_chunk(shape, lead))):
        lead = replace(lead, chunk=joint)
    return replace(lead, most=min((x.most for x in sources if x.most), default=None))


def _chunk(shape: Shape, source: Source) -> Shape:
    return tuple(map(min, source.chunk or (1,) * len(shape), shape))


def _open(shape: Shape, source: Source, block: Shape) -> Read:
    """Chunks that lie across many blocks would be decoded for each of them."""
    repeats = math.prod(max(n / m, 1) for n, m in zip(_chunk(shape, source), block, strict=True))
    return spilled(shape, source) if repeats > 2 and 0 not in shape else source.open()


def _blamed(side: int, name: str, call: Callable[..., Any], *arguments: Region) -> Any:
    try:
        with within("tensor", name):
            return call(*arguments)
    except FormatError as error:
        raise SideError(side, str(error)) from None
