"""Faults reported of other libraries' rolling, grouped and higher-moment statistics.

Expected values are exact rationals, rounded once.
"""

import math
from fractions import Fraction

import numpy as np

import ndfold as nf

F16, F32, F64 = np.float16, np.float32, np.float64
NAN, INF = math.nan, math.inf


def rounded(q, dtype=F64):
    """The rational q rounded once to dtype, ties to even. q must be in range."""
    q = Fraction(q)
    if q == 0:
        return dtype(0)
    info = np.finfo(dtype)
    exponent = abs(q.numerator).bit_length() - q.denominator.bit_length()
    if Fraction(2) ** exponent > abs(q):
        exponent -= 1
    step = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    return dtype(float(round(q / step) * step))


def root(q):
    """A rational that rounds, in every dtype, as the square root of q does."""
    scaled = Fraction(q) * 4**1200
    floor = math.isqrt(math.floor(scaled))
    return Fraction(2 * floor + (floor * floor != scaled), 2**1201)


def exact(values):
    return [Fraction(v) for v in np.ravel(values).tolist()]


def mean(values):
    return sum(values) / len(values)


def moment(values, order):
    centre = mean(values)
    return mean([(v - centre) ** order for v in values])


def std(values, ddof=0):
    return root(moment(values, 2) * len(values) / (len(values) - ddof))


def skew(values):
    third = moment(values, 3)
    return root(third**2 / moment(values, 2) ** 3) * (1 if third > 0 else -1)


def by_window(x, window, statistic, min_count=None, center=False):
    """A statistic of each window of a vector with no infinities."""
    results = np.full(len(x), NAN, x.dtype)
    for i in range(len(x)):
        stop = i + 1 + ((window - 1) // 2 if center else 0)
        part = x[max(stop - window, 0) : stop]
        values = exact(part[~np.isnan(part)])
        if len(values) >= (min_count or window):
            results[i] = rounded(statistic(values), x.dtype.type)
    return results


def by_group(x, labels, statistic):
    groups = (exact(x[labels == label]) for label in range(int(labels.max()) + 1))
    return np.array([rounded(statistic(values), x.dtype.type) for values in groups])


def same(got, want):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


def noise(shape, seed=0):
    """Values in [0, 1), from the generator whose stream never changes."""
    return np.random.RandomState(seed).random_sample(shape)


def test_rolling_std_forgets_an_outlier():
    """A large value spoils the deviations of the windows that come after it has left."""
    x = noise(40) * 5
    x[9] = 7e11
    same(nf.rolling(x, 5, "std", ddof=1), by_window(x, 5, lambda v: std(v, ddof=1)))


def test_rolling_mean_recovers_from_values_near_the_maximum():
    """A running total overflows once, and every later mean is infinite."""
    x = 90 + noise(30)
    x[6:9] = 1.6e308
    same(nf.rolling(x, 4, "mean"), by_window(x, 4, mean))


def test_rolling_counts_an_infinity_as_a_value():
    """Infinities are taken for missing values, or stay in the total after they have left."""
    x = F64([2, INF, 3, 5, -INF, INF, 7, 1, 4])
    got = nf.rolling(x, 2, ("sum", "max", "min"), min_count=1)
    same(got["sum"], F64([2, INF, INF, 8, -INF, NAN, INF, 8, 5]))
    same(got["max"], F64([2, INF, INF, 5, 5, INF, INF, 7, 4]))
    same(got["min"], F64([2, 2, 3, 3, -INF, -INF, 7, 1, 1]))


def test_rolling_sum_of_a_dry_spell_is_zero():
    """Windows of only zeros keep a residue of the values before them."""
    x = np.round(noise((6, 40), seed=1) * 30, 1)
    x[:, 25:] = 0
    x = x.ravel()
    same(nf.rolling(x, 4, "sum"), by_window(x, 4, sum))


def test_rolling_minimum_honours_min_count():
    """A minimum is given for windows that have too few values."""
    x = F64([8, 6, 9, NAN, NAN, NAN, 2, 2, NAN, 5, 7, 1, 3, NAN])
    same(nf.rolling(x, 4, "min"), by_window(x, 4, min))
    same(nf.rolling(x, 4, "min", min_count=3), by_window(x, 4, min, min_count=3))


def test_rolling_median_of_infinite_and_largest_values():
    """Infinity, or the largest float, is confused with the mark of a missing value."""
    top = np.finfo(F64).max
    x = F64([4, INF, 6, NAN, -INF, 9, 2])
    same(nf.rolling(x, 3, "median", min_count=2), F64([NAN, INF, 6, INF, -INF, -INF, 2]))
    same(nf.rolling(np.full(5, top), 2, "median"), F64([NAN, top, top, top, top]))


def test_grouped_std_about_a_large_mean():
    """Grouped deviations are noise or NaN where the mean is far larger than the spread."""
    x, labels = 3e8 + noise(700) / 50, np.arange(700) % 7
    same(nf.grouped(x, labels, "std"), by_group(x, labels, std))


def test_grouped_sum_with_infinities():
    """A compensated sum turns a group with an infinity into NaN."""
    x = F64([INF, 3, 4, -INF, -INF, 1, INF, -INF, 2, 1.5e308, 1.5e308, -1.5e308])
    labels = np.repeat([0, 1, 2, 3], 3)
    same(nf.grouped(x, labels, "sum"), F64([INF, -INF, NAN, 1.5e308]))


def test_grouped_float16_mean_of_long_groups():
    """Totals and counts kept in float16 stop growing."""
    x, labels = (0.5 + noise(12000)).astype(F16), np.arange(12000) % 2
    same(nf.grouped(x, labels, "mean"), by_group(x, labels, mean))


def test_grouped_argmax_of_the_lowest_value():
    """A group that holds only the dtype's lowest value gets a position outside the group."""
    labels = np.array([0, 1, 0, 2, 1, 2])
    for dtype, low in ((np.int64, -(2**63)), (F64, -INF)):
        x = np.array([5, low, 8, low, low, -3], dtype)
        assert np.asarray(nf.grouped(x, labels, "argmax")).tolist() == [2, 1, 5]


def test_kurtosis_of_small_values():
    """Moments below a fixed threshold are set to zero, so the result depends on the unit."""
    for scale in (3e-6, 1e-90):
        x = F64([0, 0, 1, 0, 0, 0, -4, 0, 0, 2, 0]) * scale
        same(nf.kurtosis(x), rounded(moment(exact(x), 4) / moment(exact(x), 2) ** 2 - 3))


def test_skew_from_raw_power_sums():
    """Sums of raw powers cancel, so constant or offset values get an enormous skewness."""
    x = 1e6 + noise(50) ** 3
    same(nf.skew(x), rounded(skew(exact(x))))
    assert np.isnan(nf.skew(np.full(9, 812.3)))
