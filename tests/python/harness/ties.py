"""Builds ordinary-looking rows whose exact result is a tie, or just to one side of it."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from harness.dtypes import FORMATS

# Room in each row for the terms that steer its result.
STEERING_TERMS = 40


class Statistic(NamedTuple):
    """result ** root = sum(x ** power) / (N if averaged else 1), for rows of the form given."""

    power: int
    root: int = 1
    averaged: bool = False
    mirrored: bool = False  # Rows hold -x beside each x, which makes the mean zero.
    signed: bool = False  # Whether rows may hold negative values.


STATISTICS = {
    "sum": Statistic(1, signed=True),
    "mean": Statistic(1, averaged=True, signed=True),
    "norm1": Statistic(1),
    "norm2": Statistic(2, root=2, signed=True),
    "var": Statistic(2, averaged=True, mirrored=True),
    "std": Statistic(2, root=2, averaged=True, mirrored=True),
}


def _floor_root(value, root):
    return math.isqrt(math.floor(value)) if root == 2 else math.floor(value)


def _midpoint_above(value, root, form):
    """A midpoint between two values of `form`, a little above the `root` of `value`."""
    half_ulp = Fraction(2) ** (form.bottom - 1)
    halves = _floor_root(value / half_ulp**root, root)
    coarser = max(0, halves.bit_length() - form.precision - 1)
    return ((halves >> coarser) + 2 | 1) * half_ulp * 2**coarser


def _terms(amount, power, precision):
    """Integers of at most `precision` significant bits whose powers add up to `amount`."""
    while amount:
        term = _floor_root(amount, power)
        excess = max(0, term.bit_length() - precision)
        term = term >> excess << excess
        amount -= term**power
        yield term


def _triple(rng, statistic, dtype, result_dtype, length, scale, depth):
    power, root, averaged, mirrored, signed = statistic
    form, result_form = FORMATS[dtype], FORMATS[result_dtype]
    copies = 2 if mirrored else 1
    noise = np.ldexp(rng.normal(0.5, 1, length // copies - STEERING_TERMS), scale)
    noise = (noise if signed else np.abs(noise)).astype(dtype).astype(float).tolist()
    weight = Fraction(copies, length if averaged else 1)
    so_far = sum(Fraction(value) ** power for value in noise)
    if so_far < 0:
        noise, so_far = [-value for value in noise], -so_far
    tie = _midpoint_above(so_far * weight, root, result_form) ** root / weight
    missing = tie - so_far
    # The steering terms are whole multiples of `unit`, and a near-tie is off by unit ** power.
    finest = -(missing.denominator.bit_length() // power) - 1
    unit = Fraction(2) ** max(min(finest, scale) - depth, form.bottom)
    for nudge in (-1, 0, 1):
        amount = max(0, math.floor(missing / unit**power) + nudge)
        terms = [float(term * unit) for term in _terms(amount, power, form.precision)]
        row = noise + terms + [0.0] * (STEERING_TERMS - len(terms))
        yield rng.permutation(row + [-value for value in row] if mirrored else row)


def near_ties(rng, name, dtype, result_dtype, length, scale=0):
    """Rows in threes: just below a tie of `result_dtype`, on it, and just above it.

    The elements are about 2**scale. Where `dtype` is too coarse to reach a tie, rows come close.
    """
    rows = [
        row
        for depth in (0, 3, 12, 30, 45, 70)
        for row in _triple(rng, STATISTICS[name], dtype, result_dtype, length, scale, depth)
    ]
    return np.array(rows).astype(dtype)
