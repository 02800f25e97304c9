"""Rolling statistics, bit for bit against exact arithmetic on each window."""

import datetime
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, DTYPES, F16, F32, F64, FORMATS, I64, U64
from harness.ordered import assert_within
from harness.windows import MOMENTS, PICKS, STATISTICS, check, check_random_windows, extents

ALL = (*STATISTICS, "median")
NAN, INF = math.nan, math.inf


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_kind_of_data(dtype):
    for kind in data.kinds_of(dtype):
        x = data.make(kind, dtype, (9, 40), 1)
        check(x, 4, ALL, min_count=1, note=kind.__name__)
        check(x.ravel(), 23, ALL, ddof=1, min_count=0, center=True, note=kind.__name__)


@pytest.mark.parametrize("dtype", [F32, F64, I64], ids=str)
@pytest.mark.parametrize("axis", range(3))
def test_layouts(axis, dtype):
    x = data.make(data.mixed, dtype, (19, 3, 37), axis)
    check(x, 3, ALL, axis, views=layouts.COPIES, min_count=2)


def test_broadcast_input():
    x = data.make(data.gaps, F64, (9, 300))
    for layout in layouts.ALIASES:
        check(layout(x), 5, ALL, views=(lambda view: view,), min_count=1)


@pytest.mark.parametrize("window", [1, 2, 255, 256, 257, 513, 2100, 4999, 5000, 10**6])
@pytest.mark.parametrize("center", [False, True])
def test_any_length_of_window(window, center):
    dtype = F32 if center else F64
    x = data.make(data.gaps, dtype, (5000,))
    x[[700, 1500, 1502]] = 1e30, INF, -INF
    x[3000:3400], x[3600:4300] = NAN, 0.1
    check(x, window, ALL, min_count=1, center=center)


@pytest.mark.parametrize(
    ("shape", "axis", "window", "dtype"),
    [((52_001,), 0, 30, F64), ((52_001,), 0, 300, F32), ((130, 400), 0, 7, F32)],
    ids=str,
)
def test_threads_and_segments(shape, axis, window, dtype):
    x = data.make(data.gaps, dtype, shape, axis)
    check(x, window, ("mean", "std", "max", "median"), axis, min_count=window // 2)


@pytest.mark.parametrize("kind", [data.whole_range, data.squares_overflow, data.near_limit])
def test_long_windows_that_are_hard_to_prove(kind):
    x = data.make(kind, U64 if kind is data.near_limit else F64, (2, 900), 1)
    x[:, 500:850] = x[:, 499:500]
    check(x, 300, MOMENTS, min_count=1)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    ("shape", "window", "dtype"),
    [((257,), 257, F32), ((1003,), 700, F64), ((1003,), 5000, U64), ((1501, 2), 300, F64)],
    ids=str,
)
def test_series_of_few_long_windows(shape, window, dtype, center):
    x = data.make(data.near_limit if dtype == U64 else data.mixed, dtype, shape, 0)
    check(x, window, STATISTICS, 0, views=layouts.COPIES, min_count=0, center=center)


