"""Checks for products, scans and order statistics: error bounds, and the same bits everywhere."""

import itertools
import math

import gmpy2
import numpy as np

import ndfold as nf
from harness.compare import assert_same_bits, difference
from harness.dtypes import FORMATS
from harness.layouts import ALIASES, LAYOUTS
from harness.runner import THREAD_COUNTS

# Enough to add any float64 values exactly.
EXACT_SUMS = gmpy2.context(precision=2200)


def everywhere(call, x):
    """`call(x)`, once it has given the same bits in every layout and setting."""
    want = np.asarray(call(x))
    settings = itertools.cycle(itertools.product(THREAD_COUNTS, nf.instruction_sets()))
    # The layouts move elements as integers, and so take no complex128.
    views = [(layout, layout(x)) for layout in LAYOUTS] if x.itemsize <= 8 else []
    if x.dtype.kind == "c":
        swapped = x.astype(x.dtype.newbyteorder())
        views = [(None, view) for view in (x, x.T.copy().T, np.flip(np.flip(x).copy()), swapped)]
    for layout, view in views:
        expected = np.asarray(call(view.copy())) if layout in ALIASES else want
        for threads, instruction_set in itertools.islice(settings, len(nf.instruction_sets())):
            nf.set_num_threads(threads)
            nf.cap_instruction_set(instruction_set)
            fault = difference(as_parts(np.asarray(call(view))), as_parts(expected))
            assert not fault, f"{view.strides}, {threads} threads, {instruction_set}: {fault}"
    return want


def as_parts(x):
    return np.stack([x.real, x.imag]) if x.dtype.kind == "c" else x


def slices_of(x, axis):
    """A row for each slice, in row-major order."""
    axes = range(x.ndim) if axis is None else np.atleast_1d(axis).astype(int) % x.ndim
    moved = np.moveaxis(x, sorted(axes), range(x.ndim - len(axes), x.ndim))
    return moved.reshape(math.prod(moved.shape[: x.ndim - len(axes)]), -1)


def exact_values(x):
    """Nested lists of Python numbers."""
    wide = {"c": complex, "i": x.dtype, "u": x.dtype, "b": int}.get(x.dtype.kind, float)
    return x.astype(wide).tolist()


def ulp(magnitude, dtype):
    form = FORMATS[np.dtype(dtype)]
    exponent = gmpy2.get_exp(gmpy2.mpfr(magnitude)) - form.precision if magnitude else form.bottom
    return gmpy2.exp2(max(exponent, form.bottom))


def assert_within(got, exact, ulps, slack=0):
    """One result, against MPFR's. What is not finite, or is far out of range, must be as IEEE's."""
    value, top = float(got), gmpy2.exp2(FORMATS[got.dtype].top)
    if gmpy2.is_nan(exact):
        assert_same_bits(got, got.dtype.type(np.nan))
    elif abs(exact) >= top + slack:
        assert value == gmpy2.sign(exact) * math.inf
    else:
        # IEEE 754 rounds as if infinity stood just past the largest number.
        placed = gmpy2.sign(value) * top if math.isinf(value) else value
        assert abs(placed - exact) <= ulps * ulp(exact, got.dtype) + slack, (value, float(exact))
