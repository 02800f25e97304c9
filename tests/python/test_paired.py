"""`vecdot`, `average`, variances about a given mean and `count_equal`, against exact fractions."""

import itertools

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts, rationals
from harness.compare import assert_same_bits
from harness.dtypes import BF16, DTYPES, F16, F32, F64, FLOATS, I64, U64
from harness.rationals import by_slice

PATTERNS = [((3, 131), 1), ((21, 19), 0), ((35, 3), 1), ((270, 3), 0), ((20, 2), 1)]


def check_all(x, y, axis, dtype, views=(layouts.row_major,)):
    calls = {
        rationals.dot(dtype): lambda a, b: nf.vecdot(a, b, axis=axis),
        rationals.weighted_mean(dtype, True): lambda a, b: nf.nanaverage(a, axis, b),
        rationals.spread_about(dtype): lambda a, b: nf.var(a, axis, mean=b),
        rationals.spread_about(dtype, 1.5, True): lambda a, b: nf.std(a, axis, ddof=1.5, mean=b),
    }
    for statistic, call in calls.items():
        want = by_slice(statistic, dtype, axis, x, y)
        for isa, (first, second) in itertools.product(
            nf.instruction_sets(), zip(views, views[::-1], strict=True)
        ):
            nf.cap_instruction_set(isa)
            assert_same_bits(call(first(x), second(y)), want)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", data.FLOAT_KINDS, ids=lambda kind: kind.__name__)
def test_every_kind_of_data(kind, dtype):
    for number, (shape, axis) in enumerate(PATTERNS):
        x = data.make(kind, dtype, shape, axis)
        other = (kind, data.few_bits, data.normal, data.repeated, kind)[number]
        check_all(x, data.make(other, dtype, shape, axis, seed=1), axis, dtype)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [*PATTERNS, ((5, 7, 9), 1), ((4500,), 0)], ids=str)
def test_every_layout(shape, axis, dtype):
    x, y = (data.make(data.centred, dtype, shape, axis, seed) for seed in (0, 1))
    check_all(x, y, axis, dtype, layouts.COPIES)


@pytest.mark.parametrize("axis", [0, 1])
def test_threads_share_the_fast_pass_and_the_redo(axis):
    rng = np.random.default_rng(0)
    half = rng.integers(-(2**20), 2**20, (2, 60_000, 3))
    x, y = (np.concatenate([part, sign * part]) for part, sign in zip(half, (1, -1), strict=True))
    x[0] += 1
    want = (x * y).sum(0).astype(F64) * 2.0**-60
    # The scales keep sums from being exact, and the products all but cancel.
    scale = 2.0 ** np.tile(rng.integers(-40, 40, (60_000, 1)), (2, 1))
    a, b = x * scale * 2.0**-60, y / scale
    for threads in (1, 2, 5):
        nf.set_num_threads(threads)
        got = nf.vecdot(a, b, axis=0) if axis == 0 else nf.vecdot(a.T.copy(), b.T.copy())
        assert_same_bits(got, want)


def test_ordinary_data_needs_no_redo():
    rng = np.random.default_rng(1)
    before = nf.redo_counts()["outputs"]
    for dtype in (F32, F64):
        x, w = rng.normal(size=(2000, 2)).astype(dtype), rng.random((2000, 2)).astype(dtype)
        x[::7, 0] = np.nan
        nf.vecdot(x, w)
        nf.average(x, 1, np.ones(2, dtype))
        nf.nanaverage(x, 1, w)
        nf.var(x, 1, mean=w[:, :1])
    assert nf.redo_counts()["outputs"] - before < 160


@pytest.mark.parametrize("dtype", [I64, U64], ids=str)
def test_integers_past_2_to_the_53_are_exact(dtype):
    x, w = (data.make(data.full_range, dtype, (6, 50), 1, seed) for seed in (0, 1))
    for weights in (w, w.astype(F32), np.arange(1, 51, dtype=np.int8)):
        assert_same_bits(
            nf.average(x, 1, weights), by_slice(rationals.weighted_mean(F64), F64, 1, x, weights)
        )
    near = x[:, :1] // 2 + np.arange(50, dtype=dtype)
    assert_same_bits(nf.var(near, 1, mean=near[:, :1]), np.full(6, 808.5))


def test_result_dtypes_and_integer_results_are_numpys():
    dtypes = [*(d for d in DTYPES if d != BF16), np.dtype("c8"), np.dtype("c16")]
    for a, b in itertools.product(dtypes, repeat=2):
        x, y = np.array([[1, 0, 30], [4, 0, 2]], a), np.array([7, 1, 8], b)
        np.testing.assert_array_equal(nf.vecdot(x, y), np.vecdot(x, y), strict=True)
        np.testing.assert_array_equal(nf.count_equal(x, y[1], 1), (x == y[1]).sum(1), strict=True)
        if b.kind != "c":
            for got, want in zip(nf.average(x, 1, y, True), np.average(x, 1, y, True), strict=True):
                np.testing.assert_allclose(got, want, rtol=1e-3, strict=True)


