"""The inner products of two tensors and of their difference, from exact sums over blocks."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import ndfold as nf

# The sums of squares of values up to 2^400, or from 2^-400, round to normal float64 numbers.
_SAFE_EXPONENT = 400


class Products(NamedTuple):
    """They are fractions because float64 may not hold them."""

    aa: Fraction = Fraction()
    bb: Fraction = Fraction()
    ab: Fraction = Fraction()
    gaps: Fraction = Fraction()


def scale_for(largest: float) -> int:
    """The power of two to divide values by, so that their squares stay in range."""
    exponent = math.frexp(largest)[1]
    return exponent if abs(exponent) > _SAFE_EXPONENT else 0


class Sums:
    """Each tensor, and the gaps, are first divided by a power of two."""

    def __init__(self, of_a: int = 0, of_b: int = 0, of_gaps: int = 0) -> None:
        self._of_a, self._of_b, self._of_gaps = of_a, of_b, of_gaps
        options: dict[str, Any] = {"skip": "nonfinite", "round_to": nf.float64}
        own = ("sum_of_squares", "count", "min", "max")
        self._a, self._b = nf.Accumulator(own, **options), nf.Accumulator(own, **options)
        self._ab = nf.Accumulator("weighted_sum", **options)
        self._gaps = nf.Accumulator("sum_of_squares", dtype=nf.float64)
        self._has_second = False

    def add_first(self, x: NDArray[Any]) -> None:
        """Take in a block of the first tensor."""
        self._a.update(_scaled(x, self._of_a))

    def add_second(self, x: NDArray[Any], y: NDArray[Any], gaps: Any, halvings: int = 0) -> None:
        """Take in a block of the second. If none ever comes, the two tensors are equal."""
        x, y = _scaled(x, self._of_a), _scaled(y, self._of_b)
        self._b.update(y)
        self._ab.update(x, weights=y)
        self._gaps.update(np.empty(0) if gaps is None else _scaled(gaps, self._of_gaps - halvings))
        self._has_second = True

    def largest(self) -> tuple[float, float]:
        """The largest finite magnitude of each tensor."""
        of_a = _largest(self._a)
        return of_a, _largest(self._b) if self._has_second else of_a

    def products(self) -> Products | None:
        """None if a gap is not finite."""
        aa = _unscaled(self._a, 2 * self._of_a)
        if not self._has_second:
            return Products(aa, aa, aa)
        if not math.isfinite(self._gaps.result()["sum_of_squares"]):
            return None
        bb, ab = _unscaled(self._b, 2 * self._of_b), _unscaled(self._ab, self._of_a + self._of_b)
        return Products(aa, bb, ab, _unscaled(self._gaps, 2 * self._of_gaps))


def _scaled(x: NDArray[Any], exponent: int) -> NDArray[Any]:
    return np.asarray(np.ldexp(x, -exponent)) if exponent else x


def _unscaled(state: nf.Accumulator, exponent: int) -> Fraction:
    total = Fraction(state.result()[state.statistics[0]].item())
    return total * Fraction(2) ** exponent if exponent else total


def _largest(state: nf.Accumulator) -> Any:
    found = state.result()
    return max(abs(found["min"].item()), abs(found["max"].item())) if found["count"] else 0
