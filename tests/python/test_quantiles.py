"""Medians and quantiles, against exact interpolation in sorted slices, and NumPy."""

import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import BF16, DTYPES, F32, F64, FLOATS, I64, INTEGERS, U64
from harness.like_numpy import assert_like_numpy
from harness.ordered import EXACT_SUMS, assert_within, everywhere, exact_values, slices_of
from ndfold import numpy as nf_numpy, paddle as nf_paddle, torch as nf_torch
from ndfold.jax import numpy as nf_jax

METHODS = ("linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf")
# Sorted in lanes, selected whole, sampled, and shared between threads.
CASES = [
    ((70, 1), 1),
    ((100, 2), 1),
    ((365, 37), 0),
    ((3, 100), 1),
    ((9, 1501), 1),
    ((5000, 19), 0),
    ((60001,), None),
    ((9, 20, 11), (0, 2)),
    ((31, 7, 43), None),
]


def random_values(rng, shape, dtype):
    if dtype in FLOATS:
        return rng.normal(size=shape).astype(dtype)
    whole = rng.integers(-(2**63), 2**63, shape)
    return whole > 0 if dtype.kind == "b" else whole.astype(dtype)


def assert_linear(got, values, q):
    ordered = sorted(value for value in values if not math.isnan(value))
    with gmpy2.context(EXACT_SUMS):
        if not ordered:
            return assert_within(got, gmpy2.nan(), 0)
        position = (len(ordered) - 1) * q
        low, high = (gmpy2.mpfr(ordered[end(position)]) for end in (math.floor, math.ceil))
        exact = low + (high - low) * (position % 1)
        return assert_within(got, exact, 0.501, max(abs(low), abs(high)) * 2.0**-100)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_median(shape, axis, dtype):
    x = random_values(np.random.default_rng(1), shape, dtype)
    before = x.copy()
    got = everywhere(lambda x: nf.median(x, axis, overwrite_input=True), x)
    assert got.dtype == (dtype if dtype in FLOATS else F64)
    for result, values in zip(got.ravel(), exact_values(slices_of(x, axis)), strict=True):
        assert_linear(result, values, 0.5)
    assert_same_bits(x, before)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("q", [[0.9], [0, 0.013], [1, 0.3, 0.3, 0.77]], ids=str)
@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_nan_is_skipped_or_spreads(shape, axis, q, dtype):
    rng = np.random.default_rng(2)
    x = random_values(rng, shape, dtype)
    share = rng.choice([0, 1e-3, 0.3, 1], np.sum(x, axis, keepdims=True).shape)
    x[rng.random(shape) < (0.2 if share.size == 1 else share)] = -np.nan
    got = everywhere(lambda x: nf.nanquantile(x, q, axis), x)
    for results, fraction in zip(got, q, strict=True):
        for result, values in zip(results.flat, slices_of(x, axis).tolist(), strict=True):
            assert_linear(result, values, fraction)
    assert_same_bits(nf.quantile(x, q, axis), np.where(np.isnan(x).any(axis), np.nan, got))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("q_dtype", [F32, F64], ids=str)
def test_the_same_elements_as_numpy(q_dtype, method):
    percents = np.arange(0, 100.1, 2.5).astype(q_dtype)
    for length in (*range(1, 43), 101, 511, 512, 513, 4097):
        x = np.random.default_rng(length).permuted(np.tile(np.arange(length), (9, 1)), axis=1)
        for name, q in (("quantile", percents / 100), ("percentile", percents)):
            assert_like_numpy(
                lambda m, x=x, name=name, q=q: getattr(m, name)(x, q, 1, method=method)
            )


@pytest.mark.parametrize("dtype", [I64, U64], ids=str)
def test_integers_past_2_to_the_53(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.max, limits.min, limits.max - 1, limits.min + 1], dtype)
    assert nf.quantile(x, [0, 0.4, 0.7, 1], method="lower").tolist() == sorted(x.tolist())
    assert nf.median(x) == float(Fraction(limits.max + limits.min, 2))
    assert_linear(nf.quantile(x, 0.45), x.tolist(), 0.45)


def test_interpolation_at_the_limits():
    big, inf = np.finfo(F64).max, np.inf
    pairs = [(big, big), (-big, big), (big / 2, big), (inf, inf), (-inf, -inf), (1, inf), (-inf, 1)]
    assert nf.median(pairs, 1).tolist() == [big, 0, 0.75 * big, inf, -inf, inf, -inf]
    assert nf.quantile([-big, big], 0.75) == big / 2
    assert nf.quantile([1, inf], 0.0) == 1
    assert nf.median([5e-324, 15e-324]) == 10e-324
    assert_same_bits(nf.median([-inf, inf]), np.nan)
    assert_same_bits(nf.quantile([0.0, -0.0], [0, 1]), [-0.0, 0.0])


