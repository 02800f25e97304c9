"""prod, cumprod and their forms, against MPFR and NumPy."""

import itertools
import math
import operator

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import BOOL, F32, F64, FLOATS, FORMATS, INTEGERS
from harness.like_numpy import assert_like_numpy
from harness.ordered import assert_within, everywhere, exact_values, slices_of, ulp

# One strand and many, whole blocks and parts, lanes along and across, axes that do not merge.
CASES = [
    ((37, 3), 1),
    ((5, 63), 1),
    ((19, 64), 1),
    ((21, 277), 1),
    ((203, 35), 0),
    ((4200, 18), 0),
    ((9001, 3), 0),
    ((70001,), None),
    ((7, 19, 23), (0, 2)),
    ((11, 13, 17), (0, 1)),
    ((41, 2, 53), None),
    ((303, 235), None),
    ((4, 5), ()),
]


@pytest.fixture(autouse=True)
def precise():
    with gmpy2.context(precision=200):
        yield


def near_one(rng, shape, dtype):
    return (np.exp(rng.normal(0, 0.01, shape)) * rng.choice([-1, 1], shape)).astype(dtype)


def through_overflow(rng, count, dtype):
    """The large factors come first, and their reciprocals last."""
    top = FORMATS[dtype].top
    large = np.ldexp(rng.uniform(1, 2, count), rng.integers(top // 2, top - 1, count))
    return np.concatenate([large, 1 / large]).astype(dtype)


def assert_products(got, x, axis):
    for result, factors in zip(got.ravel(), exact_values(slices_of(x, axis)), strict=True):
        exact = math.prod(factors, start=gmpy2.mpfr(1))
        assert_within(result, exact, 0.76)
        assert np.isnan(result) or np.signbit(float(result)) == gmpy2.is_signed(exact)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_prod_is_bounded_and_the_same_everywhere(shape, axis, dtype):
    x = near_one(np.random.default_rng(1), shape, dtype)
    assert_products(everywhere(lambda x: nf.prod(x, axis), x), x, axis)


@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_the_order_is_fixed_below_the_last_place_of_float64(shape, axis):
    # The imaginary part of z * conj(z) * ... is nothing but rounding error.
    rng = np.random.default_rng(2)
    x = np.exp(1j * rng.uniform(0, 7, shape))
    flat = x.reshape(-1)
    flat[1::2] = flat[:-1:2].conj()
    everywhere(lambda x: nf.prod(x, axis), x)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("count", [2, 20, 300, 5000])
def test_products_pass_through_overflow_and_underflow(count, dtype):
    x = through_overflow(np.random.default_rng(3), count, dtype)
    for factors in (x, x[::-1]):
        got = everywhere(nf.prod, factors)
        assert 0 < float(got) < math.inf
        assert_products(got, factors, None)
        running = everywhere(nf.cumprod, factors)
        exact = itertools.accumulate(map(gmpy2.mpfr, exact_values(factors)), operator.mul)
        for result, want in zip(running, exact, strict=True):
            assert_within(result, want, 0.76)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("length", [3, 100])
def test_zeros_infinities_nan_and_subnormals(length, dtype):
    form = FORMATS[dtype]
    tiny, huge = 3 * 2.0**form.bottom, 1.75 * 2.0 ** (form.top - 1)
    specials = [0.0, -0.0, np.inf, -np.inf, -np.nan, tiny, -huge, 0.7]
    triples = np.array(list(itertools.product(specials, repeat=3)))
    x = np.ones((len(triples), length), dtype)
    x[:, [0, length // 2, -1]] = triples.astype(dtype)
    got = everywhere(lambda x: nf.prod(x, 1), x)
    assert_products(got, x, 1)
    assert_products(everywhere(lambda x: nf.cumprod(x, 1), x)[:, -1], x, 1)
    ones_for_nan = np.where(np.isnan(x), dtype.type(1), x)
    assert_same_bits(everywhere(lambda x: nf.nanprod(x, 1), x), nf.prod(ones_for_nan, 1))
    assert_same_bits(nf.nancumprod(x, 1), nf.cumprod(ones_for_nan, 1))


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((3, 9000), 1), ((1100, 21), 0), ((9, 530), 1)])
def test_cumprod_is_bounded_and_the_same_everywhere(shape, axis, dtype):
    x = near_one(np.random.default_rng(4), shape, dtype)
    got = everywhere(lambda x: nf.cumprod(x, axis), x)
    for results, factors in zip(slices_of(got, axis), slices_of(x, axis).tolist(), strict=True):
        exact = itertools.accumulate(map(gmpy2.mpfr, factors), operator.mul)
        for result, want in zip(results, exact, strict=True):
            assert_within(result, want, 0.57)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_a_long_product_of_one_value(dtype):
    count, value = 30_000_001, dtype.type(1 + 1e-6)
    exact = gmpy2.mpfr(float(value)) ** count
    assert_within(nf.prod(np.broadcast_to(value, count)), exact, 0.57)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("length", [1, 5, 70, 5000])
def test_complex_products(length, dtype):
    rng = np.random.default_rng(5)
    part = dtype().real.dtype
    sizes = through_overflow(rng, length, part) / 1.0
    x = (sizes * np.exp(1j * rng.uniform(0, 7, (3, sizes.size)))).astype(dtype)
    totals = (
        everywhere(lambda x: nf.prod(x, 1), x),
        everywhere(lambda x: nf.cumprod(x, 1), x)[:, -1],
    )
    for got in totals:
        assert got.dtype == dtype
        for result, factors in zip(got.tolist(), x.tolist(), strict=True):
            exact = math.prod(factors, start=gmpy2.mpc(1))
            assert abs(result - exact) <= 0.71 * ulp(abs(exact), part)


def test_complex_factors_that_are_not_finite():
    x = np.array([2j, complex(1, np.nan), 3])
    assert nf.nanprod(x) == 6j
    assert nf.nancumprod(x).tolist() == [2j, 2j, 6j]
    for bad in (x, np.array([2j, np.inf])):
        assert nf.prod(bad).tobytes() == np.array([np.nan, np.nan]).tobytes()


@pytest.mark.parametrize("dtype", [BOOL, *INTEGERS], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((30, 7), 1), ((130, 70), 0), ((3, 5000), 1)])
def test_integers_wrap(shape, axis, dtype):
    x = (np.random.default_rng(6).integers(-(2**62), 2**62, shape) | 1).astype(dtype)
    x[-1, -1] = 0
    for name in ("prod", "cumprod"):
        got = everywhere(lambda x, name=name: getattr(nf, name)(x, axis), x)
        assert_same_bits(got, getattr(np, name)(x, axis))
        for cast in (np.int8, np.uint32, bool):
            assert_same_bits(getattr(nf, name)(x, axis, cast), getattr(np, name)(x, axis, cast))


@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_where_leaves_factors_out(shape, axis):
    rng = np.random.default_rng(7)
    x = near_one(rng, shape, F64)
    for keep in (rng.random(shape) < 0.7, rng.random(shape[-1]) < 0.5):
        got = everywhere(lambda x, keep=keep: nf.prod(x, axis, where=keep), x)
        assert_same_bits(got, nf.prod(np.where(keep, x, 1), axis))


def test_a_slice_does_not_depend_on_its_batch():
    x = np.exp(1j * np.random.default_rng(8).uniform(0, 7, (40, 9000)))
    for options in ({}, {"initial": 0.3}):
        alone = np.array([nf.prod(row, **options) for row in x])
        assert nf.prod(x, 1, **options).tobytes() == alone.tobytes()


X = np.array([[1.5, -2, 4], [0.5, 3, -0.25]], np.float32)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.prod(X, 0, keepdims=True),
        lambda m: m.prod(X, initial=-3),
        lambda m: m.prod(X, 1, np.float64, where=[True, False, True]),
        lambda m: m.prod(abs(X), dtype=np.complex64),
        lambda m: m.prod(X[:0], 0),
        lambda m: m.prod(X[:0], 1),
        lambda m: m.prod(X[:0], initial=7),
        lambda m: m.prod(np.ones((3, 0, 2))[:, :, ::-1], (0, 1)),
        lambda m: m.prod(np.float32(3), 0),
        lambda m: m.prod([2, 3], initial=2**63),
        lambda m: m.prod(np.uint8([2, 3]), initial=-1),
        lambda m: m.prod(X, 2),
        lambda m: m.prod(X, (0, 0)),
        lambda m: m.prod(X, where=np.ones(2, bool)),
        lambda m: m.prod(X, where=np.ones(3)),
        lambda m: m.prod(X, 0, out=np.empty(2)),
        lambda m: m.prod(X, 0, out=np.empty(6)[::2]),
        lambda m: m.nanprod([np.nan, np.nan]),
        lambda m: m.nanprod([np.nan, 2.5], dtype=int),
        lambda m: m.cumprod(X),
        lambda m: m.cumulative_prod(X, axis=1, include_initial=True),
        lambda m: m.cumulative_prod(X[:0], axis=0, include_initial=True),
    ],
)
def test_like_numpy(call):
    assert_like_numpy(call)


def test_the_one_rounding_goes_to_a_floating_out():
    x = near_one(np.random.default_rng(9), 100, F32)
    assert_products(nf.prod(x, out=np.empty((), F64)), x, None)
    assert nf.prod([2**40, 2**40], out=np.empty(())) == 2.0**80


def test_masked_arrays_and_methods():
    x = np.ma.array(X, mask=[[0, 1, 1], [0, 0, 1]])
    assert nf.prod(x, 0).tolist() == x.prod(0).tolist() == [0.75, 3, None]
    assert nf.cumprod(x).tolist() == x.cumprod().tolist()
    for name in ("prod", "cumsum", "cumprod"):
        assert getattr(nf.asarray(X), name)(1).tolist() == getattr(X, name)(1).tolist()
