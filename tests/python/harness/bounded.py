"""Data, references and error measures for the ops that sweep slices."""

import gmpy2
import numpy as np

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import FORMATS, bits_of
from harness.layouts import ALIASES, COPIES
from harness.rounding import widened

# Short rows, long rows, columns, narrow columns, several axes, and slices of several tiles.
SHAPES = [
    ((70, 3), 1),
    ((70, 21), 1),
    ((9, 101), 1),
    ((300, 70), 0),
    ((9000, 3), 0),
    ((900, 20), 0),
    ((5, 6, 45), (0, 2)),
    ((3, 7, 50), 1),
    ((2, 70001), 1),
    ((700, 600), 0),
    ((1,), 0),
]


def exactly(x):
    """An array's rows, in MPFR numbers."""
    return [[gmpy2.mpfr(value) for value in row] for row in widened(x).tolist()]


def precise():
    return gmpy2.context(precision=1400)


def assert_within(got, want, ulps, floors=None):
    """Errors are in ulp of the larger of the true value and its floor."""
    form = FORMATS[got.dtype]
    values = widened(np.asarray(got)).ravel().tolist()
    for value, true, floor in zip(values, want, floors or [0] * len(want), strict=True):
        if abs(true) >= gmpy2.exp2(form.top) * (1 - gmpy2.exp2(-form.precision - 1)):
            assert value == gmpy2.sign(true) * np.inf
            continue
        size = gmpy2.mpfr(max(abs(true), floor, gmpy2.exp2(form.bottom)))
        ulp = gmpy2.exp2(max(gmpy2.get_exp(size) - form.precision, form.bottom))
        assert abs(value - true) <= ulps * ulp, (value, float(true), float((value - true) / ulp))


def hostile_rows(dtype, length):
    rng, form = np.random.default_rng(length), FORMATS[dtype]
    normal = rng.standard_normal((3, length))
    near_one = np.ones(length)
    near_one[0] += 2.0 ** (1 - form.precision)
    rows = [
        *(normal * scale for scale in (1e-3, 1, 8, 60, 400)),
        normal * 2.0 ** (form.bottom + 8),
        normal * 2.0 ** (form.bottom // 2),
        rng.uniform(-1, 1, (3, length)) * 1.9 * 2.0 ** (form.top - 1),
        10000 + rng.integers(0, 4, (2, length)),
        normal - np.log(length) - 0.5,
        [near_one, near_one * 2.0 ** (form.top - 2), np.full(length, 0.3), np.zeros(length)],
        np.full((1, length), 1.5 * 2.0 ** (form.top - 1)),
        normal + np.eye(1, length) * [[12], [22], [70]],
    ]
    return np.concatenate(rows).astype(dtype)


def assert_plain_nan(got):
    assert (bits_of(got) == bits_of(np.array(np.nan, got.dtype))).all()


def assert_same_everywhere(function, x):
    """Every layout, instruction set and thread count gives the same bits, which are returned."""
    want = function(x)
    for layout in COPIES:
        assert_same_bits(function(layout(x)), want)
    for layout in ALIASES:
        assert_same_bits(function(layout(x)), function(layout(x).copy()))
    for instruction_set in nf.instruction_sets():
        nf.cap_instruction_set(instruction_set)
        for threads in (1, 3):
            nf.set_num_threads(threads)
            assert_same_bits(function(x), want)
    return want