@pytest.mark.parametrize("length", [300, 3000, 200_000])
def test_ordered_constant_and_periodic_data(length):
    ramp = np.arange(length)
    pipe, limit = np.minimum(ramp, ramp[::-1]), np.iinfo(I64)
    extremes = np.where(ramp % 3 == 0, limit.max, limit.min)
    for x in (ramp, ramp[::-1], pipe, ramp * 0, ramp % 2, ramp % 64, ramp > 7, extremes):
        for q in (0.5, 0.0, 0.999, np.linspace(0, 1, 101)):
            assert_like_numpy(lambda m, x=x, q=q: m.quantile(x, q, method="nearest"))


def test_a_sample_that_misleads():
    # Of so many slices, some have their median outside a bracket of three deviations.
    x = np.random.default_rng(3).random((3000, 4097), F32)
    assert_same_bits(nf.median(x, 1), np.median(x, 1))
    # A sample is all but sure to hold none of these values.
    sparse = np.full(100_000, np.nan)
    sparse[[5, 50_001, 77_777]] = 3, 1, 2
    assert nf.nanmedian(sparse) == 2


def test_a_broadcast_slice_takes_no_room():
    assert nf.median(np.broadcast_to(np.float32([1, 2, 3] * 1000), (20_000, 3000))) == 2


X = np.array([[4, 1, 8, 2, 16], [3, 9, 0, 5, 7]])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [*INTEGERS, *(d for d in FLOATS if d != BF16)], ids=str)
def test_result_dtypes(dtype, method):
    for q in (0.375, 1, np.float32(0.375), np.float64(0.375), [0.5], [0, 1], np.float16([0.25])):
        assert_like_numpy(lambda m, q=q: m.quantile(X.astype(dtype), q, 1, method=method))
    for q in (25, [50], 37.5, np.float32(25)):
        assert_like_numpy(lambda m, q=q: m.percentile(X.astype(dtype), q, 1, method=method))


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.median(X, (1, 0), keepdims=True),
        lambda m: m.median(X, ()),
        lambda m: m.median(3),
        lambda m: m.median(X, 2),
        lambda m: m.median(X, (0, 0)),
        lambda m: m.median(X, 1, out=np.empty(4, np.float32)[::2]),
        lambda m: m.median(X, 1, out=np.empty(3)),
        lambda m: m.quantile(X, [[0.5, 0.25]], 1, keepdims=True),
        lambda m: m.quantile(X, [], 1),
        lambda m: m.quantile(X[:0], 0.5, 1),
        lambda m: m.quantile(X[:0], 0.5, 0, method="lower"),
        lambda m: m.quantile(X, 1.01),
        lambda m: m.quantile(X, [0.5, -0.01]),
        lambda m: m.quantile(X[:0], np.nan, 1),
        lambda m: m.quantile(X, 0.5, method="best"),
        lambda m: m.quantile(X, 0.5, weights=X),
        lambda m: m.quantile(X * 1j, 0.5),
        lambda m: m.percentile(X, 101),
        lambda m: m.nanpercentile([1, np.nan, 3], 25),
        lambda m: m.nanmedian(X, 0),
    ],
)
def test_like_numpy(call):
    assert_like_numpy(call)


def test_empty_slices_give_nan():
    assert_same_bits(nf.median(np.empty((0, 2), F32), 0), F32.type([np.nan] * 2))
    assert_same_bits(nf.quantile([], [0.5]), [np.nan])


@pytest.mark.parametrize("dtype", ["?", "i1", ">i4", "i8", "u8", "f2", "f4", ">f8"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((40, 9), 1), ((9, 40), 0), ((3, 5, 4), (0, 2)), ((2, 150_000), 1)]
)
def test_masked_elements_have_no_rank(shape, axis, dtype):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    x = np.frombuffer(rng.bytes(dtype.itemsize * np.prod(shape)), dtype).reshape(shape)
    x = {"f": np.where(np.isnan(x), np.inf, x), "b": x.view("u1") > 99}.get(dtype.kind, x)
    # Mostly the small ones, so that a sample which took no notice would be far off.
    hidden = rng.random(shape) < np.where(x > 0, 0.2, 0.7)
    axes = np.atleast_1d(axis)
    rows = np.moveaxis(np.ma.array(x, dtype, mask=hidden), axes, range(-len(axes), 0))
    kept = [np.sort(row.compressed()).tolist() for row in rows.reshape(len(rows), -1)]
    q = [0.25, 0.5, 1.0]
    want = [[row[int(at * (len(row) - 1))] if row else None for row in kept] for at in q]
    got = nf.quantile(np.ma.array(x, dtype, mask=hidden), q, axis, method="lower")
    assert got.tolist() == want


