"""The contract's definition of each statistic, computed with no error and rounded once.

Each statistic takes `Slices` and the result's dtype, and returns one value per slice.
"""

import itertools
import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from harness.dtypes import BOOL, FLOATS, FORMATS
from harness.rounding import cast, cast_number, round_ratio, round_root, to_array


class Slices:
    """One row of `values` (float64 or integers) per result. Only the `kept` elements count."""

    def __init__(self, values, kept):
        self.values = values
        self.kept = kept
        self.is_floating = values.dtype.kind == "f"

    def without(self, unwanted):
        return Slices(self.values, self.kept & ~unwanted) if unwanted.any() else self

    @cached_property
    def without_nan(self):
        return self.without(np.isnan(self.values))

    @cached_property
    def without_nonfinite(self):
        return self.without(~np.isfinite(self.values))

    def count(self, condition=True):
        return (self.kept & condition).sum(axis=1)

    @cached_property
    def sizes(self):
        return self.count().tolist()

    @cached_property
    def has_nan(self):
        return self.count(np.isnan(self.values)) > 0

    @cached_property
    def has_plus_infinity(self):
        return self.count(self.values == math.inf) > 0

    @cached_property
    def has_minus_infinity(self):
        return self.count(self.values == -math.inf) > 0

    @cached_property
    def _scaled(self):
        """Integers and one exponent such that each finite value is integer * 2**exponent."""
        finite = np.where(self.kept & np.isfinite(self.values), self.values, 0)
        if not finite.any():
            return np.zeros(finite.shape, np.int64), 0
        if not self.is_floating:
            bits = max(int(finite.max()), -int(finite.min())).bit_length()
            return finite.astype(self._integer_type(bits)), 0
        fractions, tops = np.frexp(finite)
        significands = np.ldexp(fractions, 53).astype(np.int64)
        zeros = np.bitwise_count((significands & -significands) - 1)
        bottoms, nonzero = tops - 53 + zeros, finite != 0
        exponent = int(bottoms[nonzero].min())
        integer = self._integer_type(int(tops[nonzero].max()) - exponent)
        shifts = np.where(nonzero, bottoms - exponent, 0)
        return (significands >> zeros).astype(integer) << shifts.astype(integer), exponent

    def _integer_type(self, bits):
        """Python's integers, unless even a row's sum of squares fits in int64."""
        return np.int64 if 2 * bits + self.values.shape[1].bit_length() < 63 else object

    @property
    def exponent(self):
        return self._scaled[1]

    @cached_property
    def sums(self):
        return self._scaled[0].sum(axis=1).tolist()

    @cached_property
    def sums_of_magnitudes(self):
        return np.abs(self._scaled[0]).sum(axis=1).tolist()

    @cached_property
    def sums_of_squares(self):
        return np.square(self._scaled[0]).sum(axis=1).tolist()

    @cached_property
    def integers(self):
        """The finite values that count, over 2**exponent, as Python's integers. The rest are 0."""
        return self._scaled[0].astype(object)

    @cached_property
    def has_special(self):
        return self.has_nan | self.has_plus_infinity | self.has_minus_infinity

    @cached_property
    def central_sums(self):
        """For each slice: N, and the sums of the 2nd to 4th powers of N times each deviation."""
        x = self._scaled[0]
        squares = x * x
        if x.dtype == object:
            cubes, fourths = (squares * x).sum(axis=1), (squares * squares).sum(axis=1)
        else:
            cubes, fourths = _dot(squares, x), _dot(squares, squares)
        return [
            (
                n,
                n**2 * s2 - n * s1**2,
                n**3 * s3 - 3 * n**2 * s1 * s2 + 2 * n * s1**3,
                n**4 * s4 - 4 * n**3 * s1 * s3 + 6 * n**2 * s1**2 * s2 - 3 * n * s1**4,
            )
            for n, s1, s2, s3, s4 in zip(
                self.sizes, self.sums, self.sums_of_squares, cubes, fourths, strict=True
            )
        ]


def _dot(a, b):
    """Of the rows of two int64 arrays, as Python's integers. Their digits' products fit int64."""
    width = (62 - a.shape[1].bit_length()) // 2

    def digits(x):
        while np.abs(x).max(initial=0) >> width:
            yield x & ((1 << width) - 1)
            x = x >> width
        yield x

    pairs = itertools.product(enumerate(digits(a)), enumerate(digits(b)))
    return sum((p * q).sum(axis=1).astype(object) << width * (i + j) for (i, p), (j, q) in pairs)


def _rounded(slices, ratios, dtype, *, plus, minus, rounding=round_ratio, degree=1):
    """Rounds each ratio, except where a slice holds +inf or -inf, which give `plus` and `minus`."""
    exponent, form = degree * slices.exponent, FORMATS[dtype]
    results = np.array([rounding(top, bottom, exponent, form) for top, bottom in ratios])
    results[slices.has_plus_infinity] = plus
    results[slices.has_minus_infinity] = minus
    results[slices.has_plus_infinity & slices.has_minus_infinity] = plus + minus
    results[slices.has_nan | np.isnan(results)] = math.nan
    return to_array(results, dtype)


def _whole(numerators):
    return [(numerator, 1) for numerator in numerators]


def total(slices, dtype):
    if dtype not in FLOATS:
        return to_array([cast_number(value, dtype) for value in slices.sums], dtype)
    return _rounded(slices, _whole(slices.sums), dtype, plus=math.inf, minus=-math.inf)


def mean(slices, dtype):
    ratios = zip(slices.sums, slices.sizes, strict=True)
    if dtype == BOOL:
        return any_true(slices, dtype)
    if dtype not in FLOATS:
        return to_array([int(Fraction(top, size)) if size else 0 for top, size in ratios], dtype)
    return _rounded(slices, ratios, dtype, plus=math.inf, minus=-math.inf)


