"""cumsum and its forms, against exact sums and NumPy."""

import itertools

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.devices import Cpu
from harness.dtypes import BOOL, F32, F64, FLOATS, FORMATS, INTEGERS
from harness.like_numpy import assert_like_numpy
from harness.ordered import EXACT_SUMS, assert_within, everywhere, exact_values, slices_of
from harness.runner import THREAD_COUNTS

# Lanes across slices, turned or not, and across the blocks of one slice.
CASES = [
    ((1,), 0),
    ((700, 3), 1),
    ((19, 1100), 1),
    ((1030, 21), 0),
    ((9, 1100), 0),
    ((2, 8192), 1),
    ((17000, 3), 0),
    ((5, 30, 7), 1),
    ((41, 3, 97), None),
]


def assert_running_sums(got, x):
    slack = 2.0 ** (-86 if got.dtype == F64 else -34)
    with gmpy2.context(EXACT_SUMS):
        total = magnitudes = gmpy2.mpfr(0)
        for result, term in zip(got, exact_values(x), strict=True):
            total += term
            magnitudes += abs(term) if np.isfinite(term) else 0
            assert_within(result, total, 0.5, slack * magnitudes)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_cumsum_is_bounded_and_the_same_everywhere(shape, axis, dtype):
    rng = np.random.default_rng(1)
    x = rng.normal(size=shape).astype(dtype)
    got = everywhere(lambda x: nf.cumsum(x, axis), x)
    rows = slices_of(got, axis), slices_of(x, axis)
    for row in (0, -1):
        assert_running_sums(rows[0][row], rows[1][row])


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_the_order_is_fixed(shape, axis, dtype):
    # Huge terms come and go, so what is left of the small ones shows each rounding.
    rng = np.random.default_rng(2)
    x = rng.normal(size=shape) * 2.0 ** rng.integers(-40, 1, shape)
    lines = x.reshape(-1) if axis is None else np.moveaxis(x, axis, 0)
    huge = rng.normal(size=lines[2::5].shape) * 2.0 ** rng.integers(20, 90, lines[2::5].shape)
    lines[:-2:5], lines[2::5] = huge, -huge
    x = x.astype(dtype)
    got = everywhere(lambda x: nf.cumsum(x, axis), x)
    line = slices_of(x, axis)[-1]
    for length in (line.size, line.size // 2):
        assert_same_bits(slices_of(got, axis)[-1, :length], nf.cumsum(line[:length]))


def test_three_million_float32_values():
    units = np.random.default_rng(3).integers(0, 2**24, 3_000_000)
    x = (units / 2**24).astype(F32)
    exact = np.cumsum(units) / 2**24
    for threads in THREAD_COUNTS:
        nf.set_num_threads(threads)
        assert_same_bits(nf.cumsum(x), exact.astype(F32))


def test_float64_is_compensated():
    count = 1_000_000
    numerator, denominator = (0.1).as_integer_ratio()
    got = nf.cumsum(np.full(count, 0.1))
    assert got[::997].tolist() == [n * numerator / denominator for n in range(1, count + 1, 997)]
    assert nf.cumsum([1e100, 1, -1e100]).tolist() == [1e100, 1e100, 1]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("count", [2, 700, 3000])
def test_sums_pass_through_overflow(count, dtype):
    rng = np.random.default_rng(4)
    large = np.ldexp(rng.uniform(1, 1.9, count), FORMATS[dtype].top - 1)
    x = np.concatenate([large, -large[1:]]).astype(dtype)
    got = everywhere(nf.cumsum, x)
    assert (got[1], got[-1]) == (np.inf, x[0])
    assert_running_sums(got, x)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("gap", [1, 300])
def test_infinities_nan_and_subnormals(gap, dtype):
    form = FORMATS[dtype]
    specials = [np.inf, -np.inf, -np.nan, 2.0**form.bottom, -1.5 * 2.0 ** (form.top - 1), -0.0]
    triples = np.array(list(itertools.product(specials, repeat=3))).astype(dtype)
    x = np.zeros((len(triples), 2 * gap + 1), dtype)
    x[:, ::gap] = triples
    got = everywhere(lambda x: nf.cumsum(x, 1), x)
    for results, terms in zip(got[:, ::gap], triples, strict=True):
        assert_running_sums(results, terms)
    assert not np.signbit(got[-1].astype(F64)).any()
    zeros_for_nan = np.where(np.isnan(x), dtype.type(0), x)
    assert_same_bits(everywhere(lambda x: nf.nancumsum(x, 1), x), nf.cumsum(zeros_for_nan, 1))


@pytest.mark.parametrize("dtype", [BOOL, *INTEGERS], ids=str)
@pytest.mark.parametrize(("shape", "axis"), CASES[1::2], ids=str)
def test_integers_wrap(shape, axis, dtype):
    x = np.random.default_rng(5).integers(-(2**63), 2**63, shape).astype(dtype)
    assert_same_bits(everywhere(lambda x: nf.cumsum(x, axis), x), np.cumsum(x, axis))
    for cast in (np.int8, np.uint32, bool):
        assert_same_bits(nf.cumsum(x, axis, cast), np.cumsum(x, axis, cast))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(("shape", "axis"), CASES, ids=str)
def test_complex_sums(shape, axis, dtype):
    parts = np.random.default_rng(6).integers(-99, 99, (2, *shape))
    x = (parts[0] + 1j * parts[1]).astype(dtype)
    assert everywhere(lambda x: nf.cumsum(x, axis), x).tobytes() == np.cumsum(x, axis).tobytes()


X = np.array([[1.5, -2, 4], [0.5, np.nan, -0.25]], np.float32)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.cumsum(X, -1, np.float64),
        lambda m: m.cumsum(X[:0], 0),
        lambda m: m.cumsum(X[:0], 1),
        lambda m: m.cumsum(X[:0]),
        lambda m: m.cumsum(3),
        lambda m: m.cumsum(np.float32(3), -1),
        lambda m: m.cumsum(X, 2),
        lambda m: m.cumsum(X, (0, 1)),
        lambda m: m.cumsum(X, 0, out=np.empty((3, 2)).T),
        lambda m: m.cumsum(X, 0, out=np.empty(6)),
        lambda m: m.cumsum(X[:1], 0, out=np.empty((4, 3), np.float32)[::4]),
        lambda m: m.nancumsum(X),
        lambda m: m.nancumsum([1j, complex(2, np.nan), 3]),
        lambda m: m.cumulative_sum(X),
        lambda m: m.cumulative_sum(X[0], include_initial=True),
        lambda m: m.cumulative_sum(X, axis=0, include_initial=True),
        lambda m: m.cumulative_sum(X[:0], axis=1, include_initial=True),
        lambda m: m.cumulative_sum(np.ones((40, 3000), bool), axis=1, include_initial=True),
        lambda m: m.cumulative_sum(np.int8(3), include_initial=True),
    ],
)
def test_like_numpy(call):
    assert_like_numpy(call)


def test_out_may_be_the_input():
    x = np.arange(5000.0)
    want = np.cumsum(x[::-1])
    assert nf.cumsum(x[::-1], out=x) is x
    assert_same_bits(x, want)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_result_of_many_huge_pages(axis):
    x = np.random.default_rng(7).integers(0, 256, (30, 200, 300), np.uint8)
    for threads in THREAD_COUNTS:
        nf.set_num_threads(threads)
        assert_like_numpy(lambda m: m.cumulative_sum(x, axis=axis, include_initial=True))


@pytest.mark.parametrize("columns", [16, 21, 2051])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "complex128"])
def test_a_partial_vector_is_not_written_past_out(dtype, columns):
    x = np.random.default_rng(0).integers(1, 9, (7, columns)).astype(dtype)
    want = np.full((9, columns), -1, dtype)
    want[1:8] = np.cumsum(x, axis=0)
    for _ in Cpu().settings([1]):
        canvas = np.full_like(want, -1)
        nf.cumsum(x, axis=0, out=canvas[1:8])
        np.testing.assert_array_equal(canvas, want)
