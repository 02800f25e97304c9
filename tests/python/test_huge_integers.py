"""A Python integer of any size is rounded once, wherever it meets a floating dtype."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import BF16, F16, F32, F64, FORMATS
from harness.rounding import cast_number, to_array


def near_ties(dtype):
    """float64 would take each of these to a tie of `dtype`, and that to the wrong side."""
    for exponent in (62, 63, 64, 100, 127):
        half_step = 2 ** (exponent - FORMATS[dtype].precision)
        for number in (2**exponent + half_step + 1, 2**exponent + 3 * half_step - 1):
            yield from (number, -number)
    yield 2**128 - 2 ** (127 - FORMATS[dtype].precision) - 1  # Just short of overflowing.


def assigned(zero, key, n):
    x = nf.array(zero)
    x[key] = n
    return x


def streamed(zero, n):
    first = nf.Accumulator(["sum"], initial=n).update(zero)
    second = nf.Accumulator(["sum"], initial=n).update(zero)
    return pickle.loads(pickle.dumps(first)).merge(second).result()["sum"]


WAYS = {
    "sum": lambda zero, n: nf.sum(zero, initial=n),
    "sum of a fraction": lambda zero, n: nf.sum(zero, initial=Fraction(n)),
    "sum with dtype": lambda zero, n: nf.sum([0], dtype=zero.dtype, initial=n),
    "sum of it alone": lambda zero, n: nf.sum(n, dtype=zero.dtype),
    "stack": lambda zero, n: nf.stack([n], dtype=zero.dtype),
    "prod": lambda zero, n: nf.prod(np.ones_like(zero), initial=n),
    "add": nf.add,
    "add with dtype": lambda zero, n: nf.add(0, n, dtype=zero.dtype),
    "subtract": lambda zero, n: n - nf.array(zero),
    "where": lambda zero, n: nf.where([True], n, zero),
    "full": lambda zero, n: nf.full(1, n, zero.dtype),
    "full_like": nf.full_like,
    "asarray": lambda zero, n: nf.asarray(n, zero.dtype),
    "nested": lambda zero, n: nf.asarray([[n], [0.5]], zero.dtype)[0],
    "slice": lambda zero, n: assigned(zero, slice(None), n),
    "positions": lambda zero, n: assigned(zero, [0], n),
    "concatenate": lambda zero, n: nf.concatenate([zero, n], axis=None)[1:],
    "compiled": lambda zero, n: nf.compile(lambda x: x + n)(zero),
    "jax": lambda zero, n: nf.jax.numpy.sum(zero, initial=n),
}
REAL_WAYS = {
    "max": lambda zero, n: (nf.max if n > 0 else nf.min)(zero, initial=n),
    "clip": lambda zero, n: nf.clip(zero, n, n),
    "masked": lambda zero, n: nf.sum(np.ma.array(zero), initial=n),
    "stream": streamed,
}


@pytest.mark.parametrize("dtype", [F16, BF16, F32, F64], ids=str)
@pytest.mark.parametrize("way", WAYS | REAL_WAYS)
def test_real_dtypes(way, dtype):
    if way == "jax" and dtype == F64:
        return  # It narrows.
    for n in near_ties(dtype):
        got = (WAYS | REAL_WAYS)[way](np.zeros(1, dtype), n)
        assert_same_bits(np.asarray(got).reshape(1), to_array([cast_number(n, dtype)], dtype))


@pytest.mark.parametrize("way", WAYS)
def test_complex64(way):
    for n in near_ties(F32):
        got = np.asarray(WAYS[way](np.zeros(1, np.complex64), n))
        assert (got.dtype, got.item()) == (np.complex64, cast_number(n, F32))


def test_a_recording_tells_apart_two_that_share_a_float64():
    tie = 2**64 + 2**40
    above, below = nf.compile(lambda x: (x + (tie + 1), x + (tie - 1)))(np.zeros(1, F32))
    assert (above.item(), below.item()) == (2**64 + 2**41, 2**64)
