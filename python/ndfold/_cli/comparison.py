"""How the tensors of two files differ."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import ndfold as nf
from ndfold._readers import FormatError, StoredTensor
from ndfold._readers.blocks import block_shape, split
from ndfold._readers.errors import within
from ndfold._readers.stored import Region, Shape, Source, whole

# A block's differences take a few float64 arrays.
_MOST_ELEMENTS = 2**19


class Distance(NamedTuple):
    """Between two tensors of one shape."""

    unequal: int
    max_diff: float
    rms_diff: float


@dataclass(frozen=True)
class Pair:
    """The tensors of one name. A file that lacks it has None."""

    name: str
    a: StoredTensor | None
    b: StoredTensor | None
    distance: Distance | None = None

    @property
    def status(self) -> str:
        """The gravest way in which they differ."""
        if self.a is None or self.b is None:
            return "only_in_a" if self.b is None else "only_in_b"
        if self.a.shape != self.b.shape:
            return "shape"
        if self.distance is None:
            return "unread"
        if self.distance.unequal:
            return "values"
        return "equal" if self.a.dtype == self.b.dtype else "dtype"


class SideError(Exception):
    """A tensor of one file could not be read."""

    def __init__(self, side: int, cause: str) -> None:
        super().__init__(cause)
        self.side = side


def pair_up(a: list[StoredTensor], b: list[StoredTensor]) -> list[Pair]:
    """By name, in the order of `a` and then of `b`. Nameless tensors go by their place."""
    named = [tensor.is_named for tensor in (*a, *b)]
    if not any(named) or (len(a) == len(b) == 1 and not all(named)):
        pairs = [Pair(x.name, x, y) for x, y in zip(a, b, strict=False)]
        pairs += [Pair(x.name, x, None) for x in a[len(b) :]]
        return pairs + [Pair(y.name, None, y) for y in b[len(a) :]]
    in_a, in_b = ({tensor.name: tensor for tensor in side} for side in (a, b))
    return [Pair(name, in_a.get(name), in_b.get(name)) for name in in_a | in_b]


def measured(pair: Pair, on_bytes_read: Callable[[int], None]) -> Pair:
    """The pair with its distance, if it can have one. Raises SideError."""
    a, b = pair.a, pair.b
    if not (a and b and a.source and b.source and a.shape == b.shape):
        return pair
    in_a, in_b = partial(_blamed, 0, a.name), partial(_blamed, 1, b.name)
    read_a, read_b = in_a(a.source.open), in_b(b.source.open)
    state, unequal = nf.Accumulator(("max", "norm2"), round_to=nf.float64), 0
    for region in _regions(a.shape, a.source, b.source):
        x, y = in_a(read_a, region), in_b(read_b, region)
        if _promotion_rounds(x, y):
            gaps = nf.abs(nf.sum(np.stack([*_terms(x), *map(nf.negative, _terms(y))]), axis=0))
            unequal += int(nf.count_nonzero(gaps))
            state.update(gaps)
        elif nf.count_equal(x, y) != x.size:
            same = nf.equal(x, y) | (nf.isnan(x) & nf.isnan(y))
            unequal += x.size - int(nf.count_nonzero(same))
            state.update(_gaps(x, y), where=~same)
        in_a(a.source.verify)
        in_b(b.source.verify)
        on_bytes_read(x.nbytes)
    if not unequal:
        return replace(pair, distance=Distance(0, 0, 0))
    largest, norm = (figure.item() for figure in state.result().values())
    return replace(pair, distance=Distance(unequal, largest, norm / math.sqrt(a.size)))


def _regions(shape: Shape, *sources: Source) -> Iterator[Region]:
    """The source that costs more to read out of its order sets the blocks."""
    lead = max(sources, key=lambda source: (math.prod(source.chunk or ()), not source.is_mapped))
    return split(whole(shape), block_shape(shape, lead, most=_MOST_ELEMENTS), lead.order)


def _blamed(side: int, name: str, call: Callable[..., Any], *arguments: Region) -> Any:
    try:
        with within("tensor", name):
            return call(*arguments)
    except FormatError as error:
        raise SideError(side, str(error)) from None


def _is_long_integer(x: NDArray[Any]) -> bool:
    return x.dtype.kind in "iu" and x.itemsize == 8


def _promotion_rounds(x: NDArray[Any], y: NDArray[Any]) -> bool:
    return (_is_long_integer(x) or _is_long_integer(y)) and not _share_integer_dtype(x, y)


def _share_integer_dtype(x: NDArray[Any], y: NDArray[Any]) -> bool:
    return {x.dtype.kind, y.dtype.kind} <= set("biu") and np.result_type(x, y).kind != "f"


def _terms(x: NDArray[Any]) -> list[Any]:
    """Float64 arrays whose exact sum is `x`."""
    if not _is_long_integer(x):
        return [nf.astype(x, nf.float64)]
    low = x & 0xFFFFFFFF
    return [nf.astype(part, nf.float64) for part in (x - low, low)]


def _gaps(x: NDArray[Any], y: NDArray[Any]) -> Any:
    """|x - y|, rounded to float64, or exact if one integer dtype holds both."""
    if _share_integer_dtype(x, y):
        high, low = (nf.astype(end(x, y), nf.uint64) for end in (nf.maximum, nf.minimum))
        return nf.subtract(high, low)  # It wraps to the true gap.
    return nf.abs(nf.subtract(nf.astype(x, nf.float64), nf.astype(y, nf.float64)))
