"""How far apart two tensors are, from exact sums over their blocks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import ndfold as nf

Blocks: TypeAlias = Iterable[tuple[NDArray[Any], NDArray[Any]]]

FIGURES = ("unequal", "max_diff", "rms_diff", "rel_error", "cosine")

# The sums of squares of values up to 2^400, or from 2^-400, round to normal float64 numbers.
_SAFE_EXPONENT = 400
_OVERFLOW_EXPONENT = 1025


class Products(NamedTuple):
    """The inner products of two tensors and of their difference, which float64 may not hold."""

    aa: Fraction = Fraction()
    bb: Fraction = Fraction()
    ab: Fraction = Fraction()
    gaps: Fraction = Fraction()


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
    """It takes a second pass only for float64 values whose squares are out of range."""
    size, unequal = 0, 0
    gap_state, sums = nf.Accumulator(("max", "norm2"), round_to=nf.float64), _Sums(0, 0, 0)
    for x, y in blocks():
        gaps = _gaps(x, y)
        sums.update(x, y, gaps)
        size += x.size
        if gaps is not None:
            unequal += int(nf.count_nonzero(gaps))
            gap_state.update(gaps)
    max_diff, norm = (x.item() for x in gap_state.result().values()) if unequal else (0, 0)
    largest = sums.largest()
    is_overflow = max_diff == math.inf and max(largest) >= 2.0**1023
    if not (math.isfinite(max_diff) or is_overflow):
        return Distance(size, unequal, max_diff, norm, largest[0], None)

    exponents = (
        *map(_exponent, largest),
        _OVERFLOW_EXPONENT if is_overflow else _exponent(max_diff),
    )
    if any(exponents):
        sums = _Sums(*exponents)
        for x, y in blocks():
            sums.update(x, y, _gaps(x / 2, y / 2) if is_overflow else _gaps(x, y), is_overflow)
    products = sums.products()
    rms = norm / math.sqrt(size) if unequal else 0
    if products and rms == math.inf:
        rms = _root(products.gaps / size)
    return Distance(size, unequal, max_diff, rms, largest[0], products)


class _Sums:
    """Exact sums over the two tensors and their gaps, each divided by a power of two."""

    def __init__(self, of_a: int, of_b: int, of_gaps: int) -> None:
        self._exponents = of_a, of_b, of_gaps
        options: dict[str, Any] = {"skip": "nonfinite", "round_to": nf.float64}
        own = ("sum_of_squares", "count", "min", "max")
        self._a, self._b = nf.Accumulator(own, **options), nf.Accumulator(own, **options)
        self._ab = nf.Accumulator("weighted_sum", **options)
        self._gaps = nf.Accumulator("sum_of_squares", dtype=nf.float64)
        self._gaps.update(np.empty(0))

    def update(self, x: NDArray[Any], y: NDArray[Any], gaps: Any, is_halved: bool = False) -> None:
        of_a, of_b, of_gaps = self._exponents
        x, y = _scaled(x, of_a), _scaled(y, of_b)
        self._a.update(x)
        self._b.update(y)
        self._ab.update(x, weights=y)
        if gaps is not None:
            self._gaps.update(_scaled(gaps, of_gaps - is_halved))

    def largest(self) -> tuple[float, float]:
        """The largest finite magnitude of each tensor."""
        a, b = (
            max(abs(found["min"].item()), abs(found["max"].item())) if found["count"] else 0
            for found in (self._a.result(), self._b.result())
        )
        return a, b

    def products(self) -> Products | None:
        """None if a gap is not finite."""
        a, b, gaps = self._exponents
        states = (self._a, self._b, self._ab, self._gaps)
        sums = [next(iter(state.result().values())).item() for state in states]
        if not all(map(math.isfinite, sums)):
            return None
        exponents = (2 * a, 2 * b, a + b, 2 * gaps)
        scaled = zip(sums, exponents, strict=True)
        return Products(*(Fraction(x) * Fraction(2) ** exponent for x, exponent in scaled))


def _exponent(largest: float) -> int:
    exponent = math.frexp(largest)[1]
    return exponent if abs(exponent) > _SAFE_EXPONENT else 0


def _scaled(x: NDArray[Any], exponent: int) -> NDArray[Any]:
    return np.asarray(np.ldexp(x, -exponent)) if exponent else x


def _root(square: Fraction) -> float:
    half = (square.numerator.bit_length() - square.denominator.bit_length()) // 2
    try:
        return math.ldexp(math.sqrt(square / Fraction(4) ** half), half)
    except OverflowError:
        return math.inf


def _gaps(x: NDArray[Any], y: NDArray[Any]) -> Any:
    """|x - y|, rounded to float64, or exact if one integer dtype holds both. None is all zeros."""
    if _share_integer_dtype(x, y):
        high, low = (nf.astype(end(x, y), nf.uint64) for end in (nf.maximum, nf.minimum))
        return nf.subtract(high, low)  # It wraps to the true gap.
    if _is_long_integer(x) or _is_long_integer(y):
        return nf.abs(nf.sum(np.stack([*_terms(x), *map(nf.negative, _terms(y))]), axis=0))
    if nf.count_equal(x, y) == x.size:
        return None
    gaps = nf.abs(nf.subtract(nf.astype(x, nf.float64), nf.astype(y, nf.float64)))
    if not math.isnan(nf.max(gaps)):
        return gaps
    return np.where(nf.equal(x, y) | (nf.isnan(x) & nf.isnan(y)), 0.0, gaps)


def _is_long_integer(x: NDArray[Any]) -> bool:
    return x.dtype.kind in "iu" and x.itemsize == 8


def _share_integer_dtype(x: NDArray[Any], y: NDArray[Any]) -> bool:
    return {x.dtype.kind, y.dtype.kind} <= set("biu") and np.result_type(x, y).kind != "f"


def _terms(x: NDArray[Any]) -> list[Any]:
    """Float64 arrays whose exact sum is `x`."""
    if not _is_long_integer(x):
        return [nf.astype(x, nf.float64)]
    low = x & 0xFFFFFFFF
    return [nf.astype(part, nf.float64) for part in (x - low, low)]


def count_other_bits(x: NDArray[Any], y: NDArray[Any]) -> int:
    """The zeros and NaNs that meet another, of another sign or payload."""
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        if x.dtype.name != y.dtype.name:
            x, y = x.astype(np.float64), y.astype(np.float64)
        alike = ((x == 0) & (y == 0)) | (np.isnan(x) & np.isnan(y))
    bits = [z[alike].astype(z.dtype.newbyteorder("=")).view(f"u{z.itemsize}") for z in (x, y)]
    return int(np.count_nonzero(bits[0] != bits[1]))
