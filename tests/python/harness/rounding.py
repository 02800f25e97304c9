"""Rounding of exact values, in Python integers. Each result is a float that its format holds."""

import math

import numpy as np

from harness.dtypes import BOOL, FLOATS, FORMATS

# More than any format's precision, so that the bit which stands for a remainder is never kept.
GUARD_BITS = 56


def round_scaled(magnitude, exponent, form):
    """magnitude * 2**exponent to nearest, ties to even. `magnitude` has GUARD_BITS or more."""
    dropped = max(magnitude.bit_length() - form.precision, form.bottom - exponent)
    kept, rest = divmod(magnitude, 1 << dropped)
    half = 1 << (dropped - 1)
    if rest > half or (rest == half and kept % 2):
        kept += 1
    if kept.bit_length() + dropped + exponent > form.top:
        return math.inf
    return math.ldexp(kept, dropped + exponent)


def round_ratio(numerator, denominator, exponent, form):
    """numerator / denominator * 2**exponent. Division by zero follows IEEE 754."""
    if numerator < 0:
        return -round_ratio(-numerator, denominator, exponent, form)
    if denominator == 0:
        return math.inf if numerator else math.nan
    if numerator == 0:
        return 0.0
    shift = max(0, GUARD_BITS + denominator.bit_length() - numerator.bit_length())
    quotient, remainder = divmod(numerator << shift, denominator)
    return round_scaled(2 * quotient + (remainder != 0), exponent - shift - 1, form)


def round_root(numerator, denominator, exponent, form):
    """sqrt(numerator / denominator) * 2**exponent."""
    if numerator == 0 or denominator == 0:
        return round_ratio(numerator, denominator, exponent, form)
    shift = max(0, GUARD_BITS + (denominator.bit_length() - numerator.bit_length()) // 2 + 1)
    scaled = numerator << 2 * shift
    root = math.isqrt(scaled // denominator)
    inexact = root * root * denominator != scaled
    return round_scaled(2 * root + inexact, exponent - shift - 1, form)


def cast_number(value, dtype):
    """A Python number as `dtype` holds it. Integers wrap; floats truncate and saturate."""
    if dtype == BOOL:
        return value != 0
    if dtype in FLOATS:
        if math.isnan(value):
            return math.nan
        if value == 0 or math.isinf(value):
            return float(value)
        return round_ratio(*value.as_integer_ratio(), 0, FORMATS[dtype])
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(min(max(value, low), high))
    return (value - low) % (high - low + 1) + low


def to_array(numbers, dtype):
    """An array of numbers that `dtype` holds exactly."""
    return np.array(numbers, np.float64 if dtype in FLOATS else dtype).astype(dtype)


def widened(x):
    """The same values in a dtype that NumPy computes with faithfully."""
    if x.dtype == BOOL:
        return (x.view(np.uint8) != 0).astype(np.uint8)
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN raises the flag.
        return x.astype(np.float64) if x.dtype in FLOATS else x


def cast(x, dtype):
    """The contract's cast. NumPy's own neither saturates nor always rounds just once."""
    numbers = [cast_number(value, dtype) for value in widened(x).ravel().tolist()]
    return to_array(numbers, dtype).reshape(x.shape)