def test_a_masked_nan_is_left_out_and_any_other_spreads():
    x = np.ma.array([[1, np.nan, 4], [1, np.nan, 4]], mask=[[0, 1, 0], [0, 0, 1]])
    np.testing.assert_array_equal(nf.median(x, 1).filled(0), [2.5, np.nan])
    assert nf.nanmedian(x, 1).tolist() == [2.5, 1]


def weighted(module, name, *arguments, **options):
    return getattr(module, name)(*arguments, method="inverted_cdf", **options)


@pytest.mark.parametrize("dtype", ["?", "i1", ">i4", "i8", "u8", "f2", "f4", ">f8"])
@pytest.mark.parametrize(("shape", "axis"), [*CASES[1:5], ((30001,), None), *CASES[7:]], ids=str)
def test_whole_weights_give_what_numpy_gives(shape, axis, dtype):
    rng, dtype = np.random.default_rng(3), np.dtype(dtype)
    x, weights = random_values(rng, shape, dtype.newbyteorder("=")), rng.integers(0, 4, shape)
    weights += np.sum(weights, axis, keepdims=True) == 0
    q = [0, 0.1, 0.25, 1 / 3, 0.5, 0.9, 1]
    want = weighted(np, "quantile", x, q, axis, weights=weights)
    for module in (nf, nf_numpy):
        got = weighted(module, "quantile", x.astype(dtype), q, axis, weights=weights.T.copy().T)
        assert_same_bits(got, want)


@pytest.mark.parametrize("scale", [0.1, 1e-320, 1e308, None])
def test_a_share_is_exact_and_rounded_once(scale):
    rng = np.random.default_rng(4)
    weights = np.full(200, scale) if scale else np.exp(rng.normal(size=200) * 20)
    totals = np.cumsum([Fraction(weight) for weight in weights])
    shares = np.array([float(total / totals[-1]) for total in totals])
    q = np.concatenate([shares, np.nextafter(shares, 0), np.nextafter(shares, 1)])
    order = rng.permutation(200)
    got = weighted(nf, "quantile", order, q, weights=weights[order])
    assert_same_bits(got, np.searchsorted(shares, q))


GAPS = np.array([[3, np.nan, 1, 7], [2, 8, 5, 4], [np.nan] * 4])
CUBE = np.arange(24.0).reshape(2, 3, 4) * 7 % 24


@pytest.mark.filterwarnings("ignore:All-NaN", "ignore:invalid value")
@pytest.mark.parametrize(
    ("name", "x", "q", "axis", "weights"),
    [
        ("quantile", GAPS, [0, 0.6], 1, [0, 1, 2, 0.5]),
        ("nanquantile", GAPS, [0, 0.6], 1, np.arange(12).reshape(3, 4)),
        ("nanpercentile", GAPS[0], 50, None, [1, np.nan, 2, 1]),
        ("percentile", CUBE, [10, 75], (2, 0), np.arange(8).reshape(4, 2)),
        ("quantile", CUBE, np.float32([0.1, 0.7]), -1, [1, 6, 2, 1]),
        ("quantile", CUBE, 1, 0, [True, False]),
        ("quantile", CUBE, 0.5, None, [1, 2]),
        ("quantile", CUBE, 0.5, 1, [1, 2]),
        ("quantile", CUBE, 0.5, 1, [[1], [2], [3]]),
        *(("quantile", CUBE, 0.5, 0, [0, bad]) for bad in (0, -1, np.nan, np.inf)),
    ],
)
@pytest.mark.parametrize("keepdims", [False, True])
def test_weights_like_numpy(name, x, q, axis, weights, keepdims):
    def call(module):
        return weighted(module, name, x, q, axis, weights=weights, keepdims=keepdims)

    assert_like_numpy(call)
    assert_like_numpy(lambda module: call(nf_numpy if module is nf else module))


def test_a_mask_leaves_out_weights_too():
    x = np.ma.array([1.0, 2, 3, 4], mask=[0, 1, 0, 0])
    assert weighted(nf, "quantile", x, 0.5, weights=[1, 9, 1, 3]) == 4


def test_the_picked_element_gets_the_gradient():
    def median(x):
        return weighted(nf, "quantile", x, 0.5, weights=[1, 0, 3, 1])

    assert_same_bits(nf.grad(median)(np.array([1.0, 2, 2, 4])), [0.0, 0, 1, 0])


def test_dialects_refuse_what_they_lack():
    with pytest.raises(RuntimeError, match="inverted_cdf"):
        nf_torch.quantile(CUBE, 0.5, interpolation="inverted_cdf")
    with pytest.raises(ValueError, match="inverted_cdf"):
        nf_paddle.quantile(CUBE, 0.5, interpolation="inverted_cdf")
    with pytest.raises(ValueError, match="weights are not supported"):
        weighted(nf_jax, "quantile", X, 0.5, weights=X)
