"""An oracle in plain fractions, one slice at a time, for statistics of pairs and complex values."""

import math
from fractions import Fraction

import numpy as np

from harness.dtypes import FORMATS
from harness.reference import split_axes
from harness.rounding import round_ratio, round_root, to_array, widened


def by_slice(statistic, dtype, axis, *arrays):
    """`statistic` of each slice's Python numbers, which returns a value that `dtype` holds."""
    arrays = np.broadcast_arrays(*map(widened, map(np.asarray, arrays)))
    kept, reduced = split_axes(arrays[0].ndim, axis)
    shape = [arrays[0].shape[a] for a in kept]
    size = math.prod(arrays[0].shape[a] for a in reduced)
    rows = [x.transpose(kept + reduced).reshape(math.prod(shape), size).tolist() for x in arrays]
    return to_array([statistic(*slices) for slices in zip(*rows, strict=True)], dtype).reshape(
        shape
    )


def total(term, *columns):
    """The sum of `term` over the rows: a Fraction, or by IEEE 754 if a row is not finite."""
    rows = list(zip(*columns, strict=True))
    specials = [term(*map(float, row)) for row in rows if not all(map(math.isfinite, row))]
    return (
        sum(specials) if specials else sum((term(*map(Fraction, row)) for row in rows), Fraction())
    )


def quotient(top, bottom, dtype, root=False):
    """`top / bottom` or its root, rounded once. Division by zero follows IEEE 754."""
    if isinstance(top, float):
        return math.nan if math.isnan(top) else -top if bottom < 0 else top
    if bottom == 0:
        return math.inf if top else math.nan
    ratio = Fraction(top) / Fraction(bottom)
    return (round_root if root else round_ratio)(
        ratio.numerator, ratio.denominator, 0, FORMATS[dtype]
    )


def dot(dtype):
    return lambda x, y: quotient(total(lambda a, b: a * b, x, y), 1, dtype)


def weighted_mean(dtype, skips_nan=False):
    def statistic(x, w):
        kept = [i for i, value in enumerate(x) if not (skips_nan and math.isnan(value))]
        x, w = [x[i] for i in kept], [w[i] for i in kept]
        weight = total(lambda a: a, w)
        if weight == 0 or isinstance(weight, float):
            return math.nan
        return quotient(total(lambda a, b: a * b, x, w), weight, dtype)

    return statistic


def spread_about(dtype, ddof=0, root=False):
    def statistic(x, mean):
        squares = total(lambda a, m: (a - m) * (a - m), x, mean)
        return quotient(squares, max(len(x) - Fraction(ddof), 0), dtype, root)

    return statistic


def complex_spread(dtype, ddof=0, root=False):
    def statistic(real, imag):
        if not real or not all(map(math.isfinite, real + imag)):
            return math.nan
        centres = [sum(map(Fraction, part)) / len(part) for part in (real, imag)]
        squares = total(lambda a, b: (a - centres[0]) ** 2 + (b - centres[1]) ** 2, real, imag)
        return quotient(squares, max(len(real) - Fraction(ddof), 0), dtype, root)

    return statistic


def complex_of(real, imag):
    """Unlike `real + 1j * imag`, this keeps infinities and the signs of zeros."""
    z = np.empty(np.shape(real), np.result_type(real, np.complex64))
    z.real, z.imag = real, imag
    return z
