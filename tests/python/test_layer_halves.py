"""Layers on halves, on short rows and on one row, which each take a way of their own."""

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness import rounding
from harness.bounded import assert_within, exactly, precise
from harness.compare import assert_same_bits
from harness.dtypes import BF16, F16, F32, F64, FORMATS

halves = pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
everywhere = pytest.mark.parametrize("instruction_set", nf.instruction_sets())


def around_midpoints(dtype):
    """float64 values on and beside midpoints, from the subnormal range to the overflow."""
    top = np.array(np.inf, dtype).view(np.uint16)
    codes = np.unique(np.r_[:40, top - 3 : top, np.random.default_rng(0).integers(top, size=200)])
    values = codes.astype(np.uint16).view(dtype).astype(F64)
    form = FORMATS[dtype]
    ulps = np.maximum(
        2.0 ** (np.frexp(values)[1] - form.precision) * (values > 0), 2.0**form.bottom
    )
    near = (values + ulps / 2)[:, None] * (1 + np.array([0, 2**-50, -(2**-50), 2**-26, -(2**-26)]))
    return np.r_[near.ravel(), -near.ravel()]


@halves
@everywhere
def test_a_half_is_rounded_once(dtype, instruction_set):
    nf.cap_instruction_set(instruction_set)
    values = around_midpoints(dtype)
    want = rounding.cast(values, dtype)
    assert_same_bits(np.asarray(nf.astype(values, dtype)), want)
    # A constant row leaves only the bias.
    for rows in (np.ones((2, len(values)), dtype), np.ones((len(values), 20), dtype).T):
        assert_same_bits(nf.layer_norm(rows, bias=values)[1], want)


@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
@pytest.mark.parametrize("length", [7, 41, 128, 2049])
def test_one_row_has_the_bits_that_it_has_in_a_batch(dtype, length):
    x = np.random.default_rng(length).standard_normal((21, length)).astype(dtype)
    for f in (
        lambda rows: nf.softmax(rows, axis=1),
        lambda rows: nf.log_softmax(rows, axis=1),
        lambda rows: nf.layer_norm(rows, weight=x[0], bias=x[1]),
        lambda rows: nf.rms_norm(rows, weight=x[0, ::-1]),
        lambda rows: nf.cross_entropy_rows(rows, np.full(len(rows), 3)),
    ):
        assert_same_bits(np.concatenate([f(row[None]) for row in x]), f(x))


@pytest.mark.parametrize("length", [40_000, 66_000])
def test_softmax_of_a_vocabulary(length):
    """The shorter one keeps its exponentials, and the longer one computes them twice."""
    values = np.float32([-3, -1.25, 0.5, 4])
    x = np.resize(values, (2, length))
    with precise():
        terms = [gmpy2.exp(v) for v in exactly(values[None])[0]]
        want = [term / (sum(terms) * (length // 4)) for term in terms]
        got = nf.softmax(x, axis=1)
        assert_within(got[0, :4], want, 0.6)
    assert_same_bits(got, np.resize(got[0, :4], x.shape))