def _variances(slices, ddof):
    """sum((x - mean)**2) / max(N - ddof, 0), using N * sum((x - mean)**2) = N * S2 - S1**2."""
    ddof_top, ddof_bottom = ddof.as_integer_ratio()
    for size, first, second in zip(slices.sizes, slices.sums, slices.sums_of_squares, strict=True):
        freedom = max(size * ddof_bottom - ddof_top, 0)
        yield (size * second - first * first) * ddof_bottom, max(size, 1) * freedom


def variance(slices, dtype, ddof=0):
    ratios = _variances(slices, ddof)
    return _rounded(slices, ratios, dtype, plus=math.nan, minus=math.nan, degree=2)


def deviation(slices, dtype, ddof=0):
    ratios = _variances(slices, ddof)
    return _rounded(slices, ratios, dtype, plus=math.nan, minus=math.nan, rounding=round_root)


def _signed_root(top, bottom, exponent, form):
    """The root of a ratio's magnitude, with its sign."""
    root = round_root(abs(top), bottom, exponent, form)
    return -root if top < 0 else root


def _of_shape(slices, ratios, dtype, rounding):
    return _rounded(
        slices, ratios, dtype, plus=math.nan, minus=math.nan, rounding=rounding, degree=0
    )


def skewness(slices, dtype, bias=True):
    """SciPy's: m3 / m2**1.5, or that times sqrt(N (N - 1)) / (N - 2)."""

    def signed_square(n, second, third, _):
        top, bottom = (n * (n - 1), (n - 2) ** 2) if not bias and n > 2 else (1, 1)
        return top * n * third * abs(third), bottom * second**3

    return _of_shape(
        slices, [signed_square(*sums) for sums in slices.central_sums], dtype, _signed_root
    )


def kurtosis(slices, dtype, bias=True, fisher=True):
    """SciPy's: m4 / m2**2 - 3, or ((N**2 - 1) m4 / m2**2 - 3 (N - 1)**2) / ((N - 2) (N - 3))."""

    def ratio(n, second, _, fourth):
        top, bottom = n * fourth - 3 * second**2, second**2
        if not bias and n > 3:
            top = (n * n - 1) * n * fourth - 3 * (n - 1) ** 2 * second**2
            bottom *= (n - 2) * (n - 3)
        return top if fisher else top + 3 * bottom, bottom

    return _of_shape(slices, [ratio(*sums) for sums in slices.central_sums], dtype, round_ratio)


def norm1(slices, dtype):
    ratios = _whole(slices.sums_of_magnitudes)
    return _rounded(slices, ratios, dtype, plus=math.inf, minus=math.inf)


def sum_of_squares(slices, dtype):
    if dtype not in FLOATS:
        return to_array([cast_number(value, dtype) for value in slices.sums_of_squares], dtype)
    ratios = _whole(slices.sums_of_squares)
    return _rounded(slices, ratios, dtype, plus=math.inf, minus=math.inf, degree=2)


def norm2(slices, dtype):
    ratios = _whole(slices.sums_of_squares)
    return _rounded(slices, ratios, dtype, plus=math.inf, minus=math.inf, rounding=round_root)


def _extreme(slices, largest):
    """An empty slice gives NaN, or for integers the opposite limit."""
    values, pick = slices.values, np.max if largest else np.min
    if not slices.is_floating:
        limits = np.iinfo(values.dtype)
        return pick(values, 1, where=slices.kept, initial=limits.min if largest else limits.max)
    numbers = slices.without_nan.kept
    best = pick(values, 1, where=numbers, initial=-math.inf if largest else math.inf)
    winning_zero = 0.0 if largest else -0.0
    has_winner = slices.count((values == 0) & (np.signbit(values) != largest)) > 0
    best = np.where(best == 0, np.where(has_winner, winning_zero, -winning_zero), best)
    return np.where(slices.has_nan | (slices.count() == 0), math.nan, best)


def minimum(slices, dtype):
    return cast(_extreme(slices, largest=False), dtype)


def maximum(slices, dtype):
    return cast(_extreme(slices, largest=True), dtype)


def _first_position(slices, best):
    """-1 where a slice is empty."""
    hits = slices.kept & ((slices.values == best[:, None]) | np.isnan(slices.values))
    width = hits.shape[1]
    first = np.min(np.broadcast_to(np.arange(width), hits.shape), 1, where=hits, initial=width)
    return np.where(first < width, first, -1)


def position_of_minimum(slices, dtype):
    return _first_position(slices, _extreme(slices, largest=False)).astype(dtype)


def position_of_maximum(slices, dtype):
    return _first_position(slices, _extreme(slices, largest=True)).astype(dtype)


def _magnitudes(slices):
    """The most negative integer is its own absolute value until it is read as unsigned."""
    magnitudes = np.abs(slices.values)
    if not slices.is_floating:
        magnitudes = magnitudes.view(f"u{magnitudes.itemsize}")
    return Slices(magnitudes, slices.kept)


def largest_magnitude(slices, dtype):
    return np.where(slices.count() > 0, maximum(_magnitudes(slices), dtype), dtype.type(0))


def smallest_magnitude(slices, dtype):
    return np.where(slices.count() > 0, minimum(_magnitudes(slices), dtype), dtype.type(math.nan))


def count_nonzero(slices, dtype):
    return slices.count(slices.values != 0).astype(dtype)


def any_true(slices, dtype):
    return count_nonzero(slices, BOOL).astype(dtype)


def all_true(slices, dtype):
    return (slices.count(slices.values == 0) == 0).astype(dtype)