def test_vecdot_lines_up_axes_as_numpy_does():
    rng = np.random.default_rng(2)
    for a, b, axis in [
        ((4, 3), (3,), -1),
        ((3,), (5, 4, 3), -1),
        ((3, 4), (3,), 0),
        ((2, 3, 1), (3, 5), -2),
        ((0,), (2, 0), -1),
    ]:
        x, y = rng.integers(-9, 9, a) * 1.0, rng.integers(-9, 9, b) * 1.0
        for keepdims in (False, True):
            want = np.vecdot(x, y, axis=axis, keepdims=keepdims)
            np.testing.assert_array_equal(
                nf.vecdot(x, y, axis=axis, keepdims=keepdims), want, strict=True
            )
    assert nf.linalg.vecdot is nf.vecdot


def test_vecdot_rounds_straight_to_out_and_casts_first_for_dtype():
    x = np.array([1, 2.0**-11, 2.0**-40], F32)
    assert nf.vecdot(x, np.ones(3, F32), out=np.empty((), F16)) == 1 + 2.0**-10
    assert nf.vecdot(x, np.ones(3, F32), dtype=F16) == 1
    assert nf.vecdot(np.int8([100, 100]), np.int8([3, 4]), dtype=I64) == 700


def test_weights_are_placed_as_in_numpy_or_else_broadcast():
    x = np.arange(24.0).reshape(2, 3, 4)
    for axis, shape in [
        (1, (3,)),
        ((2, 0), (4, 2)),
        ((0, 1), (2, 3)),
        (None, (2, 3, 4)),
        (-1, (4,)),
    ]:
        w = np.arange(1.0, 1 + np.prod(shape)).reshape(shape)
        got, want = (m.average(x, axis, w, True, keepdims=True) for m in (nf, np))
        np.testing.assert_array_equal(got, want, strict=True)
    latitudes = np.array([[1.0], [2], [5]])
    want = np.average(x, (1, 2), np.broadcast_to(latitudes, x.shape))
    assert_same_bits(nf.average(x, (1, 2), latitudes), want)
    np.testing.assert_array_equal(nf.average(x, 0, returned=True), np.average(x, 0, returned=True))


def test_zero_total_weight():
    x, w = np.array([[1.0, 2], [np.nan, 4], [np.nan, np.nan]]), np.array([[1, -1], [5, 2], [1, 1]])
    with pytest.raises(ZeroDivisionError, match=r"^average: the weights sum to zero"):
        nf.average(x, 1, w)
    assert np.isnan(nf.average(x[1:], 1, w[1:])).all()
    means, totals = nf.nanaverage(x, 1, w, returned=True)
    assert_same_bits(means, np.array([np.nan, 4, np.nan]))
    assert totals.tolist() == [0, 2, 0]
    assert nf.average([1.0, 1, 1], weights=[1e300, 1e-300, -1e300]) == 1


def test_a_given_mean_works_with_where_and_nan_forms():
    x = np.array([[1, np.nan, 4, 100], [2, 2, 5, -7]], F32)
    options = {
        "axis": 1,
        "mean": np.array([[2], [3]], F32),
        "where": np.array([True, True, True, False]),
    }
    for name in ("var", "std", "nanvar", "nanstd"):
        np.testing.assert_array_equal(
            getattr(nf, name)(x, **options), getattr(np, name)(x, **options), strict=True
        )
    assert_same_bits(
        nf.var(np.float32([0.1]), mean=0.1), np.float32((float(np.float32(0.1)) - 0.1) ** 2)
    )


def test_count_equal():
    rng = np.random.default_rng(3)
    for dtype, (shape, axis) in itertools.product(DTYPES, [*PATTERNS, ((300, 401), None)]):
        x, y = rng.integers(0, 3, (2, *shape)).astype(dtype)
        for view in (
            layouts.row_major,
            layouts.fortran,
            layouts.byte_swapped,
            layouts.zero_stride_first,
        ):
            assert_same_bits(nf.count_equal(x, view(y), axis), (x == view(y)).sum(axis))
    assert nf.count_equal([np.nan, 0.0, 1], [np.nan, -0.0, 2]) == 1
    assert nf.count_equal(np.int64([-1, 2**62 + 1]), np.uint64([2**64 - 1, 2**62])) == 0
    assert (nf.count_equal(np.uint8([255, 3]), -1), nf.count_equal(3, np.uint8([255, 3]))) == (0, 1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.vecdot(np.ones(3), np.ones(1)), ValueError, "vecdot: .* 3 and 1"),
        (lambda: nf.vecdot(1.0, 2.0), ValueError, "vecdot: .*scalar"),
        (lambda: nf.vecdot(np.ones((2, 3)), np.ones((4, 3))), ValueError, "vecdot: shapes"),
        (
            lambda: nf.average(np.ones((2, 3)), 1, np.ones(2)),
            ValueError,
            r"average: weights .*\(2,\)",
        ),
        (
            lambda: nf.average(np.ones(2), weights=[1j, 1]),
            TypeError,
            "average: weights must be real",
        ),
        (lambda: nf.average(np.ones(2), 1, np.ones(2)), np.exceptions.AxisError, "average: axis 1"),
        (lambda: nf.var(np.ones(2), mean=np.ones(3)), ValueError, r"var: mean .*\(3,\)"),
        (lambda: nf.std(np.ones(2), mean=1j), TypeError, "std: mean must be real"),
        (lambda: nf.count_equal(np.ones(2), np.ones(3)), ValueError, "count_equal: shapes"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call()