@pytest.mark.parametrize("dtype", [F16, BF16, F32], ids=str)
def test_narrow_variances_at_ties_and_below_the_normal_range(dtype):
    bits = FORMATS[dtype].precision
    steps = np.random.default_rng(3).integers(0, 2 ** (bits // 2 + 2), (60, 8))
    for scale in (0, FORMATS[dtype].bottom // 2 - 1):
        for window in (2, 4):
            check(np.ldexp(steps, scale).astype(dtype), window, ("var", "std"), 0)


def test_strips_after_one_that_overflows():
    x = data.make(data.normal, F64, (40, 300), 1)
    x[:16] *= 1e200
    x[16:24, 100:] = 1e-200
    check(x, 5, ("var", "sum", "std"))


def test_variances_beside_overflow():
    x = data.make(data.normal, F64, (9, 400), 1) * 1e200
    x[0, 50:] = np.resize([1e-300, 2e-300, 0], 350)
    x[1, 50:], x[2, 50:], x[3:, 300:] = 0, 1e-310, x[3:, 300:] / 1e200
    for ddof in (0, 3):
        check(x, 3, ("var", "std"), ddof=ddof)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("window", [3, 6, 200])
def test_ties_and_specks_at_the_edge_of_the_span_proof(window, dtype):
    """Means of neighbouring values are often ties, which a speck of any size must decide."""
    rng = np.random.default_rng(window)
    x = 1 + rng.integers(0, 4, (64, 260)) * np.finfo(dtype).eps
    x[:, ::window] = np.ldexp(rng.uniform(-2, 2, (64, 1)), -np.arange(64)[:, None])
    check(x.astype(dtype), window, ("sum", "mean"))


@pytest.mark.parametrize("ddof", [1, 2, 3, 0.3, -2.5, -1e30])
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_degrees_of_freedom(dtype, ddof):
    check(data.make(data.mixed, dtype, (20, 30), 1), 3, ("var", "std"), ddof=ddof, min_count=0)


@pytest.mark.parametrize("method", PICKS)
@pytest.mark.parametrize("window", [6, 300])
def test_quantiles_that_pick(window, method):
    for dtype in (F32, I64, U64):
        x = data.make(data.mixed, dtype, (3, 700), 1)
        check(x, window, ("quantile",), q=0.3, method=method, min_count=1)


@pytest.mark.parametrize("window", [6, 300])
def test_several_quantiles_interpolate(window):
    x, q = data.make(data.normal, F64, (2, 330)), np.array([[0, 0.31], [0.9, 1]])
    got = nf.rolling(x, window, "quantile", q=q)
    assert got.shape == (*q.shape, *x.shape)
    for *which, row, step in np.ndindex(*q.shape, 2, 30):
        held = np.sort(x[row, step : step + window])
        position = (window - 1) * q[*which]
        low, high = Fraction(held[math.floor(position)]), Fraction(held[math.ceil(position)])
        exact = low + (high - low) * Fraction(position % 1)
        assert_within(got[*which, row, step + window - 1], float(exact), 1)


@pytest.mark.parametrize("window", [1, 2.5, 40, 700, INF])
@pytest.mark.parametrize("shape", [(1500,), (1500, 3)], ids=str)
def test_times(shape, window):
    gaps = np.random.default_rng(0).integers(0, 3, 1500)
    gaps[[600, 1300]] = 690, 5000
    x, times = data.make(data.gaps, F64, shape, 0), np.cumsum(gaps) - 900
    if window == INF:
        want = nf.rolling(x, 1500, "count", 0)
        assert_same_bits(want, np.cumsum(~np.isnan(x), 0))
        assert_same_bits(nf.rolling(x, window, "count", 0, times=times), want)
    else:
        check(x, window, ALL, 0, times=times)


@pytest.mark.parametrize(
    ("times", "window"),
    [
        (np.arange(300) * 3, 10),
        (np.arange(300) * 0.1, 0.3),
        (np.arange(300, dtype=">f4") / 7, 1),
        (np.int8([-128, -1, 0, 127]), 255),
        (np.array([-(2**63), -1, 2**63 - 2, 2**63 - 1]), 2**63 - 1),
        (np.uint64([0, 2**63, 2**64 - 2, 2**64 - 1]), 2),
        (np.array([-1.7e308, -1e-300, 1, 1.7e308]), 1),
        (np.array([-1.7e308, 1e-300, 1, 1.7e308]), 1),
        (np.arange(8)[::2], 3),
        ([1, 1, 1, 1], 1e-300),
    ],
)
def test_times_are_compared_exactly(times, window):
    check(data.make(data.normal, F64, (len(times),)), window, ("count", "mean"), times=times)


HOURS = np.array([0, 1, 24, 25, 47, 48, 49, 120])
INSTANTS = np.datetime64("2021-03-27T00", "h") + HOURS


@pytest.mark.parametrize(
    "times",
    [
        INSTANTS,
        INSTANTS.astype(">M8[ns]"),
        HOURS.astype("m8[h]"),
        pd.DatetimeIndex(INSTANTS),
        pd.Series(pd.DatetimeIndex(INSTANTS, tz="UTC").tz_convert("Europe/Oslo")),
    ],
    ids=["hours", "swapped", "durations", "index", "zoned"],
)
def test_dates_in_any_unit(times):
    for window, hours in [
        (np.timedelta64(1, "D"), 24),
        (np.timedelta64(2, "30m"), 1),
        (datetime.timedelta(days=1, microseconds=1), 25),
        (pd.Timedelta(days=1, nanoseconds=1), 25),
        (np.timedelta64(10**6, "W"), 999),
    ]:
        starts, stops = extents(8, hours, times=HOURS)
        assert_same_bits(nf.rolling(np.ones(8), window, "count", times=times), stops - starts)


def test_months():
    times = np.arange("2021-01", "2021-05", dtype="M8[M]")
    for window, want in [((2, "M"), [1, 2, 2, 2]), ((30, "D"), [1, 1, 2, 1])]:
        got = nf.rolling(np.ones(4), np.timedelta64(*window), "count", times=times)
        assert got.tolist() == want


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
def test_no_elements(shape):
    got = nf.rolling(np.empty(shape, F32), 2, ("mean", "count", "quantile"), q=[0.5])
    assert [(y.shape, y.dtype) for y in got.values()] == [
        (shape, F32),
        (shape, I64),
        ((1, *shape), F32),
    ]


DAY = np.timedelta64(1, "D")
DAYS = np.arange(3).astype("M8[D]")


@pytest.mark.parametrize(
    ("window", "options", "error", "words"),
    [
        (0, {}, ValueError, "at least 1"),
        (NAN, {}, ValueError, "at least 1"),
        (2.5, {}, ValueError, "whole number"),
        ("2", {}, TypeError, "window"),
        (None, {}, TypeError, "window"),
        (2, {"min_count": -1}, ValueError, "negative"),
        (2, {"min_count": 3}, ValueError, "more than the window"),
        (2, {"stat": "mode"}, ValueError, "unknown statistic 'mode'"),
        (2, {"stat": ()}, ValueError, "no statistic"),
        (2, {"stat": 3}, TypeError, "stat"),
        (2, {"stat": "quantile"}, ValueError, "needs q"),
        (2, {"stat": "quantile", "q": 1.5}, ValueError, "range"),
        (2, {"q": 0.5}, ValueError, "q is only"),
        (2, {"stat": "median", "method": "lower"}, ValueError, "method is only"),
        (2, {"ddof": NAN}, ValueError, "ddof"),
        (2, {"axis": 1}, np.exceptions.AxisError, "axis"),
        (2, {"x": [1j, 2]}, TypeError, "complex"),
        (0, {"times": [1, 2, 3]}, ValueError, "positive span"),
        (2, {"times": [1, 3, 2]}, ValueError, "sorted"),
        (2, {"times": [1, NAN, 2]}, ValueError, "finite"),
        (2, {"times": [1, 2]}, ValueError, "length 3"),
        (2, {"times": [1, 2, 3], "center": True}, ValueError, "center"),
        (2, {"times": DAYS}, TypeError, "must be a duration"),
        (DAY, {}, TypeError, "needs times"),
        (DAY, {"times": [1, 2, 3]}, TypeError, "datetime64"),
        (DAY, {"times": np.array(["NaT", 1, 2], "M8[D]")}, ValueError, "NaT"),
        (-DAY, {"times": DAYS}, ValueError, "positive span"),
        (np.timedelta64("NaT", "D"), {"times": DAYS}, ValueError, "positive span"),
        (np.timedelta64(1, "M"), {"times": DAYS}, TypeError, "no fixed length"),
    ],
)
def test_errors(window, options, error, words):
    with pytest.raises(error, match=f"rolling: .*{words}"):
        nf.rolling(**{"x": np.ones(3), "window": window, "stat": "sum", **options})


@pytest.mark.parametrize("seed", range(30))
def test_random_calls(seed):
    check_random_windows(seed)


def window_gradient(held, stat, ties):
    """Of one window's statistic with a `ddof` of 1, by each of its values."""
    if stat in ("min", "max"):
        hits = held == getattr(held, stat)()
        return {"shared": hits / hits.sum(), "first": hits & (hits.cumsum() == 1)}.get(ties, hits)
    if stat in ("sum", "mean"):
        return np.full(len(held), 1 if stat == "sum" else 1 / len(held))
    if np.ptp(held) == 0:
        return 0
    slope = (held - held.mean()) / (len(held) - 1)
    return 2 * slope if stat == "var" else slope / held.std(ddof=1)


@pytest.mark.parametrize(
    ("stat", "ties"),
    [(stat, "shared") for stat in (*MOMENTS, "min")]
    + [("max", ties) for ties in ("shared", "first", "each")],
)
@pytest.mark.parametrize(
    "where",
    [{}, {"center": True}, {"times": np.arange(200) ** 2 // 150}, {"times": np.arange(200)}],
)
def test_gradients_with_gaps_and_ties(stat, ties, where):
    rng = np.random.default_rng(5)
    x, cotangent = rng.choice([0, 1, 1, 2, NAN, NAN], 200), rng.normal(size=200)
    cotangent[[50, 120]] = NAN, 1e200
    want = np.zeros(200)
    for slope, start, stop in zip(cotangent, *extents(200, 4, **where), strict=True):
        held = start + np.flatnonzero(~np.isnan(x[start:stop]))
        if len(held) >= 2:
            part = np.asarray(window_gradient(x[held], stat, ties), float)
            want[held] += np.where(
                part != 0, slope * part, 0 if stat in ("min", "max") else slope * 0
            )

    def loss(x):
        return nf.sum(nf.rolling(x, 4, stat, min_count=2, ddof=1, **where) * cotangent)

    got = np.asarray(nf.grad(loss, ties=ties)(x))
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    near = np.abs(np.arange(200) - 120) <= 6
    np.testing.assert_allclose(got[~near], want[~near], rtol=1e-12, atol=1e-13)
    np.testing.assert_allclose(got[near], want[near], rtol=1e-12, atol=1e187)


@pytest.mark.parametrize("stat", ["var", "std"])
def test_gradients_of_spreads_about_a_large_offset(stat):
    x = np.array([0, 1, 3, NAN, 7, 2, 5, 4])
    want = np.zeros(len(x))
    for start, stop in zip(*extents(len(x), 3), strict=True):
        held = start + np.flatnonzero(~np.isnan(x[start:stop]))
        want[held] += window_gradient(x[held], stat, "shared")
    gradient = nf.grad(lambda x: nf.nansum(nf.rolling(x, 3, stat, min_count=2, ddof=1)))
    got = gradient(x + np.array([[0], [1e15], [-1e15]]))
    np.testing.assert_allclose(got, [want] * 3, rtol=1e-13, atol=1e-14)
    assert gradient(np.ones((2, 0))).shape == (2, 0)


def test_order_statistics_refuse_a_gradient():
    def total(name):
        return lambda x: nf.nansum(nf.rolling(x, 2, ("sum", "median"))[name])

    assert_same_bits(nf.grad(total("sum"))(np.ones(3)), [1.0, 2, 1])
    with pytest.raises(TypeError, match="rolling median has no derivative"):
        nf.grad(total("median"))(np.ones(3))
