"""How far apart two tensors are."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from numpy.typing import NDArray

import ndfold as nf
from ndfold._cli.gaps import gaps_between
from ndfold._cli.products import Products, Sums, scale_for

Blocks: TypeAlias = Iterable[tuple[NDArray[Any], NDArray[Any]]]

FIGURES = ("unequal", "max_diff", "rms_diff", "rel_error", "cosine")

# The gap between two finite float64 numbers is below 2^1025.
_OVERFLOW_EXPONENT = 1025


@dataclass(frozen=True)
class Distance:
    """Between two tensors of one shape."""

    size: int
    unequal: int
    max_diff: float
    rms_diff: float
    max_abs: float
    """The largest finite magnitude in the first."""
    products: Products | None
    """None if a NaN or an infinity is on one side only."""

    @property
    def rel_error(self) -> float:
        """The 2-norm of the difference over that of the first tensor."""
        if self.products is None:
            return self.max_diff
        if not (self.products.gaps and self.products.aa):
            return math.inf if self.products.gaps else 0.0
        return _root(self.products.gaps / self.products.aa)

    @property
    def cosine(self) -> float | None:
        """None if either is all zeros."""
        if self.products is None:
            return math.nan
        aa, bb, ab, _ = self.products
        if not (aa and bb):
            return None
        return min(_root(ab * ab / (aa * bb)), 1.0) * (-1 if ab < 0 else 1)

    @property
    def figures(self) -> dict[str, float | None]:
        """By the names in `FIGURES`."""
        return {name: getattr(self, name) for name in FIGURES}


def joined(parts: Sequence[Distance]) -> Distance:
    """Between all the first tensors as one vector, and all the second ones."""
    size, unequal = sum(x.size for x in parts), sum(x.unequal for x in parts)
    max_abs = max((x.max_abs for x in parts), default=0)
    max_diff = max((x.max_diff for x in parts), key=lambda x: (math.isnan(x), x), default=0)
    finite = [x.products for x in parts if x.products]
    if len(finite) < len(parts):
        return Distance(size, unequal, max_diff, max_diff, max_abs, None)
    products = Products(*(sum(column, Fraction()) for column in zip(*finite, strict=True)))
    return Distance(size, unequal, max_diff, _root(products.gaps / (size or 1)), max_abs, products)


def distance_of(blocks: Callable[[], Blocks]) -> Distance:
    """Each call of `blocks` starts a pass. Most tensors take one."""
    size, unequal, equal_blocks = 0, 0, 0
    gap_state, sums = nf.Accumulator(("max", "norm2"), round_to=nf.float64), Sums()
    for x, y in blocks():
        size += x.size
        sums.add_first(x)
        if (gaps := gaps_between(x, y)) is not None:
            unequal += int(nf.count_nonzero(gaps))
            gap_state.update(gaps)
        if unequal:
            sums.add_second(x, y, gaps)
        else:  # The other sums cost the most, and equal tensors never need them.
            equal_blocks += 1
    if unequal and equal_blocks:
        for (x, y), _ in zip(blocks(), range(equal_blocks), strict=False):
            sums.add_second(x, y, None)

    max_diff, norm = (x.item() for x in gap_state.result().values()) if unequal else (0, 0)
    largest = sums.largest()
    is_overflow = max_diff == math.inf and max(largest) >= 2.0**1023
    if not (math.isfinite(max_diff) or is_overflow):
        return Distance(size, unequal, max_diff, norm, largest[0], None)
    scales = (*map(scale_for, largest), _OVERFLOW_EXPONENT if is_overflow else scale_for(max_diff))
    if any(scales):
        sums = _scaled_sums(blocks(), scales, is_overflow)
    products = sums.products()
    rms = norm / math.sqrt(size) if unequal else 0
    if products and rms == math.inf:
        rms = _root(products.gaps / size)
    return Distance(size, unequal, max_diff, rms, largest[0], products)


def _scaled_sums(blocks: Blocks, scales: Sequence[int], is_overflow: bool) -> Sums:
    """For float64 values whose squares, or even whose gaps, are out of range."""
    sums = Sums(*scales)
    for x, y in blocks:
        sums.add_first(x)
        if is_overflow:
            sums.add_second(x, y, gaps_between(x / 2, y / 2), halvings=1)
        else:
            sums.add_second(x, y, gaps_between(x, y))
    return sums


def _root(square: Fraction) -> float:
    half = (square.numerator.bit_length() - square.denominator.bit_length()) // 2
    try:
        return math.ldexp(math.sqrt(square / Fraction(4) ** half), half)
    except OverflowError:
        return math.inf
